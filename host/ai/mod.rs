//! Stagehand's `act`, `observe` and `extract`: a page's snapshot goes to a language model, and its answer is checked.
//!
//! Invariants: keys and prompts never reach the guest; page text is only ever data in a prompt; the model can
//! choose only listed methods on listed elements, and those run as the same operations as a locator's.

mod act;
mod action;
mod cache;
mod endpoint;
mod extract;
mod job;
mod name;
mod observe;
mod options;
mod outline;
mod perform;
mod prompts;
mod providers;
mod schema;
mod typed_fields;
mod usage;
mod variables;
mod view;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;

use self::job::Job;
pub(crate) use self::options::Options;
use crate::browser::Scope;
use crate::protocol::model::{Operation, Request, Task};
use crate::protocol::{Failure, OpResult, Outcome};
use crate::secrets::Secrets;
use crate::vault::Vault;

/// Each holds a snapshot and a prompt; the rest wait their turn.
const MAX_JOBS_AT_ONCE: usize = 16;

/// One a session.
pub(crate) struct Models(Arc<SessionState>);

struct SessionState {
    options: Options,
    /// The values of named secrets, which no prompt may show.
    secrets: Secrets,
    clients: endpoint::Clients,
    totals: Mutex<usage::Totals>,
    cache: Mutex<cache::Cache>,
    hidden_values: Mutex<variables::HiddenValues>,
    typed_fields: Mutex<typed_fields::TypedFields>,
}

impl Models {
    pub(crate) fn new(options: Options, vault: &Vault) -> Self {
        Self(Arc::new(SessionState {
            options,
            secrets: Secrets::new(vault.spellings()),
            clients: Default::default(),
            totals: Default::default(),
            cache: Default::default(),
            hidden_values: Default::default(),
            typed_fields: Default::default(),
        }))
    }

    /// `scope` is none in a session without a browser.
    pub(crate) fn begin_call(&self, scope: Option<Scope>) -> ModelCall {
        let turns = Semaphore::new(MAX_JOBS_AT_ONCE);
        ModelCall(Arc::new(CallState { session: self.0.clone(), scope, turns, requests_made: AtomicU32::new(0) }))
    }

    /// Stagehand's twenty running totals.
    pub(crate) fn metrics(&self) -> Value {
        self.0.totals.lock().to_json()
    }
}

/// One call's use of the model.
pub(crate) struct ModelCall(Arc<CallState>);

struct CallState {
    session: Arc<SessionState>,
    scope: Option<Scope>,
    turns: Semaphore,
    requests_made: AtomicU32,
}

impl ModelCall {
    /// Dropping the future ends a request in flight.
    pub(crate) fn start(&self, op: Operation) -> BoxFuture<'static, OpResult> {
        let call = self.0.clone();
        async move {
            let result = match op {
                Operation::Metrics => call.session.totals.lock().to_json(),
                Operation::Run(request) => run_in_time(&call, &request).await?,
            };
            Ok(Outcome::Json(result.to_string()))
        }
        .boxed()
    }
}

async fn run_in_time(call: &CallState, request: &Request) -> Result<Value, Failure> {
    if request.timeout == 0 {
        return run(call, request).await;
    }
    let finished = tokio::time::timeout(Duration::from_millis(request.timeout.into()), run(call, request)).await;
    finished.unwrap_or_else(|_| Err(Failure::timeout(format!("Timeout {}ms exceeded", request.timeout))))
}

async fn run(call: &CallState, request: &Request) -> Result<Value, Failure> {
    let mut job = Job::begin(call, request).await?;
    let _turn = call.turns.acquire().await;
    let data = match &request.task {
        Task::Act(instruction) => act::by_instruction(&mut job, instruction).await?,
        Task::Replay(action) => act::by_action(&mut job, action).await,
        Task::Observe(instruction) => observe::run(&mut job, instruction.as_deref()).await?,
        Task::Extract(extraction) => extract::run(&mut job, extraction).await?,
    };
    Ok(job.finish(data))
}
