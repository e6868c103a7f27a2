//! Runs untrusted Playwright and Stagehand snippets in a WebAssembly sandbox.
//!
//! Make one [`Runtime`] for the process and a [`Session`] for each tenant or agent. Each [`Call`] runs in a fresh
//! sandbox, with hard limits and no access to the host, and drives the session's own Chromium.
//!
//! ```
//! use wasmwright::{Call, Runtime, RuntimeConfig, SessionConfig};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let runtime = Runtime::new(RuntimeConfig::default())?;
//! let config = SessionConfig::default().allow_host("*.example.com");
//! # let config = config.no_sandbox(true);
//! let session = runtime.session(config)?;
//!
//! let code = "await page.setContent(html); return page.getByRole('heading').innerText()";
//! let outcome = session.execute(Call::new(code).binding("html", "<h1>Hello</h1>")).await;
//! assert_eq!(outcome.value_as::<String>()?, "Hello");
//!
//! session.close().await?;
//! # Ok(()) }
//! ```
//!
//! A snippet that never ends, or floods its memory, costs one failed call:
//!
//! ```
//! # use wasmwright::{Call, Runtime, RuntimeConfig, SessionConfig};
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let runtime = Runtime::new(RuntimeConfig::default())?;
//! let session = runtime.session(SessionConfig::default().without_browser().fuel(50_000_000))?;
//! let outcome = session.execute(Call::new("console.log('before'); for (;;);")).await;
//! assert_eq!(outcome.error().map(|error| error.name.as_str()), Some("FuelExhaustedError"));
//! assert_eq!(outcome.logs()[0].text, "before");
//! # Ok(()) }
//! ```
//!
//! The library installs no subscriber or signal handler, and takes its settings from the environment only in
//! [`SessionConfig::from_env`]. The default `cli` feature adds the command line and the MCP servers; embedders turn it
//! off.

mod ai;
mod browser;
mod cdp;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod config;
mod egress;
mod error;
mod files;
mod long_waits;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod options;
mod os;
mod outcome;
mod protocol;
mod sandbox;
mod secrets;
#[cfg(test)]
mod seeded;
#[cfg(feature = "cli")]
mod serve;
mod service;
mod session;
#[cfg(feature = "cli")]
mod stderr;
mod store;
mod trace;
mod vault;

/// For implementing [`SessionStore`].
pub use async_trait::async_trait;
pub use config::{ImageValues, PrivateNetwork, RemotePolicy, RuntimeConfig, SessionConfig};
pub use error::Error;
pub use outcome::{CallError, ErrorKind, Image, JobState, Log, LogLevel, Outcome, PageState, Usage};
pub use session::{Call, Reservation, Runtime, Session};
pub use store::{SessionKey, SessionStore, Store, StoreError};
pub use tokio_util::sync::CancellationToken;
pub use vault::Secret;

/// Runs the guide's example with the other documentation tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingGuide;
