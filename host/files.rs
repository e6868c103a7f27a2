//! The operator's files folder (`--files-dir`), the only place that a snippet's `files` and `path` options can reach.
//!
//! Every access goes through the folder's open handle, so the kernel refuses a link that leads out, even one that
//! appears in the middle of the access. The methods block: call them off the async workers.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;

use crate::os;
use crate::protocol::Failure;

/// A file that is read is held in memory whole.
pub(crate) const MAX_READ_BYTES: u64 = 50 * 1024 * 1024;
const MAX_PATH_BYTES: usize = 1024;
const MAX_PATH_DEPTH: usize = 32;
const MAX_LISTED_ENTRIES: usize = 10_000;

/// Who may read a file that is written.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    /// Whom the umask allows, but nobody who could not read the file that it replaces.
    Usual,
    /// For a file that holds credentials.
    OwnerOnly,
}

#[derive(Clone, Debug)]
pub(crate) struct FilesDir(Arc<Folder>);

#[derive(Debug)]
struct Folder {
    handle: Dir,
    /// As configured and with links resolved: an absolute path may start with either.
    spellings: [PathBuf; 2],
}

impl FilesDir {
    /// The folder must exist.
    pub(crate) fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let handle = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self(Arc::new(Folder { handle, spellings: [std::path::absolute(path)?, path.canonicalize()?] })))
    }

    pub(crate) fn read(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let inside = self.locate(path)?;
        let fail = |error| describe(path, "read", &error);
        let file = self.0.handle.open_with(inside, &os::reading_options()).map_err(fail)?;
        let metadata = file.metadata().map_err(fail)?;
        if !metadata.is_file() {
            return Err(not_a_file(path, metadata.is_dir()));
        }
        if metadata.len() > MAX_READ_BYTES {
            let limit = MAX_READ_BYTES >> 20;
            return Err(Failure::policy(format!("{path:?} is over the limit of {limit} MiB for a file that is read")));
        }
        let mut content = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
        file.take(metadata.len()).read_to_end(&mut content).map_err(fail)?;
        Ok(content)
    }

    /// Creates missing folders. The file is replaced in one step and never written through, so a hard link to a file
    /// elsewhere leaves that file as it was.
    pub(crate) fn write(&self, path: &str, mut content: impl Read, readers: Readers) -> Result<(), Failure> {
        let inside = self.locate(path)?;
        let fail = |error| describe(path, "write", &error);
        let root = &self.0.handle;
        let replaced = match root.metadata(&inside) {
            Ok(existing) if !existing.is_file() => return Err(not_a_file(path, existing.is_dir())),
            Ok(existing) => Some(existing),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(fail(error)),
        };
        let options = os::draft_options(replaced.as_ref(), matches!(readers, Readers::OwnerOnly));
        if let Some(parent) = inside.parent() {
            root.create_dir_all(parent).map_err(fail)?;
        }
        let draft = inside.with_file_name(format!(".wasmwright-{:016x}.part", fastrand::u64(..)));
        let mut file = root.open_with(&draft, &options).map_err(fail)?;
        io::copy(&mut content, &mut file).and_then(|_| root.rename(&draft, root, &inside)).map_err(|error| {
            let _ = root.remove_file(&draft);
            fail(error)
        })
    }

    /// Sorted, with a slash after the name of each folder.
    pub(crate) fn list(&self, path: &str) -> Result<Vec<String>, Failure> {
        let fail = |error| describe(path, "list", &error);
        let mut names = Vec::new();
        for entry in self.0.handle.read_dir(Path::new(".").join(self.relative(path)?)).map_err(fail)? {
            if names.len() == MAX_LISTED_ENTRIES {
                return Err(Failure::policy(format!(
                    "a folder of more than {MAX_LISTED_ENTRIES} entries cannot be listed; read its files by name"
                )));
            }
            let entry = entry.map_err(fail)?;
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
        }
        names.sort_unstable();
        Ok(names)
    }

    /// As `relative`, for a file.
    fn locate(&self, path: &str) -> Result<PathBuf, Failure> {
        let inside = self.relative(path)?;
        if inside.as_os_str().is_empty() {
            return Err(Failure::bad_argument(format!("{path:?} names no file")));
        }
        Ok(inside)
    }

    /// The path relative to the folder, with no `.` or `..` left in it.
    fn relative(&self, path: &str) -> Result<PathBuf, Failure> {
        if path.len() > MAX_PATH_BYTES {
            return Err(Failure::policy(format!("a path is limited to {MAX_PATH_BYTES} bytes")));
        }
        if path.contains('\0') {
            return Err(Failure::bad_argument("a path cannot contain a NUL character"));
        }
        let given = Path::new(path);
        let relative = self.0.spellings.iter().find_map(|root| given.strip_prefix(root).ok()).unwrap_or(given);
        let mut inside = PathBuf::new();
        for component in relative.components() {
            match component {
                Component::Normal(name) => inside.push(name),
                Component::CurDir => {}
                Component::ParentDir if inside.pop() => {}
                Component::ParentDir | Component::RootDir | Component::Prefix(_) => return Err(outside(path)),
            }
        }
        if inside.components().count() > MAX_PATH_DEPTH {
            return Err(Failure::policy(format!("a path is limited to {MAX_PATH_DEPTH} levels")));
        }
        Ok(inside)
    }
}

fn outside(path: &str) -> Failure {
    Failure::policy(format!("{path:?} leads outside the files folder (--files-dir); give a path relative to it"))
}

fn not_a_file(path: &str, is_folder: bool) -> Failure {
    if is_folder {
        Failure::other(format!("{path:?} is a folder, not a file"))
    } else {
        Failure::policy(format!("{path:?} is not a regular file"))
    }
}

fn describe(path: &str, verb: &str, error: &io::Error) -> Failure {
    match error.kind() {
        // cap-std's own refusal; one from the system has an error number.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(path),
        io::ErrorKind::NotFound => Failure::other(format!("ENOENT: no such file in the files folder: {path:?}")),
        _ => Failure::other(format!("cannot {verb} {path:?}: {error}")),
    }
}
