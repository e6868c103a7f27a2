//! Keeps a hung document from holding up the navigation that is to replace it.
//!
//! The new document often needs the old one's process. Once a navigation has begun, Chromium passes that process
//! no command but a termination, so the document is best freed beforehand.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::escalation;
use super::frame::Frame;
use super::frame_tree::{FrameState, Pending};
use super::instance::Browser;
use super::recovery::{self, NAVIGATION_GRACE, PATIENCE, SHORT_PATIENCE};
use super::scope::Scope;
use super::tab::{Tab, TabState};
use super::termination::terminate;
use crate::cdp::{page, runtime};
use crate::protocol::page::{Destination, GotoRequest};
use crate::protocol::{Failure, FrameId};

const STOPPED: &str = "a script that kept the page from navigating was stopped";

/// Readies a main frame to leave its document, and gives the destination as it is then to be reached.
pub(super) async fn prepare(scope: &Scope, frame: &Frame, destination: Destination) -> Result<Destination, Failure> {
    let tab = &frame.tab;
    let are_scripts_off = || tab.state().hangs.are_scripts_off();
    // One that an earlier call left under way may be stuck, and this one would wait behind it.
    if recovery::is_navigating(tab) && (scope.watch.is_silent(&tab.session) || are_scripts_off()) {
        let _ = abandon(&scope.browser, tab).await;
    }
    // The answer also shows that the process has handled our set-up; navigating before that can crash it.
    if frame.read(|frame| frame.pending == Pending::None)?
        && !tab.has_dialog()
        && !recovery::answers(scope.watch.latest_probe(&tab.session), PATIENCE).await
        && !tab.has_dialog()
    {
        recovery::free(&scope.browser, tab, &tab.session).await;
    }
    if !are_scripts_off() {
        return Ok(destination);
    }
    let url = frame.read(|frame| frame.url.clone())?;
    leave_for_blank(&scope.browser, frame).await?;
    Ok(match destination {
        Destination::Reload(_) => Destination::Url(GotoRequest { url, referer: None }),
        other => other,
    })
}

/// The next document needs scripts on from its start, and with them this one would hang again.
async fn leave_for_blank(browser: &Browser, frame: &Frame) -> Result<(), Failure> {
    let world = frame.isolated_world().await?;
    let navigations = frame.read(|frame| frame.navigations)?;
    drop(world.look("() => location.replace('about:blank')"));
    // A browser with RenderDocument on moves our session to a new frame, and has scripts on while it does.
    await_departure(browser, frame, |frame| frame.navigations > navigations).await;
    frame.wait_for(|frame| (frame.navigations > navigations).then_some(())).await?;
    // Until the page has confirmed that they are on, Chromium would give the next document the old setting.
    recovery::probe(&frame.tab.session).await;
    Ok(())
}

/// Runs beside a navigation, whose request is not sent until every `beforeunload` listener has returned.
pub(super) async fn stop_hung_listeners(browser: &Arc<Browser>, frame: &Frame) -> Infallible {
    let until = |held_up: bool| {
        let Frame { tab, id } = frame.clone();
        async move { tab.wait_for(|state| (awaits_listeners(state, id) == held_up).then_some(())).await.is_ok() }
    };
    let tab = &frame.tab;
    while until(true).await {
        if timeout(PATIENCE, until(false)).await.is_ok() {
            continue;
        }
        let Ok(session) = frame.session() else { break };
        // Only the navigating frame's own process is beyond the reach of a probe.
        let others = tab.document_sessions().into_iter().filter(|other| *other != session).collect();
        recovery::free_silent(browser, tab, others).await;
        // Slowly, since no probe follows to take the hit of one termination too many.
        let mut has_told = false;
        while timeout(SHORT_PATIENCE, until(false)).await.is_err() {
            session.fire(runtime::TerminateExecutionParams::default());
            if !std::mem::replace(&mut has_told, true) {
                escalation::conclude(browser, tab, Some(STOPPED));
            }
        }
    }
    std::future::pending().await
}

fn awaits_listeners(state: &TabState, frame: FrameId) -> bool {
    let Some(Pending::Started(loader)) = state.frames.get(frame).map(|frame| &frame.pending) else { return false };
    state.dialog.is_none() && state.network.url_of(loader).is_none()
}

/// Stops the navigations of all the tab's frames, at once. One that has its response cannot be stopped, and is helped
/// to arrive instead.
pub(super) fn abandon(browser: &Arc<Browser>, tab: &Arc<Tab>) -> JoinHandle<()> {
    let (browser, frame) = (browser.clone(), tab.main_frame());
    let abandoned = frame.read(|frame| frame.pending.clone()).ok();
    tab.session.fire(page::StopLoadingParams::default());
    tokio::spawn(async move {
        let Some(abandoned @ Pending::Started(_)) = abandoned else { return };
        await_departure(&browser, &frame, |frame| frame.pending != abandoned).await;
    })
}

/// Gives the document a moment to go, then stops its scripts, and failing that gives up the tab.
async fn await_departure(browser: &Browser, frame: &Frame, has_gone: impl Fn(&FrameState) -> bool) {
    if timeout(NAVIGATION_GRACE, frame.wait_for(|frame| has_gone(frame).then_some(()))).await.is_ok() {
        return;
    }
    let tab = &frame.tab;
    let _turn = tab.freeing.lock().await;
    if frame.read(&has_gone).unwrap_or(true) {
        return;
    }
    let stopped = timeout(PATIENCE, terminate(&tab.session, recovery::probe(&tab.session), usize::MAX)).await.ok();
    escalation::conclude(browser, tab, stopped.map(|()| STOPPED));
}
