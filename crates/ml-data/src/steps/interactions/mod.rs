//! New columns that each combine a few others, chosen by what they explain of an additive model's errors.

mod model;
mod screen;

use ml_core::{Abilities, Context, Result, Samples, ScaleInvariance, Step, Target};

use super::columnwise;
pub use model::InteractionsModel;
use model::{Added, Operation, key};
use screen::Screen;

/// Only so many of the most telling columns of numbers, and of categories, are combined.
const MOST_COLUMNS: usize = 12;
/// A combination of one row would tell nothing of others, and would put that row into the model.
const LEAST_ROWS_OF_A_COMBINATION: f64 = 2.0;
/// For each cross, which keeps the model small.
const MOST_COMBINATIONS: usize = 10_000;

ml_core::settings! {
    /// Appends differences, sums, products and ratios of two numbers, and crosses of two or three categories.
    ///
    /// A tree needs many splits for a ratio, and cannot pool the rows of each pair of levels. Candidates come from
    /// the twelve most telling columns of each kind. They are kept if rows that are alike in them share the errors
    /// of an additive model of the target, by more than chance. So there may be none.
    ///
    /// A cross is a category column, which suits a [`TargetEncoder`](super::TargetEncoder). A combination that fewer
    /// than two training rows have, or that is not among the 10,000 commonest, is missing. So is
    /// a result that is not finite.
    ///
    /// ```
    /// use ml_data::{Interactions, prelude::*};
    ///
    /// let x = DMatrix::from_fn(400, 2, |row, column| [row % 20, row / 20][column] as f64);
    /// let y: Vec<bool> = x.row_iter().map(|row| (row[0] - row[1]).abs() < 3.0).collect();
    /// let data = Dataset::classification(&x, &y)?;
    /// let model = Interactions::new().max_pairs(1).learn(&data, &Context::new())?;
    /// assert_eq!(model.output_names(&["due".into(), "paid".into()]), ["due", "paid", "due − paid"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Interactions {
        /// The most columns that are made of two numbers. Raise it if many ratios or differences
        /// may matter, or give 0 for none.
        max_pairs: usize = 12,
        /// The most crosses of categories. Raise it for a long table of many categories, or give 0
        /// for none.
        max_crosses: usize = 24,
    }
}

impl Interactions {
    fn pairs<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Vec<Added>> {
        let mut screen = Screen::new(data, 6000)?;
        let columns = screen.most_telling(MOST_COLUMNS, false);
        let candidates = pairs_of(&columns).flat_map(|columns| {
            Operation::ARITHMETIC.map(|operation| Added { columns: columns.clone(), operation })
        });
        let mut ranked = screen.ranked(candidates.collect());
        ranked.truncate(4 * self.max_pairs.min(ranked.len()));
        let mut chosen = Vec::new();
        // Each takes its part of the errors away, so that the next is not the same thing in another form.
        while chosen.len() < self.max_pairs && !ranked.is_empty() {
            context.check()?;
            let (added, bins) = ranked.remove(0);
            screen.explain(&bins);
            chosen.push(added);
            ranked = screen.ranked_again(ranked);
        }
        Ok(chosen)
    }

    fn crosses<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Added>> {
        let screen = Screen::new(data, 25_000)?;
        let columns = screen.most_telling(MOST_COLUMNS, true);
        let cross = |columns| Added { columns, operation: Operation::Cross(Vec::new()) };
        let mut ranked = screen.ranked(pairs_of(&columns).map(cross).collect());
        let mut triples = std::collections::BTreeSet::new();
        for (Added { columns: pair, .. }, _) in ranked.iter().take(self.max_crosses / 4) {
            for &third in columns.iter().filter(|third| !pair.contains(third)) {
                let mut triple = vec![pair[0], pair[1], third];
                triple.sort_unstable();
                triples.insert(triple);
            }
        }
        ranked.extend(screen.ranked(triples.into_iter().map(cross).collect()));
        let chosen = screen.ranked_again(ranked).into_iter().take(self.max_crosses);
        let with_keys = |(Added { columns, .. }, _)| {
            let cells = columnwise::pick(data.x(), data.ncols(), &columns)?.to_dense();
            let keyed = |row| (key(cells.row(row).iter().copied()), data.copies(row));
            let mut rows: Vec<_> =
                (0..data.nrows()).filter(|&row| data.weight(row) > 0.0).map(keyed).collect();
            rows.sort_by_key(|row| row.0);
            let runs = rows.chunk_by(|a, b| a.0 == b.0);
            let size = |run: &[(u64, f64)]| run.iter().map(|row| row.1.max(1.0)).sum::<f64>();
            let mut sizes: Vec<_> = runs.map(|run| (run[0].0, size(run))).collect();
            sizes.retain(|own| own.1 >= LEAST_ROWS_OF_A_COMBINATION);
            sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
            let mut keys: Vec<_> = sizes.iter().take(MOST_COMBINATIONS).map(|own| own.0).collect();
            keys.sort_unstable();
            Ok(Added { columns, operation: Operation::Cross(keys) })
        };
        chosen.map(with_keys).collect()
    }
}

fn pairs_of(columns: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (1..columns.len()).flat_map(move |b| (0..b).map(move |a| vec![columns[a], columns[b]]))
}

impl Step for Interactions {
    type Model = InteractionsModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check("Interactions", &columnwise::any_input().sparse(false))?;
        let n_categories = data.kinds().iter().filter(|kind| kind.is_category()).count();
        let mut added = Vec::new();
        if self.max_pairs > 0 && data.ncols() - n_categories > 1 {
            added.extend(self.pairs(data, context)?);
        }
        if self.max_crosses > 0 && n_categories > 1 {
            added.extend(self.crosses(data)?);
        }
        InteractionsModel::new(data.kinds().iter().collect(), added)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(false)
            .samples_rows(true)
            .shift_invariant(false)
            .scale_invariance(ScaleInvariance::None)
    }
}
