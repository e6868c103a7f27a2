//! Checks a [`SessionConfig`] and turns it into what each layer takes.
//!
//! Invariant: an error names the setting, and never quotes one that may hold a credential.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::session::{BrowserChoice, StorageSource};
use super::switches::Switches;
use super::{
    DEFAULT_BROWSERBASE_TIMEOUT, DEFAULT_VIEWPORT, Functions, ImageValues, PrivateNetwork, RemotePolicy, SessionConfig,
    check_variable_name,
};
use crate::browser::{self, ContextOptions, Dimensions, StorageState, remote};
use crate::files::FilesDir;
use crate::secrets::{MIN_SECRET_CHARS, Secrets};
use crate::vault::Vault;
use crate::{Error, Store, ai, egress, sandbox, store, trace};

const TIMEOUT_MS: RangeInclusive<u128> = 1..=24 * 60 * 60 * 1_000;
/// The API takes a few MiB before a snippet starts, and 32-bit WebAssembly addresses no more than 4 GiB.
const MEMORY_MB: RangeInclusive<u32> = 16..=4_096;
const BROWSERBASE_TIMEOUT_MS: RangeInclusive<u128> = 60_000..=DEFAULT_BROWSERBASE_TIMEOUT.as_millis();
const VIEWPORT_SIDE: RangeInclusive<u32> = 1..=16_384;

pub(crate) struct Settings {
    pub(crate) name: String,
    pub(crate) limits: sandbox::Limits,
    pub(crate) max_value_bytes: usize,
    pub(crate) image_values: ImageValues,
    pub(crate) browser: Option<browser::Options>,
    pub(crate) files: Option<FilesDir>,
    pub(crate) models: ai::Options,
    pub(crate) trace_dir: Option<PathBuf>,
    /// With the name of the session's record.
    pub(crate) store: Option<(Store, String)>,
    pub(crate) secrets: Secrets,
    pub(crate) vault: Vault,
    pub(crate) functions: Functions,
}

