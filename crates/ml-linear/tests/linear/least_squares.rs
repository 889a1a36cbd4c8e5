use ml_core::Numbers;
use ml_linear::LinearModel;

use super::*;

fn fit<'a, L>(learner: L, x: impl Into<Features<'a>>, y: &[f64], weights: &[f64]) -> L::Model
where
    L: Learner<Target = Numbers>,
{
    learner.fit_dataset(&Dataset::regression(x, y).unwrap().weights(weights).unwrap()).unwrap()
}

fn residuals(model: &LinearModel, x: &DMatrix<f64>, y: &[f64], weights: &[f64]) -> DMatrix<f64> {
    let predictions = model.predict(x).unwrap();
    DMatrix::from_fn(y.len(), 1, |i, _| weights[i] * (predictions[i] - y[i]))
}

#[test]
fn every_solver_finds_the_ridge_optimum() {
    let repeated = |x: DMatrix<f64>| x.map_with_location(|i, j, _| 1e5 * x[(i / 2, j / 2)]);
    let graded =
        |x: DMatrix<f64>| x.map_with_location(|_, j, cell| cell * 10_f64.powi(j as i32 % 7 - 3));
    for x in [
        noise(3000, 20, 0),
        repeated(noise(3000, 20, 0)),
        graded(noise(20, 60, 0)),
        noise(30, 400, 0),
        with_unit(noise(30, 400, 0), 1e17),
        with_unit(noise(300, 4, 0), 1e17),
        repeated(noise(30, 400, 0)),
        mostly_zero(2000, 300, 5),
        graded(mostly_zero(1500, 1100, 20)),
    ] {
        let (y, weights) = (noise(x.nrows(), 1, 1), uneven_weights(x.nrows()));
        let sparse = to_sparse(&x);
        let model = fit(Ridge::new().alpha(2.0), &sparse, y.as_slice(), &weights);
        assert_eq!(model.warnings(), []);
        assert_eq!(model.convergence().is_some(), x.ncols() > 1000);
        let slopes = residuals(&model, &x, y.as_slice(), &weights);
        assert_stationary(&x, &slopes, model.coefficients(), 2.0, 1e-7);
        assert_eq!(model.predict(&x), model.predict(&sparse));
    }
}

#[test]
fn deficient_problems_get_the_shortest_solution() {
    for (rows, columns, rank) in [(50, 8, 6), (50, 8, 2), (10, 30, 9), (20, 300, 19), (20, 300, 5)]
    {
        let units =
            DMatrix::from_diagonal(&DVector::from_fn(columns, |j, _| 1.0 + (j % 5 * 9) as f64));
        let (left, right) = (noise(rows, rank, 0), noise(rank, columns, 1) * units);
        let (x, y, weights) = (&left * &right, noise(rows, 1, 2), uneven_weights(rows));
        let model = fit(LinearRegression::new(), &x, y.as_slice(), &weights);
        assert_eq!(model.rank(), Some(rank));
        let reduced = fit(LinearRegression::new(), &left, y.as_slice(), &weights);
        let shortest =
            reduced.coefficients() * (&right * right.transpose()).try_inverse().unwrap() * right;
        assert_close(model.coefficients().as_slice(), shortest.as_slice(), 1e-9);
        assert_close(model.intercepts(), reduced.intercepts(), 1e-9);
        assert!(model.inference().is_err());
    }
}

#[test]
fn ill_conditioned_problems_of_full_rank_keep_their_digits() {
    for (rows, columns) in [(40, 300), (300, 40), (41, 40)] {
        // One factor is nearly all of every column.
        let x = noise(rows, 1, 3) * noise(1, columns, 4) + noise(rows, columns, 5) * 1e-3;
        // A mixture of the rows is the shortest solution.
        let shares = DMatrix::from_fn(rows, 1, |i, _| (i as f64).sin());
        let factor = noise(rows, 1, 3);
        let truth = x.transpose()
            * (&shares - &factor * (shares.dot(&factor) / factor.norm_squared()))
            * 1e3;
        let model =
            LinearRegression::new().fit_intercept(false).fit(&x, (&x * &truth).as_slice()).unwrap();
        assert_eq!(model.rank(), Some(40));
        assert!(
            (model.coefficients().transpose() - &truth).norm() < 1e-10 * truth.norm(),
            "{rows} rows"
        );
    }
}

