//! The class shares of the training rows, and their extension to new rows.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::prelude::*;
use ml_core::scores::argmax_rows;
use ml_core::{Convergence, Model, PartialClasses, Samples, Vectors, Warning, check};
use ml_neighbors::{DistanceMetric, KNeighborsRegressor, NearestNeighbors, NeighborsVectorModel};
use serde::{Deserialize, Serialize};

use super::Flow;

/// The model of label propagation and spreading. A new row gets the mean class shares of its nearest
/// training rows, and those are its scores too.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct LabelGraphModel(Parts);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parts {
    /// Its targets are the class shares.
    neighbors: NeighborsVectorModel,
    unreached: usize,
    convergence: Convergence,
}

impl TryFrom<Parts> for LabelGraphModel {
    type Error = Error;
    fn try_from(parts: Parts) -> Result<Self> {
        let shares = parts.neighbors.targets();
        let sum_to_one = shares.column_sum().iter().all(|sum| (sum - 1.0).abs() < 1e-9);
        check::saved(shares.ncols() >= 2 && sum_to_one, "a row's class shares are not valid")?;
        Ok(Self(parts))
    }
}

impl LabelGraphModel {
    pub(super) fn new(
        data: &Samples<'_, PartialClasses>,
        (mut shares, convergence): Flow,
        n_neighbors: usize,
        metric: DistanceMetric,
        context: &Context<'_>,
    ) -> Result<Self> {
        let totals = shares.column_sum();
        let (reached, unreached): (Vec<_>, Vec<_>) =
            (0..data.nrows()).partition(|&row| totals[row] >= f64::MIN_POSITIVE);
        reached.iter().for_each(|&row| shares.row_mut(row).unscale_mut(totals[row]));
        if !unreached.is_empty() {
            let index =
                NearestNeighbors::new().metric(metric).fit(&data.x().select_rows(&reached))?;
            let nearest =
                index.map_kneighbors(&data.x().select_rows(&unreached), 1, |_, near| {
                    near[0].index
                })?;
            for (&row, source) in unreached.iter().zip(nearest) {
                shares.set_row(row, &shares.row(reached[source]).into_owned());
            }
        }
        let vote = KNeighborsRegressor::new().n_neighbors(n_neighbors).metric(metric);
        let neighbors = vote.learn_vectors(&data.with_target(Vectors::new(shares)?)?, context)?;
        Ok(Self(Parts { neighbors, unreached: unreached.len(), convergence }))
    }

    /// The class shares of the training rows, rows × classes.
    pub fn label_distributions(&self) -> DMatrix<f64> {
        self.0.neighbors.targets()
    }

    /// The class index of each training row. A tie goes to the lowest.
    pub fn transduction(&self) -> Vec<usize> {
        argmax_rows(&self.label_distributions())
    }

    /// How the solver ended.
    pub fn convergence(&self) -> Convergence {
        self.0.convergence
    }
}

impl Model for LabelGraphModel {
    fn n_features(&self) -> usize {
        self.0.neighbors.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        let note = "no label reaches some rows, so they follow the nearest row that one does; raise n_neighbors";
        let unreached = (self.0.unreached > 0).then(|| Warning::Note(note.to_owned()));
        self.0.convergence.warnings("the flow of labels").into_iter().chain(unreached).collect()
    }
}

impl Classifier for LabelGraphModel {
    fn n_classes(&self) -> usize {
        self.0.neighbors.n_outputs()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.0.neighbors.vectors(x)
    }
}

impl ProbabilisticClassifier for LabelGraphModel {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.scores(x)
    }
}

impl Export for LabelGraphModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.0.neighbors.export(x)
    }
}
