//! The folder of `--user-data-dir`, while one browser of ours has it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::preferences;
use crate::os;

const LOCK_FILE: &str = "wasmwright.lock";
/// Chromium's own lock names a host and a process, so under another host name it never looks stale.
const CHROMIUM_LOCKS: [&str; 3] = ["SingletonLock", "SingletonSocket", "SingletonCookie"];
/// The browser of a server that was killed takes a moment to go.
const RELEASE_LIMIT: Duration = Duration::from_secs(3);
const RELEASE_INTERVAL: Duration = Duration::from_millis(100);

/// Dropping it blocks, to put the preferences back. If that fails, the next browser's end does it.
pub(super) struct LastingProfile {
    pub disk: Arc<ProfileDisk>,
    _lock: File,
}

impl LastingProfile {
    /// Blocks.
    pub(super) fn take(folder: &Path) -> io::Result<Self> {
        os::create_private_dir(folder)?;
        let lock = File::options().write(true).create(true).truncate(false).open(folder.join(LOCK_FILE))?;
        let start = Instant::now();
        while !try_lock(&lock)? || has_live_browser(folder) {
            if start.elapsed() > RELEASE_LIMIT {
                return Err(io::Error::other("another browser is using it; close that one, or name another folder"));
            }
            std::thread::sleep(RELEASE_INTERVAL);
        }
        for name in CHROMIUM_LOCKS {
            let _ = fs::remove_file(folder.join(name));
        }
        Ok(Self { disk: Arc::new(ProfileDisk { folder: folder.into(), was_full: false.into() }), _lock: lock })
    }
}

impl Drop for LastingProfile {
    fn drop(&mut self) {
        if let Err(cause) = preferences::restore(&self.disk.folder) {
            tracing::warn!(%cause, "could not put back the preferences in --user-data-dir");
        }
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Whoever started it, a browser holds the kernel's lock on each of its databases, and that shows across containers.
fn has_live_browser(folder: &Path) -> bool {
    const DEPTH: usize = 3;
    let mut entries = walkdir::WalkDir::new(folder).max_depth(DEPTH).into_iter().flatten();
    entries.any(|entry| entry.file_name() == "LOCK" && os::is_locked(entry.path()))
}

/// Chromium drops what it cannot write, and says nothing.
pub(crate) struct ProfileDisk {
    folder: PathBuf,
    was_full: AtomicBool,
}

impl ProfileDisk {
    /// Fails if the disk is full, or was at an earlier check.
    pub(super) fn check(&self) -> Result<(), String> {
        let is_full = os::is_disk_full(&self.folder, 0);
        if self.was_full.fetch_or(is_full, Ordering::Relaxed) || is_full {
            let folder = self.folder.display();
            return Err(format!("the disk of {folder} was full, so the profile may have lost cookies and storage"));
        }
        Ok(())
    }
}
