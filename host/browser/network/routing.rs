//! Takes a paused request from route to route, whichever calls set them.
//!
//! Invariant: routes fail closed. A request whose handler failed, or is gone, is aborted unless `unrouteAll` came first.

use std::sync::Arc;

use super::routes::{continuation, sync_interception};
use super::{route_headers, socket_routes};
use crate::browser::context::Context;
use crate::browser::model::requests::{Paused, Record};
use crate::browser::model::routes::{Offer, RouteOwner, Turn};
use crate::cdp::fetch;
use crate::cdp::network::ErrorReason;
use crate::protocol::network::{RequestInfo, RouteChange, RouteFailure, RouteFallback};
use crate::protocol::{Failure, OpResult, Outcome};

pub(crate) fn change(context: &Context, owner: &Arc<RouteOwner>, change: RouteChange) -> Result<(), Failure> {
    let routes = &context.sink.routes;
    match change {
        RouteChange::Add(route) => {
            if !context.owner_ids().contains(&route.place) {
                return Err(Failure::other("the tab has been closed, or its context"));
            }
            forget_closed_tabs(context);
            routes.add(owner, route)?;
        }
        RouteChange::Remove(id) => routes.remove(owner, id),
        RouteChange::RemoveEarlier(selection) => {
            routes.remove_earlier(owner, &selection);
            if selection.pattern.is_none() {
                for_each_paused(context, |record| {
                    let offer = record.paused.as_mut()?.routing.offer.as_mut()?;
                    offer.is_unrouted |= offer.place == selection.place;
                    Some(())
                });
            }
        }
        RouteChange::FallBack(fallback) => return fall_back(context, owner, fallback),
        RouteChange::TellSocket(order) => return socket_routes::tell(context, owner, order),
        RouteChange::PassSocket(socket) => socket_routes::pass_on(context, owner, socket),
        RouteChange::BreakSocket(socket) => socket_routes::give_up(context, owner, socket),
        RouteChange::GiveUp(RouteFailure { request, reason }) => {
            let Ok(tab) = super::owner(context, request) else { return Ok(()) };
            tab.update(|state| give_up(context, owner, state.network.get_mut(request)?, Some(&reason)));
        }
    }
    socket_routes::end_orphans(context);
    context.all_requesters().iter().for_each(|tab| sync_interception(context, tab));
    Ok(())
}

/// The routes of a browser that has ended stay listed, so that their loss can be reported.
pub(crate) fn forget_closed_tabs(context: &Context) {
    let open = context.owner_ids();
    if context.browser.ending().is_none() {
        context.sink.routes.keep_those_of(&open);
    }
}

/// Offers again what the call left unanswered, this time to its parked instance.
pub(crate) fn park(context: &Context, owner: &Arc<RouteOwner>) {
    context.sink.routes.park(owner);
    for_each_paused(context, |record| {
        let routing = &mut record.paused.as_mut()?.routing;
        routing.offer_to(owner).filter(|offer| !offer.is_with_parked)?;
        routing.withdraw();
        offer(context, record)
    });
}

pub(crate) fn end_handlers(context: &Context, owner: &Arc<RouteOwner>) {
    if context.sink.routes.end(owner) {
        for_each_paused(context, |record| give_up(context, owner, record, None));
        socket_routes::end_orphans(context);
    }
}

pub(super) async fn wait_for_unrouted(context: &Context) -> OpResult {
    let is_awaited =
        |paused: &Paused| paused.routing.offer.as_ref().is_some_and(|offer| offer.is_unrouted && offer.is_with_parked);
    for tab in context.all_requesters() {
        // A tab that has closed holds no request.
        tab.wait_for(|state| (!state.network.paused().any(is_awaited)).then_some(())).await.ok();
    }
    Ok(Outcome::Done)
}

fn for_each_paused(context: &Context, visit: impl Fn(&mut Record) -> Option<()>) {
    for tab in context.all_requesters() {
        tab.update(|state| state.network.paused_records().for_each(|record| _ = visit(record)));
    }
}

/// Gives the request to its next route, or sends it on after the last.
pub(super) fn offer(context: &Context, record: &mut Record) -> Option<()> {
    if let Some(allowance) = preflight_allowance(&record.request) {
        let Paused { session, fetch_id, .. } = record.paused.take()?;
        session.fire(fetch::FulfillRequestParams { request_id: fetch_id.into(), ..allowance });
        return Some(());
    }
    let places = context.sink.owners(record.request.page);
    match context.sink.routes.offer(places, &record.request, &mut record.paused.as_mut()?.routing) {
        Turn::Offered => {}
        Turn::Refused => record.paused.take()?.refuse(),
        Turn::Unclaimed => {
            let mut paused = record.paused.take()?;
            match paused.routing.overrides.take().map(|overrides| continuation(context, overrides)) {
                None => paused.proceed(),
                Some(Ok(command)) => {
                    let command = route_headers::complete(record, command);
                    paused.session.fire(fetch::ContinueRequestParams { request_id: paused.fetch_id.into(), ..command });
                }
                Some(Err(_)) => paused.refuse(),
            }
        }
    }
    Some(())
}

/// Handlers never see a CORS preflight, so it is allowed for them: the request that follows may be made up.
fn preflight_allowance(request: &RequestInfo) -> Option<fetch::FulfillRequestParams> {
    let header = |name: &str| {
        request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value.as_str())
    };
    let method = header("access-control-request-method").filter(|_| request.method == "OPTIONS")?;
    let allowed = [
        ("origin", header("origin").unwrap_or("*")),
        ("methods", method),
        ("headers", header("access-control-request-headers").unwrap_or("*")),
        ("credentials", "true"),
    ];
    let headers = allowed.map(|(name, value)| fetch::HeaderEntry::new(format!("access-control-allow-{name}"), value));
    Some(fetch::FulfillRequestParams {
        response_headers: Some(headers.into()),
        body: Some(String::new().into()),
        ..fetch::FulfillRequestParams::new(String::new(), 204)
    })
}

fn fall_back(context: &Context, owner: &Arc<RouteOwner>, fallback: RouteFallback) -> Result<(), Failure> {
    let RouteFallback { request, overrides } = fallback;
    // Checked now, while a handler can still be told.
    continuation(context, overrides.clone())?;
    let Ok(tab) = super::owner(context, request) else { return Ok(()) };
    tab.update(|state| {
        let routing = &mut state.network.get_mut(request)?.paused.as_mut()?.routing;
        routing.offer_to(owner)?;
        let before = routing.override_bytes();
        routing.overrides = Some(overrides);
        let added = routing.override_bytes().saturating_sub(before);
        state.network.charge(request, added);
        offer(context, state.network.get_mut(request)?)
    });
    sync_interception(context, &tab);
    Ok(())
}

fn give_up(context: &Context, owner: &Arc<RouteOwner>, record: &mut Record, reason: Option<&str>) -> Option<()> {
    let Paused { routing, is_copied, .. } = record.paused.as_ref()?;
    let Offer { is_unrouted, .. } = routing.offer_to(owner)?;
    let RequestInfo { method, url, .. } = &record.request;
    // A request that can change something is never sent twice.
    if *is_unrouted && (!is_copied || matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS")) {
        return offer(context, record);
    }
    let fate = if *is_copied { "its copy may have reached the server" } else { "it was not sent" };
    reason.into_iter().for_each(|reason| context.notices.push(reason));
    context
        .notices
        .push(format!("a request that its route handler did not answer was aborted ({fate}): {method} {url}"));
    // With any other reason, a form's page would give way to an error page.
    record.paused.take()?.fail(ErrorReason::Aborted);
    Some(())
}
