//! Settings that outlast a call: media, headers, position and being offline.
//!
//! Chromium keeps them for each target, so every new cross-process frame and worker is given them too.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::options::MEDIA_FEATURES;
use super::{Context, TabSession, device, scripts};
use crate::browser::model::Tab;
use crate::cdp::{Reply, Session, emulation, network};
use crate::protocol::context::Geolocation;
use crate::protocol::page::Media;
use crate::protocol::types::Header;
use crate::protocol::{Failure, OpResult, Outcome};

const MAX_HEADER_BYTES: usize = 128 << 10;
const MAX_MEDIA_VALUE_BYTES: usize = 32;

type Sent = Reply<IgnoredAny>;

pub(crate) fn apply_to_document(source: &TabSession) {
    let TabSession { context, tab, session } = source;
    apply_to_requests(source);
    if *session == tab.session {
        // Every tab then believes that it has focus, whichever is in front.
        session.fire(emulation::SetFocusEmulationEnabledParams::new(true));
        if tab.ours {
            device::apply_to_tab(context, tab);
        }
        if context.settings.lock().geolocation.is_some() {
            drop(send_geolocation(context, tab, session));
        }
    } else {
        drop(send_media(context, tab, session));
        if tab.state().settings.follows_options {
            device::apply_to_process(context, session);
        }
    }
}

pub(crate) fn apply_to_worker(source: &TabSession) {
    apply_to_requests(source);
    if source.tab.state().settings.follows_options {
        device::send_user_agent(&source.context.own_options, &source.session);
        // A service worker may have its process to itself.
        if let Some(zone) = source.context.own_options.timezone_id.as_ref().filter(|_| source.tab.is_service_worker()) {
            source.session.fire(emulation::SetTimezoneOverrideParams::new(zone));
        }
    }
}

fn apply_to_requests(TabSession { context, tab, session }: &TabSession) {
    let has_tab_headers = !tab.state().settings.headers.is_empty();
    if has_tab_headers || !context.settings.lock().headers.is_empty() {
        drop(send_headers(context, tab, session));
    }
    if context.settings.lock().offline {
        drop(send_offline(context, tab, session));
    }
}

/// Sends a setting to every target of these tabs. One that closes meanwhile is no failure.
async fn broadcast(context: &Context, tabs: &[Arc<Tab>], send: fn(&Context, &Tab, &Session) -> Sent) -> OpResult {
    let mut sent = Vec::new();
    for tab in tabs {
        let targets: Vec<_> =
            tab.state().targets.values().map(|target| (target.session.clone(), target.is_worker)).collect();
        // A busy worker may never answer.
        let replies = targets.iter().map(|(session, is_worker)| (send(context, tab, session), is_worker));
        sent.extend(replies.filter(|(_, is_worker)| !**is_worker).map(|(reply, _)| reply));
    }
    scripts::wait_briefly(sent).await;
    Ok(Outcome::Done)
}

pub(crate) async fn emulate_media(context: &Context, tab: &Arc<Tab>, media: Media) -> OpResult {
    let values = [media.color_scheme, media.reduced_motion, media.forced_colors, media.contrast];
    let is_too_long = |value: &Option<String>| value.as_ref().is_some_and(|value| value.len() > MAX_MEDIA_VALUE_BYTES);
    if is_too_long(&media.media) || values.iter().any(is_too_long) {
        return Err(Failure::bad_argument("no media feature has such a value"));
    }
    tab.update(|state| {
        let settings = &mut state.settings;
        settings
            .media_features
            .extend(MEDIA_FEATURES.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?))));
        if let Some(media_type) = media.media {
            settings.media_type = media_type;
        }
    });
    broadcast(context, std::slice::from_ref(tab), send_media).await
}

pub(super) fn send_media(_: &Context, tab: &Tab, session: &Session) -> Sent {
    let settings = &tab.state().settings;
    let features = settings.media_features.iter().map(|(name, value)| emulation::MediaFeature::new(*name, value));
    session.send(emulation::SetEmulatedMediaParams {
        media: Some(settings.media_type.clone()),
        features: Some(features.collect()),
    })
}

