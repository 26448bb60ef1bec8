//! A process that is started before its command is known, waits for that, and becomes it.

use std::convert::Infallible;
use std::ffi::{CString, OsStr};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Access, Mode};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::sys::{self, Strings};
use crate::{Channel, Command, SpawnError};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const SHELL: &str = "/bin/sh";
const STACK_BYTES: usize = 256 << 10;

pub(super) struct Understudy {
    stack: Box<[MaybeUninit<u128>]>,
}

/// The process works in the keeper's memory, where whatever it holds as it becomes the command would stay for good.
/// So it leaves all in here, for the keeper to drop.
#[derive(Default)]
struct Belongings {
    command: Option<Command>,
    program: Option<PathBuf>,
    call: Option<(CString, Strings, Strings)>,
    /// None if it was killed first.
    outcome: Option<Result<(), SpawnError>>,
}

impl Understudy {
    pub fn new() -> Self {
        Self { stack: Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()) }
    }

    /// Returns the process's number once the next command of the channel has started. The outer error ends the keeper.
    pub fn await_command(&mut self, channel: &mut Channel) -> io::Result<Result<i32, SpawnError>> {
        let mut own = Belongings::default();
        let mut start = |channel: &mut Channel| {
            sys::lend_memory(&mut self.stack, &mut || {
                // It must not take a command that no keeper would watch.
                if set_parent_process_death_signal(Some(Signal::KILL)).is_ok()
                    && let Ok((command, stdio)) = channel.receive()
                    && let Ok(stdio) = stdio.try_into()
                    && set_parent_process_death_signal(None).is_ok()
                {
                    own.outcome = Some(Err(own.become_command(command, &stdio)));
                }
            })
        };
        // A shortage of processes may be over by the time that a command comes.
        let lent = start(channel).or_else(|_| {
            retry_on_intr(|| poll(&mut [PollFd::new(channel, PollFlags::IN)], None))?;
            start(channel)
        });
        match (lent, own.outcome.take()) {
            (Ok(pid), Some(outcome)) => Ok(outcome.map(|()| pid.as_raw_pid())),
            // It may have left the memory in any state.
            (Ok(_), None) => {
                std::mem::forget(own);
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            (Err(error), _) => channel.receive::<Command>().map(|_| Err(error.into())),
        }
    }
}

impl Belongings {
    /// Returns only if it fails.
    fn become_command(&mut self, command: Command, stdio: &[OwnedFd; 3]) -> SpawnError {
        let command = &*self.command.insert(command);
        let Some((name, arguments)) = command.argv.split_first() else {
            return SpawnError::NotFound("no program given".into());
        };
        if let Err(error) = std::env::set_current_dir(&command.cwd) {
            return SpawnError::NoFolder(format!("cannot start in {:?}: {error}", command.cwd));
        }
        rustix::process::umask(Mode::from_raw_mode(command.umask));
        let search_path = command.env.get(OsStr::new("PATH")).map_or(OsStr::new(DEFAULT_PATH), |path| path);
        let Some(program) = find_program(name, search_path) else {
            return SpawnError::NotFound(format!("{name:?}: command not found"));
        };
        let program = &*self.program.insert(program);
        let mut execute = |path: &OsStr, first: &[&OsStr]| -> io::Result<Infallible> {
            let argv = first.iter().copied().chain(arguments.iter().map(AsRef::as_ref));
            let env = command.env.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
            let (path, argv, env) = self.call.insert((
                CString::new(path.as_bytes())?,
                Strings::new(argv.map(|word| word.to_owned().into_vec()))?,
                Strings::new(env)?,
            ));
            self.outcome = Some(Ok(()));
            Err(sys::execute(path, argv, env))
        };
        let Err(error) = match take_streams(stdio).and_then(|()| execute(program.as_ref(), &[name])) {
            // A script with no `#!` line is for the shell, as `env` has it.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
                execute(SHELL.as_ref(), &[SHELL.as_ref(), program.as_ref()])
            }
            failed => failed,
        };
        match Errno::from_io_error(&error) {
            Some(Errno::NOENT) => SpawnError::NotFound(format!("{name:?}: {error}")),
            Some(Errno::TOOBIG) => SpawnError::TooLong,
            _ => SpawnError::NotRunnable(format!("{name:?}: {error}")),
        }
    }
}

/// With a terminal among them the command gets a session of its own, and otherwise a process group.
fn take_streams(stdio @ [stdin, stdout, stderr]: &[OwnedFd; 3]) -> io::Result<()> {
    match stdio.iter().find(|stream| rustix::termios::isatty(stream)) {
        Some(terminal) => {
            rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(terminal))?
        }
        None => rustix::process::setpgid(None, None)?,
    }
    rustix::stdio::dup2_stdin(stdin)?;
    rustix::stdio::dup2_stdout(stdout)?;
    Ok(rustix::stdio::dup2_stderr(stderr)?)
}

/// Prefers a file that can be run, but settles for one that cannot, whose error then says why.
fn find_program(name: &OsStr, search_path: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let files = || {
        std::env::split_paths(search_path)
            .map(|it| Path::new(".").join(it).join(name))
            .filter(|it| it.is_file())
    };
    files().find(|file| rustix::fs::access(file, Access::EXEC_OK).is_ok()).or_else(|| files().next())
}
