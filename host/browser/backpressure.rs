//! Pauses a launched browser's pages while its main process is behind with their messages.
//!
//! A script can send those many times faster than they are handled, and our commands, a termination too, wait in the
//! same queue. Chromium's main thread never waits for a page, so it catches up while they stand still.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use super::instance::Browser;
use super::process_group::ProcessGroup;
use crate::cdp::browser::GetVersionParams;

/// The time between questions to the browser, and the time that it has for an answer. It shrinks during a flood.
const LONGEST_STRIDE: Duration = Duration::from_millis(100);
const SHORTEST_STRIDE: Duration = Duration::from_millis(2);
const TOLERABLE_LAG: Duration = Duration::from_millis(50);

pub(super) async fn run(browser: Arc<Browser>, group: ProcessGroup) {
    let caught_up = || browser.root.send(GetVersionParams::default());
    let pause = || {
        let group = group.clone();
        spawn_blocking(move || group.pause_renderers())
    };
    let mut stride = LONGEST_STRIDE;
    while browser.connection.ended().is_none() {
        stride = take_stride(stride, caught_up, pause).await;
    }
}

/// Gives the next stride. A pause lasts until its result is dropped.
async fn take_stride<Answer: Future, Pause: Future>(
    stride: Duration,
    caught_up: impl Fn() -> Answer,
    pause: impl FnOnce() -> Pause,
) -> Duration {
    sleep(stride).await;
    let asked_at = Instant::now();
    if timeout(stride, caught_up()).await.is_err() {
        let _paused = pause().await;
        caught_up().await;
    }
    let next = if asked_at.elapsed() < TOLERABLE_LAG { stride * 2 } else { stride / 8 };
    next.clamp(SHORTEST_STRIDE, LONGEST_STRIDE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pages_are_paused_only_for_a_browser_that_is_over_100_ms_late() {
        for (lag_ms, expects_pause) in [(99, false), (101, true)] {
            let mut was_paused = false;
            let pause = || {
                was_paused = true;
                std::future::ready(())
            };
            take_stride(LONGEST_STRIDE, || sleep(Duration::from_millis(lag_ms)), pause).await;
            assert_eq!(was_paused, expects_pause, "{lag_ms} ms");
        }
    }
}
