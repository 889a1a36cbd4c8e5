//! Replacing feature values by ranks or bins, once for a whole fit.

use ml_core::{
    Batch, ColumnKinds, Context, Float, Learner, Matrix, Result, Samples, Target, check,
    sparse_row, with_matrix,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bins::bin_starts;
use super::column::{Codes, Column};
use super::sort::{entry, key, position, rough_key, rough_value, sort};
use super::{RowWeights, Survey};

/// A column is stored sparsely if at most one cell in so many is not zero.
pub(super) const SPARSE_ONE_IN: usize = 10;
const CELLS_PER_TASK: usize = 1 << 14;

/// The features as integer codes. Dense and sparse forms of one matrix give the same codes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Encoded {
    pub(super) columns: Vec<Column>,
    pub(super) nrows: usize,
}

/// How the values of a number column become codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// Each has its own.
    Exact,
    /// They are merged into at most so many bins.
    Bins(usize),
    /// The same, but a column that is mostly zeros gets bins in proportion to its other cells. That suits
    /// histograms, whose every bin costs time at every split. The bins of a long table come from a [`Survey`].
    BinsByShare(usize),
}

impl Coding {
    /// The most bins for a column that is not zero in a `count` of the `total` rows.
    fn most_bins(self, count: u64, total: u64) -> usize {
        match self {
            Self::Exact => usize::MAX,
            Self::Bins(most) => most,
            Self::BinsByShare(most) => {
                let by_share = (most * SPARSE_ONE_IN) as f64 * count as f64 / total as f64;
                (by_share.max(2.0 + 0.5 * (count as f64).sqrt()) as usize).min(most)
            }
        }
    }

    /// Where each bin starts among the `distinct` values and where the last ends, unless each value has its own.
    pub(super) fn bounds(
        self,
        distinct: &[f64],
        counts: &[u64],
        [n_stored, total]: [u64; 2],
    ) -> Option<Vec<usize>> {
        let max_bins = self.most_bins(n_stored, total);
        (distinct.len() > max_bins)
            .then(|| [bin_starts(distinct, counts, max_bins), vec![distinct.len()]].concat())
    }
}

impl Encoded {
    /// Rows without weight are ignored.
    pub fn new<T: Target>(
        data: &Samples<'_, T>,
        weights: &RowWeights,
        coding: Coding,
        context: &Context<'_>,
    ) -> Result<Self> {
        if let Coding::Bins(most) | Coding::BinsByShare(most) = coding {
            check::between("max_bins", most, 2, u16::MAX.into())?;
        }
        check::count("weights, one for each row", data.nrows(), weights.counts().len())?;
        if let Coding::BinsByShare(most) = coding
            && data.nrows() > Survey::sample_size(data.ncols(), most)
        {
            let are_categories: Vec<_> =
                data.kinds().iter().map(|kind| kind.is_category()).collect();
            let mut survey = Survey::new(&are_categories, most)?;
            survey.add(data.x(), weights.counts(), 0, context)?;
            let mut encoded = survey.bins();
            return encoded.append(data.x(), context).map(|()| encoded);
        }
        let encoder = Encoder { weights, kinds: data.kinds(), coding };
        let columns = with_matrix!(data.x(), x => encoder.columns(x, context))?;
        Ok(Self { columns, nrows: data.nrows() })
    }

    /// Fits a batch, encoding the features once for all learners that are `alike` in their `encoding`:
    /// the weights and the coding.
    pub fn share<L: Learner>(
        batch: Batch<'_, L>,
        alike: impl Fn(&L, &L) -> bool,
        encoding: impl Fn(&L) -> Result<(RowWeights, Coding)> + Sync,
        fit: impl Fn(&L, &Self) -> Result<L::Model> + Sync,
    ) {
        let (data, context) = (batch.data(), batch.context());
        let encode = |first: &L, _: &Batch<'_, L>| {
            data.check("trees", &super::abilities())?;
            let (weights, coding) = encoding(first)?;
            Self::new(data, &weights, coding, context)
        };
        batch.share(alike, encode, |group, shared| group.fit_each(|one| fit(one, &shared)));
    }
}

struct Encoder<'a> {
    weights: &'a RowWeights,
    kinds: &'a ColumnKinds,
    coding: Coding,
}

/// The cells of one column that are not zero, and room to sort them.
#[derive(Default)]
struct Cells {
    rows: Vec<u32>,
    values: Vec<f64>,
    /// Whether single precision holds every value, so that the sorted keys tell them all.
    is_single: bool,
    order: Vec<u64>,
    spare: Vec<u64>,
    distinct: Vec<f64>,
    counts: Vec<u64>,
    /// The index into `distinct` of each cell; past its end if the cell is missing.
    ranks: Vec<u32>,
}

