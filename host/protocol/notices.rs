//! The short list of things that the model would otherwise miss.

use std::sync::Arc;

use parking_lot::Mutex;

const MAX_NOTICES: usize = 20;
/// Far more than a result shows, so that a secret across its cut can still be found.
const MAX_HELD_BYTES: usize = 8 << 10;

/// Lasts as long as its session, so that what happens between calls reaches the next result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notices(Arc<Mutex<Pending>>);

#[derive(Debug, Default)]
struct Pending {
    texts: Vec<String>,
    dropped: u64,
    faults: PageFaults,
}

/// What has gone wrong in the pages. A broken page does so without end, so each kind is only counted.
#[derive(Debug, Default)]
struct PageFaults {
    errors: Tally,
    requests: Tally,
    has_unheard_chooser: bool,
}

#[derive(Debug, Default)]
struct Tally {
    count: u64,
    first: String,
}

impl Tally {
    fn add(&mut self, text: &str) {
        if self.count == 0 {
            self.first = held(text).to_owned();
        }
        self.count += 1;
    }

    fn describe(&self, what: &str, shorten: impl Fn(&str) -> String) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("1 {what} ({})", shorten(&self.first))),
            count => Some(format!("{count} {what}s (first: {})", shorten(&self.first))),
        }
    }
}

fn held(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_HELD_BYTES)]
}

impl Notices {
    pub(crate) fn push(&self, text: impl AsRef<str>) {
        let text = held(text.as_ref());
        let mut pending = self.0.lock();
        if pending.texts.iter().any(|known| known == text) {
            return;
        }
        if pending.texts.len() < MAX_NOTICES {
            pending.texts.push(text.to_owned());
        } else {
            pending.dropped += 1;
        }
    }

    pub(crate) fn count_page_error(&self, text: &str) {
        self.0.lock().faults.errors.add(text);
    }

    pub(crate) fn count_failed_request(&self, text: &str) {
        self.0.lock().faults.requests.add(text);
    }

    pub(crate) fn count_unheard_chooser(&self) {
        self.0.lock().faults.has_unheard_chooser = true;
    }

    /// For when a snippet starts: what the pages did before that is not its doing.
    pub(crate) fn forget_page_faults(&self) {
        self.0.lock().faults = PageFaults::default();
    }

    /// For when a snippet ends. `shorten` is given what a page wrote, so that secrets go before it is cut.
    pub(crate) fn report_page_faults(&self, shorten: impl Fn(&str) -> String) {
        let PageFaults { errors, requests, has_unheard_chooser } = std::mem::take(&mut self.0.lock().faults);
        let counts = [errors.describe("uncaught error", &shorten), requests.describe("failed request", &shorten)];
        let counts: Vec<_> = counts.into_iter().flatten().collect();
        if !counts.is_empty() {
            self.push(format!("The page had {}.", counts.join(" and ")));
        }
        if has_unheard_chooser {
            self.push(
                "A file chooser opened with no listener, so no file was chosen. Use setInputFiles on its input, or \
                 start page.waitForEvent('filechooser') before the click and call setFiles.",
            );
        }
    }

    pub(crate) fn take(&self) -> Vec<String> {
        let Pending { mut texts, dropped, .. } = std::mem::take(&mut *self.0.lock());
        if dropped > 0 {
            texts.push(format!("{dropped} more notices were left out"));
        }
        texts
    }
}

#[cfg(test)]
mod tests {
    use super::Notices;

    #[test]
    fn a_notice_is_held_whole_at_8_kib_and_cut_on_a_character_past_that() {
        let notices = Notices::default();
        notices.push("é".repeat(4_096));
        notices.push(format!("a{}", "é".repeat(4_096)));
        assert_eq!(notices.take(), ["é".repeat(4_096), format!("a{}", "é".repeat(4_095))]);
    }
}
