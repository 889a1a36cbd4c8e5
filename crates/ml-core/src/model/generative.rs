//! Classifiers that model the features as well as the class.

use nalgebra::DMatrix;

use super::ProbabilisticClassifier;
use crate::scores::softmax;
use crate::{Features, Result};

/// A classifier that models p(x, y) = p(y) p(x | y).
///
/// A NaN feature is integrated out, so a row is judged by the features that it has.
pub trait GenerativeClassifier: ProbabilisticClassifier + Sized {
    /// p(y) for each class.
    fn priors(&self) -> Vec<f64>;

    /// ln p(x | y), rows × classes. It is −∞ for a class that had no training rows.
    fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>>;

    /// The same model for a population with other class shares, which are scaled to sum to 1.
    fn with_priors(&self, priors: &[f64]) -> Result<Self>;

    /// Draws new rows and their class indices.
    fn sample(&self, rows: usize, seed: u64) -> Result<(DMatrix<f64>, Vec<usize>)>;

    /// ln p(x) for each row. The lowest values mark the outliers.
    fn log_density<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        let (likelihoods, priors) = (self.log_likelihoods(x.into())?, self.priors());
        let density = |row| {
            let joint =
                priors.iter().enumerate().map(|(class, p)| likelihoods[(row, class)] + p.ln());
            softmax(&mut joint.collect::<Vec<_>>())
        };
        Ok((0..likelihoods.nrows()).map(density).collect())
    }
}
