//! Collects the passwords and tokens that pass through a call, so that its record and later ones can hide them.

use std::collections::VecDeque;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::written;
use crate::protocol::network::{Overrides, Redirection, Verdict};
use crate::protocol::page::{Destination, Navigation};
use crate::protocol::types::Header;
use crate::protocol::{BrowserOperation, context, network, page};
use crate::secrets::{MIN_SECRET_CHARS, urls};
use crate::vault::is_placeholder;

/// As much as a cookie can hold.
pub(super) const MAX_CREDENTIAL_BYTES: usize = 4_096;
/// Of passwords, and again of tokens, so that a site's many cookies push out no password.
const MAX_PER_CALL: usize = 1_000;
const MAX_BYTES_PER_CALL: usize = 256 << 10;
const MAX_REMEMBERED: usize = 256;
/// A shorter password is hidden only in its own call. A shorter cookie is a flag, and not hidden at all.
const MIN_CHARS: usize = 4;
const MAX_WORD_LETTERS: usize = 15;
/// A header holds a credential if its name has one of these in it.
const CREDENTIAL_HEADERS: [&str; 7] = ["auth", "token", "secret", "key", "password", "session", "signature"];

/// What one call has handled.
#[derive(Default)]
pub(super) struct Credentials {
    passwords: Collected,
    tokens: Collected,
    /// Ambiguous parameters in the result or a log, such as a scraped link's `?code=`. They are not remembered.
    sighted: Collected,
}

#[derive(Default)]
struct Collected {
    values: Vec<String>,
    bytes: usize,
}

impl Collected {
    fn add(&mut self, value: &str) {
        // It may follow a scheme, such as `Bearer`.
        if value.rsplit(' ').next().is_some_and(is_placeholder) {
            return;
        }
        let fits = self.values.len() < MAX_PER_CALL && self.bytes + value.len() <= MAX_BYTES_PER_CALL;
        if fits && (1..=MAX_CREDENTIAL_BYTES).contains(&value.len()) && !self.values.iter().any(|known| known == value)
        {
            self.bytes += value.len();
            self.values.push(value.to_owned());
        }
    }
}

impl Credentials {
    pub(super) fn note_password(&mut self, password: &str) {
        self.passwords.add(password);
    }

    /// A password that `code` types key by key arrives as single characters; the whole is a literal made of those.
    pub(super) fn note_code(&mut self, code: &str) {
        let keys: String = self.passwords.values.iter().filter(|typed| typed.chars().count() == 1).cloned().collect();
        for literal in code.split(['\'', '"', '`']).filter(|literal| literal.chars().all(|key| keys.contains(key))) {
            self.passwords.add(literal);
        }
        self.note_text(code);
    }

    pub(super) fn note_text(&mut self, text: &str) {
        self.note(text, false);
    }

    /// Takes a call's value or one of its logs.
    pub(super) fn note_output(&mut self, text: &str) {
        self.note(text, true);
    }

    fn note(&mut self, text: &str, is_output: bool) {
        written::passwords(text).for_each(|password| self.passwords.add(password));
        written::tokens(text).for_each(|token| self.tokens.add(token));
        for token in urls::tokens(text) {
            let kind = if is_output && token.is_ambiguous { &mut self.sighted } else { &mut self.tokens };
            kind.add(&percent_decode_str(token.value.as_str()).decode_utf8_lossy());
        }
    }

