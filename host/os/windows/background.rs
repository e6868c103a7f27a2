//! What a process needs to outlive the command that started it, and to be reached by later ones.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::{Path, PathBuf};

use interprocess::os::windows::named_pipe::PipeListenerOptions;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::{DuplexPipeStream, PipeListener};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, Uid, UpdateKind};
use tokio::process::Command;
use widestring::U16CString;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

use super::files::writing_options;
use super::folders::is_open_elsewhere;
use super::process_tree::{new_pipe_name, set_inherited};

const PIPE_BUFFER_BYTES: u32 = 64 << 10;

pub(crate) type PrivateStream = DuplexPipeStream<Bytes>;

pub(crate) fn data_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(r"AppData\Local")))
}

/// Refuses other writers. A lock would refuse readers too, and would end with the process that took it.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    match writing_options().share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if is_open_elsewhere(&error) => Ok(None),
        opened => opened.map(Some),
    }
}

pub(crate) fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
}

pub(crate) fn prepare(command: &mut Command) {
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // We may have been given none.
        let _ = set_inherited(handle, false);
    }
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// `prepare` has done it.
pub(crate) fn detach() -> io::Result<()> {
    Ok(())
}

pub(crate) struct PrivateListener {
    listener: PipeListener<Bytes, Bytes>,
    name: String,
}

impl PrivateListener {
    pub(crate) fn bind() -> io::Result<Self> {
        // By default everybody may read a pipe.
        let only_us = U16CString::from_str_truncate(format!("D:P(A;;GA;;;{})", *user_of(std::process::id())?));
        let name = new_pipe_name()?;
        let listener = PipeListenerOptions::new()
            .path(name.as_str())
            .security_descriptor(Some(SecurityDescriptor::deserialize(&only_us)?))
            .input_buffer_size_hint(PIPE_BUFFER_BYTES)
            .output_buffer_size_hint(PIPE_BUFFER_BYTES)
            .create_tokio_duplex()?;
        Ok(Self { listener, name })
    }

    pub(crate) fn address(&self) -> String {
        self.name.clone()
    }

    pub(crate) async fn accept(&self) -> io::Result<PrivateStream> {
        self.listener.accept().await
    }
}

pub(crate) async fn connect(address: &str) -> io::Result<PrivateStream> {
    let stream = PrivateStream::connect_by_path(address).await?;
    let is_ours = user_of(stream.server_process_id()?)? == user_of(std::process::id())?;
    if is_ours { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// A pipe goes with its process.
pub(crate) fn remove_stale_socket(_: &str) {}

fn user_of(pid: u32) -> io::Result<Uid> {
    let (mut system, pid) = (System::new().map_err(io::Error::other)?, Pid::from_u32(pid));
    let facts = ProcessRefreshKind::nothing().with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, facts);
    let user = system.process(pid).and_then(|process| process.user_id().cloned());
    user.ok_or_else(|| io::Error::other(format!("cannot tell whose process {pid} is")))
}
