//! `code_execute`: lists the tool, hands its calls to a session and words the outcome as an MCP result.
//!
//! Invariant: every request is answered, even if the code below this module panics.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorCode, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{Peer, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::description::describe;
use super::input::{Input, Request};
use super::schema;
use crate::protocol::Site;
use crate::{Call, CallError, Outcome, Reservation, Session};

const NAME: &str = "code_execute";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

static DEFINITION: LazyLock<model::Tool> = LazyLock::new(|| {
    model::Tool::new(NAME, "", schema::input::<Input>())
        .with_title("Execute Stagehand V4 code")
        .with_raw_output_schema(schema::output::<Outcome>())
});

/// A place in a session's queue, taken when a request arrives and carried in its extensions.
///
/// rmcp gives each request a task of its own, so handlers start in no particular order.
#[derive(Clone)]
pub(crate) struct SharedReservation(Arc<Mutex<Option<Reservation>>>);

impl SharedReservation {
    pub(crate) fn reserve(session: &Session) -> Self {
        Self(Arc::new(Mutex::new(Some(session.reserve()))))
    }

    fn claim(context: &RequestContext<RoleServer>) -> Option<Reservation> {
        let over_http = || context.extensions.get::<axum::http::request::Parts>()?.extensions.get::<Self>();
        context.extensions.get::<Self>().or_else(over_http)?.0.lock().take()
    }
}

type Observer = dyn Fn(Option<&Outcome>) + Send + Sync;

#[derive(Clone)]
pub(crate) struct Tool {
    session: Session,
    structured_content: bool,
    /// Cancels every call made through this value.
    stop: CancellationToken,
    observer: Option<Arc<Observer>>,
    accountant: Arc<Observer>,
    condition: Option<Shared<BoxFuture<'static, ()>>>,
}

impl Tool {
    pub(crate) fn new(session: Session, structured_content: bool, stop: CancellationToken) -> Self {
        Self {
            session,
            structured_content,
            stop,
            observer: None,
            accountant: Arc::new(|_: Option<&Outcome>| ()),
            condition: None,
        }
    }

    /// Holds a call whose turn has come until `condition` resolves. It is not polled before then.
    pub(crate) fn once(self, condition: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { condition: Some(condition.boxed().shared()), ..self }
    }

