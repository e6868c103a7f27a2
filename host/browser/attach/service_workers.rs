//! Attaches to service workers, so that their context's routes and settings hold for their requests.
//!
//! A service worker does not idle out while we are attached, so we stop those that are no longer used.
//! Invariant: in an attached browser, we leave the owner's alone until a snippet sets something or asks for them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::de::IgnoredAny;
use url::Url;

use super::{TargetInfo, auto_attach, set_up_worker, workers};
use crate::browser::context::{Context, TabSession, scripts};
use crate::browser::model::{FrameTree, NewTab, Tab, TabEnd, Worker, schemes};
use crate::browser::network;
use crate::browser::page::console;
use crate::cdp::{self, Reply, Session, browser, runtime, target};
use crate::protocol::ContextId;
use crate::protocol::context::WorkerInfo;

const MAX_KEPT: usize = 64;
/// Those that run for an origin that no frame shows. Each may be all that keeps a process alive.
const MAX_UNUSED: usize = 4;

/// The contexts whose service workers we should be attached to.
fn wanted(context: &Context) -> BTreeSet<ContextId> {
    let is_wanted = |context: &&Arc<Context>| {
        let has_setting = || {
            let settings = context.settings.lock();
            settings.offline || settings.credentials.is_some() || !settings.headers.is_empty()
        };
        context.owns_every_tab()
            || context.service_workers.lock().is_asked_for
            || context.sink.routes.cover([context.id; 2])
            || has_setting()
    };
    context.contexts().iter().filter(is_wanted).map(|context| context.id).collect()
}

/// Has the browser report its tabs, and its service workers if any are wanted.
pub(crate) fn attach_to_targets(context: &Context) -> Reply<IgnoredAny> {
    let wanted = wanted(context);
    let kinds: &[&str] = if wanted.is_empty() { &["page"] } else { &["page", "service_worker"] };
    context.service_workers.lock().watched = wanted;
    context.browser.root.send(auto_attach(kinds))
}

/// Has a document's session report its frames and workers.
///
/// Chromium 156 holds back a new service worker's script only for the session of the frame that registers it. So that
/// one attaches too, and detaches at once: by then the browser's own session has reported the worker, and it is set up.
pub(super) fn attach_to_children(context: &Context, session: &Session) {
    let is_watched = context.owns_every_tab() || context.service_workers.lock().watched.contains(&context.id);
    let kinds: &[&str] = if is_watched { &["iframe", "worker", "service_worker"] } else { &["iframe", "worker"] };
    session.fire(auto_attach(kinds));
}

/// Takes up or lets go of the service workers of an attached browser, as they are wanted now. Takes the first context.
pub(crate) fn sync(context: &Context) {
    if context.browser.owns_every_tab() {
        return;
    }
    let wanted = wanted(context);
    for tab in context.service_worker_tabs() {
        if !wanted.contains(&tab.context) && tab.state().network.paused().next().is_none() {
            let_go(context, &tab);
        }
    }
    if context.service_workers.lock().watched != wanted {
        drop(attach_to_targets(context));
        let sessions = context.tabs().into_iter().flat_map(|tab| tab.document_sessions());
        sessions.for_each(|session| attach_to_children(context, &session));
    }
}

/// As `sync`, and resolves once those that are running have been taken up.
pub(crate) async fn sync_and_wait(context: &Context) {
    sync(context);
    if !context.browser.owns_every_tab() && !wanted(context).is_empty() {
        // The browser answers in order, and has reported them by then.
        let _ = context.browser.root.send(browser::GetVersionParams::default()).await;
    }
}

/// Waits until a new setting or route has reached every service worker that is running.
pub(crate) async fn wait_until_in_force(context: &Context) {
    sync_and_wait(context).await;
    let mut tabs = context.service_worker_tabs();
    tabs.retain(|tab| tab.state().workers.get(tab.id).is_some_and(|worker| worker.world.is_some()));
    scripts::flush_briefly(&tabs.iter().map(|tab| tab.session.clone()).collect::<Vec<_>>()).await;
}

