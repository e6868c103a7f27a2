//! One tenant: its calls in arrival order, its browser, and what lasts between calls.
//!
//! This is where the sandbox, the browser and the models meet; none of them knows the others' caller.
//! Invariant: calls of one session never overlap, and the cleanup of one ends before the next begins.

mod call;
mod host;
mod images;
mod job;
mod logs;
mod parked;
mod permit;
mod queue;
mod reply;
mod runtime;
mod stored;
mod stored_secrets;
mod turn;
mod value;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use call::Call;
use logs::Logs;
use parking_lot::Mutex;
#[cfg(feature = "cli")]
pub(crate) use permit::BrowserEvent;
use permit::{InUse, SessionBrowser};
use queue::{MAX_WAITING_CALLS, Queue, QueueTicket};
pub use runtime::Runtime;
use stored::StoredSession;
use tokio_util::sync::CancellationToken;

use crate::config::Settings;
use crate::outcome::{CallError, Outcome, Usage};
use crate::protocol::Notices;
use crate::sandbox::{Limits, Sandbox};
use crate::{Error, ai, trace};

/// A browser, a `state` object and a queue of calls, for one tenant or one agent.
///
/// Clones are handles to the same session. The browser ends on [`close`](Self::close), or when the last handle
/// and the last call are gone.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    settings: Settings,
    sandbox: Sandbox,
    browser: Option<Arc<SessionBrowser>>,
    stored: Option<Arc<StoredSession>>,
    models: ai::Models,
    recorder: Option<trace::Recorder>,
    queue: Queue,
    jobs: job::Jobs,
    in_use: InUse,
    closed: CancellationToken,
    notices: Notices,
    /// The JSON of `state`, once a snippet has stored it.
    state: Mutex<Option<String>>,
    /// The redacted JSON of `lastValue`.
    last_value: Mutex<Option<String>>,
    usage: Mutex<Usage>,
    /// What parked route handlers have logged since the last result.
    handler_logs: Mutex<Logs>,
}

impl Session {
    fn new(runtime: &Runtime, mut settings: Settings, job_limits: Limits) -> Self {
        let (in_use, notices) = (InUse::default(), Notices::default());
        let browser = |options| {
            SessionBrowser::new(&settings.name, options, runtime.permits.clone(), in_use.clone(), notices.clone())
        };
        let browser = settings.browser.take().map(browser);
        let stored = |(store, name)| StoredSession::new(store, name, browser.clone(), notices.clone(), &settings.vault);
        let record = |folder| trace::Recorder::new(folder, &settings.name, settings.secrets.clone());
        let closed = CancellationToken::new();
        Self(Arc::new(Shared {
            sandbox: runtime.sandbox.clone(),
            stored: settings.store.take().map(stored),
            browser,
            models: ai::Models::new(std::mem::take(&mut settings.models), &settings.vault),
            recorder: settings.trace_dir.take().map(record),
            settings,
            queue: Queue::default(),
            in_use,
            jobs: job::Jobs::new(job_limits, &closed),
            closed,
            notices,
            state: Mutex::default(),
            last_value: Mutex::default(),
            usage: Mutex::default(),
            handler_logs: Mutex::default(),
        }))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn vault(&self) -> &crate::vault::Vault {
        &self.0.settings.vault
    }

    /// Runs a snippet after the calls that came before it.
    ///
    /// The call takes its place in the queue now, not when the future is first polled, and runs in a task of the
    /// current Tokio runtime, which needs its I/O and time drivers. Dropping the future cancels the call.
    /// Every failure is an [`Outcome`]; none is a panic.
    pub fn execute(&self, call: Call) -> impl Future<Output = Outcome> + Send + use<> {
        self.reserve().execute(call)
    }

    /// Takes a place in the queue for a call that is not known yet.
    ///
    /// A server that handles each request in a task of its own reserves on receipt, to keep the order of arrival.
    /// Later calls wait until the reservation is used or dropped.
    pub fn reserve(&self) -> Reservation {
        Reservation { session: self.0.clone(), ticket: self.0.queue.join(), arrival: Instant::now() }
    }

    /// How many calls are waiting or running.
    pub fn queued(&self) -> usize {
        self.0.queue.len()
    }

    /// Adds a notice to the next result.
    #[cfg(feature = "cli")]
    pub(crate) fn notify(&self, notice: &str) {
        self.0.notices.push(notice);
    }

    /// The cost of all calls so far, those whose future was dropped included.
    pub fn usage(&self) -> Usage {
        *self.0.usage.lock()
    }

    /// Tokens and time spent on the model so far, as `stagehand.metrics()` gives them.
    pub fn model_metrics(&self) -> serde_json::Value {
        self.0.models.metrics()
    }

    /// Lets the running call finish, then ends the browser. Waiting and later calls fail with kind `closed`.
    ///
    /// A job is cancelled. Closing again does no harm. To close sooner, cancel the running call first.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.closed.cancel();
        let _in_use = self.0.in_use.lock().await;
        let Some(browser) = &self.0.browser else { return Ok(()) };
        let ended = browser.shut_down().await;
        if let Some(stored) = &self.0.stored {
            stored.save_browser().await?;
        }
        ended.map_err(|failure| Error::Close(self.0.settings.secrets.error_message(&failure.message)))
    }

