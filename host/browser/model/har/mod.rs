//! A HAR file that a route replays.

mod format;
mod zip;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use self::format::{Content, Entry, Pair, header};
use self::zip::Zip;
use crate::protocol::Failure;

const MAX_TOTAL_BYTES: usize = 128 << 20;
/// Even a tiny file takes a place.
const MIN_BYTES: usize = 64 << 10;

/// A permit for each byte of all HAR files that are open.
#[derive(Clone)]
pub(crate) struct HarRoom(Arc<Semaphore>);

impl Default for HarRoom {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_TOTAL_BYTES)))
    }
}

pub(crate) struct Har {
    /// In the files folder, or in the zip. Attached bodies are found from here.
    pub path: String,
    pub zip: Option<Arc<Zip>>,
    entries: HashMap<String, Vec<Entry>>,
    _room: OwnedSemaphorePermit,
}

impl Har {
    /// Takes a HAR, or a zip with one. Blocks.
    pub(crate) fn parse(file: &str, mut bytes: Vec<u8>, room: HarRoom) -> Result<Self, Failure> {
        let invalid = |fault: String| Failure::other(format!("cannot use {file:?} as a HAR file: {fault}"));
        let (mut size, mut zip, mut path) = (bytes.len(), None, file.to_owned());
        if bytes.starts_with(zip::SIGNATURE) {
            let archive = Zip::open(bytes).map_err(invalid)?;
            path = archive.har().ok_or_else(|| invalid("the zip has no .har file".into()))?.to_owned();
            bytes = archive.read(&path).map_err(invalid)?;
            size += bytes.len();
            zip = Some(Arc::new(archive));
        }
        let size = u32::try_from(size.max(MIN_BYTES)).unwrap_or(u32::MAX);
        let room = room.0.try_acquire_many_owned(size).map_err(|_| {
            let limit = MAX_TOTAL_BYTES >> 20;
            Failure::policy(format!("the HAR files of all routes are limited to {limit} MiB; call unrouteAll() first"))
        })?;
        Ok(Self { path, zip, entries: format::parse(&bytes).map_err(invalid)?, _room: room })
    }

    /// In the file's order.
    pub(crate) fn entries(&self, url: &str) -> &[Entry] {
        self.entries.get(format::without_fragment(url)).map_or(&[], Vec::as_slice)
    }
}
