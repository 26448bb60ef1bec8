//! A session inside an agent's sandbox.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use realm_core::{Code, ExecReply, Label, Outcome, Phase, Refusal, Reply, RetryReply, Status};
use realm_sandbox::{AsyncChannel, Channel, system};
use serde::Deserialize;
use serde_json::Value;

use super::rules::{self, Proposed};
use super::{Admitted, Knock, Piece};
use crate::rules::{Host, Proposal};
use crate::session::driver::Driver;
use crate::session::{Leave, Needs, Session};
use crate::wire::VERSION;
use crate::{Attached, Listener};

#[derive(Clone)]
pub struct Door(pub PathBuf);

impl Door {
    fn knock(&self, knock: &Knock, attached: &[BorrowedFd<'_>]) -> io::Result<Channel> {
        let mut channel = Channel::new(system::connect(&self.0)?);
        match channel.receive::<String>()?.0 {
            version if version == VERSION => channel.send(knock, attached).map(|()| channel),
            version => Err(io::Error::other(format!(
                "Realm {version} started this agent, and its plugin is {VERSION}"
            ))),
        }
    }

    fn ask(&self, knock: &Knock) -> io::Result<AsyncChannel> {
        self.knock(knock, &[])?.into_async()
    }

    /// Shows the status of the session outside as this one's.
    pub fn join(&self, driver: &Arc<Driver>) {
        driver.status.send_modify(|status| {
            (status.state, status.reason) = (Phase::Connecting, "joining the realm".into())
        });
        driver.runtime.spawn(self.clone().follow(Arc::clone(driver)));
    }

    async fn follow(self, driver: Arc<Driver>) {
        let publish = |status: Status| {
            let _ = driver.transitions.send(status.clone());
            driver.status.send_replace(status);
        };
        let Err(error): io::Result<std::convert::Infallible> = async {
            let channel = self.ask(&Knock::Watch)?;
            loop {
                publish(serde_json::from_str(&channel.receive::<String>().await?.0)?);
            }
        }
        .await;
        let (last, reason) = (driver.status.borrow().clone(), unreachable_door(error).to_string());
        let (label, state, last_transition_at) = (Label::Disconnected, Phase::Error, Timestamp::now());
        publish(Status { label, state, degraded: false, reason, last_transition_at, ..last });
    }

    pub async fn call(&self, call: &Value, listener: Option<Listener>, title: Option<&str>) -> Outcome {
        let called = async {
            let channel =
                self.ask(&Knock::Call { call: call.to_string(), title: title.map(str::to_owned) })?;
            loop {
                match channel.receive().await?.0 {
                    Piece::Output(bytes) => listener.iter().for_each(|listener| listener(&bytes)),
                    Piece::Outcome(outcome) => {
                        return Ok(parse_outcome(call, &serde_json::from_str(&outcome)?)?);
                    }
                }
            }
        };
        called.await.unwrap_or_else(|error| Outcome::Refused { refused: unreachable_door(error) })
    }

    pub fn check(&self, needs: &Needs) -> Result<(), Refusal> {
        let answer = self.knock(&Knock::Check(needs.clone()), &[]).and_then(|mut channel| channel.receive());
        answer.map_err(unreachable_door)?.0
    }

    pub async fn admit(&self, as_sent: &Value, needs: Needs) -> Result<Leave, Refusal> {
        let proposed = needs.proposal.as_ref().map(Proposed::of).transpose().map_err(unreachable_door)?;
        let channel = self
            .ask(&Knock::Admit { as_sent: as_sent.to_string(), needs, proposed })
            .map_err(unreachable_door)?;
        let (warning, has_sandbox) = channel.receive::<Admitted>().await.map_err(unreachable_door)?.0?;
        let (leave, ended) = Leave::without_span(warning, has_sandbox);
        tokio::spawn(async move {
            let failed = ended.await.ok()?.map(|reply| reply == Reply::Hosted { failed: true });
            channel.send(&failed, &[]).await.ok()
        });
        Ok(leave)
    }

    /// Without it the gate has no way to the user, and decides as it does for a headless host.
    pub fn lend(&self, host: impl Host + 'static, session: &Session) {
        let (door, runtime) = (self.clone(), session.driver.runtime.clone());
        let _ = std::thread::Builder::new().spawn(move || {
            let (_runtime, (channel, far)) = (runtime.enter(), Channel::pair()?);
            door.knock(&Knock::Lend, &[far.as_fd()])?;
            drop(far);
            rules::lend(channel, &host)
        });
    }

    pub fn rules_pass_at_once(&self, proposal: &Proposal) -> bool {
        let answer = || self.knock(&Knock::PassesAtOnce(Proposed::of(proposal)?), &[])?.receive();
        answer().is_ok_and(|(passes, _)| passes)
    }

    pub async fn judge(&self, proposal: &Proposal) -> Result<(), Refusal> {
        let answer = async { self.ask(&Knock::Judge(Proposed::of(proposal)?))?.receive().await };
        answer.await.map_err(unreachable_door)?.0
    }

    pub async fn work_left(&self, is_repeat: bool) -> Option<String> {
        self.ask(&Knock::WorkLeft { is_repeat }).ok()?.receive().await.ok()?.0
    }

    /// The command outside prints its own notes.
    pub async fn exec(&self, Attached { argv, cwd, timeout, serves_host }: Attached) -> Outcome {
        use rustix::stdio::{stderr, stdin, stdout};
        let ran = async {
            let (knock, signals) =
                (Knock::Exec { argv, cwd: cwd.into(), timeout, serves_host }, crate::exec::listen()?);
            let channel = self.knock(&knock, &[stdin(), stdout(), stderr()])?.into_async()?;
            tokio::select! {
                ended = channel.receive() => Ok(Reply::Exec(ExecReply { exit_code: ended?.0, ..ExecReply::default() })),
                () = crate::exec::pass_signals(signals, &channel, None) => unreachable!("it never returns"),
            }
        };
        ran.await.map_err(unreachable_door).into()
    }
}

impl Session {
    /// Whether this session is inside an agent's sandbox, and so has the user's commands run outside.
    pub fn is_behind_door(&self) -> bool {
        self.door.is_some()
    }

    /// Runs `realm WORDS` outside, and returns what it printed. A change waits for the user's word there.
    pub async fn run_outside(&self, words: Vec<String>) -> Result<String, String> {
        let door = self.door.as_ref().ok_or("this session is outside already")?;
        let answer = async { door.ask(&Knock::Command(words))?.receive().await };
        answer.await.map_err(|error| unreachable_door(error).to_string())?.0
    }
}

/// A plugin makes these three calls. Its host has file tools of its own.
fn parse_outcome(call: &Value, outcome: &Value) -> serde_json::Result<Outcome> {
    let Some(ok) = outcome.get("ok") else {
        return Refusal::deserialize(&outcome["refused"]).map(|refused| Outcome::Refused { refused });
    };
    let ok = match () {
        () if call.get("status").is_some() => Reply::Status(Status::deserialize(ok)?),
        () if call.get("retry").is_some() => {
            Reply::Retry(RetryReply::new(Status::deserialize(ok)?, ok["changed"] == true))
        }
        () => Reply::Exec(ExecReply::deserialize(ok)?),
    };
    Ok(Outcome::Ok { ok, warning: outcome["warning"].as_str().map(str::to_owned) })
}

fn unreachable_door(error: io::Error) -> Refusal {
    Refusal::new(
        Code::SandboxUnavailable,
        format!("the `realm` that started this agent does not answer: {error}"),
    )
}
