//! Playwright's storage-state JSON.
//!
//! It holds log-ins, so no message and no `Debug` output quotes a value from it.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use url::Url;

use crate::browser::context::cookies::Cookie;

pub(crate) const MAX_ORIGINS: usize = 1_000;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with \"cookies\" and \"origins\"")]
pub(crate) struct StorageState {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginState>,
    #[serde(skip_serializing)]
    credentials: Vec<IgnoredAny>,
    /// Of the bytes that it was read from.
    #[serde(skip)]
    pub digest: String,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"origin\" and \"localStorage\"")]
pub(crate) struct OriginState {
    pub origin: String,
    #[serde(default)]
    pub local_storage: Vec<Item>,
    #[serde(rename = "indexedDB", skip_serializing_if = "Option::is_none")]
    pub indexed_db: Option<Vec<Database>>,
    #[serde(default, skip_serializing)]
    opfs: Vec<IgnoredAny>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(expecting = "an object with \"name\", \"version\" and \"stores\"")]
pub(crate) struct Database {
    name: String,
    version: u64,
    /// A page chooses its depth, so it is never parsed here.
    stores: Box<RawValue>,
}

#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
#[serde(expecting = "an object with \"name\" and \"value\"")]
pub(crate) struct Item {
    pub name: String,
    pub value: String,
}

impl Item {
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.value.len()
    }
}

impl OriginState {
    pub(crate) fn new(origin: String, local_storage: Vec<Item>) -> Self {
        Self { origin, local_storage, indexed_db: None, opfs: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.local_storage.is_empty() && !self.has_databases()
    }

    pub(crate) fn has_databases(&self) -> bool {
        self.indexed_db.as_ref().is_some_and(|databases| !databases.is_empty())
    }

    /// None if it has no database.
    pub(crate) fn databases_as_json(&self) -> Option<String> {
        serde_json::to_string(&self.indexed_db).ok().filter(|_| self.has_databases())
    }
}

impl StorageState {
    pub(crate) fn new(cookies: Vec<Cookie>, origins: Vec<OriginState>) -> Self {
        Self { cookies, origins, ..Self::default() }
    }

    /// Also takes a bare list of cookies, which is what `context.cookies()` and browser extensions give.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err("it is not UTF-8 text".to_owned());
        }
        let parsed = if text.trim_start().starts_with('[') {
            serde_json::from_str(&text).map(|cookies| Self::new(cookies, Vec::new()))
        } else {
            serde_json::from_str(&text)
        };
        let mut state: Self = parsed.map_err(|error| without_value(&error))?;
        state.digest = BASE64_STANDARD.encode(Sha256::digest(bytes));
        state.cookies.iter_mut().try_for_each(Cookie::normalize)?;
        if state.origins.len() > MAX_ORIGINS {
            return Err(format!("it is over the limit of {MAX_ORIGINS} origins"));
        }
        for (index, OriginState { origin, .. }) in state.origins.iter_mut().enumerate() {
            *origin =
                web_origin(origin).ok_or_else(|| format!("origins[{index}].origin is not an http or https URL"))?;
        }
        Ok(state)
    }

    /// Whether it holds a kind of data that is not restored.
    pub(crate) fn has_unsupported_parts(&self) -> bool {
        !self.credentials.is_empty() || self.origins.iter().any(|origin| !origin.opfs.is_empty())
    }
}

pub(crate) fn web_origin(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some(url.origin().ascii_serialization())
}

/// serde quotes a value of the wrong type, as in `invalid type: string "...", expected a boolean at line 3`.
fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid ") => {
            format!("expected {expected}").replace("f64", "a number").replace("u64", "a whole number")
        }
        _ if error.is_data() => message,
        _ => format!("it is not valid JSON ({message})"),
    }
}

impl fmt::Debug for StorageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StorageState({} cookies, {} origins)", self.cookies.len(), self.origins.len())
    }
}
