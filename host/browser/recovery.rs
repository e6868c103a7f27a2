//! Notices a page that no longer answers, and has it freed.
//!
//! A busy page is not a hung one, so nothing is stopped here while a snippet's own work may be the cause: only when
//! the hang began before the call, before a navigation, or once the call has ended. And nothing is stopped before a
//! probe has gone unanswered, since a termination that finds no script running hits the next one.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::escalation::escalate;
use super::frame::Frame;
use super::frame_tree::{FrameState, Pending};
use super::instance::Browser;
use super::scope::Scope;
use super::tab::Tab;
use super::{backlog, departure, injected};
use crate::cdp::{Session, page, runtime};
use crate::protocol::{Failure, OpResult, PageId};

/// How long a page may be silent before it counts as hung; the shorter time holds after a call was cut short.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
pub(super) const SHORT_PATIENCE: Duration = Duration::from_millis(80);
/// How long a finished call waits for a navigation that is under way, to report where it leads.
pub(super) const NAVIGATION_GRACE: Duration = Duration::from_secs(1);
pub(super) const RELEASE_LIMIT: Duration = Duration::from_secs(1);

pub(super) type Probe = Shared<BoxFuture<'static, ()>>;

/// Which tabs a call used, and whether they were answering when it began to.
#[derive(Default)]
pub(super) struct Watch {
    tabs: Mutex<HashMap<PageId, Arc<Tab>>>,
    first_probes: Mutex<HashMap<String, Probe>>,
    operations: AtomicUsize,
}

impl Watch {
    pub(super) fn begin(&self, tab: &Tab) {
        self.first_probes.lock().insert(tab.session.id().into(), probe(&tab.session));
    }

    /// A probe that is behind every earlier operation of the call. The first operation needs no new one.
    pub(super) fn latest_probe(&self, session: &Session) -> Probe {
        let first = self.first_probes.lock().get(session.id()).cloned();
        first.filter(|_| self.operations.load(Ordering::Relaxed) <= 1).unwrap_or_else(|| probe(session))
    }

    /// Whether the process has not answered since before the call.
    pub(super) fn is_silent(&self, session: &Session) -> bool {
        let first = self.first_probes.lock().get(session.id()).cloned();
        first.is_some_and(|probe| probe.now_or_never().is_none())
    }

    pub(super) fn used_tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.lock().values().filter(|tab| !tab.is_closed()).cloned().collect()
    }

    /// Sent ahead of the call's first command to each of the tab's processes.
    fn first_probes(&self, tab: &Arc<Tab>) -> Vec<(Session, Probe)> {
        self.operations.fetch_add(1, Ordering::Relaxed);
        self.tabs.lock().entry(tab.id).or_insert_with(|| tab.clone());
        let sessions = tab.document_sessions().into_iter();
        let mut probes = self.first_probes.lock();
        let mut first = |session: &Session| probes.entry(session.id().into()).or_insert_with(|| probe(session)).clone();
        sessions.map(|session| (first(&session), session)).map(|(probe, session)| (session, probe)).collect()
    }
}

/// Resolves once the page's main thread has had a turn. An error is an answer too.
pub(super) fn probe(session: &Session) -> Probe {
    session.send(runtime::EvaluateParams::new("0")).map(drop).boxed().shared()
}

pub(super) async fn answers(probe: Probe, patience: Duration) -> bool {
    timeout(patience, probe).await.is_ok()
}

/// Resolves once the tab's page has answered, or has a navigation as its reason not to.
pub(super) async fn until_responsive(tab: &Tab) {
    tokio::select! {
        () = probe(&tab.session) => {}
        _ = until_navigating(tab) => {}
    }
}

/// Fails if the tab closes first.
async fn until_navigating(tab: &Tab) -> Result<(), Failure> {
    let is_fetching = |frame: &&FrameState| matches!(frame.pending, Pending::Started(_));
    tab.wait_for(|state| state.frames.main().filter(is_fetching).map(drop)).await
}

/// Chromium holds back commands meanwhile, so silence means nothing.
pub(super) fn is_navigating(tab: &Tab) -> bool {
    tab.state().frames.main().is_some_and(|frame| matches!(frame.pending, Pending::Started(_)))
}

