//! Stops a script that queues work without pause, while its page can still work that off.
//!
//! Left until the call's deadline, a loop of timers or requests would cost its tab, or the whole browser.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;

use super::escalation::escalate;
use super::instance::Browser;
use super::recovery::{Probe, is_held, probe};
use super::tab::Tab;
use super::watchdog::INTERVAL;
use crate::cdp::Session;

/// A shorter silence is left alone, whatever the script does.
const LEAST_SILENCE: Duration = Duration::from_secs(5);
const MAX_FLOODING: Duration = Duration::from_secs(6);
/// Such a backlog takes some 10 to 15 s, and twice that on a busy machine.
const WORKING_OFF_LIMIT: Duration = Duration::from_secs(40);
/// In a round of the watchdog's.
const LEAST_GROWTH_BYTES: u64 = 1 << 20;
const LEAST_NETWORK_WORK: Duration = Duration::from_millis(50);

/// Work that pages report as they go explains a busy browser, and leaves little behind.
pub(super) fn note_report(browser: &Browser, method: &str) {
    // These come from the browser process, also for the requests of a page that is stuck.
    if !method.ends_with("ExtraInfo") && !method.starts_with("Fetch.") {
        browser.reports.fetch_add(1, Ordering::Relaxed);
    }
}

/// What the watchdog has measured of the browser.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub memory_bytes: u64,
    pub network_cpu_time: Duration,
    pub reports: u64,
    /// How often it has fallen behind with its pages' messages.
    pub pauses: u64,
}

impl Load {
    fn has_grown_since(self, earlier: Self) -> bool {
        self.memory_bytes >= earlier.memory_bytes + LEAST_GROWTH_BYTES
    }

    fn is_flooded_since(self, earlier: Self) -> bool {
        let is_network_busy = self.network_cpu_time >= earlier.network_cpu_time + LEAST_NETWORK_WORK;
        let is_strained = self.pauses > earlier.pauses || (is_network_busy && self.has_grown_since(earlier));
        // A page reports the requests that it has queued only once its script has ended.
        is_strained && self.reports == earlier.reports
    }
}

/// What has piled up while a page did not answer.
#[derive(Default)]
struct Silence {
    time: Duration,
    flooding: Duration,
    /// The browser's, as the silence began.
    memory_bytes: u64,
}

impl Silence {
    fn extend(&mut self, is_flooded: bool) {
        self.time += INTERVAL;
        self.flooding += INTERVAL * u32::from(is_flooded);
    }

    fn excess(&self, memory_bytes: u64, memory_limit: u64) -> Option<String> {
        let allowance = memory_limit / 4;
        if self.time >= LEAST_SILENCE && memory_bytes > self.memory_bytes + allowance {
            Some(format!("took over {} MiB without a pause (a quarter of --browser-memory-mb)", allowance >> 20))
        } else if self.flooding > MAX_FLOODING {
            let seconds = MAX_FLOODING.as_secs();
            Some(format!("flooded the browser with messages or requests for over {seconds} s without a pause"))
        } else {
            None
        }
    }
}

#[derive(Default)]
pub(super) struct PileUps {
    latest: Load,
    /// By session, with the latest probe.
    silences: HashMap<String, (Silence, Probe)>,
}

impl PileUps {
    /// For each round of the watchdog's. A quiet one costs the pages no probe.
    pub(super) fn check(&mut self, browser: &Arc<Browser>, load: Load, memory_limit: u64) {
        let earlier = replace(&mut self.latest, load);
        let is_flooded = load.is_flooded_since(earlier);
        if !is_flooded && !load.has_grown_since(earlier) {
            return;
        }
        let Load { memory_bytes, .. } = load;
        let mut known = take(&mut self.silences);
        for tab in browser.tabs().iter().filter(|tab| !tab.has_dialog() && tab.freeing.try_lock().is_ok()) {
            for session in tab.document_sessions().into_iter().filter(|session| !is_held(tab, session)) {
                let silence = match known.remove(session.id()) {
                    Some((mut silence, probe)) if probe.clone().now_or_never().is_none() => {
                        silence.extend(is_flooded);
                        silence
                    }
                    _ => Silence { memory_bytes, ..Silence::default() },
                };
                match silence.excess(memory_bytes, memory_limit) {
                    Some(excess) => drop(tokio::spawn(stop(browser.clone(), tab.clone(), session, excess))),
                    None => drop(self.silences.insert(session.id().to_owned(), (silence, probe(&session)))),
                }
            }
        }
    }
}

async fn stop(browser: Arc<Browser>, tab: Arc<Tab>, session: Session, excess: String) {
    let Ok(_turn) = tab.freeing.try_lock() else { return };
    let reason = format!("a script in the page was stopped, because it {excess}");
    browser.notices.push(&reason);
    escalate(&browser, &tab, &session, None, WORKING_OFF_LIMIT).await;
    // Chromium never answers a command that was stopped. A navigation that has begun meanwhile ends those anyway.
    if !is_held(&tab, &session) {
        session.fail_pending(&reason);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excess_after(rounds: u32, is_flooded: bool, gained_mebibytes: u64) -> String {
        let mut silence = Silence { memory_bytes: 500 << 20, ..Silence::default() };
        (0..rounds).for_each(|_| silence.extend(is_flooded));
        silence.excess((500 + gained_mebibytes) << 20, 4096 << 20).unwrap_or_default()
    }

    #[test]
    fn a_silence_may_go_up_to_each_limit_and_no_further() {
        assert_eq!(excess_after(9, true, 3000), "");
        assert_eq!(excess_after(1000, false, 1024), "");
        assert_eq!(excess_after(12, true, 0), "");
        assert!(excess_after(10, false, 1025).contains("over 1024 MiB"));
        assert!(excess_after(13, true, 0).contains("requests for over 6 s"));
    }

    #[test]
    fn a_flood_is_a_pause_or_a_busy_network_with_growing_memory_that_no_page_reports() {
        let is_flooded = |memory_bytes, millis, reports, pauses| {
            let load = Load { memory_bytes, network_cpu_time: Duration::from_millis(millis), reports, pauses };
            load.is_flooded_since(Load::default())
        };
        assert!(is_flooded(1 << 20, 50, 0, 0) && is_flooded(0, 0, 0, 1));
        assert!(!is_flooded(0, 500, 0, 0) && !is_flooded(1 << 30, 49, 0, 0) && !is_flooded(1 << 30, 500, 1, 1));
    }
}
