//! Gives a part of this executable a path of its own, so that it can be mapped. Only Linux can.

use std::io;
use std::path::Path;

/// Nobody can change the file at that path. Once `map` has succeeded, `bytes` take no memory until they are read again.
///
/// # Safety
///
/// `bytes` must be a constant of this executable.
#[cfg(target_os = "linux")]
pub(crate) unsafe fn with_sealed_file<T, E: From<io::Error>>(
    bytes: &'static [u8],
    map: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
    use rustix::mm::{Advice, madvise};

    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let mut file = std::fs::File::from(memfd_create("wasmwright-guest", flags).map_err(io::Error::from)?);
    file.write_all(bytes)?;
    fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK).map_err(io::Error::from)?;
    let mapped = map(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())?;

    let page = rustix::param::page_size();
    let pages = bytes.get(bytes.as_ptr().align_offset(page)..).unwrap_or_default();
    // SAFETY: these whole pages map the executable read-only, so a later read finds the same bytes.
    let _ = unsafe { madvise(pages.as_ptr().cast_mut().cast(), pages.len() / page * page, Advice::LinuxDontNeed) };
    Ok(mapped)
}

#[cfg(not(target_os = "linux"))]
pub(crate) unsafe fn with_sealed_file<T, E: From<io::Error>>(
    _: &'static [u8],
    _: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    Err(io::Error::from(io::ErrorKind::Unsupported).into())
}
