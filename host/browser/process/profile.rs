//! The private folder of a launched browser: its profile, downloads and temporary files.
//!
//! The owner holds a lock on the folder, so one without a lock was left by a server that was killed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::os;

const PREFIX: &str = "wasmwright-profile-";
const DOWNLOADS: &str = "downloads";

pub(crate) struct PrivateDir {
    dir: TempDir,
    _lock: File,
}

impl PrivateDir {
    pub(crate) fn create() -> io::Result<Self> {
        Self::create_in(&std::env::temp_dir())
    }

    pub(super) fn create_in(parent: &Path) -> io::Result<Self> {
        sweep_once(parent);
        let dir = os::private_temp_dir(parent, PREFIX)?;
        let lock = os::hold_folder(dir.path())?;
        // Made after the lock is taken: the sweep leaves a folder without it alone.
        fs::create_dir(dir.path().join(DOWNLOADS))?;
        Ok(Self { dir, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn profile(&self) -> PathBuf {
        self.path().join("profile")
    }

    pub(crate) fn downloads(&self) -> PathBuf {
        self.path().join(DOWNLOADS)
    }

    /// Blocks. A process that is still dying can add a file behind the first pass.
    pub(crate) fn remove(self) -> io::Result<()> {
        fs::remove_dir_all(self.path()).or_else(|_| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            fs::remove_dir_all(self.path())
        })
    }
}

/// Removes the folders that killed servers left, in the background, once for each process.
pub(crate) fn remove_stale_profiles() {
    sweep_once(&std::env::temp_dir());
}

fn sweep_once(parent: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let parent = parent.to_owned();
    if SWEPT.lock().insert(parent.clone()) {
        drop(std::thread::Builder::new().spawn(move || remove_stale(&parent)));
    }
}

fn remove_stale(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let path = entry.path();
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| os::is_own_folder(&metadata))
            && path.join(DOWNLOADS).exists();
        if is_ours && os::is_abandoned(&path) {
            let _ = fs::remove_dir_all(path);
        }
    }
    Ok(())
}
