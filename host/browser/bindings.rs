//! Functions that a snippet exposes to pages. They end with the call, and a later use is rejected by name.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::instance::Browser;
use super::scope::Scope;
use super::tab::Tab;
use super::targets::Origin;
use super::world::{Returns, World};
use super::{injected, scripts};
use crate::protocol::completions::BindingCall;
use crate::protocol::page::{BindingAnswer, BindingResult};
use crate::protocol::{Event, EventKind, OpResult, Outcome};

/// The one binding through which every exposed function calls out.
pub(super) const CHANNEL: &str = "__wasmwright_call__";
const MAX_UNANSWERED: usize = 10_000;
const ENDED: &str = "this function ended with the code_execute call that exposed it";

/// The calls that pages have made and the snippet has not answered.
#[derive(Default)]
pub(super) struct Pending(Mutex<HashMap<u32, Caller>>);

#[derive(Clone)]
struct Caller {
    world: World,
    number: u32,
}

impl Caller {
    fn settle(self, result: BindingResult) {
        let (ok, result) = match result {
            BindingResult::Value(encoded) => (true, encoded),
            BindingResult::Thrown(message) => (false, Value::from(message).to_string()),
        };
        let settle = format!("() => globalThis[Symbol.for('{CHANNEL}')].waiting[{}]({ok},{result})", self.number);
        // Sent at once. The page may be gone, and nothing waits on it.
        drop(self.world.call(settle, Vec::new(), Returns::Value));
    }

    fn reject(self, message: &str) {
        self.settle(BindingResult::Thrown(message.into()));
    }
}

pub(super) async fn expose(scope: &Scope, tab: Option<&Tab>, name: String) -> OpResult {
    let source = format!("({})('{CHANNEL}',{})", injected!("binding"), Value::from(name.as_str()));
    scripts::add(&scope.browser, tab, source, Some(name)).await?;
    Ok(Outcome::Done)
}

pub(super) fn unexpose(browser: &Browser, tab: Option<&Tab>, name: &str) -> OpResult {
    remove_where(browser, |script| script.belongs_to(tab) && script.exposes.as_deref() == Some(name));
    Ok(Outcome::Done)
}

fn remove_where(browser: &Browser, chosen: impl Fn(&scripts::InitScript) -> bool) {
    let ids: Vec<_> =
        browser.settings.lock().scripts.iter().filter(|script| chosen(script)).map(|script| script.id()).collect();
    ids.into_iter().for_each(|id| scripts::remove(browser, id));
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Called {
    pub name: String,
    /// On `CHANNEL`: the call's number, its arguments and the function's name, a line each.
    pub payload: String,
    pub execution_context_id: i64,
}

pub(super) fn called(Origin { browser, tab, session }: &Origin, called: Called) -> Option<()> {
    let (number, rest) = called.payload.split_once('\n').filter(|_| called.name == CHANNEL)?;
    let (arguments, name) = rest.split_once('\n')?;
    let world = tab.state().frames.main_world(session, called.execution_context_id)?;
    let frame = tab.state().frames.get(world.frame_id())?.info(tab.id);
    let caller = Caller { world, number: number.parse().ok()? };

    let is_exposed = |script: &scripts::InitScript| script.covers(tab) && script.exposes.as_deref() == Some(name);
    let Some(call) = browser.call().filter(|_| browser.settings.lock().scripts.iter().any(is_exposed)) else {
        caller.reject(ENDED);
        return None;
    };
    let id = browser.ids.next();
    let event = || Event::BindingCalled(BindingCall { id, frame, name: name.into(), arguments: arguments.into() });
    let mut pending = call.bindings.0.lock();
    if pending.len() < MAX_UNANSWERED && browser.emit(EventKind::BindingCalled, tab.id, called.payload.len(), event) {
        pending.insert(id, caller);
    } else {
        caller.reject("the snippet has too many calls of exposed functions waiting");
    }
    Some(())
}

pub(super) fn answer(scope: &Scope, BindingAnswer { call, outcome }: BindingAnswer) -> OpResult {
    let caller = scope.bindings.0.lock().remove(&call);
    if let Some(caller) = caller {
        caller.settle(outcome);
    }
    Ok(Outcome::Done)
}

pub(super) fn end_call(scope: &Scope) {
    remove_where(&scope.browser, |script| script.exposes.is_some());
    std::mem::take(&mut *scope.bindings.0.lock()).into_values().for_each(|caller| caller.reject(ENDED));
}
