//! Tells a task in the repository from any other prompt. A miss costs one tool call, and a false alarm ten thousand
//! tokens, so it says no when in doubt.

use super::lexicon::{self as words, Lexicon};

/// What a prompt is about shows at its start or its end. The middle of a long one is pasted.
const JUDGED_BYTES: usize = 2048;
/// How far a noun can stand from the word that it belongs to.
const REACH: usize = 3;

struct Prompt<'a> {
    /// Between blanks and brackets, without the sentence's punctuation. No URLs.
    tokens: Vec<&'a str>,
    /// In lower case. A clause's end is an empty word.
    words: Vec<String>,
    has_code_span: bool,
    has_question_mark: bool,
}

pub fn is_repository_task(text: &str) -> bool {
    let head = text.floor_char_boundary(JUDGED_BYTES);
    let tail = text.ceil_char_boundary(text.len().saturating_sub(JUDGED_BYTES)).max(head);
    let prompt = Prompt::new(&[&text[..head], &text[tail..]]);
    if !prompt.asks_for_something() || prompt.is_creative() {
        return false;
    }
    let has_symbol = prompt.has_code_span || prompt.tokens.iter().any(|it| is_symbol(it));
    let is_explicit = has_symbol || prompt.tokens.iter().any(|it| is_path(it));
    if is_explicit {
        return prompt.is_scoped() || prompt.count(&words::HERE) > 0 || !prompt.is_general();
    }
    prompt.has_code_words()
}

