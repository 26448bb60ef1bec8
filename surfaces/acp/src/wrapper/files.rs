//! `fs/*`, as calls of `read` and `write`.

use realm_core::{Code, Outcome, Refusal, Reply};
use realm_engine::Session;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, parse, refused};

/// The most that `read` gives.
const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Read {
    path: String,
    /// The first is 1.
    line: Option<u64>,
    limit: Option<u64>,
}

#[derive(Deserialize)]
struct Write {
    path: String,
    content: String,
}

pub async fn read(session: &Session, params: &Value) -> Answer {
    let Read { path, line, limit } = parse(params)?;
    let offset = line.map(|line| line.saturating_sub(1));
    let call = json!({ "read": { "path": path, "offset": offset, "limit": limit, "maxBytes": MAX_BYTES } });
    match reply(session.call(call).await)? {
        // ACP cannot say that a text is cut, and an agent would write the cut text back.
        Reply::Read(read) if !read.truncated || limit == Some(read.content.matches('\n').count() as u64) => {
            Ok(json!({ "content": read.content }))
        }
        _ => Err(refused(Refusal::new(
            Code::LimitExceeded,
            format!("that is more than {MAX_BYTES} bytes; give `line` and `limit`"),
        ))),
    }
}

pub async fn write(session: &Session, params: &Value) -> Answer {
    let Write { path, content } = parse(params)?;
    reply(session.call(json!({ "write": { "path": path, "content": content } })).await).map(|_| json!({}))
}

fn reply(outcome: Outcome) -> Result<Reply, Value> {
    match outcome {
        Outcome::Ok { ok, .. } => Ok(ok),
        Outcome::Refused { refused: refusal } => Err(refused(refusal)),
    }
}
