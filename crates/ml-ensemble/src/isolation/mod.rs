//! Isolation forests (Liu, Ting and Zhou, 2008).
//!
//! Random cuts isolate an unusual row sooner than a usual one. The score is 2^(−h / c), where h is the
//! row's mean depth in the trees and c is the mean depth of any row in a random tree.

mod fence;
mod fenced;
mod relations;
mod tree;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::parallel::{matrix_by_blocks, try_map};
use ml_core::random::{self, DEFAULT_SEED, Generator};
use ml_core::statistics::quantile;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, NoTarget, OutlierDetector, Result,
    Samples, ScaleInvariance, check,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use fenced::{FencedForest, FencedForestModel};
use tree::{Node, Tree, usual_depth};

const USUAL_THRESHOLD: f64 = 0.6;

ml_core::settings! {
    /// Scores a row by how few random cuts set it apart: near 1 for an outlier, and about 0.5 or less for
    /// a usual row. The units of the columns do not matter.
    ///
    /// ```
    /// use ml_ensemble::{IsolationForest, prelude::*};
    ///
    /// let x = DMatrix::from_fn(100, 1, |row, _| if row == 7 { 50.0 } else { (row as f64).sin() });
    /// let model = IsolationForest::new().contamination(0.01).fit(&x)?;
    /// assert_eq!(model.is_outlier(&dmatrix![0.0; 50.0])?, [false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct IsolationForest {
        /// The number of trees. Raise it if the scores vary much between seeds.
        n_estimators: usize = 100,
        /// The number of rows drawn for each tree, or all if they are fewer. Raise it if the usual
        /// rows form many small clusters.
        max_samples: usize = 256,
        /// The share of the columns, drawn at random, that each tree may cut. Lower it for more
        /// varied trees on a wide table.
        max_features: f64 = 1.0,
        /// Whether rows are drawn with replacement. Turn it on for more varied trees where there
        /// are no more rows than `max_samples`.
        bootstrap: bool = false,
        /// The share of the training rows that count as outliers, or none for a threshold of 0.6.
        /// Set it if you know that share, or can check only so many rows.
        ///
        /// At scikit-learn's 0.5, a sixth of plain Gaussian rows in a few columns are outliers.
        contamination: Option<f64> = None,
        /// The seed of the rows and cuts. Change it to see how much the result depends on chance.
        seed: u64 = DEFAULT_SEED,
    }
}

/// Draws rows from the copies that their weights stand for.
struct Urn {
    /// The running total of the weights.
    totals: Vec<f64>,
    /// Equal slices of the total weight, no fewer than the rows.
    slices: usize,
}

impl Urn {
    fn new(data: &Samples<'_, NoTarget>) -> Self {
        let mut totals: Vec<f64> = (0..data.nrows()).map(|row| data.weight(row)).collect();
        (1..totals.len()).for_each(|row| totals[row] += totals[row - 1]);
        let slices = (data.total_weight().round() as usize).clamp(data.nrows(), u32::MAX as usize);
        Self { totals, slices }
    }

    fn draw(&self, count: usize, replaces: bool, generator: &mut Generator) -> Vec<usize> {
        let last = self.totals.len() - 1;
        let slices = match replaces {
            true => (0..count).map(|_| generator.random_range(0..self.slices)).collect(),
            false => rand::seq::index::sample(generator, self.slices, count).into_vec(),
        };
        let row = |slice: usize| {
            let share = (slice as f64 + generator.random::<f64>()) / self.slices as f64;
            self.totals.partition_point(|&total| total <= share * self.totals[last]).min(last)
        };
        slices.into_iter().map(row).collect()
    }
}

impl IsolationForest {
    /// The trees for rows that all have weight. `fill` gives what stands for a column's missing cells.
    fn grow(
        &self,
        data: &Samples<'_, NoTarget>,
        fill: &(dyn Fn(usize) -> f64 + Sync),
        context: &Context<'_>,
    ) -> Result<IsolationForestModel> {
        check::between("n_estimators", self.n_estimators, 1, 1 << 20)?;
        check::between("max_samples", self.max_samples, 2, 1 << 26)?;
        check::share("max_features", self.max_features)?;
        let width = ((self.max_features * data.ncols() as f64 + 1e-9) as usize).max(1);
        let urn = Urn::new(data);
        check::at_least("the number of rows", urn.slices, 2)?;
        let sample_size = self.max_samples.min(urn.slices);
        let trees = try_map(self.n_estimators, |index| {
            context.report("trees", index, self.n_estimators)?;
            let generator = &mut random::stream(self.seed, index as u64);
            let sample =
                data.x().select_rows(&urn.draw(sample_size, self.bootstrap, generator)).to_dense();
            let sample =
                sample.map_with_location(|_, j, cell| if cell.is_nan() { fill(j) } else { cell });
            Tree::new(tree::grow(&sample, width, generator)?, data.ncols())
        })?;
        let (n_features, threshold) = (data.ncols(), USUAL_THRESHOLD);
        Ok(IsolationForestModel { n_features, sample_size, threshold, trees })
    }

