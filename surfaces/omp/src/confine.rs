//! Changes the input of a tool that starts a program, so that the program starts inside the realm.
//!
//! Nothing of the model's reaches a shell on the host: its command, `cwd` and `env` travel as data.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use realm_core::{Code, Refusal};
use realm_engine::{Layout, OUTPUT_FOLDER, Session};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::call::{Call, texts};
use crate::class::Class;

/// The shim knows a confined command by this variable.
const SCRIPT: &str = "REALM_SCRIPT";
/// Where in the script the command as written starts.
pub const COMMAND_START: &str = "REALM_COMMAND_START";
const SERVES_HOST: &str = "--serves-host";
/// These choose the realm, so they are the session's whatever OMP passes on.
const PINNED: [&str; 4] = ["HOME", "REALM_DOOR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];
const PORT_IS_OPEN: &str = "realm: the port is open";

/// Makes the scripts through which OMP's own process handling reaches `realm exec`.
pub struct Entrance {
    folder: PathBuf,
    /// Ends in `realm exec`.
    prefix: String,
    is_behind_door: bool,
}

#[derive(Default)]
pub struct Confined {
    pub input: Option<Value>,
    /// For `python.interpreter`.
    pub python: Option<String>,
}

impl Entrance {
    /// Only the variables that OMP was launched with get through: it adds those of the workspace's `.env` to
    /// its own, and a variable can widen what the realm shows.
    pub fn new(session: &Session, program: &Path, variables: &[(OsString, OsString)]) -> Self {
        let layout = session.layout();
        let mut prefix = "exec /usr/bin/env -i".to_owned();
        for (name, value) in variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value))) {
            if PINNED.contains(&name) {
                prefix += &format!(" {name}={}", quoted(value.to_string_lossy()));
            } else if is_name(name) {
                prefix += &format!(r#" ${{{name}+"{name}=${name}"}}"#);
            }
        }
        // `env` would take a path with `=` in it for a variable.
        let (program, workspace) = (quoted_path(program), quoted_path(&layout.workspace));
        prefix +=
            &format!(r#" /bin/sh -c 'exec "$@"' realm {program} --workspace {workspace} --judged exec"#);
        Self { folder: layout.own.join("omp"), prefix, is_behind_door: session.is_behind_door() }
    }

    pub fn confine(&self, call: &Call, layout: &Layout) -> Result<Confined, Refusal> {
        let (mut input, cwd) = (call.input.clone(), call.cwd.to_string_lossy());
        match call.class() {
            Class::Shell => {
                input["command"] = format!(r#""$REALM_ENTER" bash -c -- "${SCRIPT}""#).into();
                let preamble = preamble(call, layout)?;
                let (start, script) = (preamble.len().to_string(), preamble + call.text("command"));
                input["env"] = json!({ "REALM_ENTER": self.enter("")?, "REALM_FOLDER": cwd, SCRIPT: script, COMMAND_START: start });
                // In the workspace, OMP would have direnv run its `.envrc` on the host.
                input["cwd"] = self.folder.to_string_lossy().into();
            }
            Class::Hub if call.text("op") == "start" && !call.text("application").is_empty() => {
                let script = preamble(call, layout)? + &await_port(&mut input) + r#"exec -- "$@""#;
                let words = ["bash", "-c", &script, "hub", call.text("application")];
                input["args"] = words.into_iter().chain(texts(&call.input["args"])).collect();
                (input["application"], input["env"]) = (self.enter(SERVES_HOST)?.into(), json!({}));
                input["cwd"] = cwd.into();
            }
            Class::Eval => return Ok(Confined { input: None, python: Some(self.python(call, layout)?) }),
            _ => return Ok(Confined::default()),
        }
        Ok(Confined { input: Some(input), python: None })
    }

    fn enter(&self, option: &str) -> Result<String, Refusal> {
        self.script(&format!(r#"{} {option} -- "$@""#, self.prefix))
    }

    /// OMP starts its kernel as `python -u FILE`, with a file in the host's temp folder.
    fn python(&self, call: &Call, layout: &Layout) -> Result<String, Refusal> {
        let chosen = call.facts.python.as_deref().filter(|it| !it.is_empty() && !self.is_own(it));
        let chosen = chosen.and_then(|it| call.targets(layout).files(it).pop()).map(|it| quoted_path(&it));
        let usual = r#""$VIRTUAL_ENV/bin/python" .venv/bin/python venv/bin/python python3 python"#;
        let inside = format!(
            r#"for python in {}; do command -v "$python" >/dev/null && break; done; exec "$python" "$@""#,
            chosen.as_deref().unwrap_or(usual)
        );
        let (output, inside) = (quoted_path(&layout.output()), quoted(inside));
        // An agent's sandbox shares no folder with the realm but the workspace.
        let copy = match self.is_behind_door {
            true => format!(
                r#"kernel=$({} -- /bin/sh -c 'file=$(mktemp) && cat > "$file" && echo "$file"' < "$2")"#,
                self.prefix
            ),
            false => format!(r#"cp -- "$2" {output}/kernel-$$.py && kernel={OUTPUT_FOLDER}/kernel-$$.py"#),
        };
        self.script(&format!(
            r#"if [ "$1" = -u ]; then
    {copy} || exit
    set -- -u "$kernel"
fi
{} {SERVES_HOST} -- /bin/sh -c {inside} python "$@""#,
            self.prefix
        ))
    }

    /// A subagent inherits its parent's settings, this one among them.
    fn is_own(&self, path: &str) -> bool {
        self.folder.ancestors().nth(2).is_some_and(|realms| Path::new(path).starts_with(realms))
    }

    /// Named by its content, so that sessions share it and none changes it.
    fn script(&self, body: &str) -> Result<String, Refusal> {
        let path = self.folder.join(format!("enter-{}", hex::encode(&Sha256::digest(body)[..8])));
        let make = || -> io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            writeln!(file, "#!/bin/sh\n{body}")?;
            file.as_file().set_permissions(Permissions::from_mode(0o700))?;
            Ok(file.into_temp_path().persist(&path)?)
        };
        if !path.exists() {
            make().map_err(|error| Refusal::io(&path, &error))?;
        }
        Ok(path.to_string_lossy().into())
    }
}

/// Sets the call's `cwd` and `env`, on the command's first line so that line numbers stay true.
fn preamble(call: &Call, layout: &Layout) -> Result<String, Refusal> {
    let folder = call.targets(layout).files(call.text("cwd")).pop().unwrap_or_default();
    let mut preamble = format!("cd -- {} || exit; ", quoted_path(&folder));
    for (name, value) in call.input["env"].as_object().into_iter().flatten() {
        if !is_name(name) {
            return Err(Refusal::new(Code::SchemaInvalid, format!("{name:?} is not the name of a variable")));
        }
        preamble += &format!("export {name}={}; ", quoted(value.as_str().unwrap_or_default()));
    }
    Ok(preamble)
}

/// OMP would try the port on the host's loopback. It is tried inside instead, and reported in the log.
fn await_port(input: &mut Value) -> String {
    let Some(ready) = input.get_mut("ready").and_then(Value::as_object_mut) else { return String::new() };
    let Some(port) = ready.remove("port").filter(Value::is_number) else { return String::new() };
    let address =
        format!("/dev/tcp/{}/{port}", ready.get("host").and_then(Value::as_str).unwrap_or("127.0.0.1"));
    let log = ready.get("log").and_then(Value::as_str).unwrap_or_default();
    let both = format!(r"^(?=[\s\S]*{PORT_IS_OPEN})[\s\S]*?(?:{log})");
    ready.insert("log".into(), both.into());
    let connects = format!("(: <{}) 2>/dev/null", quoted(address));
    format!("(until {connects}; do kill -0 $$ 2>/dev/null || exit; sleep 0.1; done; echo {PORT_IS_OPEN}) & ")
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn quoted(text: impl AsRef<str>) -> String {
    format!("'{}'", text.as_ref().replace('\'', r"'\''"))
}

fn quoted_path(path: &Path) -> String {
    quoted(path.to_string_lossy())
}
