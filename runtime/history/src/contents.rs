//! Reads stored versions from outside the realm process.

use std::cell::OnceCell;
use std::path::PathBuf;

use crate::store::Store;
use crate::version::Version;

const MAX_TEXT_BYTES: u64 = 8 << 20;

/// Opens the store only when it is first asked.
pub struct Contents {
    folder: PathBuf,
    store: OnceCell<Option<Store>>,
}

impl Contents {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, store: OnceCell::new() }
    }

    /// `None` if it is large, or was not kept.
    pub fn text(&self, version: &Version) -> Option<String> {
        let store = self.store.get_or_init(|| Store::open(&self.folder).ok()).as_ref()?;
        let bytes =
            (version.has_content() && version.size <= MAX_TEXT_BYTES).then(|| store.content(version))?;
        Some(realm_core::encoding::decode(&bytes.ok()?).into())
    }
}
