//! Starts Chromium with private pipes to it, in a job that ends with us however we end.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// A browser that started itself again would lose its pipes. Chrome does when it is elevated, and Edge to leave a
/// compatibility layer.
const STAY_SWITCHES: [&str; 2] = ["--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"];

pub(crate) async fn spawn_with_pipe(
    command: std::process::Command,
) -> io::Result<(Child, ProcessTree, impl AsyncRead + AsyncWrite + Send + Unpin + 'static)> {
    // Two, since Chromium's calls block, and a read that blocks holds up a write to the same handle.
    let ((writer, its_input), (reader, its_output)) = (pipe().await?, pipe().await?);
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    let child = spawn(command.into(), [its_input, its_output])?;
    job.assign_process(child.raw_handle().ok_or(io::ErrorKind::NotFound)? as isize)?;
    Ok((child, ProcessTree(Arc::new(Mutex::new(Some(job)))), tokio::io::join(reader, writer)))
}

/// Windows cannot poll a pipe that has no name. This one takes a single client, so if it is not us, our open fails.
async fn pipe() -> io::Result<(NamedPipeServer, File)> {
    let name = new_pipe_name()?;
    let ours = ServerOptions::new().first_pipe_instance(true).max_instances(1).create(&name)?;
    let theirs = File::options().read(true).write(true).open(&name)?;
    ours.connect().await?;
    Ok((ours, theirs))
}

pub(super) fn new_pipe_name() -> io::Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    Ok(format!(r"\\.\pipe\wasmwright-{}", hex::encode(random)))
}

fn spawn(mut command: Command, ends: [File; 2]) -> io::Result<Child> {
    // A child inherits every handle that is marked, so no other browser may start until these are closed.
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock();
    let [input, output] = ends;
    let (input, output) = (input.as_raw_handle(), output.as_raw_handle());
    set_inherited(input, true)?;
    set_inherited(output, true)?;
    command
        .arg(format!("--remote-debugging-io-pipes={},{}", input.addr(), output.addr()))
        .args(STAY_SWITCHES)
        .creation_flags(CREATE_NO_WINDOW)
        .spawn()
}

pub(super) fn set_inherited(handle: RawHandle, is_inherited: bool) -> io::Result<()> {
    let flags = if is_inherited { HANDLE_FLAG_INHERIT } else { 0 };
    // SAFETY: the call touches no memory, and a handle that is not open gives an error.
    match unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, flags) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

#[derive(Clone)]
pub(crate) struct ProcessTree(Arc<Mutex<Option<Job>>>);

impl ProcessTree {
    pub(crate) fn kill(&self) {
        self.0.lock().take();
    }

    pub(crate) fn is_surely_running(&self) -> bool {
        false
    }
}

/// Chromium's sandbox works for an administrator too.
pub(crate) fn is_root() -> bool {
    false
}
