//! Trusted mouse, keyboard and touch input to a tab.
//!
//! Invariants: whoever sends input holds the tab's line, which is handed out in the order asked for; and what the
//! page does in answer, be it a dialog or closing the tab, neither hangs nor fails the input that caused it.

mod carry;
mod key_watch;
mod keyboard;
mod keys;
mod mouse;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::de::IgnoredAny;
use tokio::time::{sleep, timeout};

pub(super) use carry::DropTarget;
pub(super) use key_watch::{KeyWatch, UNSEEN};
pub(super) use keyboard::{Keyboard, Modifiers};
pub(super) use keys::Chord;
pub(super) use mouse::{Mouse, Press};

use crate::browser::deadline::Deadline;
use crate::browser::model::{Tab, TabEnd};
use crate::cdp::Reply;
use crate::protocol::input::{Gesture, PointerDrag};
use crate::protocol::{Failure, Millis, OpResult, Outcome};

/// Input that has begun gets this long even past its deadline, since half a click is worse than a late one.
const DELIVERY_GRACE: Duration = Duration::from_secs(2);
/// A dialog open this long is waiting for the code after the action, which must therefore return.
const DIALOG_PATIENCE: Duration = Duration::from_secs(1);
/// A closing tab fails its commands a moment before it is known to have closed.
const CLOSE_NOTICE: Duration = Duration::from_millis(200);
const DIALOG_IS_OPEN: &str = "a dialog is open, so the page takes no input; accept() or dismiss() it first";

/// Events that are on their way. Waiting for each in turn would cost a round trip, and for a move a whole frame.
#[derive(Default)]
struct Burst(Vec<Reply<IgnoredAny>>);

impl Burst {
    async fn handled(&mut self) -> Result<(), Failure> {
        try_join_all(self.0.drain(..)).await?;
        Ok(())
    }

    async fn pause(&mut self, delay: Millis) -> Result<(), Failure> {
        if delay > 0 {
            self.handled().await?;
            sleep(Duration::from_millis(delay.into())).await;
        }
        Ok(())
    }
}

/// Resolves once a dialog has gone unanswered for a while.
pub(super) async fn stuck_on_dialog(tab: &Tab) {
    while tab.wait_for(|state| state.dialog.is_some().then_some(())).await.is_ok() {
        if timeout(DIALOG_PATIENCE, tab.wait_for(|state| state.dialog.is_none().then_some(()))).await.is_err() {
            return;
        }
    }
    pending().await
}

/// Waits until the page has handled `input`. False if it answered with a dialog that is still open, or by closing.
pub(super) async fn deliver(
    tab: &Tab,
    deadline: &Deadline,
    input: impl Future<Output = Result<(), Failure>>,
) -> Result<bool, Failure> {
    if tab.has_dialog()
        && timeout(DIALOG_PATIENCE, tab.wait_for(|state| state.dialog.is_none().then_some(()))).await.is_err()
    {
        return Err(Failure::other(DIALOG_IS_OPEN));
    }
    let failure = tokio::select! {
        biased;
        sent = input => match sent {
            Ok(()) => return Ok(true),
            Err(failure) => failure,
        },
        () = stuck_on_dialog(tab) => return Ok(false),
        () = deadline.overdue(DELIVERY_GRACE) => {
            return Err(deadline.exceeded("the page to handle the input. Some was sent, so check before repeating it"));
        }
    };
    match timeout(CLOSE_NOTICE, tab.closed()).await {
        Ok(TabEnd::Closed) => Ok(false),
        _ => Err(failure),
    }
}

/// The caller holds the tab's turn.
pub(super) async fn perform(tab: &Arc<Tab>, gesture: Gesture, deadline: Deadline) -> OpResult {
    if tab.is_closed() {
        return Err(tab.closed().await.into());
    }
    // Input that waits behind a hung page cannot be taken back, and would land when the page is freed.
    tokio::select! {
        biased;
        () = tab.until_responsive() => {}
        () = stuck_on_dialog(tab) => return Err(Failure::other(DIALOG_IS_OPEN)),
        () = deadline.overdue(DELIVERY_GRACE) => return Err(deadline.exceeded("the page to answer")),
    }
    let watch = match &gesture {
        Gesture::KeyDown(_) | Gesture::KeyPress(_) => KeyWatch::before_key(&tab.main_frame()).await,
        Gesture::TypeText(keys) => KeyWatch::before_text(&tab.main_frame(), &keys.text).await,
        _ => KeyWatch::default(),
    };
    deliver(tab, &deadline, send(tab, gesture)).await?;
    watch.check().await?;
    Ok(Outcome::Done)
}

async fn send(tab: &Tab, gesture: Gesture) -> Result<(), Failure> {
    let (mouse, keyboard) = (Mouse(tab), Keyboard(tab));
    match gesture {
        Gesture::MouseMove(to) => mouse.move_to(to.to, to.steps).await,
        Gesture::MouseDown(change) => mouse.down(change.button, change.click_count).await,
        Gesture::MouseUp(change) => mouse.up(change.button, change.click_count).await,
        Gesture::MouseClick(click) => {
            let press = Press { button: click.button, count: click.click_count, delay: click.delay };
            mouse.click(click.at, 1, press).await
        }
        Gesture::MouseWheel(turn) => mouse.wheel(turn.at, turn.delta).await,
        Gesture::MouseDrag(PointerDrag { route, button, steps, delay }) => {
            mouse.drag(&route, button, steps, delay).await
        }
        Gesture::Tap(at) => mouse.tap(at).await,
        Gesture::KeyDown(name) => keyboard.down(&name).await,
        Gesture::KeyUp(name) => keyboard.up(&name).await,
        Gesture::KeyPress(keys) => keyboard.press(&Chord::parse(&keys.text)?, keys.delay).await,
        Gesture::TypeText(keys) => keyboard.type_text(&keys.text, keys.delay).await,
        Gesture::InsertText(text) => keyboard.insert(&text).await,
    }
}

/// Lets go of every key and button, so that the next call starts with none held.
pub(super) async fn release_all(tab: &Tab) {
    let mut burst = Burst::default();
    Mouse(tab).release_all(&mut burst);
    Keyboard(tab).release_all(&mut burst);
    // A tab that has closed holds nothing.
    let _ = burst.handled().await;
}
