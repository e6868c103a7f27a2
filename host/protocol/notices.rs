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
}

impl Notices {
    pub(crate) fn push(&self, text: impl AsRef<str>) {
        let text = text.as_ref();
        let text = &text[..text.floor_char_boundary(MAX_HELD_BYTES)];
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

    pub(crate) fn take(&self) -> Vec<String> {
        let Pending { mut texts, dropped } = std::mem::take(&mut *self.0.lock());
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