impl Encoder<'_> {
    fn columns<F: Float>(&self, x: Matrix<'_, F>, context: &Context<'_>) -> Result<Vec<Column>> {
        let by_column = if let Matrix::Sparse(x) = x { Some(x.transpose()) } else { None };
        let counts = self.weights.counts();
        let encode = |cells: &mut Cells, column: usize| {
            context.check()?;
            cells.rows.clear();
            cells.values.clear();
            let mut keep = |row: usize, value: F| {
                if value != F::ZERO && counts[row] > 0 {
                    cells.rows.push(row as u32);
                    cells.values.push(value.to_f64());
                }
            };
            if let Matrix::Dense(x) = x {
                let mut block = [F::ZERO; 256];
                for start in (0..x.nrows()).step_by(block.len()) {
                    let rows = start..x.nrows().min(start + block.len());
                    x.copy_column(column, rows.clone(), &mut block[..rows.len()]);
                    rows.zip(block).for_each(|(row, value)| keep(row, value));
                }
            } else if let Some(by_column) = &by_column {
                let (rows, values) = sparse_row(by_column, column);
                rows.iter().zip(values).for_each(|(&row, &value)| keep(row, value));
            }
            Ok(self.column(cells, self.kinds.get(column).is_category()))
        };
        let columns = (0..x.ncols()).into_par_iter().with_min_len(CELLS_PER_TASK / x.nrows() + 1);
        columns.map_init(Cells::default, encode).collect()
    }

    fn column(&self, cells: &mut Cells, is_category: bool) -> Column {
        cells.sort();
        let mut zero = cells.rank(self.weights);
        let Cells { rows, distinct, counts, ranks, .. } = cells;
        let total = self.weights.total_count();
        let zeros =
            if distinct.get(zero as usize) == Some(&0.0) { counts[zero as usize] } else { 0 };
        let stored = [total - zeros, total];
        let bounds = if is_category { None } else { self.coding.bounds(distinct, counts, stored) };
        if let Some(bounds) = &bounds {
            let mut bin_of = vec![bounds.len() as u16 - 1; distinct.len() + 1];
            (0..).zip(bounds.windows(2)).for_each(|(bin, at)| bin_of[at[0]..at[1]].fill(bin));
            ranks
                .iter_mut()
                .chain([&mut zero])
                .for_each(|rank| *rank = bin_of[*rank as usize].into());
        }
        let column = Column::without_rows(distinct, bounds.as_deref(), is_category, total - zeros);
        let (nrows, codes) = (self.weights.counts().len(), ranks.iter().copied());
        let codes = match column.codes {
            _ if !is_category && rows.len() * SPARSE_ONE_IN <= nrows => {
                Codes::Sparse { rows: rows.clone(), codes: ranks.clone(), implied: zero }
            }
            Codes::Bytes(_) => {
                Codes::Bytes(spread(nrows, zero as u8, rows, codes.map(|code| code as u8)))
            }
            Codes::Halves(_) => {
                Codes::Halves(spread(nrows, zero as u16, rows, codes.map(|code| code as u16)))
            }
            _ => Codes::Words(spread(nrows, zero, rows, codes)),
        };
        Column { codes, ..column }
    }
}

fn spread<C: Copy>(nrows: usize, zero: C, rows: &[u32], codes: impl Iterator<Item = C>) -> Vec<C> {
    let mut all = vec![zero; nrows];
    rows.iter().zip(codes).for_each(|(&row, code)| all[row as usize] = code);
    all
}

impl Cells {
    /// Orders the cells that are not missing: by radix in single precision, then the ties exactly.
    fn sort(&mut self) {
        let values = &self.values;
        self.is_single = values.iter().all(|&value| value.is_nan() || value as f32 as f64 == value);
        let present = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
        self.order.clear();
        self.order.extend(present.map(|(at, &value)| entry(rough_key(value), at)));
        sort(&mut self.order, u32::MAX, &mut self.spare);
        if self.is_single {
            return;
        }
        for ties in self.order.chunk_by_mut(|&a, &b| key(a) == key(b)).filter(|run| run.len() > 1) {
            ties.sort_unstable_by(|&a, &b| values[position(a)].total_cmp(&values[position(b)]));
        }
    }

    /// Lists and counts the distinct values, ranks the cells, and returns the rank of zero.
    fn rank(&mut self, weights: &RowWeights) -> u32 {
        let Self { rows, values, is_single, order, distinct, counts, ranks, .. } = self;
        let row_counts = weights.counts();
        let all_once = weights.all_count_once();
        let count = |at: usize| if all_once { 1 } else { u64::from(row_counts[rows[at] as usize]) };
        let zeros = weights.total_count() - (0..rows.len()).map(count).sum::<u64>();
        distinct.clear();
        counts.clear();
        ranks.clear();
        ranks.resize(rows.len(), u32::MAX);
        let (negative, positive) = order.split_at(order.partition_point(|&e| key(e) < 1 << 31));
        let mut zero = 0;
        for (side, entries) in [negative, positive].into_iter().enumerate() {
            if side == 1 && zeros > 0 {
                zero = distinct.len() as u32;
                distinct.push(0.0);
                counts.push(zeros);
            }
            for &entry in entries {
                let at = position(entry);
                let value = if *is_single { rough_value(key(entry)) } else { values[at] };
                if distinct.last() != Some(&value) {
                    distinct.push(value);
                    counts.push(0);
                }
                counts[distinct.len() - 1] += count(at);
                ranks[at] = distinct.len() as u32 - 1;
            }
        }
        ranks.iter_mut().for_each(|rank| *rank = (*rank).min(distinct.len() as u32));
        zero
    }
}
