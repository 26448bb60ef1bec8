//! The six tools, called on the session that every surface wraps.
#![expect(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod audit;
mod exec;
mod guard;
mod paths;
#[path = "../support/mod.rs"]
mod support;
mod undo;
mod write;

use realm_core::{Outcome, Phase};
use realm_engine::{Options, Session};
use serde_json::{Value, json};
use support::Fixture;
use tokio::runtime::Runtime;

struct Tools {
    session: Session,
    runtime: Runtime,
    fixture: Fixture,
}

impl Tools {
    fn new() -> Self {
        let tools = Self::unbound(Fixture::new());
        tools.session.start();
        tools
    }

    fn unbound(fixture: Fixture) -> Self {
        Self::of_program(fixture, support::REALM.into())
    }

    fn of_program(fixture: Fixture, program: std::path::PathBuf) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let mut launcher = fixture.command("");
        launcher.env("SERVICE_TOKEN", "opaque-launcher-value");
        let variables =
            launcher.get_envs().map(|(name, value)| (name.into(), value.unwrap().into())).collect();
        let options =
            Options { workspace: None, cwd: fixture.workspace.clone(), variables, program, surface: "test" };
        Self { session: runtime.block_on(async { Session::open(options) }).unwrap(), runtime, fixture }
    }

    fn call(&self, call: Value) -> Value {
        json!(self.runtime.block_on(self.session.call(call)))
    }

    fn spawn(&self, call: Value) -> tokio::task::JoinHandle<Outcome> {
        let session = self.session.clone();
        self.runtime.spawn(async move { session.call(call).await })
    }

    fn join(&self, call: tokio::task::JoinHandle<Outcome>) -> Value {
        json!(self.runtime.block_on(call).unwrap())
    }

    /// The reply of a call that must succeed with no warning.
    #[track_caller]
    fn ok(&self, call: Value) -> Value {
        let mut outcome = self.call(call);
        assert!(outcome["ok"].is_object() && outcome["warning"].is_null(), "{outcome}");
        outcome["ok"].take()
    }

    /// The code of a call that must be refused.
    #[track_caller]
    fn refused(&self, call: Value) -> String {
        let outcome = self.call(call.clone());
        outcome["refused"]["code"].as_str().unwrap_or_else(|| panic!("{call} gave {outcome}")).into()
    }

    #[track_caller]
    fn wait_for(&self, phase: Phase) {
        support::eventually(&format!("the state is {phase:?}"), || {
            self.session.watch().borrow().state == phase
        });
    }
}

fn script(text: &str) -> Value {
    json!({ "exec": { "script": text } })
}

fn read(path: impl AsRef<std::path::Path>) -> Value {
    json!({ "read": { "path": path.as_ref() } })
}

fn write(path: impl AsRef<std::path::Path>, content: &str) -> Value {
    json!({ "write": { "path": path.as_ref(), "content": content } })
}
