//! Screenshots of the viewport, the whole page or one element.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use crate::browser::context::device;
use crate::browser::deadline::Deadline;
use crate::browser::element;
use crate::browser::element::ElementScope;
use crate::browser::injected::injected;
use crate::browser::model::{CallError, Frame, Returns, Tab, World, object_argument, value_argument};
use crate::cdp::{decode_base64, dom, emulation, page};
use crate::protocol::page::{ImageFormat, ScreenshotArea, ScreenshotOptions};
use crate::protocol::types::Rect;
use crate::protocol::{Failure, OpResult};

/// 1,280 pixels by 100,000, and 512 MiB in the browser.
const MAX_PIXELS: f64 = 128e6;
/// A font that never arrives, or a frame that is hung, must not cost the picture.
const DRESSING_LIMIT: Duration = Duration::from_secs(2);
const HIDE_CARET: &str = "input, textarea, [contenteditable] { caret-color: transparent !important; }\n";

/// Takes off what was put on the page for the picture, also when the operation is dropped.
struct Dressing<'a> {
    tab: &'a Tab,
    dressed: Mutex<Vec<(World, String)>>,
    transparent: bool,
}

impl Drop for Dressing<'_> {
    fn drop(&mut self) {
        for (world, library) in self.dressed.get_mut() {
            drop(world.call("(library) => library.undress()", vec![object_argument(library)], Returns::Value));
        }
        if self.transparent {
            self.tab.session.fire(emulation::SetDefaultBackgroundColorOverrideParams::default());
        }
    }
}

impl Dressing<'_> {
    async fn dress(&self, frame: Frame, dressing: serde_json::Value) -> Result<(), CallError> {
        let world = frame.isolated_world().await?;
        let library = world.library("screenshot", injected!("screenshot")).await?;
        let arguments = vec![object_argument(&library), value_argument(dressing)];
        self.dressed.lock().push((world.clone(), library));
        world.call("(library, dressing) => library.dress(dressing)", arguments, Returns::Value).await.map(drop)
    }
}

