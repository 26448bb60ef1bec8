//! What a call of one of OMP's tools proposes, in the instruction gate's terms.

use realm_engine::rules::{Action, Proposal};
use realm_engine::{Layout, Needs};
use serde_json::json;

use crate::call::{Call, texts};
use crate::class::Class;

/// `None` for a write that only starts another tool, whose own call follows.
pub fn of(call: &Call, needs: &Needs, layout: &Layout) -> Option<Proposal> {
    let class = call.class();
    if (class == Class::Write && needs.only_observes()) || needs.refusal.is_some() {
        return None;
    }
    let given =
        (!call.text("cwd").is_empty()).then(|| call.targets(layout).files(call.text("cwd")).pop()).flatten();
    let cwd = given.unwrap_or_else(|| call.cwd.clone());
    let variables = call.input["env"].as_object().into_iter().flatten();
    let variables =
        variables.map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().into())).collect();
    let program = |argv: Vec<&str>, variables| {
        let argv = argv.into_iter().map(String::from).collect();
        vec![Action::Argv { argv, stdin: String::new(), cwd: cwd.clone(), variables }]
    };
    let actions = match class {
        Class::Shell => {
            vec![Action::Script { script: call.text("command").into(), cwd: cwd.clone(), variables }]
        }
        Class::Hub if call.text("op") == "start" => program(
            [call.text("application")].into_iter().chain(texts(&call.input["args"])).collect(),
            variables,
        ),
        // A rule against running `python` is not about this tool.
        Class::Eval if call.text("language") == "py" => {
            program(vec!["python-eval", "-c", call.text("code")], variables)
        }
        Class::List => Vec::new(),
        _ => {
            let content = (class == Class::Write && !call.text("path").starts_with("xd://"))
                .then(|| call.text("content").to_owned());
            let reads = needs
                .reads
                .iter()
                .filter(|_| class != Class::Rewrite)
                .map(|path| Action::Read { path: path.clone() });
            reads
                .chain(
                    needs
                        .writes
                        .iter()
                        .map(|(path, _)| Action::Write { path: path.clone(), content: content.clone() }),
                )
                .collect()
        }
    };
    // `i` is the model's remark on its intent, which a retry need not repeat.
    let mut input = call.input.as_object().cloned().unwrap_or_default();
    input.remove("i");
    let mut proposal = Proposal::new(&call.tool, json!(input), cwd, actions);
    proposal.call.is_preview = class == Class::Edit;
    Some(proposal)
}
