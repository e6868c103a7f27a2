//! The routes of a browser's tabs and contexts, and whose turn it is to see a paused request.
//!
//! The handlers live in the instances of the calls that set them. The order is kept here, since it spans those.
//! A tab's state may be locked while the table is used, but never the other way round.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use regex::bytes::{Regex, RegexBuilder};
use tokio::sync::{Notify, oneshot};

use super::Listeners;
use super::har::{Har, HarRoom};
use super::requests::{Paused, header_bytes, request_bytes};
use super::routed_sockets::RoutedSockets;
use crate::protocol::network::{NewRoute, Overrides, RequestInfo, RouteId, RouteOffer, RouteSelection};
use crate::protocol::{Event, Failure, Notices, OwnerId};

const MAX_ROUTES: usize = 1_000;
const MAX_OWNERS: usize = 16;
const MAX_PATTERN_BYTES: usize = 8 << 10;
const MAX_COMPILED_FILTER_BYTES: usize = 32 << 10;
/// Filters run on the task that reads the browser. Past this many bytes of URL for all routes, only the guest matches.
const MAX_FILTERED_BYTES: usize = 256 << 10;

/// One call's instance, as the holder of handlers.
pub(crate) struct RouteOwner {
    stage: Mutex<Stage>,
    /// During the call, offers keep their place among its other events.
    call_events: Weak<Listeners>,
    /// Also has the news of its sockets during the call, so that none is lost as the call ends.
    pub parked_events: Listeners,
    pub hars: Mutex<HashMap<RouteId, Arc<Har>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    InCall,
    Resting,
    Awake,
    Ended,
}

impl RouteOwner {
    pub(crate) fn new(call_events: &Arc<Listeners>, notices: Notices) -> Arc<Self> {
        let (stage, call_events) = (Mutex::new(Stage::InCall), Arc::downgrade(call_events));
        Arc::new(Self { stage, call_events, parked_events: Listeners::new(notices), hars: Mutex::default() })
    }

    fn stage(&self) -> Stage {
        *self.stage.lock()
    }
}

struct Route {
    serial: u64,
    owner: Arc<RouteOwner>,
    id: RouteId,
    /// The tab or context that it is set on.
    place: OwnerId,
    pattern: String,
    filter: Option<Regex>,
    is_for_sockets: bool,
}

impl Drop for Route {
    fn drop(&mut self) {
        self.owner.hars.lock().remove(&self.id);
    }
}

impl Route {
    fn may_match(&self, url: &str, all_routes: usize) -> bool {
        url.len() * all_routes > MAX_FILTERED_BYTES
            || self.filter.as_ref().is_none_or(|filter| filter.is_match(url.as_bytes()))
    }

    fn is_of(&self, owner: &Arc<RouteOwner>) -> bool {
        Arc::ptr_eq(&self.owner, owner)
    }
}

/// A route that a WebSocket is offered to. It may have been removed since.
pub(crate) struct SocketRoute {
    serial: u64,
    owner: Arc<RouteOwner>,
    pub id: RouteId,
}

impl SocketRoute {
    pub(crate) fn is_of(&self, owner: &Arc<RouteOwner>) -> bool {
        Arc::ptr_eq(&self.owner, owner)
    }

    pub(super) fn deliver(&self, event: Event, bytes: usize) -> bool {
        self.owner.stage() != Stage::Ended && self.owner.parked_events.push(event, bytes)
    }
}

/// How far a paused request has come.
#[derive(Default)]
pub(crate) struct Routing {
    pub offer: Option<Offer>,
    pub overrides: Option<Overrides>,
    /// The serials of the routes that have had their turn.
    passed: HashSet<u64>,
}

pub(crate) struct Offer {
    owner: Arc<RouteOwner>,
    serial: u64,
    pub place: OwnerId,
    pub is_with_parked: bool,
    /// `unrouteAll` has removed the route since.
    pub is_unrouted: bool,
}

impl Routing {
    pub(crate) fn offer_to(&self, owner: &Arc<RouteOwner>) -> Option<&Offer> {
        self.offer.as_ref().filter(|offer| Arc::ptr_eq(&offer.owner, owner))
    }

    /// Gives the latest route its turn back.
    pub(crate) fn withdraw(&mut self) {
        if let Some(offer) = self.offer.take() {
            self.passed.remove(&offer.serial);
        }
    }

