//! The path policy for a tool that acts on the host's own files.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use realm_core::{Code, Refusal};
use realm_sandbox::Place;

use super::Files;

impl Files<'_> {
    /// Like [`Self::resolve`], for an absolute path that the kernel will follow on the host. It must lead to the
    /// very file that it leads to in the realm, where the home and temp folders are different ones.
    pub fn resolve_on_host(&self, path: &Path) -> Result<Place, Refusal> {
        let place = self.resolve(path)?;
        if place.path == path && path.starts_with(&self.layout.workspace) {
            return Ok(place);
        }
        // What does not exist yet is judged by the folder in which it would be made.
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(path);
        let mut missing = path.components().skip(existing.components().count());
        let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
        let in_realm = self.resolve(existing).ok().and_then(|place| place.metadata()).map(identity);
        if in_realm.is_some()
            && in_realm == existing.metadata().ok().map(identity)
            && !missing.any(|name| name == Component::ParentDir)
        {
            return Ok(place);
        }
        let message =
            format!("{path:?} is not the same file on the host as in the realm; reach it with a command");
        Err(Refusal::new(Code::PathEscape, message))
    }
}
