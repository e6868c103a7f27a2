//! Swaps the placeholders of sealed secrets for their values in a request that is about to leave.
//!
//! Invariant: a value goes only into its own field or header, in a request to one of its own URLs.

use bytes::Bytes;
use memchr::memmem;
use url::Url;

use super::body::{self, Swap};
use super::destination::Destination;
use super::{Entry, PLACEHOLDER_START, Rule, Vault};
use crate::protocol::Notices;
use crate::protocol::types::Header;
use crate::secrets::Redactor;

/// With its value in it. The browser shows us such a body again at each redirect, and that message must be readable.
const MAX_BODY_BYTES: usize = 4 << 20;
/// A redirect can take the body away from these.
const METHODS_WITH_FIELDS: [&str; 4] = ["POST", "PUT", "PATCH", "DELETE"];
const METHOD_HEADERS: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];

pub(super) struct Seal {
    pub place: Place,
    pub send_to: Vec<Destination>,
}

#[derive(Clone)]
pub(super) enum Place {
    Field(String),
    Header(String),
}

/// A request as it is about to leave.
pub(crate) struct Outgoing {
    pub url: Url,
    pub method: String,
    pub headers: Vec<Header>,
    pub body: Bytes,
    /// False if the browser did not show all of it, so that it cannot be written anew.
    pub is_body_whole: bool,
    pub checks_certificates: bool,
}

/// Which parts of a request were given a value.
#[derive(Default)]
pub(crate) struct Changed {
    pub headers: bool,
    pub body: bool,
}

impl Seal {
    fn covers(&self, url: &Url) -> bool {
        self.send_to.iter().any(|destination| destination.matches(url))
    }

    fn is_for_field(&self) -> bool {
        matches!(self.place, Place::Field(_))
    }
}

fn mentions(text: &str, url: &str, headers: &[Header], body: &[u8]) -> bool {
    url.contains(text)
        || headers.iter().any(|header| header.value.contains(text))
        || memmem::find(body, text.as_bytes()).is_some()
}

impl Outgoing {
    fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value.as_str())
    }

    fn mentions(&self, text: &str) -> bool {
        mentions(text, self.url.as_str(), &self.headers, &self.body)
    }

    /// Why it may carry no value, though its URL is bound.
    fn obstacle(&self) -> Option<&'static str> {
        let overrides = METHOD_HEADERS.iter().flat_map(|name| self.values_of(name));
        let mut methods = overrides.chain([self.method.as_str()]).map(str::to_ascii_uppercase);
        if methods.any(|method| method.contains("TRACE") || method.contains("TRACK")) {
            Some("a TRACE is sent back as it came")
        } else if self.values_of("host").any(|host| !host.eq_ignore_ascii_case(self.url.authority())) {
            Some("its Host header names another site")
        } else if !self.checks_certificates {
            Some("certificates are not checked with ignoreHTTPSErrors")
        } else {
            None
        }
    }

    fn swap_in_header(&mut self, name: &str, entry: &Entry) -> bool {
        let mut named = self.headers.iter_mut().filter(|header| header.name.eq_ignore_ascii_case(name));
        let Some(header) = named.find(|header| header.value.contains(&entry.placeholder)) else { return false };
        header.value = header.value.replacen(&entry.placeholder, &entry.value, 1);
        true
    }

    fn swap_in_field(&mut self, field: &str, entry: &Entry) -> bool {
        if !self.is_body_whole || self.body.len() > MAX_BODY_BYTES || !METHODS_WITH_FIELDS.contains(&&*self.method) {
            return false;
        }
        let content_type = self.values_of("content-type").collect::<Vec<_>>().join(",");
        let swapped =
            Swap { field, placeholder: &entry.placeholder, value: &entry.value }.apply(&content_type, &self.body);
        let Some(body) = swapped.filter(|body| body.len() <= MAX_BODY_BYTES) else { return false };
        self.body = body.into();
        true
    }
}

impl Entry {
    fn seal(&self) -> Option<&Seal> {
        if let Rule::Sealed(seal) = &self.rule { Some(seal) } else { None }
    }

    fn report_kept(&self, url: &Url, reason: &str, notices: &Notices) {
        let (name, origin) = (&self.name, url.origin().ascii_serialization());
        notices.push(format!("secrets.{name} stayed a placeholder in a request to {origin}: {reason}"));
    }

