//! Gives a new browser what the record holds, and tells of what does not come back.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::format::{AddedContext, Login, SavedOrigin, SavedTab};
use crate::browser::context::storage_state::{self, Visitor};
use crate::browser::context::{Context, added, closing, cookies, permissions};
use crate::protocol::{ContextId, FIRST_CONTEXT, Failure};

/// For all origins of the first context, and again for those of the others, well within the time that a browser has to start.
const STORAGE_LIMIT: Duration = Duration::from_secs(10);

/// The recorded login, or else that of the storage-state file. A profile that has been used keeps its own.
pub(crate) async fn login(context: &Context, has_used_profile: bool) -> Result<(), Failure> {
    let recorded = context.record.saved().login.filter(|_| !context.keeps_own_login());
    match (recorded, &context.options.storage_state) {
        (Some(login), _) => recorded_login(context, login, Instant::now() + STORAGE_LIMIT).await,
        (None, Some(state)) if !has_used_profile => {
            storage_state::apply(context, state).await?;
            // The profile now counts as used, so after a crash nothing would seed it again.
            closing::save_cookies(context).await
        }
        (None, _) => Ok(()),
    }
}

/// Adds the contexts that the session's last browser had.
pub(crate) async fn added_contexts(first: &Context) -> Result<(), Failure> {
    let limit = Instant::now() + STORAGE_LIMIT;
    for AddedContext { id, options, settings, login, .. } in first.record.saved().added {
        let context = match added::add(&first.shared, id, options, settings.into_settings(&first.ids)).await {
            Ok(context) => context,
            Err(failure) if first.browser.ending().is_some() => return Err(failure),
            Err(failure) => {
                first.notices.push(format!("an added context did not come back: {}", failure.message));
                continue;
            }
        };
        permissions::restore(&context).await;
        if let Some(login) = login {
            recorded_login(&context, login, limit).await?;
        }
    }
    Ok(())
}

/// A part that the browser refuses is given up, or no browser of the session could ever start.
async fn recorded_login(context: &Context, login: Login, limit: Instant) -> Result<(), Failure> {
    let refused = cookies::store_each(context, &login.cookies).await;
    let mut incomplete = login.incomplete_origins;
    let mut visitor = Visitor::new(context);
    for storage in &login.origins {
        let SavedOrigin { origin, local_storage, indexed_db } = &**storage;
        let writing = visitor.call::<()>(origin, "writeAll", (local_storage, indexed_db));
        if Instant::now() >= limit || !matches!(timeout_at(limit, writing).await, Ok(Ok(()))) {
            incomplete.insert(origin.clone());
        }
    }
    login.origins.iter().rev().for_each(|storage| context.origins.record(&storage.origin, true));
    if context.browser.ending().is_some() {
        return Err(context.browser.closed().await);
    }
    if refused > 0 {
        context.notices.push(format!("the new browser refused {refused} of the earlier cookies"));
    }
    if !incomplete.is_empty() {
        let origins = Vec::from_iter(incomplete).join(", ");
        context
            .notices
            .push(format!("some localStorage or IndexedDB data of these origins did not come back: {origins}"));
    }
    context.record.update(|saved| {
        if let Some((Some(login), _)) = saved.part(context.id) {
            login.incomplete_origins.clear();
        }
    });
    Ok(())
}

/// The context and address of the tab to open, if any. It is given once, so a page that ends its browser cannot do so again.
pub(crate) fn take_active_tab(first: &Context) -> Option<(Arc<Context>, String)> {
    let (mut tabs, mut closed_in_order) = (Vec::<(ContextId, SavedTab)>::new(), false);
    first.record.update(|saved| {
        let added = saved.added.iter_mut().map(|added| (added.id, &mut added.tabs));
        for (id, saved) in [(FIRST_CONTEXT, &mut saved.tabs)].into_iter().chain(added) {
            tabs.extend(saved.drain(..).map(|tab| (id, tab)));
        }
        closed_in_order = std::mem::take(&mut saved.closed_in_order);
    });
    let was_in_added = tabs.iter().any(|(id, tab)| tab.active && *id != FIRST_CONTEXT);
    let reopens = |tab: &SavedTab| closed_in_order && tab.active && !tab.had_routes && !tab.came_from_post;
    let reopened = tabs.iter().position(|(_, tab)| reopens(tab)).map(|index| tabs.remove(index));
    if !tabs.is_empty() {
        tabs.sort_by_key(|(_, tab)| !tab.active);
        let list = tabs.iter().map(|(_, tab)| describe(tab)).collect::<Vec<_>>().join(", ");
        first.notices.push(format!("these tabs of the last browser were not reopened: {list}"));
    }
    if was_in_added && reopened.is_none() {
        first.notices.push("`page` and `context` are the first context's again; browser.contexts() has the added ones");
    }
    reopened.and_then(|(id, tab)| Some((first.context(id).ok()?, tab.url)))
}

fn describe(SavedTab { url, active, had_routes, came_from_post }: &SavedTab) -> String {
    let remark = match (active, had_routes, came_from_post) {
        (false, ..) => "",
        (_, true, _) => " (the active one, whose routes are gone)",
        (_, _, true) => " (the active one, which came from a POST)",
        _ => " (the active one)",
    };
    format!("{url}{remark}")
}
