//! Writes each command on the thread that makes it, which is quicker than waking a task to do it.
//!
//! Invariant: whatever the transport could not take at once is left, in order, for `drain`.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll, Waker, ready};

use futures_util::SinkExt;
use futures_util::stream::SplitSink;
use parking_lot::Mutex;

use super::{Outgoing, Transport};

type Sink = SplitSink<Box<dyn Transport>, Outgoing>;

pub(super) struct Outbox(Mutex<Option<Open>>);

struct Open {
    sink: Sink,
    unsent: VecDeque<Outgoing>,
    /// Wakes `drain`.
    waker: Waker,
}

impl Open {
    fn write(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            ready!(self.sink.poll_ready_unpin(context))?;
            let Some(command) = self.unsent.pop_front() else { return self.sink.poll_flush_unpin(context) };
            self.sink.start_send_unpin(command)?;
        }
    }
}

impl Outbox {
    pub(super) fn new(sink: Sink) -> Self {
        Self(Mutex::new(Some(Open { sink, unsent: VecDeque::new(), waker: Waker::noop().clone() })))
    }

    pub(super) fn send(&self, command: Outgoing) {
        let mut open = self.0.lock();
        let Some(outbox) = open.as_mut() else { return };
        outbox.unsent.push_back(command);
        let waker = outbox.waker.clone();
        if let Poll::Ready(Err(_)) = outbox.write(&mut Context::from_waker(&waker)) {
            *open = None;
            waker.wake();
        }
    }

    /// Writes what `send` had to leave, until writing fails.
    pub(super) async fn drain(&self) {
        poll_fn(|context| {
            let mut open = self.0.lock();
            let Some(outbox) = open.as_mut() else { return Poll::Ready(()) };
            outbox.waker.clone_from(context.waker());
            if let Poll::Ready(Err(_)) = outbox.write(context) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Lets go of the transport. Later commands are dropped.
    pub(super) fn close(&self) {
        self.0.lock().take();
    }
}
