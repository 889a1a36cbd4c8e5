use super::*;

#[test]
fn the_size_of_an_outlier_does_not_matter_to_huber() {
    let x = noise(100, 3, 0);
    let fit = |size: f64| {
        let y = (x.column_sum() + noise(100, 1, 1) / 10.0)
            .map_with_location(|i, _, y| y + size * f64::from(i < 10));
        let model = HuberRegressor::new().alpha(0.0).fit(&x, y.as_slice()).unwrap();
        assert_eq!(model.warnings(), []);
        model.coefficients().clone()
    };
    assert_close(fit(1e12).as_slice(), fit(100.0).as_slice(), 1e-5);
    assert_close(fit(100.0).as_slice(), &[1.0; 3], 0.05);
}

/// Two numbers, and an indicator for each run of `size` rows.
fn with_levels(levels: usize, size: usize, seed: u64) -> DMatrix<f64> {
    noise(levels * size, 2, seed)
        .resize_horizontally(2 + levels, 0.0)
        .map_with_location(|i, j, cell| cell + f64::from(j == 2 + i / size))
}

// Where all rows of a level are outliers, half on each side, only the penalty pins its coefficient.
#[test]
fn huber_fits_are_stationary_where_the_loss_is_flat() {
    for (levels, size, seed) in [(8, 6, 0), (30, 4, 1), (100, 6, 2), (1100, 6, 3)] {
        let x = with_levels(levels, size, seed);
        let y =
            &x * noise(x.ncols(), 1, 7) + noise(x.nrows(), 1, 8 + seed).map(|u| (1.5 * u).tan());
        let (alpha, epsilon) = (1e-4, 1.35);
        let model = HuberRegressor::new().alpha(alpha).fit(&to_sparse(&x), y.as_slice()).unwrap();
        assert_eq!(model.warnings(), []);
        let errors = DMatrix::from_vec(x.nrows(), 1, model.predict(&x).unwrap()) - y;
        let clipped = |scale: f64| errors.map(|error| (error / scale).clamp(-epsilon, epsilon));
        let better = |scale: f64, _| scale * clipped(scale).norm() / (x.nrows() as f64).sqrt();
        let slopes = clipped((0..1000).fold(1.0, better)) * 2.0;
        let gradient = x.tr_mul(&slopes) + model.coefficients().transpose() * (2.0 * alpha);
        assert!(gradient.amax() < alpha / 50.0, "{levels}: {}", gradient.amax());
    }
}

#[test]
fn huber_converges_where_its_scale_falls_to_nothing() {
    let wild = |rows, seed| noise(rows, 1, seed).map(|u| (1.55 * u).tan());
    for seed in 0..10 {
        let (tall, wide) = (noise(100, 5, seed), noise(60, 90, seed).map(|u| f64::from(u > 0.85)));
        let nearly_exact = tall.column_sum() + wild(100, 50 + seed) * 1e-7;
        let noisy = wide.column_sum() + wild(60, 50 + seed);
        for (x, y, learner) in [
            (tall.clone(), nearly_exact, HuberRegressor::new()),
            (
                tall.clone(),
                tall.column_sum() + noise(100, 1, 99) * 1e-4,
                HuberRegressor::new().epsilon(1.0),
            ),
            (wide, noisy, HuberRegressor::new().alpha(1.0)),
        ] {
            assert_eq!(learner.fit(&x, y.as_slice()).unwrap().warnings(), [], "{seed}");
        }
    }
}

#[test]
fn reweighting_converges_on_large_sparse_rows_that_do_not_pin_the_coefficients() {
    for x in [with_levels(1100, 4, 0), mostly_zero(1500, 2000, 8)] {
        let y = noise(x.nrows(), 1, 1).map(|u| (1.5 * u).tan().abs() + 0.1);
        let (x, y) = (to_sparse(&x), y.as_slice());
        assert_eq!(PoissonRegressor::new().alpha(0.0).fit(&x, y).unwrap().warnings(), []);
        for learner in [HuberRegressor::new(), HuberRegressor::new().alpha(0.0)] {
            assert_eq!(learner.fit(&x, y).unwrap().warnings(), []);
        }
    }
}

#[test]
fn robust_fits_recover_a_line_that_most_rows_are_exactly_on() {
    let x = noise(60, 2, 2);
    for outliers in [0, 6] {
        let y = x
            .column_sum()
            .map_with_location(|i, _, y| TIMESTAMP + 1e6 * y + 1e8 * f64::from(i < outliers));
        for model in [HuberRegressor::new().fit(&x, &y), QuantileRegressor::new().fit(&x, &y)] {
            let model = model.unwrap();
            assert_eq!(model.warnings(), []);
            assert_close(model.coefficients().as_slice(), &[1e6; 2], 1e-6);
        }
    }
}

#[test]
fn the_share_of_rows_below_a_quantile_fit_is_the_quantile() {
    for x in [with_unit(noise(2000, 4, 3), 1e9), mostly_zero(2000, 30, 4)] {
        let y = noise(2000, 1, 4).map(|u| (4.0 * u).exp()) + x.column(0);
        for quantile in [0.01, 0.5, 0.95] {
            let model = QuantileRegressor::new()
                .quantile(quantile)
                .fit(&to_sparse(&x), y.as_slice())
                .unwrap();
            assert_eq!(model.warnings(), []);
            let predicted = model.predict(&x).unwrap();
            let below = |slack: f64| {
                (0..2000).filter(|&i| y[i] < predicted[i] + slack).count() as f64 / 2000.0
            };
            assert!(below(-1e-6) <= quantile && quantile <= below(1e-6));
        }
    }
}

