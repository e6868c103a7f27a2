//! Follows one call while it runs, and makes its record afterwards.
//!
//! Invariant: of an operation only its name, target, times and error are kept, never what it typed or gave back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use time::UtcDateTime;

use super::censor::Censor;
use super::credentials::{Credentials, MAX_CREDENTIAL_BYTES};
use super::folder::{Picture, timestamp};
use crate::outcome::Outcome;
use crate::protocol::page::{Destination, Navigation};
use crate::protocol::{self, BrowserOperation, OpResult, Site, context, network, page};
use crate::sandbox::Operation;
use crate::secrets::cut_to_bytes;

const MAX_OPERATIONS: usize = 2_000;
/// For an operation's name, target and error, each.
const MAX_TEXT_BYTES: usize = 1_000;
/// Text is held with room to spare until the call's credentials are known, so that no cut falls inside one.
const MAX_HELD_BYTES: usize = MAX_TEXT_BYTES + MAX_CREDENTIAL_BYTES;

#[derive(Clone)]
pub(crate) struct Recording(Arc<Mutex<Progress>>);

struct Progress {
    code: String,
    started_at: UtcDateTime,
    began: Instant,
    operations: Vec<OperationRecord>,
    operations_left_out: u64,
    credentials: Credentials,
}

#[derive(Serialize)]
pub(super) struct CallRecord {
    call: u64,
    started_at: String,
    code: String,
    operations: Vec<OperationRecord>,
    operations_left_out: u64,
    result: Outcome,
    usage: serde_json::Value,
    screenshot: Option<String>,
    images: Vec<String>,
}

#[derive(Serialize)]
struct OperationRecord {
    api: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    line: u32,
    start_ms: f64,
    duration_ms: f64,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Failed,
    Unfinished,
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1_000.0
}

fn held(text: &str) -> String {
    cut_to_bytes(text, MAX_HELD_BYTES).to_owned()
}

impl Recording {
    pub(crate) fn begin(code: &str) -> Self {
        Self(Arc::new(Mutex::new(Progress {
            code: code.to_owned(),
            started_at: UtcDateTime::now(),
            began: Instant::now(),
            operations: Vec::new(),
            operations_left_out: 0,
            credentials: Credentials::default(),
        })))
    }

    /// Keeps these out of this record and later ones.
    pub(crate) fn hide(&self, passwords: impl IntoIterator<Item = String>) {
        let credentials = &mut self.0.lock().credentials;
        for password in passwords {
            credentials.note_password(&password);
        }
    }

    pub(crate) fn step(&self, operation: &Operation, site: &Site) -> Step {
        let mut progress = self.0.lock();
        let mut reads_storage = false;
        if let Operation::Browser { operation, .. } = operation {
            progress.credentials.note_operation(operation);
            reads_storage = matches!(operation, BrowserOperation::Context(_, context::Operation::StorageState(_)));
        }
        let index = progress.add(operation, site);
        Step { recording: self.clone(), index, reads_storage, began: Instant::now() }
    }

    /// Those that the operations handled, and those that the code and the result spell out.
    pub(super) fn take_credentials(&self, outcome: &Outcome) -> Credentials {
        let mut progress = self.0.lock();
        let mut credentials = std::mem::take(&mut progress.credentials);
        credentials.note_code(&progress.code);
        if let Some(page) = outcome.page() {
            credentials.note_text(&page.url);
        }
        let value = outcome.value().map(|value| value.get());
        for text in value.into_iter().chain(outcome.logs().iter().map(|log| log.text.as_str())) {
            credentials.note_output(text);
        }
        credentials
    }

