//! Chooses and prepares the folders that a launched browser writes to. Everything here blocks.

use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::lasting_profile::LastingProfile;
use super::{LaunchOptions, PrivateDir, preferences};
use crate::os;

pub(super) struct Folders {
    pub profile: PathBuf,
    /// The browser's `TMPDIR`, where it makes a socket.
    pub temporary: PathBuf,
    pub private: PrivateDir,
    pub lasting: Option<LastingProfile>,
    /// Stands in as `temporary` where the private folder's path is too long.
    short: Option<PrivateDir>,
}

impl Folders {
    pub(super) fn prepare(executable: &Path, options: &LaunchOptions) -> io::Result<Self> {
        let snap = os::snap_folder(executable);
        let private = match &snap {
            Some(shared) => os::create_private_dir(shared).and_then(|()| PrivateDir::create_in(shared))?,
            None => PrivateDir::create()?,
        };
        let (temporary, short) = if snap.is_some() {
            (os::SYSTEM_TEMP_DIR.into(), None)
        } else if os::can_hold_socket(private.path()) {
            (private.path().into(), None)
        } else {
            // Without one, the path may still be just short enough.
            let short = PrivateDir::create_in(os::SYSTEM_TEMP_DIR.as_ref()).ok();
            (short.as_ref().unwrap_or(&private).path().into(), short)
        };
        let take = |folder: &PathBuf| {
            take_lasting(folder, snap.as_deref())
                .map_err(|cause| io::Error::other(format!("--user-data-dir {}: {cause}", folder.display())))
        };
        let lasting = options.user_data_dir.as_ref().map(take).transpose()?;
        let profile = options.user_data_dir.clone().unwrap_or_else(|| private.profile());
        let named = options.args.iter().rev().find_map(|switch| switch.strip_prefix("--profile-directory="));
        preferences::apply(&profile, named.unwrap_or("Default"), options.forbids_certificate_exceptions)?;
        Ok(Self { profile, temporary, private, lasting, short })
    }

    pub(super) fn all(&self) -> Arc<[PathBuf]> {
        let own = self.short.iter().chain([&self.private]).map(|folder| folder.path().to_owned());
        own.chain(self.lasting.as_ref().map(|_| self.profile.clone())).collect()
    }

    pub(super) fn release(self) -> io::Result<()> {
        // First, since that may free the room that putting a lasting profile's preferences back needs.
        self.private.remove().and(self.short.map_or(Ok(()), PrivateDir::remove))
    }
}

fn take_lasting(folder: &Path, snap: Option<&Path>) -> io::Result<LastingProfile> {
    let folder = path::absolute(folder)?;
    match snap.filter(|shared| folder.starts_with(os::SYSTEM_TEMP_DIR) && !folder.starts_with(shared)) {
        Some(shared) => {
            Err(io::Error::other(format!("a snap cannot see this folder; name one in {}", shared.display())))
        }
        None => LastingProfile::take(&folder),
    }
}
