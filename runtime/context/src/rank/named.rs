//! The files that the request names, by a path or as a module.

use foldhash::HashMap;

use super::Ranking;
use crate::index::Kind;

/// A name that fits more files than this names none of them.
const MAX_NAMESAKES: usize = 4;
/// A frame from one of these is a library's, whatever the file is called.
const LIBRARY_FOLDERS: [&str; 5] = ["node_modules", "site-packages", "dist-packages", ".cargo", "rustc"];

/// What a mention adds, for the best score by words.
const AS_PATH: f32 = 2.0;
const AS_MODULE: f32 = 0.2;

impl Ranking<'_> {
    pub(super) fn score_named(&mut self) {
        let (mentions, best) = (&self.query.mentions, self.best_by_words);
        if mentions.files.is_empty() && mentions.steps.is_empty() {
            return;
        }
        // For each mention, how well the best files fit it, and those files.
        let mut fitting = HashMap::<_, (_, Vec<usize>)>::default();
        for (position, candidate) in self.files.iter_mut().enumerate() {
            let file = candidate.file;
            if file.route.last_chunk().is_some_and(|last| mentions.steps.contains(last)) {
                candidate.score += AS_MODULE * best * candidate.share;
            }
            let name = file.path[file.folder().len()..].to_ascii_lowercase();
            let Some((name, mentions)) = mentions.files.get_key_value(&name) else { continue };
            let folders = || file.folder().split_terminator('/').rev();
            for (number, mention) in mentions.iter().enumerate() {
                let common = folders()
                    .zip(&mention.folders)
                    .take_while(|(one, other)| one.eq_ignore_ascii_case(other))
                    .count();
                let is_whole_path = common == folders().count();
                let is_elsewhere = mention.folders.iter().any(|it| LIBRARY_FOLDERS.contains(it))
                    || !is_whole_path && !mention.folders.is_empty();
                if common == 0 && is_elsewhere {
                    continue;
                }
                let fit = (common, is_whole_path, file.kind == Kind::Source);
                let (best_fit, files) = fitting.entry((name, number)).or_insert((fit, Vec::new()));
                if fit > *best_fit {
                    (*best_fit, *files) = (fit, Vec::new());
                }
                files.extend((fit == *best_fit).then_some(position));
            }
        }
        let mut named = HashMap::<usize, f32>::default();
        for ((name, number), (_, files)) in
            fitting.iter().filter(|(_, (_, files))| files.len() <= MAX_NAMESAKES)
        {
            let mention = &mentions.files[*name][*number];
            for position in files {
                let candidate = &mut self.files[*position];
                // The subject's file is wanted whatever its kind. Further down, tests are named in passing.
                let share = if mention.is_on_first_line { 1.0 } else { candidate.share };
                let strength = named.entry(*position).or_default();
                *strength = strength.max(share / files.len() as f32);
                candidate.grounds.lines.extend(mention.line);
            }
        }
        for (position, strength) in named {
            let candidate = &mut self.files[position];
            candidate.grounds.is_named = true;
            candidate.grounds.lines.sort_unstable();
            candidate.grounds.lines.dedup();
            candidate.score += AS_PATH * best * strength;
        }
    }
}
