//! Made-up rows that are spread as the training rows were, column by column. None of them is a training row.

use ml_catalog::Task;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::{CooMatrix, CsrMatrix};
use ml_core::{OwnedFeatures, random};
use rand::seq::SliceRandom;

use crate::model::Model;
use crate::record::{ColumnProfile, Distribution};

/// The rows are in so many runs, whose first rows are themselves evenly spread.
const RUNS: usize = 20;
const LONGEST_RUN: usize = 20;
const MOST_CELLS: usize = 1 << 18;
/// A text is made of at most so many terms.
const MOST_TERMS: f64 = 2000.0;

/// The cell at this `share` of the way through the column, whose missing cells come last.
fn cell(profile: &ColumnProfile, share: f64) -> f64 {
    match share / (1.0 - profile.missing) {
        share if share >= 1.0 => f64::NAN,
        share => match &profile.distribution {
            Distribution::Levels(levels) => {
                // The commonest stand in for the others.
                let mut left = share * levels.iter().map(|level| f64::from(level.1)).sum::<f64>();
                let found = levels.iter().find(|level| {
                    left -= f64::from(level.1);
                    left <= 0.0
                });
                found.map_or(f64::NAN, |level| level.0.into())
            }
            _ => {
                let parts = &profile.part_means;
                parts.get((share * parts.len() as f64) as usize).copied().unwrap_or(f64::NAN)
            }
        },
    }
}

/// The terms of so many `rows` together, each about as often as its mean says, in a random order.
fn terms(means: &[f32], rows: usize) -> Vec<usize> {
    let length = means.iter().map(|&own| f64::from(own.max(0.0))).sum::<f64>();
    let factor = rows as f64 * (MOST_TERMS / length).min(1.0);
    let (mut terms, mut due) = (Vec::new(), 0.5);
    for (term, &mean) in means.iter().enumerate() {
        due += factor * f64::from(mean.max(0.0));
        terms.resize(due as usize, term);
    }
    terms.shuffle(&mut random::stream(random::DEFAULT_SEED, 0));
    terms
}

impl Model {
    /// Rows whose columns are drawn apart would themselves be outliers, so those are compared with one row of the
    /// usual values.
    pub(crate) fn background(&self) -> Option<OwnedFeatures> {
        let (schema, profiles) = (self.schema(), self.profiles()?);
        let (singles, run) =
            (schema.n_singles(), (MOST_CELLS / RUNS / profiles.len()).clamp(1, LONGEST_RUN));
        let rows = if self.task() == Task::Outliers { 1 } else { RUNS * run };
        let mut cells = DMatrix::from_element(rows, singles + schema.word_fields().len(), f64::NAN);
        for (index, (mut column, profile)) in
            cells.column_iter_mut().zip(&profiles[..singles]).enumerate()
        {
            let mut runs = Vec::from_iter(0..RUNS);
            runs.shuffle(&mut random::stream(random::DEFAULT_SEED, index as u64));
            for (row, own) in column.iter_mut().enumerate() {
                let place = runs[row / run] * run + (row + run / 2) % run;
                *own = match rows {
                    1 => profile.distribution.usual().unwrap_or(f64::NAN),
                    _ => cell(profile, (place as f64 + 0.5) / rows as f64),
                };
            }
        }
        if !schema.is_sparse() {
            return Some(cells.into());
        }
        let mut sparse = CooMatrix::new(rows, schema.n_features());
        let stored = cells.iter().enumerate().filter(|cell| *cell.1 != 0.0);
        stored.for_each(|(at, &value)| sparse.push(at % rows, at / rows, value));
        let mut first = cells.ncols();
        for (index, vocabulary) in schema.vocabularies() {
            let own = terms(profiles[index].term_means.get(..vocabulary.len())?, rows);
            own.iter().enumerate().for_each(|(at, term)| sparse.push(at % rows, first + term, 1.0));
            first += vocabulary.len();
        }
        Some(CsrMatrix::from(&sparse).into())
    }
}
