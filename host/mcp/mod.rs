//! The MCP face of a session: one tool, and the stdio transport that carries it.
//!
//! Invariant: this module uses only the session's own interface, and knows neither Wasm nor CDP.

mod description;
mod input;
pub(crate) mod message;
mod outbox;
mod schema;
pub(crate) mod stdio;
mod tool;

pub(crate) use tool::{SharedReservation, Tool};
