//! What snippets have set for all tabs of a context. It is plain data, so a new browser can start with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use crate::protocol::PageId;
use crate::protocol::context::{Credentials, DomainPolicy, Geolocation};
use crate::protocol::types::Header;

#[derive(Default, Serialize)]
pub(crate) struct ContextSettings {
    /// Only the first context has one, and it covers them all.
    pub domain_policy: Option<DomainPolicy>,
    pub headers: Vec<Header>,
    pub credentials: Option<Credentials>,
    pub offline: bool,
    pub geolocation: Option<Geolocation>,
    /// Each name, with the one origin that it was granted to, if any.
    pub permissions: BTreeSet<(String, Option<String>)>,
    /// Those of single tabs too, oldest first.
    pub scripts: Vec<InitScript>,
}

#[derive(Clone, Serialize)]
pub(crate) struct InitScript {
    pub id: u32,
    /// None for every tab.
    pub tab: Option<PageId>,
    pub source: Arc<str>,
    /// The function that it exposes. Such a script also runs in the documents that are already there.
    pub exposes: Option<String>,
}

impl InitScript {
    pub(crate) fn covers(&self, tab: PageId) -> bool {
        self.tab.is_none_or(|own| own == tab)
    }
}