pub(crate) async fn take(
    elements: &ElementScope,
    tab: &Arc<Tab>,
    options: ScreenshotOptions,
    deadline: Deadline,
) -> OpResult {
    let call = &elements.call;
    if options.path.is_some() {
        call.files.folder()?;
    }
    let _turn = deadline.limit("another screenshot of this tab", async { Ok(tab.capture.lock().await) }).await?;
    let transparent = options.omit_background && options.format != ImageFormat::Jpeg;
    let dressing = Dressing { tab, dressed: Mutex::default(), transparent };
    if transparent {
        let color = Some(dom::Rgba { a: Some(0.0), ..dom::Rgba::new(0, 0, 0) });
        tab.session.fire(emulation::SetDefaultBackgroundColorOverrideParams { color });
    }
    let caret = if options.hide_caret { HIDE_CARET } else { "" };
    let css = caret.to_owned() + options.style.as_deref().unwrap_or_default();
    let style = json!({ "css": css, "stopAnimations": options.disable_animations, "masks": [] });
    let dress_all = join_all(tab.frames().into_iter().map(|frame| dressing.dress(frame, style.clone())));
    deadline.race(tokio::time::timeout(DRESSING_LIMIT, dress_all)).await;

    let element = match &options.area {
        ScreenshotArea::Element(locator) => Some(element::screenshot_box(elements, locator, &deadline).await?),
        _ => None,
    };
    let take = async {
        let mut masks = Vec::new();
        for locator in &options.mask {
            masks.extend(element::boxes(elements, locator).await?);
        }
        if !masks.is_empty() {
            dressing
                .dress(tab.main_frame(), json!({ "css": "", "masks": masks, "maskColor": options.mask_color }))
                .await?;
        }
        let ids = if options.ids { element::id_boxes(elements, tab, deadline).await? } else { Vec::new() };
        let (image, area) = capture(tab, &options, element).await?;
        device::restore_touch(&call.context, tab);
        decode_base64(&if ids.is_empty() { image } else { with_ids(tab, &options, image, area, ids).await? })
    };
    let image = deadline.limit("the screenshot", take).await?;
    super::deliver(&call.files, options.path, image).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    css_visual_viewport: VisualViewport,
    css_content_size: ContentSize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VisualViewport {
    page_x: f64,
    page_y: f64,
    client_width: f64,
    client_height: f64,
    /// Below 1 when a phone shows a page that is wider than its screen.
    scale: f64,
}

#[derive(Deserialize)]
struct ContentSize {
    width: f64,
    height: f64,
}

/// Draws on the picture, not on the page, which so sees nothing of it. Both pictures are in base64.
async fn with_ids(
    tab: &Arc<Tab>,
    options: &ScreenshotOptions,
    image: String,
    area: Rect,
    ids: Vec<(String, Rect)>,
) -> Result<String, Failure> {
    let world = tab.main_frame().isolated_world().await?;
    let library = world.library("draw-ids", injected!("draw-ids")).await?;
    let picture = json!({ "image": image, "format": options.format, "quality": options.quality, "area": area });
    let arguments = vec![object_argument(&library), value_argument(picture), value_argument(json!(ids))];
    match world.call("(draw, picture, ids) => draw(picture, ids)", arguments, Returns::Value).await?.value {
        serde_json::Value::String(drawn) if !drawn.is_empty() => Ok(drawn),
        _ => Err(Failure::other("the picture is too large to draw ids on; use clip")),
    }
}

/// Gives the picture in base64, and the area that it shows, measured from the viewport's corner.
async fn capture(tab: &Tab, options: &ScreenshotOptions, element: Option<Rect>) -> Result<(String, Rect), Failure> {
    #[derive(Deserialize)]
    struct Captured {
        data: String,
    }
    let Metrics { css_visual_viewport: view, css_content_size: content } =
        tab.session.ask(page::GetLayoutMetricsParams::default()).await?;
    let emulated = tab.state().settings.viewport;
    let (width, height) = emulated.map_or((view.client_width, view.client_height), |viewport| {
        (f64::from(viewport.size.width) / view.scale, f64::from(viewport.size.height) / view.scale)
    });
    let visible = Rect { x: view.page_x, y: view.page_y, width, height };
    let area = match (element, &options.area) {
        (Some(rect), _) => whole_pixels(Rect { x: rect.x + visible.x, y: rect.y + visible.y, ..rect }),
        (None, ScreenshotArea::FullPage) => Rect { x: 0.0, y: 0.0, width: content.width, height: content.height },
        (None, _) => visible,
    };
    let area = options.clip.map_or(area, |clip| clipped(area, clip));
    if !(area.width >= 1.0 && area.height >= 1.0) {
        return Err(Failure::other("the area to capture is empty, or lies outside the page"));
    }
    let density = emulated.map_or(1.0, |viewport| viewport.device_scale_factor);
    let zoom = if emulated.is_some() && area == visible { view.scale } else { 1.0 };
    let scale = if options.css_scale { zoom / density } else { zoom };
    if area.width * area.height * (density * scale).powi(2) > MAX_PIXELS {
        return Err(Failure::policy(format!("a screenshot is limited to {} megapixels; use clip", MAX_PIXELS / 1e6)));
    }
    let Captured { data } = tab
        .session
        .ask(page::CaptureScreenshotParams {
            format: Some(match options.format {
                ImageFormat::Png => page::CaptureScreenshotFormat::Png,
                ImageFormat::Jpeg => page::CaptureScreenshotFormat::Jpeg,
                ImageFormat::Webp => page::CaptureScreenshotFormat::Webp,
            }),
            quality: options.quality.map(i64::from),
            clip: Some(page::Viewport { x: area.x, y: area.y, width: area.width, height: area.height, scale }),
            capture_beyond_viewport: Some(!contains(visible, area)),
            ..Default::default()
        })
        .await?;
    Ok((data, Rect { x: area.x - visible.x, y: area.y - visible.y, ..area }))
}

fn contains(outer: Rect, inner: Rect) -> bool {
    inner.x >= outer.x
        && inner.y >= outer.y
        && inner.x + inner.width <= outer.x + outer.width
        && inner.y + inner.height <= outer.y + outer.height
}

/// The part of `area` that `clip`, measured from its corner, covers.
fn clipped(area: Rect, clip: Rect) -> Rect {
    let (left, top) = (clip.x.max(0.0), clip.y.max(0.0));
    let (right, bottom) = ((clip.x + clip.width).min(area.width), (clip.y + clip.height).min(area.height));
    Rect { x: area.x + left, y: area.y + top, width: right - left, height: bottom - top }
}

/// The smallest box of whole pixels around `rect`, forgiving the rounding of layout.
fn whole_pixels(rect: Rect) -> Rect {
    const SLACK: f64 = 1e-3;
    let (x, y) = ((rect.x + SLACK).floor(), (rect.y + SLACK).floor());
    Rect { x, y, width: (rect.x + rect.width - SLACK).ceil() - x, height: (rect.y + rect.height - SLACK).ceil() - y }
}
