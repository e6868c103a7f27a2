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

use super::loader::Guest;
use super::memory::Memory;
use super::operations::{Operations, shortened};
use super::parking::Parking;
use super::stop::{Activity, CANCELLED_STATE_NOT_KEPT, MAX_TRANSFER_BYTES, STATE_NOT_KEPT, Stop};
use super::teardown::is_heavy;
use super::thread_placement::ThreadPlacement;
use super::time_slices::CpuAccount;
use super::time_up::{Deadline, Overtime, SAVE_LIMIT, UnsavedState};
use super::web::Collators;
use super::{Ending, Host, Limits, Parked, Program, Run, Thrown, Usage};
use crate::protocol::Site;
use crate::protocol::completions::Completion;

/// Stands for a timeout too long for the clock.
pub(super) const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// What the snippet returned or threw, unless it trapped.
type Finished = wasmtime::Result<Result<Option<String>, Thrown>>;

/// What the host holds for one instance, in its wasmtime `Store`. It ends with the call, unless that parks it.
pub(super) struct InstanceData {
    pub(super) host: Arc<dyn Host>,
    pub(super) placement: ThreadPlacement,
    pub(super) operations: Operations,
    pub(super) collators: Collators,
    pub(super) deadline: Deadline,
    pub(super) overtime: Option<Overtime>,
    pub(super) unsaved_state: UnsavedState,
    pub(super) parking: Parking,
    /// The snippet had its result in time, and went on only for its route handlers.
    pub(super) has_settled: bool,
    /// What a parked guest is being woken for.
    pub(super) woken_by: Option<Completion>,
    /// The latest wait, which a deadline may have to name.
    wait: Option<Wait>,
    pub(super) memory: Memory,
    wasi: WasiCtx,
    resources: ResourceTable,
}

struct Wait {
    /// The timer or `Intl` call that the guest waited for, besides its operations.
    site: Option<Site>,
    ended: Option<Instant>,
}

impl WasiView for InstanceData {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl InstanceData {
    fn new(
        host: Arc<dyn Host>,
        limits: &Limits,
        placement: ThreadPlacement,
        deadline: Deadline,
        parking: Parking,
    ) -> Self {
        Self {
            host,
            operations: Operations::default(),
            collators: Collators::default(),
            deadline,
            overtime: None,
            unsaved_state: UnsavedState::default(),
            parking,
            has_settled: false,
            woken_by: None,
            wait: None,
            memory: Memory::new(limits.memory_bytes, placement.clone()),
            placement,
            // Clocks and randomness; no files, environment or sockets.
            wasi: WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build(),
            resources: ResourceTable::new(),
        }
    }

    pub(super) fn begin_wait(&mut self, site: Option<Site>) {
        self.wait = Some(Wait { site: site.map(shortened), ended: None });
    }

    pub(super) fn end_wait(&mut self, is_time_up: bool) {
        if is_time_up {
            self.enter_overtime();
        } else if let Some(wait) = &mut self.wait {
            wait.ended = Some(Instant::now());
        }
    }

    pub(super) fn enter_overtime(&mut self) -> &mut Overtime {
        let overtime = self.overtime.take().unwrap_or_else(|| Overtime::new(self.activity()));
        self.overtime.insert(overtime)
    }

    /// In overtime the run ends by its deadline or cancellation, whatever the guest then did.
    fn ending(&mut self, finished: Option<Finished>, limits: &Limits, is_cancelled: bool) -> Ending {
        let lost_state = self.unsaved_state.get();
        let has_result = self.has_settled && !is_cancelled && matches!(finished, Some(Ok(_)));
        let stop = match (finished, self.overtime.take().filter(|_| !has_result)) {
            (Some(Ok(result)), None) => {
                self.operations.dropped_work_notice().into_iter().for_each(|notice| self.host.notice(notice));
                // The message of this error is the snippet's own.
                if lost_state && result.is_err() {
                    self.host.notice(STATE_NOT_KEPT.into());
                }
                return result.map_or_else(Ending::Threw, Ending::Returned);
            }
            (Some(Err(trap)), None) if !is_cancelled => Stop::from_trap(trap, limits),
            _ if is_cancelled => {
                // A client may never see this call's result, so the notice goes to the next.
                if lost_state {
                    self.host.notice(CANCELLED_STATE_NOT_KEPT.into());
                }
                Stop::Cancelled
            }
            (_, overtime) => {
                let activity = overtime.map_or_else(|| self.activity(), |overtime| overtime.activity);
                Stop::Deadline { timeout: limits.timeout, activity }
            }
        };
        stop.ending(lost_state)
    }

