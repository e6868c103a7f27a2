//! Runs a snippet's scripts in workers, and stops those that still compute when their call ends.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::Scope;
use crate::browser::attach::workers;
use crate::browser::model::{CALL_GROUP, Tab, World};
use crate::browser::page::evaluate;
use crate::cdp::{Session, runtime};
use crate::protocol::context::WorkerId;
use crate::protocol::page::Evaluation;
use crate::protocol::{Failure, OpResult};

/// Chromium before 143 does not say when a worker's script has run.
const SCRIPT_GRACE: Duration = Duration::from_secs(2);
/// How long a worker that is suspected of a hang has to answer.
const PATIENCE: Duration = Duration::from_millis(200);
const LOOP_STOPPED: &str = "an evaluate was still computing in a worker when its call ended, and was stopped";

async fn ready_world(tab: &Tab, id: WorkerId) -> Result<World, Failure> {
    let world = |needs_script: bool| async move {
        let found = tab.wait_for(|state| match state.workers.get(id) {
            Some(worker) if worker.is_stopped => Some(Err(workers::STOPPED)),
            Some(worker) => worker.world.clone().filter(|_| worker.has_run_script || !needs_script).map(Ok),
            None => Some(Err(workers::CLOSED)),
        });
        found.await.unwrap_or(Err(workers::CLOSED)).map_err(Failure::other)
    };
    let started = world(false).await?;
    timeout(SCRIPT_GRACE, world(true)).await.unwrap_or_else(|_| {
        tab.update(|state| state.workers.of_session_mut(started.session()).map(|worker| worker.has_run_script = true));
        Ok(started)
    })
}

pub(super) async fn evaluate(scope: &Scope, tab: &Tab, id: WorkerId, evaluation: Evaluation) -> OpResult {
    let (call, scripts) = (&scope.call, &scope.worker_scripts.0);
    let world = ready_world(tab, id).await?;
    let key = call.context.ids.next();
    let sent = Sent { worker: id, ahead: turn(world.session()) };
    scripts.lock().begin(key, sent, world.session());
    let result = evaluate::in_worker(call, &world, evaluation).await;
    // An operation that is dropped does not get here.
    scripts.lock().unanswered.remove(&key);
    result
}

type Turn = Shared<BoxFuture<'static, ()>>;

/// Resolves once the worker has got through all that came before. It answers a `Probe` even from within a loop.
fn turn(session: &Session) -> Turn {
    tokio::task::unconstrained(session.send(runtime::EvaluateParams::new("0"))).map(drop).boxed().shared()
}

/// What one call has run in workers.
#[derive(Default)]
pub(super) struct WorkerScripts(Mutex<Scripts>);

#[derive(Default)]
struct Scripts {
    used: HashMap<WorkerId, Session>,
    unanswered: HashMap<u32, Sent>,
}

struct Sent {
    worker: WorkerId,
    /// Until this has come, the script is waiting behind other work.
    ahead: Turn,
}

impl Scripts {
    fn begin(&mut self, key: u32, sent: Sent, session: &Session) {
        self.used.insert(sent.worker, session.clone());
        self.unanswered.insert(key, sent);
    }
}

/// Stops the call's scripts that still compute, and releases its objects. Call it once the operations have been dropped.
pub(super) async fn end_call(scope: &Scope) {
    let Scripts { used, unanswered } = std::mem::take(&mut *scope.worker_scripts.0.lock());
    let unanswered = &unanswered;
    let free = |(id, session): (WorkerId, Session)| async move {
        let left = || unanswered.values().filter(|sent| sent.worker == id);
        // Each that has had its turn may be the one that computes, and stopping it gives the next its turn.
        let mut stops = 0;
        while stops < left().count()
            && timeout(PATIENCE, turn(&session)).await.is_err()
            && stops < left().filter(|sent| sent.ahead.clone().now_or_never().is_some()).count()
        {
            session.fire(runtime::TerminateExecutionParams::default());
            scope.notices().push(LOOP_STOPPED);
            stops += 1;
        }
        if stops > 0 {
            // A termination that finds no script running hits the next one.
            drop(turn(&session));
        }
        session.fire(runtime::ReleaseObjectGroupParams::new(CALL_GROUP));
    };
    join_all(used.into_iter().map(free)).await;
}
