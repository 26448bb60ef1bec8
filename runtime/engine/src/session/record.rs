//! Writes a session's audit entries.

use jiff::Timestamp;
use realm_core::{CallId, Grant, Outcome, Reply};
use realm_history::{AuditLog, Entry, Fact, Redactor};
use realm_sandbox::Layout;
use realm_sandbox::environment::Environment;
use serde_json::{Value, json};

pub struct Recorder {
    log: AuditLog,
    redactor: Redactor,
    surface: &'static str,
    session: String,
}

/// How a call appears in the log.
pub struct Record {
    pub id: String,
    call: Value,
}

impl Recorder {
    pub fn new(layout: &Layout, surface: &'static str, variables: &Environment) -> Self {
        let session = format!("{:x}.{:x}", Timestamp::now().as_microsecond(), std::process::id());
        Self { log: AuditLog::in_folder(&layout.own), redactor: Redactor::new(variables), surface, session }
    }

    pub fn describe(&self, CallId(number): CallId, call: &Value) -> Record {
        Record { id: format!("{}-{number}", self.session), call: self.redactor.redact(call) }
    }

    pub fn granted(&self, verb: &str, grant: &Grant) -> Result<(), String> {
        self.append(&self.describe(CallId(0), &json!({ verb: grant })), Fact::Granted)
    }

    pub fn admitted(&self, record: &Record) -> Result<(), String> {
        self.append(record, Fact::Admitted)
    }

    pub fn answered(&self, record: &Record, outcome: &Outcome) -> Result<(), String> {
        let outcome = match outcome {
            Outcome::Ok { ok, warning: None } => json!({ "ok": summary(ok) }),
            Outcome::Ok { ok, warning } => json!({ "ok": summary(ok), "warning": warning }),
            // Later lines quote the command's output.
            Outcome::Refused { refused } => {
                json!({ "refused": { "code": refused.code, "message": refused.message.lines().next() } })
            }
        };
        self.append(record, Fact::Answered { outcome: self.redactor.redact(&outcome) })
    }

    fn append(&self, record: &Record, fact: Fact) -> Result<(), String> {
        let entry = Entry { id: &record.id, surface: self.surface, call: &record.call, fact };
        self.log
            .append(&entry)
            .map_err(|error| format!("the audit log {:?} could not be written: {error}", self.log.path()))
    }
}

fn summary(reply: &Reply) -> Value {
    match reply {
        Reply::Exec(exec) => match &exec.note {
            Some(note) => json!({ "exitCode": exec.exit_code, "note": note }),
            None => json!({ "exitCode": exec.exit_code }),
        },
        Reply::Job(job) => json!({ "pid": job.pid }),
        Reply::Read(read) => json!({ "sha256": read.sha256 }),
        Reply::Write(write) => json!(write),
        Reply::List(list) => json!({ "entries": list.entries.len() }),
        Reply::Status(status) => json!({ "state": status.state }),
        Reply::Retry(retry) => json!({ "state": retry.status.state, "changed": retry.changed }),
        Reply::Hosted { .. } => json!(reply),
    }
}