#[test]
fn a_full_set_of_indicators_leaves_nothing_to_rounding() {
    let (x, y) = (with_levels(4, 11, 0), noise(44, 1, 1));
    let unseen_level = DMatrix::<f64>::zeros(1, 6);
    let for_unseen_level = |offset: f64| {
        let moved =
            |x: &DMatrix<f64>| x.map_with_location(|_, j, cell| cell + offset * f64::from(j == 0));
        let model = QuantileRegressor::new().fit(&moved(&x), y.as_slice()).unwrap();
        // The levels are equally common, so the shortest coefficients sum to 0.
        assert!(model.coefficients().columns(2, 4).sum().abs() < 1e-9);
        model.predict(&moved(&unseen_level)).unwrap()
    };
    assert_close(&for_unseen_level(TIMESTAMP), &for_unseen_level(0.0), 1e-5);
}

#[test]
fn unpenalised_fits_predict_an_unseen_level_alike_in_any_order_of_the_rows() {
    // The second column is the first in other units, rounded.
    let x = with_levels(4, 500, 0);
    let x = x.map_with_location(
        |i, j, cell| if j == 1 { (2.54e6 * x[(i, 0)]).round() / 1e6 } else { cell },
    );
    let (y, unseen_level) = (noise(2000, 1, 1) + x.column(2), DMatrix::<f64>::zeros(1, 6));
    let predictions = |step: usize| {
        let rows: Vec<usize> = (0..2000).map(|row| row * step % 2000).collect();
        let (x, y) = (x.select_rows(&rows), y.select_rows(&rows));
        let median = QuantileRegressor::new().fit(&x, y.as_slice()).unwrap();
        let classes: Vec<i32> =
            y.iter().map(|y| y.floor() as i32).map(|y| y.rem_euclid(2)).collect();
        let logistic = LogisticRegression::new().c(f64::INFINITY).fit(&x, &classes).unwrap();
        [
            median.predict(&unseen_level).unwrap()[0],
            logistic.predict_proba(&unseen_level).unwrap()[0],
        ]
    };
    for step in [7, 333, 1999] {
        assert_close(&predictions(step), &predictions(1), 1e-3);
    }
}

#[test]
fn an_unpenalised_logistic_fit_of_wide_rows_ignores_their_order() {
    let (rows, queries) = (Vec::from_iter((0..20).chain(0..3)), noise(10, 60, 1));
    let probabilities = |rows: &[usize]| {
        let x = noise(20, 60, 0).select_rows(rows);
        let y = Vec::from_iter(rows.iter().map(|row| row % 2));
        LogisticRegression::new()
            .c(f64::INFINITY)
            .fit(&x, &y)
            .unwrap()
            .predict_proba(&queries)
            .unwrap()
    };
    let reversed = Vec::from_iter(rows.iter().rev().copied());
    assert_close(probabilities(&reversed).as_slice(), probabilities(&rows).as_slice(), 1e-4);
}

#[test]
fn a_penalised_quantile_fit_has_exact_zeros() {
    let x = noise(200, 20, 5);
    let y = x.column(0) * 3.0 + noise(200, 1, 6);
    let model = QuantileRegressor::new().alpha(0.1).fit(&x, y.as_slice()).unwrap();
    assert!(model.coefficients()[0] > 2.0 && model.coefficients().columns(1, 19).amax() == 0.0);
}

#[test]
fn poisson_fits_are_stationary_for_every_shape() {
    for x in [with_unit(noise(300, 4, 0), 1e6), noise(30, 300, 1), mostly_zero(2500, 1200, 8)] {
        let rows = x.nrows();
        let y = noise(rows, 1, 2)
            .map_with_location(|i, _, u| (3.0 * u + 4.0 * x[(i, 1)]).exp().floor());
        let model = PoissonRegressor::new().alpha(0.01).fit(&to_sparse(&x), y.as_slice()).unwrap();
        assert_eq!(model.warnings(), []);
        let slopes = DMatrix::from_vec(rows, 1, model.predict(&x).unwrap()) - y;
        assert_stationary(&x, &slopes, model.coefficients(), 0.01 * rows as f64, 1e-6);
    }
}

#[test]
fn poisson_regression_names_a_negative_target() {
    let error = PoissonRegressor::new().fit(&dmatrix![0.0; 1.0], &[1.0, -2.0]).unwrap_err();
    assert_eq!(error.to_string(), "the target of row 1 is -2, but must be at least 0");
    assert!(PoissonRegressor::new().fit(&dmatrix![0.0; 1.0], &[0.0, 0.0]).is_err());
}

#[test]
fn a_poisson_mean_out_of_range_leaves_the_other_rows_alone() -> Result<()> {
    let model = PoissonRegressor::new().alpha(0.0).fit(&dmatrix![0.0; 1e-3], &[1.0, 5.0])?;
    let means = model.predict(&dmatrix![1e-3; 1.0])?;
    assert!((means[0] - 5.0).abs() < 1e-6 && means[1] == f64::MAX);
    Ok(())
}

#[test]
fn poisson_ends_at_the_optimum_from_the_start_that_a_sample_gives() -> Result<()> {
    let x =
        noise(20_000, 4, 0).map_with_location(|i, j, x| if j < 3 { x } else { f64::from(i < 5) });
    let y =
        (noise(20_000, 1, 1) + &x * DMatrix::from_element(4, 1, 1.0)).map(|log| log.exp().floor());
    let model = PoissonRegressor::new().alpha(0.0).fit(&x, y.as_slice())?;
    let slopes = DMatrix::from_vec(20_000, 1, model.predict(&x)?) - y;
    assert_stationary(&x, &slopes, model.coefficients(), 0.0, 1e-8);
    Ok(())
}
