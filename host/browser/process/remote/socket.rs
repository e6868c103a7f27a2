//! A WebSocket as a CDP transport, kept alive.
//!
//! chromiumoxide's `Connection` opens its own socket, with no limit on a message's size and no way to set one;
//! the first test below shows what that costs. So this uses the WebSocket library under it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use async_tungstenite::tungstenite::{Error, Message};
use chromiumoxide::types::Method;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::cdp::browser::GetVersionParams;
use crate::cdp::{MAX_MESSAGE_BYTES, OVERSIZED_HEAD_BYTES, Outgoing};
use crate::long_waits::long_wait;

/// A WebSocket message cannot be skipped, so a larger one ends the connection.
const MAX_SOCKET_MESSAGE_BYTES: usize = 256 << 20;
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);
/// After this many keep-alives with nothing heard, the other end is taken to be gone.
const MAX_UNANSWERED: u32 = 2;

pub(super) fn config() -> WebSocketConfig {
    let limit = Some(MAX_SOCKET_MESSAGE_BYTES);
    WebSocketConfig::default().max_message_size(limit).max_frame_size(limit)
}

/// Reading drives the keep-alive, so one task must poll both halves.
pub(super) struct Socket<S> {
    inner: S,
    ticks: Interval,
    unanswered: u32,
    keep_alive: KeepAlive,
}

#[derive(PartialEq)]
enum KeepAlive {
    Sent,
    Due,
    Queued,
}

impl<S: Sink<Message, Error = Error> + Unpin> Socket<S> {
    pub(super) fn new(inner: S) -> Self {
        let mut ticks =
            tokio::time::interval_at(Instant::now() + long_wait(KEEP_ALIVE_EVERY), long_wait(KEEP_ALIVE_EVERY));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { inner, ticks, unanswered: 0, keep_alive: KeepAlive::Sent }
    }

    /// Sends a command rather than a ping, which hosted browsers do not count as activity.
    fn drive_keep_alive(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while self.ticks.poll_tick(cx).is_ready() {
            if self.unanswered == MAX_UNANSWERED {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "the browser stopped answering"));
            }
            self.unanswered += 1;
            self.keep_alive = KeepAlive::Due;
        }
        if self.keep_alive == KeepAlive::Due && self.poll_ready_unpin(cx)?.is_ready() {
            // No other command has id 0, so its reply is ignored.
            let method = GetVersionParams::default().identifier();
            self.start_send_unpin(Outgoing { id: 0, method, session_id: None, params: serde_json::json!({}) })?;
            self.keep_alive = KeepAlive::Queued;
        }
        if self.keep_alive == KeepAlive::Queued && self.poll_flush_unpin(cx)?.is_ready() {
            self.keep_alive = KeepAlive::Sent;
        }
        Ok(())
    }
}

impl<S: Stream<Item = Result<Message, Error>> + Sink<Message, Error = Error> + Unpin> Stream for Socket<S> {
    type Item = io::Result<Vec<u8>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.drive_keep_alive(cx)?;
        loop {
            let data = match ready!(self.inner.poll_next_unpin(cx)).transpose().map_err(io::Error::other)? {
                None | Some(Message::Close(_)) => return Poll::Ready(None),
                Some(message @ (Message::Text(_) | Message::Binary(_))) => message.into_data(),
                Some(_) => continue,
            };
            self.unanswered = 0;
            let kept = if data.len() > MAX_MESSAGE_BYTES { OVERSIZED_HEAD_BYTES } else { data.len() };
            return Poll::Ready(Some(Ok(data[..kept].to_vec())));
        }
    }
}

impl<S: Sink<Message, Error = Error> + Unpin> Sink<Outgoing> for Socket<S> {
    type Error = io::Error;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner.poll_ready_unpin(cx).map_err(io::Error::other)
    }

    fn start_send(mut self: Pin<&mut Self>, command: Outgoing) -> io::Result<()> {
        self.inner.start_send_unpin(Message::text(serde_json::to_string(&command)?)).map_err(io::Error::other)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use async_tungstenite::tokio::{accept_async, client_async};
    use chromiumoxide::Connection;
    use chromiumoxide::types::CdpJsonEventMessage;
    use tokio::io::AsyncWriteExt;
    use tokio::net::TcpListener;

    use super::*;
    use crate::browser::process::remote::dial;

    /// A server that announces a binary frame of this length, and sends it if it is within the limit.
    async fn server_of(length: u64) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("ws://{}/", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let mut socket = accept_async(listener.accept().await.unwrap().0).await.unwrap();
            let stream = socket.get_mut().get_mut();
            stream.write_all(&[&[0x82, 127][..], &length.to_be_bytes()].concat()).await.unwrap();
            if length <= MAX_SOCKET_MESSAGE_BYTES as u64 {
                stream.write_all(&vec![0; length as usize]).await.unwrap();
            }
            socket.next().await;
        });
        url
    }

    async fn receive(length: u64) -> io::Result<Vec<u8>> {
        dial::open(&server_of(length).await.parse().unwrap()).await.unwrap().transport.next().await.unwrap()
    }

    #[tokio::test]
    async fn a_message_may_have_256_mib_and_no_more() {
        assert_eq!(receive(256 << 20).await.unwrap().len(), OVERSIZED_HEAD_BYTES);
        assert!(receive((256 << 20) + 1).await.unwrap_err().to_string().contains("Message too long"));
    }

    #[tokio::test]
    async fn a_huge_frame_is_refused_where_chromiumoxide_tries_to_allocate_it() {
        let refusal = receive(1 << 63).await.unwrap_err().to_string();
        assert!(refusal.contains("Message too long"), "{refusal}");

        let mut theirs = Connection::<CdpJsonEventMessage>::connect(server_of(1 << 63).await).await.unwrap();
        assert!(tokio::spawn(async move { theirs.next().await.is_some() }).await.unwrap_err().is_panic());
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_socket_sends_commands_and_gives_up_after_45_s_of_silence() {
        let (near, far) = tokio::io::duplex(4096);
        let (client, server) = tokio::join!(client_async("ws://browser.test/", near), accept_async(far));
        let (mut socket, mut browser) = (Socket::new(client.unwrap().0), server.unwrap());
        let answer_late = async {
            tokio::time::sleep(Duration::from_secs(44)).await;
            browser.send(Message::text("{}")).await.unwrap();
        };
        assert_eq!(tokio::join!(socket.next(), answer_late).0.unwrap().unwrap(), b"{}");

        let heard_at = Instant::now();
        assert_eq!(socket.next().await.unwrap().unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert!((30..=45).contains(&heard_at.elapsed().as_secs()));
        let heard = browser.next().await.unwrap().unwrap();
        assert_eq!(heard.to_text().unwrap(), r#"{"id":0,"method":"Browser.getVersion","params":{}}"#);
    }
}
