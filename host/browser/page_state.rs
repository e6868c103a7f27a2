//! Where the active tab stands after a call: the `page` of its result.

use std::sync::Arc;

use tokio::time::{Instant, timeout, timeout_at};

use super::frame::Frame;
use super::instance::Browser;
use super::navigation;
use super::recovery::{self, NAVIGATION_GRACE, PATIENCE, is_navigating};
use super::scope::Scope;

#[derive(Clone, Debug)]
pub(crate) struct PageState {
    pub url: String,
    pub title: String,
}

pub(super) async fn read(scope: &Scope) -> Option<PageState> {
    let browser = &scope.browser;
    let frame = browser.active_tab()?.main_frame();
    let title = match browser.title.known(&frame).filter(|_| scope.has_only_evaluated()) {
        Some(title) => title,
        None => title_once_arrived(browser, &frame).await,
    };
    Some(PageState { url: frame.info()?.url, title })
}

/// Asks the page nothing, so the title may be empty.
pub(super) fn last_known(browser: &Browser) -> Option<PageState> {
    let frame = browser.active_tab()?.main_frame();
    Some(PageState { url: frame.info()?.url, title: browser.title.known(&frame).unwrap_or_default() })
}

/// Gives a navigation that is under way a moment, to report where it leads.
async fn title_once_arrived(browser: &Arc<Browser>, frame: &Frame) -> String {
    let _ = timeout(NAVIGATION_GRACE, navigation::wait_while_pending(frame)).await;
    let asked_at = Instant::now();
    let mut title = ask_for_title(browser, frame).await;
    // The answer may be that of the last document, or of a new one that was not yet parsed as far as its title.
    let too_early = frame.read(|frame| {
        let was_unparsed = frame.dom_content_loaded_at.is_none_or(|at| at > asked_at);
        (frame.committed_at > asked_at || (was_unparsed && title.as_deref() == Some(""))).then_some(frame.committed_at)
    });
    if let Ok(Some(committed_at)) = too_early {
        let _ = timeout_at(committed_at + NAVIGATION_GRACE, frame.wait_for(|frame| frame.dom_content_loaded_at)).await;
        title = ask_for_title(browser, frame).await;
    }
    if title.is_none() && is_navigating(&frame.tab) {
        browser.notices.push("the tab is still navigating away from this page");
    }
    title.unwrap_or_default()
}

/// Frees the page if it is hung. None if it does not answer.
async fn ask_for_title(browser: &Arc<Browser>, frame: &Frame) -> Option<String> {
    let tab = &frame.tab;
    let ask = || timeout(PATIENCE, browser.title.read(frame));
    if is_navigating(tab) {
        return None;
    }
    let mut answer = ask().await;
    if answer.is_err() && !is_navigating(tab) {
        recovery::free(browser, tab, &tab.session).await;
        answer = ask().await;
    }
    Some(answer.ok()?.unwrap_or_default())
}
