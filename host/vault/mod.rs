//! The secrets that a snippet can use by name, and the rules for where each value may go.
//!
//! Invariant: snippets get only placeholders from here. This module decides, and knows nothing of the browser.

mod body;
mod destination;
mod sealed;
mod secret;
mod typed;

use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use totp_rs::Totp;

pub(crate) use self::sealed::Outgoing;
use self::sealed::Seal;
pub use self::secret::Secret;
pub(crate) use self::typed::Piece;
use crate::protocol::Failure;
use crate::secrets::MIN_SECRET_CHARS;

const MAX_SECRETS: usize = 100;
/// With its random end, a placeholder has 16 characters of every class, which passes most forms' rules for a password.
const PLACEHOLDER_START: &str = "Secret1-";
const PLACEHOLDER_RANDOM_BYTES: usize = 6;

/// A session's secrets. Clones are cheap.
#[derive(Clone, Default)]
pub(crate) struct Vault(Arc<[Entry]>);

struct Entry {
    name: String,
    /// Random, or any page could have the browser send a value for it.
    placeholder: String,
    value: String,
    rule: Rule,
}

enum Rule {
    Sealed(Seal),
    Typed(Vec<url::Origin>),
    Totp(Totp),
}

impl Vault {
    /// An error never quotes a value.
    pub(crate) fn new(secrets: &[(String, Secret)]) -> Result<Self, String> {
        if secrets.len() > MAX_SECRETS {
            return Err(format!("a session may have at most {MAX_SECRETS} secrets"));
        }
        let mut entries: Vec<Entry> = Vec::new();
        for (name, secret) in secrets {
            Secret::check_name(name)?;
            if entries.iter().any(|entry| entry.name == *name) {
                return Err(format!("two secrets are named {name}"));
            }
            let (value, rule) = secret.parse().map_err(|(key, cause)| format!("{name}: {key}: {cause}"))?;
            entries.push(Entry { name: name.clone(), placeholder: new_placeholder()?, value, rule });
        }
        Ok(Self(entries.into()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each name, with its placeholder.
    pub(crate) fn placeholders(&self) -> Vec<(String, String)> {
        self.0.iter().map(|entry| (entry.name.clone(), entry.placeholder.clone())).collect()
    }

    /// What a snippet writes to use each secret.
    #[cfg(feature = "cli")]
    pub(crate) fn expressions(&self) -> Vec<String> {
        let expression = |Entry { name, rule, .. }: &Entry| match rule {
            Rule::Totp(_) => format!("await secrets.totp('{name}')"),
            _ if name.contains('-') || name.starts_with(|first: char| first.is_ascii_digit()) => {
                format!("secrets['{name}']")
            }
            _ => format!("secrets.{name}"),
        };
        self.0.iter().map(expression).collect()
    }

    /// For redaction: each value, also as HTML spells it and as snapshots do, which collapse white space and double `'`.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = String> {
        let is_long = |text: &str| text.chars().count() >= MIN_SECRET_CHARS;
        let spell = |Entry { value, .. }: &Entry| {
            let in_text = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let collapsed = value.split_whitespace().collect::<Vec<_>>().join(" ");
            [value.clone(), collapsed.replace('\'', "''"), collapsed, in_text.replace('"', "&quot;"), in_text]
        };
        self.0.iter().filter(move |entry| is_long(&entry.value)).flat_map(spell).filter(move |text| is_long(text))
    }

    pub(crate) fn current_code(&self, name: &str) -> Result<String, Failure> {
        let Some(Entry { rule: Rule::Totp(totp), .. }) = self.0.iter().find(|entry| entry.name == name) else {
            return Err(Failure::bad_argument("expected the name of a secret that has a totp seed"));
        };
        Ok(totp.generate(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()).to_string())
    }
}

fn new_placeholder() -> Result<String, String> {
    let mut random = [0; PLACEHOLDER_RANDOM_BYTES];
    getrandom::fill(&mut random).map_err(|cause| format!("the system gave no random numbers: {cause}"))?;
    Ok(format!("{PLACEHOLDER_START}{}", BASE64_URL_SAFE_NO_PAD.encode(random)))
}

/// By its looks alone.
pub(crate) fn is_placeholder(text: &str) -> bool {
    text.strip_prefix(PLACEHOLDER_START).is_some_and(|end| end.len() == PLACEHOLDER_RANDOM_BYTES / 3 * 4)
}
