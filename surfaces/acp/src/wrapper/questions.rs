//! Realm's own questions to the user, as `session/request_permission`.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use realm_engine::Question;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{Wrapper, lock};

const YES: &str = "allow";

#[derive(Default)]
pub struct Questions {
    /// The one that was prompted last.
    pub session: Value,
    open: HashMap<String, oneshot::Sender<bool>>,
}

impl Questions {
    /// Tells whether the response was to one of Realm's.
    pub fn take_answer(&mut self, response: &Value) -> bool {
        let Some(answer) = response["id"].as_str().and_then(|id| self.open.remove(id)) else { return false };
        let outcome = &response["result"]["outcome"];
        // Its command may have been killed.
        let _ = answer.send(outcome["outcome"] == "selected" && outcome["optionId"] == YES);
        true
    }
}

impl Wrapper {
    pub(super) async fn put_questions(&self, mut asked: mpsc::UnboundedReceiver<Question>) {
        while let Some(Question { text, answer }) = asked.recv().await {
            // An agent that could guess it could have the user's answer to a question of its own taken for this one's.
            let id = format!("realm-{:016x}", RandomState::new().hash_one(&text));
            let mut questions = lock(&self.questions);
            let params = json!({
                "sessionId": questions.session,
                "toolCall": { "toolCallId": id, "title": format!("Realm: {text}"), "kind": "other", "status": "pending" },
                "options": [
                    { "optionId": "reject", "name": "No", "kind": "reject_once" },
                    { "optionId": YES, "name": "Yes", "kind": "allow_always" },
                ],
            });
            self.tell_editor(&json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params }));
            questions.open.insert(id, answer);
        }
    }
}
