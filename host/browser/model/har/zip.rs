//! A zip that holds a HAR and its bodies. Everything here blocks.

use std::collections::HashMap;
use std::io::Read;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use crate::files::MAX_READ_BYTES;

pub(crate) const SIGNATURE: &[u8] = b"PK";

pub(crate) struct Zip {
    archive: ZipSliceArchive<Vec<u8>>,
    members: HashMap<String, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("the zip is damaged ({error})")
}

impl Zip {
    pub(crate) fn open(bytes: Vec<u8>) -> Result<Self, String> {
        let archive = ZipArchive::from_slice(bytes).map_err(damaged)?;
        let mut members = HashMap::new();
        for member in archive.entries() {
            let member = member.map_err(damaged)?;
            let name = String::from_utf8_lossy(member.file_path().as_bytes()).replace('\\', "/");
            members.insert(name, (member.wayfinder(), member.compression_method()));
        }
        Ok(Self { archive, members })
    }

    /// The name of its HAR. macOS adds a file of metadata with the same ending.
    pub(crate) fn har(&self) -> Option<&str> {
        let is_har = |name: &&str| name.to_ascii_lowercase().ends_with(".har") && !name.starts_with("__MACOSX/");
        self.members.keys().map(String::as_str).filter(is_har).min()
    }

    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let &(place, method) = self.members.get(name).ok_or_else(|| format!("the zip has no {name:?}"))?;
        let member = self.archive.get_entry(place).map_err(damaged)?;
        let unpacked: Box<dyn Read + '_> = match method {
            CompressionMethod::STORE => Box::new(member.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(member.data())),
            other => return Err(format!("{name:?} is compressed with {other}, and only deflate can be read")),
        };
        let mut content = Vec::new();
        member.verifying_reader(unpacked).take(MAX_READ_BYTES + 1).read_to_end(&mut content).map_err(damaged)?;
        if content.len() as u64 > MAX_READ_BYTES {
            return Err(format!("{name:?} unpacks to more than the limit of {} MiB", MAX_READ_BYTES >> 20));
        }
        Ok(content)
    }
}
