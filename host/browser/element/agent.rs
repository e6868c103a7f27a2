//! Calls the element agent of one document, and loads its larger parts when it asks for them.

use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::protocol::{Answer, Need};
use super::retry::Halt;
use super::{ElementScope, listeners};
use crate::browser::context::Context;
use crate::browser::injected::injected;
use crate::browser::model::{CALL_GROUP, CallError, Frame, RemoteObject, World, in_microtask, value_argument};
use crate::cdp::runtime::{
    CallFunctionOnParams, ReleaseObjectParams, RemoteObjectId, SerializationOptions, SerializationOptionsSerialization,
};
use crate::protocol::Failure;

const SERVE: &str = "this.serve(...arguments)";

#[derive(Clone)]
pub(super) struct Agent {
    context: Arc<Context>,
    pub frame: Frame,
    pub world: World,
    object_id: String,
}

/// A node that came with a reply.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Node {
    pub backend_node_id: i64,
    node_type: u8,
    /// The browser's id of the frame that this element holds.
    frame_id: Option<String>,
}

impl Node {
    pub(super) fn is_document(&self) -> bool {
        self.node_type == 9
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reply<T> {
    pub answer: Answer<T>,
    #[serde(default)]
    pub matches: usize,
    /// Given when the last node is worth searching for closed shadow roots.
    pub known_closed_roots: Option<usize>,
    #[serde(skip)]
    pub nodes: Vec<Node>,
}

/// Deep serialization names the nodes of a reply at once, where references would each need a round trip more.
#[derive(Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "lowercase")]
enum Serialized {
    String(String),
    Node(Node),
    Array(Vec<Serialized>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Returned {
    deep_serialized_value: Serialized,
    object_id: Option<String>,
}

#[derive(Deserialize)]
struct Called {
    result: Returned,
}

fn unreadable() -> Failure {
    Failure::other("the page's answer could not be read")
}

impl Agent {
    pub(super) async fn of(scope: &ElementScope, frame: &Frame) -> Result<Self, CallError> {
        let world = frame.isolated_world().await?;
        let object_id = world.library("element", injected!("element")).await?;
        Ok(Self { context: scope.call.context.clone(), frame: frame.clone(), world, object_id })
    }

    /// The frame that `node` holds, once the browser has told us of it.
    pub(super) fn child_frame(&self, node: &Node) -> Option<Frame> {
        let child = self.frame.tab.frame_by_cdp_id(node.frame_id.as_deref()?)?;
        (child.id != self.frame.id).then_some(child)
    }

    fn command(&self, method: &str, argument: &impl Serialize, nodes: &[RemoteObject]) -> CallFunctionOnParams {
        let plain = [value_argument(method), value_argument(serde_json::to_value(argument).unwrap_or_default())];
        CallFunctionOnParams {
            object_id: Some(RemoteObjectId::new(&self.object_id)),
            arguments: Some(plain.into_iter().chain(nodes.iter().map(RemoteObject::argument)).collect()),
            await_promise: Some(true),
            object_group: Some(CALL_GROUP.into()),
            serialization_options: Some(SerializationOptions::new(SerializationOptionsSerialization::Deep)),
            ..CallFunctionOnParams::new(in_microtask(SERVE))
        }
    }

    /// For when nothing depends on the answer. Safe to call from `Drop`.
    pub(super) fn tell(&self, method: &str, argument: &impl Serialize, nodes: &[RemoteObject]) {
        self.world.session().fire(self.command(method, argument, nodes));
    }

    /// Calls a method that needs nothing supplied.
    pub(super) async fn call_once<T: DeserializeOwned>(
        &self,
        method: &str,
        argument: &(impl Serialize + Sync),
    ) -> Result<Answer<T>, CallError> {
        Ok(self.exchange(self.command(method, argument, &[])).await?.answer)
    }

    async fn exchange<T: DeserializeOwned>(&self, command: CallFunctionOnParams) -> Result<Reply<T>, CallError> {
        let Called { result } = self.world.session().ask(command).await?;
        if let Some(object_id) = result.object_id {
            self.world.session().fire(ReleaseObjectParams::new(object_id));
        }
        let mut items = match result.deep_serialized_value {
            Serialized::Array(items) => items.into_iter(),
            single => vec![single].into_iter(),
        };
        let Some(Serialized::String(json)) = items.next() else { return Err(unreadable().into()) };
        let mut reply: Reply<T> = serde_json::from_str(&json).map_err(|_| unreadable())?;
        reply.nodes =
            items.filter_map(|item| if let Serialized::Node(node) = item { Some(node) } else { None }).collect();
        Ok(reply)
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        argument: &(impl Serialize + Sync),
        nodes: &[RemoteObject],
    ) -> Result<Reply<T>, CallError> {
        let mut supplied = Vec::new();
        loop {
            let mut reply: Reply<T> = self.exchange(self.command(method, argument, nodes)).await?;
            let need = match reply.answer {
                Answer::Need(need) if need != Need::Probe && !supplied.contains(&need) => need,
                _ => return Ok(reply),
            };
            let named = std::mem::take(&mut reply.nodes);
            drop(reply);
            self.supply(need, &named).await?;
            supplied.push(need);
        }
    }

    async fn supply(&self, need: Need, nodes: &[Node]) -> Result<(), CallError> {
        match need {
            Need::Engine => self.world.library("engine", injected!("engine")).await.map(drop),
            Need::Markdown => self.world.library("markdown", injected!("markdown")).await.map(drop),
            Need::Ordinal => {
                let ordinal = self.context.documents.enrol(self.frame.id);
                self.call_once::<IgnoredAny>("setOrdinal", &ordinal).await.map(drop)
            }
            Need::Listeners => listeners::hand_in(self, nodes).await,
            Need::Probe => Ok(()),
        }
    }

    /// Calls a method that works within this document.
    pub(super) async fn value<T: DeserializeOwned>(
        &self,
        method: &str,
        argument: &(impl Serialize + Sync),
        nodes: &[RemoteObject],
    ) -> Result<T, Halt> {
        self.conclude(self.call(method, argument, nodes).await?.answer)
    }

    pub(super) fn conclude<T>(&self, answer: Answer<T>) -> Result<T, Halt> {
        match answer {
            Answer::Done(value) => Ok(value),
            Answer::Missing => Err(Halt::Missing),
            Answer::Wait(reason) => Err(Halt::NotReady(reason)),
            Answer::Settle(reason) => Err(Halt::Unsettled(reason, self.frame.clone())),
            Answer::Gone(message) => Err(Halt::Gone(message)),
            Answer::Fail(message) => Err(Failure::other(message).into()),
            Answer::Refuse(message) => Err(Failure::policy(message).into()),
            Answer::Enter { .. } | Answer::Jump { .. } | Answer::Need(_) => Err(unreadable().into()),
        }
    }
}
