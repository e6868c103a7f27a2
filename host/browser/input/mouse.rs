//! Mouse and touch events, and where a tab's mouse is.
//!
//! Chromium turns a press and a move on something draggable into an HTML drag by itself.

use super::{Burst, Keyboard};
use crate::browser::model::{MouseState, Tab};
use crate::cdp::input::{
    self as cdp, CancelDraggingParams, DispatchMouseEventParams, DispatchMouseEventType as Kind,
    DispatchTouchEventParams, DispatchTouchEventType, TouchPoint,
};
use crate::protocol::types::{MouseButton, Point};
use crate::protocol::{Failure, Millis};

const MAX_STEPS: u32 = 10_000;
const MAX_CLICK_COUNT: u32 = 1_000;
/// What browsers report for a pressed button on hardware that senses no pressure.
const PRESSURE: f64 = 0.5;
/// The browser begins a drag after 4 pixels, and libraries are commonly set to 5, 8 or 10.
const TUG_PIXELS: f64 = 12.0;

#[derive(Clone, Copy)]
pub(crate) struct Press {
    pub button: MouseButton,
    pub count: u32,
    /// Between going down and coming up.
    pub delay: Millis,
}

#[derive(Clone, Copy)]
pub(crate) struct Mouse<'a>(pub &'a Tab);

/// The protocol's name for a button, and its bit in `MouseEvent.buttons`.
fn name_and_bit(button: MouseButton) -> (cdp::MouseButton, i64) {
    match button {
        MouseButton::Left => (cdp::MouseButton::Left, 1),
        MouseButton::Right => (cdp::MouseButton::Right, 2),
        MouseButton::Middle => (cdp::MouseButton::Middle, 4),
    }
}

fn finite(point: Point) -> Result<Point, Failure> {
    let is_finite = point.x.is_finite() && point.y.is_finite();
    is_finite.then_some(point).ok_or_else(|| Failure::bad_argument("coordinates must be finite numbers"))
}

fn at_most(name: &str, given: u32, most: u32) -> Result<u32, Failure> {
    (given <= most).then_some(given).ok_or_else(|| Failure::policy(format!("{name} may be {most} at most")))
}

