//! Reads a running browser into the record: a little after each call, and the rest at an orderly close.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::format::{Login, SavedContext, SavedOrigin, SavedTab};
use crate::browser::context::storage_state::{Item, Visitor, web_origin};
use crate::browser::context::{Context, cookies};
use crate::browser::model::{Probe, Tab};
use crate::cdp::dom_storage::{GetDomStorageItemsParams, StorageId};
use crate::protocol::{EventKind, PageId};

const LONG_CALL: Duration = Duration::from_secs(3);
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
/// A page that has not answered by then is busy, and its record stays as it was.
const PAGE_PATIENCE: Duration = Duration::from_secs(1);
const CLOSE_LIMIT: Duration = Duration::from_secs(10);
const ORIGIN_LIMIT: Duration = Duration::from_secs(5);
const MAX_INDEXED_DB_LENGTH: usize = 8 << 20;
const MAX_URL_BYTES: usize = 8 << 10;

fn recorded_contexts(first: &Context) -> Vec<Arc<Context>> {
    first.contexts().into_iter().filter(|context| !context.keeps_own_login()).collect()
}

/// Never ends.
pub(crate) async fn after_calls(context: Arc<Context>) {
    let mut busy_tabs = HashMap::new();
    loop {
        let record = &context.record.0;
        // A job can run for half an hour, so it is not left until its end.
        while timeout(LONG_CALL, record.call_ended.notified()).await.is_err() && !record.is_in_call.load(Relaxed) {}
        // Twice, since a login often completes just after the call that submitted it.
        for _ in 0..2 {
            for context in recorded_contexts(&context) {
                let reading = Reading::begin(&context);
                reading.cookies_and_tabs().await;
                reading.open_tabs_storage(&mut busy_tabs).await;
            }
            sleep(REFRESH_INTERVAL).await;
        }
    }
}

/// Call it ahead of an orderly close.
pub(crate) async fn everything(first: &Context) {
    let (contexts, limit) = (recorded_contexts(first), Instant::now() + CLOSE_LIMIT);
    // Every context's cookies come before any one's storage, which may use up the time.
    for context in &contexts {
        if timeout_at(limit, Reading::begin(context).cookies_and_tabs()).await != Ok(true) {
            return;
        }
    }
    for context in &contexts {
        all_storage(context, limit).await;
    }
    Reading::begin(first).commit(|saved| saved.closed_in_order = !contexts.is_empty());
}

async fn all_storage(context: &Context, limit: Instant) {
    let reading = Reading::begin(context);
    let mut visitor = Visitor::new(context);
    for (origin, was_top_level) in context.origins.by_importance() {
        let now = Instant::now();
        let is_read = now < limit
            && timeout_at(limit.min(now + ORIGIN_LIMIT), reading.origin(&mut visitor, &origin)).await == Ok(true);
        if !is_read {
            // Its tab may be stuck.
            visitor = Visitor::new(context);
            if was_top_level {
                reading.commit_login(|login| _ = login.incomplete_origins.insert(origin));
            }
        }
    }
}

struct Reading<'a> {
    context: &'a Context,
    replaced_logins: u64,
}

impl<'a> Reading<'a> {
    fn begin(context: &'a Context) -> Self {
        Self { context, replaced_logins: context.record.replaced_logins() }
    }

    fn commit(&self, change: impl FnOnce(&mut SavedContext)) {
        let (browser, record) = (&self.context.browser, &self.context.record);
        record.update(|saved| {
            // After the last reading, the tabs that go are those that we are closing.
            if browser.ending().is_none() && !saved.closed_in_order && record.replaced_logins() == self.replaced_logins
            {
                change(saved);
            }
        });
    }

    fn commit_login(&self, change: impl FnOnce(&mut Login)) {
        self.commit(|saved| {
            let Some((login, _)) = saved.part(self.context.id) else { return };
            let login = login.get_or_insert_with(|| Login::empty(self.context));
            change(login);
            login.trim(self.context);
        });
    }

