//! The only way out to the network, for the browser and for `page.request`.
//!
//! Each browser gets a SOCKS5 proxy of its own. Unlike request interception, a proxy also sees WebSockets, workers,
//! popups and redirects, and it knows the address that a connection really goes to.
//! Invariant: a connection that has not been judged is not made. This module knows nothing about CDP or Wasm.

mod cause;
mod dial;
mod forward;
mod gate;
mod host;
mod policy;
mod protected;
mod proxy;
mod ranges;
mod routing;
mod rule;
mod socks;
#[cfg(test)]
mod tests;
mod tls;
mod traffic;
mod upstream;

use std::collections::HashSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::{OnceCell, oneshot};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use self::cause::Cause;
use self::gate::Gate;
use self::host::Destination;
use self::policy::DomainRules;
pub(crate) use self::policy::Policy;
pub(crate) use self::protected::{Protected, protect, protected_ports};
use self::proxy::Proxy;
pub(crate) use self::routing::{DIRECT, Routing};
pub(crate) use self::rule::HostRule;
#[cfg(feature = "cli")]
pub(crate) use self::tls::PROVIDER as TLS_PROVIDER;
pub(crate) use self::tls::{client_builder, tls_config};
#[cfg(feature = "postgres")]
pub(crate) use self::tls::{tls_config_trusting, unverified_tls_config};
use crate::protocol::Failure;
use crate::protocol::context::DomainPolicy;

const MAX_DOMAIN_RULES: usize = 10_000;
const MAX_IDLE_CONNECTIONS_PER_HOST: usize = 6;
const IDLE_CONNECTION_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(4);

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) policy: Policy,
    pub(crate) routing: Routing,
}

/// One browser's proxy. Dropping it closes every connection.
#[derive(Debug)]
pub(crate) struct Egress {
    proxy: Arc<Proxy>,
    probe_url: Url,
    client: OnceCell<reqwest::Client>,
    unverified_client: OnceCell<reqwest::Client>,
    _accepting: AbortOnDropHandle<()>,
    _protected: Protected,
}

impl Egress {
    pub(crate) async fn start(options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let proxy = Arc::new(Proxy::new(address, Gate::new(options)));
        Ok(Self {
            probe_url: Url::parse(&format!("http://{address}/")).map_err(io::Error::other)?,
            client: OnceCell::new(),
            unverified_client: OnceCell::new(),
            _protected: protect(address),
            _accepting: AbortOnDropHandle::new(tokio::spawn(Arc::clone(&proxy).accept(listener))),
            proxy,
        })
    }

    pub(crate) fn proxy_addr(&self) -> SocketAddr {
        self.proxy.address
    }

    /// The switches that leave Chromium no way out but this proxy.
    pub(crate) fn browser_args(&self) -> [String; 5] {
        [
            format!("--proxy-server=socks5://{}", self.proxy_addr()),
            "--proxy-bypass-list=<-loopback>".to_owned(),
            // Prefetching and WebRTC would otherwise send names to DNS themselves.
            format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {}", self.proxy_addr().ip()),
            "--webrtc-ip-handling-policy=disable_non_proxied_udp".to_owned(),
            // The headless shell's name for that.
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp".to_owned(),
        ]
    }

    /// Whether the operator relies on the browser's traffic passing through here.
    pub(crate) fn is_restricted(&self) -> bool {
        let Options { policy, routing } = &self.proxy.gate.options;
        policy.is_restricted() || routing.is_chosen
    }

    /// A URL for the browser to open, and whether its request then came through the proxy.
    ///
    /// The URL is the proxy's own port, so a browser that ignores the proxy shows itself at once, and on loopback.
    pub(crate) fn probe(&self) -> (Url, impl Future<Output = bool> + use<>) {
        let (sender, arrived) = oneshot::channel();
        *self.proxy.probe.lock() = Some(sender);
        (self.probe_url.clone(), async { arrived.await.unwrap_or(false) })
    }

