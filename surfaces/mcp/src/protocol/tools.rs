//! Lists the tools, and turns a call of one into a call of the session.

use std::convert::Infallible;

use realm_core::{Class, Outcome, Tool, selection};
use realm_engine::{Asker, Progress, Session};
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ServerCapabilities, ServerConfig,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use schemars::Schema;
use serde_json::Value;
use tokio::sync::watch;

use super::codec;
use super::elicit::Elicitation;
use crate::progress::{Report, Reports};

pub struct Tools {
    pub session: Session,
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("realm", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params("unknown cursor: the tools fit on one page", None));
        }
        Ok(ListToolsResult::with_all_items(
            Tool::ALL.map(describe).into_iter().chain([describe_selection()]).collect(),
        ))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let names = [&Tool::ALL.map(Tool::name)[..], &[selection::TOOL]].concat();
        if !names.contains(&&*request.name) {
            let message = format!("unknown tool {:.64?}; the tools are {}", request.name, names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        }
        let elicitation = Elicitation::of(&mut request, &context);
        let arguments = request.arguments.unwrap_or_default();
        let answering = async {
            if request.name == selection::TOOL {
                let root = self.session.layout().workspace.clone();
                return codec::tool_result(&self.session.select(root, &arguments.into()).await.into());
            }
            let call = Value::from_iter([(request.name, arguments)]);
            let Some(elicitation) = elicitation else {
                return codec::tool_result(&self.call(call, None, &context).await);
            };
            let (asker, asked) = Asker::new();
            tokio::select! {
                biased;
                outcome = self.call(call, Some(asker), &context) => codec::tool_result(&outcome),
                question = elicitation.serve(asked) => Ok(question.into()),
            }
        };
        // rmcp only signals a cancellation. Dropping the call is what ends its processes.
        let result = context.ct.run_until_cancelled(answering).await;
        // rmcp sends no reply to a cancelled request, so this error is never seen.
        let result = result.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        result.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

impl Tools {
    async fn call(&self, call: Value, asker: Option<Asker>, context: &RequestContext<RoleServer>) -> Outcome {
        let Some(token) = context.meta.get_progress_token() else {
            return self.session.call_asking(call, None, asker).await;
        };
        let (progress, watched) = watch::channel(Progress::default());
        tokio::select! {
            biased;
            outcome = self.session.call_asking(call, Some(Progress::listener(progress)), asker) => outcome,
            never = report(Reports::new(watched), token, &context.peer) => match never {},
        }
    }
}

async fn report(mut reports: Reports, token: ProgressToken, client: &Peer<RoleServer>) -> Infallible {
    loop {
        let Report { seconds, message } = reports.next().await;
        let report = ProgressNotificationParam::new(token.clone(), seconds).with_message(message);
        // A lost report is no reason to end the call.
        let _ = client.notify_progress(report).await;
    }
}

fn describe(tool: Tool) -> model::Tool {
    let class = tool.class();
    let alters_files = matches!(class, Class::Command | Class::Change);
    let annotations = ToolAnnotations::new()
        .read_only(class == Class::Observe)
        .destructive(alters_files)
        .idempotent(!alters_files)
        .open_world(class == Class::Command);
    model::Tool::new(tool.name(), tool.description(), members(tool.input_schema()))
        .with_raw_output_schema(members(tool.output_schema()).into())
        .with_annotations(annotations)
}

fn describe_selection() -> model::Tool {
    let annotations =
        ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    model::Tool::new(selection::TOOL, selection::DESCRIPTION, members(selection::input_schema()))
        .with_raw_output_schema(members(selection::output_schema()).into())
        .with_annotations(annotations)
}

fn members(mut schema: Schema) -> JsonObject {
    std::mem::take(schema.ensure_object())
}
