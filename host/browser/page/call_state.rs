//! What the operations of one call share. It ends with the call.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::browser::context::{CallFiles, Context};
use crate::browser::hang::HangWatch;
use crate::browser::model::{Frame, Handles, Pending, Tab, TabEnd};
use crate::protocol::{Failure, FrameId, Notices, PageId};

pub(crate) struct CallState {
    /// The first one. What belongs to a tab's own context is reached through `context_of`.
    pub context: Arc<Context>,
    pub handles: Arc<Handles>,
    pub files: CallFiles,
    pub hangs: HangWatch,
    /// Those of inner frames that an operation gave up on. They can only be stopped with all that the tab is loading.
    pub(super) abandoned_navigations: Mutex<HashMap<FrameId, Pending>>,
}

impl CallState {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self {
            handles: Arc::new(Handles::new(context.ids.clone())),
            files: CallFiles::new(context.options.files.clone()),
            hangs: HangWatch::new(context.clone()),
            abandoned_navigations: Mutex::default(),
            context,
        }
    }

    pub(crate) fn notices(&self) -> &Notices {
        &self.context.notices
    }

    pub(crate) fn tab(&self, page: PageId) -> Result<Arc<Tab>, Failure> {
        self.context.tab(page).ok_or_else(|| self.missing(&TabEnd::Closed.to_string()))
    }

    pub(crate) fn frame(&self, id: FrameId) -> Result<Frame, Failure> {
        let tab = self.context.all_tabs().into_iter().find(|tab| tab.state().frames.get(id).is_some());
        tab.map(|tab| Frame { tab, id }).ok_or_else(|| self.missing("the tab has been closed, or the frame detached"))
    }

    fn missing(&self, reason: &str) -> Failure {
        Failure::other(self.context.browser.ending().map_or_else(|| reason.to_owned(), |ending| ending.to_string()))
    }
}
