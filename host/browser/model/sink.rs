//! The one way from the browser's events to the running call. Between calls only routes get any.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::routes::Routes;
use super::{Handles, Listeners, RemoteObject, World};
use crate::protocol::types::HandleInfo;
use crate::protocol::{ContextId, Event, EventKind, FIRST_CONTEXT, OwnerId, PageId};

#[derive(Default)]
pub(crate) struct EventSink {
    receiver: Mutex<Receiver>,
    pub routes: Routes,
    /// The context of each tab that is not the first context's. A closed tab is kept until the call ends.
    homes: Mutex<HashMap<PageId, ContextId>>,
}

#[derive(Default)]
struct Receiver {
    listeners: Weak<Listeners>,
    handles: Weak<Handles>,
}

impl EventSink {
    pub(crate) fn connect(&self, listeners: &Arc<Listeners>, handles: &Arc<Handles>) {
        *self.receiver.lock() = Receiver { listeners: Arc::downgrade(listeners), handles: Arc::downgrade(handles) };
    }

    pub(crate) fn disconnect(&self) {
        *self.receiver.lock() = Receiver::default();
    }

    pub(crate) fn add_page(&self, page: PageId, context: ContextId) {
        if context != FIRST_CONTEXT {
            self.homes.lock().insert(page, context);
        }
    }

    pub(crate) fn keep_pages(&self, is_open: impl Fn(PageId) -> bool) {
        self.homes.lock().retain(|page, _| is_open(*page));
    }

    /// Empty for the first context.
    pub(crate) fn pages_of(&self, context: ContextId) -> Vec<PageId> {
        self.homes.lock().iter().filter(|(_, home)| **home == context).map(|(page, _)| *page).collect()
    }

    /// Those whose listeners and routes cover the tab: itself, and then its context.
    pub(crate) fn owners(&self, page: PageId) -> [OwnerId; 2] {
        [page, self.homes.lock().get(&page).copied().unwrap_or(FIRST_CONTEXT)]
    }

    fn listeners_for(&self, kind: EventKind, page: PageId) -> Option<Arc<Listeners>> {
        let listeners = self.receiver.lock().listeners.upgrade();
        listeners.filter(|listeners| listeners.wants(kind, self.owners(page)))
    }

    /// For `Route`, this holds between calls too, and after the browser has ended.
    pub(crate) fn wants(&self, kind: EventKind, page: PageId) -> bool {
        if kind == EventKind::Route {
            self.routes.cover(self.owners(page))
        } else {
            self.listeners_for(kind, page).is_some()
        }
    }

    /// Hands over an event of about `bytes`, if the call listens for it. False if no snippet will see it.
    pub(crate) fn emit(&self, kind: EventKind, page: PageId, bytes: usize, event: impl FnOnce() -> Event) -> bool {
        self.listeners_for(kind, page).is_some_and(|listeners| listeners.push(event(), bytes))
    }

    /// A handle for an object that an event carries, if the call has room for it.
    pub(crate) fn handle_for(&self, world: &World, object: RemoteObject) -> Option<HandleInfo> {
        let handles = self.receiver.lock().handles.upgrade()?;
        handles.insert_spare(world, object)
    }
}

/// A page's call of an exposed function, which waits for the snippet's answer.
pub(crate) struct BindingCaller {
    pub world: World,
    pub number: u32,
}
