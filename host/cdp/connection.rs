//! Matches replies to commands, over flat sessions.
//!
//! Invariants: a command is queued when it is made, not when its reply is awaited, so a burst costs one round
//! trip; events and replies are handled in the order that the browser sent them; one odd message ends nothing.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use chromiumoxide::types::Method;
use futures_util::stream::SplitStream;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::envelope::{Envelope, leading_id, leading_pause, repair_surrogates};
use super::outbox::Outbox;
use super::{MAX_MESSAGE_BYTES, Outgoing, Transport};
use crate::protocol::Failure;

/// Chromium reads ids as signed 32-bit numbers.
const MAX_ID: u32 = i32::MAX as u32;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Refused(String),
    /// The target or the whole browser is gone, or the host gave up on it; the text says which.
    #[error("{0}")]
    Ended(Arc<str>),
    /// The session of a cross-process frame has gone. The frame may live on in another.
    #[error("the frame navigated or was detached")]
    FrameMoved,
    #[error("the browser's reply was malformed or larger than {} MiB", MAX_MESSAGE_BYTES >> 20)]
    Unreadable,
}

impl Error {
    pub(crate) fn ended(reason: impl ToString) -> Self {
        Self::Ended(reason.to_string().into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::other(error.to_string())
    }
}

pub(crate) struct Event<'a> {
    pub method: &'a str,
    /// None for an event of the browser itself.
    pub session_id: Option<&'a str>,
    pub params: &'a RawValue,
}

impl Event<'_> {
    /// None if the event lacks what the caller needs.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.params.get())
            .inspect_err(|error| tracing::debug!(method = self.method, %error, "skipped an odd event"))
            .ok()
    }
}

type OnReply = Box<dyn FnOnce(Result<&RawValue, Error>) + Send>;

struct Waiting {
    session_id: Option<Arc<str>>,
    on_reply: OnReply,
}

#[derive(Default)]
struct Table {
    last_id: u32,
    waiting: HashMap<u32, Waiting>,
    ended: Option<Arc<str>>,
}

#[derive(Clone)]
pub(crate) struct Connection {
    table: Arc<Mutex<Table>>,
    outbox: Arc<Outbox>,
}

impl Connection {
    /// Nothing is read until the driver runs.
    pub(crate) fn new(transport: Box<dyn Transport>) -> (Self, Driver) {
        let (sink, messages) = transport.split();
        let connection = Self { table: Arc::default(), outbox: Arc::new(Outbox::new(sink)) };
        (connection.clone(), Driver { connection, messages })
    }

    /// The session of the browser itself.
    pub(crate) fn root(&self) -> Session {
        Session { connection: self.clone(), id: None }
    }

    pub(crate) fn session(&self, id: &str) -> Session {
        Session { connection: self.clone(), id: Some(id.into()) }
    }

    /// Fails every command, pending or yet to come. The first reason stands.
    pub(crate) fn end(&self, reason: &str) {
        let reason = self.table.lock().ended.get_or_insert_with(|| reason.into()).clone();
        self.fail_where(&Error::Ended(reason), |_| true);
    }

    fn fail_where(&self, error: &Error, chosen: impl Fn(&Waiting) -> bool) {
        let failed: Vec<_> = self.table.lock().waiting.extract_if(|_, waiting| chosen(waiting)).collect();
        for (_, waiting) in failed {
            (waiting.on_reply)(Err(error.clone()));
        }
    }

    fn settle(&self, id: u32, reply: Result<&RawValue, Error>) {
        let waiting = self.table.lock().waiting.remove(&id);
        if let Some(waiting) = waiting {
            (waiting.on_reply)(reply);
        }
    }

