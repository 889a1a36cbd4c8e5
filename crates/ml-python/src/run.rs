//! Running Rust work on behalf of Python: off the GIL, on our own threads, and open to Ctrl-C.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ml_core::{Context, Error, Progress, Result};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) type Threads = std::num::NonZero<usize>;

const BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// Being woken takes as long as a prediction for one row.
const BEFORE_SLEEP: Duration = Duration::from_micros(200);

/// The pools of one Python thread, by size. Each has its own, so that their fits never wait for each
/// other, and rayon's global pool is never used.
#[derive(Default)]
struct Pools {
    process: u32,
    by_size: BTreeMap<Threads, Arc<ThreadPool>>,
}

impl Pools {
    /// A forked child inherits pools without their threads, which can be neither used nor stopped.
    fn forget_inherited(&mut self) {
        let process = std::process::id();
        if std::mem::replace(&mut self.process, process) != process {
            std::mem::forget(std::mem::take(&mut self.by_size));
        }
    }

    fn of_size(&mut self, threads: Threads) -> PyResult<Arc<ThreadPool>> {
        self.forget_inherited();
        if let Some(pool) = self.by_size.get(&threads) {
            return Ok(pool.clone());
        }
        let builder = ThreadPoolBuilder::new().num_threads(threads.get());
        let pool = builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(self.by_size.entry(threads).or_insert(pool.into()).clone())
    }
}

impl Drop for Pools {
    fn drop(&mut self) {
        self.forget_inherited();
    }
}

thread_local!(static POOLS: RefCell<Pools> = RefCell::default());

/// The Python exception for an error.
pub(crate) fn exception(error: Error) -> PyErr {
    match error {
        Error::Io { kind, .. } => std::io::Error::new(kind, error.to_string()).into(),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Runs `work` on so many threads. If a signal handler raises meanwhile, the work is cancelled and that
/// exception is passed on. A panic becomes a `RuntimeError`, which `except Exception` catches.
pub(crate) fn run<T: Send>(
    py: Python<'_>,
    threads: Threads,
    work: impl FnOnce(&Context<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    run_checked(py, threads, &|py| py.check_signals(), work)
}

/// As [`run`]. `show` is called now and then with the stage, the units done and their total.
pub(crate) fn run_showing<T: Send>(
    py: Python<'_>,
    threads: Threads,
    show: Option<Py<PyAny>>,
    work: impl FnOnce(&Context<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    // Workers only note their progress, so that none waits for the GIL.
    let latest = Mutex::new(None::<(String, usize, usize)>);
    let note = |Progress { stage, done, total, .. }: Progress<'_>| {
        let Ok(mut latest) = latest.lock() else { return };
        let furthest =
            latest.as_ref().filter(|own| own.0 == stage && own.2 == total).map_or(0, |own| own.1);
        *latest = Some((stage.to_owned(), done.max(furthest), total));
    };
    let check = |py: Python<'_>| {
        py.check_signals()?;
        let progress = latest.lock().ok().and_then(|own| own.clone());
        show.as_ref().zip(progress).map_or(Ok(()), |(show, own)| show.call1(py, own).map(drop))
    };
    run_checked(py, threads, &check, |context| work(&context.on_progress(&note)))
}

/// What is asked now and then while work runs. An error cancels the work.
type Check<'a> = &'a (dyn Fn(Python<'_>) -> PyResult<()> + Sync);

/// As [`run`], with `check` in place of the check for signals.
pub(crate) fn run_checked<T: Send>(
    py: Python<'_>,
    threads: Threads,
    check: Check<'_>,
    work: impl FnOnce(&Context<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    let (mut work, mut outcome) = (Some(work), None);
    supervise(py, threads, check, &mut |context| outcome = work.take().map(|work| work(context)))?;
    outcome.unwrap_or(Err(Error::Cancelled)).map_err(exception)
}

/// The part of [`run`] that is compiled only once.
fn supervise(
    py: Python<'_>,
    threads: Threads,
    check: Check<'_>,
    work: &mut (dyn FnMut(&Context<'_>) + Send),
) -> PyResult<()> {
    let pool = POOLS.with_borrow_mut(|pools| pools.of_size(threads))?;
    let cancelled = &AtomicBool::new(false);
    let (running, finished) = mpsc::channel::<()>();
    let watch = move || {
        let start = Instant::now();
        while start.elapsed() < BEFORE_SLEEP && finished.try_recv() == Err(TryRecvError::Empty) {
            std::thread::yield_now();
        }
        while finished.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
            if let Some(Err(interrupt)) = Python::try_attach(check) {
                cancelled.store(true, Ordering::Relaxed);
                return Err(interrupt);
            }
        }
        Ok(())
    };
    let both = move || {
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                work(&Context::new().cancel_on(cancelled));
                drop(running);
            });
            watch()
        })
    };
    py.detach(|| catch_unwind(AssertUnwindSafe(both))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(PyRuntimeError::new_err(format!("a fault in ml-rs: {text}")))
    })
}
