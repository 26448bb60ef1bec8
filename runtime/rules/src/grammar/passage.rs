//! Goes through a document, and gives each sentence what it leans on.

use super::bans::{Setting, bans};
use super::clause::{Clause, clauses, is_list};
use super::frame::{Frame, Mood, frames};
use super::lead::{Lead, label};
use super::lexicon::{CONSENT, FILLERS};
use super::literal;
use super::permit::Permit;
use super::token::{Token, has, sentences, tokens};
use super::verb::{is_form_of, is_verb};
use crate::markdown::{Form, Passage};
use crate::pattern::extensions_of;
use crate::rule::{Ban, Force, Kind, Rule, Scope};

/// Longer ones are left to judgement.
const MAX_SENTENCE_TOKENS: usize = 160;
const MAX_TEXT_BYTES: usize = 600;
const MAX_ANTECEDENTS: usize = 16;
const OUTPUT_WORDS: &str = "generated regenerate regenerated regenerates generator generates rebuilt built compiled output \
                            dumped produced emitted codegen overwritten";

pub struct Compiler<'a> {
    passages: &'a [Passage],
    file: &'a str,
    folder: &'a str,
    /// Each with the index of its passage.
    rules: Vec<(usize, Rule)>,
    permits: Vec<Permit>,
    section: Section,
    /// For each passage so far, what it gives to those beneath it.
    legacies: Vec<Legacy>,
}

/// What the headings give to all beneath them.
#[derive(Default)]
struct Section {
    headings: Vec<String>,
    lead: Option<Lead>,
    language: Option<&'static str>,
    subjects: Vec<Token>,
    is_conditional: bool,
}

#[derive(Clone, Default)]
struct Legacy {
    lead: Option<Lead>,
    subjects: Vec<Token>,
    /// What is beneath it holds only in some case, or is quoted as an example.
    is_conditional: bool,
}

/// The state of one passage as its sentences go by.
struct Thread {
    index: usize,
    lead: Option<Lead>,
    subjects: Vec<Token>,
    /// The sentence that named the subjects.
    origin: String,
    is_about_output: bool,
    is_conditional: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(passages: &'a [Passage], file: &'a str, folder: &'a str) -> Self {
        Self {
            passages,
            file,
            folder,
            rules: Vec::new(),
            permits: Vec::new(),
            section: Section::default(),
            legacies: Vec::new(),
        }
    }

    pub fn run(mut self) -> (Vec<(usize, Rule)>, Vec<Permit>) {
        for (index, passage) in self.passages.iter().enumerate() {
            if passage.headings != self.section.headings {
                self.section = Section::new(&passage.headings);
                self.heading(index, passage);
            }
            let mut thread = self.thread(index, passage);
            match &passage.form {
                Form::Code => self.code(passage, &mut thread),
                Form::Row(cells) => self.row(passage, cells, &mut thread),
                Form::Paragraph | Form::Item => self.prose(&passage.text, passage.line, &mut thread),
            }
            let has_children = self.passages.get(index + 1).is_some_and(|it| it.parent == Some(index));
            let is_conditional = has_children
                && passage.text.trim_end().ends_with(':')
                && sentences(&passage.text).last().is_some_and(|it| is_condition(&it.tokens));
            self.legacies.push(Legacy {
                lead: has_children.then(|| Lead::of_passage(&passage.text)).flatten(),
                subjects: thread.subjects,
                is_conditional: is_conditional || (passage.form == Form::Item && thread.is_conditional),
            });
        }
        (self.rules, self.permits)
    }

    /// A heading may be a whole rule: "Never push to main".
    fn heading(&mut self, index: usize, passage: &Passage) {
        if let (Some(heading), None) = (passage.headings.last(), &self.section.lead) {
            let mut thread = Thread { lead: None, subjects: Vec::new(), ..self.thread(index, passage) };
            let count = self.rules.len();
            self.prose(heading, passage.heading_line, &mut thread);
            let stated = self.rules.split_off(count).into_iter().filter(|(_, rule)| !rule.bans.is_empty());
            self.rules.extend(stated);
        }
    }

