//! Rules 9 and 10: solvers end, can be stopped, and stay within linear memory.

use std::sync::atomic::{AtomicBool, Ordering};

use ml_core::{Context, Error, Progress, Warning};

use super::{Verdict, for_problems, require, succeeds};
use crate::Problem;
use crate::subject::Subject;

pub(super) fn convergence(subject: &Subject<'_>) -> Verdict {
    // Like an age beside an income, a rate and a year.
    const UNITS: [(f64, f64); 4] = [(10.0, 40.0), (2e4, 6e4), (0.01, 0.0), (5.0, 2000.0)];
    for_problems(2, |problem| {
        let unscaled = problem.map_numbers(|j, cell| cell * UNITS[j % 4].0 + UNITS[j % 4].1);
        for (what, problem) in [("scaled", problem), ("unscaled", &unscaled)] {
            let warnings = succeeds("a fit", subject.fit(&subject.rich(problem)))?.warnings();
            if let Some(warning) =
                warnings.iter().find(|w| matches!(w, Warning::NotConverged { .. }))
            {
                return Err(format!("on {what} columns, {warning}"));
            }
        }
        stops_when_cancelled(subject, &subject.rich(problem))
    })
}

fn stops_when_cancelled(subject: &Subject<'_>, problem: &Problem) -> Verdict {
    let cancelled = AtomicBool::new(false);
    let cancel = |_: Progress<'_>| cancelled.store(true, Ordering::Relaxed);
    let context = Context::new().on_progress(&cancel).cancel_on(&cancelled);
    let error = (subject.learn)(problem, (&problem.x).into(), &context).err();
    require(!cancelled.load(Ordering::Relaxed) || error == Some(Error::Cancelled), || {
        format!("a fit that was cancelled at its first report ended with the error {error:?}")
    })
}

#[cfg(feature = "memory")]
pub(super) fn memory(subject: &Subject<'_>) -> Verdict {
    // Fixed buffers may fill up between the two sizes.
    const ALLOWANCE: u64 = 4 << 20;
    let peak_at = |rows| {
        let problem = subject.plain(&Problem::new(0, rows, 4, 2));
        let mut outcome = Ok(());
        let peak = crate::peak_memory(|| {
            outcome = super::answers(subject, &problem, &problem.x).map(drop)
        });
        outcome.map(|()| peak)
    };
    let (small, large) = (peak_at(1000)?, peak_at(4000)?);
    require(large <= 8 * small + ALLOWANCE, || {
        format!("1,000 rows took {small} bytes and 4,000 rows took {large}")
    })
}
