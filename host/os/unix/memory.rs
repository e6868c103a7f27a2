//! How much memory processes hold, and giving back our own.

/// Resident, compressed and swapped memory, less the program files that processes share. Blocks.
pub(crate) fn private_memory(pids: &[u32]) -> u64 {
    pids.iter().copied().filter_map(of_process).sum()
}

#[cfg(not(target_os = "macos"))]
fn of_process(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.lines().filter_map(|line| match line.split_once(':')? {
        ("RssAnon" | "RssShmem" | "VmSwap", amount) => amount.split_whitespace().next()?.parse::<u64>().ok(),
        _ => None,
    });
    Some(kibibytes.sum::<u64>() << 10)
}

/// The footprint, which Activity Monitor shows. The resident size would count shared code in every process.
#[cfg(target_os = "macos")]
fn of_process(pid: u32) -> Option<u64> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage_info_v0>::uninit();
    // SAFETY: the buffer is of the version that is asked for, and is read only once the call has filled it.
    unsafe {
        let status = libc::proc_pid_rusage(pid.cast_signed(), libc::RUSAGE_INFO_V0, usage.as_mut_ptr().cast());
        (status == 0).then(|| usage.assume_init().ri_phys_footprint)
    }
}

/// glibc keeps what many small allocations freed, unless it is asked.
pub(crate) fn return_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(padding: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
