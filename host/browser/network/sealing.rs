//! Gives sealed secrets their values as requests leave the browser.
//!
//! The interception belongs to the browser's own session, so it covers every context, frame and worker. It comes after
//! routes, and the browser's other reports of a request come before it, but for the headers on the wire.
//!
//! Chromium takes changed headers back at a redirect, but keeps a changed body. So the response to such a body is paused
//! too. Invariant: the body follows a redirect only to a URL at which it is paused again, and is bound.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use url::Url;

use super::events::Request;
use crate::browser::context::{Context, remote_policy};
use crate::cdp::fetch::{ContinueRequestParams, FailRequestParams, FulfillRequestParams, HeaderEntry};
use crate::cdp::network::ErrorReason;
use crate::vault::Outgoing;

const SEE_OTHER: u16 = 303;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Paused {
    request_id: String,
    request: Request,
    redirected_request_id: Option<String>,
    response_status_code: Option<u16>,
    response_error_reason: Option<String>,
    #[serde(default)]
    response_headers: Vec<HeaderEntry>,
}

/// Serves all that the browser's own session pauses, which on a remote browser is also for the network policy.
pub(crate) fn paused(context: &Context, paused: Paused) {
    let root = &context.browser.root;
    let url = Url::parse(&paused.request.url).ok().filter(|url| remote_policy::check_url(context, url).is_ok());
    let Some(url) = url else {
        return root.fire(FailRequestParams::new(paused.request_id, ErrorReason::BlockedByClient));
    };
    if paused.response_status_code.is_none() && paused.response_error_reason.is_none() {
        return root.fire(unsealed(context, url, paused));
    }
    match confined_redirect(context, &url, &paused) {
        Some(redirect) => root.fire(redirect),
        None => root.fire(ContinueRequestParams::new(paused.request_id)),
    }
}

fn unsealed(context: &Context, url: Url, paused: Paused) -> ContinueRequestParams {
    let (vault, command) = (&context.options.vault, ContinueRequestParams::new(paused.request_id));
    if !vault.has_sealed() {
        return command;
    }
    let (body, is_body_whole) = paused.request.body();
    let mut request = Outgoing {
        url,
        headers: paused.request.headers.list(),
        method: paused.request.method,
        body: body.unwrap_or_default().into(),
        is_body_whole,
        checks_certificates: !context.options.ignore_https_errors,
    };
    let is_redirected = paused.redirected_request_id.is_some();
    let changed = vault.unseal(&mut request, &context.notices);
    let headers = request.headers.iter().map(|header| HeaderEntry::new(&header.name, &header.value));
    ContinueRequestParams {
        headers: changed.headers.then(|| headers.collect()),
        post_data: changed.body.then(|| BASE64_STANDARD.encode(&request.body).into()),
        // After a redirect, Chromium 156 takes a new body only together with a URL.
        url: (changed.body && is_redirected).then_some(paused.request.url),
        intercept_response: (changed.body || (is_redirected && vault.is_carried_by(&request))).then_some(true),
        ..command
    }
}

/// What to give the browser in place of a redirect that would send the body again.
fn confined_redirect(context: &Context, from: &Url, paused: &Paused) -> Option<FulfillRequestParams> {
    let keeps_body =
        |status: &u16| matches!(status, 307 | 308) || (matches!(status, 301 | 302) && paused.request.method != "POST");
    let mut status = paused.response_status_code.filter(keeps_body)?;
    let (locations, mut headers): (Vec<_>, Vec<_>) =
        paused.response_headers.iter().cloned().partition(|header| header.name.eq_ignore_ascii_case("location"));
    let location = &locations.first()?.value;
    let to = from.join(location).ok();
    if let Some(name) = context.options.vault.barred_from_following(from, to.as_ref()) {
        context.notices.push(format!(
            "a {status} redirect was followed as a GET with no body, since it led outside the send_to of secrets.{name}"
        ));
        status = SEE_OTHER;
    }
    // The browser is to go where we judged, however it would have read the header.
    headers.push(HeaderEntry::new("location", to.as_ref().map_or(location.as_str(), Url::as_str)));
    Some(FulfillRequestParams {
        response_headers: Some(headers),
        body: Some(String::new().into()),
        ..FulfillRequestParams::new(paused.request_id.clone(), status)
    })
}
