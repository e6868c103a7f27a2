//! Looks names up and opens connections. It judges nothing.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::{JoinError, spawn_blocking};

use super::cause::Cause;
use super::host::{Host, canonical};

/// Each look-up holds a thread of the blocking pool, which all sessions share.
const MAX_LOOKUPS: usize = 16;
const MAX_ADDRESSES: usize = 8;
/// How long one address has to itself before the next is tried too, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(super) struct Resolver(Arc<Semaphore>);

impl Default for Resolver {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_LOOKUPS)))
    }
}

impl Resolver {
    /// Gives at least one address.
    pub(super) async fn resolve(&self, host: &Host) -> Result<Vec<IpAddr>, Cause> {
        if let Some(addresses) = host.fixed_addresses() {
            return Ok(addresses);
        }
        let name = host.to_string();
        let Ok(Ok(found)) = self.in_turn(move || (name, 0).to_socket_addrs()).await else {
            return Err(Cause::NOT_RESOLVED);
        };
        let addresses = alternate_families(found.map(|socket| canonical(socket.ip())).collect());
        if addresses.is_empty() { Err(Cause::NOT_RESOLVED) } else { Ok(addresses) }
    }

    async fn in_turn<T: Send + 'static>(&self, look_up: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
        let turn = Arc::clone(&self.0).acquire_owned().await;
        spawn_blocking(move || {
            // A look-up cannot be cancelled, so its turn lasts as long as the thread is busy.
            let _turn = turn;
            look_up()
        })
        .await
    }
}

/// Keeps the resolver's first choice first, so that a broken family costs one head start and no more.
fn alternate_families(addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    let prefers_v6 = addresses.first().is_some_and(IpAddr::is_ipv6);
    let (preferred, others): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|ip| ip.is_ipv6() == prefers_v6);
    let pairs = (0..MAX_ADDRESSES).flat_map(|index| [preferred.get(index), others.get(index)]);
    pairs.flatten().copied().take(MAX_ADDRESSES).collect()
}

/// Connects to whichever address answers first. If none does, the cause is the first failure.
pub(super) async fn connect(addresses: &[IpAddr], port: u16) -> Result<TcpStream, Cause> {
    let mut untried = addresses.iter();
    let mut attempts = FuturesUnordered::new();
    let mut first_failure = None;
    loop {
        attempts.extend(untried.next().map(|&address| TcpStream::connect((address, port))));
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(stream))) => {
                stream.set_nodelay(true)?;
                return Ok(stream);
            }
            Ok(Some(Err(error))) => first_failure = first_failure.or(Some(error.into())),
            Ok(None) => return Err(first_failure.unwrap_or(Cause::NOT_RESOLVED)),
            Err(_still_waiting) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;

    use futures_util::poll;

    use super::*;

    #[test]
    fn eight_addresses_are_tried_and_a_ninth_is_not() {
        let addresses: Vec<_> = (1..=9).map(|last| IpAddr::from([127, 0, 0, last])).collect();
        assert_eq!(alternate_families(addresses[..8].to_vec()), addresses[..8]);
        assert_eq!(alternate_families(addresses.clone()), addresses[..8]);
    }

    #[tokio::test]
    async fn sixteen_look_ups_run_at_once_and_the_next_waits_even_if_they_were_given_up() {
        let resolver = Resolver::default();
        let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
        let mut answers = Vec::new();
        for _ in 0..16 {
            let ((answer, answered), started) = (mpsc::channel::<()>(), started.clone());
            answers.push(answer);
            let _ = poll!(pin!(resolver.in_turn(move || (started.send(()), answered.recv()))));
            let start = tokio::time::timeout(Duration::from_secs(60), starts.recv()).await;
            assert_eq!(start, Ok(Some(())));
        }

        let mut next = pin!(resolver.in_turn(|| "found"));
        assert!(tokio::time::timeout(Duration::from_millis(100), &mut next).await.is_err());
        answers.pop();
        assert_eq!(next.await.unwrap(), "found");
    }
}
