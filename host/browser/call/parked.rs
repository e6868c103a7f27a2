//! What a parked instance holds of the browser: the requests and WebSockets that its routes are offered, and HTTP.
//!
//! Invariant: it cannot act on a page or the context, so it never gets in the way of a call.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::Scope;
use crate::browser::context::CallFiles;
use crate::browser::deadline::Deadline;
use crate::browser::network::{self, routing};
use crate::protocol::network::{Operation, RouteChange};
use crate::protocol::{BrowserOperation, Event, Failure, Millis, OpResult};

pub(crate) struct ParkedScope {
    /// A scope of its own, so that nothing of the call's is kept.
    scope: Scope,
    /// Each wake has a call's quota.
    files: Mutex<Arc<CallFiles>>,
}

impl Scope {
    /// From now on, requests for this call's routes wait for a wake.
    pub(crate) fn park(&self) -> ParkedScope {
        let scope = Self::unconnected(self.call.context.clone(), self.page().clone(), Some(self.route_owner.clone()));
        routing::park(self.context(), &self.route_owner);
        ParkedScope { files: Mutex::new(fresh_files(&scope)), scope }
    }

    /// For work that serves routes, and so ends with the browser.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let ended = self.context().browser.ended.clone();
        self.context().spawn(ended.run_until_cancelled_owned(work).map(drop));
    }

    /// Drops the routes of closed tabs, and tells of those that have lost their handlers.
    pub(crate) fn review_routes(&self) {
        routing::forget_closed_tabs(self.context());
        let lost = self.context().sink.routes.lost().filter(|_| self.context().browser.ending().is_none());
        let Some((place, pattern, count)) = lost else { return };
        let owner = if self.context().tab(place).is_some() { "page" } else { "context" };
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        self.notices().push(format!(
            "Routes whose snippet was stopped have no handler, and abort the requests that they may match. Set them \
             again, or remove them with {owner}.unrouteAll(): {owner}.route({pattern}){others}"
        ));
    }
}

fn fresh_files(scope: &Scope) -> Arc<CallFiles> {
    Arc::new(CallFiles::new(scope.context().options.files.clone()))
}

impl ParkedScope {
    /// For reading what the host knows of tabs, frames and requests.
    pub(crate) fn view(&self) -> &Scope {
        &self.scope
    }

    /// Waits for a request. False once no route is left.
    pub(crate) async fn next_request(&self) -> bool {
        self.scope.context().sink.routes.next_offer(&self.scope.route_owner).await
    }

    pub(crate) fn try_event(&self) -> Option<Event> {
        let event = self.scope.route_owner.parked_events.pop()?;
        *self.files.lock() = fresh_files(&self.scope);
        Some(event)
    }

    pub(crate) async fn event_ready(&self) {
        self.scope.route_owner.parked_events.ready().await;
    }

    /// None for an operation that a parked instance may not do.
    pub(crate) fn start(&self, op: BrowserOperation, timeout: Millis) -> Option<BoxFuture<'static, OpResult>> {
        let BrowserOperation::Network(
            op @ (Operation::AnswerRoute(_)
            | Operation::FindInHar(_)
            | Operation::Fetch(_)
            | Operation::Response(_)
            | Operation::Finished(_)
            | Operation::Body(_)
            | Operation::SentHeaders(_)
            | Operation::ReceivedHeaders(_)
            | Operation::Connection(_)
            | Operation::Sizes(_)),
        ) = op
        else {
            return None;
        };
        let (scope, files, deadline) = (self.scope.clone(), self.files.lock().clone(), Deadline::after(timeout));
        Some(async move { network::run(scope.context(), &files, &scope.fetches, &scope.route_owner, op, deadline).await }.boxed())
    }

    /// None for a change that a parked instance may not make.
    pub(crate) fn change_routes(&self, change: RouteChange) -> Option<Result<(), Failure>> {
        use RouteChange::{BreakSocket, FallBack, GiveUp, PassSocket, Remove, TellSocket};
        let is_its_own =
            matches!(change, Remove(_) | FallBack(_) | GiveUp(_) | PassSocket(_) | TellSocket(_) | BreakSocket(_));
        is_its_own.then(|| self.scope.change_routes(change))
    }
}
