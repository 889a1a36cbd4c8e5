//! From a table to its dense or sparse features.

use std::borrow::Cow;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::rowwise::side_by_side;
use ml_core::sparse::csr_matrix;
use ml_core::{OwnedFeatures, Result, check};
use rayon::prelude::*;

use super::field::texts;
use super::{Field, Schema};
use crate::table::SPARSE_PREFIX;
use crate::{Column, Table};

/// Below this many cells, handing work to other threads costs more than it saves.
const CELLS_PER_TASK: usize = 1 << 13;
/// 32 GiB. A small sparse file could otherwise ask for any amount.
const MOST_DENSE_CELLS: usize = u32::MAX as usize;

/// A table as a feature matrix.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Encoded {
    /// The [features](Schema::feature_names), with NaN where a cell is missing.
    pub x: OwnedFeatures,
    /// The columns that had categories unknown to the schema, and in how many cells. These are NaN too.
    pub unseen: Vec<(String, usize)>,
}

fn column_of<'a>(field: &Field, table: &'a Table) -> Result<Cow<'a, Column>> {
    let name = field.name();
    if table.omits_zeros && name.starts_with(SPARSE_PREFIX) && table.find(name).is_none() {
        return Column::from_sparse(name, table.nrows(), Vec::new()).map(Cow::Owned);
    }
    table.column(name).map(Cow::Borrowed)
}

impl Schema {
    /// The table's features. Other columns and the order of columns do not matter.
    pub fn encode(&self, table: &Table) -> Result<Encoded> {
        self.check_index_base(table)?;
        let is_blanked = self.missing.words.iter().all(|word| table.missing.words.contains(word));
        let columns = self.fields.iter().map(|field| match column_of(field, table)? {
            column if is_blanked => Ok(column),
            column => column.with_missing(&self.missing).map(Cow::Owned),
        });
        let (columns, rows) = (columns.collect::<Result<Vec<_>>>()?, table.nrows());
        let (x, unseen) =
            if self.sparse { self.sparse(&columns, rows)? } else { self.dense(&columns, rows)? };
        let fields = self.fields[..self.n_singles()].iter().chain(self.worded().map(|pair| pair.0));
        let counts = fields.zip(unseen).filter(|pair| pair.1 > 0);
        Ok(Encoded {
            x,
            unseen: counts.map(|(field, count)| (field.name().to_owned(), count)).collect(),
        })
    }

    /// A function that sets a slice of zeros to a feature that is no term, and counts the unseen cells.
    fn reader(
        &self,
        columns: &[Cow<'_, Column>],
    ) -> impl Fn(usize, &mut [f64]) -> Result<usize> + Sync {
        let (singles, worded) = (self.n_singles(), self.word_fields());
        move |feature, out| match feature.checked_sub(singles).map(|place| worded[place]) {
            None => self.fields[feature].read(&columns[feature], out),
            Some(field) => Ok(self.fields[field].read_words(&columns[field], out)),
        }
    }

    fn dense(
        &self,
        columns: &[Cow<'_, Column>],
        rows: usize,
    ) -> Result<(OwnedFeatures, Vec<usize>)> {
        let (width, read) = (self.n_features(), self.reader(columns));
        check::limit("the number of dense cells", rows.saturating_mul(width), MOST_DENSE_CELLS)?;
        let mut cells = on_huge_pages(vec![0.0; rows * width]);
        let fill = |(j, out): (usize, &mut [f64])| read(j, out);
        let height = rows.max(1);
        let tasks = cells
            .par_chunks_mut(height)
            .with_min_len(CELLS_PER_TASK.div_ceil(height))
            .with_max_len(1);
        let unseen: Vec<Result<_>> = tasks.enumerate().map(fill).collect();
        let unseen = unseen.into_iter().collect::<Result<_>>()?;
        Ok((DMatrix::from_vec(rows, width, cells).into(), unseen))
    }

    fn sparse(
        &self,
        columns: &[Cow<'_, Column>],
        rows: usize,
    ) -> Result<(OwnedFeatures, Vec<usize>)> {
        let (singles, read) = (self.n_singles() + self.worded().count(), self.reader(columns));
        let stored = |index: usize| {
            if let Some(stored) =
                self.fields.get(index).and_then(|field| field.stored(&columns[index]))
            {
                return Ok((stored.into(), 0));
            }
            let mut values = vec![0.0; rows];
            let unseen = read(index, &mut values)?;
            Ok((values.into_iter().enumerate().filter(|cell| cell.1 != 0.0).collect(), unseen))
        };
        let tasks = (0..singles).into_par_iter().with_min_len(CELLS_PER_TASK.div_ceil(rows.max(1)));
        let stored: Vec<Result<_>> = tasks.map(stored).collect();
        let (stored, unseen): (Vec<_>, Vec<_>) = stored.into_iter().collect::<Result<_>>()?;
        let mut parts: Vec<_> = (singles > 0).then(|| by_rows(&stored, rows)).into_iter().collect();
        for (index, terms) in self.vocabularies() {
            parts.push(terms.transform(&texts(&columns[index]))?);
        }
        let x = match parts.len() {
            1 => parts.swap_remove(0).into(),
            _ => side_by_side(&parts.iter().map(Into::into).collect::<Vec<_>>())?,
        };
        Ok((x, unseen))
    }
}

/// The matrix whose `columns` store these rows and values.
fn by_rows(columns: &[Cow<'_, [(usize, f64)]>], rows: usize) -> CsrMatrix<f64> {
    let mut offsets = vec![0; rows + 1];
    columns.iter().flat_map(|cells| cells.iter()).for_each(|&(row, _)| offsets[row + 1] += 1);
    (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
    let (mut indices, mut values) = (vec![0; offsets[rows]], vec![0.0; offsets[rows]]);
    let mut next = offsets.clone();
    for (column, cells) in columns.iter().enumerate() {
        for &(row, value) in cells.iter() {
            (indices[next[row]], values[next[row]]) = (column, value);
            next[row] += 1;
        }
    }
    csr_matrix((rows, columns.len()), offsets, indices, values).expect("each row's columns ascend")
}
