//! Saves and restores cookies, `localStorage` and IndexedDB, as Playwright's `storageState` does.

mod format;
mod leveldb;
mod origins;
pub(crate) mod profile;
#[cfg(test)]
mod tests;
mod visitor;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use futures_util::future::try_join_all;
use serde::Deserialize;

pub(crate) use self::format::StorageState;
pub(super) use self::format::{Item, MAX_ORIGINS, OriginState, web_origin};
pub(crate) use self::origins::Origins;
pub(super) use self::visitor::Visitor;
use super::{CallFiles, Context, HiddenTab, cookies, record};
use crate::cdp::storage::ClearDataForOriginParams;
use crate::files::Readers;
use crate::protocol::context::{StateRequest, StoredState};
use crate::protocol::{Failure, OpResult, Outcome};

pub(super) const MAX_STATE_BYTES: usize = 50 << 20;

impl StorageState {
    pub(crate) fn parse(json: impl AsRef<[u8]>) -> Result<Self, Failure> {
        if json.as_ref().len() > MAX_STATE_BYTES {
            return Err(too_large());
        }
        Self::from_bytes(json.as_ref()).map_err(|fault| Failure::other(format!("invalid storage state: {fault}")))
    }

    /// Reads the operator's file. Blocks.
    pub(crate) fn load(path: &Path) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_STATE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Failure::other(format!("cannot read {}: {error}", path.display())))?;
        Self::parse(bytes)
    }
}

fn too_large() -> Failure {
    Failure::policy(format!("a storage state is limited to {} MiB", MAX_STATE_BYTES >> 20))
}

pub(crate) async fn collect(context: &Context, files: &CallFiles, request: StateRequest) -> OpResult {
    let StateRequest { path, has_databases } = request;
    if path.is_some() {
        files.folder()?;
    }
    let state = StorageState::new(cookies::all(context).await?, read_origins(context, has_databases).await?);
    let json = serde_json::to_string_pretty(&state).map_err(|error| Failure::other(error.to_string()))?;
    if let Some(path) = path {
        files.write(&path, json.clone().into_bytes(), Readers::OwnerOnly).await?;
    }
    Ok(Outcome::Json(json))
}

async fn read_origins(context: &Context, has_databases: bool) -> Result<Vec<OriginState>, Failure> {
    #[derive(Deserialize)]
    struct Databases {
        json: String,
        lossy: Vec<String>,
    }
    let _walk = context.origins.walk.lock().await;
    let mut visitor = Visitor::new(context);
    let (mut states, mut bytes) = (Vec::new(), 0);
    for origin in origins::all(context).await? {
        let items: Vec<Item> = visitor.call(&origin, "readItems", [(); 0]).await?;
        bytes += items.iter().map(Item::bytes).sum::<usize>();
        let mut state = OriginState::new(origin, items);
        if has_databases {
            let room = MAX_STATE_BYTES.saturating_sub(bytes);
            let Databases { json, lossy } = visitor.call(&state.origin, "readDatabases", [room]).await?;
            bytes += json.len();
            state.indexed_db = serde_json::from_str(&json).map_err(|error| Failure::other(error.to_string()))?;
            if let Some(name) = lossy.first() {
                context.notices.push(format!(
                    "IndexedDB values with no JSON form, such as a Blob or a CryptoKey, were saved as empty objects: \
                     see the database {name:?} of {}",
                    state.origin
                ));
            }
        }
        if bytes > MAX_STATE_BYTES {
            return Err(too_large());
        }
        if !state.is_empty() {
            states.push(state);
        }
    }
    Ok(states)
}

/// Replaces the cookies, and the storage of every origin.
pub(crate) async fn set(context: &Context, files: &CallFiles, source: StoredState) -> OpResult {
    let mut state = match source {
        StoredState::Json(json) => StorageState::parse(json)?,
        StoredState::Path(path) => StorageState::parse(files.read(&path).await?)?,
    };
    let mut stale = origins::all(context).await?;
    clear_indexed_db(context, &stale).await?;
    stale.retain(|origin| state.origins.iter().all(|kept| kept.origin != *origin));
    state.origins.splice(..0, stale.into_iter().map(|origin| OriginState::new(origin, Vec::new())));
    cookies::clear_all(context).await?;
    apply(context, &state).await.map(|()| Outcome::Done)
}

/// A site may keep its login there, which would outlast the one that is being replaced.
async fn clear_indexed_db(context: &Context, origins: &[String]) -> Result<(), Failure> {
    if !origins.is_empty() {
        let tab = HiddenTab::open(context).await?;
        let clear = |origin: &String| tab.session.send(ClearDataForOriginParams::new(origin, "indexeddb"));
        try_join_all(origins.iter().map(clear)).await?;
    }
    Ok(())
}

/// Adds the cookies, and replaces the storage of the origins that the state names.
pub(crate) async fn apply(context: &Context, state: &StorageState) -> Result<(), Failure> {
    if state.has_unsupported_parts() {
        context.notices.push("only cookies, localStorage and IndexedDB were restored, not OPFS files or passkeys");
    }
    cookies::store(context, &state.cookies).await?;
    let with_databases = state.origins.iter().filter(|storage| storage.has_databases());
    let with_databases = Vec::from_iter(with_databases.map(|storage| storage.origin.clone()));
    clear_indexed_db(context, &with_databases).await?;
    let _walk = context.origins.walk.lock().await;
    let mut visitor = Visitor::new(context);
    for storage in &state.origins {
        if !storage.is_empty() {
            context.origins.record(&storage.origin, true);
        }
        visitor.call::<()>(&storage.origin, "writeAll", (&storage.local_storage, storage.databases_as_json())).await?;
    }
    record::replace_login(context, state);
    Ok(())
}
