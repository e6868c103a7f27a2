//! Attaches to tabs, cross-process frames, workers and service workers.
//!
//! A new target is paused until its whole set-up has been sent, so no script or request of its own is missed.

pub(super) mod service_workers;
pub(super) mod workers;

use std::sync::Arc;

use serde::Deserialize;

use super::context::{Context, MAX_TABS, TabSession, emulation, remote_policy, scripts};
use super::model::{FrameTree, NewTab, Tab, TabEnd, Target};
use super::page::{dialogs, frame_events, prompts, title, webmcp};
use super::{element, network};
use crate::cdp::{self, Session, log, page, runtime, target};
use crate::protocol::{Event, EventKind};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attached {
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
    browser_context_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Detached {
    session_id: String,
}

fn auto_attach(kinds: &[&str]) -> target::SetAutoAttachParams {
    let entry = |kind: &&str| target::FilterEntry { exclude: None, r#type: Some((*kind).to_owned()) };
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter: Some(target::TargetFilter::new(kinds.iter().map(entry).collect::<Vec<_>>())),
        ..target::SetAutoAttachParams::new(true, true)
    }
}

pub(super) fn attached(context: &Arc<Context>, parent: Option<&str>, attached: Attached) {
    let Attached { session_id, target_info: info, waiting_for_debugger } = attached;
    let session = context.browser.connection.session(&session_id);
    let parent = parent.and_then(|parent| context.tab_session(parent));
    if let Some(parent) = parent.as_ref().filter(|_| info.kind == "service_worker") {
        return service_workers::detach(&parent.session, &session);
    }
    if !waiting_for_debugger {
        remote_policy::cover_existing_document(context, &session);
    }
    match (info.kind.as_str(), parent) {
        ("page", None)
            if info.subtype.is_none() && !context.hidden_tabs.is_ours(&info.url, info.opener_id.is_some()) =>
        {
            if let Ok(context) = context.context_of_target(info.browser_context_id.as_deref()) {
                open_tab(&context, &session, info, waiting_for_debugger);
            }
        }
        ("iframe", Some(parent)) => {
            let source = TabSession { session: session.clone(), ..parent };
            let parent = info.parent_frame_id.unwrap_or_default();
            source.tab.update(|state| frame_events::attach(&source, state, &info.target_id, &parent));
            set_up_document(&source);
        }
        ("worker", Some(parent)) => {
            let source = TabSession { session: session.clone(), ..parent };
            workers::opened(&source, info.url, info.parent_frame_id.as_deref());
            set_up_worker(&source);
            session.fire(auto_attach(&["worker"]));
        }
        ("service_worker", None) => service_workers::attached(context, &session, info, waiting_for_debugger),
        _ => {}
    }
    if waiting_for_debugger {
        session.fire(runtime::RunIfWaitingForDebuggerParams::default());
    }
}

fn open_tab(context: &Arc<Context>, session: &Session, info: TargetInfo, is_new: bool) {
    let tabs = context.all_tabs();
    let opener = info.opener_id.and_then(|id| tabs.iter().find(|tab| tab.target_id == id));
    let ours = context.owns_every_tab()
        || context.known_tabs.is_ours(&info.target_id)
        || opener.map_or(is_new && context.is_opening_tab(), |opener| opener.ours);
    if let Some(opener) = opener.filter(|_| ours && tabs.iter().filter(|tab| tab.ours).count() >= MAX_TABS) {
        context.keep_in_front(opener);
        context.notices.push(format!("a popup was closed, because {MAX_TABS} tabs are the limit"));
        // Its opener stays inside `window.open` for as long as it is paused.
        session.fire(runtime::RunIfWaitingForDebuggerParams::default());
        context.browser.root.fire(target::CloseTargetParams::new(info.target_id));
        return;
    }
    let tab = Tab::new(NewTab {
        id: context.ids.next(),
        context: context.id,
        frames: FrameTree::new(context.ids.next(), &info.target_id, info.url, session.clone()),
        target_id: info.target_id,
        session: session.clone(),
        opener: opener.map(|opener| opener.id),
        ours,
    });
    context.add_tab(&tab);
    set_up_document(&TabSession { context: context.clone(), tab: tab.clone(), session: session.clone() });
    title::prepare(session);
    // A popup waits for its first document, so that waiting for its load means the real one.
    if opener.is_none() && (!is_new || context.is_opening_tab()) {
        context.announce(&tab);
    }
}

fn register(TabSession { context, tab, session }: &TabSession, is_worker: bool) {
    context.add_session(session, tab);
    let target = Target {
        session: session.clone(),
        is_worker,
        scripts: Default::default(),
        intercepting: None,
        holds_file_choosers: false,
        probe: None,
    };
    tab.state().targets.insert(session.id().to_owned(), target);
}

fn set_up_worker(source: &TabSession) {
    register(source, true);
    source.session.fire(runtime::EnableParams::default());
    network::enable(&source.session);
    emulation::apply_to_worker(source);
}

fn set_up_document(source: &TabSession) {
    let TabSession { context, tab, session } = source;
    register(source, false);
    // The event alone leaves the chooser as it is.
    session.fire(page::EnableParams { enable_file_chooser_opened_event: Some(true) });
    frame_events::load_existing(context, tab, session);
    session.fire(page::SetLifecycleEventsEnabledParams::new(true));
    session.fire(runtime::EnableParams::default());
    session.fire(log::EnableParams::default());
    network::enable(session);
    service_workers::attach_to_children(context, session);
    emulation::apply_to_document(source);
    element::prepare(session);
    prompts::avoid(context, tab, session);
    scripts::apply_all(source);
    network::sync_interception(context, tab);
    dialogs::sync_file_chooser(context, tab);
    webmcp::resume(source);
}

pub(super) fn detached(context: &Arc<Context>, Detached { session_id }: Detached) {
    let session_id = session_id.as_str();
    let Some(TabSession { tab, session, .. }) = context.tab_session(session_id) else {
        context.hidden_tabs.detached(session_id);
        return context.browser.connection.session(session_id).fail_pending(&cdp::Error::ended(TabEnd::Closed));
    };
    if tab.state().workers.of_session(&session).is_some() {
        tab.update(|state| state.workers.end(&context.sink, tab.id, Some(&session)));
        session.fail_pending(&cdp::Error::ended(workers::CLOSED));
    }
    if session == tab.session {
        // A popup that closes before its first document has still been opened.
        if tab.opener.is_some() {
            context.announce(&tab);
        }
        return context.end_tab(&tab, TabEnd::Closed);
    }
    context.remove_session(&session);
    tab.update(|state| {
        state.targets.remove(session_id);
        state.network.leave_session(&session);
        // Its frames are either removed or back in the parent's process; the parent's events tell which.
        state.frames.in_session(&session).for_each(|frame| frame.lose_worlds());
    });
    session.fail_pending(&cdp::Error::FrameMoved);
}

pub(super) fn crashed(TabSession { context, tab, session }: &TabSession) {
    if *session == tab.session {
        context.sink.emit(EventKind::PageCrashed, tab.id, 0, || Event::PageCrashed(tab.id));
        return context.discard_tab(tab, TabEnd::Crashed);
    }
    tab.update(|state| state.frames.in_session(session).for_each(|frame| frame.crashed = true));
    session.fail_pending(&cdp::Error::ended("the frame's process crashed"));
}
