//! Finds elements, reads them and acts on them.
//!
//! An agent in each document's isolated world (`guest-js/injected`) observes and answers at once. The clock, the
//! retries, the hops between frames and the input are here.

mod aftermath;
mod agent;
mod chains;
mod closed_roots;
mod explain;
mod forms;
mod frames;
mod guard;
mod highlight;
mod listeners;
mod loading;
mod look;
mod passwords;
mod pointer;
mod protocol;
mod query;
mod read;
mod retry;
mod scripts;
mod snapshot;
mod survey;
mod typed_secrets;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::de::IgnoredAny;

pub(super) use guard::prepare;
pub(super) use look::id_boxes;
pub(super) use passwords::note_if_password;
use protocol::{Purpose, Task};
use query::Query;
use read::json_outcome;
use retry::Retry;
pub(super) use typed_secrets::type_if_secret;

use crate::browser::deadline::Deadline;
use crate::browser::page::{CallState, shown_pdf};
use crate::protocol::element::{ElementState, Operation, StateWait};
use crate::protocol::types::Rect;
use crate::protocol::{Failure, Locator, OpResult, Outcome};

/// What the element operations of one call share.
pub(crate) struct ElementScope {
    pub call: Arc<CallState>,
    highlights: highlight::Highlights,
    passwords: Mutex<Vec<String>>,
    watches_passwords: AtomicBool,
}

impl ElementScope {
    pub(crate) fn new(call: Arc<CallState>) -> Self {
        Self { call, highlights: Default::default(), passwords: Mutex::default(), watches_passwords: false.into() }
    }
}

pub(super) async fn run(scope: &ElementScope, locator: Locator, op: Operation, deadline: Deadline) -> OpResult {
    let query = Query::new(scope, &locator)?;
    start(&query, op, deadline).await
}

fn done<'a, T>(work: impl Future<Output = Result<T, Failure>> + Send + 'a) -> BoxFuture<'a, OpResult> {
    work.map(|result| result.map(|_| Outcome::Done)).boxed()
}

/// A task that the page does all by itself, in its turn among the tab's input.
fn in_page<'a>(query: &'a Query<'a>, task: Task<'static>, deadline: Deadline) -> BoxFuture<'a, OpResult> {
    done(async move { Retry::for_input(query, deadline, "").until::<IgnoredAny>(&task).await })
}

/// Each operation is boxed by itself, so that its future is no larger than it needs.
fn start<'a>(query: &'a Query<'a>, op: Operation, deadline: Deadline) -> BoxFuture<'a, OpResult> {
    let retry = move || Retry::new(query, deadline, "");
    match op {
        Operation::Click(options) => done(async move { pointer::click(query, &options, deadline).await }),
        Operation::Hover(options) => done(async move { pointer::hover(query, &options, deadline).await }),
        Operation::Tap(options) => done(async move { pointer::tap(query, &options, deadline).await }),
        Operation::SetChecked(options) => done(async move { pointer::set_checked(query, &options, deadline).await }),
        Operation::DragTo(options) => done(async move { pointer::drag(query, &options, deadline).await }),
        Operation::Drop(options) => done(forms::drop_onto(query, options, deadline)),
        Operation::Fill(options) => done(async move { forms::fill(query, &options, deadline).await }),
        Operation::TypeText(keys) => done(async move { forms::type_text(query, &keys, deadline).await }),
        Operation::Press(keys) => done(async move { forms::press(query, &keys, deadline).await }),
        Operation::SelectOption(select) => Box::pin(async move {
            let task = Task::SelectOption { options: &select.options, force: select.force };
            Retry::for_input(query, deadline, "to take the selection").until(&task).await.map(json_outcome)
        }),
        Operation::SelectText => in_page(query, Task::SelectText, deadline),
        Operation::SetFiles(uploads) => done(forms::set_files(query, uploads, deadline)),
        Operation::Focus => in_page(query, Task::Focus { purpose: Purpose::Focus }, deadline),
        Operation::Blur => in_page(query, Task::Blur, deadline),
        Operation::ScrollIntoView => done(read::reveal(query, deadline)),
        Operation::ScrollTo(percent) => in_page(query, Task::ScrollTo { percent }, deadline),
        Operation::DispatchEvent(event) => scripts::dispatch_event(query, event, deadline).boxed(),
        Operation::Highlight(options) => done(async move { highlight::show(query, &options, deadline).await }),
        Operation::HideHighlight => done(highlight::hide(query).map(Ok)),
        Operation::WaitFor(wait) => read::wait_for(query, wait, deadline).boxed(),
        Operation::Count => {
            Box::pin(
                async move { Ok(Outcome::Number(retry().once(&Task::Count).await?.map_or(0.0, |found| found.value))) },
            )
        }
        Operation::Read(property) => Box::pin(async move { read::property(query, &property, deadline).await }),
        Operation::ReadNow(property) => Box::pin(async move {
            Ok(retry().once(&Task::Read { property: &property }).await?.map_or(Outcome::Done, json_outcome))
        }),
        Operation::ReadAll(property) => Box::pin(async move {
            let found = retry().once(&Task::ReadAll { property: &property }).await?;
            Ok(found.map_or_else(|| Outcome::Json("[]".into()), json_outcome))
        }),
        Operation::Handles(limit) => scripts::handles(query, limit, deadline).boxed(),
        Operation::Evaluate(script) => scripts::on_one(query, script, deadline).boxed(),
        Operation::EvaluateAll(script) => scripts::on_all(query, script, deadline).boxed(),
        Operation::BoundingBox => read::bounding_box(query, deadline).boxed(),
        Operation::ContentFrame => read::content_frame(query, deadline).boxed(),
        Operation::Snapshot(options) => snapshot::stagehand(query, options, deadline).boxed(),
        Operation::AriaSnapshot(options) => snapshot::aria(query, options, deadline).boxed(),
        Operation::Look(options) => look::take(query, options, deadline).boxed(),
        Operation::Markdown => Box::pin(async move {
            loading::wait_briefly(query.scope, &query.frame, deadline).await;
            let found = retry().until(&Task::Markdown).await?;
            let pdf = shown_pdf::text(&query.scope.call.context, &found.agent.frame, deadline).await?;
            Ok(Outcome::Text(pdf.unwrap_or(found.value)))
        }),
    }
}

/// Waits until the element is visible and still, scrolls it into view, and gives its box in the tab's viewport.
pub(super) async fn screenshot_box(
    scope: &ElementScope,
    locator: &Locator,
    deadline: &Deadline,
) -> Result<Rect, Failure> {
    let query = Query::new(scope, locator)?;
    read::wait_for(&query, StateWait { state: ElementState::Visible, as_handle: false }, *deadline).boxed().await?;
    read::reveal(&query, *deadline).boxed().await
}

/// The box of every match, now, in the tab's viewport.
pub(super) async fn boxes(scope: &ElementScope, locator: &Locator) -> Result<Vec<Rect>, Failure> {
    read::boxes(&Query::new(scope, locator)?).boxed().await
}

pub(super) async fn finish(scope: &ElementScope) {
    highlight::hide_all(scope).await;
}
