//! Work in a page that a call began and then stopped waiting for.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::departure;
use super::frame_tree::{FrameState, Pending};
use super::scope::Scope;
use super::world::World;
use crate::protocol::FrameId;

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

/// A script that hung its page has been stopped by now. One that awaits something is beyond reach.
pub(super) fn report_scripts(scope: &Scope) {
    let may_go_on = |(id, (world, hangs)): (FrameId, (World, u32))| {
        let Ok(frame) = scope.frame(id) else { return false };
        let has_same_document = frame.read(|frame| frame.main_world == Some(world)).unwrap_or(false);
        has_same_document && frame.tab.state().hangs.count() == hangs
    };
    let scripts = std::mem::take(&mut *scope.unfinished.scripts.lock());
    if scripts.into_iter().any(may_go_on) {
        scope.notices().push("code from an unfinished evaluate may go on running in the page until that navigates");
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
