//! Shares the CPU fairly between guests.
//!
//! A guest that mostly waits runs whenever it likes. One that has used up its credit must queue for time slices
//! with the other busy ones, on all cores but one, so that a core stays free for short calls and browsers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How long a guest may compute before it needs a slice.
const FULL_CREDIT: Duration = Duration::from_millis(4);
/// Waiting this long earns one unit of computing.
const WAIT_PER_CREDIT: u32 = 4;
/// More than a guest computes between two browser operations, if it does little else.
const COMPUTING_PER_WAIT: Duration = Duration::from_micros(300);
const SLICE: Duration = Duration::from_millis(5);

/// The queue for time slices, which all guests share.
#[derive(Clone)]
pub(super) struct TimeSlices(Arc<Semaphore>);

impl TimeSlices {
    pub(super) fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new((cores - 1).max(1))))
    }
}

/// One guest's use of the CPU. The epoch callback and the loop that polls the guest share it.
#[derive(Clone)]
pub(super) struct CpuAccount {
    slices: TimeSlices,
    balance: Arc<Mutex<Balance>>,
}

struct Balance {
    /// When the guest last started or stopped, or was last charged.
    since: Instant,
    credit: Duration,
    computed: Duration,
    /// As `computed`, less a little for each wait.
    recent: Duration,
    slice: Option<(OwnedSemaphorePermit, Instant)>,
    is_queued: bool,
}

impl Balance {
    fn lap(&mut self) -> Duration {
        let now = Instant::now();
        now - std::mem::replace(&mut self.since, now)
    }

    fn charge(&mut self) {
        let spent = self.lap();
        self.computed += spent;
        self.recent += spent;
        self.credit = self.credit.saturating_sub(spent);
    }
}

impl CpuAccount {
    pub(super) fn new(slices: &TimeSlices) -> Self {
        let balance = Balance {
            since: Instant::now(),
            credit: FULL_CREDIT,
            computed: Duration::ZERO,
            recent: Duration::ZERO,
            slice: None,
            is_queued: false,
        };
        Self { slices: slices.clone(), balance: Arc::new(Mutex::new(balance)) }
    }

    /// Runs the guest until it next waits, and then gives up its slice.
    pub(super) fn run_until_wait<T>(&self, guest: impl FnOnce() -> T) -> T {
        let mut balance = self.balance.lock();
        let waited = balance.lap();
        if !balance.is_queued {
            balance.credit = FULL_CREDIT.min(balance.credit + waited / WAIT_PER_CREDIT);
            balance.recent = balance.recent.saturating_sub(COMPUTING_PER_WAIT);
        }
        drop(balance);
        let result = guest();
        let mut balance = self.balance.lock();
        balance.charge();
        balance.slice = None;
        result
    }

    /// Called at each tick. Gives `recent`.
    pub(super) fn charge(&self) -> Duration {
        let mut balance = self.balance.lock();
        balance.charge();
        balance.recent
    }

    /// What the guest must wait for before it goes on, if anything.
    pub(super) fn next_slice(&self) -> Option<BoxFuture<'static, ()>> {
        let mut balance = self.balance.lock();
        if !balance.credit.is_zero() || balance.slice.as_ref().is_some_and(|(_, began)| began.elapsed() < SLICE) {
            return None;
        }
        balance.slice = None;
        balance.is_queued = true;
        let Self { slices, balance } = self.clone();
        Some(Box::pin(async move {
            let permit = tokio::task::unconstrained(slices.0.acquire_owned()).await.ok();
            let mut balance = balance.lock();
            balance.slice = permit.map(|permit| (permit, Instant::now()));
            balance.is_queued = false;
        }))
    }

    pub(super) fn recent(&self) -> Duration {
        self.balance.lock().recent
    }

    pub(super) fn computed(&self) -> Duration {
        self.balance.lock().computed
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_busy_guest_keeps_its_slice_for_5_ms_and_then_goes_behind_the_next() {
        let slices = TimeSlices(Arc::new(Semaphore::new(1)));
        let [first, second] = [(); 2].map(|()| CpuAccount::new(&slices));
        for account in [&first, &second] {
            account.balance.lock().credit = Duration::ZERO;
        }
        let backdate = |to| first.balance.lock().slice.as_mut().unwrap().1 = to;
        first.next_slice().unwrap().now_or_never().unwrap();
        let mut waiting = second.next_slice().unwrap();

        // A time to come counts as no time at all, however slowly this test runs.
        backdate(Instant::now() + Duration::from_secs(3600));
        assert!(first.next_slice().is_none());
        assert!(waiting.as_mut().now_or_never().is_none());

        backdate(Instant::now() - Duration::from_millis(5));
        assert!(first.next_slice().unwrap().now_or_never().is_none());
        assert!(waiting.now_or_never().is_some());
    }
}
