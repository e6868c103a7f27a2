//! The contexts that snippets add to a browser, each with cookies, storage and settings of its own.
//!
//! They leave through the browser's one proxy, so the operator's policy and the domain policy cover them all.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::sync::oneshot;

use super::{Context, ContextOptions, ContextSettings, Shared, downloads};
use crate::browser::model::{Tab, TabEnd};
use crate::cdp::Session;
use crate::cdp::target::{CreateBrowserContextParams, DisposeBrowserContextParams};
use crate::protocol::context::ContextInfo;
use crate::protocol::{ContextId, FIRST_CONTEXT, Failure};

const MAX_ADDED_CONTEXTS: usize = 16;

#[derive(Default)]
pub(super) struct Contexts {
    /// Oldest first. Each holds the `Shared` that holds this, so `release` must empty it.
    open: Mutex<Vec<Arc<Context>>>,
    adding: tokio::sync::Mutex<()>,
}

impl Shared {
    /// Oldest first. They stay listed after the browser has ended, so that their settings can still be recorded.
    pub(crate) fn contexts(&self) -> Vec<Arc<Context>> {
        self.contexts.open.lock().clone()
    }

    pub(crate) fn context(&self, id: ContextId) -> Result<Arc<Context>, Failure> {
        let found = self.contexts.open.lock().iter().find(|context| context.id == id).cloned();
        found.ok_or_else(|| Failure::other("the context has been closed"))
    }

    pub(crate) fn first_context(&self) -> Result<Arc<Context>, Failure> {
        self.context(FIRST_CONTEXT)
    }

    pub(crate) fn context_of(&self, tab: &Tab) -> Result<Arc<Context>, Failure> {
        self.context(tab.context)
    }

    /// The one that a new target belongs to. A private window of an attached browser's owner counts as the first.
    pub(crate) fn context_of_target(&self, cdp_id: Option<&str>) -> Result<Arc<Context>, Failure> {
        let added = self.contexts().into_iter().find(|context| context.cdp_id.as_deref() == cdp_id);
        added.map_or_else(|| self.first_context(), Ok)
    }

    pub(crate) fn context_infos(&self) -> Vec<ContextInfo> {
        let info = |context: &Arc<Context>| context.own_options.info(context.id, self.sink.pages_of(context.id));
        self.contexts().iter().map(info).collect()
    }

    pub(super) fn list(&self, context: &Arc<Context>) {
        self.contexts.open.lock().push(context.clone());
    }

    /// Lets the memory of an ended browser go.
    pub(crate) fn release(&self) {
        self.contexts.open.lock().clear();
    }
}

/// A context of the browser's that is disposed of unless it is taken.
struct Untaken(Session, Option<String>);

impl Drop for Untaken {
    fn drop(&mut self) {
        if let Some(cdp_id) = self.1.take() {
            self.0.fire(DisposeBrowserContextParams::new(cdp_id));
        }
    }
}

pub(crate) async fn add(
    shared: &Arc<Shared>,
    id: ContextId,
    options: ContextOptions,
    settings: ContextSettings,
) -> Result<Arc<Context>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        browser_context_id: String,
    }
    options.check()?;
    if options.ignores_https_errors && shared.options.vault.has_sealed() {
        return Err(Failure::policy("ignoreHTTPSErrors is not allowed in a session that has sealed secrets"));
    }
    let _turn = shared.contexts.adding.lock().await;
    let is_full = || shared.contexts.open.lock().len() > MAX_ADDED_CONTEXTS;
    // Its page closed itself, or ended with an earlier browser.
    let is_left_over = |context: &Arc<Context>| context.own_options.closes_with_page && context.tabs().is_empty();
    if is_full()
        && let Some(left_over) = shared.contexts().into_iter().find(is_left_over)
    {
        close(&left_over).await;
    }
    if is_full() {
        return Err(Failure::policy(format!(
            "{MAX_ADDED_CONTEXTS} added contexts are the limit; close() some of browser.contexts() first"
        )));
    }
    let (sender, created) = oneshot::channel();
    let root = shared.browser.root.clone();
    let command = CreateBrowserContextParams { dispose_on_detach: Some(true), ..Default::default() };
    let hand_over = |Created { browser_context_id }| drop(sender.send(Untaken(root, Some(browser_context_id))));
    shared.browser.root.then(command, hand_over);
    let Ok(mut created) = created.await else {
        let ending = shared.browser.ending().map(|ending| ending.to_string());
        return Err(Failure::other(ending.unwrap_or("this browser does not allow another context".into())));
    };
    let context = Context::join(shared.clone(), id, created.1.take(), options, Arc::new(settings.into()));
    downloads::enable(&context);
    Ok(context)
}

/// It stays listed until the browser has dropped it, or a last popup of its own would pass for the first context's.
pub(crate) async fn close(context: &Arc<Context>) {
    let Some(cdp_id) = context.cdp_id.clone() else { return };
    let (sender, closed) = oneshot::channel::<()>();
    let closing = Arc::downgrade(context);
    downloads::drop_all(context);
    context.browser.root.then(DisposeBrowserContextParams::new(cdp_id), move |_: IgnoredAny| {
        if let Some(context) = closing.upgrade() {
            context.requesters().iter().for_each(|tab| context.end_tab(tab, TabEnd::Closed));
            context.contexts.open.lock().retain(|other| other.id != context.id);
        }
        drop(sender);
    });
    let _ = closed.await;
}
