//! A launched browser's command line.

use std::path::Path;

use super::LaunchOptions;
use crate::egress::Egress;

const SWITCHES: &[&str] = &[
    "--remote-debugging-pipe",
    // No first-run work, prompts, key rings or calls home.
    "--no-first-run",
    "--no-default-browser-check",
    "--no-service-autorun",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-search-engine-choice-screen",
    "--disable-sync",
    "--hide-crash-restore-bubble",
    "--metrics-recording-only",
    "--password-store=basic",
    "--use-mock-keychain",
    // Sign-in and update checks have no switch of their own. Chromium refuses port 1 before it looks a name up.
    "--gaia-url=https://unused.invalid:1",
    "--component-updater=url-source=https://unused.invalid:1",
    // A tab behind another runs as fast as the front one.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // A page does at once what a snippet asks of it.
    "--allow-pre-commit-input",
    "--disable-back-forward-cache",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--force-color-profile=srgb",
    // The headless shell would run a cross-site frame in its parent's process.
    "--site-per-process",
    // UDP would pass the proxy by.
    "--disable-quic",
];

const HEADLESS_SWITCHES: &[&str] = &[
    "--headless",
    "--hide-scrollbars",
    "--mute-audio",
    // Without a screen Chromium reports no mouse, and pages would serve their touch layout.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

const ENABLED_FEATURES: &[&str] = &["CDPScreenshotNewSurface", "WebMCP", "WebMCPTesting", "DevToolsWebMCPSupport"];

const DISABLED_FEATURES: &[&str] = &[
    // Parts of the browser's own interface, each of which costs a process.
    "InitialWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
    "SpareRendererForSitePerProcess",
    // Traffic that no page asked for.
    "AutofillServerCommunication",
    "DialMediaRouteProvider",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "Translate",
    // These change what a navigation does, or when input starts to count.
    "HttpsUpgrades",
    "PaintHolding",
    "Prerender2",
    // A new frame for each page of one site slows a navigation, and puts a page that hangs in it out of our reach.
    "RenderDocument",
    // It sends a navigation to the server while its service worker is starting, where no route sees it.
    "ServiceWorkerAutoPreload",
];

/// Chromium heeds only the last switch of a name, so the operator's feature lists are merged into ours.
pub(super) fn arguments(
    program: &Path,
    options: &LaunchOptions,
    (width, height): (u32, u32),
    profile: &Path,
    egress: &Egress,
) -> Vec<String> {
    let mut arguments: Vec<String> = SWITCHES.iter().map(|switch| switch.to_string()).collect();
    if !options.headed {
        arguments.extend(HEADLESS_SWITCHES.iter().map(|switch| switch.to_string()));
    }
    // The headless shell would send no `Accept-Language`. A full browser follows the system's language.
    if program.file_name().is_some_and(|name| name.to_string_lossy().contains("headless")) {
        arguments.push("--accept-lang=en-US,en".into());
    }
    if options.why_unsandboxed().is_some() {
        arguments.push("--no-sandbox".into());
    }
    arguments.push(format!("--window-size={width},{height}"));
    arguments.extend(options.args.iter().cloned());
    for (switch, ours) in [("--enable-features=", ENABLED_FEATURES), ("--disable-features=", DISABLED_FEATURES)] {
        let theirs = options.args.iter().filter_map(|argument| argument.strip_prefix(switch));
        arguments.push(switch.to_owned() + &ours.iter().copied().chain(theirs).collect::<Vec<_>>().join(","));
    }
    arguments.push(format!("--user-data-dir={}", profile.display()));
    arguments.extend(egress.browser_args());
    arguments.push("about:blank".into());
    arguments
}
