//! What pages may do without asking.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use url::Url;

use super::Context;
use crate::cdp::browser::{PermissionDescriptor, PermissionSetting, ResetPermissionsParams, SetPermissionParams};
use crate::protocol::context::Grant;
use crate::protocol::{Failure, OpResult, Outcome};

const MAX_GRANTS: usize = 10_000;
const MAX_ORIGIN_BYTES: usize = 512;

/// Playwright's names, which are mostly the web's own.
const KNOWN: [&str; 18] = [
    "accelerometer",
    "ambient-light-sensor",
    "background-sync",
    "camera",
    "clipboard-read",
    "clipboard-write",
    "geolocation",
    "gyroscope",
    "local-fonts",
    "local-network-access",
    "magnetometer",
    "microphone",
    "midi",
    "midi-sysex",
    "notifications",
    "payment-handler",
    "screen-wake-lock",
    "storage-access",
];

fn descriptor(name: &str) -> Result<PermissionDescriptor, Failure> {
    match name {
        "midi-sysex" => Ok(PermissionDescriptor { sysex: Some(true), ..PermissionDescriptor::new("midi") }),
        name if KNOWN.contains(&name) => Ok(PermissionDescriptor::new(name)),
        name => Err(Failure::other(format!("Unknown permission: {name}; use one of {}", KNOWN.join(", ")))),
    }
}

pub(crate) async fn grant(context: &Context, Grant { permissions, origin }: Grant) -> OpResult {
    let origin = origin.map(|origin| match Url::parse(&origin) {
        Ok(url) => Ok(url.origin().ascii_serialization()),
        Err(cause) => Err(Failure::bad_argument(format!("origin {origin:?} is not a URL: {cause}"))),
    });
    let origin = origin.transpose()?;
    if origin.as_ref().is_some_and(|origin| origin.len() > MAX_ORIGIN_BYTES) {
        return Err(Failure::bad_argument("no site has so long an origin"));
    }
    permissions.iter().try_for_each(|name| descriptor(name).map(drop))?;
    for name in permissions {
        let granted = (name, origin.clone());
        let is_full = |known: &BTreeSet<_>| known.len() >= MAX_GRANTS && !known.contains(&granted);
        if is_full(&context.settings.lock().permissions) {
            return Err(Failure::policy(format!("{MAX_GRANTS} grants are the limit; clearPermissions() first")));
        }
        send(context, granted.clone()).await?;
        context.settings.lock().permissions.insert(granted);
    }
    Ok(Outcome::Done)
}

async fn send(context: &Context, (name, origin): (String, Option<String>)) -> Result<(), Failure> {
    let command = SetPermissionParams::new(descriptor(&name)?, PermissionSetting::Granted);
    context
        .browser
        .root
        .send(SetPermissionParams { origin, browser_context_id: context.browser_context_id(), ..command })
        .await?;
    Ok(())
}

/// Gives a new browser what the session's last one had granted. It is of use even if it refuses one.
pub(crate) async fn restore(context: &Context) {
    let granted = context.settings.lock().permissions.clone();
    join_all(granted.into_iter().map(|granted| send(context, granted))).await;
}

pub(crate) async fn clear(context: &Context) -> OpResult {
    context.settings.lock().permissions.clear();
    context.browser.root.send(ResetPermissionsParams { browser_context_id: context.browser_context_id() }).await?;
    Ok(Outcome::Done)
}
