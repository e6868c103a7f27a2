//! Keeps secrets' values out of a stored record, and the placeholders in it usable by the next process.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::outcome::json;
use crate::secrets::{REDACTED, Redactor};
use crate::vault::Vault;

/// By the name of the secret.
pub(super) type Placeholders = BTreeMap<String, String>;

pub(super) struct StoredSecrets {
    values: Option<Redactor>,
    pub placeholders: Placeholders,
}

/// Serializes as `T` does, but for the secrets' values.
pub(super) struct Redacted<T>(T, Option<Redactor>);

impl StoredSecrets {
    pub(super) fn new(vault: &Vault) -> Self {
        let values = (!vault.is_empty()).then(|| Redactor::new(vault.spellings().map(|value| (value, REDACTED))));
        Self { values, placeholders: vault.placeholders().into_iter().collect() }
    }

    pub(super) fn redacted<T>(&self, record: T) -> Redacted<T> {
        Redacted(record, self.values.clone())
    }

    /// The record with our placeholders for those that it was saved with. None if it has no others.
    pub(super) fn renewed<T>(&self, record: &T, saved_with: &Placeholders) -> serde_json::Result<Option<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        let pairs = saved_with.iter().filter_map(|(name, theirs)| Some((theirs, self.placeholders.get(name)?)));
        let changes: Vec<_> = pairs.filter(|(theirs, ours)| theirs != ours).collect();
        if changes.is_empty() {
            return Ok(None);
        }
        serde_json::from_str(&rewritten(record, &Redactor::new(changes))?).map(Some)
    }
}

fn rewritten(record: &impl Serialize, redactor: &Redactor) -> serde_json::Result<String> {
    Ok(json::rewrite(&to_raw_value(record)?, |text| redactor.apply(text)).0)
}

impl<T: Serialize> Serialize for Redacted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(values) = &self.1 else { return self.0.serialize(serializer) };
        rewritten(&self.0, values).and_then(RawValue::from_string).map_err(S::Error::custom)?.serialize(serializer)
    }
}
