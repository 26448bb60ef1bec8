//! The model filesystem: a few files in one folder, and what each kind of call does to them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use realm_core::Code;
use serde_json::{Value, json};

use crate::writer::{bare, edit, read, shell, write};

type Name = &'static str;

pub type Files = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub enum Op {
    Write(Name, &'static str),
    Read(Name),
    /// Replaces `one` with `two`.
    Edit(Name),
    List,
    Append(Name),
    Print(Name),
    Remove(Name),
    Escape,
    Credential,
    Malformed,
}

pub fn ops() -> impl Strategy<Value = Op> {
    let name = || select(&["a.txt", "b.txt"][..]);
    prop_oneof![
        5 => (name(), select(&["one\n", "two\n", ""][..])).prop_map(|(name, text)| Op::Write(name, text)),
        2 => name().prop_map(Op::Read),
        2 => name().prop_map(Op::Edit),
        2 => name().prop_map(Op::Append),
        2 => name().prop_map(Op::Print),
        1 => name().prop_map(Op::Remove),
        3 => select(vec![Op::List, Op::Escape, Op::Credential, Op::Malformed]),
    ]
}

impl Op {
    pub fn call(&self) -> Value {
        match *self {
            Self::Write(name, text) => write(name, text),
            Self::Read(name) => read(name),
            Self::Edit(name) => edit(name, "one", "two"),
            Self::List => bare("list"),
            Self::Append(name) => shell(&format!("echo one >> {name}")),
            Self::Print(name) => shell(&format!("cat {name} 2> /dev/null")),
            Self::Remove(name) => shell(&format!("rm {name} 2> /dev/null")),
            Self::Escape => write("../outside.txt", ""),
            Self::Credential => write(".env", ""),
            Self::Malformed => json!({"read": {"file": "a.txt"}}),
        }
    }

    /// What a call that the guard lets through does, and the fields of its reply that can be foretold.
    pub fn apply(&self, files: &mut Files) -> Result<Value, Code> {
        let exited =
            |succeeded: bool, stdout: &str| json!({"exitCode": u8::from(!succeeded), "stdout": stdout});
        Ok(match *self {
            Self::Write(name, text) => {
                files.insert(name.into(), text.into());
                json!({"bytes": text.len()})
            }
            Self::Read(name) => json!({"content": files.get(name).ok_or(Code::NotFound)?}),
            Self::Edit(name) => {
                let text = files.get_mut(name).ok_or(Code::NotFound)?;
                (text.matches("one").count() == 1).then_some(()).ok_or(Code::EditMismatch)?;
                *text = text.replace("one", "two");
                json!({"bytes": text.len()})
            }
            Self::List => {
                json!({"entries": Vec::from_iter(files.keys().map(|name| json!({"path": name, "kind": "file"})))})
            }
            Self::Append(name) => {
                files.entry(name.into()).or_default().push_str("one\n");
                exited(true, "")
            }
            Self::Print(name) => exited(files.contains_key(name), files.get(name).map_or("", String::as_str)),
            Self::Remove(name) => exited(files.remove(name).is_some(), ""),
            Self::Escape => return Err(Code::PathEscape),
            Self::Credential => return Err(Code::CredentialPathDenied),
            Self::Malformed => return Err(Code::SchemaInvalid),
        })
    }
}
