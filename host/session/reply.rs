//! Puts a call's result together.
//!
//! Invariant: every text that a snippet, a page or a provider wrote is redacted and bounded on its way through here,
//! but for logs, which were as they came in.

use std::sync::Arc;

use super::host::Output;
use super::logs::{Logs, MAX_LOG_BYTES, MAX_LOG_ENTRIES};
use super::{Shared, images, value};
use crate::config::is_name_character;
use crate::outcome::{CallError, Outcome, PageState};
use crate::sandbox::{Ending, Thrown};
use crate::secrets::{Secrets, cut_to_utf16_units, urls};
use crate::{ImageValues, browser};

const MAX_ERROR_NAME_BYTES: usize = 100;
/// A page chooses its own title and, with `pushState`, its URL.
const MAX_URL_BYTES: usize = 8_192;
const MAX_TITLE_UTF16_UNITS: usize = 2_000;
const MAX_NOTICE_BYTES: usize = 600;
/// A value up to this size is ready sooner than another thread would be.
const MAX_INLINE_VALUE_BYTES: usize = 64 << 10;

pub(super) fn internal_error() -> CallError {
    CallError::runtime("InternalError", "The call was lost to a fault in Wasmwright itself, or to its shutdown.")
}

pub(super) fn page_state(secrets: &Secrets, page: &browser::PageState) -> PageState {
    let title = cut_to_utf16_units(&secrets.remove_from(&page.title), MAX_TITLE_UTF16_UNITS);
    PageState { url: secrets.excerpt(&urls::without_login(&page.url), MAX_URL_BYTES), title }
}

/// Notices speak of the browser that the next snippet gets, so they wait for it.
pub(super) fn of_failed_start(session: &Shared, error: CallError) -> Outcome {
    CallError { message: session.settings.secrets.error_message(&error.message), ..error }.into()
}

/// Notices wait for the next result, since an MCP client never sees this one.
pub(super) fn of_cancelled(output: Output) -> Outcome {
    Outcome { logs: output.logs.into_entries(), ..CallError::aborted().into() }
}

/// For a job. Notices wait for its result.
pub(super) fn of_running(logs: Logs) -> Outcome {
    Outcome { notices: cut_notice(&logs).into_iter().collect(), logs: logs.into_entries(), ..Outcome::new(Ok(None)) }
}

fn cut_notice(logs: &Logs) -> Option<String> {
    logs.is_cut().then(|| {
        format!("The logs were cut: a call keeps {MAX_LOG_BYTES} bytes in at most {MAX_LOG_ENTRIES} entries. Log less, or return the data.")
    })
}

/// With no `ending`, the sandbox panicked.
pub(super) async fn of_ending(
    session: Arc<Shared>,
    ending: Option<Ending>,
    output: Output,
    page: Option<PageState>,
) -> Outcome {
    let json = if let Some(Ending::Returned(Some(json))) = &ending { json.as_str() } else { "" };
    let shows_values = session.settings.image_values == ImageValues::Show;
    let has_images = !output.images.is_empty() || (shows_values && images::may_hold_image(json));
    if !has_images && json.len() <= MAX_INLINE_VALUE_BYTES {
        return Outcome { page, ..assemble(&session, ending, output) };
    }
    // Decoded images are large, so the process works on those of one call at a time.
    let _decoding = if has_images { Some(images::DECODING.lock().await) } else { None };
    let assembling = tokio::task::spawn_blocking(move || assemble(&session, ending, output));
    Outcome { page, ..assembling.await.unwrap_or_else(|_| internal_error().into()) }
}

/// For a call that is out of time while its page is still being freed. Later notices go to the next result.
pub(super) async fn ahead_of_cleanup(
    session: Arc<Shared>,
    ending: Option<Ending>,
    output: Output,
    page: Option<browser::PageState>,
) -> Outcome {
    let page = page.map(|page| page_state(&session.settings.secrets, &page));
    let mut outcome = of_ending(session, ending, output, page).await;
    outcome.notices.push("the page is still being freed; the next call waits for that, and says how it ended".into());
    outcome
}

fn assemble(session: &Shared, ending: Option<Ending>, Output { logs, images }: Output) -> Outcome {
    let Shared { settings, notices, .. } = session;
    let mut gallery = images.into_gallery(notices);
    let ending = match ending {
        Some(Ending::Returned(None)) => Ok(None),
        Some(Ending::Returned(Some(json))) => {
            let json = if settings.image_values == ImageValues::Show { gallery.take_from(json) } else { json };
            value::bounded(json, settings.max_value_bytes, &settings.secrets, notices, |whole| {
                *session.last_value.lock() = whole
            })
            .map(Some)
            .map_err(|_| CallError::runtime("TypeError", "The returned value could not be converted to JSON."))
        }
        Some(Ending::Threw(thrown) | Ending::TimedOut(thrown)) => Err(thrown_error(&settings.secrets, &thrown)),
        Some(Ending::Cancelled) => Err(CallError::aborted()),
        None => Err(internal_error()),
    };
    let mut notices: Vec<_> =
        notices.take().iter().map(|text| settings.secrets.notice(text, MAX_NOTICE_BYTES)).collect();
    notices.extend(cut_notice(&logs));
    Outcome { logs: logs.into_entries(), notices, images: gallery.into_images(), ..Outcome::new(ending) }
}

fn thrown_error(secrets: &Secrets, thrown: &Thrown) -> CallError {
    let name = thrown.name.as_str();
    let is_plain_name = name.len() <= MAX_ERROR_NAME_BYTES
        && name.starts_with(|first: char| is_name_character(first) && !first.is_ascii_digit())
        && name.chars().all(|character| is_name_character(character) || matches!(character, '.' | '-'))
        && secrets.remove_from(name) == name;
    let message =
        if thrown.message.is_empty() { "The snippet threw an error with no message." } else { &thrown.message };
    let line = Some(thrown.line).filter(|line| *line > 0);
    CallError {
        line,
        column: Some(thrown.column).filter(|column| *column > 0 && line.is_some()),
        ..CallError::runtime(if is_plain_name { name } else { "Error" }, secrets.error_message(message))
    }
}
