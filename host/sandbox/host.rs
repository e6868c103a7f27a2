//! What a running snippet can reach: one method for each import that is not pure.
//!
//! Every argument comes from the snippet and may be anything. The methods run inside the caller's tokio
//! context, perhaps on a worker, and must return at once; slow work belongs in the futures.

use futures_util::future::BoxFuture;

use crate::protocol::context::{BrowserOrigin, ContextInfo, TabInfo, WorkerInfo};
use crate::protocol::network::{Exchange, RequestId, RouteChange};
use crate::protocol::page::FrameInfo;
use crate::protocol::session::{FileOperation, FunctionCall, LogLevel};
use crate::protocol::{
    BrowserOperation, Event, EventKind, Failure, FrameId, Millis, OpResult, OwnerId, PageId, Site, model,
};

/// Work that a snippet submitted.
#[derive(Debug)]
pub(crate) enum Operation {
    Browser { operation: BrowserOperation, timeout: Millis },
    Model(model::Operation),
    Display(Vec<u8>),
    CallFunction(FunctionCall),
    File(FileOperation),
    Totp(String),
}

pub(crate) trait Host: Send + Sync {
    /// The sandbox first polls these futures in the order submitted, and drops them when the call ends.
    fn start(&self, operation: Operation, site: &Site) -> BoxFuture<'static, OpResult>;

    fn listen(&self, kind: EventKind, owner: OwnerId, enabled: bool);
    fn change_routes(&self, change: RouteChange) -> Result<(), Failure>;
    fn try_event(&self) -> Option<Event>;
    /// Resolves once `try_event` may have something. It is dropped and made anew for each wait.
    fn event_ready(&self) -> BoxFuture<'_, ()>;

    fn contexts(&self) -> Vec<ContextInfo>;
    fn tabs(&self) -> Vec<TabInfo>;
    fn frames(&self, page: PageId) -> Vec<FrameInfo>;
    fn frame_info(&self, frame: FrameId) -> Option<FrameInfo>;
    fn workers(&self, owner: OwnerId) -> BoxFuture<'_, Vec<WorkerInfo>>;
    fn origin(&self) -> Option<BrowserOrigin>;
    fn lookup(&self, request: RequestId) -> Option<Exchange>;
    fn intl(&self, request: String) -> BoxFuture<'_, Result<String, Failure>>;

    /// False once the call's logs are full.
    fn log(&self, level: LogLevel, text: String) -> bool;
    fn notice(&self, text: String);
    /// A JSON object; `{}` at first.
    fn load_state(&self) -> String;
    fn store_state(&self, state: String) -> Result<(), Failure>;
}
