//! Tells when something was mounted or unmounted in the workspace, which no watch hears of.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};

pub struct Mounts {
    table: Option<File>,
    /// The table's lines that name a place in the workspace.
    inside: Vec<u8>,
}

impl Mounts {
    pub fn new() -> Self {
        Self { table: File::open("/proc/self/mountinfo").ok(), inside: Vec::new() }
    }

    /// Since it was last asked. Mounts that were there from the start may count once.
    pub fn have_changed(&mut self, workspace: &Path) -> bool {
        self.read_if_changed(workspace)
            .is_some_and(|now| std::mem::replace(&mut self.inside, now) != self.inside)
    }

    fn read_if_changed(&mut self, workspace: &Path) -> Option<Vec<u8>> {
        let (table, mut text) = (self.table.as_mut()?, Vec::new());
        let mut asked = [PollFd::new(table, PollFlags::PRI)];
        rustix::event::poll(&mut asked, Some(&Timespec::default())).ok().filter(|ready| *ready > 0)?;
        table.rewind().and_then(|()| table.read_to_end(&mut text)).ok()?;
        let escape = |byte: &u8| match byte {
            b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
            _ => vec![*byte],
        };
        let top: Vec<_> = workspace.join("").as_os_str().as_bytes().iter().flat_map(escape).collect();
        let is_inside =
            |line: &&[u8]| line.split(|it| *it == b' ').nth(4).is_some_and(|at| at.starts_with(&top));
        Some(text.split(|it| *it == b'\n').filter(is_inside).collect::<Vec<_>>().concat())
    }
}
