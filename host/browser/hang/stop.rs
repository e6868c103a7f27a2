//! Stops the script that keeps a page from answering, and gives up the tab if that does not help.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::OwnScripts;
use crate::browser::context::Context;
use crate::browser::model::{Probe, Tab, TabEnd};
use crate::browser::process::{Browser, Ending, Loss};
use crate::cdp::browser::GetVersionParams;
use crate::cdp::emulation::SetScriptExecutionDisabledParams;
use crate::cdp::{Session, runtime};

const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
/// Only time tells a loop that has re-armed itself from a task that was waiting behind the stopped one.
const HANGS_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// Time for the timers, frames and messages that came due during the hang to have their turn.
const TIME_FOR_DUE_TASKS: Duration = Duration::from_millis(20);
const TERMINATION_INTERVAL: Duration = Duration::from_millis(20);

const STOPPED: &str = "a script that kept the page from answering was stopped";
const TIMERS_CLEARED: &str = "a script kept hanging the page, so it was stopped and the page's timers were cleared";
/// Timer ids count upward, and every world of a document shares them.
const CLEAR_TIMERS: &str = "() => {
    for (let id = setTimeout(() => {}), oldest = Math.max(0, id - 1e5); id > oldest; id--) clearTimeout(id);
}";

pub(super) async fn stop(context: Arc<Context>, tab: Arc<Tab>, session: Session, scripts: Arc<OwnScripts>) {
    let Browser { clock, root, .. } = &context.browser;
    let cure = clock.timeout(GIVE_UP_AFTER, free(&context, &tab, &session, &scripts)).await;
    // A termination can swallow the report of a new title.
    tab.state().known_title = None;
    match cure {
        _ if tab.is_closed() => {}
        Some(notice) => context.notices.push(notice),
        None => {
            context.discard_tab(&tab, TabEnd::Hung);
            // The browser answers in order, so this shows that it has got as far as closing the tab.
            if clock.timeout(GIVE_UP_AFTER, root.send(GetVersionParams::default())).await.is_none() {
                context.end(Ending::Lost(Loss::Unresponsive));
            }
        }
    }
}

/// Resolves, with a notice of what it took, once the page answers.
async fn free(context: &Context, tab: &Arc<Tab>, session: &Session, scripts: &OwnScripts) -> &'static str {
    let terminated = session.send(runtime::TerminateExecutionParams::default());
    let answer = run_nothing(session);
    // A script in a synchronous request stops only when that ends, and has not hung again meanwhile.
    if !tab.is_navigating() {
        let _ = terminated.await;
    }
    let mut has_answered = false;
    let recovers = async {
        answer.await;
        has_answered = true;
        stays_free(session).await;
    };
    // The snippet's own script may have been waiting behind the stopped one, and be computing now.
    if timeout(HANGS_AGAIN_AFTER, recovers).await.is_ok() || (!has_answered && scripts.is_computing()) {
        return STOPPED;
    }
    // Chromium passes a navigating page no command but a termination, and the next document needs its scripts on.
    if tab.is_navigating() {
        if timeout(HANGS_AGAIN_AFTER, terminate_until_free(session)).await.is_err() {
            tab.abandon_navigation();
            terminate_until_free(session).await;
        }
        return STOPPED;
    }
    // What follows would switch scripts on.
    if context.context_of(tab).is_ok_and(|own| own.own_options.disables_scripts) {
        terminate_until_free(session).await;
        return STOPPED;
    }
    let mut hung = silent_relatives(context, tab).await;
    hung.push((tab.clone(), session.clone()));
    clear_timers_with_scripts_off(session, &hung).await;
    stays_free(session).await;
    TIMERS_CLEARED
}

/// A termination that finds no script running hits the next one, so this follows each.
fn run_nothing(session: &Session) -> impl Future<Output = ()> + use<> {
    session.send(runtime::EvaluateParams::new("0")).map(drop)
}

async fn stays_free(session: &Session) {
    sleep(TIME_FOR_DUE_TASKS).await;
    Probe::send(session).answered().await;
}

/// For a queue of tasks that each hang.
async fn terminate_until_free(session: &Session) {
    let mut answer = pin!(Probe::send(session).answered());
    while timeout(TERMINATION_INTERVAL, &mut answer).await.is_err() {
        session.fire(runtime::TerminateExecutionParams::default());
    }
    run_nothing(session).await;
}

/// A popup can share its opener's process, and then the loop may be in either.
async fn silent_relatives(context: &Context, tab: &Tab) -> Vec<(Arc<Tab>, Session)> {
    let family = |tab: &Tab| tab.opener.unwrap_or(tab.id);
    let mut relatives = context.all_tabs();
    relatives.retain(|other| other.ours && other.id != tab.id && family(other) == family(tab));
    let probes: Vec<_> = relatives.iter().map(|other| Probe::send(&other.session)).collect();
    let answers: Vec<_> = probes.iter().cloned().map(Probe::answered).collect();
    let _ = timeout(super::PATIENCE, join_all(answers)).await;
    let silent =
        relatives.into_iter().zip(probes).filter(|(other, probe)| !probe.is_answered() && !other.is_navigating());
    silent.map(|(other, _)| (other.clone(), other.session.clone())).collect()
}

async fn clear_timers_with_scripts_off(session: &Session, hung: &[(Arc<Tab>, Session)]) {
    let disable_scripts = |disabled| {
        hung.iter().for_each(|(_, session)| session.fire(SetScriptExecutionDisabledParams::new(disabled)));
    };
    disable_scripts(true);
    let _scripts_on = scopeguard::guard((), |()| disable_scripts(false));
    terminate_until_free(session).await;
    let mut frames = Vec::new();
    for (tab, session) in hung {
        frames.extend(tab.frames().into_iter().filter(|frame| frame.session().is_ok_and(|own| own == *session)));
    }
    join_all(frames.iter().map(|frame| frame.look(CLEAR_TIMERS))).await;
    // Animation frames and messages that are still queued find scripts off, and so end their chains.
    stays_free(session).await;
}
