//! The downloads that a browser keeps, oldest first, and the caps on them.

use std::collections::VecDeque;
use std::time::SystemTime;

use tokio::sync::watch;

use crate::protocol::network::DownloadInfo;
use crate::protocol::{ContextId, Failure};
use crate::secrets::cut_to_bytes;

pub(super) const MAX_BYTES: f64 = (1 << 30) as f64;
const MAX_DOWNLOADS: usize = 1_000;
/// For a download's URL and name, each. A `data:` URL holds the whole file.
const MAX_TEXT_BYTES: usize = 8 << 10;

#[derive(Clone, PartialEq)]
pub(super) enum Progress {
    Running,
    Complete,
    Failed(Failure),
}

/// Clones share the progress.
#[derive(Clone)]
pub(super) struct Download {
    pub guid: String,
    pub info: DownloadInfo,
    pub context: ContextId,
    pub began: SystemTime,
    /// What it has announced or received, whichever is more.
    pub bytes: f64,
    pub most_received: u64,
    /// The owner of an attached browser may have started it, so it is not ours to stop or to move.
    pub is_shared: bool,
    pub progress: watch::Sender<Progress>,
}

impl Download {
    pub(super) fn new(guid: String, info: &DownloadInfo, context: ContextId, is_shared: bool) -> Self {
        let [url, suggested_filename] =
            [&info.url, &info.suggested_filename].map(|text| cut_to_bytes(text, MAX_TEXT_BYTES).to_owned());
        let (info, progress) =
            (DownloadInfo { url, suggested_filename, ..*info }, watch::Sender::new(Progress::Running));
        Self { guid, info, context, began: SystemTime::now(), bytes: 0.0, most_received: 0, is_shared, progress }
    }

    pub(super) fn is_running(&self) -> bool {
        *self.progress.borrow() == Progress::Running
    }

    /// The first ending stands. Says whether this was it.
    pub(super) fn end(&self, ending: Progress) -> bool {
        self.progress.send_if_modified(|progress| {
            let is_first = *progress == Progress::Running;
            if is_first {
                *progress = ending;
            }
            is_first
        })
    }
}

/// Takes out the oldest downloads until the rest are within the caps.
pub(super) fn make_room(list: &mut VecDeque<Download>) -> Vec<Download> {
    let mut dropped: Vec<_> = list.drain(..list.len().saturating_sub(MAX_DOWNLOADS)).collect();
    let mut bytes: f64 = list.iter().map(|download| download.bytes).sum();
    while bytes > MAX_BYTES
        && let Some(oldest) = list.pop_front()
    {
        bytes -= oldest.bytes;
        dropped.push(oldest);
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_keeps_its_last_1000_downloads() {
        let info = |id| DownloadInfo { id, page: 1, url: String::new(), suggested_filename: String::new() };
        let mut list: VecDeque<_> = (0..1_000).map(|id| Download::new(String::new(), &info(id), 0, false)).collect();
        assert!(make_room(&mut list).is_empty());
        list.push_back(Download::new(String::new(), &info(1_000), 0, false));
        assert_eq!(make_room(&mut list).iter().map(|dropped| dropped.info.id).collect::<Vec<_>>(), [0]);
    }
}
