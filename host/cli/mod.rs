//! The command line. It is public only so that the binary can call it, and is no part of the library's interface.
//!
//! Invariant: standard output carries only a command's results; bad configuration ends with status 1 and its cause,
//! before anything is served or run.

mod bench;
mod commands;
mod doctor;
mod install;
mod local;
mod logging;
mod named;
mod run;
mod snippet;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, FromArgMatches};
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::runtime::Builder;

use self::commands::Job;
use self::logging::LogOptions;
use self::named::{IdleOptions, McpOwnership, Named};
use self::run::OutputOptions;
use self::snippet::Snippet;
use crate::long_waits;
use crate::options::flags::{Given, variable};
use crate::options::settings::{Audience, Settings};
use crate::options::store::StoreOptions;
use crate::os::tuning;
use crate::serve::{self, Token};
use crate::stderr::{self, say};

/// Room to write a value that is nested as deeply as a result may be.
const WORKER_STACK_BYTES: usize = 8 << 20;
const WAIT_DIVISOR: &str = "WASMWRIGHT_TEST_WAIT_DIVISOR";

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    tuning::map_large_blocks();
    let matches = match commands::definition().try_get_matches() {
        Ok(matches) => matches,
        Err(message) => {
            let _ = message.print();
            return if message.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let ran = tuning::with_large_stack(|| run_job(&matches)).context("cannot start threads").flatten();
    let status = ran.unwrap_or_else(|error| {
        say(format_args!("wasmwright: {error:#}"));
        ExitCode::FAILURE
    });
    stderr::flush();
    status
}

fn run_job(matches: &ArgMatches) -> Result<ExitCode> {
    let job = if matches.subcommand().is_some() { Job::from_arg_matches(matches)? } else { Job::Mcp };
    if matches!(job, Job::Mcp | Job::KeepSession | Job::Serve | Job::Lease) {
        stderr::write_in_background().context("cannot start threads")?;
    }
    // Their one session has one call at a time, which workers would only slow. Other commands block as they print.
    let is_single = matches!(job, Job::Mcp | Job::KeepSession);
    let mut runtime = if is_single { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.enable_all().thread_stack_size(WORKER_STACK_BYTES).build().context("cannot start threads")?;
    let status = runtime.block_on(dispatch(job, matches));
    // A read of standard input cannot be cancelled, and an orderly shutdown would wait for it.
    runtime.shutdown_background();
    status
}

async fn dispatch(job: Job, matches: &ArgMatches) -> Result<ExitCode> {
    let given = Given::new(matches);
    given.load::<LogOptions>()?.install();
    if let Some(divisor) = variable(WAIT_DIVISOR)? {
        long_waits::divide_by(divisor.parse().context(WAIT_DIVISOR)?);
    }
    let command_line = || given.load::<Settings>()?.session_config(Audience::CommandLine);
    match job {
        Job::Mcp => mcp(given.load()?, given.load()?, Named::chosen(&given)?).await,
        Job::Run(sources) => match Named::chosen(&given)? {
            Some(named) => named::run(&given, &named, sources.read()?).await,
            None => run::run(command_line()?, given.load()?, sources.read()?).await,
        },
        Job::Sessions { action } => named::sessions(&given, action).await,
        Job::KeepSession => named::keep(&given, command_line()?).await,
        Job::Serve => {
            let store = given.load::<StoreOptions>()?.reach().await?;
            serve::serve(given.load()?, given.load()?, given.load()?, store).await
        }
        Job::Lease => serve::lease(given.load()?, given.load()?).await,
        Job::Token => token(&given.load()?),
        Job::Doctor => doctor::doctor(&given).await,
        Job::InstallBrowser => install::install_browser(given.load()?).await,
        Job::InstallSkill { folders } => install::install_skill(folders, &given.load()?),
        Job::Bench { file } => bench::bench(command_line()?, given.load()?, given.load()?, Snippet::read(&file)?).await,
        Job::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut commands::definition(), env!("CARGO_PKG_NAME"), &mut script);
            io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn mcp(settings: Settings, idle: IdleOptions, named: Option<Named>) -> Result<ExitCode> {
    let config = settings.session_config(Audience::LocalClient)?;
    let (config, ownership) = match named {
        Some(named) => (named.configure(config)?, Some(named.own_for_mcp().await?)),
        None => (config, None),
    };
    let mut limits = crate::RuntimeConfig::default();
    // Browserbase bills by the minute, and a client can stay open all day.
    if config.rents_browser() {
        limits = limits.browser_idle_timeout(idle.timeout());
    }
    local::with_session_in(limits, config, async |session, stop| {
        say(concat!("wasmwright ", env!("CARGO_PKG_VERSION"), ": serving MCP on stdio (--help lists other commands)"));
        // The greeting ends with the serving, so that a successor waits for the name instead of being refused.
        let greeting = stop.run_until_cancelled(OptionFuture::from(ownership.as_ref().map(McpOwnership::greet_others)));
        let serving = crate::mcp::stdio::serve(session, settings.structured_content(), stop.clone());
        tokio::join!(greeting, serving.inspect(|_| stop.cancel()));
        Ok(ExitCode::SUCCESS)
    })
    .await
}

fn token(output: &OutputOptions) -> Result<ExitCode> {
    let made = Token::generate()?;
    let text = if output.is_json() {
        serde_json::to_string(&made)?
    } else {
        let Token { token, digest } = made;
        format!(
            "Give the tenant this token. It is not stored anywhere:\n\n{token}\n\n\
             Add its digest to the tenants file:\n\n[[tenant]]\nname = \"NAME\"\ntoken_sha256 = \"{digest}\""
        )
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
