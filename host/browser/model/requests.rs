//! A tab's latest requests. A redirect is a new request, as in Playwright, though Chromium keeps the id.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::in_flight::InFlight;
use super::routes::Routing;
use crate::cdp::network::ErrorReason;
use crate::cdp::{Session, fetch};
use crate::protocol::completions::SocketInfo;
use crate::protocol::network::{Exchange, RequestId, RequestInfo, ResponseInfo};
use crate::protocol::types::Header;
use crate::protocol::{Event, FrameId};

const MAX_RECORDS: usize = 2_000;
const MAX_RECORD_BYTES: usize = 8 << 20;
const MAX_UNCLAIMED_HEADERS: usize = 256;
const RECENT_REQUESTS: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Sent,
    Received,
}

/// Chromium joins repeated headers with line feeds.
#[derive(Default, Deserialize)]
pub(crate) struct Headers(serde_json::Map<String, Value>);

impl Headers {
    pub(crate) fn list(&self) -> Vec<Header> {
        let lines = self.0.iter().flat_map(|(name, value)| {
            value
                .as_str()
                .unwrap_or_default()
                .split('\n')
                .map(|value| Header { name: name.clone(), value: value.into() })
        });
        lines.collect()
    }
}

pub(crate) fn header_bytes(headers: &[Header]) -> usize {
    headers.iter().map(|header| size_of::<Header>() + header.name.len() + header.value.len()).sum()
}

pub(crate) fn request_bytes(request: &RequestInfo) -> usize {
    let worker = request.service_worker.as_ref().map_or(0, |worker| worker.url.len());
    request.url.len() + worker + header_bytes(&request.headers) + request.post_data.as_ref().map_or(0, Vec::len)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Response {
    status: u16,
    status_text: String,
    headers: Headers,
    from_service_worker: bool,
    protocol: String,
    #[serde(rename = "remoteIPAddress")]
    remote_ip_address: Option<String>,
    remote_port: Option<u16>,
    security_details: Option<SecurityDetails>,
    timing: Option<Timing>,
    /// Of the headers.
    encoded_data_length: f64,
}

#[derive(Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct SecurityDetails {
    issuer: String,
    protocol: String,
    subject_name: String,
    valid_from: f64,
    valid_to: f64,
}

/// Milliseconds after `request_time`, which is in seconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Timing {
    request_time: f64,
    dns_start: f64,
    dns_end: f64,
    connect_start: f64,
    ssl_start: f64,
    connect_end: f64,
    send_start: f64,
    receive_headers_end: f64,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Ending {
    Finished { at: f64, bytes: f64 },
    Redirected,
    Failed(String),
}

impl Ending {
    pub(crate) fn error_text(self) -> Option<String> {
        match self {
            Self::Failed(text) => Some(text),
            _ => None,
        }
    }
}

/// A request that the browser holds for a route.
pub(crate) struct Paused {
    pub session: Session,
    pub fetch_id: String,
    /// The host has sent a copy of it.
    pub is_copied: bool,
    pub routing: Routing,
}

impl Paused {
    pub(crate) fn proceed(self) {
        self.session.fire(fetch::ContinueRequestParams::new(self.fetch_id));
    }

    pub(crate) fn refuse(self) {
        self.fail(ErrorReason::BlockedByClient);
    }

    pub(crate) fn fail(self, reason: ErrorReason) {
        self.session.fire(fetch::FailRequestParams::new(self.fetch_id, reason));
    }
}

/// What a route gave the first request of a redirect chain, and where that request went.
pub(crate) struct RouteHeaders {
    pub origin: url::Origin,
    pub headers: Vec<fetch::HeaderEntry>,
}

pub(crate) struct Record {
    pub request: RequestInfo,
    pub network_id: String,
    /// The one that holds the body.
    pub session: Session,
    /// Known only from its being paused; the event that announces it has yet to come.
    pub provisional: bool,
    pub paused: Option<Paused>,
    pub was_routed: bool,
    /// A route has fulfilled or aborted it.
    pub is_mocked: bool,
    pub route_headers: Option<RouteHeaders>,
    /// The body of an error that a route made up. The browser does not keep it for a script or a style sheet.
    pub mocked_body: Option<Vec<u8>>,
    pub redirected_to: Option<RequestId>,
    pub ending: Option<Ending>,
    pub has_wire_headers: bool,
    /// How many earlier hops of its redirect chain had headers on the wire.
    pub wire_index: usize,
    pub started_unix_ms: f64,
    response: Option<Response>,
    bytes: usize,
}

