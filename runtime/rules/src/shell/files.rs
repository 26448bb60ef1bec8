//! What well-known programs do to the files that they are given.

use std::collections::HashSet;
use std::path::Path;

use super::wrapper::{is_interpreter, value_of};
use super::{How, Shell, Stream, Written, inline};
use crate::words::{among, words};

words! {
    READERS = exact "cat tac head tail less more bat nl od xxd hexdump strings base64 base32 wc sort uniq cut paste
        join column diff cmp comm rev fold fmt zcat zless bzcat xzcat md5sum sha1sum sha256sum iconv view csvlook
        sqlite3 tar zip gzip 7z openssl gpg pdftotext";
    /// Their first operand is a pattern or a program, and the rest are read.
    SEARCHERS = exact "grep egrep fgrep zgrep rg ag ack awk gawk jq yq";
    EDITORS = exact "touch truncate vi vim nvim nano ed ex emacs dos2unix unix2dos sponge patch";
    FORMATTERS = exact "black isort rustfmt";
}

/// For a program: the flags whose value is no file that it reads.
const VALUED: [(&str, &str); 9] = [
    (
        "grep egrep fgrep zgrep rg ag ack",
        "-e --regexp -A -B -C -m -g --glob -t -T --type --include --exclude --exclude-dir",
    ),
    ("head tail", "-n -c"),
    ("awk gawk", "-F -v -i"),
    ("sed", "-e --expression"),
    ("perl ruby", "-e -E -pe -ne -pie"),
    ("cp mv install ln", "-t --target-directory -m -o -g"),
    ("rsync tar zip", "--exclude -x -e"),
    ("truncate touch", "-s -r -d -t"),
    ("git", "-C -c -m -b -B --source -s"),
];

/// For a program: the flags that name where its output goes.
const OUTPUTS: [(&str, &str); 5] = [
    ("curl", "-o --output"),
    ("wget", "-O --output-document -P"),
    ("sort", "-o"),
    ("unzip", "-d"),
    ("openssl", "-out"),
];

