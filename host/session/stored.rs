//! Keeps a session in step with its record in a store, which other processes may write too.
//!
//! Invariant: a record is replaced only by a session that has read that very version. So one that cannot be read is
//! never overwritten, and a node that has fallen behind cannot bring old `state` back.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Shared;
use super::permit::SessionBrowser;
use super::stored_secrets::{Placeholders, StoredSecrets};
use crate::browser::SavedContext;
use crate::outcome::CallError;
use crate::protocol::Notices;
use crate::sandbox::{Ending, Thrown};
use crate::store::new_version;
use crate::vault::Vault;
use crate::{Error, Store};

const ERROR_NAME: &str = "StoreError";
const EMPTY_STATE: &str = "{}";
const TAKE_OVER_ATTEMPTS: u32 = 3;
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Record {
    state: Box<RawValue>,
    browser: SavedContext,
    /// Those that `state` and the settings may hold.
    #[serde(default, skip_serializing_if = "Placeholders::is_empty")]
    placeholders: Placeholders,
}

impl Default for Record {
    fn default() -> Self {
        let state = RawValue::from_string(EMPTY_STATE.into()).expect("valid JSON");
        Self { state, browser: SavedContext::default(), placeholders: Placeholders::new() }
    }
}

/// What this session last read or wrote.
#[derive(Default)]
struct Known {
    version: Option<u64>,
    record: Arc<Record>,
    /// A write that failed, but may have arrived all the same.
    unconfirmed: Option<u64>,
}

pub(super) struct StoredSession {
    store: Store,
    name: String,
    browser: Option<Arc<SessionBrowser>>,
    notices: Notices,
    secrets: StoredSecrets,
    /// Held across each exchange with the store.
    known: Mutex<Known>,
    following: OnceLock<AbortOnDropHandle<()>>,
}

impl StoredSession {
    pub(super) fn new(
        store: Store,
        name: String,
        browser: Option<Arc<SessionBrowser>>,
        notices: Notices,
        vault: &Vault,
    ) -> Arc<Self> {
        let secrets = StoredSecrets::new(vault);
        Arc::new(Self { store, name, browser, notices, secrets, known: Mutex::default(), following: OnceLock::new() })
    }

    /// Takes up the stored record, if it is not the one that this session has.
    pub(super) async fn before_call(self: &Arc<Self>, session: &Shared) -> Result<(), CallError> {
        let refusal = |error| CallError::runtime(ERROR_NAME, format!("Nothing ran, because {error}."));
        self.catch_up(session).await.map_err(refusal)?;
        if let Some(browser) = &self.browser {
            self.following.get_or_init(|| {
                AbortOnDropHandle::new(tokio::spawn(follow(Arc::downgrade(self), browser.saved_changes())))
            });
        }
        Ok(())
    }

    /// Saves `state` if the call changed it. A call whose changes are not saved does not count as a success.
    pub(super) async fn after_call(&self, session: &Shared, ending: &mut Option<Ending>) {
        let mut known = self.known.lock().await;
        let changed = session.state.lock().clone().filter(|state| state != known.record.state.get());
        let Some(state) = changed else { return };
        let cause = match self.save_state(&mut known, state).await {
            Ok(true) => return,
            Ok(false) => "were not saved, because another process changed this session meanwhile".to_owned(),
            Err(error) => format!("may not have been saved, because {error}"),
        };
        *session.state.lock() = Some(known.record.state.get().to_owned());
        let news = format!("changes to `state` {cause}. The next call sees what is stored.");
        if matches!(ending, Some(Ending::Returned(_))) {
            let message = format!("The snippet ran to its end, so check before you repeat it. Its {news}");
            *ending = Some(Ending::Threw(Thrown { name: ERROR_NAME.into(), message, line: 0, column: 0 }));
        } else {
            self.notices.push(format!("A call's {news}"));
        }
    }

    /// Saves the browser's part if it has changed, unless another process has taken the session over.
    pub(super) async fn save_browser(&self) -> Result<(), Error> {
        let mut known = self.known.lock().await;
        let browser = self.browser_part(&known);
        if browser != known.record.browser {
            let record = self.record(known.record.state.clone(), browser);
            self.write(&mut known, record).await?;
        }
        Ok(())
    }

