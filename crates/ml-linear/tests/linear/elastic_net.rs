use super::*;

/// Panics unless 0 is a subgradient. `slopes` holds the derivative of the loss by each row's score.
#[track_caller]
fn assert_optimal(
    x: &DMatrix<f64>,
    slopes: &DMatrix<f64>,
    coefficients: &DMatrix<f64>,
    l1: f64,
    l2: f64,
) {
    for (output, slopes) in slopes.column_iter().enumerate() {
        assert!(slopes.sum().abs() <= 1e-5 * slopes.lp_norm(1));
        for (column, &value) in x.column_iter().zip(&coefficients.row(output)) {
            let column = column.add_scalar(-column.mean());
            let slope = column.dot(&slopes) + l2 * value;
            let excess =
                if value == 0.0 { slope.abs() - l1 } else { (slope + l1.copysign(value)).abs() };
            assert!(
                excess <= 1e-4 * column.norm() * slopes.norm(),
                "{excess:e} in {:?}",
                x.shape()
            );
        }
    }
}

/// Tall, nearly square, wide, sparse, in wild units, and nearly collinear.
fn shapes() -> [DMatrix<f64>; 6] {
    let powers = DMatrix::from_fn(100, 7, |i, j| (1.0 + i as f64 / 20.0).powi(j as i32 + 1));
    [
        noise(300, 8, 0),
        noise(90, 60, 4),
        noise(60, 400, 1),
        mostly_zero(200, 600, 12),
        with_unit(noise(50, 30, 2), 1e7),
        powers,
    ]
}

fn target(x: &DMatrix<f64>) -> DMatrix<f64> {
    noise(x.nrows(), 1, 3)
        + x.columns(0, 1).add_scalar(-x.column(0).mean())
        + x.columns(3, 1).map(f64::sin)
}

#[test]
fn every_shape_meets_the_optimality_conditions() {
    for x in shapes() {
        let (y, weights, sparse) = (target(&x), uneven_weights(x.nrows()), to_sparse(&x));
        for (alpha, l1_ratio) in [(0.05, 1.0), (0.002, 1.0), (0.01, 0.5), (0.1, 0.0)] {
            for form in [Features::from(&x), (&sparse).into()] {
                let data =
                    Dataset::regression(form, y.as_slice()).unwrap().weights(&weights).unwrap();
                let model =
                    ElasticNet::new().alpha(alpha).l1_ratio(l1_ratio).fit_dataset(&data).unwrap();
                assert_eq!(model.warnings(), [], "{:?}", x.shape());
                let predicted = model.predict(&x).unwrap();
                let slopes = y.map_with_location(|i, _, y| {
                    weights[i] * (predicted[i] - y) / data.total_weight()
                });
                assert_optimal(
                    &x,
                    &slopes,
                    model.coefficients(),
                    alpha * l1_ratio,
                    alpha * (1.0 - l1_ratio),
                );
            }
        }
    }
}

#[test]
fn l1_logistic_regression_meets_the_optimality_conditions() {
    for x in shapes() {
        for (n_classes, c, l1_ratio) in [(2, 1.0, 1.0), (4, 1.0, 1.0), (3, 30.0, 0.5)] {
            let y: Vec<usize> = target(&x).iter().map(|y| (y + 9.0) as usize % n_classes).collect();
            let model =
                LogisticRegression::new().c(c).l1_ratio(l1_ratio).fit(&to_sparse(&x), &y).unwrap();
            assert_eq!(model.warnings(), [], "{:?}", x.shape());
            let slopes = model
                .predict_proba(&x)
                .unwrap()
                .map_with_location(|i, k, p| p - f64::from(y[i] == k));
            let slopes = slopes.columns_range(usize::from(n_classes == 2)..).into_owned();
            assert_optimal(&x, &slopes, model.coefficients(), l1_ratio / c, (1.0 - l1_ratio) / c);
        }
    }
}

#[test]
fn no_penalty_is_least_squares() {
    for x in [noise(40, 20, 0), with_unit(noise(200, 5, 1), 1e9)] {
        let y = target(&x);
        let model = Lasso::new().alpha(0.0).fit(&x, y.as_slice()).unwrap();
        assert_eq!(model.warnings(), []);
        let exact = LinearRegression::new().fit(&x, y.as_slice()).unwrap();
        assert_close(&model.predict(&x).unwrap(), &exact.predict(&x).unwrap(), 1e-8);
    }
}

#[test]
fn a_path_equals_separate_fits_in_any_order() {
    let x = noise(50, 80, 4);
    let y = target(&x);
    let data = Dataset::regression(&x, y.as_slice()).unwrap();
    let mut alphas = Lasso::new().alpha_grid(&data, 6).unwrap();
    alphas.swap(1, 4);
    let path = Lasso::new().path(&data, &alphas).unwrap();
    assert_eq!(path[0].coefficients().amax(), 0.0);
    for (model, alpha) in path.iter().zip(alphas) {
        let alone = Lasso::new().alpha(alpha).fit_dataset(&data).unwrap();
        assert_close(model.coefficients().as_slice(), alone.coefficients().as_slice(), 1e-4);
    }
}

