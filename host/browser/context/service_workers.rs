//! The service workers that we are attached to. Each has a `Tab` with no document, which keeps its requests.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Context;
use crate::browser::model::Tab;
use crate::protocol::ContextId;

#[derive(Default)]
pub(crate) struct ServiceWorkers {
    /// In the order of their latest start. Some may have ended.
    tabs: Vec<Arc<Tab>>,
    /// The contexts for whose sake the browser was last told to report them.
    pub watched: BTreeSet<ContextId>,
    /// Whether the running call has listed the first context's, or listened for them.
    pub is_asked_for: bool,
}

impl Context {
    pub(crate) fn note_service_worker_start(&self, tab: &Arc<Tab>) {
        let mut tabs = self.service_worker_tabs();
        tabs.retain(|other| other.id != tab.id);
        tabs.push(tab.clone());
        self.service_workers.lock().tabs = tabs;
    }

    /// Those of every context.
    pub(crate) fn service_worker_tabs(&self) -> Vec<Arc<Tab>> {
        let mut tabs = self.service_workers.lock().tabs.clone();
        tabs.retain(|tab| !tab.is_closed());
        tabs
    }

    /// All that makes requests, in every context: tabs, and then service workers.
    pub(crate) fn all_requesters(&self) -> Vec<Arc<Tab>> {
        [self.all_tabs(), self.service_worker_tabs()].concat()
    }

    /// As `all_requesters`, for this context.
    pub(crate) fn requesters(&self) -> Vec<Arc<Tab>> {
        self.all_requesters().into_iter().filter(|tab| tab.context == self.id).collect()
    }
}
