//! One tab, and what the browser's events have told us of it.
//!
//! Only event handlers and short critical sections touch the state; operations wait for it with `wait_for`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{
    Devices, Frame, FrameTree, History, LastSnapshot, NetworkLog, Pending, Probe, WebMcpTools, Workers, World, schemes,
};
use crate::browser::process::Ending;
use crate::cdp::Session;
use crate::cdp::page::StopLoadingParams;
use crate::protocol::completions::DialogInfo;
use crate::protocol::context::TabInfo;
use crate::protocol::page::Viewport;
use crate::protocol::types::Header;
use crate::protocol::{ContextId, Failure, FrameId, PageId};

/// Why a tab can no longer be used.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum TabEnd {
    #[error("the tab has been closed")]
    Closed,
    #[error("the tab crashed")]
    Crashed,
    #[error("the tab hung and could not be freed")]
    Hung,
    #[error(transparent)]
    WithBrowser(Ending),
}

impl From<TabEnd> for Failure {
    fn from(end: TabEnd) -> Self {
        Failure::other(end.to_string())
    }
}

pub(crate) struct Tab {
    pub id: PageId,
    pub context: ContextId,
    pub target_id: String,
    /// The session of the main frame, which takes the tab's input.
    pub session: Session,
    pub opener: Option<PageId>,
    /// False for a tab that someone else opened in a browser that we attached to. The host never closes those.
    pub ours: bool,
    pub input: Devices,
    pub last_snapshot: Mutex<Option<LastSnapshot>>,
    /// Captures change the page for a moment, so they take turns.
    pub capture: tokio::sync::Mutex<()>,
    main_frame: FrameId,
    state: Mutex<TabState>,
    changed: Notify,
}

pub(crate) struct TabState {
    pub ended: Option<TabEnd>,
    /// A popup is hidden from snippets until it has its first real document.
    pub announced: bool,
    pub frames: FrameTree,
    /// By session id: the tab's own target, and those of its cross-process frames and workers.
    pub targets: HashMap<String, Target>,
    pub workers: Workers,
    pub settings: TabSettings,
    pub network: NetworkLog,
    pub dialog: Option<OpenDialog>,
    /// How many navigations a dismissed `beforeunload` dialog has cancelled.
    pub refused_navigations: u32,
    pub history: History,
    pub tools: WebMcpTools,
    pub is_closing: bool,
    /// Whether the browser's own prompts are kept from it.
    pub avoids_prompts: bool,
    /// The loader of the main frame's navigation that we last asked the browser to stop.
    pub abandoned_navigation: Option<String>,
    /// The title that was read last, with the world that is watching it.
    pub known_title: Option<(World, String)>,
}

pub(crate) struct Target {
    pub session: Session,
    pub is_worker: bool,
    /// The browser's identifier of each init script, by our id.
    pub scripts: HashMap<u32, String>,
    /// None while requests are not paused; else whether authentication challenges are too.
    pub intercepting: Option<bool>,
    pub holds_file_choosers: bool,
    /// The latest. While it is unanswered, it tells how long the page has been silent.
    pub probe: Option<Probe>,
}

/// What snippets have set for one tab.
#[derive(Default, Serialize)]
pub(crate) struct TabSettings {
    /// Whether its context's options have been applied.
    pub follows_options: bool,
    pub viewport: Option<Viewport>,
    pub headers: Vec<Header>,
    pub media_type: String,
    pub media_features: BTreeMap<&'static str, String>,
}

pub(crate) struct OpenDialog {
    pub info: DialogInfo,
    pub answered: bool,
}

impl TabState {
    pub(crate) fn is_navigating(&self) -> bool {
        self.frames.main().is_some_and(|frame| matches!(frame.pending, Pending::Started(_)))
    }

    /// For when a reason not to answer has ended: the silence so far was not the page's.
    pub(crate) fn restart_silence(&mut self) {
        for probe in self.targets.values_mut().filter_map(|target| target.probe.as_mut()) {
            probe.silent_since = Instant::now();
        }
    }
}

pub(crate) struct NewTab {
    pub id: PageId,
    pub context: ContextId,
    pub target_id: String,
    pub session: Session,
    pub opener: Option<PageId>,
    pub ours: bool,
    pub frames: FrameTree,
}

impl Tab {
    pub(crate) fn new(NewTab { id, context, target_id, session, opener, ours, frames }: NewTab) -> Arc<Self> {
        Arc::new(Self {
            id,
            context,
            target_id,
            session,
            opener,
            ours,
            input: Default::default(),
            last_snapshot: Default::default(),
            capture: Default::default(),
            main_frame: frames.main_id(),
            state: Mutex::new(TabState {
                ended: None,
                announced: false,
                frames,
                targets: HashMap::new(),
                settings: Default::default(),
                workers: Default::default(),
                network: Default::default(),
                dialog: None,
                refused_navigations: 0,
                history: Default::default(),
                tools: Default::default(),
                abandoned_navigation: None,
                known_title: None,
                is_closing: false,
                avoids_prompts: ours,
            }),
            changed: Notify::new(),
        })
    }

