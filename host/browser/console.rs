//! A page's console messages and uncaught errors: passed to the running call, and kept for later ones.

use std::collections::VecDeque;

use serde::Deserialize;

use super::targets::Origin;
use super::world::{Exception, RemoteObject, without_stack};
use crate::cdp;
use crate::protocol::completions::{ConsoleMessage, FrameNavigation, PageError};
use crate::protocol::{Event, EventKind};

const MAX_KEPT: usize = 200;
const MAX_KEPT_TEXT_BYTES: usize = 8 << 10;
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The latest of each kind, with a `frame-navigated` event wherever a new document began.
#[derive(Default)]
pub(super) struct History {
    pub console: VecDeque<Event>,
    pub errors: VecDeque<Event>,
}

impl History {
    pub(super) fn mark_navigation(&mut self, navigation: &FrameNavigation) {
        let mut marker = navigation.clone();
        marker.frame.url = cut(&marker.frame.url, MAX_KEPT_TEXT_BYTES);
        marker.frame.name = String::new();
        for kept in [&mut self.console, &mut self.errors] {
            if !matches!(kept.back(), None | Some(Event::FrameNavigated(_))) {
                keep(kept, Event::FrameNavigated(marker.clone()));
            }
        }
    }
}

fn keep(kept: &mut VecDeque<Event>, event: Event) {
    if kept.len() == MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back(event);
}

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

pub(super) fn message(Origin { browser, tab, session }: &Origin, event: &cdp::Event) -> Option<()> {
    let Called { level, args, execution_context_id, timestamp, stack_trace } = event.decode()?;
    let text = args.iter().map(Argument::text).collect::<Vec<_>>().join(" ");
    let caller = stack_trace.and_then(|trace| trace.call_frames.into_iter().next()).unwrap_or_default();
    let kept = ConsoleMessage {
        page: tab.id,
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
    browser.emit(EventKind::Console, tab.id, bytes, || {
        let world = tab.state().frames.main_world(session, execution_context_id).filter(|_| raw.is_some());
        let arguments = browser.call().zip(world).and_then(|(call, world)| {
            args.into_iter().map(|argument| call.handles.insert_spare(&world, argument.object)).collect()
        });
        Event::Console(ConsoleMessage {
            text: cut(&text, MAX_MESSAGE_BYTES),
            arguments: arguments.unwrap_or_default(),
            raw: raw.unwrap_or("{}").to_owned(),
            ..kept.clone()
        })
    });
    keep(&mut tab.state().history.console, Event::Console(kept));
    Some(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thrown {
    exception_details: Exception,
}

pub(super) fn exception(Origin { browser, tab, .. }: &Origin, Thrown { exception_details }: Thrown) {
    let stack = exception_details.full_text();
    // An error from evaluated code comes with no object, only as "Uncaught Error: text".
    let headline = without_stack(&stack).trim_start_matches("Uncaught ");
    let is_error = exception_details
        .exception
        .map_or(headline.contains(": "), |thrown| thrown.subtype.as_deref() == Some("error"));
    let (name, message) = if is_error { headline.split_once(": ").unwrap_or((headline, "")) } else { ("", headline) };
    let error =
        Event::PageError(PageError { page: tab.id, name: name.into(), message: message.into(), stack: stack.clone() });
    browser.emit(EventKind::PageError, tab.id, 2 * stack.len(), || error.clone());
    keep(&mut tab.state().history.errors, error);
}
