//! The token walk agrees with serde_json, and a truncated value is still JSON within its limit.
#![no_main]

#[path = "../../host/outcome"]
mod outcome {
    pub mod json;
}
#[path = "../../host/protocol/notices.rs"]
mod protocol;
#[path = "../../host/secrets/mod.rs"]
mod secrets;
#[path = "../../host/session/value.rs"]
mod value;

use outcome::json;
use serde_json::Value;

const MAX_BYTES: usize = 40;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let bound = |max_bytes| value::bounded(text.to_owned(), max_bytes, &Default::default(), &Default::default(), drop);
    let (Ok(whole), Ok(cut)) = (bound(usize::MAX), bound(MAX_BYTES)) else { return };
    let mut indented = String::new();
    json::write_indented(&whole, &mut indented).unwrap();
    let tree = json::to_value(&whole);

    if let Ok(expected) = serde_json::from_str::<Value>(text) {
        assert_eq!(serde_json::from_str::<Value>(whole.get()).unwrap(), expected);
        assert_eq!(serde_json::from_str::<Value>(&indented).unwrap(), expected);
        assert!(same_in_javascript(&tree, &expected), "{tree} is not {expected}");
    }
    if cut.get() != whole.get() {
        let cut: Value = serde_json::from_str(cut.get()).unwrap();
        assert!(cut["preview"].as_str().unwrap().len() <= MAX_BYTES);
    }
});

/// JavaScript has one kind of number, so `-0` and `0`, or a large integer and its float, are no disagreement.
fn same_in_javascript(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_in_javascript(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.keys().eq(right.keys()) && left.values().zip(right.values()).all(|(l, r)| same_in_javascript(l, r))
        }
        _ => left == right,
    }
}
