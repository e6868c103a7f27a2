//! A cookie in Playwright's JSON shape, and the rules for where it goes and who may set it.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use url::{Host, Url};

/// The `expires` of a cookie that ends with the browser.
pub(crate) const SESSION: f64 = -1.0;
/// Setting a cookie with this `expires` deletes it.
pub(crate) const LONG_AGO: f64 = 1.0;
/// The end of the year 9999. A later time is almost always one in milliseconds.
const MAX_EXPIRES: f64 = 253_402_300_799.0;
/// Chromium's limit for a name and its value together.
const MAX_PAIR_BYTES: usize = 4096;

/// Reads what Playwright, CDP and the usual cookie-export extensions write.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", expecting = "a cookie object")]
pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    /// Stands for `domain`, `path` and `secure` until `normalize` has run.
    #[serde(skip_serializing)]
    pub url: Option<String>,
    /// With a leading dot, the cookie also goes to subdomains.
    #[serde(default)]
    pub domain: String,
    #[serde(default)]
    pub path: String,
    #[serde(alias = "expirationDate", alias = "expiry")]
    pub expires: Option<f64>,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default, deserialize_with = "same_site_in_any_spelling")]
    pub same_site: Option<SameSite>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<PartitionKey>,
    #[serde(rename = "_crHasCrossSiteAncestor", skip_serializing_if = "Option::is_none")]
    pub has_cross_site_ancestor: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) enum SameSite {
    Strict,
    Lax,
    None,
}

/// The top-level site that a partitioned cookie is kept for.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase", expecting = "a partition key, such as \"https://example.com\"")]
pub(crate) enum PartitionKey {
    Playwright(String),
    Chromium { top_level_site: String, has_cross_site_ancestor: Option<bool> },
}

fn same_site_in_any_spelling<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SameSite>, D::Error> {
    match Option::<String>::deserialize(deserializer)?.unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "strict" => Ok(Some(SameSite::Strict)),
        "lax" => Ok(Some(SameSite::Lax)),
        "none" | "no_restriction" => Ok(Some(SameSite::None)),
        "" | "unspecified" => Ok(None),
        _ => Err(D::Error::custom("sameSite must be \"Strict\", \"Lax\" or \"None\"")),
    }
}

impl Cookie {
    /// Checks a cookie that someone wants to add, and turns its `url` into a domain and a path.
    pub(crate) fn normalize(&mut self) -> Result<(), String> {
        // A browser trims these in a header, but refuses them untrimmed over CDP.
        for field in [&mut self.name, &mut self.value, &mut self.domain, &mut self.path] {
            *field = field.trim_ascii().to_owned();
        }
        self.check_and_locate().map_err(|fault| format!("the cookie {:?} {fault}", self.short_name()))
    }

    pub(crate) fn short_name(&self) -> &str {
        &self.name[..self.name.floor_char_boundary(100)]
    }

