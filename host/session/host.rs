//! What one call's snippet reaches: the sandbox's [`Host`], routed to the browser, the models and the session.
//!
//! Invariant: no failure reaches the guest with a configured secret in it.

use std::future::{pending, ready};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::watch;

use super::Shared;
use super::images::Displayed;
use super::logs::Logs;
use crate::browser::{CallFiles, Scope};
use crate::outcome::LogLevel;
use crate::protocol::context::{BrowserOrigin, ContextInfo, TabInfo, WorkerInfo};
use crate::protocol::network::{Exchange, RequestId, RouteChange};
use crate::protocol::page::FrameInfo;
use crate::protocol::{self, Event, EventKind, Failure, FrameId, OpResult, OwnerId, PageId, Site};
use crate::sandbox::{Host, Operation};
use crate::{ai, trace};

const MAX_STATE_BYTES: usize = 4 << 20;

/// What a snippet leaves on the host as it goes, and so also when it is stopped.
#[derive(Default)]
pub(super) struct Output {
    pub(super) logs: Logs,
    pub(super) images: Displayed,
}

pub(super) struct CallHost {
    session: Arc<Shared>,
    scope: Option<Scope>,
    models: ai::ModelCall,
    /// A scope has its own, whose quota `path` options share.
    files_without_browser: Arc<CallFiles>,
    output: Mutex<Output>,
    recording: Option<trace::Recording>,
    progress: Option<watch::Sender<Option<Site>>>,
}

impl CallHost {
    pub(super) fn new(
        session: Arc<Shared>,
        scope: Option<Scope>,
        recording: Option<trace::Recording>,
        progress: Option<watch::Sender<Option<Site>>>,
    ) -> Self {
        if let (Some(scope), Some(_)) = (&scope, &recording) {
            scope.watch_passwords();
        }
        let models = session.models.begin_call(scope.clone());
        let files_without_browser = Arc::new(CallFiles::new(session.settings.files.clone()));
        Self { session, scope, models, files_without_browser, output: Mutex::default(), recording, progress }
    }

    pub(super) fn logs(&self) -> Logs {
        self.output.lock().logs.clone()
    }

    pub(super) fn take_output(&self) -> Output {
        let mut output = std::mem::take(&mut *self.output.lock());
        output.logs.append(std::mem::take(&mut self.session.handler_logs.lock()));
        output
    }

    pub(super) fn note_typed_passwords(&self) {
        if let (Some(scope), Some(recording)) = (&self.scope, &self.recording) {
            recording.hide(scope.typed_passwords());
        }
    }

    fn route(&self, operation: Operation) -> BoxFuture<'static, OpResult> {
        match (operation, &self.scope) {
            (Operation::Browser { operation, timeout }, Some(scope)) => scope.start(operation, timeout),
            (Operation::Browser { .. }, None) => ready(Err(no_browser())).boxed(),
            (Operation::Model(operation), _) => self.models.start(operation),
            (Operation::CallFunction(call), _) => self.session.settings.functions.call(call),
            (Operation::Totp(name), _) => {
                ready(self.session.settings.vault.current_code(&name).map(protocol::Outcome::Text)).boxed()
            }
            (Operation::File(operation), Some(scope)) => {
                let scope = scope.clone();
                async move { scope.files().serve(operation).await }.boxed()
            }
            (Operation::File(operation), None) => {
                let files = self.files_without_browser.clone();
                async move { files.serve(operation).await }.boxed()
            }
            // Taken now, so that a `display` with no `await` counts.
            (Operation::Display(bytes), _) => {
                ready(self.output.lock().images.add(bytes).map(|()| protocol::Outcome::Done)).boxed()
            }
        }
    }
}

fn no_browser() -> Failure {
    Failure::other("this session has no browser")
}

/// What the hosts of calls and of parked instances share.
impl Shared {
    pub(super) fn redact(&self, failure: Failure) -> Failure {
        Failure { message: self.settings.secrets.remove_from(&failure.message).into_owned(), ..failure }
    }

