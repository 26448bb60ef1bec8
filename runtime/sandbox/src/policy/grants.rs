//! What the user has opened for one workspace. It is stored beside the policy, where no command can reach.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use realm_core::encoding::decode;
pub(crate) use realm_core::{Grant, Kind};
use serde::{Deserialize, Serialize};

use super::destination::{Destination, Reach};
use crate::{Extras, Layout};

const FORMAT_VERSION: u32 = 1;
/// The file is read for every call.
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants(pub BTreeSet<Grant>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    /// For a person who looks through the files.
    workspace: String,
    grants: BTreeSet<Grant>,
}

impl Grants {
    pub fn path(layout: &Layout) -> PathBuf {
        layout.config.join("grants").join(layout.own.file_name().unwrap_or_default()).with_extension("json")
    }

    pub fn load(layout: &Layout) -> io::Result<Self> {
        let mut grants = Self::load_stored(layout)?;
        if let Some(extras) = Extras::load(layout)? {
            // The workspace's ordinary sandbox publishes its ports.
            grants.0.retain(|grant| grant.kind != Kind::Port);
            grants.0.extend(extras.grants);
        }
        Ok(grants)
    }

    fn load_stored(layout: &Layout) -> io::Result<Self> {
        let mut bytes = Vec::new();
        match std::fs::File::open(Self::path(layout)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            file => file?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?,
        };
        let stored: Stored = serde_json::from_str(&decode(within_limit(&bytes)?))?;
        if stored.version != FORMAT_VERSION {
            return Err(io::Error::other(format!(
                "its format is {}, and this release reads {FORMAT_VERSION}",
                stored.version
            )));
        }
        Ok(Self(stored.grants))
    }

    /// Changes the stored grants, one process at a time.
    pub fn update<T>(layout: &Layout, change: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let (path, folder) = (Self::path(layout), layout.config.join("grants"));
        std::fs::create_dir_all(&folder)?;
        let lock = std::fs::File::open(folder)?;
        lock.lock()?;
        let mut grants = Self::load_stored(layout)?;
        let result = change(&mut grants);
        let stored = Stored {
            version: FORMAT_VERSION,
            workspace: layout.workspace.to_string_lossy().into(),
            grants: grants.0,
        };
        let staged = path.with_extension("new");
        std::fs::write(&staged, within_limit((serde_json::to_string_pretty(&stored)? + "\n").as_bytes())?)?;
        std::fs::File::open(&staged)?.sync_all()?;
        std::fs::rename(staged, path)?;
        lock.unlock().map(|()| result)
    }

    pub fn values(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |grant| grant.kind == kind).map(|grant| grant.value.as_str())
    }

    /// The top of a worktree above this folder, if its `.git` may be read.
    pub fn worktree_around(&self, folder: &Path) -> Option<&Path> {
        let tops = self.values(Kind::Read).filter_map(|path| path.strip_suffix("/.git")).map(Path::new);
        tops.filter(|top| folder.starts_with(top) && folder != *top).max()
    }

    /// Protection inside a folder yields only to a grant that names the protected entry itself.
    pub fn names(&self, kind: Kind, path: &Path) -> bool {
        self.values(kind).any(|granted| Path::new(granted) == path)
    }

    /// The widest reach that any grant gives to this host.
    pub fn reach(&self, host: &str, port: Option<u16>) -> Option<Reach> {
        let destinations =
            self.values(Kind::Net).flat_map(|value| Destination::expand(value).unwrap_or_default());
        destinations.filter_map(|destination| destination.opens(host, port)).max()
    }

    /// Why a connection is refused, if it is.
    pub fn check_destination(&self, host: &str, port: Option<u16>) -> Result<Reach, super::Denial> {
        self.reach(host, port).ok_or_else(|| {
            let asked = Destination { host: host.into(), port }.to_string();
            let action = format!("connecting to {asked}");
            match (
                asked.parse::<Destination>(),
                Destination::preset_with(host).filter(|_| port.is_none_or(|it| it == 443)),
            ) {
                (Ok(_), preset) => super::Denial::new(
                    action,
                    "the network is closed by default",
                    Some(Grant::new(Kind::Net, preset.unwrap_or(&asked))),
                ),
                (Err(rule), _) => super::Denial::new(action, rule, None),
            }
        })
    }
}

fn within_limit(file: &[u8]) -> io::Result<&[u8]> {
    let too_large = || io::Error::other(format!("a workspace's grants take at most {MAX_BYTES} bytes"));
    (file.len() <= MAX_BYTES).then_some(file).ok_or_else(too_large)
}
