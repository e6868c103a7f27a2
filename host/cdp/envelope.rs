//! Reads the outside of a message and leaves the inside as text.
//!
//! Pages decide much of what the browser sends, so nothing here recurses, and half an emoji is no error.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope<'a> {
    pub id: Option<u32>,
    pub method: Option<&'a str>,
    pub session_id: Option<&'a str>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    pub error: Option<Refusal>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Refusal {
    pub message: String,
}

/// The id of a reply that is cut short or malformed. Chromium writes it first.
pub(super) fn leading_id(message: &str) -> Option<u32> {
    message.strip_prefix("{\"id\":")?.split(',').next()?.parse().ok()
}

/// The parameters, up to the URL, of a `Fetch.requestPaused` that a large body has cut short. Chromium writes those first.
pub(super) fn leading_pause(message: &str) -> Option<Box<RawValue>> {
    let params = message.strip_prefix(r#"{"method":"Fetch.requestPaused","params":"#)?;
    RawValue::from_string(format!(r#"{}"}}}}"#, params.split_once(r#"","method":""#)?.0)).ok()
}

/// Overwrites each `\uXXXX` escape of an unpaired surrogate with that of U+FFFD, which serde_json accepts.
pub(super) fn repair_surrogates(json: &mut [u8]) {
    const ESCAPE_BYTES: usize = 6;
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match unit_at(json, at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(json, at + ESCAPE_BYTES), Some(0xDC00..=0xDFFF)) => {
                at += 2 * ESCAPE_BYTES;
            }
            Some(0xD800..=0xDFFF) => {
                json[at..at + ESCAPE_BYTES].copy_from_slice(b"\\ufffd");
                at += ESCAPE_BYTES;
            }
            _ => at += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_deeply_nested_result_is_passed_on_unread() {
        let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        let message = format!(r#"{{"id":7,"result":{nested},"sessionId":"A"}}"#);
        let envelope: Envelope = serde_json::from_str(&message).unwrap();
        assert_eq!((envelope.id, envelope.result.unwrap().get()), (Some(7), nested.as_str()));
    }

    #[test]
    fn a_cut_reply_still_names_its_command() {
        assert_eq!(leading_id(r#"{"id":42,"result":{"value":"aaa"#), Some(42));
        assert_eq!(leading_id(r#"{"method":"Runtime.consoleAPICalled","par"#), None);
    }

    #[test]
    fn an_escaped_backslash_starts_no_escape() {
        let mut json = br#""\\ud83d""#.to_vec();
        repair_surrogates(&mut json);
        assert_eq!(json, br#""\\ud83d""#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_utf16_decodes_as_its_lossy_form(
            units in prop::collection::vec(prop_oneof![0xD7F0u16..0xE010, 0x20u16..0x7F], 0..12),
        ) {
            let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let mut json = format!("\"{escapes}\"").into_bytes();
            repair_surrogates(&mut json);
            prop_assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