#[test]
fn the_iterative_solver_also_gets_the_shortest_solution() {
    let (x, y) = (mostly_zero(600, 3600, 30), noise(600, 1, 0));
    let direct = LinearRegression::new().fit(&x, y.as_slice()).unwrap();
    let iterative = LinearRegression::new().fit(&to_sparse(&x), y.as_slice()).unwrap();
    assert!(iterative.convergence().unwrap().converged());
    assert_close(iterative.coefficients().as_slice(), direct.coefficients().as_slice(), 1e-7);
    let cut_short = LinearRegression::new().max_iter(2).fit(&to_sparse(&x), y.as_slice()).unwrap();
    assert_eq!(cut_short.warnings().len(), 1);
}

#[test]
fn the_iterative_solver_tells_like_columns_apart_and_shares_between_equal_ones() {
    for (gap, alpha) in [(1e-5, 1.0), (1e-3, 0.0), (0.0, 1.0), (0.0, 0.0)] {
        let unit = if gap > 0.0 { 1.0 } else { 1e-6 };
        let x = with_twins(2500, 1100, gap)
            .map_with_location(|_, j, cell| if j == 1 || j == 2 { cell * unit } else { cell });
        let y = x.column(2) - x.column(1) * f64::from(gap > 0.0) + noise(2500, 1, 6);
        let learner = Ridge::new().alpha(alpha);
        let direct = learner.fit(&x, y.as_slice()).unwrap();
        let iterative = learner.fit(&to_sparse(&x), y.as_slice()).unwrap();
        assert!(iterative.convergence().unwrap().converged(), "{gap} {alpha}");
        assert_close(iterative.coefficients().as_slice(), direct.coefficients().as_slice(), 1e-4);
    }
}

#[test]
fn the_iterative_solver_takes_a_total_beside_its_parts() {
    for (seed, alpha, unit) in (0..4).flat_map(|seed| [(seed, 0.0, 1.0), (seed, 1.0, 1e8)]) {
        let parts = noise(2500, 2, seed).map(|cell| unit * (20.0 * cell).round());
        let x = mostly_zero(2500, 1010, 20).map_with_location(|i, j, cell| match j {
            0 | 1 => parts[(i, j)],
            2 => parts.row(i).sum(),
            _ => cell,
        });
        let y = x.column(2) * (0.1 / unit) + noise(2500, 1, 6);
        let model = Ridge::new().alpha(alpha).fit(&to_sparse(&x), y.as_slice()).unwrap();
        assert!(model.convergence().unwrap().converged(), "{seed} {alpha}");
        let slopes = residuals(&model, &x, y.as_slice(), &[1.0; 2500]);
        assert_stationary(&x, &slopes, model.coefficients(), alpha, 1e-7);
        let found = model.coefficients().columns(0, 3) * unit;
        assert!(found.amax() < 0.11, "{seed} {alpha} {found}");
    }
}

#[test]
fn celsius_beside_fahrenheit() {
    let celsius = [0.0, 10.0, 20.0, 30.0];
    let x = DMatrix::from_fn(4, 2, |i, j| [celsius[i], 1.8 * celsius[i] + 32.0][j]);
    let model = LinearRegression::new().fit(&x, &celsius).unwrap();
    assert_eq!(model.rank(), Some(1));
    assert_close(model.coefficients().as_slice(), &[1.0 / 4.24, 1.8 / 4.24], 1e-12);
    assert_close(&model.predict(&x).unwrap(), &celsius, 1e-12);
}

#[test]
fn columns_that_differ_only_by_rounding_are_collinear() {
    let (base, y) = (noise(200, 2, 0), noise(200, 1, 1));
    let with_copy = |offset: f64, unit: f64| {
        DMatrix::from_fn(200, 3, |i, j| {
            [base[(i, 0)], 1.8 * base[(i, 0)] + offset, unit * base[(i, 1)]][j]
        })
    };
    let slope = LinearRegression::new().fit(&base, y.as_slice()).unwrap().coefficients()[0];
    let forms: [ml_core::OwnedFeatures; 4] = [
        with_copy(TIMESTAMP, 1.0).into(),
        with_copy(273.15, 1e-12).into(),
        with_copy(273.15, 1e12).into(),
        with_copy(32.0, 1.0).cast::<f32>().into(),
    ];
    for x in forms {
        let model = LinearRegression::new().fit(&x, y.as_slice()).unwrap();
        assert_eq!(model.rank(), Some(2));
        assert_close(
            &model.coefficients().as_slice()[..2],
            &[slope / 4.24, slope * 1.8 / 4.24],
            1e-6,
        );
    }
}

