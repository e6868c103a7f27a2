//! One attempt at a task: follows a locator from document to document until one of them answers.

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;

use super::ElementScope;
use super::agent::{Agent, Node, Reply};
use super::guard::Guards;
use super::protocol::{Aim, Answer, Attempt, Need, Request, Task};
use super::retry::Halt;
use super::{chains, closed_roots};
use crate::browser::model::{Frame, RemoteObject, World};
use crate::protocol::locators::{Step, Strictness};
use crate::protocol::types::HandleId;
use crate::protocol::{Failure, Locator};

const MAX_FRAME_HOPS: usize = 64;
const DETACHED: &str = "the element is not attached to the DOM: its page has navigated";

pub(super) struct Query<'a> {
    pub scope: &'a ElementScope,
    pub locator: &'a Locator,
    /// Where the locator starts.
    pub frame: Frame,
    /// Nodes for a snapshot to leave out, with the world that found them.
    pub ignored: &'a [(World, RemoteObject)],
}

/// A task's result, and the document that gave it.
pub(super) struct Found<T> {
    pub agent: Agent,
    pub value: T,
    pub nodes: Vec<Node>,
    /// The guard that the task set, if it set one.
    pub guards: Guards,
}

impl<T> Found<T> {
    /// The nodes, as references in `world`. They are asked for all at once.
    pub(super) async fn objects_in(&self, world: &World) -> Result<Vec<RemoteObject>, Halt> {
        let objects = try_join_all(self.nodes.iter().map(|node| world.resolve(node.backend_node_id)));
        // The only way to lose a node between two commands is to lose its document, or to have it collected.
        objects.await.map_err(|_| Halt::Navigated)
    }
}

enum Progress<T> {
    Answered(Found<T>),
    /// To this frame, at this step.
    Hop(Frame, u32),
}

impl<'a> Query<'a> {
    pub(super) fn new(scope: &'a ElementScope, locator: &'a Locator) -> Result<Self, Failure> {
        chains::check(&locator.chains)?;
        Ok(Self { scope, locator, frame: scope.call.frame(locator.frame)?, ignored: &[] })
    }

    pub(super) async fn ask<T: DeserializeOwned>(&self, task: &Task<'_>, attempt: Attempt) -> Result<Found<T>, Halt> {
        let (mut frame, mut from) = (self.frame.clone(), 0);
        for _ in 0..=MAX_FRAME_HOPS {
            match self.ask_in(&frame, from, task, attempt).await {
                Ok(Progress::Answered(found)) => return Ok(found),
                Ok(Progress::Hop(next, step)) => (frame, from) = (next, step),
                // An inner frame that goes away may come back, as any other element may.
                Err(Halt::Failed(_)) if frame.info().is_none() && self.frame.info().is_some() => {
                    return Err(Halt::Missing);
                }
                Err(halt) => return Err(halt),
            }
        }
        Err(Failure::policy(format!("a locator may enter {MAX_FRAME_HOPS} frames at most")).into())
    }

    async fn ask_in<T: DeserializeOwned>(
        &self,
        frame: &Frame,
        from: u32,
        task: &Task<'_>,
        attempt: Attempt,
    ) -> Result<Progress<T>, Halt> {
        let agent = Agent::of(self.scope, frame).await?;
        let (handles, mut objects) = self.handles_in(&agent, task).await?;
        objects.extend(self.ignored.iter().filter(|(world, _)| *world == agent.world).map(|(_, node)| node.clone()));
        let strict =
            self.locator.strictness == Strictness::Strict || self.scope.call.context.has_strict_selectors(&frame.tab);
        let Locator { chains, description, .. } = self.locator;
        let mut request = Request { chains, description, strict, handles, from, attempt, task };

        // Before asking, so that the guard is removed even if this is cancelled while the answer is on its way.
        let mut guards = Guards::default();
        if let Task::Aim(Aim { guard: Some(_), .. }) = task {
            guards.add(&agent);
        }
        let mut reply: Reply<T> = agent.call("ask", &request, &objects).await?;
        if let Some(known) = reply.known_closed_roots
            && let Some(subject) = reply.nodes.pop()
        {
            let is_unanswered = matches!(reply.answer, Answer::Need(Need::Probe));
            if closed_roots::probe(&agent, &subject, known).await || is_unanswered {
                request.attempt.may_probe = false;
                reply = agent.call("ask", &request, &objects).await?;
            }
        }
        match reply.answer {
            Answer::Enter { from } => {
                let child = reply.nodes.first().and_then(|node| agent.child_frame(node));
                Ok(Progress::Hop(child.ok_or(Halt::Missing)?, from))
            }
            Answer::Jump { from, ordinal, id } => Ok(Progress::Hop(self.home_of(ordinal, &id, frame)?, from)),
            answer => {
                let value = agent.conclude(answer)?;
                self.notice_several(reply.matches);
                Ok(Progress::Answered(Found { agent, value, nodes: reply.nodes, guards }))
            }
        }
    }

    /// The handles of the locator and the task that belong to the agent's frame.
    async fn handles_in(&self, agent: &Agent, task: &Task<'_>) -> Result<(Vec<HandleId>, Vec<RemoteObject>), Halt> {
        let start = |chain: &Vec<Step>| if let Some(Step::Handle(id)) = chain.first() { Some(*id) } else { None };
        let mut wanted: Vec<HandleId> = self.locator.chains.iter().filter_map(start).collect();
        if let Task::SelectOption { options, .. } = task {
            wanted.extend(options.iter().filter_map(|option| option.handle));
        }
        let (mut ids, mut objects) = (Vec::new(), Vec::new());
        for id in wanted {
            let handle = self.scope.call.handles.get(id)?;
            if !handle.object.is_node() {
                return Err(Failure::bad_argument("the handle is not an element").into());
            }
            if handle.world.frame_id() == agent.frame.id {
                let object = agent.world.adopt(&handle.world, &handle.object).await;
                objects.push(object.map_err(|_| Halt::Gone(DETACHED.into()))?);
                ids.push(id);
            }
        }
        Ok((ids, objects))
    }

    /// The frame whose document gave out a snapshot id, which the document of `asked` has just disowned.
    fn home_of(&self, ordinal: u32, id: &str, asked: &Frame) -> Result<Frame, Halt> {
        let message = |cause: &str| format!("aria-ref={id} {cause}; take a new snapshot");
        match self.scope.call.context.documents.frame_of(ordinal).map(|frame| self.scope.call.frame(frame)) {
            None => Err(Failure::other(message("was in no recent snapshot")).into()),
            Some(Ok(home)) if home.tab.id != asked.tab.id => Err(Failure::other(message("is from another tab")).into()),
            Some(Ok(home)) if home.id != asked.id => Ok(home),
            Some(_) => Err(Halt::Gone(message("is stale: its page or frame has navigated or closed"))),
        }
    }

    fn notice_several(&self, matches: usize) {
        if matches > 1 && self.locator.strictness == Strictness::FirstWithNotice {
            self.scope.call.notices().push(format!(
                "{} matched {matches} elements, and the first was used; narrow it, or choose with .first() or .nth(i)",
                self.locator.description
            ));
        }
    }
}