    pub(super) fn activity(&self) -> Activity {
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
    guest: Arc<Guest>,
    permit: OwnedSemaphorePermit,
    placement: ThreadPlacement,
    program: Program,
    limits: Limits,
    host: Arc<dyn Host>,
    cancel: CancellationToken,
) -> Run {
    let started = Instant::now();
    let deadline = Deadline::new(started + limits.timeout.min(LONGEST_TIMEOUT), &cancel);
    let cpu = CpuAccount::new(&guest.time_slices);
    let parking = Parking::new(&guest.parking_lot);
    let data = InstanceData::new(host, &limits, placement.clone(), deadline.clone(), parking.clone());
    let unsaved_state = data.unsaved_state.clone();
    let mut store = Store::new(guest.snippet.engine(), data);
    store.limiter_async(|data| &mut data.memory);
    store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
    watch_epochs(&mut store, cpu.clone());

    let mut exports = None;
    let finished = {
        let snippet = async {
            // Where the snapshot cannot be mapped, copying it costs fuel, which is not the snippet's to pay.
            store.set_fuel(u64::MAX)?;
            let instance = exports.insert(guest.snippet.instantiate_async(&mut store).await?);
            store.set_fuel(limits.fuel)?;
            instance.wasmwright_snippet_runner().call_run(&mut store, &program).await
        };
        let mut metered = pin!(metered(&guest, &cpu, &placement, snippet));
        let in_time = tokio::select! {
            biased;
            () = deadline.reached() => None,
            finished = &mut metered => Some(finished),
            () = deadline.watch() => None,
        };
        match in_time {
            None if unsaved_state.get() || parking.is_reserved() => {
                tokio::time::timeout(SAVE_LIMIT, metered).await.ok()
            }
            finished => finished,
        }
    };

    let fuel = limits.fuel.saturating_sub(store.get_fuel().unwrap_or_default());
    let data = store.data_mut();
    let exports = exports.filter(|_| matches!(finished, Some(Ok(_))));
    let ending = data.ending(finished, &limits, cancel.is_cancelled());
    let (operations, argument_bytes) = (data.operations.submitted.into(), data.operations.submitted_bytes);
    data.operations.clear();

    let peak_memory_bytes = data.memory.peak;
    let waiting = started.elapsed().saturating_sub(cpu.computed());
    let usage = Usage { fuel, peak_memory_bytes, operations, waiting };
    if let Some(exports) = exports.filter(|_| parking.is_reserved()) {
        return Run { ending, usage, parked: Some(Box::new(Parked::new(guest, store, exports, parking))) };
    }
    guest.teardown.start(store, permit, is_heavy(&usage, argument_bytes));
    Run { ending, usage, parked: None }
}

/// Runs guest code, with ticks and on its account.
pub(super) async fn metered<T>(
    guest: &Guest,
    cpu: &CpuAccount,
    placement: &ThreadPlacement,
    code: impl Future<Output = T>,
) -> T {
    let mut code = pin!(code);
    let metered = poll_fn(|context| {
        let progress = guest.ticker.during(|| cpu.run_until_wait(|| code.as_mut().poll(context)));
        placement.note_computing(cpu.recent());
        progress
    });
    // tokio's budget would make a guest wait for nothing; epochs already bound how long it runs at a time.
    tokio::task::unconstrained(metered).await
}

/// A guest that computes never yields to the `select!` above, so the same checks are made at each tick.
pub(super) fn watch_epochs(store: &mut Store<InstanceData>, cpu: CpuAccount) {
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |mut store| {
        let data = store.data_mut();
        if data.deadline.is_reached() {
            let has_something_to_keep = data.unsaved_state.get() || data.parking.is_reserved();
            let overtime = data.enter_overtime();
            if !(has_something_to_keep && overtime.allows_tick()) {
                return Ok(UpdateDeadline::Interrupt);
            }
            if !overtime.is_saving() {
                return Ok(UpdateDeadline::Continue(1));
            }
        }
        data.placement.note_computing(cpu.charge());
        if data.placement.is_due_to_move() {
            return Ok(UpdateDeadline::Yield(1));
        }
        Ok(cpu.next_slice().map_or(UpdateDeadline::Continue(1), |slice| UpdateDeadline::YieldCustom(1, slice)))
    });
}