    /// Shows `observer` the outcome of each request, before the client gets it. A refused call has none.
    pub(crate) fn observed_by(self, observer: impl Fn(Option<&Outcome>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Shows `accountant` how each snippet ended or was refused, and when one becomes a job. Waits for a job do not count.
    pub(crate) fn accounted_by(self, accountant: impl Fn(Option<&Outcome>) + Send + Sync + 'static) -> Self {
        Self { accountant: Arc::new(accountant), ..self }
    }

    fn definition(&self) -> model::Tool {
        let mut tool = DEFINITION.clone();
        tool.description = Some(describe(&self.session.vault().expressions()).into());
        tool.output_schema = tool.output_schema.filter(|_| self.structured_content);
        tool
    }

    async fn call(&self, request: CallToolRequestParams, context: RequestContext<RoleServer>) -> CallToolResult {
        let outcome = self.execute(request, context).await;
        if outcome.is_err() {
            (self.accountant)(None);
        }
        if let Some(observer) = &self.observer {
            observer(outcome.as_ref().ok());
        }
        outcome.map_or_else(|fault| refusal(&fault), |outcome| self.result(&outcome))
    }

    async fn execute(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<Outcome, String> {
        let reservation = SharedReservation::claim(&context).unwrap_or_else(|| self.session.reserve());
        if request.name != NAME {
            return Err(format!("Tool {:.100} not found; the only tool is {NAME}", request.name));
        }
        let request = Input::parse(request.arguments.unwrap_or_default())
            .and_then(Input::into_request)
            .map_err(|fault| format!("Invalid arguments for tool {NAME}: {fault}"))?;

        // Parsed JSON can be many times the size of its text, and the call may have long to wait.
        let progress_token = std::mem::take(&mut context.meta).get_progress_token();
        // The client's token is watched only until it is answered, so a job outlives its request.
        let cancel = self.stop.child_token();
        if context.ct.is_cancelled() {
            cancel.cancel();
        }
        let (latest, mut running) = match request {
            Request::Run(mut call) => (Some(call.watch_progress()), self.run(reservation, call, &cancel).boxed()),
            Request::Follow { job, timeout, cancel: ends_job } => {
                drop(reservation);
                if ends_job {
                    self.session.cancel_job(&job);
                }
                (None, self.follow(job, timeout, &cancel).boxed())
            }
        };
        tokio::select! {
            outcome = &mut running => return Ok(outcome),
            () = context.ct.cancelled() => cancel.cancel(),
            never = report_progress(&context.peer, progress_token, latest) => match never {},
        }
        Ok(running.await)
    }

    async fn run(&self, reservation: Reservation, call: Call, cancel: &CancellationToken) -> Outcome {
        if let Some(condition) = self.condition.clone() {
            cancel.run_until_cancelled(reservation.hold_until(condition)).await;
        }
        let accountant = self.accountant.clone();
        let call = call.cancellation(cancel.clone()).observe_job(move |outcome| accountant(Some(outcome)));
        let outcome = reservation.execute(call).await;
        if outcome.job().is_none() {
            (self.accountant)(Some(&outcome));
        }
        outcome
    }

    /// Cancelling this ends only the wait.
    async fn follow(&self, job: String, timeout: Option<Duration>, cancel: &CancellationToken) -> Outcome {
        let waiting = async {
            if let Some(condition) = self.condition.clone() {
                condition.await;
            }
            self.session.wait_for_job(&job, timeout).await
        };
        cancel.run_until_cancelled(waiting).await.unwrap_or_else(|| CallError::aborted().into())
    }

    /// Clients read either `content` or `structuredContent`, so each holds the whole result.
    fn result(&self, outcome: &Outcome) -> CallToolResult {
        let mut content = vec![ContentBlock::text(outcome.to_string())];
        for image in outcome.images() {
            content.push(ContentBlock::image(BASE64_STANDARD.encode(&image.bytes), image.mime_type));
        }
        let mut result = CallToolResult::success(content);
        result.is_error = Some(!outcome.is_ok());
        result.structured_content = self.structured_content.then(|| outcome.to_json());
        result
    }
}

/// A tool result rather than a protocol error, so that the model reads it and can correct its call.
fn refusal(message: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(format!("MCP error {}: {message}", ErrorCode::INVALID_PARAMS.0))])
}

async fn report_progress(
    client: &Peer<RoleServer>,
    token: Option<ProgressToken>,
    latest: Option<watch::Receiver<Option<Site>>>,
) -> Infallible {
    let Some(token) = token else { return std::future::pending().await };
    let started = Instant::now();
    loop {
        sleep(PROGRESS_INTERVAL).await;
        let seconds = started.elapsed().as_secs();
        let message = match latest.as_ref().and_then(|latest| latest.borrow().clone()) {
            Some(site) => format!("{seconds} s, at {:.60} on line {}", site.api, site.line),
            None => format!("{seconds} s"),
        };
        let progress = ProgressNotificationParam::new(token.clone(), seconds as f64).with_message(message);
        // A client that has gone is noticed by the transport.
        let _ = client.notify_progress(progress).await;
    }
}

impl ServerHandler for Tool {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        (name == NAME).then(|| self.definition())
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![self.definition()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match AssertUnwindSafe(self.call(request, context)).catch_unwind().await {
            Ok(result) => Ok(result.into()),
            Err(_) => Err(ErrorData::internal_error("Wasmwright failed on this call; its log has the details", None)),
        }
    }
}
