//! The browser's half of a session's record.
//!
//! Invariant: it is a stored format. A field may be added, with a default; none is renamed or changes its meaning.
//! It holds logins, so it has no `Debug`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::browser::context::cookies::Cookie;
use crate::browser::context::storage_state::Item;
use crate::browser::context::{ContextOptions, ContextSettings, InitScript};
use crate::browser::model::Ids;
use crate::protocol::context::{Credentials, DomainPolicy, Geolocation};
use crate::protocol::types::Header;
use crate::protocol::{ContextId, FIRST_CONTEXT};

/// The first context, with the added ones inside it.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SavedContext {
    pub(super) settings: SavedSettings,
    /// None until a browser has been read. A new browser then starts from the storage-state file.
    pub(super) login: Option<Login>,
    pub(super) tabs: Vec<SavedTab>,
    /// Whether the last browser was read in full as it closed, and none has started since.
    pub(super) closed_in_order: bool,
    /// Routes do not come back, and whoever gets the next browser has to be told.
    pub(super) had_routes: bool,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) added: Vec<AddedContext>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct AddedContext {
    /// Ids belong to a process, so a record that is loaded gets new ones.
    #[serde(skip)]
    pub id: ContextId,
    pub options: ContextOptions,
    pub settings: SavedSettings,
    pub login: Option<Login>,
    pub tabs: Vec<SavedTab>,
}

impl SavedContext {
    /// The login and tabs of one context. None once it has been closed.
    pub(super) fn part(&mut self, id: ContextId) -> Option<(&mut Option<Login>, &mut Vec<SavedTab>)> {
        if id == FIRST_CONTEXT {
            return Some((&mut self.login, &mut self.tabs));
        }
        self.added.iter_mut().find(|added| added.id == id).map(|added| (&mut added.login, &mut added.tabs))
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Login {
    /// Of the storage-state file that it grew from, if any.
    pub storage_state_digest: Option<String>,
    pub cookies: Vec<Cookie>,
    /// Those that changed last come first.
    pub origins: Vec<Arc<SavedOrigin>>,
    /// The origins that had more than `origins` holds of them.
    pub incomplete_origins: BTreeSet<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedOrigin {
    pub origin: String,
    pub local_storage: Vec<Item>,
    /// The JSON text of `indexedDB` in Playwright's storage state. A page chooses its depth, so we never parse it.
    #[serde(rename = "indexedDB", skip_serializing_if = "Option::is_none")]
    pub indexed_db: Option<Arc<str>>,
}

impl SavedOrigin {
    /// 0 if it holds nothing.
    pub(super) fn bytes(&self) -> usize {
        self.local_storage.iter().map(Item::bytes).sum::<usize>() + self.indexed_db.as_deref().map_or(0, str::len)
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedTab {
    pub url: String,
    pub active: bool,
    pub had_routes: bool,
    pub came_from_post: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedSettings {
    allowed_domains: Vec<String>,
    blocked_domains: Vec<String>,
    headers: Vec<Item>,
    credentials: Option<SavedCredentials>,
    offline: bool,
    geolocation: Option<SavedPosition>,
    permissions: Vec<SavedPermission>,
    init_scripts: Vec<Arc<str>>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct SavedCredentials {
    username: String,
    password: String,
    origin: Option<String>,
    #[serde(rename = "isSentUnasked", skip_serializing_if = "std::ops::Not::not")]
    is_sent_unasked: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct SavedPosition {
    latitude: f64,
    longitude: f64,
    accuracy: f64,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct SavedPermission {
    name: String,
    origin: Option<String>,
}

impl SavedSettings {
    /// Leaves out the scripts of single tabs and of exposed functions, which end with their tab or call.
    pub(super) fn of(settings: &ContextSettings) -> Self {
        let ContextSettings { domain_policy, headers, credentials, offline, geolocation, permissions, scripts } =
            settings;
        let (allowed_domains, blocked_domains) =
            domain_policy.clone().map(|policy| (policy.allowed, policy.blocked)).unwrap_or_default();
        let lasting_scripts = scripts.iter().filter(|script| script.tab.is_none() && script.exposes.is_none());
        Self {
            allowed_domains,
            blocked_domains,
            headers: headers.iter().cloned().map(|Header { name, value }| Item { name, value }).collect(),
            credentials: credentials.clone().map(|Credentials { username, password, origin, is_sent_unasked }| {
                SavedCredentials { username, password, origin, is_sent_unasked }
            }),
            offline: *offline,
            geolocation: geolocation.map(|Geolocation { latitude, longitude, accuracy }| SavedPosition {
                latitude,
                longitude,
                accuracy,
            }),
            permissions: permissions.iter().cloned().map(|(name, origin)| SavedPermission { name, origin }).collect(),
            init_scripts: lasting_scripts.map(|script| script.source.clone()).collect(),
        }
    }

    pub(super) fn into_settings(self, ids: &Ids) -> ContextSettings {
        let (allowed, blocked) = (self.allowed_domains, self.blocked_domains);
        let script = |source| InitScript { id: ids.next(), tab: None, source, exposes: None };
        ContextSettings {
            domain_policy: (!allowed.is_empty() || !blocked.is_empty()).then_some(DomainPolicy { allowed, blocked }),
            headers: self.headers.into_iter().map(|Item { name, value }| Header { name, value }).collect(),
            credentials: self.credentials.map(|SavedCredentials { username, password, origin, is_sent_unasked }| {
                Credentials { username, password, origin, is_sent_unasked }
            }),
            offline: self.offline,
            geolocation: self.geolocation.map(|SavedPosition { latitude, longitude, accuracy }| Geolocation {
                latitude,
                longitude,
                accuracy,
            }),
            permissions: self.permissions.into_iter().map(|granted| (granted.name, granted.origin)).collect(),
            scripts: self.init_scripts.into_iter().map(script).collect(),
        }
    }
}