pub(super) fn attached(context: &Context, session: &Session, info: TargetInfo, is_starting: bool) {
    let own = context.context_of_target(info.browser_context_id.as_deref()).ok();
    // An extension's has powers that snippets may not have.
    let own = own.filter(|own| wanted(own).contains(&own.id) && schemes::check_workable(&info.url).is_ok());
    let Some(context) = own else {
        session.fire(runtime::RunIfWaitingForDebuggerParams::default());
        return detach(&context.browser.root, session);
    };
    let id = context.ids.next();
    let tab = Tab::new(NewTab {
        id,
        context: context.id,
        frames: FrameTree::new(context.ids.next(), session.id(), String::new(), session.clone()),
        target_id: info.target_id,
        session: session.clone(),
        opener: None,
        ours: false,
    });
    context.sink.add_page(id, context.id);
    context.note_service_worker_start(&tab);
    tab.update(|state| {
        state.settings.follows_options = context.owns_every_tab();
        let worker = Worker::new(WorkerInfo { id, page: None, url: info.url }, session.clone(), None);
        state.workers.add(is_starting.then_some(&context.sink), id, worker);
    });
    set_up_worker(&TabSession { context: context.clone(), tab: tab.clone(), session: session.clone() });
    network::sync_interception(&context, &tab);
    if is_starting {
        stop_surplus(&context);
    }
}

/// One that we stop starts again when it is needed. We stay attached meanwhile, because Chromium 156 does not pause the
/// first requests of an installed worker that we attach to only as it starts.
fn stop_surplus(context: &Context) {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let mut shown = HashSet::new();
    for tab in context.all_tabs() {
        shown.extend(tab.state().frames.iter().map(|frame| (tab.context, origin(&frame.url))));
    }
    let mut unused = 0;
    for (newer, tab) in context.service_worker_tabs().iter().rev().enumerate() {
        let is_unused = (tab.state().workers.get(tab.id))
            .is_some_and(|worker| !worker.is_stopped && !shown.contains(&(tab.context, origin(&worker.info.url))));
        unused += usize::from(is_unused);
        if newer >= MAX_KEPT || (is_unused && unused > MAX_UNUSED) {
            context.browser.root.fire(target::CloseTargetParams::new(tab.target_id.clone()));
        }
        if newer >= MAX_KEPT {
            let_go(context, tab);
        }
    }
}

fn let_go(context: &Context, tab: &Tab) {
    // Detaching would send them on, past their routes.
    tab.state().network.paused_records().filter_map(|record| record.paused.take()).for_each(|paused| paused.refuse());
    detach(&context.browser.root, &tab.session);
    tab.session.fail_pending(&cdp::Error::ended(workers::CLOSED));
    context.end_tab(tab, TabEnd::Closed);
}

pub(super) fn detach(parent: &Session, session: &Session) {
    let session_id = Some(session.id().to_owned().into());
    parent.fire(target::DetachFromTargetParams { session_id });
}

pub(crate) fn handle(source: &TabSession, event: &cdp::Event) -> Option<()> {
    let TabSession { context, tab, session } = source;
    match event.method {
        // It has stopped. The session stays, with all that it was told.
        "Inspector.targetCrashed" => {
            tab.update(|state| {
                state.network.paused_records().for_each(|record| record.paused = None);
                let worker = state.workers.of_session_mut(session)?;
                (worker.world, worker.has_run_script, worker.is_stopped) = (None, false, true);
                Some(())
            });
            session.fail_pending(&cdp::Error::ended(workers::STOPPED));
        }
        "Inspector.targetReloadedAfterCrash" => {
            session.fire(runtime::RunIfWaitingForDebuggerParams::default());
            tab.update(|state| state.workers.of_session_mut(session).map(|worker| worker.is_stopped = false));
            context.note_service_worker_start(tab);
            stop_surplus(context);
        }
        "Inspector.workerScriptLoaded" => workers::script_ran(source),
        "Runtime.executionContextCreated" => workers::world_created(source, event)?,
        "Runtime.consoleAPICalled" => console::message(source, event)?,
        method if method.starts_with("Network.") || method.starts_with("Fetch.") => network::handle(source, event)?,
        _ => {}
    }
    Some(())
}
