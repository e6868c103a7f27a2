//! Chrome DevTools Protocol messages over a pipe or a WebSocket.
//!
//! Commands are chromiumoxide's types. Replies and events are decoded into small structs of the caller's own,
//! because the browser's protocol moves faster than any generated types. Nothing here knows tabs or Wasm.

mod connection;
mod envelope;
mod outbox;
mod pipe;
mod transport;
mod untyped;

pub(crate) use chromiumoxide::cdp::browser_protocol::*;
pub(crate) use chromiumoxide::cdp::js_protocol::{heap_profiler, runtime};
pub(crate) use connection::{Connection, Driver, Error, Event, Reply, Session};
pub(crate) use pipe::pipe;
pub(crate) use transport::{MAX_MESSAGE_BYTES, OVERSIZED_HEAD_BYTES, Outgoing, Transport};
pub(crate) use untyped::Untyped;

use crate::protocol::Failure;

/// The protocol carries bytes as base64.
pub(crate) fn decode_base64(data: &str) -> Result<Vec<u8>, Failure> {
    base64::Engine::decode(&base64::prelude::BASE64_STANDARD, data)
        .map_err(|cause| Failure::other(format!("the browser sent malformed data: {cause}")))
}
