//! Asks git what it tracks. Git runs inside the sandbox, since commands control the repository.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use rustix::fs::MemfdFlags;

use super::Sandbox;
use crate::guard::Inquiry;
use crate::policy::environment::{Environment, GIT_CROSSES_MOUNTS};
use crate::{Command, SpawnError};

const GIT_PATIENCE: Duration = Duration::from_secs(5);
const MAX_GIT_ANSWER_BYTES: u64 = 256 << 20;

impl Sandbox {
    pub(super) async fn ask_git(
        self: &Rc<Self>,
        inquiry: &Inquiry,
        env: &Environment,
    ) -> Result<Vec<u8>, SpawnError> {
        let file = |name| {
            rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC).map(File::from).map_err(io::Error::from)
        };
        let (mut input, mut output, null) =
            (file("question")?, file("answer")?, File::options().write(true).open("/dev/null")?);
        input.write_all(&inquiry.input).and_then(|()| input.rewind())?;
        let argv = ["git", "-c", "core.fsmonitor=false", "cat-file", "--batch"].map(Into::into).into();
        let mut command = Command { argv, cwd: inquiry.worktree.clone(), env: env.clone(), umask: 0o077 };
        command.env.insert(GIT_CROSSES_MOUNTS.into(), "1".into());
        let mut git = self.start(&command, [input.as_fd(), output.as_fd(), null.as_fd()]).await?;
        let _ = tokio::time::timeout(GIT_PATIENCE, git.exited()).await;
        git.finish().await;
        let mut answer = Vec::new();
        output.rewind().and_then(|()| output.take(MAX_GIT_ANSWER_BYTES).read_to_end(&mut answer))?;
        Ok(answer)
    }
}
