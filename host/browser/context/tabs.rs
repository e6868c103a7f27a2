//! A browser's tabs: which there are, which is in front, and their opening and closing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;

use super::{Context, device, hidden_tabs, scripts};
use crate::browser::model::{Probe, Tab, TabEnd};
use crate::cdp::{self, Session, page, target};
use crate::protocol::{Event, EventKind, Failure, OwnerId, PageId};

pub(crate) const MAX_TABS: usize = 64;

/// A session that belongs to a tab: its own, or that of a cross-process frame or a worker. Events come from these.
#[derive(Clone)]
pub(crate) struct TabSession {
    pub context: Arc<Context>,
    pub tab: Arc<Tab>,
    pub session: Session,
}

#[derive(Default)]
pub(super) struct Tabs {
    /// Never held while a tab's state is being locked.
    registry: Mutex<Registry>,
    announced: Notify,
    opening: AtomicUsize,
}

#[derive(Default)]
struct Registry {
    /// Oldest first.
    tabs: Vec<Arc<Tab>>,
    /// The tabs that may be `page`, with the front one last. Someone else's tab joins only when it is chosen.
    stacking: Vec<PageId>,
    /// The owner's tab that `page` starts as. Unless a snippet works in it, `page` never returns to it.
    untouched_start: Option<PageId>,
    /// The tabs that we opened, and their popups. `Tab::ours` is only a guess, made before a new tab is identified.
    owned: HashSet<PageId>,
    /// The owner's tabs that the running call has worked in.
    borrowed: HashSet<PageId>,
    /// The tab whose popups reached the limit. It stays in front of them until a tab closes.
    flooder: Option<PageId>,
    sessions: HashMap<String, (Session, Arc<Tab>)>,
}

impl Registry {
    fn raise(&mut self, tab: PageId) {
        let left_behind = self.untouched_start.take();
        self.stacking.retain(|id| *id != tab && Some(*id) != left_behind);
        self.stacking.push(tab);
    }
}