    fn threshold_of(
        &self,
        model: &impl OutlierDetector,
        data: &Samples<'_, NoTarget>,
    ) -> Result<f64> {
        let Some(share) = self.contamination else { return Ok(USUAL_THRESHOLD) };
        check::proper_fraction("contamination", share)?;
        let scores = model.unusualness(data.x())?.into_iter().enumerate();
        let mut pairs: Vec<_> = scores.map(|(row, score)| (score, data.weight(row))).collect();
        quantile(&mut pairs, 1.0 - share).ok_or(Error::Empty("rows"))
    }
}

impl Learner for IsolationForest {
    type Target = NoTarget;
    type Model = IsolationForestModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        data.check("IsolationForest", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        let model = self.grow(&data, &|_| f64::NAN, context)?;
        Ok(IsolationForestModel { threshold: self.threshold_of(&model, &data)?, ..model })
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().scale_invariance(ScaleInvariance::PerColumn)
    }
}

/// The trees of an [`IsolationForest`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedForest", into = "SavedForest")]
pub struct IsolationForestModel {
    n_features: usize,
    sample_size: usize,
    threshold: f64,
    trees: Vec<Tree>,
}

impl IsolationForestModel {
    /// Writes over `scores`, which are zeros, those of the row-major, finite rows.
    fn score(&self, cells: &[f64], scores: &mut [f64]) {
        let usual = usual_depth(self.sample_size) * self.trees.len() as f64;
        self.trees.iter().for_each(|tree| tree.add_depths(cells, self.n_features, scores));
        scores.iter_mut().for_each(|depth| *depth = (-*depth / usual).exp2());
    }
}

impl Model for IsolationForestModel {
    fn n_features(&self) -> usize {
        self.n_features
    }
}

impl OutlierDetector for IsolationForestModel {
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>> {
        x.check_width(self.n_features)?;
        x.check_finite()?;
        let scores = matrix_by_blocks(x.nrows(), 1, 256, |rows, scores| {
            let mut cells = vec![0.0; rows.len() * x.ncols()];
            x.copy_rows(rows, &mut cells);
            self.score(&cells, scores);
        });
        Ok(scores.data.into())
    }

    fn threshold(&self) -> f64 {
        self.threshold
    }
}

#[derive(Serialize, Deserialize)]
struct SavedForest {
    n_features: usize,
    sample_size: usize,
    threshold: f64,
    trees: Vec<Vec<Node>>,
}

impl From<IsolationForestModel> for SavedForest {
    fn from(model: IsolationForestModel) -> Self {
        let IsolationForestModel { n_features, sample_size, threshold, trees } = model;
        Self {
            n_features,
            sample_size,
            threshold,
            trees: trees.into_iter().map(|t| t.nodes).collect(),
        }
    }
}

impl TryFrom<SavedForest> for IsolationForestModel {
    type Error = Error;
    fn try_from(
        SavedForest { n_features, sample_size, threshold, trees }: SavedForest,
    ) -> Result<Self> {
        let valid = n_features > 0 && sample_size > 1 && threshold.is_finite() && !trees.is_empty();
        check::saved(valid, "the forest's sizes are not valid")?;
        let trees = trees.into_iter().map(|nodes| Tree::new(nodes, n_features));
        Ok(Self { n_features, sample_size, threshold, trees: trees.collect::<Result<_>>()? })
    }
}

impl Export for IsolationForestModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let trees = self.trees.iter().map(|tree| tree.of_depths(self.n_features));
        let depths = ml_tree::engine::TreeSum::new(
            self.n_features,
            vec![0.0],
            trees.collect::<Result<_>>()?,
        )?
        .export(x);
        let usual = usual_depth(self.sample_size) * self.trees.len() as f64;
        Ok((depths * (-std::f64::consts::LN_2 / usual)).exp().into())
    }
}
