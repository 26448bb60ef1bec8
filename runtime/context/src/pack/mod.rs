//! Spends the budget: on the best files' text, then on outlines of the next best, then on the names of the rest.

mod frame;
mod outlines;
mod slices;
mod tokens;
mod why;

use rayon::prelude::*;
use realm_core::selection::{Mode, Selected, Selection, Shown};

use self::tokens::{Cost, TOKEN};
use crate::outline;
use crate::rank::{Candidate, Ranking};
use crate::reading::Reading;

/// For the result's keys and numbers.
const FIELDS: Cost = 50 * TOKEN;
/// For those, the frame and the sentence on what is left out.
const OVERHEAD: Cost = FIELDS + 250 * TOKEN;
/// How many of the files that are left out are named, at least, if there is room.
const MIN_NAMED: usize = 20;
/// A twentieth of the budget is kept for naming what is left out.
const LEFT_OUT_SHARE: usize = 20;
/// A fifth is kept for outlines.
const OUTLINE_SHARE: usize = 5;
/// The budget for each file that is shown as text, and for each outline.
const TEXT_ROOM: Cost = 1600 * TOKEN;
const OUTLINE_ROOM: Cost = 400 * TOKEN;
/// A file with less than this share of the best score is not worth its text.
const LEAST_FOR_TEXT: f32 = 0.15;

struct Packer<'a> {
    ranking: &'a Ranking<'a>,
    /// By rank.
    sections: Vec<Option<(Shown, String)>>,
    room: Cost,
}

pub fn pack(mut ranking: Ranking<'_>, mode: Mode, budget: u32) -> Selection {
    let budget = budget as Cost * TOKEN;
    let room = budget - OVERHEAD - budget / LEFT_OUT_SHARE;
    let is_worth_its_text = |it: &&Candidate<'_>| {
        mode == Mode::Full || it.grounds.is_hinted || it.score >= LEAST_FOR_TEXT * ranking.best_by_words
    };
    let (texts, outlines) = match mode {
        Mode::Auto => (budget / TEXT_ROOM, budget / OUTLINE_SHARE / OUTLINE_ROOM),
        Mode::Full => (budget / OUTLINE_ROOM, 0),
        Mode::CodemapOnly => (0, room / OUTLINE_ROOM),
    };
    let texts = ranking.files.iter().take(texts).take_while(is_worth_its_text).count();
    let count = (texts + outlines).min(ranking.files.len());
    ranking.read(count);

    let mut packer = Packer { ranking: &ranking, sections: vec![None; count], room };
    if mode == Mode::Full {
        (0..count).for_each(|rank| packer.add_whole(rank, packer.room));
    } else {
        packer.add_texts(texts, (count - texts) * OUTLINE_ROOM);
        packer.add_outlines(mode);
    }
    packer.room += budget / LEFT_OUT_SHARE;
    packer.finish(mode)
}

