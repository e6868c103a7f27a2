//! Lists workers for a call, and serves the operations that take a worker in place of a frame.

use std::sync::Arc;

use super::{Scope, worker_scripts};
use crate::browser::attach::service_workers;
use crate::browser::context::Context;
use crate::browser::deadline::Deadline;
use crate::browser::model::Tab;
use crate::browser::page::evaluate;
use crate::protocol::context::{WorkerId, WorkerInfo};
use crate::protocol::page::Operation;
use crate::protocol::{FIRST_CONTEXT, Failure, OpResult, OwnerId};

pub(super) fn tab_of(context: &Context, id: WorkerId) -> Option<Arc<Tab>> {
    context.all_requesters().into_iter().find(|tab| tab.state().workers.get(id).is_some())
}

pub(super) async fn run(scope: &Scope, tab: &Tab, id: WorkerId, op: Operation, deadline: Deadline) -> OpResult {
    match op {
        Operation::Evaluate(evaluation) => {
            deadline.limit("the script's result", worker_scripts::evaluate(scope, tab, id, evaluation)).await
        }
        Operation::Properties(handle) => evaluate::properties(&scope.call, handle).await,
        _ => Err(Failure::other("this needs a page, and does not work in a worker")),
    }
}

/// A tab's dedicated workers, or a context's service workers.
pub(super) async fn list(context: &Context, owner: OwnerId) -> Vec<WorkerInfo> {
    if let Some(tab) = context.tab(owner) {
        return tab.state().workers.infos();
    }
    service_workers::sync_and_wait(context).await;
    let mut tabs = context.service_worker_tabs();
    tabs.sort_by_key(|tab| tab.id);
    tabs.iter().filter(|tab| tab.context == owner).flat_map(|tab| tab.state().workers.infos()).collect()
}

/// Notes that the running call wants the service workers of `owner`, which an attached browser may have yet to report.
pub(super) fn ask_for_service_workers(context: &Context, owner: OwnerId) {
    if owner == FIRST_CONTEXT {
        context.service_workers.lock().is_asked_for = true;
        service_workers::sync(context);
    }
}

pub(super) async fn end_call(scope: &Scope) {
    worker_scripts::end_call(scope).await;
    scope.context().service_workers.lock().is_asked_for = false;
    service_workers::sync(scope.context());
}
