//! A context's cookies, for the snippet and for the requests that the host makes on its behalf.
//!
//! The browser's store is the only one: nothing is cached here, so a page and `page.request` never disagree.

mod cookie;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use serde::Deserialize;
use url::Url;

pub(crate) use self::cookie::Cookie;
use self::cookie::{LONG_AGO, PartitionKey, SESSION, SameSite};
use super::Context;
use crate::cdp::network::{CookieParam, CookiePartitionKey, CookieSameSite, TimeSinceEpoch};
use crate::cdp::{self, storage};
use crate::protocol::{Failure, OpResult, Outcome, context};

/// Chromium itself keeps about 3,300.
const MAX_COOKIES: usize = 10_000;
const MAX_FILTER_URLS: usize = 1_000;

pub(crate) async fn get(context: &Context, urls: Vec<String>) -> OpResult {
    if urls.len() > MAX_FILTER_URLS {
        return Err(Failure::policy(format!("cookies can be read for at most {MAX_FILTER_URLS} URLs at once")));
    }
    let parse = |url: &String| Url::parse(url).map_err(|_| Failure::bad_argument(format!("Invalid URL: {url:?}")));
    let urls = urls.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let mut cookies = all(context).await?;
    cookies.retain(|cookie| urls.is_empty() || urls.iter().any(|url| cookie.is_listed_for(url)));
    Ok(Outcome::Cookies(cookies.into_iter().map(Into::into).collect()))
}

pub(crate) async fn add(context: &Context, cookies: Vec<context::Cookie>) -> OpResult {
    let mut cookies: Vec<Cookie> = cookies.into_iter().map(Into::into).collect();
    cookies.iter_mut().try_for_each(Cookie::normalize).map_err(Failure::other)?;
    store(context, &cookies).await.map(|()| Outcome::Done)
}

pub(crate) async fn clear(context: &Context, chosen: Option<Vec<context::Cookie>>) -> OpResult {
    let Some(chosen) = chosen else { return clear_all(context).await.map(|()| Outcome::Done) };
    let chosen: HashSet<_> = chosen.into_iter().map(|cookie| identity(&cookie.into())).collect();
    let mut doomed = all(context).await?;
    doomed.retain(|cookie| chosen.contains(&identity(cookie)));
    // Expiring each leaves the others in place throughout, which clearing all and restoring the rest would not.
    doomed.iter_mut().for_each(|cookie| cookie.expires = Some(LONG_AGO));
    store(context, &doomed).await.map(|()| Outcome::Done)
}

fn identity(cookie: &Cookie) -> [String; 3] {
    [&cookie.name, &cookie.domain, &cookie.path].map(String::clone)
}

pub(crate) async fn clear_all(context: &Context) -> Result<(), Failure> {
    context.browser.root.send(storage::ClearCookiesParams { browser_context_id: context.browser_context_id() }).await?;
    Ok(())
}

pub(crate) async fn all(context: &Context) -> Result<Vec<Cookie>, Failure> {
    #[derive(Deserialize)]
    struct Found {
        cookies: Vec<Cookie>,
    }
    let found: Found = context
        .browser
        .root
        .ask(storage::GetCookiesParams { browser_context_id: context.browser_context_id() })
        .await?;
    Ok(found.cookies.into_iter().map(Cookie::reported).collect())
}

/// Stores normalized cookies: all of them, or none if the browser finds one invalid.
pub(crate) async fn store(context: &Context, cookies: &[Cookie]) -> Result<(), Failure> {
    // chromiumoxide leaves an empty list out of the command, which the browser then refuses.
    if cookies.is_empty() {
        return Ok(());
    }
    if cookies.len() > MAX_COOKIES {
        return Err(Failure::policy(format!("at most {MAX_COOKIES} cookies can be added at once")));
    }
    if let Some(lost) = cookies.iter().find(|cookie| cookie.same_site == Some(SameSite::None) && !cookie.secure) {
        let name = lost.short_name();
        context.notices.push(format!("the browser drops the cookie {name:?}: sameSite 'None' needs secure: true"));
    }
    set(context, cookies).await.map(drop).map_err(|error| match error {
        cdp::Error::Refused(reason) => Failure::other(format!(
            "{reason}: a domain takes no scheme or port, a path starts with /, and a __Secure- or __Host- \
             name needs secure: true"
        )),
        other => other.into(),
    })
}

