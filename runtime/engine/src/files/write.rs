//! The `write` tool.

use std::io::Read;
use std::path::Path;

use realm_core::{Code, Kind, Permit, Refusal, WriteArgs, WriteReply};
use realm_sandbox::Place;
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use super::{Files, edit, lock, replace, too_large};
use crate::session::Span;

/// The largest file that is edited or compared, since that holds it in memory.
pub(super) const MAX_EXISTING_BYTES: u64 = 64 << 20;

impl Files<'_> {
    pub fn write(&self, _permit: Permit, mut span: Span, args: WriteArgs) -> Result<WriteReply, Refusal> {
        let path = Path::new(&args.path);
        let explain = |refusal| self.explain(Kind::Write, path, refusal);
        if args.path.ends_with('/') {
            return Err(Refusal::io(path, &Errno::ISDIR.into()));
        }
        // Making the missing folders would start an empty workspace in its place.
        crate::layout::check_workspace(self.layout)?;
        let locked = self.resolve(path).map_err(explain)?.path;
        let _lock = lock::acquire(self.layout, &locked)?;
        // Whoever held the lock may have replaced the file.
        let mut place = self.resolve(path)?;
        if place.path != locked {
            return Err(Refusal::new(
                Code::LockConflict,
                format!("{path:?} was moved while the call waited"),
            ));
        }

        let (mut existing, mut basis) = (Vec::new(), None);
        if args.edits.is_some() || args.if_match_sha256.is_some() {
            basis = place.metadata();
            existing = read_existing(&place, path)?;
        }
        if let Some(expected) = &args.if_match_sha256
            && let found = hex::encode(Sha256::digest(&existing))
            && !found.eq_ignore_ascii_case(expected)
        {
            return Err(changed(path, &format!(", and now has the hash {found}")));
        }
        let content = match args.content {
            Some(content) => content.into_bytes(),
            None => edit::apply(existing, &args.edits.unwrap_or_default())?,
        };
        place.check_writable(&content).map_err(explain)?;
        span.begin(Some(vec![locked]))?;
        let replaced = replace::atomically(&mut place, &content, basis).map_err(|error| {
            match Errno::from_io_error(&error) {
                Some(Errno::STALE) => changed(path, ""),
                _ => Refusal::io(path, &error),
            }
        });
        span.finish(replaced.is_ok());
        let sha256 = hex::encode(Sha256::digest(&content));
        let not_undoable = span.recorded().not_undoable;
        replaced.map(|()| WriteReply { bytes: content.len() as u64, sha256, not_undoable })
    }
}

fn changed(path: &Path, detail: &str) -> Refusal {
    let message = format!("{path:?} has changed since it was read{detail}; read it again");
    Refusal { retryable: false, ..Refusal::new(Code::LockConflict, message) }
}

fn read_existing(place: &Place, path: &Path) -> Result<Vec<u8>, Refusal> {
    if place.metadata().is_some_and(|metadata| metadata.len() > MAX_EXISTING_BYTES) {
        return Err(too_large(path, MAX_EXISTING_BYTES, "change it with `exec`"));
    }
    let mut bytes = Vec::new();
    place
        .open()
        .and_then(|mut file| file.read_to_end(&mut bytes))
        .map_err(|error| Refusal::io(path, &error))?;
    Ok(bytes)
}