/// Refuses what could not be sent as a header, such as a value with a line break.
pub(crate) fn check_headers(headers: &[Header]) -> Result<(), Failure> {
    if headers.iter().map(|header| header.name.len() + header.value.len()).sum::<usize>() > MAX_HEADER_BYTES {
        return Err(Failure::policy(format!("headers are limited to {} KiB in all", MAX_HEADER_BYTES >> 10)));
    }
    let is_valid = |Header { name, value }: &Header| {
        reqwest::header::HeaderName::try_from(name).is_ok() && reqwest::header::HeaderValue::try_from(value).is_ok()
    };
    match headers.iter().find(|header| !is_valid(header)) {
        Some(Header { name, .. }) => {
            Err(Failure::bad_argument(format!("header {name:?} has an invalid name or value")))
        }
        None => Ok(()),
    }
}

/// For one tab, or with none for all. A tab's own header wins over the context's of that name.
pub(crate) async fn set_headers(context: &Context, tab: Option<&Arc<Tab>>, headers: Vec<Header>) -> OpResult {
    check_headers(&headers)?;
    match tab {
        Some(tab) => tab.state().settings.headers = headers,
        None => context.settings.lock().headers = headers,
    }
    broadcast(context, &tab.map_or_else(|| context.requesters(), |tab| vec![tab.clone()]), send_headers).await
}

fn send_headers(context: &Context, tab: &Tab, session: &Session) -> Sent {
    let own = tab.state().settings.headers.clone();
    let shared = context.settings.lock().headers.clone();
    let by_name: BTreeMap<_, _> =
        shared.into_iter().chain(own).map(|header| (header.name.to_lowercase(), header)).collect();
    let headers: serde_json::Value = by_name.into_values().map(|header| (header.name, header.value)).collect();
    session.send(network::SetExtraHttpHeadersParams::new(network::Headers::new(headers)))
}

pub(crate) async fn set_offline(context: &Context, offline: bool) -> OpResult {
    context.settings.lock().offline = offline;
    broadcast(context, &context.requesters(), send_offline).await
}

fn send_offline(context: &Context, _: &Tab, session: &Session) -> Sent {
    send_connectivity(session, context.settings.lock().offline)
}

#[expect(deprecated, reason = "its replacement is missing from all but the newest browsers")]
fn send_connectivity(session: &Session, offline: bool) -> Sent {
    session.send(network::EmulateNetworkConditionsParams::new(offline, 0.0, -1.0, -1.0))
}

/// Runs work of our own that needs the network, in a tab that a snippet may have set offline.
pub(crate) async fn while_online<T>(context: &Context, tab: &Tab, work: impl Future<Output = T>) -> T {
    if !context.settings.lock().offline {
        return work.await;
    }
    let _ = send_connectivity(&tab.session, false).await;
    let result = work.await;
    let _ = send_connectivity(&tab.session, true).await;
    result
}

pub(crate) async fn set_geolocation(context: &Context, position: Option<Geolocation>) -> OpResult {
    let is_on_earth = |at: Geolocation| at.latitude.abs() <= 90.0 && at.longitude.abs() <= 180.0 && at.accuracy >= 0.0;
    if !position.is_none_or(is_on_earth) {
        return Err(Failure::bad_argument("latitude runs from -90 to 90, longitude from -180 to 180, accuracy from 0"));
    }
    context.settings.lock().geolocation = position;
    broadcast(context, &context.tabs(), send_geolocation).await
}

fn send_geolocation(context: &Context, _: &Tab, session: &Session) -> Sent {
    let position = context.settings.lock().geolocation;
    session.send(emulation::SetGeolocationOverrideParams {
        latitude: position.map(|at| at.latitude),
        longitude: position.map(|at| at.longitude),
        accuracy: position.map(|at| at.accuracy),
        ..Default::default()
    })
}
