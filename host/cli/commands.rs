//! The commands, and which options each takes.
//!
//! This tree gives clap the syntax and the help. The values are read by `flags::Flags`, which adds variables.

use std::path::PathBuf;

use clap::{Args, Command, Subcommand, ValueHint};

use super::bench::BenchOptions;
use super::install::{BrowserOptions, SkillOptions};
use super::logging::LogOptions;
use super::named::{Action, BACKGROUND_COMMAND, IdleOptions, NameOptions};
use super::run::OutputOptions;
use super::snippet::Sources;
use crate::options::settings::Settings;
use crate::options::store::StoreOptions;
use crate::serve::{HttpOptions, ServeOptions};

const VARIABLES: &str = "\
Each flag is also a variable: --timeout-ms is WASMWRIGHT_TIMEOUT_MS. A flag wins over its variable, and a blank \
variable is unset. CHROME_PATH names the browser. Stagehand's variables choose a model (STAGEHAND_MODEL_NAME and its \
provider's key) or Browserbase (BROWSERBASE_API_KEY).";

const EXAMPLES: &str = "\
Examples:
  wasmwright run -e 'await page.goto(\"https://example.com\"); return page.title()'
  wasmwright run log-in.js read-orders.js | jq .value
  wasmwright run --session shop -e 'return page.url()'
  wasmwright --allow-host '*.example.com' --files-dir ./out
  wasmwright serve --listen 127.0.0.1:8931 --tenants tenants.toml";

#[derive(Subcommand)]
pub(super) enum Job {
    /// Serve MCP on standard input and output (the default)
    Mcp,
    /// Run snippets in order in one session, until the first failure
    Run(Sources),
    /// List the named sessions, or close or delete one
    Sessions {
        #[command(subcommand)]
        action: Option<Action>,
    },
    #[command(name = BACKGROUND_COMMAND, hide = true)]
    KeepSession,
    /// Serve MCP over HTTP, with a session for each tenant
    Serve,
    /// Serve one private tenant on a free loopback port, until standard input closes
    Lease,
    /// Make a bearer token and its SHA-256 digest
    Token,
    /// Check the configuration, sandbox and browser, and say how to mend each fault
    Doctor,
    /// Download Chrome for Testing into your cache folder, and launch it from now on
    InstallBrowser,
    /// Write the skill that teaches a coding agent to use Wasmwright
    InstallSkill {
        /// Folders of skills, such as a project's .claude/skills. With none, ~/.claude/skills and ~/.agents/skills
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folders: Vec<PathBuf>,
    },
    /// Run one snippet many times, and report its time, fuel and memory
    Bench {
        /// The snippet; - is standard input
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub(super) fn definition() -> Command {
    let root = Command::new(env!("CARGO_PKG_NAME")).args_override_self(true).max_term_width(120);
    let root = with_settings(with_name(Job::augment_subcommands(root)))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(format!("{VARIABLES}\n\n{EXAMPLES}"));
    // Deferred, since a client waits for this at every start.
    root.mut_subcommands(|command| command.defer(with_own_options))
}

fn with_own_options(command: Command) -> Command {
    match command.get_name() {
        "mcp" => with_settings(with_name(command)),
        "run" | BACKGROUND_COMMAND => with_settings(with_name(with::<OutputOptions>(command))),
        "sessions" => with::<StoreOptions>(with::<OutputOptions>(command)).mut_subcommands(with::<StoreOptions>),
        "serve" | "doctor" => with_settings(with::<StoreOptions>(with::<HttpOptions>(with::<ServeOptions>(command)))),
        "lease" => with_settings(with::<HttpOptions>(command)),
        "bench" => with_settings(with::<OutputOptions>(with::<BenchOptions>(command))),
        "token" => with::<OutputOptions>(command),
        "install-browser" => with::<BrowserOptions>(command),
        "install-skill" => with::<SkillOptions>(command),
        _ => command,
    }
}

fn with_name(command: Command) -> Command {
    with::<IdleOptions>(with::<StoreOptions>(with::<NameOptions>(command)))
}

fn with_settings(command: Command) -> Command {
    with::<Settings>(with::<LogOptions>(command)).after_help(VARIABLES)
}

/// Adds the flags of `T`, but not its rustdoc, which clap would take for the command's own description.
fn with<T: Args>(command: Command) -> Command {
    command.args(T::augment_args(Command::new("")).get_arguments().cloned())
}
