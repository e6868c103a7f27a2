//! Frees a hung page by the mildest step that works.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout};

use super::instance::Browser;
use super::recovery::{PATIENCE, Probe, SHORT_PATIENCE, answers, is_held, probe};
use super::tab::Tab;
use super::termination::{set_scripts, stays_free, terminate};
use super::{backlog, evaluate, promise_chains, targets};
use crate::cdp::Session;

/// Past this many hangs, a document's scripts stay off.
const MAX_HANGS: u32 = 3;
/// A longer queue of tasks that hang is emptied sooner with scripts off.
const MAX_TERMINATIONS_WITH_SCRIPTS_ON: usize = 200;
/// After this, the work of a snippet's command cannot be told from a hang that has re-armed itself.
const TIME_FOR_WORK: Duration = Duration::from_secs(1);
/// The first hang with scripts off may be that of a loop which waits for a server between its turns.
const SLOW_PROMISE_TIME: Duration = Duration::from_secs(2);

/// Timer ids count upward, and every world of a document shares them.
const CLEAR_TIMERS: &str = "() => {
    for (let id = setTimeout(() => {}), oldest = Math.max(0, id - 1e5); id > oldest; id--) clearTimeout(id);
}";

/// What has been done to the tab's current document.
#[derive(Default)]
pub(super) struct Hangs {
    count: u32,
    disabled: Vec<Session>,
}

impl Hangs {
    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn are_scripts_off(&self) -> bool {
        !self.disabled.is_empty()
    }

    /// A new document starts with a clean record, and with its scripts on.
    pub(super) fn forgive(&mut self) {
        for session in std::mem::take(self).disabled {
            set_scripts(&session, true);
        }
    }
}

/// Stops the script; then its timers and promises too; then all scripts; then gives up the tab.
///
/// `ahead_of_work` is a probe that was sent before a snippet's waiting command, which is to be spared.
pub(super) async fn escalate(
    browser: &Browser,
    tab: &Arc<Tab>,
    session: &Session,
    ahead_of_work: Option<Probe>,
    time_limit: Duration,
) {
    if is_held(tab, session) {
        return;
    }
    let count = tab.update(|state| {
        state.hangs.count += 1;
        state.hangs.count
    });
    let deadline = Instant::now() + time_limit;
    let stop = |answer, times| backlog::unless_hopeless(browser, deadline, terminate(session, answer, times));
    let turn_scripts_off = || {
        set_scripts(session, false);
        stop(probe(session), usize::MAX)
    };
    let outcome = async {
        stop(ahead_of_work.clone().unwrap_or_else(|| probe(session)), MAX_TERMINATIONS_WITH_SCRIPTS_ON).await?;
        let is_work_in_the_way = ahead_of_work.is_some() && !answers(probe(session), TIME_FOR_WORK).await;
        if count == 1 && stays_free(session).await {
            return Some("a script that kept the page from answering was stopped");
        }
        turn_scripts_off().await?;
        if is_work_in_the_way {
            // Chromium never answers a command that was stopped.
            session.fail_pending("the page hung, and this may have been stopped along with its script");
        }
        // Meanwhile, animation frames and messages that are still queued find scripts off, and so end their chains.
        let is_free = stays_free(session).await;
        if count == MAX_HANGS + 1 {
            promise_chains::cut(browser, session, SLOW_PROMISE_TIME, deadline).await?;
        } else if !is_free {
            promise_chains::cut(browser, session, SHORT_PATIENCE, deadline).await?;
        }
        if count < MAX_HANGS {
            clear_timers(tab, session).await;
            set_scripts(session, true);
            if stays_free(session).await {
                return Some("a script kept hanging the page, so it was stopped and the page's timers were cleared");
            }
            turn_scripts_off().await?;
        }
        tab.state().hangs.disabled.push(session.clone());
        Some("scripts kept hanging the page, so they are off until it navigates or is reloaded")
    };
    match outcome.await {
        None if is_held(tab, session) => set_scripts(session, true),
        cure => conclude(browser, tab, cure),
    }
}

/// Tells of what freed the tab, or gives it up if nothing did.
pub(super) fn conclude(browser: &Browser, tab: &Arc<Tab>, cure: Option<&str>) {
    // A termination can swallow the report of a change.
    browser.title.forget();
    match cure {
        _ if tab.is_closed() => {}
        Some(notice) => browser.notices.push(notice),
        None => targets::discard_tab(browser, tab, "the tab hung and could not be freed"),
    }
}

async fn clear_timers(tab: &Arc<Tab>, session: &Session) {
    let frames: Vec<_> =
        tab.frames().into_iter().filter(|frame| frame.session().is_ok_and(|own| own == *session)).collect();
    let _ = timeout(PATIENCE, join_all(frames.iter().map(|frame| evaluate::read(frame, CLEAR_TIMERS)))).await;
}
