//! `fs/*`, as calls of `read` and `write`.

use realm_core::{Code, Outcome, Refusal, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Wrapper, parse, refused};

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

impl Wrapper {
    pub(super) async fn read_file(&self, params: &Value) -> Answer {
        let Read { path, line, limit } = parse(params)?;
        let offset = line.map_or(0, |line| line.saturating_sub(1));
        let call =
            json!({ "read": { "path": path, "offset": offset, "limit": limit, "maxBytes": MAX_BYTES } });
        // ACP cannot say that a text is cut or changed, and an agent would write it back so.
        match reply(self.call(&params["sessionId"], call, None).await)? {
            Reply::Read(read)
                if !read.truncated && offset == 0 && read.content.len() as u64 != read.bytes =>
            {
                Err(refused(Refusal::new(Code::IoFailed, format!("{path:?} is not text in UTF-8"))))
            }
            Reply::Read(read)
                if !read.truncated || limit == Some(read.content.matches('\n').count() as u64) =>
            {
                Ok(json!({ "content": read.content }))
            }
            _ => Err(refused(Refusal::new(
                Code::LimitExceeded,
                format!("that is more than {MAX_BYTES} bytes; give `line` and `limit`"),
            ))),
        }
    }

    pub(super) async fn write_file(&self, params: &Value) -> Answer {
        let Write { path, content } = parse(params)?;
        let call = json!({ "write": { "path": path, "content": content } });
        reply(self.call(&params["sessionId"], call, None).await).map(|_| json!({}))
    }
}

fn reply(outcome: Outcome) -> Result<Reply, Value> {
    match outcome {
        Outcome::Ok { ok, .. } => Ok(ok),
        Outcome::Refused { refused: refusal } => Err(refused(refusal)),
    }
}
