//! One instance of the guest, from its start to its ending.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use wasmtime::component::ResourceTable;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::berth::Berth;
use super::loader::Guest;
use super::memory::Memory;
use super::operations::Operations;
use super::pace::Pace;
use super::stop::{Activity, MAX_TRANSFER_BYTES, Stop};
use super::teardown::is_heavy;
use super::web::Collators;
use super::{Ending, Host, Limits, Program, Run, Usage};
use crate::protocol::Site;

/// Stands for a timeout too long for the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// The right to one instance, and where it is to run.
pub(super) struct Lease {
    pub(super) guest: Arc<Guest>,
    pub(super) slot: OwnedSemaphorePermit,
    pub(super) berth: Berth,
}

/// The state that ends with a call.
pub(super) struct Call {
    pub(super) host: Arc<dyn Host>,
    pub(super) berth: Berth,
    pub(super) operations: Operations,
    pub(super) collators: Collators,
    /// The latest wait, which a deadline may have to name.
    pub(super) wait: Option<Wait>,
    memory: Memory,
    wasi: WasiCtx,
    resources: ResourceTable,
}

pub(super) struct Wait {
    /// The timer or `Intl` call that the guest waited for, besides its operations.
    pub(super) site: Option<Site>,
    pub(super) ended: Option<Instant>,
}

impl WasiView for Call {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl Call {
    fn new(host: Arc<dyn Host>, limits: &Limits, berth: Berth) -> Self {
        Self {
            host,
            operations: Operations::default(),
            collators: Collators::default(),
            wait: None,
            memory: Memory::new(limits.memory_bytes, berth.clone()),
            berth,
            // Clocks and randomness; no files, environment or sockets.
            wasi: WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build(),
            resources: ResourceTable::new(),
        }
    }

    fn activity(&self) -> Activity {
        // A polling loop may be caught between two waits, and is still waiting as its author sees it.
        const BETWEEN_WAITS: Duration = Duration::from_millis(20);
        let Some(wait) = self.wait.as_ref().filter(|wait| wait.ended.is_none_or(|at| at.elapsed() < BETWEEN_WAITS))
        else {
            return Activity::Computing;
        };
        // The newest operation is the likeliest to be the one awaited.
        let mut sites = self.operations.sites().rev();
        match sites.next().or(wait.site.as_ref()) {
            Some(site) => Activity::Waiting { site: site.clone(), others: sites.count() },
            None if wait.ended.is_none() => Activity::Listening,
            None => Activity::Computing,
        }
    }
}

pub(super) async fn run(
    Lease { guest, slot, berth }: Lease,
    program: Program,
    limits: Limits,
    host: Arc<dyn Host>,
    cancel: CancellationToken,
) -> Run {
    let started = Instant::now();
    let deadline = started + limits.timeout.min(LONGEST_TIMEOUT);
    let pace = Pace::new(&guest.turns);
    let mut store = Store::new(guest.snippet.engine(), Call::new(host, &limits, berth.clone()));
    store.limiter_async(|call| &mut call.memory);
    store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
    watch_epochs(&mut store, deadline, cancel.clone(), pace.clone(), berth.clone());

    let finished = {
        let mut snippet = pin!(async {
            store.set_fuel(limits.fuel)?;
            let instance = guest.snippet.instantiate_async(&mut store).await?;
            instance.wasmwright_snippet_runner().call_run(&mut store, &program).await
        });
        let paced = poll_fn(|context| {
            let progress = guest.ticker.during(|| pace.stretch(|| snippet.as_mut().poll(context)));
            berth.note_computing(pace.computed());
            progress
        });
        // tokio's budget would make a guest wait for nothing; epochs already bound its stretches.
        let paced = tokio::task::unconstrained(paced);
        tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            finished = paced => Some(finished),
            () = tokio::time::sleep_until(deadline.into()) => None,
        }
    };

    let fuel = limits.fuel.saturating_sub(store.get_fuel().unwrap_or_default());
    let call = store.data_mut();
    let ending = match finished {
        Some(Ok(result)) => {
            call.operations.dropped_work_notice().into_iter().for_each(|notice| call.host.notice(notice));
            result.map_or_else(Ending::Threw, Ending::Returned)
        }
        Some(Err(trap)) if trap.downcast_ref() != Some(&wasmtime::Trap::Interrupt) => {
            Stop::from_trap(trap, &limits).ending()
        }
        _ if cancel.is_cancelled() => Stop::Cancelled.ending(),
        _ => Stop::Deadline { timeout: limits.timeout, activity: call.activity() }.ending(),
    };
    let (operations, argument_bytes) = (call.operations.submitted.into(), call.operations.submitted_bytes);
    call.operations = Operations::default();

    let peak_memory_bytes = call.memory.peak;
    let waiting = started.elapsed().saturating_sub(pace.computed());
    let usage = Usage { fuel, peak_memory_bytes, operations, waiting };
    guest.teardown.start(store, slot, is_heavy(&usage, argument_bytes));
    Run { ending, usage }
}

/// A guest that computes never yields to the `select!` above, so the same checks are made at each tick.
fn watch_epochs(store: &mut Store<Call>, deadline: Instant, cancel: CancellationToken, pace: Pace, berth: Berth) {
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        if cancel.is_cancelled() || Instant::now() >= deadline {
            return Ok(UpdateDeadline::Interrupt);
        }
        berth.note_computing(pace.charge());
        if berth.is_due_to_move() {
            return Ok(UpdateDeadline::Yield(1));
        }
        Ok(pace.next_turn().map_or(UpdateDeadline::Continue(1), |turn| UpdateDeadline::YieldCustom(1, turn)))
    });
}
