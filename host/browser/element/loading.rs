//! Gives a document that is still loading a moment to finish before it is viewed, and says so if it has not.

use std::time::Duration;

use tokio::time::timeout;

use super::ElementScope;
use crate::browser::deadline::Deadline;
use crate::browser::model::Frame;
use crate::browser::page::navigation::wait_while_pending;

const GRACE: Duration = Duration::from_secs(2);
/// Some advertisements are always loading.
const INNER_GRACE: Duration = Duration::from_millis(500);

/// A frame that goes away ends the wait too; the view then reports that.
async fn until_parsed(frame: &Frame) {
    wait_while_pending(frame).await;
    // A frame with no loader has its first, empty document, such as a lazy one that is out of view.
    let _ =
        frame.wait_for(|frame| (frame.dom_content_loaded_at.is_some() || frame.loaders.is_empty()).then_some(())).await;
}

pub(super) async fn wait_briefly(scope: &ElementScope, frame: &Frame, deadline: Deadline) {
    if !matches!(deadline.race(timeout(GRACE, until_parsed(frame))).await, Some(Ok(()))) {
        scope
            .call
            .notices()
            .push("The page is still loading, so this view may lack parts of it; see waitForLoadState()");
    }
}

/// For a frame within the view of a larger document.
pub(super) async fn wait_for_inner(scope: &ElementScope, frame: &Frame) {
    if timeout(INNER_GRACE, until_parsed(frame)).await.is_err() {
        scope.call.notices().push("A frame is still loading, so this view may lack parts of it");
    }
}
