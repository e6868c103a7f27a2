//! Joins the views of a document and its frames. Each document writes its own text, with a gap for each frame.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::timeout;

use super::protocol::{Boxes, Placement, Shape, Task};
use super::query::{Found, Query};
use super::read::Json;
use super::retry::Retry;
use super::{ElementScope, frames, loading};
use crate::browser::deadline::Deadline;
use crate::browser::model::{Frame, RemoteObject, World};
use crate::protocol::element::AriaOptions;
use crate::protocol::locators::Strictness;
use crate::protocol::types::Rect;
use crate::protocol::{Failure, FrameId, Locator, Notices};

const MAX_FRAMES: usize = 200;
const MAX_BYTES: usize = 32 << 20;
/// One stuck advertisement must not cost the whole snapshot.
const FRAME_TIME_LIMIT: Duration = Duration::from_secs(3);
/// Frames are asked at once, but those of one process answer in turn.
const TIME_FOR_SIBLING: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
struct Sheet {
    parts: Vec<String>,
    gaps: Vec<Placement>,
    xpaths: Json,
    urls: Json,
    boxes: Vec<(String, Shape)>,
}

/// The two maps are kept as the members of a JSON object, so that joining them needs no parsing.
#[derive(Default)]
pub(super) struct Joined {
    pub text: String,
    pub xpaths: String,
    pub urls: String,
    /// By id, in the tab's viewport.
    pub boxes: Vec<(String, Rect)>,
}

pub(super) fn whole_document(frame: FrameId, description: &str) -> Locator {
    Locator { frame, chains: vec![Vec::new()], strictness: Strictness::First, description: description.into() }
}

fn add_members(members: &mut String, more: &str) {
    if !members.is_empty() && !more.is_empty() {
        members.push(',');
    }
    members.push_str(more);
}

fn members_of(object: &Json) -> &str {
    object.get().strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Stagehand { interactive_only: bool },
    Look(Boxes),
    Aria(AriaOptions),
}

impl Format {
    fn task(self, placement: &Placement) -> Task<'_> {
        let token = fastrand::u32(..);
        match self {
            Self::Stagehand { interactive_only } => Task::Snapshot { placement, interactive_only, token },
            Self::Look(boxes) => Task::Look { placement, boxes, token },
            Self::Aria(AriaOptions { with_refs, depth, boxes, as_json }) => {
                Task::Aria { placement, with_refs, max_depth: depth, boxes, as_json }
            }
        }
    }
}

