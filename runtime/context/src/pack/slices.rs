//! Chooses the lines of a file that bear on the request. Blocks are told by indentation, so any text can be sliced.

use std::ops::Range;

use super::frame;
use super::tokens::{self, Cost};
use crate::rank::{Candidate, Ranking};
use crate::reading::Reading;
use crate::text::{definitions, indent, terms::Term, words};

/// The lines whose terms count together.
const PASSAGE_LINES: u32 = 4;
/// Shown on each side of a line whose block is too long.
const MARGIN_LINES: usize = 5;
const MAX_BLOCK_LINES: usize = 50;
/// Of a definition that was asked for by name.
const MAX_DEFINITION_LINES: usize = 150;
/// How far up the headers around a line are looked for.
const MAX_HEADER_DISTANCE: usize = 5000;
const MAX_LINE_BYTES: usize = 800;
const MAX_SLICES: usize = 100;
/// A passage worth less than this share of the file's best is not shown.
const LEAST_SHARE: f32 = 0.3;

/// A line to show with what surrounds it.
struct Focus {
    line: usize,
    worth: f32,
    max_lines: usize,
}

struct Slicer<'a> {
    lines: Vec<&'a str>,
    is_shown: Vec<bool>,
    room: Cost,
}

/// Costs at most `room`.
pub fn of(
    ranking: &Ranking<'_>,
    candidate: &Candidate<'_>,
    reading: &Reading,
    text: &str,
    room: Cost,
) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut slicer = Slicer { is_shown: vec![false; lines.len()], lines, room };
    let foci = foci(ranking, candidate, reading, &slicer.lines);
    let (mut tries, best) =
        (0..MAX_SLICES, foci.iter().map(|it| it.worth).find(|it| it.is_finite()).unwrap_or(0.0));
    for Focus { line, max_lines, .. } in foci.into_iter().take_while(|it| it.worth >= LEAST_SHARE * best) {
        if slicer.is_shown.get(line) != Some(&false) {
            continue;
        }
        let around = |before: usize, after: usize| {
            line.saturating_sub(before)..slicer.lines.len().min(line + after + 1)
        };
        let near = if max_lines > MAX_BLOCK_LINES {
            around(2, MAX_BLOCK_LINES / 2)
        } else {
            around(MARGIN_LINES, MARGIN_LINES)
        };
        let blocks = [
            slicer.block_around(line, max_lines.min(MAX_BLOCK_LINES)),
            slicer.block_from(line, max_lines).filter(|it| it.len() > MAX_BLOCK_LINES),
        ];
        let mut choices = blocks.into_iter().flatten().chain([near, around(1, 2)]);
        if !choices.any(|lines| slicer.show(lines)) || tries.next().is_none() {
            break;
        }
    }
    // A file that was chosen for its name or its links is best known by its start.
    if !slicer.is_shown.contains(&true) {
        let start = (0..slicer.lines.len()).take_while(|line| slicer.pay(*line..line + 1, 0)).count();
        slicer.is_shown[..start].fill(true);
    }
    slicer.text()
}

/// Best first.
fn foci(ranking: &Ranking<'_>, candidate: &Candidate<'_>, reading: &Reading, lines: &[&str]) -> Vec<Focus> {
    let pointed_at = candidate.grounds.lines.iter().map(|line| (*line as usize).saturating_sub(1));
    let mut foci: Vec<_> =
        pointed_at.map(|line| Focus { line, worth: f32::INFINITY, max_lines: MAX_BLOCK_LINES }).collect();
    let quoted = |line: u32| {
        reading.pairs[reading.pairs.partition_point(|it| it.line < line)..]
            .iter()
            .take_while(move |it| it.line == line)
            .any(|it| it.is_quoted)
    };
    // A term that is all over the file says little about where to look.
    let mut counts = vec![0_u32; ranking.worth.len()];
    reading.hits.iter().for_each(|hit| counts[usize::from(hit.term)] += 1);
    let worths: Vec<_> = ranking
        .worth
        .iter()
        .zip(counts)
        .map(|(worth, count)| worth / libm::logf(3.0 + count as f32))
        .collect();
    let passages: Vec<_> = reading.passages(&worths, PASSAGE_LINES).collect();
    for hits in passages.chunk_by(|(one, _), (next, _)| one.line == next.line) {
        let (last, passage) = hits[hits.len() - 1];
        let worth = |term: u16| worths[usize::from(term)];
        let own = hits.iter().map(|(hit, _)| worth(hit.term)).fold(0.0, f32::max);
        let line = last.line as usize;
        let Some(text) = lines.get(line).filter(|_| own > 0.1 * passage) else { continue };
        let wanted = hits
            .iter()
            .filter(|(hit, _)| worth(hit.term) == own)
            .map(|(hit, _)| &ranking.query.terms[usize::from(hit.term)]);
        let is_definition =
            wanted.filter(|it| candidate.file.defines(it.term)).take(2).any(|it| defines(text, it.term));
        let is_import = crate::text::imports::of(text.as_bytes()).next().is_some();
        let (factor, max_lines) = match () {
            () if is_definition => (2.0, MAX_DEFINITION_LINES),
            () if quoted(last.line) => (2.0, MAX_BLOCK_LINES),
            () if is_import => (0.4, 0),
            () => (1.0, MAX_BLOCK_LINES),
        };
        foci.push(Focus { line, worth: factor * (passage + own), max_lines });
    }
    foci.sort_by(|one, other| other.worth.total_cmp(&one.worth));
    foci
}

