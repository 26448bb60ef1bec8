//! The file tools. They run in the session's process, beneath the same view that commands get.

mod edit;
mod host;
mod list;
mod lock;
mod read;
mod replace;
mod write;

use std::cell::OnceCell;
use std::path::Path;

use realm_core::{Code, Refusal};
use realm_sandbox::environment::Environment;
use realm_sandbox::{Layout, Place, View};

pub struct Files<'a> {
    layout: &'a Layout,
    env: &'a Environment,
    whole_view: OnceCell<View>,
}

impl<'a> Files<'a> {
    pub fn new(layout: &'a Layout, env: &'a Environment) -> Self {
        Self { layout, env, whole_view: OnceCell::new() }
    }

    /// Most paths stay in the workspace, and are spared the look at the host.
    pub fn resolve(&self, path: &Path) -> Result<Place, Refusal> {
        match View::of_workspace(self.layout).resolve(path) {
            Err(refusal) if refusal.code == Code::PathEscape => {
                self.whole_view.get_or_init(|| View::discover(self.layout, self.env)).resolve(path)
            }
            resolved => resolved,
        }
    }
}

fn too_large(path: &Path, limit: u64, instead: &str) -> Refusal {
    Refusal::new(Code::LimitExceeded, format!("{path:?} is larger than {} MiB; {instead}", limit >> 20))
}
