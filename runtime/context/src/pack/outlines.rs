//! Fits an outline into its room, keeping the declarations that bear most on the request.

use super::frame;
use super::tokens::{self, Cost};
use crate::outline::Item;
use crate::rank::Ranking;
use crate::reading::Reading;

/// Costs at most `room`.
pub fn fit(ranking: &Ranking<'_>, reading: &Reading, items: &[Item], room: Cost) -> String {
    let gap = tokens::of(frame::GAP);
    let mut order: Vec<_> = (0..items.len()).zip(worths(ranking, reading, items)).collect();
    order.sort_by(|(one, a), (other, b)| b.total_cmp(a).then(items[*one].depth.cmp(&items[*other].depth)));

    let (mut lines, mut room) = (vec![String::new(); items.len()], room.saturating_sub(gap));
    for (number, _) in order {
        let parent = |child: &usize| items[..*child].iter().rposition(|it| it.depth < items[*child].depth);
        let family = std::iter::successors(Some(number), |it| (items[*it].depth > 0).then(|| parent(it))?);
        let new: Vec<_> =
            family.filter(|it| lines[*it].is_empty()).map(|it| (it, line(&items[it]))).collect();
        let Some(left) = room.checked_sub(new.iter().map(|(_, line)| tokens::of(line)).sum()) else { break };
        room = left;
        new.into_iter().for_each(|(number, line)| lines[number] = line);
    }
    let text = lines.concat();
    if text.is_empty() || lines.iter().all(|line| !line.is_empty()) { text } else { text + frame::GAP }
}

fn line(item: &Item) -> String {
    let mut line = String::new();
    frame::push_line(
        &mut line,
        item.line as usize,
        &["  ".repeat(item.depth.into()), item.signature.to_string()].concat(),
    );
    line
}

/// The distinct terms up to the next declaration, and those of its first line again.
fn worths(ranking: &Ranking<'_>, reading: &Reading, items: &[Item]) -> impl Iterator<Item = f32> {
    let first_hit = |line: u32| reading.hits.partition_point(|hit| hit.line < line);
    items.iter().enumerate().map(move |(number, item)| {
        let end = items.get(number + 1).map_or(u32::MAX, |next| next.line.max(item.line));
        let hits = &reading.hits[first_hit(item.line)..first_hit(end)];
        let mut terms: Vec<_> = hits.iter().map(|hit| (hit.term, hit.line != item.line)).collect();
        terms.sort_unstable();
        terms.dedup_by_key(|(term, _)| *term);
        terms
            .iter()
            .map(|(term, is_in_body)| ranking.worth[usize::from(*term)] * if *is_in_body { 1.0 } else { 3.0 })
            .sum()
    })
}
