//! What differs between Chrome for Testing's builds.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Its name for this system.
pub(crate) fn platform() -> Option<&'static str> {
    match (OS, ARCH) {
        // Its Linux builds need glibc.
        _ if cfg!(target_env = "musl") => None,
        ("linux", "x86_64") => Some("linux64"),
        ("linux", "aarch64") => Some("linux-arm64"),
        ("macos", "x86_64") => Some("mac-x64"),
        ("macos", "aarch64") => Some("mac-arm64"),
        ("windows", "x86_64") => Some("win64"),
        _ => None,
    }
}

/// The path of a product's program, within its folder in the archive.
pub(crate) fn program(product: &str) -> String {
    match (OS, product) {
        ("macos", "chrome") => "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing".into(),
        _ => format!("{product}{EXE_SUFFIX}"),
    }
}

/// On Windows, Chrome's sandbox may read only what its `setup.exe` has opened to it. A launch reports a failure.
pub(crate) fn let_sandbox_read(program: &Path) {
    if cfg!(windows) {
        let folder: PathBuf = program.with_file_name("").components().collect();
        let switch = format!("--configure-browser-in-directory={}", folder.display());
        drop(Command::new(folder.join("setup.exe")).arg(switch).status());
    }
}
