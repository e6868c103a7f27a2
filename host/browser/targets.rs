//! Attaches to tabs, cross-process frames and workers, and routes their events.
//!
//! A new target is paused until its whole set-up has been sent, so no script or request of its own is missed.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use serde::Deserialize;

use super::emulation::TabSettings;
use super::frame_tree::FrameTree;
use super::instance::Browser;
use super::tab::{NewTab, TAB_CLOSED, Tab, Target};
use super::world::FRAME_MOVED;
use super::{
    bindings, console, dialogs, downloads, element, emulation, frame_events, network, pile_ups, promise_chains,
    recovery, remote_policy, scripts, title, tools, utility,
};
use crate::cdp::{self, Session, page, runtime, target};
use crate::protocol::{Event, EventKind};

pub(super) const MAX_TABS: usize = 64;
const TAB_CRASHED: &str = "the tab crashed";

/// Where an event came from.
#[derive(Clone)]
pub(super) struct Origin {
    pub browser: Arc<Browser>,
    pub tab: Arc<Tab>,
    pub session: Session,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attached {
    session_id: String,
    target_info: TargetInfo,
    waiting_for_debugger: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetInfo {
    target_id: String,
    #[serde(rename = "type")]
    kind: String,
    url: String,
    opener_id: Option<String>,
    parent_frame_id: Option<String>,
    subtype: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Detached {
    session_id: String,
}

pub(super) fn auto_attach(kinds: &[&str]) -> target::SetAutoAttachParams {
    let entry = |kind: &&str| target::FilterEntry { exclude: None, r#type: Some((*kind).to_owned()) };
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter: Some(target::TargetFilter::new(kinds.iter().map(entry).collect::<Vec<_>>())),
        ..target::SetAutoAttachParams::new(true, true)
    }
}

pub(super) fn route(browser: &Arc<Browser>, event: &cdp::Event) -> Option<()> {
    match (event.method, event.session_id) {
        ("Target.attachedToTarget", parent) => attached(browser, parent, event.decode()?),
        ("Target.detachedFromTarget", _) => detached(browser, &event.decode::<Detached>()?.session_id),
        ("Fetch.requestPaused", None) => remote_policy::judge_paused(browser, event)?,
        (_, None) => downloads::on_event(browser, event)?,
        (method, Some(session_id)) => {
            let Some(origin) = browser.origin_of(session_id) else {
                browser.hidden_tabs.handle(session_id, event);
                return None;
            };
            pile_ups::note_report(browser, method);
            match method {
                "Inspector.targetCrashed" => crashed(&origin),
                "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" if !origin.tab.is_workable() => {}
                "Runtime.consoleAPICalled" => console::message(&origin, event)?,
                "Runtime.exceptionThrown" => console::exception(&origin, event.decode()?),
                "Runtime.bindingCalled" => match event.decode::<bindings::Called>()? {
                    report if report.name == title::CHANNEL => browser.title.reported(&origin, &report),
                    call => bindings::called(&origin, call)?,
                },
                "Debugger.paused" => promise_chains::paused(&origin.session, event.decode()?),
                "Page.javascriptDialogOpening" => dialogs::opened(&origin, event.decode()?),
                "Page.javascriptDialogClosed" => dialogs::closed(&origin, event.decode()?),
                "Page.fileChooserOpened" => dialogs::file_chooser_opened(&origin, event.decode()?)?,
                _ => match method.split_once('.')?.0 {
                    "Network" | "Fetch" => network::handle(&origin, event)?,
                    "WebMCP" => tools::handle(&origin.tab, event)?,
                    _ => frame_events::handle(&origin, event)?,
                },
            }
        }
    }
    Some(())
}

fn attached(browser: &Arc<Browser>, parent: Option<&str>, attached: Attached) {
    let Attached { session_id, target_info: info, waiting_for_debugger } = attached;
    let session = browser.connection.session(&session_id);
    let parent = parent.and_then(|parent| browser.origin_of(parent));
    if !waiting_for_debugger {
        remote_policy::cover_existing_document(browser, &session);
    }
    match (info.kind.as_str(), parent) {
        ("page", None) if info.subtype.is_none() && !browser.hidden_tabs.is_ours(&info.url) => {
            open_tab(browser, &session, info, waiting_for_debugger);
        }
        ("iframe", Some(Origin { tab, .. })) => {
            let origin = Origin { browser: browser.clone(), tab, session: session.clone() };
            let parent = info.parent_frame_id.unwrap_or_default();
            origin.tab.update(|state| frame_events::attach(&origin, state, &info.target_id, &parent));
            set_up_document(&origin);
        }
        ("worker", Some(Origin { tab, .. })) => {
            let origin = Origin { browser: browser.clone(), tab, session: session.clone() };
            register(&origin, true);
            session.fire(runtime::EnableParams::default());
            network::enable(&session);
            emulation::apply_to_worker(&origin);
            recovery::prepare_worker(&session);
            session.fire(auto_attach(&["worker"]));
        }
        ("shared_worker" | "service_worker", None) => return pace_and_leave(browser, session, waiting_for_debugger),
        _ => {}
    }
    if waiting_for_debugger {
        session.fire(runtime::RunIfWaitingForDebuggerParams::default());
    }
}

/// For a worker of no one tab. While attached, it would never be stopped for idleness, and would be paused at a restart.
fn pace_and_leave(browser: &Browser, session: Session, is_new: bool) {
    if is_new {
        recovery::prepare_worker(&session);
    }
    let resumed = is_new.then(|| session.send(runtime::RunIfWaitingForDebuggerParams::default()));
    let root = browser.root.clone();
    tokio::spawn(async move {
        OptionFuture::from(resumed).await;
        root.fire(target::DetachFromTargetParams { session_id: Some(session.id().to_owned().into()) });
    });
}

fn open_tab(browser: &Arc<Browser>, session: &Session, info: TargetInfo, is_new: bool) {
    let tabs = browser.tabs();
    let opener = info.opener_id.and_then(|id| tabs.iter().find(|tab| tab.target_id == id));
    let ours = browser.owns_every_tab()
        || browser.known_tabs.is_ours(&info.target_id)
        || opener.map_or(is_new && browser.is_opening_tab(), |opener| opener.ours);
    if let Some(opener) = opener.filter(|_| ours && tabs.iter().filter(|tab| tab.ours).count() >= MAX_TABS) {
        browser.keep_in_front(opener);
        browser.notices.push(format!("a popup was closed, because {MAX_TABS} tabs are the limit"));
        // Its opener stays inside `window.open` for as long as it is paused.
        session.fire(runtime::RunIfWaitingForDebuggerParams::default());
        browser.root.fire(target::CloseTargetParams::new(info.target_id));
        return;
    }
    let tab = Tab::new(NewTab {
        id: browser.ids.next(),
        frames: FrameTree::new(browser.ids.next(), &info.target_id, info.url, session.clone()),
        target_id: info.target_id,
        session: session.clone(),
        opener: opener.map(|opener| opener.id),
        ours,
        settings: TabSettings::new(browser.default_viewport()),
    });
    browser.add_tab(&tab);
    set_up_document(&Origin { browser: browser.clone(), tab: tab.clone(), session: session.clone() });
    title::prepare(session);
    // A popup waits for its first document, so that waiting for its load means the real one.
    if opener.is_none() && (!is_new || browser.is_opening_tab()) {
        browser.announce(&tab);
    }
}

fn register(Origin { browser, tab, session }: &Origin, is_worker: bool) {
    browser.add_session(session, tab);
    let target = Target {
        session: session.clone(),
        is_worker,
        scripts: Default::default(),
        intercepting: None,
        holds_file_choosers: false,
    };
    tab.state().targets.insert(session.id().to_owned(), target);
}

fn set_up_document(origin: &Origin) {
    let Origin { browser, tab, session } = origin;
    register(origin, false);
    session.fire(page::EnableParams::default());
    frame_events::load_existing(browser, tab, session);
    session.fire(page::SetLifecycleEventsEnabledParams::new(true));
    session.fire(runtime::EnableParams::default());
    network::enable(session);
    session.fire(auto_attach(&["iframe", "worker"]));
    emulation::apply_to_document(origin);
    element::prepare(session);
    recovery::prepare(session);
    scripts::apply_all(origin);
    network::sync_interception(browser, tab);
    dialogs::sync_file_chooser(browser, tab);
    tools::resume(origin);
}

fn detached(browser: &Arc<Browser>, session_id: &str) {
    let Some(Origin { tab, session, .. }) = browser.origin_of(session_id) else {
        browser.hidden_tabs.detached(session_id);
        return browser.connection.session(session_id).fail_pending(TAB_CLOSED);
    };
    if session == tab.session {
        return end_tab(browser, &tab, TAB_CLOSED);
    }
    browser.remove_session(&session);
    tab.update(|state| {
        state.targets.remove(session_id);
        state.network.leave_session(&session);
        // Its frames are either removed or back in the parent's process; the parent's events tell which.
        state.frames.in_session(&session).for_each(|frame| frame.lose_worlds());
    });
    session.fail_pending(FRAME_MOVED);
}

fn crashed(Origin { browser, tab, session }: &Origin) {
    if *session == tab.session {
        browser.emit(EventKind::PageCrashed, tab.id, 0, || Event::PageCrashed(tab.id));
        return discard_tab(browser, tab, TAB_CRASHED);
    }
    tab.update(|state| state.frames.in_session(session).for_each(|frame| frame.crashed = true));
    session.fail_pending("the frame's process crashed");
}

/// Gives up on a tab that can no longer answer, and says what was lost.
pub(super) fn discard_tab(browser: &Browser, tab: &Arc<Tab>, reason: &str) {
    let url = tab.main_frame().info().map(|frame| frame.url).unwrap_or_default();
    browser.notices.push(format!("{reason}, so its page is gone (cookies and other tabs remain); it showed {url}"));
    end_tab(browser, tab, reason);
    if tab.ours {
        close_tab(browser, tab, false);
    }
}

/// Only asks; the tab's end is reported like any other.
pub(super) fn close_tab(browser: &Browser, tab: &Tab, run_handlers: bool) {
    utility::keep_a_window(browser, tab);
    if run_handlers {
        tab.session.fire(page::CloseParams::default());
    } else {
        browser.root.fire(target::CloseTargetParams::new(tab.target_id.clone()));
    }
}

pub(super) fn end_tab(browser: &Browser, tab: &Arc<Tab>, reason: &str) {
    browser.remove_tab(tab);
    let targets = tab.update(|state| {
        state.ended.get_or_insert_with(|| reason.to_owned());
        // Before those who wait for the end can see it, so that the event comes ahead of their outcomes.
        if state.announced {
            browser.emit(EventKind::PageClosed, tab.id, 0, || Event::PageClosed(tab.id));
        }
        std::mem::take(&mut state.targets)
    });
    for target in targets.values() {
        browser.remove_session(&target.session);
        target.session.fail_pending(reason);
    }
}