impl Packer<'_> {
    /// Of the room that is not `kept`, by score and rank.
    fn share(&self, rank: usize, among: &[usize], kept: Cost) -> Cost {
        let claim = |rank: &usize| f64::from(self.ranking.files[*rank].score).sqrt() / (*rank + 2) as f64;
        (self.room.saturating_sub(kept) as f64 * claim(&rank) / among.iter().map(claim).sum::<f64>()) as Cost
    }

    /// What a small file does not need goes to the others.
    fn add_texts(&mut self, count: usize, kept: Cost) {
        let files = &self.ranking.files;
        let mut waiting: Vec<_> = (0..count).filter(|rank| files[*rank].reading.is_some()).collect();
        loop {
            let before = waiting.len();
            waiting
                .iter()
                .map(|rank| (*rank, self.share(*rank, &waiting, kept)))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|(rank, room)| self.add_whole(rank, room));
            waiting.retain(|rank| self.sections[*rank].is_none());
            if waiting.len() == before {
                break;
            }
        }
        for (done, rank) in waiting.iter().enumerate() {
            let room = self.share(*rank, &waiting[done..], kept);
            self.add_whole(*rank, room);
            self.add_slices(*rank, room);
        }
    }

    fn add_whole(&mut self, rank: usize, room: Cost) {
        self.add(rank, Shown::Whole, room, |_, reading, room| {
            let mut whole = String::new();
            if reading.is_whole && reading.bytes.len() * tokens::LEAST_OF_A_BYTE <= room {
                String::from_utf8_lossy(&reading.bytes)
                    .lines()
                    .enumerate()
                    .for_each(|(line, text)| frame::push_line(&mut whole, line, text));
            }
            whole
        });
    }

    fn add_slices(&mut self, rank: usize, room: Cost) {
        let ranking = self.ranking;
        self.add(rank, Shown::Slices, room, |file, reading, room| {
            slices::of(ranking, file, reading, &String::from_utf8_lossy(&reading.bytes), room)
        });
    }

    fn add_outlines(&mut self, mode: Mode) {
        let ranking = self.ranking;
        let waiting: Vec<_> =
            (0..self.sections.len()).filter(|rank| self.sections[*rank].is_none()).collect();
        // The outline that the index keeps is of no use for a file that has changed since the walk.
        let parse = |Candidate { file, reading, .. }: &Candidate<'_>| {
            let reading =
                reading.as_ref().filter(|it| it.stamp == file.stamp && !ranking.tree.is_cancelled())?;
            file.outline.get_or_init(|| outline::of(file.language, &reading.bytes));
            Some(())
        };
        waiting.par_iter().with_max_len(1).for_each(|rank| _ = parse(&ranking.files[*rank]));
        for (done, rank) in waiting.iter().enumerate() {
            let room = self.share(*rank, &waiting[done..], 0).max(OUTLINE_ROOM / 2);
            self.add(*rank, Shown::Outline, room, |Candidate { file, .. }, reading, room| {
                let items = file.outline.get().filter(|_| reading.stamp == file.stamp);
                items.map(|items| outlines::fit(ranking, reading, items, room)).unwrap_or_default()
            });
            if mode == Mode::Auto {
                self.add_whole(*rank, room.min(OUTLINE_ROOM));
                self.add_slices(*rank, room.min(OUTLINE_ROOM));
            }
        }
    }

    /// The one place where room is spent on a file. Does nothing if the file is shown already, or its body is empty
    /// or does not fit.
    fn add(
        &mut self,
        rank: usize,
        shown: Shown,
        room: Cost,
        body: impl FnOnce(&Candidate<'_>, &Reading, Cost) -> String,
    ) {
        let candidate = &self.ranking.files[rank];
        let Some(reading) = candidate
            .reading
            .as_deref()
            .filter(|_| self.sections[rank].is_none() && !self.ranking.tree.is_cancelled())
        else {
            return;
        };
        let what = match shown {
            Shown::Whole => "whole",
            Shown::Slices if reading.is_whole => "slices",
            Shown::Slices => "slices of its start, which alone was searched",
            Shown::Outline => "outline",
        };
        let name = frame::name(&candidate.file.path);
        let heading = format!("\n## {name} ({what})\nWhy: {}\n", why::of(self.ranking, candidate));
        let fixed = tokens::of(&heading) + tokens::of(&listing(&candidate.file.path));
        let Some(room) = room.min(self.room).checked_sub(fixed) else { return };
        let body = body(candidate, reading, room);
        let cost = tokens::of(&body);
        if !body.is_empty() && cost <= room {
            self.room -= fixed + cost;
            self.sections[rank] = Some((shown, heading + &body));
        }
    }

    fn finish(self, mode: Mode) -> Selection {
        let (mut evidence, mut files) = (String::new(), Vec::new());
        for (candidate, section) in self.ranking.files.iter().zip(&self.sections) {
            if let Some((shown, text)) = section {
                evidence += text;
                files.push(Selected { path: candidate.file.path.to_string(), shown: *shown });
            }
        }
        let omitted = self.ranking.files.len() - files.len();
        evidence += &match (files.len(), omitted) {
            (0, 0) => "\nNo file matches the request.\n".into(),
            (_, 0) => "\nLeft out: no other file matches.\n".into(),
            _ => format!(
                "\nLeft out, for a lower rank or lack of room: {omitted} more that match. The best:\n{}",
                self.left_out(mode)
            ),
        };
        let text = frame::around(&evidence);
        let listed: Cost = files.iter().map(|it| tokens::of(&listing(&it.path))).sum();
        let tokens = (tokens::of(&text) + listed + FIELDS).div_ceil(TOKEN) as u32;
        Selection { text, files, omitted, tokens }
    }

    fn left_out(&self, mode: Mode) -> String {
        let (mut list, mut room) = (String::new(), self.room);
        let is_left_out = |(rank, _): &(usize, _)| self.sections.get(*rank).is_none_or(Option::is_none);
        for (rank, candidate) in
            self.ranking.files.iter().enumerate().filter(is_left_out).take(self.sections.len().max(MIN_NAMED))
        {
            let note = match (&candidate.reading, mode) {
                _ if !candidate.file.is_readable => " (minified)",
                _ if rank >= self.sections.len() => "",
                (Some(reading), _) if reading.bytes.is_empty() => " (empty)",
                (Some(_), Mode::CodemapOnly) => " (no outline)",
                (Some(_), _) => " (too large for what was left of the budget)",
                (None, _) => " (could not be read)",
            };
            let line = format!("- {}{note}\n", frame::name(&candidate.file.path));
            let Some(left) = room.checked_sub(tokens::of(&line)) else { break };
            (list, room) = (list + &line, left);
        }
        list
    }
}

/// A file's entry in the result's list.
fn listing(path: &str) -> String {
    format!(r#"{{"path":{path:?},"shown":"outline"}},"#)
}
