//! Asks the user through a client that offers elicitation.

use realm_engine::rules::Host;
use rmcp::model::{ClientResult, ElicitRequest, ElicitationAction, ServerRequest};
use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio::runtime::Handle;

pub struct Client {
    pub peer: Peer<RoleServer>,
    pub runtime: Handle,
}

impl Host for Client {
    fn confirm(&self, question: &str) -> Option<bool> {
        self.peer.peer_info()?.capabilities.elicitation.as_ref()?;
        let allow = json!({ "type": "boolean", "title": "Allow this call once", "default": false });
        let schema = json!({ "type": "object", "properties": { "allow": allow }, "required": ["allow"] });
        let form =
            serde_json::from_value(json!({ "mode": "form", "message": question, "requestedSchema": schema }))
                .ok()?;
        let request = self.peer.send_request(ServerRequest::ElicitRequest(ElicitRequest::new(form)));
        let ClientResult::ElicitResult(answer) = self.runtime.block_on(request).ok()? else { return None };
        Some(
            answer.action == ElicitationAction::Accept
                && answer.content.is_some_and(|it| it["allow"] == true),
        )
    }
}
