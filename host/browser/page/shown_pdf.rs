//! The text of the PDF that a frame shows. Its document is only a holder for the browser's viewer.
//!
//! Invariant: the file is never requested again. That could repeat an order, or get another file than the one shown.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use crate::browser::context::{Context, hidden_tabs::pdf_text};
use crate::browser::deadline::Deadline;
use crate::browser::injected::injected;
use crate::browser::model::{Frame, Returns};
use crate::cdp::{self, page};
use crate::long_waits::long_wait;
use crate::protocol::Failure;

const VIEWER_SCHEME: &str = "chrome-extension://";
const VIEWER_PATIENCE: Duration = Duration::from_secs(15);

/// None if the frame shows no PDF, which costs no round trip to tell.
pub(crate) async fn text(context: &Context, frame: &Frame, deadline: Deadline) -> Result<Option<String>, Failure> {
    let Ok(Some(kept)) = frame.read(|frame| frame.pdf_text.clone()) else { return Ok(None) };
    let read = Box::pin(kept.get_or_try_init(|| pdf_text::read(context, file(frame))));
    Ok(Some(deadline.limit("the text of the PDF", read).await?.clone()))
}

/// In base64.
async fn file(frame: &Frame) -> Result<String, Failure> {
    if let Some(file) = cached(frame).await? {
        return Ok(file);
    }
    let stuck = || pdf_text::unreadable("the browser has not opened it; it may need a password, or still be loading");
    timeout(long_wait(VIEWER_PATIENCE), in_viewer(frame)).await.unwrap_or_else(|_| Err(stuck()))
}

/// The cache has no answer to a POST, and nothing marked `no-store`.
async fn cached(frame: &Frame) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Resource {
        content: String,
        base64_encoded: bool,
    }
    let (url, came_from_post) = frame.read(|frame| (frame.url.clone(), frame.came_from_post))?;
    if came_from_post {
        return Ok(None);
    }
    let command = page::GetResourceContentParams::new(frame.cdp_id()?, url.split('#').next().unwrap_or_default());
    let reply = frame.session()?.ask(command);
    match reply.await {
        Ok(Resource { content, base64_encoded }) => Ok(base64_encoded.then_some(content)),
        Err(cdp::Error::Unreadable) => Err(pdf_text::too_large()),
        Err(_) => Ok(None),
    }
}

async fn in_viewer(frame: &Frame) -> Result<String, Failure> {
    let viewer = frame.tab.wait_for(|state| {
        let mut children = state.frames.iter().filter(|child| child.parent == Some(frame.id));
        children.find(|child| child.url.starts_with(VIEWER_SCHEME))?.main_world.clone()
    });
    let viewer = viewer.await?;
    let file = viewer.call(injected!("pdf-viewer"), Vec::new(), Returns::Value).await;
    match file.map_err(pdf_text::unreadable)?.value {
        Value::String(base64) => Ok(base64),
        _ => Err(pdf_text::unreadable("the browser's viewer gave no file")),
    }
}
