//! One tab, and what the browser's events have told us of it.
//!
//! Only event handlers and short critical sections touch the state; operations wait for it with `wait_for`.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::console::History;
use super::dialogs::OpenDialog;
use super::emulation::TabSettings;
use super::escalation::Hangs;
use super::frame::Frame;
use super::frame_tree::FrameTree;
use super::network::NetworkLog;
use super::tools::Tools;
use super::{element, input, schemes};
use crate::cdp::Session;
use crate::protocol::context::TabInfo;
use crate::protocol::{Failure, FrameId, PageId};

pub(super) const TAB_CLOSED: &str = "the tab has been closed";

pub(crate) struct Tab {
    pub id: PageId,
    pub target_id: String,
    /// The session of the main frame, which takes the tab's input.
    pub session: Session,
    pub opener: Option<PageId>,
    /// False for a tab that someone else opened in a browser that we attached to. The host never closes those.
    pub ours: bool,
    pub input: input::Devices,
    pub element: element::TabState,
    /// Captures change the page for a moment, so they take turns.
    pub(super) capture: tokio::sync::Mutex<()>,
    /// Held while a hung page is being freed.
    pub(super) freeing: tokio::sync::Mutex<()>,
    main_frame: FrameId,
    state: Mutex<TabState>,
    changed: Notify,
}

pub(super) struct TabState {
    /// Why the tab can no longer be used.
    pub ended: Option<String>,
    /// A popup is hidden from snippets until it has its first real document.
    pub announced: bool,
    pub frames: FrameTree,
    /// By session id: the tab's own target, and those of its cross-process frames and workers.
    pub targets: HashMap<String, Target>,
    pub settings: TabSettings,
    pub network: NetworkLog,
    pub dialog: Option<OpenDialog>,
    /// How many navigations a dismissed `beforeunload` dialog has cancelled.
    pub refused_navigations: u32,
    pub history: History,
    pub tools: Tools,
    pub is_closing: bool,
    pub hangs: Hangs,
}

pub(super) struct Target {
    pub session: Session,
    pub is_worker: bool,
    /// The browser's identifier of each init script, by our id.
    pub scripts: HashMap<u32, String>,
    /// None while requests are not paused; else whether authentication challenges are too.
    pub intercepting: Option<bool>,
    pub holds_file_choosers: bool,
}

pub(super) struct NewTab {
    pub id: PageId,
    pub target_id: String,
    pub session: Session,
    pub opener: Option<PageId>,
    pub ours: bool,
    pub frames: FrameTree,
    pub settings: TabSettings,
}

impl Tab {
    pub(super) fn new(NewTab { id, target_id, session, opener, ours, frames, settings }: NewTab) -> Arc<Self> {
        Arc::new(Self {
            id,
            target_id,
            session,
            opener,
            ours,
            input: Default::default(),
            element: Default::default(),
            capture: Default::default(),
            freeing: Default::default(),
            main_frame: frames.main_id(),
            state: Mutex::new(TabState {
                ended: None,
                announced: false,
                frames,
                targets: HashMap::new(),
                settings,
                network: Default::default(),
                dialog: None,
                refused_navigations: 0,
                history: Default::default(),
                tools: Default::default(),
                hangs: Default::default(),
                is_closing: false,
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
            target_id: self.target_id.clone(),
            main_frame: self.main_frame,
            opener: self.opener,
            viewport: self.state().settings.viewport.map(|viewport| viewport.size),
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state().ended.is_some()
    }

    /// Whether its document is of a kind that snippets may work in.
    pub(super) fn is_workable(&self) -> bool {
        self.state().frames.main().is_some_and(|frame| schemes::check_workable(&frame.url).is_ok())
    }

    /// While a dialog is open, the page answers nothing.
    pub(crate) fn has_dialog(&self) -> bool {
        self.state().dialog.is_some()
    }

    /// Resolves, with the reason, once the tab has closed or crashed.
    pub(crate) async fn closed(&self) -> Failure {
        let Err(failure) = self.wait_for(|_| None::<std::convert::Infallible>).await;
        failure
    }

    /// The sessions that hold documents: the tab's own, and one for each cross-process frame.
    pub(crate) fn document_sessions(&self) -> Vec<Session> {
        self.state().targets.values().filter(|target| !target.is_worker).map(|target| target.session.clone()).collect()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, TabState> {
        self.state.lock()
    }

    /// Changes the state, and wakes whoever waits on it.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut TabState) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_waiters();
        result
    }

    /// Waits until `check` gives a value, or fails once the tab has ended.
    pub(super) async fn wait_for<T>(&self, mut check: impl FnMut(&TabState) -> Option<T>) -> Result<T, Failure> {
        loop {
            let changed = self.changed.notified();
            {
                let state = self.state();
                if let Some(reason) = &state.ended {
                    return Err(Failure::other(reason));
                }
                if let Some(value) = check(&state) {
                    return Ok(value);
                }
            }
            changed.await;
        }
    }
}
