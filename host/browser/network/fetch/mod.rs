//! Requests that the host makes for a snippet: `page.request` and `route.fetch`.
//!
//! They leave through the browser's own proxy, so one policy judges both. Redirects are followed here rather than by
//! the client, because every hop takes the browser's cookies and may set more.

mod request;
mod response;

use std::error::Error;
use std::io;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{self, HeaderValue};
use reqwest::{Client, Response, StatusCode};
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use self::request::{Request, header_text};
use crate::browser::context::{Context, cookies};
use crate::browser::deadline::Deadline;
use crate::cdp::browser::GetVersionParams;
use crate::protocol::context::Credentials;
use crate::protocol::network::FetchRequest;
use crate::protocol::types::Header;
use crate::protocol::{Failure, OpResult, Outcome};

/// Further requests wait their turn.
const MAX_PARALLEL_REQUESTS: usize = 64;
const MAX_REDIRECTS: u32 = 100;
const MAX_RETRIES: u32 = 10;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);

/// What one call's requests may hold at once.
pub(crate) struct FetchQuota {
    requests: Semaphore,
    bodies: response::Budget,
}

impl Default for FetchQuota {
    fn default() -> Self {
        Self { requests: Semaphore::new(MAX_PARALLEL_REQUESTS), bodies: Default::default() }
    }
}

pub(super) async fn run(context: &Context, quota: &FetchQuota, options: FetchRequest, deadline: Deadline) -> OpResult {
    let (context_headers, credentials) = {
        let settings = context.settings.lock();
        (settings.headers.clone(), settings.credentials.clone())
    };
    let layers = [&[user_agent(context).await?], context_headers.as_slice(), &options.headers];
    let request = Request::new(&options.url, &options.method, &layers, options.body)?;
    let waiting_for = format!("the response to {} {}", request.method, request.url);
    let work = async {
        let _turn = quota.requests.acquire().await;
        let ignores_https_errors = options.ignore_https_errors || context.ignores_https_errors();
        let client = context.egress.client(ignores_https_errors).await;
        let client = client.map_err(|error| Failure::other(format!("cannot set up the HTTP client: {error}")))?;
        let sender = Sender { context, client, credentials, ignores_https_errors, max_retries: options.max_retries };
        let response = sender.follow_redirects(request, options.max_redirects.min(MAX_REDIRECTS)).await?;
        response::read(response, &quota.bodies).await.map(Outcome::Fetched)
    };
    deadline.limit(waiting_for, work).await
}

async fn user_agent(context: &Context) -> Result<Header, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        user_agent: String,
    }
    let value = match &context.own_options.user_agent {
        Some(chosen) => chosen.clone(),
        None => context.browser.root.ask::<Version>(GetVersionParams::default()).await?.user_agent,
    };
    Ok(Header { name: header::USER_AGENT.to_string(), value })
}

struct Sender<'a> {
    context: &'a Context,
    client: &'a Client,
    credentials: Option<Credentials>,
    ignores_https_errors: bool,
    max_retries: u32,
}

