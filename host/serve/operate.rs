//! `wasmwright serve`, from start through reloads to the drain.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::gateway::Gateway;
use super::listener::Listener;
use super::options::{HttpOptions, ServeOptions};
use super::tenants::{Keeping, Tenants};
use super::tls::Tls;
use super::{admin, tenants_file};
use crate::long_waits::long_wait;
use crate::options::settings::{Audience, Settings};
use crate::os::signals::{StopSignals, reload_signal};
use crate::os::tuning::allow_open_files;
use crate::stderr::say;
use crate::{Runtime, Store};

const CLOSE_DEADLINE: Duration = Duration::from_secs(35);
/// Time for cancelled calls to be answered.
const LAST_REPLIES: Duration = Duration::from_secs(2);
/// The usual soft limit of 1,024 is less than our clients and the browsers' connections need together.
const WANTED_DESCRIPTORS: u64 = 65_536;

/// A gateway that is taking requests.
pub(super) struct Server {
    pub(super) gateway: Arc<Gateway>,
    pub(super) url: String,
    drain: CancellationToken,
    listening: AbortOnDropHandle<()>,
}

impl Server {
    pub(super) fn start(tenants: Tenants, listener: Listener, options: &HttpOptions) -> Self {
        let gateway = Gateway::new(tenants, &listener, options);
        let (url, drain, answering) = (listener.url("/mcp"), CancellationToken::new(), gateway.clone());
        let listening = listener.spawn(drain.clone(), move |request, client| answering.clone().answer(request, client));
        Self { gateway, url, drain, listening }
    }

    /// Takes no more requests, lets calls finish until `patience` ends, cancels the rest and ends every browser.
    pub(super) async fn shut_down(mut self, patience: impl Future) -> Result<()> {
        self.drain.cancel();
        // Nobody could come back for their results.
        self.gateway.tenants.all().iter().for_each(|tenant| tenant.session.end_jobs());
        let is_drained = tokio::select! {
            _ = &mut self.listening => true,
            _ = patience => false,
        };
        let closed = tokio::time::timeout(long_wait(CLOSE_DEADLINE), self.gateway.tenants.close()).await;
        if !is_drained {
            let _ = tokio::time::timeout(LAST_REPLIES, self.listening).await;
        }
        closed
            .unwrap_or_else(|_| Err(anyhow!("it took more than {:?}", long_wait(CLOSE_DEADLINE))))
            .context("shutdown was not clean")
    }
}

pub(crate) async fn serve(
    options: ServeOptions,
    http: HttpOptions,
    defaults: Settings,
    store: Option<Store>,
) -> Result<ExitCode> {
    let (mut stop_signals, mut hangups) = (StopSignals::listen()?, reload_signal()?);
    let path =
        options.tenants.as_deref().context("serve needs --tenants FILE; `wasmwright token` shows how to begin one")?;
    // A fault in the flags is not to be blamed on the first tenant.
    defaults.session_config(Audience::Tenant)?.validate()?;
    let tls = Tls::load(&http)?;
    let tenants =
        Tenants::new(Runtime::new(options.runtime_config())?, store.map_or(Keeping::UntilRestart, Keeping::Stored));
    tenants.replace(tenants_file::load(path, &defaults)?)?;
    if let Err(error) = allow_open_files(WANTED_DESCRIPTORS) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }

    let listener = Listener::bind(options.listen(), tls.clone()).await.context("--listen")?;
    let admin_listener = match &options.admin_listen {
        Some(address) => Some(Listener::bind(address, None).await.context("--admin-listen")?),
        None => None,
    };
    let server = Server::start(tenants, listener, &http);
    let admin_note = admin_listener.as_ref().map(|admin| format!(", and probes and metrics at {}", admin.url("")));
    let _admin = admin_listener.map(|listener| serve_admin(listener, &server));
    say(format_args!(
        "wasmwright: serving MCP at {} for {}{}",
        server.url,
        headcount(&server),
        admin_note.unwrap_or_default()
    ));

    let reloading = async {
        while hangups.recv().await.is_some() {
            reload(&server, path, &defaults, tls.as_deref());
        }
    };
    tokio::select! {
        never = server.gateway.readiness.run_trials(&server.gateway.tenants) => match never {},
        () = reloading => {}
        _ = stop_signals.next() => {}
    }
    say("wasmwright: draining; a second signal cancels the calls that remain");
    server.shut_down(tokio::time::timeout(options.drain_timeout(), stop_signals.next())).await?;
    Ok(ExitCode::SUCCESS)
}

/// Checks the files that `serve` would read, and counts the tenants.
pub(crate) fn check_files(path: &Path, http: &HttpOptions, defaults: &Settings) -> Result<usize> {
    Tls::load(http)?;
    let listed = tenants_file::load(path, defaults)?;
    let count = listed.len();
    listed.into_iter().find_map(|tenant| tenant.fault).map_or(Ok(count), Err)
}

/// Goes on through the drain, so that probes can see it.
fn serve_admin(listener: Listener, server: &Server) -> AbortOnDropHandle<()> {
    let (gateway, drain) = (server.gateway.clone(), server.drain.clone());
    listener.spawn(CancellationToken::new(), move |request, _| {
        admin::answer(gateway.clone(), drain.is_cancelled(), request)
    })
}

fn reload(server: &Server, path: &Path, defaults: &Settings, tls: Option<&Tls>) {
    let certificate = tls.map_or(Ok(()), Tls::reload);
    if let Err(error) = &certificate {
        say(format_args!("wasmwright: reload refused, the old certificate stays in force: {error:#}"));
    }
    let tenants = tenants_file::load(path, defaults).and_then(|listed| server.gateway.tenants.replace(listed));
    server.gateway.metrics.count_reload(certificate.is_ok() && tenants.is_ok());
    match tenants {
        Ok(()) => say(format_args!("wasmwright: reloaded {}: {}", path.display(), headcount(server))),
        Err(error) => say(format_args!("wasmwright: reload refused, the old tenants stay in force: {error:#}")),
    }
}

fn headcount(server: &Server) -> String {
    match server.gateway.tenants.all().len() {
        1 => "1 tenant".into(),
        count => format!("{count} tenants"),
    }
}
