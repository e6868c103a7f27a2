//! Runs a snippet's own code in a page, and looks into the objects that it holds there.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::deadline::Deadline;
use super::frame::Frame;
use super::frame_tree::Pending;
use super::injected;
use super::scope::Scope;
use super::unfinished;
use super::world::{CallError, RemoteObject, Returns, World, object_argument};
use crate::cdp::runtime::GetPropertiesParams;
use crate::protocol::page::{Evaluation, FunctionWait};
use crate::protocol::types::{HandleId, Script};
use crate::protocol::{Failure, OpResult, Outcome};

const ANIMATION_FRAME: Duration = Duration::from_millis(16);
/// As in `guest-js/shared/guard.ts`.
const GUARD: &str = "__wasmwright";

async fn runner(world: &World) -> Result<String, CallError> {
    world.library("evaluate", injected!("evaluate")).await
}

/// Runs a script in `world`, which is a main world. A function gets `subject`, an object of that world, first.
pub(super) async fn run(
    scope: &Scope,
    world: &World,
    script: Script,
    subject: Option<RemoteObject>,
) -> Result<Outcome, CallError> {
    let result = call_runner(scope, world, &script, subject).await?;
    match result.value {
        _ if script.as_handle => Ok(Outcome::Handle(scope.handles.insert(world, result)?)),
        Value::String(encoded) => Ok(Outcome::Value(encoded)),
        _ => Err(Failure::other("the page gave back a value that cannot be read").into()),
    }
}

async fn call_runner(
    scope: &Scope,
    world: &World,
    script: &Script,
    subject: Option<RemoteObject>,
) -> Result<RemoteObject, CallError> {
    let Script { source, is_function, argument, handles, as_handle } = script;
    let mut arguments = vec![object_argument(&runner(world).await?)];
    arguments.extend(subject.as_ref().map(RemoteObject::argument));
    for id in handles {
        arguments.push(adopted(scope, world, *id).await?.argument());
    }
    // The source and the argument are the snippet's own code and data, going where it may run anything.
    let code = if *is_function {
        format!("{GUARD}=>({source}\n)")
    } else {
        json!({ "script": source, "isGuarded": source.contains(GUARD) }).to_string()
    };
    let has_subject = subject.is_some();
    let function = format!("function(){{return arguments[0]({code},{argument},arguments,{has_subject},{as_handle})}}");
    let if_dropped = scopeguard::guard((), |()| unfinished::leave_script(scope, world));
    let result = world.call(function, arguments, Returns::Reference).await;
    // One that we have failed may have been stopped midway.
    if !matches!(result, Err(CallError::Failed(_))) {
        scopeguard::ScopeGuard::into_inner(if_dropped);
    }
    result
}

/// Ends what the scripts in `world` that have not returned are waiting for, and counts those scripts.
pub(super) async fn drop_unfinished(world: &World) -> Result<u64, CallError> {
    let runner = object_argument(&runner(world).await?);
    let count = world.call("(runner) => runner.dropUnfinished()", vec![runner], Returns::Value).await?;
    Ok(count.value.as_u64().unwrap_or_default())
}

async fn adopted(scope: &Scope, world: &World, id: HandleId) -> Result<RemoteObject, CallError> {
    let handle = scope.handles.get(id)?;
    world.adopt(&handle.world, &handle.object).await
}

/// The main world of the document that will be there when a command arrives.
pub(super) async fn ready_world(frame: &Frame) -> Result<World, Failure> {
    loop {
        // Chromium would hold the command until the navigation ends, and then find its document gone.
        frame
            .wait_for(|frame| (frame.parent.is_some() || !matches!(frame.pending, Pending::Started(_))).then_some(()))
            .await?;
        let world = frame.main_world().await?;
        match runner(&world).await {
            Err(CallError::ContextLost) => frame.wait_until_replaced(&world).await?,
            loaded => return Ok(loaded.map(|_| world)?),
        }
    }
}