impl Mouse<'_> {
    fn event(self, kind: Kind, button: Option<MouseButton>) -> DispatchMouseEventParams {
        let state = self.0.input.mouse.lock();
        let button = button.or(state.held.last().copied());
        DispatchMouseEventParams {
            button: Some(button.map_or(cdp::MouseButton::None, |button| name_and_bit(button).0)),
            buttons: Some(state.held.iter().map(|&button| name_and_bit(button).1).sum()),
            force: Some(if state.held.is_empty() { 0.0 } else { PRESSURE }),
            modifiers: Some(Keyboard(self.0).modifiers()),
            ..DispatchMouseEventParams::new(kind, state.x, state.y)
        }
    }

    fn change_button(self, button: MouseButton, is_down: bool, count: u32) -> DispatchMouseEventParams {
        let mut state = self.0.input.mouse.lock();
        state.held.retain(|&other| other != button);
        state.held.extend(is_down.then_some(button));
        drop(state);
        let event = self.event(if is_down { Kind::MousePressed } else { Kind::MouseReleased }, Some(button));
        DispatchMouseEventParams { click_count: Some(count.into()), ..event }
    }

    fn send_button(self, button: MouseButton, is_down: bool, count: u32, burst: &mut Burst) {
        burst.0.push(self.0.session.send(self.change_button(button, is_down, count)));
    }

    /// Leaves the last move in `burst`. The others are waited for, or the browser would merge them.
    async fn send_moves(self, to: Point, steps: u32, burst: &mut Burst) -> Result<(), Failure> {
        let (to, steps) = (finite(to)?, at_most("steps", steps, MAX_STEPS)?.max(1));
        for steps_left in (1..=steps).rev() {
            burst.handled().await?;
            {
                let mut state = self.0.input.mouse.lock();
                let remainder = f64::from(steps_left - 1) / f64::from(steps_left);
                state.x = to.x + (state.x - to.x) * remainder;
                state.y = to.y + (state.y - to.y) * remainder;
            }
            burst.0.push(self.0.session.send(self.event(Kind::MouseMoved, None)));
        }
        Ok(())
    }

    pub(crate) async fn move_to(self, to: Point, steps: u32) -> Result<(), Failure> {
        let mut burst = Burst::default();
        self.send_moves(to, steps, &mut burst).await?;
        burst.handled().await
    }

    pub(super) async fn down(self, button: MouseButton, count: u32) -> Result<(), Failure> {
        let mut burst = Burst::default();
        self.send_button(button, true, count, &mut burst);
        burst.handled().await
    }

    pub(crate) async fn up(self, button: MouseButton, count: u32) -> Result<(), Failure> {
        let mut burst = Burst::default();
        self.send_button(button, false, count, &mut burst);
        burst.handled().await
    }

    pub(crate) async fn grab(self, at: Point, button: MouseButton) -> Result<(), Failure> {
        let mut burst = Burst::default();
        self.send_moves(at, 1, &mut burst).await?;
        self.send_button(button, true, 1, &mut burst);
        burst.handled().await
    }

    /// Moves just far enough for a drag to begin: towards `goal` and no further, or else to the right.
    pub(crate) async fn tug(self, goal: Option<Point>) -> Result<(), Failure> {
        let MouseState { x, y, .. } = *self.0.input.mouse.lock();
        let (right, down) = goal.map_or((TUG_PIXELS, 0.0), |goal| (goal.x - x, goal.y - y));
        let share = TUG_PIXELS / right.hypot(down).max(TUG_PIXELS);
        self.move_to(Point { x: x + right * share, y: y + down * share }, 1).await
    }

    pub(crate) async fn click(self, at: Point, steps: u32, press: Press) -> Result<(), Failure> {
        let count = at_most("clickCount", press.count, MAX_CLICK_COUNT)?;
        let mut burst = Burst::default();
        self.send_moves(at, steps, &mut burst).await?;
        for click in 1..=count {
            self.send_button(press.button, true, click, &mut burst);
            burst.pause(press.delay).await?;
            self.send_button(press.button, false, click, &mut burst);
            burst.pause(if click < count { press.delay } else { 0 }).await?;
        }
        burst.handled().await
    }

    pub(super) async fn drag(
        self,
        route: &[Point],
        button: MouseButton,
        steps: u32,
        delay: Millis,
    ) -> Result<(), Failure> {
        let [start, rest @ ..] = route else { return Err(Failure::bad_argument("a drag needs a point to start from")) };
        at_most("steps", steps, MAX_STEPS)?;
        rest.iter().try_for_each(|&point| finite(point).map(drop))?;
        self.grab(*start, button).await?;
        let mut burst = Burst::default();
        for &point in rest {
            self.send_moves(point, steps, &mut burst).await?;
            burst.pause(delay).await?;
        }
        burst.handled().await?;
        self.up(button, 1).await
    }

    pub(super) async fn wheel(self, at: Option<Point>, delta: Point) -> Result<(), Failure> {
        let delta = finite(delta)?;
        let mut burst = Burst::default();
        if let Some(at) = at {
            self.send_moves(at, 1, &mut burst).await?;
        }
        let event = self.event(Kind::MouseWheel, None);
        let turn = DispatchMouseEventParams { delta_x: Some(delta.x), delta_y: Some(delta.y), ..event };
        burst.0.push(self.0.session.send(turn));
        burst.handled().await
    }

    pub(crate) async fn tap(self, at: Point) -> Result<(), Failure> {
        let at = finite(at)?;
        let modifiers = Some(Keyboard(self.0).modifiers());
        let touch = |kind| {
            let event = DispatchTouchEventParams::new(kind, vec![TouchPoint::new(at.x, at.y)]);
            self.0.session.send(DispatchTouchEventParams { modifiers, ..event })
        };
        Burst(vec![touch(DispatchTouchEventType::TouchStart), touch(DispatchTouchEventType::TouchEnd)]).handled().await
    }

    /// Ends a drag with nothing dropped.
    pub(crate) fn abandon(self) {
        self.release_all(&mut Burst::default());
    }

    pub(super) fn release_all(self, burst: &mut Burst) {
        let held = self.0.input.mouse.lock().held.clone();
        if !held.is_empty() {
            self.0.session.fire(CancelDraggingParams::default());
        }
        for button in held {
            // Outside the page, or the release would click whatever was pressed.
            let event = DispatchMouseEventParams { x: -1.0, y: -1.0, ..self.change_button(button, false, 0) };
            burst.0.push(self.0.session.send(event));
        }
    }
}
