use ml_core::scores::argmax_rows;
use ml_eval::Calibrated;
use ml_testkit::{peak_memory, same_bits, saved_and_loaded};

use super::*;

#[test]
fn a_cubic_kernel_on_a_huge_column_ends_and_says_how() {
    let x = dmatrix![250_000.0, 0.1; 250_000.0, 0.2; 250_000.0, 0.3; 250_000.0, 0.4];
    let cubic = Svc::new().kernel(Kernel::Polynomial);
    let model = cubic.fit(&x, &[0, 0, 1, 1]).unwrap();
    assert_eq!(model.warnings().is_empty(), model.convergence().converged());
    // Here the second column is lost in the rounding of the kernel's values.
    let x = x.map(|cell| if cell > 1.0 { 1.7e9 } else { cell });
    assert_eq!(cubic.gamma(0.5).fit(&x, &[0, 0, 1, 1]).unwrap().warnings().len(), 1);
}

#[test]
fn many_rows_take_linear_memory() {
    let problem = Problem::new(0, 100_000, 2, 2);
    let x = problem.x.map_with_location(|i, _, cell| cell + 30.0 * problem.classes[i] as f64);
    let peak = peak_memory(|| {
        let model = Svc::new().fit(&x, &problem.classes).unwrap();
        assert!(model.convergence().converged());
        assert_eq!(model.predict(&x).unwrap(), problem.classes);
    });
    assert!(peak < 40 << 20, "{peak} bytes");
}

#[test]
fn the_cache_keeps_its_bound_and_changes_no_bit() {
    let problem = Problem::new(0, 1500, 40, 2);
    let fit = |megabytes: f64| {
        let mut values = Vec::new();
        let peak = peak_memory(|| {
            let model = Svr::new().cache_size(megabytes).fit(&problem.x, &problem.numbers);
            values = model.unwrap().predict(&problem.queries).unwrap();
        });
        (peak, values)
    };
    let (none, small, large) = (fit(0.0), fit(2.0), fit(200.0));
    assert!(same_bits(&none.1, &small.1) && same_bits(&none.1, &large.1));
    assert!(small.0 < none.0 + (2 << 20) + 50_000 && small.0 < large.0);
}

#[test]
fn every_kernel_is_saved_to_the_bit() {
    let Problem { x, queries, classes, numbers, .. } = Problem::new(1, 60, 3, 3);
    for kernel in KERNELS {
        let svc = Svc::new().kernel(kernel);
        let svc = if kernel == Kernel::Polynomial { svc.degree(2).coef0(0.3) } else { svc };
        let svc = svc.fit(&x, &classes).unwrap();
        assert_eq!(
            svc.decision_function(&queries),
            saved_and_loaded(&svc).decision_function(&queries)
        );
        let svr = Svr::new().kernel(kernel).fit(&x, &numbers).unwrap();
        assert_eq!(svr.predict(&queries), saved_and_loaded(&svr).predict(&queries));
        let one = OneClassSvm::new().kernel(kernel).fit(&x.abs()).unwrap();
        assert_eq!(one.outlier_scores(&queries), saved_and_loaded(&one).outlier_scores(&queries));
    }
}

#[test]
fn a_calibrated_machine_predicts_the_most_probable_class() {
    let x = dmatrix![0.0; 1.0; 2.0; 3.0; 4.0; 5.0; 6.0; 7.0; 9.0; 5.5; 8.0; 10.0];
    let model =
        Calibrated::new(Svc::new()).fit(&x, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1_usize]).unwrap();
    let line = DMatrix::from_fn(400, 1, |row, _| row as f64 / 20.0 - 5.0);
    assert_eq!(model.predict(&line).unwrap(), argmax_rows(&model.predict_proba(&line).unwrap()));
}

#[test]
fn scores_of_many_classes_have_no_jumps() {
    let problem = Problem::new(2, 120, 2, 4);
    let model = Svc::new().fit(&problem.x, &problem.classes).unwrap();
    let line = DMatrix::from_fn(2000, 2, |row, _| row as f64 / 250.0 - 4.0);
    let scores = model.decision_function(&line).unwrap();
    assert!((scores.rows(1, 1999) - scores.rows(0, 1999)).amax() < 0.02);
}

#[test]
fn rbf_values_are_right_in_clusters_far_apart() {
    let problem = Problem::new(3, 80, 2, 2);
    let predict = |gap: f64| {
        let x = problem.x.map_with_location(|i, _, cell| cell + gap * f64::from(i < 40));
        Svr::new().gamma(1.0).tol(1e-9).fit(&x, &problem.numbers).unwrap().predict(&x).unwrap()
    };
    assert_close(&predict(1.7e9), &predict(50.0), 1e-7);
}

