//! `wasmwright doctor`: tries each part for real, and gives each fault with its cure.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use anstyle::Style;
use anyhow::Result;

use super::terminal::{GREEN, RED, YELLOW, printable, with_status};
use super::{commands, local};
use crate::browser::{self, LaunchOptions, NoSandbox, Source, remote};
use crate::options::flags::{self, Given, VARIABLE_PREFIX};
use crate::options::settings::{Audience, Settings};
use crate::options::store::{KEY_VARIABLE, StoreOptions};
use crate::serve::{self, ServeOptions};
use crate::{Call, Runtime, RuntimeConfig, SessionConfig, os};

const BROWSER_PROBE: &str =
    "return await page.evaluate(() => navigator.userAgent.match(/\\w*Chrome\\/\\d+/)?.[0] ?? 'it')";

pub(super) async fn doctor(given: &Given<'_>) -> Result<ExitCode> {
    let mut report = Report::default();
    check_variables(&mut report);
    check_snippet_sandbox(&mut report).await?;

    let configured = given.load::<Settings>().and_then(|settings| {
        let config = settings.session_config(Audience::CommandLine)?;
        Ok((config.resolve()?, config, settings))
    });
    let (resolved, config, settings) = match configured {
        Ok(configured) => configured,
        Err(error) => {
            report.fault(
                "configuration",
                format!("{error:#}"),
                "Correct that setting; `wasmwright --help` lists them.",
            );
            return Ok(ExitCode::FAILURE);
        }
    };
    report.ok("configuration", "flags and variables are valid");
    check_tenants(&mut report, given, &settings);
    match given.load::<StoreOptions>()?.reach().await {
        Ok(None) => {}
        Ok(Some(_)) => report.ok("session store", "it answers"),
        Err(error) => report.fault("session store", format!("{error:#}"), "Correct that; no stored session would run."),
    }

    let source = resolved.browser.map(|options| options.source);
    match resolved.models.diagnose(matches!(source, Some(Source::Remote(remote::Options::Browserbase(_))))) {
        Ok(model) => report.ok("model", model),
        Err(fault) => report.fault("model", fault, "Until then act, observe and extract fail; all else works."),
    }
    let (can_start, cure) = match source {
        Some(Source::Launch(launch)) => (
            check_launch_options(&mut report, &launch),
            "Mend what the browser reports above, or set CHROME_PATH to another one.",
        ),
        _ => (true, "Check that the remote browser is running and that --cdp-url or the Browserbase key is right."),
    };
    if !can_start {
        return Ok(report.status());
    }
    local::with_session(config, async |session, stop| {
        let probing = session.execute(Call::new(BROWSER_PROBE).cancellation(stop));
        let outcome = with_status(|| "Starting the browser".into(), probing).await;
        match outcome.error() {
            Some(error) => report.fault("browser", error, cure),
            None => {
                let (name, time) = (outcome.value_as::<String>()?, outcome.usage().browser_start_time);
                report.ok("browser", format!("{name} started in {time:.1?} and ran a script"));
            }
        }
        Ok(report.status())
    })
    .await
}

/// A mistyped variable is otherwise ignored in silence.
fn check_variables(report: &mut Report) {
    let mut definition = commands::definition();
    definition.build();
    let flags = definition.get_subcommands().flat_map(|command| command.get_arguments());
    let known: Vec<String> = flags
        .filter(|flag| flag.get_long().is_some() && flag.get_action().takes_values())
        .map(flags::variable_name)
        .chain([KEY_VARIABLE.to_owned()])
        .collect();
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with(VARIABLE_PREFIX) && !known.contains(&name) {
            let cure = flags::nearest(&name, VARIABLE_PREFIX, known.iter().cloned())
                .map_or("Unset it.".into(), |nearest| format!("Did you mean {nearest}?"));
            report.warn("variables", format!("{name} is not a setting, and is ignored"), &cure);
        }
    }
}

async fn check_snippet_sandbox(report: &mut Report) -> Result<()> {
    let session = Runtime::new(RuntimeConfig::default())?.session(SessionConfig::default().without_browser())?;
    match session.execute(Call::new("return z.number().parse(6 * 7)")).await.error() {
        None => report.ok("snippet sandbox", "ran a snippet"),
        Some(error) => report.fault(
            "snippet sandbox",
            error,
            "Lift any limit on address space (ulimit -v), or build wasmwright again on this machine.",
        ),
    }
    Ok(())
}

fn check_tenants(report: &mut Report, given: &Given<'_>, defaults: &Settings) {
    let counted = given.load::<ServeOptions>().and_then(|options| {
        options.tenants.map(|path| serve::check_files(&path, &given.load()?, defaults)).transpose()
    });
    match counted {
        Ok(None) => {}
        Ok(Some(count)) => report.ok("serving", format!("the tenants file is valid, and lists {count}")),
        Err(error) => report.fault("serving", format!("{error:#}"), "Correct that; `serve` would refuse to start."),
    }
}

/// Returns whether a launch is worth trying.
fn check_launch_options(report: &mut Report, launch: &LaunchOptions) -> bool {
    match browser::find_executable(launch) {
        Ok(path) => report.ok("browser program", path.display()),
        Err(failure) => {
            let cure =
                "Install Chromium or run `wasmwright install-browser`. CHROME_PATH, if set, must name a browser.";
            report.fault("browser program", failure.message, cure);
            return false;
        }
    }
    if launch.headed && !os::has_display() {
        report.fault("display", "--headed needs one, and DISPLAY is not set", "Drop --headed, or use xvfb-run.");
        return false;
    }
    const PART: &str = "Chromium's sandbox";
    match launch.why_unsandboxed() {
        Some(reason) => {
            report.warn(PART, format!("off, since {reason}"), "Run as an ordinary user, without --no-sandbox.");
        }
        None if launch.no_sandbox == NoSandbox::IfNeeded => {
            report.warn(PART, "on only if it can start, since CI is set", "Pass --no-sandbox=false to insist on it.");
        }
        None => report.ok(PART, "on"),
    }
    true
}

#[derive(Default)]
struct Report {
    has_fault: bool,
}

impl Report {
    fn ok(&self, part: &str, finding: impl Display) {
        print_line(GREEN, "ok", format!("{part}: {finding}"));
    }

    fn warn(&self, part: &str, finding: impl Display, cure: &str) {
        print_line(YELLOW, "warn", format!("{part}: {finding}\n{cure}"));
    }

    fn fault(&mut self, part: &str, finding: impl Display, cure: &str) {
        self.has_fault = true;
        print_line(RED, "FAULT", format!("{part}: {finding}\n{cure}"));
    }

    fn status(&self) -> ExitCode {
        if self.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

fn print_line(style: Style, verdict: &str, text: String) {
    let text = printable(&text).replace('\n', "\n      ");
    // The exit status still tells a caller that does not read.
    let _ = writeln!(anstream::stdout(), "{style}{verdict:5}{style:#} {text}");
}
