//! Host lists on a remote browser, which cannot use the egress proxy, by intercepting its requests.
//!
//! The interception belongs to the browser's own session. It sees every tab, frame and worker, and it comes after a
//! snippet's routes, so it judges the URL that a route chose. It misses WebSockets, WebRTC and what a name resolves to.
//! A session has one list of patterns, so those of sealed secrets are set here too, on any browser.

use url::Url;

use super::Context;
use crate::cdp::{Session, fetch};
use crate::egress;
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

/// Judges a URL that the browser is about to request.
pub(crate) fn check_url(context: &Context, url: &Url) -> Result<(), Failure> {
    match context.browser.origin {
        BrowserOrigin::Launched => context.egress.check_url(url),
        BrowserOrigin::Attached | BrowserOrigin::Browserbase => context.egress.check_remote_url(url),
    }
}

/// Brings the interception in line with the policies. Without a host list, only our own ports cost a round trip.
pub(crate) async fn sync(context: &Context) -> Result<(), Failure> {
    if !intercepts(context) {
        return Ok(());
    }
    let vault = &context.options.vault;
    let is_remote = context.browser.origin != BrowserOrigin::Launched;
    let is_listed =
        is_remote && (context.options.egress.policy.has_host_lists() || context.egress.domain_policy().is_some());
    let mut globs = vault.fetch_patterns();
    if is_listed {
        globs.push("*".to_owned());
    } else if is_remote {
        globs.extend(egress::protected_ports().into_iter().map(|port| format!("*:{port}/*")));
    }
    match context.browser.root.send(intercept(globs)).await {
        Err(error) if is_listed => {
            Err(Failure::policy(format!("the remote browser cannot enforce a host list: {error}")))
        }
        Err(error) if vault.has_sealed() => {
            Err(Failure::policy(format!("the browser cannot pause requests for sealed secrets: {error}")))
        }
        _ => Ok(()),
    }
}

fn intercepts(context: &Context) -> bool {
    context.browser.origin != BrowserOrigin::Launched || context.options.vault.has_sealed()
}

/// A document that was loaded before we came takes up the interception only when that of its own session changes.
pub(crate) fn cover_existing_document(context: &Context, session: &Session) {
    if intercepts(context) {
        session.fire(intercept(vec!["none:".to_owned()]));
        session.fire(fetch::DisableParams::default());
    }
}

fn intercept(globs: Vec<String>) -> fetch::EnableParams {
    let pattern = |glob| fetch::RequestPattern { url_pattern: Some(glob), ..Default::default() };
    fetch::EnableParams { patterns: Some(globs.into_iter().map(pattern).collect()), ..Default::default() }
}
