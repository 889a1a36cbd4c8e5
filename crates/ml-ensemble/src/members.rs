//! Fitting the independent members of an ensemble.

use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::{Context, Result, check, parallel};

/// More members than any use needs, so that a slip in a setting is an error and not an abort.
const MOST_MEMBERS: usize = 1_000_000;

pub(crate) fn check_n_estimators(n_estimators: usize) -> Result<()> {
    check::between("n_estimators", n_estimators, 1, MOST_MEMBERS)
}

/// Runs `fit` for each of `count` members in parallel, and reports each under `stage`.
pub(crate) fn fit_each<M: Send>(
    stage: &str,
    count: usize,
    context: &Context<'_>,
    fit: impl Fn(usize, &Context<'_>) -> Result<M> + Sync,
) -> Result<Vec<M>> {
    let done = AtomicUsize::new(0);
    parallel::try_map(count, |member| {
        context.check()?;
        let model = fit(member, &context.quiet())?;
        context.report(stage, done.fetch_add(1, Ordering::Relaxed) + 1, count)?;
        Ok(model)
    })
}