    pub(super) fn into_record(
        self,
        call: u64,
        outcome: Outcome,
        screenshot: Option<Vec<u8>>,
        censor: &Censor,
    ) -> (CallRecord, Vec<Picture>) {
        let mut progress = self.0.lock();
        let mut operations = std::mem::take(&mut progress.operations);
        for operation in &mut operations {
            operation.error = operation.error.take().map(|error| censor.error_message(&error));
            for text in [&mut operation.api].into_iter().chain(&mut operation.target).chain(&mut operation.error) {
                *text = cut_to_bytes(&censor.text(text), MAX_TEXT_BYTES).to_owned();
            }
        }
        let screenshot = screenshot.map(|bytes| Picture::new(format!("{call:04}"), "image/jpeg", bytes));
        let mut pictures: Vec<_> = (outcome.images().iter().enumerate())
            .map(|(index, image)| Picture::new(format!("{call:04}-{index}"), image.mime_type, image.bytes.clone()))
            .collect();
        let usage = outcome.usage();
        let record = CallRecord {
            call,
            started_at: timestamp(progress.started_at),
            code: censor.text(&progress.code),
            operations,
            operations_left_out: progress.operations_left_out,
            usage: json!({
                "fuel": usage.fuel,
                "peak_memory_bytes": usage.peak_memory_bytes,
                "queue_ms": milliseconds(usage.queue_time),
                "browser_start_ms": milliseconds(usage.browser_start_time),
                "run_ms": milliseconds(usage.run_time),
                "total_ms": milliseconds(usage.total_time),
            }),
            screenshot: screenshot.as_ref().map(|picture| picture.name.clone()),
            images: pictures.iter().map(|picture| picture.name.clone()).collect(),
            result: outcome.map_texts(|text| censor.text(text)),
        };
        pictures.extend(screenshot);
        (record, pictures)
    }
}

impl Progress {
    /// None once the record is full, and for the API's own housekeeping, which has no name.
    fn add(&mut self, operation: &Operation, site: &Site) -> Option<usize> {
        if site.api.is_empty() {
            return None;
        }
        let index = self.operations.len();
        if index >= MAX_OPERATIONS {
            self.operations_left_out += 1;
            return None;
        }
        self.operations.push(OperationRecord {
            api: held(&site.api),
            target: target(operation).map(held),
            line: site.line,
            start_ms: milliseconds(self.began.elapsed()),
            duration_ms: 0.0,
            status: Status::Unfinished,
            error: None,
        });
        Some(index)
    }
}

fn target(operation: &Operation) -> Option<&str> {
    let Operation::Browser { operation, .. } = operation else { return None };
    match operation {
        BrowserOperation::Element(locator, _) => Some(&locator.description),
        BrowserOperation::Page(_, page::Operation::Navigate(Navigation { to: Destination::Url(to), .. })) => {
            Some(&to.url)
        }
        BrowserOperation::Network(network::Operation::Fetch(request)) => Some(&request.url),
        _ => None,
    }
}

/// One operation in flight. Dropping it stops its clock, so one that is cancelled has a duration too.
pub(crate) struct Step {
    recording: Recording,
    /// Its place in the record, if it has one.
    index: Option<usize>,
    reads_storage: bool,
    began: Instant,
}

impl Step {
    pub(crate) fn end(self, result: &OpResult) {
        let progress = &mut *self.recording.0.lock();
        match result {
            Ok(protocol::Outcome::Cookies(cookies)) => progress.credentials.note_cookies(cookies),
            Ok(protocol::Outcome::Headers(headers)) => progress.credentials.note_headers(headers),
            Ok(protocol::Outcome::Fetched(response)) => progress.credentials.note_headers(&response.headers),
            Ok(protocol::Outcome::Json(json)) if self.reads_storage => progress.credentials.note_storage(json),
            _ => {}
        }
        if let Some(record) = self.index.and_then(|index| progress.operations.get_mut(index)) {
            record.status = if result.is_ok() { Status::Ok } else { Status::Failed };
            record.error = result.as_ref().err().map(|failure| held(&failure.message));
        }
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(index) = self.index
            && let Some(record) = self.recording.0.lock().operations.get_mut(index)
        {
            record.duration_ms = milliseconds(self.began.elapsed());
        }
    }
}
