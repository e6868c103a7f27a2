//! Navigates a frame, and waits for its documents to load.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::{timeout, timeout_at};
use url::Url;

use super::CallState;
use crate::browser::context::{Context, device, remote_policy};
use crate::browser::deadline::Deadline;
use crate::browser::model::{Frame, FrameState, Pending, Tab, schemes};
use crate::browser::network;
use crate::cdp::page;
use crate::protocol::page::{Destination, GotoRequest, LoadState, Navigation};
use crate::protocol::types::Header;
use crate::protocol::{Failure, OpResult, Outcome};

/// How long a navigation with no `waitUntil` waits for `load` after `DOMContentLoaded`.
const LOAD_GRACE: Duration = Duration::from_secs(2);
/// A navigation that the page asked for and the browser has not started by now is not going to happen.
const START_GRACE: Duration = Duration::from_secs(1);
const ERROR_PAGE_GRACE: Duration = Duration::from_secs(2);
/// A page from a remote browser's back-forward cache stops loading before it is reported, as if it was cancelled.
const RESTORE_GRACE: Duration = Duration::from_secs(2);
const ABORTED: &str = "net::ERR_ABORTED";
const STOPPED: &str = "the page's loading was stopped, as by window.stop(), so its load event will never fire. \
                       What had arrived can be used; waitUntil: 'domcontentloaded' accepts such a page";
/// What Chromium makes of an error status with an empty body.
const EMPTY_ERROR_RESPONSE: &str = "net::ERR_HTTP_RESPONSE_CODE_FAILURE";

pub(crate) async fn navigate(call: &CallState, frame: &Frame, navigation: Navigation, deadline: Deadline) -> OpResult {
    let context = &call.context;
    let Navigation { to, wait_until } = navigation;
    let goal = match &to {
        Destination::Url(request) => format!("a response from {}", request.url),
        _ => "the navigation".to_owned(),
    };
    if frame.parent().is_none() {
        deadline.limit("the page to answer", until_ready_to_leave(&frame.tab)).await?;
    }
    // One that we gave up on must not arrive later. Meanwhile Chromium would also hold back every command to its tab.
    let if_given_up = scopeguard::guard(frame, |frame| match frame.read(|frame| frame.pending.clone()) {
        Err(_) | Ok(Pending::None) => {}
        Ok(pending) if frame.parent().is_some() => drop(call.abandoned_navigations.lock().insert(frame.id, pending)),
        Ok(_) => frame.tab.abandon_navigation(),
    });
    let refusals = frame.tab.state().refused_navigations;
    let refused = frame.tab.wait_for(|state| (state.refused_navigations != refusals).then_some(()));
    let loader = tokio::select! {
        biased;
        loader = deadline.race(commit(context, frame, to)) => loader.ok_or_else(|| deadline.exceeded(goal))?,
        Ok(()) = refused => Err(Failure::other(format!("{ABORTED}: a beforeunload dialog was dismissed"))),
    };
    // If it failed, whatever is pending now is the navigation that replaced it.
    scopeguard::ScopeGuard::into_inner(if_given_up);
    let loader = loader?;

    let awaits_load = loader.is_some() && matches!(wait_until, None | Some(LoadState::Load));
    let response = loader.and_then(|loader| frame.tab.state().network.response_of(&loader));
    match wait_until {
        Some(state) => wait_for_state(frame, state, deadline).await?,
        None => {
            wait_for_state(frame, LoadState::Domcontentloaded, deadline).await?;
            let grace = deadline.race(timeout(LOAD_GRACE, frame.wait_for(|frame| frame.loaded.then_some(()))));
            if !matches!(grace.await, Some(Ok(_))) {
                context.notices.push("the page was parsed, but had not fired its load event when the wait ended");
            }
        }
    }
    if awaits_load {
        // A frame also stops loading just before it is detached, or before its page goes elsewhere.
        let goes_on = timeout(START_GRACE, frame.wait_for(|frame| (!frame.was_stopped()).then_some(())));
        goes_on.await.map_err(|_| Failure::other(STOPPED))??;
    }
    Ok(response.map_or(Outcome::Done, Outcome::Response))
}

/// The page finishes its task first, which may be a save. Its answer also shows that its process has handled our
/// set-up; navigating before that can crash it.
async fn until_ready_to_leave(tab: &Tab) -> Result<(), Failure> {
    tokio::select! {
        () = tab.until_responsive() => Ok(()),
        blocked = tab.wait_for(|state| state.dialog.is_some().then_some(())) => blocked,
    }
}

/// For when a call ends: stops the navigations of inner frames that its operations gave up on.
pub(crate) fn stop_abandoned(call: &CallState) {
    let navigations = std::mem::take(&mut *call.abandoned_navigations.lock());
    for (id, pending) in navigations {
        let is_under_way = |frame: &FrameState| frame.pending == pending;
        if let Some(frame) = call.frame(id).ok().filter(|frame| frame.read(is_under_way).unwrap_or(false)) {
            call.notices().push("a frame's unfinished navigation was stopped, with all else that its tab was loading");
            frame.tab.abandon_navigation();
        }
    }
}

