//! A session's browser, as one of the limited number that a runtime allows.
//!
//! Invariant: a browser is live only while its session holds a seat. The expiry timer exists only that long too,
//! so a session with no browser has no task.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::outcome::CallError;
use crate::browser::{self, BrowserSlot, PageState, Scope};
use crate::protocol::{Failure, FailureKind, Notices};

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Held by whatever is using a session: a call, `close`, or the expiry of its browser.
pub(super) type InUse = Arc<tokio::sync::Mutex<()>>;

#[derive(Clone)]
pub(super) struct Seats {
    free: Arc<Semaphore>,
    count: usize,
    idle_timeout: Option<Duration>,
}

impl Seats {
    pub(super) fn new(count: usize, idle_timeout: Option<Duration>) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), count, idle_timeout }
    }

    pub(super) fn taken(&self) -> usize {
        self.count - self.free.available_permits()
    }
}

struct Seat {
    last_used: Instant,
    _permit: OwnedSemaphorePermit,
    _expiry: Option<AbortOnDropHandle<()>>,
}

pub(super) struct SeatedBrowser {
    slot: BrowserSlot,
    seats: Seats,
    seat: Mutex<Option<Seat>>,
    in_use: InUse,
    notices: Notices,
}

impl SeatedBrowser {
    pub(super) fn new(options: browser::Options, seats: Seats, in_use: InUse, notices: Notices) -> Arc<Self> {
        Arc::new(Self {
            slot: BrowserSlot::new(options, notices.clone()),
            seats,
            seat: Mutex::default(),
            in_use,
            notices,
        })
    }

    pub(super) fn is_live(&self) -> bool {
        self.slot.is_live()
    }

    /// Starts the browser if need be. A failure is not remembered, so the next call tries again.
    pub(super) async fn begin_call(self: &Arc<Self>) -> Result<Scope, CallError> {
        self.take_seat()?;
        let failure = match tokio::time::timeout(START_TIMEOUT, self.slot.begin_call()).await {
            Ok(Ok(scope)) => return Ok(scope),
            Ok(Err(failure)) => failure,
            Err(_) => {
                // The time-out is the news; a half-started browser that resists ending adds nothing to it.
                self.slot.shut_down().await.ok();
                let seconds = START_TIMEOUT.as_secs();
                Failure::timeout(format!(
                    "The browser was not ready within {seconds} s. The next call starts a new one."
                ))
            }
        };
        self.note_use();
        let name = match failure.kind {
            FailureKind::Timeout => "TimeoutError",
            FailureKind::Policy => "PolicyError",
            FailureKind::Other | FailureKind::BadArgument => "Error",
        };
        Err(CallError::runtime(name, failure.message))
    }

    pub(super) async fn finish_call(&self, scope: &Scope, cut_short: bool) -> Option<PageState> {
        let page = scope.finish(cut_short).await;
        self.note_use();
        page
    }

    pub(super) async fn shut_down(&self) -> Result<(), Failure> {
        let ended = self.slot.shut_down().await;
        self.seat.lock().take();
        ended
    }

    fn take_seat(self: &Arc<Self>) -> Result<(), CallError> {
        let mut seat = self.seat.lock();
        if seat.is_none() {
            let permit = self.seats.free.clone().try_acquire_owned().map_err(|_| {
                let count = self.seats.count;
                CallError::runtime(
                    "BusyError",
                    format!("All {count} browsers are in use, so nothing ran. Try again later."),
                )
            })?;
            let watch = |timeout| AbortOnDropHandle::new(tokio::spawn(expire(Arc::downgrade(self), timeout)));
            *seat =
                Some(Seat { last_used: Instant::now(), _permit: permit, _expiry: self.seats.idle_timeout.map(watch) });
        }
        Ok(())
    }

    fn note_use(&self) {
        let mut seat = self.seat.lock();
        match seat.as_mut() {
            Some(held) if self.slot.is_live() => held.last_used = Instant::now(),
            _ => *seat = None,
        }
    }
}

async fn expire(browser: Weak<SeatedBrowser>, timeout: Duration) {
    let mut remaining = timeout;
    loop {
        tokio::time::sleep(remaining).await;
        let Some(browser) = browser.upgrade() else { return };
        let _in_use = browser.in_use.lock().await;
        let Some(idle) = browser.seat.lock().as_ref().map(|seat| seat.last_used.elapsed()) else { return };
        remaining = timeout.saturating_sub(idle);
        if remaining.is_zero() {
            browser.notices.push(format!(
                "The browser was closed after being idle for {timeout:?}, and this is a new one: \
                 its tabs and unsaved cookies are gone. `state` is kept."
            ));
            if let Err(failure) = browser.shut_down().await {
                tracing::warn!(kind = ?failure.kind, "an idle browser did not end cleanly");
            }
            return;
        }
    }
}
