//! What a call holds of the browser: its handles, listeners and operations, and the clean-up after them.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::worker_scripts::WorkerScripts;
use super::{PageState, context_ops, page_ops, page_state, sync_interception, worker_ops};
use crate::browser::attach::service_workers;
use crate::browser::context::{CallFiles, Context, downloads, intl};
use crate::browser::deadline::Deadline;
use crate::browser::element::ElementScope;
use crate::browser::model::routes::RouteOwner;
use crate::browser::model::{CALL_GROUP, Frame, Listeners, Tab};
use crate::browser::network::FetchQuota;
use crate::browser::page::{CallState, bindings, dialogs, navigation};
use crate::browser::process::remote;
use crate::browser::{element, input, network};
use crate::cdp::runtime::ReleaseObjectGroupParams;
use crate::protocol::context::{BrowserOrigin, ContextInfo, TabInfo, WorkerInfo};
use crate::protocol::network::Operation as NetworkOperation;
use crate::protocol::network::RouteChange;
use crate::protocol::page::FrameInfo;
use crate::protocol::{
    BrowserOperation, Event, EventKind, Failure, FrameId, Millis, Notices, OpResult, OwnerId, PageId,
};

/// A busy page gets its keys back when it wakes.
const RELEASE_LIMIT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Scope(Arc<ScopeState>);

pub(crate) struct ScopeState {
    pub(super) call: Arc<CallState>,
    pub(super) elements: ElementScope,
    listeners: Arc<Listeners>,
    pub(super) route_owner: Arc<RouteOwner>,
    pub(super) fetches: FetchQuota,
    pub(super) worker_scripts: WorkerScripts,
    used_tabs: Mutex<HashMap<PageId, Arc<Tab>>>,
    /// Operations begun, less those that turned out to be plain evaluations.
    other_operations: AtomicUsize,
    page: TabInfo,
}

impl Deref for Scope {
    type Target = ScopeState;

    fn deref(&self) -> &ScopeState {
        &self.0
    }
}

impl Scope {
    pub(in crate::browser) fn begin(context: Arc<Context>, tab: &Tab) -> Self {
        let scope = Self::unconnected(context, tab.info(), None);
        scope.context().sink.connect(&scope.listeners, &scope.call.handles);
        // The page wakes while the guest starts.
        tab.probe(&tab.session);
        scope
    }

    /// A scope that hears no events.
    pub(super) fn unconnected(context: Arc<Context>, page: TabInfo, route_owner: Option<Arc<RouteOwner>>) -> Self {
        let listeners = Arc::new(Listeners::new(context.notices.clone()));
        let route_owner = route_owner.unwrap_or_else(|| RouteOwner::new(&listeners, context.notices.clone()));
        let call = Arc::new(CallState::new(context));
        Self(Arc::new(ScopeState {
            elements: ElementScope::new(call.clone()),
            call,
            listeners,
            route_owner,
            fetches: Default::default(),
            worker_scripts: Default::default(),
            used_tabs: Default::default(),
            other_operations: Default::default(),
            page,
        }))
    }

    pub(super) fn context(&self) -> &Context {
        &self.call.context
    }

    /// The tab that the snippet gets as `page`.
    pub(crate) fn page(&self) -> &TabInfo {
        &self.page
    }

    pub(crate) fn origin(&self) -> BrowserOrigin {
        self.context().browser.origin
    }

    pub(crate) fn hosted_session(&self) -> Option<remote::HostedSession> {
        self.context().browser.hosted.clone()
    }

    pub(crate) fn files(&self) -> &CallFiles {
        &self.call.files
    }

    pub(crate) fn notices(&self) -> &Notices {
        self.call.notices()
    }

    pub(crate) fn contexts(&self) -> Vec<ContextInfo> {
        self.context().context_infos()
    }

    pub(crate) fn tabs(&self) -> Vec<TabInfo> {
        self.context().visible_tabs().iter().map(|tab| tab.info()).collect()
    }

    pub(crate) fn frames(&self, page: PageId) -> Vec<FrameInfo> {
        self.call.tab(page).map(|tab| tab.frames().iter().filter_map(Frame::info).collect()).unwrap_or_default()
    }

    pub(crate) fn frame_info(&self, frame: FrameId) -> Option<FrameInfo> {
        self.call.frame(frame).ok()?.info()
    }

    pub(crate) async fn workers(&self, owner: OwnerId) -> Vec<WorkerInfo> {
        worker_ops::list(self.context(), owner).await
    }

    pub(crate) fn ask_for_service_workers(&self, owner: OwnerId) {
        worker_ops::ask_for_service_workers(self.context(), owner);
    }

    pub(crate) fn lookup_request(&self, request: u32) -> Option<crate::protocol::network::Exchange> {
        network::lookup(self.context(), request)
    }

    /// Raw keyboard input names no element, so knowing where it goes costs a round trip. This asks for that.
    pub(crate) fn watch_passwords(&self) {
        self.elements.watch_passwords();
    }

    pub(crate) fn typed_passwords(&self) -> Vec<String> {
        self.elements.typed_passwords()
    }