#[test]
fn folds_keep_groups_whole() {
    // Four copies of each row of noise, which a fold that split them could look up.
    let rows: Vec<usize> = (0..120).map(|row| row / 4).collect();
    let (x, y) = (noise(30, 100, 5).select_rows(&rows), noise(30, 1, 6).select_rows(&rows));
    let least_error = |data: Dataset<_>| {
        LassoCv::new().fit_dataset(&data).unwrap().mse_path().column_mean().min()
    };
    let data = Dataset::regression(&x, y.as_slice()).unwrap();
    assert!(least_error(data.clone()) < 0.2 * y.variance());
    assert!(least_error(data.groups(&rows).unwrap()) > 0.7 * y.variance());
}

#[test]
fn the_default_grid_reaches_columns_in_small_units() {
    let x = with_unit(noise(200, 4, 7), 1e6);
    let y = x.column(0) + x.column(2) / 1e6 + noise(200, 1, 8) / 10.0;
    let model = LassoCv::new().fit(&x, y.as_slice()).unwrap();
    assert!((model.coefficients()[0] - 1.0).abs() < 0.05);
    let model = ElasticNetCv::new().fit(&x, (y * 1e5).as_slice()).unwrap();
    assert!((model.coefficients()[0] / 1e5 - 1.0).abs() < 0.05);
}

#[test]
fn l1_logistic_regression_converges_where_probabilities_saturate() {
    let x = mostly_zero(150, 60, 12) * 255.0;
    let y: Vec<usize> = (0..150).map(|row| row % 6).collect();
    let model = LogisticRegression::new().l1_ratio(1.0).fit(&x, &y).unwrap();
    assert_eq!(model.warnings(), []);
    assert_eq!(model.predict(&x).unwrap(), y);
}

#[test]
fn the_search_never_trains_on_the_future() -> Result<()> {
    let (x, y) = (noise(60, 4, 0), noise(60, 1, 1));
    let times: Vec<f64> = (0..60).rev().map(f64::from).collect();
    let data = Dataset::regression(&x, y.as_slice())?.times(&times)?;
    let forward = LassoCv::new().splitter(ForwardSplit::new(5)).fit_dataset(&data)?;
    assert_eq!(LassoCv::new().fit_dataset(&data)?.mse_path(), forward.mse_path());
    Ok(())
}

#[test]
fn a_far_group_leaves_the_other_columns_their_coefficients() {
    for far in [1e4, 1e7] {
        let mut x = noise(400, 3, 0) * dmatrix![2.0, 2.0, 0.0; 0.0, 2.0, 0.0; 0.0, 0.0, 2.0];
        x.view_mut((380, 0), (20, 1)).add_scalar_mut(far);
        let y = &x * dmatrix![2.0; -1.0; 1.0] + noise(400, 1, 1) * 0.1;
        let fixed = Lasso::new().alpha(0.01).fit(&x, y.as_slice()).unwrap();
        let chosen = LassoCv::new().fit(&x, y.as_slice()).unwrap();
        assert_eq!([fixed.warnings(), chosen.warnings()].concat(), []);
        for found in [fixed.coefficients(), chosen.coefficients()] {
            assert!((found - dmatrix![2.0, -1.0, 1.0]).amax() < 0.1, "{far}: {found}");
        }
    }
}

#[test]
fn a_fit_to_some_of_many_columns_is_the_fit_to_all() -> Result<()> {
    let mut x = noise(400, 3000, 0);
    let y = x.columns(0, 200).column_sum() / 4.0 + x.column(2500) * 3.0;
    x.column_mut(2500).add_scalar_mut(TIMESTAMP);
    let data = Dataset::regression(&x, y.as_slice())?.weights(&uneven_weights(400))?;
    for alpha in [10.0, 0.15, 0.05, 0.002] {
        let learner = ElasticNet::new().l1_ratio(0.9).alpha(alpha).tol(1e-10);
        let (found, whole) =
            (learner.fit_dataset(&data)?, learner.path(&data, &[alpha])?.remove(0));
        assert!((found.coefficients() - whole.coefficients()).amax() < 1e-4, "{alpha}");
        assert_close(&found.predict(&x)?, &whole.predict(&x)?, 1e-4);
    }
    x[(7, 2999)] = f64::NAN;
    let error = Lasso::new().fit(&x, y.as_slice()).unwrap_err();
    assert_eq!(error, Error::MissingValue { row: 7, column: 2999 });
    Ok(())
}
