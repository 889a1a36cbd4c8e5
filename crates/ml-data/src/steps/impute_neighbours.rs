//! Filling missing cells from the most similar rows (Troyanskaya and others, 2001).

use ml_core::statistics::Moments;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};
use ml_core::rowwise;

ml_core::settings! {
    /// Fills each NaN with the mean of the nearest training rows that have that cell, or for a category
    /// with their commonest level.
    ///
    /// Rows are compared by the mean squared difference of the cells that both have, each in units of its
    /// column's standard deviation; different levels count as 1. scikit-learn uses raw units, so that
    /// the widest column alone picks the neighbours. All rows tied at the last place share it. The model
    /// holds the training rows, and reads them all for each row that has a missing cell.
    ///
    /// ```
    /// use ml_data::{KnnImputer, prelude::*};
    ///
    /// let x = dmatrix![1.0, 10.0; 2.0, 20.0; 9.0, 90.0];
    /// let model = KnnImputer::new().n_neighbors(2).fit(&x)?;
    /// assert_eq!(model.transform(&dmatrix![1.0, f64::NAN])?.to_dense(), dmatrix![1.0, 15.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct KnnImputer {
        /// How many of the nearest rows fill a cell. Raise it for noisy columns.
        n_neighbors: usize = 5,
        /// Whether to append a 0/1 column for each column that had missing cells at training. Turn
        /// it on if being missing may itself tell about the target.
        add_indicator: bool = false,
    }
}

impl Step for KnnImputer {
    type Model = KnnImputerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<KnnImputerModel> {
        check::at_least("n_neighbors", self.n_neighbors, 1)?;
        data.check("KnnImputer", &columnwise::any_input().sparse(false))?;
        let data = data.without_weightless_rows()?;
        let mut cells = vec![0.0_f64; data.nrows() * data.ncols()];
        data.x().copy_rows(0..data.nrows(), &mut cells);
        let moments = Moments::of_columns(data.x(), data.weights())?;
        let column = |(j, moments): (usize, Moments)| ImputedColumn {
            kind: data.kinds().get(j),
            spread: moments.deviation,
            indicated: self.add_indicator
                && cells[j..].iter().step_by(data.ncols()).any(|x| x.is_nan()),
        };
        SavedDonors {
            columns: moments.into_iter().enumerate().map(column).collect(),
            cells: cells.iter().map(|&cell| Some(cell).filter(|cell| !cell.is_nan())).collect(),
            weights: (0..data.nrows()).map(|row| data.weight(row)).collect(),
            n_neighbors: self.n_neighbors,
        }
        .try_into()
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        if self.add_indicator && next.scale_invariance == ml_core::ScaleInvariance::Uniform {
            next.scale_invariance = ml_core::ScaleInvariance::None;
        }
        next.missing_values(true).sparse(false)
    }
}

/// A fitted [`KnnImputer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedDonors", into = "SavedDonors")]
pub struct KnnImputerModel {
    donors: SavedDonors,
    /// Their cells by column, with 0 for a missing one.
    values: Vec<f64>,
    /// 1 for each of those that is not missing, and else 0.
    present: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedDonors {
    columns: Vec<ImputedColumn>,
    /// The training rows, one after the other.
    cells: Vec<Option<f64>>,
    weights: Vec<f64>,
    n_neighbors: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct ImputedColumn {
    kind: ColumnKind,
    spread: f64,
    indicated: bool,
}

impl SavedDonors {
    fn indicated(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].indicated)
    }

    /// `nearest` holds distances and indices of training rows, in order. Unless they are all the rows, their last run
    /// of ties may be incomplete, and there is no answer if that is needed.
    fn fill(&self, column: usize, nearest: &[(f64, usize)]) -> Option<f64> {
        let mut unseen = nearest.len() + usize::from(nearest.len() == self.weights.len());
        let (mut room, mut votes) = (self.n_neighbors as f64, Vec::new());
        // Equal distances may differ by rounding, which must not decide between the rows.
        for tied in nearest.chunk_by(|a, b| b.0 <= a.0 * (1.0 + 1e-9)) {
            unseen = Some(unseen - tied.len()).filter(|&left| left > 0)?;
            let donor = |&(_, row): &(f64, usize)| {
                Some((self.cells[row * self.columns.len() + column]?, self.weights[row]))
            };
            let weight: f64 = tied.iter().filter_map(donor).map(|vote| vote.1).sum();
            let share = (room / weight).min(1.0);
            votes.extend(tied.iter().filter_map(donor).map(|(value, own)| (value, own * share)));
            room -= weight;
            if room <= 0.0 {
                break;
            }
        }
        if !self.columns[column].kind.is_category() {
            return Some(Moments::of(votes.iter().copied()).mean);
        }
        let levels = value_weights(&mut votes);
        // Nor must the rounding of the shares decide between levels that are tied.
        let most = levels.iter().map(|level| level.1).fold(0.0, f64::max);
        let commonest = levels.iter().find(|level| level.1 >= most * (1.0 - 1e-9));
        Some(commonest.map_or(0.0, |level| level.0))
    }
}

