//! Who can read a file, and how it is opened safely and made to last.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use cap_std::fs::{MetadataExt, OpenOptionsExt as _};
use rustix::fs::OFlags;

const OWNER_ONLY: u32 = 0o600;
const EVERYBODY: u32 = 0o666;

/// Only its owner can read a file that these make.
pub(crate) fn private_options() -> OpenOptions {
    File::options().mode(OWNER_ONLY).clone()
}

/// For writing. It is made if it is missing, and never through a link.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW.bits().cast_signed();
    private_options().write(true).create(true).truncate(false).custom_flags(flags).open(path)
}

/// For what may not be a regular file. Without NONBLOCK, opening a FIFO would wait for a writer for ever.
pub(crate) fn reading_options() -> cap_std::fs::OpenOptions {
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    cap_std::fs::OpenOptions::new().read(true).custom_flags(flags).clone()
}

/// For a new file, which nobody can read who could not read the one that it will replace.
pub(crate) fn draft_options(replaced: Option<&cap_std::fs::Metadata>, is_private: bool) -> cap_std::fs::OpenOptions {
    let mode = if is_private { OWNER_ONLY } else { replaced.map_or(EVERYBODY, |file| file.mode() & EVERYBODY) };
    cap_std::fs::OpenOptions::new().write(true).create_new(true).mode(mode).clone()
}

/// Makes a rename in the folder outlast a loss of power. Blocks.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
