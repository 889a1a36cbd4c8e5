//! How much a model relies on each column.

use ml_core::parallel::try_map;
use ml_core::{Error, Result, Samples, check, random};
use rand::seq::SliceRandom;

use crate::{Direction, Metric, Predicts};

/// How much worse the metric gets, on average over `repeats`, when each column is shuffled among the rows
/// of `held_out` (Breiman, 2001).
///
/// Pass rows that the model was not fitted on. Then a column of noise is near 0 however much the model
/// uses it, which is not so for a tree's own importances. Columns that repeat each other share their credit.
///
/// For a classifier that came back [with its labels](ml_core::Labelled), pass `&*model`, and the rows as it
/// [aligns](ml_core::Labelled::align) them.
pub fn permutation_importance<M: Metric>(
    model: &(impl Predicts<M::Prediction> + Sync),
    held_out: &Samples<'_, M::Target>,
    metric: M,
    repeats: usize,
    seed: u64,
) -> Result<Vec<f64>> {
    check::at_least("repeats", repeats, 1)?;
    if held_out.x().is_sparse() {
        return Err(Error::Unsupported("permutation importance needs dense features".to_owned()));
    }
    let data = held_out.without_weightless_rows()?;
    let (intact, x) = (metric.of_model(model, &data)?, data.x().to_dense());
    try_map(x.ncols(), |column| {
        let (mut x, mut generator, mut change) =
            (x.clone(), random::stream(seed, column as u64), 0.0);
        for _ in 0..repeats {
            x.column_mut(column).as_mut_slice().shuffle(&mut generator);
            let shuffled =
                metric.measure(data.target(), &model.prediction((&x).into())?, data.weights())?;
            change += if metric.direction() == Direction::Loss {
                shuffled - intact
            } else {
                intact - shuffled
            };
        }
        Ok(change / repeats as f64)
    })
}