    /// As [`close`](Self::close), and gives the record to a new session, whose calls wait for it from now on.
    #[cfg(feature = "cli")]
    pub(crate) fn hand_over(&self, successor: &Self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let (session, successor) = (self.0.clone(), successor.0.clone());
        let successor_in_use = successor.in_use.clone().try_lock_owned();
        async move {
            let _successor_in_use = successor_in_use;
            if session.stored.is_some() {
                // The store may have a newer record than this session has.
                return Self(session).close().await;
            }
            let Shared { closed, in_use, state, browser, settings, .. } = &*session;
            closed.cancel();
            let _in_use = in_use.lock().await;
            *successor.state.lock() = state.lock().take();
            let Some(browser) = browser else { return Ok(()) };
            let ended = browser.shut_down_into_record().await;
            if let Some(next) = &successor.browser {
                next.supervisor.load(browser.supervisor.saved()).await;
            }
            ended.map_err(|failure| Error::Close(settings.secrets.error_message(&failure.message)))
        }
    }
}

impl Shared {
    /// A caller can only shorten the session's timeout.
    fn timeout(&self, asked: Option<Duration>) -> Duration {
        let longest = self.settings.limits.timeout;
        asked.map_or(longest, |asked| asked.min(longest))
    }

    /// The binding of `lastValue`. It is copied only if the snippet, or a function in `state`, names it.
    fn last_value_for(&self, code: &str) -> Option<(String, String)> {
        const NAME: &str = "lastValue";
        let is_named = || code.contains(NAME) || self.state.lock().as_ref().is_some_and(|state| state.contains(NAME));
        self.last_value.lock().as_ref().filter(|_| is_named()).map(|json| (NAME.to_owned(), json.clone()))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // With no runtime to end it in good order, dropping the browser kills it.
        let live = self.browser.take().filter(|browser| browser.is_live());
        if let (Some(browser), Ok(tokio)) = (live, tokio::runtime::Handle::try_current()) {
            let stored = self.stored.take();
            tokio.spawn(async move {
                // Nobody is left to hear of a failure.
                browser.shut_down().await.ok();
                stored?.save_browser().await.ok()
            });
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Session")
            .field("name", &self.0.settings.name)
            .field("queued", &self.queued())
            .field("closed", &self.0.closed.is_cancelled())
            .finish_non_exhaustive()
    }
}

/// A place in a session's queue, from [`Session::reserve`]. Dropping it gives the place up.
#[must_use]
pub struct Reservation {
    session: Arc<Shared>,
    /// None if the queue was full.
    ticket: Option<QueueTicket>,
    arrival: Instant,
}

impl Reservation {
    /// As [`Session::execute`], in the reserved place. If the queue was full then, the outcome is a `BusyError`.
    pub fn execute(self, call: Call) -> impl Future<Output = Outcome> + Send + use<> {
        let started = self.admit(&call).map(|(session, ticket, arrival)| turn::start(session, ticket, arrival, call));
        async move {
            match started {
                Ok(outcome) => outcome.await,
                Err(refusal) => refusal.into(),
            }
        }
    }

    /// Waits for this place's turn and then for `condition`, unless its call would be refused anyway.
    #[cfg(feature = "cli")]
    pub(crate) async fn hold_until(&self, condition: impl Future<Output = ()>) {
        let Some(ticket) = &self.ticket else { return };
        let waiting = async {
            ticket.turn().await;
            condition.await;
        };
        tokio::select! {
            _ = self.session.closed.run_until_cancelled(waiting) => {}
            _ = self.session.jobs.busy() => {}
        }
    }

    fn admit(self, call: &Call) -> Result<(Arc<Shared>, QueueTicket, Instant), CallError> {
        call.validate()?;
        if let Some(name) = self.session.settings.functions.names().find(|name| call.bindings.contains_key(*name)) {
            return Err(Call::bad_binding(format!("{name:?} is the name of one of the session's functions")));
        }
        if self.session.closed.is_cancelled() {
            return Err(CallError::closed());
        }
        let ticket = self.ticket.ok_or_else(|| {
            let message =
                format!("{MAX_WAITING_CALLS} calls are already waiting, so this one did not run. Try again later.");
            CallError::runtime("BusyError", message)
        })?;
        Ok((self.session, ticket, self.arrival))
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reservation").field("has_ticket", &self.ticket.is_some()).finish_non_exhaustive()
    }
}
