//! The images of a result: those that `display` was given, and those found in the returned value.
//!
//! While the snippet runs only headers are read. Decoding waits until it has ended, off the async threads.
//! Invariant: an image's pixels are counted against the call's budget before any of them is decoded.

mod fit;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fit::{Layout, Source};

use crate::outcome::Image;
use crate::protocol::{Failure, FailureKind, Notices};

const MAX_IMAGES: u32 = 20;
/// A full-page screenshot of 1,280 by 31,000.
const MAX_PIXELS: u64 = 40_000_000;
const MAX_SOURCE_BYTES: usize = 32 << 20;

/// How the guest writes bytes. In valid JSON this cannot occur inside a string, where its quotes would be escaped.
const BYTES_START: &str = r#"{"type":"bytes","encoding":"base64","data":""#;
const BYTES_END: &str = r#""}"#;
const OMITTED: &str = r#"{"type":"image","omitted":true}"#;

pub(super) static DECODING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// The signatures of PNG and JPEG, in base64.
fn starts_like_image(base64: &str) -> bool {
    base64.starts_with("iVBORw0KGg") || base64.starts_with("/9j/")
}

pub(super) fn may_hold_image(json: &str) -> bool {
    json.split(BYTES_START).skip(1).any(starts_like_image)
}

#[derive(Default)]
struct Budget {
    images: u32,
    pixels: u64,
    bytes: usize,
}

impl Budget {
    fn admit(&mut self, bytes: Vec<u8>) -> Result<Source, Failure> {
        let source = Source::read_header(bytes).map_err(Failure::bad_argument)?;
        let (width, height) = source.size();
        let images = self.images + Layout::of(width, height).tiles;
        let pixels = self.pixels.saturating_add(u64::from(width) * u64::from(height));
        let bytes = self.bytes + source.byte_count();
        let passed = if pixels > MAX_PIXELS {
            format!("{} million pixels of images", MAX_PIXELS / 1_000_000)
        } else if images > MAX_IMAGES {
            format!("{MAX_IMAGES} images")
        } else if bytes > MAX_SOURCE_BYTES {
            format!("{} MiB of images", MAX_SOURCE_BYTES >> 20)
        } else {
            *self = Self { images, pixels, bytes };
            return Ok(source);
        };
        Err(Failure::policy(format!(
            "one call can show at most {passed}, and this one of {width}x{height} does not fit; show fewer, or use `clip`"
        )))
    }
}

/// What `display` has been given so far.
#[derive(Default)]
pub(super) struct Displayed {
    sources: Vec<Source>,
    budget: Budget,
}

impl Displayed {
    pub(super) fn add(&mut self, bytes: Vec<u8>) -> Result<(), Failure> {
        self.sources.push(self.budget.admit(bytes)?);
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub(super) fn into_gallery(self, notices: &Notices) -> Gallery<'_> {
        let mut gallery = Gallery { images: Vec::new(), budget: self.budget, notices };
        for source in self.sources {
            if let Err(cause) = gallery.show(source) {
                notices.push(format!("An image given to display() was left out: {cause}."));
            }
        }
        gallery
    }
}

/// Images that are ready to be shown.
pub(super) struct Gallery<'a> {
    images: Vec<Image>,
    budget: Budget,
    notices: &'a Notices,
}

impl Gallery<'_> {
    /// Moves each PNG and JPEG out of a value, and leaves its index behind.
    pub(super) fn take_from(&mut self, json: String) -> String {
        if !may_hold_image(&json) {
            return json;
        }
        let mut parts = json.split(BYTES_START);
        let mut rest = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let bytes = part.split_once(BYTES_END).filter(|(base64, _)| starts_like_image(base64));
            match bytes.and_then(|(base64, after)| Some((self.show_returned(base64)?, after))) {
                Some((marker, after)) => rest.extend([marker.as_str(), after]),
                None => rest.extend([BYTES_START, part]),
            }
        }
        rest
    }

    pub(super) fn into_images(self) -> Vec<Image> {
        self.images
    }

    /// The JSON that stands for the image, or none for bytes that only start like one.
    fn show_returned(&mut self, base64: &str) -> Option<String> {
        let marker = |index: usize| format!(r#"{{"type":"image","index":{index}}}"#);
        let bytes = STANDARD.decode(base64).ok()?;
        // A screenshot that is both displayed and returned is shown once.
        if let Some(index) = self.images.iter().position(|image| image.bytes == bytes) {
            return Some(marker(index));
        }
        let shown = match self.budget.admit(bytes) {
            Ok(source) => self.show(source).map(marker),
            Err(Failure { kind: FailureKind::Policy, message }) => {
                self.notices.push(format!("A returned image was left out: {message}."));
                return Some(OMITTED.to_owned());
            }
            Err(failure) => Err(failure.message),
        };
        shown.inspect_err(|cause| self.notices.push(format!("A returned image was left as bytes: {cause}."))).ok()
    }

    /// Gives the index of the image, or of its first tile.
    fn show(&mut self, source: Source) -> Result<usize, String> {
        let (first, (width, height)) = (self.images.len(), source.size());
        let tiles = source.fit()?;
        match tiles.as_slice() {
            [only] if only.width == width => {}
            [only] => self
                .notices
                .push(format!("Image {first} was scaled from {width}x{height} to {}x{}.", only.width, only.height)),
            [top, ..] => self.notices.push(format!(
                "Images {first} to {} are one image of {width}x{height}, cut from top to bottom into tiles {} px wide.",
                first + tiles.len() - 1,
                top.width
            )),
            [] => {}
        }
        self.images.extend(tiles);
        Ok(first)
    }
}
