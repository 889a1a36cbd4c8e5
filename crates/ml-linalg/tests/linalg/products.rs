use ml_linalg::{Covariance, Design, View, multiply, self_product};

use super::*;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn products_match_the_plain_ones(m in 0..1200_usize, k in 0..40_usize, n in 0..700_usize) {
        let (a, b) = (noise(m, k, 1), noise(n, k, 2));
        let expected = &a * b.transpose();
        assert_close(&multiply(&a, View::from(&b).transpose()), &expected, 1e-14);
        assert_close(&multiply(&a.clone().cast::<f32>(), &b.transpose().cast()).cast(), &expected, 1e-5);
        assert_close(&self_product(&a), &(a.transpose() * &a), 1e-14);
    }

    #[test]
    fn every_layout_gives_the_same_design(n in 1..3000_usize, d in 1..60_usize, zeros in 0.0..1.0) {
        let mut x = noise(n, d, 1).map(|cell| if cell.abs() < zeros { 0.0 } else { cell });
        x.set_column(d / 2, &noise(n, 1, 2).column(0).map(|cell| if cell > -0.8 { 5.0 + cell } else { 0.0 }));
        let (y, weights) = (noise(n, 2, 3), noise(n, 1, 4).map(|cell| (cell + 0.8).max(0.0)));
        let (by_rows, sparse) = (x.transpose(), CsrMatrix::from(&x));
        let by_rows = Features::row_major(by_rows.as_slice(), d).unwrap();
        for features in [(&x).into(), by_rows, (&sparse).into()] {
            let design = Design::centered(features, Some(weights.as_slice())).with_extra(&y);
            let plain = DMatrix::from_fn(n, d + 3, |i, j| weights[i].sqrt() * match j {
                0 => 1.0,
                j if j <= d => x[(i, j - 1)] - design.origin()[j - 1],
                j => y[(i, j - d - 1)],
            });
            let expected = plain.transpose() * &plain;
            assert_close(&design.gram(Some(weights.as_slice())), &expected, 1e-13);
            let r = design.triangular_factor(Some(weights.as_slice())).unwrap();
            assert_close(&(r.transpose() * r), &expected, 1e-12);
        }
    }
}

#[test]
fn a_few_full_columns_among_many_indicators_give_the_plain_products() {
    for every in [17, 300] {
        let (cells, y) = (noise(700, 200, 1), noise(700, 1, 2));
        let x = DMatrix::from_fn(700, 200, |i, j| match j % every {
            5 if i % 97 > 0 => 3.0 + cells[(i, j)],
            _ => f64::from(cells[(i, j)] > 0.95),
        });
        let (sparse, weights) = (CsrMatrix::from(&x), y.map(f64::abs));
        let gram = |design: Design<'_>| design.with_extra(&y).gram(Some(weights.as_slice()));
        let design = Design::centered((&sparse).into(), None);
        assert_close(&gram(design.clone()), &gram(design.of_rows((&x).into())), 1e-13);
    }
}

#[test]
fn covariance_is_exact_at_a_large_offset() {
    let x = dmatrix![0.0, 1.0, 0.1; 1.0, 3.0, 0.1; 2.0, 2.0, 0.1; 3.0, 4.0, 0.1].add_scalar(1.7e9);
    let covariance = Covariance::new((&x).into(), None).unwrap();
    assert_eq!(covariance.matrix, dmatrix![1.25, 1.0, 0.0; 1.0, 1.25, 0.0; 0.0, 0.0, 0.0]);
    assert_eq!(covariance.mean[0], 1.7e9 + 1.5);
}

#[test]
fn covariance_names_a_missing_cell() {
    let error = Covariance::new((&dmatrix![1.0; f64::NAN]).into(), None).unwrap_err();
    assert_eq!(error, Error::MissingValue { row: 1, column: 0 });
}

#[test]
fn threads_change_no_bit() {
    let x = noise(9000, 70, 0);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let design = Design::centered((&x).into(), None);
        pool.install(|| {
            (design.gram(None), design.triangular_factor(None), multiply(&x, &noise(70, 30, 1)))
        })
    };
    assert!(on(1) == on(3));
}