    fn thread(&self, index: usize, passage: &Passage) -> Thread {
        let parent = passage.parent.and_then(|it| Some((self.passages.get(it)?, self.legacies.get(it)?)));
        let is_beneath = passage.form != Form::Paragraph;
        let hides_heading = parent.is_some_and(|(it, _)| {
            it.form == Form::Item || it.text.trim_end().ends_with(':') || it.text.split(' ').nth(3).is_none()
        });
        let inherited = parent
            .and_then(|(_, it)| it.lead.clone())
            .or_else(|| self.section.lead.clone().filter(|_| !hides_heading));
        // A paragraph leans on the one before it only if that is about its subject alone.
        let near = parent.filter(|(it, legacy)| {
            let opens_with =
                |subject: &Token| shortened(&it.text).find(&subject.text).is_some_and(|at| at < 24);
            legacy.subjects.first().is_some_and(|subject| is_beneath || opens_with(subject))
        });
        let lower = format!(
            "{} {} {}",
            passage.text,
            parent.map_or("", |(it, _)| &it.text[..it.text.floor_char_boundary(MAX_TEXT_BYTES)]),
            passage.headings.join(" ")
        )
        .to_lowercase();
        Thread {
            index,
            lead: inherited.filter(|_| is_beneath || is_list(&tokens(&passage.text))),
            subjects: near.map_or_else(|| self.section.subjects.clone(), |(_, it)| it.subjects.clone()),
            origin: near
                .map_or(passage.headings.last(), |(it, _)| Some(&it.text))
                .map(|it| shortened(it))
                .unwrap_or_default(),
            is_about_output: lower
                .split(|it: char| !it.is_alphabetic())
                .any(|word| crate::words::among(word, OUTPUT_WORDS)),
            is_conditional: self.section.is_conditional
                || (is_beneath && parent.is_some_and(|(_, it)| it.is_conditional)),
        }
    }

    fn prose(&mut self, text: &str, first_line: u32, thread: &mut Thread) {
        let (mut line, mut counted) = (first_line, 0);
        for sentence in sentences(text) {
            let written = &text[sentence.span.clone()];
            let start = sentence.span.end - written.trim_start().len();
            line += u32::try_from(text[counted..start].matches('\n').count()).unwrap_or(0);
            counted = start;
            self.sentence(&sentence.tokens, written, line, thread);
        }
    }

