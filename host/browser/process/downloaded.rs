//! Where `wasmwright install-browser` keeps its browsers, and which of them a launch takes.

use std::fs;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

pub(crate) fn folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("wasmwright").join("browsers"))
}

/// The file that holds the path, within `folder`, of the program to launch. The headless shell has no window, so
/// there is one for each kind of launch.
pub(crate) fn pointer(folder: &Path, headed: bool) -> PathBuf {
    folder.join(if headed { "headed" } else { "headless" })
}

pub(crate) fn program(headed: bool) -> Option<PathBuf> {
    let folder = folder()?;
    let relative = fs::read_to_string(pointer(&folder, headed)).ok()?;
    Some(folder.join(relative)).filter(|program| program.is_file())
}
