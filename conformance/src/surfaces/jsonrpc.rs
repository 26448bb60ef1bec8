//! `realm mcp` and `realm acp`, and how each spells a call.

use std::collections::HashMap;
use std::process::Command;

use realm_core::Tool;
use serde_json::{Value, json};

use crate::client::{Client, request, tool_call};
use crate::script::parts;
use crate::transcript::Meaning;
use crate::{Detail, Kind, Script, Surface, World};

pub const ACP: Kind = Kind {
    name: "ACP",
    detail: Detail::Whole,
    sayable: Script::clone,
    open: |world| Dialect::Acp.connect(world.realm(&["acp"])),
};

pub const MCP: Kind = Kind {
    name: "MCP",
    detail: Detail::Whole,
    sayable: |script| script.keeping(|call, _| names_a_tool(call)),
    open: |world| Dialect::Mcp.connect(world.realm(&["mcp"])),
};

/// In MCP anything else is a fault of the protocol, and not a call.
pub fn names_a_tool(call: &Value) -> bool {
    parts(call)
        .is_some_and(|(name, arguments)| Tool::ALL.map(Tool::name).contains(&name) && arguments.is_object())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Acp,
    Mcp,
}

impl Dialect {
    pub fn connect(self, server: Command) -> Box<dyn Surface> {
        let mut client = Client::spawn(server);
        match self {
            Self::Acp => client.ask(&request(0, "initialize", json!({"protocolVersion": 1}))),
            Self::Mcp => client.initialize("2025-11-25"),
        };
        Box::new(Connection { dialect: self, replies: Replies::new(client) })
    }

    pub fn call(self, id: u64, call: &Value) -> Value {
        match self {
            Self::Acp => request(id, "_realm/tool", call.clone()),
            Self::Mcp => parts(call).map(|(name, arguments)| tool_call(id, name, arguments.clone())).unwrap(),
        }
    }

    pub fn outcome(self, reply: &Value) -> Option<&Value> {
        reply.pointer(if self == Self::Acp { "/result" } else { "/result/structuredContent" })
    }

    pub fn meaning(self, frame: &Value) -> Option<Meaning> {
        let (id, params) = (frame["id"].as_u64(), &frame["params"]);
        match (self, frame["method"].as_str()) {
            (_, None) => Some(Meaning::Outcome(id?, self.outcome(frame)?.clone())),
            (_, Some(method)) if method == self.cancel_method() => {
                Some(Meaning::Cancel(params["requestId"].as_u64()?))
            }
            (Self::Acp, Some("_realm/tool" | "realm/tool")) => Some(Meaning::Call(id?, params.clone())),
            (Self::Mcp, Some("tools/call")) => {
                let call = json!({params["name"].as_str()?: params.get("arguments").unwrap_or(&json!({}))});
                names_a_tool(&call).then_some(Meaning::Call(id?, call))
            }
            _ => None,
        }
    }

    fn cancel_method(self) -> &'static str {
        if self == Self::Acp { "$/cancel_request" } else { "notifications/cancelled" }
    }
}

/// Hands out a server's lines by their `id`, in whatever order they come.
pub struct Replies {
    pub client: Client,
    early: HashMap<Value, String>,
}

impl Replies {
    pub fn new(client: Client) -> Self {
        Self { client, early: HashMap::new() }
    }

    /// Progress, which depends on the machine's speed, is passed over.
    pub fn line(&mut self, world: &World, id: &Value) -> String {
        loop {
            if let Some(line) = self.early.remove(id) {
                return line;
            }
            let line = self.client.receive_line().expect("the server closed its output");
            let line = world.hear(str::from_utf8(&line).unwrap().trim_end_matches('\n'));
            let mut frame: Value = serde_json::from_str(&line).unwrap();
            if frame.get("method").is_none() {
                self.early.insert(frame["id"].take(), line);
            }
        }
    }

    pub fn frame(&mut self, world: &World, id: u64) -> Value {
        serde_json::from_str(&self.line(world, &id.into())).unwrap()
    }
}

struct Connection {
    dialect: Dialect,
    replies: Replies,
}

impl Surface for Connection {
    fn send(&mut self, _: &World, calls: &[(u64, Value)]) {
        calls.iter().for_each(|(number, call)| self.replies.client.send(&self.dialect.call(*number, call)));
    }

    fn receive(&mut self, world: &World, number: u64) -> Value {
        let reply = self.replies.frame(world, number);
        self.dialect.outcome(&reply).unwrap_or_else(|| panic!("{reply} holds no outcome")).clone()
    }

    fn cancel(&mut self, _: &World, number: u64) {
        let method = self.dialect.cancel_method();
        self.replies
            .client
            .send(&json!({"jsonrpc": "2.0", "method": method, "params": {"requestId": number}}));
    }
}
