//! Bins for a table that is seen a part at a time: a survey of all parts settles them, and then each is coded.

use ml_core::{Context, Features, Float, Matrix, Result, check, sparse_row, with_matrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Encoded;
use super::column::{Codes, Column};
use super::encode::{Coding, SPARSE_ONE_IN};
use super::marks::Marks;
use super::sketch::Sketch;

/// The cells that the samples of all columns may hold, unless that leaves each too few.
const SAMPLED_CELLS: usize = 1 << 21;
const SAMPLED_CELLS_PER_BIN: usize = 64;
/// The rows of a dense matrix that stay in the cache while a thread visits its columns.
const BLOCK: usize = 256;

/// What the bins of a table follow from. Surveys of its parts merge, in any order, to that of the whole.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Survey {
    max_bins: usize,
    total_count: u64,
    columns: Vec<Seen>,
}

/// The cells of a column that are not zero.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Seen {
    count: u64,
    values: Values,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Values {
    Numbers(Sketch),
    /// Whether each code occurs.
    Categories(Vec<bool>),
}

impl Survey {
    /// The most cells of a column that its bins are chosen from.
    pub(super) fn sample_size(ncols: usize, max_bins: usize) -> usize {
        let share = 1 << (SAMPLED_CELLS / ncols.max(1)).clamp(1 << 14, 1 << 17).ilog2();
        (SAMPLED_CELLS_PER_BIN * max_bins).next_power_of_two().max(share)
    }

    /// The survey of no rows.
    pub fn new(are_categories: &[bool], max_bins: usize) -> Result<Self> {
        check::between("max_bins", max_bins, 2, u16::MAX.into())?;
        let size = Self::sample_size(are_categories.len(), max_bins);
        let seen = |&is_category: &bool| match is_category {
            true => Seen { count: 0, values: Values::Categories(Vec::new()) },
            false => Seen { count: 0, values: Values::Numbers(Sketch::new(size)) },
        };
        Ok(Self { max_bins, total_count: 0, columns: are_categories.iter().map(seen).collect() })
    }

    /// Adds rows that each stand for their count, and have the numbers from `first` on in the whole table.
    pub fn add(
        &mut self,
        x: Features<'_>,
        counts: &[u32],
        first: u64,
        context: &Context<'_>,
    ) -> Result<()> {
        x.check_width(self.columns.len())?;
        self.total_count += counts.iter().map(|&count| u64::from(count)).sum::<u64>();
        let levels: Vec<u8> = (first..).take(x.nrows()).map(Sketch::level_of).collect();
        let visit = |seen: &mut Seen, rows: &[usize], values: &[f64]| {
            let stored =
                rows.iter().zip(values).filter(|&(&row, &value)| value != 0.0 && counts[row] > 0);
            for (&row, &value) in stored {
                seen.count += u64::from(counts[row]);
                match &mut seen.values {
                    _ if value.is_nan() => {}
                    Values::Numbers(sketch) => sketch.add(value, counts[row], levels[row]),
                    Values::Categories(codes) => mark(codes, value as usize),
                }
            }
        };
        with_matrix!(x, x => visit_columns(x, &mut self.columns, visit, context))
    }

    /// Adds the survey of other rows.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        check::count("columns in each part", self.columns.len(), other.columns.len())?;
        self.total_count += other.total_count;
        for (own, other) in self.columns.iter_mut().zip(other.columns) {
            own.count += other.count;
            match (&mut own.values, other.values) {
                (Values::Numbers(own), Values::Numbers(other)) => own.merge(other),
                (Values::Categories(own), Values::Categories(other)) => {
                    (0..other.len()).filter(|&code| other[code]).for_each(|code| mark(own, code));
                }
                _ => check::saved(false, "the parts disagree on which columns are categories")?,
            }
        }
        Ok(())
    }

    /// The bins, as an encoding of no rows.
    pub fn bins(self) -> Encoded {
        let (coding, total) = (Coding::BinsByShare(self.max_bins), self.total_count);
        let column = |Seen { count, values }: Seen| {
            let is_category = matches!(values, Values::Categories(_));
            let mut counted = match values {
                Values::Numbers(sketch) => sketch.counts(),
                Values::Categories(codes) => (0..codes.len())
                    .filter(|&code| codes[code])
                    .map(|code| (code as f64, 1))
                    .collect(),
            };
            if count < total {
                counted.insert(counted.partition_point(|own| own.0 < 0.0), (0.0, total - count));
            }
            let (distinct, counts): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
            let bounds = coding.bounds(&distinct, &counts, [count, total]).filter(|_| !is_category);
            let mut column = Column::without_rows(&distinct, bounds.as_deref(), is_category, count);
            if !is_category && count * SPARSE_ONE_IN as u64 <= total {
                let implied = Coder::marks(&column).rank_of(0.0, 0);
                column.codes = Codes::Sparse { rows: Vec::new(), codes: Vec::new(), implied };
            }
            column
        };
        Encoded { columns: self.columns.into_par_iter().map(column).collect(), nrows: 0 }
    }
}

