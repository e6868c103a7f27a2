//! One call's use of the browser. Its operations enter here, and are passed to the folders below.

mod context_ops;
mod page_ops;
mod page_state;
mod parked;
mod scope;
mod worker_ops;
mod worker_scripts;

pub(crate) use page_state::PageState;
pub(crate) use parked::ParkedScope;
pub(crate) use scope::Scope;

use crate::browser::context::Context;
use crate::browser::network;
use crate::browser::page::dialogs;

/// Tells every tab and service worker which requests and file choosers are to be held back.
fn sync_interception(context: &Context) {
    for tab in context.all_requesters() {
        network::sync_interception(context, &tab);
        dialogs::sync_file_chooser(context, &tab);
    }
}
