//! One driver for each surface.

mod cli;
mod dispatcher;
pub(crate) mod jsonrpc;
pub(crate) mod omp;

use serde_json::{Value, json};

pub use self::cli::CLI;
pub use self::dispatcher::DISPATCHER;
pub use self::jsonrpc::{ACP, MCP};
pub use self::omp::OMP;
use crate::runner::poll;
use crate::{Detail, Script, Standing, World};

/// Every surface that is held to the dispatcher.
pub const ALL: [&Kind; 4] = [&ACP, &MCP, &CLI, &OMP];

/// The number of the calls that ask for the status while a session settles.
pub(crate) const POLL: u64 = 1_000_000;

/// A running surface. Whatever it says goes through [`World::hear`] first.
pub trait Surface {
    /// Makes these calls side by side, and does not wait for them.
    fn send(&mut self, world: &World, calls: &[(u64, Value)]);

    /// Waits for that call, and returns as much of its outcome as the surface shows.
    fn receive(&mut self, world: &World, number: u64) -> Value;

    fn cancel(&mut self, world: &World, number: u64);

    /// Returns as much of the status as the surface shows, once it is the awaited one.
    fn settle(&mut self, world: &World, standing: Standing) -> Value {
        poll(standing, || {
            self.send(world, &[(POLL, json!({"status": {}}))]);
            self.receive(world, POLL)["ok"].take()
        })
    }

    /// Whether one session lasts from call to call, and so reconnects by itself.
    fn keeps_a_session(&self) -> bool {
        true
    }
}

pub struct Kind {
    pub name: &'static str,
    pub detail: Detail,
    /// Leaves out of a script what the surface has no words for.
    pub sayable: fn(&Script) -> Script,
    pub open: fn(&World) -> Box<dyn Surface>,
}

/// For surfaces that print Realm's note as the last line of a stream.
fn put_messages(reply: &mut Value, stream: &str, text: &str) {
    let last_line = text.trim_end().rfind('\n').map_or(0, |newline| newline + 1);
    // A program that cannot be run is reported in the stream itself.
    let is_run = !matches!(reply["exitCode"].as_u64(), Some(126 | 127));
    match text[last_line..].strip_prefix("realm: ").filter(|_| is_run) {
        Some(note) => (reply[stream], reply["note"]) = (text[..last_line].into(), note.trim_end().into()),
        None => reply[stream] = text.into(),
    }
}
