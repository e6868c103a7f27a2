//! Linux and macOS.

#[cfg(feature = "cli")]
pub(crate) mod background;
pub(super) mod files;
pub(super) mod folders;
pub(super) mod memory;
pub(super) mod process_tree;
#[cfg(feature = "cli")]
pub(crate) mod signals;
#[cfg(feature = "cli")]
pub(crate) mod streams;
#[cfg(feature = "cli")]
pub(crate) mod tuning;
