//! Where a guest runs: in its caller's task while it is light, and from then on in a thread of its own.
//!
//! Most snippets compute for less time than it takes to wake a thread and hear back from it.
//! Invariant: a guest is moved before it grows its memory, before the host does slow work on a large input of its, and
//! at the first tick past `LIGHT_COMPUTING`. A pass over what fits in its first memory, as for a log, counts as fast.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::{JoinError, spawn_blocking};

const LIGHT_COMPUTING: Duration = Duration::from_millis(2);
const LIGHT_INPUT_BYTES: usize = 8 << 10;

#[derive(Clone, Default)]
pub(super) struct ThreadPlacement(Arc<Flags>);

#[derive(Default)]
struct Flags {
    wants_thread: AtomicBool,
    has_thread: AtomicBool,
}

impl ThreadPlacement {
    /// The move takes place when the guest next yields.
    pub(super) fn ask_for_thread(&self) {
        self.0.wants_thread.store(true, Ordering::Relaxed);
    }

    /// For a parked guest, which begins each wake in its task again.
    pub(super) fn reset(&self) {
        self.0.wants_thread.store(false, Ordering::Relaxed);
        self.0.has_thread.store(false, Ordering::Relaxed);
    }

    pub(super) fn note_computing(&self, recent: Duration) {
        if recent > LIGHT_COMPUTING {
            self.ask_for_thread();
        }
    }

    pub(super) fn note_input(&self, bytes: usize) {
        if bytes > LIGHT_INPUT_BYTES {
            self.ask_for_thread();
        }
    }

    pub(super) async fn make_room_for(&self, input_bytes: usize) {
        self.note_input(input_bytes);
        self.move_if_due().await;
    }

    pub(super) fn is_due_to_move(&self) -> bool {
        self.0.wants_thread.load(Ordering::Relaxed) && !self.0.has_thread.load(Ordering::Relaxed)
    }

    pub(super) async fn move_if_due(&self) {
        if self.is_due_to_move() {
            tokio::task::yield_now().await;
        }
    }

    pub(super) async fn drive<F>(&self, guest: F) -> Result<F::Output, JoinError>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let mut guest = Box::pin(guest);
        let in_this_task = poll_fn(|context| match guest.as_mut().poll(context) {
            Poll::Pending if self.is_due_to_move() => Poll::Ready(None),
            progress => progress.map(Some),
        });
        if let Some(output) = in_this_task.await {
            return Ok(output);
        }
        self.0.has_thread.store(true, Ordering::Relaxed);
        let runtime = Handle::current();
        spawn_blocking(move || runtime.block_on(guest)).await
    }
}
