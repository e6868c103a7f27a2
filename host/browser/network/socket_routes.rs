//! Carries a page's WebSockets to the routes that want them. The sockets' own logic is in the page and the guest.
//!
//! Invariant: a socket goes to its server only once every route has declined it, or when its route connects it.
//! It is broken when that route is removed or loses its handler.

use std::sync::Arc;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::browser::context::scripts::{self, BINDING_CHANNEL};
use crate::browser::context::{Context, InitScript, TabSession};
use crate::browser::injected::injected;
use crate::browser::model::Frame;
use crate::browser::model::routed_sockets::{MAX_UNDELIVERED_BYTES, PageSocket, RoutedSocket, SOCKET_CHANNEL};
use crate::browser::model::routes::RouteOwner;
use crate::protocol::Failure;
use crate::protocol::network::SocketOrder;

const MAX_SOCKETS: usize = 256;
const MAX_CREATION_BYTES: usize = 64 << 10;
/// What even an empty order costs, as a command that waits for its answer.
const MIN_ORDER_BYTES: usize = 1 << 10;

/// Whether it is the script that replaces `WebSocket`, and a route still needs it.
pub(crate) fn is_in_use(context: &Context, script: &InitScript) -> bool {
    script.exposes.as_deref() == Some(SOCKET_CHANNEL)
        && context.sink.routes.have_sockets_of(script.tab.unwrap_or(context.id))
}

/// Replaces `WebSocket` in each tab and context that has a route for sockets.
pub(super) async fn install_where_needed(context: &Context) -> Result<(), Failure> {
    for context in context.contexts() {
        for tab in context.tabs().into_iter().map(Some).chain([None]) {
            let page = tab.as_ref().map(|tab| tab.id);
            let is_it = |script: &InitScript| script.tab == page && script.exposes.as_deref() == Some(SOCKET_CHANNEL);
            let is_installed = context.settings.lock().scripts.iter().any(is_it);
            if !is_installed && context.sink.routes.have_sockets_of(page.unwrap_or(context.id)) {
                let source = format!("({})('{BINDING_CHANNEL}','{SOCKET_CHANNEL}')", injected!("web-socket"));
                scripts::add(&context, tab.as_deref(), source, Some(SOCKET_CHANNEL.into())).await?;
            }
        }
    }
    Ok(())
}

/// Takes what a page says of its socket. Empty news says that the socket is finished.
pub(crate) fn heard(source: &TabSession, in_page: PageSocket, news: &str) {
    let context = &source.context;
    let known = {
        let sockets = context.sink.routes.sockets.by_id.lock();
        let socket = sockets.values().find(|socket| socket.in_page == in_page);
        socket.map(|socket| (socket.id, !news.is_empty() && socket.report(Some(news))))
    };
    match known {
        Some((_, true)) => {}
        Some((id, false)) => end(context, id),
        None if news.is_empty() => {}
        None => {
            if admit(source, &in_page, news).is_none() {
                in_page.fail();
            }
        }
    }
}

fn admit(TabSession { context, tab, .. }: &TabSession, in_page: &PageSocket, creation: &str) -> Option<()> {
    #[derive(Deserialize)]
    struct Creation {
        url: String,
    }
    let Creation { url } = serde_json::from_str(creation).ok()?;
    let routes = &context.sink.routes;
    let mut later_routes = routes.for_socket(context.sink.owners(tab.id), &url);
    let Some(route) = later_routes.pop() else {
        in_page.connect_to_server();
        return Some(());
    };
    if creation.len() > MAX_CREATION_BYTES || routes.sockets.by_id.lock().len() >= MAX_SOCKETS {
        context.notices.push(format!(
            "a WebSocket was refused: routes can hold {MAX_SOCKETS} at once, each with a URL of up to {} KiB",
            MAX_CREATION_BYTES >> 10
        ));
        return None;
    }
    let (id, ended) = (context.ids.next(), CancellationToken::new());
    let (in_page, creation) = (in_page.clone(), creation.to_owned());
    let frame = Frame { tab: tab.clone(), id: in_page.world.frame_id() };
    let world = Some(in_page.world.clone());
    offer(context, RoutedSocket { id, in_page, creation, route, later_routes, _watch: ended.clone().drop_guard() });

    let watcher = context.clone();
    context.spawn(async move {
        tokio::select! {
            () = ended.cancelled() => {}
            _ = frame.wait_for(|frame| (frame.main_world != world).then_some(())) => end(&watcher, id),
        }
    });
    Some(())
}

fn offer(context: &Context, socket: RoutedSocket) {
    let mut sockets = context.sink.routes.sockets.by_id.lock();
    if socket.report(Some(&socket.creation)) {
        sockets.insert(socket.id, socket);
    } else {
        socket.in_page.fail();
    }
}

fn close(socket: &RoutedSocket) {
    socket.in_page.fail();
    socket.report(None);
}

fn end(context: &Context, id: u32) {
    let socket = context.sink.routes.sockets.by_id.lock().remove(&id);
    socket.iter().for_each(close);
}

/// Breaks the sockets whose route has been removed, or has lost its handler.
pub(super) fn end_orphans(context: &Context) {
    let routes = &context.sink.routes;
    let mut sockets = routes.sockets.by_id.lock();
    sockets.extract_if(|_, socket| !routes.is_served(&socket.route)).for_each(|(_, socket)| close(&socket));
}

fn take(context: &Context, owner: &Arc<RouteOwner>, id: u32) -> Option<RoutedSocket> {
    let mut sockets = context.sink.routes.sockets.by_id.lock();
    sockets.get(&id).filter(|socket| socket.route.is_of(owner))?;
    sockets.remove(&id)
}

pub(super) fn give_up(context: &Context, owner: &Arc<RouteOwner>, id: u32) {
    take(context, owner, id).iter().for_each(close);
}

/// Offers the socket to its next route, or lets it go to its server after the last.
pub(super) fn pass_on(context: &Context, owner: &Arc<RouteOwner>, id: u32) {
    let Some(mut socket) = take(context, owner, id) else { return };
    match socket.later_routes.pop() {
        Some(route) => offer(context, RoutedSocket { route, ..socket }),
        None => socket.in_page.connect_to_server(),
    }
}

/// As in Playwright, an order for a socket that has ended does nothing.
pub(super) fn tell(context: &Context, owner: &Arc<RouteOwner>, order: SocketOrder) -> Result<(), Failure> {
    let SocketOrder { socket: id, order } = order;
    let sockets = &context.sink.routes.sockets;
    let in_page = {
        let by_id = sockets.by_id.lock();
        by_id.get(&id).filter(|socket| socket.route.is_of(owner)).map(|socket| socket.in_page.clone())
    };
    let Some(in_page) = in_page else { return Ok(()) };
    let bytes = u32::try_from(order.len().max(MIN_ORDER_BYTES)).unwrap_or(u32::MAX);
    let room = sockets.undelivered.clone().try_acquire_many_owned(bytes).map_err(|_| {
        Failure::policy(format!(
            "messages on their way to pages are limited to {} MiB; send smaller ones, or wait between them",
            MAX_UNDELIVERED_BYTES >> 20
        ))
    })?;
    let delivered = in_page.order(&order);
    context.spawn(async move {
        delivered.await;
        drop(room);
    });
    Ok(())
}
