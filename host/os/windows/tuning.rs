//! Defaults of the system that do not suit the command.

use std::time::Duration;
use std::{io, panic, thread};

use tokio::net::TcpStream;

pub(crate) fn map_large_blocks() {}

/// The main thread has only 1 MiB.
pub(crate) fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work)?;
        Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// A process may have millions of handles.
pub(crate) fn allow_open_files(_: u64) -> io::Result<()> {
    Ok(())
}

pub(crate) fn limit_unread_time(_: &TcpStream, _: Duration) {}
