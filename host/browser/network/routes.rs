//! Holds requests back for a snippet's routes, and answers authentication challenges.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use tokio::sync::oneshot;

use super::events::{Request, report};
use super::{route_headers, routing};
use crate::browser::context::{CallFiles, Context, TabSession, emulation, remote_policy, scripts};
use crate::browser::model::requests::{Paused, Record, header_bytes};
use crate::browser::model::{Tab, schemes};
use crate::cdp::fetch::{self, AuthChallengeResponseResponse as AuthChoice};
use crate::cdp::network::{ErrorReason, SetCacheDisabledParams};
use crate::protocol::network::{Body, Fulfilment, Overrides, Redirection, RequestId, RouteAnswer, Verdict};
use crate::protocol::types::Header;
use crate::protocol::{Event, EventKind, Failure, OpResult, Outcome};

/// A paused request is announced by another process. Past this, it is handed to its route as it is.
const ANNOUNCEMENT_GRACE: Duration = Duration::from_millis(100);
const REDIRECT_GRACE: Duration = Duration::from_secs(5);
const MAX_MOCKED_ERROR_BYTES: usize = 256 << 10;

pub(crate) fn sync_interception(context: &Context, tab: &Tab) {
    let has_credentials = context.context_of(tab).is_ok_and(|own| own.settings.lock().credentials.is_some());
    let mut state = tab.state();
    // Switching interception off would let go of the requests that handlers still hold.
    let is_needed =
        has_credentials || context.sink.wants(EventKind::Route, tab.id) || state.network.paused().next().is_some();
    let wanted = is_needed.then_some(has_credentials);
    // A dedicated worker's requests are paused in its frame's session.
    for target in state.targets.values_mut().filter(|target| !target.is_worker || target.session == tab.session) {
        if std::mem::replace(&mut target.intercepting, wanted) == wanted {
            continue;
        }
        match wanted {
            Some(auth) => target.session.fire(fetch::EnableParams { patterns: None, handle_auth_requests: Some(auth) }),
            None => target.session.fire(fetch::DisableParams::default()),
        }
        // A response from the memory cache would pass a route by.
        target.session.fire(SetCacheDisabledParams::new(is_needed));
    }
}

pub(super) async fn wait_until_in_force(context: &Context) -> OpResult {
    let sessions: Vec<_> = context.all_tabs().iter().flat_map(|tab| tab.document_sessions()).collect();
    scripts::flush_briefly(&sessions).await;
    Ok(Outcome::Done)
}