    pub(crate) fn main_frame(self: &Arc<Self>) -> Frame {
        Frame { tab: self.clone(), id: self.main_frame }
    }

    /// Parents first.
    pub(crate) fn frames(self: &Arc<Self>) -> Vec<Frame> {
        self.state().frames.iter().map(|frame| Frame { tab: self.clone(), id: frame.id }).collect()
    }

    /// The frame with this id of the browser's.
    pub(crate) fn frame_by_cdp_id(self: &Arc<Self>, cdp_id: &str) -> Option<Frame> {
        let id = self.state().frames.by_cdp_id(cdp_id)?.id;
        Some(Frame { tab: self.clone(), id })
    }

    pub(crate) fn info(&self) -> TabInfo {
        TabInfo {
            id: self.id,
            context: self.context,
            target_id: self.target_id.clone(),
            main_frame: self.main_frame,
            opener: self.opener,
            viewport: self.state().settings.viewport.map(|viewport| viewport.size),
        }
    }

    /// Whether this only stands in for a service worker. Snippets never see it as a tab.
    pub(crate) fn is_service_worker(&self) -> bool {
        self.state().workers.get(self.id).is_some()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state().ended.is_some()
    }

    /// Whether its document is of a kind that snippets may work in.
    pub(crate) fn is_workable(&self) -> bool {
        self.state().frames.main().is_some_and(|frame| schemes::check_workable(&frame.url).is_ok())
    }

    /// While a dialog is open, the page answers nothing.
    pub(crate) fn has_dialog(&self) -> bool {
        self.state().dialog.is_some()
    }

    /// Resolves, with the reason, once the tab has closed or crashed.
    pub(crate) async fn closed(&self) -> TabEnd {
        let _ = self.wait_for(|_| None::<()>).await;
        self.state().ended.unwrap_or(TabEnd::Closed)
    }

    /// Whether the main frame is fetching a document. Chromium holds back commands to the page meanwhile.
    pub(crate) fn is_navigating(&self) -> bool {
        self.state().is_navigating()
    }

    /// Stops the navigations of all the tab's frames, and all else that it is loading.
    pub(crate) fn abandon_navigation(&self) {
        let mut state = self.state();
        if let Some(Pending::Started(loader)) = state.frames.main().map(|frame| frame.pending.clone()) {
            if state.network.awaits_response(&loader) {
                state.restart_silence();
            }
            state.abandoned_navigation = Some(loader);
        }
        self.session.fire(StopLoadingParams::default());
    }

    /// The session's unanswered probe, or else a new one.
    pub(crate) fn probe(&self, session: &Session) -> Probe {
        self.probe_silent_since(session, Instant::now())
    }

    /// As `probe`, for a page that has left another command unanswered since `silent_since`.
    pub(crate) fn probe_silent_since(&self, session: &Session, silent_since: Instant) -> Probe {
        let mut state = self.state();
        let Some(target) = state.targets.get_mut(session.id()) else { return Probe::send(session) };
        target.probe.take_if(|probe| probe.is_answered());
        let probe = target.probe.get_or_insert_with(|| Probe::send(session));
        probe.silent_since = probe.silent_since.min(silent_since);
        probe.clone()
    }

    /// Resolves once the page has answered, or has a navigation as its reason not to.
    pub(crate) async fn until_responsive(&self) {
        tokio::select! {
            () = Probe::send(&self.session).answered() => {}
            _ = self.wait_for(|state| state.is_navigating().then_some(())) => {}
        }
    }

    /// The sessions that hold documents: the tab's own, and one for each cross-process frame.
    pub(crate) fn document_sessions(&self) -> Vec<Session> {
        self.state().targets.values().filter(|target| !target.is_worker).map(|target| target.session.clone()).collect()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, TabState> {
        self.state.lock()
    }

    /// Changes the state, and wakes whoever waits on it.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut TabState) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_waiters();
        result
    }

    /// Waits until `check` gives a value, or fails once the tab has ended.
    pub(crate) async fn wait_for<T>(&self, mut check: impl FnMut(&TabState) -> Option<T>) -> Result<T, Failure> {
        loop {
            let changed = self.changed.notified();
            {
                let state = self.state();
                if let Some(end) = state.ended {
                    return Err(end.into());
                }
                if let Some(value) = check(&state) {
                    return Ok(value);
                }
            }
            changed.await;
        }
    }
}
