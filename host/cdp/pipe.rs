//! The framing of `--remote-debugging-pipe`: JSON messages, each ended by a NUL byte.

use std::io;

use bytes::{Buf, BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Decoder, Encoder, Framed};

use super::{MAX_MESSAGE_BYTES, OVERSIZED_HEAD_BYTES, Outgoing, Transport};

const READ_BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn pipe(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Box<dyn Transport> {
    Box::new(Framed::with_capacity(stream, NulDelimited::new(MAX_MESSAGE_BYTES), READ_BUFFER_BYTES))
}

/// Moves bytes out of the read buffer as they come, so one large message does not keep that buffer large.
struct NulDelimited {
    limit: usize,
    message: Vec<u8>,
    oversized: bool,
}

impl NulDelimited {
    fn new(limit: usize) -> Self {
        Self { limit, message: Vec::new(), oversized: false }
    }
}

impl Decoder for NulDelimited {
    type Item = Vec<u8>;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<Vec<u8>>> {
        let end = memchr::memchr(0, input);
        let length = end.unwrap_or(input.len());
        if !self.oversized {
            self.message.extend_from_slice(&input[..length]);
            if self.message.len() > self.limit {
                self.oversized = true;
                self.message.truncate(OVERSIZED_HEAD_BYTES);
                self.message.shrink_to_fit();
            }
        }
        input.advance(length);
        if end.is_none() {
            input.reserve(READ_BUFFER_BYTES);
            return Ok(None);
        }
        input.advance(1);
        self.oversized = false;
        Ok(Some(std::mem::take(&mut self.message)))
    }
}

impl Encoder<Outgoing> for NulDelimited {
    type Error = io::Error;

    fn encode(&mut self, command: Outgoing, output: &mut BytesMut) -> io::Result<()> {
        output.extend_from_slice(&serde_json::to_vec(&command)?);
        output.put_u8(0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversized_message_keeps_its_head_and_spares_the_next() {
        let mut codec = NulDelimited::new(20_000);
        let mut messages = Vec::new();
        let wire = [vec![b'a'; 20_000], vec![b'b'; 20_001], vec![b'c'; 3], vec![]].join(&0);
        let mut input = BytesMut::new();
        for chunk in wire.chunks(7) {
            input.extend_from_slice(chunk);
            messages.extend(std::iter::from_fn(|| codec.decode(&mut input).unwrap()));
        }
        assert_eq!(messages, [vec![b'a'; 20_000], vec![b'b'; OVERSIZED_HEAD_BYTES], vec![b'c'; 3]]);
    }
}
