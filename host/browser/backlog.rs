//! Tells a page that is working off what a stopped loop has queued from one that will never answer.

use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::Source;
use super::instance::Browser;
use super::recovery::PATIENCE;
use super::usage::Processes;

/// For all the steps of freeing one page together.
pub(super) const LIMIT: Duration = Duration::from_secs(20);
/// A browser that computes less than this within `PATIENCE` is waiting for something, as in a synchronous request.
const LEAST_WORK: Duration = Duration::from_millis(300);
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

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
    let _ = timeout_at(deadline, until_idle_or_short_of_memory(browser)).await;
    sleep_until(earliest).await;
}

async fn until_idle_or_short_of_memory(browser: &Browser) {
    let mut earlier = None;
    loop {
        // Most terminations are over before the first question.
        sleep(CHECK_INTERVAL).await;
        let processes = Processes::of(browser).await;
        let (since, baseline) = earlier.get_or_insert_with(|| (Instant::now(), processes.clone()));
        if since.elapsed() >= PATIENCE {
            if processes.cpu_time_since(baseline) < LEAST_WORK {
                return;
            }
            earlier = Some((Instant::now(), processes.clone()));
        }
        if is_short_of_memory(browser, processes).await {
            return;
        }
    }
}

/// A backlog can grow as it is worked off. Losing the tab then is better than losing the browser at its limit.
async fn is_short_of_memory(browser: &Browser, processes: Processes) -> bool {
    let Source::Launch(launch) = &browser.options.source else { return false };
    spawn_blocking(move || processes.memory_bytes()).await.is_ok_and(|used| used > launch.memory_bytes / 2)
}
