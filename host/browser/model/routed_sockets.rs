//! The WebSockets that routes have been offered or have taken.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio_util::sync::DropGuard;

use super::World;
use super::routes::SocketRoute;
use crate::protocol::Event;
use crate::protocol::network::SocketNews;

/// Stands where an exposed function has its name, and is the symbol under which the page takes orders.
pub(crate) const SOCKET_CHANNEL: &str = "wasmwright.web-socket";
pub(crate) const MAX_UNDELIVERED_BYTES: usize = 64 << 20;

pub(crate) struct RoutedSockets {
    pub by_id: Mutex<HashMap<u32, RoutedSocket>>,
    /// A permit for each byte that is on its way to a page.
    pub undelivered: Arc<Semaphore>,
}

impl Default for RoutedSockets {
    fn default() -> Self {
        Self { by_id: Mutex::default(), undelivered: Arc::new(Semaphore::new(MAX_UNDELIVERED_BYTES)) }
    }
}

/// A socket as its document knows it.
#[derive(Clone, PartialEq)]
pub(crate) struct PageSocket {
    pub world: World,
    pub number: u32,
}

impl PageSocket {
    /// Sends an `Order` of `guest-js/shared/routed-socket.ts` at once. The future ends when the page has it, or is gone.
    pub(crate) fn order(&self, order: &str) -> impl Future<Output = ()> + Send + use<> {
        let (number, order) = (self.number, Value::from(order));
        let sent = self.world.look(&format!("()=>{{globalThis[Symbol.for('{SOCKET_CHANNEL}')]({number},{order})}}"));
        async { drop(sent.await) }
    }

    pub(crate) fn connect_to_server(&self) {
        drop(self.order(r#"{"kind":"pass"}"#));
    }

    pub(crate) fn fail(&self) {
        drop(self.order(r#"{"kind":"fail"}"#));
    }
}

pub(crate) struct RoutedSocket {
    pub id: u32,
    pub in_page: PageSocket,
    /// The page's first news, which each route gets in its turn.
    pub creation: String,
    pub route: SocketRoute,
    /// Those that may match it if `route` does not, the next one last.
    pub later_routes: Vec<SocketRoute>,
    /// Ends the task that waits for its document to go.
    pub _watch: DropGuard,
}

impl RoutedSocket {
    /// False if its route has lost its handler, or the handler is too far behind.
    pub(crate) fn report(&self, news: Option<&str>) -> bool {
        let event = SocketNews { route: self.route.id, socket: self.id, news: news.map(str::to_owned) };
        self.route.deliver(Event::RoutedSocket(event), news.map_or(0, str::len))
    }
}
