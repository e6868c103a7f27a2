//! How a file is opened safely. Who can read it is inherited from its folder.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT;

pub(crate) fn private_options() -> OpenOptions {
    File::options()
}

pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    writing_options().open(path)
}

pub(super) fn writing_options() -> OpenOptions {
    private_options().write(true).create(true).truncate(false).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).clone()
}

/// cap-std refuses the names of devices.
pub(crate) fn reading_options() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().read(true).clone()
}

pub(crate) fn draft_options(_: Option<&cap_std::fs::Metadata>, _: bool) -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().write(true).create_new(true).clone()
}

/// Windows documents no way to do it.
pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}
