//! Realm's own questions to the user, as `session/request_permission`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};

use realm_core::Outcome;
use realm_engine::{Asked, Asker, Listener, Question};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Wrapper, fenced, lock};
use crate::protocol::withdrawal;

const YES: &str = "allow";

#[derive(Default)]
pub struct Questions {
    /// The one in which the agent was last at work. A call that comes through the door names none.
    pub session: Value,
    open: HashMap<String, oneshot::Sender<Option<bool>>>,
}

impl Questions {
    /// Tells whether the response was to one of Realm's.
    pub fn take_answer(&mut self, response: &Value) -> bool {
        let Some(answer) = response["id"].as_str().and_then(|id| self.open.remove(id)) else { return false };
        let outcome = &response["result"]["outcome"];
        // Its command may have been killed.
        let _ = answer.send((outcome["outcome"] == "selected").then(|| outcome["optionId"] == YES));
        true
    }
}

impl Wrapper {
    /// A call for the agent's session of this id, in which the user is asked whatever it needs.
    pub(super) async fn call(&self, session: &Value, call: Value, listener: Option<Listener>) -> Outcome {
        self.asking(session, |asker| self.session.call_asking(call, listener, Some(asker))).await
    }

    pub(super) async fn asking<F: Future>(
        &self,
        session: &Value,
        work: impl FnOnce(Asker) -> F,
    ) -> F::Output {
        let (asker, asked) = Asker::new();
        tokio::select! {
            done = work(asker) => done,
            never = self.put_questions(asked, session) => match never {},
        }
    }

    pub(super) async fn put_questions(&self, mut asked: Asked, session: &Value) -> Infallible {
        while let Some(mut question) = asked.recv().await {
            let (open, answered) = self.put(&question, session);
            let answer = tokio::select! {
                answer = answered => answer.ok().flatten(),
                () = question.answer.closed() => None,
            };
            drop(open);
            answer.map(|it| question.answer.send(it));
        }
        std::future::pending().await
    }

    fn put(&self, question: &Question, session: &Value) -> (Open<'_>, oneshot::Receiver<Option<bool>>) {
        let Question { text, is_lasting, .. } = question;
        // An agent that could guess it could have the user's answer to a question of its own taken for this one's.
        let id = format!("realm-{:016x}", RandomState::new().hash_one(text));
        // Some editors show the title alone, and others only its start.
        let title = format!("Realm: {}", Vec::from_iter(text.lines().map(str::trim)).join(" "));
        let mut call = json!({ "toolCallId": id, "title": title, "kind": "other", "status": "pending" });
        if text.contains('\n') {
            call["content"] = json!([fenced(text)]);
        }
        let (questions, (answer, answered)) = (&mut *lock(&self.questions), oneshot::channel());
        let params = json!({
            "sessionId": if session.is_string() { session } else { &questions.session },
            "toolCall": call,
            "options": [
                { "optionId": "reject", "name": "No", "kind": "reject_once" },
                { "optionId": YES, "name": "Yes", "kind": if *is_lasting { "allow_always" } else { "allow_once" } },
            ],
        });
        self.tell_editor(
            &json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params }),
        );
        questions.open.insert(id.clone(), answer);
        (Open { wrapper: self, id }, answered)
    }
}

/// Withdraws a question that nobody waits for any more. The editor still answers it.
struct Open<'a> {
    wrapper: &'a Wrapper,
    id: String,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if lock(&self.wrapper.questions).open.contains_key(&self.id) {
            self.wrapper.tell_editor(&withdrawal(&self.id));
        }
    }
}
