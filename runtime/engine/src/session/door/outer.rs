//! The launcher's side of the door. Nothing that comes through it is trusted.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use realm_core::{Grant, Outcome, Refusal, Reply};
use realm_sandbox::system::{self, ProcessHandle};
use realm_sandbox::{AsyncChannel, Channel, Layout};
use rustix::process::{Pid, Signal};
use serde_json::Value;
use tokio::net::UnixListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::rules::{Borrowed, Families};
use super::{Admitted, Knock, Piece};
use crate::Asker;
use crate::session::{Needs, Session};
use crate::wire::{Interrupt, VERSION};

/// These only tell, or only tighten.
const FREE_COMMANDS: [&str; 6] = ["doctor", "jobs", "why", "log", "diff", "revoke"];
const FREE_LINES: [&str; 5] = ["allow", "policy", "policy status", "policy coverage", "policy audit"];
const USERS_COMMANDS: [&str; 4] = ["allow", "undo", "redo", "policy"];
/// A question must be read whole.
const MAX_QUESTION_BYTES: usize = 400;

#[derive(Clone)]
pub struct Doorkeeper {
    pub session: Session,
    pub questions: Asker,
    /// The launcher then asks for the rules, and offers a grant as soon as a command is refused.
    pub has_no_dialogs: bool,
    pub families: Families,
}

impl Doorkeeper {
    /// Serves until the result is dropped.
    pub fn open(self, quarters: &Layout) -> io::Result<JoinSet<()>> {
        let listener = UnixListener::from_std(system::listen(&quarters.door())?)?;
        // The plugin has had each of its commands admitted as the model wrote it.
        self.session.trust_commands();
        let mut door = JoinSet::new();
        door.spawn(async move {
            let mut visits = JoinSet::new();
            loop {
                match listener
                    .accept()
                    .await
                    .and_then(|(stream, _)| Channel::new(stream.into_std()?).into_async())
                {
                    Ok(channel) => drop(visits.spawn(self.clone().receive(channel))),
                    // Out of descriptors, most likely.
                    Err(_) => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
                }
                while visits.try_join_next().is_some() {}
            }
        });
        Ok(door)
    }

    async fn receive(self, channel: AsyncChannel) -> io::Result<()> {
        channel.send(&VERSION, &[]).await?;
        let (knock, attached) = channel.receive().await?;
        let hung_up = async { channel.receive::<()>().await.map(drop) };
        match knock {
            Knock::Check(needs) => channel.send(&self.session.check(&held_by_the_kernel(needs)), &[]).await,
            Knock::Admit { as_sent, needs, proposed } => {
                let (as_sent, proposal) = (
                    serde_json::from_str(&as_sent)?,
                    proposed.as_ref().map(|it| self.families.revive(it)).transpose()?,
                );
                proposed.iter().for_each(|it| self.families.set(it.family, proposal.clone()));
                let ended = self.admit(&channel, as_sent, Needs { proposal, ..needs }).await;
                proposed.iter().for_each(|it| self.families.set(it.family, None));
                ended
            }
            Knock::Lend => {
                let socket = attached.into_iter().next().ok_or(io::ErrorKind::InvalidData)?;
                self.session.set_host(Borrowed(
                    Channel::new(socket).into(),
                    self.has_no_dialogs.then_some(self.questions),
                ));
                Ok(())
            }
            Knock::PassesAtOnce(proposed) => {
                channel.send(&self.session.rules_pass_at_once(&self.families.revive(&proposed)?), &[]).await
            }
            Knock::Judge(proposed) => {
                channel.send(&self.session.judge(self.families.revive(&proposed)?).await, &[]).await
            }
            Knock::WorkLeft { is_repeat } => {
                channel.send(&self.session.work_left(is_repeat).await, &[]).await
            }
            Knock::Command(words) => channel.send(&self.command(words).await?, &[]).await,
            Knock::Watch => {
                tokio::select! { ended = self.watch(&channel) => ended, ended = hung_up => ended }
            }
            Knock::Call { call, title } => {
                let call = self.call(&channel, serde_json::from_str(&call)?, title);
                tokio::select! { ended = call => ended, ended = hung_up => ended }
            }
            Knock::Exec { argv, cwd, timeout, serves_host } => {
                let mut exec = self.realm();
                exec.args(["--judged", "exec"]).args(serves_host.then_some("--serves-host"));
                exec.args(timeout.map(|it| format!("--timeout={}", it.as_secs_f64()))).arg("--").args(argv);
                // The command goes by the folder's real path, and only if that lies in the workspace.
                if Path::new(&cwd).starts_with(&self.session.layout().workspace) {
                    exec.current_dir(cwd);
                }
                let [input, output, errors] =
                    <[OwnedFd; 3]>::try_from(attached).map_err(|_| io::ErrorKind::InvalidData)?;
                exec.stdin(input).stdout(output).stderr(errors);
                run_attached(exec, &channel).await
            }
        }
    }

    async fn watch(&self, channel: &AsyncChannel) -> io::Result<()> {
        let mut status = self.session.watch();
        loop {
            let text = serde_json::to_string(&*status.borrow_and_update())?;
            channel.send(&text, &[]).await?;
            status.changed().await.map_err(io::Error::other)?;
        }
    }

