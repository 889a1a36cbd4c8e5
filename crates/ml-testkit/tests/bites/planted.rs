//! A nearest-centroid classifier in which one fault at a time can be switched on.

use ml_core::nalgebra::DMatrix;
use ml_core::scores::softmax_rows;
use ml_core::{
    Abilities, Classes, Classifier, Context, Convergence, Features, Learner, Model,
    ProbabilisticClassifier, Result, Rule, Samples, StopReason, Warning, check,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fault {
    None,
    NoneButRandom,
    PanicsOnNan,
    DependsOnThreads,
    IgnoresWeights,
    RandomAndIgnoresWeights,
    DropsLightClasses,
    DependsOnBatch,
    SquaresBeforeSubtracting,
    RoundsToTheRange,
    DividesByVariance,
    DropsAbsentClasses,
    HasTwoAnswers,
    NeverConverges,
    AllocatesSquare,
    AllocatesSquareWithReason,
    AllocatesSquareWithoutReason,
    TrustsSavedShape,
}

pub(crate) struct Centroids(pub(crate) Fault);

#[derive(Serialize, Deserialize)]
pub(crate) struct CentroidModel {
    n_features: usize,
    centroids: Vec<Option<Vec<f64>>>,
    /// The column that comes first in each sum, as an index that a damaged file can spoil.
    first_column: usize,
    fault: Fault,
    /// A word, because one damaged byte can turn `fault` into any other.
    shape: String,
}

impl Learner for Centroids {
    type Target = Classes;
    type Model = CentroidModel;

    fn learn(&self, data: &Samples<Classes>, _: &Context) -> Result<CentroidModel> {
        use Fault::*;
        let (fault, x) = (self.0, data.x().to_dense());
        assert!(fault != PanicsOnNan || !x.iter().any(|cell| cell.is_nan()));
        data.check("Centroids", &self.abilities())?;
        if let AllocatesSquare | AllocatesSquareWithReason | AllocatesSquareWithoutReason = fault {
            std::hint::black_box(vec![0_u32; x.nrows() * x.nrows()]);
        }
        let ignores_weights = matches!(fault, IgnoresWeights | RandomAndIgnoresWeights);
        let weight = |row| if ignores_weights { 1.0 } else { data.weight(row) };
        let chunk = match fault {
            DependsOnThreads => 96 / rayon::current_num_threads().min(96),
            _ => 64,
        };
        let centroid = |class| {
            let rows: Vec<_> =
                (0..x.nrows()).filter(|&i| data.target().indices()[i] == class).collect();
            let total: f64 = rows.iter().map(|&row| weight(row)).sum();
            let mean = |column| {
                let origin = x[(rows[0], column)];
                let term = |&row: &usize| weight(row) / total * (x[(row, column)] - origin);
                let sums = rows.chunks(chunk).map(|rows| rows.iter().map(term).sum::<f64>());
                let variance = x.column(column).variance();
                origin
                    + sums.sum::<f64>()
                        * if fault == DividesByVariance { variance * variance.recip() } else { 1.0 }
            };
            let rounded = |column| match 1e-5 * (x.column(column).max() - x.column(column).min()) {
                step if fault == RoundsToTheRange && step > 10.0 => {
                    (mean(column) / step).round() * step
                }
                _ => mean(column),
            };
            let least = if fault == DropsLightClasses { 1e-5 * data.total_weight() } else { 0.0 };
            (total > least).then(|| (0..x.ncols()).map(rounded).collect::<Vec<_>>())
        };
        let mut centroids: Vec<_> = (0..data.target().n_classes()).map(centroid).collect();
        centroids.retain(|centroid| centroid.is_some() || fault != DropsAbsentClasses);
        let shape = if fault == TrustsSavedShape { "trusted" } else { "" }.to_owned();
        Ok(CentroidModel { n_features: x.ncols(), centroids, first_column: 0, fault, shape })
    }

    fn abilities(&self) -> Abilities {
        let abilities = Abilities::new().sparse(true);
        match self.0 {
            Fault::NoneButRandom | Fault::RandomAndIgnoresWeights => abilities.samples_rows(true),
            Fault::AllocatesSquareWithReason => {
                abilities.exempt(Rule::Memory, "it needs all pairs")
            }
            Fault::AllocatesSquareWithoutReason => abilities.exempt(Rule::Memory, ""),
            _ => abilities,
        }
    }
}

impl Model for CentroidModel {
    fn n_features(&self) -> usize {
        self.n_features
    }

    fn warnings(&self) -> Vec<Warning> {
        let reason = match self.fault {
            Fault::NeverConverges => StopReason::IterationLimit,
            _ => StopReason::Converged,
        };
        Convergence { reason, iterations: 1 }.warnings("the mean")
    }
}

impl Classifier for CentroidModel {
    fn n_classes(&self) -> usize {
        self.centroids.len()
    }

    fn scores(&self, x: Features) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features)?;
        x.check_finite()?;
        let whole = self.centroids.iter().flatten().all(|c| c.len() == self.n_features);
        check::saved(whole && self.first_column == 0 || self.shape == "trusted", "shape")?;
        let x = x.to_dense();
        let square = |a: f64, b: f64| match self.fault {
            Fault::SquaresBeforeSubtracting => a * a - 2.0 * a * b + b * b,
            Fault::DependsOnBatch => (a - b).powi(2) / x.nrows() as f64,
            _ => (a - b).powi(2),
        };
        let score = |row: usize, class: usize| {
            self.centroids[class].as_ref().map_or(f64::NEG_INFINITY, |centroid| {
                let columns = self.first_column..self.first_column + self.n_features;
                -columns.map(|j| square(x[(row, j)], centroid[j])).sum::<f64>()
            })
        };
        let scores = DMatrix::from_fn(x.nrows(), self.n_classes(), score);
        if self.fault != Fault::DividesByVariance {
            let present = scores.column_iter().zip(&self.centroids).filter(|(_, c)| c.is_some());
            present.into_iter().try_for_each(|(column, _)| check::no_overflow(column.iter()))?;
        }
        Ok(scores)
    }
}

impl ProbabilisticClassifier for CentroidModel {
    fn probabilities(&self, x: Features) -> Result<DMatrix<f64>> {
        let mut scores = self.scores(x)?;
        if self.fault == Fault::HasTwoAnswers {
            scores.column_mut(0).add_scalar_mut(2.0);
        }
        Ok(softmax_rows(scores))
    }
}
