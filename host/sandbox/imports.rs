//! The imports that reach the `Host`. Each checks what only the sandbox can, and passes the rest on.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde::Serialize;
use wasmtime::Result;

use super::Operation;
use super::call::{Call, Wait};
use super::operations::shortened;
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

impl Call {
    fn start(&mut self, bytes: usize, operation: Operation, site: Site) -> Submitted {
        self.berth.note_input(bytes);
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

    pub(super) fn begin_wait(&mut self, site: Option<Site>) {
        self.wait = Some(Wait { site: site.map(shortened), ended: None });
    }

    pub(super) fn end_wait(&mut self) {
        if let Some(wait) = &mut self.wait {
            wait.ended = Some(Instant::now());
        }
    }
}

async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(Duration::ZERO) => {}
        Some(duration) => tokio::time::sleep(duration).await,
        None => std::future::pending().await,
    }
}

impl completions::Host for Call {
    async fn next_completion(&mut self, timer: Option<Timer>) -> Result<Completion> {
        // `max` also turns NaN into 0; a time too long to hold is never.
        let due_in = timer.as_ref().and_then(|timer| Duration::try_from_secs_f64(timer.due_in_ms.max(0.0) / 1e3).ok());
        self.berth.move_if_due().await;
        self.begin_wait(timer.map(|timer| timer.site));
        let completion = tokio::select! {
            biased;
            completion = self.operations.next(&*self.host) => completion,
            () = sleep(due_in) => Completion::Idle,
        };
        self.end_wait();
        Ok(completion)
    }

    fn cancel(&mut self, id: OpId) -> Result<()> {
        self.operations.cancel(id);
        Ok(())
    }

    fn listen(&mut self, kind: EventKind, page: Option<PageId>, enabled: bool) -> Result<()> {
        self.host.listen(kind, page, enabled);
        Ok(())
    }
}

impl page::Host for Call {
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

impl element::Host for Call {
    fn submit(&mut self, target: Locator, op: element::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&(&target, &op)), BrowserOperation::Element(target, op), timeout, site)
    }
}

impl context::Host for Call {
    fn submit(&mut self, op: context::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&op), BrowserOperation::Context(op), timeout, site)
    }

    fn tabs(&mut self) -> Result<Vec<context::TabInfo>> {
        Ok(self.host.tabs())
    }

    fn origin(&mut self) -> Result<Option<context::BrowserOrigin>> {
        Ok(self.host.origin())
    }
}

impl network::Host for Call {
    fn submit(&mut self, op: network::Operation, timeout: Millis, site: Site) -> Submitted {
        self.start_in_browser(weight(&op), BrowserOperation::Network(op), timeout, site)
    }

    fn lookup(&mut self, request: network::RequestId) -> Result<Option<network::Exchange>> {
        Ok(self.host.lookup(request))
    }
}

impl model::Host for Call {
    fn submit(&mut self, op: model::Operation, site: Site) -> Submitted {
        // Its outline of the page is built in the host.
        self.berth.ask_for_thread();
        self.start(weight(&op), Operation::Model(op), site)
    }
}

impl session::Host for Call {
    fn log(&mut self, level: session::LogLevel, text: String) -> Result<bool> {
        Ok(self.host.log(level, text))
    }

    fn notice(&mut self, text: String) -> Result<()> {
        self.host.notice(text);
        Ok(())
    }

    fn load_state(&mut self) -> Result<String> {
        Ok(self.host.load_state())
    }

    fn store_state(&mut self, state: String) -> Result<Result<(), Failure>> {
        Ok(self.host.store_state(state))
    }

    fn submit(&mut self, op: session::Operation, site: Site) -> Submitted {
        match op {
            session::Operation::Sleep(millis) => {
                let slept = sleep(millis.map(|millis| Duration::from_millis(millis.into())));
                Ok(self.operations.submit(site, 0, |_| slept.map(|()| Ok(Outcome::Done)).boxed()))
            }
            session::Operation::Display(image) => self.start(image.len(), Operation::Display(image), site),
            session::Operation::CallFunction(call) => self.start(weight(&call), Operation::CallFunction(call), site),
        }
    }
}

impl input::Host for Call {}
impl locators::Host for Call {}
impl types::Host for Call {}
