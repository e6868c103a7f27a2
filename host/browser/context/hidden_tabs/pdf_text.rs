//! Reads a PDF as text, with pdf.js in a hidden tab that closes afterwards.
//!
//! Invariant: the host only carries the bytes. It never parses a PDF.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use crate::browser::context::{CallFiles, Context, HiddenTab, downloads};
use crate::browser::injected::injected;
use crate::long_waits::long_wait;
use crate::protocol::network::DownloadRange;
use crate::protocol::{Failure, Outcome};

/// In base64 it still fits in one message from the browser.
const MAX_BYTES: usize = 50 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
const CHARACTER_MAPS: &str = include_str!(concat!(env!("OUT_DIR"), "/injected/pdf-character-maps.json"));

/// `guest-js/injected/pdf.entry.ts` is the other half, and caps the pages and the text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer {
    Text(String),
    Refusal(String),
    Failure(String),
}

pub(crate) fn too_large() -> Failure {
    Failure::policy(format!("the PDF is over {} MiB, which is the most to read", MAX_BYTES >> 20))
}

pub(crate) fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::other(format!("the PDF cannot be read: {cause}"))
}

/// `file` gives the PDF in base64. PDFs take turns, so only one is in memory.
pub(crate) async fn read(
    context: &Context,
    file: impl Future<Output = Result<String, Failure>>,
) -> Result<String, Failure> {
    let _turn = context.hidden_tabs.pdf_turn.lock().await;
    let limit = long_wait(MAX_TIME);
    let too_slow = || Failure::policy(format!("the PDF took over {} s to read", limit.as_secs()));
    timeout(limit, async { parse(context, file.await?).await }).await.unwrap_or_else(|_| Err(too_slow()))
}

async fn parse(context: &Context, base64: String) -> Result<String, Failure> {
    if base64.trim_end_matches('=').len() * 3 / 4 > MAX_BYTES {
        return Err(too_large());
    }
    let tab = HiddenTab::open(context).await?;
    let (file, worker) = (Value::from(base64), Value::from(injected!("pdf-worker")));
    let script = format!("{}({file},{worker},{CHARACTER_MAPS})", injected!("pdf"));
    drop(file);
    match serde_json::from_value(tab.evaluate(script).await?).map_err(unreadable)? {
        Answer::Text(text) => Ok(text),
        Answer::Refusal(message) => Err(Failure::policy(message)),
        Answer::Failure(cause) => Err(unreadable(cause)),
    }
}

pub(crate) async fn of_download(context: &Context, files: &CallFiles, download: u32) -> Result<String, Failure> {
    let bytes_from = |offset: usize| async move {
        let range = DownloadRange { download, offset: offset as f64, length: u32::MAX };
        match downloads::read(context, files, range).await? {
            Outcome::Bytes(bytes) => Ok::<_, Failure>(bytes),
            _ => Ok(Vec::new()),
        }
    };
    // This also waits for the download to end.
    if !bytes_from(MAX_BYTES).await?.is_empty() {
        return Err(too_large());
    }
    let file = async {
        let mut bytes = Vec::new();
        loop {
            let piece = bytes_from(bytes.len()).await?;
            if piece.is_empty() {
                return Ok(BASE64_STANDARD.encode(bytes));
            }
            bytes.extend(piece);
        }
    };
    read(context, file).await
}
