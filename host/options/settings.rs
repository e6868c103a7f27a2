//! The settings of a session: the one definition behind flags, variables and the tenants file.
//!
//! An unset field leaves the library's default in force. Values that can hold a secret are plain strings here,
//! so that clap never echoes one in an error.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum, ValueHint};

use super::flags::{Switch, positive, variable};
use super::secrets_file;
use crate::{Error, ImageValues, PrivateNetwork, RemotePolicy, Secret, SessionConfig, config};

const LIMITS: &str = "Limits";
const BROWSER: &str = "Browser";
const POLICY: &str = "Network and files";
const RESULTS: &str = "Results";
const MODELS: &str = "Models";

const LOCAL_JOB_TIMEOUT_MS: u64 = 30 * 60 * 1_000;

#[derive(Args, Clone, Default, PartialEq)]
pub(crate) struct Settings {
    #[arg(long, value_name = "MS", value_parser = positive::<u64>, help_heading = LIMITS)]
    #[arg(help = with_default("Wall clock for one snippet", config::DEFAULT_TIMEOUT.as_millis()))]
    timeout_ms: Option<u64>,
    /// Wall clock for a snippet in the background [default: 30 minutes over stdio without --timeout-ms, else that]
    #[arg(long, value_name = "MS", value_parser = positive::<u64>, help_heading = LIMITS)]
    job_timeout_ms: Option<u64>,
    #[arg(long, value_name = "MS", value_parser = positive::<u64>, help_heading = LIMITS)]
    #[arg(help = with_default("Stop the script of a page that is silent this long", config::DEFAULT_HANG_TIMEOUT.as_millis()))]
    hang_timeout_ms: Option<u64>,
    #[arg(long, value_name = "UNITS", value_parser = positive::<u64>, help_heading = LIMITS)]
    #[arg(help = with_default("Computing that one snippet may do", config::DEFAULT_FUEL))]
    fuel: Option<u64>,
    #[arg(long, value_name = "MIB", value_parser = positive::<u32>, help_heading = LIMITS)]
    #[arg(help = with_default("Memory for one snippet", config::DEFAULT_MEMORY_MB))]
    memory_mb: Option<u32>,
    #[arg(long, value_name = "MIB", value_parser = positive::<u32>, help_heading = LIMITS)]
    #[arg(help = with_default("Replace a launched browser that uses more memory", config::DEFAULT_BROWSER_MEMORY_MB))]
    browser_memory_mb: Option<u32>,
    #[arg(long, value_name = "MIB", value_parser = positive::<u32>, help_heading = LIMITS)]
    #[arg(help = with_default("Replace a launched browser that stores more", config::DEFAULT_BROWSER_DISK_MB))]
    browser_disk_mb: Option<u32>,
    #[arg(long, value_name = "BYTES", value_parser = positive::<usize>, help_heading = LIMITS)]
    #[arg(help = with_default("Truncate a larger returned value", config::DEFAULT_MAX_VALUE_BYTES))]
    max_value_bytes: Option<usize>,

