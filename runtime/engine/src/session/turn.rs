//! All that an agent does for one prompt is one step of the history, whichever calls it makes meanwhile.

use std::sync::atomic::{AtomicUsize, Ordering};

use realm_core::Refusal;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Leave, Needs, Session};

/// As much of a prompt as names its step.
const TITLE_CHARACTERS: usize = 80;

/// Turns that overlap share a step, since nothing tells their changes apart.
#[derive(Default)]
pub(super) struct Turns {
    open: AtomicUsize,
    step: Mutex<Option<Leave>>,
}

impl Turns {
    pub fn are_open(&self) -> bool {
        self.open.load(Ordering::Relaxed) > 0
    }
}

/// Must be given to [`Turn::end`].
pub struct Turn {
    session: Session,
    /// If it joined another's step.
    joined: Option<Leave>,
}

impl Session {
    /// Returns once the state before the turn is stored.
    pub async fn begin_turn(&self, prompt: &str) -> Result<Turn, Refusal> {
        let turns = &self.context().turns;
        let (mut step, text) =
            (turns.step.lock().await, String::from_iter(prompt.chars().take(TITLE_CHARACTERS)));
        let leave = self
            .admit(json!({ "prompt": { "text": text } }), Needs { mutates: true, ..Needs::default() })
            .await?;
        let joined =
            if turns.open.fetch_add(1, Ordering::Relaxed) == 0 { step.replace(leave) } else { Some(leave) };
        Ok(Turn { session: self.clone(), joined })
    }
}

impl Turn {
    /// Returns once the state after the turn is stored.
    pub async fn end(self, failed: bool) {
        let turns = &self.session.context().turns;
        let mut step = turns.step.lock().await;
        let last = step.take_if(|_| turns.open.fetch_sub(1, Ordering::Relaxed) == 1);
        for leave in self.joined.into_iter().chain(last) {
            leave.finish_and_wait(Ok(failed)).await;
        }
    }
}
