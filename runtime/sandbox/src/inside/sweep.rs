//! Ends a command's whole process tree.
//!
//! A keeper adopts every orphan of its command, so neither `setsid` nor a double fork leaves the tree. A
//! command that kills its keeper only hands the tree to the supervisor, which is where the sweep looks.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};

use crate::processes::Processes;

/// A killed process can be stuck in the kernel. It is reaped by a later sweep.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn kill_all_but(keepers: &BTreeSet<i32>) -> io::Result<()> {
    let (mut last_progress, mut last_strays) = (Instant::now(), Vec::new());
    while last_progress.elapsed() < PATIENCE {
        let processes = Processes::read("/proc")?;
        let strays: Vec<_> = processes
            .children(rustix::process::getpid().as_raw_pid())
            .iter()
            .map(|it| it.pid)
            .filter(|pid| !keepers.contains(pid))
            .collect();
        if strays.is_empty() {
            break;
        }
        // Both calls fail only for a process that is already gone.
        let descendants = strays.iter().flat_map(|stray| processes.descendants(*stray)).map(|it| it.pid);
        for pid in strays.iter().copied().chain(descendants).filter_map(Pid::from_raw) {
            let _ = rustix::process::kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_micros(200));
        for pid in &strays {
            let _ = rustix::process::waitpid(Pid::from_raw(*pid), WaitOptions::NOHANG);
        }
        if strays != last_strays {
            (last_progress, last_strays) = (Instant::now(), strays);
        }
    }
    Ok(())
}
