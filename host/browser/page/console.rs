//! Console messages, the page's and the browser's own, and uncaught errors: passed to the running call, and kept for later ones.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::browser::context::TabSession;
use crate::browser::model::{Exception, MAX_KEPT_TEXT_BYTES, RemoteObject, without_stack};
use crate::browser::network;
use crate::cdp::{self, runtime::ReleaseObjectParams};
use crate::protocol::completions::{ConsoleMessage, PageError};
use crate::protocol::{Event, EventKind};

const MAX_MESSAGE_BYTES: usize = 1 << 20;

fn cut(text: &str, bytes: usize) -> String {
    text[..text.floor_char_boundary(bytes)].to_owned()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Called {
    #[serde(rename = "type")]
    level: String,
    args: Vec<Argument>,
    execution_context_id: i64,
    timestamp: f64,
    stack_trace: Option<StackTrace>,
}

#[derive(Deserialize)]
struct Argument {
    #[serde(flatten)]
    object: RemoteObject,
    preview: Option<Preview>,
}

#[derive(Deserialize)]
struct Preview {
    properties: Vec<PreviewProperty>,
}

#[derive(Deserialize)]
struct PreviewProperty {
    name: String,
    #[serde(default)]
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StackTrace {
    call_frames: Vec<CallFrame>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    url: String,
    line_number: u32,
    column_number: u32,
}

impl Argument {
    fn text(&self) -> String {
        let list = |preview: &Preview, item: fn(&PreviewProperty) -> String| {
            preview.properties.iter().map(item).collect::<Vec<_>>().join(", ")
        };
        match (&self.preview, self.object.subtype.as_deref(), self.object.description.as_deref()) {
            (Some(preview), Some("array"), _) => format!("[{}]", list(preview, |item| item.value.clone())),
            (Some(preview), _, Some("Object")) => {
                format!("{{{}}}", list(preview, |field| format!("{}: {}", field.name, field.value)))
            }
            _ if self.object.is_node() => "JSHandle@node".into(),
            _ => self.object.text(),
        }
    }
}

pub(crate) fn message(TabSession { context, tab, session }: &TabSession, event: &cdp::Event) -> Option<()> {
    let Called { level, args, execution_context_id, timestamp, stack_trace } = event.decode()?;
    let text = args.iter().map(Argument::text).collect::<Vec<_>>().join(" ");
    let caller = stack_trace.and_then(|trace| trace.call_frames.into_iter().next()).unwrap_or_default();
    let (worker, worker_world) =
        tab.state().workers.of_session(session).map(|worker| (worker.info.clone(), worker.world.clone())).unzip();
    // A service worker's message is also for the tabs in its scope, which the guest picks out.
    let audience = if tab.is_service_worker() { context.tabs() } else { Vec::new() };
    let listener = audience.iter().find(|tab| context.sink.wants(EventKind::Console, tab.id)).unwrap_or(tab).id;
    let kept = ConsoleMessage {
        page: tab.id,
        worker,
        level,
        text: cut(&text, MAX_KEPT_TEXT_BYTES),
        url: cut(&caller.url, MAX_KEPT_TEXT_BYTES),
        line: caller.line_number,
        column: caller.column_number,
        timestamp,
        arguments: Vec::new(),
        raw: "{}".into(),
    };
    let raw = Some(event.params.get()).filter(|raw| raw.len() <= MAX_MESSAGE_BYTES);
    let bytes = raw.map_or(MAX_MESSAGE_BYTES, |raw| 2 * raw.len());
    context.sink.emit(EventKind::Console, listener, bytes, || {
        let world = worker_world.unwrap_or_else(|| tab.state().frames.main_world(session, execution_context_id));
        let arguments = world.filter(|_| raw.is_some()).and_then(|world| {
            args.into_iter().map(|argument| context.sink.handle_for(&world, argument.object)).collect()
        });
        Event::Console(ConsoleMessage {
            text: cut(&text, MAX_MESSAGE_BYTES),
            arguments: arguments.unwrap_or_default(),
            raw: raw.unwrap_or("{}").to_owned(),
            ..kept.clone()
        })
    });
    tab.state().history.add_message(Event::Console(kept));
    Some(())
}

#[derive(Deserialize)]
pub(crate) struct Logged {
    entry: Entry,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Entry {
    source: String,
    level: String,
    text: String,
    url: String,
    line_number: u32,
    timestamp: f64,
    args: Vec<RemoteObject>,
}

/// What the browser itself says of a page: failed loads, CORS and CSP violations, deprecations.
pub(crate) fn browser_message(TabSession { context, tab, session }: &TabSession, Logged { entry }: Logged) {
    let Entry { source, level, mut text, url, line_number, timestamp, args } = entry;
    args.into_iter().filter_map(|object| object.object_id).for_each(|id| session.fire(ReleaseObjectParams::new(id)));
    let is_load = source == "network";
    // A worker's messages come through its own session, and the browser fetches the icon for itself.
    if source == "worker" || (is_load && url.ends_with("/favicon.ico")) {
        return;
    }
    if is_load
        && let Some(at) = text.rfind("net::ERR_")
        && let Ok(url) = Url::parse(&url)
    {
        let cause = network::cause(context, &text[at..], &url);
        text.replace_range(at.., &cause.message);
    }
    let kept = ConsoleMessage {
        page: tab.id,
        worker: None,
        level,
        text: cut(&text, MAX_KEPT_TEXT_BYTES),
        url: cut(&url, MAX_KEPT_TEXT_BYTES),
        line: line_number,
        column: 0,
        timestamp,
        arguments: Vec::new(),
        raw: "{}".into(),
    };
    context.sink.emit(EventKind::Console, tab.id, 2 * text.len().min(MAX_MESSAGE_BYTES), || {
        let text = cut(&text, MAX_MESSAGE_BYTES);
        // Stagehand's listeners read every message as a call of the page's console.
        let raw = json!({ "type": kept.level, "args": [{ "type": "string", "value": text }], "timestamp": timestamp });
        Event::Console(ConsoleMessage { text, raw: raw.to_string(), ..kept.clone() })
    });
    tab.state().history.add_message(Event::Console(kept));
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Thrown {
    exception_details: Exception,
}

pub(crate) fn exception(TabSession { context, tab, session }: &TabSession, Thrown { exception_details }: Thrown) {
    let stack = exception_details.full_text();
    // An error from evaluated code comes with no object, only as "Uncaught Error: text".
    let headline = without_stack(&stack).trim_start_matches("Uncaught ").trim_start_matches("(in promise) ");
    let is_error = exception_details
        .exception
        .map_or(headline.contains(": "), |thrown| thrown.subtype.as_deref() == Some("error"));
    let (name, message) = if is_error { headline.split_once(": ").unwrap_or((headline, "")) } else { ("", headline) };
    // A frame with a session of its own is from another site, and most often an advertisement.
    let is_pages_own =
        *session == tab.session || tab.state().targets.get(session.id()).is_some_and(|target| target.is_worker);
    if is_pages_own && context.is_driving(tab) {
        context.notices.count_page_error(headline);
    }
    let error =
        Event::PageError(PageError { page: tab.id, name: name.into(), message: message.into(), stack: stack.clone() });
    context.sink.emit(EventKind::PageError, tab.id, 2 * stack.len(), || error.clone());
    tab.state().history.add_error(error);
}
