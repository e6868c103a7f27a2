//! What a process needs to outlive the command that started it, and to be reached by later ones.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::path::{Path, PathBuf};

use rustix::io::{FdFlags, fcntl_setfd};
use tempfile::TempDir;
use tokio::net::UnixListener;
pub(crate) use tokio::net::UnixStream as PrivateStream;
use tokio::process::Command;

use crate::os::{SYSTEM_TEMP_DIR, open_private, private_temp_dir};

const FOLDER_PREFIX: &str = "wasmwright-socket-";
const SOCKET_NAME: &str = "socket";

/// Where the user's programs keep their data.
pub(crate) fn data_folder() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let chosen = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(usual)))
}

/// Opens a private file, unless another process has it from this call. Others can still read it, and a child that is
/// given the file holds it too.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_private(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// For a child that will outlive us. Keeps from it what our parent left open, such as a pipe whose end it waits for.
pub(crate) fn prepare(_: &mut Command) {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for number in entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()).filter(|fd| *fd > 2) {
        // SAFETY: the descriptor is only given a flag that all of ours have, and a closed one gives an error.
        let _ = fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC);
    }
}

/// Leaves the terminal and the process group of the command that started us, so that their signals pass us by.
pub(crate) fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    Ok(())
}

/// A socket that only this user can reach.
pub(crate) struct PrivateListener {
    listener: UnixListener,
    folder: TempDir,
}

impl PrivateListener {
    pub(crate) fn bind() -> io::Result<Self> {
        // A socket's path has room for only about 100 bytes, which the data folder or TMPDIR may use up.
        let folder = private_temp_dir(Path::new(SYSTEM_TEMP_DIR), FOLDER_PREFIX)?;
        Ok(Self { listener: UnixListener::bind(folder.path().join(SOCKET_NAME))?, folder })
    }

    /// For [`connect`].
    pub(crate) fn address(&self) -> String {
        self.folder.path().to_string_lossy().into_owned()
    }

    pub(crate) async fn accept(&self) -> io::Result<PrivateStream> {
        Ok(self.listener.accept().await?.0)
    }
}

/// Refuses another user's socket, since anybody may reuse the address of a process that has gone.
pub(crate) async fn connect(address: &str) -> io::Result<PrivateStream> {
    let stream = PrivateStream::connect(Path::new(address).join(SOCKET_NAME)).await?;
    let is_ours = stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw();
    if is_ours { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Removes what a [`PrivateListener`] left when its process was killed.
pub(crate) fn remove_stale_socket(address: &str) {
    let folder = Path::new(address);
    if folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX)) {
        let _ = std::fs::remove_file(folder.join(SOCKET_NAME)).and_then(|()| std::fs::remove_dir(folder));
    }
}