/// Whether the frame at the root of this session is fetching a document or has crashed, and so is silent but not hung.
pub(super) fn is_held(tab: &Tab, session: &Session) -> bool {
    let frames = &tab.state().frames;
    let parent_session = |frame: &FrameState| Some(&frames.get(frame.parent?)?.session);
    let mut roots = frames.iter().filter(|frame| frame.session == *session && parent_session(frame) != Some(session));
    roots.any(|frame| frame.crashed || matches!(frame.pending, Pending::Started(_)))
}

/// Runs an operation, and frees its tab meanwhile if that was hung before the call touched it.
pub(super) async fn watched(scope: &Scope, frame: &Frame, operation: impl Future<Output = OpResult>) -> OpResult {
    let tab = &frame.tab;
    let probes = scope.watch.first_probes(tab);
    let mut operation = pin!(operation);
    if let Ok(result) = timeout(PATIENCE, &mut operation).await {
        return result;
    }
    // The operation waits meanwhile, so that only its first command is in the way of a termination.
    for (session, probe) in probes {
        if probe.clone().now_or_never().is_some() || tab.has_dialog() {
            continue;
        }
        if is_navigating(tab) {
            // The navigation may be waiting for the hung document to unload.
            session.fire(runtime::TerminateExecutionParams::default());
        } else {
            free_for(&scope.browser, tab, &session, Some(probe)).await;
        }
    }
    operation.await
}

/// Makes every document of a new target one whose loops can be stopped.
pub(super) fn prepare(session: &Session) {
    let command = page::AddScriptToEvaluateOnNewDocumentParams::new(concat!("(", injected!("interruptible"), ")()"));
    session.fire(page::AddScriptToEvaluateOnNewDocumentParams { run_immediately: Some(true), ..command });
}

pub(super) fn prepare_worker(session: &Session) {
    session.fire(runtime::EvaluateParams::new(concat!("(", injected!("worker"), ")()")));
}

/// Makes sure that the next call finds working tabs, after one that was cut short.
pub(super) async fn after_cut(scope: &Scope) {
    let browser = &scope.browser;
    let mut tabs = scope.watch.used_tabs();
    tabs.extend(browser.active_tab().filter(|active| !tabs.iter().any(|tab| tab.id == active.id)));
    join_all(tabs.iter().map(|tab| interrupt(browser, tab))).await;
}

async fn interrupt(browser: &Arc<Browser>, tab: &Arc<Tab>) {
    let stop_navigation = || {
        browser.notices.push("a navigation that had not yet been answered was stopped");
        departure::abandon(browser, tab)
    };
    if is_navigating(tab) {
        let _ = stop_navigation().await;
    }
    // The script may begin another before it is stopped, and that would hold back our probes.
    let stop_later_ones = async {
        while until_navigating(tab).await.is_ok() {
            let _ = stop_navigation().await;
        }
        std::future::pending().await
    };
    tokio::select! {
        () = free_silent(browser, tab, tab.document_sessions()) => {}
        () = stop_later_ones => {}
    }
}

/// Frees those of a tab's sessions that do not answer at once.
pub(super) async fn free_silent(browser: &Arc<Browser>, tab: &Arc<Tab>, sessions: Vec<Session>) {
    let check = |session| answers(probe(&session), SHORT_PATIENCE).map(|answered| (!answered).then_some(session));
    let silent = join_all(sessions.into_iter().map(check)).await;
    for (index, session) in silent.into_iter().flatten().enumerate() {
        // Frames can share a process, so freeing one may have freed the next.
        if index == 0 || !answers(probe(&session), SHORT_PATIENCE).await {
            free(browser, tab, &session).await;
        }
    }
}

pub(super) async fn free(browser: &Arc<Browser>, tab: &Arc<Tab>, session: &Session) {
    free_for(browser, tab, session, None).await;
}

/// Runs to its end even if the caller is dropped, which could otherwise leave the page's scripts off.
async fn free_for(browser: &Arc<Browser>, tab: &Arc<Tab>, session: &Session, ahead_of_work: Option<Probe>) {
    let (browser, tab, session) = (browser.clone(), tab.clone(), session.clone());
    let freeing = tokio::spawn(async move {
        match tab.freeing.try_lock() {
            Ok(_turn) => escalate(&browser, &tab, &session, ahead_of_work, backlog::LIMIT).await,
            Err(_) => drop(tab.freeing.lock().await),
        };
    });
    let _ = freeing.await;
}
