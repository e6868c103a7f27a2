//! The URLs that a secret is bound to.

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::{Host, Origin, Url};

/// One exact origin, a glob for the path, and any query.
pub(super) struct Destination {
    /// Its path is the glob.
    url: Url,
    path: Regex,
}

impl Destination {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let url = parse_secure(text)?;
        let within_segments = |part: &str| part.split('*').map(regex::escape).collect::<Vec<_>>().join("[^/]*");
        let path = url.path().split("**").map(within_segments).collect::<Vec<_>>().join(".*");
        Ok(Self { path: Regex::new(&format!("^{path}$")).map_err(|_| "is too long")?, url })
    }

    pub(super) fn as_str(&self) -> &str {
        self.url.as_str()
    }

    pub(super) fn matches(&self, url: &Url) -> bool {
        // A server may take `..%2f` or `..;` as a way out of the glob.
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let climbs = path.split(['/', '\\']).any(|segment| segment.starts_with(".."));
        let is_same_origin = url.scheme() == self.url.scheme() && url.origin() == self.url.origin();
        is_same_origin && !has_login(url) && !climbs && self.path.is_match(url.path())
    }

    /// In the syntax of Chromium's `Fetch` domain. They cover every URL that matches, however Chromium escapes it.
    pub(super) fn fetch_patterns(&self) -> Vec<String> {
        let (origin, path) = (self.url.origin().ascii_serialization(), self.url.path());
        match path.split_once(|character: char| !character.is_ascii_alphanumeric() && !"/._-".contains(character)) {
            Some((plain, _)) => vec![format!("{origin}{plain}*")],
            None => ["", r"\?*", "#*"].map(|end| format!("{origin}{path}{end}")).into(),
        }
    }
}

pub(super) fn parse_origin(text: &str) -> Result<Origin, &'static str> {
    let url = parse_secure(text)?;
    if url.path() == "/" { Ok(url.origin()) } else { Err("has a path; give only the origin") }
}

fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn parse_secure(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("is not a full URL, such as https://shop.example")?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) if name.contains('*') => return Err("has a * in its host; list each origin"),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() == "http" && !is_loopback {
        Err("is plain http, which anyone on the network can read; use https")
    } else if has_login(&url) {
        Err("has a user name or password; remove it")
    } else if url.query().is_some() || url.fragment().is_some() {
        Err("has a query or a fragment, which are never compared; remove it")
    } else {
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_matches_by_exact_origin_and_by_the_glob_of_its_path() {
        for (bound, url, matches) in [
            ("HTTPS://Shop.Example:443/login", "https://shop.example/login?next=/#top", true),
            ("https://shop.example/login", "https://shop.example/login/", false),
            ("https://shop.example/login", "https://shop.example:8443/login", false),
            ("https://shop.example/login", "http://shop.example/login", false),
            ("https://shop.example/login", "https://shop.example.test/login", false),
            ("https://shop.example/login", "https://ines@shop.example/login", false),
            ("https://shop.example/a.b", "https://shop.example/axb", false),
            ("https://shop.example", "https://shop.example/login", false),
            ("https://shop.example/api/*", "https://shop.example/api/me", true),
            ("https://shop.example/api/*", "https://shop.example/api/v1/me", false),
            ("https://shop.example/api/**", "https://shop.example/api/v1/a%2Fb", true),
            ("https://shop.example/api/**", "https://shop.example/api/%2e%2e%2fecho", false),
            ("https://shop.example/api/**", "https://shop.example/api/..;/echo", false),
            ("https://shop.example/über/*", "https://shop.example/%C3%BCber/x", true),
        ] {
            assert_eq!(Destination::parse(bound).unwrap().matches(&url.parse().unwrap()), matches, "{bound} {url}");
        }
    }
}
