//! A confined `bash` call that needs no terminal. It goes straight to the session, with no process in between.

use std::collections::BTreeMap;
use std::sync::Arc;

use napi::bindgen_prelude::{Buffer, spawn};
use napi_derive::napi;
use realm_core::{Code, Outcome, Reply};
use realm_engine::{Session, passed_variables};
use serde_json::json;
use tokio::sync::{Mutex, mpsc};
use tokio::task::AbortHandle;

use crate::confine::COMMAND_START;
use crate::offer::Offers;

/// A command that prints faster than OMP reads waits after this many chunks.
const PENDING_CHUNKS: usize = 16;
const NO_TIMEOUT_MS: u64 = 365 * 24 * 60 * 60 * 1000;
/// As `realm exec` has it.
const REFUSED: u8 = 125;

/// The options of OMP's `Shell.run`.
#[napi(object)]
pub struct ShellRun {
    pub env: BTreeMap<String, String>,
    pub timeout_ms: Option<f64>,
}

/// OMP's `ShellRunResult`.
#[napi(object)]
#[derive(Default)]
pub struct Ending {
    pub exit_code: Option<u8>,
    pub cancelled: bool,
    pub timed_out: bool,
}

#[napi(object, object_from_js = false)]
pub struct Output {
    pub bytes: Buffer,
    pub ending: Option<Ending>,
}

#[napi]
pub struct Command {
    output: Arc<Mutex<mpsc::Receiver<Piece>>>,
    task: AbortHandle,
}

type Piece = (Vec<u8>, Option<Ending>);

impl Command {
    pub fn start(session: Session, offers: Arc<Offers>, script: &str, run: ShellRun) -> Self {
        let start = run.env.get(COMMAND_START).and_then(|start| start.parse().ok()).unwrap_or(0);
        let title = script.get(start..).unwrap_or(script).to_owned();
        // OMP asks programs not to page or prompt, but adds direnv's variables too, which may hold tokens.
        let env = passed_variables(run.env.into_iter().map(|(name, value)| (name.into(), value.into())));
        let env: BTreeMap<_, _> =
            env.iter().map(|(name, it)| (name.to_string_lossy(), it.to_string_lossy())).collect();
        let timeout = run.timeout_ms.map_or(NO_TIMEOUT_MS, |it| it.ceil() as u64);
        // One stream keeps the order of the two.
        let script = format!("exec 2>&1; {script}");
        let call = json!({ "exec": { "script": script, "env": env, "timeoutMs": timeout } });

        let (pieces, output) = mpsc::channel(PENDING_CHUNKS);
        let chunks = pieces.clone();
        let listener = Box::new(move |chunk: &[u8]| {
            if let Err(mpsc::error::TrySendError::Full(piece)) = chunks.try_send((chunk.to_vec(), None)) {
                let _ = tokio::task::block_in_place(|| chunks.blocking_send(piece));
            }
        });
        let task = spawn(async move {
            let loan = offers.lend(&session).await;
            let outcome = session.call_titled(call, listener, &title).await;
            loan.end().await;
            let (notes, ending) = conclude(outcome, &offers);
            let _ = pieces.send((notes.into(), Some(ending))).await;
        });
        Self { output: Arc::new(Mutex::new(output)), task: task.abort_handle() }
    }
}

#[napi]
impl Command {
    /// All that has come since the last call. The last has the ending.
    #[napi(catch_unwind)]
    pub async fn next(&self) -> Output {
        let mut pieces = Vec::new();
        if self.output.lock().await.recv_many(&mut pieces, PENDING_CHUNKS).await == 0 {
            pieces.push((Vec::new(), Some(Ending { cancelled: true, ..Ending::default() })));
        }
        let (chunks, mut endings): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        Output { bytes: chunks.concat().into(), ending: endings.pop().flatten() }
    }

    /// Ends the command and all that it started.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.task.abort();
    }
}

/// Also returns Realm's own notes, which are not part of the streams.
fn conclude(outcome: Outcome, offers: &Offers) -> (String, Ending) {
    let exited = |code| Ending { exit_code: Some(code), ..Ending::default() };
    match outcome {
        Outcome::Ok { ok: Reply::Exec(reply), .. } => {
            let notes = reply.stderr.split_inclusive('\n').skip_while(|line| !line.starts_with("realm:"));
            let denials = reply.note.map(|note| format!("realm: {note}\n"));
            offers.note(reply.grant);
            (notes.chain(denials.as_deref()).collect(), exited(reply.exit_code))
        }
        Outcome::Ok { .. } => (String::new(), exited(REFUSED)),
        Outcome::Refused { refused } if refused.code == Code::ToolTimeout => {
            (String::new(), Ending { timed_out: true, ..Ending::default() })
        }
        Outcome::Refused { refused } => (format!("realm: {refused}\n"), exited(REFUSED)),
    }
}