pub(super) struct Survey<'a> {
    scope: &'a ElementScope,
    format: Format,
    pub ignored: &'a [(World, RemoteObject)],
    pub includes_frames: bool,
    spent: Mutex<Spent>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(scope: &'a ElementScope, format: Format) -> Self {
        Self { scope, format, ignored: &[], includes_frames: true, spent: Mutex::default() }
    }

    pub(super) async fn take(&self, locator: &Locator, deadline: Deadline) -> Result<Joined, Failure> {
        let found = self.ask(locator, &Placement::default(), deadline).await?;
        let mut joined = self.fill_gaps(found).await?;
        joined.text.truncate(joined.text.trim_end().len());
        Ok(joined)
    }

    async fn ask(&self, locator: &Locator, placement: &Placement, deadline: Deadline) -> Result<Found<Sheet>, Failure> {
        let query = Query { ignored: self.ignored, ..Query::new(self.scope, locator)? };
        Retry::new(&query, deadline, "").until(&self.format.task(placement)).await
    }

    fn fill_gaps(&self, found: Found<Sheet>) -> BoxFuture<'_, Result<Joined, Failure>> {
        async move {
            let Found { agent, value: Sheet { parts, gaps, xpaths, urls, boxes }, nodes, .. } = found;
            let bytes = parts.iter().map(String::len).sum::<usize>() + xpaths.get().len() + urls.get().len();
            self.spent.lock().add_bytes(bytes)?;
            let boxes = self.in_tab(&agent.frame, boxes).await;
            let time = FRAME_TIME_LIMIT + TIME_FOR_SIBLING * gaps.len().min(MAX_FRAMES) as u32;
            let frames = nodes.iter().zip(gaps).map(|(node, gap)| self.frame(agent.child_frame(node), gap, time));
            let mut frames = join_all(frames.collect::<Vec<_>>()).await.into_iter();

            let (xpaths, urls) = (members_of(&xpaths).into(), members_of(&urls).into());
            let mut joined = Joined { text: String::new(), xpaths, urls, boxes };
            for part in parts {
                let inner = frames.next().transpose()?.unwrap_or_default();
                joined.text.extend([part, inner.text]);
                add_members(&mut joined.xpaths, &inner.xpaths);
                add_members(&mut joined.urls, &inner.urls);
                joined.boxes.extend(inner.boxes);
            }
            Ok(joined)
        }
        .boxed()
    }

    /// A frame that is on its way out has no boxes.
    async fn in_tab(&self, frame: &Frame, boxes: Vec<(String, Shape)>) -> Vec<(String, Rect)> {
        if boxes.is_empty() {
            return Vec::new();
        }
        let (ids, shapes): (Vec<_>, Vec<_>) = boxes.into_iter().unzip();
        let rects = frames::boxes_in_tab(self.scope, frame, shapes).await.unwrap_or_default();
        ids.into_iter().zip(rects).collect()
    }

    /// A frame that cannot be read is left empty, with a notice.
    async fn frame(&self, frame: Option<Frame>, placement: Placement, time: Duration) -> Result<Joined, Failure> {
        let Some(frame) =
            frame.filter(|_| self.includes_frames && self.spent.lock().add_frame(self.scope.call.notices()))
        else {
            return Ok(Joined::default());
        };
        if !matches!(self.format, Format::Aria(_)) {
            loading::wait_for_inner(self.scope, &frame).await;
        }
        let whole = whole_document(frame.id, "a frame");
        let cause = match timeout(time, self.ask(&whole, &placement, Deadline::after(0))).await {
            Ok(Ok(found)) => return self.fill_gaps(found).await,
            Ok(Err(failure)) => failure.message,
            Err(_) => "it did not answer in time".into(),
        };
        if let Some(info) = frame.info() {
            self.scope.call.notices().push(format!("The snapshot leaves out a frame ({cause}): {}", info.url));
        }
        Ok(Joined::default())
    }
}

/// What a snapshot has taken in so far.
#[derive(Default)]
struct Spent {
    frames: usize,
    bytes: usize,
}

impl Spent {
    /// False if the frame is to be left empty.
    fn add_frame(&mut self, notices: &Notices) -> bool {
        self.frames += 1;
        if self.frames > MAX_FRAMES {
            notices.push(format!("The snapshot shows only {MAX_FRAMES} frames; take one of a locator"));
        }
        self.frames <= MAX_FRAMES
    }

    fn add_bytes(&mut self, more: usize) -> Result<(), Failure> {
        self.bytes = self.bytes.saturating_add(more);
        if self.bytes > MAX_BYTES {
            return Err(Failure::policy(format!(
                "the snapshot is over {} MiB; take one of a locator",
                MAX_BYTES >> 20
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Notices, Spent};

    #[test]
    fn a_snapshot_takes_200_frames_and_leaves_out_the_next_with_a_notice() {
        let (mut spent, notices) = (Spent::default(), Notices::default());
        assert!((0..200).all(|_| spent.add_frame(&notices)));
        assert!(notices.take().is_empty());
        assert!(!spent.add_frame(&notices));
        assert!(notices.take().concat().contains("only 200 frames"));
    }

    #[test]
    fn the_documents_of_a_snapshot_may_have_32_mib_together() {
        let mut spent = Spent::default();
        assert!((0..4).all(|_| spent.add_bytes(8 << 20).is_ok()));
        assert!(spent.add_bytes(1).unwrap_err().message.contains("over 32 MiB"));
    }
}