fn mark(codes: &mut Vec<bool>, code: usize) {
    if codes.len() <= code {
        codes.resize(code + 1, false);
    }
    codes[code] = true;
}

/// Gives `visit` each column's state with some of its rows and their values, in order. Zeros may be left out.
fn visit_columns<F: Float, S: Send>(
    x: Matrix<'_, F>,
    states: &mut [S],
    visit: impl Fn(&mut S, &[usize], &[f64]) + Sync,
    context: &Context<'_>,
) -> Result<()> {
    let by_column = if let Matrix::Sparse(x) = x { Some(x.transpose()) } else { None };
    let width = states.len().div_ceil(rayon::current_num_threads()).clamp(1, 32);
    states.par_chunks_mut(width).enumerate().try_for_each(|(strip, states)| {
        let (mut rows, mut values) = (Vec::new(), Vec::new());
        if let Matrix::Dense(x) = x {
            for start in (0..x.nrows()).step_by(BLOCK) {
                context.check()?;
                let block = start..x.nrows().min(start + BLOCK);
                values.resize(block.len(), 0.0);
                rows.splice(.., block.clone());
                for (column, state) in (strip * width..).zip(&mut *states) {
                    x.copy_column(column, block.clone(), &mut values);
                    visit(state, &rows, &values);
                }
            }
        } else if let Some(by_column) = &by_column {
            for (column, state) in (strip * width..).zip(states) {
                let (rows, stored) = sparse_row(by_column, column);
                values.splice(.., stored.iter().map(|value| value.to_f64()));
                visit(state, rows, &values);
            }
        }
        context.check()
    })
}

/// Gives values the codes that send them where a tree's questions would.
struct Coder<'a> {
    column: &'a mut Column,
    marks: Marks,
}

impl Coder<'_> {
    /// The thresholds between the codes.
    fn marks(column: &Column) -> Marks {
        Marks::new((1..column.missing()).map(|next| column.threshold(next - 1, next)).collect())
    }

    fn codes(&self, values: &[f64], codes: &mut [u32]) {
        let (lows, missing) = (&self.column.lows, self.column.missing());
        self.marks.rank(values, missing, codes);
        if self.column.is_category {
            let cells = codes.iter_mut().zip(values);
            let unknown = cells.filter(|(code, value)| lows.get(**code as usize) != Some(value));
            unknown.for_each(|(code, _)| *code = missing);
        }
    }

    fn write(&mut self, first: usize, rows: &[usize], values: &[f64]) {
        let mut codes = [0; BLOCK];
        for (rows, values) in rows.chunks(BLOCK).zip(values.chunks(BLOCK)) {
            self.codes(values, &mut codes[..rows.len()]);
            let cells = rows.iter().map(|row| first + row).zip(codes.iter().copied());
            match &mut self.column.codes {
                Codes::Bytes(codes) => cells.for_each(|(row, code)| codes[row] = code as u8),
                Codes::Halves(codes) => cells.for_each(|(row, code)| codes[row] = code as u16),
                Codes::Words(codes) => cells.for_each(|(row, code)| codes[row] = code),
                Codes::Sparse { rows, codes, implied } => {
                    for (row, code) in cells.filter(|cell| cell.1 != *implied) {
                        rows.push(row as u32);
                        codes.push(code);
                    }
                }
            }
        }
    }
}

impl Encoded {
    /// Adds rows in the bins that there are. A category without a bin counts as missing.
    pub fn append(&mut self, x: Features<'_>, context: &Context<'_>) -> Result<()> {
        x.check_width(self.columns.len())?;
        let first = self.nrows;
        self.nrows += x.nrows();
        check::limit("the number of rows", self.nrows, i32::MAX as usize)?;
        let mut coders = Vec::with_capacity(self.columns.len());
        for column in &mut self.columns {
            let coder = Coder { marks: Coder::marks(column), column };
            let mut zero = 0;
            coder.codes(&[0.0], std::slice::from_mut(&mut zero));
            match &mut coder.column.codes {
                Codes::Bytes(codes) => codes.resize(self.nrows, zero as u8),
                Codes::Halves(codes) => codes.resize(self.nrows, zero as u16),
                Codes::Words(codes) => codes.resize(self.nrows, zero),
                Codes::Sparse { .. } => {}
            }
            coders.push(coder);
        }
        with_matrix!(x, x => visit_columns(x, &mut coders, |own, rows, values| own.write(first, rows, values), context))
    }
}
