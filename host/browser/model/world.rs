//! One JavaScript world of one document: the page's own, or our isolated one that the page cannot touch.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::cdp::runtime::{CallArgument, CallFunctionOnParams, EvaluateParams, ExecutionContextId, RemoteObjectId};
use crate::cdp::{self, Reply, Session, dom};
use crate::protocol::{Failure, FrameId};

/// Objects in this group are released when the call ends.
pub(crate) const CALL_GROUP: &str = "wasmwright-call";
const MAX_THROWN_BYTES: usize = 8 << 10;

/// How Chromium says that a document went away under a command.
const CONTEXT_LOST: [&str; 5] = [
    "Execution context was destroyed",
    "Cannot find context with specified id",
    "uniqueContextId not found",
    "Inspected target navigated or closed",
    "Session with given id not found",
];

#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    /// The document is gone; the frame's next one may do.
    #[error("Execution context was destroyed, most likely because of a navigation")]
    ContextLost,
    /// What the script threw, such as `TypeError: x is not a function`.
    #[error("{0}")]
    Thrown(String),
    #[error("{}", .0.message)]
    Failed(Failure),
}

impl From<cdp::Error> for CallError {
    fn from(error: cdp::Error) -> Self {
        match &error {
            cdp::Error::FrameMoved => Self::ContextLost,
            cdp::Error::Refused(cause) if CONTEXT_LOST.iter().any(|sign| cause.contains(sign)) => Self::ContextLost,
            _ => Self::Failed(error.into()),
        }
    }
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Failed(failure) => failure,
            other => Failure::other(other.to_string()),
        }
    }
}

/// A value in the page: a primitive, a copy, or a reference.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct RemoteObject {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub value: Value,
    pub unserializable_value: Option<String>,
    pub description: Option<String>,
    pub object_id: Option<String>,
}

impl RemoteObject {
    pub(crate) fn is_node(&self) -> bool {
        self.subtype.as_deref() == Some("node")
    }

    /// This value, to pass back into its own world.
    pub(crate) fn argument(&self) -> CallArgument {
        match (&self.object_id, &self.unserializable_value) {
            (Some(id), _) => object_argument(id),
            (None, Some(text)) => {
                CallArgument { unserializable_value: Some(text.clone().into()), ..Default::default() }
            }
            (None, None) if self.kind == "undefined" => CallArgument::default(),
            (None, None) => value_argument(self.value.clone()),
        }
    }

    /// Roughly what `String(value)` gives.
    pub(crate) fn text(&self) -> String {
        match (&self.description, &self.value) {
            (Some(description), _) => description.clone(),
            (None, Value::String(text)) => text.clone(),
            (None, _) if self.kind == "undefined" => self.kind.clone(),
            (None, value) => value.to_string(),
        }
    }
}

pub(crate) fn value_argument(value: impl Into<Value>) -> CallArgument {
    CallArgument { value: Some(value.into()), ..Default::default() }
}

pub(crate) fn object_argument(object_id: &str) -> CallArgument {
    CallArgument { object_id: Some(RemoteObjectId::new(object_id)), ..Default::default() }
}

/// For a function that may run the page's code. Once V8 has terminated a command's own call, it takes no further
/// termination until the microtasks that the call queued have run, so a loop in one of those could never be stopped.
///
/// `expression` finds the command's arguments in `arguments`.
pub(crate) fn in_microtask(expression: impl Display) -> String {
    // A plain `return` of a promise would call the page's `then`.
    format!("async function(){{await 0;return await {expression}}}")
}

#[derive(Debug, Deserialize)]
pub(crate) struct Exception {
    #[serde(default)]
    pub text: String,
    pub exception: Option<RemoteObject>,
}

impl Exception {
    /// With its stack, if it is an Error.
    pub(crate) fn full_text(&self) -> String {
        let mut text = self.exception.as_ref().map_or_else(|| self.text.clone(), RemoteObject::text);
        text.truncate(text.floor_char_boundary(MAX_THROWN_BYTES));
        text
    }
}

