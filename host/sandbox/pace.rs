//! Shares the CPU fairly between guests.
//!
//! A guest that mostly waits runs whenever it likes. One that has used up its credit must take turns
//! with the other busy ones, on all cores but one, so that a core stays free for short calls and browsers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How long a guest may compute before it needs a turn.
const FULL_CREDIT: Duration = Duration::from_millis(4);
/// Waiting this long earns one unit of computing.
const WAIT_PER_CREDIT: u32 = 4;
const TURN: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub(super) struct Turns(Arc<Semaphore>);

impl Turns {
    pub(super) fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new((cores - 1).max(1))))
    }
}

/// One guest's account. The epoch callback and the loop that polls the guest share it.
#[derive(Clone)]
pub(super) struct Pace {
    turns: Turns,
    account: Arc<Mutex<Account>>,
}

struct Account {
    /// When the guest last started or stopped, or was last charged.
    since: Instant,
    credit: Duration,
    computed: Duration,
    turn: Option<(OwnedSemaphorePermit, Instant)>,
    is_queued: bool,
}

impl Account {
    fn lap(&mut self) -> Duration {
        let now = Instant::now();
        now - std::mem::replace(&mut self.since, now)
    }

    fn charge(&mut self) {
        let spent = self.lap();
        self.computed += spent;
        self.credit = self.credit.saturating_sub(spent);
    }
}

impl Pace {
    pub(super) fn new(turns: &Turns) -> Self {
        let account = Account {
            since: Instant::now(),
            credit: FULL_CREDIT,
            computed: Duration::ZERO,
            turn: None,
            is_queued: false,
        };
        Self { turns: turns.clone(), account: Arc::new(Mutex::new(account)) }
    }

    /// Runs the guest until it next waits, and then gives up its turn.
    pub(super) fn stretch<T>(&self, guest: impl FnOnce() -> T) -> T {
        let mut account = self.account.lock();
        let waited = account.lap();
        if !account.is_queued {
            account.credit = FULL_CREDIT.min(account.credit + waited / WAIT_PER_CREDIT);
        }
        drop(account);
        let result = guest();
        let mut account = self.account.lock();
        account.charge();
        account.turn = None;
        result
    }

    /// Called at each tick. Gives the time computed so far.
    pub(super) fn charge(&self) -> Duration {
        let mut account = self.account.lock();
        account.charge();
        account.computed
    }

    /// What the guest must wait for before it goes on, if anything.
    pub(super) fn next_turn(&self) -> Option<BoxFuture<'static, ()>> {
        let mut account = self.account.lock();
        if !account.credit.is_zero() || account.turn.as_ref().is_some_and(|(_, began)| began.elapsed() < TURN) {
            return None;
        }
        account.turn = None;
        account.is_queued = true;
        let Self { turns, account } = self.clone();
        Some(Box::pin(async move {
            let permit = tokio::task::unconstrained(turns.0.acquire_owned()).await.ok();
            let mut account = account.lock();
            account.turn = permit.map(|permit| (permit, Instant::now()));
            account.is_queued = false;
        }))
    }

    pub(super) fn computed(&self) -> Duration {
        self.account.lock().computed
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_busy_guest_keeps_its_turn_for_5_ms_and_then_goes_behind_the_next() {
        let turns = Turns(Arc::new(Semaphore::new(1)));
        let [first, second] = [(); 2].map(|()| Pace::new(&turns));
        for pace in [&first, &second] {
            pace.account.lock().credit = Duration::ZERO;
        }
        let backdate = |to| first.account.lock().turn.as_mut().unwrap().1 = to;
        first.next_turn().unwrap().now_or_never().unwrap();
        let mut waiting = second.next_turn().unwrap();

        // A time to come counts as no time at all, however slowly this test runs.
        backdate(Instant::now() + Duration::from_secs(3600));
        assert!(first.next_turn().is_none());
        assert!(waiting.as_mut().now_or_never().is_none());

        backdate(Instant::now() - Duration::from_millis(5));
        assert!(first.next_turn().unwrap().now_or_never().is_none());
        assert!(waiting.now_or_never().is_some());
    }
}
