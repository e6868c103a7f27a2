//! A session's browser over time: started on first need, replaced when it dies, and shut down.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::call::{PageState, Scope};
use super::context::{Context, Options, SavedContext, SessionData, record};
use super::deadline::Deadline;
use super::page::{CallState, navigation};
use super::process::{Ending, Loss, remote, remove_stale_profiles};
use super::running::Running;
use crate::protocol::context::BrowserOrigin;
use crate::protocol::page::{Destination, GotoRequest, Navigation};
use crate::protocol::{Failure, Millis, Notices};

const REOPEN_LIMIT: Millis = 8_000;

pub(crate) struct Supervisor {
    session: SessionData,
    connector: remote::Connector,
    running: Mutex<Option<Box<Running>>>,
}

impl Supervisor {
    pub(crate) fn new(options: Options, notices: Notices) -> Self {
        remove_stale_profiles();
        let session = SessionData {
            options: Arc::new(options),
            settings: Default::default(),
            known_tabs: Default::default(),
            record: Default::default(),
            ids: Default::default(),
            notices,
        };
        Self { session, connector: Default::default(), running: Mutex::default() }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.running.lock().as_ref().is_some_and(|running| running.context.browser.ending().is_none())
    }

    /// Why the latest browser ended, if nobody asked it to.
    pub(crate) fn loss(&self) -> Option<Loss> {
        self.running.lock().as_ref()?.context.browser.loss()
    }

    /// Resolves once the current browser has ended, and at once if there is none.
    pub(crate) fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        let ended = self.running.lock().as_ref().map(|running| running.context.browser.ended.clone());
        async move {
            if let Some(ended) = ended {
                ended.cancelled().await;
            }
        }
    }

    /// Starts or replaces the browser if need be, and picks the call's tab. Dropping the future leaves nothing behind.
    pub(crate) async fn begin_call(&self) -> Result<Scope, Failure> {
        let current = self.running.lock().as_ref().map(|running| (running.context.clone(), running.check_alive()));
        if let Some((context, is_alive)) = current {
            is_alive.await;
            match begin_in(&context).await {
                Err(_) if context.browser.ending().is_some() => {}
                begun => return begun,
            }
        }
        // A failure to end the old browser, such as a profile that could not be saved, must not cost the new one.
        if let Err(failure) = self.retire().await {
            self.session.notices.push(failure.message);
        }
        let running = Box::pin(Running::start(&self.session, &self.connector)).await?;
        let context = running.context.clone();
        *self.running.lock() = Some(Box::new(running));
        record::report_lost_routes(&context);
        if let Some((home, url)) = record::restore::take_active_tab(&context) {
            Box::pin(reopen(&home, url)).await;
        }
        context.spawn(record::capture::after_calls(context.clone()));
        begin_in(&context).await
    }

    /// As [`Scope::finish`], and then notes what the call has left for later ones.
    pub(crate) async fn finish_call(&self, scope: &Scope, cut_short: bool) -> Option<PageState> {
        let page = scope.finish(cut_short).await;
        if let Some(context) = self.context() {
            context.return_borrowed_tabs();
            record::end_call(&context);
        }
        // A call that was cut short may have no result, or one that went out before this.
        if !cut_short {
            self.session.known_tabs.note_named(page.as_ref().map(|page| page.target_id.clone()));
        }
        page
    }

    /// What the next browser would start from.
    pub(crate) fn saved(&self) -> SavedContext {
        self.session.record.saved()
    }

    /// Fires whenever `saved` has changed.
    pub(crate) fn saved_changes(&self) -> watch::Receiver<()> {
        self.session.record.changes()
    }

    /// Whether someone holds a receiver of `saved_changes`.
    pub(crate) fn is_record_followed(&self) -> bool {
        self.session.record.is_followed()
    }

    /// Drops any browser unread, so that the next one starts from `saved`. Call it between calls.
    pub(crate) async fn load(&self, saved: SavedContext) {
        // The new record matters more than a failure to release the old browser.
        let _ = self.discard().await;
        record::load(&self.session, saved);
    }

    /// The orderly close, which first reads the whole browser into the record. A later call starts a new one.
    pub(crate) async fn shut_down(&self) -> Result<(), Failure> {
        if let Some(context) = self.context() {
            context.browser.ended.run_until_cancelled(Box::pin(record::capture::everything(&context))).await;
        }
        self.discard().await
    }

    /// As `shut_down`, but quicker, for when nobody will use the record.
    pub(crate) async fn discard(&self) -> Result<(), Failure> {
        let stopped = self.retire().await;
        self.connector.settle().await;
        stopped
    }

    /// What the model is told of the browser that follows `shut_down`.
    pub(crate) fn after_orderly_close(&self) -> &'static str {
        if self.session.options.browser_keeps_login() {
            "The tabs that it opened are gone. `state`, settings and the profile's own login are kept."
        } else {
            "This is a new one, with its cookies, storage and settings. `state` is kept."
        }
    }

    fn context(&self) -> Option<Arc<Context>> {
        self.running.lock().as_ref().map(|running| running.context.clone())
    }

    async fn retire(&self) -> Result<(), Failure> {
        let loss = self.loss();
        let Some(running) = self.running.lock().take() else { return Ok(()) };
        let browser = &running.context.browser;
        if let Some(loss) = loss {
            let outcome = match browser.origin {
                BrowserOrigin::Attached => "it was reconnected; what was set for single tabs is gone",
                _ if self.session.options.lasting_profile().is_some() => "it was restarted, and its tabs are gone",
                _ => "it was restarted with the cookies and storage that were last recorded, and its tabs are gone",
            };
            self.session.notices.push(format!("{loss}; {outcome}"));
        }
        if browser.ending() == Some(Ending::ClosedBySnippet) {
            *self.session.settings.lock() = Default::default();
        }
        running.stop().await
    }
}

async fn reopen(context: &Arc<Context>, url: String) {
    let to = Destination::Url(GotoRequest { url: url.clone(), referer: None });
    let opening = async {
        let tab = if context.is_first() { context.active_or_new_tab().await } else { context.new_tab().await };
        let (call, frame) = (CallState::new(context.first_context()?), tab?.main_frame());
        navigation::navigate(&call, &frame, Navigation { to, wait_until: None }, Deadline::after(REOPEN_LIMIT)).await
    };
    context.notices.push(match opening.await {
        Ok(_) => format!("the active tab was loaded again, without its unsaved input, history or own settings: {url}"),
        Err(failure) => format!("the active tab could not be loaded again ({}); it showed {url}", failure.message),
    });
}

async fn begin_in(context: &Arc<Context>) -> Result<Scope, Failure> {
    let tab = context.active_or_new_tab().await?;
    context.known_tabs.report_change(context, &tab);
    record::begin_call(context);
    Ok(Scope::begin(context.clone(), &tab))
}
