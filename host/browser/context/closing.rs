//! Closes a browser in good order: a profile gets its cookies, and someone else's browser loses only our tabs.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{Context, HiddenTab, cookies, record};
use crate::browser::model::Tab;
use crate::browser::process::Ending;
use crate::cdp::browser::CloseParams;
use crate::cdp::{storage, target};
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

const SAVE_LIMIT: Duration = Duration::from_secs(1);
pub(crate) const POLITE_CLOSE_LIMIT: Duration = Duration::from_secs(3);

/// Ends the browser, as closing its first context does. What is left of it goes at the next call, or with the session.
pub(crate) async fn close_for_snippet(context: &Context) {
    if context.options.keeps_login_on_close {
        record::capture::everything(context).await;
    }
    if context.browser.origin == BrowserOrigin::Launched {
        ask_to_exit(context, Ending::ClosedBySnippet).await;
    } else {
        close_our_tabs(context).await;
    }
    context.end(Ending::ClosedBySnippet);
    record::start_clean(context);
}

/// Chromium may exit before it has written a lasting profile's cookies and localStorage, so they are saved first.
pub(crate) async fn ask_to_exit(context: &Context, ending: Ending) {
    if context.options.lasting_profile().is_some() {
        let _ = timeout(SAVE_LIMIT, save_cookies(context)).await;
        let _ = timeout(SAVE_LIMIT, save_local_storage(context)).await;
    }
    context.browser.expect_end(ending);
    context.browser.root.fire(CloseParams::default());
}

/// Writes a lasting profile's cookies to disk, which Chromium does by itself only every 30 s.
pub(super) async fn save_cookies(context: &Context) -> Result<(), Failure> {
    if context.options.lasting_profile().is_none() {
        return Ok(());
    }
    if context.browser.is_headless_shell() {
        cookies::give_expiries(context).await?;
    }
    wait_for_writes(context, "cookies").await
}

/// Chromium begins to write an origin's items once its last document has gone.
async fn save_local_storage(context: &Context) -> Result<(), Failure> {
    let tabs = context.all_tabs();
    tabs.iter().for_each(|tab| context.close_tab(tab, false));
    for tab in tabs {
        tab.closed().await;
    }
    wait_for_writes(context, "local_storage").await
}

/// A deletion is answered once earlier writes are on disk, even if it deletes nothing. Only a tab can ask for one.
async fn wait_for_writes(context: &Context, storage_type: &str) -> Result<(), Failure> {
    let tab = HiddenTab::open(context).await?;
    tab.session.send(storage::ClearDataForOriginParams::new("https://unused.invalid", storage_type)).await?;
    Ok(())
}

pub(crate) async fn close_our_tabs(context: &Context) {
    let close = |tab: &Arc<Tab>| context.browser.root.send(target::CloseTargetParams::new(tab.target_id.clone()));
    let closing = futures_util::future::join_all(context.all_tabs().iter().filter(|tab| context.owns(tab)).map(close));
    let _ = timeout(POLITE_CLOSE_LIMIT, closing).await;
}