    /// False if the browser did not answer.
    async fn cookies_and_tabs(&self) -> bool {
        let Ok(cookies) = cookies::all(self.context).await else { return false };
        let tabs = saved_tabs(self.context);
        self.commit_login(|login| login.cookies = cookies);
        self.commit(|saved| {
            if let Some((_, saved)) = saved.part(self.context.id) {
                *saved = tabs;
            }
        });
        true
    }

    /// A tab that was busy is asked again only once it has answered its probe in `busy_tabs`.
    async fn open_tabs_storage(&self, busy_tabs: &mut HashMap<PageId, Probe>) {
        #[derive(Deserialize)]
        struct Found {
            entries: Vec<(String, String)>,
        }
        busy_tabs.retain(|_, probe| !probe.is_answered());
        let mut origins = HashSet::new();
        let tabs: Vec<_> = (self.context.visible_tabs().into_iter())
            .filter(|tab| tab.context == self.context.id && !busy_tabs.contains_key(&tab.id))
            .filter_map(|tab| Some((web_origin(&web_url(&tab)?)?, tab)))
            .filter(|(origin, _)| origins.insert(origin.clone()))
            .collect();
        // This runs no script, so it cannot be caught by the stopping of one.
        let asked = tabs.iter().map(|(origin, tab)| {
            let storage = StorageId { security_origin: Some(origin.clone()), ..StorageId::new(true) };
            timeout(PAGE_PATIENCE, tab.session.ask::<Found>(GetDomStorageItemsParams::new(storage)))
        });
        let asked: Vec<_> = asked.collect();
        for ((origin, tab), answer) in tabs.into_iter().zip(join_all(asked).await) {
            match answer {
                Ok(Ok(Found { entries })) => self.commit_login(|login| {
                    let local_storage = entries.into_iter().map(|(name, value)| Item { name, value }).collect();
                    let indexed_db = login.origin(&origin).and_then(|known| known.indexed_db.clone());
                    login.put(SavedOrigin { origin, local_storage, indexed_db });
                }),
                // The tab has moved on, or its document may have no storage.
                Ok(Err(_)) => {}
                Err(_) => drop(busy_tabs.insert(tab.id, Probe::send(&tab.session))),
            }
        }
    }

    /// False if it could not be read.
    async fn origin(&self, visitor: &mut Visitor<'_>, origin: &str) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Found {
            local_storage: Vec<Item>,
            #[serde(rename = "indexedDB")]
            indexed_db: Option<Arc<str>>,
            is_complete: bool,
        }
        let found = visitor.call(origin, "readAll", [MAX_INDEXED_DB_LENGTH]).await;
        let Ok(Found { local_storage, indexed_db, is_complete }) = found else { return false };
        self.commit_login(|login| {
            login.put(SavedOrigin { origin: origin.to_owned(), local_storage, indexed_db });
            if !is_complete {
                login.incomplete_origins.insert(origin.to_owned());
            }
        });
        true
    }
}

fn saved_tabs(context: &Context) -> Vec<SavedTab> {
    let active = context.active_tab().map(|tab| tab.id);
    let saved_tab = |tab: &Arc<Tab>| {
        let url = web_url(tab)?;
        let came_from_post = tab.main_frame().read(|frame| frame.came_from_post).ok()?;
        Some(SavedTab {
            // A cut address would open another page, so a long one is only listed, by its origin.
            active: active == Some(tab.id) && url.len() <= MAX_URL_BYTES,
            url: if url.len() <= MAX_URL_BYTES { url } else { web_origin(&url)? },
            had_routes: context.sink.wants(EventKind::Route, tab.id)
                || context.sink.owners(tab.id).into_iter().any(|place| context.sink.routes.have_sockets_of(place)),
            came_from_post,
        })
    };
    context.visible_tabs().iter().filter(|tab| tab.context == context.id).filter_map(saved_tab).collect()
}

fn web_url(tab: &Tab) -> Option<String> {
    tab.state().frames.main().filter(|frame| frame.url.starts_with("http")).map(|frame| frame.url.clone())
}
