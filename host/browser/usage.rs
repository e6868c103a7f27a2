//! What a browser's processes take of the machine.

use std::time::Duration;

use serde::Deserialize;

use super::instance::Browser;
use crate::cdp::system_info::GetProcessInfoParams;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Processes {
    process_info: Vec<Process>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Process {
    id: u32,
    #[serde(rename = "type")]
    kind: String,
    /// In seconds.
    cpu_time: f64,
}

impl Processes {
    /// Of no process, if the browser will not say.
    pub(super) async fn of(browser: &Browser) -> Self {
        browser.root.ask(GetProcessInfoParams::default()).await.unwrap_or_default()
    }

    pub(super) fn cpu_time_since(&self, earlier: &Self) -> Duration {
        let before = |id| earlier.process_info.iter().find(|old| old.id == id).map_or(0.0, |old| old.cpu_time);
        let seconds = self.process_info.iter().map(|process| process.cpu_time - before(process.id)).sum();
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    pub(super) fn network_cpu_time(&self) -> Duration {
        let service = self.process_info.iter().find(|process| process.kind == "network.mojom.NetworkService");
        service.and_then(|service| Duration::try_from_secs_f64(service.cpu_time).ok()).unwrap_or_default()
    }

    /// Blocks. Only for a browser on this machine, and 0 except on Linux.
    pub(super) fn memory_bytes(&self) -> u64 {
        self.process_info.iter().filter_map(|process| private_memory(process.id)).sum()
    }
}

/// Resident and swapped memory, less the program files that all of Chromium's processes share.
fn private_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.lines().filter_map(|line| match line.split_once(':')? {
        ("RssAnon" | "RssShmem" | "VmSwap", amount) => amount.split_whitespace().next()?.parse::<u64>().ok(),
        _ => None,
    });
    Some(kibibytes.sum::<u64>() << 10)
}
