//! A metric from a closure.

use std::fmt;
use std::marker::PhantomData;

use ml_core::{Result, Target};

use super::{Direction, Metric, Prediction, Rows};

/// The weighted mean of a function of your own, which gets the truth, the predictions and a row number.
/// For a metric that is not a mean over rows, implement [`Metric`].
///
/// ```
/// use ml_eval::{CustomMetric, Metric, Values, prelude::*};
///
/// let late = CustomMetric::loss(|y: &Numbers, p: &Values, row| f64::from(p.0[row] < y.values()[row]));
/// assert_eq!(late.measure(&Numbers::new(vec![3.0, 5.0])?, &Values(vec![4.0, 4.0]), None)?, 0.5);
/// # Ok::<(), Error>(())
/// ```
pub struct CustomMetric<F, T, P> {
    of_row: F,
    direction: Direction,
    kinds: PhantomData<fn(&T, &P)>,
}

// Deriving would ask the same of the kinds of truth and prediction.
impl<F: Clone, T, P> Clone for CustomMetric<F, T, P> {
    fn clone(&self) -> Self {
        Self { of_row: self.of_row.clone(), ..*self }
    }
}

impl<F: Copy, T, P> Copy for CustomMetric<F, T, P> {}

impl<F, T, P> fmt::Debug for CustomMetric<F, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomMetric").field("direction", &self.direction).finish_non_exhaustive()
    }
}

impl<F: Fn(&T, &P, usize) -> f64, T, P> CustomMetric<F, T, P> {
    /// A metric of which less is better.
    pub fn loss(of_row: F) -> Self {
        Self { of_row, direction: Direction::Loss, kinds: PhantomData }
    }

    /// A metric of which more is better.
    pub fn score(of_row: F) -> Self {
        Self { of_row, direction: Direction::Score, kinds: PhantomData }
    }
}

impl<F: Fn(&T, &P, usize) -> f64 + Send + Sync, T: Target, P: Prediction> Metric
    for CustomMetric<F, T, P>
{
    type Target = T;
    type Prediction = P;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn measure(&self, truth: &T, predicted: &P, weights: Option<&[f64]>) -> Result<f64> {
        Rows::new(truth, predicted, weights)?.mean(|row| (self.of_row)(truth, predicted, row))
    }
}