pub(super) fn note_copy(context: &Context, original: RequestId) -> Option<()> {
    super::owner(context, original).ok()?.state().network.get_mut(original)?.paused.as_mut()?.is_copied = true;
    Some(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestPaused {
    request_id: String,
    request: Request,
    frame_id: Option<String>,
    resource_type: String,
    network_id: Option<String>,
    redirected_request_id: Option<String>,
}

pub(super) fn paused(source: &TabSession, event: RequestPaused) -> Option<()> {
    let TabSession { context, tab, session } = source;
    let paused = Paused {
        session: session.clone(),
        fetch_id: event.request_id.clone(),
        is_copied: false,
        routing: Default::default(),
    };
    let waiter = event.redirected_request_id.as_ref().and_then(|id| context.sink.routes.redirects.lock().remove(id));
    if let Some(waiter) = waiter {
        return waiter.send(paused).err().map(Paused::refuse);
    }
    // As in Playwright, a route sees only the first request of a redirect chain.
    if event.redirected_request_id.is_some() {
        let mut state = tab.state();
        let record = state.network.latest_mut(event.network_id.as_deref().unwrap_or_default());
        let given = record.and_then(|record| record.route_headers.as_ref());
        let headers = given.map(|given| route_headers::for_redirect(given, &event.request));
        session.fire(fetch::ContinueRequestParams { headers, ..fetch::ContinueRequestParams::new(event.request_id) });
        return None;
    }
    if !context.sink.wants(EventKind::Route, tab.id) || event.request.is_hidden() {
        paused.proceed();
        return None;
    }
    // A preflight, and a request with no id, have no announcement to wait for.
    let is_announced = event.network_id.is_some() && !event.request.is_preflight();
    let network_id = event.network_id.filter(|_| is_announced).unwrap_or(event.request_id);
    let mut state = tab.state();
    let request = event.request.into_info(source, &state, event.frame_id.as_deref(), &event.resource_type);
    if let Some(record) = state.network.latest_mut(&network_id).filter(|record| record.ending.is_none()) {
        // The network stack has added headers since the announcement.
        record.request.headers = request.headers;
        record.paused = Some(paused);
        // A Blob in the body is read only now.
        let mut added = 0;
        if record.request.is_post_data_partial {
            added = request.post_data.as_ref().map_or(0, Vec::len);
            record.request.post_data = request.post_data;
            record.request.is_post_data_partial = request.is_post_data_partial;
        }
        let id = record.request.id;
        hand_over(source, record);
        state.network.charge(id, added);
        return Some(());
    }
    let id = request.id;
    let mut record = Record::new(request, network_id, session.clone());
    record.paused = Some(paused);
    record.provisional = is_announced;
    if is_announced {
        let source = source.clone();
        context.spawn(async move {
            tokio::time::sleep(ANNOUNCEMENT_GRACE).await;
            source.tab.state().network.get_mut(id).and_then(|record| announce(&source, record));
        });
    } else {
        hand_over(source, &mut record);
    }
    state.network.insert(record);
    Some(())
}

/// Reports a request that was paused before it was announced, and hands it to its route, once.
pub(super) fn announce(source: &TabSession, record: &mut Record) -> Option<()> {
    if record.was_routed {
        return None;
    }
    report(source, EventKind::Request, &record.request, Event::Request);
    hand_over(source, record)
}

fn hand_over(source: &TabSession, record: &mut Record) -> Option<()> {
    record.was_routed = true;
    routing::offer(&source.context, record)
}

pub(super) async fn answer(
    context: &Context,
    files: &CallFiles,
    RouteAnswer { request, verdict }: RouteAnswer,
) -> OpResult {
    let Ok(tab) = super::owner(context, request) else { return Ok(Outcome::Done) };
    // The request is claimed only once the verdict has proved valid, so a bad one can be put right.
    let sent = match verdict {
        Verdict::Proceed(overrides) => {
            let bytes = overrides.headers.as_deref().map_or(0, header_bytes);
            let command = continuation(context, overrides)?;
            claim(&tab, request, bytes, |record| route_headers::complete(record, command)).map(|(held, command)| {
                held.session.send(fetch::ContinueRequestParams { request_id: held.fetch_id.into(), ..command })
            })
        }
        Verdict::Fulfil(fulfilment) => {
            let error_body = match &fulfilment.body {
                Body::Bytes(body) if fulfilment.status >= 400 && body.len() <= MAX_MOCKED_ERROR_BYTES => {
                    Some(body.clone())
                }
                _ => None,
            };
            let command = response(files, fulfilment).await?;
            let bytes = error_body.as_ref().map_or(0, Vec::len);
            claim(&tab, request, bytes, |record| (record.is_mocked, record.mocked_body) = (true, error_body)).map(
                |(held, ())| {
                    held.session.send(fetch::FulfillRequestParams { request_id: held.fetch_id.into(), ..command })
                },
            )
        }
        Verdict::Redirect(Redirection { url, response: fulfilment }) => {
            let location = vec![Header { name: "location".into(), value: url }];
            let first = response(files, Fulfilment { status: 302, headers: location, body: Body::Empty }).await?;
            let last = response(files, fulfilment).await?;
            let Some((held, ())) = claim(&tab, request, 0, |_| ()) else { return Ok(Outcome::Done) };
            follow(context, held, first)
                .await
                .map(|held| held.session.send(fetch::FulfillRequestParams { request_id: held.fetch_id.into(), ..last }))
        }
        Verdict::Abort(code) => {
            let reason = error_reason(&code)?;
            claim(&tab, request, 0, |record| record.is_mocked = true)
                .map(|(held, ())| held.session.send(fetch::FailRequestParams::new(held.fetch_id, reason)))
        }
    };
    sync_interception(context, &tab);
    // Any other refusal means that the page no longer wants the response.
    match futures_util::future::OptionFuture::from(sent).await {
        Some(Err(crate::cdp::Error::Refused(cause))) if cause.contains("header") || cause.contains("status") => {
            Err(Failure::other(cause))
        }
        _ => Ok(Outcome::Done),
    }
}

/// Answers with a redirect, and gives the request that follows it, unless the page has lost interest.
async fn follow(context: &Context, held: Paused, redirect: fetch::FulfillRequestParams) -> Option<Paused> {
    let (waiter, followed) = oneshot::channel();
    let redirects = &context.sink.routes.redirects;
    redirects.lock().insert(held.fetch_id.clone(), waiter);
    let id = scopeguard::guard(held.fetch_id, |id| drop(redirects.lock().remove(&id)));
    held.session.fire(fetch::FulfillRequestParams { request_id: String::clone(&id).into(), ..redirect });
    tokio::time::timeout(REDIRECT_GRACE, followed).await.ok()?.ok()
}

/// Takes a request that is still paused, and lets `note` add `bytes` to its record.
fn claim<T>(tab: &Tab, id: RequestId, bytes: usize, note: impl FnOnce(&mut Record) -> T) -> Option<(Paused, T)> {
    tab.update(|state| {
        let record = state.network.get_mut(id)?;
        let claimed = (record.paused.take()?, note(record));
        state.network.charge(id, bytes);
        Some(claimed)
    })
}

fn entries(headers: Vec<Header>) -> Result<Vec<fetch::HeaderEntry>, Failure> {
    emulation::check_headers(&headers)?;
    Ok(headers.into_iter().map(|Header { name, value }| fetch::HeaderEntry { name, value }).collect())
}

pub(super) fn continuation(context: &Context, overrides: Overrides) -> Result<fetch::ContinueRequestParams, Failure> {
    let url = overrides.url.as_deref().map(schemes::parse_openable).transpose()?;
    if let Some(url) = &url {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Failure::policy("a request can be sent on only to an http or https URL"));
        }
        remote_policy::check_url(context, url)?;
    }
    let headers =
        overrides.headers.map(|headers| entries(headers.into_iter().filter(route_headers::is_changeable).collect()));
    Ok(fetch::ContinueRequestParams {
        url: url.map(String::from),
        method: overrides.method,
        post_data: overrides.post_data.map(|data| STANDARD.encode(data).into()),
        headers: headers.transpose()?,
        ..fetch::ContinueRequestParams::new(String::new())
    })
}

