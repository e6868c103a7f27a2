//! Downloads in the first context of a browser that belongs to someone else.
//!
//! Chromium has one folder for the downloads of all tabs. So that stays the owner's, except while a snippet listens for
//! a download, and the session's own files are fetched from there as they complete.
//! Invariant: a download from a tab that no snippet has worked in is neither listed nor touched, outside those waits.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::list::{Download, Progress};
use super::{Context, set_behavior};
use crate::browser::process::PrivateDir;
use crate::cdp::browser::SetDownloadBehaviorBehavior;
use crate::protocol::{EventKind, PageId};

/// File systems keep coarse times, and we hear of a download a moment after it began.
const CLOCK_SLACK: Duration = Duration::from_secs(5);

pub(super) struct Attached {
    state: Mutex<State>,
    _private: PrivateDir,
}

#[derive(Default)]
struct State {
    /// The browser now saves to our private folder.
    is_diverted: bool,
    /// The tabs that the running call has worked in.
    in_use: HashSet<PageId>,
    used_earlier: HashSet<PageId>,
}

/// Who is taken to have started a download that no snippet was listening for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Starter {
    Session,
    Either,
    Owner,
}

impl Attached {
    pub(super) fn new(private: PrivateDir) -> Self {
        Self { state: Mutex::default(), _private: private }
    }

    pub(super) fn is_diverted(&self) -> bool {
        self.state.lock().is_diverted
    }

    /// For a tab that we did not open.
    pub(super) fn starter(&self, page: PageId) -> Starter {
        let state = self.state.lock();
        if state.in_use.contains(&page) {
            Starter::Session
        } else if state.used_earlier.contains(&page) {
            Starter::Either
        } else {
            Starter::Owner
        }
    }

    fn divert(&self, context: &Context, wanted: bool) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.is_diverted, wanted) != wanted {
            use SetDownloadBehaviorBehavior as Behavior;
            set_behavior(context, if wanted { Behavior::AllowAndName } else { Behavior::Default });
        }
    }
}

pub(crate) fn note_use(context: &Context, page: PageId) {
    if let Some(attached) = &context.downloads.attached {
        attached.state.lock().in_use.insert(page);
    }
}

/// For a change of listeners, and for a download's end.
pub(crate) fn sync_folder(context: &Context) {
    let Some(attached) = &context.downloads.attached else { return };
    let is_awaited = context.tabs().iter().any(|tab| context.sink.wants(EventKind::Download, tab.id));
    // A listener may be gone before the browser has chosen a place for the download that it heard of.
    let is_arriving = attached.is_diverted() && context.downloads.list.lock().back().is_some_and(Download::is_running);
    attached.divert(context, is_awaited || is_arriving);
}

pub(crate) fn end_call(context: &Context) {
    let Some(attached) = &context.downloads.attached else { return };
    attached.divert(context, false);
    let State { in_use, used_earlier, .. } = &mut *attached.state.lock();
    used_earlier.extend(in_use.drain());
}

/// Brings a complete download from the owner's folder to ours. If that fails, reading it says that it is elsewhere.
pub(super) async fn fetch(download: Download, theirs: PathBuf, ours: PathBuf) {
    if let Err(error) = copy_or_move(&download, &theirs, &ours).await {
        tracing::debug!(kind = %error.kind(), "a download stays in the browser's own folder");
        // Part of a copy must not pass for the whole.
        tokio::fs::remove_file(&ours).await.ok();
    }
    if !download.end(Progress::Complete) {
        tokio::fs::remove_file(&ours).await.ok();
    }
}

async fn copy_or_move(download: &Download, theirs: &Path, ours: &Path) -> io::Result<()> {
    // For a browser on another machine, the same path may name another file here.
    let file = tokio::fs::symlink_metadata(theirs).await?;
    if !file.is_file() || file.len() as f64 != download.bytes || file.modified()? < download.began - CLOCK_SLACK {
        return Err(io::ErrorKind::NotFound.into());
    }
    tokio::fs::copy(theirs, ours).await?;
    if !download.is_shared {
        tokio::fs::remove_file(theirs).await.ok();
    }
    Ok(())
}
