//! The signals that ask a command to stop, or to reload its settings.

use std::io;
use std::process::ExitCode;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// While this exists SIGINT and SIGTERM no longer end the process, so that it can close its browsers first.
pub(crate) struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
}

/// Each `recv` is a request to reload.
pub(crate) fn reload_signal() -> io::Result<Signal> {
    signal(SignalKind::hangup())
}

#[derive(Clone, Copy)]
pub(crate) struct Stop(SignalKind);

impl StopSignals {
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.interrupt.recv() => Stop(SignalKind::interrupt()),
            _ = self.terminate.recv() => Stop(SignalKind::terminate()),
        }
    }
}

impl Stop {
    /// The status that a shell reports for this signal: 130 or 143.
    pub(crate) fn exit_code(self) -> ExitCode {
        ExitCode::from(128 + self.0.as_raw_value() as u8)
    }

    /// Dies of this signal, for a parent that tells that apart from an exit.
    pub(crate) fn die(self) -> ExitCode {
        let _ = signal_hook::low_level::emulate_default_handler(self.0.as_raw_value());
        self.exit_code()
    }
}
