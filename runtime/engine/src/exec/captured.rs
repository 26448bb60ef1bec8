//! A command for a model: its output comes back in the result, or goes to a log.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use realm_core::{Code, ExecArgs, ExecReply, JobReply, Permit, Refusal, Reply};
use realm_sandbox::{Command, system};

use super::capture::{Capture, Listener};
use super::explain::annotate;
use super::stream::Stream;
use super::{Exec, Harness, conclude, stream_failed, unavailable};
use crate::output;
use crate::wire::{Ending, Job};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// The kernel takes no single argument of 128 KiB, so a longer script is run from a file.
const MAX_INLINE_SCRIPT_BYTES: usize = 100 << 10;

impl Exec {
    pub async fn run(
        mut self,
        permit: Permit,
        args: ExecArgs,
        listener: Option<Listener>,
    ) -> Result<Reply, Refusal> {
        let stdin = input(args.stdin.as_deref()).map_err(stream_failed)?;
        let job = self.job(args, &permit)?;
        if job.in_background {
            self.start_in_background(&job, stdin).await
        } else {
            self.capture(&job, stdin, listener.as_ref()).await.map(Reply::Exec)
        }
    }

    fn job(&self, args: ExecArgs, permit: &Permit) -> Result<Job, Refusal> {
        let context = &self.context;
        let cwd = match &args.cwd {
            Some(cwd) => context.files().resolve(Path::new(cwd))?.path,
            None => context.layout.workspace.clone(),
        };
        let argv = match args.script {
            Some(script) => self.shell(script).map_err(stream_failed)?,
            None => args.argv.unwrap_or_default(),
        };
        let mut command: Command = context.command(argv.into_iter().map(OsString::from).collect(), cwd);
        command.env.extend(args.env.into_iter().flatten().map(|(name, value)| (name.into(), value.into())));
        let in_background = args.background.unwrap_or(false);
        let timeout = args.timeout_ms.map(|timeout| Duration::from_millis(timeout.get()));
        Ok(Job {
            command,
            timeout: timeout.or((!in_background).then_some(DEFAULT_TIMEOUT)),
            limits: crate::policy::limits(&context.layout)?,
            in_background,
            call: self.call.clone(),
            is_warned: permit.warning().is_some(),
            serves_host: false,
        })
    }

    fn shell(&self, script: String) -> io::Result<Vec<String>> {
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        if script.len() <= MAX_INLINE_SCRIPT_BYTES {
            return Ok(vec![shell.into(), "-c".into(), "--".into(), script]);
        }
        let (mut file, path) = output::create(&self.context.layout, &format!("{}.sh", self.call.id))?;
        file.write_all(script.as_bytes())?;
        Ok(vec![shell.into(), path])
    }

    async fn capture(
        &mut self,
        job: &Job,
        stdin: File,
        listener: Option<&Listener>,
    ) -> Result<ExecReply, Refusal> {
        let Harness { channel, pipes: [(mut stdout, stdout_end), (mut stderr, stderr_end)] } =
            Harness::take(&self.link).await?;
        let stdio = [stdin.as_fd(), stdout_end.as_fd(), stderr_end.as_fd()];
        channel.send(job, &stdio).await.map_err(unavailable)?;
        drop((stdin, stdout_end, stderr_end));
        Harness::prepare_next(&self.link).await;

        let context = self.context.clone();
        let capture = |stream| Capture::new(&context.layout, format!("{}.{stream}", self.call.id), listener);
        let (mut out, mut err) = (capture("stdout"), capture("stderr"));
        let pump = async {
            tokio::try_join!(stdout.pump(|chunk| out.push(chunk)), stderr.pump(|chunk| err.push(chunk)))
        };
        let (ending, mut aftermath) = tokio::select! {
            biased;
            ending = self.ending(&channel) => ending?,
            Err(error) = pump => return Err(stream_failed(error)),
        };
        for (mut stream, capture) in [(stdout, &mut out), (stderr, &mut err)] {
            stream.drain(|chunk| capture.push(chunk)).map_err(stream_failed)?;
            stream.hand_over(&self.link, None, 0).await;
        }

        let (out, err) = (out.finish(), err.finish());
        match conclude(ending, job.timeout) {
            Ok(mut reply) => {
                let merges =
                    |word: &OsString| memchr::memmem::find(word.as_encoded_bytes(), b"2>&1").is_some();
                let is_merged = err.text.is_empty() && job.command.argv.iter().any(merges);
                let messages = if is_merged { &out.text } else { &err.text };
                self.context.review_command(&job.command, &mut aftermath.recorded).await;
                annotate(&mut reply, aftermath, messages, &job.command.cwd, &context.files());
                Ok(ExecReply {
                    stdout: out.text,
                    stderr: err.text + &reply.stderr,
                    truncated: out.is_truncated || err.is_truncated,
                    stdout_path: out.path,
                    stderr_path: err.path,
                    ..reply
                })
            }
            Err(mut refusal) => {
                // What it printed is the best clue to why it hung.
                if refusal.code == Code::ToolTimeout {
                    for (name, text) in
                        [("stdout", out.text), ("stderr", err.text)].iter().filter(|(_, it)| !it.is_empty())
                    {
                        refusal.message += &format!("\n{name} until then:\n{text}");
                    }
                }
                Err(refusal)
            }
        }
    }

    async fn start_in_background(&mut self, job: &Job, stdin: File) -> Result<Reply, Refusal> {
        let (log, log_path) =
            output::create(&self.context.layout, &format!("{}.log", self.call.id)).map_err(stream_failed)?;
        let (stream, end) = Stream::pipe().map_err(stream_failed)?;
        stream.hand_over(&self.link, Some(log.as_fd()), output::MAX_FILE_BYTES).await;
        let channel = self.submit(job, [stdin.as_fd(), end.as_fd(), end.as_fd()]).await?;
        match self.ending(&channel).await?.0 {
            Ending::InBackground { pid } => Ok(Reply::Job(JobReply { pid: pid.unsigned_abs(), log_path })),
            ending => conclude(ending, job.timeout).map(Reply::Exec),
        }
    }
}

/// A file in memory needs no feeding, and cannot block on a command that never reads it.
fn input(text: Option<&str>) -> io::Result<File> {
    text.map_or_else(|| File::open("/dev/null"), |text| system::file_in_memory(text.as_bytes()))
}
