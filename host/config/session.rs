//! The builder for one session's limits, browser, network policy and model.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{
    DEFAULT_BROWSER_DISK_MB, DEFAULT_BROWSER_MEMORY_MB, DEFAULT_BROWSERBASE_TIMEOUT, DEFAULT_FUEL,
    DEFAULT_HANG_TIMEOUT, DEFAULT_MAX_VALUE_BYTES, DEFAULT_MEMORY_MB, DEFAULT_TIMEOUT, Functions,
};
use crate::browser::{NoSandbox, remote};
use crate::{Error, Secret, Store, ai};

/// What becomes of a PNG or JPEG in a snippet's returned value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageValues {
    /// It stays in the value, as `{"type": "bytes", "encoding": "base64", "data": ...}`.
    #[default]
    Bytes,
    /// It moves to [`Outcome::images`](crate::Outcome::images), and leaves `{"type": "image", "index": n}` behind.
    Show,
}

/// Whether loopback, private and link-local addresses are within reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PrivateNetwork {
    /// Only those named exactly by [`SessionConfig::allow_host`] are.
    #[default]
    Deny,
    /// They are, like any other.
    Allow,
}

/// What to do about host lists on a remote browser, whose traffic does not pass through this process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemotePolicy {
    /// Refuse the configuration.
    #[default]
    Strict,
    /// Enforce them by request interception, which misses WebSockets.
    BestEffort,
}

#[derive(Clone, Default)]
pub(super) enum BrowserChoice {
    #[default]
    Launch,
    CdpUrl(String),
    Remote(remote::Options),
    None,
}

#[derive(Clone)]
pub(super) enum StorageSource {
    File(PathBuf),
    Json(String),
}

/// The settings of a [`Session`](crate::Session). Each is named after its command-line flag.
///
/// The methods never fail: [`Runtime::session`](crate::Runtime::session) checks the whole, and so does
/// [`validate`](Self::validate).
///
/// ```
/// use std::time::Duration;
/// use wasmwright::SessionConfig;
///
/// let config = SessionConfig::default().timeout(Duration::from_secs(20)).allow_host("*.example.com");
/// assert!(config.validate().is_ok());
/// assert!(config.memory_mb(0).validate().is_err());
/// ```
#[derive(Clone)]
#[must_use]
pub struct SessionConfig {
    pub(super) name: String,
    pub(super) timeout: Duration,
    pub(super) job_timeout: Option<Duration>,
    pub(super) hang_timeout: Duration,
    pub(super) fuel: u64,
    pub(super) job_fuel: Option<u64>,
    pub(super) memory_mb: u32,
    pub(super) max_value_bytes: usize,
    pub(super) image_values: ImageValues,
    pub(super) browser: BrowserChoice,
    pub(super) browserbase_region: Option<String>,
    pub(super) browserbase_timeout: Duration,
    pub(super) chrome_path: Option<PathBuf>,
    pub(super) headed: bool,
    pub(super) no_sandbox: NoSandbox,
    pub(super) viewport: Option<(u32, u32)>,
    pub(super) device: Option<String>,
    pub(super) locale: Option<String>,
    pub(super) timezone: Option<String>,
    pub(super) user_agent: Option<String>,
    pub(super) browser_args: Vec<String>,
    pub(super) browser_memory_mb: u32,
    pub(super) browser_disk_mb: u32,
    pub(super) storage_state: Option<StorageSource>,
    pub(super) user_data_dir: Option<PathBuf>,
    pub(super) strict_selectors: bool,
    pub(super) allowed_hosts: Vec<String>,
    pub(super) blocked_hosts: Vec<String>,
    pub(super) private_network: PrivateNetwork,
    pub(super) proxy: Option<String>,
    pub(super) follows_proxy_variables: bool,
    pub(super) ignore_https_errors: bool,
    pub(super) remote_policy: RemotePolicy,
    pub(super) files_dir: Option<PathBuf>,
    pub(super) models: ai::Options,
    pub(super) model: Option<(String, Option<String>)>,
    pub(super) model_base_url: Option<String>,
    pub(super) trace_dir: Option<PathBuf>,
    pub(super) store: Option<(Store, String)>,
    pub(super) keeps_login_on_close: bool,
    pub(super) secrets: Vec<String>,
    pub(super) named_secrets: Vec<(String, Secret)>,
    pub(super) functions: Functions,
}

