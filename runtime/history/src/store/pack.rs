//! A pack is two files that only grow: `N.pack` with objects, and `N.index`, which tells where each one lies.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::staged::private_file;
use crate::version::Id;

const ENTRY_BYTES: usize = Id::BYTES + 8;

#[derive(Clone, Copy)]
pub struct Location {
    pub pack: u32,
    pub offset: u32,
    pub length: u32,
}

fn paths(folder: &Path, pack: u32) -> [PathBuf; 2] {
    ["pack", "index"].map(|ending| folder.join(format!("{pack}.{ending}")))
}

/// In rising order.
pub fn list(folder: &Path) -> io::Result<Vec<u32>> {
    let number = |name: &str| name.strip_suffix(".pack")?.parse::<u32>().ok();
    let mut packs = Vec::new();
    for entry in folder.read_dir()? {
        packs.extend(entry?.file_name().to_str().and_then(number));
    }
    packs.sort_unstable();
    Ok(packs)
}

pub fn bytes(folder: &Path, pack: u32) -> io::Result<u64> {
    Ok(paths(folder, pack)[0].metadata()?.len())
}

/// At most how many objects a pack holds.
pub fn count(folder: &Path, pack: u32) -> usize {
    paths(folder, pack)[1].metadata().map_or(0, |index| index.len() as usize / ENTRY_BYTES)
}

/// After a power cut an index may name more than its pack holds. Those entries do not count.
pub fn each_entry(folder: &Path, pack: u32, mut visit: impl FnMut(Id, Location)) -> io::Result<()> {
    let mut index = match File::open(&paths(folder, pack)[1]) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => BufReader::with_capacity(64 << 10, opened?),
    };
    let held = bytes(folder, pack)?;
    let decode = |entry: &[u8; ENTRY_BYTES]| {
        let number =
            |at: usize| u32::from_le_bytes(std::array::from_fn(|index| entry[Id::BYTES + at + index]));
        let location = Location { pack, offset: number(0), length: number(4) };
        let is_whole = location.length > 0 && u64::from(location.offset) + u64::from(location.length) <= held;
        is_whole.then(|| (Id(std::array::from_fn(|index| entry[index])), location))
    };
    let mut entry = [0; ENTRY_BYTES];
    for _ in 0..index.get_ref().metadata()?.len() / ENTRY_BYTES as u64 {
        index.read_exact(&mut entry)?;
        let Some((id, location)) = decode(&entry) else { break };
        visit(id, location);
    }
    Ok(())
}

pub fn read(folder: &Path, location: Location) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; location.length as usize];
    File::open(&paths(folder, location.pack)[0])?.read_exact_at(&mut bytes, location.offset.into())?;
    Ok(bytes)
}

/// The index goes first, so that no entry outlives its object.
pub fn remove(folder: &Path, pack: u32) -> io::Result<()> {
    let [objects, index] = paths(folder, pack);
    let _ = std::fs::remove_file(index);
    std::fs::remove_file(objects)
}

pub struct Writer {
    pub pack: u32,
    /// The pack, then its index: the order in which they are written.
    parts: [Part; 2],
}

struct Part {
    file: File,
    written: u64,
    pending: Vec<u8>,
}

impl Writer {
    /// Goes on after the last whole entry.
    pub fn open(folder: &Path, pack: u32) -> io::Result<Self> {
        let [objects, index] = paths(folder, pack);
        let (objects, index) = (private_file(&objects)?, private_file(&index)?);
        let (mut entries, mut end) = (0, 0);
        each_entry(folder, pack, |_, last| (entries, end) = (entries + 1, last.offset + last.length))?;
        let part = |file: File, written: u64| {
            file.set_len(written).map(|()| Part { file, written, pending: Vec::new() })
        };
        let index = part(index, (entries * ENTRY_BYTES) as u64)?;
        Ok(Self { pack, parts: [part(objects, end.into())?, index] })
    }

    pub fn bytes(&self) -> u64 {
        self.parts[0].written + self.pending_bytes() as u64
    }

    pub fn pending_bytes(&self) -> usize {
        self.parts[0].pending.len()
    }

    pub fn append(&mut self, id: Id, object: &[u8]) -> Location {
        let location = Location { pack: self.pack, offset: self.bytes() as u32, length: object.len() as u32 };
        self.parts[0].pending.extend_from_slice(object);
        for field in [&id.0[..], &location.offset.to_le_bytes(), &location.length.to_le_bytes()] {
            self.parts[1].pending.extend_from_slice(field);
        }
        location
    }

    pub fn flush(&mut self) -> io::Result<()> {
        for Part { file, written, pending } in &mut self.parts {
            file.write_all_at(pending, *written)?;
            *written += std::mem::take(pending).len() as u64;
        }
        Ok(())
    }
}

pub fn sync(folder: &Path, pack: u32) -> io::Result<()> {
    paths(folder, pack).iter().try_for_each(|path| File::open(path)?.sync_data())
}
