//! One secret as it is declared, and the checks that it must pass.
//!
//! Invariant: a cause quotes nothing that was given, since a value may have been put in the wrong place.

use std::fmt;

use reqwest::header::HeaderName;

use super::Rule;
use super::destination::{Destination, parse_origin};
use super::sealed::{Place, Seal};

const MAX_NAME_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 16 << 10;
/// The browser sets these itself, or they decide where a request goes and how it is read.
const UNFIT_HEADERS: [&str; 7] =
    ["host", "cookie", "origin", "referer", "content-length", "content-type", "transfer-encoding"];
/// RFC 4226 asks for 16, but many sites give seeds of 10.
const MIN_SEED_BYTES: usize = 10;

/// A password or token that snippets can use without being told it. Give it to
/// [`SessionConfig::named_secret`](crate::SessionConfig::named_secret).
#[derive(Clone)]
pub struct Secret {
    value: String,
    usage: Usage,
}

#[derive(Clone)]
enum Usage {
    Sealed(Place, Vec<String>),
    Typed(Vec<String>),
    Totp,
}

/// The key of the secrets file that is at fault, and the cause.
pub(crate) type Flaw = (&'static str, String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Secret").finish_non_exhaustive()
    }
}

fn owned(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect()
}

impl Secret {
    /// A sealed secret. It replaces its placeholder in this form, multipart or JSON field of requests to these URLs.
    ///
    /// `user.password` names a nested JSON field. In a URL's path, `*` stays within a segment and `**` crosses them.
    pub fn in_field(
        value: impl Into<String>,
        field: impl Into<String>,
        send_to: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { value: value.into(), usage: Usage::Sealed(Place::Field(field.into()), owned(send_to)) }
    }

    /// A sealed secret. It replaces its placeholder in this header of requests to these URLs.
    pub fn in_header(
        value: impl Into<String>,
        header: impl Into<String>,
        send_to: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { value: value.into(), usage: Usage::Sealed(Place::Header(header.into()), owned(send_to)) }
    }

    /// A secret that is typed in place of its placeholder, into frames of these origins. A snippet can read the field.
    pub fn typed(value: impl Into<String>, type_on: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { value: value.into(), usage: Usage::Typed(owned(type_on)) }
    }

    /// The base32 seed of an authenticator app's codes, which snippets get from `secrets.totp(name)`.
    pub fn totp(seed: impl Into<String>) -> Self {
        Self { value: seed.into(), usage: Usage::Totp }
    }

    pub(crate) fn check_name(name: &str) -> Result<(), String> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if name == "totp" {
            Err("totp is the name of a function of `secrets`; choose another".into())
        } else if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
            Ok(())
        } else {
            Err(format!("a secret's name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, dashes and underscores"))
        }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn check(&self) -> Result<(), Flaw> {
        self.parse().map(drop)
    }

    /// Gives the value and its rule.
    pub(super) fn parse(&self) -> Result<(String, Rule), Flaw> {
        let value = &self.value;
        if !(1..=MAX_VALUE_BYTES).contains(&value.len()) {
            let key = if matches!(self.usage, Usage::Totp) { "totp" } else { "value" };
            return Err((key, format!("expected 1 to {MAX_VALUE_BYTES} bytes")));
        }
        let rule = match &self.usage {
            Usage::Sealed(place, send_to) => {
                check_place(place, value)?;
                Rule::Sealed(Seal { place: place.clone(), send_to: each("send_to", send_to, Destination::parse)? })
            }
            Usage::Typed(type_on) => Rule::Typed(each("type_on", type_on, parse_origin)?),
            Usage::Totp => Rule::Totp(parse_seed(value)?),
        };
        Ok((value.clone(), rule))
    }
}

fn each<T>(key: &'static str, urls: &[String], parse: fn(&str) -> Result<T, &'static str>) -> Result<Vec<T>, Flaw> {
    if urls.is_empty() {
        return Err((key, "expected at least one URL".into()));
    }
    let parse_one =
        |(index, url): (usize, &String)| parse(url.trim()).map_err(|cause| (key, format!("URL {} {cause}", index + 1)));
    urls.iter().enumerate().map(parse_one).collect()
}

fn check_place(place: &Place, value: &str) -> Result<(), Flaw> {
    // A header must reach the wire as it is, or it could not be found there and hidden again.
    let fits_header = value.trim() == value && value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let (key, cause) = match place {
        Place::Field(name) if name.is_empty() => ("field", "expected a field's name"),
        Place::Field(_) => return Ok(()),
        Place::Header(name) => match HeaderName::try_from(name) {
            Err(_) => ("header", "expected only a header's name, such as Authorization"),
            Ok(name) if UNFIT_HEADERS.contains(&name.as_str()) => ("header", "the browser sets this header itself"),
            Ok(_) if !fits_header => ("value", "a header takes only printable ASCII, with no space at either end"),
            Ok(_) => return Ok(()),
        },
    };
    Err((key, cause.into()))
}

/// Sites show a seed in groups, and often in lower case.
fn parse_seed(text: &str) -> Result<totp_rs::Totp, Flaw> {
    let seed = totp_rs::Secret::try_from_base32(text.replace([' ', '-', '='], "").to_ascii_uppercase()).ok();
    let seed = seed.filter(|seed| seed.as_bytes().len() >= MIN_SEED_BYTES);
    let seed =
        seed.ok_or(("totp", "expected a base32 seed of 16 or more letters and digits from 2 to 7".to_owned()))?;
    Ok(totp_rs::Builder::new().with_secret(seed).build_noncompliant())
}
