//! The screenshot that the host takes for itself.

use super::page::{ImageFormat, ScreenshotArea, ScreenshotOptions};

impl ScreenshotOptions {
    /// The viewport as it is, at one pixel for each CSS pixel.
    pub(crate) fn plain(format: ImageFormat) -> Self {
        Self {
            area: ScreenshotArea::Viewport,
            clip: None,
            format,
            quality: None,
            disable_animations: false,
            hide_caret: false,
            css_scale: true,
            omit_background: false,
            mask: Vec::new(),
            mask_color: String::new(),
            ids: false,
            style: None,
            path: None,
        }
    }
}
