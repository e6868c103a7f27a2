//! The title in a call's result. Asking for it is a round trip, so a page that was asked says when it may have changed.
//!
//! Invariant: the known title is set and dropped in the order of the page's own messages.

use parking_lot::Mutex;

use super::bindings::Called;
use super::frame::{Frame, ISOLATED_WORLD};
use super::frame_tree::Pending;
use super::targets::Origin;
use super::world::World;
use super::{evaluate, injected};
use crate::cdp::{Session, runtime};
use crate::protocol::Failure;

/// The binding through which our isolated world reports; `title.entry.ts` has the other end.
pub(super) const CHANNEL: &str = "__wasmwright_title__";

pub(super) fn prepare(session: &Session) {
    let binding = runtime::AddBindingParams::new(CHANNEL);
    session.fire(runtime::AddBindingParams { execution_context_name: Some(ISOLATED_WORLD.into()), ..binding });
}

/// The title that was read last, with the world that is watching it.
#[derive(Default)]
pub(super) struct Title(Mutex<Option<(World, String)>>);

impl Title {
    pub(super) fn reported(&self, Origin { tab, .. }: &Origin, report: &Called) {
        let world = tab.state().frames.main().and_then(|frame| frame.isolated_world.clone());
        let world = world.filter(|world| world.context_id() == report.execution_context_id);
        *self.0.lock() = world.zip(serde_json::from_str(&report.payload).ok());
    }

    pub(super) fn forget(&self) {
        self.0.lock().take();
    }

    /// True as of the page's last message.
    pub(super) fn known(&self, frame: &Frame) -> Option<String> {
        let (world, title) = self.0.lock().clone()?;
        let is_current = frame.read(|frame| frame.isolated_world == Some(world) && frame.pending == Pending::None);
        is_current.ok()?.then_some(title)
    }

    pub(super) async fn read(&self, frame: &Frame) -> Result<String, Failure> {
        self.forget();
        evaluate::read_text(frame, &format!("() => ({})('{CHANNEL}')", injected!("title"))).await
    }
}
