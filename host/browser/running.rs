//! One browser from its start to its end, with the tasks that read its events and watch it.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;

use super::context::{
    Context, Downloads, SessionData, closing, device, downloads, emulation, permissions, record, remote_policy,
    scripts, storage_state,
};
use super::model::Tab;
use super::page::prompts;
use super::process::{
    Browser, Ending, LaunchOptions, Loss, NoSandbox, Process, Source, StartFailure, remote, watchdog,
};
use super::{attach, events};
use crate::cdp::browser::GetVersionParams;
use crate::cdp::page::NavigateParams;
use crate::cdp::{Connection, Driver};
use crate::egress::Egress;
use crate::long_waits::long_wait;
use crate::os::ProcessTree;
use crate::protocol::Failure;
use crate::protocol::context::BrowserOrigin;

const PROXY_PROBE_LIMIT: Duration = Duration::from_secs(10);
const REMOTE_PROBE_LIMIT: Duration = Duration::from_secs(10);

/// Dropping it ends the browser, or our hold on a remote one.
pub(super) struct Running {
    pub context: Arc<Context>,
    hold: Hold,
    tasks: JoinSet<()>,
}

enum Hold {
    Process(Box<Process>),
    Lease(Arc<remote::Lease>),
}

impl Running {
    pub(super) async fn start(session: &SessionData, connector: &remote::Connector) -> Result<Self, Failure> {
        let source = &session.options.source;
        let started = match (Self::start_from(source, session, connector).await, source) {
            (Err(StartFailure { lacks_sandbox: true, .. }), Source::Launch(launch))
                if launch.no_sandbox == NoSandbox::IfNeeded =>
            {
                let without = Source::Launch(LaunchOptions { no_sandbox: NoSandbox::Needed, ..launch.clone() });
                Box::pin(Self::start_from(&without, session, connector)).await
            }
            (started, _) => started,
        };
        started.map_err(|failed| failed.failure)
    }

    async fn start_from(
        source: &Source,
        session: &SessionData,
        connector: &remote::Connector,
    ) -> Result<Self, StartFailure> {
        let options = &session.options;
        let has_used_profile = options.lasting_profile().is_some_and(storage_state::profile::is_used);
        let egress = Egress::start(options.egress.clone())
            .await
            .map_err(|cause| Failure::other(format!("could not start the browser's proxy: {cause}")))?;
        if let Some(policy) = &session.settings.lock().domain_policy {
            egress.set_domain_policy(policy)?;
        }
        let (transport, hold, origin) = match source {
            Source::Launch(launch) => {
                let (transport, process) = Process::spawn(launch, options.viewport, &egress).await?;
                (transport, Hold::Process(Box::new(process)), BrowserOrigin::Launched)
            }
            Source::Remote(remote) => {
                let (transport, lease) = connector.connect(remote).await?;
                (transport, Hold::Lease(Arc::new(lease)), remote.origin())
            }
        };
        let (downloads, hosted) = match &hold {
            Hold::Process(process) => (Downloads::in_folder(process.downloads_dir()), None),
            Hold::Lease(lease) => (Downloads::for_remote(origin)?, lease.hosted_session()),
        };
        let (connection, driver) = Connection::new(transport);
        let context = Context::new(Browser::new(connection, origin, hosted), session.clone(), egress, downloads);

        let mut tasks = JoinSet::new();
        match &hold {
            Hold::Process(process) => {
                tasks.spawn(drive(driver, context.clone()));
                tasks.spawn(kill_when_lost(context.clone(), process.budget(), process.tree()));
            }
            Hold::Lease(lease) => drop(tasks.spawn(drive_then_release(driver, context.clone(), lease.clone()))),
        }
        let mut running = Self { context, hold, tasks };
        let preparing = prepare(&running.context, has_used_profile);
        let Hold::Process(process) = &mut running.hold else {
            preparing.await?;
            return Ok(running);
        };
        let failure = match process.refusal().run_until_cancelled_owned(preparing).await {
            Some(Ok(())) => return Ok(running),
            Some(Err(failure)) if running.context.browser.ending().is_none() => failure.into(),
            _ => process.explain_failed_start().await,
        };
        // So that a lasting profile is given back before a command can exit.
        let _ = process.stop().await;
        Err(failure)
    }