    async fn catch_up(&self, session: &Shared) -> Result<(), Error> {
        let mut known = self.known.lock().await;
        if self.store.version(&self.name).await? == known.version {
            return Ok(());
        }
        let (version, record) = self.take_over(known.unconfirmed).await?.unzip();
        let record = record.unwrap_or_default();
        *session.state.lock() = Some(record.state.get().to_owned());
        if version.is_none() || version != known.unconfirmed {
            if version.is_none() {
                self.notices.push("This session was deleted from its store, so it starts afresh.");
            } else if known.version.is_some() {
                self.notices.push("Another process has used this session, so it goes on from there in a new browser.");
            }
            if let Some(browser) = &self.browser {
                browser.load(record.browser.clone()).await;
            }
        }
        *known = Known { version, record, unconfirmed: None };
        Ok(())
    }

    /// Loads the record and gives it a new version, so that the node which had the session cannot save its older
    /// browser over what this one goes on to do.
    async fn take_over(&self, own_version: Option<u64>) -> Result<Option<(u64, Arc<Record>)>, Error> {
        let mut attempts = 0;
        loop {
            let Some((found, record)) = self.load().await? else { return Ok(None) };
            let (version, record) = (new_version(), Arc::new(record));
            if Some(found) == own_version || attempts == TAKE_OVER_ATTEMPTS {
                return Ok(Some((found, record)));
            }
            if self.save(Some(found), version, record.clone()).await? {
                return Ok(Some((version, record)));
            }
            attempts += 1;
        }
    }

    async fn save_state(&self, known: &mut Known, state: String) -> Result<bool, Error> {
        let state = RawValue::from_string(state).map_err(|cause| Error::Store(cause.to_string()))?;
        let record = self.record(state.clone(), self.browser_part(known));
        if self.write(known, record).await? {
            return Ok(true);
        }
        // Another node may have run a call that left `state` alone, which is no reason to lose ours. The next call
        // takes up the result, as it would any other process's.
        match self.load().await? {
            Some((version, theirs)) if theirs.state.get() == known.record.state.get() => {
                self.save(Some(version), new_version(), Arc::new(self.record(state, theirs.browser))).await
            }
            _ => Ok(false),
        }
    }

    async fn write(&self, known: &mut Known, record: Record) -> Result<bool, Error> {
        let (version, record) = (new_version(), Arc::new(record));
        let written = self.save(known.version, version, record.clone()).await;
        match written {
            Ok(true) => *known = Known { version: Some(version), record, unconfirmed: None },
            Ok(false) => {}
            Err(_) => known.unconfirmed = Some(version),
        }
        written
    }

    async fn load(&self) -> Result<Option<(u64, Record)>, Error> {
        let Some((version, record)) = self.store.load::<Record>(&self.name).await? else { return Ok(None) };
        let renewed = self.secrets.renewed(&record, &record.placeholders);
        Ok(Some((version, renewed.map_err(|cause| Error::Store(cause.to_string()))?.unwrap_or(record))))
    }

    async fn save(&self, expected: Option<u64>, version: u64, record: Arc<Record>) -> Result<bool, Error> {
        self.store.save(&self.name, expected, version, self.secrets.redacted(record)).await
    }

    fn record(&self, state: Box<RawValue>, browser: SavedContext) -> Record {
        Record { state, browser, placeholders: self.secrets.placeholders.clone() }
    }

    fn browser_part(&self, known: &Known) -> SavedContext {
        self.browser.as_ref().map_or_else(|| known.record.browser.clone(), |browser| browser.saved())
    }
}

/// Saves the browser's part whenever it changes.
async fn follow(session: Weak<StoredSession>, mut changes: watch::Receiver<()>) {
    while changes.changed().await.is_ok() {
        let Some(session) = session.upgrade() else { return };
        if let Err(error) = session.save_browser().await {
            tracing::warn!(session = session.name, %error, "a browser's login and tabs could not be saved");
            session.notices.push(format!("Saving the browser's login and tabs was delayed, because {error}."));
            drop(session);
            tokio::time::sleep(RETRY_INTERVAL).await;
            changes.mark_changed();
        }
    }
}
