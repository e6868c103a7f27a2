//! Serves a snippet's operations on one Chromium: tabs, frames, waiting, input and the file policy.
//!
//! State is sorted by how long it lives: a [`Supervisor`] for a session, a `Browser` and its `Context`s for a process,
//! a `Tab`, and a [`Scope`] for a call. This module knows nothing about Wasm or MCP.
//!
//! Invariant: its parts import downward only, in the order that `tests/layers` lists.

mod attach;
mod call;
mod capture;
mod context;
mod deadline;
mod element;
mod events;
mod hang;
mod injected;
mod input;
mod model;
mod network;
mod page;
mod process;
mod running;
mod supervisor;

pub(crate) use call::{PageState, ParkedScope, Scope};
pub(crate) use context::{CallFiles, ContextOptions, Dimensions, Options, SavedContext, StorageState};
pub(crate) use process::{LaunchOptions, Loss, NoSandbox, Source, remote};
#[cfg(feature = "cli")]
pub(crate) use process::{default_executable, downloaded, find_executable};
pub(crate) use supervisor::Supervisor;