    pub(crate) fn override_bytes(&self) -> usize {
        self.overrides.as_ref().map_or(0, |Overrides { url, method, headers, post_data }| {
            [url, method].into_iter().flatten().map(String::len).sum::<usize>()
                + headers.as_deref().map_or(0, header_bytes)
                + post_data.as_ref().map_or(0, Vec::len)
        })
    }
}

pub(crate) enum Turn {
    Offered,
    /// No route is left for it.
    Unclaimed,
    /// Its route has lost its handler, or the handler is too far behind.
    Refused,
}

#[derive(Default)]
pub(crate) struct Routes {
    table: Mutex<Table>,
    changed: Notify,
    /// May be locked before the table, but not after it.
    pub sockets: RoutedSockets,
    pub har_room: HarRoom,
    /// The answers that wait for a request to follow their redirect, by its id in the `Fetch` domain.
    pub redirects: Mutex<HashMap<String, oneshot::Sender<Paused>>>,
}

#[derive(Default)]
struct Table {
    /// Oldest first.
    routes: Vec<Route>,
    /// Those that have set a route, and have not ended.
    owners: Vec<Arc<RouteOwner>>,
    last_serial: u64,
}

fn shortened(pattern: &str) -> &str {
    &pattern[..pattern.floor_char_boundary(MAX_PATTERN_BYTES)]
}

fn compile(filter: String) -> Option<Regex> {
    let filter = Some(filter).filter(|filter| filter.len() <= MAX_PATTERN_BYTES)?;
    let limit = MAX_COMPILED_FILTER_BYTES;
    RegexBuilder::new(&filter).unicode(false).size_limit(limit).dfa_size_limit(limit).build().ok()
}

impl Routes {
    pub(crate) fn is_empty(&self) -> bool {
        self.table.lock().routes.is_empty()
    }

    pub(crate) fn cover(&self, places: [OwnerId; 2]) -> bool {
        self.table.lock().routes.iter().any(|route| !route.is_for_sockets && places.contains(&route.place))
    }

    pub(crate) fn have_sockets_of(&self, place: OwnerId) -> bool {
        self.table.lock().routes.iter().any(|route| route.is_for_sockets && route.place == place)
    }

    /// Those that may match a WebSocket. The last has the first turn.
    pub(crate) fn for_socket(&self, places: [OwnerId; 2], url: &str) -> Vec<SocketRoute> {
        let table = self.table.lock();
        let routes = &table.routes;
        (places.into_iter().rev())
            .flat_map(|place| routes.iter().filter(move |route| route.is_for_sockets && route.place == place))
            .filter(|route| route.may_match(url, routes.len()))
            .map(|route| SocketRoute { serial: route.serial, owner: route.owner.clone(), id: route.id })
            .collect()
    }

    /// Whether it is still set, and has its handler.
    pub(crate) fn is_served(&self, route: &SocketRoute) -> bool {
        route.owner.stage() != Stage::Ended && self.table.lock().routes.iter().any(|set| set.serial == route.serial)
    }

    pub(crate) fn add(&self, owner: &Arc<RouteOwner>, new: NewRoute) -> Result<(), Failure> {
        let NewRoute { id, place, pattern, is_function, is_for_sockets, filter } = new;
        let (pattern, filter) = (shortened(&pattern).to_owned(), filter.and_then(compile));
        let is_same =
            |route: &Route| route.place == place && route.pattern == pattern && route.is_for_sockets == is_for_sockets;
        let stays = |route: &Route| is_function || route.is_of(owner) || !is_same(route);

        let mut table = self.table.lock();
        if table.routes.iter().filter(|route| stays(route)).count() >= MAX_ROUTES {
            return Err(Failure::policy(format!("{MAX_ROUTES} routes are the limit; unroute some first")));
        }
        if !table.owners.iter().any(|known| Arc::ptr_eq(known, owner)) {
            let has_route = |other| table.routes.iter().any(|route| route.is_of(other) && stays(route));
            let parked = table.owners.iter().filter(|other| other.stage() == Stage::Awake || has_route(*other)).count();
            if parked >= MAX_OWNERS {
                return Err(Failure::policy(format!(
                    "the routes of {MAX_OWNERS} earlier calls are still set, which is the limit; remove some with \
                     unroute(pattern) or unrouteAll(), and set several routes in one call"
                )));
            }
            table.owners.push(owner.clone());
        }
        table.routes.retain(stays);
        table.last_serial += 1;
        let serial = table.last_serial;
        table.routes.push(Route { serial, owner: owner.clone(), id, place, pattern, filter, is_for_sockets });
        self.changed.notify_waiters();
        Ok(())
    }

