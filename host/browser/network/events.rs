//! Turns Chromium's Network events into a tab's log, and into the events that a snippet hears.

use serde::Deserialize;
use url::Url;

use super::{MAX_POST_DATA_BYTES, failures, routes, sockets};
use crate::browser::context::TabSession;
use crate::browser::model::requests::{Direction, Ending, Headers, Record, Response, request_bytes};
use crate::browser::model::{FrameState, Pending, TabState};
use crate::cdp::{self, decode_base64};
use crate::protocol::completions::RequestFailure;
use crate::protocol::network::{RequestId, RequestInfo};
use crate::protocol::types::Header;
use crate::protocol::{Event, EventKind};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    pub url: String,
    #[serde(default)]
    pub method: String,
    #[serde(default)]
    pub headers: Headers,
    #[serde(default)]
    has_post_data: bool,
    post_data_entries: Option<Vec<PostDataEntry>>,
}

#[derive(Deserialize)]
struct PostDataEntry {
    /// None for a file on disk.
    bytes: Option<String>,
}

impl Request {
    /// What the browser fetches for itself, and what does not come from the web.
    pub(super) fn is_hidden(&self) -> bool {
        !["http:", "https:", "blob:"].iter().any(|scheme| self.url.starts_with(scheme))
            || self.url.ends_with("/favicon.ico")
    }

    pub(super) fn is_preflight(&self) -> bool {
        let asks_leave = |header: &Header| header.name.eq_ignore_ascii_case("access-control-request-method");
        self.method == "OPTIONS" && self.headers.list().iter().any(asks_leave)
    }

    /// What the browser shows of the body, and whether that is all of it.
    pub(super) fn body(&self) -> (Option<Vec<u8>>, bool) {
        let entries = self.post_data_entries.as_deref().unwrap_or_default();
        let parts: Vec<_> = entries.iter().filter_map(|entry| decode_base64(entry.bytes.as_ref()?).ok()).collect();
        let is_whole = !self.has_post_data || (!parts.is_empty() && parts.len() == entries.len());
        ((!parts.is_empty()).then(|| parts.concat()), is_whole)
    }