    pub(super) fn describe_use(&self) -> String {
        match &self.rule {
            Rule::Sealed(Seal { place, send_to }) => {
                let urls = send_to.iter().map(Destination::as_str).collect::<Vec<_>>().join(" or ");
                match place {
                    Place::Header(name) => format!("it is sent only in the {name} header of requests to {urls}"),
                    Place::Field(name) => format!(
                        "it is sent only as the whole of the field {name}, in a UTF-8 form or JSON body of up to {} MiB, to {urls}",
                        MAX_BODY_BYTES >> 20
                    ),
                }
            }
            Rule::Typed(origins) => {
                let origins: Vec<_> = origins.iter().map(url::Origin::ascii_serialization).collect();
                format!("it is only typed, by fill() or the keyboard, on {}", origins.join(" or "))
            }
            Rule::Totp(_) => format!("it is a seed; await secrets.totp('{}') gives its code", self.name),
        }
    }
}

impl Vault {
    fn seals(&self) -> impl Iterator<Item = (&Entry, &Seal)> {
        self.0.iter().filter_map(|entry| Some((entry, entry.seal()?)))
    }

    pub(crate) fn has_sealed(&self) -> bool {
        self.seals().next().is_some()
    }

    /// Of the requests that the browser must show us.
    pub(crate) fn fetch_patterns(&self) -> Vec<String> {
        self.seals().flat_map(|(_, seal)| &seal.send_to).flat_map(Destination::fetch_patterns).collect()
    }

    /// Puts in the values that are bound to the request's URL, and reports those of their placeholders that stay.
    pub(crate) fn unseal(&self, request: &mut Outgoing, notices: &Notices) -> Changed {
        let mut changed = Changed::default();
        let obstacle = request.obstacle();
        for (entry, seal) in self.seals() {
            if !seal.covers(&request.url) || !request.mentions(&entry.placeholder) {
                continue;
            }
            match (&seal.place, obstacle) {
                (_, Some(_)) => {}
                (Place::Header(name), None) => changed.headers |= request.swap_in_header(name, entry),
                (Place::Field(name), None) => changed.body |= request.swap_in_field(name, entry),
            }
            if request.mentions(&entry.placeholder) {
                entry.report_kept(&request.url, &obstacle.map_or_else(|| entry.describe_use(), Into::into), notices);
            }
        }
        changed
    }

    /// Reports the placeholders in a request whose URL they are not bound to.
    pub(crate) fn report_strays(&self, url: &str, headers: &[Header], body: &[u8], notices: &Notices) {
        if self.is_empty() || !mentions(PLACEHOLDER_START, url, headers, body) {
            return;
        }
        let Ok(parsed) = Url::parse(url) else { return };
        let is_unbound = |entry: &&Entry| entry.seal().is_none_or(|seal| !seal.covers(&parsed));
        for entry in self.0.iter().filter(is_unbound).filter(|entry| mentions(&entry.placeholder, url, headers, body)) {
            entry.report_kept(&parsed, &entry.describe_use(), notices);
        }
    }

    /// Whether a body may have a value in it, from before a redirect.
    pub(crate) fn is_carried_by(&self, request: &Outgoing) -> bool {
        let is_held = |entry: &Entry| !request.is_body_whole || body::holds(&request.body, &entry.value);
        self.seals().any(|(entry, seal)| seal.is_for_field() && seal.covers(&request.url) && is_held(entry))
    }

    /// The name of a secret that a body may have at `from`, and must not take to `to`.
    pub(crate) fn barred_from_following(&self, from: &Url, to: Option<&Url>) -> Option<&str> {
        let is_barred = |seal: &Seal| seal.is_for_field() && seal.covers(from) && to.is_none_or(|to| !seal.covers(to));
        self.seals().find(|(_, seal)| is_barred(seal)).map(|(entry, _)| entry.name.as_str())
    }

    /// Puts the placeholders back into headers that were seen on the wire.
    pub(crate) fn reseal(&self, mut headers: Vec<Header>) -> Vec<Header> {
        for header in &mut headers {
            let is_for_it =
                |seal: &Seal| matches!(&seal.place, Place::Header(name) if name.eq_ignore_ascii_case(&header.name));
            let labels = self.seals().filter(|(_, seal)| is_for_it(seal)).map(|(it, _)| (&it.value, &it.placeholder));
            header.value = Redactor::new(labels).apply(&header.value).into_owned();
        }
        headers
    }
}
