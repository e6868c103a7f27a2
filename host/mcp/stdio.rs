//! MCP as lines of JSON on standard input and output.
//!
//! Invariants: calls join the session's queue in the order of their lines; a bad line is answered with its cause
//! and never disturbs the next one; a call that shutdown cuts short gets no reply.

use std::collections::VecDeque;
use std::io;

use futures_util::stream::{self, BoxStream, StreamExt};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonRpcError, JsonRpcMessage, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::outbox::{Batch, Outbox};
use super::{SharedReservation, Tool, message};
use crate::{Session, os};

const MAX_LINE_BYTES: usize = 16 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

type Input = Box<dyn AsyncRead + Send + Unpin>;

/// rmcp polls pipes where it can.
fn streams() -> (Input, Box<dyn AsyncWrite + Send + Unpin>) {
    if let Some((input, output)) = os::streams::polled_stdio() {
        return (Box::new(input), Box::new(output));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    (Box::new(input), Box::new(output))
}

/// Serves until `stop` is cancelled, which the end of input or of output also does. Calls in flight are cancelled.
pub(crate) async fn serve(session: Session, structured_content: bool, stop: CancellationToken) {
    let (stdin, stdout) = streams();
    let (outbox, writing) = Outbox::new(stdout);
    let reader = Reader {
        input: BufReader::with_capacity(READ_BUFFER_BYTES, stdin),
        outbox: outbox.clone(),
        session: session.clone(),
        takes_batches: false,
        parsed: VecDeque::new(),
    };
    // As a stream, a half-read line survives rmcp dropping its `receive` future.
    let incoming = stream::unfold(reader, |mut reader| async { Some((reader.next_message().await?, reader)) });
    let incoming = incoming.take_until(stop.clone().cancelled_owned()).boxed();
    let transport = Lines { incoming, outbox, stop: stop.clone() };

    let stop_when_closed = stop.clone().drop_guard();
    let writing = AbortOnDropHandle::new(tokio::spawn(async move {
        let _guard = stop_when_closed;
        writing.await
    }));
    if let Ok(service) = Tool::new(session, structured_content, stop).serve(transport).await {
        let _ = service.waiting().await;
    }
    // Writing fails only when the client has gone, which is an ordinary way to end.
    let _ = writing.await;
}

struct Reader {
    input: BufReader<Input>,
    outbox: Outbox,
    session: Session,
    takes_batches: bool,
    /// The rest of the latest line's messages.
    parsed: VecDeque<ClientJsonRpcMessage>,
}

impl Reader {
    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.parsed.is_empty() {
            self.parse_line().await?;
        }
        let message = self.parsed.pop_front()?;
        if let Some(revision) = message::requested_revision(&message) {
            self.takes_batches = revision == message::BATCH_REVISION;
        }
        if let Some(request) = message::cancelled_request(&message) {
            self.outbox.expect_no_reply(request).await.ok()?;
        }
        Some(self.with_reservation(message))
    }

    /// `None` at the end of input or of output.
    async fn parse_line(&mut self) -> Option<()> {
        let line = self.read_up_to(MAX_LINE_BYTES + 1).await?;
        let fault = if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
            self.skip_long_line(line).await?
        } else if line.trim_ascii().is_empty() {
            return Some(());
        } else if self.takes_batches
            && let Some(members) = message::parse_batch(&line)
        {
            let mut batch = Batch::default();
            for member in members {
                match member {
                    Ok((message, _)) => {
                        batch.expect_reply_to(&message);
                        self.parsed.push_back(message);
                    }
                    Err(fault) => batch.refuse(*fault),
                }
            }
            return self.outbox.begin(batch).await.ok();
        } else {
            match message::parse(&line) {
                // We send no requests, so a reply can only be a stray one.
                Ok((JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_), _)) => return Some(()),
                Ok((message, _)) => {
                    self.parsed.push_back(message);
                    return Some(());
                }
                Err(fault) => *fault,
            }
        };
        self.outbox.send(JsonRpcMessage::Error(fault)).await.ok()
    }

    /// The rest of the line, or its next `limit` bytes. `None` at the end of input.
    async fn read_up_to(&mut self, limit: usize) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        let read = (&mut self.input).take(limit as u64).read_until(b'\n', &mut line).await.ok()?;
        (read > 0).then_some(line)
    }

    async fn skip_long_line(&mut self, mut part: Vec<u8>) -> Option<JsonRpcError> {
        let mut id = message::find_id(&part);
        while !part.ends_with(b"\n") {
            part = self.read_up_to(MAX_LINE_BYTES).await?;
            id = id.or_else(|| message::find_id(&part));
        }
        Some(message::invalid_request(id, &format!("the message is larger than {MAX_LINE_BYTES} bytes")))
    }

    fn with_reservation(&self, mut message: ClientJsonRpcMessage) -> ClientJsonRpcMessage {
        if let JsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            call.extensions.insert(SharedReservation::reserve(&self.session));
        }
        message
    }
}

struct Lines {
    incoming: BoxStream<'static, ClientJsonRpcMessage>,
    outbox: Outbox,
    stop: CancellationToken,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let ends_a_call = matches!(&message, JsonRpcMessage::Response(reply) if matches!(reply.result, ServerResult::CallToolResult(_)));
        let withheld = ends_a_call && self.stop.is_cancelled();
        let outbox = self.outbox.clone();
        async move { if withheld { Ok(()) } else { outbox.send(message).await } }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.incoming.next().await;
        if message.is_none() {
            self.stop.cancel();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
