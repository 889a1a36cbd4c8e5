//! proptest strategies for matrices and weights. For features with a target, see
//! [`Problem`](crate::Problem).

use std::ops::RangeInclusive;

use ml_core::nalgebra::DMatrix;
use proptest::collection::vec;
use proptest::prelude::*;

/// Matrices of the given sizes whose cells come from `cell`.
pub fn matrix_of(
    cell: impl Strategy<Value = f64> + Clone,
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
) -> impl Strategy<Value = DMatrix<f64>> {
    (rows, columns).prop_flat_map(move |(rows, columns)| {
        vec(cell.clone(), rows * columns)
            .prop_map(move |cells| DMatrix::from_vec(rows, columns, cells))
    })
}

/// Matrices with cells between −10 and 10.
pub fn matrix(
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
) -> impl Strategy<Value = DMatrix<f64>> {
    matrix_of(-10.0..10.0, rows, columns)
}

/// Matrices of the whole numbers −2 to 2, and so full of zeros, ties and duplicate rows.
pub fn tied_matrix(
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
) -> impl Strategy<Value = DMatrix<f64>> {
    matrix_of((-2..=2).prop_map(f64::from), rows, columns)
}

/// Matrices whose rank is at most `rank`.
pub fn low_rank_matrix(
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
    rank: usize,
) -> impl Strategy<Value = DMatrix<f64>> {
    (matrix(rows, rank..=rank), matrix(rank..=rank, columns)).prop_map(|(left, right)| left * right)
}

/// `rows` whole weights from 0 to 3, of which at least one is above 0.
pub fn weights(rows: usize) -> impl Strategy<Value = Vec<f64>> {
    vec((0..=3).prop_map(f64::from), rows)
        .prop_filter("some row needs weight", |weights| weights.iter().any(|&weight| weight > 0.0))
}
