//! The weights of a blend, from out-of-fold predictions.
//!
//! They minimise the negative log likelihood of those rows plus τ Σ wₘ ln wₘ. On few rows the second
//! term spreads the weight over the candidates that are about equally good, and on many it vanishes.

use ml_catalog::{Grades, Outcome, Pooling};
use ml_core::nalgebra::DMatrix;
use ml_core::optimize::{Lbfgs, Optimizer};
use ml_core::scores::softmax;
use ml_core::statistics::Moments;
use ml_core::{Classes, Error, Result, Target};
use ml_linalg::self_product;
use ml_model::MetricName;
use ml_model::internal::{Measure, group_means};

/// τ, in nats.
const SPREADING: f64 = 3.0;
/// A lighter member costs its whole time and size, and adds next to nothing.
const LEAST_WEIGHT: f64 = 0.04;
const MOST_MEMBERS: usize = 8;
/// The precision of the normal prior, around 1, on a factor that calibrates log probabilities.
const SHARPNESS_PRECISION: f64 = 10.0;
/// More rows × outputs than this would settle the weights no further.
const MOST_CELLS: usize = 60_000;

/// Some candidates, and how they are combined.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Weights {
    /// The index of each member, the heaviest first.
    pub(super) members: Vec<usize>,
    pub(super) pooling: Pooling,
}

/// What candidates said of rows that they had not seen.
pub(super) struct Evidence<'a> {
    pub(super) truth: &'a Outcome,
    /// Each candidate's index and outputs.
    pub(super) outputs: Vec<(usize, &'a DMatrix<f64>)>,
    /// How many independent rows each row is worth; 0 for one that must not be looked at.
    pub(super) weights: &'a [f64],
}

impl Evidence<'_> {
    pub(super) fn weigh(&self, measure: Measure<'_>) -> Result<Weights> {
        let width = self.outputs.first().ok_or(Error::Empty("candidates"))?.1.ncols();
        let rows: Vec<_> = (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0).collect();
        let stride = (rows.len() * width).div_ceil(MOST_CELLS).clamp(1, rows.len() / 2000 + 1);
        let stride = if let Outcome::Grades(_) = self.truth { 1 } else { stride };
        let rows: Vec<_> = rows.into_iter().step_by(stride).collect();
        let weights: Vec<_> = rows.iter().map(|&row| self.weights[row]).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|own| own.1.select_rows(&rows)).collect();
        let mut blend = match self.truth.select(&rows) {
            Outcome::Classes(y) => of_probabilities(&y, &outputs, &weights)?,
            Outcome::Grades(y) => of_orders(&y, &outputs, &weights)?,
            other => {
                let y = other.view().to_columns().ok_or(Error::Empty("target"))?;
                let (members, shares) = match measure.loss() {
                    MetricName::Mae
                    | MetricName::MedianError
                    | MetricName::Mape
                    | MetricName::Pinball => of_quantiles(&y, &outputs, &weights, measure)?,
                    _ => of_numbers(&y, &outputs, &weights)?,
                }
                .into_iter()
                .unzip();
                Weights { members, pooling: Pooling::arithmetic(shares) }
            }
        };
        blend.members.iter_mut().for_each(|member| *member = self.outputs[*member].0);
        Ok(blend)
    }
}

/// Minimises over the weights of `members`. `loss` takes theirs and writes its gradient.
fn minimise(
    members: &[usize],
    count: usize,
    loss: &dyn Fn(&[f64], &mut [f64]) -> f64,
) -> Result<Vec<f64>> {
    let shares = |point: &[f64]| {
        let mut shares = point.to_vec();
        softmax(&mut shares);
        shares
    };
    let objective = |point: &[f64], gradient: &mut [f64]| {
        let (own, mut all, mut slopes) = (shares(point), vec![0.0; count], vec![0.0; count]);
        members.iter().zip(&own).for_each(|(&member, &share)| all[member] = share);
        let value = loss(&all, &mut slopes);
        let log = |share: f64| share.max(f64::MIN_POSITIVE).ln();
        let slope = |j: usize| slopes[members[j]] + SPREADING * log(own[j]);
        let mean: f64 = (0..own.len()).map(|j| own[j] * slope(j)).sum();
        gradient.iter_mut().enumerate().for_each(|(j, out)| *out = own[j] * (slope(j) - mean));
        value + SPREADING * own.iter().map(|&share| share * log(share)).sum::<f64>()
    };
    let optimizer = Lbfgs::new().max_iter(100).tol(1e-5);
    Ok(shares(&optimizer.minimize(&objective, vec![0.0; members.len()])?.point))
}

