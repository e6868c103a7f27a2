//! Standard input and output, which Windows cannot poll.

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) fn polled_stdio() -> Option<(impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin)> {
    None::<(tokio::io::Stdin, tokio::io::Stdout)>
}
