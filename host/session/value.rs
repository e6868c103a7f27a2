//! Turns the JSON that a snippet returned into the `value` of its result.

use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::outcome::json;
use crate::protocol::Notices;
use crate::secrets::Secrets;

/// Whoever holds the value as a tree recurses over it, on an ordinary stack.
const MAX_VALUE_DEPTH: usize = 1_000;
const MAX_PREVIEW_BYTES: usize = 16 << 10;
const MAX_KEPT_BYTES: usize = 4 << 20;

/// If the value is truncated, `keep` is given what `lastValue` becomes.
///
/// Fails only if the guest, which is not trusted, handed over something other than JSON.
pub(super) fn bounded(
    returned: String,
    max_bytes: usize,
    secrets: &Secrets,
    notices: &Notices,
    keep: impl FnOnce(Option<String>),
) -> serde_json::Result<Box<RawValue>> {
    let (text, depth) = json::rewrite(&RawValue::from_string(returned)?, |text| secrets.remove_from(text));
    let excess = if depth > MAX_VALUE_DEPTH {
        format!("nests deeper than {MAX_VALUE_DEPTH} levels")
    } else if text.len() > max_bytes {
        format!("is over {max_bytes} bytes of JSON")
    } else {
        return RawValue::from_string(text);
    };
    let is_kept = text.len() <= MAX_KEPT_BYTES;
    let advice = if is_kept {
        "Later calls have all of it as lastValue: return a part of that.".to_owned()
    } else {
        format!("Past {} MiB it is not kept as lastValue, so return less.", MAX_KEPT_BYTES >> 20)
    };
    notices.push(format!("The value {excess}, so it comes as a preview. {advice}"));
    let preview = &text[..text.floor_char_boundary(max_bytes.min(MAX_PREVIEW_BYTES))];
    let shown = to_raw_value(&json!({ "truncated": true, "original_bytes": text.len(), "preview": preview }));
    keep(is_kept.then_some(text));
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::outcome::json::tests::any_value;
    use crate::seeded::seeded;

    fn shown(text: &str, max_bytes: usize, secrets: &Secrets) -> Value {
        json::to_value(&bounded(text.to_owned(), max_bytes, secrets, &Notices::default(), drop).unwrap())
    }

    #[test]
    fn text_that_is_not_json_cannot_forge_fields_of_the_result() {
        assert!(bounded(r#"1,"ok":false"#.to_owned(), 100, &Secrets::default(), &Notices::default(), drop).is_err());
    }

    #[test]
    fn a_secret_is_found_however_the_json_spells_it() {
        let secrets = Secrets::new(["sk-12345".to_owned()]);
        assert_eq!(shown(r#"{"sk-12345":"a \u0073k-12345"}"#, 100, &secrets), json!({ "[REDACTED]": "a [REDACTED]" }));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_is_whole_or_the_longest_prefix_that_fits(value in any_value(), max_bytes in 1..120usize) {
            let text = value.to_string();
            let shown = shown(&text, max_bytes, &Secrets::default());
            if text.len() <= max_bytes {
                prop_assert_eq!(shown, value);
            } else {
                let preview = shown["preview"].as_str().unwrap();
                let next = text.strip_prefix(preview).unwrap().chars().next().unwrap();
                prop_assert!(preview.len() <= max_bytes && preview.len() + next.len_utf8() > max_bytes);
                prop_assert_eq!(&shown["original_bytes"], text.len());
            }
        }

        #[test]
        fn a_preview_never_ends_in_part_of_a_secret(secret in "[0-9]{8,30}", max_bytes in 1..12usize) {
            let shown = shown(&json!(["é", secret]).to_string(), max_bytes, &Secrets::new([secret]));
            prop_assert!(!shown["preview"].as_str().unwrap().contains(|character: char| character.is_ascii_digit()));
        }
    }
}