impl Default for SessionConfig {
    fn default() -> Self {
        Self {
            name: String::new(),
            timeout: DEFAULT_TIMEOUT,
            job_timeout: None,
            hang_timeout: DEFAULT_HANG_TIMEOUT,
            fuel: DEFAULT_FUEL,
            job_fuel: None,
            memory_mb: DEFAULT_MEMORY_MB,
            max_value_bytes: DEFAULT_MAX_VALUE_BYTES,
            image_values: ImageValues::default(),
            browser: BrowserChoice::default(),
            browserbase_region: None,
            browserbase_timeout: DEFAULT_BROWSERBASE_TIMEOUT,
            chrome_path: None,
            headed: false,
            no_sandbox: NoSandbox::OnlyAsRoot,
            viewport: None,
            device: None,
            locale: None,
            timezone: None,
            user_agent: None,
            browser_args: Vec::new(),
            browser_memory_mb: DEFAULT_BROWSER_MEMORY_MB,
            browser_disk_mb: DEFAULT_BROWSER_DISK_MB,
            storage_state: None,
            user_data_dir: None,
            strict_selectors: false,
            allowed_hosts: Vec::new(),
            blocked_hosts: Vec::new(),
            private_network: PrivateNetwork::default(),
            proxy: None,
            follows_proxy_variables: false,
            ignore_https_errors: false,
            remote_policy: RemotePolicy::default(),
            files_dir: None,
            models: ai::Options::default(),
            model: None,
            model_base_url: None,
            trace_dir: None,
            store: None,
            keeps_login_on_close: false,
            secrets: Vec::new(),
            named_secrets: Vec::new(),
            functions: Functions::default(),
        }
    }
}

/// Shows only the settings that cannot hold a credential.
impl fmt::Debug for SessionConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SessionConfig")
            .field("name", &self.name)
            .field("timeout", &self.timeout)
            .field("fuel", &self.fuel)
            .field("memory_mb", &self.memory_mb)
            .field("max_value_bytes", &self.max_value_bytes)
            .field("allowed_hosts", &self.allowed_hosts)
            .field("blocked_hosts", &self.blocked_hosts)
            .field("private_network", &self.private_network)
            .field("files_dir", &self.files_dir)
            .field("trace_dir", &self.trace_dir)
            .finish_non_exhaustive()
    }
}

impl SessionConfig {
    /// The defaults, with Stagehand's variables (`STAGEHAND_*`, `BROWSERBASE_*`, the providers' keys) and
    /// `CHROME_PATH` applied. Nothing else in the library reads them.
    pub fn from_env() -> Result<Self, Error> {
        let lookup = |name: &str| std::env::var(name).ok();
        let remote = remote::Options::from_lookup(lookup).map_err(|message| Error::config("environment", message))?;
        let models = ai::Options::from_lookup(lookup).map_err(|message| Error::config("environment", message))?;
        let chrome_path = lookup("CHROME_PATH").filter(|path| !path.trim().is_empty()).map(|path| path.trim().into());
        let browser = remote.map(BrowserChoice::Remote).unwrap_or_default();
        Ok(Self { browser, models, chrome_path, ..Self::default() })
    }

