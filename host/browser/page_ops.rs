//! Serves the `page` interface of the boundary.

use std::sync::Arc;

use super::deadline::Deadline;
use super::frame::Frame;
use super::scope::Scope;
use super::tab::Tab;
use super::{
    bindings, capture, dialogs, emulation, evaluate, input, navigation, pdf, recovery, schemes, scripts, targets, tools,
};
use crate::cdp::heap_profiler;
use crate::protocol::page::{HistoryKind, Operation};
use crate::protocol::{FrameId, OpResult, Outcome};

const CLOSE_RETRY: std::time::Duration = std::time::Duration::from_millis(700);
const TITLE: &str = "() => Reflect.get(Document.prototype, 'title', document)";
const CONTENT: &str = "() => (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '')
    + (document.documentElement?.outerHTML ?? '')";

pub(super) async fn run(scope: &Scope, frame: FrameId, op: Operation, deadline: Deadline) -> OpResult {
    // These do not need the page to answer, and most make sense after their frame has gone.
    let (op, frame) = match (op, scope.frame(frame)) {
        (Operation::Dispose(handle), _) => {
            scope.handles.dispose(handle);
            return Ok(Outcome::Done);
        }
        (Operation::AnswerBinding(answer), _) => return bindings::answer(scope, answer),
        (Operation::AnswerDialog(answer), Ok(frame)) => return dialogs::answer(&frame.tab, answer).await,
        (Operation::Close(run_handlers), Ok(frame)) => return close(scope, &frame.tab, run_handlers).await,
        (Operation::AnswerDialog(_) | Operation::Close(_), Err(_)) => return Ok(Outcome::Done),
        (op, frame) => (op, frame?),
    };
    if !matches!(op, Operation::Navigate(_)) {
        frame.tab.main_frame().read(|main| schemes::check_workable(&main.url))??;
    }
    recovery::watched(scope, &frame, in_frame(scope, &frame, op, deadline)).await
}

async fn in_frame(scope: &Scope, frame: &Frame, op: Operation, deadline: Deadline) -> OpResult {
    let (browser, tab) = (&scope.browser, &frame.tab);
    let done = |()| Outcome::Done;
    match op {
        Operation::Navigate(to) => navigation::navigate(scope, frame, to, deadline).await,
        Operation::WaitForLoadState(state) => navigation::wait_for_state(frame, state, deadline).await.map(done),
        Operation::Title => evaluate::read_text(frame, TITLE).await.map(Outcome::Text),
        Operation::Content => evaluate::read_text(frame, CONTENT).await.map(Outcome::Text),
        Operation::Evaluate(evaluation) => {
            deadline.limit("the script's result", evaluate::in_frame(scope, frame, evaluation)).await
        }
        Operation::WaitForFunction(wait) => evaluate::wait_for_function(scope, frame, wait, deadline).await,
        Operation::Properties(handle) => evaluate::properties(scope, handle).await,
        Operation::FrameElement => {
            let (world, element) = frame.owner().await?;
            scope.handles.insert(&world, element).map(Outcome::Handle)
        }
        Operation::AddTag(tag) => deadline.limit("the tag to load", scripts::add_tag(scope, frame, tag)).await,
        Operation::Input(gesture) => input::perform(scope, tab, gesture, deadline).await,
        Operation::AddInitScript(source) => scripts::add_from(scope, Some(tab), source).await,
        Operation::RemoveInitScript(id) => {
            scripts::remove(browser, id);
            Ok(Outcome::Done)
        }
        Operation::Expose(name) => bindings::expose(scope, Some(tab), name).await,
        Operation::Unexpose(name) => bindings::unexpose(browser, Some(tab), &name),
        Operation::SetExtraHeaders(headers) => emulation::set_headers(browser, Some(tab), headers).await,
        Operation::SetViewport(viewport) => emulation::set_viewport(tab, viewport).await,
        Operation::EmulateMedia(media) => emulation::emulate_media(browser, tab, media).await,
        Operation::Screenshot(options) => Box::pin(capture::screenshot(scope, tab, options, deadline)).await,
        Operation::Pdf(options) => deadline.limit("the PDF", pdf::print(scope, tab, options)).await,
        Operation::History(kind) => Ok(Outcome::Events(match (kind, tab.state()) {
            (HistoryKind::Console, state) => state.history.console.clone().into(),
            (HistoryKind::PageErrors, state) => state.history.errors.clone().into(),
            (HistoryKind::Requests, state) => state.network.recent_requests(),
        })),
        Operation::ClearHistory(kind) => {
            tab.update(|state| match kind {
                HistoryKind::Console => state.history.console.clear(),
                HistoryKind::PageErrors => state.history.errors.clear(),
                HistoryKind::Requests => state.network.hide_recent_requests(),
            });
            Ok(Outcome::Done)
        }
        Operation::CollectGarbage => {
            tab.session.send(heap_profiler::CollectGarbageParams::default()).await?;
            Ok(Outcome::Done)
        }
        Operation::BringToFront => browser.bring_to_front(tab).await.map(done),
        Operation::ListTools => tools::list(tab, deadline).await,
        Operation::InvokeTool(call) => deadline.limit("the tool to start", tools::invoke(frame, call)).await,
        Operation::AwaitTool(id) => deadline.limit("the tool's result", tools::result(tab, &id)).await,
        Operation::CancelTool(id) => tools::cancel(tab, id).await,
        // `run` has served these.
        Operation::Dispose(_) | Operation::AnswerBinding(_) | Operation::AnswerDialog(_) | Operation::Close(_) => {
            Ok(Outcome::Done)
        }
    }
}

async fn close(scope: &Scope, tab: &Arc<Tab>, run_handlers: bool) -> OpResult {
    // Chromium drops a request to close that arrives just as the tab commits a navigation.
    loop {
        targets::close_tab(&scope.browser, tab, run_handlers);
        if run_handlers || tokio::time::timeout(CLOSE_RETRY, tab.closed()).await.is_ok() {
            return Ok(Outcome::Done);
        }
    }
}
