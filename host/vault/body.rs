//! Puts a value into one named field of a form, multipart or JSON body.
//!
//! Whoever wrote the body also chose its content type, and many servers ignore that header. So each kind of body is
//! changed only in such a way that, read as another kind, it does not put the value into a field that is echoed.

use std::collections::HashMap;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;
use serde_json::value::RawValue;
use url::form_urlencoded;

use crate::secrets::pattern;

/// A form that can show its password may have a second input of the same name.
const MAX_REPEATS: usize = 8;

/// Only parameters that every server reads alike. In another charset, the `&` between fields could be a letter.
static CONTENT_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let charset = r#"(?: *; *charset="?utf-?8"?)?"#;
    let boundary = r#"(?: *; *boundary=(?:([\w.+-]+)|"([\w.+=-]+)"))?"#;
    pattern(&format!(r"(?i-u)^ *([\w.+/-]*){charset}{boundary}{charset}[ ;]*$"))
});

pub(super) struct Swap<'a> {
    pub field: &'a str,
    pub placeholder: &'a str,
    pub value: &'a str,
}

impl Swap<'_> {
    /// None unless the field holds exactly the placeholder.
    pub(super) fn apply(&self, content_type: &str, body: &[u8]) -> Option<Vec<u8>> {
        let parts = CONTENT_TYPE.captures(content_type)?;
        match (parts[1].to_ascii_lowercase().as_str(), parts.get(2).or(parts.get(3))) {
            ("multipart/form-data", Some(boundary)) => self.in_multipart(boundary.as_str(), body),
            ("application/x-www-form-urlencoded", None) => self.in_form(body),
            // The first two are what `fetch` sends if it is given JSON and no header.
            ("" | "text/plain" | "application/json", None) => self.in_json(body),
            (kind, None) if kind.ends_with("+json") || kind.starts_with("application/x-amz-json-") => {
                self.in_json(body)
            }
            _ => None,
        }
    }

    fn in_form(&self, body: &[u8]) -> Option<Vec<u8>> {
        // No form leaves these unescaped, and JSON, XML and multipart cannot do without them.
        if body.iter().any(|byte| byte.is_ascii_control() || b"\"<{".contains(byte)) {
            return None;
        }
        let is_ours = |pair: &[u8]| {
            form_urlencoded::parse(pair).any(|(name, value)| name == self.field && value == self.placeholder)
        };
        let pairs = || body.split(|byte| *byte == b'&');
        if !(1..=MAX_REPEATS).contains(&pairs().filter(|pair| is_ours(pair)).count()) {
            return None;
        }
        let swapped = format!("{}={}", form_encoded(self.field), form_encoded(self.value));
        Some(pairs().map(|pair| if is_ours(pair) { swapped.as_bytes() } else { pair }).collect::<Vec<_>>().join(&b'&'))
    }

    /// The part moves to the front, so that no other can take it in, however a server finds the ends of parts.
    fn in_multipart(&self, boundary: &str, body: &[u8]) -> Option<Vec<u8>> {
        let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"\r\n\r\n", self.field);
        let part = format!("{head}{}\r\n", self.placeholder);
        let start = memmem::find(body, format!("{part}--{boundary}").as_bytes())?;
        let (before, after) = (&body[..start], &body[start + part.len()..]);
        let is_a_part = before.is_empty() || before.ends_with(b"\r\n");
        is_a_part.then(|| [format!("{head}{}\r\n", self.value).as_bytes(), before, after].concat())
    }

    /// All else keeps its spelling, so a number loses no digits.
    fn in_json(&self, body: &[u8]) -> Option<Vec<u8>> {
        let text = std::str::from_utf8(body).ok()?;
        let found = member(text, self.field).or_else(|| self.field.split('.').try_fold(text, member))?;
        serde_json::from_str::<String>(found).ok().filter(|held| held == self.placeholder)?;
        let start = found.as_ptr().addr() - text.as_ptr().addr();
        let (before, after) = (without_form_syntax(&text[..start]), without_form_syntax(&text[start + found.len()..]));
        Some([before, json_encoded(self.value), after].concat().into())
    }
}

