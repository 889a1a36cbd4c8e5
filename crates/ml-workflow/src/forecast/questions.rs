//! Which of the forecasts that could have been made in the past are learned from.

use ml_core::random;
use ml_core::{Error, Result};
use ml_model::internal::{Plan, Question, Series};
use rand::RngExt;

/// Each of the rolling origins needs a few before it.
const FEWEST_STEPS: usize = 8;

/// About `wanted` of them, in the order of the series. Each has a value at its origin and at its target.
pub(super) fn questions(
    plan: &Plan,
    series: &[Series],
    wanted: usize,
    seed: u64,
) -> Result<Vec<Question>> {
    let lengths = || series.iter().map(|own| own.values.len());
    let (shortest, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
    if longest < FEWEST_STEPS {
        return Err(Error::Input(format!(
            "the longest series has {longest} steps of {}, but a forecast needs {FEWEST_STEPS}",
            plan.step()
        )));
    }
    if 3 * plan.horizon > 2 * longest {
        let expected = format!(
            "at most {}, which is two thirds of the {longest} steps of {} in the history",
            2 * longest / 3,
            plan.step()
        );
        return Err(Error::parameter("the horizon", plan.horizon, expected));
    }
    // Origins with less than a season behind them are unlike the real ones, unless a series is that short.
    let first_origin = plan.naive_season.min(shortest).min(longest / 4).max(1) - 1;
    let earliest = earliest(plan, series, wanted);
    let targets = |own: &Series| {
        let is_target =
            |&step: &usize| !own.values[step].is_nan() && own.first + step as i64 >= earliest;
        Vec::from_iter((first_origin + 1..own.values.len()).filter(is_target))
    };
    let per_target =
        wanted as f64 / series.iter().map(|own| targets(own).len()).sum::<usize>() as f64;
    let mut questions = Vec::new();
    for (index, own) in series.iter().enumerate() {
        let mut generator = random::stream(seed, index as u64);
        for target in targets(own) {
            let (count, offset) = (
                ((per_target + generator.random::<f64>()) as usize).min(plan.horizon),
                generator.random::<f64>(),
            );
            let aheads = (0..count).map(|part| {
                1 + ((part as f64 + offset) * plan.horizon as f64 / count as f64) as usize
            });
            let aheads = aheads.filter(|&ahead| {
                ahead + first_origin <= target && !own.values[target - ahead].is_nan()
            });
            questions.extend(aheads.map(|ahead| Question {
                series: index,
                origin: target - ahead,
                ahead,
            }));
        }
    }
    Ok(questions)
}

/// The first step whose value is a target. Recent ones tell the most, as long as they span a few seasons and horizons.
fn earliest(plan: &Plan, series: &[Series], wanted: usize) -> i64 {
    let end = series.iter().map(Series::end).max().unwrap_or(0);
    let per_step = series.iter().filter(|own| own.end() + plan.horizon as i64 >= end).count();
    let spans = [wanted / per_step, 3 * plan.seasons.last().unwrap_or(&0), 30 * plan.horizon];
    end - spans.into_iter().max().unwrap_or(0) as i64
}
