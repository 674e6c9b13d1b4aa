//! Runs a job on a thread of its own, while the caller's thread answers signals and reports progress.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::{PyBaseException, PyRuntimeError};
use pyo3::prelude::*;
use tileplan::{Error, Options, ProgressSink};

use crate::convert::exception;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long an interrupted job gets to hand over its best plan. Reading a huge input cannot be cut
/// short, so after this the job is left to end by itself.
const GRACE: Duration = Duration::from_millis(800);

/// What a job returned, and the exception that interrupted it. One of the two is there.
pub(crate) type Ended<T> = (Option<T>, Option<Py<PyBaseException>>);

type Outcome<T> = thread::Result<Result<T, Error>>;

/// `progress` is called with each report's JSON. An exception from it interrupts the job, as Ctrl-C does.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    mut options: Options,
    progress: Option<&Bound<'_, PyAny>>,
    job: impl FnOnce(&Options) -> Result<T, Error> + Send + 'static,
) -> PyResult<Ended<T>> {
    let latest = Arc::new(Mutex::new(None));
    if progress.is_some() {
        let latest = Arc::clone(&latest);
        let keep = move |report| *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(report);
        options.progress = Some(ProgressSink::new(keep));
    }
    let interrupt = options.interrupt.clone();
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || sender.send(catch_unwind(AssertUnwindSafe(|| job(&options)))).ok())?;

    let report = || -> PyResult<()> {
        let latest = latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let (Some(progress), Some(latest)) = (progress, latest) {
            progress.call1((serde_json::json!(latest).to_string(),))?;
        }
        Ok(())
    };
    loop {
        let outcome = wait(py, &mut receiver, POLL_INTERVAL);
        if let Err(interruption) = py.check_signals().and_then(|()| report()) {
            interrupt.raise();
            let outcome = outcome.or_else(|| wait(py, &mut receiver, GRACE));
            let best_so_far = outcome.and_then(Result::ok).and_then(Result::ok);
            return Ok((best_so_far, Some(interruption.into_value(py))));
        }
        if let Some(outcome) = outcome {
            return Ok((Some(outcome.map_err(panic_as_exception)?.map_err(exception)?), None));
        }
    }
}

/// Other Python threads run meanwhile.
fn wait<T: Send>(py: Python<'_>, receiver: &mut Receiver<Outcome<T>>, time: Duration) -> Option<Outcome<T>> {
    match py.detach(move || receiver.recv_timeout(time)) {
        Ok(outcome) => Some(outcome),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(Err(Box::new("the job ended without a result"))),
    }
}

fn panic_as_exception(panic: Box<dyn std::any::Any + Send>) -> PyErr {
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("internal fault, please report it: {}", message.unwrap_or("a panic")))
}