    /// A browser that was killed a moment ago, or a socket that was silently dropped, shows it only when asked something.
    pub(super) fn check_alive(&self) -> impl Future<Output = ()> + Send + use<> {
        let is_surely_running = matches!(&self.hold, Hold::Process(process) if process.tree().is_surely_running());
        let context = self.context.clone();
        async move {
            if is_surely_running {
                return;
            }
            let Browser { root, clock, origin, .. } = &context.browser;
            let reply = root.send(GetVersionParams::default());
            if *origin == BrowserOrigin::Launched {
                let _ = reply.await;
            } else if clock.timeout(long_wait(REMOTE_PROBE_LIMIT), reply).await.is_none() {
                context.end(Ending::Lost(Loss::Disconnected));
            }
        }
    }

    pub(super) async fn stop(mut self) -> Result<(), Failure> {
        let context = &self.context;
        match &mut self.hold {
            Hold::Process(process) => {
                // Before the browser's exit frees some room.
                let had_room = process.check_profile_disk();
                if context.options.lasting_profile().is_some() {
                    closing::ask_to_exit(context, Ending::ShutDown).await;
                    let _ = timeout(closing::POLITE_CLOSE_LIMIT, process.exited()).await;
                }
                context.end(Ending::ShutDown);
                process.stop().await.and(had_room)
            }
            Hold::Lease(lease) => {
                if context.browser.origin == BrowserOrigin::Attached {
                    closing::close_our_tabs(context).await;
                }
                // In this order, so that the release is ours to report on.
                self.tasks.abort_all();
                context.end(Ending::ShutDown);
                lease.release().await
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.context.end(Ending::ShutDown);
        self.context.release();
    }
}

async fn drive(driver: Driver, context: Arc<Context>) {
    tokio::select! {
        () = driver.run(|event| _ = events::route(&context, &event)) => {}
        never = context.browser.clock.keep_ticking() => match never {},
    }
    context.end(Ending::Lost(Loss::Disconnected));
}

/// Lets go of a remote browser as soon as it is of no more use, rather than at the next call.
async fn drive_then_release(driver: Driver, context: Arc<Context>, lease: Arc<remote::Lease>) {
    context.browser.ended.run_until_cancelled(drive(driver, context.clone())).await;
    // A failure has been logged, and no call is waiting for it.
    let _ = lease.release().await;
}

/// A browser that was asked to close is left to write its profile.
async fn kill_when_lost(context: Arc<Context>, budget: watchdog::Budget, tree: ProcessTree) {
    let browser = &context.browser;
    if let Some(loss) = browser.ended.run_until_cancelled(watchdog::until_fault(browser, budget)).await {
        context.end(Ending::Lost(loss));
    }
    match browser.loss() {
        // It may still be writing why it exits.
        Some(Loss::Disconnected) => tokio::time::sleep(Process::EXIT_REPORT_LIMIT).await,
        Some(_) => {}
        None => return,
    }
    tree.kill();
}

async fn prepare(context: &Arc<Context>, has_used_profile: bool) -> Result<(), Failure> {
    // An init script that hangs must not hang the start of every later browser, so those come last.
    let scripts = std::mem::take(&mut context.settings.lock().scripts);
    let _restore_scripts = scopeguard::guard(scripts, |scripts| scripts::restore(context, scripts));

    context.browser.check_version().await?;
    if context.browser.is_headless_shell() && matches!(&context.options.source, Source::Launch(launch) if launch.headed)
    {
        return Err(Failure::other("--headed needs a full browser, and this is the headless shell; set CHROME_PATH"));
    }
    remote_policy::sync(context).await?;
    let attaching = attach::service_workers::attach_to_targets(context);
    downloads::enable(context);
    attaching.await?;
    context.known_tabs.restore_active(context).await?;
    if let Some(tab) = context.active_tab() {
        prompts::avoid_in_tab(context, &tab);
    }
    if context.browser.origin == BrowserOrigin::Launched {
        let tab = context.first_tab().await?;
        device::check_time_zone(context, &tab).await?;
        if context.egress.is_restricted() {
            emulation::while_online(context, &tab, check_proxy_is_used(context, &tab)).await?;
        }
    }
    permissions::restore(context).await;
    record::restore::login(context, has_used_profile).await?;
    record::restore::added_contexts(context).await?;
    attach::service_workers::sync(context);
    Ok(())
}

/// A wrapper script or a managed policy can switch the proxy off, and the network policy with it.
async fn check_proxy_is_used(context: &Context, tab: &Tab) -> Result<(), Failure> {
    let (url, arrived) = context.egress.probe();
    let navigation = tab.session.send(NavigateParams::new(url));
    match timeout(long_wait(PROXY_PROBE_LIMIT), async { tokio::join!(arrived, navigation) }).await {
        Ok((true, _)) => Ok(()),
        _ => Err(Failure::policy(
            "the browser's traffic does not pass through the proxy that enforces the network policy; \
             remove any proxy setting from the browser's wrapper script and its managed policies",
        )),
    }
}
