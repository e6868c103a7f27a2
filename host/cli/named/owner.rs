//! Who owns a name. The owner holds a lock on a file, and writes the address of its socket there.
//!
//! The system frees the lock however the owner ends, so a name is never stuck.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::wire::{Connection, Greeting};
use crate::long_waits::long_wait;
use crate::os::background::{self, PrivateListener};
use crate::os::create_private_dir;

const EXTENSION: &str = ".owner";
/// For an owner that is starting or closing.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub(super) struct OwnerFile {
    pub(super) name: String,
    path: PathBuf,
}

pub(super) enum Found {
    Owner(Connection, Greeting),
    /// The name is ours while this file is open.
    Free(File),
}

impl OwnerFile {
    pub(super) fn new(folder: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: folder.join(format!(".{name}{EXTENSION}")) }
    }

    /// The names that have had an owner.
    pub(super) fn names_in(folder: &Path) -> Vec<String> {
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        files.filter_map(|file| Some(file.to_str()?.strip_prefix('.')?.strip_suffix(EXTENSION)?.to_owned())).collect()
    }

    /// Reaches the owner, if one is listening.
    pub(super) async fn call(&self) -> Option<(Connection, Greeting)> {
        let mut connection = Connection::new(background::connect(&self.address()?).await.ok()?);
        let greeting = connection.receive().await.ok()?;
        Some((connection, greeting))
    }

    /// Reaches the owner, or else takes the name.
    pub(super) async fn find(&self) -> Result<Found> {
        let finding = async {
            loop {
                if let Some((connection, greeting)) = self.call().await {
                    return Ok(Found::Owner(connection, greeting));
                }
                if let Some(lock) = self.try_lock().with_context(|| format!("cannot lock {}", self.path.display()))? {
                    return Ok(Found::Free(lock));
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::time::timeout(long_wait(PATIENCE), finding).await.unwrap_or_else(|_| Err(self.silence()))
    }

    pub(super) fn silence(&self) -> anyhow::Error {
        anyhow!(
            "session {} is in use by a process that does not answer; it has {} open",
            self.name,
            self.path.display()
        )
    }

    pub(super) fn listen(mut lock: &File) -> Result<PrivateListener> {
        let listener = PrivateListener::bind().context("cannot open the session's socket")?;
        lock.write_all(listener.address().as_bytes())?;
        Ok(listener)
    }

    pub(super) fn remove(&self, _lock: File) -> io::Result<()> {
        fs::remove_file(&self.path)
    }

    fn address(&self) -> Option<String> {
        fs::read_to_string(&self.path).ok().filter(|address| !address.is_empty())
    }

    fn try_lock(&self) -> io::Result<Option<File>> {
        self.path.parent().map_or(Ok(()), create_private_dir)?;
        let Some(file) = background::try_lock(&self.path)? else { return Ok(None) };
        if let Some(address) = self.address() {
            background::remove_stale_socket(&address);
        }
        file.set_len(0)?;
        Ok(Some(file))
    }
}