async fn response(files: &CallFiles, fulfilment: Fulfilment) -> Result<fetch::FulfillRequestParams, Failure> {
    let Fulfilment { status, mut headers, body } = fulfilment;
    let code = reqwest::StatusCode::from_u16(status)
        .map_err(|_| Failure::bad_argument(format!("status must be from 100 to 999, not {status}")))?;
    let body = match body {
        Body::Empty => Vec::new(),
        Body::Bytes(bytes) => bytes,
        Body::Path(path) => {
            if !headers.iter().any(|header| header.name.eq_ignore_ascii_case("content-type")) {
                let value = mime_guess::from_path(&path).first_or_octet_stream().to_string();
                headers.push(Header { name: "content-type".into(), value });
            }
            files.read(&path).await?
        }
    };
    Ok(fetch::FulfillRequestParams {
        response_headers: Some(entries(headers)?),
        response_phrase: Some(code.canonical_reason().unwrap_or("Unknown").into()),
        body: Some(STANDARD.encode(body).into()),
        ..fetch::FulfillRequestParams::new(String::new(), status)
    })
}

/// Playwright's codes are Chromium's in lower case.
fn error_reason(code: &str) -> Result<ErrorReason, Failure> {
    code.parse()
        .map_err(|_| Failure::bad_argument(format!("{code:?} is no error code; use one such as 'failed' or 'aborted'")))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AuthRequired {
    request_id: String,
    auth_challenge: Challenge,
}

#[derive(Deserialize)]
struct Challenge {
    origin: String,
}

pub(super) fn challenged(TabSession { context, tab, session }: &TabSession, event: AuthRequired) -> Option<()> {
    let credentials = context.settings.lock().credentials.clone().filter(|credentials| {
        credentials.origin.as_ref().is_none_or(|origin| origin.eq_ignore_ascii_case(&event.auth_challenge.origin))
    });
    // A second challenge means that they were wrong; the page then gets its 401.
    let credentials = credentials.filter(|_| tab.state().network.is_first_challenge(&event.request_id));
    let choice = if credentials.is_some() { AuthChoice::ProvideCredentials } else { AuthChoice::CancelAuth };
    let (username, password) = credentials.map(|credentials| (credentials.username, credentials.password)).unzip();
    let answer = fetch::AuthChallengeResponse { response: choice, username, password };
    session.fire(fetch::ContinueWithAuthParams::new(event.request_id, answer));
    Some(())
}
