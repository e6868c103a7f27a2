//! Notices a launched browser that takes more memory or disk than it may, or has stopped answering.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::lasting_profile::ProfileDisk;
use super::{Browser, Loss};
use crate::cdp::system_info::GetProcessInfoParams;
use crate::long_waits::long_wait;
use crate::os;

const QUESTION_INTERVAL: Duration = Duration::from_secs(1);
const MEMORY_INTERVAL: Duration = Duration::from_millis(500);
/// Walking the profile costs more than reading a few counters.
const DISK_INTERVAL: Duration = Duration::from_secs(2);
/// A browser process that is silent for this long will not recover.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Budget {
    pub folders: Arc<[PathBuf]>,
    pub profile_disk: Option<Arc<ProfileDisk>>,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
}

/// Resolves once the browser has to be ended.
pub(crate) async fn until_fault(browser: &Browser, budget: Budget) -> Loss {
    let Budget { folders, profile_disk, memory_bytes, disk_bytes } = budget;
    // Memory is measured apart from the questions, since a flooded browser grows while it is too busy to answer.
    let pids = Mutex::default();
    tokio::select! {
        () = list_processes_until_silent(browser, &pids) => Loss::Unresponsive,
        () = until_over_memory(&pids, memory_bytes) => Loss::OverMemory { limit: memory_bytes },
        () = until_over_disk(folders, profile_disk, disk_bytes) => Loss::OverDisk { limit: disk_bytes },
    }
}

async fn list_processes_until_silent(browser: &Browser, pids: &Mutex<Vec<u32>>) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Processes {
        process_info: Vec<Process>,
    }
    #[derive(Deserialize)]
    struct Process {
        id: u32,
    }
    loop {
        sleep(QUESTION_INTERVAL).await;
        let listing = browser.root.ask(GetProcessInfoParams::default());
        let Some(answer) = browser.clock.timeout(long_wait(ANSWER_LIMIT), listing).await else { return };
        if let Ok(Processes { process_info }) = answer {
            *pids.lock() = process_info.iter().map(|process| process.id).collect();
        }
    }
}

async fn until_over_memory(pids: &Mutex<Vec<u32>>, limit: u64) {
    loop {
        sleep(MEMORY_INTERVAL).await;
        let pids = pids.lock().clone();
        let used = spawn_blocking(move || os::private_memory(&pids));
        if used.await.is_ok_and(|used| used > limit) {
            return;
        }
    }
}

async fn until_over_disk(folders: Arc<[PathBuf]>, profile_disk: Option<Arc<ProfileDisk>>, limit: u64) {
    let stored = || {
        let (folders, profile_disk) = (folders.clone(), profile_disk.clone());
        spawn_blocking(move || {
            // A full disk is remembered, and reported when the browser ends.
            let _ = profile_disk.map(|disk| disk.check());
            folders.iter().map(|folder| os::disk_usage(folder)).sum::<u64>()
        })
    };
    // A lasting profile that one page has flooded would otherwise end every later browser.
    let stored_earlier = stored().await.unwrap_or_default();
    loop {
        sleep(DISK_INTERVAL).await;
        if stored().await.is_ok_and(|stored| stored > stored_earlier + limit) {
            return;
        }
    }
}
