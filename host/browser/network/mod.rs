//! Serves the `network` interface of the boundary: the browser's requests, as its events report them.

mod events;
mod failures;
mod fetch;
mod har;
mod idle;
mod route_headers;
mod routes;
pub(super) mod routing;
pub(super) mod sealing;
pub(super) mod socket_routes;
mod sockets;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use url::Url;

pub(super) use self::events::handle;
pub(super) use self::fetch::FetchQuota;
pub(super) use self::idle::{describe_unfinished, wait_for_idle, wait_for_quiet};
pub(super) use self::routes::sync_interception;
use crate::browser::context::{CallFiles, Context, downloads, hidden_tabs::pdf_text, remote_policy};
use crate::browser::deadline::Deadline;
use crate::browser::model::requests::{Direction, Ending, Record};
use crate::browser::model::routes::RouteOwner;
use crate::browser::model::{NetworkLog, Tab};
use crate::cdp::{self, Session, decode_base64, network};
use crate::protocol::network::{Exchange, Operation, RequestId};
use crate::protocol::types::Header;
use crate::protocol::{Failure, OpResult, Outcome};

const MAX_POST_DATA_BYTES: i64 = 4 << 20;
const MAX_BODY_BYTES: i64 = 50 << 20;
/// The browser counts a body as it keeps it: in base64, or as text of up to two bytes for each one received.
const MAX_KEPT_BODY_BYTES: i64 = 2 * MAX_BODY_BYTES;
const MAX_KEPT_BODIES_BYTES: i64 = 200 << 20;
/// The headers as they were on the wire come from another process, a moment after the rest.
const WIRE_HEADERS_GRACE: Duration = Duration::from_secs(1);
/// Chromium's words for a failure of our proxy, during the handshake and after it. The proxy knows the true cause.
const PROXY_FAILED: &str = "net::ERR_SOCKS_CONNECTION_FAILED";
const RESET: &str = "net::ERR_CONNECTION_RESET";
const BAD_CERTIFICATE: &str = "net::ERR_CERT_";
const CHALLENGED: &str = "net::ERR_INVALID_AUTH_CREDENTIALS";
const BLOCKED: &str = "net::ERR_BLOCKED_BY_CLIENT";

pub(super) fn enable(session: &Session) {
    session.fire(network::EnableParams {
        max_post_data_size: Some(MAX_POST_DATA_BYTES),
        max_resource_buffer_size: Some(MAX_KEPT_BODY_BYTES),
        max_total_buffer_size: Some(MAX_KEPT_BODIES_BYTES),
        ..Default::default()
    });
}

/// What really made a request to `url` fail with Chromium's `code`.
pub(super) fn cause(context: &Context, code: &str, url: &Url) -> Failure {
    let known = match code {
        PROXY_FAILED | RESET => context.egress.explain(url),
        CHALLENGED => Some(Failure::other(format!(
            "{code} (the site answered 401; call context.setHTTPCredentials({{ username, password }}) first)"
        ))),
        code if code.starts_with(BAD_CERTIFICATE) => {
            Some(Failure::other(format!("{code} (starting Wasmwright with --ignore-https-errors accepts it)")))
        }
        code if code.starts_with(BLOCKED) => remote_policy::check_url(context, url).err(),
        _ => None,
    };
    known.unwrap_or_else(|| Failure::other(code))
}

pub(super) fn lookup(context: &Context, id: RequestId) -> Option<Exchange> {
    context.all_requesters().iter().find_map(|tab| tab.state().network.get(id).map(Record::exchange))
}

pub(super) async fn run(
    context: &Context,
    files: &CallFiles,
    fetches: &FetchQuota,
    route_owner: &RouteOwner,
    op: Operation,
    deadline: Deadline,
) -> OpResult {
    match op {
        Operation::Response(id) => {
            let response = wait(context, id, |record| record.is_answered().then(|| record.response_info()));
            Ok(deadline.limit("the response", response).await?.map_or(Outcome::Done, Outcome::Response))
        }
        Operation::Finished(id) => {
            let ending = deadline.limit("the response's end", wait(context, id, |record| record.ending.clone()));
            Ok(ending.await?.error_text().map_or(Outcome::Done, Outcome::Text))
        }
        Operation::Body(id) => deadline.limit("the response's body", body(context, id)).await,
        Operation::SentHeaders(id) => wire_headers(context, id, Direction::Sent).await.map(Outcome::Headers),
        Operation::ReceivedHeaders(id) => wire_headers(context, id, Direction::Received).await.map(Outcome::Headers),
        Operation::Connection(id) => Ok(Outcome::Json(wait(context, id, |record| Some(record.connection())).await?)),
        Operation::Sizes(id) => deadline.limit("the response's end", sizes(context, id)).await,
        Operation::AnswerRoute(answer) => routes::answer(context, files, answer).await,
        Operation::SyncRoutes => {
            socket_routes::install_where_needed(context).await?;
            routes::wait_until_in_force(context).await
        }
        Operation::OpenHar(source) => har::open(context, route_owner, files, source).await,
        Operation::FindInHar(query) => har::find(route_owner, files, query).await,
        Operation::WaitForUnrouted => routing::wait_for_unrouted(context).await,
        Operation::Fetch(request) => {
            request.original.and_then(|original| routes::note_copy(context, original));
            let context = context.context(request.context)?;
            Box::pin(fetch::run(&context, fetches, request, deadline)).await
        }
        Operation::AwaitDownload(id) => deadline.limit("the download", downloads::wait(context, id)).await,
        Operation::ReadDownload(range) => deadline.limit("the download", downloads::read(context, files, range)).await,
        Operation::ReadPdf(id) => {
            deadline.limit("the PDF", Box::pin(pdf_text::of_download(context, files, id))).await.map(Outcome::Text)
        }
        Operation::SaveDownload(target) => {
            deadline.limit("the download", downloads::save(context, files, target)).await
        }
        Operation::CancelDownload(id) => downloads::cancel(context, id).await,
        Operation::DeleteDownload(id) => downloads::delete(context, id).await,
    }
}