    pub(super) fn into_info(
        self,
        source: &TabSession,
        state: &TabState,
        frame: Option<&str>,
        kind: &str,
    ) -> RequestInfo {
        let (body, is_whole) = self.body();
        // The browser applies the limit itself, except to a paused request.
        let post_data = body.filter(|body| body.len() <= MAX_POST_DATA_BYTES as usize);
        let frame = frame.and_then(|frame| state.frames.by_cdp_id(frame)).map(|frame| frame.id);
        RequestInfo {
            id: source.context.ids.next(),
            page: source.tab.id,
            frame: frame.or_else(|| state.workers.of_session(&source.session)?.frame),
            url: self.url,
            method: self.method,
            headers: self.headers.list(),
            is_post_data_partial: self.has_post_data && (post_data.is_none() || !is_whole),
            post_data,
            resource_type: kind.to_lowercase(),
            is_navigation: kind == "Document",
            redirected_from: None,
            service_worker: state.workers.get(source.tab.id).map(|worker| worker.info.clone()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WillBeSent {
    request_id: String,
    loader_id: String,
    request: Request,
    wall_time: f64,
    #[serde(rename = "type", default)]
    kind: String,
    frame_id: Option<String>,
    redirect_response: Option<Response>,
    #[serde(default)]
    redirect_has_extra_info: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Received {
    request_id: String,
    response: Response,
    #[serde(default)]
    has_extra_info: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ended {
    request_id: String,
    timestamp: f64,
    #[serde(default)]
    encoded_data_length: f64,
    error_text: Option<String>,
    blocked_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireHeaders {
    request_id: String,
    headers: Headers,
}

pub(crate) fn handle(source: &TabSession, event: &cdp::Event) -> Option<()> {
    let tab = &source.tab;
    let wire = |direction| {
        let WireHeaders { request_id, headers } = event.decode()?;
        tab.update(|state| {
            let is_for_it = |frame: &FrameState| matches!(&frame.pending, Pending::Started(own) if *own == request_id);
            // A document's request has its loader's id.
            if state.frames.iter().any(is_for_it) {
                state.restart_silence();
            }
            state.network.add_wire_headers(request_id, direction, source.context.options.vault.reseal(headers.list()));
        });
        Some(())
    };
    match event.method {
        "Network.requestWillBeSent" => event.decode().and_then(|sent| tab.update(|state| started(source, state, sent))),
        "Network.responseReceived" => event.decode().and_then(|got| tab.update(|state| answered(source, state, got))),
        "Network.loadingFinished" | "Network.loadingFailed" => {
            event.decode().and_then(|end| tab.update(|state| ended(source, state, end)))
        }
        "Network.requestWillBeSentExtraInfo" => wire(Direction::Sent),
        "Network.responseReceivedExtraInfo" => wire(Direction::Received),
        "Fetch.requestPaused" => routes::paused(source, event.decode()?),
        "Fetch.authRequired" => routes::challenged(source, event.decode()?),
        method if method.starts_with("Network.webSocket") && !tab.is_service_worker() => sockets::handle(source, event),
        _ => None,
    }
}

fn started(source: &TabSession, state: &mut TabState, sent: WillBeSent) -> Option<()> {
    let WillBeSent { request_id, loader_id, request, wall_time, kind, frame_id, redirect_response, .. } = sent;
    if request.is_hidden() || request.is_preflight() {
        return None;
    }
    let mut request = request.into_info(source, state, frame_id.as_deref(), &kind);
    let body = request.post_data.as_deref().unwrap_or_default();
    source.context.options.vault.report_strays(&request.url, &request.headers, body, &source.context.notices);
    if kind != "EventSource" {
        state.network.in_flight.start(&request_id, &request.url, request.frame, &loader_id, &source.session);
    }
    let (mut wire_index, mut route_headers) = (0, None);
    if let Some(response) = redirect_response {
        route_headers = state.network.latest_mut(&request_id).and_then(|previous| previous.route_headers.take());
        let received =
            Received { request_id: request_id.clone(), response, has_extra_info: sent.redirect_has_extra_info };
        if let Some((previous, index)) = redirected(source, state, received, request.id) {
            (request.redirected_from, wire_index) = (Some(previous), index);
        }
    } else if let Some(known) = state.network.latest_mut(&request_id).filter(|known| known.provisional) {
        known.provisional = false;
        known.started_unix_ms = wall_time * 1000.0;
        // Only now is it known whether this is a `fetch` or an `xhr`.
        known.request.resource_type = request.resource_type;
        return routes::announce(source, known);
    }
    report(source, EventKind::Request, &request, Event::Request);
    let mut record = Record::new(request, request_id, source.session.clone());
    record.wire_index = wire_index;
    record.route_headers = route_headers;
    record.started_unix_ms = wall_time * 1000.0;
    state.network.insert(record);
    Some(())
}

/// Ends a hop. Gives its id, and the next hop's place among those with headers on the wire.
fn redirected(
    source: &TabSession,
    state: &mut TabState,
    received: Received,
    next: RequestId,
) -> Option<(RequestId, usize)> {
    let network_id = received.request_id.clone();
    answered(source, state, received)?;
    let record = state.network.latest_mut(&network_id)?;
    record.redirected_to = Some(next);
    record.ending = Some(Ending::Redirected);
    report(source, EventKind::RequestFinished, &record.request, Event::RequestFinished);
    Some((record.request.id, record.wire_index + usize::from(record.has_wire_headers)))
}

pub(super) fn report(
    source: &TabSession,
    kind: EventKind,
    request: &RequestInfo,
    event: fn(RequestInfo) -> Event,
) -> bool {
    source.context.sink.emit(kind, source.tab.id, request_bytes(request), || event(request.clone()))
}

fn answered(source: &TabSession, state: &mut TabState, received: Received) -> Option<()> {
    let record = state.network.set_response(&received.request_id, received.response)?;
    record.has_wire_headers = received.has_extra_info;
    if source.context.sink.wants(EventKind::Response, source.tab.id) {
        let response = record.response_info()?;
        source.context.sink.emit(EventKind::Response, source.tab.id, record.bytes(), || Event::Response(response));
    }
    failures::note_response(source, &state.frames, record);
    Some(())
}

fn ended(source: &TabSession, state: &mut TabState, end: Ended) -> Option<()> {
    let TabSession { context, tab, session } = source;
    state.network.in_flight.end(&end.request_id);
    let record = state.network.latest_mut(&end.request_id).filter(|record| record.ending.is_none())?;
    record.session = session.clone();
    record.paused = None;
    let Some(code) = end.error_text else {
        record.ending = Some(Ending::Finished { at: end.timestamp, bytes: end.encoded_data_length });
        report(source, EventKind::RequestFinished, &record.request, Event::RequestFinished);
        return Some(());
    };
    let code = if code.is_empty() { end.blocked_reason.unwrap_or_default() } else { code };
    let cause = Url::parse(&record.request.url).map(|url| super::cause(context, &code, &url));
    let error_text = cause.map_or_else(|_| code.clone(), |cause| cause.message);
    record.ending = Some(Ending::Failed(error_text.clone()));
    failures::note_error(source, &state.frames, record, &code, &error_text);
    context.sink.emit(EventKind::RequestFailed, tab.id, record.bytes(), || {
        Event::RequestFailed(RequestFailure { request: record.request.clone(), error_text })
    });
    // A download or a 204 ends its navigation this way, with no new document.
    let frame = state.frames.get_mut(record.request.frame?)?;
    if code == "net::ERR_ABORTED" && frame.pending == Pending::Started(end.request_id) {
        frame.pending = Pending::None;
    }
    Some(())
}
