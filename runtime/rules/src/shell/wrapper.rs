//! Commands that run other commands, or change the shell.

use super::invocation::program_name;
use super::word::unescaped;
use super::{How, Invocation, Shell, Stream, TooComplex, UNKNOWN};
use crate::words::among;

const MAX_WRAPPERS: usize = 32;

/// The words that start it, the flags that take a value, and how many operands precede the command.
const WRAPPERS: [(&str, &str, usize); 17] = [
    ("env", "-u --unset -C --chdir", 0),
    ("sudo", "-u -g -h -p -C -D --user", 0),
    ("doas", "-u", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("exec", "-a", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("time", "-f -o", 0),
    ("nice", "-n", 0),
    ("ionice", "-c -n", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w", 1),
    ("watch", "-n", 0),
    ("xargs", "-I -n -P -d -L -a -s -E", 0),
    ("cross-env", "", 0),
];

/// Wrappers that are the project's way to run a tool, so that "not directly" is about them.
const RUNNERS: [(&str, &str, usize); 17] = [
    ("npx", "-p --package", 0),
    ("bunx", "-p --package", 0),
    ("uvx", "--from --with --python -p", 0),
    ("corepack", "", 0),
    ("npm exec", "-p --package -w --workspace", 0),
    ("pnpm exec", "", 0),
    ("pnpm dlx", "", 0),
    ("yarn exec", "", 0),
    ("yarn dlx", "", 0),
    ("uv run", "--with --python -p --project --directory --group --extra --package --env-file", 0),
    ("poetry run", "", 0),
    ("pipenv run", "", 0),
    ("pipx run", "--spec", 0),
    ("pdm run", "", 0),
    ("pixi run", "-e", 0),
    ("conda run", "-n -p", 0),
    ("bundle exec", "", 0),
];

/// For a program: the flags that name the folder which it acts in.
const FOLDER_FLAGS: [(&str, &str); 8] = [
    ("git make go env", "-C --directory --chdir"),
    ("npm", "--prefix -C -w --workspace"),
    ("pnpm", "-C --dir"),
    ("yarn bun", "--cwd"),
    ("cargo", "--manifest-path -C"),
    ("uv poetry", "--directory --project -C"),
    ("terraform tofu", "-chdir"),
    ("gradle gradlew", "-p --project-dir"),
];

/// What the wrappers so far pass on.
#[derive(Clone, Default)]
pub struct Launch {
    pub variables: Vec<String>,
    pub runner: String,
    pub depth: usize,
}

pub fn is_shell(program: &str) -> bool {
    among(program, "sh bash zsh dash ksh ash")
}

pub fn is_interpreter(program: &str) -> bool {
    program.starts_with("python") || among(program, "node ruby perl php tsx ts-node deno bun")
}

/// The value of one of `flags`, given after it or after `=`.
pub fn value_of<'a>(arguments: &'a [String], flags: &str) -> Option<&'a str> {
    values_of(arguments, flags).next()
}

pub fn values_of<'a>(arguments: &'a [String], flags: &str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(index, argument)| match argument.split_once('=') {
        Some((flag, value)) => among(flag, flags).then_some(value),
        None => arguments.get(index + 1).filter(|_| among(argument, flags)).map(String::as_str),
    })
}

fn after_flags<'a>(mut arguments: &'a [String], valued: &str) -> &'a [String] {
    while let [flag, rest @ ..] = arguments
        && flag.starts_with('-')
    {
        arguments = rest.get(usize::from(among(flag, valued))..).unwrap_or_default();
    }
    arguments
}

