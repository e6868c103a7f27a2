//! What a call gives back. These types are the tool's result and its output schema.

pub(crate) mod json;

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// The result of one call.
///
/// It serializes, with `serde_json`, to the result of the `code_execute` tool. `{}` prints that JSON, and `{:#}`
/// indents it. [Images](Self::images) and [usage](Self::usage) are not part of the JSON.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields, description = "The result of one snippet.")]
pub struct Outcome {
    pub(crate) ok: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) job: Option<JobState>,
    // Before the long fields, since some clients cut a result at 10 KiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<CallError>,
    /// Things that happened which the value does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<String>,
    /// The tab that is active after the snippet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) page: Option<PageState>,
    /// What the snippet returned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub(crate) value: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) logs: Vec<Log>,
    #[serde(skip)]
    pub(crate) images: Vec<Image>,
    #[serde(skip)]
    pub(crate) usage: Usage,
}

impl Outcome {
    pub(crate) fn new(ending: Result<Option<Box<RawValue>>, CallError>) -> Self {
        let (value, error) = ending.map_or_else(|error| (None, Some(error)), |value| (value, None));
        let (logs, notices, images) = Default::default();
        Self {
            ok: error.is_none(),
            job: None,
            page: None,
            value,
            logs,
            error,
            notices,
            images,
            usage: Usage::default(),
        }
    }

    /// Whether the snippet ran to its end, or [is still running](Self::is_running).
    pub fn is_ok(&self) -> bool {
        self.ok
    }

    /// The job that this tells of, if the snippet went on in the [background](crate::Call::background).
    pub fn job(&self) -> Option<&JobState> {
        self.job.as_ref()
    }

    /// Whether the snippet is a job that has not ended.
    pub fn is_running(&self) -> bool {
        self.job().is_some_and(|job| job.running)
    }

    /// The tab that is active after the snippet, if one could be read.
    pub fn page(&self) -> Option<&PageState> {
        self.page.as_ref()
    }

    /// What the snippet returned, as JSON text. None if it failed or returned `undefined`.
    pub fn value(&self) -> Option<&RawValue> {
        self.value.as_deref()
    }

    /// What the snippet returned, as a Rust value. No value reads as `null`.
    pub fn value_as<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.value().map_or("null", RawValue::get))
    }

    /// What the snippet wrote to `console`, also when it then failed.
    pub fn logs(&self) -> &[Log] {
        &self.logs
    }

    /// Why the call failed.
    pub fn error(&self) -> Option<&CallError> {
        self.error.as_ref()
    }

    /// What a model would otherwise miss, such as a dismissed dialog or a restarted browser.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The images that the snippet showed, sized for a model to read.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// What the call cost.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// The result as a tree. Unlike `serde_json::to_value`, this takes a value nested more than 128 deep.
    pub fn to_json(&self) -> serde_json::Value {
        to_raw_value(self).map(|text| json::to_value(&text)).unwrap_or_default()
    }

    /// The same result with each of its texts edited, the strings in its value included.
    pub(crate) fn map_texts(mut self, edit: impl Fn(&str) -> String) -> Self {
        let page = self.page.iter_mut().flat_map(|page| [&mut page.url, &mut page.title]);
        let logs = self.logs.iter_mut().map(|log| &mut log.text);
        let error = self.error.iter_mut().flat_map(|error| [&mut error.name, &mut error.message]);
        for text in page.chain(logs).chain(error).chain(&mut self.notices) {
            *text = edit(text);
        }
        let clean =
            |value: Box<RawValue>| RawValue::from_string(json::rewrite(&value, |text| edit(text).into()).0).ok();
        Self { value: self.value.and_then(clean), ..self }
    }
}

impl From<CallError> for Outcome {
    fn from(error: CallError) -> Self {
        Self::new(Err(error))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = to_raw_value(self).map_err(|_| fmt::Error)?;
        if formatter.alternate() { json::write_indented(&text, formatter) } else { formatter.write_str(text.get()) }
    }
}

/// A snippet that went on after its caller was answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct JobState {
    /// Names it within its session.
    pub id: String,
    /// False once the outcome is its result.
    pub running: bool,
}

/// Where a tab stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct PageState {
    /// Its address.
    pub url: String,
    /// Its document's title.
    pub title: String,
}

/// One call to `console`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct Log {
    /// How serious it is.
    pub level: LogLevel,
    /// The arguments, joined by spaces.
    pub text: String,
}

/// The level of a [`Log`]. `console.info`, `debug` and the like count as `Log`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
#[non_exhaustive]
pub enum LogLevel {
    Log,
    Warn,
    Error,
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{name}: {message}")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct CallError {
    /// How far the call got.
    pub kind: ErrorKind,
    /// Such as `TimeoutError` or `FuelExhaustedError`.
    pub name: String,
    /// What happened, without URLs or credentials.
    pub message: String,
    /// The line of the snippet, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column in that line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl CallError {
    pub(crate) fn new(kind: ErrorKind, name: &str, message: impl Into<String>) -> Self {
        Self { kind, name: name.to_owned(), message: message.into(), line: None, column: None }
    }

    pub(crate) fn runtime(name: &str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Runtime, name, message)
    }

    /// Stagehand gives this one name to all the kinds but `runtime`.
    pub(crate) fn code_mode(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::new(kind, "CodeModeError", message)
    }

    pub(crate) fn aborted() -> Self {
        Self::code_mode(ErrorKind::Aborted, "The call was cancelled.")
    }

    pub(crate) fn closed() -> Self {
        Self::code_mode(ErrorKind::Closed, "The session is closed.")
    }
}

/// The kind of a [`CallError`].
///
/// - `Validation`: the code, a binding or a job's id was refused, and nothing ran.
/// - `Runtime`: the snippet threw or met a limit, or there was no browser for it.
/// - `Aborted`: the call was cancelled, while queued or running.
/// - `Closed`: the session was closed before the call's turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
#[non_exhaustive]
pub enum ErrorKind {
    Validation,
    Runtime,
    Aborted,
    Closed,
}

/// A picture for the model, at most 2,000 pixels a side.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// `image/png` or `image/jpeg`.
    pub mime_type: &'static str,
    /// The encoded file.
    pub bytes: Vec<u8>,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Image({}, {}x{}, {} bytes)", self.mime_type, self.width, self.height, self.bytes.len())
    }
}

/// What one call cost, or all of a session's calls together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Work done in the sandbox, at about one unit for each WebAssembly instruction.
    pub fuel: u64,
    /// The most memory that the sandbox held.
    pub peak_memory_bytes: u64,
    /// Operations asked of the host, such as clicks and navigations.
    pub operations: u64,
    /// Time spent behind earlier calls.
    pub queue_time: Duration,
    /// Time spent starting the browser, or finding its tab.
    pub browser_start_time: Duration,
    /// Time from the snippet's start to its end.
    pub run_time: Duration,
    /// The part of `run_time` spent waiting for the browser, a timer or a function rather than computing.
    pub wait_time: Duration,
    /// Time from the call's arrival to its result.
    pub total_time: Duration,
}

impl Usage {
    pub(crate) fn add(&mut self, call: &Self) {
        self.fuel = self.fuel.saturating_add(call.fuel);
        self.peak_memory_bytes = self.peak_memory_bytes.max(call.peak_memory_bytes);
        self.operations += call.operations;
        self.queue_time += call.queue_time;
        self.browser_start_time += call.browser_start_time;
        self.run_time += call.run_time;
        self.wait_time += call.wait_time;
        self.total_time += call.total_time;
    }
}