impl<'a> Prompt<'a> {
    fn new(parts: &[&'a str]) -> Self {
        let has = |marks: &[char]| parts.iter().any(|part| part.contains(marks));
        let has_code_span = parts.iter().any(|part| part.matches('`').count() >= 2);
        let mut prompt = Self {
            tokens: Vec::new(),
            words: Vec::new(),
            has_code_span,
            has_question_mark: has(&['?', '？']),
        };
        for line in parts.iter().flat_map(|part| part.lines()) {
            prompt.words.push(String::new());
            let is_break =
                |it: char| it.is_whitespace() || "\"`<>[]{}\u{feff}".contains(it) || it >= '\u{2e80}';
            for piece in line.split(is_break).filter(|it| !it.is_empty() && !it.contains("://")) {
                let token = piece
                    .trim_end_matches(['.', ',', ';', ':', '!', '?', '\''])
                    .trim_start_matches(['(', '\'', '@']);
                prompt.tokens.push(token);
                let word = token.trim_end_matches(')').to_lowercase().replace('’', "'");
                prompt
                    .words
                    .push(word.strip_suffix("'s").filter(|it| words::CODE.has(it)).unwrap_or(&word).into());
                prompt.words.extend(piece.ends_with(['.', ',', ';', ':', '!', '?']).then(String::new));
            }
        }
        // Scripts without blanks give no words.
        let asks = words::UNSPACED_ACTIONS.iter().any(|it| parts.iter().any(|part| part.contains(it)));
        prompt.words.extend(asks.then(|| [String::new(), "fix".into()]).into_iter().flatten());
        prompt
    }

    /// Several signs of code, or fewer with a word that points at this repository.
    fn has_code_words(&self) -> bool {
        let sure = self.count(&words::CODE);
        let all = sure + self.count(&words::MAYBE_CODE);
        if sure == 0 && self.count(&words::EVERYDAY) > 0 {
            return false;
        }
        if self.has_near_by(&words::POINTERS, &words::PARTS, 2) {
            return true;
        }
        if sure == 0 && (all < 2 || self.count(&words::LIKELY_CODE) == 0) {
            return false;
        }
        // "The parser" is a particular one, and "a parser" is any.
        let is_definite =
            [&words::CODE, &words::MAYBE_CODE].iter().any(|it| self.has_near(&words::DEFINITE, it));
        let is_particular = match (self.is_question(), sure > 0 || all >= 3) {
            (false, true) => true,
            (false, false) | (true, true) => is_definite,
            (true, false) => is_definite && self.count(&words::WHERE) > 0,
        };
        self.is_scoped() || self.count(&words::HERE) > 0 || all >= 2 && is_particular && !self.is_general()
    }

    /// An action, a question, or the report of a fault.
    fn asks_for_something(&self) -> bool {
        let is_error =
            |it: &&str| it.len() > "Error".len() && (it.ends_with("Error") || it.ends_with("Exception"));
        self.has_near_by(&words::BEFORE_ACTION, &words::ACTIONS, 1)
            || self.is_question()
            || self.count(&words::FAULTS) > 0 && self.count(&words::THANKS) == 0
            || self.tokens.iter().any(is_error)
    }

    fn is_question(&self) -> bool {
        let opens = |[before, word]: &[String; 2]| before.is_empty() && words::QUESTIONS.has(word);
        self.has_question_mark || self.words.array_windows().any(opens)
    }

    /// "Write a poem", but not "write a poem generator".
    fn is_creative(&self) -> bool {
        self.words.iter().enumerate().any(|(at, word)| {
            let is_code = |next: &String| words::CODE.has(next) || words::MAYBE_CODE.has(next);
            let before =
                self.words[..at].iter().rev().take(REACH + 2).take_while(|it| !it.is_empty() && !is_code(it));
            words::CREATIVE.has(word)
                && before.clone().any(|it| words::MAKING.has(it))
                && !self.words.get(at + 1).is_some_and(is_code)
        })
    }

    /// It is about a technology or an idea, not about this code.
    fn is_general(&self) -> bool {
        let text = format!(" {} ", self.words.join(" "));
        let names_technology = self.has_near_by(&words::WITHIN, &words::TECHNOLOGIES, 1);
        self.is_question() && names_technology || words::GENERAL_PHRASES.iter().any(|it| text.contains(it))
    }

    /// "This parser", "our tests", "the codebase".
    fn is_scoped(&self) -> bool {
        let scopes = |nouns| self.has_near(&words::SCOPES, nouns);
        scopes(&words::CODE) || scopes(&words::MAYBE_CODE) || self.count(&words::OURS) > 0
    }

    /// Of distinct words.
    fn count(&self, lexicon: &Lexicon) -> usize {
        let mut found: Vec<_> = self.words.iter().filter(|it| lexicon.has(it)).collect();
        found.sort_unstable();
        found.dedup();
        found.len()
    }

    fn has_near(&self, first: &Lexicon, then: &Lexicon) -> bool {
        self.has_near_by(first, then, REACH)
    }

    fn has_near_by(&self, first: &Lexicon, then: &Lexicon, reach: usize) -> bool {
        let follow = |at: usize| self.words[at + 1..].iter().take(reach).take_while(|it| !it.is_empty());
        (0..self.words.len()).any(|at| first.has(&self.words[at]) && follow(at).any(|it| then.has(it)))
    }
}

fn is_path(token: &str) -> bool {
    // `at a.B.c(B.java:1)` and `src/a.rs:1:2`.
    let path = token
        .rsplit('(')
        .next()
        .unwrap_or(token)
        .split([':', ')', '#'])
        .next()
        .unwrap_or(token)
        .to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let has_extension =
        name.rsplit_once('.').is_some_and(|(stem, ending)| !stem.is_empty() && words::EXTENSIONS.has(ending));
    let is_file = has_extension && !words::TECHNOLOGIES.has(&path) || words::FILES.has(name);
    is_file || folders.split('/').any(|it| words::FOLDERS.has(it) || it == "." || it == "..")
}

fn is_symbol(token: &str) -> bool {
    let joins = |mark: &str| token.split(mark).filter(|it| it.contains(char::is_alphabetic)).count() >= 2;
    // Names of people and products have humps too: McCartney, iPhone, YouTube.
    let has_hump = token.as_bytes().array_windows().any(|[a, b, c, hump]| {
        a.is_ascii_alphabetic()
            && b.is_ascii_lowercase()
            && c.is_ascii_lowercase()
            && hump.is_ascii_uppercase()
    });
    let name = token.split(['\'', '’', ')']).next().unwrap_or(token).to_lowercase();
    let is_known = words::TECHNOLOGIES.has(&name) || words::PRODUCTS.has(&name);
    let is_flag = token.strip_prefix("--").is_some_and(|it| it.starts_with(char::is_alphabetic));
    !is_known
        && !token.contains('@')
        && (has_hump || joins("_") || joins("::") || token.len() > 3 && token.ends_with("()") || is_flag)
}
