//! Instruction files go into a scratch workspace, and actions are judged there.

#![expect(clippy::unwrap_used, reason = "a test that cannot set itself up should stop")]

mod limits;
mod onboarding;
mod wording;

use realm_rules::{Action, Force, Site, Snapshot, findings};

struct Project {
    site: Site,
    _folder: tempfile::TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let project =
            Self { site: Site { workspace: top.join("work"), home: top.join("home") }, _folder: folder };
        project.write(".git/HEAD", "ref: refs/heads/main\n");
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.site.workspace.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn onboard(&self) -> Snapshot {
        Snapshot::onboard(&self.site)
    }

    /// `> path content` writes, `< path` reads, and anything else is a command.
    fn action(&self, written: &str) -> Action {
        let (written, cwd) = (written.replace('⏎', "\n"), self.site.workspace.clone());
        if let Some(rest) = written.strip_prefix("> ") {
            let (path, content) = rest.split_once(' ').unwrap_or((rest, "x"));
            Action::Write { path: cwd.join(path), content: Some(content.into()) }
        } else if let Some(path) = written.strip_prefix("< ") {
            Action::Read { path: cwd.join(path) }
        } else {
            Action::Script { script: written, cwd, variables: Vec::new() }
        }
    }

    fn verdict(&self, snapshot: &Snapshot, action: &str) -> &'static str {
        match findings(&snapshot.rules, &self.action(action), &self.site)
            .map(|it| it.first().map(|it| it.force))
        {
            Ok(None) => "allow",
            Ok(Some(Force::Ask)) => "ask",
            Ok(Some(Force::Deny)) => "deny",
            Err(_) => "refuse",
        }
    }
}
