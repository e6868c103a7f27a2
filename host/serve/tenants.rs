//! The tenants in force, each with its session.
//!
//! Invariant: but for revocations, a new list takes effect whole or not at all. An unchanged tenant notices nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::body::BodyReader;
use super::mcp_sessions::McpSessions;
use super::tenants_file::{Entry, Listed};
use super::token::Digest;
use super::unread::{Account, Unread};
use crate::{Runtime, Session, Store};

const SESSION_IS_NEW: &str =
    "This session is new: the server has no `state`, login or tabs from earlier calls, if you made any.";
const SETTINGS_CHANGED: &str = "The operator changed your settings, so this is a new browser. `state` is kept.";

/// How long sessions last.
pub(super) enum Keeping {
    Stored(Store),
    /// A tenant may have used an earlier process, so it is told that nothing of that is left.
    UntilRestart,
    ForOneLease,
}

pub(super) struct Tenant {
    pub(super) entry: Entry,
    contents: [Option<Digest>; 2],
    pub(super) session: Session,
    pub(super) mcp_sessions: Arc<McpSessions>,
    pub(super) bodies: BodyReader,
    pub(super) unread: Account,
    /// Cancels all of this tenant's calls.
    pub(super) stop: CancellationToken,
}

pub(super) struct Tenants {
    pub(super) runtime: Runtime,
    pub(super) unread: Arc<Unread>,
    keeping: Keeping,
    current: RwLock<Arc<[Arc<Tenant>]>>,
    /// Sessions that a reload replaced, until their browsers have ended.
    retiring: TaskTracker,
    stop: CancellationToken,
}

impl Tenants {
    pub(super) fn new(runtime: Runtime, keeping: Keeping) -> Self {
        Self {
            runtime,
            unread: Arc::default(),
            keeping,
            current: RwLock::default(),
            retiring: TaskTracker::new(),
            stop: CancellationToken::new(),
        }
    }

    pub(super) fn all(&self) -> Arc<[Arc<Tenant>]> {
        self.current.read().clone()
    }

    /// Compares with every tenant, so that the time taken says nothing about a match.
    pub(super) fn authenticate(&self, token: &[u8]) -> Option<Arc<Tenant>> {
        let presented = Digest::of(token);
        let tenants = self.all();
        tenants
            .iter()
            .fold(None, |found, tenant| if tenant.entry.digest == presented { Some(tenant) } else { found })
            .cloned()
    }

    /// Even a list that is refused revokes the tokens that it lacks.
    pub(super) fn replace(&self, listed: Vec<Listed>) -> Result<()> {
        let before = self.all();
        let before_by_name = by_name(&before);
        let tokens: HashSet<_> = listed.iter().map(|listed| listed.entry.digest.to_string()).collect();
        let after = listed.into_iter().map(|listed| {
            let predecessor = before_by_name.get(listed.entry.name.as_str()).copied();
            match (predecessor.filter(|tenant| tenant.entry == listed.entry), &listed.fault) {
                (Some(unchanged), Some(fault)) => {
                    tracing::warn!(tenant = listed.entry.name, "goes on as it was, but a restart would fail: {fault}");
                    Ok(unchanged.clone())
                }
                (Some(unchanged), None) if unchanged.contents == listed.contents => Ok(unchanged.clone()),
                _ => self.open(listed, predecessor),
            }
        });
        after.collect::<Result<_>>().map(|after| self.install(after)).map_err(|fault| {
            let (kept, revoked): (Vec<_>, Vec<_>) =
                before.iter().cloned().partition(|tenant| tokens.contains(&tenant.entry.digest.to_string()));
            self.install(kept.into());
            let names: Vec<_> = revoked.iter().map(|tenant| &tenant.entry.name).collect();
            if names.is_empty() { fault } else { anyhow!("{fault:#}; but the old tokens of {names:?} are revoked") }
        })
    }

    fn install(&self, after: Arc<[Arc<Tenant>]>) {
        let after_by_name = by_name(&after);
        for tenant in self.all().iter() {
            match after_by_name.get(tenant.entry.name.as_str()) {
                Some(successor) if Arc::ptr_eq(successor, tenant) => {}
                successor => self.retire(tenant, successor.copied()),
            }
        }
        *self.current.write() = after;
    }

    fn open(&self, listed: Listed, predecessor: Option<&Arc<Tenant>>) -> Result<Arc<Tenant>> {
        let Listed { entry, contents, fault } = listed;
        fault.map_or(Ok(()), Err)?;
        let mut config = entry.session_config()?;
        if let Keeping::Stored(store) = &self.keeping {
            config = config.session_store(store.clone(), entry.record_name());
        }
        let session = self.runtime.session(config).with_context(|| format!("tenant {:?}", entry.name))?;
        let (mcp_sessions, stop) = match predecessor.filter(|tenant| tenant.entry.digest == entry.digest) {
            Some(same_caller) => {
                session.notify(SETTINGS_CHANGED);
                (same_caller.mcp_sessions.clone(), same_caller.stop.clone())
            }
            None => {
                if matches!(self.keeping, Keeping::UntilRestart) {
                    session.notify(SESSION_IS_NEW);
                }
                (Arc::new(McpSessions::new(entry.digest)), self.stop.child_token())
            }
        };
        let (bodies, unread) = (BodyReader::new(), self.unread.account());
        Ok(Arc::new(Tenant { entry, contents, session, mcp_sessions, bodies, unread, stop }))
    }

    /// A revoked token's calls are cancelled. After any other change the running call may finish,
    /// and the new session takes over the record.
    fn retire(&self, tenant: &Tenant, successor: Option<&Arc<Tenant>>) {
        let (session, name) = (tenant.session.clone(), tenant.entry.name.clone());
        let closing = match successor.filter(|successor| successor.entry.digest == tenant.entry.digest) {
            Some(same_caller) => session.hand_over(&same_caller.session).boxed(),
            None => {
                tenant.stop.cancel();
                async move { session.close().await }.boxed()
            }
        };
        // The new session's calls wait behind this place, since both browsers may want the same profile.
        let head_of_queue = successor.map(|successor| successor.session.reserve());
        self.retiring.spawn(async move {
            if let Err(error) = closing.await {
                tracing::warn!(tenant = name, %error, "a replaced session did not close cleanly");
            }
            drop(head_of_queue);
        });
    }

    /// Cancels every call and ends every browser.
    pub(super) async fn close(&self) -> Result<()> {
        self.stop.cancel();
        let closed = join_all(self.all().iter().map(|tenant| tenant.session.close())).await;
        self.retiring.close();
        self.retiring.wait().await;
        Ok(closed.into_iter().collect::<Result<(), _>>()?)
    }
}

fn by_name(tenants: &[Arc<Tenant>]) -> HashMap<&str, &Arc<Tenant>> {
    tenants.iter().map(|tenant| (tenant.entry.name.as_str(), tenant)).collect()
}