    fn sentence(&mut self, tokens: &[Token], written: &str, line: u32, thread: &mut Thread) {
        let crossed_out = tokens.first().is_some_and(|it| it.is("❌")).then(Lead::crossed_out);
        let mut lead =
            thread.lead.take().or(crossed_out).filter(|_| !tokens.first().is_some_and(|it| it.is("✅")));
        let (mut found, mut moods, mut leans_on) = (Vec::<Ban>::new(), Vec::new(), String::new());
        let is_question = written.trim_end().ends_with('?');
        let clauses =
            if tokens.len() > MAX_SENTENCE_TOKENS || is_question { Vec::new() } else { clauses(tokens) };
        let mut is_named_here = false;
        for (index, clause) in clauses.iter().enumerate() {
            let opens = (clause.is_lead || (index == 0 && clauses.len() > 1))
                .then(|| Lead::of_clause(clause))
                .flatten();
            let is_label = clause.is_lead
                && opens.is_none()
                && clause.tokens.len() < 4
                && !clause.tokens.iter().any(|it| it.is_literal() || is_verb(it));
            let inherited = if clause.is_aside || is_label { None } else { lead.take() };
            let frames = frames_of(clause, inherited.as_ref());
            if let Some(inherited) = &inherited {
                leans_on.clone_from(&inherited.text);
            }
            // "Never run: `x`" is no ban on what came before it.
            let announces = opens.is_some() && clause.is_lead;
            let next_is_list = clauses[index + 1..]
                .iter()
                .find(|it| !it.is_aside)
                .is_some_and(|it| is_list(&it.tokens) || label(&clause.tokens).is_some());
            for frame in frames {
                let antecedents =
                    if announces && (next_is_list || index + 1 == clauses.len()) && !is_named_here {
                        &[]
                    } else {
                        &thread.subjects[..]
                    };
                let setting = Setting {
                    folder: self.folder,
                    antecedents,
                    language: self.section.language,
                    is_about_output: thread.is_about_output,
                };
                let new = if (announces && next_is_list && !is_named_here) || is_hedged(&clause.tokens) {
                    Vec::new()
                } else {
                    bans(&frame, &setting)
                };
                if !new.is_empty()
                    && !is_named_here
                    && leans_on.is_empty()
                    && bans(&frame, &Setting { antecedents: &[], ..setting }).is_empty()
                {
                    leans_on.clone_from(&thread.origin);
                }
                found.extend(new);
                moods.push(frame.mood);
                self.permit(frame, &clauses[index + 1..], thread);
            }
            if next_is_list && !is_named_here && (clause.is_lead || clause.tokens.len() < 3) {
                lead = opens.or(lead);
            }
            let mut subjects = subjects(&clause.tokens);
            // In a nested file, "Everything here is generated" names its folder.
            if !self.folder.is_empty()
                && clause.tokens.windows(2).any(|it| it[0].is("here") && it[1].is("is are holds contains"))
            {
                subjects = vec![Token::code("**")];
            }
            if !subjects.is_empty() && !(is_named_here && (clause.is_aside || is_list(&clauses[0].tokens))) {
                (thread.subjects, is_named_here) = (subjects, true);
            }
        }
        // "…, unless the user asks" may stand as a sentence or a clause of its own.
        if has(tokens, "unless")
            && tokens.iter().skip_while(|it| !it.is("unless")).any(|it| it.is_in(&CONSENT))
        {
            found.iter_mut().for_each(|ban| ban.force = Force::Ask);
        }
        if thread.is_conditional
            || clauses.first().is_some_and(|it| it.tokens.len() < 3 && is_hedged(&it.tokens))
        {
            found.clear();
        }
        let text = shortened(written);
        if let Some(kind) = kind(tokens, &moods, &found) {
            let mut bans = Vec::new();
            found.into_iter().for_each(|ban| {
                if !bans.contains(&ban) {
                    bans.push(ban)
                }
            });
            let (file, headings) = (self.file.into(), self.section.headings.clone());
            let rule = Rule {
                text: text.clone(),
                lead: leans_on,
                file,
                line,
                headings,
                scope: Scope { folder: self.folder.into(), globs: Vec::new() },
                kind,
                bans,
                is_unvetted: false,
            };
            self.rules.push((thread.index, rule));
        }
        if is_named_here {
            thread.origin = text;
        }
    }

    fn permit(&mut self, Frame { mood, body: mut tokens }: Frame, following: &[Clause], thread: &Thread) {
        if !matches!(mood, Mood::Permit | Mood::Recommend | Mood::Insist) {
            return;
        }
        // "Exception: `x`", and "`x` (yours to change)".
        if mood == Mood::Permit && !tokens.iter().any(Token::is_literal) {
            tokens.extend(following.first().map_or(&thread.subjects, |it| &it.tokens).iter().cloned());
        }
        if mood == Mood::Permit || tokens.iter().any(Token::is_literal) {
            self.permits.push(Permit { mood, tokens, passage: thread.index, folder: self.folder.into() });
        }
    }