    /// Checks every setting, and opens the files and folders that they name, without starting anything.
    pub fn validate(&self) -> Result<(), Error> {
        self.job_limits(self.resolve()?.limits).map(drop)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn rents_browser(&self) -> bool {
        matches!(self.browser, BrowserChoice::Remote(remote::Options::Browserbase(_)))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_store(&self) -> bool {
        self.store.is_some()
    }

    /// Names the session in tracing spans and traces.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The wall clock for each snippet, 50 s by default. Queueing and the browser's start come before it.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The wall clock for a snippet in the [background](crate::Call::background). By default it is the same.
    pub fn job_timeout(self, job_timeout: Duration) -> Self {
        Self { job_timeout: Some(job_timeout), ..self }
    }

    /// How long a page that a call needs may be silent before its script is stopped, 20 s by default.
    pub fn hang_timeout(self, hang_timeout: Duration) -> Self {
        Self { hang_timeout, ..self }
    }

    /// The work that each snippet may do. The default, 60 billion, is about ten seconds of computing.
    ///
    /// A job gets the default once for each `timeout` in its `job_timeout`. A figure given here holds for jobs too.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel, job_fuel: Some(fuel), ..self }
    }

    /// Each snippet's memory in MiB, 128 by default.
    pub fn memory_mb(self, memory_mb: u32) -> Self {
        Self { memory_mb, ..self }
    }

    /// The size of JSON above which a returned value is truncated, 262,144 by default.
    pub fn max_value_bytes(self, max_value_bytes: usize) -> Self {
        Self { max_value_bytes, ..self }
    }

    /// Whether an image in a returned value stays there as bytes, which is the default, or is shown.
    pub fn image_values(self, image_values: ImageValues) -> Self {
        Self { image_values, ..self }
    }

    /// Gives snippets no browser, for pure computing.
    pub fn without_browser(self) -> Self {
        Self { browser: BrowserChoice::None, ..self }
    }

    /// Attaches to a running browser at this `ws`, `wss` or `http` URL, instead of launching one.
    pub fn cdp_url(self, url: impl Into<String>) -> Self {
        Self { browser: BrowserChoice::CdpUrl(url.into()), ..self }
    }

    /// Uses a Browserbase browser instead of launching one.
    pub fn browserbase(self, api_key: impl Into<String>, project_id: Option<&str>) -> Self {
        let options = remote::Options::browserbase(api_key.into(), project_id.map(str::to_owned));
        Self { browser: BrowserChoice::Remote(options), ..self }
    }

    /// Where Browserbase runs the browser, such as `eu-central-1`. By default Browserbase chooses.
    pub fn browserbase_region(self, region: impl Into<String>) -> Self {
        Self { browserbase_region: Some(region.into()), ..self }
    }

    /// How long Browserbase lets a session last, from a minute to six hours, which is the default.
    pub fn browserbase_timeout(self, browserbase_timeout: Duration) -> Self {
        Self { browserbase_timeout, ..self }
    }

    /// The Chromium or Chrome to launch. By default it is looked for on `PATH`.
    pub fn chrome_path(self, path: impl Into<PathBuf>) -> Self {
        Self { chrome_path: Some(path.into()), ..self }
    }

    /// Shows the browser's window.
    pub fn headed(self, headed: bool) -> Self {
        Self { headed, ..self }
    }

    /// Turns off Chromium's own sandbox. As root it is off in any case, since Chromium would not start.
    pub fn no_sandbox(self, no_sandbox: bool) -> Self {
        Self { no_sandbox: if no_sandbox { NoSandbox::Always } else { NoSandbox::OnlyAsRoot }, ..self }
    }

    /// Does without Chromium's own sandbox only if that cannot start.
    #[cfg(feature = "cli")]
    pub(crate) fn no_sandbox_if_needed(self) -> Self {
        Self { no_sandbox: NoSandbox::IfNeeded, ..self }
    }

    /// The size of new tabs in CSS pixels, 1280 by 800 by default. An attached browser has no default.
    pub fn viewport(self, width: u32, height: u32) -> Self {
        Self { viewport: Some((width, height)), ..self }
    }

    /// Makes the first context one of Playwright's devices, such as `Pixel 7`.
    ///
    /// [`viewport`](Self::viewport) and [`user_agent`](Self::user_agent) replace the device's own.
    pub fn device(self, name: impl Into<String>) -> Self {
        Self { device: Some(name.into()), ..self }
    }

    /// The first context's language and formats, such as `de-DE`.
    pub fn locale(self, locale: impl Into<String>) -> Self {
        Self { locale: Some(locale.into()), ..self }
    }

    /// The first context's time zone, such as `Europe/Oslo`.
    pub fn timezone(self, timezone: impl Into<String>) -> Self {
        Self { timezone: Some(timezone.into()), ..self }
    }

    /// The first context's user agent.
    pub fn user_agent(self, user_agent: impl Into<String>) -> Self {
        Self { user_agent: Some(user_agent.into()), ..self }
    }

    /// Adds an argument, such as `--lang=de`, to the launched browser's command line.
    ///
    /// One that would change its proxy, its name resolution or its profile is refused.
    pub fn browser_arg(mut self, argument: impl Into<String>) -> Self {
        self.browser_args.push(argument.into());
        self
    }

    /// The memory in MiB past which a launched browser is ended and replaced, 4,096 by default.
    pub fn browser_memory_mb(self, browser_memory_mb: u32) -> Self {
        Self { browser_memory_mb, ..self }
    }

    /// The size of profile in MiB past which a launched browser is ended and replaced, 4,096 by default.
    pub fn browser_disk_mb(self, browser_disk_mb: u32) -> Self {
        Self { browser_disk_mb, ..self }
    }

    /// Starts the session, or a new profile, with the cookies and storage of this Playwright storage-state file.
    pub fn storage_state(self, file: impl Into<PathBuf>) -> Self {
        Self { storage_state: Some(StorageSource::File(file.into())), ..self }
    }

    /// As [`storage_state`](Self::storage_state), from the JSON text itself.
    pub fn storage_state_json(self, json: impl Into<String>) -> Self {
        Self { storage_state: Some(StorageSource::Json(json.into())), ..self }
    }

    /// Keeps the launched browser's profile in this folder, instead of a temporary one.
    pub fn user_data_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { user_data_dir: Some(folder.into()), ..self }
    }

    /// Makes `page.locator(string)` fail on several matches, as Playwright does, instead of taking the first.
    pub fn strict_selectors(self, strict_selectors: bool) -> Self {
        Self { strict_selectors, ..self }
    }