impl KnnImputerModel {
    /// The distance and index of each training row. It is infinite if the rows have no cell in common.
    fn distances(&self, row: &[(usize, f64)]) -> Vec<(f64, usize)> {
        let height = self.donors.weights.len();
        let (mut sums, mut shared) = (vec![0.0; height], vec![0.0; height]);
        let cells = self.values.chunks(height).zip(self.present.chunks(height));
        for ((&(_, own), column), (values, present)) in
            row.iter().zip(&self.donors.columns).zip(cells)
        {
            if own.is_nan() || column.spread <= 0.0 {
                continue;
            }
            let pairs = sums.iter_mut().zip(values.iter().zip(present));
            if column.kind.is_category() {
                pairs
                    .for_each(|(sum, (&other, present))| *sum += f64::from(own != other) * present);
            } else {
                let scale = column.spread.max(f64::MIN_POSITIVE).recip();
                pairs.for_each(|(sum, (other, present))| {
                    *sum += ((own * present - other) * scale).powi(2)
                });
            }
            shared.iter_mut().zip(present).for_each(|(shared, present)| *shared += present);
        }
        let mean =
            |(sum, shared): (f64, f64)| if shared > 0.0 { sum / shared } else { f64::INFINITY };
        sums.into_iter().zip(shared).map(mean).zip(0..).collect()
    }

    /// Fills the missing `cells` of a row, with only as many of the nearest rows in order as that takes.
    fn fill(&self, cells: &mut [(usize, f64)]) {
        let (mut nearest, mut sorted) = (self.distances(cells), 0);
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        for (column, cell) in cells.iter_mut().filter(|cell| cell.1.is_nan()) {
            *cell = loop {
                if let Some(value) =
                    self.donors.fill(*column, &nearest[..sorted]).filter(|_| sorted > 0)
                {
                    break value;
                }
                let rest = &mut nearest[sorted..];
                let more = (4 * sorted).max(32).min(rest.len());
                rest.select_nth_unstable_by(more - 1, order);
                rest[..more].sort_unstable_by(order);
                sorted += more;
            };
        }
    }
}

impl Model for KnnImputerModel {
    fn n_features(&self) -> usize {
        self.donors.columns.len()
    }
}

impl Transformer for KnnImputerModel {
    fn output_kinds(&self) -> ColumnKinds {
        let indicators = self.donors.indicated().map(|_| ColumnKind::Number);
        self.donors.columns.iter().map(|column| column.kind).chain(indicators).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let indicators =
            self.donors.indicated().map(|column| format!("{} is missing", input[column]));
        input.iter().cloned().chain(indicators).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let indicator =
            |j| Source::of(j, Function::Missing, "missing cells filled, with an indicator");
        (0..self.n_features())
            .map(Source::same)
            .chain(self.donors.indicated().map(indicator))
            .collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("KnnImputer", x)?;
        let (donors, width) = (&self.donors, self.n_features());
        rowwise::apply(x, width, width + donors.indicated().count(), |row, output| {
            output.extend_from_slice(row);
            if row.iter().any(|cell| cell.1.is_nan()) {
                self.fill(output);
            }
            output.extend((width..).zip(donors.indicated().map(|j| f64::from(row[j].1.is_nan()))));
        })
    }
}

impl TryFrom<SavedDonors> for KnnImputerModel {
    type Error = Error;
    fn try_from(saved: SavedDonors) -> Result<Self> {
        let cells = saved.weights.len().checked_mul(saved.columns.len());
        check::saved(
            cells == Some(saved.cells.len()) && !saved.cells.is_empty(),
            "the imputer's rows are cut short",
        )?;
        let finite = saved.cells.iter().flatten().all(|cell| cell.is_finite());
        let weighted =
            saved.weights.iter().all(|&w| w > 0.0) && saved.weights.iter().sum::<f64>().is_finite();
        check::saved(
            finite && weighted && saved.n_neighbors > 0,
            "the imputer's rows are not numbers",
        )?;
        let width = saved.columns.len();
        let by_column = || (0..width).flat_map(|j| saved.cells[j..].iter().step_by(width));
        let values = by_column().map(|cell| cell.unwrap_or(0.0)).collect();
        let present = by_column().map(|cell| f64::from(cell.is_some())).collect();
        Ok(Self { donors: saved, values, present })
    }
}

impl From<KnnImputerModel> for SavedDonors {
    fn from(model: KnnImputerModel) -> Self {
        model.donors
    }
}
