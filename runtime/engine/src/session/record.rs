//! Writes a session's audit entries.

use jiff::Timestamp;
use realm_core::{CallId, Grant, Outcome, Reply};
use realm_history::{AuditLog, Call, Entry, Fact, Redactor};
use realm_sandbox::Layout;
use realm_sandbox::environment::Environment;
use realm_sandbox::grants::Grants;
use serde_json::{Value, json};

const MAX_SUMMARY_BYTES: usize = 200;

pub struct Recorder {
    layout: Layout,
    log: AuditLog,
    redactor: Redactor,
    surface: &'static str,
    session: String,
}

/// How a call appears in the log.
pub struct Record {
    pub id: String,
    call: Value,
    title: Option<Value>,
}

impl Recorder {
    pub fn new(layout: &Layout, surface: &'static str, variables: &Environment) -> Self {
        let session = format!("{:x}.{:x}", Timestamp::now().as_microsecond(), std::process::id());
        Self {
            layout: layout.clone(),
            log: AuditLog::in_folder(&layout.own),
            redactor: Redactor::new(variables),
            surface,
            session,
        }
    }

    pub fn describe(&self, CallId(number): CallId, call: &Value, title: Option<&str>) -> Record {
        let title = title.map(|title| self.redactor.redact(&title.into()));
        Record { id: format!("{}-{number}", self.session), call: self.redactor.redact(call), title }
    }

    pub fn for_history(&self, Record { id, call, title }: &Record) -> Call {
        let mut summary =
            title.as_ref().and_then(Value::as_str).map_or_else(|| in_one_line(call), str::to_owned);
        if summary.len() > MAX_SUMMARY_BYTES {
            summary.replace_range(summary.floor_char_boundary(MAX_SUMMARY_BYTES).., "…");
        }
        Call { id: id.clone(), surface: self.surface.into(), summary, scope: None }
    }

    pub fn granted(&self, verb: &str, grant: &Grant) -> Result<(), String> {
        self.append(&self.describe(CallId(0), &json!({ verb: grant }), None), Fact::Granted)
    }

    pub fn mask(&self, text: &str) -> String {
        self.redactor.redact(&text.into()).as_str().unwrap_or_default().into()
    }

    pub fn admitted(&self, record: &Record) -> Result<(), String> {
        let grants = Grants::load(&self.layout).unwrap_or_default();
        self.append(record, Fact::Admitted { grants: grants.0.into_iter().collect() })
    }

    pub fn answered(&self, record: &Record, outcome: &Outcome) -> Result<(), String> {
        let verdict = match outcome {
            Outcome::Ok { warning: None, .. } => "allowed",
            Outcome::Ok { .. } => "warned",
            Outcome::Refused { .. } => "refused",
        };
        let outcome = match outcome {
            Outcome::Ok { ok, warning: None } => json!({ "ok": summary(ok) }),
            Outcome::Ok { ok, warning } => json!({ "ok": summary(ok), "warning": warning }),
            // Later lines quote the command's output.
            Outcome::Refused { refused } => {
                json!({ "refused": { "code": refused.code, "message": refused.message.lines().next() } })
            }
        };
        self.append(record, Fact::Answered { verdict, outcome: self.redactor.redact(&outcome) })
    }

    fn append(&self, record: &Record, fact: Fact) -> Result<(), String> {
        let entry = Entry { id: &record.id, surface: self.surface, call: &record.call, fact };
        self.log
            .append(&entry)
            .map_err(|error| format!("the audit log {:?} could not be written: {error}", self.log.path()))
    }
}

/// Records the connections that the realm process makes. They belong to no one call.
pub fn egress_witness(layout: &Layout) -> impl Fn(&str, u16, Option<&std::io::Error>) + use<> {
    let recorder = Recorder::new(layout, "realm", &Environment::new());
    move |host, port, failure| {
        let record = recorder.describe(CallId(0), &json!({ "connect": format!("{host}:{port}") }), None);
        // With a log that cannot be written, the next mutation is refused.
        let _ = recorder.append(
            &record,
            Fact::Egress { result: failure.map_or("connected".into(), ToString::to_string) },
        );
    }
}

/// A command as it would be typed, or a tool and its path.
fn in_one_line(call: &Value) -> String {
    let Some((tool, args)) = call.as_object().and_then(|call| call.iter().next()) else {
        return String::new();
    };
    let word = |word: &Value| match word.as_str().unwrap_or_default() {
        word if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c)) => {
            word.into()
        }
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    match (args["argv"].as_array(), args["script"].as_str(), args["path"].as_str().or(args["text"].as_str()))
    {
        (Some(argv), ..) => argv.iter().map(word).collect::<Vec<_>>().join(" "),
        (_, Some(script), _) => script.into(),
        (.., Some(path)) => format!("{tool} {path}"),
        _ => tool.clone(),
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
        Reply::Undo(undo) => {
            json!({ "step": undo.step, "reverted": Vec::from_iter(undo.steps.iter().map(|it| it.step)) })
        }
        Reply::Hosted { .. } => json!(reply),
    }
}
