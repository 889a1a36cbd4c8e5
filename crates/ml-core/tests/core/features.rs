use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::prelude::*;
use ml_core::statistics::{Moments, quantile};
use ml_core::{Matrix, parallel};
use ml_testkit::{assert_close, config, strategies, to_sparse, with_threads};
use proptest::prelude::*;

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn slices_and_copies_agree_with_indexing(
        cells in strategies::matrix(200..=200, 1..=1),
        (rows, columns) in (0..6_usize, 0..6_usize),
        (row_stride, column_stride) in (0..7_usize, 0..7_usize),
    ) {
        let view = nalgebra::DMatrixView::from_slice_with_strides(
            cells.as_slice(), rows, columns, row_stride, column_stride,
        );
        let features = Features::from(&view);
        let Features::F64(Matrix::Dense(dense)) = features else { panic!("the form changed") };
        // By index, because nalgebra's iterators go astray on a stride of 0.
        let by_columns = DMatrix::from_fn(rows, columns, |i, j| view[(i, j)]);
        let by_rows = by_columns.transpose();
        prop_assert_eq!(&features.to_dense(), &by_columns);
        prop_assert!(dense.as_column_major().is_none_or(|all| all == by_columns.as_slice()));
        prop_assert!(dense.as_row_major().is_none_or(|all| all == by_rows.as_slice()));
        for row in 0..rows {
            prop_assert!(dense.row_slice(row).is_none_or(|cells| cells.iter().eq(&by_columns.row(row))));
        }
        for j in 0..columns {
            prop_assert!(dense.column_slice(j).is_none_or(|cells| cells.iter().eq(&by_columns.column(j))));
        }
        prop_assert!(dense.row_slice(rows).is_none() && dense.column_slice(columns).is_none());
        let mut copy = vec![0.0; rows * columns];
        features.copy_rows(0..rows, &mut copy);
        prop_assert_eq!(&copy[..], by_rows.as_slice());
    }

    #[test]
    fn sparse_and_dense_forms_agree(x in strategies::tied_matrix(2..=80, 1..=4)) {
        let sparse = to_sparse(&x);
        let rows = [x.nrows() - 1, 0, 0];
        let expected = Moments::of_columns((&x).into(), None)?;
        for form in [Features::from(&x), Features::from(&sparse)] {
            prop_assert_eq!(form.select_rows(&rows).to_dense(), x.select_rows(&rows));
            let mut copy = vec![9.0; (x.nrows() - 1) * x.ncols()];
            form.copy_rows(1..x.nrows(), &mut copy);
            prop_assert_eq!(DMatrix::from_row_slice(x.nrows() - 1, x.ncols(), &copy), x.clone().remove_row(0));
            for (j, (found, expected)) in Moments::of_columns(form, None)?.iter().zip(&expected).enumerate() {
                assert_close(&[found.mean, found.deviation], &[expected.mean, expected.deviation], 1e-12);
                assert_close(&[found.deviation.powi(2)], &[x.column(j).variance()], 1e-12);
            }
        }
    }
}

#[test]
fn the_first_bad_cell_by_rows_is_named() {
    let mut x = DMatrix::zeros(100_000, 3);
    (x[(90_000, 0)], x[(70_000, 2)]) = (f64::INFINITY, f64::NAN);
    let x = Features::from(&x);
    assert_eq!(x.check_finite(), Err(Error::MissingValue { row: 70_000, column: 2 }));
    assert!(matches!(
        x.check_finite_or_missing(),
        Err(Error::Feature { row: 90_000, column: 0, .. })
    ));
}

#[test]
fn chunked_sums_have_the_same_bits_on_any_pool() {
    let term = |index: usize| (index as f64).sin();
    let sum = || parallel::reduce_chunks(100_000, 37, |r| r.map(term).sum::<f64>(), |a, b| a + b);
    assert_eq!(with_threads(1, sum).to_bits(), with_threads(5, sum).to_bits());
}

