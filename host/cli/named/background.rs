//! The process that keeps a named session's browser between the commands that use it.
//!
//! Its standard input is the owner's file, which the command that started it has locked.

use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Named;
use super::owner::{OwnerFile, PATIENCE};
use super::setup::Setup;
use super::wire::{Connection, Greeting, Reply, Request};
use crate::cli::local;
use crate::options::flags::{Given, positive};
use crate::options::settings::with_default;
use crate::options::store::SESSIONS;
use crate::{Call, Session, SessionConfig, os};

pub(in crate::cli) const COMMAND: &str = "keep-session";
const DEFAULT_IDLE_TIMEOUT_MS: u32 = 600_000;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args, Default, PartialEq)]
pub(in crate::cli) struct IdleOptions {
    #[arg(long, value_name = "MS", value_parser = positive::<u32>, help_heading = SESSIONS)]
    #[arg(help = with_default("Close a named session, or a Browserbase browser, after this long without a call", DEFAULT_IDLE_TIMEOUT_MS))]
    idle_timeout_ms: Option<u32>,
}

impl IdleOptions {
    pub(in crate::cli) fn timeout(&self) -> Duration {
        Duration::from_millis(self.idle_timeout_ms.unwrap_or(DEFAULT_IDLE_TIMEOUT_MS).into())
    }
}

/// How a command's connection ended.
enum Visit {
    Looked,
    Ran,
    AskedToClose(Connection),
}

pub(in crate::cli) async fn keep(given: &Given<'_>, config: SessionConfig) -> Result<ExitCode> {
    let named = Named::chosen(given)?.context("only `wasmwright run --session NAME` starts this command")?;
    os::background::detach().context("cannot leave the terminal")?;
    let idle_timeout = given.load::<IdleOptions>()?.timeout();
    let greeting = Greeting::new(Some(Setup::of(given)?));

    local::with_session(named.configure(config)?, async |session, stop| {
        let listener = OwnerFile::listen(&os::background::standard_input()?)?;
        let (mut visits, mut closers) = (FuturesUnordered::new(), Vec::new());
        // The first command is on its way, however short the timeout.
        let mut idle = pin!(sleep(idle_timeout.max(PATIENCE)));
        while !(stop.is_cancelled() && visits.is_empty()) {
            tokio::select! {
                stream = listener.accept(), if !stop.is_cancelled() => {
                    visits.push(attend(Connection::new(stream?), &greeting, &session, &stop));
                }
                Some(visit) = visits.next() => match visit {
                    Visit::Looked => {}
                    // It could not begin, as with a wrong key or browser. The corrected command must not be refused.
                    Visit::Ran if visits.is_empty() && session.usage().run_time.is_zero() => stop.cancel(),
                    Visit::Ran => idle.as_mut().reset(Instant::now() + idle_timeout),
                    Visit::AskedToClose(closer) => {
                        closers.push(closer);
                        stop.cancel();
                    }
                },
                _ = stop.run_until_cancelled(&mut idle), if visits.is_empty() => stop.cancel(),
            }
        }
        let closed = session.close().await.map_err(|error| error.to_string());
        for mut closer in closers {
            // That command may have gone.
            closer.send(&closed).await.ok();
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

async fn attend(mut command: Connection, greeting: &Greeting, session: &Session, stop: &CancellationToken) -> Visit {
    let mut visit = Visit::Looked;
    let mut is_connected = command.send(greeting).await.is_ok();
    while is_connected && let Some(Ok(request)) = stop.run_until_cancelled(command.receive::<Request>()).await {
        let Request::Run(code) = request else { return Visit::AskedToClose(command) };
        visit = Visit::Ran;
        is_connected = execute(&mut command, session, Call::new(code).cancellation(stop.clone())).await.is_some();
    }
    visit
}

/// None if the command has gone, which cancels its call.
async fn execute(command: &mut Connection, session: &Session, mut call: Call) -> Option<()> {
    let progress = call.watch_progress();
    let mut running = pin!(session.execute(call));
    loop {
        tokio::select! {
            outcome = &mut running => return command.send(&Reply::Finished(Box::new(outcome.into()))).await.ok(),
            _ = command.receive::<Request>() => return None,
            () = sleep(PROGRESS_INTERVAL) => {
                let latest = progress.borrow().clone().map(|site| (site.line, site.api));
                command.send(&Reply::Progress(latest)).await.ok()?;
            }
        }
    }
}
