//! Tells a page that is working off what a stopped loop has queued from one that will never answer.

use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::Source;
use super::instance::Browser;
use super::recovery::PATIENCE;
use super::usage::Usage;

/// For all the steps of freeing one page together.
pub(super) const LIMIT: Duration = Duration::from_secs(20);
/// A browser that computes less than this within `PATIENCE` is waiting for something, as in a synchronous request.
const LEAST_WORK: Duration = Duration::from_millis(300);
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// None once the page is no longer worth waiting for, which is never before `PATIENCE`.
pub(super) async fn unless_hopeless(
    browser: &Browser,
    deadline: Instant,
    step: impl Future<Output = ()>,
) -> Option<()> {
    tokio::select! {
        () = step => Some(()),
        () = until_hopeless(browser, deadline) => None,
    }
}

async fn until_hopeless(browser: &Browser, deadline: Instant) {
    let earliest = Instant::now() + PATIENCE;
    tokio::select! {
        _ = timeout_at(deadline, until_idle(browser)) => {}
        () = until_short_of_memory(browser) => {}
    }
    sleep_until(earliest).await;
}

async fn until_idle(browser: &Browser) {
    let mut earlier = Usage::of(browser).await;
    loop {
        sleep(PATIENCE).await;
        let usage = Usage::of(browser).await;
        if usage.cpu_time_since(&earlier) < LEAST_WORK {
            return;
        }
        earlier = usage;
    }
}

/// A backlog can grow as it is worked off. Losing the tab then is better than losing the browser at its limit.
async fn until_short_of_memory(browser: &Browser) {
    let Source::Launch(launch) = &browser.options.source else { return std::future::pending().await };
    loop {
        sleep(MEMORY_CHECK_INTERVAL).await;
        let usage = Usage::of(browser).await;
        if spawn_blocking(move || usage.memory_bytes()).await.is_ok_and(|used| used > launch.memory_bytes / 2) {
            return;
        }
    }
}
