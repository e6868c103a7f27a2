//! Downloads: the browser writes them to a private folder, and a snippet reads them from there.
//!
//! Invariants: files are named by the browser's own ids, never by the page; and the folder's total is capped.
//! A download lasts until it is deleted, is dropped for newer ones, or its context ends.

mod attached;
mod list;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Deserialize;

use self::attached::{Attached, Starter};
pub(crate) use self::attached::{end_call, note_use, sync_folder};
use self::list::{Download, MAX_BYTES, Progress};
use super::files::blocking;
use super::{CallFiles, Context};
use crate::browser::process::PrivateDir;
use crate::cdp;
use crate::cdp::browser::{CancelDownloadParams, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams};
use crate::files::Readers;
use crate::os;
use crate::protocol::context::BrowserOrigin;
use crate::protocol::network::{DownloadInfo, DownloadRange, DownloadTarget};
use crate::protocol::{ContextId, Event, EventKind, FIRST_CONTEXT, Failure, OpResult, Outcome};

const MAX_READ_BYTES: u32 = 8 << 20;
/// Browserbase keeps a session's downloads for its own API when they go to this folder of its machine.
const HOSTED_FOLDER: &str = "downloads";
/// Playwright's word for any download that did not complete.
const CANCELED: &str = "canceled";
const REFUSED: &str = "its context refuses downloads; make one with acceptDownloads: true";
/// Chromium caches less than this of one response.
const MAX_CACHED_BYTES: u64 = 64 << 20;
const DISK_FULL: &str = "the download failed, and the temporary folder's disk is full or nearly so";
const GONE: &str = "the download has been deleted, or dropped to make room for newer ones";
const ELSEWHERE: &str = "the download is on the remote browser's machine, and cannot be read from here; \
                         use page.request.get(download.url()) instead";

#[derive(Default)]
pub(crate) struct Downloads {
    /// None when the browser is known to be on another machine.
    folder: Option<PathBuf>,
    list: Mutex<VecDeque<Download>>,
    attached: Option<Attached>,
}

impl Downloads {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self { folder: Some(folder), ..Self::default() }
    }

    pub(crate) fn for_remote(origin: BrowserOrigin) -> Result<Self, Failure> {
        if origin == BrowserOrigin::Browserbase {
            return Ok(Self::default());
        }
        let private = PrivateDir::create();
        let private =
            private.map_err(|error| Failure::other(format!("cannot make a folder for downloads: {error}")))?;
        Ok(Self { folder: Some(private.downloads()), attached: Some(Attached::new(private)), ..Self::default() })
    }

    fn file(&self, guid: &str) -> Option<PathBuf> {
        let is_plain = !guid.is_empty() && guid.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        Some(self.folder.as_ref().filter(|_| is_plain)?.join(guid))
    }

    fn find(&self, id: u32) -> Result<Download, Failure> {
        self.list.lock().iter().find(|download| download.info.id == id).cloned().ok_or_else(|| Failure::other(GONE))
    }
}

pub(crate) fn enable(context: &Context) {
    let behavior = match context.browser.origin {
        _ if context.own_options.refuses_downloads => SetDownloadBehaviorBehavior::Deny,
        BrowserOrigin::Attached if context.is_first() => SetDownloadBehaviorBehavior::Default,
        BrowserOrigin::Launched | BrowserOrigin::Attached => SetDownloadBehaviorBehavior::AllowAndName,
        BrowserOrigin::Browserbase => SetDownloadBehaviorBehavior::Allow,
    };
    set_behavior(context, behavior);
}

