//! `wasmwright run --session`: hands snippets to the session's background process, which it starts if need be.

use std::cell::RefCell;
use std::fs::File;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use super::owner::{Found, PATIENCE, POLL_INTERVAL};
use super::setup::Setup;
use super::wire::{Connection, Finished, Greeting, Reply, Request};
use super::{BACKGROUND_COMMAND, IdleOptions, NameOptions, Named};
use crate::cli::run::{OutputOptions, status};
use crate::cli::snippet::Snippet;
use crate::cli::terminal;
use crate::long_waits::long_wait;
use crate::options::flags::Given;
use crate::options::settings::Settings;
use crate::options::store::StoreOptions;
use crate::os::background;
use crate::os::signals::StopSignals;

pub(in crate::cli) async fn run(given: &Given<'_>, named: &Named, snippets: Vec<Snippet>) -> Result<ExitCode> {
    let (output, mut signals) = (given.load::<OutputOptions>()?, StopSignals::listen()?);
    let running = async {
        let mut owner = connect(given, named).await?;
        for snippet in &snippets {
            let lost = || format!("the process of session {} ended; {} may have run", named.owner.name, snippet.name);
            let finished = execute(&mut owner, snippet).await.with_context(lost)?;
            let had_images = finished.had_images;
            let outcome = finished.into_outcome()?;
            output.report(snippet, &outcome, had_images)?;
            if !outcome.is_ok() {
                return Ok(ExitCode::FAILURE);
            }
        }
        anyhow::Ok(ExitCode::SUCCESS)
    };
    tokio::select! {
        status = running => status,
        signal = signals.next() => Ok(signal.exit_code()),
    }
}

async fn connect(given: &Given<'_>, named: &Named) -> Result<Connection> {
    let (name, wanted) = (&named.owner.name, Setup::of(given)?);
    let (connection, greeting) = match named.owner.find().await? {
        Found::Owner(connection, greeting) => (connection, greeting),
        Found::Free(lock) => start(given, named, lock).await?,
    };
    let Some(running) = &greeting.setup else { bail!(greeting.in_use(name)) };
    let differences = wanted.differences(running);
    ensure!(
        differences.is_empty(),
        "session {name} is running with a different {}. Give the same flags and variables as the command that \
         started it, or run `wasmwright sessions close {name}` first, which keeps its login",
        differences.join(", ")
    );
    Ok(connection)
}

async fn start(given: &Given<'_>, named: &Named, lock: File) -> Result<(Connection, Greeting)> {
    let typed = [
        Given::typed::<Settings>,
        Given::typed::<IdleOptions>,
        Given::typed::<NameOptions>,
        Given::typed::<StoreOptions>,
    ];
    let mut command = Command::new(std::env::current_exe()?);
    background::prepare(&mut command);
    let process = command
        .arg(BACKGROUND_COMMAND)
        .args(typed.into_iter().flat_map(|flags| flags(given)))
        .stdin(lock)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the session's process")?;
    let calling = async {
        loop {
            match named.owner.call().await {
                Some(answered) => return answered,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    };
    tokio::select! {
        answered = tokio::time::timeout(long_wait(PATIENCE), calling) => answered.map_err(|_| named.owner.silence()),
        ended = process.wait_with_output() => {
            let complaint = String::from_utf8_lossy(&ended?.stderr).replace("wasmwright: ", "");
            bail!("session {} did not start: {}", named.owner.name, complaint.trim())
        }
    }
}

async fn execute(owner: &mut Connection, snippet: &Snippet) -> std::io::Result<Box<Finished>> {
    owner.send(&Request::Run(snippet.code.clone())).await?;
    let progress = RefCell::new(None);
    let receiving = async {
        loop {
            match owner.receive::<Reply>().await? {
                Reply::Progress(latest) => *progress.borrow_mut() = latest,
                Reply::Finished(finished) => return std::io::Result::Ok(finished),
            }
        }
    };
    terminal::with_status(|| status(snippet, progress.borrow().clone()), receiving).await
}
