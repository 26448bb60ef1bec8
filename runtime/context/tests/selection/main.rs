//! The selector on small trees, under a policy that admits all. The real policy is tested through `realm`.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod outlines;
mod packing;
mod ranking;
mod walking;

use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use realm_context::{Policy, Selector, Signal, Tree};
use realm_core::Refusal;
use realm_core::selection::{Request, Selection};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Repository {
    root: TempDir,
    selector: Selector,
    cancelled: AtomicBool,
}

impl Policy for Repository {
    fn admits_name(&self, _: &Path) -> bool {
        true
    }

    fn admits_file(&self, _: &Path, _: u64) -> bool {
        true
    }
}

impl Repository {
    fn of(files: &[(&str, &str)]) -> Self {
        let repository = Self {
            root: tempfile::tempdir().unwrap(),
            selector: Selector::default(),
            cancelled: false.into(),
        };
        files.iter().for_each(|(path, content)| repository.write(path, content));
        repository
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn tree(&self) -> Tree<'_> {
        let (path, cancelled) = (self.root.path(), &self.cancelled);
        Tree { handle: File::open(path).unwrap(), path, policy: self, outer_ignores: Vec::new(), cancelled }
    }

    fn try_select(&self, arguments: Value) -> Result<Selection, Refusal> {
        self.selector.select(&self.tree(), &Request::parse(&arguments)?)
    }

    fn select(&self, arguments: Value) -> Selection {
        self.try_select(arguments).unwrap()
    }

    fn text(&self, instructions: &str) -> String {
        self.select(json!({ "instructions": instructions })).text
    }

    fn rank(&self, instructions: &str) -> Vec<String> {
        self.rank_with(json!({ "instructions": instructions }), &[])
    }

    fn rank_with(&self, arguments: Value, without: &[Signal]) -> Vec<String> {
        self.selector.rank(&self.tree(), &Request::parse(&arguments).unwrap(), 100, without).unwrap()
    }
}

/// Python that has nothing to do with any request.
fn padding(functions: usize) -> String {
    (0..functions)
        .map(|number| format!("def other_{number}(value):\n    return value + {number}\n\n"))
        .collect()
}