/// The members that are worth keeping, heaviest first, with their weights among themselves.
fn best_weights(
    count: usize,
    loss: &dyn Fn(&[f64], &mut [f64]) -> f64,
) -> Result<Vec<(usize, f64)>> {
    let mut members: Vec<usize> = (0..count).collect();
    loop {
        let weights = minimise(&members, count, loss)?;
        let mut ranked: Vec<_> = members.iter().copied().zip(weights).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let kept =
            ranked.iter().filter(|member| member.1 >= LEAST_WEIGHT).count().clamp(1, MOST_MEMBERS);
        if kept == ranked.len() {
            return Ok(ranked);
        }
        members = ranked[..kept].iter().map(|member| member.0).collect();
    }
}

/// The errors are taken as normal, with the variance that they show.
fn of_numbers(
    y: &DMatrix<f64>,
    outputs: &[DMatrix<f64>],
    weights: &[f64],
) -> Result<Vec<(usize, f64)>> {
    let unit = |y: &[f64]| {
        Some(Moments::of_slice(y, Some(weights)).deviation).filter(|&d| d > 0.0).unwrap_or(1.0)
    };
    let units: Vec<_> = y.as_slice().chunks(y.nrows().max(1)).map(unit).collect();
    let errors = DMatrix::from_fn(y.len(), outputs.len(), |cell, member| {
        let error = (outputs[member][cell] - y[cell]) / units[cell / y.nrows()];
        error.clamp(-1e6, 1e6) * weights[cell % y.nrows()].sqrt()
    });
    let (products, rows) = (self_product(&errors), weights.iter().sum::<f64>());
    let loss = |shares: &[f64], gradient: &mut [f64]| {
        let shares = DMatrix::from_column_slice(shares.len(), 1, shares);
        let slopes = &products * &shares;
        let squares = slopes.dot(&shares).max(0.0) + 1e-12 * rows;
        gradient.iter_mut().zip(&slopes).for_each(|(out, slope)| *out = rows * slope / squares);
        rows / 2.0 * squares.ln()
    };
    best_weights(outputs.len(), &loss)
}

/// Only the differences within a group count, and each member's scores have a unit of their own. So they are blended as
/// numbers once they are centred in each group, and scaled to fit the grades.
fn of_orders(
    Grades { grades, groups }: &Grades,
    outputs: &[DMatrix<f64>],
    weights: &[f64],
) -> Result<Weights> {
    let centred = |values: &[f64]| {
        let means = group_means(groups, values.iter().copied());
        DMatrix::from_fn(values.len(), 1, |row, _| values[row] - means[&groups[row]])
    };
    let (y, weighed) =
        (centred(grades.values()), DMatrix::from_column_slice(weights.len(), 1, weights));
    let (slopes, scaled): (Vec<_>, Vec<_>) = (outputs.iter().map(|own| centred(own.as_slice())))
        .map(|own| {
            let weighed = own.component_mul(&weighed);
            // A constant's rounding errors must not be blown up.
            let slope = (weighed.dot(&y) / (weighed.dot(&own) + 1e-12 * y.norm_squared()))
                .max(f64::MIN_POSITIVE);
            (slope, own * slope)
        })
        .unzip();
    let (members, shares): (Vec<_>, Vec<_>) = of_numbers(&y, &scaled, weights)?
        .into_iter()
        .map(|(member, share)| (member, share * slopes[member]))
        .unzip();
    let total: f64 = shares.iter().sum();
    Ok(Weights {
        members,
        pooling: Pooling::arithmetic(shares.iter().map(|own| own / total).collect()),
    })
}

