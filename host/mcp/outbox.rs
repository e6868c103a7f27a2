//! What waits to be written to standard output: a line for each message, or for all the replies to a batch.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde::Serialize;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

/// Lines that may wait for a slow reader before their senders do.
const MAX_WAITING_LINES: usize = 16;

#[derive(Default)]
pub(super) struct Batch {
    unanswered: HashSet<RequestId>,
    replies: Vec<ServerJsonRpcMessage>,
}

impl Batch {
    pub(super) fn expect_reply_to(&mut self, message: &ClientJsonRpcMessage) {
        if let JsonRpcMessage::Request(request) = message {
            self.unanswered.insert(request.id.clone());
        }
    }

    pub(super) fn refuse(&mut self, fault: JsonRpcError) {
        self.replies.push(JsonRpcMessage::Error(fault));
    }
}

#[derive(Clone)]
pub(super) struct Outbox {
    lines: mpsc::Sender<Vec<u8>>,
    batches: Arc<Mutex<Vec<Batch>>>,
}

impl Outbox {
    /// Also returns the work of writing, which ends with the last clone of the outbox.
    pub(super) fn new(mut stdout: impl AsyncWrite + Unpin) -> (Self, impl Future<Output = io::Result<()>>) {
        let (lines, mut waiting) = mpsc::channel::<Vec<u8>>(MAX_WAITING_LINES);
        let writing = async move {
            while let Some(line) = waiting.recv().await {
                stdout.write_all(&line).await?;
                stdout.flush().await?;
            }
            Ok(())
        };
        (Self { lines, batches: Arc::default() }, writing)
    }

    pub(super) async fn send(&self, message: ServerJsonRpcMessage) -> io::Result<()> {
        match self.add_to_its_batch(message) {
            Some(alone) => self.write(alone).await,
            None => self.write_finished_batches().await,
        }
    }

    pub(super) async fn begin(&self, batch: Batch) -> io::Result<()> {
        self.batches.lock().push(batch);
        self.write_finished_batches().await
    }

    pub(super) async fn expect_no_reply(&self, request: &RequestId) -> io::Result<()> {
        for batch in self.batches.lock().iter_mut() {
            batch.unanswered.remove(request);
        }
        self.write_finished_batches().await
    }

    /// Gives the message back if no batch is waiting for it.
    fn add_to_its_batch(&self, message: ServerJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
        let request = match &message {
            JsonRpcMessage::Response(reply) => Some(&reply.id),
            JsonRpcMessage::Error(fault) => fault.id.as_ref(),
            _ => None,
        };
        for batch in self.batches.lock().iter_mut() {
            if request.is_some_and(|request| batch.unanswered.remove(request)) {
                batch.replies.push(message);
                return None;
            }
        }
        Some(message)
    }

    async fn write_finished_batches(&self) -> io::Result<()> {
        let finished: Vec<_> = self.batches.lock().extract_if(.., |batch| batch.unanswered.is_empty()).collect();
        for batch in finished {
            if !batch.replies.is_empty() {
                self.write(batch.replies).await?;
            }
        }
        Ok(())
    }

    async fn write(&self, json: impl Serialize) -> io::Result<()> {
        let place = self.lines.reserve().await.map_err(|_| io::ErrorKind::BrokenPipe)?;
        let mut line = serde_json::to_vec(&json)?;
        line.push(b'\n');
        place.send(line);
        Ok(())
    }
}
