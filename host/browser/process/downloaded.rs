//! Where `wasmwright install-browser` keeps its browsers, and which version of each a launch takes.

use std::fs;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Chrome,
    HeadlessShell,
}

impl Product {
    /// As Chrome for Testing lists it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Chrome => "chrome",
            Self::HeadlessShell => "chrome-headless-shell",
        }
    }
}

pub(crate) fn folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("wasmwright").join("browsers"))
}

/// The file that holds the path, within `folder`, of the program to launch.
pub(crate) fn pointer(folder: &Path, product: Product) -> PathBuf {
    folder.join(product.name())
}

pub(crate) fn program(product: Product) -> Option<PathBuf> {
    let folder = folder()?;
    let relative = fs::read_to_string(pointer(&folder, product)).ok()?;
    Some(folder.join(relative)).filter(|program| program.is_file())
}