impl Shell<'_> {
    pub(super) fn run(
        &mut self,
        argv: &[String],
        mut launch: Launch,
        input: &Stream,
    ) -> Result<Stream, TooComplex> {
        let [written, arguments @ ..] = argv else { return Ok(Stream::default()) };
        launch.depth += 1;
        TooComplex::if_nested("wrappers", launch.depth, MAX_WRAPPERS)?;
        self.budget.check()?;
        let program = program_name(written);
        if let Some(output) = self.builtin(&program, arguments) {
            self.record(written, arguments, &launch);
            return Ok(output);
        }
        self.apart(|shell| {
            let flags = FOLDER_FLAGS.iter().find(|(programs, _)| among(&program, programs));
            let own = if program == "git" {
                &arguments[..arguments.len() - after_flags(arguments, "-C -c").len()]
            } else {
                arguments
            };
            if let Some(folder) = flags.and_then(|(_, flags)| value_of(own, flags)) {
                shell.cwd = shell.resolve(folder.trim_end_matches("Cargo.toml"));
            }
            shell.program(&program, argv, launch, input)
        })
    }

    fn builtin(&mut self, program: &str, arguments: &[String]) -> Option<Stream> {
        let operands = after_flags(arguments, "");
        let text = match program {
            "cd" | "pushd" => {
                let previous =
                    self.variables.insert("OLDPWD".into(), vec![self.cwd.to_string_lossy().into()]);
                self.cwd = match operands.first() {
                    Some(folder) => self.resolve(folder),
                    None if arguments.is_empty() => self.site.home.clone(),
                    None => self
                        .resolve(previous.as_ref().and_then(|it| it.first()).map_or(UNKNOWN, String::as_str)),
                };
                String::new()
            }
            "popd" => return self.builtin("cd", &["-".into()]),
            "export" | "local" | "declare" | "readonly" => {
                for (name, value) in operands.iter().filter_map(|it| it.split_once('=')) {
                    self.variables.insert(name.into(), vec![value.into()]);
                    self.exported.extend((program == "export").then(|| format!("{name}={value}")));
                }
                String::new()
            }
            "pwd" => self.cwd.to_string_lossy().into(),
            "echo" if arguments.first().is_some_and(|it| it == "-e") => unescaped(&operands.join(" ")) + "\n",
            "echo" => operands.join(" ") + "\n",
            "printf" => unescaped(&arguments.join("\n").replace("%s", "")),
            _ => return None,
        };
        Some(Stream { text, is_generated: false })
    }

    fn program(
        &mut self,
        program: &str,
        argv: &[String],
        mut launch: Launch,
        input: &Stream,
    ) -> Result<Stream, TooComplex> {
        let (written, arguments) = (&argv[0], &argv[1..]);
        self.record(written, arguments, &launch);
        let starts = |(words, ..): &&(&str, &str, usize)| match words.split_once(' ') {
            Some((first, second)) => first == program && arguments.first().is_some_and(|it| it == second),
            None => *words == program,
        };
        let runner = RUNNERS.iter().find(starts);
        if let Some((words, valued, operands)) = runner.or_else(|| WRAPPERS.iter().find(starts)) {
            if program == "command" && arguments.first().is_some_and(|it| among(it, "-v -V")) {
                return Ok(Stream::default());
            }
            let rest = after_flags(&arguments[usize::from(words.contains(' '))..], valued);
            let rest = rest.get(*operands..).unwrap_or_default();
            let assignments = rest.iter().take_while(|it| it.contains('=')).count();
            launch.variables.extend_from_slice(&rest[..assignments]);
            if runner.is_some() {
                launch.runner = program.into();
            }
            let mut inner = rest[assignments..].to_vec();
            if program == "xargs" && !inner.is_empty() {
                let items = input.text.split_whitespace().map(String::from);
                match value_of(arguments, "-I").or(arguments.iter().find_map(|it| it.strip_prefix("-I"))) {
                    Some(mark) => {
                        inner = self.replaced(
                            &inner,
                            mark,
                            input.text.split_whitespace().next().unwrap_or(UNKNOWN),
                        )?
                    }
                    None => inner.extend(items),
                }
            }
            return self.run(&inner, launch, input);
        }
        let operands = after_flags(arguments, "-o -O -W -X -r --require --import");
        let has_script_flag =
            arguments.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains('c'));
        match (program, operands) {
            ("eval", _) => self.script(&arguments.join(" "), input),
            (_, [script, ..]) if is_shell(program) && has_script_flag => {
                let exported = std::mem::replace(&mut self.exported, launch.variables);
                let output = self.script(script, input);
                self.exported = exported;
                output
            }
            (_, []) if is_shell(program) => self.script(&input.text, &Stream::default()),
            (_, [_, ..]) if is_shell(program) && arguments[0] == "-n" => Ok(Stream::default()),
            (_, [script, ..]) if is_shell(program) || among(program, "source .") => {
                self.touch(script, How::Read);
                self.run(operands, launch, input)
            }
            (_, [_, ..]) if program.starts_with("python") && arguments.contains(&"-m".into()) => {
                self.run(operands, launch, input)
            }
            ("find", _) => self.find(arguments, &launch),
            _ => {
                let is_file = |it: &String| it.contains('.') && !it.contains([' ', '(']);
                if is_interpreter(program) && operands.first().is_some_and(is_file) {
                    self.record(&operands[0], &operands[1..], &launch);
                }
                Ok(self.files(program, arguments, input))
            }
        }
    }

    fn record(&mut self, written: &str, arguments: &[String], launch: &Launch) {
        let held = arguments.iter().chain(&launch.variables).map(|it| it.len() + 1);
        self.budget.spend_bytes(held.sum::<usize>() + self.cwd.as_os_str().len());
        let before = self.effects.invocations.last();
        self.effects.invocations.push(Invocation {
            branch: before.and_then(|it| crate::git::switched_to(it).or_else(|| it.branch.clone())),
            path: self.resolve(written).to_string_lossy().into(),
            variables: launch.variables.clone(),
            // The project's own copy of a tool is not the system's.
            runner: if written.contains("venv/bin/") { "venv".into() } else { launch.runner.clone() },
            cwd: self.cwd.clone(),
            ..Invocation::new(written, arguments)
        });
    }

    /// What it finds is stood for by one made-up name in each folder that it starts from.
    fn find(&mut self, arguments: &[String], launch: &Launch) -> Result<Stream, TooComplex> {
        let is_filtered = arguments.iter().any(|it| among(it, "-not ! -prune"));
        let name = value_of(arguments, "-name -iname").filter(|_| !is_filtered).unwrap_or(UNKNOWN);
        let folders = arguments.iter().take_while(|it| !it.starts_with(['-', '(', '!']));
        self.budget.spend_bytes(folders.clone().count() * name.len());
        self.budget.check()?;
        let found: Vec<_> = folders.map(|folder| format!("{folder}/{name}")).collect();
        let command = arguments.iter().skip_while(|it| !among(it, "-exec -execdir -ok")).skip(1);
        let command: Vec<_> = command.take_while(|it| !among(it, "; +")).cloned().collect();
        let deletes = arguments.contains(&"-delete".into());
        for path in &found {
            self.budget.spend_command()?;
            if deletes {
                self.touch(path, How::Delete);
            }
            let command = self.replaced(&command, "{}", path)?;
            self.run(&command, launch.clone(), &Stream::default())?;
        }
        Ok(Stream { text: found.join("\n"), is_generated: false })
    }

    fn replaced(&mut self, words: &[String], mark: &str, with: &str) -> Result<Vec<String>, TooComplex> {
        self.budget
            .spend_bytes(words.iter().map(|it| it.len() + it.matches(mark).count() * with.len()).sum());
        self.budget.check().map(|()| words.iter().map(|word| word.replace(mark, with)).collect())
    }
}
