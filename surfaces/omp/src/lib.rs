//! The native half of the Oh My Pi (OMP) plugin. It holds the sessions, and turns OMP's calls into what the
//! engine judges. The TypeScript shim only carries events in and effects out.

mod call;
mod class;
mod command;
mod confine;
pub mod context;
mod history;
mod offer;
mod outside;
pub mod policy;
mod proposal;
mod review;
pub mod slash;
mod spelling;
mod ticket;
mod view;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once, PoisonError};

use napi::bindgen_prelude::{spawn, within_runtime_if_available};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use realm_core::{Code, Mode, Phase, Refusal, Status};
use realm_engine::{Needs, Options, Session};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::AbortHandle;

use crate::call::Call;
use crate::command::{Command, ShellRun};
use crate::confine::{Confined, Entrance};
use crate::offer::{Dialog, Offers};
use crate::slash::Notice;
use crate::ticket::Ticket;
use crate::view::View;

/// An agent and its subagents share a workspace's session, and so its state.
static OPENED: Mutex<Vec<Realm>> = Mutex::new(Vec::new());

/// Does not keep OMP running.
type Show = ThreadsafeFunction<View, (), View, napi::Status, false, true>;

/// The session of one workspace.
#[napi]
#[derive(Clone)]
pub struct Realm {
    session: Session,
    entrance: Arc<Entrance>,
    started: Arc<Once>,
    offers: Arc<Offers>,
}

#[napi]
pub struct Watch {
    first: View,
    task: AbortHandle,
}

/// Starts the runtime's threads, which would otherwise delay the first session.
#[napi(catch_unwind)]
pub fn prepare() {
    within_runtime_if_available(|| class::Class::of(""));
}

#[napi(catch_unwind)]
pub fn open(cwd: String, program: String) -> napi::Result<Realm> {
    // The process's own variables, to which OMP's `.env` loading does not add.
    let (variables, program): (Vec<_>, _) = (std::env::vars_os().collect(), PathBuf::from(program));
    let options = Options {
        workspace: None,
        cwd: cwd.into(),
        variables: variables.iter().cloned().collect(),
        program: program.clone(),
        surface: "omp",
    };
    let session = within_runtime_if_available(|| Session::open(options));
    let session = session.map_err(|error| napi::Error::from_reason(error.to_string()))?;
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(realm) = opened.iter().find(|it| it.session.layout().workspace == session.layout().workspace)
    {
        return Ok(realm.clone());
    }
    session.trust_commands();
    let realm = Realm {
        entrance: Arc::new(Entrance::new(&session, &program, &variables)),
        session,
        started: Arc::new(Once::new()),
        offers: Arc::default(),
    };
    opened.push(realm.clone());
    Ok(realm)
}

#[napi]
impl Realm {
    /// Shows each status that follows the present one. The first watcher starts the realm, and returns while
    /// that is still connecting.
    #[napi(catch_unwind)]
    pub fn watch(&self, show: Show) -> Watch {
        let mut transitions = self.session.transitions();
        self.started.call_once(|| self.session.start());
        let present = self.session.watch().borrow().clone();
        let first = View::of(&transitions.try_recv().unwrap_or(present));
        let (mut progress, latest) = (self.session.first_checkpoint(), self.session.watch());
        let task = spawn(async move {
            let mut files_shown = None;
            loop {
                let status = tokio::select! {
                    biased;
                    transition = transitions.recv() => match transition {
                        Ok(status) => status,
                        Err(RecvError::Lagged(_)) => continue,
                        Err(RecvError::Closed) => return,
                    },
                    Ok(()) = progress.changed() => {
                        let files = progress.borrow().filter(|files| *files > 0);
                        if std::mem::replace(&mut files_shown, files) == files {
                            continue;
                        }
                        Status { first_checkpoint_files: files, ..latest.borrow().clone() }
                    }
                };
                show.call(View::of(&status), ThreadsafeFunctionCallMode::NonBlocking);
            }
        });
        Watch { first, task: task.abort_handle() }
    }

    #[napi(catch_unwind)]
    pub async fn slash(&self, line: String, cwd: String) -> Notice {
        slash::run(&self.session, &line, cwd.as_ref()).await
    }

    /// Whether the guard may refuse a mutation now, so that `tool_call` should ask [`Self::gate`].
    #[napi(catch_unwind)]
    pub fn is_gated(&self) -> bool {
        let status = self.session.watch();
        let status = status.borrow();
        status.mode == Mode::Required && status.state != Phase::Active
    }

