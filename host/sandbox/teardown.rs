//! Resets a used instance's memory in the background, and gives the host's memory back after a heavy call.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use wasmtime::Store;

use super::Usage;
use super::instance::InstanceData;

/// Past any of these, a call may have left the host's allocator holding a lot of free memory.
const HEAVY_MEMORY_BYTES: usize = 32 << 20;
const HEAVY_ARGUMENT_BYTES: usize = 8 << 20;
const HEAVY_OPERATIONS: u64 = 2_000;
/// A reset costs about as much as a short call, so the call's answer gets the CPU first.
const HEAD_START: Duration = Duration::from_millis(2);

pub(super) fn is_heavy(usage: &Usage, argument_bytes: usize) -> bool {
    usage.peak_memory_bytes > HEAVY_MEMORY_BYTES
        || argument_bytes > HEAVY_ARGUMENT_BYTES
        || usage.operations > HEAVY_OPERATIONS
}

pub(super) struct Teardown {
    /// One reset at a time may wait, so that a stream of calls reuses the same few memories.
    waiting: Arc<Semaphore>,
    resets: Mutex<JoinSet<()>>,
}

impl Teardown {
    pub(super) fn new() -> Self {
        Self { waiting: Arc::new(Semaphore::new(1)), resets: Mutex::default() }
    }

    /// `permit` is the instance's place under the cap on instances.
    pub(super) fn start(&self, store: Store<InstanceData>, permit: OwnedSemaphorePermit, is_heavy: bool) {
        let is_urgent = is_heavy || permit.semaphore().available_permits() == 0;
        let wait = self.waiting.clone().try_acquire_owned().ok().filter(|_| !is_urgent);
        let mut resets = self.resets.lock();
        while resets.try_join_next().is_some() {}
        resets.spawn_blocking(move || {
            if let Some(_wait) = wait {
                std::thread::sleep(HEAD_START);
            }
            drop(store);
            if is_heavy {
                crate::os::return_freed_pages();
            }
            drop(permit);
        });
    }
}
