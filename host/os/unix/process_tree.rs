//! Starts Chromium with a private pipe to it, and ends it with all that it has started.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, OnceLock};

use command_fds::{CommandFdExt, FdMapping};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, Command};

const STATUS_BYTES: usize = 4_096;

/// The child reads the pipe as descriptor 3, and writes it as descriptor 4.
pub(crate) async fn spawn_with_pipe(
    mut command: std::process::Command,
) -> io::Result<(Child, ProcessTree, impl AsyncRead + AsyncWrite + Send + Unpin + 'static)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let ours = tokio::net::UnixStream::from_std(ours)?;
    let mappings = [(theirs.try_clone()?, 3), (theirs, 4)]
        .map(|(end, child_fd)| FdMapping { parent_fd: OwnedFd::from(end), child_fd });
    command.fd_mappings(mappings.into()).map_err(io::Error::other)?;
    let child = Command::from(command).process_group(0).spawn()?;
    let tree = ProcessTree(Arc::new(Root {
        pid: Mutex::new(child.id().and_then(|id| Pid::from_raw(id.cast_signed()))),
        status: OnceLock::new(),
    }));
    Ok((child, tree, ours))
}

/// A process and its descendants.
#[derive(Clone)]
pub(crate) struct ProcessTree(Arc<Root>);

struct Root {
    /// Forgotten once killed, since the id may be given to another process afterwards.
    pid: Mutex<Option<Pid>>,
    status: OnceLock<Option<File>>,
}

impl ProcessTree {
    pub(crate) fn kill(&self) {
        if let Some(root) = self.0.pid.lock().take() {
            let _ = kill_process_group(root, Signal::KILL);
        }
    }

    /// Linux shows a signal from the moment it is sent, well before the pipe closes. False where that cannot be told.
    pub(crate) fn is_surely_running(&self) -> bool {
        let mut buffer = [0; STATUS_BYTES];
        let status = self.0.status.get_or_init(|| status_of_browser(self.0.pid.lock().as_ref()?.as_raw_pid()));
        let length = status.as_ref().and_then(|status| status.read_at(&mut buffer, 0).ok()).unwrap_or(0);
        let status = String::from_utf8_lossy(&buffer[..length]);
        status.contains("\nShdPnd:\t0000000000000000") && !status.contains("\nState:\tZ")
    }
}

/// A script that started the browser may have stayed above it. A script has one thread, and a browser many.
fn status_of_browser(mut pid: i32) -> Option<File> {
    while fs::read_dir(format!("/proc/{pid}/task")).ok()?.count() == 1 {
        pid = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?.trim().parse().ok()?;
    }
    File::open(format!("/proc/{pid}/status")).ok()
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
