//! What snapshots leave behind. The first half of an id names a document, so an old id can never name a new element.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::protocol::element::SnapshotOptions;
use crate::protocol::{FrameId, Locator};

const MAX_REMEMBERED: usize = 4_096;
const MAX_LOOKS: usize = 16;
const MAX_LOOK_BYTES: usize = 64 << 20;

/// Lasts as long as the browser. These numbers are on every line of a snapshot, so they have a short count of their own.
#[derive(Default)]
pub(crate) struct Documents {
    frames: Mutex<BTreeMap<u32, FrameId>>,
    pub looks: Looks,
}

impl Documents {
    pub(crate) fn enrol(&self, frame: FrameId) -> u32 {
        let mut frames = self.frames.lock();
        let ordinal = frames.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
        frames.insert(ordinal, frame);
        if frames.len() > MAX_REMEMBERED {
            frames.pop_first();
        }
        ordinal
    }

    pub(crate) fn frame_of(&self, ordinal: u32) -> Option<FrameId> {
        self.frames.lock().get(&ordinal).copied()
    }
}

/// A tab's latest snapshot, for `changed-only`.
pub(crate) struct LastSnapshot {
    pub locator: Locator,
    pub options: SnapshotOptions,
    pub tree: String,
}

/// The text of the latest looks at each page, frame or locator, oldest first.
#[derive(Default)]
pub(crate) struct Looks(Mutex<VecDeque<LookedAt>>);

struct LookedAt {
    locator: Locator,
    latest: Arc<str>,
    /// For the later parts of a list of changes.
    previous: Option<Arc<str>>,
}

impl LookedAt {
    fn bytes(&self) -> usize {
        self.latest.len() + self.previous.as_deref().map_or(0, str::len)
    }
}

impl Looks {
    pub(crate) fn record(&self, locator: &Locator, text: &str) {
        let mut looks = self.0.lock();
        let earlier = looks.iter().position(|look| look.locator == *locator).and_then(|index| looks.remove(index));
        let previous = earlier.map(|look| look.latest);
        looks.push_back(LookedAt { locator: locator.clone(), latest: text.into(), previous });
        while looks.len() > MAX_LOOKS || looks.iter().map(LookedAt::bytes).sum::<usize>() > MAX_LOOK_BYTES {
            looks.pop_front();
        }
    }

    /// The look before the latest one.
    pub(crate) fn previous(&self, locator: &Locator) -> Option<Arc<str>> {
        self.0.lock().iter().find(|look| look.locator == *locator)?.previous.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::{Documents, Locator, Looks};
    use crate::protocol::locators::Strictness;

    #[test]
    fn looks_at_the_latest_16_places_are_kept_within_64_mib() {
        let at = |frame| Locator { frame, chains: vec![], strictness: Strictness::First, description: String::new() };
        let looks = Looks::default();
        for frame in 0..17 {
            looks.record(&at(frame), "before");
            looks.record(&at(frame), "after");
        }
        assert_eq!([0, 1].map(|frame| looks.previous(&at(frame))), [None, Some("before".into())]);

        let half = "x".repeat(32 << 20);
        looks.record(&at(0), &half);
        looks.record(&at(0), &half);
        assert_eq!([0, 16].map(|frame| looks.previous(&at(frame)).is_some()), [true, false]);
    }

    #[test]
    fn the_latest_4096_documents_are_remembered_and_no_number_is_used_twice() {
        let documents = Documents::default();
        for frame in 0..4_096 {
            documents.enrol(frame);
        }
        assert_eq!(documents.frame_of(0), Some(0));
        assert_eq!(documents.enrol(7), 4_096);
        assert_eq!([0, 1, 4_096].map(|ordinal| documents.frame_of(ordinal)), [None, Some(1), Some(7)]);
    }
}