#[test]
fn default_regressors_follow_the_units_of_the_target() {
    let Problem { x, numbers, .. } = Problem::new(4, 80, 3, 2);
    let prices: Vec<f64> = numbers.iter().map(|y| y * 1e5).collect();
    let undo = |values: Vec<f64>| values.iter().map(|y| y / 1e5).collect::<Vec<_>>();
    let kernel = |y: &[f64]| Svr::new().fit(&x, y).unwrap().predict(&x).unwrap();
    assert_close(&undo(kernel(&prices)), &kernel(&numbers), 1e-4);
    let linear = |y: &[f64]| LinearSvr::new().fit(&x, y).unwrap().predict(&x).unwrap();
    assert_close(&undo(linear(&prices)), &linear(&numbers), 1e-4);
}

#[test]
fn one_class_around_the_origin_is_an_error_and_not_noise() {
    let x = DMatrix::from_fn(60, 2, |row, j| (row as f64 + 1.6 * j as f64).sin());
    for kernel in [Kernel::Linear, Kernel::Polynomial] {
        let learner = OneClassSvm::new().kernel(kernel);
        assert!(matches!(learner.fit(&x), Err(Error::Degenerate(_))));
        assert!(learner.fit(&x.add_scalar(2.0)).is_ok());
    }
}

#[test]
fn a_number_that_the_kernel_lacks_is_refused() {
    let Problem { x, classes, numbers, .. } = Problem::new(0, 40, 2, 2);
    for error in [
        Svc::new().degree(2).fit(&x, &classes).err(),
        Svr::new().kernel(Kernel::Linear).gamma(0.5).fit(&x, &numbers).err(),
        OneClassSvm::new().coef0(1.0).fit(&x).err(),
    ] {
        assert!(error.unwrap().to_string().contains("no effect: it needs kernel="));
    }
}

#[test]
fn a_far_group_of_targets_leaves_the_others_fitted() {
    let Problem { mut x, mut numbers, .. } = Problem::new(5, 200, 2, 1);
    let learner = Svr::new().gamma(0.5).c(5.0).epsilon(0.1);
    x.rows_mut(190, 10).add_scalar_mut(100.0);
    let mut near = |far: f64| {
        numbers[190..].fill(far);
        learner.fit(&x, &numbers).unwrap().predict(&x.rows(0, 190)).unwrap()
    };
    assert_close(&near(1e7), &near(100.0), 1e-3);
}

#[test]
fn one_heavy_row_spoils_no_loss() {
    for &loss in LinearSvrLoss::ALL {
        let learner = LinearSvr::new().loss(loss);
        for (row, heavy) in (1..).zip([300.0, 1e5, 1e8]) {
            let r2 = ml_testkit::r2_beside_heavy_row(&learner, row, heavy).unwrap();
            assert!(r2 > 0.98, "{loss:?}, {heavy}: {r2}");
        }
    }
}

#[test]
fn one_heavy_row_spoils_no_kernel_regression() {
    for learner in [Svr::new(), Svr::new().c(1.0).epsilon(0.1), Svr::new().kernel(Kernel::Linear)] {
        for (row, heavy) in (1..).zip([300.0, 1e5, 1e8]) {
            let r2 = ml_testkit::r2_beside_heavy_row(&learner, row, heavy).unwrap();
            assert!(r2 > 0.98, "{learner:?}, {heavy}: {r2}");
        }
    }
}

#[test]
fn a_precomputed_kernel_equals_the_named_one_beyond_one_working_set() -> Result<()> {
    let x = Problem::new(0, 1200, 3, 2).x;
    let y = Vec::from_iter(
        x.row_iter().enumerate().map(|(at, row)| (row[0] > row[1]) != (at % 9 == 0)),
    );
    let kernel =
        DMatrix::from_fn(1200, 1200, |a, b| (-0.3 * (x.row(a) - x.row(b)).norm_squared()).exp());
    let named = Svc::new().gamma(0.3).tol(1e-9).fit(&x, &y)?;
    let given = Svc::new().kernel(Kernel::Precomputed).tol(1e-9).fit(&kernel, &y)?;
    let gaps = named.pairwise_margins(&x)? - given.pairwise_margins(&kernel)?;
    assert!(gaps.amax() < 1e-6);
    Ok(())
}