/// The errors are taken as asymmetric Laplace, with the scale that they show.
fn of_quantiles(
    y: &DMatrix<f64>,
    outputs: &[DMatrix<f64>],
    weights: &[f64],
    measure: Measure<'_>,
) -> Result<Vec<(usize, f64)>> {
    /// The corner of the loss is rounded off over this share of the least mean error.
    const ROUNDING: f64 = 0.02;
    let quantile = if measure.loss() == MetricName::Pinball { measure.quantile } else { 0.5 };
    let errors = DMatrix::from_fn(y.len(), outputs.len(), |cell, member| {
        let unit = if measure.name == MetricName::Mape { y[cell].abs() } else { 1.0 };
        ((y[cell] - outputs[member][cell]) / unit).clamp(-1e150, 1e150)
    });
    let least = errors.column_iter().map(|own| own.abs().mean()).fold(f64::MAX, f64::min);
    let (corner, rows) = ((ROUNDING * least).max(1e-150), weights.iter().sum::<f64>());
    let loss = |shares: &[f64], gradient: &mut [f64]| {
        let (mut slopes, mut total) =
            (&errors * DMatrix::from_column_slice(shares.len(), 1, shares), 0.0);
        for (error, weight) in slopes.iter_mut().zip(weights.iter().cycle()) {
            let size = error.hypot(corner);
            total += weight * (size / 2.0 + (quantile - 0.5) * *error);
            *error = weight * (*error / size / 2.0 + quantile - 0.5);
        }
        gradient
            .iter_mut()
            .zip(&(slopes.transpose() * &errors))
            .for_each(|(out, slope)| *out = rows * slope / total);
        rows * total.ln()
    };
    best_weights(outputs.len(), &loss)
}

/// The true classes and the weights of rows whose scores come row after row.
struct ClassRows<'a> {
    y: &'a Classes,
    weights: &'a [f64],
}

