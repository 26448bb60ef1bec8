//! Ends a command's whole process tree.
//!
//! A keeper adopts every orphan of its command, so neither `setsid` nor a double fork leaves the tree. A
//! command that kills its keeper only hands the tree to process 1, which is where the sweep looks.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};

/// A killed process can be stuck in the kernel. It is reaped by a later sweep.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn kill_all_but(keepers: &BTreeSet<i32>) -> io::Result<()> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let mut children = children_by_parent()?;
        let mut strays = children.remove(&1).unwrap_or_default();
        strays.retain(|pid| !keepers.contains(&pid.as_raw_pid()));
        if strays.is_empty() {
            break;
        }
        let mut doomed = strays.clone();
        // Both calls fail only for a process that is already gone.
        while let Some(pid) = doomed.pop() {
            let _ = rustix::process::kill_process(pid, Signal::KILL);
            doomed.extend(children.remove(&pid.as_raw_pid()).unwrap_or_default());
        }
        std::thread::sleep(Duration::from_micros(200));
        for pid in strays {
            let _ = rustix::process::waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
    Ok(())
}

fn children_by_parent() -> io::Result<HashMap<i32, Vec<Pid>>> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for entry in std::fs::read_dir("/proc")? {
        let Some(pid) = entry?.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else {
            continue;
        };
        if let Some(parent) = parent_of(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    Ok(children)
}

fn parent_of(pid: Pid) -> Option<i32> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the fields is the process's own choice, and may hold anything.
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}