    pub(super) fn note_operation(&mut self, operation: &BrowserOperation) {
        use BrowserOperation::{Context, Network, Page};
        match operation {
            Context(_, context::Operation::SetCredentials(Some(login))) => self.passwords.add(&login.password),
            Context(_, context::Operation::AddCookies(cookies)) => self.note_cookies(cookies),
            Context(_, context::Operation::SetStorageState(context::StoredState::Json(json))) => {
                self.note_storage(json)
            }
            Context(_, context::Operation::SetExtraHeaders(headers))
            | Page(_, page::Operation::SetExtraHeaders(headers)) => self.note_headers(headers),
            Page(_, page::Operation::Navigate(Navigation { to: Destination::Url(to), .. })) => self.note_url(&to.url),
            Network(network::Operation::Fetch(request)) => {
                self.note_url(&request.url);
                self.note_headers(&request.headers);
            }
            Network(network::Operation::AnswerRoute(answer)) => match &answer.verdict {
                Verdict::Proceed(Overrides { headers: Some(headers), .. }) => self.note_headers(headers),
                Verdict::Fulfil(response) | Verdict::Redirect(Redirection { response, .. }) => {
                    self.note_headers(&response.headers)
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub(super) fn note_cookies(&mut self, cookies: &[context::Cookie]) {
        for cookie in cookies {
            self.tokens.add(&cookie.value);
        }
    }

    /// Takes Playwright's storage-state JSON.
    pub(super) fn note_storage(&mut self, json: &str) {
        fn list<'a>(parent: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
            parent.get(name).and_then(Value::as_array).into_iter().flatten()
        }
        let state: Value = serde_json::from_str(json).unwrap_or_default();
        let stored = list(&state, "origins").flat_map(|origin| list(origin, "localStorage"));
        for value in list(&state, "cookies").chain(stored).filter_map(|item| item.get("value")?.as_str()) {
            self.tokens.add(value);
            // Login libraries store their tokens inside JSON of any length.
            self.note_text(value);
        }
        let databases = list(&state, "origins").flat_map(|origin| list(origin, "indexedDB"));
        let records = databases.flat_map(|database| list(database, "stores")).flat_map(|store| list(store, "records"));
        let mut values = Vec::from_iter(records.filter_map(|row| row.get("value").or(row.get("valueEncoded"))));
        while let Some(value) = values.pop() {
            match value {
                // A database also holds a site's ordinary data.
                Value::String(text) if is_distinct_token(text) && !text.contains(' ') => self.tokens.add(text),
                Value::String(text) => self.note_text(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                _ => {}
            }
        }
    }

    pub(super) fn note_headers(&mut self, headers: &[Header]) {
        for Header { name, value } in headers {
            let name = name.to_ascii_lowercase();
            let pairs_in_a_line = match name.as_str() {
                "cookie" => usize::MAX,
                // The others are attributes.
                "set-cookie" => 1,
                // `:authority` is the host, and `access-control-*` and a challenge only name what is wanted.
                _ if name.starts_with(':') || name.starts_with("access-control") || name.ends_with("authenticate") => 0,
                _ if CREDENTIAL_HEADERS.iter().any(|word| name.contains(word)) => {
                    self.tokens.add(value);
                    self.tokens.add(value.split_once(' ').map_or("", |(_scheme, token)| token));
                    0
                }
                _ => 0,
            };
            let pairs = value.lines().flat_map(|line| line.split(';').take(pairs_in_a_line));
            pairs.filter_map(|pair| pair.split_once('=')).for_each(|(_, cookie)| self.tokens.add(cookie.trim()));
        }
    }

    fn note_url(&mut self, url: &str) {
        if let Some(password) = Url::parse(url).ok().as_ref().and_then(Url::password) {
            self.passwords.add(&percent_decode_str(password).decode_utf8_lossy());
        }
        self.note_text(url);
    }
}

/// What one record must not show.
pub(super) struct Hidden {
    /// Unlikely to occur by chance, so hidden wherever they occur.
    pub(super) distinct: Vec<String>,
    /// Such as `admin` or `true`. Hiding these inside other text would garble it, and give them away.
    pub(super) common: Vec<String>,
}

/// The credentials of a session's latest calls, oldest first.
#[derive(Default)]
pub(super) struct Remembered {
    passwords: VecDeque<String>,
    tokens: VecDeque<String>,
}

impl Remembered {
    /// Takes in a call's credentials, and says what its record must hide.
    pub(super) fn add(&mut self, mut call: Credentials) -> Hidden {
        call.tokens.values.retain(|value| value.chars().count() >= MIN_CHARS);
        let passwords = remember(&mut self.passwords, call.passwords, |value| value.chars().count() >= MIN_CHARS);
        let tokens = remember(&mut self.tokens, call.tokens, is_distinct_token);
        let (mut distinct, mut common): (Vec<_>, Vec<_>) =
            passwords.into_iter().partition(|value| value.chars().count() >= MIN_SECRET_CHARS);
        for token in tokens.into_iter().chain(call.sighted.values) {
            let kind = if is_distinct_token(&token) { &mut distinct } else { &mut common };
            kind.push(token);
        }
        Hidden { distinct, common }
    }
}

/// Gives the known values and the new ones, and keeps the latest of those that last.
fn remember(known: &mut VecDeque<String>, new: Collected, lasts: fn(&str) -> bool) -> Vec<String> {
    known.retain(|value| !new.values.contains(value));
    let all = known.iter().chain(&new.values).cloned().collect();
    known.extend(new.values.into_iter().filter(|value| lasts(value)));
    known.drain(..known.len().saturating_sub(MAX_REMEMBERED));
    all
}

/// Cookies and storage also hold settings, such as `darkmode` or the address to return to.
fn is_distinct_token(value: &str) -> bool {
    let is_word = value.len() <= MAX_WORD_LETTERS && value.chars().all(char::is_alphabetic);
    let is_address = ["/", "http://", "https://"].iter().any(|start| value.starts_with(start));
    value.chars().count() >= MIN_SECRET_CHARS && !is_word && !is_address
}
