//! Chrome for Testing's list of builds, and what the archive of each holds.

use std::collections::HashMap;
use std::env::consts::{ARCH, OS};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use url::Url;

use crate::browser::downloaded::Product;
use crate::os::chrome_for_testing;
use crate::service;

pub(super) const OFFICIAL_URL: &str =
    "https://googlechromelabs.github.io/chrome-for-testing/last-known-good-versions-with-downloads.json";

pub(super) struct Build {
    /// The product and its version, fit to name a folder.
    pub name: String,
    pub url: Url,
    /// The program's path in the archive.
    pub program: String,
}

#[derive(Deserialize)]
struct Channel {
    version: String,
    downloads: HashMap<String, Vec<Download>>,
}

#[derive(Deserialize)]
struct Download {
    platform: String,
    url: Url,
}

/// The current stable build for this system.
pub(super) async fn stable_build(list: &Url, product: Product) -> Result<Build> {
    let fetched = async {
        let client = service::client_for(list).await?;
        service::fetch_json(|| client.get(list.clone()).timeout(super::browser::silence_limit()), &[]).await
    };
    let json = fetched.await.map_err(|error| anyhow!("Chrome for Testing's list of builds {error}"))?;
    let Channel { version, mut downloads } = Channel::deserialize(&json["channels"]["Stable"])
        .context("the list of builds has no stable channel with downloads")?;
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    ensure!(version.split('.').all(is_number), "the list of builds gives {version:?} as a version");

    let name = product.name();
    let Download { platform, url } = (downloads.remove(name).into_iter().flatten())
        .find(|download| Some(download.platform.as_str()) == chrome_for_testing::platform())
        .with_context(|| {
            format!(
                "Chrome for Testing has no {name} {version} for {OS} on {ARCH}. Install your system's Chromium \
                 (on Debian: apt-get install chromium), or attach to a browser elsewhere with --cdp-url"
            )
        })?;
    ensure!(["https", list.scheme()].contains(&url.scheme()), "the list of builds gives a download without https");
    let program = format!("{name}-{platform}/{}", chrome_for_testing::program(name));
    Ok(Build { name: format!("{name}-{version}"), url, program })
}
