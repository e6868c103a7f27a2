//! The commands that reach a page while its script is running.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::recovery::{SHORT_PATIENCE, answers, probe};
use crate::cdp::{Session, emulation, runtime};

const TERMINATION_INTERVAL: Duration = Duration::from_millis(40);
/// A script that re-arms itself with a high priority lets no other command through. After so many terminations they go
/// in volleys, of which one soon lands at the start of a turn, before that has asked for the next.
const SINGLE_SHOTS: usize = 20;
const VOLLEY: usize = 8;
/// Time for a timer that was due during the hang to fire.
const REARM_WINDOW: Duration = Duration::from_millis(15);

/// Stops scripts, at most so many times, until the page gives this answer. In a synchronous request, that is never.
pub(super) async fn terminate(session: &Session, answer: impl Future, times: usize) {
    let mut answer = pin!(answer);
    // Past the first few, the answer is behind a queue of tasks that each hang, and those need stopping quickly.
    let intervals = std::iter::repeat_n(TERMINATION_INTERVAL, 2).chain(std::iter::repeat(Duration::ZERO));
    for (attempt, interval) in intervals.take(times).enumerate() {
        if attempt >= SINGLE_SHOTS {
            (1..VOLLEY).for_each(|_| session.fire(runtime::TerminateExecutionParams::default()));
        }
        let terminated = session.send(runtime::TerminateExecutionParams::default());
        tokio::select! {
            _ = &mut answer => return,
            _ = terminated => {}
        }
        if timeout(interval, &mut answer).await.is_ok() {
            return;
        }
    }
}

pub(super) async fn stays_free(session: &Session) -> bool {
    sleep(REARM_WINDOW).await;
    answers(probe(session), SHORT_PATIENCE).await
}

pub(super) fn set_scripts(session: &Session, enabled: bool) {
    session.fire(emulation::SetScriptExecutionDisabledParams::new(!enabled));
}