#[test]
fn tasks_stop_at_the_first_error_on_any_pool() {
    for threads in [1, 5] {
        let begun = AtomicUsize::new(0);
        let task = |index: usize| {
            begun.fetch_add(1, Ordering::Relaxed);
            ml_core::check::limit("the index", index, 6)
        };
        let error = with_threads(threads, || parallel::try_map(10_000, task)).unwrap_err();
        assert_eq!(error.to_string(), task(7).unwrap_err().to_string());
        // Other threads may each have worked their way down from the far end.
        assert!(begun.into_inner() <= if threads == 1 { 9 } else { 500 });
    }
}

#[test]
fn moments_survive_offsets_and_extreme_scales() {
    let shifted = Moments::of_slice(&[0.0, 1.0, 2.0, 3.0].map(|x| x + 1.7e9), None);
    assert_eq!(shifted.deviation, 1.25_f64.sqrt());
    for scale in [1e-300, 1e300] {
        assert_close(
            &[Moments::of_slice(&[scale, 3.0 * scale], None).deviation / scale],
            &[1.0],
            1e-15,
        );
    }
    let constant = Moments::of_slice(&[0.1; 10], None);
    assert_eq!((constant.mean, constant.deviation), (0.1, 0.0));
}

#[test]
fn weighted_medians_equal_those_of_copies() {
    assert_eq!(quantile(&mut [(4.0, 3.0), (1.0, 1.0), (2.0, 2.0), (3.0, 0.0)], 0.5), Some(3.0));
    assert_eq!(quantile(&mut [(4.0, 1.0), (f64::NAN, 9.0), (2.0, 2.0)], 0.5), Some(2.0));
    assert_eq!(quantile(&mut [(f64::NAN, 1.0)], 0.5), None);
}

#[test]
fn moments_within_groups_are_those_of_each_column_alone() -> Result<()> {
    let (rows, columns) = (30_000, 7);
    let noise = |i: usize| (ml_core::random::task_seed(0, i as u64) % 1000) as f64 / 500.0 - 1.0;
    let x = DMatrix::from_fn(rows, columns, |i, j| match j {
        0 => 0.1,
        1 => 1.7e9 + noise(i),
        2 => 1e250 * noise(i),
        3 => 1e-250 * noise(i).max(0.0),
        4 if i < 3 => 1e12,
        5 if i % 3 == 0 || i < 9 => f64::NAN,
        6 => f64::from(i == 100),
        _ => noise(i),
    });
    let weights: Vec<f64> = (0..rows).map(|i| if i < 3 { 1e-30 } else { (i % 4) as f64 }).collect();
    let groups: Vec<usize> = (0..rows).map(|i| i % 3).collect();
    let (by_rows, sparse) = (x.transpose(), to_sparse(&x));
    for form in [(&x).into(), Features::row_major(by_rows.as_slice(), columns)?, (&sparse).into()] {
        let found = Moments::of_columns_in_groups(form, Some(&weights), Some(&groups), 3)?;
        for (at, found) in found.iter().enumerate() {
            let own = (at / columns..rows).step_by(3).rev();
            let plain = Moments::of(own.map(|i| (x[(i, at % columns)], weights[i])));
            let room = 1e-9 * plain.deviation;
            assert!(
                (found.mean - plain.mean).abs() <= room + 2e-16 * plain.mean.abs(),
                "{found:?} {plain:?}"
            );
            assert!((found.deviation - plain.deviation).abs() <= room, "{found:?} {plain:?}");
        }
    }
    Ok(())
}

#[test]
fn the_columns_of_many_adjacent_rows_come_whole_and_in_order() -> Result<()> {
    let cells: Vec<f64> = (0..20_001 * 37).map(f64::from).collect();
    let is_right = |j: usize, pairs: &mut [(f64, f64)]| {
        (j, pairs.iter().map(|pair| pair.0).eq(cells[j..].iter().step_by(37).copied()))
    };
    let found = ml_core::statistics::map_columns(Features::row_major(&cells, 37)?, None, is_right);
    assert!(found.into_iter().eq((0..37).map(|j| (j, true))));
    Ok(())
}
