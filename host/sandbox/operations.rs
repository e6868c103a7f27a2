//! A call's pending operations, and the order in which their outcomes and the host's events arrive.
//!
//! Operations advance only while the guest waits, so outcomes cannot pile up behind a busy one.
//! Invariant: an event queued before an operation finished is delivered before that outcome.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, BoxFuture, abortable};
use futures_util::stream::FuturesUnordered;

use super::Host;
use super::stop::{and_more, describe};
use crate::protocol::completions::Completion;
use crate::protocol::types::OpId;
use crate::protocol::{Event, Failure, OpResult, Site};

const MAX_PENDING_OPERATIONS: usize = 16_384;
/// Counts the arguments of all pending operations.
const MAX_PENDING_BYTES: usize = 64 << 20;
/// Keeps an outcome from waiting for ever behind a page that floods us with events.
const MAX_EVENTS_BEFORE_OUTCOME: usize = 65_536;
const MAX_API_NAME_BYTES: usize = 100;
const DROPPED_OPERATIONS_NAMED: usize = 3;

struct Pending {
    /// None once cancelled. It still counts towards the caps until its future is dropped.
    site: Option<Site>,
    bytes: usize,
    abort: AbortHandle,
}

#[derive(Default)]
pub(super) struct Operations {
    /// First polls its futures in the order pushed.
    running: FuturesUnordered<BoxFuture<'static, (OpId, Option<OpResult>)>>,
    pending: BTreeMap<OpId, Pending>,
    pending_bytes: usize,
    ready: VecDeque<Completion>,
    pub(super) submitted: OpId,
    pub(super) submitted_bytes: usize,
}

impl Operations {
    pub(super) fn submit(
        &mut self,
        site: Site,
        bytes: usize,
        start: impl FnOnce(&Site) -> BoxFuture<'static, OpResult>,
    ) -> Result<OpId, Failure> {
        if self.pending.len() >= MAX_PENDING_OPERATIONS {
            return Err(Failure::policy(format!(
                "{MAX_PENDING_OPERATIONS} operations are already pending; await some before starting more"
            )));
        }
        if self.pending_bytes.saturating_add(bytes) > MAX_PENDING_BYTES {
            return Err(Failure::policy(format!(
                "pending operations would hold more than {} MiB; await some before starting more",
                MAX_PENDING_BYTES >> 20
            )));
        }
        let id =
            self.submitted.checked_add(1).ok_or_else(|| Failure::policy("this call has run out of operation ids"))?;
        let site = shortened(site);
        let (operation, abort) = abortable(start(&site));
        self.running.push(Box::pin(async move { (id, operation.await.ok()) }));
        self.pending.insert(id, Pending { site: Some(site), bytes, abort });
        self.pending_bytes += bytes;
        self.submitted = id;
        self.submitted_bytes = self.submitted_bytes.saturating_add(bytes);
        Ok(id)
    }

    pub(super) fn cancel(&mut self, id: OpId) {
        if let Some(pending) = self.pending.get_mut(&id) {
            pending.site = None;
            pending.abort.abort();
        } else {
            // An outcome that is waiting behind events is the last in line.
            self.ready.pop_back_if(
                |last| matches!(last, Completion::Succeeded((of, _)) | Completion::Failed((of, _)) if *of == id),
            );
        }
    }

    /// For the end of a call. Only the news of routed sockets stays, since nothing would bring it again.
    pub(super) fn clear(&mut self) {
        self.clear_outcomes();
        self.ready.retain(|completion| matches!(completion, Completion::Event(Event::RoutedSocket(_))));
    }

    /// Stops every operation, and forgets the outcomes that are waiting. Ids are not used again.
    pub(super) fn clear_outcomes(&mut self) {
        let mut ready = std::mem::take(&mut self.ready);
        ready.retain(|completion| matches!(completion, Completion::Event(_)));
        *self = Self { submitted: self.submitted, ready, ..Self::default() };
    }

    pub(super) fn put_back(&mut self, completion: Completion) {
        self.ready.push_front(completion);
    }

    pub(super) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Dropping this future loses nothing.
    pub(super) async fn next(&mut self, host: &dyn Host) -> Completion {
        loop {
            if let Some(completion) = self.ready.pop_front() {
                return completion;
            }
            let mut event_ready = None;
            let arrived = poll_fn(|context| {
                if let Poll::Ready(Some((id, outcome))) = self.running.poll_next_unpin(context) {
                    self.finish(id, outcome, host);
                    return Poll::Ready(());
                }
                if let Some(event) = host.try_event() {
                    self.ready.push_back(Completion::Event(event));
                    return Poll::Ready(());
                }
                event_ready.get_or_insert_with(|| host.event_ready()).as_mut().poll(context)
            });
            arrived.await;
        }
    }

    fn finish(&mut self, id: OpId, outcome: Option<OpResult>, host: &dyn Host) {
        self.pending_bytes -= self.pending.remove(&id).map_or(0, |pending| pending.bytes);
        let Some(outcome) = outcome else { return };
        let earlier_events = std::iter::from_fn(|| host.try_event()).take(MAX_EVENTS_BEFORE_OUTCOME);
        self.ready.extend(earlier_events.map(Completion::Event));
        self.ready.push_back(match outcome {
            Ok(outcome) => Completion::Succeeded((id, outcome)),
            Err(failure) => Completion::Failed((id, failure)),
        });
    }

    /// Oldest first. An empty `api` marks the API's own housekeeping, which is nothing to the snippet's author.
    pub(super) fn sites(&self) -> impl DoubleEndedIterator<Item = &Site> {
        self.pending.values().filter_map(|pending| pending.site.as_ref()).filter(|site| !site.api.is_empty())
    }

    pub(super) fn dropped_work_notice(&self) -> Option<String> {
        let named: Vec<_> = self.sites().take(DROPPED_OPERATIONS_NAMED).map(describe).collect();
        let others = self.sites().count() - named.len();
        (!named.is_empty()).then(|| {
            format!(
                "The snippet ended, so unawaited work was cancelled: {}{}. Is an await missing?",
                named.join(", "),
                and_more(others)
            )
        })
    }
}

pub(super) fn shortened(mut site: Site) -> Site {
    site.api.truncate(site.api.floor_char_boundary(MAX_API_NAME_BYTES));
    site.api.shrink_to_fit();
    site
}
