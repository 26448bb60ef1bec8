//! The session's own model as the evaluator.

use serde_json::{Value, json};

use super::{Answers, Evaluator, Questions};
use crate::gate::Host;

pub struct SessionModel<'a>(pub &'a dyn Host);

impl Evaluator for SessionModel<'_> {
    fn name(&self) -> String {
        "the session's model".into()
    }

    fn answer(&self, state: &Value, questions: &Questions) -> Result<Answers, String> {
        let reply = self.0.complete(&format!(
            "Answer each of `questions` about `state`. Reply with one JSON object and nothing else, with a member for \
             each question: {{\"noul\": the probability of yes}} for the type `noul`, and {{\"choice\": one key of its \
             `criteria`, \"confidence\": from 0 for a guess to 1 for certain}} for the type `choice`.\n\n{}",
            json!({ "questions": questions, "state": state })
        ))?;
        // Models put JSON in a code block whatever they are told.
        let object = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
        serde_json::from_str(object.unwrap_or_default())
            .map_err(|_| "the session's model did not answer in the form asked for".into())
    }
}