#[test]
fn a_column_that_varies_in_its_last_bit_is_constant() {
    let x = dmatrix![0.0, 0.3; 1.0, 0.1 + 0.2; 2.0, 0.3; 3.0, 0.3];
    let model = LinearRegression::new().fit(&x, &[1.0, 3.0, 2.0, 4.0]).unwrap();
    assert_eq!((model.rank(), model.coefficients()[1]), (Some(1), 0.0));
}

#[test]
fn two_rows_and_three_columns() {
    let model =
        LinearRegression::new().fit(&dmatrix![1.0, 0.0, 0.0; 0.0, 1.0, 0.0], &[1.0, 3.0]).unwrap();
    assert_close(model.coefficients().as_slice(), &[-1.0, 1.0, 0.0], 1e-14);
    assert_close(model.intercepts(), &[2.0], 1e-14);
}

#[test]
fn a_timestamp_loses_no_digit() {
    let x = dmatrix![0.0; 1.0; 2.0; 3.0].add_scalar(TIMESTAMP);
    let model = LinearRegression::new().fit(&x, &[1.0, 3.0, 2.0, 4.0]).unwrap();
    assert_close(&model.predict(&x).unwrap(), &[1.3, 2.1, 2.9, 3.7], 1e-14);
    let t = model.inference().unwrap().coefficients[0].statistic();
    assert_close(&[t * t], &[32.0 / 9.0], 1e-13);
}

#[test]
fn the_units_of_a_column_change_only_its_coefficient() {
    let (x, y, units) = (noise(50, 3, 0), noise(50, 1, 1), [1e12, 1e-12, 1.0]);
    let plain = LinearRegression::new().fit(&x, y.as_slice()).unwrap();
    let x = x.map_with_location(|_, j, cell| cell * units[j]);
    let model = LinearRegression::new().fit(&x, y.as_slice()).unwrap();
    let restored = model.coefficients().map_with_location(|_, j, slope| slope * units[j]);
    assert_close(restored.as_slice(), plain.coefficients().as_slice(), 1e-13);
}

#[test]
fn several_outputs_equal_one_fit_each() {
    for x in [noise(50, 4, 0), noise(20, 300, 0)] {
        let y = noise(x.nrows(), 3, 1);
        let together = Ridge::new().multi_output().fit(&x, &y).unwrap().predict(&x).unwrap();
        for (y, found) in y.column_iter().zip(together.column_iter()) {
            let alone = Ridge::new().fit(&x, y.as_slice()).unwrap();
            assert_close(found.as_slice(), &alone.predict(&x).unwrap(), 1e-12);
        }
    }
}

#[test]
fn rows_with_copies_that_are_fitted_exactly_favour_the_least_penalty() {
    let (x, y) = (noise(5, 8, 0) * 1e12, noise(5, 1, 1));
    let learner = RidgeCv::new().alphas(vec![1e-2, 1e-4, 1.0]);
    let errors = fit(learner, &x, y.as_slice(), &[2.0, 3.0, 2.0, 4.0, 2.0]).mean_errors();
    assert_close(&[errors[0] / errors[1], errors[2] / errors[0]], &[1e4; 2], 1e-6);
}

