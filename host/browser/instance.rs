//! One running browser: its connection, its tabs and what applies to all of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::downloads::Downloads;
use super::emulation::ContextSettings;
use super::ids::Ids;
use super::remote::{HostedSession, KnownTabs};
use super::scope::Call;
use super::storage_state::Origins;
use super::tab::{TAB_CLOSED, Tab};
use super::targets::{self, MAX_TABS, Origin};
use super::title::Title;
use super::utility::{self, HiddenTabs};
use super::{Options, Source, dialogs, element, network, scripts};
use crate::cdp::{Connection, Session, page, target};
use crate::egress::Egress;
use crate::protocol::context::BrowserOrigin;
use crate::protocol::page::Viewport;
use crate::protocol::types::Size;
use crate::protocol::{Event, EventKind, Failure, Notices, PageId};

pub(crate) struct Browser {
    pub(super) options: Arc<Options>,
    pub(super) origin: BrowserOrigin,
    pub(super) hosted: Option<HostedSession>,
    pub(super) known_tabs: KnownTabs,
    /// Cancelled by `end`.
    pub(super) ended: CancellationToken,
    pub(super) connection: Connection,
    pub(super) root: Session,
    pub(super) egress: Egress,
    pub(super) ids: Ids,
    pub(super) notices: Notices,
    pub(super) settings: Mutex<ContextSettings>,
    pub(super) downloads: Downloads,
    pub(super) origins: Origins,
    pub(super) documents: element::Documents,
    pub(super) hidden_tabs: HiddenTabs,
    pub(super) title: Title,
    /// How many events its pages have sent.
    pub(super) reports: AtomicU64,
    /// Never held while a tab's state is being locked.
    registry: Mutex<Registry>,
    tab_added: Notify,
    tabs_opening: AtomicUsize,
    call: Mutex<Weak<Call>>,
}

#[derive(Default)]
struct Registry {
    /// Oldest first.
    tabs: Vec<Arc<Tab>>,
    /// The tabs that snippets know of, with the front one last.
    stacking: Vec<PageId>,
    /// The tab whose popups reached the limit. It stays in front of them until a tab closes.
    flooder: Option<PageId>,
    sessions: HashMap<String, (Session, Arc<Tab>)>,
}

impl Registry {
    fn raise(&mut self, tab: PageId) {
        self.stacking.retain(|id| *id != tab);
        self.stacking.push(tab);
    }
}

pub(super) struct Parts {
    pub options: Arc<Options>,
    pub origin: BrowserOrigin,
    pub hosted: Option<HostedSession>,
    pub known_tabs: KnownTabs,
    pub connection: Connection,
    pub egress: Egress,
    pub downloads: Downloads,
    pub ids: Ids,
    pub notices: Notices,
}

impl Browser {
    pub(super) fn new(
        Parts { options, origin, hosted, known_tabs, connection, egress, downloads, ids, notices }: Parts,
    ) -> Arc<Self> {
        Arc::new(Self {
            root: connection.root(),
            options,
            origin,
            hosted,
            known_tabs,
            ended: CancellationToken::new(),
            connection,
            egress,
            ids,
            notices,
            downloads,
            settings: Mutex::default(),
            origins: Origins::default(),
            documents: Default::default(),
            hidden_tabs: HiddenTabs::default(),
            title: Title::default(),
            reports: AtomicU64::new(0),
            registry: Mutex::default(),
            tab_added: Notify::new(),
            tabs_opening: AtomicUsize::new(0),
            call: Mutex::default(),
        })
    }

    /// Fails everything that is pending on this browser, and all that comes later.
    pub(super) fn end(&self, reason: &str) {
        self.known_tabs.note(self);
        self.connection.end(reason);
        self.ended.cancel();
        for tab in self.tabs() {
            targets::end_tab(self, &tab, reason);
        }
        self.tab_added.notify_waiters();
    }

    /// Resolves, with the reason, once the browser has ended.
    pub(super) async fn closed(&self) -> Failure {
        self.ended.cancelled().await;
        Failure::other(self.connection.ended().as_deref().unwrap_or_default())
    }

    pub(super) fn owns_every_tab(&self) -> bool {
        self.origin != BrowserOrigin::Attached
    }

    pub(super) fn default_viewport(&self) -> Option<Viewport> {
        let (width, height) = self.options.viewport;
        let viewport = Viewport { size: Size { width, height }, device_scale_factor: 1.0 };
        matches!(self.options.source, Source::Launch(_)).then_some(viewport)
    }

    pub(super) fn call(&self) -> Option<Arc<Call>> {
        self.call.lock().upgrade()
    }

    pub(super) fn set_call(&self, call: Weak<Call>) {
        *self.call.lock() = call;
    }

    pub(super) fn is_wanted(&self, kind: EventKind, page: PageId) -> bool {
        self.call().is_some_and(|call| call.listeners.wants(kind, page))
    }

    /// Hands an event of about `bytes` to the running call, if it listens. False if no snippet will see it.
    pub(super) fn emit(&self, kind: EventKind, page: PageId, bytes: usize, event: impl FnOnce() -> Event) -> bool {
        self.call().is_some_and(|call| call.listeners.wants(kind, page) && call.listeners.push(event(), bytes))
    }

