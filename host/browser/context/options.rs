//! What is chosen for a context as it is made, and never changes: its device, language, time zone and the like.
//!
//! Invariant: it is part of the session's record, a stored format. A field may be added, with a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::Failure;
use crate::protocol::context::{ContextInfo, NewContext};
use crate::protocol::page::Viewport;
use crate::protocol::types::Size;

const MAX_VIEWPORT_SIDE: u32 = 16_384;
const MAX_SCALE_FACTOR: f64 = 10.0;
const MAX_TEXT_BYTES: usize = 8 << 10;
const DEVICES: &str = include_str!(concat!(env!("OUT_DIR"), "/injected/devices.json"));

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub(crate) struct Dimensions {
    pub width: u32,
    pub height: u32,
}

impl From<Size> for Dimensions {
    fn from(Size { width, height }: Size) -> Self {
        Self { width, height }
    }
}

/// Where Playwright has an option, its name is the same, so a device of its list reads as one of these.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContextOptions {
    /// With none, a tab has the size of its window.
    pub viewport: Option<Dimensions>,
    pub screen: Option<Dimensions>,
    pub device_scale_factor: Option<f64>,
    pub is_mobile: bool,
    pub has_touch: bool,
    pub user_agent: Option<String>,
    pub locale: Option<String>,
    pub timezone_id: Option<String>,
    pub color_scheme: Option<String>,
    pub reduced_motion: Option<String>,
    pub forced_colors: Option<String>,
    pub contrast: Option<String>,
    pub base_url: Option<String>,
    pub disables_scripts: bool,
    pub bypasses_csp: bool,
    pub ignores_https_errors: bool,
    pub refuses_downloads: bool,
    pub strict_selectors: bool,
    pub closes_with_page: bool,
}

impl From<NewContext> for ContextOptions {
    fn from(new: NewContext) -> Self {
        Self {
            viewport: new.viewport.map(Into::into),
            screen: new.screen.map(Into::into),
            device_scale_factor: new.device_scale_factor,
            is_mobile: new.is_mobile,
            has_touch: new.has_touch,
            user_agent: new.user_agent,
            locale: new.locale,
            timezone_id: new.timezone_id,
            color_scheme: new.color_scheme,
            reduced_motion: new.reduced_motion,
            forced_colors: new.forced_colors,
            contrast: new.contrast,
            base_url: new.base_url,
            disables_scripts: new.disables_scripts,
            bypasses_csp: new.bypasses_csp,
            ignores_https_errors: new.ignores_https_errors,
            refuses_downloads: new.refuses_downloads,
            strict_selectors: new.strict_selectors,
            closes_with_page: new.closes_with_page,
        }
    }
}

impl ContextOptions {
    /// One of Playwright's devices. Letter case and spaces do not matter.
    pub(crate) fn of_device(name: &str) -> Result<Self, String> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        let devices: BTreeMap<String, Self> = serde_json::from_str(DEVICES).map_err(|error| error.to_string())?;
        if let Some((_, device)) = devices.iter().find(|(known, _)| plain(known) == plain(name)) {
            return Ok(device.clone());
        }
        let family = plain(name.split_whitespace().next().unwrap_or_default());
        let is_related = |known: &&str| plain(known).starts_with(&family) && !known.ends_with("landscape");
        let related: Vec<_> = devices.keys().map(String::as_str).filter(is_related).collect();
        let advice = if related.is_empty() { "Pixel 7, iPhone 15, Desktop Chrome".into() } else { related.join(", ") };
        Err(format!("there is no device {name:?}; try one of {advice}"))
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        let texts = [&self.user_agent, &self.locale, &self.timezone_id, &self.base_url];
        let media = self.media_features().map(|(_, value)| value);
        if texts.into_iter().flatten().chain(media).map(String::len).sum::<usize>() > MAX_TEXT_BYTES {
            return Err(Failure::policy(format!("a context's options are limited to {} KiB", MAX_TEXT_BYTES >> 10)));
        }
        for (name, text) in [("userAgent", &self.user_agent), ("locale", &self.locale)] {
            if text.as_ref().is_some_and(|text| text.contains(char::is_control)) {
                return Err(Failure::bad_argument(format!("{name} goes into a header, so it must be one line")));
            }
        }
        [self.viewport, self.screen].into_iter().flatten().try_for_each(|size| check_viewport(self.viewport_of(size)))
    }

    pub(crate) fn initial_viewport(&self) -> Option<Viewport> {
        self.viewport.map(|size| self.viewport_of(size))
    }

    fn viewport_of(&self, Dimensions { width, height }: Dimensions) -> Viewport {
        Viewport { size: Size { width, height }, device_scale_factor: self.device_scale_factor.unwrap_or(1.0) }
    }

    pub(super) fn media_features(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let values = [&self.color_scheme, &self.reduced_motion, &self.forced_colors, &self.contrast];
        MEDIA_FEATURES.into_iter().zip(values).filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    pub(super) fn info(&self, id: u32, pages: Vec<u32>) -> ContextInfo {
        ContextInfo {
            id,
            pages,
            base_url: self.base_url.clone(),
            device_scale_factor: self.device_scale_factor.unwrap_or(1.0),
            closes_with_page: self.closes_with_page,
        }
    }
}

pub(super) const MEDIA_FEATURES: [&str; 4] =
    ["prefers-color-scheme", "prefers-reduced-motion", "forced-colors", "prefers-contrast"];

pub(super) fn check_viewport(Viewport { size, device_scale_factor: scale }: Viewport) -> Result<(), Failure> {
    let fits = |side: u32| side > 0 && f64::from(side) * scale <= f64::from(MAX_VIEWPORT_SIDE);
    if scale > 0.0 && scale <= MAX_SCALE_FACTOR && fits(size.width) && fits(size.height) {
        return Ok(());
    }
    Err(Failure::bad_argument(format!(
        "a viewport has 1 to {MAX_VIEWPORT_SIDE} device pixels a side, and a deviceScaleFactor up to {MAX_SCALE_FACTOR}"
    )))
}
