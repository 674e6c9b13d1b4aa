//! Ctrl-C, and the signals with which a job scheduler or a closed terminal ends a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::Interrupt;

/// A shell reports a process that a signal ended by this plus the signal's number.
const SIGNAL_EXIT_BASE: i32 = 128;

/// Turns signals into an [`Interrupt`], so that the best plan so far is still written.
pub(super) struct Signals {
    pub(super) interrupt: Interrupt,
    exit_code: Arc<AtomicUsize>,
}

impl Signals {
    /// Where a handler is refused the signal still ends the process; only the best plan is lost.
    pub(super) fn listen() -> Self {
        let signals = Self { interrupt: Interrupt::default(), exit_code: Arc::default() };
        // Only Ctrl-C exits at once the second time. The others often arrive twice, once for the
        // process and once for its group.
        let had_ctrl_c = Arc::new(AtomicBool::new(false));
        _ = flag::register_conditional_shutdown(SIGINT, SIGNAL_EXIT_BASE + SIGINT, Arc::clone(&had_ctrl_c));
        _ = flag::register(SIGINT, had_ctrl_c);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            _ = flag::register_usize(
                signal,
                Arc::clone(&signals.exit_code),
                (SIGNAL_EXIT_BASE + signal) as usize,
            );
            _ = flag::register(signal, signals.interrupt.flag());
        }
        signals
    }

    /// `None` if no signal came.
    pub(super) fn exit_code(&self) -> Option<u8> {
        self.interrupt.is_raised().then(|| self.exit_code.load(Ordering::SeqCst) as u8)
    }
}

/// SIGHUP, unless `nohup` has asked for it to be ignored.
#[cfg(unix)]
#[allow(unsafe_code, reason = "only the C library tells what a signal is set to")]
fn hang_up() -> Option<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    let handler = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction
    };
    (handler != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<i32> {
    None
}
