//! Ends a loop that re-arms itself by a promise, whose callbacks run even with scripts off.
//!
//! A termination comes too late, when the next turn has been asked for. So the debugger finds the functions that
//! hang, and stops them as they are entered.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::backlog;
use super::instance::Browser;
use super::recovery::SHORT_PATIENCE;
use super::termination::{set_scripts, stays_free, terminate};
use crate::cdp::{Session, debugger};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    call_frames: Vec<CallFrame>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    function_location: Option<debugger::Location>,
}

/// For a page whose scripts are off. Resolves once it has stayed free for `watch_time`, or with None if it will not.
pub(super) async fn cut(browser: &Browser, session: &Session, watch_time: Duration, deadline: Instant) -> Option<()> {
    loop {
        // Chromium refuses a debugger while scripts are off.
        set_scripts(session, true);
        let enabled = session.send(debugger::EnableParams::default());
        let _disable = scopeguard::guard((), |()| session.fire(debugger::DisableParams::default()));
        backlog::unless_hopeless(browser, deadline, terminate(session, enabled, usize::MAX)).await?;
        set_scripts(session, false);
        let Some(turn) = time_until_hang(session, watch_time).await else { return Some(()) };
        if Instant::now() > deadline {
            return None;
        }
        session.fire(debugger::PauseParams::default());
        sleep(turn * 2 + SHORT_PATIENCE).await;
    }
}

async fn time_until_hang(session: &Session, watch_time: Duration) -> Option<Duration> {
    let began = Instant::now();
    while stays_free(session).await {
        if began.elapsed() > watch_time {
            return None;
        }
    }
    Some(began.elapsed())
}

/// Only `cut` turns the debugger on, so whatever has paused is to be stopped.
pub(super) fn paused(session: &Session, Paused { call_frames }: Paused) {
    for entry in call_frames.into_iter().filter_map(|frame| frame.function_location) {
        session.fire(debugger::SetBreakpointParams::new(entry));
    }
    session.fire(debugger::ResumeParams { terminate_on_resume: Some(true) });
}
