//! Contents by their hash, each kept once. A long file is a list of chunks, so a small edit stores little.

mod pack;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::pack::{Location, Writer};
use crate::version::{Id, Version};

const CHUNK_BYTES: u64 = 1 << 20;
const MAX_PACK_BYTES: u64 = 64 << 20;
/// The copy of a large workspace must not be what fills the disk.
const DISK_RESERVE_BYTES: u64 = 512 << 20;

pub struct Store {
    folder: PathBuf,
    packs: Mutex<Packs>,
}

#[derive(Default)]
struct Packs {
    locations: foldhash::HashMap<Id, Location>,
    last: u32,
    writer: Option<Writer>,
    unsynced: BTreeSet<u32>,
    added_bytes: u64,
}

impl Store {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let (mut packs, numbers) = (Packs::default(), pack::list(folder)?);
        packs.locations.reserve(numbers.iter().map(|pack| pack::count(folder, *pack)).sum());
        for pack in numbers {
            pack::each_entry(folder, pack, |id, location| _ = packs.locations.insert(id, location))?;
            packs.last = pack + u32::from(pack::bytes(folder, pack)? >= MAX_PACK_BYTES);
        }
        Ok(Self { folder: folder.to_owned(), packs: Mutex::new(packs) })
    }

    /// Returns the content's id and size. The outer error is the store's, and the inner one the source's.
    pub fn put(&self, mut source: impl Read, expected_bytes: u64) -> io::Result<io::Result<(Id, u64)>> {
        let (mut chunks, mut size) = (Vec::new(), 0);
        let mut chunk = Vec::with_capacity(expected_bytes.min(CHUNK_BYTES) as usize);
        loop {
            chunk.clear();
            // What a writer adds meanwhile belongs to the next checkpoint.
            let wanted = (expected_bytes - size).min(CHUNK_BYTES);
            if let Err(error) = source.by_ref().take(wanted).read_to_end(&mut chunk) {
                return Ok(Err(error));
            }
            size += chunk.len() as u64;
            if !chunk.is_empty() || chunks.is_empty() {
                chunks.push(self.put_object(&chunk)?.0);
            }
            if size == expected_bytes || (chunk.len() as u64) < wanted {
                break;
            }
        }
        Ok(Ok((
            if size > CHUNK_BYTES { self.put_object(chunks.as_flattened())? } else { Id(chunks[0]) },
            size,
        )))
    }

    /// Fails before it writes a chunk that does not match its hash.
    pub fn copy(&self, version: &Version, target: &mut impl Write) -> io::Result<()> {
        self.chunks(version)?.into_iter().try_for_each(|id| target.write_all(&self.object(id)?))
    }

    pub fn content(&self, version: &Version) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.copy(version, &mut content).map(|()| content)
    }

    /// What turns out to be damaged is forgotten, so that it can be stored anew.
    pub fn verify(&self, version: &Version) -> io::Result<()> {
        self.copy(version, &mut io::sink())
    }

    /// The objects that a version needs, each with the room that it takes.
    pub fn objects(&self, version: &Version) -> Vec<(Id, u64)> {
        let mut ids = self.chunks(version).unwrap_or_default();
        ids.extend((version.size > CHUNK_BYTES).then_some(version.id));
        let packs = self.lock();
        ids.into_iter().filter_map(|id| Some((id, packs.locations.get(&id)?.length.into()))).collect()
    }

    pub fn flush(&self) -> io::Result<()> {
        self.lock().flush()
    }

    pub fn sync(&self) -> io::Result<()> {
        let mut packs = self.lock();
        packs.flush()?;
        if !packs.unsynced.is_empty() {
            packs.unsynced.iter().try_for_each(|pack| pack::sync(&self.folder, *pack))?;
            File::open(&self.folder)?.sync_all()?;
            packs.unsynced.clear();
        }
        Ok(())
    }

    /// Since it was opened.
    pub fn added_bytes(&self) -> u64 {
        self.lock().added_bytes
    }

    /// Rewrites each pack of which a tenth or more is not needed. What is needed is safe elsewhere before a pack goes.
    pub fn keep_only(&self, needed: &HashSet<Id>) -> io::Result<()> {
        self.sync()?;
        let mut by_pack: BTreeMap<_, Vec<_>> =
            pack::list(&self.folder)?.into_iter().map(|it| (it, vec![])).collect();
        for (id, location) in self.lock().locations.iter().filter(|(id, _)| needed.contains(id)) {
            by_pack.entry(location.pack).or_default().push((*id, *location));
        }
        let mut wasteful = Vec::new();
        for (pack, objects) in by_pack {
            let used: u64 = objects.iter().map(|(_, location)| u64::from(location.length)).sum();
            if used * 10 < pack::bytes(&self.folder, pack)? * 9 {
                wasteful.push((pack, objects));
            }
        }
        if wasteful.last().is_some_and(|(pack, _)| *pack == self.lock().last) {
            self.lock().begin_next();
        }
        // The emptiest go first, which makes room on a full disk.
        wasteful.sort_by_key(|(_, objects)| objects.len());
        for (pack, mut objects) in wasteful {
            objects.sort_by_key(|(_, location)| location.offset);
            for (id, location) in objects {
                self.lock().append(&self.folder, id, &pack::read(&self.folder, location)?)?;
            }
            self.sync()?;
            pack::remove(&self.folder, pack)?;
            self.lock().locations.retain(|_, location| location.pack != pack);
        }
        Ok(())
    }

    fn put_object(&self, content: &[u8]) -> io::Result<Id> {
        let id = Id::of(content);
        if self.lock().locations.contains_key(&id) {
            return Ok(id);
        }
        let object = lz4_flex::block::compress_prepend_size(content);
        let mut packs = self.lock();
        if !packs.locations.contains_key(&id) {
            packs.added_bytes += object.len() as u64;
            if packs.writer.is_none() && packs.last > 0 && pack::bytes(&self.folder, packs.last).is_err() {
                self.check_reserve()?;
            }
            packs.append(&self.folder, id, &object)?;
        }
        Ok(id)
    }

    fn check_reserve(&self) -> io::Result<()> {
        let disk = rustix::fs::statvfs(&self.folder)?;
        if disk.f_bavail * disk.f_frsize >= DISK_RESERVE_BYTES {
            return Ok(());
        }
        let problem = format!("its disk has less than {} MiB free", DISK_RESERVE_BYTES >> 20);
        Err(io::Error::new(io::ErrorKind::StorageFull, problem))
    }

    fn chunks(&self, version: &Version) -> io::Result<Vec<Id>> {
        Ok(match version.size {
            _ if !version.has_content() => Vec::new(),
            ..=CHUNK_BYTES => vec![version.id],
            _ => self.object(version.id)?.as_chunks().0.iter().copied().map(Id).collect(),
        })
    }

    fn object(&self, id: Id) -> io::Result<Vec<u8>> {
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, "its stored copy is missing or damaged");
        self.flush()?;
        let location = self.lock().locations.get(&id).copied().ok_or_else(damaged)?;
        let object = pack::read(&self.folder, location)?;
        let sized = lz4_flex::block::uncompressed_size(&object).ok();
        let content = sized
            .filter(|(size, _)| *size as u64 <= 16 * CHUNK_BYTES)
            .and_then(|(size, block)| lz4_flex::block::decompress(block, size).ok());
        content.filter(|content| Id::of(content) == id).ok_or_else(|| {
            self.lock().locations.remove(&id);
            damaged()
        })
    }

    fn lock(&self) -> MutexGuard<'_, Packs> {
        self.packs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Packs {
    fn append(&mut self, folder: &Path, id: Id, object: &[u8]) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(Writer::open(folder, self.last)?),
        };
        self.locations.insert(id, writer.append(id, object));
        self.unsynced.insert(writer.pack);
        let is_full = writer.bytes() >= MAX_PACK_BYTES;
        if is_full || writer.pending_bytes() as u64 >= CHUNK_BYTES {
            writer.flush()?;
        }
        if is_full {
            self.begin_next();
        }
        Ok(())
    }

    fn begin_next(&mut self) {
        (self.writer, self.last) = (None, self.last + 1);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.as_mut().map_or(Ok(()), Writer::flush)
    }
}
