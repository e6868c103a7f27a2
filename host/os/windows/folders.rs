//! Folders, the disk space that they take, and locks on them. Who can open one is inherited from its parent.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::TempDir;
use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

use crate::os::FULL_DISK_BYTES;

pub(crate) fn private_temp_dir(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    TempDir::with_prefix_in(prefix, parent)
}

pub(crate) fn create_private_dir(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// A folder cannot be locked, but while it is open nobody can open it for themselves alone.
pub(crate) fn hold_folder(folder: &Path) -> io::Result<File> {
    folder_options().open(folder)
}

pub(crate) fn is_abandoned(folder: &Path) -> bool {
    folder_options().share_mode(0).open(folder).is_ok()
}

fn folder_options() -> OpenOptions {
    File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).clone()
}

pub(crate) fn is_locked(file: &Path) -> bool {
    match File::open(file) {
        Ok(file) => matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)),
        Err(error) => is_open_elsewhere(&error),
    }
}

pub(super) fn is_open_elsewhere(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed())
}

/// Whether it is full, or would be with `more_bytes`.
pub(crate) fn is_disk_full(folder: &Path, more_bytes: u64) -> bool {
    fs4::available_space(folder).is_ok_and(|free| free < FULL_DISK_BYTES + more_bytes)
}

/// Each user has a temporary folder of their own.
pub(crate) fn is_own_folder(metadata: &Metadata) -> bool {
    metadata.is_dir()
}

/// Asks each file, since a folder's listing has the size that a file had when it was last closed.
pub(crate) fn disk_usage(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| fs::symlink_metadata(entry.path()).ok()).map(|metadata| metadata.len()).sum()
}
