//! The life of one call: wait, find the browser, run, clean up, answer.
//!
//! It runs in a task of its own, so that a caller who goes away cannot interrupt the cleanup.
//! Invariant: the place in the queue is held until the cleanup is over, even when the caller was answered long before.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, field};

use super::host::CallHost;
use super::job::{self, Recipient};
use super::queue::QueueTicket;
use super::{Call, Shared, parked, reply};
use crate::browser::Scope;
use crate::outcome::{CallError, Outcome, PageState, Usage};
use crate::sandbox::{Ending, Limits, Program};
use crate::trace;

/// How long `close` waits for a start that no call wants any more. A remote session that is nearly made has to be
/// made to be released, but a browser that hangs must not hold up a shutdown.
const START_GRACE: Duration = Duration::from_secs(3);
/// How long past its deadline a result waits for the page to be freed.
const CLEANUP_GRACE: Duration = Duration::from_secs(1);
/// Two of them fit in one notice.
const MAX_PAGE_FAULT_BYTES: usize = 200;

pub(super) fn start(
    session: Arc<Shared>,
    ticket: QueueTicket,
    arrival: Instant,
    call: Call,
) -> impl Future<Output = Outcome> + Send + use<> {
    let cancel = call.cancellation.as_ref().map(CancellationToken::child_token).unwrap_or_default();
    let cancel_on_drop = cancel.clone().drop_guard();
    let (caller, answer) = oneshot::channel();
    let span = tracing::info_span!(
        "call",
        session = session.settings.name,
        code_bytes = call.code.len(),
        error = field::Empty,
        fuel = field::Empty,
    );
    let turn =
        Turn { session, call, cancel, arrival, usage: Usage::default(), recipient: Some(Recipient::Caller(caller)) };
    // Boxed, or a caller's own futures would soon be nested too deeply for the compiler.
    let mut task = Some(turn.take(ticket).instrument(span).boxed());
    let mut spawn = move || {
        if let Ok(tokio) = Handle::try_current() {
            task.take().map(|task| tokio.spawn(task));
        }
        task.is_none()
    };
    // In `runtime.block_on(session.execute(call))` there is no current runtime until the first poll.
    spawn();
    async move {
        if !spawn() {
            return CallError::runtime("Error", "A call must be awaited inside a Tokio runtime.").into();
        }
        let outcome = answer.await.unwrap_or_else(|_| reply::internal_error().into());
        if outcome.is_running() {
            cancel_on_drop.disarm();
        }
        outcome
    }
}

struct Turn {
    session: Arc<Shared>,
    call: Call,
    cancel: CancellationToken,
    arrival: Instant,
    usage: Usage,
    /// None once answered.
    recipient: Option<Recipient>,
}

impl Turn {
    async fn take(mut self, ticket: QueueTicket) {
        let session = self.session.clone();
        let in_use = tokio::select! {
            biased;
            () = session.closed.cancelled() => Err(CallError::closed()),
            () = self.cancel.cancelled() => Err(CallError::aborted()),
            in_use = ticket.turn().then(|()| session.in_use.lock()) => Ok(in_use),
            busy = session.jobs.busy() => Err(busy),
        };
        self.usage.queue_time = self.arrival.elapsed();
        let outcome = match in_use {
            Ok(_in_use) => self.perform().await,
            Err(refusal) => refusal.into(),
        };
        // A caller who has its answer finds the queue without this call in it.
        drop(ticket);
        self.answer(outcome);
    }

    async fn perform(&mut self) -> Outcome {
        let session = self.session.clone();
        session.jobs.notice_unfetched(&session.notices);
        let recording = session.recorder.as_ref().map(|_| trace::Recording::begin(&self.call.code));
        let mut outcome = match self.find_browser().await {
            Ok(scope) => self.run_snippet(scope, recording.clone()).await,
            Err(error) => reply::of_failed_start(&session, error),
        };
        if let (Some(recorder), Some(recording)) = (&session.recorder, recording) {
            outcome.usage = Usage { total_time: self.arrival.elapsed(), ..self.usage };
            let screenshot = if outcome.page.is_some() { self.closing_screenshot().await } else { None };
            if let Err(cause) = recorder.write(recording, outcome.clone(), screenshot).await {
                tracing::warn!(%cause, "a call could not be added to the trace");
                outcome.notices.push(format!("This call is missing from the trace: {}.", cause.kind()));
            }
        }
        outcome
    }

    async fn find_browser(&mut self) -> Result<Option<Scope>, CallError> {
        if let Some(stored) = &self.session.stored {
            Box::pin(stored.before_call(&self.session)).await?;
        }
        let Some(browser) = self.session.browser.clone() else { return Ok(None) };
        self.session.sandbox.preload();
        let began = Instant::now();
        let mut starting = Box::pin(browser.begin_call().instrument(tracing::debug_span!("browser_start")));
        let started = self.cancel.run_until_cancelled(&mut starting).await;
        self.usage.browser_start_time = began.elapsed();
        let scope = match started {
            Some(scope) => scope,
            // The next call will want the browser, so its start goes on.
            None => {
                self.answer(CallError::aborted().into());
                let giving_up = self.session.closed.cancelled().then(|()| tokio::time::sleep(START_GRACE));
                tokio::select! {
                    scope = starting => scope,
                    () = giving_up => Err(CallError::aborted()),
                }
            }
        };
        scope.map(Some)
    }

