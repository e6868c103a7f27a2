//! Follows a worker from its attachment until scripts can run in it.

use serde::Deserialize;

use crate::browser::context::TabSession;
use crate::browser::model::{Worker, World, schemes};
use crate::cdp;
use crate::protocol::context::WorkerInfo;

pub(crate) const CLOSED: &str = "the worker has been closed";
pub(crate) const STOPPED: &str = "the service worker has stopped; opening a page in its scope starts it again";

/// Lists a dedicated worker, unless it serves a document that snippets may not work in.
pub(super) fn opened(TabSession { context, tab, session }: &TabSession, url: String, cdp_frame: Option<&str>) {
    let made_by = url.strip_prefix("blob:").filter(|origin| !origin.starts_with("null/")).unwrap_or(&url);
    if !tab.is_workable() || schemes::check_workable(made_by).is_err() {
        return;
    }
    tab.update(|state| {
        let frame = cdp_frame.and_then(|frame| state.frames.by_cdp_id(frame));
        if frame.is_none_or(|frame| schemes::check_workable(&frame.url).is_ok()) {
            let frame = frame.map(|frame| frame.id);
            let info = WorkerInfo { id: context.ids.next(), page: Some(tab.id), url };
            state.workers.add(Some(&context.sink), tab.id, Worker::new(info, session.clone(), frame));
        }
    });
}

pub(crate) fn world_created(TabSession { tab, session, .. }: &TabSession, event: &cdp::Event) -> Option<()> {
    #[derive(Deserialize)]
    struct Created {
        context: Ids,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Ids {
        id: i64,
        unique_id: String,
    }
    let Ids { id, unique_id } = event.decode::<Created>()?.context;
    tab.update(|state| {
        let worker = state.workers.of_session_mut(session)?;
        worker.world = Some(World::new(session.clone(), worker.info.id, id, unique_id));
        Some(())
    })
}

pub(crate) fn script_ran(TabSession { tab, session, .. }: &TabSession) {
    tab.update(|state| state.workers.of_session_mut(session).map(|worker| worker.has_run_script = true));
}
