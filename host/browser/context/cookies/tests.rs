use url::Url;

use super::cookie::{Cookie, LONG_AGO, SameSite};

const NOW: f64 = 1_000_000.0;

fn set_by(url: &str, header: &str) -> Option<Cookie> {
    Cookie::from_header(header, &Url::parse(url).unwrap(), NOW)
}

fn goes_to(cookie: &Cookie, url: &str) -> bool {
    cookie.is_sent_to(&Url::parse(url).unwrap())
}

#[test]
fn a_cookie_without_a_domain_goes_to_its_own_host_alone() {
    let cookie = set_by("http://shop.test/", "a=1").unwrap();
    assert!(goes_to(&cookie, "http://shop.test:8080/any"));
    assert!(!goes_to(&cookie, "http://www.shop.test/"));
}

#[test]
fn a_cookie_with_a_domain_goes_to_subdomains_but_not_to_lookalikes() {
    let cookie = set_by("http://www.shop.test/", "a=1; Domain=.SHOP.test").unwrap();
    assert!(goes_to(&cookie, "http://shop.test/") && goes_to(&cookie, "http://a.b.shop.test/"));
    assert!(!goes_to(&cookie, "http://myshop.test/"));
}

#[test]
fn a_server_cannot_set_a_cookie_for_another_site() {
    assert_eq!(set_by("http://myshop.test/", "a=1; Domain=shop.test"), None);
    assert_eq!(set_by("http://127.0.0.1/", "a=1; Domain=0.0.1"), None);
}

#[test]
fn a_path_matches_whole_segments_and_defaults_to_the_folder() {
    let cookie = set_by("http://a.test/admin/login", "a=1").unwrap();
    assert!(goes_to(&cookie, "http://a.test/admin") && goes_to(&cookie, "http://a.test/admin/users"));
    assert!(!goes_to(&cookie, "http://a.test/administrator") && !goes_to(&cookie, "http://a.test/"));
}

#[test]
fn a_secure_cookie_needs_tls_or_loopback() {
    assert_eq!(set_by("http://a.test/", "a=1; Secure"), None);
    assert!(!goes_to(&set_by("https://a.test/", "a=1; Secure").unwrap(), "http://a.test/"));
    assert!(goes_to(&set_by("http://localhost/", "a=1; Secure").unwrap(), "http://localhost/"));
}

#[test]
fn max_age_wins_over_expires_and_zero_deletes() {
    let expires = |header| set_by("http://a.test/", header).unwrap().expires;
    assert_eq!(expires("a=1; Expires=Wed, 21 Oct 2015 07:28:00 GMT"), Some(1_445_412_480.0));
    assert_eq!(expires("a=1; Max-Age=60; Expires=Wed, 21 Oct 2015 07:28:00 GMT"), Some(NOW + 60.0));
    assert_eq!(expires("a=; Max-Age=0"), Some(LONG_AGO));
    assert_eq!(expires("a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"), Some(LONG_AGO));
    assert_eq!(expires("a=1"), None);
}

#[test]
fn a_url_becomes_a_domain_and_a_folder() {
    let mut cookie: Cookie =
        serde_json::from_str(r#"{"name":"a","value":"1","url":"https://A.test:8443/x/y?z","sameSite":"none"}"#)
            .unwrap();
    cookie.normalize().unwrap();
    assert_eq!((&*cookie.domain, &*cookie.path, cookie.secure), ("a.test", "/x", true));
    assert_eq!(cookie.same_site, Some(SameSite::None));
}

#[test]
fn a_partitioned_cookie_stays_in_its_partition() {
    let in_partition = |key: &str| -> Cookie {
        let json = format!(r#"{{"name":"a","value":"1","domain":"a.test","path":"/","partitionKey":{key}}}"#);
        serde_json::from_str::<Cookie>(&json).unwrap().reported()
    };
    let own = in_partition(r#"{"topLevelSite":"https://a.test","hasCrossSiteAncestor":false}"#);
    assert!(goes_to(&own, "https://a.test/"));
    assert!(!goes_to(&in_partition(r#""https://b.test""#), "https://a.test/"));
}
