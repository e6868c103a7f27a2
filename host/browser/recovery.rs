//! Frees a page that no longer answers, by the mildest step that works.
//!
//! A busy page is not a hung one, so nothing is stopped while a snippet's own work may be the cause: only when the
//! hang began before the call, before a navigation, or once the call has ended. And nothing is stopped before a probe
//! has gone unanswered, since a termination that finds no script running hits the next one.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::frame::Frame;
use super::frame_tree::{FrameState, Pending};
use super::instance::Browser;
use super::scope::Scope;
use super::tab::Tab;
use super::{backlog, departure, evaluate, injected, targets};
use crate::cdp::{Session, emulation, page, runtime};
use crate::protocol::{Failure, OpResult, PageId};

/// How long a page may be silent before it counts as hung; the shorter time holds after a call was cut short.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
pub(super) const SHORT_PATIENCE: Duration = Duration::from_millis(80);
/// How long a finished call waits for a navigation that is under way, to report where it leads.
pub(super) const NAVIGATION_GRACE: Duration = Duration::from_secs(1);
const TERMINATION_INTERVAL: Duration = Duration::from_millis(40);
/// Time for a timer that was due during the hang to fire.
const REARM_WINDOW: Duration = Duration::from_millis(15);
/// Past this many hangs, a document's scripts stay off.
const MAX_HANGS: u32 = 3;
pub(super) const RELEASE_LIMIT: Duration = Duration::from_secs(1);

/// Timer ids count upward, and every world of a document shares them.
const CLEAR_TIMERS: &str = "() => {
    for (let id = setTimeout(() => {}), oldest = Math.max(0, id - 1e5); id > oldest; id--) clearTimeout(id);
}";

/// What has been done to the tab's current document.
#[derive(Default)]
pub(super) struct Hangs {
    count: u32,
    disabled: Vec<Session>,
}

impl Hangs {
    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn are_scripts_off(&self) -> bool {
        !self.disabled.is_empty()
    }

    /// A new document starts with a clean record, and with its scripts on.
    pub(super) fn forgive(&mut self) {
        for session in std::mem::take(self).disabled {
            set_scripts(&session, true);
        }
    }
}

type Probe = Shared<BoxFuture<'static, ()>>;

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
fn is_held(tab: &Tab, session: &Session) -> bool {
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
    // The operation waits meanwhile, so that none of its commands is the one that gets stopped.
    for (session, probe) in probes {
        if probe.now_or_never().is_some() || tab.has_dialog() {
            continue;
        }
        if is_navigating(tab) {
            // The navigation may be waiting for the hung document to unload.
            session.fire(runtime::TerminateExecutionParams::default());
        } else {
            free(&scope.browser, tab, &session).await;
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

/// Runs to its end even if the caller is dropped, which could otherwise leave the page's scripts off.
pub(super) async fn free(browser: &Arc<Browser>, tab: &Arc<Tab>, session: &Session) {
    let (browser, tab, session) = (browser.clone(), tab.clone(), session.clone());
    let freeing = tokio::spawn(async move {
        match tab.freeing.try_lock() {
            Ok(_turn) => escalate(&browser, &tab, &session).await,
            Err(_) => drop(tab.freeing.lock().await),
        };
    });
    let _ = freeing.await;
}

/// Stops the script; then its timers too; then all scripts; then gives up the tab.
async fn escalate(browser: &Browser, tab: &Arc<Tab>, session: &Session) {
    if is_held(tab, session) {
        return;
    }
    let count = tab.update(|state| {
        state.hangs.count += 1;
        state.hangs.count
    });
    let deadline = Instant::now() + backlog::LIMIT;
    let stop_scripts = || terminate(session, backlog::until_hopeless(browser, deadline));
    let outcome = async {
        stop_scripts().await?;
        if count == 1 && stays_free(session).await {
            return Some("a script that kept the page from answering was stopped");
        }
        set_scripts(session, false);
        stop_scripts().await?;
        if count < MAX_HANGS {
            clear_timers(tab, session).await;
            set_scripts(session, true);
            if stays_free(session).await {
                return Some("a script kept hanging the page, so it was stopped and the page's timers were cleared");
            }
            set_scripts(session, false);
            stop_scripts().await?;
        }
        tab.state().hangs.disabled.push(session.clone());
        Some("scripts kept hanging the page, so they are off until it navigates or is reloaded")
    };
    match outcome.await {
        None if is_held(tab, session) => set_scripts(session, true),
        cure => conclude(browser, tab, cure),
    }
}

/// Tells of what freed the tab, or gives it up if nothing did.
pub(super) fn conclude(browser: &Browser, tab: &Arc<Tab>, cure: Option<&str>) {
    // A termination can swallow the report of a change.
    browser.title.forget();
    match cure {
        _ if tab.is_closed() => {}
        Some(notice) => browser.notices.push(notice),
        None => targets::discard_tab(browser, tab, "the tab hung and could not be freed"),
    }
}

/// Stops scripts until the page answers. None if `give_up` comes first.
pub(super) async fn terminate(session: &Session, give_up: impl Future<Output = ()>) -> Option<()> {
    let answered = probe(session);
    let stop = async {
        // Past the first few, the probe is behind a queue of tasks that each hang, and those need stopping quickly.
        let intervals = std::iter::repeat_n(TERMINATION_INTERVAL, 2).chain(std::iter::repeat(Duration::ZERO));
        for interval in intervals {
            let terminated = session.send(runtime::TerminateExecutionParams::default());
            tokio::select! {
                () = answered.clone() => return,
                _ = terminated => {}
            }
            if answers(answered.clone(), interval).await {
                return;
            }
        }
    };
    tokio::select! {
        () = stop => Some(()),
        () = give_up => None,
    }
}

async fn stays_free(session: &Session) -> bool {
    sleep(REARM_WINDOW).await;
    answers(probe(session), SHORT_PATIENCE).await
}

fn set_scripts(session: &Session, enabled: bool) {
    session.fire(emulation::SetScriptExecutionDisabledParams::new(!enabled));
}

async fn clear_timers(tab: &Arc<Tab>, session: &Session) {
    let frames: Vec<_> =
        tab.frames().into_iter().filter(|frame| frame.session().is_ok_and(|own| own == *session)).collect();
    let _ = timeout(PATIENCE, join_all(frames.iter().map(|frame| evaluate::read(frame, CLEAR_TIMERS)))).await;
    // Animation frames and messages that are still queued find scripts off, and so end their chains.
    sleep(REARM_WINDOW).await;
}
