//! Checkpoints and undo on real folders.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod attribution;
mod conflicts;
mod coverage;
mod crashes;
mod exactness;
mod git;
mod store;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use realm_core::{Refusal, UndoReply};
use realm_history::report::{self, Logged};
use realm_history::{Call, DONE, Ended, Guarded, History, Selection, Settings, Timeline, Undo};
use tempfile::TempDir;

/// Hides `.env` and protects `.mcp.json`.
struct Names;

impl Guarded for Names {
    fn hides(&self, path: &Path) -> bool {
        path.ends_with(".env")
    }

    fn protects(&self, path: &Path) -> bool {
        path.ends_with(".mcp.json")
    }
}

struct Stage {
    workspace: PathBuf,
    folder: PathBuf,
    settings: Settings,
    history: Option<History>,
    _root: Option<TempDir>,
}

/// Every entry with its mode and its content or target.
type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Stage {
    /// `setup` runs before the first checkpoint.
    fn new(setup: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut stage = Self::at(&root.path().canonicalize().unwrap());
        stage._root = Some(root);
        stage.host(setup);
        stage.history();
        stage
    }

    fn at(root: &Path) -> Self {
        let (workspace, folder) = (root.join("workspace"), root.join("history"));
        std::fs::create_dir_all(&workspace).unwrap();
        Self { workspace, folder, settings: Settings::default(), history: None, _root: None }
    }

    fn history(&mut self) -> &mut History {
        let open =
            || History::open(&self.folder, (&self.workspace, None), &self.settings, &Names, Arc::default());
        self.history.get_or_insert_with(|| open().unwrap())
    }

    /// As if the realm process were killed.
    fn crash(&mut self) {
        self.history = None;
    }

    fn configure(&mut self, settings: Settings) {
        self.history().configure(&settings);
        self.settings = settings;
    }

    /// Runs a script that must succeed, outside any call.
    #[track_caller]
    fn host(&self, script: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).current_dir(&self.workspace);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("EMAIL", "user@example.com");
        let output =
            command.env("GIT_AUTHOR_NAME", "user").env("GIT_COMMITTER_NAME", "user").output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    fn begin(&mut self) -> u64 {
        self.history().begin(Call::default(), &Names).unwrap()
    }

    fn begin_on(&mut self, path: &str) -> u64 {
        let scope = Some(vec![self.workspace.join(path).into()]);
        self.history().begin(Call { scope, ..Call::default() }, &Names).unwrap()
    }

    fn end(&mut self, step: u64) -> Ended {
        self.history().end(step, Some(DONE.into()), false, &Names).unwrap()
    }

    #[track_caller]
    fn call(&mut self, script: &str) -> u64 {
        let step = self.begin();
        self.host(script);
        self.end(step);
        step
    }

    fn try_undo(&mut self, steps: Selection, force: bool) -> Result<UndoReply, Refusal> {
        self.history().undo(&Undo { steps, dry_run: false, force }, Call::default(), &Names).unwrap()
    }

    #[track_caller]
    fn undo(&mut self, steps: Selection) -> UndoReply {
        self.try_undo(steps, false).unwrap()
    }

    /// The message of an undo that must be refused, and change nothing.
    #[track_caller]
    fn refused(&mut self, steps: Selection) -> String {
        let before = self.picture();
        let refusal = self.try_undo(steps, false).unwrap_err();
        assert_eq!(self.picture(), before);
        refusal.to_string()
    }

    fn log(&self) -> Vec<Logged> {
        report::log(&Timeline::read(&self.folder).unwrap(), usize::MAX, self.history.is_some())
    }

    fn changes_of(&self, step: u64) -> Vec<String> {
        let logged = self.log().into_iter().find(|it| it.id == step).unwrap();
        logged.changes.iter().map(|it| format!("{} {}", it.change, it.path)).collect()
    }

    fn stored_bytes(&self) -> u64 {
        self.folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
    }

    fn picture(&self) -> Picture {
        let (mut picture, mut folders) = (Picture::new(), vec![self.workspace.clone()]);
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let metadata = path.symlink_metadata().unwrap();
                let content = match path.read_link() {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) if metadata.is_file() => std::fs::read(&path).unwrap(),
                    Err(_) => Vec::new(),
                };
                folders.extend(metadata.is_dir().then(|| path.clone()));
                picture
                    .insert(path.strip_prefix(&self.workspace).unwrap().into(), (metadata.mode(), content));
            }
        }
        picture
    }
}

fn only(step: u64) -> Selection {
    Selection::These(vec![step])
}
