//! Keeps signals and the like among commands. The target is in a register, so the kernel can run the call.

use std::path::Path;

use rustix::io::Errno;

use super::caller::Caller;
use super::{Answer, Outcome, errno};
use crate::processes::{Process, Processes};

#[derive(Clone, Copy)]
pub(crate) struct Kin {
    pub supervisor: i32,
}

impl Kin {
    /// Whether a process descends from a keeper.
    pub(super) fn has(self, process: i32) -> bool {
        let read = |pid| Process::read(Path::new("/proc"), pid);
        std::iter::successors(read(process), |it| read(it.parent))
            .skip(1)
            .any(|it| it.parent == self.supervisor)
    }
}

impl Caller<'_> {
    pub fn on_process(&self, process: i32) -> Outcome {
        if process == self.thread || self.deputy.kin.has(process) {
            Ok(Answer::GoOn)
        } else {
            Err(Errno::SRCH)
        }
    }

    /// As `kill` names them.
    pub fn on_process_or_group(&self, target: i32) -> Outcome {
        match target {
            1.. => self.on_process(target),
            // Keepers have sessions of their own, so the caller's group holds nothing but commands and a keeper.
            0 => Ok(Answer::GoOn),
            -1 => Err(Errno::PERM),
            _ => self.on_group(target.wrapping_neg()),
        }
    }

    /// As `setpriority` names them: a process, a group, or all of a user's.
    pub fn on_kind_of_target(&self, kind: i32, target: i32) -> Outcome {
        match (kind, target) {
            (0 | 1, 0) => Ok(Answer::GoOn),
            (0, _) => self.on_process(target),
            (1, _) => self.on_group(target),
            _ => Err(Errno::PERM),
        }
    }

    /// A group lies within one session, so one member tells of all.
    fn on_group(&self, group: i32) -> Outcome {
        let kin = self.deputy.kin;
        let is_member = |it: &Process| it.group == group && it.parent != kin.supervisor;
        if kin.has(group)
            || Processes::read("/proc").map_err(errno)?.descendants(kin.supervisor).iter().any(is_member)
        {
            Ok(Answer::GoOn)
        } else {
            Err(Errno::SRCH)
        }
    }
}
