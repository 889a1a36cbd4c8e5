//! Rows that were entered more than once.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use ml_core::{Abilities, Context, Features, Result, Rule, Samples, Step, Target, TargetView};
use rayon::prelude::*;

use super::{columnwise, side_by_side};
use crate::SelectionModel;
use crate::select::target_columns;

/// For each row, the first row that has the same cells, which is itself if there is no earlier one.
/// Missing cells are equal to each other.
///
/// ```
/// use ml_data::{first_occurrences, prelude::*};
///
/// assert_eq!(first_occurrences((&dmatrix![7.0; 8.0; 7.0]).into()), [0, 1, 0]);
/// ```
pub fn first_occurrences(x: Features<'_>) -> Vec<usize> {
    let cells = |row| {
        let mut cells = Vec::new();
        x.for_each_stored(row, |column, cell| {
            if cell != 0.0 {
                cells.push((column, if cell.is_nan() { u64::MAX } else { cell.to_bits() }));
            }
        });
        cells
    };
    let state = RandomState::new();
    let rows = (0..x.nrows()).into_par_iter().with_min_len(1024);
    let hashes: Vec<_> = rows.map(|row| state.hash_one(cells(row))).collect();
    let mut firsts: HashMap<(u64, usize), usize> = HashMap::with_capacity(x.nrows());
    let first = |(row, hash): (usize, u64)| {
        let mut alike = (0..).map(|collisions| *firsts.entry((hash, collisions)).or_insert(row));
        alike.find(|&other| other == row || cells(other) == cells(row)).unwrap_or(row)
    };
    hashes.into_iter().enumerate().map(first).collect()
}

ml_core::settings! {
    /// Trains the next stage on only the first of the rows that are alike. New rows pass unchanged.
    ///
    /// To keep the copies of a row in one fold, also use [`first_occurrences`] as the dataset's groups.
    ///
    /// ```
    /// use ml_data::{DropDuplicates, prelude::*};
    ///
    /// let x = dmatrix![7.0; 7.0; 7.0];
    /// let data = Dataset::classification(&x, &["a", "a", "b"])?;
    /// assert_eq!(DropDuplicates::new().learn_and_apply(&data, &Context::new())?.1.nrows(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct DropDuplicates {
        /// Rows are alike only if their targets are too.
        compare_target: bool = true,
    }
}

impl Step for DropDuplicates {
    type Model = SelectionModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<SelectionModel> {
        data.check("DropDuplicates", &columnwise::any_input())?;
        SelectionModel::new(data.kinds(), (0..data.ncols()).collect())
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.exempt(Rule::Weights, "copies of a row are dropped, and its weight is not")
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(SelectionModel, Samples<'a, T>)> {
        let (model, data) = (self.learn(data, context)?, data.without_weightless_rows()?);
        let firsts = if self.compare_target && !matches!(data.target().view(), TargetView::None) {
            let y = target_columns("DropDuplicates", data.target())?;
            first_occurrences(side_by_side(&[data.x(), (&y).into()])?.view())
        } else {
            first_occurrences(data.x())
        };
        let rows: Vec<_> = (0..data.nrows()).filter(|&row| firsts[row] == row).collect();
        let output = data.select(&rows)?;
        Ok((model, output))
    }
}
