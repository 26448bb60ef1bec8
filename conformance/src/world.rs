//! A throwaway home and workspace, and what happens to a realm from outside.
//!
//! Every fault is done to the shipped programs by the user's own means, so they need no switch for it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use realm_engine::Options;
use realm_omp_rig::build::{BUILT, succeed};
use realm_omp_rig::{Stage, eventually, hide_landlock};
use regex_lite::Regex;
use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::Normaliser;

pub struct World {
    pub stage: Stage,
    pub normaliser: Normaliser,
    /// Changes what the surface says before its driver reads it.
    pub fault: Option<Fault>,
    /// Where traffic and events are written while a transcript is recorded.
    pub recording: Option<PathBuf>,
    state: PathBuf,
    hold: Option<UnixListener>,
    audit_read: usize,
}

/// A pattern and its replacement.
#[derive(Clone, Copy, Debug)]
pub struct Fault(pub &'static str, pub &'static str);

impl World {
    #[expect(clippy::new_without_default, reason = "it builds and installs")]
    pub fn new() -> Self {
        let stage = Stage::new();
        let layout = realm_engine::find_layout(&options(&stage)).unwrap();
        fs::create_dir_all(&layout.own).unwrap();
        let normaliser = Normaliser::new(&layout, []);
        Self { stage, normaliser, fault: None, recording: None, state: layout.own, hold: None, audit_read: 0 }
    }

    pub fn realm(&self, arguments: &[&str]) -> Command {
        let mut command = self.stage.command(&BUILT.realm);
        command.args(arguments);
        command
    }

    /// What the surface said, with the planted fault if there is one.
    pub fn hear(&self, said: &str) -> String {
        let Some(Fault(pattern, replacement)) = self.fault else { return said.into() };
        Regex::new(pattern).unwrap().replace_all(said, replacement).into()
    }

    /// Stands at the realm's socket and never answers, like a realm process that hangs.
    pub(crate) fn hold_starts(&mut self) {
        let listener = self.at_socket(|path| UnixListener::bind(path)).expect("a realm is still running");
        listener.set_nonblocking(true).unwrap();
        self.hold = Some(listener);
    }

    pub(crate) fn release_starts(&mut self) {
        let listener = self.hold.take().expect("starts are not held");
        eventually("a start meets the hold", || listener.accept().is_ok());
        self.at_socket(|path| fs::remove_file(path)).unwrap();
    }

    /// Asks the socket, since a host may have started the realm in a process namespace of its own.
    pub(crate) fn realm_process(&self) -> Option<Pid> {
        let socket = self.at_socket(|path| UnixStream::connect(path)).ok()?;
        Some(rustix::net::sockopt::socket_peercred(socket).ok()?.pid)
    }

    pub(crate) fn crash(&self) {
        let realm = self.realm_process().expect("no realm is running");
        rustix::process::kill_process(realm, Signal::KILL).unwrap();
        eventually("the realm has died", || self.realm_process() != Some(realm));
    }

    pub(crate) fn up_without_landlock(&self) {
        let mut up = self.realm(&["up"]);
        let own_thread = std::thread::spawn(move || {
            hide_landlock();
            succeed(&mut up)
        });
        own_thread.join().unwrap();
    }

    pub(crate) fn take_down(&self) {
        succeed(&mut self.realm(&["down"]));
    }

    /// The entries since the last time, once every admitted call has its answer among them.
    pub(crate) fn new_audit_entries(&mut self) -> Vec<Value> {
        let mut entries: Vec<Value> = Vec::new();
        eventually("every admitted call is answered", || {
            let log = fs::read_to_string(self.state.join("audit.jsonl")).unwrap_or_default();
            entries = log.lines().skip(self.audit_read).flat_map(serde_json::from_str).collect();
            let is_answered =
                |entry: &Value| entries.iter().any(|it| it["id"] == entry["id"] && it["event"] == "answered");
            entries.iter().filter(|entry| entry["event"] == "admitted").all(is_answered)
        });
        self.audit_read += entries.len();
        for entry in &mut entries {
            entry
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !["at", "id", "prev", "seq", "surface"].contains(&name.as_str()));
            *entry = self.normaliser.normalise(entry.take());
            entry.sort_all_objects();
        }
        entries.sort_by_cached_key(|entry| entry["call"].to_string());
        entries
    }

    pub(crate) fn files(&self) -> BTreeMap<String, String> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.stage.workspace.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().unwrap().map(Result::unwrap) {
                let (path, kind) = (entry.path(), entry.file_type().unwrap());
                let name = path.strip_prefix(&self.stage.workspace).unwrap().to_string_lossy().into_owned();
                if kind.is_dir() {
                    files.insert(name + "/", String::new());
                    folders.push(path);
                } else if kind.is_file() {
                    files.insert(name, String::from_utf8_lossy(&fs::read(path).unwrap()).into());
                } else {
                    files.insert(name, format!("-> {:?}", path.read_link().unwrap_or_default()));
                }
            }
        }
        files
    }

    /// A socket's path may have only 107 bytes, so it is named through a handle on its folder.
    fn at_socket<T>(&self, act: impl FnOnce(&Path) -> T) -> T {
        let folder = File::open(&self.state).unwrap();
        act(Path::new(&format!("/proc/self/fd/{}/control.sock", folder.as_raw_fd())))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.hold = None;
        let _ = self.realm(&["down"]).output();
    }
}

/// For a session that runs where the stage's programs do.
pub fn options(stage: &Stage) -> Options {
    let command = stage.command("");
    let variables =
        command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let (cwd, program) = (stage.workspace.clone(), BUILT.realm.clone());
    Options { workspace: None, cwd, variables, program, surface: "dispatcher" }
}