impl Record {
    pub(crate) fn new(request: RequestInfo, network_id: String, session: Session) -> Self {
        Self {
            bytes: request_bytes(&request),
            request,
            network_id,
            session,
            provisional: false,
            paused: None,
            was_routed: false,
            is_mocked: false,
            route_headers: None,
            mocked_body: None,
            redirected_to: None,
            ending: None,
            has_wire_headers: false,
            wire_index: 0,
            started_unix_ms: 0.0,
            response: None,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.response.is_some() || self.ending.is_some()
    }

    pub(crate) fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    pub(crate) fn response_info(&self) -> Option<ResponseInfo> {
        let response = self.response.as_ref()?;
        Some(ResponseInfo {
            request: self.request.clone(),
            status: response.status,
            status_text: response.status_text.clone(),
            headers: response.headers.list(),
            from_service_worker: response.from_service_worker,
        })
    }

    /// None until the request has ended.
    pub(crate) fn body_bytes(&self) -> Option<u64> {
        Some(match (self.ending.as_ref()?, &self.response) {
            (Ending::Finished { bytes, .. }, Some(response)) => (bytes - response.encoded_data_length) as u64,
            _ => 0,
        })
    }

    pub(crate) fn connection(&self) -> String {
        let Some(response) = &self.response else { return "{}".into() };
        let version = match response.protocol.as_str() {
            "h2" => "HTTP/2.0".to_owned(),
            "" => "HTTP/1.1".to_owned(),
            other => other.replace("http/", "HTTP/"),
        };
        let address = response.remote_ip_address.as_ref().zip(response.remote_port);
        let address = address.map(|(address, port)| json!({ "ipAddress": address, "port": port }));
        json!({ "httpVersion": version, "serverAddr": address, "securityDetails": response.security_details })
            .to_string()
    }

    pub(crate) fn exchange(&self) -> Exchange {
        let timing = self.response.as_ref().and_then(|response| response.timing.as_ref());
        let phase = |read: fn(&Timing) -> f64| timing.map_or(-1.0, read);
        let response_end = match (&self.ending, timing) {
            (Some(Ending::Finished { at, .. }), Some(timing)) => (at - timing.request_time) * 1000.0,
            (Some(Ending::Redirected), Some(timing)) => timing.receive_headers_end,
            _ => -1.0,
        };
        let timing = json!({
            "startTime": self.started_unix_ms,
            "domainLookupStart": phase(|timing| timing.dns_start),
            "domainLookupEnd": phase(|timing| timing.dns_end),
            "connectStart": phase(|timing| timing.connect_start),
            "secureConnectionStart": phase(|timing| timing.ssl_start),
            "connectEnd": phase(|timing| timing.connect_end),
            "requestStart": phase(|timing| timing.send_start),
            "responseStart": phase(|timing| timing.receive_headers_end),
            "responseEnd": response_end,
        });
        Exchange {
            request: self.request.clone(),
            response: self.response_info(),
            redirected_to: self.redirected_to,
            error_text: self.ending.clone().and_then(Ending::error_text),
            timing: timing.to_string(),
        }
    }
}

/// The headers of each hop as they were on the wire. They may arrive before the request is announced.
#[derive(Default)]
struct Wire {
    sent: Vec<Vec<Header>>,
    received: Vec<Vec<Header>>,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct NetworkLog {
    records: BTreeMap<RequestId, Record>,
    /// The newest hop for each of Chromium's ids.
    latest: HashMap<String, RequestId>,
    wire: HashMap<String, Wire>,
    challenged: HashSet<String>,
    bytes: usize,
    hidden_up_to: RequestId,
    pub in_flight: InFlight,
    /// The open WebSockets, by Chromium's id.
    pub sockets: HashMap<String, SocketInfo>,
}

impl NetworkLog {
    pub(crate) fn get(&self, id: RequestId) -> Option<&Record> {
        self.records.get(&id)
    }

    pub(crate) fn get_mut(&mut self, id: RequestId) -> Option<&mut Record> {
        self.records.get_mut(&id)
    }

    fn by_network_id(&self, network_id: &str) -> Option<&Record> {
        self.records.get(self.latest.get(network_id)?)
    }

    pub(crate) fn latest_mut(&mut self, network_id: &str) -> Option<&mut Record> {
        self.records.get_mut(self.latest.get(network_id)?)
    }

    pub(crate) fn has_unanswered_request(&self) -> bool {
        self.in_flight.flights.keys().filter_map(|id| self.by_network_id(id)).any(|record| !record.is_answered())
    }

    pub(crate) fn paused(&self) -> impl Iterator<Item = &Paused> {
        self.records.values().filter_map(|record| record.paused.as_ref())
    }

    pub(crate) fn paused_records(&mut self) -> impl Iterator<Item = &mut Record> {
        self.records.values_mut().filter(|record| record.paused.is_some())
    }

    /// Counts more bytes for a record. That may cost the oldest records their place, or this one.
    pub(crate) fn charge(&mut self, id: RequestId, bytes: usize) {
        if let Some(record) = self.records.get_mut(&id) {
            record.bytes += bytes;
            self.bytes += bytes;
            self.trim();
        }
    }

