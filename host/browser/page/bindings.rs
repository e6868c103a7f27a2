//! Functions that a snippet exposes to pages. They end with the call, and a later use is rejected by name.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{CallState, evaluate};
use crate::browser::context::scripts::BINDING_CHANNEL as CHANNEL;
use crate::browser::context::{Context, InitScript, TabSession, scripts};
use crate::browser::injected::injected;
use crate::browser::model::routed_sockets::{PageSocket, SOCKET_CHANNEL};
use crate::browser::model::{BindingCaller, RemoteObject, Returns, Tab};
use crate::browser::network::socket_routes;
use crate::protocol::completions::BindingCall;
use crate::protocol::page::{BindingAnswer, BindingResult};
use crate::protocol::{Event, EventKind, Failure, OpResult, Outcome};

const MAX_UNANSWERED: usize = 10_000;
const ENDED: &str = "this function ended with the code_execute call that exposed it";

impl BindingCaller {
    fn settle(self, result: BindingResult, handles: &[RemoteObject]) {
        let (ok, result) = match result {
            BindingResult::Value(encoded) => (true, encoded),
            BindingResult::Thrown(message) => (false, Value::from(message).to_string()),
        };
        let settle =
            format!("(...all) => globalThis[Symbol.for('{CHANNEL}')].waiting[{}]({ok},{result},all)", self.number);
        // Sent at once. The page may be gone, and nothing waits on it.
        drop(self.world.call(settle, handles.iter().map(RemoteObject::argument).collect(), Returns::Value));
    }

    fn reject(self, message: &str) {
        self.settle(BindingResult::Thrown(message.into()), &[]);
    }
}

pub(crate) async fn expose(context: &Arc<Context>, tab: Option<&Tab>, name: String) -> OpResult {
    let source = format!("({})('{CHANNEL}',{})", injected!("binding"), Value::from(name.as_str()));
    scripts::add(context, tab, source, Some(name)).await?;
    Ok(Outcome::Done)
}

pub(crate) fn unexpose(context: &Context, tab: Option<&Tab>, name: &str) -> OpResult {
    remove_where(context, |script| script.tab == tab.map(|tab| tab.id) && script.exposes.as_deref() == Some(name));
    Ok(Outcome::Done)
}

fn remove_where(context: &Context, chosen: impl Fn(&InitScript) -> bool) {
    let ids: Vec<_> =
        context.settings.lock().scripts.iter().filter(|script| chosen(script)).map(|script| script.id).collect();
    ids.into_iter().for_each(|id| scripts::remove(context, id));
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Called {
    pub name: String,
    /// On `CHANNEL`: the call's number, its arguments and the function's name, a line each.
    pub payload: String,
    pub execution_context_id: i64,
}

pub(crate) fn called(source: &TabSession, called: Called) -> Option<()> {
    let TabSession { context, tab, session } = source;
    let (number, rest) = called.payload.split_once('\n').filter(|_| called.name == CHANNEL)?;
    let (arguments, name) = rest.split_once('\n')?;
    let world = tab.state().frames.main_world(session, called.execution_context_id)?;
    if name == SOCKET_CHANNEL {
        socket_routes::heard(source, PageSocket { world, number: number.parse().ok()? }, arguments);
        return Some(());
    }
    let frame = tab.state().frames.get(world.frame_id())?.info(tab.id);
    let caller = BindingCaller { world, number: number.parse().ok()? };

    let is_exposed = |script: &InitScript| script.covers(tab.id) && script.exposes.as_deref() == Some(name);
    if !context.settings.lock().scripts.iter().any(is_exposed) {
        caller.reject(ENDED);
        return None;
    }
    let id = context.ids.next();
    let event = || Event::BindingCalled(BindingCall { id, frame, name: name.into(), arguments: arguments.into() });
    let mut pending = context.binding_callers.lock();
    if pending.len() < MAX_UNANSWERED
        && context.sink.emit(EventKind::BindingCalled, tab.id, called.payload.len(), event)
    {
        pending.insert(id, caller);
    } else {
        caller.reject("the snippet has too many calls of exposed functions waiting");
    }
    Some(())
}

pub(crate) async fn answer(call: &CallState, BindingAnswer { call: id, outcome, handles }: BindingAnswer) -> OpResult {
    let callers = &call.context.binding_callers;
    // The caller stays listed meanwhile, so that the end of the call still rejects it.
    let Some(world) = callers.lock().get(&id).map(|caller| caller.world.clone()) else { return Ok(Outcome::Done) };
    let adopt_all = async {
        let mut objects = Vec::new();
        for handle in handles {
            objects.push(evaluate::adopted(call, &world, handle).await?);
        }
        Ok::<_, Failure>(objects)
    };
    let objects = adopt_all.await;
    let Some(caller) = callers.lock().remove(&id) else { return Ok(Outcome::Done) };
    match objects {
        Ok(objects) => caller.settle(outcome, &objects),
        Err(failure) => caller.reject(&failure.message),
    }
    Ok(Outcome::Done)
}

pub(crate) fn end_call(context: &Context) {
    remove_where(context, |script| script.exposes.is_some() && !socket_routes::is_in_use(context, script));
    std::mem::take(&mut *context.binding_callers.lock()).into_values().for_each(|caller| caller.reject(ENDED));
}
