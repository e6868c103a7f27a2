//! Where a system keeps its browsers, and what it lets them do.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The order is fixed, since a lasting profile belongs to the browser that made it.
const NAMES: [&str; 9] = [
    "chrome",
    "chrome-browser",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "msedge",
    "microsoft-edge",
    "microsoft-edge-stable",
];
const HEADLESS_SHELL_NAMES: [&str; 2] = ["chrome-headless-shell", "chromium-headless-shell"];

/// Under `/Applications` or `~/Applications`.
const MACOS_PLACES: [&str; 3] = [
    "Google Chrome.app/Contents/MacOS/Google Chrome",
    "Chromium.app/Contents/MacOS/Chromium",
    "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
/// Under a folder that one of `WINDOWS_ROOTS` names.
const WINDOWS_PLACES: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Chromium\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];
const WINDOWS_ROOTS: [&str; 3] = ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"];
const LINUX_PLACES: [&str; 3] = ["/opt/google/chrome/chrome", "/snap/bin/chromium", "/opt/microsoft/msedge/msedge"];

/// What Chromium needs to find libraries, fonts, certificates and a display. Nothing else is passed on.
pub(crate) const BROWSER_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "PATH",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "WINDIR",
        "PROGRAMDATA",
        "PROGRAMFILES",
        "PROGRAMFILES(X86)",
        "PROGRAMW6432",
        "USERPROFILE",
        "APPDATA",
        "LOCALAPPDATA",
    ]
} else {
    &[
        "PATH",
        "HOME",
        "LANG",
        "LANGUAGE",
        "LC_ALL",
        "TZ",
        "LD_LIBRARY_PATH",
        "FONTCONFIG_FILE",
        "FONTCONFIG_PATH",
        "CHROME_DEVEL_SANDBOX",
        "DISPLAY",
        "XAUTHORITY",
        "WAYLAND_DISPLAY",
        "XDG_RUNTIME_DIR",
    ]
};
pub(crate) const TEMP_DIR_VARIABLES: &[&str] = if cfg!(windows) { &["TEMP", "TMP"] } else { &["TMPDIR"] };

pub(crate) const SYSTEM_TEMP_DIR: &str = "/tmp";
/// A socket's path holds 103 bytes on macOS and 107 on Linux, of which Chromium's own names take about 50.
const MAX_SOCKET_FOLDER_BYTES: usize = 50;
const MAX_SCRIPT_BYTES: u64 = 16 << 10;

pub(crate) fn installed_browser() -> Option<PathBuf> {
    NAMES.map(PathBuf::from).into_iter().chain(usual_places()).find_map(|name| which::which(name).ok())
}

pub(crate) fn installed_headless_shell() -> Option<PathBuf> {
    HEADLESS_SHELL_NAMES.into_iter().find_map(|name| which::which(name).ok())
}

/// Only places that no other user, but an administrator, can write to.
fn usual_places() -> Vec<PathBuf> {
    let (places, roots) = if cfg!(windows) {
        (WINDOWS_PLACES, WINDOWS_ROOTS.iter().filter_map(std::env::var_os).map(PathBuf::from).collect())
    } else if cfg!(target_os = "macos") {
        let homes = [Some("/".into()), std::env::home_dir()];
        (MACOS_PLACES, homes.into_iter().flatten().map(|home| home.join("Applications")).collect::<Vec<_>>())
    } else {
        return LINUX_PLACES.map(PathBuf::from).into();
    };
    let paths = places.iter().flat_map(|place| roots.iter().map(move |root| root.join(place)));
    paths.filter(|path| path.is_absolute()).collect()
}

/// On Windows, Chromium makes none.
pub(crate) fn can_hold_socket(folder: &Path) -> bool {
    cfg!(windows) || folder.as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES
}

/// If the program is a snap, a folder that both it and we can see. A snap has a `/tmp` of its own.
pub(crate) fn snap_folder(program: &Path) -> Option<PathBuf> {
    // A snap's command is a link to `snap`. Ubuntu's `chromium-browser` is a script that runs such a link.
    let is_snap = fs::canonicalize(program).ok()?.ends_with("snap") || {
        let mut script = String::new();
        File::open(program).ok()?.take(MAX_SCRIPT_BYTES).read_to_string(&mut script).ok()?;
        script.lines().any(|line| line.trim_start().starts_with("exec ") && line.contains("/snap/bin/chromium"))
    };
    Some(std::env::home_dir().filter(|_| is_snap)?.join("snap/chromium/common"))
}

#[cfg(feature = "cli")]
pub(crate) fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

/// What to do when Chromium's sandbox does not start.
pub(crate) const SANDBOX_CURE: &str = if cfg!(target_os = "linux") {
    "allow it user namespaces (Ubuntu 23.10 and later deny them with AppArmor: give the browser an AppArmor profile, \
     or run sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
} else {
    "start it outside any other sandbox"
};