/// Whether a body has the value as `Swap` would have written it.
pub(super) fn holds(body: &[u8], value: &str) -> bool {
    [value, &form_encoded(value), &json_encoded(value)].iter().any(|text| memmem::find(body, text.as_bytes()).is_some())
}

/// The text of an object's member, or of an array's element.
fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    let found = match serde_json::from_str::<HashMap<String, &RawValue>>(json) {
        Ok(mut members) => members.remove(name)?,
        Err(_) => *serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(name.parse::<usize>().ok()?)?,
    };
    Some(found.get())
}

fn form_encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn json_encoded(text: &str) -> String {
    without_form_syntax(&serde_json::Value::from(text).to_string())
}

/// The same JSON, which has these two only in its strings.
fn without_form_syntax(json: &str) -> String {
    json.replace('&', r"\u0026").replace('=', r"\u003d")
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = "application/x-www-form-urlencoded";

    fn swapped(field: &str, content_type: &str, body: &str) -> Option<String> {
        let swapped = Swap { field, placeholder: "P", value: "a&b \"é" }.apply(content_type, body.as_bytes())?;
        assert!(holds(&swapped, "a&b \"é"));
        String::from_utf8(swapped).ok()
    }

    #[test]
    fn a_form_changes_only_in_the_field_that_holds_exactly_the_placeholder() {
        let sent = swapped("user[pw]", "Application/X-WWW-Form-Urlencoded; charset=UTF-8", "a=P&user%5bpw%5d=P&b=%41");
        assert_eq!(sent.unwrap(), "a=P&user%5Bpw%5D=a%26b+%22%C3%A9&b=%41");
        for body in ["pw=PP", "PW=P", "a=pw=P", "a=1;pw=P", r#"{"a":"&pw=P&"}"#, "<a>&pw=P&</a>"] {
            assert_eq!(swapped("pw", FORM, body), None, "{body}");
        }
        assert_eq!([8, 9].map(|times| swapped("pw", FORM, &"pw=P&".repeat(times)).is_some()), [true, false]);
        for ending in ["; charset=cp037", "; boundary=b", ", application/json"] {
            assert_eq!(swapped("pw", &format!("{FORM}{ending}"), "pw=P"), None, "{ending}");
        }
    }

    #[test]
    fn json_keeps_its_meaning_and_cannot_be_read_as_a_form() {
        let sent = swapped("user.pw", "application/json", r#"{"a":"&u=", "user":{"pw":"P"},"n":1.10,"pw":"P"}"#);
        assert_eq!(sent.unwrap(), r#"{"a":"\u0026u\u003d", "user":{"pw":"a\u0026b \"é"},"n":1.10,"pw":"P"}"#);
        assert!(swapped("0.pw", "application/vnd.api+json", r#"[{"pw":"P"}]"#).is_some());
        assert!(swapped("pw", "application/x-amz-json-1.1", r#"{"pw":"P"}"#).is_some());
        assert!(swapped("a.b", "", r#"{"a.b":"P"}"#).is_some());
        for body in [r#"{"a":{"pw":"P"}}"#, r#"{"pw":["P"]}"#, r#"{"pw":"P"} x"#, r#"{"pw":"P","pw":1}"#, "pw=P"] {
            assert_eq!(swapped("pw", "text/plain", body), None, "{body}");
        }
    }

    #[test]
    fn a_part_moves_to_the_front() {
        let part = |name, text| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n");
        let body = format!("{}{}--b--\r\n", part("user", "P"), part("pw", "P"));
        let sent = swapped("pw", "multipart/form-data; boundary=b", &body);
        assert_eq!(sent.unwrap(), format!("{}{}--b--\r\n", part("pw", "a&b \"é"), part("user", "P")));
        assert_eq!(swapped("pw", "multipart/form-data; boundary=b; boundary=c", &body), None);
    }
}
