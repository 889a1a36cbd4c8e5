//! Progress reports and cancellation.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::random::task_seed;
use crate::{Error, Result};

/// How far one stage of a long call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being counted, such as "trees".
    pub stage: &'a str,
    /// Units finished. Reports from several threads may arrive out of order.
    pub done: usize,
    /// The most units that the stage may take.
    pub total: usize,
}

/// The caller's line to a running fit. The default reports nothing and never cancels.
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering};
/// use ml_core::{Context, Error, Progress};
///
/// let stop = AtomicBool::new(false);
/// let stop_halfway = |progress: Progress| {
///     stop.store(2 * progress.done >= progress.total, Ordering::Relaxed);
/// };
/// let context = Context::new().on_progress(&stop_halfway).cancel_on(&stop);
/// assert_eq!(context.report("trees", 1, 10), Ok(()));
/// assert_eq!(context.report("trees", 5, 10), Err(Error::Cancelled));
/// ```
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    listener: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
    cancelled: Option<&'a AtomicBool>,
    /// What sets this fit apart from others of the same learner.
    member: Option<u64>,
}

impl<'a> Context<'a> {
    /// A context that reports nothing and never cancels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `listener` with each report, from whichever thread makes it.
    #[must_use]
    pub fn on_progress(self, listener: &'a (dyn Fn(Progress<'_>) + Sync)) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Ends the work with [`Error::Cancelled`] soon after `flag` becomes true.
    #[must_use]
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancelled: Some(flag), ..self }
    }

    /// The context for inner fits: they can be cancelled, but only the outer loop reports.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { listener: None, ..*self }
    }

    /// The [`quiet`](Self::quiet) context for one of several fits of the same learner whose random choices
    /// should differ, as those of an ensemble's members should. Each has its own number `member`.
    #[must_use]
    pub fn for_member(&self, member: u64) -> Self {
        Self { member: Some(self.seed(member)), ..self.quiet() }
    }

    /// What a learner whose setting is `seed` should draw from: that seed, unless it is being fitted as a
    /// [member](Self::for_member).
    pub fn seed(&self, seed: u64) -> u64 {
        self.member.map_or(seed, |member| task_seed(member, seed))
    }

    /// Fails if the caller has cancelled.
    pub fn check(&self) -> Result<()> {
        match self.cancelled {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Reports progress, then fails if the caller has cancelled.
    pub fn report(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        if let Some(listener) = self.listener {
            listener(Progress { stage, done, total });
        }
        self.check()
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}
