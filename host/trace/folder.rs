//! The files of one session's trace. Everything here blocks.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use time::UtcDateTime;

use super::recording::CallRecord;
use super::report;
use crate::os;

/// Raised when a field changes its meaning or goes; new fields do not raise it.
const FORMAT_VERSION: u32 = 1;
const RECORDS: &str = "trace.jsonl";
const REPORT: &str = "report.html";
const MAX_FOLDER_BYTES: usize = 1 << 30;
const MAX_NAME_CHARS: usize = 40;

/// Makes the operator's folder if need be, and checks that traces can be written there.
pub(crate) fn prepare_folder(path: &Path) -> Result<PathBuf, String> {
    let prepared =
        fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).and_then(|_| path.canonicalize());
    prepared.map_err(|cause| format!("{} cannot be used as a folder: {cause}", path.display()))
}

/// RFC 3339, to the millisecond.
pub(super) fn timestamp(time: UtcDateTime) -> String {
    let (hour, minute, second, millisecond) = time.as_hms_milli();
    format!("{}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}Z", time.date())
}

pub(super) struct Picture {
    pub(super) name: String,
    pub(super) mime_type: &'static str,
    pub(super) bytes: Vec<u8>,
}

impl Picture {
    pub(super) fn new(stem: String, mime_type: &'static str, bytes: Vec<u8>) -> Self {
        let extension = if mime_type == "image/png" { "png" } else { "jpg" };
        Self { name: format!("{stem}.{extension}"), mime_type, bytes }
    }
}

pub(super) struct Folder {
    parent: PathBuf,
    session: String,
    path: Option<PathBuf>,
    calls: u64,
    /// Of the records in the current folder.
    bytes: usize,
}

impl Folder {
    pub(super) fn new(parent: PathBuf, session: &str) -> Self {
        Self { parent, session: session.to_owned(), path: None, calls: 0, bytes: 0 }
    }

    pub(super) fn next_call(&mut self) -> u64 {
        self.calls += 1;
        self.calls
    }

    /// Adds the whole record or nothing.
    pub(super) fn append(&mut self, record: &CallRecord, pictures: &[Picture]) -> io::Result<()> {
        let record = serde_json::to_string(record)?;
        let section = report::section(&record, pictures);
        let bytes = record.len() + section.len() + pictures.iter().map(|picture| picture.bytes.len()).sum::<usize>();
        let path = self.with_room_for(bytes)?;
        let (mut records, mut report) = (open(&path, RECORDS)?, open(&path, REPORT)?);
        let lengths = (records.metadata()?.len(), report.metadata()?.len());
        let written = (pictures.iter().try_for_each(|picture| open(&path, &picture.name)?.write_all(&picture.bytes)))
            .and_then(|()| records.write_all((record + "\n").as_bytes()))
            .and_then(|()| report.write_all(section.as_bytes()));
        if written.is_ok() {
            self.bytes += bytes;
            return written;
        }
        for picture in pictures {
            // It may never have been made.
            let _ = fs::remove_file(path.join(&picture.name));
        }
        // Half a record would spoil the next one, so a folder that cannot be rid of it takes no more.
        if records.set_len(lengths.0).and(report.set_len(lengths.1)).is_err() {
            self.path = None;
        }
        written
    }

    /// The current folder, or a new one if that is full, or whoever clears out old traces has taken it along.
    fn with_room_for(&mut self, bytes: usize) -> io::Result<PathBuf> {
        let is_whole = |path: &PathBuf| [RECORDS, REPORT].iter().all(|file| path.join(file).is_file());
        if let Some(path) = self.path.clone().filter(|path| self.bytes + bytes <= MAX_FOLDER_BYTES && is_whole(path)) {
            return Ok(path);
        }
        let path = self.create()?;
        (self.path, self.bytes) = (Some(path.clone()), 0);
        Ok(path)
    }

    /// Leaves nothing behind if it fails.
    fn create(&self) -> io::Result<PathBuf> {
        let started_at = timestamp(UtcDateTime::now());
        let (second, _) = started_at.split_once('.').unwrap_or_default();
        let is_portable = |character: &char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_');
        let name: String = self.session.chars().filter(is_portable).take(MAX_NAME_CHARS).collect();
        let prefix = format!("{}-{name}{}", second.replace(':', "-"), if name.is_empty() { "" } else { "-" });
        fs::create_dir_all(&self.parent)?;
        // A trace shows pages as a logged-in user saw them.
        let draft = os::private_temp_dir(&self.parent, &prefix)?;
        let header = json!({
            "format": "wasmwright-trace",
            "version": FORMAT_VERSION,
            "wasmwright": env!("CARGO_PKG_VERSION"),
            "session": self.session,
            "started_at": started_at,
        });
        open(draft.path(), RECORDS)?.write_all(format!("{header}\n").as_bytes())?;
        open(draft.path(), REPORT)?.write_all(report::head(&header.to_string()).as_bytes())?;
        let path = draft.keep();
        tracing::info!(report = %path.join(REPORT).display(), "recording a trace");
        Ok(path)
    }
}

/// Private like its folder, so that it stays so when it is moved out.
fn open(folder: &Path, name: &str) -> io::Result<File> {
    os::private_options().append(true).create(true).open(folder.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::CallError;
    use crate::secrets::Secrets;
    use crate::trace::{Censor, Recording, Remembered};

    #[test]
    fn a_folder_may_fill_1_gib_and_the_trace_goes_on_in_a_new_one() {
        let parent = tempfile::tempdir().unwrap();
        let mut folder = Folder::new(parent.path().to_owned(), "");
        let censor = Censor::new(Secrets::default(), Remembered::default().add(Default::default()));
        let (record, _) = Recording::begin("return 1").into_record(1, CallError::aborted().into(), None, &censor);
        folder.append(&record, &[]).unwrap();
        let first = folder.path.clone().unwrap();

        // Leaves room for exactly one more like it.
        folder.bytes = (1 << 30) - folder.bytes;
        for _ in 0..4 {
            folder.append(&record, &[]).unwrap();
        }

        let lines = |path: PathBuf| fs::read_to_string(path.join(RECORDS)).unwrap().lines().count();
        assert_eq!((lines(first), lines(folder.path.unwrap())), (1 + 2, 1 + 3));
    }
}