    async fn run_snippet(&mut self, scope: Option<Scope>, recording: Option<trace::Recording>) -> Outcome {
        let session = self.session.clone();
        let host = Arc::new(CallHost::new(session.clone(), scope.clone(), recording, self.call.progress.take()));
        session.notices.forget_page_faults();
        let mut ending = self.run_in_sandbox(&host, scope.as_ref()).await;
        session.notices.report_page_faults(|text| session.settings.secrets.notice(text, MAX_PAGE_FAULT_BYTES));
        if let Some(stored) = &session.stored {
            Box::pin(stored.after_call(&session, &mut ending)).await;
        }
        let output = host.take_output();
        if matches!(ending, Some(Ending::Cancelled)) {
            let mut outcome = reply::of_cancelled(output);
            self.answer(outcome.clone());
            outcome.page = clean_up(&session, scope.as_ref(), &host, true).await;
            return outcome;
        }
        let cut_short = ending.as_ref().is_none_or(|ending| matches!(ending, Ending::TimedOut(_)));
        let mut cleaning = pin!(clean_up(&session, scope.as_ref(), &host, cut_short));
        let time_left = if cut_short { Duration::ZERO } else { self.timeout().saturating_sub(self.usage.run_time) };
        if let Ok(page) = timeout(time_left + CLEANUP_GRACE, &mut cleaning).await {
            return reply::of_ending(session.clone(), ending, output, page).await;
        }
        let page = scope.as_ref().and_then(Scope::last_known_page);
        let mut outcome = reply::ahead_of_cleanup(session.clone(), ending, output, page).await;
        self.answer(outcome.clone());
        outcome.page = cleaning.await;
        outcome
    }

    fn timeout(&self) -> Duration {
        self.session.timeout(self.call.timeout)
    }

    /// None if the sandbox panicked.
    async fn run_in_sandbox(&mut self, host: &Arc<CallHost>, scope: Option<&Scope>) -> Option<Ending> {
        if self.cancel.is_cancelled() {
            return Some(Ending::Cancelled);
        }
        let settings = &self.session.settings;
        let bindings = self.call.bindings.iter().map(|(name, value)| (name.clone(), value.to_string()));
        // Of two with one name, the later counts.
        let bindings = self.session.last_value_for(&self.call.code).into_iter().chain(bindings).collect();
        let program = Program {
            code: std::mem::take(&mut self.call.code),
            page: scope.map(Scope::page).cloned(),
            bindings,
            functions: settings.functions.names().map(str::to_owned).collect(),
            secrets: settings.vault.placeholders(),
        };
        let limits = if self.call.background {
            self.session.jobs.limits
        } else {
            Limits { timeout: self.timeout(), ..settings.limits }
        };
        let began = Instant::now();
        let running = self.session.sandbox.run(program, limits, host.clone(), self.cancel.clone());
        let mut run = tokio::select! {
            biased;
            run = AssertUnwindSafe(running).catch_unwind().instrument(tracing::debug_span!("snippet")) => run.ok(),
            never = job::accompany(&self.session, &self.call, host, &self.cancel, &mut self.recipient) => match never {},
        };
        if let Some(scope) = scope {
            parked::keep_routes(&self.session, scope, run.as_mut().and_then(|run| run.parked.take()));
        }
        let mut run = run?;
        if let Ending::TimedOut(thrown) = &mut run.ending {
            thrown.message = format!("{} {}", thrown.message, job::advice_at_deadline(&self.session, &self.call));
        }
        self.usage = Usage {
            fuel: run.usage.fuel,
            peak_memory_bytes: run.usage.peak_memory_bytes as u64,
            operations: run.usage.operations,
            run_time: began.elapsed(),
            wait_time: run.usage.waiting,
            ..self.usage
        };
        Some(run.ending)
    }

    /// Taken as a call of its own, after the cleanup has stopped whatever the snippet left running in the page.
    async fn closing_screenshot(&self) -> Option<Vec<u8>> {
        let browser = self.session.browser.as_ref().filter(|browser| browser.is_live())?;
        let scope = browser.begin_call().await.ok()?;
        let screenshot = if scope.is_page_busy() { None } else { trace::screenshot(&scope).await };
        browser.finish_call(&scope, false).await;
        screenshot
    }

    fn answer(&mut self, mut outcome: Outcome) {
        let Some(recipient) = self.recipient.take() else { return };
        outcome.usage = Usage { total_time: self.arrival.elapsed(), ..self.usage };
        self.session.usage.lock().add(&outcome.usage);
        let error = outcome.error.as_ref().map(|error| error.name.as_str());
        tracing::Span::current().record("fuel", outcome.usage.fuel).record("error", error);
        tracing::debug!(ok = outcome.ok, time = ?outcome.usage.total_time, "answered");
        recipient.send(outcome);
    }
}

async fn clean_up(session: &Shared, scope: Option<&Scope>, host: &CallHost, cut_short: bool) -> Option<PageState> {
    host.note_typed_passwords();
    let finishing = session.browser.as_ref()?.finish_call(scope?, cut_short);
    let page = finishing.instrument(tracing::debug_span!("cleanup")).await?;
    Some(reply::page_state(&session.settings.secrets, &page))
}