fn defines(line: &str, term: Term) -> bool {
    let text = [line.as_bytes(), b"\n"].concat();
    definitions::all(&text).into_iter().any(|name| Term::of(&text[name]) == term)
}

impl Slicer<'_> {
    /// The widest block around a line that is short enough.
    fn block_around(&self, line: usize, max_lines: usize) -> Option<Range<usize>> {
        let blocks =
            std::iter::once(line).chain(self.headers(line)).map(|header| self.block_from(header, max_lines));
        blocks.map_while(|block| block).last().filter(|block| block.len() > 2 && block.contains(&line))
    }

    /// With the comments and attributes above it.
    fn block_from(&self, header: usize, max_lines: usize) -> Option<Range<usize>> {
        let depth = self.depth(header);
        let is_inside = |line: &usize| {
            self.depth(*line).is_none_or(|it| Some(it) > depth)
                || self.depth(*line) == depth && self.continues(*line)
        };
        let end = (header + 1..self.lines.len()).take(max_lines).find(|line| !is_inside(line));
        let end = end.or(Some(self.lines.len()).filter(|end| end - header <= max_lines))?;
        let end = (header..end).rfind(|line| self.depth(*line).is_some())? + 1;
        let is_note = |line: &&&str| line.trim_start().starts_with(['/', '#', '@', '*']);
        Some(header - self.lines[..header].iter().rev().take(MARGIN_LINES).take_while(is_note).count()..end)
    }

    /// The lines that open the blocks around a line, innermost first.
    fn headers(&self, line: usize) -> impl Iterator<Item = usize> {
        let mut depth =
            (line..self.lines.len()).take(MARGIN_LINES).find_map(|line| self.depth(line)).unwrap_or(0);
        let above = (0..line).rev().take(MAX_HEADER_DISTANCE).map_while(move |line| {
            let is_note = || self.lines[line].trim_start().starts_with(['/', '#', '*']);
            let outer = self.depth(line).filter(|it| *it < depth && !self.continues(line) && !is_note());
            let is_inside_any = depth > 0;
            depth = outer.unwrap_or(depth);
            is_inside_any.then_some(outer.map(|_| line))
        });
        above.flatten()
    }

    fn depth(&self, line: usize) -> Option<usize> {
        indent(self.lines[line].as_bytes())
    }

    /// Whether a line belongs to the header or block above it, though it is no deeper.
    fn continues(&self, line: usize) -> bool {
        let text = self.lines[line].trim();
        text.starts_with(['}', ')', ']', '{']) || text == "end" || text == "where"
    }

    /// Shows the lines and the definitions that they lie in, if there is room.
    fn show(&mut self, lines: Range<usize>) -> bool {
        let is_definition = |line: &usize| {
            let text = self.lines[*line];
            self.depth(*line) == Some(0)
                || words::of(text).iter().take(4).any(|it| definitions::is_keyword(it.as_bytes()))
                || !definitions::all(format!("{text}\n").as_bytes()).is_empty()
        };
        let headers: Vec<_> = self.headers(lines.start).filter(is_definition).take(4).collect();
        let all = headers.iter().copied().chain(lines);
        let fits = self.pay(all.clone(), headers.len() + 2);
        all.filter(|_| fits).for_each(|line| self.is_shown[line] = true);
        fits
    }

    fn pay(&mut self, lines: impl Iterator<Item = usize>, gaps: usize) -> bool {
        let mut text = frame::GAP.repeat(gaps);
        lines.filter(|line| !self.is_shown[*line]).for_each(|line| self.push(&mut text, line));
        // One gap is kept in hand, for the file's end.
        let left = self.room.checked_sub(tokens::of(&text)).filter(|left| *left >= tokens::of(frame::GAP));
        left.inspect(|left| self.room = *left).is_some()
    }

    fn push(&self, to: &mut String, line: usize) {
        let text = self.lines[line];
        if text.len() <= MAX_LINE_BYTES {
            return frame::push_line(to, line, text);
        }
        frame::push_line(
            to,
            line,
            &format!("{} [line cut]", &text[..text.floor_char_boundary(MAX_LINE_BYTES)]),
        );
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (line, is_shown) in self.is_shown.iter().enumerate() {
            if *is_shown {
                self.push(&mut text, line);
            } else if line > 0 && self.is_shown[line - 1] {
                text += frame::GAP;
            }
        }
        text
    }
}