    fn remove_where(&self, is_chosen: impl Fn(&Route) -> bool) {
        if self.table.lock().routes.extract_if(.., |route| is_chosen(route)).count() > 0 {
            self.changed.notify_waiters();
        }
    }

    pub(crate) fn remove(&self, owner: &Arc<RouteOwner>, id: RouteId) {
        self.remove_where(|route| route.is_of(owner) && route.id == id);
    }

    pub(crate) fn remove_earlier(&self, caller: &Arc<RouteOwner>, RouteSelection { place, pattern }: &RouteSelection) {
        let has_pattern = |route: &Route| pattern.as_deref().is_none_or(|pattern| route.pattern == shortened(pattern));
        self.remove_where(|route| !route.is_of(caller) && route.place == *place && has_pattern(route));
    }

    pub(crate) fn keep_those_of(&self, open_places: &[OwnerId]) {
        self.remove_where(|route| !open_places.contains(&route.place));
    }

    /// Hands the request to the next route that may match it: in the order of `places`, and the newest first.
    pub(crate) fn offer(&self, places: [OwnerId; 2], request: &RequestInfo, routing: &mut Routing) -> Turn {
        let bytes = request_bytes(request) + routing.override_bytes();
        let url = routing.overrides.as_ref().and_then(|overrides| overrides.url.as_ref()).unwrap_or(&request.url);
        let table = self.table.lock();
        let may_match = |route: &Route| !route.is_for_sockets && route.may_match(url, table.routes.len());
        let routes = &table.routes;
        let mut candidates =
            places.into_iter().flat_map(|place| routes.iter().rev().filter(move |route| route.place == place));
        let next = candidates.find(|route| routing.passed.insert(route.serial) && may_match(route));
        let Some(Route { serial, owner, id, place, .. }) = next else { return Turn::Unclaimed };

        let event =
            Event::Route(RouteOffer { route: *id, request: request.clone(), overrides: routing.overrides.clone() });
        let stage = owner.stage();
        let is_queued = match stage {
            Stage::InCall => owner.call_events.upgrade().is_some_and(|events| events.push(event, bytes)),
            Stage::Resting | Stage::Awake => owner.parked_events.push(event, bytes),
            Stage::Ended => false,
        };
        let is_with_parked = stage != Stage::InCall;
        routing.offer =
            Some(Offer { owner: owner.clone(), serial: *serial, place: *place, is_with_parked, is_unrouted: false });
        if is_queued { Turn::Offered } else { Turn::Refused }
    }

    pub(crate) fn park(&self, owner: &RouteOwner) {
        *owner.stage.lock() = Stage::Resting;
    }

    /// Waits for an offer to a parked owner. False once it has no route left, so that none can come.
    pub(crate) async fn next_offer(&self, owner: &Arc<RouteOwner>) -> bool {
        loop {
            let changed = self.changed.notified();
            {
                // Offers are made under this lock, so none slips in between the two checks.
                let table = self.table.lock();
                let has_offer = !owner.parked_events.is_empty();
                *owner.stage.lock() = if has_offer { Stage::Awake } else { Stage::Resting };
                if has_offer || !table.routes.iter().any(|route| route.is_of(owner)) {
                    return has_offer;
                }
            }
            tokio::select! {
                () = changed => {}
                () = owner.parked_events.ready() => {}
            }
        }
    }

    /// False if the owner never set a route.
    pub(crate) fn end(&self, owner: &Arc<RouteOwner>) -> bool {
        let mut table = self.table.lock();
        *owner.stage.lock() = Stage::Ended;
        while owner.parked_events.pop().is_some() {}
        table.owners.extract_if(.., |known| Arc::ptr_eq(known, owner)).count() > 0
    }

    /// The place and pattern of the newest route that has lost its handler, and the number of such routes.
    pub(crate) fn lost(&self) -> Option<(OwnerId, String, usize)> {
        let table = self.table.lock();
        let mut lost = table.routes.iter().rev().filter(|route| route.owner.stage() == Stage::Ended);
        let newest = lost.next()?;
        Some((newest.place, newest.pattern.clone(), 1 + lost.count()))
    }
}