impl Shell<'_> {
    /// Returns what the program prints.
    pub(super) fn files(&mut self, program: &str, arguments: &[String], input: &Stream) -> Stream {
        let operands = operands(program, arguments);
        let has = |flags: &str| arguments.iter().any(|it| among(it, flags));
        let has_letter = |letter| {
            arguments.iter().any(|it| {
                it.starts_with('-')
                    && !it.starts_with("--")
                    && it.split('.').next().is_some_and(|it| it.len() < 6 && it.contains(letter))
            })
        };
        if let Some(output) =
            OUTPUTS.iter().find(|(it, _)| *it == program).and_then(|(_, flags)| value_of(arguments, flags))
        {
            self.change(output);
        }
        let mut output = Stream { text: String::new(), is_generated: input.is_generated };
        match program {
            "tee" => {
                let appends = has("-a --append");
                operands.iter().for_each(|path| self.pour(path, input, appends));
                return input.clone();
            }
            "cat" if operands.iter().all(|it| *it == "-") => return input.clone(),
            "rm" | "rmdir" | "unlink" | "shred" | "trash" | "rimraf" => self.each(&operands, || How::Delete),
            "chmod" | "chown" | "chgrp" => operands.iter().skip(1).for_each(|path| self.change(path)),
            "cp" | "mv" | "install" | "ln" | "rsync" | "scp" => self.transfer(program, arguments, &operands),
            "dd" => {
                value_of(arguments, "if").into_iter().for_each(|path| self.touch(path, How::Read));
                value_of(arguments, "of").into_iter().for_each(|path| self.pour(path, input, false));
            }
            "sed" => {
                output.text = self.sed(
                    arguments,
                    &operands,
                    has_letter('i') || arguments.iter().any(|it| it.starts_with("--in-place")),
                )
            }
            "perl" | "ruby" if has_letter('i') => drop(self.sed(arguments, &operands, true)),
            "git" => return self.git(arguments, &operands, input),
            "ls" => output.text = operands.join("\n"),
            "curl" => {
                let sent = arguments.iter().filter_map(|it| {
                    Some(it.split_once('@').filter(|(key, _)| key.is_empty() || key.ends_with('='))?.1)
                });
                self.each(&sent.chain(value_of(arguments, "-T --upload-file")).collect::<Vec<_>>(), || {
                    How::Read
                });
                output.is_generated = true;
            }
            "tar" if arguments.first().is_some_and(|it| it.contains('x') && !it.starts_with("--")) => {
                value_of(arguments, "-C --directory").into_iter().for_each(|folder| self.change(folder));
            }
            _ if SEARCHERS.has(program) => {
                let files = operands.get(usize::from(!has("-e --regexp --files"))..).unwrap_or_default();
                self.each(if has("--files") { &[] } else { files }, || How::Read);
                self.search(program, arguments, &operands);
                if has("inplace") || (program == "yq" && has("-i --inplace")) {
                    files.iter().for_each(|path| self.change(path));
                }
                if has_letter('l') {
                    output.text =
                        files.iter().map(|folder| format!("{folder}/{}\n", super::UNKNOWN)).collect();
                }
            }
            _ if READERS.has(program) => self.each(&operands, || How::Read),
            _ if EDITORS.has(program) => {
                operands
                    .iter()
                    .for_each(|path| self.add(path, if program == "sponge" { &input.text } else { "" }));
                self.patch(if program == "patch" { &input.text } else { "" });
            }
            "apply_patch" => self.patch(operands.first().copied().unwrap_or(&input.text)),
            _ if is_interpreter(program) => {
                let given = value_of(arguments, "-c -e -p -r --eval");
                let code = given.or((operands.iter().all(|it| *it == "-")).then_some(&input.text));
                for (path, writes) in inline::files(code.unwrap_or_default()) {
                    if writes { self.change(path) } else { self.touch(path, How::Read) }
                }
                output.is_generated = code.is_none();
            }
            _ => {
                let rewrites =
                    (among(program, "prettier eslint biome ruff gofmt goimports clang-format rubocop")
                        && (has("--write -w --fix -i -a -A") || operands.first() == Some(&"format")))
                        || FORMATTERS.has(program);
                if rewrites && !has("--check --diff") {
                    operands.iter().filter(|it| it.contains(['.', '/'])).for_each(|path| self.change(path));
                }
                output.is_generated = !among(program, "true : date yes seq tr");
            }
        }
        output
    }

    fn each(&mut self, paths: &[&str], how: impl Fn() -> How) {
        paths.iter().for_each(|path| self.touch(path, how()));
    }

    fn transfer(&mut self, program: &str, arguments: &[String], operands: &[&str]) {
        let folder = value_of(arguments, "-t --target-directory").filter(|_| program != "rsync");
        let Some((target, sources)) =
            folder.map(|it| (it, operands)).or(operands.split_last().map(|(last, rest)| (*last, rest)))
        else {
            return;
        };
        let is_folder = folder.is_some()
            || sources.len() > 1
            || target.ends_with(['/', '.'])
            || self.resolve(target).is_dir();
        for source in sources {
            match program {
                "mv" => self.touch(source, How::Delete),
                "ln" => {}
                _ => self.touch(source, How::Read),
            }
            let name = Path::new(source).file_name().filter(|_| is_folder).map(|name| name.to_string_lossy());
            self.change(&name.map_or(target.into(), |name| format!("{target}/{name}")));
        }
    }

    /// Returns the text that it adds.
    fn sed(&mut self, arguments: &[String], operands: &[&str], is_in_place: bool) -> String {
        let is_script_flag = |it: &str| {
            it == "--expression" || (it.starts_with('-') && !it.starts_with("--") && it.ends_with('e'))
        };
        let mut scripts: Vec<_> = arguments
            .windows(2)
            .filter(|pair| is_script_flag(&pair[0]))
            .map(|pair| pair[1].as_str())
            .collect();
        let given: HashSet<_> = scripts.iter().copied().collect();
        let mut files: Vec<_> =
            operands.iter().copied().filter(|it| !it.is_empty() && !given.contains(it)).collect();
        if scripts.is_empty() && !files.is_empty() {
            scripts.push(files.remove(0));
        }
        let (removed, added) = inline::sed(&scripts.join("\n"));
        self.each(&files, || How::Read);
        if is_in_place {
            for path in files {
                let (text, replaces) = (self.copied(&added), Some(self.copied(&removed)));
                self.touch(path, How::Write(Written { text, replaces, is_generated: false }));
            }
        }
        added
    }

    fn git(&mut self, arguments: &[String], operands: &[&str], input: &Stream) -> Stream {
        let has = |flags: &str| arguments.iter().any(|it| among(it, flags));
        let mut output = Stream::default();
        match operands {
            ["add" | "stage", paths @ ..] => self.each(paths, || How::Stage),
            ["rm", paths @ ..] if !has("--cached") => self.each(paths, || How::Delete),
            ["mv", paths @ ..] => self.transfer("mv", &[], paths),
            ["apply" | "am", ..] if !has("--check --stat") => self.patch(&input.text),
            // Going back to what is committed is no edit, but taking another commit's file is.
            ["checkout", commit, paths @ ..]
                if *commit != "HEAD"
                    && arguments.iter().skip_while(|it| it != commit).any(|it| it == "--") =>
            {
                paths.iter().for_each(|path| self.change(path));
            }
            ["restore", paths @ ..] if value_of(arguments, "--source -s").is_some_and(|it| it != "HEAD") => {
                paths.iter().for_each(|path| self.change(path));
            }
            ["show" | "cat-file" | "blame" | "diff", paths @ ..]
                if !has("--stat --name-only --name-status") =>
            {
                paths
                    .iter()
                    .for_each(|it| self.touch(it.split_once(':').map_or(it, |(_, path)| path), How::Read));
            }
            ["rev-parse"] if has("--show-toplevel") => {
                output.text = self.site.workspace.to_string_lossy().into()
            }
            ["rev-parse", "HEAD"] | ["branch"] if has("--abbrev-ref --show-current") => {
                output.text = "HEAD".into()
            }
            _ => {}
        }
        output
    }

    fn patch(&mut self, patch: &str) {
        for (path, removed, added) in inline::patch(patch) {
            self.touch(
                path,
                How::Write(Written { text: added, replaces: Some(removed), is_generated: false }),
            );
        }
    }
}

fn operands<'a>(program: &str, arguments: &'a [String]) -> Vec<&'a str> {
    let valued = VALUED.iter().find(|(programs, _)| among(program, programs)).map_or("", |(_, flags)| flags);
    let (mut operands, mut arguments) = (Vec::new(), arguments.iter().map(String::as_str));
    while let Some(argument) = arguments.next() {
        match argument {
            "--" => operands.extend(arguments.by_ref()),
            _ if !argument.is_empty() && among(argument, valued) => drop(arguments.next()),
            _ if argument.starts_with('-') && argument != "-" => {}
            _ => operands.push(argument),
        }
    }
    operands
}
