//! What a session keeps of its browser, for the next one: each context's settings, login and tabs' addresses.
//!
//! Invariant: what is read from a browser is dropped if that has ended, or its login was replaced, meanwhile.

pub(crate) mod capture;
mod format;
pub(crate) mod restore;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

pub(crate) use self::format::SavedContext;
use self::format::{AddedContext, Login, SavedOrigin, SavedSettings};
use super::storage_state::{MAX_ORIGINS, MAX_STATE_BYTES, OriginState};
use super::{Context, SessionData, StorageState};
use crate::browser::process::Ending;

const MAX_ADDED_STATE_BYTES: usize = 10 << 20;

/// Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Record(Arc<Shared>);

#[derive(Default)]
struct Shared {
    saved: Mutex<SavedContext>,
    changes: watch::Sender<()>,
    is_in_call: AtomicBool,
    call_ended: Notify,
    replaced_logins: AtomicU64,
}

impl Record {
    pub(crate) fn saved(&self) -> SavedContext {
        self.0.saved.lock().clone()
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    pub(crate) fn is_followed(&self) -> bool {
        !self.0.changes.is_closed()
    }

    fn update(&self, change: impl FnOnce(&mut SavedContext)) {
        let mut saved = self.0.saved.lock();
        let before = saved.clone();
        change(&mut saved);
        if *saved != before {
            self.0.changes.send_replace(());
        }
    }

    fn replaced_logins(&self) -> u64 {
        self.0.replaced_logins.load(Ordering::Relaxed)
    }
}

/// Call it while the session has no browser.
pub(crate) fn load(session: &SessionData, mut saved: SavedContext) {
    let options = &session.options;
    let digest = options.storage_state_digest();
    // One command that leaves out a flag, or names another browser, must not cost a named session its login.
    let is_named = options.keeps_login_on_close;
    let is_outdated =
        |login: &Login| login.storage_state_digest.as_deref() != digest && (digest.is_some() || !is_named);
    saved.added.iter_mut().for_each(|added| added.id = session.ids.next());
    let SavedContext { settings, had_routes, added, closed_in_order, .. } = saved.clone();
    let rest = SavedContext { settings, had_routes, added, closed_in_order, ..Default::default() };
    if options.browser_keeps_login() {
        saved = SavedContext { login: saved.login.filter(|_| is_named), ..rest };
    } else if saved.login.as_ref().is_some_and(is_outdated) {
        session.notices.push("the storage-state file has changed, so the earlier login and tabs were discarded");
        saved = rest;
    }
    *session.settings.lock() = saved.settings.clone().into_settings(&session.ids);
    session.record.update(|record| *record = saved);
}

/// For a new browser.
pub(crate) fn report_lost_routes(context: &Context) {
    context.record.update(|saved| {
        if std::mem::take(&mut saved.had_routes) {
            context.notices.push("all routes ended with the browser, so set them again before you rely on them");
        }
    });
}

pub(crate) fn begin_call(context: &Context) {
    context.record.0.is_in_call.store(true, Ordering::Relaxed);
    // A close that was cut short leaves the browser running.
    context.record.0.saved.lock().closed_in_order = false;
}

/// Records the settings, and leaves all that needs the browser to `capture::after_calls`.
pub(crate) fn end_call(context: &Context) {
    context.record.0.is_in_call.store(false, Ordering::Relaxed);
    if context.browser.ending() == Some(Ending::ClosedBySnippet) {
        return;
    }
    let settings = SavedSettings::of(&context.settings.lock());
    let record = &context.record;
    let had_routes = !context.sink.routes.is_empty();
    let differs = |saved: &SavedContext| saved.settings != settings || saved.had_routes != had_routes;
    if differs(&record.0.saved.lock()) {
        record.update(|saved| (saved.settings, saved.had_routes) = (settings, had_routes));
    }
    note_added(context);
    record.0.call_ended.notify_one();
}

/// Brings the list of added contexts, and their settings, up to date.
pub(crate) fn note_added(context: &Context) {
    let open = context.contexts();
    if open.len() <= 1 && context.record.0.saved.lock().added.is_empty() {
        return;
    }
    let open = open.iter().filter(|added| !added.is_first());
    let open: Vec<_> = open.map(|added| (added, SavedSettings::of(&added.settings.lock()))).collect();
    context.record.update(|saved| {
        let mut known = std::mem::take(&mut saved.added);
        for (added, settings) in open {
            let earlier = known.extract_if(.., |known| known.id == added.id).next().unwrap_or_default();
            saved.added.push(AddedContext { id: added.id, options: added.own_options.clone(), settings, ..earlier });
        }
    });
}

/// For `context.close()`, once the browser has ended.
pub(super) fn start_clean(context: &Context) {
    context.record.update(|saved| {
        let login = saved.login.take().filter(|_| context.options.keeps_login_on_close);
        *saved = SavedContext { login, ..Default::default() };
    });
}

/// For when the browser has been given `state` as its whole login.
pub(super) fn replace_login(context: &Context, state: &StorageState) {
    if context.keeps_own_login() {
        return;
    }
    let mut login = Login { cookies: state.cookies.clone(), ..Login::empty(context) };
    let saved_origin = |storage: &OriginState| SavedOrigin {
        origin: storage.origin.clone(),
        local_storage: storage.local_storage.clone(),
        indexed_db: storage.databases_as_json().map(Into::into),
    };
    state.origins.iter().for_each(|origin| login.put(saved_origin(origin)));
    login.trim(context);
    context.record.update(|saved| {
        context.record.0.replaced_logins.fetch_add(1, Ordering::Relaxed);
        if let Some((saved, _)) = saved.part(context.id) {
            *saved = Some(login);
        }
    });
}

impl Login {
    fn empty(context: &Context) -> Self {
        Self { storage_state_digest: context.options.storage_state_digest().map(str::to_owned), ..Self::default() }
    }

    fn origin(&self, origin: &str) -> Option<&SavedOrigin> {
        self.origins.iter().find(|known| known.origin == origin).map(Arc::as_ref)
    }

    fn put(&mut self, mut storage: SavedOrigin) {
        // The browser lists items in no fixed order.
        storage.local_storage.sort_by(|a, b| a.name.cmp(&b.name));
        if self.origin(&storage.origin) == Some(&storage) {
            return;
        }
        self.origins.retain(|known| known.origin != storage.origin);
        if storage.bytes() > 0 {
            self.origins.insert(0, Arc::new(storage));
        }
    }

    /// Drops the origins that changed longest ago, until the rest is within the caps.
    fn trim(&mut self, context: &Context) {
        let limit = if context.is_first() { MAX_STATE_BYTES } else { MAX_ADDED_STATE_BYTES };
        let mut bytes = 0;
        let fits = |origin: &&Arc<SavedOrigin>| {
            bytes += origin.bytes();
            bytes <= limit
        };
        let kept = self.origins.iter().take(MAX_ORIGINS).take_while(fits).count();
        self.incomplete_origins.extend(self.origins.drain(kept..).map(|dropped| dropped.origin.clone()));
        while self.incomplete_origins.len() > MAX_ORIGINS {
            self.incomplete_origins.pop_last();
        }
    }
}