/// For when a call is cut short: a server that never answers would keep the tab from every later call.
pub(crate) fn stop_unanswered(context: &Context, tab: &Tab) {
    if tab.is_navigating() && context.may_stop(tab) {
        context.notices.push("a navigation that had not yet been answered was stopped");
        tab.abandon_navigation();
    }
}

/// Gives the loader of the new document, if there is one.
async fn commit(context: &Context, frame: &Frame, to: Destination) -> Result<Option<String>, Failure> {
    let mark = Mark::new(frame);
    let session = &frame.tab.session;
    let is_reload = matches!(to, Destination::Reload(_));
    match to {
        Destination::Url(request) => return go_to(context, frame, request).await,
        Destination::Content(html) => {
            let world = frame.main_world().await?;
            // No navigation is reported for this, yet the wait for an idle network starts anew.
            frame.tab.update(|state| state.network.leave_document(frame.id, Some("")));
            world.session().send(page::SetDocumentContentParams::new(frame.cdp_id()?, html)).await?;
            return Ok(None);
        }
        Destination::Reload(ignore_cache) => {
            frame.read(|frame| schemes::check_workable(&frame.url))??;
            session.send(page::ReloadParams { ignore_cache: Some(ignore_cache), ..Default::default() }).await?;
        }
        Destination::Back | Destination::Forward => {
            let step = if to == Destination::Back { -1 } else { 1 };
            let Some(entry) = history_entry(frame, step).await? else { return Ok(None) };
            schemes::check_workable(&entry.url)?;
            session.send(page::NavigateToHistoryEntryParams::new(entry.id)).await?;
            if mark.outcome(context, is_reload).await.is_err() {
                let restored = frame.wait_for(|frame| (frame.loaders.back() != mark.loader.as_ref()).then_some(()));
                let _ = timeout(RESTORE_GRACE, restored).await;
            }
        }
    }
    mark.outcome(context, is_reload).await
}

async fn go_to(context: &Context, frame: &Frame, request: GotoRequest) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Started {
        loader_id: Option<String>,
        error_text: Option<String>,
        #[serde(default)]
        is_download: bool,
    }
    let url = schemes::parse_openable(&request.url)?;
    remote_policy::check_url(context, &url)?;
    let is_other_referer = |header: &Header| {
        header.name.eq_ignore_ascii_case("referer") && request.referer.as_ref().is_some_and(|own| *own != header.value)
    };
    if frame.tab.state().settings.headers.iter().any(is_other_referer) {
        return Err(Failure::bad_argument("\"referer\" is already specified by setExtraHTTPHeaders; give only one"));
    }
    if !frame.tab.ours {
        device::apply_to_tab(context, &frame.tab);
    }
    let before = frame.read(|frame| frame.navigations)?;
    let started = frame.session()?.ask(page::NavigateParams {
        frame_id: Some(frame.cdp_id()?.into()),
        referrer_policy: request.referer.as_ref().map(|_| page::ReferrerPolicy::UnsafeUrl),
        referrer: request.referer,
        ..page::NavigateParams::new(url.as_str())
    });
    let Started { loader_id, error_text, is_download } = match started.await {
        // A frame that goes back to its parent's process loses the session that was to answer.
        Err(crate::cdp::Error::FrameMoved) if frame.parent().is_some() => {
            return frame.wait_for(|frame| (frame.navigations > before).then(|| frame.loaders.back().cloned())).await;
        }
        started => started?,
    };
    if is_download {
        return Err(Failure::other(format!(
            "Download is starting at {url}; get it with page.waitForEvent('download')"
        )));
    }
    let Some(loader) = loader_id else {
        frame.wait_for(|frame| (frame.navigations > before).then_some(())).await?;
        return Ok(None);
    };
    let committed = frame.wait_for(|frame| frame.loaders.contains(&loader).then_some(()));
    match error_text.as_deref() {
        None | Some("" | EMPTY_ERROR_RESPONSE) => committed.await?,
        Some(code) => {
            if code != ABORTED {
                // The error page would otherwise arrive later, and interrupt whatever the snippet does next.
                let _ = timeout(ERROR_PAGE_GRACE, committed).await;
            }
            let last_url = frame.tab.state().network.url_of(&loader).unwrap_or_else(|| url.into());
            return Err(explain(context, code, &last_url));
        }
    }
    Ok(Some(loader))
}

fn explain(context: &Context, code: &str, url: &str) -> Failure {
    let mut failure = Url::parse(url).map_or_else(|_| Failure::other(code), |url| network::cause(context, code, &url));
    failure.message = format!("{} at {url}", failure.message);
    failure
}

