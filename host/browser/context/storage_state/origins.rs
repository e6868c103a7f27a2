//! The origins that may have storage in a browser. Chromium cannot list them.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{MAX_ORIGINS, profile, web_origin};
use crate::browser::context::Context;
use crate::protocol::Failure;

#[derive(Default)]
pub(crate) struct Origins {
    pub(super) visited: Mutex<Visited>,
    /// Each walk over the origins costs a renderer, so there is one at a time.
    pub(super) walk: tokio::sync::Mutex<()>,
    /// Those that a lasting profile has from earlier browsers.
    in_profile: OnceCell<Vec<String>>,
}

#[derive(Default)]
pub(super) struct Visited {
    /// Oldest first.
    pub origins: VecDeque<String>,
    /// Those that a tab has shown, rather than only an inner frame.
    top_level: HashSet<String>,
    pub has_forgotten: bool,
}

impl Origins {
    pub(crate) fn record(&self, url: &str, is_top_level: bool) {
        // Spares a data: URL of megabytes from being parsed.
        let Some(origin) = url.starts_with("http").then(|| web_origin(url)).flatten() else { return };
        let mut visited = self.visited.lock();
        if is_top_level {
            visited.top_level.insert(origin.clone());
        }
        if visited.origins.contains(&origin) {
            return;
        }
        if visited.origins.len() == MAX_ORIGINS
            && let Some(oldest) = visited.origins.pop_front()
        {
            visited.top_level.remove(&oldest);
            visited.has_forgotten = true;
        }
        visited.origins.push_back(origin);
    }

    /// The visited ones, each with whether it was top-level. Those come first, and the newest first among equals.
    pub(crate) fn by_importance(&self) -> Vec<(String, bool)> {
        let Visited { origins, top_level, .. } = &*self.visited.lock();
        let mut origins: Vec<_> = origins.iter().rev().map(|each| (each.clone(), top_level.contains(each))).collect();
        origins.sort_by_key(|(_, was_top_level)| !was_top_level);
        origins
    }
}

/// The visited origins, oldest first, and then the others of a lasting profile.
pub(super) async fn all(context: &Context) -> Result<Vec<String>, Failure> {
    let in_profile = context.origins.in_profile.get_or_try_init(|| read_profile(context)).await?;
    let visited = context.origins.visited.lock();
    if visited.has_forgotten {
        context.notices.push(format!("the storage state covers only the latest {MAX_ORIGINS} visited origins"));
    }
    let others = in_profile.iter().filter(|origin| !visited.origins.contains(origin));
    Ok(visited.origins.iter().chain(others).cloned().collect())
}

async fn read_profile(context: &Context) -> Result<Vec<String>, Failure> {
    let Some(folder) = context.options.lasting_profile().filter(|_| context.is_first()).map(ToOwned::to_owned) else {
        return Ok(Vec::new());
    };
    let reading = tokio::task::spawn_blocking(move || profile::origins(&folder));
    let origins = reading.await.map_err(std::io::Error::other).flatten();
    let origins = origins.map_err(|cause| Failure::other(format!("cannot list the profile's storage: {cause}")))?;
    Ok(origins.into_iter().collect())
}