fn forgotten() -> Failure {
    Failure::other("the request's tab has closed, or has made so many others since that it was forgotten")
}

fn owner(context: &Context, id: RequestId) -> Result<Arc<Tab>, Failure> {
    context.all_requesters().into_iter().find(|tab| tab.state().network.get(id).is_some()).ok_or_else(forgotten)
}

/// Waits until `check` gives a value for the request.
async fn wait<T>(context: &Context, id: RequestId, check: impl Fn(&Record) -> Option<T>) -> Result<T, Failure> {
    let found = |log: &NetworkLog| log.get(id).map_or(Some(Err(forgotten())), |record| check(record).map(Ok));
    owner(context, id)?.wait_for(|state| found(&state.network)).await?
}

async fn body(context: &Context, id: RequestId) -> OpResult {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        body: String,
        base64_encoded: bool,
    }
    let ended = |record: &Record| Some((record.ending.clone()?, record.session.clone(), record.network_id.clone()));
    let (ending, session, network_id) = wait(context, id, ended).await?;
    if ending == Ending::Redirected {
        return Err(Failure::other("Response body is unavailable for redirect responses"));
    }
    if let Some(bytes) = wait(context, id, |record| Some(record.mocked_body.clone())).await? {
        return Ok(Outcome::Bytes(bytes));
    }
    let limit = MAX_BODY_BYTES >> 20;
    let bytes = match session.ask(network::GetResponseBodyParams::new(network_id)).await {
        Ok(Body { body, base64_encoded: true }) => decode_base64(&body)?,
        Ok(Body { body, .. }) => body.into_bytes(),
        Err(error @ cdp::Error::Unreadable) => {
            return Err(Failure::other(format!(
                "this body is over {limit} MiB, or is text that grew too large as JSON ({error}); download it instead"
            )));
        }
        Err(error) => {
            return Err(Failure::other(format!(
                "the browser does not hold this body ({}); it drops bodies when the page navigates, those over \
                 {limit} MiB, and the oldest once a tab has {} MiB",
                ending.error_text().unwrap_or_else(|| error.to_string()),
                MAX_KEPT_BODIES_BYTES >> 20
            )));
        }
    };
    if bytes.len() > MAX_BODY_BYTES as usize {
        return Err(Failure::other(format!("this body is over {limit} MiB; download it instead")));
    }
    Ok(Outcome::Bytes(bytes))
}

async fn wire_headers(context: &Context, id: RequestId, direction: Direction) -> Result<Vec<Header>, Failure> {
    let tab = owner(context, id)?;
    let arrived = tab.wait_for(|state| {
        let record = state.network.get(id)?;
        let wire = state.network.wire_headers(record, direction);
        let none_will_come = record.paused.is_some() || (record.is_answered() && !record.has_wire_headers);
        (wire.is_some() || none_will_come).then_some(wire)
    });
    if let Ok(Ok(Some(headers))) = tokio::time::timeout(WIRE_HEADERS_GRACE, arrived).await {
        return Ok(headers);
    }
    let provisional = |record: &Record| match direction {
        Direction::Sent => record.request.headers.clone(),
        Direction::Received => record.response_info().map(|response| response.headers).unwrap_or_default(),
    };
    wait(context, id, |record| Some(provisional(record))).await
}

async fn sizes(context: &Context, id: RequestId) -> OpResult {
    let bodies = |record: &Record| Some((record.request.post_data.as_ref().map_or(0, Vec::len), record.body_bytes()?));
    let (sent, received) = wait(context, id, bodies).await?;
    if wait(context, id, |record| Some(record.response_info())).await?.is_none() {
        return Err(Failure::other("the request failed with no response, so it has no sizes; see request.failure()"));
    }
    let size =
        |headers: Vec<Header>| headers.iter().map(|header| header.name.len() + header.value.len() + 4).sum::<usize>();
    let sizes = json!({
        "requestBodySize": sent,
        "requestHeadersSize": size(wire_headers(context, id, Direction::Sent).await?),
        "responseBodySize": received,
        "responseHeadersSize": size(wire_headers(context, id, Direction::Received).await?),
    });
    Ok(Outcome::Json(sizes.to_string()))
}
