//! Splitting squared error into what averaging over training sets would leave, and what it would remove.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{Context, Error, Learner, Result, Samples, Target, TargetView, check, random};
use rand::RngExt;

use crate::{Numeric, Predicts};

/// All rounds' predictions are held at once, in 2 GB.
const MOST_PREDICTIONS: usize = 250_000_000;

/// The two parts of the expected squared error, summed over outputs.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BiasVariance {
    /// The error of the mean prediction: the squared bias plus the target's own noise, which data with one
    /// target a row cannot tell apart.
    pub bias_and_noise: f64,
    /// How much predictions move from one training set to another.
    pub variance: f64,
}

/// Refits `learner` on `rounds` bootstrap samples of `train`, with groups drawn whole, and decomposes its
/// squared error on `test`. `P` is [`Values`](crate::Values) for a regressor, or
/// [`Probabilities`](crate::Probabilities) for a classifier, whose truth is then 1 for its class. It makes
/// up to 250 million predictions.
///
/// ```
/// use ml_eval::{DummyRegressor, Values, bias_variance, prelude::*};
///
/// let x = DMatrix::<f64>::zeros(100, 1);
/// let data = Dataset::regression(&x, &[-1.0, 1.0].repeat(50))?;
/// let parts = bias_variance::<Values, _>(&DummyRegressor::new(), &data, &data, 200, 0)?;
/// assert!((parts.bias_and_noise - 1.0).abs() < 0.01 && (parts.variance - 0.01).abs() < 0.003);
/// # Ok::<(), Error>(())
/// ```
pub fn bias_variance<P: Numeric, L: Learner<Model: Predicts<P>>>(
    learner: &L,
    train: &Samples<'_, L::Target>,
    test: &Samples<'_, L::Target>,
    rounds: usize,
    seed: u64,
) -> Result<BiasVariance> {
    bias_variance_with(learner, train, test, rounds, seed, &Context::new())
}

/// [`bias_variance`] with cancellation.
pub fn bias_variance_with<P: Numeric, L: Learner<Model: Predicts<P>>>(
    learner: &L,
    train: &Samples<'_, L::Target>,
    test: &Samples<'_, L::Target>,
    rounds: usize,
    seed: u64,
    context: &Context<'_>,
) -> Result<BiasVariance> {
    check::at_least("rounds", rounds, 2)?;
    let outputs = match test.target().view() {
        TargetView::Classes(y) => y.n_classes(),
        TargetView::ClassSets(y) => y.indicators().ncols(),
        TargetView::Vectors(y) => y.values().ncols(),
        _ => 1,
    };
    let cells = rounds.saturating_mul(test.nrows()).saturating_mul(outputs);
    check::limit("the number of rounds times test rows times outputs", cells, MOST_PREDICTIONS)?;
    let truth = as_numbers(test.target().view())?;
    let predictions = try_map(rounds, |round| {
        context.check()?;
        let model = learner
            .learn(&bootstrap(train, random::stream(seed, round as u64))?, &context.quiet())?;
        let prediction = model.prediction(test.x())?.into_matrix();
        check::count("predicted outputs", truth.ncols(), prediction.ncols())?;
        Ok(prediction)
    })?;
    let mean = predictions.iter().fold(truth.scale(0.0), |sum, prediction| sum + prediction)
        / rounds as f64;
    let distance = |a: &DMatrix<f64>| {
        let squares = (0..a.nrows())
            .map(|row| test.weight(row) * (a.row(row) - mean.row(row)).norm_squared());
        squares.sum::<f64>() / test.total_weight()
    };
    let variance = predictions.iter().map(distance).sum::<f64>() / (rounds - 1) as f64;
    // The mean of few rounds still holds a part of the variance.
    Ok(BiasVariance {
        bias_and_noise: (distance(&truth) - variance / rounds as f64).max(0.0),
        variance,
    })
}

fn as_numbers(target: TargetView<'_>) -> Result<DMatrix<f64>> {
    Ok(match target {
        TargetView::Numbers(y) => DMatrix::from_column_slice(y.values().len(), 1, y.values()),
        TargetView::Vectors(y) => y.values().clone(),
        TargetView::ClassSets(y) => y.indicators().map(f64::from),
        TargetView::Classes(y) => {
            DMatrix::from_fn(y.indices().len(), y.n_classes(), |row, class| {
                f64::from(y.indices()[row] == class)
            })
        }
        _ => {
            return Err(Error::Unsupported(
                "bias and variance need a target in every row".to_owned(),
            ));
        }
    })
}

/// Copies of a row share a group, so that the learner's own inner splits do not leak.
fn bootstrap<'a, T: Target>(
    data: &Samples<'_, T>,
    mut generator: random::Generator,
) -> Result<Samples<'a, T>> {
    let unit = |row: usize| data.groups().map_or(row, |groups| groups[row]);
    let mut rows: Vec<usize> = (0..data.nrows()).filter(|&row| data.weight(row) > 0.0).collect();
    rows.sort_by_key(|&row| unit(row));
    let units: Vec<&[usize]> = rows.chunk_by(|&a, &b| unit(a) == unit(b)).collect();
    let drawn: Vec<usize> =
        units.iter().flat_map(|_| units[generator.random_range(0..units.len())]).copied().collect();
    data.select(&drawn)?.with_groups(drawn.iter().map(|&row| unit(row)).collect())
}
