//! Gives a command a terminal of the sandbox's own, joined to the user's for as long as the command runs.
//!
//! With the user's terminal itself, a process that lingers could go on reading what is typed there.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::{Mode, OFlags};
use rustix::pty::OpenptFlags;
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios};
use tokio::sync::mpsc;

use super::relay::write_all;
use super::stream::Stream;

pub struct Terminal {
    outer: BorrowedFd<'static>,
    master: OwnedFd,
    /// The user's settings, while they are replaced.
    to_restore: Option<Termios>,
    diversion: Diversion,
}

/// Gets the keys in the command's place, while Realm asks the user.
type Diversion = Arc<Mutex<Option<mpsc::UnboundedSender<u8>>>>;

/// Ends any unfinished escape sequence, and undoes what would garble the question or encode the keys.
const PLAIN_TERMINAL: &str = "\x18\x1b\\\x1b[?2026l\x1b(B\x0f\x1b[0m\x1b[?7h\x1b[>0u";
const KEYS_AS_BEFORE: &str = "\x1b[<u";

impl Terminal {
    /// `None` if no standard stream is a terminal.
    pub fn open(terminals: BorrowedFd<'_>) -> io::Result<Option<Self>> {
        let Some(outer) = [stdout(), stderr(), stdin()].into_iter().find(|it| termios::isatty(it)) else {
            return Ok(None);
        };
        let master = rustix::fs::openat(
            terminals,
            "ptmx",
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        rustix::pty::unlockpt(&master)?;
        Ok(Some(Self { outer, master, to_restore: None, diversion: Arc::default() }))
    }

    /// Returns the command's end, what it prints, and where that belongs.
    pub fn connect(&mut self) -> io::Result<(OwnedFd, Stream, File)> {
        let inner = rustix::pty::ioctl_tiocgptpeer(
            &self.master,
            OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC,
        )?;
        let mut settings = termios::tcgetattr(self.outer)?;
        // A background job that touched the terminal would be stopped.
        let is_ours =
            termios::tcgetpgrp(self.outer).ok().is_none_or(|group| group == rustix::process::getpgrp());
        let takes_keys = is_ours && termios::isatty(stdin());
        if takes_keys && termios::isatty(stdout()) {
            let mut raw = settings.clone();
            raw.make_raw();
            termios::tcsetattr(self.outer, OptionalActions::Now, &raw)?;
            self.to_restore = Some(settings.clone());
        } else {
            // Others in a pipeline share the user's terminal, so it goes on echoing and ending lines itself.
            settings.local_modes -= LocalModes::ECHO;
            settings.output_modes -= OutputModes::OPOST;
        }
        termios::tcsetattr(&inner, OptionalActions::Now, &settings)?;
        self.copy_size();
        if takes_keys {
            let (master, end_of_input) =
                (self.master.try_clone()?, settings.special_codes[SpecialCodeIndex::VEOF]);
            let diversion = Arc::clone(&self.diversion);
            std::thread::Builder::new().spawn(move || pass_keys(master.as_fd(), end_of_input, &diversion))?;
        }
        Ok((inner, Stream::new(self.master.try_clone()?)?, self.outer.try_clone_to_owned()?.into()))
    }

    /// Asks the user past the command. A command can make a terminal type its replies to queries, so the answer is a
    /// number that only the screen shows.
    pub async fn confirm(&self, question: &str) -> io::Result<bool> {
        if self.to_restore.is_none() {
            return Ok(false);
        }
        let (divert, mut keys) = mpsc::unbounded_channel();
        self.diversion.lock().unwrap_or_else(PoisonError::into_inner).replace(divert);
        let code = (1000 + RandomState::new().hash_one(question) % 9000).to_string();
        let prompt = format!(
            "{PLAIN_TERMINAL}\r\n\x1b[Jrealm: {question}\r\nType {code} to agree, or anything else to refuse: "
        );
        write_all(self.outer, prompt.as_bytes())?;
        let mut is_agreed = true;
        for digit in code.bytes() {
            is_agreed = is_agreed && keys.recv().await == Some(digit);
        }
        write_all(
            self.outer,
            format!("{}{KEYS_AS_BEFORE}\r\n", if is_agreed { "agreed" } else { "refused" }).as_bytes(),
        )?;
        Ok(is_agreed)
    }

    pub fn copy_size(&self) {
        // A terminal that has hung up has no size.
        let _ = termios::tcgetwinsize(self.outer).and_then(|size| termios::tcsetwinsize(&self.master, size));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(settings) = &self.to_restore {
            let _ = termios::tcsetattr(self.outer, OptionalActions::Drain, settings);
        }
    }
}

/// Blocks in `read`, since the user's terminal is shared and must not be made non-blocking.
fn pass_keys(master: BorrowedFd<'_>, end_of_input: u8, diversion: &Diversion) -> io::Result<()> {
    let mut keys = [0; 4096];
    loop {
        let length = io::stdin().read(&mut keys)?;
        let mut diversion = diversion.lock().unwrap_or_else(PoisonError::into_inner);
        match diversion.take().filter(|it| !it.is_closed() && length > 0) {
            Some(divert) => {
                keys[..length].iter().for_each(|key| _ = divert.send(*key));
                *diversion = Some(divert);
                continue;
            }
            None => drop(diversion),
        }
        write_all(master, if length == 0 { std::slice::from_ref(&end_of_input) } else { &keys[..length] })?;
        if length == 0 {
            return Ok(());
        }
    }
}
