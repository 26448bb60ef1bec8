//! The files, lines and modules that a text names, as stack traces and compilers print them or people write them.

use foldhash::{HashMap, HashSet};

use crate::text::terms::Term;

const MAX_PATHS_OF_ONE_NAME: usize = 64;

#[derive(Default)]
pub struct Mentions<'a> {
    /// By the lower-case name of the file.
    pub files: HashMap<String, Vec<Mention<'a>>>,
    /// Each two names that follow one another in `a.b.c`, `a::b` or `a/b`.
    pub steps: HashSet<[Term; 2]>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// The folders, innermost first.
    pub folders: Vec<&'a str>,
    /// Counted from 1.
    pub line: Option<u32>,
    pub is_on_first_line: bool,
}

impl<'a> Mentions<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut mentions = Self::default();
        let is_in_path = |it: char| !it.is_whitespace() && !"\"'`(),;<>{}|=#?!*".contains(it);
        let (mut rest, subject_end) = (text, text.find('\n').unwrap_or(text.len()));
        while let Some(start) = rest.find(is_in_path) {
            let (token, after) = rest[start..]
                .split_at(rest[start..].find(|it| !is_in_path(it)).unwrap_or(rest.len() - start));
            mentions.add(token, after, text.len() - after.len() <= subject_end);
            rest = after;
        }
        mentions
    }

    fn add(&mut self, token: &'a str, after: &str, is_on_first_line: bool) {
        let names = token.split(['/', '\\', '.', ':']).filter(|it| !it.is_empty());
        let names: Vec<_> = names.map(|name| Term::of(name.as_bytes())).collect();
        self.steps.extend(names.array_windows().copied());

        let mut parts = token.rsplit(['/', '\\']);
        let last = parts.next().unwrap_or_default();
        let (name, place) = last.split_once(':').unwrap_or((last, ""));
        let name = name.trim_end_matches(['.', ']']).trim_start_matches('@');
        let name = if name.contains(']') { name } else { name.trim_start_matches('[') };
        let folders: Vec<_> = parts
            .map(|it| it.trim_start_matches('@'))
            .take_while(|it| !matches!(*it, "" | "." | ".."))
            .collect();
        let is_bare_name = name.ends_with("file") && name.starts_with(char::is_uppercase);
        if !name.contains('.') && folders.is_empty() && !is_bare_name {
            return;
        }
        // Python, TypeScript's compiler and links each have a spelling of their own.
        let place = ["\", line ", "(", "#L", " line "]
            .iter()
            .find_map(|it| after.strip_prefix(it))
            .filter(|_| place.is_empty())
            .unwrap_or(place);
        let digits = place.bytes().take_while(u8::is_ascii_digit).count();
        let mention = Mention { folders, line: place[..digits].parse().ok(), is_on_first_line };
        let known = self.files.entry(name.to_ascii_lowercase()).or_default();
        if known.len() < MAX_PATHS_OF_ONE_NAME && !known.contains(&mention) {
            known.push(mention);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_s_frames_give_a_path_and_a_line() {
        for (text, name, folders, line) in [
            ("  File \"/srv/app/cart.py\", line 12, in total", "cart.py", vec!["app", "srv"], Some(12)),
            ("panicked at src/cart.rs:12:5:", "cart.rs", vec!["src"], Some(12)),
            ("at total (file:///app/Cart.js:12:5)", "cart.js", vec!["app"], Some(12)),
            ("\t/go/cart.go:12 +0x1d\r\n", "cart.go", vec!["go"], Some(12)),
            ("at shop.Cart.total(Cart.java:12)", "cart.java", vec![], Some(12)),
            ("src\\cart.ts(12,5): error TS2322", "cart.ts", vec!["src"], Some(12)),
            ("Look at ./app/[id]/page.tsx.", "page.tsx", vec!["[id]", "app"], None),
            ("Mend the Makefile", "makefile", vec![], None),
        ] {
            assert_eq!(
                Mentions::new(text).files[name],
                [Mention { folders, line, is_on_first_line: true }],
                "{text}"
            );
        }
    }
}
