//! One running browser: our connection to it, and why that ended.

use std::sync::OnceLock;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::awake::AwakeClock;
use super::remote::HostedSession;
use crate::cdp::browser::GetVersionParams;
use crate::cdp::{Connection, Session};
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

const OLDEST_VERSION: u32 = 137;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Ending {
    #[error("the browser was closed by context.close()")]
    ClosedBySnippet,
    #[error("the browser was shut down")]
    ShutDown,
    #[error(transparent)]
    Lost(Loss),
}

/// An ending that nobody asked for.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Loss {
    #[error("the browser exited or its connection was lost")]
    Disconnected,
    #[error("the browser stopped answering")]
    Unresponsive,
    #[error("the browser was ended for using over {} MiB of memory (--browser-memory-mb)", .limit >> 20)]
    OverMemory { limit: u64 },
    #[error("the browser was ended for using over {} MiB of disk (--browser-disk-mb)", .limit >> 20)]
    OverDisk { limit: u64 },
}

pub(crate) struct Browser {
    pub origin: BrowserOrigin,
    pub hosted: Option<HostedSession>,
    pub connection: Connection,
    pub root: Session,
    pub clock: AwakeClock,
    /// Cancelled by `end`.
    pub ended: CancellationToken,
    ending: OnceLock<Ending>,
    /// Such as `Chrome/137.0.7151.55`.
    product: OnceLock<String>,
}

impl Browser {
    pub(crate) fn new(connection: Connection, origin: BrowserOrigin, hosted: Option<HostedSession>) -> Self {
        Self {
            origin,
            hosted,
            root: connection.root(),
            connection,
            clock: AwakeClock::default(),
            ended: CancellationToken::new(),
            ending: OnceLock::new(),
            product: OnceLock::new(),
        }
    }

    pub(crate) async fn check_version(&self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Version {
            product: String,
        }
        let Version { product } = self.root.ask(GetVersionParams::default()).await?;
        let product = self.product.get_or_init(|| product);
        match product.split(['/', '.']).nth(1).and_then(|major| major.parse::<u32>().ok()) {
            Some(..OLDEST_VERSION) => Err(Failure::other(format!(
                "the browser is {product}, and Chrome or Chromium {OLDEST_VERSION} or later is needed; update it"
            ))),
            _ => Ok(()),
        }
    }

    /// False until `check_version` has answered.
    pub(crate) fn is_headless_shell(&self) -> bool {
        self.product.get().is_some_and(|product| product.starts_with("HeadlessChrome/"))
    }

    /// Gives the reason ahead of an orderly close, so that the browser's exit is not taken for a loss.
    pub(crate) fn expect_end(&self, ending: Ending) {
        self.ending.get_or_init(|| ending);
    }

    /// Fails every command, pending or yet to come. The first reason stands, and is given back.
    pub(crate) fn end(&self, ending: Ending) -> Ending {
        let ending = *self.ending.get_or_init(|| ending);
        self.ended.cancel();
        self.connection.end(&ending.to_string());
        ending
    }

    /// None while it runs.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.ending.get().copied().filter(|_| self.ended.is_cancelled())
    }

    pub(crate) fn loss(&self) -> Option<Loss> {
        if let Ending::Lost(loss) = self.ending()? { Some(loss) } else { None }
    }

    /// Resolves, with the reason, once the browser has ended.
    pub(crate) async fn closed(&self) -> Failure {
        self.ended.cancelled().await;
        Failure::other(self.ending().unwrap_or(Ending::ShutDown).to_string())
    }

    pub(crate) fn owns_every_tab(&self) -> bool {
        self.origin != BrowserOrigin::Attached
    }
}
