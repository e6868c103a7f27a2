//! Clicks, taps, hovers and drags on an element.
//!
//! A click takes three round trips: one checks the element, picks a point and sets a guard; one carries the move,
//! the press and the release; one collects the guard's verdict, and shows whether a navigation began.
//! Invariant: once the page's listeners have seen the press we never retry; it could submit a form twice.

use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use super::aftermath;
use super::frames::{self, Passage};
use super::guard::{Guards, Verdict};
use super::protocol::{Aim, Attempt, Gesture, Shape, Task};
use super::query::{Found, Query};
use super::retry::{Halt, Retry};
use crate::browser::deadline::Deadline;
use crate::browser::input;
use crate::browser::input::{DropTarget, Keyboard, Modifiers, Mouse, Press};
use crate::browser::model::Frame;
use crate::browser::page::Mark;
use crate::protocol::element::{CheckOptions, ClickOptions, DragOptions, ElementState, PointerOptions, Property};
use crate::protocol::locators::Step;
use crate::protocol::types::{MouseButton, Point};
use crate::protocol::{Failure, Locator};

const PLAIN_CLICK: Press = Press { button: MouseButton::Left, count: 1, delay: 0 };
/// A framework may show a checkbox's new state only at its next render.
const CHECK_PATIENCE: Duration = Duration::from_millis(500);
const CHECK_POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Copy)]
enum Action {
    Click(Press),
    /// A click, unless the checkbox has this state already.
    Check(bool),
    Tap,
    Hover,
    /// The start of a drag.
    Grab,
}

impl Action {
    fn gesture(self) -> Gesture {
        match self {
            Self::Click(_) | Self::Check(_) => Gesture::Click,
            Self::Tap => Gesture::Tap,
            Self::Hover => Gesture::Hover,
            Self::Grab => Gesture::Press,
        }
    }

    async fn send(self, mouse: Mouse<'_>, at: Point, steps: u32) -> Result<(), Failure> {
        match self {
            Self::Click(press) => mouse.click(at, steps, press).await,
            Self::Check(_) => mouse.click(at, steps, PLAIN_CLICK).await,
            Self::Tap => mouse.tap(at).await,
            Self::Hover => mouse.move_to(at, steps).await,
            Self::Grab => mouse.grab(at, MouseButton::Left).await,
        }
    }

    fn aim(self, options: &PointerOptions) -> Aim {
        Aim {
            guard: (!options.force && !options.trial).then(|| self.gesture()),
            position: options.position,
            force: options.force,
            scroll: options.scroll,
            needs_enabled: !matches!(self, Self::Hover | Self::Grab),
            checked: if let Self::Check(checked) = self { Some(checked) } else { None },
            restless: false,
        }
    }
}

struct Target {
    /// In the tab's viewport.
    point: Point,
    frame: Frame,
    guards: Guards,
}

/// None when a checkbox needs no click.
async fn take_aim(query: &Query<'_>, aim: Aim, attempt: Attempt) -> Result<Option<Target>, Halt> {
    let Found { agent, value, mut guards, .. } = query.ask::<Option<Shape>>(&Task::Aim(aim), attempt).await?;
    let Some(point) = value else { return Ok(None) };
    let passage = Passage { point: point.into(), guard: aim.guard, force: aim.force, attempt };
    let point = frames::point_in_tab(query.scope, &agent.frame, passage, &mut guards).await?;
    Ok(Some(Target { point, frame: agent.frame, guards }))
}

async fn wait_for_aim(query: &Query<'_>, retry: &mut Retry<'_>, aim: Aim) -> Result<Option<Target>, Failure> {
    loop {
        let attempt = retry.attempt();
        if let Some(target) = retry.judge(take_aim(query, aim, attempt)).await? {
            return Ok(target);
        }
    }
}

/// Gives a checkbox's state afterwards, if it was clicked and could be asked.
async fn perform(
    query: &Query<'_>,
    retry: &mut Retry<'_>,
    action: Action,
    options: &PointerOptions,
    deadline: &Deadline,
) -> Result<Option<bool>, Failure> {
    let tab = &*query.frame.tab;
    let modifiers = options.modifiers.as_deref().map(Modifiers::parse).transpose()?;
    let mut aim = action.aim(options);
    loop {
        let target = wait_for_aim(query, retry, aim).await?.filter(|_| !options.trial);
        let Some(Target { point, frame, guards }) = target else { return Ok(None) };
        let mark = Mark::new(&frame);
        let send = async {
            let _held = modifiers.as_ref().map(|modifiers| Keyboard(tab).hold_only(modifiers));
            action.send(Mouse(tab), point, options.steps).await
        };
        if !input::deliver(tab, deadline, send).await? {
            return Ok(None);
        }
        let verdict = async {
            if aim.guard.is_none() {
                aftermath::round_trip(&frame).await;
            }
            guards.verdict().await
        };
        let reason = match aftermath::observe(tab, &mark, deadline, verdict).await {
            None => return Ok(None),
            Some(Verdict::Hit { checked }) => return Ok(checked),
            Some(Verdict::Missed(reason)) => reason,
            Some(Verdict::Lost) if action.gesture() == Gesture::Hover => "a frame gets in the way".into(),
            Some(Verdict::Lost) => {
                return Err(Failure::other(format!(
                    "the input for {} went to a frame that came over it at that moment; check the page, then try again",
                    query.locator.description
                )));
            }
        };
        if action.gesture() == Gesture::Press {
            Mouse(tab).abandon();
        }
        if frame.parent().is_some() {
            deadline.race(frames::refresh_routing(tab)).await;
        }
        aim.restless = true;
        retry.recover(Halt::NotReady(reason), Duration::ZERO).await?;
    }
}

