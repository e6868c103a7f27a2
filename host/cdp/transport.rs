//! What a connection needs of a pipe or a socket.

use std::borrow::Cow;
use std::io;

use futures_util::{Sink, Stream};
use serde::Serialize;

/// A transport yields only the start of a longer message, which is enough to fail the command that asked for it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 72 << 20;
/// Enough of that start to hold a reply's id, or a paused request's id and URL.
pub(crate) const OVERSIZED_HEAD_BYTES: usize = 16 << 10;

/// A command, which serializes to its wire form.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outgoing {
    pub id: u32,
    pub method: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub params: serde_json::Value,
}

/// Carries whole messages each way. The connection ends with the stream, or with its first error.
pub(crate) trait Transport:
    Stream<Item = io::Result<Vec<u8>>> + Sink<Outgoing, Error = io::Error> + Send + Unpin
{
}

impl<T> Transport for T where T: Stream<Item = io::Result<Vec<u8>>> + Sink<Outgoing, Error = io::Error> + Send + Unpin {}
