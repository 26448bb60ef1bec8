//! nono's Python library, which is timed inside its own process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use realm_omp_rig::build::succeed;

use crate::client::Client;
use crate::stage::{Home, Stage};

const VERSION: &str = "0.16.0";

fn environment() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("nono-py-{VERSION}"))
}

pub fn install() {
    let python = environment().join("bin/python");
    if !python.exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(environment()));
    }
    succeed(Command::new(python).args(["-m", "pip", "install", &format!("nono-py=={VERSION}")]));
}

pub fn start(stage: &Stage) -> Client {
    Client::spawn(stage.command(
        Home::Peers,
        environment().join("bin/python"),
        &["-c", include_str!("nono.py")],
    ))
}

pub fn exec_true(nono: &mut Client) -> Duration {
    nono.send_bytes(b"\n");
    Duration::from_nanos(String::from_utf8(nono.receive_line().unwrap()).unwrap().trim().parse().unwrap())
}
