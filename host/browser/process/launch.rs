//! Starts Chromium over a pipe, with a private profile and almost no environment.
//!
//! No port is open, and Chromium exits by itself when the pipe closes, even if we are killed.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::Duration;

use tokio::process::Child;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::downloaded::{self, Product};
use super::folders::Folders;
use super::output::{Complaint, Output};
use super::switches;
use super::watchdog::Budget;
use crate::cdp::{self, Transport};
use crate::egress::Egress;
use crate::os::{self, ProcessTree};
use crate::protocol::Failure;

/// When to do without Chromium's own sandbox.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NoSandbox {
    OnlyAsRoot,
    /// For CI, whose machines often do not allow it.
    IfNeeded,
    /// A start with it has just failed.
    Needed,
    Always,
}

#[derive(Clone, Debug)]
pub(crate) struct LaunchOptions {
    pub executable: Option<PathBuf>,
    pub headed: bool,
    /// Takes the way past a certificate's warning page away.
    pub forbids_certificate_exceptions: bool,
    pub no_sandbox: NoSandbox,
    pub args: Vec<String>,
    pub user_data_dir: Option<PathBuf>,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
}

impl LaunchOptions {
    pub(crate) fn why_unsandboxed(&self) -> Option<&'static str> {
        if os::is_root() {
            Some("it cannot run as root")
        } else if self.no_sandbox == NoSandbox::Always || self.args.iter().any(|switch| switch == "--no-sandbox") {
            Some("--no-sandbox is set")
        } else {
            (self.no_sandbox == NoSandbox::Needed).then_some("it could not start, and CI is set")
        }
    }
}

/// A full browser if there is one, since the headless shell can do less.
pub(crate) fn default_executable(headed: bool) -> Option<PathBuf> {
    let shell =
        || downloaded::program(Product::HeadlessShell).or_else(os::installed_headless_shell).filter(|_| !headed);
    downloaded::program(Product::Chrome).or_else(os::installed_browser).or_else(shell)
}

pub(crate) fn find_executable(options: &LaunchOptions) -> Result<PathBuf, Failure> {
    match &options.executable {
        Some(path) => which::which(path).map_err(|_| {
            Failure::other(format!("CHROME_PATH names {}, which is not an executable file", path.display()))
        }),
        None => default_executable(options.headed).ok_or_else(|| {
            Failure::other(
                "no Chrome, Chromium or Edge was found; run `wasmwright install-browser`, install one yourself \
                 (on Debian: apt-get install chromium), or set CHROME_PATH",
            )
        }),
    }
}

/// Why a browser did not start.
pub(crate) struct StartFailure {
    pub failure: Failure,
    pub lacks_sandbox: bool,
}

impl From<Failure> for StartFailure {
    fn from(failure: Failure) -> Self {
        Self { failure, lacks_sandbox: false }
    }
}

/// The browser's processes. Dropping it kills them and gives up their folders.
pub(crate) struct Process {
    child: Child,
    tree: ProcessTree,
    folders: Option<Folders>,
    downloads: PathBuf,
    budget: Budget,
    output: Output,
}

impl Process {
    pub(crate) const EXIT_REPORT_LIMIT: Duration = Duration::from_secs(1);

    pub(crate) async fn spawn(
        options: &LaunchOptions,
        viewport: (u32, u32),
        egress: &Egress,
    ) -> Result<(Box<dyn Transport>, Self), Failure> {
        let executable = find_executable(options)?;
        Self::spawn_found(&executable, options, viewport, egress)
            .await
            .map_err(|cause| Failure::other(format!("could not start the browser {}: {cause}", executable.display())))
    }

    async fn spawn_found(
        executable: &Path,
        options: &LaunchOptions,
        viewport: (u32, u32),
        egress: &Egress,
    ) -> io::Result<(Box<dyn Transport>, Self)> {
        let (program, chosen) = (executable.to_owned(), options.clone());
        let folders = spawn_blocking(move || Folders::prepare(&program, &chosen)).await??;
        if let Some(reason) = options.why_unsandboxed() {
            static SAID: Once = Once::new();
            SAID.call_once(|| tracing::warn!("Chromium's sandbox is off, since {reason}"));
        }
        let mut command = Command::new(executable);
        command
            .args(switches::arguments(executable, options, viewport, &folders.profile, egress))
            .env_clear()
            .envs(os::BROWSER_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs(os::TEMP_DIR_VARIABLES.iter().map(|name| (name, &folders.temporary)))
            .env("CHROME_CONFIG_HOME", folders.private.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let (mut child, tree, pipe) = os::spawn_with_pipe(command).await?;

        let process = Self {
            tree,
            output: Output::read(child.stderr.take()),
            child,
            downloads: folders.private.downloads(),
            budget: Budget {
                folders: folders.all(),
                profile_disk: folders.lasting.as_ref().map(|profile| profile.disk.clone()),
                memory_bytes: options.memory_bytes,
                disk_bytes: options.disk_bytes,
            },
            folders: Some(folders),
        };
        Ok((cdp::pipe(pipe), process))
    }

    pub(crate) fn downloads_dir(&self) -> PathBuf {
        self.downloads.clone()
    }

    pub(crate) fn tree(&self) -> ProcessTree {
        self.tree.clone()
    }

    pub(crate) fn budget(&self) -> Budget {
        self.budget.clone()
    }

    /// Cancelled if the browser says that it will not be controlled.
    pub(crate) fn refusal(&self) -> CancellationToken {
        self.output.refused_debugging.clone()
    }

    /// Chromium's helpers hold its stderr too, so that closes only when they have all gone.
    pub(crate) async fn exited(&mut self) {
        self.output.closed().await;
    }

    /// Why the browser ended or gave no answer while it was starting, with its own words.
    pub(crate) async fn explain_failed_start(&mut self) -> StartFailure {
        let _ = timeout(Self::EXIT_REPORT_LIMIT, self.exited()).await;
        self.tree.kill();
        let status = self.child.wait().await.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let complaint = self.output.complaint();
        let event = match complaint {
            Some(Complaint::NoDebugging) => "did not answer".into(),
            _ => format!("ended as it started ({status})"),
        };
        let advice = complaint.map(|complaint| format!("; {}", complaint.advice())).unwrap_or_default();
        let failure = Failure::other(format!("the browser {event}{advice}. {}", self.output.last_words()));
        StartFailure { failure, lacks_sandbox: complaint == Some(Complaint::NoSandbox) }
    }

    /// Fails if a lasting profile's disk has been seen full.
    pub(crate) fn check_profile_disk(&self) -> Result<(), Failure> {
        self.budget.profile_disk.as_ref().map_or(Ok(()), |disk| disk.check().map_err(Failure::other))
    }

    pub(crate) async fn stop(&mut self) -> Result<(), Failure> {
        self.tree.kill();
        let _ = self.child.wait().await;
        let _ = timeout(Self::EXIT_REPORT_LIMIT, self.exited()).await;
        let saved = self.check_profile_disk();
        let Some(folders) = self.folders.take() else { return saved };
        let removal = spawn_blocking(|| folders.release()).await.map_err(io::Error::other).flatten();
        saved.and(removal.map_err(|cause| Failure::other(format!("could not remove the browser's profile: {cause}"))))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.tree.kill();
        if let Some(folders) = self.folders.take() {
            drop(std::thread::Builder::new().spawn(|| folders.release()));
        }
    }
}
