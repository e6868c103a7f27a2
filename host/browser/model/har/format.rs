//! The parts of a HAR file that replay needs.
//!
//! It holds logins, so no message quotes a value from it.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct File {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub request: Request,
    pub response: Response,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Request {
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub headers: Vec<Pair>,
    pub post_data: Option<Content>,
}

#[derive(Deserialize)]
pub(crate) struct Response {
    /// 0 or -1 for a request that failed.
    pub status: i32,
    #[serde(default)]
    pub headers: Vec<Pair>,
    pub content: Option<Content>,
}

#[derive(Deserialize)]
pub(crate) struct Pair {
    pub name: String,
    pub value: String,
}

#[derive(Deserialize)]
pub(crate) struct Content {
    /// Left unread, so that a binary body that was saved as broken text spoils only its own entry.
    text: Option<Box<RawValue>>,
    encoding: Option<String>,
    /// Where Playwright has put the body, next to the HAR or in its zip.
    #[serde(rename = "_file")]
    pub file: Option<String>,
}

impl Content {
    pub(crate) fn embedded(&self) -> Option<Vec<u8>> {
        let text: String = serde_json::from_str(self.text.as_deref().map_or("\"\"", RawValue::get)).ok()?;
        if self.encoding.as_deref().is_some_and(|encoding| encoding.eq_ignore_ascii_case("base64")) {
            BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
        } else {
            Some(text.into_bytes())
        }
    }
}

pub(crate) fn header<'a>(headers: &'a [Pair], name: &str) -> Option<&'a str> {
    headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value.as_str())
}

/// A fragment is never sent, but some tools record it.
pub(crate) fn without_fragment(url: &str) -> &str {
    url.split('#').next().unwrap_or_default()
}

/// The entries of each URL, in the file's order.
pub(crate) fn parse(bytes: &[u8]) -> Result<HashMap<String, Vec<Entry>>, String> {
    let File { log } = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        if error.is_data() {
            format!("it must have log.entries, each with a request and a response; see {place}")
        } else {
            format!("it is not valid JSON at {place}")
        }
    })?;
    let mut by_url = HashMap::<_, Vec<_>>::new();
    for entry in log.entries {
        by_url.entry(without_fragment(&entry.request.url).to_owned()).or_default().push(entry);
    }
    Ok(by_url)
}
