//! What the project's rules ask of the call whose turn it is.
//!
//! A permission request needs a session, and this agent has none. A form can belong to a request instead.

use std::io;

use realm_engine::{Asked, Asker, Question};
use serde_json::Value;

use crate::protocol::{Replies, RequestId};

#[derive(Default)]
pub struct Dialog {
    /// Only for a client that has forms.
    line: Option<(Asker, Asked)>,
    /// The number of the last form, and the call that waits for it.
    number: u64,
    open: Option<(RequestId, Question)>,
}

impl Dialog {
    pub fn enable(&mut self) {
        self.line.get_or_insert_with(Asker::new);
    }

    pub fn asker(&self) -> Option<Asker> {
        self.line.as_ref().map(|(asker, _)| asker.clone())
    }

    /// Cancel safe.
    pub async fn next_question(&mut self) -> Option<Question> {
        self.line.as_mut()?.1.recv().await
    }

    pub fn put(&mut self, call: RequestId, question: Question, replies: &Replies<'_>) -> io::Result<()> {
        self.number += 1;
        replies.form(&self.id(), &call, &question.text)?;
        self.open = Some((call, question));
        Ok(())
    }

    pub fn hear(&mut self, response: &Value) {
        let id = self.id();
        if let Some((_, question)) = self.open.take_if(|_| response["id"] == id) {
            response.get("result").map(|result| question.answer.send(Question::is_allowed_by(result)));
        }
    }

    /// For a call that has ended.
    pub fn withdraw(&mut self, call: &RequestId, replies: &Replies<'_>) -> io::Result<()> {
        self.open.take_if(|(waiting, _)| waiting == call).map_or(Ok(()), |_| replies.withdrawal(&self.id()))
    }

    fn id(&self) -> String {
        format!("realm-{}", self.number)
    }
}
