//! The `realm` command. Each call is a process, and so a session of its own.

use std::collections::HashMap;
use std::process::{Child, Command, Output, Stdio};

use realm_core::{Call, ExecArgs, Phase};
use serde_json::{Value, json};

use super::put_messages;
use crate::{Detail, Kind, Script, Standing, Surface, World};

/// The exit statuses of a timeout and of any other refusal.
const REFUSED: [i32; 2] = [124, 125];

pub const CLI: Kind =
    Kind { name: "the CLI", detail: Detail::Part, sayable, open: |_| Box::<Cli>::default() };

/// There are no file commands. A signal goes to the command, and does not cancel the call. And since no session
/// remembers `realm down`, the next `realm exec` starts the realm again.
fn sayable(script: &Script) -> Script {
    script.without_cancelling().keeping(|call, standing| match Call::parse(call) {
        Ok(Call::Retry(_)) => true,
        Ok(Call::Status(_)) => standing.state != Phase::Unbound,
        Ok(Call::Exec(args)) => standing.state != Phase::Unbound && exec_arguments(args).is_some(),
        _ => false,
    })
}

fn exec_arguments(args: ExecArgs) -> Option<Vec<String>> {
    let ExecArgs { argv, script, timeout_ms, cwd: None, env: None, stdin: None, background: None } = args
    else {
        return None;
    };
    let timeout = timeout_ms.map(|timeout| format!("--timeout={}", timeout.get() as f64 / 1000.0));
    let argv = argv.or(script.map(|script| vec!["/bin/bash".into(), "-c".into(), script]))?;
    Some(["exec".into()].into_iter().chain(timeout).chain(["--".into()]).chain(argv).collect())
}

#[derive(Default)]
struct Cli {
    /// Each with whether it prints its outcome as JSON.
    calls: HashMap<u64, (Child, bool)>,
}

impl Surface for Cli {
    fn send(&mut self, world: &World, calls: &[(u64, Value)]) {
        for (number, call) in calls {
            let (mut command, prints_json) = match Call::parse(call).unwrap() {
                Call::Exec(args) => {
                    let arguments = exec_arguments(args).unwrap();
                    (world.realm(&Vec::from_iter(arguments.iter().map(String::as_str))), false)
                }
                call => (world.realm(&[call.tool().name(), "--json"]), true),
            };
            let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            self.calls.insert(*number, (child, prints_json));
        }
    }

    fn receive(&mut self, world: &World, number: u64) -> Value {
        let (child, prints_json) = self.calls.remove(&number).unwrap();
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| world.hear(&String::from_utf8_lossy(&bytes)));
        let refusal = stderr.lines().last().and_then(|line| line.strip_prefix("realm: ")?.split_once(": "));
        match refusal {
            _ if prints_json => serde_json::from_str(&stdout).unwrap(),
            Some((code, message)) if REFUSED.contains(&status.code().unwrap()) => {
                json!({"refused": {"code": code, "message": message}})
            }
            _ => {
                let (stderr, warning) = stderr.rsplit_once("realm: warning: ").unwrap_or((&stderr, ""));
                let mut outcome = json!({"ok": {"exitCode": status.code(), "stdout": stdout}});
                put_messages(&mut outcome["ok"], "stderr", stderr);
                warning.lines().for_each(|warning| outcome["warning"] = warning.into());
                outcome
            }
        }
    }

    fn cancel(&mut self, _: &World, _: u64) {
        unreachable!("the command line cannot say it");
    }

    /// `realm up` is what a session does when it starts or reconnects.
    fn settle(&mut self, world: &World, standing: Standing) -> Value {
        let printed = |mut command: Command| {
            let said = String::from_utf8(command.output().unwrap().stdout).unwrap();
            serde_json::from_str::<Value>(&world.hear(&said)).unwrap()["ok"].take()
        };
        if standing.state != Phase::Unbound {
            return printed(world.realm(&["up", "--json"]));
        }
        json!({"label": printed(world.realm(&["status", "--json"]))["label"]})
    }

    fn keeps_a_session(&self) -> bool {
        false
    }
}