    fn check_and_locate(&mut self) -> Result<(), &'static str> {
        let is_unsafe = |c: char| c == ';' || c.is_ascii_control();
        if self.name.len() + self.value.len() > MAX_PAIR_BYTES {
            return Err("is over the browser's limit of 4096 bytes");
        }
        if self.name.contains(is_unsafe) || self.name.contains('=') || self.value.contains(is_unsafe) {
            return Err("has a semicolon or a control character in it, or = in its name");
        }
        if self.expires.is_some_and(|expires| expires != SESSION && !(0.0..=MAX_EXPIRES).contains(&expires)) {
            return Err("should have a valid expires: -1, or Unix time in seconds (not milliseconds)");
        }
        let Some(url) = self.url.take().filter(|url| !url.is_empty()) else {
            let is_located = !self.domain.is_empty() && !self.path.is_empty();
            return if is_located { Ok(()) } else { Err("should have a url or a domain/path pair") };
        };
        if !self.domain.is_empty() || !self.path.is_empty() {
            return Err("should have either url or domain and path, not both");
        }
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"));
        let url = url.ok_or("needs an http or https url; a blank page or a data: URL cannot have cookies")?;
        self.domain = url.host_str().unwrap_or_default().to_owned();
        self.path = folder_of(&url).to_owned();
        self.secure |= is_encrypted(&url);
        Ok(())
    }

    /// The top-level site, and whether a frame of another site lies between it and the cookie's.
    pub(crate) fn partition(&self) -> Option<(&str, bool)> {
        Some(match self.partition_key.as_ref()? {
            PartitionKey::Playwright(site) => (site, self.has_cross_site_ancestor.unwrap_or(true)),
            PartitionKey::Chromium { top_level_site, has_cross_site_ancestor } => {
                (top_level_site, has_cross_site_ancestor.unwrap_or(true))
            }
        })
    }

    /// One of the browser's cookies as Playwright reports it.
    pub(crate) fn reported(mut self) -> Self {
        let partition = self.partition().map(|(site, is_nested)| (PartitionKey::Playwright(site.into()), is_nested));
        (self.partition_key, self.has_cross_site_ancestor) = partition.unzip();
        self.same_site.get_or_insert(SameSite::Lax);
        self.expires.get_or_insert(SESSION);
        self
    }

    /// Whether it goes to `url` in some partition (RFC 6265, section 5.4).
    pub(crate) fn is_listed_for(&self, url: &Url) -> bool {
        let is_whole_segment = |rest: &str| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/');
        self.domain.strip_prefix('.').map_or(url.host_str() == Some(&self.domain), |domain| is_within(url, domain))
            && url.path().strip_prefix(&self.path).is_some_and(is_whole_segment)
            && (!self.secure || is_trustworthy(url))
    }

    /// Whether the browser would send it when a tab opens `url`.
    pub(crate) fn is_sent_to(&self, url: &Url) -> bool {
        let is_own_partition = |(site, is_nested): (&str, bool)| {
            !is_nested && Url::parse(site).is_ok_and(|site| site.host_str().is_some_and(|site| is_within(url, site)))
        };
        self.is_listed_for(url) && self.partition().is_none_or(is_own_partition)
    }

    /// What a `Set-Cookie` header from `url` stores at Unix time `now`, unless a browser would ignore it.
    pub(crate) fn from_header(header: &str, url: &Url, now: f64) -> Option<Self> {
        let parsed = cookie::Cookie::parse(header).ok()?;
        let host = url.host_str()?;
        let domain = match parsed.domain().map(str::to_ascii_lowercase).filter(|domain| !domain.is_empty()) {
            Some(domain) if is_within(url, &domain) => format!(".{domain}"),
            Some(_) => return None,
            None => host.to_owned(),
        };
        let secure = parsed.secure().unwrap_or(false);
        if secure && !is_trustworthy(url) {
            return None;
        }
        let expires = match parsed.max_age() {
            Some(age) if age.is_positive() => Some(now + age.as_seconds_f64()),
            Some(_) => Some(LONG_AGO),
            None => parsed.expires_datetime().map(|time| time.unix_timestamp() as f64),
        };
        Some(Self {
            name: parsed.name().to_owned(),
            value: parsed.value().to_owned(),
            domain,
            path: parsed.path().filter(|path| path.starts_with('/')).unwrap_or(folder_of(url)).to_owned(),
            expires: expires.map(|expires| expires.clamp(LONG_AGO, MAX_EXPIRES)),
            http_only: parsed.http_only().unwrap_or(false),
            secure,
            same_site: parsed.same_site().map(|same_site| match same_site {
                cookie::SameSite::Strict => SameSite::Strict,
                cookie::SameSite::Lax => SameSite::Lax,
                cookie::SameSite::None => SameSite::None,
            }),
            ..Self::default()
        })
    }
}

fn is_within(url: &Url, domain: &str) -> bool {
    let is_subdomain = |name: &str| name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
    url.host_str() == Some(domain) || url.domain().is_some_and(is_subdomain)
}

fn folder_of(url: &Url) -> &str {
    url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or("/")
}

fn is_encrypted(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "wss")
}

/// Browsers let loopback have secure cookies without TLS.
fn is_trustworthy(url: &Url) -> bool {
    is_encrypted(url)
        || url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
}