    /// Refuses early, and by name, what can be refused without DNS. The proxy judges again when it connects.
    pub(crate) fn check_url(&self, url: &Url) -> Result<(), Failure> {
        // The proxy refuses a malformed host too. Here it may yet be answered by a route.
        let Some(destination) = Destination::of(url).filter(|_| is_networked(url)) else { return Ok(()) };
        self.proxy.gate.judge_name(&destination).map_err(|denial| Cause::from(denial).failure(&destination))
    }

    /// As `check_url`, for a browser that does not use the proxy, so that this is the only check.
    pub(crate) fn check_remote_url(&self, url: &Url) -> Result<(), Failure> {
        if !is_networked(url) {
            return Ok(());
        }
        let destination = Destination::of(url).ok_or_else(|| Failure::other(Cause::NOT_RESOLVED_CODE))?;
        self.proxy.gate.judge_remote(&destination).map_err(|denial| Cause::from(denial).failure(&destination))
    }

    /// Refuses a `Host` header that names a site which the host lists forbid.
    pub(crate) fn check_host_header(&self, value: &str) -> Result<(), Failure> {
        let destination = Url::parse(&format!("http://{value}")).ok().as_ref().and_then(Destination::of);
        let destination = destination.ok_or_else(|| Failure::bad_argument("the Host header is not a valid host"))?;
        self.proxy.gate.judge_spelling(&destination.host).map_err(|denial| Cause::from(denial).failure(&destination))
    }

    /// Why the latest connection to the URL's host and port failed: a policy failure, or a `net::ERR_` code.
    pub(crate) fn explain(&self, url: &Url) -> Option<Failure> {
        let Some(destination) = Destination::of(url) else {
            return url.has_host().then(|| Failure::other(Cause::NOT_RESOLVED_CODE));
        };
        let cause = self.proxy.failures.lock().get(&destination)?;
        Some(cause.failure(&destination))
    }

    /// Replaces the snippet's own policy, and closes the connections that the new one forbids.
    pub(crate) fn set_domain_policy(&self, policy: &DomainPolicy) -> Result<(), Failure> {
        if policy.allowed.len() + policy.blocked.len() > MAX_DOMAIN_RULES {
            return Err(Failure::policy(format!("a domain policy is limited to {MAX_DOMAIN_RULES} entries")));
        }
        let rules = DomainRules { allow: parse_rules(&policy.allowed)?, block: parse_rules(&policy.blocked)? };
        self.proxy.gate.domain_rules.send_replace(rules);
        Ok(())
    }

    pub(crate) fn domain_policy(&self) -> Option<DomainPolicy> {
        let rules = self.proxy.gate.domain_rules.borrow();
        let spell = |list: &[HostRule]| list.iter().map(HostRule::to_string).collect();
        (!rules.is_empty()).then(|| DomainPolicy { allowed: spell(&rules.allow), blocked: spell(&rules.block) })
    }

    /// An HTTP client whose every connection goes through this proxy. It follows no redirect, and decodes no body:
    /// that would hide the response's `content-encoding`.
    pub(crate) async fn client(&self, ignore_https_errors: bool) -> reqwest::Result<&reqwest::Client> {
        let cell = if ignore_https_errors { &self.unverified_client } else { &self.client };
        cell.get_or_try_init(|| async {
            let builder = if ignore_https_errors { tls::unverified_client_builder() } else { client_builder().await };
            builder
                .proxy(reqwest::Proxy::all(format!("socks5h://{}", self.proxy_addr()))?)
                .redirect(reqwest::redirect::Policy::none())
                .no_gzip()
                .no_brotli()
                .no_deflate()
                .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS_PER_HOST)
                .pool_idle_timeout(IDLE_CONNECTION_TIMEOUT)
                .build()
        })
        .await
    }
}

fn is_networked(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https" | "ws" | "wss")
}

fn parse_rules(entries: &[String]) -> Result<Vec<HostRule>, Failure> {
    let rules = entries.iter().map(|entry| entry.parse::<HostRule>()).collect::<Result<Vec<_>, _>>();
    let mut rules = rules.map_err(|error| Failure::bad_argument(error.to_string()))?;
    let mut seen = HashSet::new();
    rules.retain(|rule| seen.insert(rule.clone()));
    Ok(rules)
}
