//! Rows that were entered more than once.

use ml_core::{Abilities, Context, Features, Result, Rule, Samples, Step, Target, TargetView};

use super::columnwise;
use crate::SelectionModel;
use crate::steps::target_columns;
use ml_core::fingerprint;

/// For each row, the first row that has the same cells, which is itself if there is no earlier one.
/// Missing cells are equal to each other.
///
/// ```
/// use ml_data::{first_occurrences, prelude::*};
///
/// assert_eq!(first_occurrences(&dmatrix![7.0; 8.0; 7.0]), [0, 1, 0]);
/// ```
pub fn first_occurrences<'a>(x: impl Into<Features<'a>>) -> Vec<usize> {
    fingerprint::firsts(&fingerprint::of_rows(x.into()))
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
        /// Whether rows are alike only if their targets are too. Turn it off to keep just the first
        /// of rows that have equal features.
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
        let targets = match data.target().view() {
            _ if !self.compare_target => Vec::new(),
            TargetView::None => Vec::new(),
            TargetView::Classes(y) => {
                y.indices().iter().map(|y| fingerprint::of_cell(0, y)).collect()
            }
            TargetView::PartialClasses(y) => {
                y.indices().iter().map(|y| fingerprint::of_cell(0, y)).collect()
            }
            _ => fingerprint::of_rows((&target_columns("DropDuplicates", data.target())?).into()),
        };
        let mut sums = fingerprint::of_rows(data.x());
        for (sum, target) in sums.iter_mut().zip(targets) {
            *sum = sum.wrapping_add(fingerprint::of_cell(data.ncols(), target));
        }
        let firsts = fingerprint::firsts(&sums);
        let rows: Vec<_> = (0..data.nrows()).filter(|&row| firsts[row] == row).collect();
        let output = data.select(&rows)?;
        Ok((model, output))
    }
}
