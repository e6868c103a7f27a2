//! A zip that holds a HAR and its bodies. Everything here blocks.

use std::io::{Cursor, Read};

use bytes::Bytes;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::files::MAX_READ_BYTES;

pub(crate) const SIGNATURE: &[u8] = b"PK";

pub(crate) struct Zip(ZipArchive<Cursor<Bytes>>);

fn damaged(error: impl std::fmt::Display) -> String {
    format!("the zip is damaged ({error})")
}

impl Zip {
    pub(crate) fn open(bytes: Vec<u8>) -> Result<Self, String> {
        ZipArchive::new(Cursor::new(bytes.into())).map(Self).map_err(damaged)
    }

    /// The name of its HAR. macOS adds a file of metadata with the same ending.
    pub(crate) fn har(&self) -> Option<&str> {
        let is_har = |name: &&str| name.to_ascii_lowercase().ends_with(".har") && !name.starts_with("__MACOSX/");
        self.0.file_names().filter(is_har).min()
    }

    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        // A clone shares the bytes and the list of members.
        let mut archive = self.0.clone();
        let member = archive.by_name(name).map_err(|error| match error {
            ZipError::FileNotFound => format!("the zip has no {name:?}"),
            other => format!("{name:?} cannot be unpacked ({other})"),
        })?;
        let mut content = Vec::new();
        member.take(MAX_READ_BYTES + 1).read_to_end(&mut content).map_err(damaged)?;
        if content.len() as u64 > MAX_READ_BYTES {
            return Err(format!("{name:?} unpacks to more than the limit of {} MiB", MAX_READ_BYTES >> 20));
        }
        Ok(content)
    }
}
