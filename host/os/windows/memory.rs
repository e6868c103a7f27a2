//! How much memory processes hold, and giving back our own.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Committed private bytes, which sysinfo calls virtual memory on Windows.
pub(crate) fn private_memory(pids: &[u32]) -> u64 {
    let system = look_up(pids, ProcessRefreshKind::nothing().with_memory());
    system.map_or(0, |system| system.processes().values().map(Process::virtual_memory).sum())
}

pub(super) fn look_up(pids: &[u32], facts: ProcessRefreshKind) -> Option<System> {
    let (mut system, pids) = (System::new().ok()?, pids.iter().copied().map(Pid::from_u32).collect::<Vec<_>>());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, facts);
    Some(system)
}

pub(crate) fn return_freed_pages() {}