    /// False once `logs` are full.
    pub(super) fn log(&self, logs: &mut Logs, level: protocol::session::LogLevel, text: &str) -> bool {
        let level = match level {
            protocol::session::LogLevel::Log => LogLevel::Log,
            protocol::session::LogLevel::Warn => LogLevel::Warn,
            protocol::session::LogLevel::Error => LogLevel::Error,
        };
        if !logs.is_cut() {
            logs.push(level, &self.settings.secrets.remove_from(text));
        }
        !logs.is_cut()
    }

    pub(super) fn load_state(&self) -> String {
        self.state.lock().as_deref().unwrap_or("{}").to_owned()
    }
}

impl Host for CallHost {
    fn start(&self, operation: Operation, site: &Site) -> BoxFuture<'static, OpResult> {
        // A site with no name is the API's own housekeeping.
        if let Some(progress) = self.progress.as_ref().filter(|_| !site.api.is_empty()) {
            progress.send_replace(Some(site.clone()));
        }
        let step = self.recording.as_ref().map(|recording| recording.step(&operation, site));
        let session = self.session.clone();
        let result = self.route(operation).map_err(move |failure| session.redact(failure));
        match step {
            Some(step) => result.inspect(|result| step.end(result)).boxed(),
            None => result.boxed(),
        }
    }

    fn listen(&self, kind: EventKind, owner: OwnerId, enabled: bool) {
        if let Some(scope) = &self.scope {
            scope.listen(kind, owner, enabled);
        }
    }

    fn change_routes(&self, change: RouteChange) -> Result<(), Failure> {
        self.scope
            .as_ref()
            .ok_or_else(no_browser)?
            .change_routes(change)
            .map_err(|failure| self.session.redact(failure))
    }

    fn try_event(&self) -> Option<Event> {
        self.scope.as_ref()?.try_event()
    }

    fn event_ready(&self) -> BoxFuture<'_, ()> {
        self.scope.as_ref().map_or_else(|| pending().boxed(), |scope| scope.event_ready().boxed())
    }

    fn contexts(&self) -> Vec<ContextInfo> {
        self.scope.as_ref().map(Scope::contexts).unwrap_or_default()
    }

    fn tabs(&self) -> Vec<TabInfo> {
        self.scope.as_ref().map(Scope::tabs).unwrap_or_default()
    }

    fn frames(&self, page: PageId) -> Vec<FrameInfo> {
        self.scope.as_ref().map(|scope| scope.frames(page)).unwrap_or_default()
    }

    fn frame_info(&self, frame: FrameId) -> Option<FrameInfo> {
        self.scope.as_ref()?.frame_info(frame)
    }

    fn workers(&self, owner: OwnerId) -> BoxFuture<'_, Vec<WorkerInfo>> {
        let Some(scope) = &self.scope else { return ready(Vec::new()).boxed() };
        scope.ask_for_service_workers(owner);
        scope.workers(owner).boxed()
    }

    fn origin(&self) -> Option<BrowserOrigin> {
        self.scope.as_ref().map(Scope::origin)
    }

    fn lookup(&self, request: RequestId) -> Option<Exchange> {
        self.scope.as_ref()?.lookup_request(request)
    }

    fn intl(&self, request: String) -> BoxFuture<'_, Result<String, Failure>> {
        async move { self.scope.as_ref().ok_or_else(no_browser)?.intl(request).await }.boxed()
    }

    fn log(&self, level: protocol::session::LogLevel, text: String) -> bool {
        self.session.log(&mut self.output.lock().logs, level, &text)
    }

    fn notice(&self, text: String) {
        self.session.notices.push(self.session.settings.secrets.remove_from(&text));
    }

    fn load_state(&self) -> String {
        self.session.load_state()
    }

    fn store_state(&self, state: String) -> Result<(), Failure> {
        if state.len() > MAX_STATE_BYTES {
            return Err(Failure::policy(format!(
                "`state` is {} bytes of JSON, over the limit of {MAX_STATE_BYTES}, so this call's changes to it were not kept",
                state.len()
            )));
        }
        // Anything else would break `state` for every later call.
        if !state.starts_with('{') || serde_json::from_str::<&RawValue>(&state).is_err() {
            return Err(Failure::bad_argument("`state` must convert to a JSON object, so its changes were not kept"));
        }
        *self.session.state.lock() = Some(state);
        Ok(())
    }
}
