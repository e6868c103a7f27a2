//! One call's use of the browser: its handles, listeners and operations, and the clean-up after them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::deadline::Deadline;
use super::frame::Frame;
use super::handles::Handles;
use super::instance::Browser;
use super::listeners::Listeners;
use super::page_state::{self, PageState};
use super::recovery::{self, Watch};
use super::tab::{TAB_CLOSED, Tab};
use super::unfinished::{self, Unfinished};
use super::world::CALL_GROUP;
use super::{bindings, context_ops, dialogs, downloads, element, fetch, files, input, network, page_ops, utility};
use crate::cdp::runtime::ReleaseObjectGroupParams;
use crate::protocol::context::{BrowserOrigin, TabInfo};
use crate::protocol::page::FrameInfo;
use crate::protocol::{BrowserOperation, Event, EventKind, Failure, FrameId, Millis, Notices, OpResult, PageId};

#[derive(Clone)]
pub(crate) struct Scope(Arc<Call>);

pub(crate) struct Call {
    pub(super) browser: Arc<Browser>,
    pub(super) handles: Handles,
    pub(super) listeners: Listeners,
    pub(super) element: element::CallState,
    pub(super) bindings: bindings::Pending,
    pub(super) files: files::Quota,
    pub(super) fetches: fetch::Quota,
    pub(super) watch: Watch,
    pub(super) unfinished: Unfinished,
    /// Operations begun, less those that turned out to be plain evaluations.
    other_operations: AtomicUsize,
    page: TabInfo,
}

impl Deref for Scope {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.0
    }
}

impl Scope {
    pub(super) fn begin(browser: Arc<Browser>, tab: &Tab) -> Self {
        let call = Arc::new(Call {
            handles: Handles::new(browser.ids.clone()),
            listeners: Listeners::new(browser.notices.clone()),
            element: Default::default(),
            bindings: Default::default(),
            files: Default::default(),
            fetches: Default::default(),
            watch: Default::default(),
            unfinished: Default::default(),
            other_operations: Default::default(),
            page: tab.info(),
            browser,
        });
        call.browser.set_call(Arc::downgrade(&call));
        // The page wakes while the guest starts.
        call.watch.begin(tab);
        Self(call)
    }

    /// The tab that the snippet gets as `page`.
    pub(crate) fn page(&self) -> &TabInfo {
        &self.page
    }

    pub(crate) fn origin(&self) -> BrowserOrigin {
        self.browser.origin
    }

    pub(crate) fn hosted_session(&self) -> Option<super::remote::HostedSession> {
        self.browser.hosted.clone()
    }

    pub(crate) fn notices(&self) -> &Notices {
        &self.browser.notices
    }

    pub(crate) fn tabs(&self) -> Vec<TabInfo> {
        self.browser.visible_tabs().iter().map(|tab| tab.info()).collect()
    }

    pub(crate) fn frames(&self, page: PageId) -> Vec<FrameInfo> {
        self.tab(page).map(|tab| tab.frames().iter().filter_map(Frame::info).collect()).unwrap_or_default()
    }

    pub(crate) fn frame_info(&self, frame: FrameId) -> Option<FrameInfo> {
        self.frame(frame).ok()?.info()
    }

    pub(crate) fn lookup_request(&self, request: u32) -> Option<crate::protocol::network::Exchange> {
        network::lookup(&self.browser, request)
    }

    pub(super) fn tab(&self, page: PageId) -> Result<Arc<Tab>, Failure> {
        self.browser.tab(page).ok_or_else(|| self.missing(TAB_CLOSED))
    }

    pub(super) fn frame(&self, id: FrameId) -> Result<Frame, Failure> {
        let tab = self.browser.tabs().into_iter().find(|tab| tab.state().frames.get(id).is_some());
        tab.map(|tab| Frame { tab, id }).ok_or_else(|| self.missing("the tab has been closed, or the frame detached"))
    }

    fn missing(&self, reason: &str) -> Failure {
        Failure::other(self.browser.connection.ended().as_deref().unwrap_or(reason))
    }