async fn subject_in(scope: &Scope, world: &World, id: Option<HandleId>) -> Result<Option<RemoteObject>, CallError> {
    match id {
        Some(id) => adopted(scope, world, id).await.map(Some),
        None => Ok(None),
    }
}

pub(super) async fn in_frame(scope: &Scope, frame: &Frame, Evaluation { script, subject }: Evaluation) -> OpResult {
    let world = ready_world(frame).await?;
    let subject = subject_in(scope, &world, subject).await?;
    let is_plain = !script.as_handle && frame.id == scope.page().main_frame;
    let outcome = run(scope, &world, script, subject).await?;
    if is_plain {
        scope.note_plain_evaluation();
    }
    Ok(outcome)
}

/// Polls from the host, so the wait survives a navigation and leaves no loop behind in the page.
pub(super) async fn wait_for_function(
    scope: &Scope,
    frame: &Frame,
    wait: FunctionWait,
    deadline: Deadline,
) -> OpResult {
    let interval = wait.interval.map_or(ANIMATION_FRAME, |millis| Duration::from_millis(millis.into()));
    let script = Script { as_handle: true, ..wait.script };
    let poll = async {
        loop {
            let world = ready_world(frame).await?;
            let attempt =
                async { call_runner(scope, &world, &script, subject_in(scope, &world, wait.subject).await?).await };
            match attempt.await {
                Ok(result) if is_truthy(&result) => return Ok(Outcome::Handle(scope.handles.insert(&world, result)?)),
                Ok(_) | Err(CallError::ContextLost) => tokio::time::sleep(interval).await,
                Err(error) => return Err(error.into()),
            }
        }
    };
    deadline.limit("the function to return a truthy value", poll).await
}

fn is_truthy(object: &RemoteObject) -> bool {
    match (&object.value, object.unserializable_value.as_deref()) {
        (_, Some(text)) => !matches!(text, "NaN" | "-0" | "0n"),
        (Value::Bool(flag), _) => *flag,
        (Value::Number(number), _) => number.as_f64() != Some(0.0),
        (Value::String(text), _) => !text.is_empty(),
        _ => object.object_id.is_some(),
    }
}

pub(super) async fn properties(scope: &Scope, id: HandleId) -> OpResult {
    #[derive(Deserialize)]
    struct Properties {
        result: Vec<Property>,
    }
    #[derive(Deserialize)]
    struct Property {
        name: String,
        enumerable: bool,
        value: Option<RemoteObject>,
    }
    let handle = scope.handles.get(id)?;
    let Some(object_id) = handle.object.object_id else { return Ok(Outcome::Properties(Vec::new())) };
    let command = GetPropertiesParams { own_properties: Some(true), ..GetPropertiesParams::new(object_id) };
    let Properties { result } = handle.world.session().ask(command).await?;
    let listed = result.into_iter().filter(|property| property.enumerable);
    let held = listed.filter_map(|Property { name, value, .. }| Some((name, value?)));
    let handles = held.map(|(name, value)| Ok((name, scope.handles.insert(&handle.world, value)?)));
    Ok(Outcome::Properties(handles.collect::<Result<_, Failure>>()?))
}

/// Runs a function of ours, which must be safe to repeat, in the frame's isolated world. Survives navigation.
pub(super) async fn read(frame: &Frame, function: &str) -> Result<Value, Failure> {
    loop {
        let world = frame.isolated_world().await?;
        match world.look(function).await {
            Err(CallError::ContextLost) => frame.wait_until_replaced(&world).await?,
            result => return Ok(result?.value),
        }
    }
}

/// As `read`, for a function that gives a string.
pub(super) async fn read_text(frame: &Frame, function: &str) -> Result<String, Failure> {
    Ok(match read(frame, function).await? {
        Value::String(text) => text,
        _ => String::new(),
    })
}
