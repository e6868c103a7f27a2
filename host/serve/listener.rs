//! Accepts HTTP connections, with or without TLS, until told to drain.
//!
//! Invariants: a client that stalls holds only its own connection, and only for a while; no tenant's browser can
//! connect to one of our listeners.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::tls::Tls;
use crate::egress;
use crate::long_waits::long_wait;
use crate::os::tuning::limit_unread_time;

/// Further clients wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 8192;
const MAX_HEAD_BYTES: usize = 64 << 10;
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
/// Also the life of an idle connection, so it is longer than the 60 s for which proxies keep theirs.
const HEAD_DEADLINE: Duration = Duration::from_secs(75);
/// A client that stops reading would otherwise keep its result in our memory for good.
const UNREAD_DEADLINE: Duration = Duration::from_secs(60);
/// Accepting fails while the process is out of descriptors; trying again at once would spin.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// The other end of a connection.
#[derive(Clone)]
pub(super) struct Client {
    pub(super) address: SocketAddr,
    pub(super) hang_up: HangUp,
}

/// Closes one connection, whatever it has yet to send.
#[derive(Clone, Default)]
pub(super) struct HangUp(pub(super) CancellationToken);

impl HangUp {
    pub(super) fn now(&self) {
        self.0.cancel();
    }
}

pub(super) fn plain(status: StatusCode, line: &str) -> Response {
    (status, format!("{line}\n")).into_response()
}

pub(super) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
}

impl Listener {
    pub(super) async fn bind(address: &str, tls: Option<Arc<Tls>>) -> Result<Self> {
        let socket = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { address: socket.local_addr()?, socket, tls })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(super) fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub(super) fn host(&self) -> String {
        if self.address.is_ipv6() { format!("[{}]", self.address.ip()) } else { self.address.ip().to_string() }
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme(), self.address)
    }

    /// The task ends once `drain` is cancelled and the requests in flight are answered.
    pub(super) fn spawn<F>(
        self,
        drain: CancellationToken,
        answer: impl Fn(Request, Client) -> F + Clone + Send + 'static,
    ) -> AbortOnDropHandle<()>
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let protected = egress::protect(self.address);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let accepted = tokio::select! {
                    () = drain.cancelled() => break,
                    Some(_) = connections.join_next() => continue,
                    accepted = self.socket.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
                };
                match accepted {
                    Ok((stream, address)) => {
                        let (answer, hung_up) = (answer.clone(), CancellationToken::new());
                        let client = Client { address, hang_up: HangUp(hung_up.clone()) };
                        let answer = move |request| answer(request, client.clone());
                        let conversation = converse(stream, self.tls.clone(), drain.clone(), answer);
                        connections.spawn(hung_up.run_until_cancelled_owned(conversation));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_RETRY).await;
                    }
                }
            }
            drop((self.socket, protected));
            while connections.join_next().await.is_some() {}
        }))
    }
}

/// Serves one connection. Whatever goes wrong on it is the client's to see.
async fn converse<F>(
    stream: TcpStream,
    tls: Option<Arc<Tls>>,
    drain: CancellationToken,
    answer: impl Fn(Request) -> F + Send + 'static,
) -> Option<()>
where
    F: Future<Output = Response> + Send + 'static,
{
    // A reply is a head and then an event; without this the second waits for the first to be acknowledged.
    stream.set_nodelay(true).ok()?;
    limit_unread_time(&stream, long_wait(UNREAD_DEADLINE));
    let stream = match tls {
        Some(tls) => {
            let handshake = tokio::time::timeout(long_wait(HANDSHAKE_DEADLINE), tls.acceptor().accept(stream));
            Either::Left(Box::new(drain.run_until_cancelled(handshake).await?.ok()?.ok()?))
        }
        None => Either::Right(stream),
    };
    let service = hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
        answer(request.map(Body::new)).map(Ok::<_, Infallible>)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(long_wait(HEAD_DEADLINE))
        // A reply counts as unread until it is dropped, so it must not be copied into a buffer.
        .writev(true)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        ended = connection.as_mut() => return ended.ok(),
        () = drain.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.ok()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use tokio::time::Instant;

    use super::*;
    use crate::serve::HttpOptions;

    /// The seconds for which the connection of a client that sends nothing stays open.
    async fn patience(tls: Option<Arc<Tls>>) -> u64 {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (stream, _) = listener.accept().await.unwrap();
        let began = Instant::now();
        converse(stream, tls, CancellationToken::new(), |_| async { Response::new(Body::empty()) }).await;
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_head_has_75_s() {
        assert_eq!(patience(None).await, 75);
    }

    #[tokio::test(start_paused = true)]
    async fn a_tls_handshake_has_10_s() {
        let folder = tempfile::tempdir().unwrap();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                       -addext subjectAltName=IP:127.0.0.1 -out tls.crt -keyout tls.key";
        let made = Command::new("openssl").args(request.split(' ')).current_dir(folder.path()).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let [tls_cert, tls_key] = ["tls.crt", "tls.key"].map(|name| Some(folder.path().join(name)));
        let tls = Tls::load(&HttpOptions { tls_cert, tls_key, ..HttpOptions::default() }).unwrap();
        assert_eq!(patience(tls).await, 10);
    }
}
