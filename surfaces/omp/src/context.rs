//! Context selection: the tool, and the lead that a prompt gets.

use std::time::Duration;

use napi_derive::napi;
use realm_core::adoption::{self, Adoption};
use realm_core::{Code, Refusal, selection};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use crate::{Realm, parse, refused};

/// One call of the tool.
#[napi]
pub struct Selecting {
    realm: Realm,
    cancelled: Notify,
}

/// One agent's adoption of the tool.
#[napi]
pub struct Adopter {
    adoption: Adoption,
    deadline: Duration,
    /// Counts the prompts. A selection ends when its own is no longer the latest.
    generation: watch::Sender<u64>,
}

#[napi(object)]
pub struct Lead {
    pub instruction: Option<String>,
    pub evidence: Option<String>,
}

#[napi(catch_unwind)]
pub fn selection_tool() -> Value {
    json!({ "description": selection::DESCRIPTION, "parameters": selection::input_schema() })
}

#[napi(catch_unwind)]
pub fn adopt(mode: String, deadline_ms: Option<f64>) -> napi::Result<Adopter> {
    let deadline = deadline_ms.map_or(Ok(adoption::DEADLINE), |it| Duration::try_from_secs_f64(it / 1000.0));
    let deadline =
        deadline.map_err(|_| napi::Error::from_reason("`deadlineMs` must be a number, zero or more"))?;
    Ok(Adopter { adoption: Adoption::named(&mode), deadline, generation: watch::Sender::new(0) })
}

#[napi]
impl Realm {
    #[napi(catch_unwind)]
    pub fn selecting(&self) -> Selecting {
        Selecting { realm: self.clone(), cancelled: Notify::new() }
    }
}

#[napi]
impl Selecting {
    #[napi(catch_unwind)]
    pub async fn select(&self, arguments: String, cwd: String) -> napi::Result<Value> {
        let arguments = parse(&arguments)?;
        let selection = tokio::select! {
            selection = self.realm.session.select(cwd.into(), &arguments) => selection,
            () = self.cancelled.notified() => Err(Refusal::new(Code::Cancelled, "the selection was cancelled")),
        };
        Ok(json!(selection.map_err(|refusal| refused(&refusal))?))
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.cancelled.notify_one();
    }
}

#[napi]
impl Adopter {
    #[napi(catch_unwind)]
    pub fn has_hook(&self) -> bool {
        self.adoption != Adoption::Off
    }

    /// `realm` is missing where the folder cannot be a workspace, which counts as a failed selection.
    #[napi(catch_unwind)]
    pub async fn lead(&self, prompt: String, cwd: String, realm: Option<&Realm>) -> Option<Lead> {
        self.generation.send_modify(|it| *it += 1);
        let mut later = self.generation.subscribe();
        if !adoption::is_repository_task(&prompt) {
            return None;
        }
        let arguments = json!({ "instructions": prompt });
        let selecting = async {
            let realm = realm.filter(|_| self.adoption.selects() && !self.deadline.is_zero())?;
            tokio::time::timeout(self.deadline, realm.session.select(cwd.into(), &arguments)).await.ok()?.ok()
        };
        let adoption::Lead { instruction, evidence } = tokio::select! {
            biased;
            _ = later.changed() => return None,
            selection = selecting => self.adoption.lead(selection),
        };
        Some(Lead { instruction: instruction.map(Into::into), evidence })
    }
}
