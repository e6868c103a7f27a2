//! All that differs from one operating system to another. This module knows nothing of the rest of the host.
//!
//! `unix` and `windows` have the same modules with the same items, which `unix` documents.

mod browsers;
#[cfg(feature = "cli")]
pub(crate) mod chrome_for_testing;
mod sealed_file;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(feature = "cli")]
pub(crate) use browsers::has_display;
pub(crate) use browsers::{
    BROWSER_VARIABLES, SANDBOX_CURE, SYSTEM_TEMP_DIR, TEMP_DIR_VARIABLES, can_hold_socket, installed_browser,
    installed_headless_shell, snap_folder,
};
pub(crate) use sealed_file::with_sealed_file;
pub(crate) use system::files::{draft_options, open_private, private_options, reading_options, sync_folder};
pub(crate) use system::folders::{
    create_private_dir, disk_usage, hold_folder, is_abandoned, is_disk_full, is_locked, is_own_folder, private_temp_dir,
};
pub(crate) use system::memory::{private_memory, return_freed_pages};
pub(crate) use system::process_tree::{ProcessTree, is_root, spawn_with_pipe};
#[cfg(feature = "cli")]
pub(crate) use system::{background, signals, streams, tuning};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

/// The modifier of shortcuts such as Copy.
pub(crate) const SHORTCUT_KEY: &str = if cfg!(target_os = "macos") { "Meta" } else { "Control" };
/// A disk with less free counts as full, since a write that failed gives its room back.
const FULL_DISK_BYTES: u64 = 1 << 20;

/// Whether the path leads to a file whose name has other capitals, as it can on macOS and Windows. Blocks.
pub(crate) fn has_other_case(path: &std::path::Path) -> bool {
    let is_variant =
        |real: &std::ffi::OsStr| path.file_name().is_some_and(|name| name != real && name.eq_ignore_ascii_case(real));
    !cfg!(target_os = "linux") && path.canonicalize().is_ok_and(|real| real.file_name().is_some_and(is_variant))
}