impl Context {
    /// Every tab of every context, oldest first, including those that snippets may not see.
    pub(crate) fn all_tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.registry.lock().tabs.clone()
    }

    /// As `all_tabs`, for this context.
    pub(crate) fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.registry.lock().tabs.iter().filter(|tab| tab.context == self.id).cloned().collect()
    }

    /// The open tabs and contexts.
    pub(crate) fn owner_ids(&self) -> Vec<OwnerId> {
        self.all_tabs().iter().map(|tab| tab.id).chain(self.contexts().iter().map(|context| context.id)).collect()
    }

    /// Those of every context.
    pub(crate) fn visible_tabs(&self) -> Vec<Arc<Tab>> {
        self.all_tabs().into_iter().filter(|tab| is_visible(tab)).collect()
    }

    pub(crate) fn tab(&self, id: PageId) -> Option<Arc<Tab>> {
        self.tabs.registry.lock().tabs.iter().find(|tab| tab.id == id).cloned()
    }

    pub(super) fn stacked_tabs(&self) -> Vec<Arc<Tab>> {
        let stacking = self.tabs.registry.lock().stacking.clone();
        stacking.into_iter().filter_map(|id| self.tab(id)).collect()
    }

    /// This context's foremost tab.
    pub(crate) fn front_tab(&self) -> Option<Arc<Tab>> {
        self.stacked_tabs().into_iter().rfind(|tab| tab.context == self.id && is_visible(tab))
    }

    /// The foremost tab of all, which the next call gets as `page`.
    pub(crate) fn active_tab(&self) -> Option<Arc<Tab>> {
        self.stacked_tabs().into_iter().rfind(|tab| is_visible(tab))
    }

    pub(crate) async fn active_or_new_tab(&self) -> Result<Arc<Tab>, Failure> {
        match self.active_tab() {
            Some(tab) => Ok(tab),
            None => self.new_tab().await,
        }
    }

    pub(super) fn start_in_owners_tab(&self) {
        let Some(tab) = self.visible_tabs().into_iter().rfind(|tab| !self.owns(tab)) else { return };
        let mut registry = self.tabs.registry.lock();
        registry.raise(tab.id);
        registry.untouched_start = Some(tab.id);
    }

    /// Notes that the running call works in `tab`.
    pub(crate) fn borrow_tab(&self, tab: &Tab) {
        if !self.owns(tab) {
            let mut registry = self.tabs.registry.lock();
            registry.untouched_start.take_if(|start| *start == tab.id);
            registry.borrowed.insert(tab.id);
        }
    }

    pub(crate) fn return_borrowed_tabs(&self) {
        self.tabs.registry.lock().borrowed.clear();
    }

    /// Whether what happens in `tab`, such as a popup or a dialog, is our doing.
    pub(crate) fn is_driving(&self, tab: &Tab) -> bool {
        self.owns(tab) || self.tabs.registry.lock().borrowed.contains(&tab.id)
    }

    /// Whether we may stop the tab's script or its loading. The owner's other tabs are never disturbed.
    pub(crate) fn may_stop(&self, tab: &Tab) -> bool {
        self.owns(tab) || self.active_tab().is_some_and(|active| active.id == tab.id)
    }

    pub(crate) fn tab_session(&self, session_id: &str) -> Option<TabSession> {
        let (session, tab) = self.tabs.registry.lock().sessions.get(session_id)?.clone();
        Some(TabSession { context: self.context_of(&tab).ok()?, tab, session })
    }

    pub(crate) fn add_tab(&self, tab: &Arc<Tab>) {
        self.sink.add_page(tab.id, tab.context);
        let is_owned = self.owns_every_tab()
            || self.known_tabs.is_ours(&tab.target_id)
            || tab.opener.and_then(|opener| self.tab(opener)).is_some_and(|opener| self.is_driving(&opener));
        let mut registry = self.tabs.registry.lock();
        registry.owned.extend(is_owned.then_some(tab.id));
        registry.tabs.push(tab.clone());
    }

    /// False for the first context of an attached browser.
    pub(crate) fn owns_every_tab(&self) -> bool {
        self.browser.owns_every_tab() || !self.is_first()
    }

    /// Whether `tab` is ours to close, and comes to the front by itself.
    pub(super) fn owns(&self, tab: &Tab) -> bool {
        self.tabs.registry.lock().owned.contains(&tab.id)
    }

    fn remove_tab(&self, tab: &Tab) {
        let mut registry = self.tabs.registry.lock();
        registry.tabs.retain(|known| known.id != tab.id);
        registry.stacking.retain(|id| *id != tab.id);
        registry.owned.remove(&tab.id);
        registry.flooder = None;
    }

    pub(crate) fn add_session(&self, session: &Session, tab: &Arc<Tab>) {
        self.tabs.registry.lock().sessions.insert(session.id().to_owned(), (session.clone(), tab.clone()));
    }

    pub(crate) fn remove_session(&self, session: &Session) {
        self.tabs.registry.lock().sessions.remove(session.id());
    }

    /// Shows a tab to snippets, unless that has been done. One of ours comes to the front.
    pub(crate) fn announce(&self, tab: &Tab) {
        if tab.update(|state| state.ended.is_some() || std::mem::replace(&mut state.announced, true)) {
            return;
        }
        if self.owns(tab) {
            let mut registry = self.tabs.registry.lock();
            registry.raise(tab.id);
            if let Some(flooder) = registry.flooder.filter(|flooder| tab.opener == Some(*flooder)) {
                registry.raise(flooder);
            }
        }
        let info = tab.info();
        let listener = tab.opener.filter(|opener| self.sink.wants(EventKind::PageOpened, *opener));
        self.sink.emit(EventKind::PageOpened, listener.unwrap_or(tab.id), 0, || Event::PageOpened(info));
        self.tabs.announced.notify_waiters();
    }

    /// A flood of popups does not get to choose the next call's tab.
    pub(crate) fn keep_in_front(&self, flooder: &Tab) {
        let mut registry = self.tabs.registry.lock();
        registry.flooder = Some(flooder.id);
        registry.raise(flooder.id);
    }

    pub(super) fn raise(&self, tab: &Tab) {
        self.tabs.registry.lock().raise(tab.id);
    }

    pub(crate) async fn bring_to_front(&self, tab: &Tab) -> Result<(), Failure> {
        self.raise(tab);
        tab.session.send(page::BringToFrontParams::default()).await?;
        Ok(())
    }

    pub(crate) fn is_opening_tab(&self) -> bool {
        self.tabs.opening.load(Ordering::Relaxed) > 0
    }

    pub(crate) async fn new_tab(&self) -> Result<Arc<Tab>, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        let opening = self.tabs.opening.fetch_add(1, Ordering::Relaxed);
        let _done = scopeguard::guard((), |()| {
            self.tabs.opening.fetch_sub(1, Ordering::Relaxed);
        });
        if opening + self.all_tabs().iter().filter(|tab| tab.ours).count() >= MAX_TABS {
            return Err(Failure::policy(format!("{MAX_TABS} tabs are the limit; close() some first")));
        }
        hidden_tabs::report_if_windowless(self);
        let command = target::CreateTargetParams::new("about:blank");
        let command = target::CreateTargetParams { browser_context_id: self.browser_context_id(), ..command };
        let Created { target_id } = self.browser.root.ask(command).await?;
        // Auto-attachment reports a target before the reply that names it.
        let tab = self.tabs().into_iter().find(|tab| tab.target_id == target_id);
        let tab = tab.ok_or(TabEnd::Closed)?;
        // In an attached browser, only that reply tells our tab from one that someone else opened meanwhile.
        if self.tabs.registry.lock().owned.insert(tab.id) {
            self.raise(&tab);
        }
        if let Err(failure) = device::check_time_zone(self, &tab).await {
            self.close_tab(&tab, false);
            tab.closed().await;
            return Err(failure);
        }
        // An init script may keep the tab busy from its start.
        scripts::flush_briefly(std::slice::from_ref(&tab.session)).await;
        Ok(tab)
    }

    /// Waits for the tab that a launched browser opens by itself.
    pub(crate) async fn first_tab(&self) -> Result<Arc<Tab>, Failure> {
        loop {
            let announced = self.tabs.announced.notified();
            if let Some(tab) = self.active_tab() {
                // Navigating a tab before its process has handled the set-up crashes that process.
                Probe::send(&tab.session).answered().await;
                return self.browser.ending().map_or(Ok(tab), |ending| Err(TabEnd::WithBrowser(ending).into()));
            }
            tokio::select! {
                () = announced => {}
                failure = self.browser.closed() => return Err(failure),
            }
        }
    }

    /// Gives up on a tab that can no longer answer, and says what was lost.
    pub(crate) fn discard_tab(&self, tab: &Arc<Tab>, end: TabEnd) {
        let url = tab.main_frame().info().map(|frame| frame.url).unwrap_or_default();
        self.notices.push(format!("{end}, so its page is gone (cookies and other tabs remain); it showed {url}"));
        let is_owned = self.owns(tab);
        self.end_tab(tab, end);
        if is_owned {
            self.close_tab(tab, false);
        }
    }

    /// Only asks; the tab's end is reported like any other.
    pub(crate) fn close_tab(&self, tab: &Tab, run_handlers: bool) {
        hidden_tabs::keep_a_window(self, tab);
        if run_handlers {
            tab.session.fire(page::CloseParams::default());
        } else {
            self.browser.root.fire(target::CloseTargetParams::new(tab.target_id.clone()));
        }
    }

    pub(crate) fn end_tab(&self, tab: &Tab, end: TabEnd) {
        self.remove_tab(tab);
        let targets = tab.update(|state| {
            state.ended.get_or_insert(end);
            state.workers.end(&self.sink, tab.id, None);
            // Before those who wait for the end can see it, so that the event comes ahead of their outcomes.
            if state.announced {
                self.sink.emit(EventKind::PageClosed, tab.id, 0, || Event::PageClosed(tab.id));
            }
            std::mem::take(&mut state.targets)
        });
        for target in targets.values() {
            self.remove_session(&target.session);
            target.session.fail_pending(&cdp::Error::ended(end));
        }
    }
}

fn is_visible(tab: &Tab) -> bool {
    tab.is_workable() && tab.state().announced
}