    /// Tells every tab which requests and file choosers the running call wants to hold back.
    pub(super) fn sync_interception(&self) {
        for tab in self.tabs() {
            network::sync_interception(self, &tab);
            dialogs::sync_file_chooser(self, &tab);
        }
    }

    /// Every tab, oldest first, including those that snippets may not see.
    pub(super) fn tabs(&self) -> Vec<Arc<Tab>> {
        self.registry.lock().tabs.clone()
    }

    pub(super) fn visible_tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs().into_iter().filter(|tab| is_visible(tab)).collect()
    }

    pub(super) fn tab(&self, id: PageId) -> Option<Arc<Tab>> {
        self.registry.lock().tabs.iter().find(|tab| tab.id == id).cloned()
    }

    pub(super) fn active_tab(&self) -> Option<Arc<Tab>> {
        let stacking = self.registry.lock().stacking.clone();
        stacking.into_iter().rev().filter_map(|id| self.tab(id)).find(|tab| is_visible(tab))
    }

    pub(super) fn origin_of(self: &Arc<Self>, session_id: &str) -> Option<Origin> {
        let (session, tab) = self.registry.lock().sessions.get(session_id)?.clone();
        Some(Origin { browser: self.clone(), tab, session })
    }

    pub(super) fn add_tab(&self, tab: &Arc<Tab>) {
        self.registry.lock().tabs.push(tab.clone());
    }

    pub(super) fn remove_tab(&self, tab: &Tab) {
        let mut registry = self.registry.lock();
        registry.tabs.retain(|known| known.id != tab.id);
        registry.stacking.retain(|id| *id != tab.id);
        registry.flooder = None;
    }

    pub(super) fn add_session(&self, session: &Session, tab: &Arc<Tab>) {
        self.registry.lock().sessions.insert(session.id().to_owned(), (session.clone(), tab.clone()));
    }

    pub(super) fn remove_session(&self, session: &Session) {
        self.registry.lock().sessions.remove(session.id());
    }

    /// Shows a tab to snippets, unless that has been done. It comes to the front.
    pub(super) fn announce(&self, tab: &Tab) {
        if tab.update(|state| state.ended.is_some() || std::mem::replace(&mut state.announced, true)) {
            return;
        }
        {
            let mut registry = self.registry.lock();
            registry.stacking.push(tab.id);
            if let Some(flooder) = registry.flooder.filter(|flooder| tab.opener == Some(*flooder)) {
                registry.raise(flooder);
            }
        }
        let info = tab.info();
        let listener = tab.opener.filter(|opener| self.is_wanted(EventKind::PageOpened, *opener));
        self.emit(EventKind::PageOpened, listener.unwrap_or(tab.id), 0, || Event::PageOpened(info));
        self.tab_added.notify_waiters();
    }

    /// A flood of popups does not get to choose the next call's tab.
    pub(super) fn keep_in_front(&self, flooder: &Tab) {
        let mut registry = self.registry.lock();
        registry.flooder = Some(flooder.id);
        registry.raise(flooder.id);
    }

    pub(super) async fn bring_to_front(&self, tab: &Tab) -> Result<(), Failure> {
        self.registry.lock().raise(tab.id);
        tab.session.send(page::BringToFrontParams::default()).await?;
        Ok(())
    }

    pub(super) fn is_opening_tab(&self) -> bool {
        self.tabs_opening.load(Ordering::Relaxed) > 0
    }

    pub(super) async fn new_tab(&self) -> Result<Arc<Tab>, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        let opening = self.tabs_opening.fetch_add(1, Ordering::Relaxed);
        let _done = scopeguard::guard((), |()| {
            self.tabs_opening.fetch_sub(1, Ordering::Relaxed);
        });
        if opening + self.tabs().iter().filter(|tab| tab.ours).count() >= MAX_TABS {
            return Err(Failure::policy(format!("{MAX_TABS} tabs are the limit; close() some first")));
        }
        utility::report_if_windowless(self);
        let Created { target_id } = self.root.ask(target::CreateTargetParams::new("about:blank")).await?;
        // Auto-attachment reports a target before the reply that names it.
        let tab = self.tabs().into_iter().find(|tab| tab.target_id == target_id);
        once_set_up(tab.ok_or_else(|| Failure::other(TAB_CLOSED))?).await
    }

    /// Waits for the tab that a launched browser opens by itself.
    pub(super) async fn first_tab(&self) -> Result<Arc<Tab>, Failure> {
        loop {
            let added = self.tab_added.notified();
            if let Some(reason) = self.connection.ended() {
                return Err(Failure::other(&*reason));
            }
            if let Some(tab) = self.active_tab() {
                return once_set_up(tab).await;
            }
            added.await;
        }
    }
}

/// Navigating a tab before its process has handled the set-up crashes that process.
async fn once_set_up(tab: Arc<Tab>) -> Result<Arc<Tab>, Failure> {
    scripts::flush(&tab.session).await?;
    Ok(tab)
}

fn is_visible(tab: &Tab) -> bool {
    tab.is_workable() && tab.state().announced
}