#[derive(Deserialize)]
struct HistoryEntry {
    id: i64,
    url: String,
    title: String,
}

/// The title as the browser last heard of it. The page is not asked.
pub(crate) async fn title_in_history(frame: &Frame) -> Option<String> {
    Some(history_entry(frame, 0).await.ok()??.title)
}

async fn history_entry(frame: &Frame, step: isize) -> Result<Option<HistoryEntry>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct History {
        current_index: usize,
        entries: Vec<HistoryEntry>,
    }
    let History { current_index, entries } = frame.tab.session.ask(page::GetNavigationHistoryParams::default()).await?;
    Ok(current_index.checked_add_signed(step).and_then(|index| entries.into_iter().nth(index)))
}

pub(crate) async fn wait_for_state(frame: &Frame, state: LoadState, deadline: Deadline) -> Result<(), Failure> {
    let reached = |check: fn(&FrameState) -> bool| frame.wait_for(move |frame| check(frame).then_some(()));
    match state {
        LoadState::Commit => Ok(()),
        LoadState::Domcontentloaded => {
            deadline.limit("DOMContentLoaded", reached(|frame| frame.dom_content_loaded_at.is_some())).await
        }
        LoadState::Load => deadline.race(reached(|frame| frame.loaded)).await.unwrap_or_else(|| {
            Err(deadline.exceeded(format_args!("the load event{}", network::describe_unfinished(&frame.tab))))
        }),
        LoadState::Networkidle => {
            let idle = async {
                reached(|frame| frame.dom_content_loaded_at.is_some()).await?;
                network::wait_for_idle(&frame.tab).await
            };
            deadline.race(idle).await.unwrap_or_else(|| {
                Err(deadline.exceeded(format_args!("an idle network{}", network::describe_unfinished(&frame.tab))))
            })
        }
    }
}

/// Taken before something that may start a navigation, to wait for that afterwards.
pub(crate) struct Mark {
    /// The frame and the main frame, each with its count of attempts so far.
    frames: [(Frame, u64); 2],
    /// Navigations of every frame: going back may move only an inner one.
    tab_navigations: u64,
    loader: Option<String>,
}

impl Mark {
    pub(crate) fn new(frame: &Frame) -> Self {
        let counts = |frame: Frame| {
            let attempts = frame.read(|frame| frame.attempts).unwrap_or_default();
            (frame, attempts)
        };
        let tab_navigations = frame.tab.state().frames.iter().map(|frame| frame.navigations).sum();
        Self {
            frames: [counts(frame.clone()), counts(frame.tab.main_frame())],
            tab_navigations,
            loader: frame.read(|frame| frame.loaders.back().cloned()).unwrap_or_default(),
        }
    }

    /// Waits until any navigation begun since the mark has committed or ended, or time runs out.
    pub(crate) async fn settle(&self, deadline: &Deadline) {
        for (frame, attempts) in &self.frames {
            if frame.read(|frame| frame.attempts > *attempts).unwrap_or(false) {
                deadline.race(wait_while_pending(frame)).await;
            }
        }
    }

    /// Waits for the navigation that a reload or a history step causes. Gives the loader of a new document.
    async fn outcome(&self, context: &Context, is_reload: bool) -> Result<Option<String>, Failure> {
        let [(frame, attempts), _] = &self.frames;
        let ended = frame.tab.wait_for(|state| {
            let main = state.frames.get(frame.id)?;
            // The old document may change its own URL as it leaves, which is not the navigation that we wait for.
            let moved =
                !is_reload && state.frames.iter().map(|frame| frame.navigations).sum::<u64>() != self.tab_navigations;
            let tried = main.attempts > *attempts;
            if main.loaders.back() == self.loader.as_ref() && (main.pending != Pending::None || !(tried || moved)) {
                return None;
            }
            let loader = main.loaders.back().filter(|loader| Some(*loader) != self.loader.as_ref());
            let error = loader.and_then(|loader| state.network.error_of(loader));
            Some(match (loader, &main.unreachable_url, error.as_deref()) {
                (Some(_), Some(url), Some(code)) if code != EMPTY_ERROR_RESPONSE => Err(explain(context, code, url)),
                (None, ..) if tried && !moved => {
                    Err(Failure::other(format!("{ABORTED}: the navigation was cancelled")))
                }
                _ => Ok(loader.cloned()),
            })
        });
        ended.await?
    }
}

/// Resolves once the frame is not about to get a new document.
pub(crate) async fn wait_while_pending(frame: &Frame) {
    while let Ok(pending) = frame.read(|frame| frame.pending.clone()) {
        let changed = frame.wait_for(|frame| (frame.pending != pending).then_some(()));
        match pending {
            Pending::None => return,
            Pending::Started(_) => drop(changed.await),
            Pending::Requested(at) => {
                if timeout_at(at + START_GRACE, changed).await.is_err() {
                    return;
                }
            }
        }
    }
}
