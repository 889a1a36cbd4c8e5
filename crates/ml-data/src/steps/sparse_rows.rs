//! Transformations of rows that store no more cells than they are given.

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::rowwise::{self, Cells};
use ml_core::{Error, Features, Float, Matrix, OwnedFeatures, Result, sparse_row, with_matrix};
use rayon::prelude::*;

const ROWS_PER_TASK: usize = 256;

/// [`rowwise::apply`] for a `map` that adds no cells, so that sparse rows are written straight into place.
pub(super) fn apply(
    x: Features<'_>,
    width: usize,
    output_width: usize,
    map: impl Fn(&[(usize, f64)], &mut Cells) + Sync,
) -> Result<OwnedFeatures> {
    with_matrix!(x, matrix => match matrix {
        Matrix::Dense(_) => rowwise::apply(x, width, output_width, map),
        Matrix::Sparse(rows) => {
            x.check_width(width)?;
            x.check_finite_or_missing()?;
            sparse(rows, output_width, &map).map(OwnedFeatures::from)
        }
    })
}

fn sparse<F: Float>(
    x: &CsrMatrix<F>,
    width: usize,
    map: &(impl Fn(&[(usize, f64)], &mut Cells) + Sync),
) -> Result<CsrMatrix<F>> {
    let (starts, mut offsets) = (x.row_offsets(), vec![0; x.nrows() + 1]);
    let mut columns = on_huge_pages(vec![0; x.nnz()]);
    let mut values = on_huge_pages(vec![F::ZERO; x.nnz()]);
    // Each task has the room that its rows take in `x`.
    let (mut rest, mut tasks) = ((&mut columns[..], &mut values[..]), Vec::new());
    for (first, ends) in (0..).step_by(ROWS_PER_TASK).zip(offsets[1..].chunks_mut(ROWS_PER_TASK)) {
        let room = starts[first + ends.len()] - starts[first];
        let (columns, values) = (rest.0.split_at_mut(room), rest.1.split_at_mut(room));
        tasks.push((first, ends, columns.0, values.0));
        rest = (columns.1, values.1);
    }
    let bounded = tasks.into_par_iter().all(|(first, ends, columns, values)| {
        let (mut input, mut output, mut used) = (Cells::new(), Cells::new(), 0);
        for (row, end) in (first..).zip(ends) {
            let stored = sparse_row(x, row);
            input.clear();
            input.extend(stored.0.iter().zip(stored.1).map(|(&j, cell)| (j, cell.to_f64())));
            output.clear();
            map(&input, &mut output);
            for &(column, value) in output.iter().filter(|cell| cell.1 != 0.0) {
                (columns[used], values[used]) = (column, F::from_f64(value));
                used += 1;
            }
            *end = used;
        }
        values[..used].iter().fold(true, |bounded, cell| bounded & !cell.to_f64().is_infinite())
    });
    if !bounded {
        return Err(Error::overflow());
    }
    let mut len = 0;
    for (first, ends) in (0..).step_by(ROWS_PER_TASK).zip(offsets[1..].chunks_mut(ROWS_PER_TASK)) {
        let used = starts[first]..starts[first] + ends[ends.len() - 1];
        if used.start > len {
            columns.copy_within(used.clone(), len);
            values.copy_within(used.clone(), len);
        }
        ends.iter_mut().for_each(|end| *end += len);
        len += used.len();
    }
    columns.truncate(len);
    columns.shrink_to_fit();
    values.truncate(len);
    values.shrink_to_fit();
    Ok(CsrMatrix::try_from_csr_data(x.nrows(), width, offsets, columns, values)
        .expect("each row's columns are distinct and sorted"))
}
