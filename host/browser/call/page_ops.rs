//! Serves the `page` interface of the boundary.

use super::{Scope, worker_ops};
use crate::browser::capture::{pdf, screenshot};
use crate::browser::context::{Context, device, emulation, scripts};
use crate::browser::deadline::Deadline;
use crate::browser::model::{Frame, Tab, schemes};
use crate::browser::page::{bindings, dialogs, evaluate, navigation, tags, webmcp};
use crate::browser::{element, input};
use crate::cdp::heap_profiler;
use crate::protocol::input::{Gesture, Keystrokes};
use crate::protocol::page::{HistoryKind, Operation};
use crate::protocol::{FrameId, OpResult, Outcome};

const CLOSE_RETRY: std::time::Duration = std::time::Duration::from_millis(700);
const TITLE: &str = "() => Reflect.get(Document.prototype, 'title', document)";
const CONTENT: &str = "() => (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '')
    + (document.documentElement?.outerHTML ?? '')";

pub(super) async fn run(scope: &Scope, frame: FrameId, op: Operation, deadline: Deadline) -> OpResult {
    // These do not need the page to answer, and most make sense after their frame has gone.
    let (op, frame) = match (op, scope.call.frame(frame)) {
        (Operation::Dispose(handle), _) => {
            scope.call.handles.dispose(handle);
            return Ok(Outcome::Done);
        }
        (Operation::AnswerBinding(answer), _) => return bindings::answer(&scope.call, answer).await,
        (Operation::AnswerDialog(answer), Ok(frame)) => return dialogs::answer(&frame.tab, answer).await,
        (Operation::Close(run_handlers), Ok(frame)) => {
            return close(&scope.call.context, &frame.tab, run_handlers).await;
        }
        (Operation::AnswerDialog(_) | Operation::Close(_), Err(_)) => return Ok(Outcome::Done),
        (op, Ok(frame)) => (op, frame),
        (op, Err(missing)) => {
            let tab = worker_ops::tab_of(&scope.call.context, frame).ok_or(missing)?;
            return worker_ops::run(scope, &tab, frame, op, deadline).await;
        }
    };
    if !matches!(op, Operation::Navigate(_)) {
        frame.tab.main_frame().read(|main| schemes::check_workable(&main.url))??;
    }
    scope.in_page(&frame, in_frame(scope, &frame, op, deadline)).await
}

async fn in_frame(scope: &Scope, frame: &Frame, op: Operation, deadline: Deadline) -> OpResult {
    let (call, tab) = (&*scope.call, &frame.tab);
    let context = &call.context.context_of(tab)?;
    let done = |()| Outcome::Done;
    match op {
        Operation::Navigate(to) => navigation::navigate(call, frame, to, deadline).await,
        Operation::WaitForLoadState(state) => navigation::wait_for_state(frame, state, deadline).await.map(done),
        Operation::Title => deadline.limit("the title", frame.look_for_text(TITLE)).await.map(Outcome::Text),
        Operation::Content => frame.look_for_text(CONTENT).await.map(Outcome::Text),
        Operation::Evaluate(evaluation) => {
            let is_plain = !evaluation.script.as_handle && frame.id == scope.page().main_frame;
            let outcome = evaluate::in_frame(call, frame, evaluation, deadline).await?;
            if is_plain {
                scope.note_plain_evaluation();
            }
            Ok(outcome)
        }
        Operation::WaitForFunction(wait) => evaluate::wait_for_function(call, frame, wait, deadline).await,
        Operation::Properties(handle) => evaluate::properties(call, handle).await,
        Operation::FrameElement => {
            let (world, element) = frame.owner().await?;
            call.handles.insert(&world, element).map(Outcome::Handle)
        }
        Operation::AddTag(tag) => deadline.limit("the tag to load", tags::add(call, frame, tag)).await,
        Operation::Input(gesture) => {
            let _turn = deadline.limit("earlier input to the tab", async { Ok(tab.input.turn().await) }).await?;
            if Box::pin(element::type_if_secret(&scope.elements, tab, &gesture, &deadline)).await? {
                return Ok(Outcome::Done);
            }
            let typed = match &gesture {
                Gesture::TypeText(Keystrokes { text, .. }) | Gesture::InsertText(text) => Some(text),
                Gesture::KeyPress(Keystrokes { text, .. }) if text.chars().count() == 1 => Some(text),
                _ => None,
            };
            if let Some(text) = typed {
                element::note_if_password(&scope.elements, tab, text).await;
            }
            input::perform(tab, gesture, deadline).await
        }
        Operation::AddInitScript(source) => scripts::add_from(context, &call.files, Some(tab), source).await,
        Operation::RemoveInitScript(id) => {
            scripts::remove(context, id);
            Ok(Outcome::Done)
        }
        Operation::Expose(name) => bindings::expose(context, Some(tab), name).await,
        Operation::Unexpose(name) => bindings::unexpose(context, Some(tab), &name),
        Operation::SetExtraHeaders(headers) => emulation::set_headers(context, Some(tab), headers).await,
        Operation::SetViewport(viewport) => device::set_viewport(context, tab, viewport).await,
        Operation::EmulateMedia(media) => emulation::emulate_media(context, tab, media).await,
        Operation::Screenshot(options) => Box::pin(screenshot::take(&scope.elements, tab, options, deadline)).await,
        Operation::Pdf(options) => deadline.limit("the PDF", pdf::print(call, tab, options)).await,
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
        Operation::BringToFront => context.bring_to_front(tab).await.map(done),
        Operation::ListTools => webmcp::list(tab, deadline).await,
        Operation::InvokeTool(call) => deadline.limit("the tool to start", webmcp::invoke(frame, call)).await,
        Operation::AwaitTool(id) => deadline.limit("the tool's result", webmcp::result(tab, &id)).await,
        Operation::CancelTool(id) => webmcp::cancel(tab, id).await,
        // `run` has served these.
        Operation::Dispose(_) | Operation::AnswerBinding(_) | Operation::AnswerDialog(_) | Operation::Close(_) => {
            Ok(Outcome::Done)
        }
    }
}

async fn close(context: &Context, tab: &Tab, run_handlers: bool) -> OpResult {
    // Chromium drops a request to close that arrives just as the tab commits a navigation.
    loop {
        context.close_tab(tab, run_handlers);
        if run_handlers || tokio::time::timeout(CLOSE_RETRY, tab.closed()).await.is_ok() {
            return Ok(Outcome::Done);
        }
    }
}
