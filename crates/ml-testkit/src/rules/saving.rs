//! Rule 11: a saved model predicts the same bits, and a damaged one never panics.

use ml_core::random;
use rand::RngExt;

use super::{Verdict, attempt, for_problems, identical, require, succeeds};
use crate::subject::Subject;

/// Shapes and counts tend to stand at either end, so those bytes are all tried.
const END_BYTES: usize = 24;
const RANDOM_BYTES: usize = 40;

pub(super) fn saving(subject: &Subject<'_>) -> Verdict {
    for_problems(1, |problem| {
        let problem = subject.rich(problem);
        let queries = (&problem.queries).into();
        let model = succeeds("a fit", subject.fit(&problem))?;
        let bytes = model.save();
        let loaded = succeeds("loading", model.ask_saved(&bytes, queries))?;
        let before = succeeds("a prediction", model.ask(queries))?;
        identical("saving and loading", &before, &succeeds("a loaded model", loaded)?)?;
        let Some(last) = bytes.len().checked_sub(1) else { return Ok(()) };
        for length in [0, last / 2, last] {
            require(model.ask_saved(&bytes[..length], queries).is_err(), || {
                format!("a model that was cut to {length} bytes loaded")
            })?;
        }
        let mut generator = random::stream(problem.seed, 2);
        let ends = (0..END_BYTES.min(last)).flat_map(|offset| [offset, last - offset]);
        let places: Vec<_> =
            ends.chain((0..RANDOM_BYTES).map(|_| generator.random_range(0..=last))).collect();
        for place in places {
            // 252 and 253 announce integers of four and eight bytes.
            let other = [0, 252, 253, generator.random()][generator.random_range(0..4)];
            for byte in [bytes[place].wrapping_add(1), other] {
                let mut damaged = bytes.clone();
                damaged[place] = byte;
                attempt(&format!("a saved model whose byte {place} was set to {byte}"), || {
                    // Any outcome will do: only the file's checksum can catch a changed coefficient.
                    drop(model.ask_saved(&damaged, queries));
                    Ok(())
                })?;
            }
        }
        Ok(())
    })
}