    /// Each line is an item. A comment may turn the lines after it into the right way, or the wrong one.
    fn code(&mut self, passage: &Passage, thread: &mut Thread) {
        let (mut lead, mut is_wrong) = (thread.lead.take(), false);
        for (written, line) in passage.text.lines().zip(passage.line..).take(MAX_SENTENCE_TOKENS) {
            let (code, comment) =
                written.split_once("# ").or_else(|| written.split_once("<-")).unwrap_or((written, ""));
            let (code, remark) = (code.trim().trim_start_matches(['├', '└', '│', '─', ' ']), tokens(comment));
            let says_wrong = has(&remark, "❌ wrong bad never incorrect banned avoid not");
            let says_right = !says_wrong && has(&remark, "✅ good correct right instead ok fine use do");
            if code.is_empty() {
                is_wrong = says_wrong || (is_wrong && !says_right);
                lead = lead.filter(|_| !says_right);
                continue;
            }
            let item = Token::code(code);
            let is_whole = literal::is_command(code) || !code.contains([' ', '(']);
            if lead.is_some() && !says_right && is_whole {
                thread.lead.clone_from(&lead);
                self.sentence(&[item], written, line, thread);
            } else if literal::is_path(code) && says_wrong {
                self.sentence(&[vec![item, Token::word("-")], remark].concat(), written, line, thread);
            } else if lead.is_none() && !is_wrong && !says_wrong && literal::is_command(code) {
                self.permit(Frame { mood: Mood::Recommend, body: vec![item] }, &[], thread);
            }
        }
    }

    fn row(&mut self, passage: &Passage, cells: &[(String, String)], thread: &mut Thread) {
        let subject = cells.iter().map(|(_, cell)| tokens(cell)).find(|it| it.iter().any(Token::is_literal));
        let verdicts = cells
            .iter()
            .filter_map(|(header, cell)| Some((Lead::of_verdict(header, cell)?, subject.clone()?)));
        let columns =
            cells.iter().filter_map(|(header, cell)| Some((Lead::of_column(header)?, tokens(cell))));
        let items: Vec<_> = verdicts.chain(columns).collect();
        if items.is_empty() {
            return self.prose(&passage.text, passage.line, thread);
        }
        for (lead, item) in items {
            thread.lead = Some(lead);
            self.sentence(&item, &passage.text, passage.line, thread);
        }
        for (_, cell) in cells.iter().filter(|(header, _)| has(&tokens(header), "use do instead ✅")) {
            self.permit(Frame { mood: Mood::Recommend, body: tokens(cell) }, &[], thread);
        }
    }
}

impl Section {
    fn new(headings: &[String]) -> Self {
        let words: Vec<_> = headings.iter().map(|it| tokens(it)).collect();
        let language = |tokens: &Vec<Token>| {
            let named: Vec<_> = tokens.iter().filter_map(|it| extensions_of(&it.text)).collect();
            (named.len() == 1 && !has(tokens, "markdown c shell bash sql")).then(|| named[0])
        };
        // "Never" also holds for the sections inside it, unless one of them says otherwise.
        let is_neutral = |tokens: &Vec<Token>| {
            tokens.len() < 3 && !has(tokens, "do always allowed instead ✅ ok exceptions exception why good")
        };
        let outer = headings
            .iter()
            .rev()
            .nth(1)
            .filter(|_| headings.len() > 2 && words.last().is_some_and(is_neutral));
        Self {
            headings: headings.into(),
            lead: headings.last().and_then(|it| Lead::of_label(it)).or_else(|| Lead::of_label(outer?)),
            language: words.iter().skip(usize::from(words.len() > 1)).rev().find_map(language),
            subjects: words.last().map(|it| subjects(it)).unwrap_or_default(),
            is_conditional: words.iter().any(|it| is_condition(it)),
        }
    }
}

