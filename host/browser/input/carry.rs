//! The end of a drag that has no given position: it lets a sortable list make room, and otherwise drops at the centre.
//!
//! Lists reorder once the pointer is past an item's centre, and take a frame or a timer to notice. So the pointer
//! sways to both sides of the centre and returns. It stops as soon as the target moves, or the list might move it back.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::timeout;

use super::Mouse;
use crate::browser::model::{RemoteObject, Returns, World};
use crate::protocol::Failure;
use crate::protocol::types::Point;

/// In pixels along both axes, since a list may run either way.
const SWAY: [f64; 3] = [3.0, -3.0, 0.0];
/// More than a highlight shifts a drop zone, and less than an item of a list.
const MOVED_PIXELS: f64 = 8.0;
/// Frames that are out of sight are never drawn.
const LONGEST_DRAWING: Duration = Duration::from_millis(250);
const PLACE_AFTER_FRAME: &str = "async (element) => {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    let [left, top] = [0, 0];
    for (let at = element.parentElement; at; at = at.parentElement) [left, top] = [left + at.scrollLeft, top + at.scrollTop];
    const { x, y, width, height } = element.getBoundingClientRect();
    const spot = [element.offsetLeft ?? 0, element.offsetTop ?? 0, left + x + width / 2, top + y + height / 2];
    return element.isConnected && { spot, left, top };
}";

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Place {
    /// Apart from scrolling. The offsets show a move that an animation still hides, and the centre one by a transform.
    spot: [f64; 4],
    /// How far its ancestors are scrolled. Lists scroll by themselves near an edge, and as their items swap.
    left: f64,
    top: f64,
}

pub(crate) struct DropTarget {
    pub world: World,
    pub element: RemoteObject,
}

impl DropTarget {
    /// Lets the page draw a frame first. None if it does not, or the element has gone.
    pub(crate) async fn place(&self) -> Option<Place> {
        let asked = self.world.call(PLACE_AFTER_FRAME, vec![self.element.argument()], Returns::Value);
        serde_json::from_value(timeout(LONGEST_DRAWING, asked).await.ok()?.ok()?.value).ok()
    }

    /// The drag has begun, so a list has put in its placeholder already.
    pub(crate) async fn approach(&self, mouse: Mouse<'_>, centre: Point, steps: u32) -> Result<(), Failure> {
        let before = self.place().await;
        mouse.move_to(centre, steps).await?;
        for offset in SWAY {
            let (left, top) = match before.zip(self.place().await) {
                Some((before, now)) if has_moved(before, now) => {
                    // A drop needs a `dragover`, and the first move gave only `dragenter`. Not in a list that has
                    // scrolled, where another item is under the pointer by now.
                    if offset == SWAY[0] && (before.left, before.top) == (now.left, now.top) {
                        mouse.move_to(centre, 1).await?;
                    }
                    break;
                }
                Some((before, now)) => (now.left - before.left, now.top - before.top),
                None => (0.0, 0.0),
            };
            mouse.move_to(Point { x: centre.x - left + offset, y: centre.y - top + offset }, 1).await?;
        }
        self.place().await;
        Ok(())
    }
}

fn has_moved(before: Place, now: Place) -> bool {
    before.spot.into_iter().zip(now.spot).any(|(before, now)| (before - now).abs() > MOVED_PIXELS)
}