#[test]
fn leave_one_out_equals_refitting() {
    let alphas = vec![1e-6, 0.3, 50.0];
    let with_unit = |unit| with_unit(noise(25, 4, 0), unit);
    let lone_cell =
        noise(25, 4, 0).map_with_location(|i, j, x| if j == 1 { f64::from(i == 3) } else { x });
    let cases = [
        with_unit(1.0),
        with_unit(1e17),
        super::with_unit(noise(200, 150, 0), 1e12).rows(0, 25).into(),
        with_unit(0.0),
        lone_cell,
        DMatrix::from_fn(25, 7, |i, j| f64::from(if j < 3 { i % 3 == j } else { i % 4 == j - 3 })),
        noise(12, 40, 0) * 1e4,
        noise(12, 12, 0),
        noise(12, 10, 0),
        noise(6, 40, 0).select_rows(&[0, 1, 2, 3, 4, 5, 0, 1]) * 0.1,
    ];
    for (x, fit_intercept) in cases.iter().flat_map(|x| [(x, true), (x, false)]) {
        let (y, weights) = (noise(x.nrows(), 1, 1), uneven_weights(x.nrows()));
        let learner = RidgeCv::new().alphas(alphas.clone()).fit_intercept(fit_intercept);
        let model = fit(learner.clone(), x, y.as_slice(), &weights);
        let of_sparse = fit(learner, &to_sparse(x), y.as_slice(), &weights);
        assert_close(&of_sparse.mean_errors(), &model.mean_errors(), 1e-6);
        for (alpha, found) in model.alphas().into_iter().zip(model.mean_errors()) {
            let error = |row: usize| {
                let mut rest = weights.clone();
                rest[row] = (rest[row] - 1.0).max(0.0);
                let ridge = Ridge::new().alpha(alpha).fit_intercept(fit_intercept);
                let prediction =
                    fit(ridge, x, y.as_slice(), &rest).predict(&x.rows(row, 1)).unwrap();
                weights[row] * (prediction[0] - y[row]).powi(2)
            };
            let expected = (0..x.nrows()).map(error).sum::<f64>() / weights.iter().sum::<f64>();
            assert_close(&[found], &[expected], 1e-6);
        }
    }
}

#[test]
fn bad_settings_are_named() {
    let data = Samples::owned(noise(5, 1, 0), Numbers::new(vec![1.0; 5]).unwrap()).unwrap();
    let error = Ridge::new().alpha(-1.0).learn(&data, &Context::new()).unwrap_err();
    assert!(error.to_string().starts_with("alpha is -1"));
    for alphas in [vec![], vec![1.0, 0.0]] {
        let error = RidgeCv::new().alphas(alphas).learn(&data, &Context::new()).unwrap_err();
        assert!(error.to_string().contains("alphas"));
    }
}

#[test]
fn default_penalties_follow_the_units_of_the_columns() -> Result<()> {
    // The first needs a weak penalty, and the second a strong one.
    for (width, signal) in [(3, 5.0), (45, 0.3)] {
        let x = noise(50, width, 0);
        let y = x.column(0) * signal + noise(50, 1, 1);
        let predict = |x: DMatrix<f64>| RidgeCv::new().fit(&x, y.as_slice())?.predict(&x);
        for unit in [1e-12, 1e12] {
            assert_close(&predict(&x * unit)?, &predict(x.clone())?, 1e-6);
        }
    }
    Ok(())
}

#[test]
fn a_penalty_is_not_chosen_on_rows_of_a_training_group() -> Result<()> {
    // The target is noise, which a weak penalty can memorise for each group.
    let groups: Vec<usize> = (0..120).map(|row| row / 4).collect();
    let (x, y) = (noise(30, 40, 0).select_rows(&groups), noise(30, 1, 1).select_rows(&groups));
    let data = Dataset::regression(&x, y.as_slice())?;
    assert!(RidgeCv::new().fit_dataset(&data)?.alpha() < 0.01);
    let model = RidgeCv::new().fit_dataset(&data.groups(&groups)?)?;
    assert!(model.alpha() > 1.0);
    assert!(model.mean_errors().iter().all(|&error| error > 0.5 * y.variance()));
    Ok(())
}

#[test]
fn weightless_rows_play_no_part_in_an_iterative_fit() -> Result<()> {
    let (mut x, y) = (mostly_zero(2400, 1100, 12), noise(2400, 1, 3));
    let kept = Vec::from_iter((0..2400).filter(|row| row % 4 > 0));
    (0..2400).step_by(4).for_each(|row| x[(row, row % 7)] = 1e12);
    let (x, weights) = (to_sparse(&x), Vec::from_iter((0..2400).map(|row| f64::from(row % 4 > 0))));
    let data = Dataset::regression(&x, y.as_slice())?;
    let without = Ridge::new().fit_dataset(&data.select(&kept)?)?;
    let weighted = Ridge::new().fit_dataset(&data.weights(&weights)?)?;
    assert!((weighted.coefficients() - without.coefficients()).amax() < 1e-8);
    Ok(())
}
