//! Recorded traffic between a host and a surface, one JSON value a line.

mod lift;
mod numbering;
mod replay;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::lift::Meaning;
pub use self::numbering::Numbering;
use crate::{Observed, Step, World};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Acp,
    Mcp,
    /// OMP's own RPC frames, with the plugin loaded.
    Omp,
    /// No traffic, only steps: a generated sequence.
    Steps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry {
    /// The first line.
    Protocol(Protocol),
    /// A frame. A string stands for a line that is not compact JSON.
    Host(Value),
    Realm(Value),
    /// Follows the traffic of a settling session, until both are taken out of a finished recording.
    Settled,
    /// The last line, unless the recording is of a user's own workspace.
    End(Observed),
    Step(Step),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    pub protocol: Protocol,
    pub entries: Vec<Entry>,
}

impl Transcript {
    pub fn folder() -> &'static Path {
        Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/transcripts"))
    }

    /// The files of all that the project keeps.
    pub fn kept() -> Vec<PathBuf> {
        let mut files: Vec<_> = Self::folder()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
            .collect();
        files.sort();
        files
    }

    pub fn load(file: &Path) -> Self {
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let parse = |(index, line)| {
            serde_json::from_str(line).unwrap_or_else(|error| panic!("{file:?}, line {}: {error}", index + 1))
        };
        let mut entries = text.lines().enumerate().map(parse);
        let Some(Entry::Protocol(protocol)) = entries.next() else { panic!("{file:?} names no protocol") };
        Self { protocol, entries: entries.collect() }
    }

    pub fn save(&self, file: &Path) {
        let entries = [Entry::Protocol(self.protocol)].into_iter().chain(self.entries.iter().cloned());
        fs::write(file, entries.map(|entry| entry.line()).collect::<String>()).unwrap();
    }
}

impl Entry {
    /// One write, so that the recorder and the runner can share a file.
    pub fn append_to(&self, file: &Path) -> io::Result<()> {
        File::options().append(true).create(true).open(file)?.write_all(self.line().as_bytes())
    }

    fn line(&self) -> String {
        serde_json::to_string(self).unwrap() + "\n"
    }

    pub(crate) fn frame(&self) -> Option<&Value> {
        match self {
            Self::Host(frame) | Self::Realm(frame) => Some(frame),
            _ => None,
        }
    }
}

/// A value only if writing that gives the same bytes again, so that a replay is true to the byte.
pub fn frame_of(line: &str) -> Value {
    let parsed = serde_json::from_str::<Value>(line).ok();
    parsed.filter(|frame| !frame.is_string() && line_of(frame) == line).unwrap_or_else(|| line.into())
}

fn line_of(frame: &Value) -> String {
    frame.as_str().map_or_else(|| frame.to_string(), str::to_owned)
}

/// What a frame holds, however it was spaced.
pub(crate) fn content(frame: &Value) -> Value {
    frame.as_str().map_or_else(|| frame.clone(), |line| serde_json::from_str(line).unwrap_or_default())
}

/// Of a recording that is under way, whose last line may be unfinished.
pub(crate) fn calls_so_far(file: &Path) -> usize {
    let text = fs::read(file).unwrap();
    let mut entries = text.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice);
    let Some(Entry::Protocol(protocol)) = entries.next() else { return 0 };
    Transcript { protocol, entries: entries.collect() }.script().calls().len()
}

pub(crate) fn note(world: &World, entry: &Entry) {
    if let Some(file) = &world.recording {
        entry.append_to(file).unwrap();
    }
}
