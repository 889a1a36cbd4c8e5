//! Made-up rows that are spread as the training rows were, column by column. None of them is a training row.

use ml_catalog::Task;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::{CooMatrix, CsrMatrix};
use ml_core::{OwnedFeatures, random};
use rand::seq::SliceRandom;

use crate::model::Model;
use crate::record::{ColumnProfile, Distribution};

const ROWS: usize = 20;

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
            other => other.quantile(share).unwrap_or(f64::NAN),
        },
    }
}

impl Model {
    /// Texts are empty in it. Rows whose columns are drawn apart would themselves be outliers, so those are compared
    /// with one row of the usual values.
    pub(crate) fn background(&self) -> Option<OwnedFeatures> {
        let (schema, profiles) = (self.schema(), self.profiles()?);
        let rows = if self.task() == Task::Outliers { 1 } else { ROWS };
        let singles = schema.n_singles();
        let mut cells = DMatrix::from_element(rows, singles + schema.word_fields().len(), f64::NAN);
        for (index, (mut column, profile)) in
            cells.column_iter_mut().zip(&profiles[..singles]).enumerate()
        {
            let usual = || profile.distribution.usual().unwrap_or(f64::NAN);
            let own = |row: usize| {
                if rows == 1 { usual() } else { cell(profile, (row as f64 + 0.5) / rows as f64) }
            };
            let mut own: Vec<_> = (0..rows).map(own).collect();
            own.shuffle(&mut random::stream(random::DEFAULT_SEED, index as u64));
            column.copy_from_slice(&own);
        }
        if !schema.is_sparse() {
            return Some(cells.into());
        }
        let mut sparse = CooMatrix::new(rows, schema.n_features());
        let stored = cells.iter().enumerate().filter(|cell| *cell.1 != 0.0);
        stored.for_each(|(at, &value)| sparse.push(at % rows, at / rows, value));
        Some(CsrMatrix::from(&sparse).into())
    }
}