    pub(crate) fn is_first_challenge(&mut self, fetch_id: &str) -> bool {
        if self.challenged.len() >= MAX_RECORDS {
            self.challenged.clear();
        }
        self.challenged.insert(fetch_id.to_owned())
    }

    pub(crate) fn insert(&mut self, record: Record) {
        self.bytes += record.bytes;
        self.trim();
        self.latest.insert(record.network_id.clone(), record.request.id);
        self.records.insert(record.request.id, record);
    }

    pub(crate) fn set_response(&mut self, network_id: &str, response: Response) -> Option<&mut Record> {
        let bytes = header_bytes(&response.headers.list());
        let record = self.records.get_mut(self.latest.get(network_id)?)?;
        self.bytes += bytes;
        record.bytes += bytes;
        record.response = Some(response);
        Some(record)
    }

    pub(crate) fn add_wire_headers(&mut self, network_id: String, direction: Direction, headers: Vec<Header>) {
        let bytes = header_bytes(&headers);
        let wire = self.wire.entry(network_id).or_default();
        wire.bytes += bytes;
        match direction {
            Direction::Sent => wire.sent.push(headers),
            Direction::Received => wire.received.push(headers),
        }
        self.bytes += bytes;
        self.trim();
    }

    pub(crate) fn wire_headers(&self, record: &Record, direction: Direction) -> Option<Vec<Header>> {
        let wire = self.wire.get(&record.network_id)?;
        let hops = match direction {
            Direction::Sent => &wire.sent,
            Direction::Received => &wire.received,
        };
        hops.get(record.wire_index).cloned()
    }

    /// Forgets the oldest.
    fn trim(&mut self) {
        // Preflights and favicons have headers on the wire, and never a record.
        if self.wire.len() > self.latest.len() + MAX_UNCLAIMED_HEADERS
            || self.records.is_empty() && self.bytes > MAX_RECORD_BYTES
        {
            let orphans = self.wire.extract_if(|network_id, _| !self.latest.contains_key(network_id));
            self.bytes -= orphans.map(|(_, wire)| wire.bytes).sum::<usize>();
        }
        while self.records.len() >= MAX_RECORDS || self.bytes > MAX_RECORD_BYTES {
            let Some((_, record)) = self.records.pop_first() else { break };
            self.forget(record);
        }
    }

    /// For when a call ends. The next can reach only the latest requests, and those that have yet to end.
    pub(crate) fn forget_unreachable(&mut self) {
        let Some(&first_recent) = self.records.keys().nth_back(RECENT_REQUESTS - 1) else { return };
        let ended: Vec<_> = self.records.extract_if(..first_recent, |_, record| record.ending.is_some()).collect();
        ended.into_iter().for_each(|(_, record)| self.forget(record));
    }

    /// A paused request is let go, or it would hang for good.
    fn forget(&mut self, record: Record) {
        self.bytes -= record.bytes;
        if self.latest.get(&record.network_id) == Some(&record.request.id) {
            self.latest.remove(&record.network_id);
            self.bytes -= self.wire.remove(&record.network_id).map_or(0, |wire| wire.bytes);
        }
        if let Some(paused) = record.paused {
            paused.refuse();
        }
    }

    /// A document's request has its loader's id.
    pub(crate) fn response_of(&self, loader: &str) -> Option<ResponseInfo> {
        self.by_network_id(loader)?.response_info()
    }

    pub(crate) fn url_of(&self, loader: &str) -> Option<String> {
        Some(self.by_network_id(loader)?.request.url.clone())
    }

    /// Whether the document's request has been made, and no server has begun to answer it.
    pub(crate) fn awaits_response(&self, loader: &str) -> bool {
        let record = self.by_network_id(loader);
        record.is_some_and(|record| !record.is_answered() && self.wire_headers(record, Direction::Received).is_none())
    }

    pub(crate) fn error_of(&self, loader: &str) -> Option<String> {
        self.by_network_id(loader)?.ending.clone()?.error_text()
    }

    pub(crate) fn recent_requests(&self) -> Vec<Event> {
        let shown = self.records.values().filter(|record| record.request.id > self.hidden_up_to);
        let mut recent: Vec<_> =
            shown.rev().take(RECENT_REQUESTS).map(|record| Event::Request(record.request.clone())).collect();
        recent.reverse();
        recent
    }

    pub(crate) fn hide_recent_requests(&mut self) {
        self.hidden_up_to = self.records.last_key_value().map_or(0, |(id, _)| *id);
    }

    /// The frame was detached, or has the new document of `loader`. Its old requests may never report their end.
    pub(crate) fn leave_document(&mut self, frame: FrameId, loader: Option<&str>) {
        self.in_flight.leave_document(frame, loader);
    }

    pub(crate) fn leave_session(&mut self, session: &Session) {
        self.in_flight.leave_session(session);
    }
}
