//! Ends a launched browser that takes more memory or disk than it may. Fuel does not measure either.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::instance::Browser;
use super::process_group::ProcessGroup;
use super::profile::disk_usage;
use super::usage::Usage;

const INTERVAL: Duration = Duration::from_millis(500);
/// Walking the profile costs more than reading a few counters.
const MEMORY_CHECKS_PER_DISK_CHECK: u64 = 4;
/// A browser process that is silent for this long will not recover.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Budget {
    pub group: ProcessGroup,
    pub folders: Vec<PathBuf>,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
}

impl Budget {
    /// Blocks.
    fn disk_usage(&self) -> u64 {
        self.folders.iter().map(|folder| disk_usage(folder)).sum()
    }
}

pub(super) async fn run(browser: Arc<Browser>, budget: Budget) {
    let budget = Arc::new(budget);
    // A lasting profile that one page has flooded would otherwise end every later browser.
    let measured = budget.clone();
    let stored_earlier = spawn_blocking(move || measured.disk_usage()).await.unwrap_or_default();
    for round in 1.. {
        tokio::time::sleep(INTERVAL).await;
        let max_stored = (round % MEMORY_CHECKS_PER_DISK_CHECK == 0).then(|| stored_earlier + budget.disk_bytes);
        if let Some(reason) = check(&browser, &budget, max_stored).await {
            browser.end(&reason);
        }
        if browser.connection.ended().is_some_and(|reason| *reason != *super::slot::CLOSED_BY_SNIPPET) {
            return budget.group.kill();
        }
    }
}

/// The reason to end the browser, if there is one. Without `max_stored`, the disk is left out.
async fn check(browser: &Browser, budget: &Arc<Budget>, max_stored: Option<u64>) -> Option<String> {
    let asked = tokio::time::timeout(ANSWER_LIMIT, Usage::of(browser));
    let Ok(usage) = asked.await else { return Some("the browser stopped answering".into()) };
    let budget = budget.clone();
    let measure = move || {
        let exceeded = |what: &str, limit: u64| {
            Some(format!("the browser was ended for using over {} MiB of {what} (--browser-{what}-mb)", limit >> 20))
        };
        if usage.memory_bytes() > budget.memory_bytes {
            return exceeded("memory", budget.memory_bytes);
        }
        if max_stored.is_some_and(|max_stored| budget.disk_usage() > max_stored) {
            return exceeded("disk", budget.disk_bytes);
        }
        None
    };
    spawn_blocking(measure).await.ok()?
}
