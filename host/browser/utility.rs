//! Tabs of the host's own, which no snippet sees: for `Intl`, the clipboard, stored state, and to keep a window open.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::injected;
use super::instance::Browser;
use super::tab::Tab;
use super::world::RemoteObject;
use crate::cdp::{self, Session, runtime, target};
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

const MAX_QUEUED_EVENTS: usize = 256;

pub(super) struct HiddenTabs {
    /// A page could open a popup at any URL that it can guess.
    url: String,
    listeners: Mutex<HashMap<String, mpsc::Sender<HiddenEvent>>>,
    /// The tab that serves `Intl` and the clipboard, made on first need.
    shared: tokio::sync::Mutex<Option<HiddenTab>>,
    keeps_window: AtomicBool,
}

impl Default for HiddenTabs {
    fn default() -> Self {
        let url = format!("about:blank#{:032x}", fastrand::u128(..));
        Self { url, listeners: Mutex::default(), shared: Default::default(), keeps_window: false.into() }
    }
}

impl HiddenTabs {
    pub(super) fn is_ours(&self, url: &str) -> bool {
        url == self.url
    }

    pub(super) fn handle(&self, session_id: &str, event: &cdp::Event) {
        if let Some(listener) = self.listeners.lock().get(session_id) {
            let _ = listener.try_send(HiddenEvent { method: event.method.into(), params: event.params.to_owned() });
        }
    }

    pub(super) fn detached(&self, session_id: &str) {
        self.listeners.lock().remove(session_id);
    }
}

pub(super) struct HiddenEvent {
    pub method: String,
    pub params: Box<RawValue>,
}

/// Closed when it is dropped.
pub(super) struct HiddenTab {
    pub session: Session,
    /// The events of the domains that its user enables.
    pub events: mpsc::Receiver<HiddenEvent>,
    _closer: Closer,
}

struct Closer(Session, String);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.fire(target::CloseTargetParams::new(std::mem::take(&mut self.1)));
    }
}

/// Chromium drops its session cookies, and so its logins, as its last window closes.
pub(super) fn keep_a_window(browser: &Browser, closing: &Tab) {
    closing.state().is_closing = true;
    // A popup may close itself at any time.
    let may_go = |tab: &Arc<Tab>| tab.opener.is_some() || tab.state().is_closing;
    let is_last = browser.origin == BrowserOrigin::Launched && browser.tabs().iter().all(may_go);
    if is_last && !browser.hidden_tabs.keeps_window.swap(true, Ordering::Relaxed) {
        browser.root.fire(target::CreateTargetParams::new(&browser.hidden_tabs.url));
    }
}

/// A tab with no history can close itself, too suddenly for `keep_a_window`.
pub(super) fn report_if_windowless(browser: &Browser) {
    let is_kept = browser.hidden_tabs.keeps_window.load(Ordering::Relaxed);
    if browser.origin == BrowserOrigin::Launched && !is_kept && browser.tabs().is_empty() {
        browser.notices.push("the last tab closed itself, so the browser dropped its session cookies");
    }
}

impl HiddenTab {
    pub(super) async fn open(browser: &Browser) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Attached {
            session_id: String,
        }
        // The closer is made as the reply arrives, so the tab is closed even if this future was dropped by then.
        let (sender, created) = tokio::sync::oneshot::channel();
        let root = browser.root.clone();
        let command = target::CreateTargetParams::new(&browser.hidden_tabs.url);
        let command = target::CreateTargetParams { hidden: Some(true), background: Some(true), ..command };
        browser.root.then(command, |Created { target_id }| drop(sender.send(Closer(root, target_id))));
        let closer = created.await.map_err(|_| Failure::other("the browser would not open a hidden tab"))?;

        let attach = target::AttachToTargetParams { flatten: Some(true), target_id: closer.1.clone().into() };
        let Attached { session_id } = browser.root.ask(attach).await?;
        let (listener, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        browser.hidden_tabs.listeners.lock().insert(session_id.clone(), listener);
        Ok(Self { session: browser.connection.session(&session_id), events, _closer: closer })
    }

    /// Runs a script as if the user had asked for it, and gives a copy of its awaited value.
    pub(super) async fn evaluate(&self, script: impl Into<String>) -> Result<Value, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Evaluated {
            result: RemoteObject,
            exception_details: Option<serde::de::IgnoredAny>,
        }
        let Evaluated { result, exception_details } = self
            .session
            .ask(runtime::EvaluateParams {
                return_by_value: Some(true),
                await_promise: Some(true),
                user_gesture: Some(true),
                ..runtime::EvaluateParams::new(script)
            })
            .await?;
        match exception_details {
            Some(_) => Err(Failure::other(super::world::without_stack(&result.text()))),
            None => Ok(result.value),
        }
    }
}

/// Lends the shared hidden tab. Work that fails or is dropped takes the tab with it, so none is left busy.
pub(super) async fn with_shared_tab<T>(
    browser: &Arc<Browser>,
    work: impl AsyncFnOnce(&HiddenTab) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut shared = browser.hidden_tabs.shared.lock().await;
    let tab = match shared.take().filter(|tab| !tab.events.is_closed()) {
        Some(tab) => tab,
        None => {
            let tab = HiddenTab::open(browser).await?;
            tab.evaluate(concat!("void (globalThis.answerIntl = ", injected!("intl"), ")")).await?;
            tab
        }
    };
    let result = work(&tab).await?;
    *shared = Some(tab);
    Ok(result)
}

pub(super) async fn intl(browser: &Arc<Browser>, request: String) -> Result<String, Failure> {
    let script = format!("answerIntl({})", Value::from(request));
    match with_shared_tab(browser, async |tab| tab.evaluate(script).await).await? {
        Value::String(answer) => Ok(answer),
        _ => Err(Failure::other("the browser's Intl gave no answer")),
    }
}
