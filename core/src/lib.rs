//! Realm's lifecycle and guard as one pure function, [`step`], and the tool contract of every surface.
//!
//! Nothing here reads a clock, a file or the environment. Time is an input and timers are effects.

mod admission;
pub mod adoption;
mod call;
mod effect;
pub mod encoding;
mod event;
mod grant;
mod guard;
pub mod json;
mod lifecycle;
pub mod os_path;
mod outcome;
mod refusal;
pub mod secrets;
pub mod selection;
mod state;
mod status;
mod step;
mod text;
mod tool;
mod undo;

pub use call::{Call, Edit, ExecArgs, ListArgs, NoArgs, ReadArgs, WriteArgs};
pub use effect::{Answer, Effect, Permit, Timer};
pub use event::{Event, Input};
pub use grant::{Grant, Kind};
pub use jiff::Timestamp;
pub use lifecycle::{FIRST_BACKOFF, MAX_RECONNECTS, STOP_BUDGET};
pub use outcome::{
    Entry, EntryKind, ExecReply, JobReply, ListReply, Outcome, ReadReply, Reply, RetryReply, WriteReply,
};
pub use refusal::{Code, Refusal};
pub use state::{Attempt, CallId, Class, Mode, Phase, Settings, State};
pub use status::{Job, Label, Status, display_status};
pub use step::step;
pub use text::{is_unprintable, printable};
pub use tool::Tool;
pub use undo::{Reverted, UndoChange, UndoReply, first_checkpoint};
