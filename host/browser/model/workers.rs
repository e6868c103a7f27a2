//! A tab's dedicated workers, nested ones and those of its frames included.
//!
//! A service worker belongs to no tab. It has a `Tab` of its own, with no document, where it is the only worker.

use std::collections::BTreeMap;

use super::{EventSink, World};
use crate::cdp::Session;
use crate::protocol::context::{WorkerId, WorkerInfo};
use crate::protocol::{Event, EventKind, FrameId, PageId};

const MAX_LISTED: usize = 1_000;
const MAX_URL_BYTES: usize = 32 << 10;

pub(crate) struct Worker {
    pub info: WorkerInfo,
    pub session: Session,
    /// The frame that its requests count as coming from.
    pub frame: Option<FrameId>,
    /// It has the worker's id in place of a frame's. None while a service worker is stopped.
    pub world: Option<World>,
    pub has_run_script: bool,
    pub is_stopped: bool,
}

impl Worker {
    pub(crate) fn new(mut info: WorkerInfo, session: Session, frame: Option<FrameId>) -> Self {
        info.url.truncate(info.url.floor_char_boundary(MAX_URL_BYTES));
        Self { info, session, frame, world: None, has_run_script: false, is_stopped: false }
    }
}

#[derive(Default)]
pub(crate) struct Workers(BTreeMap<WorkerId, Worker>);

impl Workers {
    /// Oldest first.
    pub(crate) fn infos(&self) -> Vec<WorkerInfo> {
        self.0.values().map(|worker| worker.info.clone()).collect()
    }

    pub(crate) fn get(&self, id: WorkerId) -> Option<&Worker> {
        self.0.get(&id)
    }

    pub(crate) fn of_session(&self, session: &Session) -> Option<&Worker> {
        self.0.values().find(|worker| worker.session == *session)
    }

    pub(crate) fn of_session_mut(&mut self, session: &Session) -> Option<&mut Worker> {
        self.0.values_mut().find(|worker| worker.session == *session)
    }

    /// Lists a worker if there is room, and reports it to `sink`. One that is left out runs all the same.
    pub(crate) fn add(&mut self, sink: Option<&EventSink>, tab: PageId, worker: Worker) {
        if self.0.len() >= MAX_LISTED {
            return;
        }
        let info = &worker.info;
        let kind = if info.page.is_some() { EventKind::WorkerOpened } else { EventKind::ServiceWorkerOpened };
        if let Some(sink) = sink {
            sink.emit(kind, tab, info.url.len(), || Event::WorkerOpened(info.clone()));
        }
        self.0.insert(info.id, worker);
    }

    /// Reports the end of the worker of `session`, or with none of all.
    pub(crate) fn end(&mut self, sink: &EventSink, tab: PageId, session: Option<&Session>) {
        for (id, _) in self.0.extract_if(.., |_, worker| session.is_none_or(|ended| worker.session == *ended)) {
            sink.emit(EventKind::WorkerClosed, tab, 0, || Event::WorkerClosed(id));
        }
    }
}
