//! Standard input and output, without a thread in between where they can be polled.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use tokio::io::{AsyncRead, AsyncWrite};

/// If both are sockets, which is what clients written for Node give us.
pub(crate) fn polled_stdio() -> Option<(impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin)> {
    let (input, output) = (socket(io::stdin())?, socket(io::stdout())?);
    Some((polled(input)?, polled(output)?))
}

fn socket(stream: impl AsFd) -> Option<UnixStream> {
    let socket = UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    socket.local_addr().is_ok().then_some(socket)
}

fn polled(socket: UnixStream) -> Option<tokio::net::UnixStream> {
    socket.set_nonblocking(true).ok()?;
    tokio::net::UnixStream::from_std(socket).ok()
}
