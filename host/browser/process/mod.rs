//! The browser as a process: how it is started or reached, watched and ended. This module knows no tabs.

mod awake;
mod browser;
pub(crate) mod downloaded;
mod folders;
mod lasting_profile;
mod launch;
mod output;
mod preferences;
mod profile;
pub(crate) mod remote;
mod switches;
pub(crate) mod watchdog;

pub(crate) use browser::{Browser, Ending, Loss};
pub(crate) use launch::{LaunchOptions, NoSandbox, Process, StartFailure};
#[cfg(feature = "cli")]
pub(crate) use launch::{default_executable, find_executable};
pub(crate) use profile::{PrivateDir, remove_stale_profiles};

/// The schemes that Chromium loads by itself. Listing one that it does not would let pages start programs unasked.
pub(crate) const BROWSER_SCHEMES: [&str; 10] =
    ["http", "https", "about", "blob", "data", "file", "chrome", "chrome-extension", "chrome-untrusted", "devtools"];

#[derive(Clone)]
pub(crate) enum Source {
    Launch(LaunchOptions),
    Remote(remote::Options),
}
