//! A call's reads and writes in the files folder, within its quota and off the async workers.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use crate::files::{FilesDir, Readers};
use crate::protocol::session::{FileOperation, FileWrite};
use crate::protocol::{Failure, OpResult, Outcome};

const MAX_READ_BYTES_PER_CALL: u64 = 256 << 20;
const MAX_WRITTEN_BYTES_PER_CALL: u64 = 2 << 30;
/// What even an empty file costs the disk.
const MIN_BYTES_PER_WRITE: u64 = 64 << 10;

pub(crate) struct CallFiles {
    folder: Option<FilesDir>,
    read: AtomicU64,
    written: AtomicU64,
    line: Mutex<()>,
}

impl CallFiles {
    pub(crate) fn new(folder: Option<FilesDir>) -> Self {
        Self { folder, read: 0.into(), written: 0.into(), line: Mutex::default() }
    }

    /// One access at a time, so a call holds one thread of the blocking pool, and the last write wins.
    pub(crate) async fn turn(&self) -> MutexGuard<'_, ()> {
        self.line.lock().await
    }

    /// For a snippet's `files`.
    pub(crate) async fn serve(&self, operation: FileOperation) -> OpResult {
        match operation {
            FileOperation::Read(path) => self.read(&path).await.map(Outcome::Bytes),
            FileOperation::Write(FileWrite { path, content }) => {
                self.write(&path, content, Readers::Usual).await.map(|()| Outcome::Done)
            }
            FileOperation::ListFolder(path) => {
                let folder = self.folder()?;
                let _turn = self.turn().await;
                let names = blocking(move || folder.list(&path)).await?;
                Ok(Outcome::Json(serde_json::Value::from(names).to_string()))
            }
        }
    }

    pub(crate) async fn read(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let (folder, path) = (self.folder()?, path.to_owned());
        let _turn = self.turn().await;
        // Charging nothing first refuses a call that is already over, before it reads any more.
        charge(&self.read, 0, MAX_READ_BYTES_PER_CALL, "read from")?;
        let content = blocking(move || folder.read(&path)).await?;
        charge(&self.read, content.len() as u64, MAX_READ_BYTES_PER_CALL, "read from")?;
        Ok(content)
    }

    pub(crate) async fn write(&self, path: &str, content: Vec<u8>, readers: Readers) -> Result<(), Failure> {
        self.write_from(path, content.len() as u64, Cursor::new(content), readers).await
    }

    pub(crate) async fn write_from(
        &self,
        path: &str,
        bytes: u64,
        source: impl Read + Send + 'static,
        readers: Readers,
    ) -> Result<(), Failure> {
        let (folder, path) = (self.folder()?, path.to_owned());
        charge(&self.written, bytes.max(MIN_BYTES_PER_WRITE), MAX_WRITTEN_BYTES_PER_CALL, "write to")?;
        let _turn = self.turn().await;
        let dropped = CancellationToken::new();
        let source = UntilCancelled(source.take(bytes), dropped.clone());
        let _cancel_on_drop = dropped.drop_guard();
        blocking(move || folder.write(&path, source, readers)).await
    }

    /// Fails if the operator gave no folder.
    pub(crate) fn folder(&self) -> Result<FilesDir, Failure> {
        self.folder.clone().ok_or_else(|| {
        Failure::policy(
            "a path needs a files folder, and the operator has set none (--files-dir). Return the data, or work with \
             the bytes: display(await page.screenshot()), download.text(), or setInputFiles({ name, mimeType, buffer })",
        )
    })
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Failure::other("the file access was interrupted"))?
}

fn charge(used: &AtomicU64, bytes: u64, limit: u64, verb: &str) -> Result<(), Failure> {
    if used.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes) > limit {
        return Err(Failure::policy(format!("one call may {verb} the files folder at most {} MiB", limit >> 20)));
    }
    Ok(())
}

/// A blocking thread cannot be aborted, so its source fails instead, and no file appears after the call has ended.
struct UntilCancelled<R>(R, CancellationToken);

impl<R: Read> Read for UntilCancelled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other("the call has ended")) } else { self.0.read(buffer) }
    }
}
