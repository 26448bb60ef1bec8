//! Opening, running, watching and inspecting a file.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::areas::Area;
use super::caller::{Caller, Named};
use super::judge::Reading;
use super::walk::{Node, link_target, process_of};
use super::{Answer, DONE, Outcome, State, errno};
use crate::mounts::cover::Cover;
use crate::processes::Process;
use crate::view::MAX_LINKS;
use crate::{handle, sys};

/// How often a call that waits for a pipe's other end is checked for having been killed.
const PIPE_CHECK: Duration = Duration::from_millis(50);

impl Caller<'_> {
    pub fn open(&self, named: &Named, flags: i32, mode: i32) -> Outcome {
        let flags = OFlags::from_bits_retain(flags as u32);
        let state = &mut *self.deputy.state();
        let follows = !flags.contains(OFlags::NOFOLLOW) && !flags.contains(OFlags::CREATE | OFlags::EXCL);
        let how = if follows { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
        let mut led_on = None;
        for _ in 0..MAX_LINKS {
            let named = led_on.as_ref().unwrap_or(named);
            if flags.contains(OFlags::CREATE) && named.path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return self.find_entry(named, Errno::ISDIR).and(Err(Errno::ISDIR));
            }
            match self.find(named, how) {
                Ok(_) if flags.contains(OFlags::CREATE | OFlags::EXCL) => return Err(Errno::EXIST),
                Ok(node) => return self.open_existing(state, node, flags, mode),
                Err(Errno::NOENT) if flags.contains(OFlags::CREATE) => {}
                Err(error) => return Err(error),
            }
            let entry = self.find_entry(named, Errno::EXIST)?;
            if let Ok(node) = self.deputy.child(&entry) {
                // A link to a file that is yet to be made, or the host was quicker.
                if follows && node.kind() == FileType::Symlink {
                    led_on = Some(Named {
                        folder: libc::AT_FDCWD,
                        path: entry.folder.path.join(link_target(&node)?),
                    });
                }
                continue;
            }
            let (entry, top) = self.deputy.may_name(state, entry)?;
            let mode = self.mode_in(&entry.folder, mode)?;
            match rustix::fs::openat(
                &entry.folder.handle,
                entry.spelt(),
                flags | OFlags::EXCL | OFlags::CLOEXEC,
                mode.given,
            ) {
                Err(Errno::EXIST) => {}
                made => {
                    let file = made?;
                    mode.complete(&file)?;
                    return self.deputy.claim(state, &entry, &top).map(|()| handed(file, flags));
                }
            }
        }
        Err(Errno::LOOP)
    }

    /// For what exists. Told that the call is missing, programs use `openat` for the rest.
    pub fn open_as_told(&self, named: &Named) -> Outcome {
        let how = self.bytes(2, 24)?;
        let [flags, mode, resolve] = [0, 1, 2].map(|index| u64::from_ne_bytes(how.as_chunks().0[index]));
        let (flags, resolve) =
            (OFlags::from_bits_retain(flags as u32), ResolveFlags::from_bits_retain(resolve));
        if flags.intersects(OFlags::PATH | OFlags::CREATE)
            || self.arguments[3] != 24
            || named.path.starts_with("/proc")
        {
            return Err(Errno::NOSYS);
        }
        let (state, start) = (&mut *self.deputy.state(), self.descriptor(named.folder)?);
        let as_handle = flags & OFlags::NOFOLLOW | OFlags::PATH | OFlags::CLOEXEC;
        let found = rustix::fs::openat2(
            start,
            &named.path,
            as_handle,
            Mode::empty(),
            resolve | ResolveFlags::NO_MAGICLINKS,
        )?;
        self.open_existing(state, self.deputy.locate(found)?, flags, mode as i32)
    }

    fn open_existing(&self, state: &mut State, mut node: Node, flags: OFlags, mode: i32) -> Outcome {
        let deputy = self.deputy;
        if node.path == Path::new("/dev/tty") {
            let number = Process::read(Path::new("/proc"), self.thread)
                .and_then(|it| it.terminal)
                .ok_or(Errno::NXIO)?;
            node = deputy.locate(handle::open(format!("/dev/pts/{number}")).map_err(errno)?)?;
        }
        let area = state.areas.around(&node.path).map(|(top, area)| (top == node.path, area));
        if flags.contains(OFlags::TMPFILE) && area == Some((true, &Area::Shared)) {
            node = deputy.locate(handle::open(deputy.layout.lasting_temp()).map_err(errno)?)?;
        }
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        let is_own_process =
            area.is_some_and(|(_, it)| *it == Area::Processes) && process_of(&node.path).is_some();
        let node = match node.kind() {
            FileType::Symlink if flags.contains(OFlags::DIRECTORY) => return Err(Errno::NOTDIR),
            FileType::Symlink => return Err(Errno::LOOP),
            FileType::Directory if flags.contains(OFlags::CREATE) => return Err(Errno::ISDIR),
            kind if writes
                && !matches!(kind, FileType::CharacterDevice | FileType::BlockDevice)
                && !is_own_process =>
            {
                deputy.may_change(state, node)?.0
            }
            _ => match deputy.may_read(state, &node)? {
                Reading::Itself => node,
                Reading::Instead(file) => deputy.locate(handle::open(file).map_err(errno)?)?,
                Reading::Outline => deputy.locate(deputy.outline(state, &node.path).map_err(errno)?)?,
            },
        };
        let plain = flags - OFlags::CREATE - OFlags::NOFOLLOW;
        if node.kind() == FileType::Fifo && !flags.contains(OFlags::NONBLOCK) {
            return Ok(Answer::Later(Box::new(move |caller| caller.open_pipe(&node, plain))));
        }
        let mode = flags.contains(OFlags::TMPFILE).then(|| self.mode_in(&node, mode)).transpose()?;
        let file = deputy.reopen(&node.handle, plain, mode.map_or(Mode::empty(), |it| it.given))?;
        mode.map(|it| it.complete(&file)).transpose()?;
        if node.kind() == FileType::CharacterDevice && node.path.ends_with("ptmx") {
            let terminal = rustix::pty::ptsname(&file, Vec::new())?;
            state.passed.add_terminal(handle::open(terminal).map_err(errno)?.into());
        }
        Ok(handed(file, flags))
    }

    /// It waits for the other end. If the caller is killed meanwhile, the deputy is that end for a moment.
    fn open_pipe(&self, pipe: &Node, flags: OFlags) -> Outcome {
        let (deputy, (tell, hear)) = (self.deputy, std::sync::mpsc::channel());
        std::thread::scope(|scope| {
            let open = move || tell.send(deputy.reopen(&pipe.handle, flags, Mode::empty()));
            std::thread::Builder::new().spawn_scoped(scope, open).map_err(errno)?;
            loop {
                match hear.recv_timeout(PIPE_CHECK) {
                    Ok(opened) => return Ok(handed(opened?, flags)),
                    Err(_) if self.is_waiting() => {}
                    Err(_) => {
                        drop(deputy.reopen(&pipe.handle, OFlags::RDWR | OFlags::NONBLOCK, Mode::empty()))
                    }
                }
            }
        })
    }

    /// Nobody can run a program for another process, so a command that races gets past this. The program is confined
    /// all the same.
    pub fn execute(&self, named: &Named, flags: i32) -> Outcome {
        self.go_on_if_readable(named, flags)
    }

    /// A race gains the names of a folder's changing entries, and never their content.
    pub fn watch(&self, named: &Named) -> Outcome {
        let follows = self.arguments[2] as u32 & libc::IN_DONT_FOLLOW == 0;
        self.go_on_if_readable(named, if follows { 0 } else { libc::AT_SYMLINK_NOFOLLOW })
    }

    fn go_on_if_readable(&self, named: &Named, flags: i32) -> Outcome {
        let state = self.deputy.state();
        match self.deputy.may_read(&state, &self.find(named, flags)?)? {
            Reading::Outline => Err(Errno::ACCESS),
            _ => Ok(Answer::GoOn),
        }
    }

    /// Git takes a file's size from `lstat`, and would cut a stand-in to that of the file that it covers.
    pub fn inspect(&self, named: &Named, result: usize) -> Outcome {
        let covers = &self.deputy.covers;
        if named.path.file_name().is_some_and(|name| covers.has_stand_in_named(name))
            && let Cover::StandIn(file) = covers.over(&self.find(named, libc::AT_SYMLINK_NOFOLLOW)?.path)
        {
            let status = sys::raw_status(handle::open(file).map_err(errno)?.as_fd()).map_err(errno)?;
            return self.write(result, &status).map(|()| DONE);
        }
        Ok(Answer::GoOn)
    }
}

fn handed(file: OwnedFd, flags: OFlags) -> Answer {
    Answer::Descriptor { file, closes_on_exec: flags.contains(OFlags::CLOEXEC) }
}
