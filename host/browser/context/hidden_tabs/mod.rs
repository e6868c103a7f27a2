//! Tabs of the host's own, which no snippet sees: for `Intl`, the clipboard, stored state, PDFs, and to keep a window open.

pub(crate) mod pdf_text;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::Context;
use crate::browser::injected::injected;
use crate::browser::model::{RemoteObject, Tab, without_stack};
use crate::cdp::browser::GetVersionParams;
use crate::cdp::{self, Session, runtime, target};
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

const MAX_QUEUED_EVENTS: usize = 256;

pub(crate) struct HiddenTabs {
    /// A page could open a popup at any URL that it can guess.
    url: String,
    listeners: Mutex<HashMap<String, mpsc::Sender<HiddenEvent>>>,
    /// The tab that serves `Intl` and the clipboard, made on first need.
    shared: tokio::sync::Mutex<Option<HiddenTab>>,
    keeps_window: AtomicBool,
    /// Set while the browser is at work on our command to open one.
    is_being_opened: Arc<AtomicBool>,
    pub pdf_turn: tokio::sync::Mutex<()>,
}

impl Default for HiddenTabs {
    fn default() -> Self {
        let url = format!("about:blank#{:032x}", fastrand::u128(..));
        Self {
            url,
            listeners: Mutex::default(),
            shared: Default::default(),
            keeps_window: false.into(),
            is_being_opened: Arc::default(),
            pdf_turn: Default::default(),
        }
    }
}

impl HiddenTabs {
    /// For a tab that has just appeared. The headless shell reports hidden tabs too, and before they have a URL.
    pub(crate) fn is_ours(&self, url: &str, has_opener: bool) -> bool {
        url == self.url || (url.is_empty() && !has_opener && self.is_being_opened.load(Ordering::Relaxed))
    }

    pub(crate) fn handle(&self, session_id: &str, event: &cdp::Event) {
        if let Some(listener) = self.listeners.lock().get(session_id) {
            let _ = listener.try_send(HiddenEvent { method: event.method.into(), params: event.params.to_owned() });
        }
    }

    pub(crate) fn detached(&self, session_id: &str) {
        self.listeners.lock().remove(session_id);
    }
}

pub(crate) struct HiddenEvent {
    pub method: String,
    pub params: Box<RawValue>,
}

/// Closed when it is dropped.
pub(crate) struct HiddenTab {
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

/// Chromium drops the first context's session cookies, and so its logins, as that one's last window closes.
fn needs_window(context: &Context) -> bool {
    context.is_first() && context.browser.origin == BrowserOrigin::Launched && !context.browser.is_headless_shell()
}

pub(crate) fn keep_a_window(context: &Context, closing: &Tab) {
    closing.state().is_closing = true;
    // A popup may close itself at any time.
    let may_go = |tab: &Arc<Tab>| tab.opener.is_some() || tab.state().is_closing;
    let is_last = context.context_of(closing).is_ok_and(|own| needs_window(&own) && own.tabs().iter().all(may_go));
    if is_last && !context.hidden_tabs.keeps_window.swap(true, Ordering::Relaxed) {
        context.browser.root.fire(target::CreateTargetParams::new(&context.hidden_tabs.url));
    }
}

/// A tab with no history can close itself, too suddenly for `keep_a_window`.
pub(crate) fn report_if_windowless(context: &Context) {
    let is_kept = context.hidden_tabs.keeps_window.load(Ordering::Relaxed);
    if needs_window(context) && context.browser.ending().is_none() && !is_kept && context.tabs().is_empty() {
        context.notices.push("the last tab closed itself, so the browser dropped its session cookies");
    }
}

impl HiddenTab {
    pub(crate) async fn open(context: &Context) -> Result<Self, Failure> {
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
        let root = context.browser.root.clone();
        let command = target::CreateTargetParams::new(&context.hidden_tabs.url);
        let command = target::CreateTargetParams {
            hidden: Some(true),
            background: Some(true),
            browser_context_id: context.browser_context_id(),
            ..command
        };
        // The browser answers in order, so a tab that appears between these two replies is this one.
        let flag = context.hidden_tabs.is_being_opened.clone();
        let opening = scopeguard::guard(flag.clone(), |flag| flag.store(false, Ordering::Relaxed));
        root.then(GetVersionParams::default(), move |_: IgnoredAny| flag.store(true, Ordering::Relaxed));
        context.browser.root.then(command, |Created { target_id }| {
            drop(opening);
            drop(sender.send(Closer(root, target_id)));
        });
        let closer = created.await.map_err(|_| Failure::other("the browser would not open a hidden tab"))?;

        let attach = target::AttachToTargetParams { flatten: Some(true), target_id: closer.1.clone().into() };
        let Attached { session_id } = context.browser.root.ask(attach).await?;
        let (listener, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        context.hidden_tabs.listeners.lock().insert(session_id.clone(), listener);
        Ok(Self { session: context.browser.connection.session(&session_id), events, _closer: closer })
    }

    /// Runs a script as if the user had asked for it, and gives a copy of its awaited value.
    pub(crate) async fn evaluate(&self, script: impl Into<String>) -> Result<Value, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Evaluated {
            result: RemoteObject,
            exception_details: Option<IgnoredAny>,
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
            Some(_) => Err(Failure::other(without_stack(&result.text()))),
            None => Ok(result.value),
        }
    }
}

/// Lends the shared hidden tab. Work that fails or is dropped takes the tab with it, so none is left busy.
pub(crate) async fn with_shared_tab<T>(
    context: &Context,
    work: impl AsyncFnOnce(&HiddenTab) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut shared = context.hidden_tabs.shared.lock().await;
    let tab = match shared.take().filter(|tab| !tab.events.is_closed()) {
        Some(tab) => tab,
        None => {
            let tab = HiddenTab::open(&*context.first_context()?).await?;
            tab.evaluate(concat!("void (globalThis.answerIntl = ", injected!("intl"), ")")).await?;
            tab
        }
    };
    let result = work(&tab).await?;
    *shared = Some(tab);
    Ok(result)
}
