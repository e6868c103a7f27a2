//! Runs a snippet's own code in a page or a worker, and looks into the objects that it holds there.

use std::time::Duration;

use futures_util::future::OptionFuture;
use serde::Deserialize;
use serde_json::Value;

use super::CallState;
use crate::browser::deadline::Deadline;
use crate::browser::hang::{OwnScript, ScriptKind};
use crate::browser::injected::injected;
use crate::browser::model::{CallError, Frame, Pending, RemoteObject, Returns, World, object_argument};
use crate::cdp::runtime::{CallArgument, GetPropertiesParams};
use crate::protocol::page::{Evaluation, FunctionWait};
use crate::protocol::types::{HandleId, Script};
use crate::protocol::{Failure, OpResult, Outcome};

const ANIMATION_FRAME: Duration = Duration::from_millis(16);

async fn runner(world: &World) -> Result<String, CallError> {
    world.library("evaluate", injected!("evaluate")).await
}

/// Runs a script in `world`, which is a main world. A function gets `subject`, an object of that world, first.
pub(crate) async fn in_world(call: &CallState, world: &World, script: Script, subject: RemoteObject) -> OpResult {
    let frame = call.frame(world.frame_id())?;
    let mut own = call.hangs.scripts.track(&frame, ScriptKind::Evaluate, Deadline::after(0));
    let result = call_runner(call, &mut own, world, &script, Some(subject)).await;
    own.end();
    outcome_of(call, world, &script, result?).await
}

pub(crate) async fn in_frame(call: &CallState, frame: &Frame, evaluation: Evaluation, deadline: Deadline) -> OpResult {
    let Evaluation { script, subject } = evaluation;
    let run = run_once(call, frame, ScriptKind::Evaluate, &script, subject, deadline);
    let (world, result) = deadline.limit("the script's result", async { Ok(run.await?) }).await?;
    outcome_of(call, &world, &script, result).await
}

pub(crate) async fn in_worker(call: &CallState, world: &World, evaluation: Evaluation) -> OpResult {
    let Evaluation { script, subject } = evaluation;
    let subject = OptionFuture::from(subject.map(|id| adopted(call, world, id))).await.transpose()?;
    let (expression, arguments) = runner_call(call, world, &script, subject).await?;
    let result = world.run(&expression, arguments, Returns::Reference).await?;
    outcome_of(call, world, &script, result).await
}

async fn outcome_of(call: &CallState, world: &World, script: &Script, result: RemoteObject) -> OpResult {
    match result.value {
        _ if script.as_handle => {
            let (world, result) = in_own_frame(call, world, &result).await.unwrap_or_else(|| (world.clone(), result));
            Ok(Outcome::Handle(call.handles.insert(&world, result)?))
        }
        Value::String(encoded) => Ok(Outcome::Value(encoded)),
        _ => Err(Failure::other("the page gave back a value that cannot be read")),
    }
}

/// A node that a script took from another frame of its origin, as that frame holds it. Only there can it be acted on.
async fn in_own_frame(call: &CallState, world: &World, object: &RemoteObject) -> Option<(World, RemoteObject)> {
    let tab = call.frame(world.frame_id()).ok()?.tab;
    if !object.is_node() || tab.state().frames.iter().nth(1).is_none() {
        return None;
    }
    let frame = tab.frame_by_cdp_id(&world.other_frame_of(object).await?)?;
    let home = frame.main_world().await.ok()?;
    let node = home.adopt(world, object).await.ok()?;
    Some((home, node))
}

/// Runs a script in the frame's current document, or in the next if one is on its way.
async fn run_once(
    call: &CallState,
    frame: &Frame,
    kind: ScriptKind,
    script: &Script,
    subject: Option<HandleId>,
    deadline: Deadline,
) -> Result<(World, RemoteObject), CallError> {
    let mut own = call.hangs.scripts.track(frame, kind, deadline);
    let run = async {
        let world = ready_world(frame).await?;
        let subject = match subject {
            Some(id) => Some(adopted(call, &world, id).await?),
            None => None,
        };
        let result = call_runner(call, &mut own, &world, script, subject).await?;
        Ok((world, result))
    };
    let result = run.await;
    own.end();
    result
}

async fn call_runner(
    call: &CallState,
    own: &mut OwnScript<'_>,
    world: &World,
    script: &Script,
    subject: Option<RemoteObject>,
) -> Result<RemoteObject, CallError> {
    let (expression, arguments) = runner_call(call, world, script, subject).await?;
    own.answer(world, &script.source, || world.run(&expression, arguments, Returns::Reference)).await
}

/// The expression that runs `script` in `world`, and its arguments.
async fn runner_call(
    call: &CallState,
    world: &World,
    script: &Script,
    subject: Option<RemoteObject>,
) -> Result<(String, Vec<CallArgument>), CallError> {
    let Script { source, is_function, argument, handles, as_handle } = script;
    let mut arguments = vec![object_argument(&runner(world).await?)];
    arguments.extend(subject.as_ref().map(RemoteObject::argument));
    for id in handles {
        arguments.push(adopted(call, world, *id).await?.argument());
    }
    // The source and the argument are the snippet's own code and data, going where it may run anything.
    let code = if *is_function { format!("({source}\n)") } else { Value::from(source.as_str()).to_string() };
    let has_subject = subject.is_some();
    Ok((format!("arguments[0]({code},{argument},arguments,{has_subject},{as_handle})"), arguments))
}

pub(super) async fn adopted(call: &CallState, world: &World, id: HandleId) -> Result<RemoteObject, CallError> {
    let handle = call.handles.get(id)?;
    world.adopt(&handle.world, &handle.object).await
}

/// The main world of the document that will be there when a command arrives.
pub(crate) async fn ready_world(frame: &Frame) -> Result<World, Failure> {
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

/// Polls from the host, so the wait survives a navigation and leaves no loop behind in the page.
pub(crate) async fn wait_for_function(
    call: &CallState,
    frame: &Frame,
    wait: FunctionWait,
    deadline: Deadline,
) -> OpResult {
    let interval = wait.interval.map_or(ANIMATION_FRAME, |millis| Duration::from_millis(millis.into()));
    let script = Script { as_handle: true, ..wait.script };
    let poll = async {
        loop {
            match run_once(call, frame, ScriptKind::Poll, &script, wait.subject, deadline).await {
                Ok((world, result)) if is_truthy(&result) => return outcome_of(call, &world, &script, result).await,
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

pub(crate) async fn properties(call: &CallState, id: HandleId) -> OpResult {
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
    let handle = call.handles.get(id)?;
    let Some(object_id) = handle.object.object_id else { return Ok(Outcome::Properties(Vec::new())) };
    let command = GetPropertiesParams { own_properties: Some(true), ..GetPropertiesParams::new(object_id) };
    let Properties { result } = handle.world.session().ask(command).await?;
    let listed = result.into_iter().filter(|property| property.enumerable);
    let held = listed.filter_map(|Property { name, value, .. }| Some((name, value?)));
    let handles = held.map(|(name, value)| Ok((name, call.handles.insert(&handle.world, value)?)));
    Ok(Outcome::Properties(handles.collect::<Result<_, Failure>>()?))
}