    /// Allows a name, `*.name` or address. Once one is given, every other host is refused.
    pub fn allow_host(mut self, rule: impl Into<String>) -> Self {
        self.allowed_hosts.push(rule.into());
        self
    }

    /// Refuses a name, `*.name` or address, even an allowed one.
    pub fn block_host(mut self, rule: impl Into<String>) -> Self {
        self.blocked_hosts.push(rule.into());
        self
    }

    /// Whether loopback, private and link-local addresses are within reach. By default they are not.
    pub fn private_network(self, private_network: PrivateNetwork) -> Self {
        Self { private_network, ..self }
    }

    /// Sends what the policy allows through this HTTP or SOCKS5 proxy. `HTTP_PROXY` and its kin are not read.
    pub fn proxy(self, url: impl Into<String>) -> Self {
        Self { proxy: Some(url.into()), ..self }
    }

    /// Applies `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, for a session that works for the machine's user.
    #[cfg(feature = "cli")]
    pub(crate) fn follow_proxy_variables(self, follows_proxy_variables: bool) -> Self {
        Self { follows_proxy_variables, ..self }
    }

    /// Accepts any TLS certificate, such as a self-signed one, in pages, `page.request` and `route.fetch`.
    pub fn ignore_https_errors(self, ignore_https_errors: bool) -> Self {
        Self { ignore_https_errors, ..self }
    }

    /// Whether host lists may be combined with a remote browser.
    pub fn remote_policy(self, remote_policy: RemotePolicy) -> Self {
        Self { remote_policy, ..self }
    }

    /// The only folder that a snippet's `files` and `path` options may read or write. By default there is none.
    pub fn files_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { files_dir: Some(folder.into()), ..self }
    }

    /// The model behind `stagehand.act`, `observe` and `extract`, as `provider/model`.
    pub fn model(self, name: impl Into<String>, api_key: Option<&str>) -> Self {
        Self { model: Some((name.into(), api_key.map(str::to_owned))), ..self }
    }

    /// Another endpoint for the configured model.
    pub fn model_base_url(self, url: impl Into<String>) -> Self {
        Self { model_base_url: Some(url.into()), ..self }
    }

    /// Lets a snippet name another model, or bring its own key and headers.
    pub fn snippet_models(mut self, allowed: bool) -> Self {
        self.models.snippet_models = allowed;
        self
    }

    /// Lets a failed `stagehand.act` ask the model for a new selector, once.
    pub fn self_heal(mut self, enabled: bool) -> Self {
        self.models.self_heal = enabled;
        self
    }

    /// Records each call in a new folder under this one, with an HTML report.
    pub fn trace_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { trace_dir: Some(folder.into()), ..self }
    }

    /// Keeps `state`, settings and the login in `store`, and goes on from what it holds under this name.
    ///
    /// A name has 1 to 100 ASCII letters, digits, dots, dashes and underscores, and begins with a letter or digit.
    pub fn session_store(self, store: Store, name: impl Into<String>) -> Self {
        Self { store: Some((store, name.into())), ..self }
    }

    /// Makes `context.close()` leave the recorded login, as a named session's does.
    #[cfg(feature = "cli")]
    pub(crate) fn keep_login_on_close(self) -> Self {
        Self { keeps_login_on_close: true, ..self }
    }

    /// Keeps a text of 8 or more characters out of results and traces, as the configured keys are.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Gives snippets an async function of this name.
    ///
    /// A single argument is deserialized as `Argument`, several as a tuple, and none as `()` or `None`.
    /// An `Err` is thrown in the snippet, with its text. The future is dropped if the call ends first.
    ///
    /// ```
    /// # use wasmwright::{Call, Runtime, RuntimeConfig, SessionConfig};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let config = SessionConfig::default()
    ///     .without_browser()
    ///     .function("divide", |(a, b): (i64, i64)| async move { a.checked_div(b).ok_or("cannot divide by zero") });
    /// let session = Runtime::new(RuntimeConfig::default())?.session(config)?;
    /// assert_eq!(session.execute(Call::new("return await divide(6, 3)")).await.value_as::<i64>()?, 2);
    /// # Ok(()) }
    /// ```
    pub fn function<Argument, Answer, Reason, Pending>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(Argument) -> Pending + Send + Sync + 'static,
    ) -> Self
    where
        Argument: DeserializeOwned,
        Answer: Serialize + 'static,
        Reason: fmt::Display + 'static,
        Pending: Future<Output = Result<Answer, Reason>> + Send + 'static,
    {
        self.functions.insert(name.into(), function);
        self
    }
}
