//! Folders that only their owner can open, the disk space that they take, and locks on them.

use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::process::{FlockType, fcntl_getlk};
use tempfile::TempDir;
use walkdir::os::unix::MetadataExt as _;

use crate::os::{FULL_DISK_BYTES, is_root};

pub(crate) fn private_temp_dir(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// With its parents. One that exists is left as it is.
pub(crate) fn create_private_dir(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Until the file is closed, however this process ends, the folder is not abandoned.
pub(crate) fn hold_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

pub(crate) fn is_abandoned(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock().is_ok())
}

/// Whether another process holds a POSIX lock on the file.
pub(crate) fn is_locked(file: &Path) -> bool {
    File::open(file).is_ok_and(|file| matches!(fcntl_getlk(&file, &FlockType::WriteLock.into()), Ok(Some(_))))
}

/// Whether it is full, or would be with `more_bytes`.
pub(crate) fn is_disk_full(folder: &Path, more_bytes: u64) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        let free_blocks = if is_root() { disk.f_bfree } else { disk.f_bavail };
        // Some file systems report no totals at all.
        (disk.f_blocks > 0 && free_blocks.saturating_mul(disk.f_frsize) < FULL_DISK_BYTES + more_bytes)
            || (disk.f_files > 0 && disk.f_ffree == 0)
    })
}

pub(crate) fn is_own_folder(metadata: &Metadata) -> bool {
    metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw()
}

/// Blocks.
pub(crate) fn disk_usage(folder: &Path) -> u64 {
    const BLOCK_BYTES: u64 = 512;
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.blocks() * BLOCK_BYTES).sum()
}
