//! Questions for a user whom only the surface's client can reach.

use realm_core::Outcome;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::Session;
use super::work::Work;
use crate::Listener;
use crate::rules::Host;

/// Something that only the user may decide. Dropping it tells that nobody answered.
pub struct Question {
    pub text: String,
    /// A yes holds for later calls too.
    pub is_lasting: bool,
    pub answer: oneshot::Sender<bool>,
}

impl Question {
    /// The schema of its form. MCP and ACP have the same forms.
    pub fn form() -> Value {
        let allow = json!({ "type": "boolean", "title": "Allow this call once", "default": false });
        json!({ "type": "object", "properties": { "allow": allow }, "required": ["allow"] })
    }

    pub fn is_allowed_by(filled_form: &Value) -> bool {
        filled_form["action"] == "accept" && filled_form["content"]["allow"] == true
    }
}

#[derive(Clone, Debug)]
pub struct Asker(mpsc::UnboundedSender<Question>);

pub type Asked = mpsc::UnboundedReceiver<Question>;

impl Asker {
    pub fn new() -> (Self, Asked) {
        let (ask, asked) = mpsc::unbounded_channel();
        (Self(ask), asked)
    }

    pub(super) fn put(&self, text: String, is_lasting: bool) -> oneshot::Receiver<bool> {
        let (answer, answered) = oneshot::channel();
        // With nobody to hear it the question is dropped.
        let _ = self.0.send(Question { text, is_lasting, answer });
        answered
    }
}

impl Host for Asker {
    fn confirm(&self, question: &str) -> Option<bool> {
        self.put(question.into(), false).blocking_recv().ok()
    }
}

impl Session {
    /// Like [`Self::call`]. `listener` gets a command's output, and `asker` what the project's rules ask of this call.
    pub async fn call_asking(
        &self,
        call: Value,
        listener: Option<Listener>,
        asker: Option<Asker>,
    ) -> Outcome {
        let Some(asker) = asker.filter(|_| self.door.is_none()) else {
            return self.submit_call(call, listener, None).await;
        };
        self.driver.submit(Work::Asking(self.work(&call, listener).into(), asker), &call).await
    }
}