pub(super) fn within<T: PartialOrd + Display>(
    setting: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Error> {
    if value < *range.start() {
        Err(Error::config(setting, format!("must be at least {}, but is {value}", range.start())))
    } else if value > *range.end() {
        Err(Error::config(setting, format!("must be at most {}, but is {value}", range.end())))
    } else {
        Ok(value)
    }
}

fn blame<E: ToString>(setting: &'static str) -> impl Fn(E) -> Error {
    move |cause| Error::config(setting, cause)
}

fn bytes_of(setting: &'static str, megabytes: u32, range: RangeInclusive<u32>) -> Result<u64, Error> {
    Ok(u64::from(within(setting, megabytes, range)?) << 20)
}

fn open_files_dir(path: &Path) -> Result<FilesDir, Error> {
    FilesDir::open(path)
        .map_err(|cause| Error::config("files-dir", format!("cannot open the folder {}: {cause}", path.display())))
}

impl SessionConfig {
    pub(crate) fn resolve(&self) -> Result<Settings, Error> {
        within("timeout-ms", self.timeout.as_millis(), TIMEOUT_MS)?;
        within("hang-timeout-ms", self.hang_timeout.as_millis(), TIMEOUT_MS)?;
        let limits = sandbox::Limits {
            timeout: self.timeout,
            fuel: within("fuel", self.fuel, 1..=u64::MAX)?,
            memory_bytes: bytes_of("memory-mb", self.memory_mb, MEMORY_MB)?.try_into().unwrap_or(usize::MAX),
        };
        self.functions.names().try_for_each(check_variable_name).map_err(blame("function"))?;
        self.store.iter().try_for_each(|(_, name)| store::check_name(name))?;
        let vault = self.vault()?;
        let files = self.files_dir.as_deref().map(open_files_dir).transpose()?;
        let browser = self.browser_options(&vault, files.clone())?;
        let models = self.model_options()?;
        Ok(Settings {
            name: self.name.clone(),
            limits,
            max_value_bytes: within("max-value-bytes", self.max_value_bytes, 1..=usize::MAX)?,
            image_values: self.image_values,
            secrets: self.all_secrets(browser.as_ref(), &models, &vault)?,
            vault,
            trace_dir: self.trace_dir.as_deref().map(trace::prepare_folder).transpose().map_err(blame("trace-dir"))?,
            store: self.store.clone(),
            functions: self.functions.clone(),
            browser,
            files,
            models,
        })
    }

    fn browser_options(&self, vault: &Vault, files: Option<FilesDir>) -> Result<Option<browser::Options>, Error> {
        let switches = Switches::check(&self.browser_args).map_err(blame("browser-arg"))?;
        let egress = self.egress_options(switches.wants_no_proxy)?;
        if egress.routing.is_chosen && vault.fetch_patterns().iter().any(|bound| bound.starts_with("http:")) {
            return Err(Error::config("proxy", "would carry a sealed secret as plain http; bind the secret to https"));
        }
        let first_context = self.first_context()?;
        let viewport = first_context.viewport.map_or(DEFAULT_VIEWPORT, |size| (size.width, size.height));
        let source = match &self.browser {
            BrowserChoice::None => return Ok(None),
            BrowserChoice::Launch => browser::Source::Launch(self.launch_options(switches.passed, vault)?),
            BrowserChoice::CdpUrl(url) => {
                self.remote_source(remote::Options::cdp_url(url).map_err(blame("cdp-url"))?, &egress.policy)?
            }
            BrowserChoice::Remote(options) => {
                self.remote_source(options.clone().with_terms(self.browserbase_terms(viewport)?), &egress.policy)?
            }
        };
        let storage_state = self.storage_state.as_ref().map(|source| match source {
            StorageSource::File(path) => StorageState::load(path),
            StorageSource::Json(json) => StorageState::parse(json),
        });
        Ok(Some(browser::Options {
            source,
            viewport,
            first_context,
            ignore_https_errors: self.ignore_https_errors,
            storage_state: storage_state
                .transpose()
                .map_err(|failure| Error::config("storage-state", failure.message))?,
            keeps_login_on_close: self.keeps_login_on_close,
            files,
            strict_selectors: self.strict_selectors,
            hang_timeout: self.hang_timeout,
            vault: vault.clone(),
            egress,
        }))
    }

    fn first_context(&self) -> Result<ContextOptions, Error> {
        let device = self.device.as_deref().map(ContextOptions::of_device).transpose().map_err(blame("device"))?;
        let mut options = device.unwrap_or_default();
        if let Some((width, height)) = self.viewport {
            let (width, height) =
                (within("viewport", width, VIEWPORT_SIDE)?, within("viewport", height, VIEWPORT_SIDE)?);
            (options.viewport, options.screen) = (Some(Dimensions { width, height }), None);
        }
        options.check().map_err(|failure| Error::config("viewport", failure.message))?;
        options.user_agent = self.user_agent.clone().or(options.user_agent);
        options.check().map_err(|failure| Error::config("user-agent", failure.message))?;
        // `de_DE.UTF-8` is how a shell spells it.
        options.locale =
            self.locale.as_deref().and_then(|name| name.trim().split('.').next()).map(|name| name.replace('_', "-"));
        if options.locale.as_deref().is_some_and(|name| name.parse::<icu_locale_core::Locale>().is_err()) {
            return Err(Error::config("locale", "expected a language tag, such as de or de-DE"));
        }
        options.timezone_id = self.timezone.as_deref().map(|name| name.trim().to_owned());
        Ok(options)
    }

    fn launch_options(&self, args: Vec<String>, vault: &Vault) -> Result<browser::LaunchOptions, Error> {
        if let Some(folder) = self.user_data_dir.as_ref().filter(|folder| folder.is_file()) {
            return Err(Error::config("user-data-dir", format!("{} is a file, not a folder", folder.display())));
        }
        Ok(browser::LaunchOptions {
            executable: self.chrome_path.clone(),
            headed: self.headed,
            forbids_certificate_exceptions: vault.has_sealed(),
            no_sandbox: self.no_sandbox,
            args,
            user_data_dir: self.user_data_dir.clone(),
            memory_bytes: bytes_of("browser-memory-mb", self.browser_memory_mb, 1..=u32::MAX)?,
            disk_bytes: bytes_of("browser-disk-mb", self.browser_disk_mb, 1..=u32::MAX)?,
        })
    }

    fn browserbase_terms(&self, viewport: (u32, u32)) -> Result<remote::Terms, Error> {
        within("browserbase-timeout-ms", self.browserbase_timeout.as_millis(), BROWSERBASE_TIMEOUT_MS)?;
        Ok(remote::Terms {
            region: self.browserbase_region.as_deref().map(|region| region.trim().to_ascii_lowercase()),
            timeout: self.browserbase_timeout,
            viewport,
            ignore_https_errors: self.ignore_https_errors,
        })
    }

    /// Refuses what a remote browser would silently ignore.
    fn remote_source(&self, options: remote::Options, policy: &egress::Policy) -> Result<browser::Source, Error> {
        let launch_only = [
            ("user-data-dir", self.user_data_dir.is_some()),
            ("browser-arg", !self.browser_args.is_empty()),
            ("headed", self.headed),
        ];
        if let Some((setting, _)) = launch_only.into_iter().find(|(_, is_set)| *is_set) {
            return Err(Error::config(setting, "applies only to a launched browser, and this one is remote"));
        }
        if policy.has_host_lists() && self.remote_policy == RemotePolicy::Strict {
            let message = "host lists cannot be fully enforced on a remote browser; \
                           set this to best-effort to enforce them on all but WebSockets, or launch a local browser";
            return Err(Error::config("remote-policy", message));
        }
        Ok(browser::Source::Remote(options))
    }

    fn egress_options(&self, wants_no_proxy: bool) -> Result<egress::Options, Error> {
        let rules = |setting, texts: &[String]| -> Result<Vec<egress::HostRule>, Error> {
            texts.iter().map(|text| text.parse().map_err(blame(setting))).collect()
        };
        let policy = egress::Policy {
            allow: rules("allow-host", &self.allowed_hosts)?,
            block: rules("block-host", &self.blocked_hosts)?,
            deny_private: self.private_network == PrivateNetwork::Deny,
        };
        let chosen = self.proxy.as_deref().or(wants_no_proxy.then_some(egress::DIRECT));
        let lookup = |name: &str| self.follows_proxy_variables.then(|| std::env::var(name).ok()).flatten();
        let routing = egress::Routing::new(chosen, lookup).map_err(|bad| Error::config(bad.setting, bad))?;
        if wants_no_proxy && routing.is_chosen {
            return Err(Error::config(
                "browser-arg",
                "a switch asks for no proxy, but --proxy names one; remove either",
            ));
        }
        Ok(egress::Options { policy, routing })
    }

    fn model_options(&self) -> Result<ai::Options, Error> {
        let mut options = self.models.clone();
        if let Some((name, api_key)) = &self.model {
            options.set_model(name, api_key.clone()).map_err(blame("model"))?;
        }
        if let Some(url) = &self.model_base_url {
            options.set_base_url(url).map_err(blame("model-base-url"))?;
        }
        options.validate().map_err(blame("model"))?;
        Ok(options)
    }

    fn all_secrets(
        &self,
        browser: Option<&browser::Options>,
        models: &ai::Options,
        vault: &Vault,
    ) -> Result<Secrets, Error> {
        if self.secrets.iter().any(|secret| secret.chars().count() < MIN_SECRET_CHARS) {
            let message = format!("must have at least {MIN_SECRET_CHARS} characters, or ordinary text would match it");
            return Err(Error::config("secret", message));
        }
        let mut secrets = [self.secrets.clone(), models.secrets(), vault.spellings().collect()].concat();
        if let Some(browser) = browser {
            secrets.extend(browser.egress.routing.secrets());
            if let browser::Source::Remote(remote) = &browser.source {
                secrets.extend(remote.secrets());
            }
        }
        Ok(Secrets::new(secrets))
    }
}