impl ClassRows<'_> {
    /// The log loss of `scores`, which become its gradient.
    fn loss(&self, scores: &mut [f64]) -> f64 {
        let of_row = |((scores, &class), &weight): ((&mut [f64], &usize), &f64)| {
            softmax(scores);
            let loss = -weight * scores[class].max(f64::MIN_POSITIVE).ln();
            scores[class] -= 1.0;
            scores.iter_mut().for_each(|slope| *slope *= weight);
            loss
        };
        scores
            .chunks_mut(self.y.n_classes())
            .zip(self.y.indices())
            .zip(self.weights)
            .map(of_row)
            .sum()
    }

    /// The most probable factor on `scores`, by bisection of its logarithm from 1/8 to 8.
    fn sharpness(&self, scores: &[f64]) -> f64 {
        let (mut factor, mut step) = (1.0, 8.0_f64.sqrt());
        for _ in 0..9 {
            let mut slopes: Vec<_> = scores.iter().map(|score| factor * score).collect();
            self.loss(&mut slopes);
            let slope = dot(&slopes, scores) + SHARPNESS_PRECISION * (factor - 1.0);
            (factor, step) = (if slope > 0.0 { factor / step } else { factor * step }, step.sqrt());
        }
        factor
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Calibrates each candidate, weighs their log probabilities, and calibrates the sum.
fn of_probabilities(y: &Classes, outputs: &[DMatrix<f64>], weights: &[f64]) -> Result<Weights> {
    let scored = ClassRows { y, weights };
    let calibrated = |p: &DMatrix<f64>| {
        let logs: Vec<_> =
            p.transpose().iter().map(|&own| Pooling::log_probability(own, p.ncols())).collect();
        let sharpness = scored.sharpness(&logs);
        (sharpness, logs.into_iter().map(|log| sharpness * log).collect::<Vec<_>>())
    };
    let (sharpness, logs): (Vec<_>, Vec<_>) = outputs.iter().map(calibrated).unzip();
    let sum = |members: &mut dyn Iterator<Item = (usize, f64)>| {
        let mut sum = vec![0.0; logs[0].len()];
        for (member, share) in members.filter(|member| member.1 > 0.0) {
            sum.iter_mut().zip(&logs[member]).for_each(|(sum, log)| *sum += share * log);
        }
        sum
    };
    let loss = |shares: &[f64], gradient: &mut [f64]| {
        let mut slopes = sum(&mut shares.iter().copied().enumerate());
        let loss = scored.loss(&mut slopes);
        for ((out, logs), _) in
            gradient.iter_mut().zip(&logs).zip(shares).filter(|member| *member.1 > 0.0)
        {
            *out = dot(&slopes, logs);
        }
        loss
    };
    let members = best_weights(outputs.len(), &loss)?;
    let overall = scored.sharpness(&sum(&mut members.iter().copied()));
    let sharpness = members.iter().map(|member| overall * sharpness[member.0]).collect();
    let (members, shares) = members.into_iter().unzip();
    Ok(Weights { members, pooling: Pooling::geometric(shares, sharpness) })
}

#[cfg(test)]
mod tests {
    use ml_core::scores::sigmoid;
    use ml_core::{Numbers, random};
    use rand::RngExt;

    use super::*;

    const ROWS: usize = 20_000;

    fn noise(stream: u64) -> DMatrix<f64> {
        let mut generator = random::stream(0, stream);
        DMatrix::from_fn(ROWS, 1, |_, _| generator.random_range(-2.0..2.0))
    }

    fn weigh(truth: Outcome, outputs: &[DMatrix<f64>], measure: Measure<'_>) -> Weights {
        let outputs = outputs.iter().enumerate().collect();
        Evidence { truth: &truth, outputs, weights: &vec![1.0; ROWS] }.weigh(measure).unwrap()
    }

    #[test]
    fn independent_errors_are_weighed_by_their_inverse_variance() {
        let y = noise(0);
        let outputs = [&y + noise(1) * 2.0, &y + noise(2), &y + noise(3) * 30.0];
        let found = weigh(
            Outcome::Numbers(Numbers::new(y.data.into()).unwrap()),
            &outputs,
            Measure::plain(MetricName::Rmse),
        );
        let ([1, 0], &[first, second]) = (&found.members[..], found.pooling.weights()) else {
            panic!("{found:?}")
        };
        assert!((first - 0.8).abs() < 0.01 && (second - 0.2).abs() < 0.01, "{found:?}");
    }

    #[test]
    fn two_constants_are_blended_into_the_quantile_between_them() {
        let outputs = [2.0, -2.0].map(|value| DMatrix::from_element(ROWS, 1, value));
        let measure = Measure { quantile: 0.8, ..Measure::plain(MetricName::Pinball) };
        let found =
            weigh(Outcome::Numbers(Numbers::new(noise(0).data.into()).unwrap()), &outputs, measure);
        assert!(
            found.members == [0, 1] && (found.pooling.weights()[0] - 0.8).abs() < 0.01,
            "{found:?}"
        );
    }

    #[test]
    fn the_true_log_odds_are_recovered_from_two_miscalibrated_halves() {
        let (a, b, draw) = (noise(0), noise(1), noise(2));
        let y = (0..ROWS).map(|row| usize::from(draw[row] / 4.0 + 0.5 < sigmoid(a[row] + b[row])));
        let of = |odds: DMatrix<f64>| {
            DMatrix::from_fn(ROWS, 2, |row, j| sigmoid([-1.0, 1.0][j] * odds[row]))
        };
        let outputs = [of(&a * 2.0), of(&b * 0.5)];
        let found = weigh(
            Outcome::Classes(Classes::new(y.collect(), 2).unwrap()),
            &outputs,
            Measure::plain(MetricName::LogLoss),
        );
        assert!(
            (found.pooling.pool(found.members.iter().map(|&index| &outputs[index])) - of(a + b))
                .amax()
                < 0.02,
            "{found:?}"
        );
    }
}