    /// Dropping the future stops the operation.
    pub(crate) fn start(&self, op: BrowserOperation, timeout: Millis) -> BoxFuture<'static, OpResult> {
        let scope = self.clone();
        let deadline = Deadline::after(timeout);
        self.other_operations.fetch_add(1, Ordering::Relaxed);
        async move {
            let ScopeState { call, elements, fetches, .. } = &*scope;
            match op {
                BrowserOperation::Page(frame, op) => page_ops::run(&scope, frame, op, deadline).boxed().await,
                BrowserOperation::Element(locator, op) => {
                    let frame = call.frame(locator.frame)?;
                    scope.in_page(&frame, element::run(elements, locator, op, deadline).boxed()).await
                }
                BrowserOperation::Context(id, op) => context_ops::run(call, id, op, deadline).boxed().await,
                BrowserOperation::Network(op) => {
                    if matches!(op, NetworkOperation::SyncRoutes) {
                        service_workers::wait_until_in_force(&call.context).await;
                    }
                    // The page's process holds a response's body.
                    let holder = if let NetworkOperation::Body(request) = op { scope.frame_of(request) } else { None };
                    let operation =
                        network::run(&call.context, &call.files, fetches, &scope.route_owner, op, deadline).boxed();
                    match holder {
                        Some(frame) => scope.in_page(&frame, operation).await,
                        None => operation.await,
                    }
                }
            }
        }
        .boxed()
    }

    fn frame_of(&self, request: u32) -> Option<Frame> {
        let frame = self.context().all_tabs().iter().find_map(|tab| tab.state().network.get(request)?.request.frame)?;
        self.call.frame(frame).ok()
    }

    /// Runs an operation that needs `frame` to answer.
    pub(super) async fn in_page(&self, frame: &Frame, operation: impl Future<Output = OpResult>) -> OpResult {
        self.used_tabs.lock().entry(frame.tab.id).or_insert_with(|| frame.tab.clone());
        downloads::note_use(self.context(), frame.tab.id);
        self.call.hangs.run(frame, operation).await
    }

    /// For a script in `page` that gave a copy of its value. It leaves no reference behind, and the page has sent
    /// its news ahead of the answer.
    pub(super) fn note_plain_evaluation(&self) {
        self.other_operations.fetch_sub(1, Ordering::Relaxed);
    }

    pub(crate) fn listen(&self, kind: EventKind, owner: OwnerId, enabled: bool) {
        if (enabled && !self.context().owner_ids().contains(&owner)) || !self.listeners.set(kind, owner, enabled) {
            return;
        }
        match kind {
            EventKind::FileChooser => sync_interception(self.context()),
            EventKind::ServiceWorkerOpened => self.ask_for_service_workers(owner),
            EventKind::Download => downloads::sync_folder(self.context()),
            _ => {}
        }
    }

    pub(crate) fn change_routes(&self, change: RouteChange) -> Result<(), Failure> {
        network::routing::change(self.context(), &self.route_owner, change)
    }

    /// For an instance that will not be woken again. Whatever routes it has left abort what they match.
    pub(crate) fn end_handlers(&self) {
        network::routing::end_handlers(self.context(), &self.route_owner);
    }

    pub(crate) fn try_event(&self) -> Option<Event> {
        self.listeners.pop().or_else(|| self.route_owner.parked_events.pop())
    }

    /// Resolves once `try_event` has something to give.
    pub(crate) async fn event_ready(&self) {
        tokio::select! {
            () = self.listeners.ready() => {}
            () = self.route_owner.parked_events.ready() => {}
        }
    }

    /// Answers a request of the guest's `Intl` from the browser's own.
    pub(crate) async fn intl(&self, request: String) -> Result<String, Failure> {
        intl::answer(self.context(), request).await
    }

    /// Waits, for a few seconds at most, until the tab has stopped loading things.
    pub(crate) async fn wait_for_quiet_network(&self, page: PageId) {
        if let Ok(tab) = self.call.tab(page) {
            network::wait_for_quiet(&tab).await;
        }
    }

    pub(crate) fn last_known_page(&self) -> Option<PageState> {
        page_state::last_known(self.context())
    }

    /// Whether the active tab is known not to answer.
    pub(crate) fn is_page_busy(&self) -> bool {
        self.context().active_tab().is_some_and(|tab| page_state::busy_for(self.context(), &tab).is_some())
    }

    /// Releases what the call held, and gives the `page` of its result.
    ///
    /// Call it after the operations have been dropped. `cut_short` says that a deadline or a cancellation ended the call.
    pub(crate) async fn finish(&self, cut_short: bool) -> Option<PageState> {
        let context = self.context();
        context.contexts().iter().for_each(|context| bindings::end_call(context));
        context.sink.disconnect();
        let tabs = context.all_requesters();
        context.sink.keep_pages(|page| tabs.iter().any(|tab| tab.id == page));
        downloads::end_call(context);
        for tab in tabs {
            dialogs::dismiss_open(context, &tab);
            tab.state().network.forget_unreachable();
        }
        sync_interception(context);

        let used: Vec<_> = self.used_tabs.lock().values().filter(|tab| !tab.is_closed()).cloned().collect();
        navigation::stop_abandoned(&self.call);
        if cut_short {
            used.iter().for_each(|tab| navigation::stop_unanswered(context, tab));
        }
        let release = async {
            for tab in &used {
                input::release_all(tab).await;
            }
            element::finish(&self.elements).await;
        };
        let has_only_evaluated = self.other_operations.load(Ordering::Relaxed) == 0;
        let read_page = async {
            self.call.hangs.end_call(cut_short).await;
            page_state::read(context, has_only_evaluated).await
        };
        let free_workers = worker_ops::end_call(self);
        let (_, (), state) = tokio::join!(tokio::time::timeout(RELEASE_LIMIT, release), free_workers, read_page);
        if !has_only_evaluated || !self.call.handles.is_empty() {
            for session in used.iter().flat_map(|tab| tab.document_sessions()) {
                session.fire(ReleaseObjectGroupParams::new(CALL_GROUP));
            }
        }
        state
    }
}
