use ml_testkit::to_sparse;

use super::*;

#[test]
fn working_sets_reach_the_optimality_conditions() {
    let Problem { x, classes, .. } = Problem::new(0, 2500, 3, 2);
    let model = Svc::new().c(3.0).fit(&x, &classes).unwrap();
    let (vectors, duals) = (model.support_vectors(), model.dual_coefficients());
    assert!(model.convergence().iterations > 1 && duals.sum().abs() < 1e-9);
    for (dual, margin) in duals.iter().zip(&model.pairwise_margins(&vectors).unwrap()) {
        let shortfall = 1.0 - dual.signum() * margin;
        assert!(dual.abs() <= 3.0 && shortfall > -1e-5 && (dual.abs() == 3.0 || shortfall < 1e-5));
    }
    let margins = model.pairwise_margins(&x).unwrap();
    let inside = (0..2500).filter(|&i| (2.0 * classes[i] as f64 - 1.0) * margins[i] < 1.0 - 1e-5);
    assert!(inside.count() <= duals.iter().filter(|dual| dual.abs() == 3.0).count());
}

#[test]
fn nu_lies_between_the_shares_of_outliers_and_of_support_vectors() {
    let x = Problem::new(1, 1200, 3, 2).x;
    for nu in [0.01, 0.3, 1.0] {
        let model = OneClassSvm::new().nu(nu).fit(&x).unwrap();
        let outliers = model.is_outlier(&x).unwrap().into_iter().filter(|&is| is).count();
        assert!(outliers as f64 <= nu * 1200.0);
        assert!(model.support().len() as f64 >= nu * 1200.0);
    }
}

/// Mostly zero, with one column in the given unit.
fn wide(rows: usize, columns: usize, unit: f64) -> Problem {
    let cell =
        |j, cell: f64| if j == 0 { cell * unit } else { f64::from(cell.abs() > 2.5) * cell / 8.0 };
    Problem::new(5, rows, columns, 2).map_numbers(cell)
}

#[test]
fn linear_solvers_agree_with_the_linear_kernel() {
    for problem in [
        Problem::new(2, 150, 4, 2),
        wide(150, 300, 1.0),
        wide(150, 300, 300.0),
        wide(100, 1100, 300.0),
    ] {
        let Problem { x, classes, numbers, .. } = &problem;
        let svc = Svc::new().kernel(Kernel::Linear).tol(1e-8).fit(x, classes).unwrap();
        let svr = Svr::new().kernel(Kernel::Linear).epsilon(0.2).tol(1e-8).fit(x, numbers).unwrap();
        let sparse = to_sparse(x);
        for form in [Features::from(x), (&sparse).into()] {
            let model =
                LinearSvc::new().loss(LinearSvcLoss::Hinge).tol(1e-8).fit(form, classes).unwrap();
            assert_eq!(model.warnings(), [], "{problem:?}");
            let (found, expected) = (model.scores(form).unwrap(), svc.scores(form).unwrap());
            assert_close(found.as_slice(), expected.as_slice(), 1e-3);
            let model = LinearSvr::new().epsilon(0.2).tol(1e-8).fit(form, numbers).unwrap();
            assert_eq!(model.warnings(), [], "{problem:?}");
            assert_close(&model.predict(form).unwrap(), &svr.predict(form).unwrap(), 1e-3);
        }
    }
}

#[test]
fn the_squared_hinge_is_stationary_on_wide_unscaled_data() {
    for Problem { x, classes, .. } in
        [wide(400, 300, 1.0), wide(400, 300, 1e6), wide(200, 1100, 1e4)]
    {
        let model = LinearSvc::new().fit(&to_sparse(&x), &classes).unwrap();
        assert_eq!(model.warnings(), []);
        let scores = model.decision_function(&x).unwrap();
        let duals = DVector::from_fn(x.nrows(), |i, _| {
            let sign = 2.0 * classes[i] as f64 - 1.0;
            2.0 * sign * (1.0 - 2.0 * sign * scores[(i, 1)]).max(0.0)
        });
        assert!(duals.sum().abs() < 1e-3 * duals.lp_norm(1));
        for (column, weight) in x.column_iter().zip(model.coefficients()) {
            assert!((column.dot(&duals) - weight).abs() <= 1e-2 * column.norm() * duals.norm());
        }
    }
}

/// 1,300 rows, which take several working sets, with a timestamp and a dozen of 300 other cells.
fn mostly_zero() -> (DMatrix<f64>, Vec<usize>) {
    let Problem { x, classes, .. } = Problem::new(2, 1300, 301, 3);
    let cell = |i: usize, j: usize, cell: f64| match j {
        0 => cell + 1.7e9,
        _ => cell * f64::from(ml_core::random::task_seed(i as u64, j as u64).is_multiple_of(25)),
    };
    (x.map_with_location(cell), classes)
}

#[test]
fn sparse_rows_give_the_machines_of_dense_ones() {
    let (x, classes) = mostly_zero();
    // A query with no timestamp lacks a column that every training row has.
    let mut queries = x.rows(0, 40).into_owned();
    queries[(0, 0)] = 0.0;
    let narrow = Svc::new().gamma(1e5);
    for learner in [Svc::new(), narrow, Svc::new().kernel(Kernel::Linear).c(0.1)] {
        let learner = learner.tol(1e-8);
        let dense = learner.fit(&x, &classes).unwrap();
        let sparse = ml_testkit::saved_and_loaded(&learner.fit(&to_sparse(&x), &classes).unwrap());
        assert!(sparse.support_vectors().view().is_sparse());
        assert_eq!(sparse.support_vectors().to_dense(), x.select_rows(sparse.support()));
        let expected = dense.pairwise_margins(&queries).unwrap();
        for model in [&dense, &sparse] {
            for form in [Features::from(&queries), (&to_sparse(&queries)).into()] {
                assert_close(
                    model.pairwise_margins(form).unwrap().as_slice(),
                    expected.as_slice(),
                    1e-5,
                );
            }
        }
        assert_close(&sparse.intercepts(), &dense.intercepts(), 1e-5);
    }
}

// Its problem has local optima, so any difference could grow.
#[test]
fn the_sigmoid_kernel_gives_the_same_bits_for_sparse_rows() {
    let Problem { x, classes, .. } = Problem::new(576_054_580, 84, 6, 2);
    let (x, learner) = (x * 1.1, Svc::new().kernel(Kernel::Sigmoid));
    let [dense, sparse] = [Features::from(&x), (&to_sparse(&x)).into()]
        .map(|x| learner.fit(x, &classes).unwrap().dual_coefficients());
    assert_eq!(dense, sparse);
}
