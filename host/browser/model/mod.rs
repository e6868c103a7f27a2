//! What the host knows of a browser's tabs, frames, worlds and requests.
//!
//! The folders above apply the browser's events to this state, and serve operations from it.

mod devices;
mod documents;
mod frame;
mod frame_tree;
mod handles;
pub(crate) mod har;
mod history;
mod ids;
pub(crate) mod in_flight;
mod listeners;
mod probe;
pub(crate) mod requests;
pub(crate) mod routed_sockets;
pub(crate) mod routes;
pub(crate) mod schemes;
mod sink;
mod tab;
mod webmcp;
mod workers;
mod world;

pub(crate) use devices::{Devices, InputTurn, Key, MouseState};
pub(crate) use documents::{Documents, LastSnapshot};
pub(crate) use frame::{Frame, ISOLATED_WORLD};
pub(crate) use frame_tree::{FrameState, FrameTree, Pending};
pub(crate) use handles::Handles;
pub(crate) use history::{History, MAX_KEPT_TEXT_BYTES};
pub(crate) use ids::Ids;
pub(crate) use listeners::Listeners;
pub(crate) use probe::Probe;
pub(crate) use requests::NetworkLog;
pub(crate) use sink::{BindingCaller, EventSink};
pub(crate) use tab::{NewTab, OpenDialog, Tab, TabEnd, TabState, Target};
pub(crate) use webmcp::{WebMcpTool, WebMcpTools};
pub(crate) use workers::{Worker, Workers};
pub(crate) use world::{
    CALL_GROUP, CallError, Exception, RemoteObject, Returns, World, in_microtask, object_argument, value_argument,
    without_stack,
};
