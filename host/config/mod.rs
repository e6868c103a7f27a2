//! What an embedder or operator chooses, for the process and for each session.
//!
//! The builders only collect. Every check is in `settings`, and runs before any snippet does.

mod bindings;
mod job;
mod named_secrets;
mod runtime;
mod session;
mod settings;
mod switches;

use std::time::Duration;

pub(crate) use bindings::{Functions, check_variable_name, is_name_character};
pub use runtime::RuntimeConfig;
pub use session::{ImageValues, PrivateNetwork, RemotePolicy, SessionConfig};
pub(crate) use settings::Settings;

/// Below the 60 s at which many MCP clients give up.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(50);
/// Lasts a busy loop about ten seconds.
pub(crate) const DEFAULT_FUEL: u64 = 60_000_000_000;
pub(crate) const DEFAULT_HANG_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const DEFAULT_MEMORY_MB: u32 = 128;
pub(crate) const DEFAULT_BROWSER_MEMORY_MB: u32 = 4_096;
pub(crate) const DEFAULT_BROWSER_DISK_MB: u32 = 4_096;
pub(crate) const DEFAULT_MAX_VALUE_BYTES: usize = 262_144;
/// The most that Browserbase allows. A session that ends sooner takes its tabs and logins with it.
pub(crate) const DEFAULT_BROWSERBASE_TIMEOUT: Duration = Duration::from_secs(6 * 60 * 60);
pub(crate) const DEFAULT_VIEWPORT: (u32, u32) = (1280, 800);
