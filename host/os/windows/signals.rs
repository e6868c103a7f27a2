//! The console's events that ask a command to stop.

use std::io;
use std::process::ExitCode;

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

pub(crate) struct StopSignals {
    interrupt: CtrlC,
    terminate: CtrlBreak,
    window_closed: CtrlClose,
}

/// Windows has no such signal.
pub(crate) struct ReloadSignal;

pub(crate) fn reload_signal() -> io::Result<ReloadSignal> {
    Ok(ReloadSignal)
}

impl ReloadSignal {
    pub(crate) async fn recv(&mut self) -> Option<()> {
        std::future::pending().await
    }
}

/// The status that the like signal gives on Unix.
#[derive(Clone, Copy)]
pub(crate) struct Stop(u8);

impl StopSignals {
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self { interrupt: ctrl_c()?, terminate: ctrl_break()?, window_closed: ctrl_close()? })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.interrupt.recv() => Stop(130),
            _ = self.terminate.recv() => Stop(143),
            _ = self.window_closed.recv() => Stop(143),
        }
    }
}

impl Stop {
    pub(crate) fn exit_code(self) -> ExitCode {
        ExitCode::from(self.0)
    }

    pub(crate) fn die(self) -> ExitCode {
        self.exit_code()
    }
}
