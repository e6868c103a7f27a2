//! Decides which failed requests the result of a call tells of.
//!
//! They are the page's own, to its own origin, which the snippet neither caused nor was shown.

use url::Url;

use crate::browser::context::TabSession;
use crate::browser::model::FrameTree;
use crate::browser::model::requests::Record;

const FIRST_ERROR_STATUS: u16 = 400;
/// Icons are of type `other`. The page does not wait for any of these.
const BACKGROUND_TYPES: [&str; 5] = ["other", "manifest", "ping", "prefetch", "cspviolationreport"];
/// Cancelled by the page or by a navigation, refused by a route or a policy, or sent during `setOffline`.
const INTENDED_ERRORS: [&str; 3] = ["net::ERR_ABORTED", "net::ERR_BLOCKED_BY_CLIENT", "net::ERR_INTERNET_DISCONNECTED"];

fn error_status(record: &Record) -> Option<u16> {
    record.status().filter(|status| *status >= FIRST_ERROR_STATUS)
}

pub(super) fn note_response(source: &TabSession, frames: &FrameTree, record: &Record) {
    if let Some(status) = error_status(record) {
        count(source, frames, record, &status.to_string());
    }
}

/// `code` is Chromium's, and `cause` is what really happened.
pub(super) fn note_error(source: &TabSession, frames: &FrameTree, record: &Record, code: &str, cause: &str) {
    if error_status(record).is_none() && !INTENDED_ERRORS.iter().any(|intended| code.starts_with(intended)) {
        count(source, frames, record, cause);
    }
}

fn count(TabSession { context, tab, .. }: &TabSession, frames: &FrameTree, record: &Record, cause: &str) {
    let request = &record.request;
    // `goto` and its like give the snippet the response or the error.
    let is_snippets_own =
        request.is_navigation && request.frame.and_then(|id| frames.get(id)).is_some_and(|frame| !frame.is_led_by_page);
    if record.is_mocked || is_snippets_own || BACKGROUND_TYPES.contains(&request.resource_type.as_str()) {
        return;
    }
    let page = frames.main().and_then(|main| Url::parse(&main.url).ok());
    if let (Some(page), Ok(url)) = (page, Url::parse(&request.url))
        && page.origin() == url.origin()
        && context.is_driving(tab)
    {
        context.notices.count_failed_request(&format!("{} {}: {cause}", request.method, url.path()));
    }
}
