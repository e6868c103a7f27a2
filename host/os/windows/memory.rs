//! How much memory processes hold, and giving back our own.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};

use win32job::utils::get_process_memory_info;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION};

pub(crate) fn private_memory(pids: &[u32]) -> u64 {
    pids.iter().copied().filter_map(of_process).sum()
}

/// The commit charge, wherever its pages are.
fn of_process(pid: u32) -> Option<u64> {
    // SAFETY: the call gives a handle that is ours to close, or null.
    let opened = unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid)) };
    let process = OwnedHandle::try_from(opened).ok()?;
    Some(get_process_memory_info(process.as_raw_handle() as isize).ok()?.pagefile_usage as u64)
}

pub(crate) fn return_freed_pages() {}
