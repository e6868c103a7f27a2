//! Keeps a call's instance for its routes, and says what it may reach once the call is over.
//!
//! Invariant: a wake takes no place in the session's queue, and does not keep the session or its browser alive.

use std::future::ready;
use std::sync::{Arc, Weak};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};

use super::Shared;
use crate::browser::{ParkedScope, Scope};
use crate::outcome::Usage;
use crate::protocol::context::{BrowserOrigin, ContextInfo, TabInfo, WorkerInfo};
use crate::protocol::network::{Exchange, RequestId, RouteChange};
use crate::protocol::page::FrameInfo;
use crate::protocol::session::LogLevel;
use crate::protocol::{Event, EventKind, Failure, FrameId, OpResult, OwnerId, PageId, Site};
use crate::sandbox::{Host, Limits, Operation, Parked};

/// For the end of each snippet, with its instance if that set routes and did not trap.
pub(super) fn keep_routes(session: &Arc<Shared>, scope: &Scope, parked: Option<Box<Parked>>) {
    match parked {
        Some(mut parked) => {
            let host = Arc::new(ParkedHost { session: Arc::downgrade(session), scope: scope.park() });
            parked.set_host(host.clone());
            scope.spawn(serve(parked, host, session.settings.limits));
        }
        None => scope.end_handlers(),
    }
    scope.review_routes();
}

async fn serve(mut parked: Box<Parked>, host: Arc<ParkedHost>, limits: Limits) {
    let _end = scopeguard::guard((), |()| host.scope.view().end_handlers());
    while parked.has_request() || host.scope.next_request().await {
        let began = Instant::now();
        let (woken, usage) = parked.wake(limits).await;
        let Some(session) = host.session.upgrade() else { return };
        session.usage.lock().add(&Usage {
            fuel: usage.fuel,
            peak_memory_bytes: usage.peak_memory_bytes as u64,
            operations: usage.operations,
            run_time: began.elapsed(),
            wait_time: usage.waiting,
            total_time: began.elapsed(),
            ..Usage::default()
        });
        drop(session);
        match woken {
            Ok(woken) => parked = woken,
            Err(cause) => {
                host.notice(format!("A route handler of an earlier call was stopped. {cause}"));
                host.scope.view().end_handlers();
                return host.scope.view().review_routes();
            }
        }
        // A page can have the next request waiting for ever.
        tokio::task::yield_now().await;
    }
}

struct ParkedHost {
    session: Weak<Shared>,
    scope: ParkedScope,
}

fn not_when_parked() -> Failure {
    Failure::policy(
        "once its call has ended, a route handler can use only its route and request, page.request, timers and \
         console, and read state",
    )
}

impl Host for ParkedHost {
    fn start(&self, operation: Operation, _site: &Site) -> BoxFuture<'static, OpResult> {
        let started = match operation {
            Operation::Browser { operation, timeout } => self.scope.start(operation, timeout),
            _ => None,
        };
        let Some(started) = started else { return ready(Err(not_when_parked())).boxed() };
        let session = self.session.clone();
        let redact = move |failure| session.upgrade().map_or_else(not_when_parked, |session| session.redact(failure));
        started.map_err(redact).boxed()
    }

    fn listen(&self, _kind: EventKind, _owner: OwnerId, _enabled: bool) {}

    fn change_routes(&self, change: RouteChange) -> Result<(), Failure> {
        let session = self.session.upgrade().ok_or_else(not_when_parked)?;
        self.scope.change_routes(change).ok_or_else(not_when_parked)?.map_err(|failure| session.redact(failure))
    }

    fn try_event(&self) -> Option<Event> {
        self.scope.try_event()
    }

    fn event_ready(&self) -> BoxFuture<'_, ()> {
        self.scope.event_ready().boxed()
    }

    fn contexts(&self) -> Vec<ContextInfo> {
        self.scope.view().contexts()
    }

    fn tabs(&self) -> Vec<TabInfo> {
        self.scope.view().tabs()
    }

    fn frames(&self, page: PageId) -> Vec<FrameInfo> {
        self.scope.view().frames(page)
    }

    fn frame_info(&self, frame: FrameId) -> Option<FrameInfo> {
        self.scope.view().frame_info(frame)
    }

    fn workers(&self, owner: OwnerId) -> BoxFuture<'_, Vec<WorkerInfo>> {
        self.scope.view().workers(owner).boxed()
    }

    fn origin(&self) -> Option<BrowserOrigin> {
        Some(self.scope.view().origin())
    }

    fn lookup(&self, request: RequestId) -> Option<Exchange> {
        self.scope.view().lookup_request(request)
    }

    fn intl(&self, request: String) -> BoxFuture<'_, Result<String, Failure>> {
        self.scope.view().intl(request).boxed()
    }

    fn log(&self, level: LogLevel, text: String) -> bool {
        let Some(session) = self.session.upgrade() else { return false };
        session.log(&mut session.handler_logs.lock(), level, &text)
    }

    fn notice(&self, text: String) {
        if let Some(session) = self.session.upgrade() {
            session.notices.push(session.settings.secrets.remove_from(&text));
        }
    }

    fn load_state(&self) -> String {
        self.session.upgrade().map_or_else(|| "{}".into(), |session| session.load_state())
    }

    fn store_state(&self, _state: String) -> Result<(), Failure> {
        Err(not_when_parked())
    }
}