    /// Show the browser's window
    #[arg(long, switch = (), help_heading = BROWSER)]
    pub(crate) headed: Option<bool>,
    #[arg(long, value_name = "WxH", value_parser = viewport, help_heading = BROWSER)]
    #[arg(help = with_default("Size of a page", format!("{}x{}", config::DEFAULT_VIEWPORT.0, config::DEFAULT_VIEWPORT.1)))]
    viewport: Option<(u32, u32)>,
    /// Be one of Playwright's devices, such as "Pixel 7"
    #[arg(long, value_name = "NAME", help_heading = BROWSER)]
    device: Option<String>,
    /// Language and formats of pages, such as de-DE
    #[arg(long, value_name = "TAG", help_heading = BROWSER)]
    locale: Option<String>,
    /// Time zone of pages, such as Europe/Oslo
    #[arg(long, value_name = "ZONE", help_heading = BROWSER)]
    timezone: Option<String>,
    /// User agent of pages and of page.request
    #[arg(long, value_name = "TEXT", help_heading = BROWSER)]
    user_agent: Option<String>,
    /// Pass a switch to Chromium; repeatable
    #[arg(long, value_name = "SWITCH", allow_hyphen_values = true, help_heading = BROWSER)]
    pub(crate) browser_arg: Vec<String>,
    /// Turn off Chromium's own sandbox. Implied for root, and under CI if it cannot start, except when serving over HTTP
    #[arg(long, switch = (), help_heading = BROWSER)]
    pub(crate) no_sandbox: Option<bool>,
    /// Start with the cookies and storage in this Playwright storage-state file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = BROWSER)]
    pub(crate) storage_state: Option<PathBuf>,
    /// Keep the browser's profile in this folder instead of a temporary one
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = BROWSER)]
    pub(crate) user_data_dir: Option<PathBuf>,
    /// Attach to a running browser (ws, wss or http) instead of launching one
    #[arg(long, value_name = "URL", help_heading = BROWSER)]
    pub(crate) cdp_url: Option<String>,
    /// Where Browserbase runs the browser, such as eu-central-1
    #[arg(long, value_name = "REGION", help_heading = BROWSER)]
    browserbase_region: Option<String>,
    #[arg(long, value_name = "MS", value_parser = positive::<u64>, help_heading = BROWSER)]
    #[arg(help = with_default("How long a Browserbase session may last", config::DEFAULT_BROWSERBASE_TIMEOUT.as_millis()))]
    browserbase_timeout_ms: Option<u64>,
    /// Make page.locator() fail when several elements match, as Playwright does
    #[arg(long, switch = (), help_heading = BROWSER)]
    strict_selectors: Option<bool>,

    /// Reach only these hosts: names, *.name or addresses; repeatable
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = POLICY)]
    allow_host: Vec<String>,
    /// Never reach these hosts, even if allowed; repeatable
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = POLICY)]
    pub(crate) block_host: Vec<String>,
    /// Loopback, private and link-local addresses [default: deny for serve and lease, else allow]
    #[arg(long, value_name = "RULE", ignore_case = true, help_heading = POLICY)]
    private_network: Option<Access>,
    /// Send allowed traffic through this HTTP or SOCKS5 proxy, or `direct`. It wins over HTTP_PROXY and its kin
    #[arg(long, value_name = "URL", help_heading = POLICY)]
    proxy: Option<String>,
    /// Accept any TLS certificate, such as a dev server's self-signed one
    #[arg(long, switch = (), help_heading = POLICY)]
    ignore_https_errors: Option<bool>,
    /// Whether a remote browser may have host lists, which there miss WebSockets [default: strict]
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = POLICY)]
    remote_policy: Option<Enforcement>,
    /// The only folder that a snippet's path options may read or write
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = POLICY)]
    pub(crate) files_dir: Option<PathBuf>,
    /// Passwords that snippets can use by name without being told them
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = POLICY)]
    pub(crate) secrets: Option<PathBuf>,

    /// Over MCP, show a returned PNG or JPEG as an image, or leave it in the value [default: show]
    #[arg(long, value_name = "FORM", ignore_case = true, help_heading = RESULTS)]
    image_values: Option<ImageForm>,
    /// Leave out the output schema and structuredContent, for clients that would otherwise hide images
    #[arg(long, switch = (), help_heading = RESULTS)]
    no_structured_content: Option<bool>,
    /// Record each call in this folder, with an HTML report
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = RESULTS)]
    pub(crate) trace_dir: Option<PathBuf>,

    /// Another endpoint for the model in STAGEHAND_MODEL_NAME
    #[arg(long, value_name = "URL", help_heading = MODELS)]
    model_base_url: Option<String>,
    /// Let a snippet name another model, or bring its own key and headers
    #[arg(long, switch = (), help_heading = MODELS)]
    snippet_models: Option<bool>,
    /// Let a failed stagehand.act ask the model for a new selector, once
    #[arg(long, switch = (), help_heading = MODELS)]
    self_heal: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Access {
    Allow,
    Deny,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Enforcement {
    Strict,
    BestEffort,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ImageForm {
    Show,
    Bytes,
}

/// Who a session works for, which decides the defaults that differ between commands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// The user's own MCP client.
    LocalClient,
    /// The user, at a terminal or in a script.
    CommandLine,
    /// A caller over HTTP, who is not trusted with this machine's network.
    Tenant,
}

impl Settings {
    pub(crate) fn structured_content(&self) -> bool {
        self.no_structured_content != Some(true)
    }

    fn named_secrets(&self) -> Result<Vec<(String, Secret)>, Error> {
        let load = |file| secrets_file::load(file, self.files_dir.as_deref());
        self.secrets
            .as_deref()
            .map_or(Ok(Vec::new()), load)
            .map_err(|cause| Error::config("secrets", format!("{cause:#}")))
    }

    /// These settings on top of Stagehand's variables. Opening a session validates the result.
    pub(crate) fn session_config(&self, audience: Audience) -> Result<SessionConfig> {
        let is_local = audience != Audience::Tenant;
        let private_network = match (self.private_network, is_local) {
            (Some(Access::Allow), _) | (None, true) => PrivateNetwork::Allow,
            (Some(Access::Deny), _) | (None, false) => PrivateNetwork::Deny,
        };
        let shows_images = audience != Audience::CommandLine && self.image_values != Some(ImageForm::Bytes);
        let best_effort = self.remote_policy == Some(Enforcement::BestEffort);

        let mut config = SessionConfig::from_env()?
            .private_network(private_network)
            .follow_proxy_variables(is_local)
            .image_values(if shows_images { ImageValues::Show } else { ImageValues::Bytes })
            .remote_policy(if best_effort { RemotePolicy::BestEffort } else { RemotePolicy::Strict });

        if is_local && variable("CI")?.is_some() {
            config = config.no_sandbox_if_needed();
        }
        config = apply(config, self.no_sandbox, SessionConfig::no_sandbox);
        config = apply(config, self.timeout_ms.map(Duration::from_millis), SessionConfig::timeout);
        // A limit that an operator set, or that tenants are held to, is never lengthened unasked.
        let has_long_jobs = audience == Audience::LocalClient && self.timeout_ms.is_none();
        let job_timeout_ms = self.job_timeout_ms.or(has_long_jobs.then_some(LOCAL_JOB_TIMEOUT_MS));
        config = apply(config, job_timeout_ms.map(Duration::from_millis), SessionConfig::job_timeout);
        config = apply(config, self.hang_timeout_ms.map(Duration::from_millis), SessionConfig::hang_timeout);
        config = apply(config, self.fuel, SessionConfig::fuel);
        config = apply(config, self.memory_mb, SessionConfig::memory_mb);
        config = apply(config, self.browser_memory_mb, SessionConfig::browser_memory_mb);
        config = apply(config, self.browser_disk_mb, SessionConfig::browser_disk_mb);
        config = apply(config, self.max_value_bytes, SessionConfig::max_value_bytes);
        config = apply(config, self.headed, SessionConfig::headed);
        config = apply(config, self.viewport, |config, (width, height)| config.viewport(width, height));
        config = apply(config, self.device.clone(), SessionConfig::device);
        config = apply(config, self.locale.clone(), SessionConfig::locale);
        config = apply(config, self.timezone.clone(), SessionConfig::timezone);
        config = apply(config, self.user_agent.clone(), SessionConfig::user_agent);
        config = apply(config, self.browser_arg.clone(), SessionConfig::browser_arg);
        config = apply(config, self.storage_state.clone(), SessionConfig::storage_state);
        config = apply(config, self.user_data_dir.clone(), SessionConfig::user_data_dir);
        config = apply(config, self.cdp_url.clone(), SessionConfig::cdp_url);
        config = apply(config, self.browserbase_region.clone(), SessionConfig::browserbase_region);
        config =
            apply(config, self.browserbase_timeout_ms.map(Duration::from_millis), SessionConfig::browserbase_timeout);
        config = apply(config, self.strict_selectors, SessionConfig::strict_selectors);
        config = apply(config, hosts("allow-host", &self.allow_host)?, SessionConfig::allow_host);
        config = apply(config, hosts("block-host", &self.block_host)?, SessionConfig::block_host);
        config = apply(config, self.proxy.clone(), SessionConfig::proxy);
        config = apply(config, self.ignore_https_errors, SessionConfig::ignore_https_errors);
        config = apply(config, self.files_dir.clone(), SessionConfig::files_dir);
        config = apply(config, self.named_secrets()?, |config, (name, secret)| config.named_secret(name, secret));
        config = apply(config, self.trace_dir.clone(), SessionConfig::trace_dir);
        config = apply(config, self.model_base_url.clone(), SessionConfig::model_base_url);
        config = apply(config, self.snippet_models, SessionConfig::snippet_models);
        Ok(apply(config, self.self_heal, SessionConfig::self_heal))
    }
}

/// Calls `setter` with each value that was given.
fn apply<T>(
    config: SessionConfig,
    values: impl IntoIterator<Item = T>,
    setter: impl Fn(SessionConfig, T) -> SessionConfig,
) -> SessionConfig {
    values.into_iter().fold(config, setter)
}

/// Forgives spaces and a trailing comma, but not a list of nothing: an empty allow list would allow everything.
fn hosts<'a>(setting: &str, list: &'a [String]) -> Result<Vec<&'a str>> {
    let hosts: Vec<&str> = list.iter().map(|host| host.trim()).filter(|host| !host.is_empty()).collect();
    if hosts.is_empty() && !list.is_empty() { Err(anyhow!("{setting}: the list names no host")) } else { Ok(hosts) }
}

pub(crate) fn with_default(help: &str, default: impl std::fmt::Display) -> String {
    format!("{help} [default: {default}]")
}

fn viewport(text: &str) -> Result<(u32, u32), &'static str> {
    let size = text.split_once(['x', 'X', '×', ',']).map(|(width, height)| (positive(width), positive(height)));
    match size {
        Some((Ok(width), Ok(height))) => Ok((width, height)),
        _ => Err("expected a width and height in pixels, such as 1280x800"),
    }
}
