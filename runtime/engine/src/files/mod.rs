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

use realm_core::{Code, Grant, Kind, Refusal};
use realm_sandbox::environment::Environment;
use realm_sandbox::grants::Grants;
use realm_sandbox::{Layout, Place, View, resolve_existing};

pub struct Files<'a> {
    pub layout: &'a Layout,
    /// None if they cannot be read, which also disconnects the realm.
    pub grants: Grants,
    env: &'a Environment,
    whole_view: OnceCell<View>,
}

impl<'a> Files<'a> {
    pub fn new(layout: &'a Layout, env: &'a Environment) -> Self {
        Self { layout, grants: Grants::load(layout).unwrap_or_default(), env, whole_view: OnceCell::new() }
    }

    pub fn view(&self) -> &View {
        self.whole_view.get_or_init(|| View::discover(self.layout, self.env, &self.grants))
    }

    /// Adds to a refusal by the path policy the grant that would lift it.
    pub fn explain(&self, kind: Kind, path: &Path, mut refusal: Refusal) -> Refusal {
        if matches!(refusal.code, Code::PathEscape | Code::PolicyDenied | Code::CredentialPathDenied) {
            let path = self.layout.workspace.join(path);
            let grant = match self.view().judge(kind, &path) {
                Err(denial) => denial.grant,
                // File tools refuse a credential-shaped name even where commands may use the file.
                Ok(()) => Grant::of_path(kind, &resolve_existing(&path))
                    .filter(|_| refusal.code == Code::CredentialPathDenied),
            };
            refusal
                .message
                .extend(grant.map(|grant| format!(". The user can permit it with `realm allow {grant}`.")));
        }
        refusal
    }

    /// Most paths stay in the workspace, and are spared the look at the host.
    pub fn resolve(&self, path: &Path) -> Result<Place, Refusal> {
        match View::of_workspace(self.layout, &self.grants).resolve(path) {
            Err(refusal) if refusal.code == Code::PathEscape => self.view().resolve(path),
            resolved => resolved,
        }
    }
}

fn too_large(path: &Path, limit: u64, instead: &str) -> Refusal {
    Refusal::new(Code::LimitExceeded, format!("{path:?} is larger than {} MiB; {instead}", limit >> 20))
}
