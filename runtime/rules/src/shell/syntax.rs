//! Walks the syntax tree.

use brush_parser::ast::{
    AndOr, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, Program, SimpleCommand,
};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

use super::wrapper::Launch;
use super::{How, Shell, Stream, TooComplex, UNKNOWN, bounds};

const MAX_LOOP_TURNS: usize = 16;

type Flow = Result<Stream, TooComplex>;

fn parse(script: &str) -> Result<Option<Program>, TooComplex> {
    let options = ParserOptions::default();
    let Ok(tokens) = uncached_tokenize_str(script, &options.tokenizer_options()) else { return Ok(None) };
    bounds::check_blocks(&tokens)?;
    Ok(parse_tokens(&part_subshells(tokens), &options).ok())
}

/// The parser takes `( (` for arithmetic, though only `((` is. A `!` between them changes nothing that is judged.
fn part_subshells(tokens: Vec<Token>) -> Vec<Token> {
    let mut parted = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let (Some(Token::Operator(first, before)), Token::Operator(second, after)) =
            (parted.last(), &token)
            && first == "("
            && second == "("
            && after.start.index > before.start.index + 1
        {
            parted.push(Token::Word("!".into(), after.clone()));
        }
        parted.push(token);
    }
    parted
}

impl Shell<'_> {
    pub(super) fn script(&mut self, script: &str, input: &Stream) -> Flow {
        self.budget.enter(script)?;
        let script = script.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut programs = Vec::from_iter(parse(&script)?);
        if programs.is_empty() {
            // A shell runs the lines before a mistake, and takes a here-document that is never closed.
            let delimiter = script.rsplit_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
            let closed = delimiter.map(|it| format!("{script}\n{}\n", it.trim_matches(['-', '\'', '"'])));
            programs.extend(closed.map(|it| parse(&it)).transpose()?.flatten());
        }
        if programs.is_empty() {
            for line in script.lines() {
                self.budget.spend_command()?;
                programs.extend(parse(line)?);
            }
        }
        let output = self.lists(programs.iter().flat_map(|program| &program.complete_commands), input);
        self.budget.leave();
        output
    }

    fn lists<'a>(&mut self, lists: impl IntoIterator<Item = &'a CompoundList>, input: &Stream) -> Flow {
        let mut output = Stream::default();
        for item in lists.into_iter().flat_map(|list| &list.0) {
            let further = item.0.additional.iter().map(|(AndOr::And(it) | AndOr::Or(it))| it);
            for pipeline in [&item.0.first].into_iter().chain(further) {
                let Stream { text, is_generated } = self.pipeline(pipeline, input)?;
                output.text += &text;
                output.is_generated |= is_generated;
            }
        }
        Ok(output)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, input: &Stream) -> Flow {
        if let [only] = &pipeline.seq[..] {
            return self.command(only, input);
        }
        let (mut stream, mut feeders) = (input.clone(), 0..0);
        let was_fed = self.is_fed;
        for command in &pipeline.seq {
            let start = self.effects.invocations.len();
            stream = self.apart(|shell| shell.command(command, &stream))?;
            let invocations = &mut self.effects.invocations;
            let reader =
                invocations[start..].iter().find(|it| it.program != "sudo").map(|it| it.program.clone());
            let reader = reader.map(|it| if super::wrapper::is_shell(&it) { "sh".into() } else { it });
            invocations[feeders].iter_mut().for_each(|it| it.piped_to = reader.clone().unwrap_or_default());
            (feeders, self.is_fed) = (start..invocations.len(), true);
        }
        self.is_fed = was_fed;
        Ok(stream)
    }

    fn command(&mut self, command: &Command, input: &Stream) -> Flow {
        self.budget.spend_bytes(input.text.len());
        self.budget.spend_command()?;
        match command {
            Command::Simple(simple) => self.simple(simple, input),
            Command::Compound(compound, redirects) => {
                let redirects: Vec<_> = redirects.iter().flat_map(|list| &list.0).collect();
                self.redirected(&redirects, input, |shell, input| shell.compound(compound, input))
            }
            Command::Function(function) => self.apart(|shell| shell.compound(&function.body.0, input)),
            Command::ExtendedTest(test, _) => self.test(&test.expr).map(|()| Stream::default()),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, input: &Stream) -> Flow {
        match compound {
            CompoundCommand::Arithmetic(_) => Ok(Stream::default()),
            CompoundCommand::ArithmeticForClause(it) => self.lists([&it.body.list], input),
            CompoundCommand::BraceGroup(it) => self.lists([&it.list], input),
            CompoundCommand::Subshell(it) => self.apart(|shell| shell.lists([&it.list], input)),
            CompoundCommand::Coprocess(it) => self.apart(|shell| shell.command(&it.body, input)),
            CompoundCommand::WhileClause(it) | CompoundCommand::UntilClause(it) => {
                self.lists([&it.0, &it.1.list], input)
            }
            CompoundCommand::CaseClause(it) => {
                self.fields(&it.value.value)?;
                self.lists(it.cases.iter().flat_map(|case| &case.cmd), input)
            }
            CompoundCommand::IfClause(it) => {
                let elses = it.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                self.lists([&it.condition, &it.then].into_iter().chain(elses), input)
            }
            CompoundCommand::ForClause(it) => {
                let mut values = Vec::new();
                for word in it.values.iter().flatten() {
                    values.extend(self.fields(&word.value)?);
                }
                values.resize(values.len().clamp(1, MAX_LOOP_TURNS), UNKNOWN.into());
                let mut output = Stream::default();
                for value in values {
                    self.variables.insert(it.variable_name.clone(), vec![value]);
                    output = self.lists([&it.body.list], input)?;
                }
                Ok(output)
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Result<(), TooComplex> {
        let mut open = vec![test];
        while let Some(test) = open.pop() {
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                    open.extend([&**left, right])
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => open.push(inner),
                ExtendedTestExpr::UnaryTest(_, word) => drop(self.text(&word.value)?),
                ExtendedTestExpr::BinaryTest(_, left, right) => {
                    drop((self.text(&left.value)?, self.text(&right.value)?))
                }
            }
        }
        Ok(())
    }

    fn simple(&mut self, simple: &SimpleCommand, input: &Stream) -> Flow {
        let (mut argv, mut redirects, mut assigned) = (Vec::new(), Vec::new(), Vec::new());
        let name = simple.word_or_name.clone().map(Item::Word);
        let (prefix, suffix) =
            (simple.prefix.iter().flat_map(|it| &it.0), simple.suffix.iter().flat_map(|it| &it.0));
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::AssignmentWord(assignment, _) if argv.is_empty() => {
                    let values = match &assignment.value {
                        AssignmentValue::Scalar(word) => vec![self.text(&word.value)?],
                        AssignmentValue::Array(items) => {
                            items.iter().map(|(_, word)| self.text(&word.value)).collect::<Result<_, _>>()?
                        }
                    };
                    assigned.push((assignment.name.to_string(), values));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => argv.extend(self.fields(&word.value)?),
                Item::ProcessSubstitution(_, subshell) => {
                    self.apart(|shell| shell.lists([&subshell.list], &Stream::default()))?;
                    argv.push(UNKNOWN.into());
                }
            }
        }
        let given = assigned.iter().map(|(name, values)| format!("{name}={}", values.join(" ")));
        let launch =
            Launch { variables: self.exported.iter().cloned().chain(given).collect(), ..Launch::default() };
        self.budget.spend_bytes(self.exported.len());
        if argv.is_empty() {
            self.variables.extend(assigned);
        }
        self.redirected(&redirects, input, |shell, input| shell.run(&argv, launch, input))
    }

    fn redirected(
        &mut self,
        redirects: &[&IoRedirect],
        input: &Stream,
        run: impl FnOnce(&mut Self, &Stream) -> Flow,
    ) -> Flow {
        let (mut given, mut outputs) = (None, Vec::new());
        for redirect in redirects {
            match redirect {
                IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                    given = Some(self.here_document(&here.doc.value)?);
                }
                IoRedirect::HereDocument(_, here) => given = Some(here.doc.value.clone()),
                IoRedirect::HereString(_, word) => given = Some(self.text(&word.value)?),
                IoRedirect::OutputAndError(word, appends) => {
                    outputs.push((self.text(&word.value)?, *appends, true))
                }
                IoRedirect::File(descriptor, kind, IoFileRedirectTarget::Filename(word)) => {
                    let path = self.text(&word.value)?;
                    match kind {
                        IoFileRedirectKind::Read => self.touch(&path, How::Read),
                        _ => outputs.push((
                            path,
                            matches!(kind, IoFileRedirectKind::Append),
                            descriptor.is_none_or(|it| it == 1),
                        )),
                    }
                }
                IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                    self.apart(|shell| shell.lists([&subshell.list], &Stream::default()))?;
                }
                IoRedirect::File(..) => {}
            }
        }
        let given = given.map(|text| Stream { text, is_generated: false });
        // The files are opened before the command can change the folder.
        let outputs: Vec<_> = outputs
            .into_iter()
            .map(|(path, appends, is_out)| (self.resolve(&path), appends, is_out))
            .collect();
        let mut output = run(self, given.as_ref().unwrap_or(input))?;
        for (path, appends, is_standard_output) in outputs {
            let poured = if is_standard_output { std::mem::take(&mut output) } else { Stream::default() };
            self.pour(&path.to_string_lossy(), &poured, appends);
        }
        Ok(output)
    }
}