impl Sender<'_> {
    /// With a limit of 0 a redirect is itself the response, as in Playwright.
    async fn follow_redirects(&self, mut request: Request, limit: u32) -> Result<Response, Failure> {
        let is_sent_unasked = self.credentials.as_ref().is_some_and(|credentials| credentials.is_sent_unasked);
        if let Some(authorization) = self.authorization(&request.url).filter(|_| is_sent_unasked) {
            request.headers.entry(header::AUTHORIZATION).or_insert(authorization);
        }
        for _ in 0..=limit {
            let response = self.authenticate(&mut request).await?;
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            match response.headers().get(header::LOCATION) {
                Some(location) if is_redirect && limit > 0 => {
                    request.follow(response.status(), &header_text(location))?
                }
                _ => return Ok(response),
            }
        }
        Err(Failure::other(format!("Max redirect count exceeded ({limit})")))
    }

    /// Answers a challenge with the context's credentials.
    async fn authenticate(&self, request: &mut Request) -> Result<Response, Failure> {
        let response = self.exchange(request).await?;
        let is_basic = |challenge: &HeaderValue| header_text(challenge).to_ascii_lowercase().starts_with("basic");
        let is_challenge = response.status() == StatusCode::UNAUTHORIZED
            && response.headers().get_all(header::WWW_AUTHENTICATE).iter().any(is_basic)
            && !request.headers.contains_key(header::AUTHORIZATION);
        match self.authorization(&request.url).filter(|_| is_challenge) {
            Some(authorization) => {
                request.headers.insert(header::AUTHORIZATION, authorization);
                self.exchange(request).await
            }
            None => Ok(response),
        }
    }

    fn authorization(&self, url: &Url) -> Option<HeaderValue> {
        let Credentials { username, password, origin, .. } = self.credentials.as_ref()?;
        let is_own = |origin: &String| Url::parse(origin).is_ok_and(|origin| origin.origin() == url.origin());
        let token = BASE64_STANDARD.encode(format!("{username}:{password}"));
        format!("Basic {token}").parse().ok().filter(|_| origin.as_ref().is_none_or(is_own))
    }

    /// One request and its response's head, with cookies in both directions.
    async fn exchange(&self, request: &Request) -> Result<Response, Failure> {
        let Self { context, .. } = self;
        self.check_policy(request)?;
        let mut cookie = None;
        if !request.headers.contains_key(header::COOKIE) {
            let pairs = cookies::header_for(context, &request.url).await?;
            cookie = HeaderValue::from_bytes(pairs.as_bytes()).ok().filter(|pairs| !pairs.is_empty());
        }
        let unsealed = request.unsealed(&context.options.vault, !self.ignores_https_errors, &context.notices).await?;
        let response = self.send(unsealed.as_ref().unwrap_or(request), cookie).await?;
        let set_cookie = response.headers().get_all(header::SET_COOKIE).iter();
        cookies::accept(context, &request.url, &set_cookie.map(|line| header_text(line).into()).collect::<Vec<_>>())
            .await;
        Ok(response)
    }

    fn check_policy(&self, request: &Request) -> Result<(), Failure> {
        self.context.egress.check_url(&request.url)?;
        // Sites share addresses, and there a `Host` header alone would reach one that the policy forbids.
        for host in request.headers.get_all(header::HOST) {
            self.context.egress.check_host_header(&header_text(host))?;
        }
        Ok(())
    }

    async fn send(&self, request: &Request, cookie: Option<HeaderValue>) -> Result<Response, Failure> {
        let mut delays = retry_delays(self.max_retries);
        loop {
            let mut builder = request.prepare(self.client)?;
            if let Some(cookie) = &cookie {
                builder = builder.header(header::COOKIE, cookie);
            }
            let error = match builder.send().await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let Some(delay) = delays.next().filter(|_| is_reset(&error)) else {
                let known =
                    self.context.egress.explain(&request.url).filter(|_| error.is_connect() || is_reset(&error));
                let Failure { kind, message } = known.unwrap_or_else(|| Failure::other(describe(&error)));
                return Err(Failure { kind, message: format!("{message} at {}", request.url) });
            };
            tokio::time::sleep(delay).await;
        }
    }
}

/// The wait before each retry.
fn retry_delays(wanted: u32) -> impl Iterator<Item = Duration> {
    (0..wanted.min(MAX_RETRIES)).map(|made| FIRST_RETRY_DELAY * 2u32.pow(made))
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

/// Whether the server dropped the connection, which Node reports as `ECONNRESET`.
fn is_reset(error: &reqwest::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let cause = root_cause(error);
    cause
        .downcast_ref::<io::Error>()
        .is_some_and(|io| matches!(io.kind(), ConnectionReset | BrokenPipe | UnexpectedEof))
        || cause.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_incomplete_message)
}

fn describe(error: &reqwest::Error) -> String {
    let cause = root_cause(error).to_string();
    if is_reset(error) {
        "net::ERR_CONNECTION_RESET (the server closed the connection)".to_owned()
    } else if cause.contains("certificate") {
        format!("{cause} (ignoreHTTPSErrors: true accepts it, as does --ignore-https-errors)")
    } else {
        cause
    }
}

#[cfg(test)]
mod tests {
    use super::retry_delays;

    #[test]
    fn a_request_is_retried_at_most_10_times_and_each_wait_is_twice_the_last() {
        assert_eq!([0, 10, 11, u32::MAX].map(|wanted| retry_delays(wanted).count()), [0, 10, 10, 10]);
        assert_eq!(retry_delays(3).map(|delay| delay.as_millis()).collect::<Vec<_>>(), [250, 500, 1_000]);
    }
}