fn frames_of(clause: &Clause, lead: Option<&Lead>) -> Vec<Frame> {
    let own = frames(&clause.tokens, clause.is_aside);
    let says_otherwise = clause.tokens.first().is_some_and(|it| it.is("always prefer instead only"))
        || clause.tokens.last().is_some_and(|it| it.is("instead"));
    let is_own_order = own.iter().any(|it| matches!(it.mood, Mood::Forbid | Mood::Ask | Mood::Permit))
        || has(&clause.tokens, "not");
    match lead {
        Some(lead) if !says_otherwise && !is_own_order => vec![lead.complete(&clause.tokens)],
        _ => own,
    }
}

/// "When reviewing", "If the build fails", "Bad example".
fn is_condition(tokens: &[Token]) -> bool {
    let is_always = tokens.iter().any(|it| is_form_of(it, "write work edit commit code change contribute"));
    let is_case = tokens
        .iter()
        .find(|it| it.text.parse::<f32>().is_err())
        .is_some_and(|it| it.is("if when during while"));
    let is_aside =
        tokens.last().is_some_and(|it| it.is("mode example examples")) && !has(tokens, "strict dark");
    (is_case && !is_always) || is_aside
}

fn is_hedged(clause: &[Token]) -> bool {
    let order = clause.split(|it| it.is("because which as")).next().unwrap_or_default();
    has(order, "possible ideally preferably generally usually normally")
}

/// What a later "it" would mean: the first things named, but not a source or a tool that is named on the way.
fn subjects(tokens: &[Token]) -> Vec<Token> {
    let is_led_by =
        |at: usize, list| tokens[..at].iter().rfind(|it| !it.is_in(&FILLERS)).is_some_and(|it| it.is(list));
    let literals = || (0..tokens.len()).filter(|at| tokens[*at].is_literal());
    let produces = tokens
        .iter()
        .any(|it| is_form_of(it, "generate regenerate compile write written emit output build produce"));
    let product = literals().find(|at| {
        produces
            && literal::is_path(&tokens[*at].text)
            && is_led_by(*at, "in to regenerate regenerates generate generates produces writes emits")
            && !tokens[0].is_literal()
    });
    let first = product.or_else(|| {
        literals().find(|at| {
            !is_led_by(*at, "from by via using with edit see use run instead change modify update")
        })
    });
    let run =
        tokens[first.unwrap_or(tokens.len())..].iter().take_while(|it| it.is_literal() || it.is(", and or"));
    run.filter(|it| it.is_literal() && it.text.len() <= MAX_TEXT_BYTES)
        .take(MAX_ANTECEDENTS)
        .cloned()
        .collect()
}

fn kind(tokens: &[Token], moods: &[Mood], bans: &[Ban]) -> Option<Kind> {
    let is_at_end = tokens.windows(2).any(|pair| pair[0].is("before after when once"))
        && tokens
            .iter()
            .any(|it| is_form_of(it, "finish done complete conclude stop submit hand change end declare"))
        && tokens.iter().any(|it| is_form_of(it, "run test lint format check verify update pass"));
    Some(match bans.iter().map(|ban| ban.force).max() {
        Some(Force::Deny) => Kind::Prohibition,
        Some(Force::Ask) => Kind::AskFirst,
        None if moods.contains(&Mood::Ask) => Kind::AskFirst,
        None if is_at_end && (!moods.is_empty() || has(tokens, "must always should ensure sure")) => {
            Kind::Workflow
        }
        None if has(tokens, "forget hesitate") => Kind::Guidance,
        None if moods.iter().any(|it| matches!(it, Mood::Forbid | Mood::Reject))
            || has(tokens, "never banned") =>
        {
            Kind::Prohibition
        }
        None if !moods.is_empty() || has(tokens, "must should always avoid prefer ensure follow") => {
            Kind::Guidance
        }
        None => return None,
    })
}

fn shortened(text: &str) -> String {
    let text = text.trim();
    let end = text.floor_char_boundary(MAX_TEXT_BYTES);
    text[..end].replace('\n', " ") + if end < text.len() { "…" } else { "" }
}