async fn act(
    query: &Query<'_>,
    action: Action,
    options: &PointerOptions,
    deadline: Deadline,
) -> Result<Option<bool>, Failure> {
    let goal = if matches!(action, Action::Hover) { "to take the pointer" } else { "to be clickable" };
    perform(query, &mut Retry::for_input(query, deadline, goal), action, options, &deadline).await
}

pub(super) async fn click(query: &Query<'_>, options: &ClickOptions, deadline: Deadline) -> Result<(), Failure> {
    let press = Press { button: options.button, count: options.click_count, delay: options.delay };
    act(query, Action::Click(press), &options.pointer, deadline).await.map(drop)
}

pub(super) async fn hover(query: &Query<'_>, options: &PointerOptions, deadline: Deadline) -> Result<(), Failure> {
    act(query, Action::Hover, options, deadline).await.map(drop)
}

pub(super) async fn tap(query: &Query<'_>, options: &PointerOptions, deadline: Deadline) -> Result<(), Failure> {
    act(query, Action::Tap, options, deadline).await.map(drop)
}

pub(super) async fn set_checked(query: &Query<'_>, options: &CheckOptions, deadline: Deadline) -> Result<(), Failure> {
    let mut checked = act(query, Action::Check(options.checked), &options.pointer, deadline).await?;
    let read = Task::Read { property: &Property::State(ElementState::Checked) };
    let until = Instant::now() + CHECK_PATIENCE;
    // A forced click has no guard to report the state. A checkbox that the click took away cannot be wrong.
    let mut must_read = options.pointer.force && !options.pointer.trial && !query.frame.tab.has_dialog();
    while std::mem::take(&mut must_read) || checked == Some(!options.checked) {
        if Instant::now() > until {
            let description = &query.locator.description;
            return Err(Failure::other(format!("Clicking the checkbox did not change its state: {description}")));
        }
        sleep(CHECK_POLL).await;
        checked = deadline
            .race(query.ask(&read, Attempt::default()))
            .await
            .map_or(checked, |found| found.ok().map(|found| found.value));
    }
    Ok(())
}

/// Lets go of the button if the drag fails or is cancelled half way.
struct Grip<'a>(Mouse<'a>);

impl Drop for Grip<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

pub(super) async fn drag(query: &Query<'_>, options: &DragOptions, deadline: Deadline) -> Result<(), Failure> {
    let DragOptions { pointer, target, target_position } = options;
    let tab = &*query.frame.tab;
    let destination = Query::new(query.scope, target)?;
    if destination.frame.tab.id != tab.id {
        return Err(Failure::bad_argument("the target of a drag must be in the same tab"));
    }
    // This keeps the input line until the drop.
    let mut retry = Retry::for_input(query, deadline, "to be draggable");
    perform(query, &mut retry, Action::Grab, pointer, &deadline).await?;
    let _grip = (!pointer.trial).then(|| Grip(Mouse(tab)));

    let aim = Aim { guard: None, position: *target_position, ..Action::Hover.aim(pointer) };
    let in_sight = take_aim(&destination, Aim { scroll: false, ..aim }, Attempt::default());
    let in_sight = deadline.race(in_sight).await.and_then(Result::ok);
    let may_sway = pointer.position.is_none() && target_position.is_none() && !pointer.trial;
    let held = if may_sway { deadline.race(hold(&destination)).await.flatten() } else { None };
    let is_tugged = in_sight.is_none();
    let found = match in_sight {
        Some(found) => found,
        None => {
            // Scrolling first would take the element from under the press, and no drag would begin.
            input::deliver(tab, &deadline, Mouse(tab).tug(None)).await?;
            let destination = match &held {
                Some((element, locator)) if element.place().await.is_some() => Query::new(query.scope, locator)?,
                _ => destination,
            };
            wait_for_aim(&destination, &mut Retry::new(&destination, deadline, "to take the drop"), aim).await?
        }
    };
    let Some(Target { point, .. }) = found.filter(|_| !pointer.trial) else { return Ok(()) };
    let carry = async {
        let mouse = Mouse(tab);
        if let Some((element, _)) = &held {
            if !is_tugged {
                mouse.tug(Some(point)).await?;
            }
            element.approach(mouse, point, pointer.steps).await?;
        } else {
            mouse.move_to(point, pointer.steps).await?;
            // Drag libraries spend the first move on starting the drag, and look for a target from the second.
            mouse.move_to(point, 1).await?;
        }
        mouse.up(MouseButton::Left, 1).await
    };
    input::deliver(tab, &deadline, carry).await.map(drop)
}

/// The element that matches before a drag begins, and a locator of it alone. A placeholder will change what `nth` finds.
async fn hold(destination: &Query<'_>) -> Option<(DropTarget, Locator)> {
    let found = destination.ask::<IgnoredAny>(&Task::Node, Attempt::default()).await.ok()?;
    let world = found.agent.world.clone();
    let element = found.objects_in(&world).await.ok()?.pop()?;
    let handle = destination.scope.call.handles.insert_spare(&world, element.clone())?;
    let chains = vec![vec![Step::Handle(handle.id)]];
    Some((DropTarget { world, element }, Locator { frame: handle.frame, chains, ..destination.locator.clone() }))
}