    fn receive(&self, mut message: Vec<u8>, on_event: &impl Fn(Event<'_>)) {
        repair_surrogates(&mut message);
        let message = String::from_utf8_lossy(&message);
        match serde_json::from_str(&message) {
            Ok(Envelope { id: Some(id), error: Some(error), .. }) => {
                self.settle(id, Err(Error::Refused(error.message)))
            }
            Ok(Envelope { id: Some(id), result, .. }) => self.settle(id, result.ok_or(Error::Unreadable)),
            Ok(Envelope { method: Some(method), session_id, params, .. }) => {
                on_event(Event { method, session_id, params: params.unwrap_or(RawValue::NULL) });
            }
            _ => match (leading_id(&message), leading_pause(&message)) {
                (Some(id), _) => self.settle(id, Err(Error::Unreadable)),
                // Or the request would hang. The session was cut off too, and the browser's own ignores another's request.
                (_, Some(params)) => {
                    on_event(Event { method: "Fetch.requestPaused", session_id: None, params: &params })
                }
                _ => tracing::debug!("skipped an unreadable message"),
            },
        }
    }
}

pub(crate) struct Driver {
    connection: Connection,
    messages: SplitStream<Box<dyn Transport>>,
}

/// The transport closes with the driver, however long the sessions last.
impl Drop for Driver {
    fn drop(&mut self) {
        self.connection.outbox.close();
    }
}

impl Driver {
    /// Moves messages until the transport closes. `on_event` must not block.
    pub(crate) async fn run(mut self, on_event: impl Fn(Event<'_>)) {
        let Self { connection, messages } = &mut self;
        let read = async {
            while let Some(Ok(message)) = messages.next().await {
                connection.receive(message, &on_event);
                tokio::task::consume_budget().await;
            }
        };
        tokio::select! {
            () = connection.outbox.drain() => {}
            () = read => {}
        }
    }
}

/// Sends commands to the browser, or to one target in it.
#[derive(Clone)]
pub(crate) struct Session {
    connection: Connection,
    id: Option<Arc<str>>,
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Session {
    /// Empty for the browser's own session.
    pub(crate) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// Sends now; the reply is decoded as `T`.
    pub(crate) fn ask<T: DeserializeOwned>(&self, command: impl Method + Serialize) -> Reply<T> {
        let (sender, receiver) = oneshot::channel();
        let on_reply: OnReply = Box::new(|reply| drop(sender.send(reply.map(RawValue::to_owned))));
        let id = self.queue(command, Some(on_reply));
        Reply { id, table: self.connection.table.clone(), receiver, decoded: PhantomData }
    }

    /// Sends now; the reply says only whether it worked.
    pub(crate) fn send(&self, command: impl Method + Serialize) -> Reply<IgnoredAny> {
        self.ask(command)
    }

    /// Sends now, for when nothing depends on the reply. Safe to call from `Drop`.
    pub(crate) fn fire(&self, command: impl Method + Serialize) {
        self.queue(command, None);
    }

    /// Sends now, and hands a good reply to `apply` before any later event is handled.
    pub(crate) fn then<T: DeserializeOwned>(
        &self,
        command: impl Method + Serialize,
        apply: impl FnOnce(T) + Send + 'static,
    ) {
        let on_reply: OnReply = Box::new(|reply| {
            if let Ok(value) = reply.and_then(decode) {
                apply(value);
            }
        });
        self.queue(command, Some(on_reply));
    }

    /// Fails this session's pending commands, which a closed or crashed target never answers.
    pub(crate) fn fail_pending(&self, error: &Error) {
        self.connection.fail_where(error, |waiting| waiting.session_id == self.id);
    }

    /// How many of this session's commands something is waiting for.
    pub(crate) fn awaited_replies(&self) -> usize {
        self.connection.table.lock().waiting.values().filter(|waiting| waiting.session_id == self.id).count()
    }

    fn queue(&self, command: impl Method + Serialize, on_reply: Option<OnReply>) -> u32 {
        let method = command.identifier();
        let params = serde_json::to_value(command).unwrap_or_default();
        let mut table = self.connection.table.lock();
        table.last_id = table.last_id % MAX_ID + 1;
        let id = table.last_id;
        if let Some(reason) = table.ended.clone() {
            drop(table);
            if let Some(on_reply) = on_reply {
                on_reply(Err(Error::Ended(reason)));
            }
            return id;
        }
        if let Some(on_reply) = on_reply {
            table.waiting.insert(id, Waiting { session_id: self.id.clone(), on_reply });
        }
        drop(table);
        let session_id = self.id.as_deref().map(str::to_owned);
        // If the driver has stopped, its owner is about to call `end`, which fails this command too.
        self.connection.outbox.send(Outgoing { id, method, session_id, params });
        id
    }
}

fn decode<T: DeserializeOwned>(reply: &RawValue) -> Result<T, Error> {
    serde_json::from_str(reply.get()).map_err(|_| Error::Unreadable)
}

/// The reply to a command that is already on its way. Dropping it only stops the wait.
#[must_use = "use `fire` when the reply does not matter"]
pub(crate) struct Reply<T> {
    id: u32,
    table: Arc<Mutex<Table>>,
    receiver: oneshot::Receiver<Result<Box<RawValue>, Error>>,
    decoded: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Future for Reply<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let reply = ready!(self.receiver.poll_unpin(cx)).unwrap_or(Err(Error::Unreadable));
        Poll::Ready(reply.and_then(|reply| decode(&reply)))
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        self.table.lock().waiting.remove(&self.id);
    }
}
