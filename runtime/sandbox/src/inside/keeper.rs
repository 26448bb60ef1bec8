//! Runs one command at a time and adopts whatever it leaves behind.
//!
//! A keeper is already confined and waiting, so a command costs one `posix_spawn` and no more.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Mode};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::WaitOptions;

use super::Report;
use crate::{Channel, Command, SpawnError, sys};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub(super) fn run(channel: Channel) {
    // Whatever ends the loop closes the channel, which tells the realm process.
    let _ = serve(channel);
}

fn serve(mut channel: Channel) -> io::Result<()> {
    rustix::thread::set_name(c"realm-keeper")?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    sys::shrug_off_signals();
    loop {
        let (command, stdio) = channel.receive()?;
        let stdio = stdio.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
        let started = spawn(&command, stdio);
        channel.send(&Report::Started(started.clone()), &[])?;
        let Ok(pid) = started else { continue };
        let status = wait_for(pid)?;
        let lingers = reap(WaitOptions::NOHANG)?;
        channel.send(&Report::Exited { status, lingers }, &[])?;
        if lingers {
            reap(WaitOptions::empty())?;
            channel.send(&Report::Vacant, &[])?;
        }
    }
}

fn spawn(command: &Command, stdio: [OwnedFd; 3]) -> Result<i32, SpawnError> {
    let (name, arguments) =
        command.argv.split_first().ok_or(SpawnError::NotFound("no program given".into()))?;
    std::env::set_current_dir(&command.cwd)
        .map_err(|error| SpawnError::NoFolder(format!("cannot start in {:?}: {error}", command.cwd)))?;
    rustix::process::umask(Mode::from_raw_mode(command.umask));
    let search_path = command.env.get(OsStr::new("PATH")).map_or(OsStr::new(DEFAULT_PATH), |path| path);
    let program = find_program(name, search_path)
        .ok_or(SpawnError::NotFound(format!("{name:?}: command not found")))?;

    let terminal = stdio.iter().position(rustix::termios::isatty);
    let start = |process: &mut std::process::Command| {
        let [stdin, stdout, stderr] = stdio.each_ref().map(OwnedFd::try_clone);
        process.args(arguments).env_clear().envs(&command.env).stdin(stdin?).stdout(stdout?).stderr(stderr?);
        match terminal {
            Some(stream) => sys::give_terminal(process, stream),
            None => drop(process.process_group(0)),
        }
        process.spawn()
    };
    let child = match start(std::process::Command::new(&program).arg0(name)) {
        // A script with no `#!` line is for the shell, as `env` has it.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
            start(std::process::Command::new("/bin/sh").arg(&program))
        }
        child => child,
    };
    child.map(|child| child.id() as i32).map_err(|error| match Errno::from_io_error(&error) {
        Some(Errno::NOENT) => SpawnError::NotFound(format!("{name:?}: {error}")),
        Some(Errno::TOOBIG) => SpawnError::TooLong,
        _ => SpawnError::NotRunnable(format!("{name:?}: {error}")),
    })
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

fn wait_for(pid: i32) -> io::Result<u8> {
    loop {
        if let Some((ended, status)) = retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?
            && ended.as_raw_pid() == pid
            && let Some(status) =
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
        {
            return Ok(status as u8);
        }
    }
}

/// Collects ended children, and tells whether any still run.
fn reap(options: WaitOptions) -> io::Result<bool> {
    loop {
        match retry_on_intr(|| rustix::process::wait(options)) {
            Ok(Some(_)) => {}
            Ok(None) => return Ok(true),
            Err(Errno::CHILD) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
    }
}
