//! Choosing among cross-validated candidates, and what to expect of the one chosen.

use ml_core::parallel::try_map;
use ml_core::statistics::Moments;
use ml_core::{Error, Result, Samples, Target, random};
use rand::RngExt;

use crate::cross_validation::{if_defined, mean_of_folds};
use crate::{CrossValidation, Direction, Metric};

/// The value of a metric to expect on new data.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The expected value.
    pub value: f64,
    /// Its standard error, if one could be computed.
    pub std_error: Option<f64>,
}

impl<P> CrossValidation<P> {
    /// The score as an estimate for new data, which it is if this result was not picked from several.
    pub fn estimate(&self) -> Estimate {
        Estimate { value: self.score, std_error: self.std_error }
    }
}

fn first_best(scores: impl Iterator<Item = Option<f64>>, direction: Direction) -> Option<usize> {
    let defined = scores.enumerate().filter_map(|(index, score)| Some((index, score?)));
    let best =
        defined.reduce(|best, next| if direction.prefers(next.1, best.1) { next } else { best });
    best.map(|(index, _)| index)
}

/// The index of the best of [compared](crate::compare) candidates. A tie goes to the earliest.
/// If all failed, the error is the first one's.
pub fn best_of<P>(results: &[Result<CrossValidation<P>>], direction: Direction) -> Result<usize> {
    let scores = results.iter().map(|result| Some(result.as_ref().ok()?.score));
    first_best(scores, direction).ok_or_else(|| match results.first() {
        Some(Err(error)) => error.clone(),
        _ => Error::Empty("candidates"),
    })
}

/// The index of the earliest candidate that is within one standard error of the best (Breiman and others,
/// 1984). List the simplest candidates first.
pub fn within_one_standard_error<P>(
    results: &[Result<CrossValidation<P>>],
    direction: Direction,
) -> Result<usize> {
    let best = best_of(results, direction)?;
    let (score, slack) =
        results[best].as_ref().map_or((0.0, 0.0), |r| (r.score, r.std_error.unwrap_or(0.0)));
    Ok(results
        .iter()
        .position(|result| result.as_ref().is_ok_and(|r| (r.score - score).abs() <= slack))
        .unwrap_or(best))
}

/// What to expect on new data from picking the best of candidates [compared](crate::compare) on `data`.
///
/// The winner's own score is optimistic. This repeats the choice on bootstrap samples of the out-of-fold
/// predictions and measures each winner on the rows that its sample left out (Tsamardinos, Greasidou
/// and Borboudakis, 2018), so it needs no further fits. Groups are drawn whole. The result is never
/// better than the winner's own score, and is that score if there was no choice.
pub fn estimate_after_selection<M: Metric>(
    results: &[Result<CrossValidation<M::Prediction>>],
    data: &Samples<'_, M::Target>,
    metric: M,
    seed: u64,
) -> Result<Estimate> {
    let direction = metric.direction();
    let winner = results[best_of(results, direction)?].as_ref().map_err(Error::clone)?;
    let candidates: Vec<_> = results.iter().flatten().collect();
    if candidates.len() == 1 {
        return Ok(winner.estimate());
    }
    let fits = |result: &&CrossValidation<_>| result.fold_rows == winner.fold_rows;
    if !candidates.iter().all(fits)
        || winner.fold_rows.iter().flatten().any(|&row| row >= data.nrows())
    {
        let message = "the candidates must have been compared on the same folds of this data";
        return Err(Error::Unsupported(message.to_owned()));
    }
    let pool = Pool::new(&winner.fold_rows, data, &metric);
    // The noise of the mean falls with the rows, so large tables need fewer rounds.
    let rounds = (2_000_000 / pool.units.len()).clamp(50, 500);
    let outcomes = try_map(rounds, |round| {
        let (drawn, left_out) = pool.resample(seed, round);
        let scores = candidates.iter().map(|candidate| pool.score(&candidate.predictions, &drawn));
        match first_best(scores.collect::<Result<Vec<_>>>()?.into_iter(), direction) {
            Some(best) => {
                let chosen = pool.score(&candidates[best].predictions, &left_out)?;
                Ok(chosen.zip(pool.score(&winner.predictions, &left_out)?))
            }
            None => Ok(None),
        }
    })?;
    let moments = |value: fn(&(f64, f64)) -> f64| {
        Moments::of(outcomes.iter().flatten().map(move |o| (value(o), 1.0)))
    };
    // Measured against the overall winner on the same rows, the optimism is free of the rounds' noise,
    // and of the bias that a metric such as RMSE has on fewer rows.
    let corrected = winner.score + moments(|(chosen, winner)| chosen - winner).mean;
    let spread = moments(|outcome| outcome.0);
    Ok(Estimate {
        value: if direction.prefers(corrected, winner.score) { winner.score } else { corrected },
        std_error: (spread.weight >= 2.0).then_some(spread.deviation).or(winner.std_error),
    })
}

/// The validated rows, in the order of the out-of-fold predictions.
struct Pool<'a, M: Metric> {
    metric: &'a M,
    truth: M::Target,
    weights: Vec<f64>,
    fold_sizes: Vec<usize>,
    /// The group or row that each prediction belongs to, from `0..n_units`.
    units: Vec<usize>,
    n_units: usize,
}

impl<'a, M: Metric> Pool<'a, M> {
    fn new(fold_rows: &[Vec<usize>], data: &Samples<'_, M::Target>, metric: &'a M) -> Self {
        let rows = fold_rows.concat();
        let unit = |&row: &usize| data.groups().map_or(row, |groups| groups[row]);
        let mut distinct: Vec<_> = rows.iter().map(unit).collect();
        distinct.sort_unstable();
        distinct.dedup();
        Self {
            metric,
            truth: data.target().select(&rows),
            weights: rows.iter().map(|&row| data.weight(row)).collect(),
            fold_sizes: fold_rows.iter().map(Vec::len).collect(),
            units: rows
                .iter()
                .map(|row| distinct.partition_point(|&other| other < unit(row)))
                .collect(),
            n_units: distinct.len(),
        }
    }

    /// The weights of one bootstrap sample, and of the rows that it left out.
    fn resample(&self, seed: u64, round: usize) -> (Vec<f64>, Vec<f64>) {
        let (mut generator, mut draws) =
            (random::stream(seed, round as u64), vec![0.0; self.n_units]);
        (0..self.n_units).for_each(|_| draws[generator.random_range(0..self.n_units)] += 1.0);
        let sides = |(&unit, weight): (&usize, &f64)| {
            (weight * draws[unit], weight * f64::from(draws[unit] == 0.0))
        };
        self.units.iter().zip(&self.weights).map(sides).unzip()
    }

    fn score(&self, predictions: &M::Prediction, weights: &[f64]) -> Result<Option<f64>> {
        let measure = |weights: &[f64]| {
            if_defined(self.metric.measure(&self.truth, predictions, Some(weights)))
        };
        if !self.metric.ranks_rows() {
            return measure(weights);
        }
        let (mut folds, mut start) = (Vec::new(), 0);
        for &size in &self.fold_sizes {
            let mut masked = vec![0.0; weights.len()];
            masked[start..start + size].copy_from_slice(&weights[start..start + size]);
            folds.push((measure(&masked)?, masked.iter().sum()));
            start += size;
        }
        if_defined(mean_of_folds(folds.into_iter()))
    }
}
