//! Categories whose spelling tells something, such as job titles: a rare or new one is like those that share its words.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{Result, TargetView};

use super::field::texts;
use super::{SavedSchema, Schema};
use crate::hidden::{FEWEST_ROWS, MOST_OPEN_LEVELS};
use crate::{Column, CountVectorizer, Table, Terms, Vocabulary};

/// Terms slow every prediction, so they must explain this share of the target's variance through the rare values.
const LEAST_GAIN: f64 = 0.003;
/// Runs of characters are several times as many as words, and so must explain so many times as much.
const MARGIN_OF_CHARACTERS: f64 = 1.2;
/// In standard errors of a correlation.
const LEAST_EVIDENCE: f64 = 4.0;
const MOST_CLASSES: usize = 32;
const MOST_TERMS: usize = 10_000;
/// So many different values are looked at.
const MOST_VALUES: usize = 5000;

impl Schema {
    /// The schema that also counts the words, or runs of three characters, of each category column in which they help to
    /// predict the `target` of the rare values. `None` if there is no such column in the training `table`, apart from the
    /// `declared` ones.
    #[doc(hidden)]
    pub fn with_spellings(
        &self,
        table: &Table,
        target: TargetView<'_>,
        declared: &[&str],
    ) -> Result<Option<Self>> {
        if self.has_sparse_numbers()
            || matches!(target, TargetView::Classes(y) if y.n_classes() > MOST_CLASSES)
        {
            return Ok(None);
        }
        let y = std::sync::LazyLock::new(|| target.to_columns());
        let fields = try_map(self.fields.len(), |index| {
            let field = &self.fields[index];
            if declared.contains(&field.name()) {
                return Ok(field.clone());
            }
            field.spelled(|| spelling(table.column(field.name())?, || y.as_ref()))
        })?;
        let saved = SavedSchema { fields, ..self.clone().into() };
        (saved.fields != self.fields).then(|| saved.try_into()).transpose()
    }
}

fn spelling<'y>(
    column: &Column,
    y: impl Fn() -> Option<&'y DMatrix<f64>>,
) -> Result<Option<Vocabulary>> {
    let values = column.tally();
    let rare: usize = values.iter().map(|own| own.count).filter(|&count| count < FEWEST_ROWS).sum();
    let share = rare as f64 / column.len() as f64;
    let may_help = values.len() > MOST_OPEN_LEVELS && share > LEAST_GAIN;
    let Some(y) = may_help.then(y).flatten() else { return Ok(None) };
    // One row stands for each value, so that a common one does not drown the others.
    let values: Vec<_> = values.iter().step_by(values.len().div_ceil(MOST_VALUES)).collect();
    let names: Vec<_> = values.iter().map(|own| &own.text).collect();
    let y = y.select_rows(&values.iter().map(|own| own.first_row).collect::<Vec<_>>());
    let is_rare: Vec<_> = values.iter().map(|own| own.count < FEWEST_ROWS).collect();
    let (words, both) = (Terms::words(1, 1), Terms::words(1, 1).and_characters(3, 3));
    let [by_words, by_both] = [words, both].map(|terms| explained(&names, terms, &y, &is_rare));
    let (terms, fit) = match (by_words?, by_both?) {
        (fit, other) if other <= MARGIN_OF_CHARACTERS * fit => (words, fit),
        (_, fit) => (both, fit),
    };
    if share * fit < LEAST_GAIN {
        return Ok(None);
    }
    let counter = CountVectorizer::new().terms(terms).min_df(2).max_features(MOST_TERMS);
    Ok(Some(counter.fit(&texts(column))?.concealed()))
}

/// The squared correlation between the targets `y` of the rare `names` and the means of the other names that share
/// their terms; or 0 if that may be chance.
fn explained(
    names: &[impl AsRef<str> + Sync],
    terms: Terms,
    y: &DMatrix<f64>,
    is_rare: &[bool],
) -> Result<f64> {
    let counts = CountVectorizer::new().terms(terms).min_df(2).fit(names)?.transform(names)?;
    let mut sizes = vec![0.0; counts.ncols()];
    counts.col_indices().iter().for_each(|&term| sizes[term] += 1.0);
    let (mut products, mut squares) = (0.0, [0.0; 2]);
    for y in y.column_iter() {
        let y = y.add_scalar(-y.mean());
        let mut sums = vec![0.0; counts.ncols()];
        counts.triplet_iter().for_each(|(name, term, _)| sums[term] += y[name]);
        for (name, own) in counts.row_iter().enumerate().filter(|own| is_rare[own.0]) {
            let means =
                own.col_indices().iter().map(|&term| (sums[term] - y[name]) / (sizes[term] + 1.0));
            let guess = means.sum::<f64>() / own.nnz().max(1) as f64;
            products += guess * y[name];
            squares = [squares[0] + guess * guess, squares[1] + y[name] * y[name]];
        }
    }
    let correlation = products / squares[0].sqrt() / squares[1].sqrt();
    let n_rare = is_rare.iter().filter(|&&own| own).count() as f64;
    Ok(if correlation * n_rare.sqrt() > LEAST_EVIDENCE { correlation.powi(2) } else { 0.0 })
}
