//! Where a guest runs: in its caller's task while it is light, and from then on in a thread of its own.
//!
//! Most snippets compute for less time than it takes to wake a thread and hear back from it.
//! Invariant: a guest yields, and is moved, before it grows its memory or at the first tick past `LIGHT_COMPUTING`.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::{JoinError, spawn_blocking};

pub(super) const LIGHT_COMPUTING: Duration = Duration::from_millis(2);

#[derive(Clone, Default)]
pub(super) struct Berth {
    wants_thread: Arc<AtomicBool>,
}

impl Berth {
    /// The move takes place when the guest next yields. False if it had been asked for already.
    pub(super) fn ask_for_thread(&self) -> bool {
        !self.wants_thread.swap(true, Ordering::Relaxed)
    }

    pub(super) async fn drive<F>(&self, guest: F) -> Result<F::Output, JoinError>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let mut guest = Box::pin(guest);
        let in_this_task = poll_fn(|context| match guest.as_mut().poll(context) {
            Poll::Pending if self.wants_thread.load(Ordering::Relaxed) => Poll::Ready(None),
            progress => progress.map(Some),
        });
        if let Some(output) = in_this_task.await {
            return Ok(output);
        }
        let runtime = Handle::current();
        spawn_blocking(move || runtime.block_on(guest)).await
    }
}
