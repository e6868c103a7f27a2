//! Types a secret's value in place of its placeholder.
//!
//! Real keys go to whichever frame has focus when they arrive, and another site's frame can take it at any moment.
//! So the agent enters the value. Invariant: a value is sent only to the agent whose own origin was checked for it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::ElementScope;
use super::agent::Agent;
use super::retry::Halt;
use crate::browser::deadline::Deadline;
use crate::browser::input::{self, Keyboard};
use crate::browser::model::{Frame, Tab};
use crate::protocol::input::Gesture;
use crate::protocol::{Failure, Millis};
use crate::vault::Piece;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    text: &'a str,
    is_short: bool,
    as_key: bool,
}

pub(super) fn find<'a>(scope: &'a ElementScope, text: &'a str) -> Result<Option<Vec<Piece<'a>>>, Failure> {
    scope.call.context.options.vault.pieces_to_type(text)
}

async fn ask<T: DeserializeOwned>(
    agent: &Agent,
    method: &str,
    argument: &(impl Serialize + Sync),
) -> Result<T, Failure> {
    agent.value(method, argument, &[]).await.map_err(|halt| match halt {
        Halt::Failed(failure) => failure,
        _ => Failure::other("the page changed while a secret was being typed"),
    })
}

/// Checks every secret before any text is entered. Gives each piece's text, and for a secret whether it is short.
async fn resolve<'a>(agent: &Agent, pieces: &[Piece<'a>]) -> Result<Vec<(&'a str, Option<bool>)>, Failure> {
    let origin: String = ask(agent, "origin", &()).await?;
    let resolved = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => Ok((*text, None)),
        Piece::Secret(secret) => Ok((secret.value_for(&origin)?, Some(secret.is_short()))),
    });
    resolved.collect()
}

/// Enters it all at once, into what has focus in the agent's document.
pub(super) async fn insert(agent: &Agent, pieces: &[Piece<'_>]) -> Result<(), Failure> {
    let resolved = resolve(agent, pieces).await?;
    let text: String = resolved.iter().map(|(text, _)| *text).collect();
    let is_short = resolved.iter().any(|(_, is_short)| *is_short == Some(true));
    ask::<IgnoredAny>(agent, "enterSecret", &Entry { text: &text, is_short, as_key: false }).await.map(drop)
}

/// Key by key, so that a page with a box for each digit can move the focus along.
pub(super) async fn type_keys(agent: &Agent, pieces: &[Piece<'_>], delay: Millis) -> Result<(), Failure> {
    for (text, is_short) in resolve(agent, pieces).await? {
        let Some(is_short) = is_short else {
            Keyboard(&agent.frame.tab).type_text(text, delay).await?;
            continue;
        };
        for key in text.chars().map(String::from) {
            ask::<IgnoredAny>(agent, "enterSecret", &Entry { text: &key, is_short, as_key: true }).await?;
            tokio::time::sleep(Duration::from_millis(delay.into())).await;
        }
    }
    Ok(())
}

async fn agent_if_focused(scope: &ElementScope, frame: Frame) -> Result<Agent, Halt> {
    let agent = Agent::of(scope, &frame).await?;
    if agent.value("hasFieldInFocus", &(), &[]).await? { Ok(agent) } else { Err(Halt::Missing) }
}

/// Performs a gesture of the keyboard if it has a secret in it, and says whether it had. The caller holds the tab's turn.
pub(crate) async fn type_if_secret(
    scope: &ElementScope,
    tab: &Arc<Tab>,
    gesture: &Gesture,
    deadline: &Deadline,
) -> Result<bool, Failure> {
    let (text, delay) = match gesture {
        Gesture::TypeText(keys) => (&keys.text, Some(keys.delay)),
        Gesture::InsertText(text) => (text, None),
        _ => return Ok(false),
    };
    let Some(pieces) = find(scope, text)? else { return Ok(false) };
    let unfocused = || Failure::other("no text field has focus, so the secret was not typed; use locator.fill()");
    let asked: Vec<_> = tab.frames().into_iter().map(|frame| agent_if_focused(scope, frame).boxed()).collect();
    if asked.is_empty() {
        return Err(unfocused());
    }
    let focused = async { select_ok(asked).await.map(|(agent, _)| agent).map_err(|_| unfocused()) };
    let agent = deadline.limit("the field that has focus", focused).await?;
    match delay {
        Some(delay) => input::deliver(tab, &Deadline::after(0), type_keys(&agent, &pieces, delay)).await?,
        None => input::deliver(tab, deadline, insert(&agent, &pieces)).await?,
    };
    Ok(true)
}
