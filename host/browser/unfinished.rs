//! Work in a page that a call began and then stopped waiting for.

use std::collections::HashMap;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::frame_tree::{FrameState, Pending};
use super::recovery::RELEASE_LIMIT;
use super::scope::Scope;
use super::world::World;
use super::{departure, evaluate};
use crate::protocol::FrameId;

const DROPPED: &str = "an unfinished evaluate was dropped, with its waits, timers, listeners and workers; what it had \
    handed to the page's own code may go on running";

#[derive(Default)]
pub(super) struct Unfinished {
    /// With the number of hangs that the tab had had by then.
    scripts: Mutex<HashMap<FrameId, (World, u32)>>,
    navigations: Mutex<HashMap<FrameId, Pending>>,
}

pub(super) fn leave_script(scope: &Scope, world: &World) {
    let Ok(frame) = scope.frame(world.frame_id()) else { return };
    let hangs = frame.tab.state().hangs.count();
    scope.unfinished.scripts.lock().insert(frame.id, (world.clone(), hangs));
}

pub(super) async fn drop_scripts(scope: &Scope) {
    let scripts = std::mem::take(&mut *scope.unfinished.scripts.lock());
    let dropping = scripts.into_iter().map(|(id, (world, hangs))| async move {
        let frame = scope.frame(id).ok()?;
        let count = timeout(RELEASE_LIMIT, evaluate::drop_unfinished(&world)).await.unwrap_or(Ok(1)).ok()?;
        // One that hung its page has been stopped, with a notice of its own.
        Some(count > u64::from(frame.tab.state().hangs.count() != hangs))
    });
    if join_all(dropping).await.contains(&Some(true)) {
        scope.notices().push(DROPPED);
    }
}

/// For an inner frame, which can only be stopped along with all else that its tab is loading.
pub(super) fn leave_navigation(scope: &Scope, frame: FrameId, pending: Pending) {
    scope.unfinished.navigations.lock().insert(frame, pending);
}

pub(super) fn stop_navigations(scope: &Scope) {
    let navigations = std::mem::take(&mut *scope.unfinished.navigations.lock());
    for (id, pending) in navigations {
        let is_under_way = |frame: &FrameState| frame.pending == pending;
        if let Some(frame) = scope.frame(id).ok().filter(|frame| frame.read(is_under_way).unwrap_or(false)) {
            scope.notices().push("a frame's unfinished navigation was stopped, with all else that its tab was loading");
            departure::abandon(&scope.browser, &frame.tab);
        }
    }
}