    async fn call(&self, channel: &AsyncChannel, call: Value, title: Option<String>) -> io::Result<()> {
        // The limit on a command's output bounds what can wait here.
        let (print, mut printed) = mpsc::unbounded_channel();
        let listener = Box::new(move |chunk: &[u8]| drop(print.send(Piece::Output(chunk.to_vec()))));
        let called = self.session.submit_call(call, Some(listener), title.as_deref());
        let passed = async {
            while let Some(piece) = printed.recv().await {
                channel.send(&piece, &[]).await?;
            }
            io::Result::Ok(())
        };
        let (mut outcome, ()) = tokio::try_join!(async { Ok(called.await) }, passed)?;
        if let Outcome::Ok { ok: Reply::Exec(reply), .. } = &mut outcome
            && let Some(grant) = reply.grant.take_if(|_| self.has_no_dialogs)
        {
            reply.note = Some(
                reply.note.take().unwrap_or_default()
                    + " "
                    + &self.session.offer(&grant, &self.questions).await,
            );
        }
        channel.send(&Piece::Outcome(serde_json::to_string(&outcome)?), &[]).await
    }

    async fn admit(&self, channel: &AsyncChannel, as_sent: Value, needs: Needs) -> io::Result<()> {
        let admitted = self.session.admit(as_sent, held_by_the_kernel(needs)).await;
        let terms: Admitted =
            admitted.as_ref().map(|it| (it.warning.clone(), it.has_sandbox)).map_err(Refusal::clone);
        channel.send(&terms, &[]).await?;
        if let Ok(leave) = admitted {
            leave.finish(channel.receive().await?.0);
        }
        Ok(())
    }

    async fn command(&self, words: Vec<String>) -> io::Result<Result<String, String>> {
        let (verb, shown) = (words.first().map_or("", String::as_str), format!("realm {}", words.join(" ")));
        let is_free = FREE_COMMANDS.contains(&verb) || FREE_LINES.contains(&words.join(" ").as_str());
        if words.iter().any(|word| word.starts_with("--workspace"))
            || !is_free && !USERS_COMMANDS.contains(&verb)
        {
            return Ok(Err(format!("`{shown}` cannot be run from inside the agent")));
        }
        if !is_free
            && (shown.len() > MAX_QUESTION_BYTES
                || ask(&self.questions, format!("The agent asks to run `{shown}`.")).await != Some(true))
        {
            return Ok(Err(format!(
                "the user has not confirmed `{shown}`, and can run it in another terminal"
            )));
        }
        let mut command = self.realm();
        command.args(words).stdin(Stdio::null());
        let output = tokio::task::spawn_blocking(move || command.output()).await??;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        Ok(if output.status.success() { Ok(text) } else { Err(text) })
    }

    fn realm(&self) -> Command {
        let (context, workspace) = (self.session.context(), &self.session.layout().workspace);
        let mut command = Command::new(&context.program);
        command.arg("--workspace").arg(workspace).current_dir(workspace);
        // Away from the user's terminal and its signals.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }
}

impl Session {
    /// Asks the user for a grant, unless they have declined it before. Returns what the model is told.
    pub async fn offer(&self, grant: &Grant, questions: &Asker) -> String {
        let declined = || self.context().declined.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let text = format!("The sandbox refused a command. Allow `{grant}` for this workspace?");
        let answer = if declined().contains(grant) { Some(false) } else { ask(questions, text).await };
        if answer != Some(true) {
            declined().extend(answer.map(|_| grant.clone()));
            return format!("The user did not allow `{grant}`.");
        }
        match self.allow(grant.kind, &grant.value, &self.layout().workspace).await {
            Ok(_) => format!("The user allowed `{grant}`. Run the command again."),
            Err(refusal) => refusal.to_string(),
        }
    }
}

async fn ask(questions: &Asker, text: String) -> Option<bool> {
    let text = text
        .chars()
        .flat_map(|it| if "'\"\\".contains(it) { vec![it] } else { it.escape_debug().collect() })
        .collect();
    questions.put(text, true).await.ok()
}

/// What could be neither confined nor checked on the host is confined here, and may change any file.
fn held_by_the_kernel(needs: Needs) -> Needs {
    match needs.unchecked {
        Some(_) => Needs { mutates: true, writes: Vec::new(), unchecked: None, ..needs },
        None => needs,
    }
}

async fn run_attached(mut exec: Command, channel: &AsyncChannel) -> io::Result<()> {
    let mut child = exec.spawn()?;
    drop(exec);
    let process = ProcessHandle::new(Pid::from_child(&child))?;
    let signal = |signal| process.signal(signal);
    loop {
        tokio::select! {
            () = process.ended() => break,
            interrupt = channel.receive() => match interrupt {
                Ok((Interrupt::Signal(number), _)) => Signal::from_named_raw(number).into_iter().for_each(signal),
                _ => break signal(Signal::KILL),
            },
        }
    }
    let status = child.wait()?;
    channel.send(&(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(125) as u8), &[]).await
}
