//! Makes a tab what its context's options say: its size, its user agent, its language and so on.
//!
//! In an attached browser, the first context's options are for the tabs that snippets open or navigate.

use serde::de::IgnoredAny;

use super::options::{ContextOptions, Dimensions, check_viewport};
use super::{Context, emulation::send_media};
use crate::browser::model::Tab;
use crate::cdp::{self, Reply, Session, emulation, page, security};
use crate::protocol::page::Viewport;
use crate::protocol::{Failure, OpResult, Outcome};

/// Does nothing the second time.
pub(crate) fn apply_to_tab(context: &Context, tab: &Tab) {
    let options = &context.own_options;
    let viewport = {
        let settings = &mut tab.state().settings;
        if std::mem::replace(&mut settings.follows_options, true) {
            return;
        }
        settings.media_features.extend(options.media_features().map(|(name, value)| (name, value.clone())));
        let initial = options.initial_viewport().filter(|_| settings.viewport.is_none());
        settings.viewport = settings.viewport.or(initial);
        initial
    };
    drop(viewport.map(|viewport| send_viewport(options, tab, viewport, options.screen)));
    if options.media_features().next().is_some() {
        drop(send_media(context, tab, &tab.session));
    }
    // Only the browser's own session covers service workers and shared workers.
    if context.options.ignore_https_errors && context.browser.owns_every_tab() {
        context.browser.root.fire(security::SetIgnoreCertificateErrorsParams::new(true));
    }
    apply_to_process(context, &tab.session);
}

/// For a tab's own session, and that of each cross-process frame.
pub(super) fn apply_to_process(context: &Context, session: &Session) {
    let options = &context.own_options;
    send_user_agent(options, session);
    if context.ignores_https_errors() {
        session.fire(security::SetIgnoreCertificateErrorsParams::new(true));
    }
    if options.has_touch {
        session.fire(emulation::SetTouchEmulationEnabledParams::new(true));
    }
    if options.disables_scripts {
        session.fire(emulation::SetScriptExecutionDisabledParams::new(true));
    }
    if options.bypasses_csp {
        session.fire(page::SetBypassCspParams::new(true));
    }
    if options.locale.is_some() {
        session.fire(emulation::SetLocaleOverrideParams { locale: options.locale.clone() });
    }
    if let Some(zone) = &options.timezone_id {
        session.fire(emulation::SetTimezoneOverrideParams::new(zone));
    }
}

/// Chromium forgets it after a screenshot that reaches beyond the viewport.
pub(crate) fn restore_touch(context: &Context, tab: &Tab) {
    if context.context_of(tab).is_ok_and(|own| own.own_options.has_touch) && tab.state().settings.follows_options {
        tab.session.fire(emulation::SetTouchEmulationEnabledParams::new(true));
    }
}

/// Only a page can say whether it knows a time zone.
pub(crate) async fn check_time_zone(context: &Context, tab: &Tab) -> Result<(), Failure> {
    let Some(zone) = &context.own_options.timezone_id else { return Ok(()) };
    match tab.session.send(emulation::SetTimezoneOverrideParams::new(zone)).await {
        Err(cdp::Error::Refused(reason)) if reason.contains("Invalid timezone") => {
            Err(Failure::other(format!("Invalid timezone ID: {zone}; use a name such as Europe/Oslo")))
        }
        _ => Ok(()),
    }
}

pub(super) fn send_user_agent(options: &ContextOptions, session: &Session) {
    if options.user_agent.is_some() || options.locale.is_some() {
        session.fire(emulation::SetUserAgentOverrideParams {
            accept_language: options.locale.clone(),
            user_agent_metadata: options.user_agent.as_ref().map(|agent| client_hints(agent, options.is_mobile)),
            ..emulation::SetUserAgentOverrideParams::new(options.user_agent.clone().unwrap_or_default())
        });
    }
}

/// So that `Sec-CH-UA-*` and `navigator.userAgentData` agree with the user agent.
fn client_hints(user_agent: &str, is_mobile: bool) -> emulation::UserAgentMetadata {
    const SYSTEMS: [(&str, &str, &str); 6] = [
        ("Android ", "Android", "arm"),
        ("iPhone OS ", "iOS", "arm"),
        ("CPU OS ", "iOS", "arm"),
        ("Mac OS X ", "macOS", "x86"),
        ("Windows NT ", "Windows", "x86"),
        ("Linux", "Linux", "x86"),
    ];
    let found = SYSTEMS.iter().find_map(|(mark, name, cpu)| Some((user_agent.split_once(mark)?.1, *name, *cpu)));
    let (rest, platform, architecture) = found.unwrap_or(("", "Windows", "x86"));
    emulation::UserAgentMetadata {
        brands: None,
        full_version_list: None,
        platform: platform.into(),
        platform_version: rest.chars().take_while(|c| c.is_ascii_digit() || matches!(c, '.' | '_')).collect(),
        architecture: architecture.into(),
        model: String::new(),
        mobile: is_mobile,
        bitness: None,
        wow64: None,
        form_factors: None,
    }
}

pub(crate) async fn set_viewport(context: &Context, tab: &Tab, viewport: Viewport) -> OpResult {
    check_viewport(viewport)?;
    tab.state().settings.viewport = Some(viewport);
    send_viewport(&context.own_options, tab, viewport, None).await?;
    Ok(Outcome::Done)
}

fn send_viewport(
    options: &ContextOptions,
    tab: &Tab,
    Viewport { size, device_scale_factor }: Viewport,
    screen: Option<Dimensions>,
) -> Reply<IgnoredAny> {
    use emulation::ScreenOrientationType::{LandscapePrimary, PortraitPrimary};
    let screen = screen.unwrap_or(size.into());
    let (r#type, angle) = if screen.width > screen.height { (LandscapePrimary, 90) } else { (PortraitPrimary, 0) };
    tab.session.send(emulation::SetDeviceMetricsOverrideParams {
        screen_width: Some(screen.width.into()),
        screen_height: Some(screen.height.into()),
        screen_orientation: options.is_mobile.then_some(emulation::ScreenOrientation { r#type, angle }),
        ..emulation::SetDeviceMetricsOverrideParams::new(
            size.width,
            size.height,
            device_scale_factor,
            options.is_mobile,
        )
    })
}
