//! The instruction gate in OMP: `/policy`, what the status shows, and the gate's way to the user and the model.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use napi::bindgen_prelude::{FnArgs, Promise};
use napi::threadsafe_function::ThreadsafeFunction;
use napi_derive::napi;
use realm_engine::rules::{Conversation, Host, PolicyCommand, report};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::slash::{Completion, Notice};
use crate::view::printable_lines;
use crate::{Realm, parse, refused};

type Request = FnArgs<(String, String)>;

/// Takes what is wanted and its text. Does not keep OMP running.
type Serve = ThreadsafeFunction<Request, Promise<Option<String>>, Request, napi::Status, false, true>;

struct Shim(Serve);

/// The project's rules
#[derive(Parser)]
#[command(name = "/policy", no_binary_name = true, color = clap::ColorChoice::Never)]
struct Line {
    #[command(subcommand)]
    command: Option<PolicyCommand>,
}

#[napi(object)]
pub struct RulesView {
    /// The status item, if there is to be one.
    pub status: Option<String>,
    pub shows_feedback: bool,
    /// For `bash.patterns`.
    pub patterns: Vec<Value>,
}

#[napi(catch_unwind)]
pub fn complete_policy(start: String) -> Vec<Completion> {
    let (mut completions, line) = (Vec::new(), Line::command());
    for command in line.get_subcommands().filter(|it| it.get_name() != "check") {
        let (name, about) =
            (command.get_name(), command.get_about().map(ToString::to_string).unwrap_or_default());
        let values = command
            .get_positionals()
            .flat_map(|it| it.get_possible_values())
            .map(|it| it.get_name().to_owned());
        let further = values.chain(command.get_subcommands().map(|it| it.get_name().to_owned()));
        let lines = [name.to_owned()]
            .into_iter()
            .chain(further.filter(|_| start.contains(' ')).map(|it| format!("{name} {it}")));
        let matching = lines.filter(|it| it.starts_with(&start) && *it != start);
        completions.extend(matching.map(|it| Completion {
            value: it.clone(),
            label: it,
            description: about.clone(),
        }));
    }
    completions
}

/// Throws if it cannot be a key.
#[napi(catch_unwind)]
pub fn check_key(key: String) -> napi::Result<()> {
    realm_engine::rules::check_key(&key).map_err(napi::Error::from_reason)
}

#[napi]
impl Realm {
    #[napi(catch_unwind)]
    pub fn serve_gate(&self, serve: Serve) {
        self.session.set_host(Shim(serve));
    }

    /// Takes the plugin's settings, and onboards if need be.
    #[napi(catch_unwind)]
    pub async fn rules(&self, settings: String) -> napi::Result<RulesView> {
        self.session.set_rule_settings(parse(&settings)?);
        let settings = self.session.rule_settings().map_err(|it| refused(&it))?;
        let snapshot = self.session.rules().await.map_err(|it| refused(&it))?;
        let problems = report::problems(&snapshot).count();
        let flag = if problems == 0 { "" } else { "; a file is not in force, see /policy" };
        let is_shown = settings.show_status && !snapshot.sources.is_empty();
        Ok(RulesView {
            status: is_shown.then(|| format!("policy: {}{flag}", report::summary(&snapshot))),
            shows_feedback: settings.show_violation_feedback,
            patterns: report::bash_patterns(&snapshot),
        })
    }

    #[napi(catch_unwind)]
    pub async fn policy(&self, line: String, cwd: String) -> Notice {
        if self.session.is_behind_door() {
            return crate::outside::run(&self.session, &format!("policy {line}")).await;
        }
        let said = match Line::try_parse_from(line.split_whitespace())
            .map(|it| it.command.unwrap_or_default())
        {
            Ok(PolicyCommand::Check) => Err("`check` reads standard input; use `realm policy check`".into()),
            Ok(command) => command
                .run(&self.session, &PathBuf::from(cwd))
                .await
                .map(|it| it.text)
                .map_err(|it| it.to_string()),
            Err(error) => Err(error.to_string()),
        };
        match said {
            Ok(text) => Notice::new(text, true),
            Err(text) => Notice::new(printable_lines(&text), false),
        }
    }

    #[napi(catch_unwind)]
    pub async fn work_left(&self, is_repeat: bool) -> Option<String> {
        self.session.work_left(is_repeat).await
    }
}

impl Shim {
    fn request(&self, wanted: &str, text: &str) -> napi::Result<Option<String>> {
        let request = (wanted.to_owned(), text.to_owned()).into();
        Handle::current().block_on(async { self.0.call_async(request).await?.await })
    }
}

impl Host for Shim {
    fn confirm(&self, question: &str) -> Option<bool> {
        self.request("confirm", question).ok()?.map(|answer| answer == "yes")
    }

    fn credential(&self) -> Option<String> {
        self.request("credential", "").ok()?
    }

    fn conversation(&self) -> Option<Conversation> {
        serde_json::from_str(&self.request("conversation", "").ok()??).ok()
    }

    fn complete(&self, prompt: &str) -> Result<String, String> {
        let reply = self
            .request("complete", prompt)
            .map_err(|error| format!("the session's model failed: {}", error.reason))?;
        reply.ok_or_else(|| "the session has no model".into())
    }

    fn command(&self) -> &'static str {
        "/policy"
    }
}
