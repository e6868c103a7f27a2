//! Signals to the processes of one launched browser.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

#[derive(Clone)]
pub(super) struct ProcessGroup {
    /// Forgotten once killed, since its id may be given to another process afterwards.
    leader: Arc<Mutex<Option<Pid>>>,
    pauses: Arc<AtomicU64>,
}

impl ProcessGroup {
    pub(super) fn led_by(leader: Option<u32>) -> Self {
        let leader = leader.and_then(|id| Pid::from_raw(id.cast_signed()));
        Self { leader: Arc::new(Mutex::new(leader)), pauses: Arc::default() }
    }

    pub(super) fn kill(&self) {
        if let Some(leader) = self.leader.lock().take() {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    /// Until the result is dropped. Blocks, and pauses none without Linux's `/proc` and a shell.
    pub(super) fn pause_renderers(&self) -> Option<impl Send + use<>> {
        let entries = std::fs::read_dir("/proc").ok()?.flatten();
        let processes = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        let renderers: Vec<_> = processes.filter(|process| self.has(*process) && is_renderer(*process)).collect();
        let waker = self.wake_if_we_die()?;
        self.signal(&renderers, Signal::STOP);
        self.pauses.fetch_add(1, Ordering::Relaxed);
        Some(scopeguard::guard((self.clone(), waker), move |(group, _waker)| group.signal(&renderers, Signal::CONT)))
    }

    pub(super) fn pauses(&self) -> u64 {
        self.pauses.load(Ordering::Relaxed)
    }

    /// A paused renderer would never notice that its browser has gone. This shell joins the group, and wakes it when
    /// our end of its input closes.
    fn wake_if_we_die(&self) -> Option<Child> {
        let leader = (*self.leader.lock())?;
        Command::new("/bin/sh")
            .args(["-c", "read _; kill -s CONT 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(leader.as_raw_pid())
            .kill_on_drop(true)
            .spawn()
            .ok()
    }

    fn has(&self, process: Pid) -> bool {
        let leader = *self.leader.lock();
        leader.is_some_and(|leader| group_of(process) == Some(leader))
    }

    fn signal(&self, processes: &[Pid], signal: Signal) {
        for process in processes.iter().filter(|process| self.has(**process)) {
            let _ = kill_process(*process, signal);
        }
    }
}

/// Not `getpgid`: rustix cannot take its answer for a kernel thread, which is 0.
fn group_of(process: Pid) -> Option<Pid> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let (_name, fields) = stat.rsplit_once(") ")?;
    Pid::from_raw(fields.split(' ').nth(2)?.parse().ok().filter(|id| *id > 0)?)
}

fn is_renderer(process: Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/cmdline")).is_ok_and(|line| line.contains("--type=renderer"))
}
