//! An isolation forest with fences around each column, and around the relations between columns.
//!
//! A forest alone knows only that a cell lies outside its sample and not how far, and among many columns
//! few of its cuts look at that cell at all. Cuts along the axes also pass over a row that breaks a correlation.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::parallel::matrix_by_blocks;
use ml_core::settings::{Setting, Settings, Value};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, NoTarget, OutlierDetector, Result,
    Samples, check, random,
};
use rand::seq::index;
use serde::{Deserialize, Serialize};

use super::fence::Fence;
use super::relations::Relations;
use super::{IsolationForest, IsolationForestModel};

/// So many steps beyond a fence take a score halfway to 1.
const STEPS_TO_HALVE: f64 = 8.0;
/// More rows than this would hardly move a fence.
const MOST_ROWS: usize = 20_000;

/// An [`IsolationForest`] that also finds one gross cell among many columns, and a row that breaks a
/// linear relation between columns. Such rows score nearer to 1 the farther off they are, and all others
/// keep the forest's score. A missing cell is not unusual. Its settings are those of the forest.
///
/// ```
/// use ml_ensemble::{FencedForest, prelude::*};
///
/// let mut x = DMatrix::from_fn(500, 20, |row, column| ((row * row + 7 * row * column) as f64).sin());
/// x[(7, 3)] = 100.0;
/// let scores = FencedForest::new().fit(&x)?.outlier_scores(&x)?;
/// assert!(scores[7] > 0.9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct FencedForest {
    /// The forest, whose `contamination` sets the threshold of the whole.
    pub forest: IsolationForest,
}

impl FencedForest {
    /// Fences around the default forest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fences around this `forest`.
    pub fn of(forest: IsolationForest) -> Self {
        Self { forest }
    }
}

impl Settings for FencedForest {
    fn settings(&self) -> Vec<Setting> {
        self.forest.settings()
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.forest.set(name, value)
    }
}

impl Learner for FencedForest {
    type Target = NoTarget;
    type Model = FencedForestModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        data.check("FencedForest", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        // The trees take the streams from 0 up.
        let generator = &mut random::stream(self.forest.seed, u64::MAX);
        let mut rows =
            index::sample(generator, data.nrows(), data.nrows().min(MOST_ROWS)).into_vec();
        rows.sort_unstable();
        let weights: Vec<_> = rows.iter().map(|&row| data.weight(row)).collect();
        let x = data.x().select_rows(&rows).to_dense();
        let fences = map_columns((&x).into(), Some(&weights), |_, pairs| Fence::of(pairs));
        let relations = Relations::all(&x, &weights, &fences);
        let forest = self.forest.grow(&data, &|column| fences[column].median, context)?;
        let mut model = FencedForestModel::try_from(SavedFences { forest, fences, relations })
            .map_err(|_| Error::overflow())?;
        model.0.forest.threshold = self.forest.threshold_of(&model, &data)?;
        Ok(model)
    }

    fn abilities(&self) -> Abilities {
        self.forest.abilities().missing_values(true)
    }
}

/// The trees and fences of a [`FencedForest`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedFences")]
pub struct FencedForestModel(SavedFences);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SavedFences {
    forest: IsolationForestModel,
    fences: Vec<Fence>,
    relations: Vec<Relations>,
}

impl TryFrom<SavedFences> for FencedForestModel {
    type Error = Error;
    fn try_from(saved: SavedFences) -> Result<Self> {
        let width = saved.forest.n_features();
        let are_sound = saved.fences.len() == width
            && saved.fences.iter().all(Fence::is_sound)
            && saved.relations.iter().all(|relations| relations.is_sound(width));
        check::saved(are_sound, "the fences do not fit the forest")?;
        Ok(Self(saved))
    }
}

impl Model for FencedForestModel {
    fn n_features(&self) -> usize {
        self.0.fences.len()
    }
}

impl OutlierDetector for FencedForestModel {
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let SavedFences { forest, fences, relations } = &self.0;
        x.check_width(fences.len())?;
        x.check_finite_or_missing()?;
        let scores = matrix_by_blocks(x.nrows(), 1, 256, |rows, scores| {
            let (mut cells, mut room) = (vec![0.0; rows.len() * x.ncols()], Vec::new());
            x.copy_rows(rows, &mut cells);
            let excess_and_fill = |row: &mut [f64]| {
                let by_relations = relations.iter().map(|own| own.excess(row, &mut room));
                let mut excess = by_relations.fold(0.0, f64::max);
                for (cell, fence) in row.iter_mut().zip(fences) {
                    *cell = if cell.is_nan() { fence.median } else { *cell };
                    excess = excess.max(fence.excess(*cell));
                }
                excess
            };
            let excesses: Vec<f64> = cells.chunks_mut(x.ncols()).map(excess_and_fill).collect();
            forest.score(&cells, scores);
            for (score, excess) in scores.iter_mut().zip(excesses) {
                *score += (1.0 - *score) / (1.0 + STEPS_TO_HALVE / excess);
            }
        });
        Ok(scores.data.into())
    }

    fn threshold(&self) -> f64 {
        self.0.forest.threshold
    }
}

impl Export for FencedForestModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let SavedFences { forest, fences, relations } = &self.0;
        let filled = x.filled(Vec::from_iter(fences.iter().map(|own| own.median)));
        let excess = relations
            .iter()
            .fold(Fence::export(fences, filled), |most, own| most.max(own.export(x)));
        let score = forest.export(filled)?.outputs;
        Ok((score + (-score + 1.0) * excess / (excess + STEPS_TO_HALVE)).into())
    }
}
