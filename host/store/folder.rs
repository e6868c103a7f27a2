//! Keeps each record in a file, `NAME.session`, after a line with its version.
//!
//! Invariant: the file is replaced in one step, under a lock that other processes respect too.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tokio::task::spawn_blocking;

use super::format::Unreadable;
use super::{SessionStore, StoreError};
use crate::os;

const EXTENSION: &str = ".session";
const MAX_VERSION_LINE_BYTES: u64 = 32;

pub(super) struct Folder(PathBuf);

/// One record's files. The methods block.
struct Files {
    folder: PathBuf,
    name: String,
}

impl Folder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        os::create_private_dir(path)?;
        tempfile::tempfile_in(path)?;
        std::path::absolute(path).map(Self)
    }

    async fn with_files<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(Files) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let files = Files { folder: self.0.clone(), name: name.to_owned() };
        Ok(spawn_blocking(move || files.check_case().and_then(|()| work(files))).await??)
    }
}

#[async_trait]
impl SessionStore for Folder {
    async fn version(&self, name: &str) -> Result<Option<u64>, StoreError> {
        self.with_files(name, |files| files.version()).await
    }

    async fn load(&self, name: &str) -> Result<Option<(u64, Vec<u8>)>, StoreError> {
        self.with_files(name, |files| files.load()).await
    }

    async fn save(&self, name: &str, expected: Option<u64>, version: u64, bytes: Vec<u8>) -> Result<bool, StoreError> {
        self.with_files(name, move |files| files.save(expected, version, &bytes)).await
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        self.with_files(name, |files| files.delete()).await
    }

    async fn names(&self) -> Result<Vec<String>, StoreError> {
        let (mut entries, mut names) = (tokio::fs::read_dir(&self.0).await?, Vec::new());
        while let Some(entry) = entries.next_entry().await? {
            names.extend(entry.file_name().to_string_lossy().strip_suffix(EXTENSION).map(str::to_owned));
        }
        Ok(names)
    }
}

impl Files {
    fn record(&self) -> PathBuf {
        self.folder.join(format!("{}{EXTENSION}", self.name))
    }

    fn hidden(&self, extension: &str) -> PathBuf {
        self.folder.join(format!(".{}.{extension}", self.name))
    }

    /// `Ann` and `ann` must not get one login.
    fn check_case(&self) -> io::Result<()> {
        if os::has_other_case(&self.record()) {
            let name = &self.name;
            return Err(io::Error::other(format!("its folder cannot tell {name} from a name with other capitals")));
        }
        Ok(())
    }

    fn lock(&self) -> io::Result<File> {
        let lock = os::open_private(&self.hidden("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    /// The version, and a reader of what follows it.
    fn open(&self) -> io::Result<Option<(u64, BufReader<File>)>> {
        let Some(file) = unless_missing(File::open(self.record()))? else { return Ok(None) };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        reader.by_ref().take(MAX_VERSION_LINE_BYTES).read_until(b'\n', &mut line)?;
        let version = String::from_utf8_lossy(&line).trim().parse();
        Ok(Some((version.map_err(|_| io::Error::other(Unreadable::Damaged.about(&self.name)))?, reader)))
    }

    fn version(&self) -> io::Result<Option<u64>> {
        Ok(self.open()?.map(|(version, _)| version))
    }

    fn load(&self) -> io::Result<Option<(u64, Vec<u8>)>> {
        let Some((version, mut reader)) = self.open()? else { return Ok(None) };
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        Ok(Some((version, bytes)))
    }

    fn save(&self, expected: Option<u64>, version: u64, bytes: &[u8]) -> io::Result<bool> {
        let _lock = self.lock()?;
        if self.version()? != expected {
            return Ok(false);
        }
        // One name for all drafts, so that a process that is killed leaves no more than one behind.
        let path = self.hidden("part");
        let mut draft = os::open_private(&path)?;
        draft.set_len(0)?;
        writeln!(draft, "{version}")?;
        draft.write_all(bytes)?;
        draft.sync_all()?;
        fs::rename(path, self.record())?;
        os::sync_folder(&self.folder)?;
        Ok(true)
    }

    fn delete(&self) -> io::Result<()> {
        let _lock = self.lock()?;
        for path in [self.record(), self.hidden("part"), self.hidden("lock")] {
            unless_missing(fs::remove_file(path))?;
        }
        Ok(())
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
