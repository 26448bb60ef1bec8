//! A whole agent inside a sandbox of its own, which has the workspace's view and what the agent's profile adds.
//!
//! ```text
//! launcher            `realm run` or `realm acp`; holds the session, the user's terminal and the door
//! ├─ agent's host     holds the agent's sandbox
//! │  └─ agent         knocks at the door for each call, if it has Realm's plugin
//! └─ realm process    the workspace's ordinary one, in which those calls run
//! ```

mod endpoints;
mod host;
mod plugin;
mod profile;
mod quarters;

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use realm_core::{Code, ExecReply, Grant, Kind, Mode, Refusal};
use realm_sandbox::{AsyncChannel, Command, DOOR, Extras};
use serde_json::json;

use self::endpoints::Endpoints;
use self::host::Ready;
pub(crate) use self::host::{AGENT_ARGUMENT, run as run_host};
use self::profile::Profile;
use self::quarters::Quarters;
use crate::session::door::{DOOR_VARIABLE, Doorkeeper};
use crate::wire::Hello;
use crate::{Asker, Needs, Session, exec};

/// An agent that is ready to start.
pub struct Agent {
    /// Its calls come through the door one by one, and its commands run in the ordinary view.
    pub has_plugin: bool,
    /// For the user.
    pub warnings: Vec<String>,
    session: Session,
    quarters: Quarters,
    command: Command,
    /// As the user typed it.
    words: Vec<String>,
}

pub enum Streams {
    /// This process's streams, terminal and signals. Questions are put on the terminal.
    Own,
    /// `questions` gets what the rules ask, and each grant that a refused command would need.
    Pipes { input: OwnedFd, output: OwnedFd, questions: Asker },
}

impl Session {
    pub fn prepare_agent(
        &self,
        argv: Vec<OsString>,
        profile: Option<&str>,
        cwd: &Path,
    ) -> Result<Agent, Refusal> {
        let (context, layout) = (self.context(), self.layout());
        let words = argv.iter().map(|word| word.to_string_lossy().into()).collect();
        let (program, arguments) =
            argv.split_first().ok_or(Refusal::new(Code::SchemaInvalid, "name an agent"))?;
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let profile = Profile::find(layout, profile, &name)?;

        let (mut arguments, mut warnings) = (arguments.to_vec(), Vec::new());
        let plugin = profile.plugin.as_ref().and_then(|plugin| plugin.load(&mut arguments, context, cwd));
        if profile.plugin.is_some() && plugin.is_none() {
            warnings.push(format!(
                "{name} has no Realm plugin, so its commands share its view, with the model's credential"
            ));
        }
        let has_plugin = plugin.is_some();
        let Endpoints { hosts, variables } = Endpoints::of(&profile, context);
        let extras = Extras {
            grants: hosts.into_iter().map(|host| Grant::new(Kind::Net, host)).collect(),
            shown: plugin.unwrap_or_default(),
            program: program.as_encoded_bytes().contains(&b'/').then(|| cwd.join(program)),
            links: Vec::new(),
        };
        let quarters =
            Quarters::take(layout, &profile).and_then(|it| it.furnish(&profile, extras).map(|()| it));
        let quarters = quarters.map_err(|error| Refusal::io(&layout.agents(), &error))?;

        let cwd: PathBuf = if cwd.starts_with(&layout.workspace) { cwd } else { &layout.workspace }.into();
        let mut command = context.command([program.clone()].into_iter().chain(arguments).collect(), cwd);
        command.env.extend(variables.iter().filter_map(|name| Some((name.into(), context.variable(name)?))));
        command.env.extend(has_plugin.then(|| (DOOR_VARIABLE.into(), DOOR.into())));
        Ok(Agent { has_plugin, warnings, session: self.clone(), quarters, command, words })
    }
}

impl Agent {
    /// Returns when the agent has ended, with all that it started. Dropping the future kills it.
    pub async fn run(self, streams: Streams) -> Result<ExecReply, Refusal> {
        // With neither calls nor turns to go by, the whole run is one step of the history.
        let is_wrapper = self.has_plugin || matches!(streams, Streams::Pipes { .. });
        let needs = Needs { mutates: true, is_wrapper, ..Needs::default() };
        let leave = self.session.admit(json!({ "run": { "argv": self.words } }), needs).await?;
        leave.warning.iter().for_each(|warning| eprintln!("realm: warning: {warning}"));
        let ended = self.run_admitted(streams).await;
        leave.finish_and_wait(ended.as_ref().map(|it| it.exit_code != 0).map_err(Refusal::clone)).await;
        ended
    }

    async fn run_admitted(&self, streams: Streams) -> Result<ExecReply, Refusal> {
        let (session, context) = (&self.session, self.session.context());
        let unavailable =
            |cause: String| Refusal::new(Code::SandboxUnavailable, format!("the agent's sandbox: {cause}"));
        let broke = |error: io::Error| unavailable(error.to_string());
        let (ask, asked) = Asker::new();
        let (questions, has_no_dialogs) = match &streams {
            Streams::Own => (ask, false),
            Streams::Pipes { questions, .. } => (questions.clone(), true),
        };
        let doorkeeper =
            Doorkeeper { session: session.clone(), questions, has_no_dialogs, families: Default::default() };
        let _door =
            self.has_plugin.then(|| doorkeeper.open(&self.quarters.layout)).transpose().map_err(broke)?;

        let host = self.start_host().await.map_err(broke)?;
        let (ready, mut terminals): (Ready, _) = host.receive().await.map_err(broke)?;
        let strength = ready.map_err(|error| unavailable(error.to_string()))?;
        let is_required = session.watch().borrow().mode == Mode::Required;
        if let Some(gaps) = crate::gaps::unaccepted(session.layout(), &strength).filter(|_| is_required) {
            return Err(unavailable(gaps));
        }
        let terminals = terminals.pop().ok_or_else(|| unavailable("it has no terminals".into()))?;
        let order = (&self.command, crate::policy::limits(session.layout())?);
        let (ending, aftermath) = match streams {
            Streams::Own => exec::attach_agent(&host, &order, terminals.as_fd(), asked).await,
            Streams::Pipes { input, output, .. } => exec::pipe_agent(&host, &order, input, output).await,
        }
        .map_err(broke)?;
        exec::conclude_agent(ending, aftermath, context)
    }

    async fn start_host(&self) -> io::Result<AsyncChannel> {
        let (context, (channel, far)) = (self.session.context(), AsyncChannel::pair()?);
        let mut host = std::process::Command::new(&context.program);
        host.arg(AGENT_ARGUMENT).env_clear().current_dir("/");
        // It forks and returns at once.
        host.stdin(far).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        drop(host);
        let hello = Hello {
            layout: self.quarters.layout.clone(),
            env: context.env.clone(),
            upstream: context.upstream(),
        };
        channel.send(&(hello, &context.layout), &[self.quarters.lock.as_fd()]).await.map(|()| channel)
    }
}