/// Stores the cookies of an earlier browser. Gives the number that this one refused.
pub(crate) async fn store_each(context: &Context, cookies: &[Cookie]) -> usize {
    if cookies.is_empty() || set(context, cookies).await.is_ok() {
        return 0;
    }
    join_all(cookies.chunks(1).map(|cookie| set(context, cookie))).await.iter().filter(|reply| reply.is_err()).count()
}

/// The headless shell keeps no cookie that lacks an expiry in a profile, so each gets the longest that is allowed.
pub(crate) async fn give_expiries(context: &Context) -> Result<(), Failure> {
    const LONGEST_LIFE: Duration = Duration::from_secs(400 * 24 * 3600);
    let expires = Some((SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + LONGEST_LIFE).as_secs_f64());
    let lacking = all(context).await?.into_iter().filter(|cookie| cookie.expires == Some(SESSION));
    store_each(context, &lacking.map(|cookie| Cookie { expires, ..cookie }).collect::<Vec<_>>()).await;
    Ok(())
}

fn set(context: &Context, cookies: &[Cookie]) -> cdp::Reply<serde::de::IgnoredAny> {
    let cookies = cookies.iter().map(Into::into).collect();
    context.browser.root.send(storage::SetCookiesParams { cookies, browser_context_id: context.browser_context_id() })
}

/// The value of the `Cookie` header for a request to `url`; empty if there is none to send.
pub(crate) async fn header_for(context: &Context, url: &Url) -> Result<String, Failure> {
    let mut cookies = all(context).await?;
    cookies.retain(|cookie| cookie.is_sent_to(url));
    cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
    let pair = |Cookie { name, value, .. }| if name.is_empty() { value } else { format!("{name}={value}") };
    Ok(cookies.into_iter().map(pair).collect::<Vec<_>>().join("; "))
}

/// Stores a response's `Set-Cookie` headers. As in a page, a bad one is skipped and spoils no other.
pub(crate) async fn accept(context: &Context, url: &Url, headers: &[String]) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let cookies = headers.iter().filter_map(|header| Cookie::from_header(header, url, now));
    join_all(cookies.map(|cookie| set(context, &[cookie]))).await;
}

impl From<&Cookie> for CookieParam {
    fn from(cookie: &Cookie) -> Self {
        Self {
            domain: Some(cookie.domain.clone()),
            path: Some(cookie.path.clone()),
            secure: Some(cookie.secure),
            http_only: Some(cookie.http_only),
            same_site: cookie.same_site.map(|same_site| match same_site {
                SameSite::Strict => CookieSameSite::Strict,
                SameSite::Lax => CookieSameSite::Lax,
                SameSite::None => CookieSameSite::None,
            }),
            expires: cookie.expires.filter(|&expires| expires != SESSION).map(TimeSinceEpoch::new),
            partition_key: cookie.partition().map(|(site, is_nested)| CookiePartitionKey::new(site, is_nested)),
            ..Self::new(&cookie.name, &cookie.value)
        }
    }
}

impl From<context::Cookie> for Cookie {
    fn from(cookie: context::Cookie) -> Self {
        Self {
            name: cookie.name,
            value: cookie.value,
            url: cookie.url,
            domain: cookie.domain.unwrap_or_default(),
            path: cookie.path.unwrap_or_default(),
            expires: cookie.expires,
            http_only: cookie.http_only.unwrap_or(false),
            secure: cookie.secure.unwrap_or(false),
            same_site: cookie.same_site.map(|same_site| match same_site {
                context::SameSite::Strict => SameSite::Strict,
                context::SameSite::Lax => SameSite::Lax,
                context::SameSite::None => SameSite::None,
            }),
            partition_key: cookie.partition_key.map(PartitionKey::Playwright),
            has_cross_site_ancestor: None,
        }
    }
}

impl From<Cookie> for context::Cookie {
    fn from(cookie: Cookie) -> Self {
        Self {
            partition_key: cookie.partition().map(|(site, _)| site.to_owned()),
            name: cookie.name,
            value: cookie.value,
            url: None,
            domain: Some(cookie.domain),
            path: Some(cookie.path),
            expires: cookie.expires,
            http_only: Some(cookie.http_only),
            secure: Some(cookie.secure),
            same_site: cookie.same_site.map(|same_site| match same_site {
                SameSite::Strict => context::SameSite::Strict,
                SameSite::Lax => context::SameSite::Lax,
                SameSite::None => context::SameSite::None,
            }),
        }
    }
}
