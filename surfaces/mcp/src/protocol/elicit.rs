//! Asks the user through a client that offers elicitation.
//!
//! Before 2026-07-28 the server sends a request while the call waits. Since then the call ends with its question, and
//! the client makes it again with the answer.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use realm_engine::{Asked, Question};
use rmcp::model::{
    CallToolRequestParams, CancelledNotificationParam, ElicitRequest, InputRequest, InputRequiredResult,
    InputResponses, ProtocolVersion, RequestId, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer};
use serde_json::json;

pub enum Elicitation {
    ByRequest(Peer<RoleServer>),
    ByRepeating {
        answers: InputResponses,
        /// The questions of earlier rounds, whose answers the client does not send again.
        allowed: BTreeSet<String>,
    },
}

impl Elicitation {
    /// `None` if the client has no forms.
    pub fn of(request: &mut CallToolRequestParams, context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.elicitation.filter(|it| it.supports_form())?;
        if context.protocol_version()?.as_str() < ProtocolVersion::V_2026_07_28.as_str() {
            return Some(Self::ByRequest(context.peer.clone()));
        }
        // The client speaks for the user, so a state that it forged would give it nothing more.
        let allowed = request.request_state.iter().flat_map(|it| it.split(' ')).map(Into::into).collect();
        Some(Self::ByRepeating { answers: request.input_responses.take().unwrap_or_default(), allowed })
    }

    /// Returns only if the call is to end with a question.
    pub async fn serve(mut self, mut asked: Asked) -> InputRequiredResult {
        while let Some(question) = asked.recv().await {
            let Some(form) = form(&question) else { continue };
            let is_allowed = match &mut self {
                Self::ByRequest(client) => ask(client, form).await,
                Self::ByRepeating { answers, allowed } => {
                    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&question.text);
                    let key = format!("rule-{hash:016x}");
                    let Some(is_allowed) =
                        answers.get(&key).map(Question::is_allowed_by).or(allowed.get(&key).map(|_| true))
                    else {
                        let state = Vec::from_iter(std::mem::take(allowed)).join(" ");
                        let requests = [(key, InputRequest::Elicitation(form))].into();
                        return InputRequiredResult::new(
                            Some(requests),
                            Some(state).filter(|it| !it.is_empty()),
                        );
                    };
                    allowed.extend(is_allowed.then_some(key));
                    Some(is_allowed)
                }
            };
            is_allowed.map(|it| question.answer.send(it));
        }
        std::future::pending().await
    }
}

fn form(question: &Question) -> Option<ElicitRequest> {
    let params = json!({ "mode": "form", "message": question.text, "requestedSchema": Question::form() });
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

async fn ask(client: &Peer<RoleServer>, form: ElicitRequest) -> Option<bool> {
    let request = ServerRequest::ElicitRequest(form);
    let sent = client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
    let mut open = Open { client, id: Some(sent.id.clone()) };
    let answer = sent.await_response().await;
    open.id = None;
    Some(Question::is_allowed_by(&json!(answer.ok()?)))
}

/// Takes the form off the user's screen when its call has ended.
struct Open<'a> {
    client: &'a Peer<RoleServer>,
    id: Option<RequestId>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let (client, notice) = (
                self.client.clone(),
                CancelledNotificationParam::new(Some(id), Some("the call has ended".into())),
            );
            tokio::spawn(async move { client.notify_cancelled(notice).await });
        }
    }
}
