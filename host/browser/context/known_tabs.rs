//! What a session remembers of tabs from one call, and one connection to an attached browser, to the next.
//!
//! Without it, a reconnection would take our own tabs for the owner's, and could put the snippet in one of theirs.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Context;
use crate::browser::model::Tab;
use crate::protocol::Failure;

#[derive(Clone, Default)]
pub(crate) struct KnownTabs(Arc<Mutex<TargetIds>>);

#[derive(Default)]
struct TargetIds {
    ours: Vec<String>,
    /// The tabs that may be `page`, with the active one last. None before the first connection has ended.
    stacking: Option<Vec<String>>,
    /// The tab of the last result.
    named: Option<String>,
}

impl KnownTabs {
    /// Call it as a connection ends, before its tabs are dropped. One that saw no tabs changes nothing.
    pub(crate) fn note(&self, context: &Context) {
        let tabs = context.all_tabs();
        if context.browser.owns_every_tab() {
            // The next browser has a notice of its own.
            self.note_named(None);
        } else if !tabs.is_empty() {
            let stacking = context.stacked_tabs().iter().map(|tab| tab.target_id.clone()).collect();
            let ours = tabs.iter().filter(|tab| context.owns(tab)).map(|tab| tab.target_id.clone()).collect();
            let mut known = self.0.lock();
            (known.ours, known.stacking) = (ours, Some(stacking));
        }
    }

    pub(crate) fn is_ours(&self, target_id: &str) -> bool {
        self.0.lock().ours.iter().any(|known| known == target_id)
    }

    /// Makes the tab that was active so again, if it is still open. A first connection starts in one of the owner's.
    pub(crate) async fn restore_active(&self, context: &Context) -> Result<(), Failure> {
        let Some(stacking) = self.0.lock().stacking.clone() else {
            context.start_in_owners_tab();
            return Ok(());
        };
        let tabs: Vec<_> = stacking.iter().filter_map(|target_id| find(context, target_id)).collect();
        for tab in &tabs {
            context.announce(tab);
            context.raise(tab);
        }
        let Some(active) = tabs.last() else { return Ok(()) };
        context.bring_to_front(active).await
    }

    pub(crate) fn note_named(&self, target_id: Option<String>) {
        self.0.lock().named = target_id;
    }

    /// Says why, if a call's `page` is not the tab of the last result.
    pub(crate) fn report_change(&self, context: &Context, page: &Tab) {
        let named = self.0.lock().named.replace(page.target_id.clone());
        let Some(named) = named.filter(|named| *named != page.target_id) else { return };
        let reason = match find(context, &named) {
            None => "the earlier one has been closed",
            Some(tab) if !tab.is_workable() => "the earlier one shows a page that is off limits",
            Some(_) if page.opener.is_some() => "this popup has opened; context.pages() has both",
            Some(_) => "this one has come to the front; context.pages() has both",
        };
        context.notices.push(format!("`page` is another tab now, because {reason}"));
    }
}

fn find(context: &Context, target_id: &str) -> Option<Arc<Tab>> {
    context.all_tabs().into_iter().find(|tab| tab.target_id == target_id)
}
