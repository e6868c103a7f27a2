//! Finds the elements that listen for clicks, which no script can, and hands them to the document's agent.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde::Deserialize;

use super::agent::{Agent, Node};
use super::protocol::Answer;
use crate::browser::model::{CallError, RemoteObject};
use crate::cdp::Session;
use crate::cdp::dom::{BackendNodeId, ResolveNodeParams};
use crate::cdp::dom_debugger::GetEventListenersParams;
use crate::cdp::runtime::{ReleaseObjectParams, RemoteObjectId};

/// Each costs a command, the first time that it is seen.
const MAX_LISTENING: usize = 5_000;
const CLICK_EVENTS: [&str; 7] =
    ["click", "dblclick", "contextmenu", "mousedown", "mouseup", "pointerdown", "pointerup"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listener {
    #[serde(rename = "type")]
    event: String,
    backend_node_id: Option<i64>,
}

/// The page's own listeners below a document or a shadow root, but not in the frames and shadow roots there.
///
/// Chromium 156 must be asked in the page's world and without `pierce`. Otherwise it gives nodes the prototypes of another
/// world or frame, which breaks the scripts that use them and can crash the tab.
async fn listeners_below(session: &Session, root: &Node) -> Option<Vec<Listener>> {
    #[derive(Deserialize)]
    struct Resolved {
        object: RemoteObject,
    }
    #[derive(Deserialize)]
    struct Listed {
        listeners: Vec<Listener>,
    }
    // For an object in a group, the browser would also send the source of every listener.
    let ungrouped =
        ResolveNodeParams { backend_node_id: Some(BackendNodeId::new(root.backend_node_id)), ..Default::default() };
    let object = session.ask::<Resolved>(ungrouped).await.ok()?.object.object_id?;
    let all_levels = GetEventListenersParams { object_id: RemoteObjectId::new(&object), depth: Some(-1), pierce: None };
    let listed = session.ask::<Listed>(all_levels);
    session.fire(ReleaseObjectParams::new(object));
    Some(listed.await.ok()?.listeners)
}

/// A root with too many listeners to list is shown without them.
async fn find(session: &Session, roots: &[Node]) -> Vec<i64> {
    let asked: Vec<_> = roots.iter().map(|root| listeners_below(session, root)).collect();
    let listeners = join_all(asked).await.into_iter().flatten().flatten();
    let for_clicks = listeners.filter(|listener| CLICK_EVENTS.contains(&listener.event.as_str()));
    let mut seen = BTreeSet::new();
    let nodes = for_clicks.filter_map(|listener| listener.backend_node_id).filter(|node| seen.insert(*node));
    nodes.take(MAX_LISTENING).collect()
}

pub(super) async fn hand_in(agent: &Agent, roots: &[Node]) -> Result<(), CallError> {
    let listening = find(agent.world.session(), roots).await;
    if let Answer::Done(unknown) = agent.call_once::<Vec<i64>>("keepListening", &listening).await?
        && !unknown.is_empty()
    {
        let resolving: Vec<_> = unknown.iter().take(MAX_LISTENING).map(|node| agent.world.resolve(*node)).collect();
        let nodes: Vec<_> = join_all(resolving).await.into_iter().map(Result::unwrap_or_default).collect();
        agent.tell("addListening", &unknown, &nodes);
    }
    Ok(())
}