pub(crate) fn without_stack(thrown: &str) -> &str {
    thrown.split("\n    at ").next().unwrap_or_default()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluated {
    result: RemoteObject,
    exception_details: Option<Exception>,
}

async fn settled(reply: Reply<Evaluated>) -> Result<RemoteObject, CallError> {
    let Evaluated { result, exception_details } = reply.await?;
    match exception_details {
        Some(exception) => Err(CallError::Thrown(without_stack(&exception.full_text()).to_owned())),
        None => Ok(result),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Returns {
    /// A copy, in `RemoteObject::value`.
    Value,
    /// A primitive, or a reference that lasts until the call ends.
    Reference,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    backend_node_id: i64,
    /// Given for a document's root element.
    frame_id: Option<String>,
}

#[derive(Clone)]
pub(crate) struct World(Arc<ExecutionContext>);

struct ExecutionContext {
    session: Session,
    frame: FrameId,
    id: i64,
    /// Plain ids start again in each renderer process, so a stale one could reach another document.
    unique_id: String,
    libraries: Mutex<HashMap<&'static str, Arc<OnceCell<String>>>>,
}

impl PartialEq for World {
    fn eq(&self, other: &Self) -> bool {
        self.0.unique_id == other.0.unique_id
    }
}

impl World {
    pub(crate) fn new(session: Session, frame: FrameId, id: i64, unique_id: String) -> Self {
        Self(Arc::new(ExecutionContext { session, frame, id, unique_id, libraries: Mutex::default() }))
    }

    pub(crate) fn session(&self) -> &Session {
        &self.0.session
    }

    pub(crate) fn frame_id(&self) -> FrameId {
        self.0.frame
    }

    pub(crate) fn context_id(&self) -> i64 {
        self.0.id
    }

    /// Differs for every world of every document.
    pub(crate) fn unique_id(&self) -> &str {
        &self.0.unique_id
    }

    /// Calls a function, given as source text, and awaits its result. The command is sent at once.
    pub(crate) fn call(
        &self,
        function: impl Display,
        arguments: Vec<CallArgument>,
        returns: Returns,
    ) -> impl Future<Output = Result<RemoteObject, CallError>> + Send + 'static {
        self.run(&format!("({function})(...arguments)"), arguments, returns)
    }

    /// As `call`, for an expression that uses `arguments`. The page has one function less to compile.
    pub(crate) fn run(
        &self,
        expression: &str,
        arguments: Vec<CallArgument>,
        returns: Returns,
    ) -> impl Future<Output = Result<RemoteObject, CallError>> + Send + use<> {
        settled(self.0.session.ask(CallFunctionOnParams {
            unique_context_id: Some(self.0.unique_id.clone()),
            arguments: Some(arguments),
            return_by_value: Some(returns == Returns::Value),
            await_promise: Some(true),
            user_gesture: Some(true),
            object_group: Some(CALL_GROUP.into()),
            ..CallFunctionOnParams::new(in_microtask(expression))
        }))
    }

    /// Calls a function that only reads, which needs neither a user's gesture nor awaiting. Sent at once.
    pub(crate) fn look(&self, function: &str) -> impl Future<Output = Result<RemoteObject, CallError>> + Send + use<> {
        settled(self.0.session.ask(CallFunctionOnParams {
            unique_context_id: Some(self.0.unique_id.clone()),
            return_by_value: Some(true),
            ..CallFunctionOnParams::new(function)
        }))
    }

    /// Evaluates an injected bundle once for this document, and gives the object id of its export.
    pub(crate) async fn library(&self, name: &'static str, bundle: &'static str) -> Result<String, CallError> {
        let cell = self.0.libraries.lock().entry(name).or_default().clone();
        let command =
            || EvaluateParams { unique_context_id: Some(self.0.unique_id.clone()), ..EvaluateParams::new(bundle) };
        let load = || async {
            let export = settled(self.0.session.ask(command())).await?;
            export.object_id.ok_or_else(|| CallError::Thrown(format!("the {name} script gave no object")))
        };
        cell.get_or_try_init(load).await.cloned()
    }

    /// A reference, in this world, to a node of the same process. The command is sent at once.
    pub(crate) fn resolve(
        &self,
        backend_node_id: i64,
    ) -> impl Future<Output = Result<RemoteObject, CallError>> + Send + use<> {
        #[derive(Deserialize)]
        struct Resolved {
            object: RemoteObject,
        }
        let reply = self.0.session.ask::<Resolved>(self.resolve_command(backend_node_id));
        async { Ok(reply.await?.object) }
    }

    pub(crate) fn resolve_command(&self, backend_node_id: i64) -> dom::ResolveNodeParams {
        dom::ResolveNodeParams {
            backend_node_id: Some(dom::BackendNodeId::new(backend_node_id)),
            execution_context_id: Some(ExecutionContextId::new(self.0.id)),
            object_group: Some(CALL_GROUP.into()),
            node_id: None,
        }
    }

    /// An object of the world `home`, as this world sees it. Only primitives and nodes can move.
    pub(crate) async fn adopt(&self, home: &World, object: &RemoteObject) -> Result<RemoteObject, CallError> {
        let Some(object_id) = object.object_id.as_ref().filter(|_| home != self) else {
            return Ok(object.clone());
        };
        if !object.is_node() || home.session() != self.session() {
            return Err(Failure::other("a handle works only in the document where it was made").into());
        }
        self.resolve(home.describe(object_id).await?.backend_node_id).await
    }

    /// The browser's id of the frame whose document holds `node`, unless that is this world's own.
    pub(crate) async fn other_frame_of(&self, node: &RemoteObject) -> Option<String> {
        const OTHER_ROOT: &str = "(node) => (node = node.ownerDocument ?? node) !== document && node.documentElement";
        let root = self.call(OTHER_ROOT, vec![node.argument()], Returns::Reference).await.ok()?;
        self.describe(&root.object_id?).await.ok()?.frame_id
    }

    async fn describe(&self, object_id: &str) -> Result<Node, CallError> {
        #[derive(Deserialize)]
        struct Described {
            node: Node,
        }
        let command = dom::DescribeNodeParams { object_id: Some(RemoteObjectId::new(object_id)), ..Default::default() };
        Ok(self.0.session.ask::<Described>(command).await?.node)
    }
}
