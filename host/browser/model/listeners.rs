//! The events that the running call asked for, queued until its guest reads them.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::protocol::{Event, EventKind, Notices, OwnerId};

const MAX_QUEUED_EVENTS: usize = 20_000;
const MAX_QUEUED_BYTES: usize = 32 << 20;

pub(crate) struct Listeners {
    state: Mutex<State>,
    queued: Notify,
    notices: Notices,
}

#[derive(Default)]
struct State {
    wanted: HashSet<(u8, OwnerId)>,
    queue: VecDeque<(Event, usize)>,
    bytes: usize,
}

impl Listeners {
    pub(crate) fn new(notices: Notices) -> Self {
        Self { state: Mutex::default(), queued: Notify::new(), notices }
    }

    /// True if this changed anything.
    pub(crate) fn set(&self, kind: EventKind, owner: OwnerId, enabled: bool) -> bool {
        let wanted = &mut self.state.lock().wanted;
        if enabled { wanted.insert((kind as u8, owner)) } else { wanted.remove(&(kind as u8, owner)) }
    }

    pub(crate) fn wants(&self, kind: EventKind, owners: [OwnerId; 2]) -> bool {
        let wanted = &self.state.lock().wanted;
        owners.iter().any(|owner| wanted.contains(&(kind as u8, *owner)))
    }

    /// Queues an event of about `bytes`. False if the snippet has fallen too far behind.
    pub(crate) fn push(&self, event: Event, bytes: usize) -> bool {
        let mut state = self.state.lock();
        if state.queue.len() >= MAX_QUEUED_EVENTS || state.bytes + bytes > MAX_QUEUED_BYTES {
            self.notices.push("the page sent events faster than the snippet handled them, and some were dropped");
            return false;
        }
        state.bytes += bytes;
        state.queue.push_back((event, bytes));
        self.queued.notify_waiters();
        true
    }

    pub(crate) fn pop(&self) -> Option<Event> {
        let mut state = self.state.lock();
        let (event, bytes) = state.queue.pop_front()?;
        state.bytes -= bytes;
        Some(event)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.state.lock().queue.is_empty()
    }

    /// Resolves once `pop` has something to give.
    pub(crate) async fn ready(&self) {
        loop {
            let queued = self.queued.notified();
            if !self.is_empty() {
                return;
            }
            queued.await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills the queue with `count` events of `bytes`, and offers one more before and after the oldest is read.
    fn assert_holds(count: u32, bytes: usize) {
        let notices = Notices::default();
        let listeners = Listeners::new(notices.clone());
        assert!((0..count).all(|page| listeners.push(Event::PageClosed(page), bytes)));
        assert!(notices.take().is_empty());

        assert!(!listeners.push(Event::PageClosed(count), 1));
        assert!(notices.take().concat().contains("some were dropped"));

        assert!(matches!(listeners.pop(), Some(Event::PageClosed(0))));
        assert!(listeners.push(Event::PageClosed(count), bytes));
    }

    #[test]
    fn the_queue_holds_20_000_events_and_drops_the_next() {
        assert_holds(20_000, 0);
    }

    #[test]
    fn the_queue_holds_32_mib_and_drops_one_byte_more() {
        assert_holds(32, 1 << 20);
    }
}
