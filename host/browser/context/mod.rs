//! A browser's contexts: their tabs, settings, scripts, permissions, cookies, storage and downloads.

pub(crate) mod added;
pub(crate) mod clipboard;
pub(crate) mod closing;
pub(crate) mod cookies;
pub(crate) mod device;
pub(crate) mod downloads;
pub(crate) mod emulation;
mod files;
pub(crate) mod hidden_tabs;
pub(crate) mod intl;
mod known_tabs;
mod options;
pub(crate) mod permissions;
pub(crate) mod record;
pub(crate) mod remote_policy;
pub(crate) mod scripts;
mod service_workers;
mod settings;
pub(crate) mod storage_state;
mod tabs;

use std::collections::HashMap;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;

pub(crate) use self::downloads::Downloads;
pub(crate) use self::files::{CallFiles, blocking};
pub(crate) use self::hidden_tabs::HiddenTab;
pub(crate) use self::known_tabs::KnownTabs;
pub(crate) use self::options::{ContextOptions, Dimensions};
use self::record::Record;
pub(crate) use self::record::SavedContext;
pub(crate) use self::settings::{ContextSettings, InitScript};
pub(crate) use self::storage_state::StorageState;
pub(crate) use self::tabs::{MAX_TABS, TabSession};
use crate::browser::model::{BindingCaller, Documents, EventSink, Ids, Tab, TabEnd};
use crate::browser::process::{Browser, Ending, Source};
use crate::cdp::browser::BrowserContextId;
use crate::egress::{self, Egress};
use crate::files::FilesDir;
use crate::protocol::context::BrowserOrigin;
use crate::protocol::{ContextId, FIRST_CONTEXT, Notices};
use crate::vault::Vault;

/// What the operator chose.
#[derive(Clone)]
pub(crate) struct Options {
    pub source: Source,
    /// The chosen one, or else the default. That is not for an attached browser, whose windows have a size of their own.
    pub viewport: (u32, u32),
    pub first_context: ContextOptions,
    pub ignore_https_errors: bool,
    pub storage_state: Option<StorageState>,
    /// Whether `context.close()` leaves the login in the record.
    pub keeps_login_on_close: bool,
    pub files: Option<FilesDir>,
    pub strict_selectors: bool,
    pub hang_timeout: Duration,
    pub egress: egress::Options,
    pub vault: Vault,
}

impl Options {
    pub(crate) fn lasting_profile(&self) -> Option<&Path> {
        match &self.source {
            Source::Launch(launch) => launch.user_data_dir.as_deref(),
            Source::Remote(_) => None,
        }
    }

    /// If so, the record holds only the settings of the first context.
    pub(crate) fn browser_keeps_login(&self) -> bool {
        match &self.source {
            Source::Launch(launch) => launch.user_data_dir.is_some(),
            Source::Remote(remote) => remote.origin() == BrowserOrigin::Attached,
        }
    }

    fn storage_state_digest(&self) -> Option<&str> {
        self.storage_state.as_ref().map(|state| state.digest.as_str())
    }
}

/// What a session keeps from one browser to the next. Clones share it.
#[derive(Clone)]
pub(crate) struct SessionData {
    pub options: Arc<Options>,
    /// The first context's.
    pub settings: Arc<Mutex<ContextSettings>>,
    pub known_tabs: KnownTabs,
    pub record: Record,
    pub ids: Ids,
    pub notices: Notices,
}

/// What all contexts of one browser have in common.
pub(crate) struct Shared {
    pub browser: Browser,
    pub options: Arc<Options>,
    pub known_tabs: KnownTabs,
    pub record: Record,
    pub ids: Ids,
    pub notices: Notices,
    pub sink: EventSink,
    pub egress: Egress,
    pub downloads: Downloads,
    pub hidden_tabs: hidden_tabs::HiddenTabs,
    pub documents: Documents,
    pub binding_callers: Mutex<HashMap<u32, BindingCaller>>,
    pub service_workers: Mutex<service_workers::ServiceWorkers>,
    contexts: added::Contexts,
    tabs: tabs::Tabs,
    tasks: Mutex<JoinSet<()>>,
}

/// One user of a browser, with cookies and storage of its own.
pub(crate) struct Context {
    pub shared: Arc<Shared>,
    pub id: ContextId,
    /// None for the first context.
    cdp_id: Option<String>,
    pub own_options: ContextOptions,
    pub settings: Arc<Mutex<ContextSettings>>,
    pub origins: storage_state::Origins,
}

impl Deref for Context {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Context {
    /// The first context of a new browser.
    pub(crate) fn new(browser: Browser, session: SessionData, egress: Egress, downloads: Downloads) -> Arc<Self> {
        let SessionData { options, settings, known_tabs, record, ids, notices } = session;
        let mut own_options = options.first_context.clone();
        if browser.owns_every_tab() {
            let (width, height) = options.viewport;
            own_options.viewport = Some(Dimensions { width, height });
        }
        let shared = Shared {
            browser,
            options,
            known_tabs,
            record,
            ids,
            notices,
            sink: EventSink::default(),
            egress,
            downloads,
            hidden_tabs: Default::default(),
            documents: Default::default(),
            binding_callers: Default::default(),
            service_workers: Default::default(),
            contexts: Default::default(),
            tabs: Default::default(),
            tasks: Default::default(),
        };
        Self::join(Arc::new(shared), FIRST_CONTEXT, None, own_options, settings)
    }

    fn join(
        shared: Arc<Shared>,
        id: ContextId,
        cdp_id: Option<String>,
        own_options: ContextOptions,
        settings: Arc<Mutex<ContextSettings>>,
    ) -> Arc<Self> {
        let context = Arc::new(Self { shared, id, cdp_id, own_options, settings, origins: Default::default() });
        context.list(&context);
        context
    }

    pub(crate) fn is_first(&self) -> bool {
        self.id == FIRST_CONTEXT
    }

    /// For the commands that take one.
    pub(crate) fn browser_context_id(&self) -> Option<BrowserContextId> {
        self.cdp_id.clone().map(Into::into)
    }

    /// If so, the record holds only its settings.
    fn keeps_own_login(&self) -> bool {
        self.is_first() && self.options.browser_keeps_login()
    }

    pub(crate) fn ignores_https_errors(&self) -> bool {
        self.options.ignore_https_errors || self.own_options.ignores_https_errors
    }

    /// Fails everything that is pending on this browser, and all that comes later.
    pub(crate) fn end(&self, ending: Ending) {
        self.known_tabs.note(self);
        let ending = self.browser.end(ending);
        for tab in self.all_requesters() {
            self.end_tab(&tab, TabEnd::WithBrowser(ending));
        }
        self.tasks.lock().abort_all();
    }
}

impl Shared {
    /// For short work that an event handler cannot wait for. It ends with the browser.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }

    pub(crate) fn has_strict_selectors(&self, tab: &Tab) -> bool {
        self.options.strict_selectors || self.context_of(tab).is_ok_and(|own| own.own_options.strict_selectors)
    }
}