/// A remote service may refuse this, and its browser is still of use without downloads.
fn set_behavior(context: &Context, behavior: SetDownloadBehaviorBehavior) {
    let folder = context.downloads.folder.as_ref().map_or(HOSTED_FOLDER.into(), |folder| folder.to_string_lossy());
    context.browser.root.fire(SetDownloadBehaviorParams {
        download_path: Some(folder.into_owned()),
        events_enabled: Some(true),
        browser_context_id: context.browser_context_id(),
        ..SetDownloadBehaviorParams::new(behavior)
    });
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Began {
    guid: String,
    frame_id: String,
    url: String,
    suggested_filename: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Progressed {
    guid: String,
    state: String,
    total_bytes: f64,
    received_bytes: f64,
    file_path: Option<PathBuf>,
}

pub(crate) fn on_event(context: &Context, event: &cdp::Event<'_>) -> Option<()> {
    match event.method {
        "Browser.downloadWillBegin" => on_began(context, event.decode()?),
        "Browser.downloadProgress" => on_progress(context, event.decode()?),
        _ => {}
    }
    Some(())
}

fn on_began(context: &Context, Began { guid, frame_id, url, suggested_filename }: Began) {
    let Downloads { list, attached, .. } = &context.downloads;
    let tab = context.all_tabs().into_iter().find(|tab| tab.frame_by_cdp_id(&frame_id).is_some());
    let home = tab.as_ref().map_or(FIRST_CONTEXT, |tab| tab.context);
    // A tab that opens only to start a download is never shown, so the download counts as its opener's.
    let page = tab.as_ref().map(|tab| if tab.state().announced { tab.id } else { tab.opener.unwrap_or(tab.id) });
    let info = DownloadInfo { id: context.ids.next(), page: page.unwrap_or_default(), url, suggested_filename };
    let is_awaited = page.is_some_and(|page| context.sink.wants(EventKind::Download, page));
    let starter = match attached {
        Some(attached) if !is_awaited && !tab.is_some_and(|tab| tab.ours) => attached.starter(info.page),
        _ => Starter::Session,
    };
    if starter == Starter::Owner {
        // In our folder it would be lost unseen. Cancelled, it shows in the browser, and its owner can try again.
        if attached.as_ref().is_some_and(Attached::is_diverted) {
            context.notices.push("a download of the browser's owner was cancelled, as this call was waiting for one");
            stop(context, home, &guid);
        }
        return;
    }
    list.lock().push_back(Download::new(guid, &info, home, starter == Starter::Either));
    drop_oldest(context);
    let announce = || Event::Download(info.clone());
    if !(is_awaited && context.sink.emit(EventKind::Download, info.page, info.url.len(), announce)) {
        let name = &info.suggested_filename;
        context.notices.push(format!("the page started a download of {name:?}; await context.downloads() lists it"));
    }
}

fn on_progress(context: &Context, Progressed { guid, state, total_bytes, received_bytes, file_path }: Progressed) {
    let downloads = &context.downloads;
    let mut list = downloads.list.lock();
    let found = list.iter_mut().find(|download| download.guid == guid);
    let Some(download) = found.filter(|download| !matches!(*download.progress.borrow(), Progress::Failed(_))) else {
        // It completed before our cancellation arrived.
        if state == "completed" {
            remove_file(context, &guid);
        }
        return;
    };
    download.bytes = total_bytes.max(received_bytes);
    download.most_received = download.most_received.max(received_bytes as u64);
    if downloads.folder.is_none() {
        // It takes no room here.
        download.bytes = 0.0;
    }
    if download.bytes > MAX_BYTES {
        download.bytes = 0.0;
        abandon(context, download, Failure::policy("downloads are limited to 1 GiB"));
    } else if state == "completed" {
        match file_path.filter(|_| downloads.attached.is_some()).zip(downloads.file(&guid)) {
            Some((theirs, ours)) if !theirs.ends_with(&guid) => {
                context.spawn(attached::fetch(download.clone(), theirs, ours));
            }
            _ => {
                download.end(Progress::Complete);
            }
        }
    } else if state == CANCELED {
        download.bytes = 0.0;
        // Chromium gives no cause, and may have removed what it wrote, along with the copy in its cache.
        let written = download.most_received + download.most_received.min(MAX_CACHED_BYTES);
        if downloads.folder.as_deref().is_some_and(|folder| os::is_disk_full(folder, written)) {
            abandon(context, download, Failure::other(DISK_FULL));
        }
        let is_refused = context.context(download.context).is_ok_and(|home| home.own_options.refuses_downloads);
        download.end(Progress::Failed(Failure::other(if is_refused { REFUSED } else { CANCELED })));
    }
    drop(list);
    drop_oldest(context);
    sync_folder(context);
}

fn drop_oldest(context: &Context) {
    let dropped = list::make_room(&mut context.downloads.list.lock());
    for download in dropped {
        context.notices.push("the oldest downloads were dropped, since 1,000 are kept, with 1 GiB together");
        abandon(context, &download, Failure::other(GONE));
    }
}

fn remove_file(context: &Context, guid: &str) {
    if let Some(file) = context.downloads.file(guid) {
        context.spawn(async { drop(tokio::fs::remove_file(file).await) });
    }
}

fn send_cancel(context: &Context, home: ContextId, guid: &str) {
    let browser_context_id = context.context(home).ok().and_then(|home| home.browser_context_id());
    context.browser.root.fire(CancelDownloadParams { guid: guid.into(), browser_context_id });
}

fn stop(context: &Context, home: ContextId, guid: &str) {
    send_cancel(context, home, guid);
    remove_file(context, guid);
}

/// Frees a download's room. A hosted browser is left to finish it, since the operator can fetch it from there.
fn abandon(context: &Context, download: &Download, cause: Failure) {
    download.end(Progress::Failed(cause));
    if download.is_shared {
        remove_file(context, &download.guid);
    } else if context.downloads.folder.is_some() {
        stop(context, download.context, &download.guid);
    }
}

pub(crate) fn all(context: &Context) -> Outcome {
    let list = context.downloads.list.lock();
    let own = list.iter().filter(|download| download.context == context.id);
    Outcome::Events(own.map(|download| Event::Download(download.info.clone())).collect())
}

/// For a context that is closing.
pub(crate) fn drop_all(context: &Context) {
    let own = |download: &Download| download.context == context.id;
    let dropped: Vec<_> = context.downloads.list.lock().iter().filter(|download| own(download)).cloned().collect();
    context.downloads.list.lock().retain(|download| !own(download));
    dropped.iter().for_each(|download| abandon(context, download, Failure::other(CANCELED)));
}

/// The download and how it ended.
async fn ended(context: &Context, id: u32) -> Result<(Download, Progress), Failure> {
    let download = context.downloads.find(id)?;
    let mut progress = download.progress.subscribe();
    let ending = async { progress.wait_for(|now| *now != Progress::Running).await.map(|ending| ending.clone()) };
    tokio::select! {
        ending = ending => Ok((download, ending.map_err(|_| Failure::other(GONE))?)),
        failure = context.browser.closed() => Err(failure),
    }
}

async fn open(context: &Context, id: u32) -> Result<File, Failure> {
    let (download, ending) = ended(context, id).await?;
    if let Progress::Failed(failure) = ending {
        return Err(failure);
    }
    let path = context.downloads.file(&download.guid).ok_or_else(|| Failure::other(ELSEWHERE))?;
    blocking(|| File::open(path).map_err(unreadable)).await
}

fn unreadable(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::NotFound => Failure::other(ELSEWHERE),
        _ => Failure::other(format!("cannot read the download: {error}")),
    }
}

pub(crate) async fn wait(context: &Context, id: u32) -> OpResult {
    Ok(match ended(context, id).await? {
        (_, Progress::Failed(failure)) => Outcome::Text(failure.message),
        _ => Outcome::Done,
    })
}

pub(crate) async fn read(
    context: &Context,
    files: &CallFiles,
    DownloadRange { download, offset, length }: DownloadRange,
) -> OpResult {
    let mut file = open(context, download).await?;
    let _turn = files.turn().await;
    blocking(move || {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset as u64)).map_err(unreadable)?;
        file.take(length.min(MAX_READ_BYTES).into()).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(Outcome::Bytes(bytes))
    })
    .await
}

pub(crate) async fn save(
    context: &Context,
    files: &CallFiles,
    DownloadTarget { download, path }: DownloadTarget,
) -> OpResult {
    files.folder()?;
    let file = open(context, download).await?;
    let bytes = file.metadata().map_err(unreadable)?.len();
    files.write_from(&path, bytes, file, Readers::Usual).await.map(|()| Outcome::Done)
}

/// Does nothing to a download that has ended.
pub(crate) async fn cancel(context: &Context, id: u32) -> OpResult {
    if let Ok(download) = context.downloads.find(id) {
        send_cancel(context, download.context, &download.guid);
    }
    Ok(Outcome::Done)
}

/// Waits for the download to end first, as Playwright does.
pub(crate) async fn delete(context: &Context, id: u32) -> OpResult {
    if let Ok((download, _)) = ended(context, id).await {
        context.downloads.list.lock().retain(|kept| kept.info.id != id);
        remove_file(context, &download.guid);
    }
    Ok(Outcome::Done)
}
