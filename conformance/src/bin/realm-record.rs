//! `realm-record FILE REALM mcp|acp [ARGUMENT]...` stands between a host and Realm, and writes a transcript.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, thread};

use realm_conformance::transcript::{Entry, Numbering, Protocol, frame_of};
use realm_conformance::{Normaliser, Step};
use realm_engine::{Layout, Options};
use serde_json::Value;

const USAGE: &str = "usage: realm-record FILE REALM mcp|acp [--workspace DIR] [-- AGENT…]";

struct Recorder {
    file: PathBuf,
    normaliser: Normaliser,
    numbering: Option<Mutex<Numbering>>,
}

fn main() -> ExitCode {
    record().unwrap_or_else(|error| {
        eprintln!("realm-record: {error}");
        ExitCode::FAILURE
    })
}

fn record() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [file, realm, arguments @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let protocol = match arguments.first().and_then(|name| name.to_str()) {
        Some("mcp") => Protocol::Mcp,
        Some("acp") => Protocol::Acp,
        _ => return Err(USAGE.into()),
    };
    let own_arguments = arguments.split(|word| word == "--").next().unwrap_or_default();
    let layout = layout(own_arguments)?;
    // A wrapped agent makes requests too, and the two sides' ids cannot be told apart by their values.
    let numbering = (own_arguments == arguments).then(Mutex::default);
    let normaliser = Normaliser::new(&layout, env::vars_os());
    let recorder = Arc::new(Recorder { file: file.into(), normaliser, numbering });
    recorder.begin(protocol, &layout).map_err(|error| format!("{file:?}: {error}"))?;

    let server = Command::new(realm).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server = server.map_err(|error| format!("{realm:?}: {error}"))?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("the server has no pipes")?;
    let for_input = Arc::clone(&recorder);
    thread::spawn(move || {
        for_input
            .relay(io::stdin(), input, Entry::Host)
            .inspect_err(|error| eprintln!("realm-record: {error}"))
    });
    recorder.relay(output, io::stdout(), Entry::Realm)?;
    Ok(if server.wait()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn layout(arguments: &[OsString]) -> Result<Layout, Box<dyn Error>> {
    let workspace = match arguments {
        [_] => None,
        [_, option, folder] if option == "--workspace" => Some(folder.into()),
        _ => return Err(USAGE.into()),
    };
    let (cwd, variables) = (env::current_dir()?, env::vars_os().collect());
    Ok(realm_engine::find_layout(&Options {
        workspace,
        cwd,
        variables,
        program: PathBuf::new(),
        surface: "",
    })?)
}

impl Recorder {
    /// A file that exists is continued, since some hosts start a server twice.
    fn begin(&self, protocol: Protocol, layout: &Layout) -> io::Result<()> {
        if self.file.exists() {
            return Ok(());
        }
        let policy = fs::read_to_string(layout.config.join("policy.toml")).unwrap_or_default();
        let policy = self.normaliser.normalise(policy.into()).as_str().unwrap_or_default().into();
        let opening = [Entry::Protocol(protocol), Entry::Step(Step::Policy(policy)), Entry::Step(Step::Open)];
        opening.iter().try_for_each(|entry| entry.append_to(&self.file))
    }

    /// A line is written down before it is passed on, so that no answer stands before its request.
    fn relay(&self, from: impl Read, mut to: impl Write, side: fn(Value) -> Entry) -> io::Result<()> {
        for line in BufReader::new(from).split(b'\n') {
            let mut line = line?;
            let mut entry = side(self.normaliser.normalise(frame_of(&String::from_utf8_lossy(&line))));
            if let Some(numbering) = &self.numbering {
                numbering.lock().unwrap_or_else(PoisonError::into_inner).renumber(&mut entry);
            }
            entry.append_to(&self.file)?;
            line.push(b'\n');
            to.write_all(&line)?;
            to.flush()?;
        }
        Ok(())
    }
}
