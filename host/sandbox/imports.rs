//! The imports that reach the `Host`. Each checks what only the sandbox can, and passes the rest on.

use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use wasmtime::Result;

use super::Operation;
use super::instance::InstanceData;
use crate::protocol::completions::{Completion, Timer};
use crate::protocol::types::OpId;
use crate::protocol::{
    BrowserOperation, EventKind, Failure, FrameId, Locator, Millis, Outcome, PageId, Site, completions, context,
    element, input, locators, model, network, page, session, types,
};

type Submitted = Result<Result<OpId, Failure>>;

/// About how much memory a value holds: the length of its binary form, which is counted and never written.
fn weight(value: &impl Serialize) -> usize {
    postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default()).unwrap_or(usize::MAX)
}

impl InstanceData {
    fn start(&mut self, bytes: usize, operation: Operation, site: Site) -> Submitted {
        if self.overtime.is_some() {
            return Ok(Err(time_is_up()));
        }
        self.placement.note_input(bytes);
        Ok(self.operations.submit(site, bytes, |site| self.host.start(operation, site)))
    }

    fn start_in_browser(
        &mut self,
        bytes: usize,
        operation: BrowserOperation,
        timeout: Millis,
        site: Site,
    ) -> Submitted {
        self.start(bytes, Operation::Browser { operation, timeout }, site)
    }
}

pub(super) fn time_is_up() -> Failure {
    Failure::policy("the call's time is up")
}

pub(super) async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(Duration::ZERO) => {}
        Some(duration) => tokio::time::sleep(duration).await,
        None => std::future::pending().await,
    }
}

impl completions::Host for InstanceData {
    async fn next_completion(&mut self, timer: Option<Timer>) -> Result<Completion> {
        if let Some(completion) = self.woken_by.take() {
            return Ok(completion);
        }
        // `max` also turns NaN into 0; a time too long to hold is never.
        let due_in = timer.as_ref().and_then(|timer| Duration::try_from_secs_f64(timer.due_in_ms.max(0.0) / 1e3).ok());
        self.placement.move_if_due().await;
        self.begin_wait(timer.map(|timer| timer.site));
        let completion = tokio::select! {
            biased;
            () = self.deadline.reached() => None,
            completion = self.operations.next(&*self.host) => Some(completion),
            () = sleep(due_in) => Some(Completion::Idle),
        };
        self.end_wait(completion.is_none());
        Ok(completion.unwrap_or_else(|| {
            let may_park = self.parking.is_reserved() && self.enter_overtime().begin_saving();
            if may_park { Completion::TimeUp } else { Completion::Idle }
        }))
    }

    fn cancel(&mut self, id: OpId) -> Result<()> {
        self.operations.cancel(id);
        Ok(())
    }

    fn listen(&mut self, kind: EventKind, owner: completions::OwnerId, enabled: bool) -> Result<()> {
        self.host.listen(kind, owner, enabled);
        Ok(())
    }
}

impl page::Host for InstanceData {
    fn submit(&mut self, frame: FrameId, op: page::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&op), BrowserOperation::Page(frame, op), timeout, site)
    }

    fn frames(&mut self, page: PageId) -> Result<Vec<page::FrameInfo>> {
        Ok(self.host.frames(page))
    }

    fn frame(&mut self, frame: FrameId) -> Result<Option<page::FrameInfo>> {
        Ok(self.host.frame_info(frame))
    }
}

impl element::Host for InstanceData {
    fn submit(&mut self, target: Locator, op: element::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&(&target, &op)), BrowserOperation::Element(target, op), timeout, site)
    }
}

impl context::Host for InstanceData {
    fn submit(&mut self, id: context::ContextId, op: context::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&op), BrowserOperation::Context(id, op), timeout, site)
    }

    fn contexts(&mut self) -> Result<Vec<context::ContextInfo>> {
        Ok(self.host.contexts())
    }

    fn tabs(&mut self) -> Result<Vec<context::TabInfo>> {
        Ok(self.host.tabs())
    }

    async fn workers(&mut self, owner: context::OwnerId) -> Result<Vec<context::WorkerInfo>> {
        Ok(tokio::select! {
            biased;
            workers = self.host.workers(owner) => workers,
            () = self.deadline.reached() => Vec::new(),
        })
    }

    fn origin(&mut self) -> Result<Option<context::BrowserOrigin>> {
        Ok(self.host.origin())
    }
}

impl network::Host for InstanceData {
    fn submit(&mut self, op: network::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&op), BrowserOperation::Network(op), timeout, site)
    }

    fn change_routes(&mut self, change: network::RouteChange) -> Result<Result<(), Failure>> {
        let room = match change {
            network::RouteChange::Add(_) if self.overtime.is_some() => Err(time_is_up()),
            network::RouteChange::Add(_) => self.parking.reserve(),
            _ => Ok(()),
        };
        Ok(room.and_then(|()| self.host.change_routes(change)))
    }

    fn lookup(&mut self, request: network::RequestId) -> Result<Option<network::Exchange>> {
        Ok(self.host.lookup(request))
    }
}

impl model::Host for InstanceData {
    fn submit(&mut self, op: model::Operation, site: Site) -> Submitted {
        // Its outline of the page is built in the host.
        self.placement.ask_for_thread();
        self.start(weight(&op), Operation::Model(op), site)
    }
}

impl session::Host for InstanceData {
    fn log(&mut self, level: session::LogLevel, text: String) -> Result<bool> {
        Ok(self.host.log(level, text))
    }

    fn notice(&mut self, text: String) -> Result<()> {
        self.host.notice(text);
        Ok(())
    }

    fn load_state(&mut self) -> Result<String> {
        self.unsaved_state.set(true);
        Ok(self.host.load_state())
    }

    fn store_state(&mut self, state: String) -> Result<Result<(), Failure>> {
        Ok(self.host.store_state(state).inspect(|()| self.unsaved_state.set(false)))
    }

    fn time_is_up(&mut self) -> Result<bool> {
        Ok(self.deadline.is_reached() && self.enter_overtime().begin_saving())
    }

    fn has_settled(&mut self) -> Result<()> {
        self.has_settled |= self.overtime.is_none();
        Ok(())
    }

    fn submit(&mut self, op: session::Operation, site: Site) -> Submitted {
        match op {
            session::Operation::Sleep(millis) => {
                let slept = sleep(millis.map(|millis| Duration::from_millis(millis.into())));
                Ok(self.operations.submit(site, 0, |_| slept.map(|()| Ok(Outcome::Done)).boxed()))
            }
            session::Operation::Display(image) => self.start(image.len(), Operation::Display(image), site),
            session::Operation::Totp(name) => self.start(name.len(), Operation::Totp(name), site),
            session::Operation::CallFunction(call) => self.start(weight(&call), Operation::CallFunction(call), site),
            session::Operation::File(op) => self.start(weight(&op), Operation::File(op), site),
        }
    }
}

impl input::Host for InstanceData {}
impl locators::Host for InstanceData {}
impl types::Host for InstanceData {}
