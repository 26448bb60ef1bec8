//! The project's rules are judged outside, by the user's own settings and decisions. The agent lends its dialogs, its
//! conversation and its model, none of which can change a grant.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use realm_sandbox::Channel;
use serde::{Deserialize, Serialize};

use crate::rules::{Conversation, Host, Proposal};

/// Each is answered with a `Result<Option<String>, String>`.
#[derive(Serialize, Deserialize)]
enum Wish {
    Confirm(String),
    Credential,
    Conversation,
    Complete(String),
}

type Granted = Result<Option<String>, String>;

/// Inside. Blocks for as long as the launcher lives.
pub(super) fn lend(mut channel: Channel, host: &dyn Host) -> io::Result<()> {
    loop {
        let granted: Granted = match channel.receive()?.0 {
            Wish::Confirm(question) => Ok(host.confirm(&question).map(|is_yes| is_yes.to_string())),
            Wish::Credential => Ok(host.credential()),
            Wish::Conversation => Ok(host.conversation().and_then(|it| serde_json::to_string(&it).ok())),
            Wish::Complete(prompt) => host.complete(&prompt).map(Some),
        };
        channel.send(&granted, &[])?;
    }
}

/// Outside, with the way to the user if the agent has none.
pub(super) struct Borrowed(pub Mutex<Channel>, pub Option<crate::Asker>);

impl Borrowed {
    fn wish(&self, wish: &Wish) -> Granted {
        let mut channel = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        channel.send(wish, &[]).and_then(|()| channel.receive()).map_err(|error| error.to_string())?.0
    }
}

impl Host for Borrowed {
    fn confirm(&self, question: &str) -> Option<bool> {
        match &self.1 {
            Some(asker) => asker.confirm(question),
            None => self.wish(&Wish::Confirm(question.into())).ok()??.parse().ok(),
        }
    }

    fn credential(&self) -> Option<String> {
        self.wish(&Wish::Credential).ok()?
    }

    fn conversation(&self) -> Option<Conversation> {
        serde_json::from_str(&self.wish(&Wish::Conversation).ok()??).ok()
    }

    fn complete(&self, prompt: &str) -> Result<String, String> {
        self.wish(&Wish::Complete(prompt.into())).map(Option::unwrap_or_default)
    }

    fn command(&self) -> &'static str {
        "/policy"
    }
}

/// A proposal on its way through the door.
#[derive(Serialize, Deserialize)]
pub(super) struct Proposed {
    call: String,
    /// The same for all that share what the user has allowed.
    pub family: usize,
}

/// The proposals of the calls that are open.
#[derive(Clone, Default)]
pub(crate) struct Families(Arc<Mutex<HashMap<usize, Proposal>>>);

impl Proposed {
    pub fn of(proposal: &Proposal) -> io::Result<Self> {
        Ok(Self { call: serde_json::to_string(&proposal.call)?, family: proposal.family() })
    }
}

impl Families {
    pub(super) fn revive(&self, proposed: &Proposed) -> io::Result<Proposal> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&proposed.family).cloned();
        let mut proposal =
            known.unwrap_or_else(|| Proposal::new("", Default::default(), Default::default(), Vec::new()));
        proposal.call = serde_json::from_str(&proposed.call)?;
        Ok(proposal)
    }

    pub(super) fn set(&self, family: usize, proposal: Option<Proposal>) {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.remove(&family);
        open.extend(proposal.map(|it| (family, it)));
    }
}
