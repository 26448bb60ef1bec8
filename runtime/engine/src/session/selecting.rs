//! Context selection. It runs in the caller's process whatever the realm's state, and writes nothing, not even an
//! audit entry.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use realm_context::{IGNORE_FILES, Policy, Selector, Tree};
use realm_core::Refusal;
use realm_core::selection::{Request, Selection};
use realm_sandbox::Sieve;
use serde_json::Value;

use super::Session;
use super::work::on_files;

struct ReadPolicy(Sieve, realm_rules::ReadBans);

/// Ends the work when the caller stops waiting for it.
#[derive(Default)]
struct Waiting(Arc<AtomicBool>);

impl Session {
    /// Selects from `root`, a folder of the workspace. Dropping the future cancels the work.
    pub async fn select(&self, root: PathBuf, arguments: &Value) -> Result<Selection, Refusal> {
        self.in_tree(root, arguments, Selector::select).await
    }

    /// The best `count` paths of what [`Self::select`] would choose from.
    pub async fn rank(&self, root: PathBuf, arguments: &Value, count: usize) -> Result<Vec<String>, Refusal> {
        self.in_tree(root, arguments, move |selector, tree, request| selector.rank(tree, request, count, &[]))
            .await
    }

    async fn in_tree<T: Send + 'static>(
        &self,
        root: PathBuf,
        arguments: &Value,
        work: impl FnOnce(&Selector, &Tree<'_>, &Request) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (request, waiting) =
            (Request::parse(arguments)?.at_home(&self.layout().home), Waiting::default());
        let (context, cancelled) = (Arc::clone(&self.driver.context), Arc::clone(&waiting.0));
        on_files(Arc::clone(&context), move |files| {
            let policy =
                ReadPolicy(Sieve::new(files.layout, &files.grants, &root)?, context.rules.read_bans()?);
            let tree = Tree {
                handle: policy.0.start.open().map_err(|error| Refusal::io(&root, &error))?,
                path: &policy.0.start.path,
                policy: &policy,
                outer_ignores: policy.0.outer_ignores(&context.variables, &IGNORE_FILES),
                cancelled: &cancelled,
            };
            work(&context.selector, &tree, &request)
        })
        .await
    }
}

impl Policy for ReadPolicy {
    fn admits_name(&self, path: &Path) -> bool {
        self.0.admits_name(path) && !self.1.hide(&self.0.start.path, path)
    }

    fn admits_file(&self, path: &Path, inode: u64) -> bool {
        self.0.admits_inode(path, inode)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