    /// The guard, for `tool_call`: it refuses before the user is asked to approve. A call that it lets through
    /// is admitted anew when its turn comes.
    ///
    /// # Residual risk
    ///
    /// The block holds inside OMP's extension pipeline. Outside it, and so unguarded, are: the user's `!`
    /// commands; other extensions and what their tools do; MCP servers; language servers, formatters and the
    /// edits that they ask for; direnv; OMP's own git calls; what OMP loads from the workspace at its start;
    /// and the Cursor provider's own deletes and downloads. `docs/omp.md` has each in full.
    #[napi(catch_unwind)]
    pub async fn gate(&self, call: String) -> napi::Result<()> {
        let call: Call = parse(&call)?;
        if !self.needs(&call).only_observes() {
            let (as_sent, needs) = (
                serde_json::json!({ "gate": call.as_sent() }),
                Needs { is_wrapper: true, ..self.needs(&call) },
            );
            self.session.admit(as_sent, needs).await.map_err(|it| refused(&it))?.finish(Ok(false));
        }
        Ok(())
    }

    /// For a call that changes nothing and that the policy allows, the first path that was cleared, which may be
    /// empty. Any other call needs [`Self::admit`].
    #[napi(catch_unwind)]
    pub fn pass(&self, call: String) -> napi::Result<Option<String>> {
        let call = parse(&call)?;
        let needs = self.needs(&call);
        let keeps_rules = || {
            proposal::of(&call, &needs, self.session.layout())
                .is_none_or(|it| self.session.rules_pass_at_once(&it))
        };
        let cleared = || needs.reads.first().and_then(|path| path.to_str()).unwrap_or_default().into();
        Ok((needs.only_observes() && self.session.check(&needs).is_ok() && keeps_rules()).then(cleared))
    }

    #[napi(catch_unwind)]
    pub fn trial(&self, call: String) -> napi::Result<Option<Value>> {
        Ok(parse::<Call>(&call)?.trial())
    }

    #[napi(catch_unwind)]
    pub async fn admit(&self, call: String) -> napi::Result<Ticket> {
        let call: Call = parse(&call)?;
        let needs = self.needs(&call);
        let proposal = proposal::of(&call, &needs, self.session.layout());
        let leave = self
            .session
            .admit(call.as_sent(), Needs { proposal: proposal.clone(), ..needs })
            .await
            .map_err(|it| refused(&it))?;
        let confined = if leave.has_sandbox {
            self.entrance.confine(&call, self.session.layout())
        } else {
            Ok(Confined::default())
        };
        match confined {
            Ok(confined) => Ok(Ticket::new(self.session.clone(), leave, confined, proposal)),
            Err(refusal) => {
                leave.finish(Err(refusal.clone()));
                Err(refused(&refusal))
            }
        }
    }

    /// Throws if the result must be withheld.
    #[napi(catch_unwind)]
    pub fn review(&self, call: String, found: String) -> napi::Result<Value> {
        let call: Call = parse(&call)?;
        let redo = review::review(&self.session, &call, &parse(&found)?).map_err(|refusal| {
            let (session, error) = (self.session.clone(), refused(&refusal));
            let needs = Needs { refusal: Some(refusal), ..Needs::default() };
            // For the audit log.
            spawn(async move { drop(session.admit(call.as_sent(), needs).await) });
            error
        })?;
        Ok(serde_json::to_value(redo)?)
    }

    #[napi(catch_unwind)]
    pub fn run(&self, script: String, run: ShellRun) -> Command {
        Command::start(self.session.clone(), Arc::clone(&self.offers), &script, run)
    }

    /// The question to put to the user, if the last command met a denial that a grant would lift.
    #[napi(catch_unwind)]
    pub fn offer(&self) -> Option<Dialog> {
        self.offers.take_dialog(&self.session)
    }

    /// Returns what the model is told.
    #[napi(catch_unwind)]
    pub async fn answer(&self, title: String, choice: Option<String>) -> Option<String> {
        self.offers.answer(&self.session, &title, choice.as_deref()).await
    }

    fn needs(&self, call: &Call) -> Needs {
        call.targets(self.session.layout()).needs
    }
}

#[napi]
impl Watch {
    #[napi(catch_unwind)]
    pub fn first(&self) -> View {
        self.first.clone()
    }

    #[napi(catch_unwind)]
    pub fn stop(&self) {
        self.task.abort();
    }
}

/// JSON text crosses from JavaScript faster than an object does.
fn parse<T: DeserializeOwned>(json: &str) -> napi::Result<T> {
    let invalid =
        |error| Refusal::new(Code::SchemaInvalid, format!("the call is not well-formed text: {error}"));
    serde_json::from_str(json).map_err(|error| refused(&invalid(error)))
}

/// The core's way out names the `retry` tool, which in OMP is a command of the user's.
fn refused(refusal: &Refusal) -> napi::Error {
    let text = refusal.to_string().replace("Use `retry`", "Ask the user to run `/realm retry`");
    napi::Error::from_reason(text.replace("`realm doctor`", "`/realm doctor`"))
}