#[test]
fn stored_rows_and_columns_give_the_plain_products() {
    use ml_linalg::{Design, Rows};
    // Small whole numbers make every order of rounding exact.
    for every in [1, 9] {
        let x =
            DMatrix::from_fn(70, 45, |i, j| f64::from((i + j) % every == 0) * (i * j % 7) as f64);
        let (right, left) = (x.row(3).transpose().add_scalar(1.0), x.column(2).add_scalar(-2.0));
        let sparse = CsrMatrix::from(&x);
        for form in [Features::from(&x), (&sparse).into()] {
            let design = Design::shifted(form, vec![0.0; 45]);
            let (rows, columns) = (Rows::new(&design), Rows::transposed(&design));
            assert_eq!(rows.products(right.as_slice()), (&x * &right).as_slice());
            assert_eq!(columns.combination(right.as_slice()), (&x * &right).as_slice());
            assert_eq!(rows.combination(left.as_slice()), x.tr_mul(&left).as_slice());
            assert_eq!(columns.products(left.as_slice()), x.tr_mul(&left).as_slice());
            let (weighted, mut sums) = (x.column(3).component_mul(&left), vec![1.0; 70]);
            assert_eq!(
                columns.weighted_dot(3, left.as_slice(), left.as_slice()),
                weighted.dot(&left)
            );
            columns.add_weighted_to(3, 2.0, left.as_slice(), &mut sums);
            assert_eq!(sums, (weighted * 2.0).add_scalar(1.0).as_slice());
        }
    }
}

#[test]
fn a_deep_product_matches_the_plain_one() {
    let (a, b) = (noise(20_000, 30, 1), noise(20_000, 20, 2));
    assert_close(&multiply(View::from(&a).transpose(), &b), &a.tr_mul(&b), 1e-13);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn passes_and_predictions_agree_in_every_layout(
        n in 1..700_usize,
        d in 1..40_usize,
        outputs in prop_oneof![Just(1), 2..45_usize],
    ) {
        let x = noise(n, d, 1).map_with_location(|_, j, own| if j == 1 { own + 9.0 } else { own.max(0.0) });
        let (by_rows, sparse, parameters) = (x.transpose(), CsrMatrix::from(&x), noise(outputs, d + 1, 2));
        for form in [(&x).into(), Features::row_major(by_rows.as_slice(), d)?, (&sparse).into()] {
            let design = Design::centered(form, None);
            let whole = DMatrix::from_fn(n, d + 1, |i, j| if j == 0 { 1.0 } else { x[(i, j - 1)] - design.origin()[j - 1] });
            prop_assert_eq!(&design.to_matrix(None), &whole);
            let scores = &whole * parameters.transpose();
            let (loss, gradient) = design.loss_and_gradient(&parameters, |_, own| ml_linalg::dot(own, own));
            prop_assert!((loss / scores.norm_squared() - 1.0).abs() < 1e-12);
            assert_close(&gradient, &scores.tr_mul(&whole), 1e-12);

            let predictor = ml_linalg::LinearPredictor::from_parameters(&design, &parameters)?;
            let (all, alone) = (predictor.apply(form)?, predictor.apply((&x.rows(n - 1, 1)).into())?);
            assert_close(&all, &scores, 1e-12);
            prop_assert_eq!(all.rows(n - 1, 1), alone);
        }
    }
}

#[test]
fn a_gram_matrix_gives_the_factor_of_exactly_dependent_columns_only() {
    let (cells, weights) = (noise(500, 9, 1), noise(500, 1, 2).map(f64::abs));
    // Two full sets of indicators, a constant, and a sum but for its `rest`.
    let with_rest = |rest: f64| {
        cells.map_with_location(|i, j, cell| match j {
            0..=2 => f64::from(i % 3 == j),
            4 => 7.0,
            5 | 6 => f64::from(i % 2 + 5 == j),
            7 => cells[(i, 3)] + 2.0 * f64::from(i % 2 == 0) + rest * cell,
            _ => cell,
        })
    };
    let factor = |x: &DMatrix<f64>| {
        let (design, weights) = (Design::centered(x.into(), None), Some(weights.as_slice()));
        let gram = design.gram(weights);
        design.factor_of_gram(&gram, weights).map(|r| (r, gram))
    };
    let (r, gram) = factor(&with_rest(0.0)).unwrap();
    assert_eq!(r, r.upper_triangle());
    assert_eq!(Vec::from_iter((0..10).filter(|&j| r[(j, j)] == 0.0)), [3, 5, 7, 8]);
    assert_close(&(r.transpose() * r), &gram, 1e-14);
    assert!([3e-13, 1e-10, 1e-7, 1e-4].iter().all(|&rest| factor(&with_rest(rest)).is_none()));
    assert!(
        factor(&with_rest(0.0).map_with_location(|_, j, own| if j == 8 {
            own * 1e-170
        } else {
            own
        }))
        .is_none()
    );
}
