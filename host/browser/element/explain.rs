//! Says why nothing matched, and what would. It runs once, after the wait, and has a time limit of its own.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use tokio::time::timeout;

use super::frames;
use super::protocol::{Attempt, Identity, Task};
use super::query::Query;
use crate::browser::model::Frame;
use crate::protocol::Locator;
use crate::protocol::element::Property;
use crate::protocol::locators::{Step, Strictness};

const TIME_LIMIT: Duration = Duration::from_millis(1500);
const MAX_FRAMES_SEARCHED: usize = 20;

#[derive(Deserialize)]
struct Explanation {
    notes: Vec<String>,
    near: Vec<String>,
}

/// Code that reaches `frame`, such as `page.locator('#pay').contentFrame()`.
async fn code_for(query: &Query<'_>, frame: &Frame) -> Option<String> {
    let owners = frames::way_into(query.scope, frame, None).await.ok()?;
    Some(owners.iter().fold("page".into(), |code, owner| format!("{code}.{}.contentFrame()", owner.description)))
}

async fn near_matches(query: &Query<'_>) -> Option<String> {
    let found = query.ask::<Explanation>(&Task::Explain, Attempt::default()).await.ok()?;
    let Explanation { mut notes, near } = found.value;
    if !near.is_empty() {
        let frame = code_for(query, &found.agent.frame).await?;
        notes.push("Near matches:".into());
        notes.extend(near.iter().map(|locator| format!("  {frame}.{locator}")));
    }
    (!notes.is_empty()).then(|| notes.join("\n"))
}

async fn match_in(query: &Query<'_>, frame: Frame) -> Option<String> {
    let mut locator = Locator { frame: frame.id, strictness: Strictness::First, ..query.locator.clone() };
    let chain = locator.chains.first_mut()?;
    let last_hop = chain.iter().rposition(|step| *step == Step::EnterFrame);
    chain.drain(..last_hop.map_or(0, |at| at + 1));
    if matches!(chain.first(), None | Some(Step::Handle(_))) {
        return None;
    }
    let task = Task::Read { property: &Property::UniqueSelector };
    let found = Query::new(query.scope, &locator).ok()?.ask::<Identity>(&task, Attempt::default()).await.ok()?;
    let frame = code_for(query, &found.agent.frame).await?;
    Some(format!("Another frame holds a match:\n  {frame}.{}", found.value.description))
}

async fn match_in_other_frame(query: &Query<'_>) -> Option<String> {
    let frames = Some(query.frame.tab.frames()).filter(|frames| frames.len() > 1)?;
    let mut searches: FuturesUnordered<_> =
        frames.into_iter().take(MAX_FRAMES_SEARCHED).map(|frame| match_in(query, frame)).collect();
    while let Some(found) = searches.next().await {
        if found.is_some() {
            return found;
        }
    }
    None
}

pub(super) async fn absence(query: &Query<'_>) -> String {
    let (elsewhere, near) =
        tokio::join!(timeout(TIME_LIMIT, match_in_other_frame(query)), timeout(TIME_LIMIT, near_matches(query)));
    let hints: Vec<_> = [elsewhere, near].into_iter().flatten().flatten().collect();
    if hints.is_empty() {
        return "no element matches. page.look() shows what is there".into();
    }
    format!("no element matches.\n{}", hints.join("\n"))
}