    /// Dropping the future stops the operation.
    pub(crate) fn start(&self, op: BrowserOperation, timeout: Millis) -> BoxFuture<'static, OpResult> {
        let scope = self.clone();
        let deadline = Deadline::after(timeout);
        self.other_operations.fetch_add(1, Ordering::Relaxed);
        async move {
            match op {
                BrowserOperation::Page(frame, op) => page_ops::run(&scope, frame, op, deadline).boxed().await,
                BrowserOperation::Element(locator, op) => {
                    let frame = scope.frame(locator.frame)?;
                    recovery::watched(&scope, &frame, element::run(&scope, locator, op, deadline).boxed()).await
                }
                BrowserOperation::Context(op) => context_ops::run(&scope, op, deadline).boxed().await,
                BrowserOperation::Network(op) => network::run(&scope, op, deadline).boxed().await,
            }
        }
        .boxed()
    }

    /// For a script in `page` that gave a copy of its value. It leaves no reference behind, and the page has sent
    /// its news ahead of the answer.
    pub(super) fn note_plain_evaluation(&self) {
        self.other_operations.fetch_sub(1, Ordering::Relaxed);
    }

    pub(super) fn has_only_evaluated(&self) -> bool {
        self.other_operations.load(Ordering::Relaxed) == 0
    }

    pub(crate) fn listen(&self, kind: EventKind, page: Option<PageId>, enabled: bool) {
        let is_unknown_tab = page.is_some_and(|page| self.browser.tab(page).is_none());
        if (enabled && is_unknown_tab) || !self.listeners.set(kind, page, enabled) {
            return;
        }
        if matches!(kind, EventKind::Route | EventKind::FileChooser) {
            self.browser.sync_interception();
        }
    }

    pub(crate) fn try_event(&self) -> Option<Event> {
        self.listeners.pop()
    }

    /// Resolves once `try_event` has something to give.
    pub(crate) async fn event_ready(&self) {
        self.listeners.ready().await;
    }

    /// Answers a request of the guest's `Intl` from the browser's own.
    pub(crate) async fn intl(&self, request: String) -> Result<String, Failure> {
        utility::intl(&self.browser, request).await
    }

    /// Waits, for a few seconds at most, until the tab has stopped loading things.
    pub(crate) async fn wait_for_quiet_network(&self, page: PageId) {
        if let Ok(tab) = self.tab(page) {
            network::wait_for_quiet(&tab).await;
        }
    }

    pub(crate) fn last_known_page(&self) -> Option<PageState> {
        page_state::last_known(&self.browser)
    }

    /// Releases what the call held, and leaves every tab able to answer the next one.
    ///
    /// Call it after the operations have been dropped. `cut_short` says that a deadline or a cancellation ended
    /// the call, so a page that does not answer at once is taken to be the cause.
    pub(crate) async fn finish(&self, cut_short: bool) -> Option<PageState> {
        let browser = &self.browser;
        browser.set_call(Default::default());
        bindings::end_call(self);
        downloads::end_call(browser);
        unfinished::stop_navigations(self);
        for tab in browser.tabs() {
            dialogs::dismiss_open(browser, &tab);
            network::release_paused(browser, &tab, cut_short);
            tab.state().network.forget_unreachable();
        }
        browser.sync_interception();

        let used = self.watch.used_tabs();
        // These wait on the page, which recovery may first have to free.
        let release = async {
            for tab in &used {
                input::release_all(tab).await;
            }
            element::finish(self).await;
        };
        let recover = async {
            if cut_short {
                recovery::after_cut(self).await;
            }
            page_state::read(self).await
        };
        let (_, state) = tokio::join!(tokio::time::timeout(recovery::RELEASE_LIMIT, release), recover);
        unfinished::drop_scripts(self).await;
        if !self.has_only_evaluated() || !self.handles.is_empty() {
            for session in used.iter().flat_map(|tab| tab.document_sessions()) {
                session.fire(ReleaseObjectGroupParams::new(CALL_GROUP));
            }
        }
        state
    }
}
