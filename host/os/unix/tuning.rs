//! Defaults of the system that do not suit the command.

use std::io;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpStream;

/// Once glibc has freed a large block it takes the next from its heaps, where a page's flood would stay resident.
pub(crate) fn map_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;
        const M_MMAP_THRESHOLD: c_int = -3;
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
    }
}

/// Runs `work` on a stack of 8 MiB, which the main thread has here.
pub(crate) fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(work())
}

/// As far as the hard limit allows.
pub(crate) fn allow_open_files(count: u64) -> io::Result<()> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(count, |maximum| maximum.min(count));
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })?;
    }
    Ok(())
}

/// Ends the connection if the other end takes nothing for this long. Only Linux can.
pub(crate) fn limit_unread_time(_stream: &TcpStream, _limit: Duration) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(_stream).set_tcp_user_timeout(Some(_limit));
}
