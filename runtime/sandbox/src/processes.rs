//! A snapshot of who descends from whom, read from a `/proc`.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

/// Their devices' major number.
const PSEUDO_TERMINALS: u32 = 136;

pub(crate) struct Processes {
    folder: PathBuf,
    children: HashMap<i32, Vec<Process>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// The number of its controlling terminal, if that is a pseudo-terminal.
    pub terminal: Option<u32>,
    /// Running, or waiting for a disk.
    pub is_busy: bool,
    /// Counts shared pages in every process that has them.
    pub resident_bytes: u64,
}

impl Process {
    pub fn read(folder: &Path, pid: i32) -> Option<Self> {
        let stat = std::fs::read(folder.join(format!("{pid}/stat"))).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name before the fields is the process's own choice, and may hold anything.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let (is_busy, parent) = (matches!(fields.next()?, "R" | "D"), fields.next()?.parse().ok()?);
        let (group, device): (i32, u32) = (fields.next()?.parse().ok()?, fields.nth(1)?.parse().ok()?);
        let terminal = (device >> 8 & 0xfff == PSEUDO_TERMINALS).then_some(device & 0xff | device >> 20 << 8);
        let resident_bytes = fields.nth(16)?.parse::<u64>().ok()? * rustix::param::page_size() as u64;
        Some(Self { pid, parent, group, terminal, is_busy, resident_bytes })
    }
}

impl Processes {
    pub fn read(folder: impl Into<PathBuf>) -> io::Result<Self> {
        let (folder, mut children) = (folder.into(), HashMap::<_, Vec<_>>::new());
        for entry in folder.read_dir()? {
            if let Some(process) =
                entry?.file_name().to_str().and_then(|name| Process::read(&folder, name.parse().ok()?))
            {
                children.entry(process.parent).or_default().push(process);
            }
        }
        Ok(Self { folder, children })
    }

    pub fn children(&self, parent: i32) -> &[Process] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// Parents come before their children.
    pub fn descendants(&self, ancestor: i32) -> Vec<Process> {
        let mut found = self.children(ancestor).to_vec();
        let mut next = 0;
        while let Some(process) = found.get(next) {
            found.extend_from_slice(self.children(process.pid));
            next += 1;
        }
        found
    }

    pub fn command_line(&self, pid: i32) -> String {
        let line = std::fs::read(self.folder.join(format!("{pid}/cmdline"))).unwrap_or_default();
        String::from_utf8_lossy(&line).trim_end_matches('\0').replace('\0', " ")
    }

    /// The process's fair share of memory that no file backs. It is slow to work out.
    pub fn own_bytes(&self, process: &Process) -> u64 {
        let Ok(rollup) = std::fs::read_to_string(self.folder.join(format!("{}/smaps_rollup", process.pid)))
        else {
            return process.resident_bytes;
        };
        let sizes = rollup
            .lines()
            .filter_map(|line| line.strip_prefix("Pss_Anon:").or(line.strip_prefix("Pss_Shmem:")));
        sizes.filter_map(|size| size.split_whitespace().next()?.parse::<u64>().ok()).sum::<u64>() << 10
    }
}

/// The keeper above a thread that the host numbers `thread`, as the sandbox numbers it.
pub(crate) fn keeper_of(thread: i32, supervisor: i32) -> Option<i32> {
    let read = |pid| Process::read(Path::new("/proc"), pid);
    let keeper =
        std::iter::successors(read(thread), |it| read(it.parent)).find(|it| it.parent == supervisor)?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", keeper.pid)).ok()?;
    status.lines().find(|line| line.starts_with("NSpid:"))?.split_whitespace().last()?.parse().ok()
}
