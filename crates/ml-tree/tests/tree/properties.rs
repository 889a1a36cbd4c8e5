use ml_core::{ColumnKind, Numbers, Samples};
use ml_testkit::proptest::prelude::*;
use ml_testkit::{Problem, assert_close, config, same_bits, to_sparse, with_threads};
use ml_tree::prelude::*;
use ml_tree::{DecisionTreeClassifier, DecisionTreeRegressor, RegressorCriterion};

fn loss(criterion: RegressorCriterion, residual: f64) -> f64 {
    if criterion == RegressorCriterion::SquaredError { residual.powi(2) } else { residual.abs() }
}

fn risk(data: &Samples<Numbers>, criterion: RegressorCriterion, predictions: &[f64]) -> f64 {
    let rows = data.target().values().iter().zip(predictions).enumerate();
    rows.map(|(row, (y, prediction))| data.weight(row) * loss(criterion, y - prediction)).sum()
}

/// The least loss of one constant on `rows`, which is the mean or one of the targets.
fn least_risk(data: &Samples<Numbers>, criterion: RegressorCriterion, rows: &[usize]) -> f64 {
    let y = data.target().values();
    let sum =
        |of: &dyn Fn(f64) -> f64| rows.iter().map(|&i| data.weight(i) * of(y[i])).sum::<f64>();
    let constants = rows.iter().map(|&i| y[i]).chain([sum(&|y| y) / sum(&|_| 1.0)]);
    constants.map(|constant| sum(&|y| loss(criterion, y - constant))).fold(f64::MAX, f64::min)
}

/// The risk of the best stump, by trying every threshold or subset with either side for the missing.
fn best_stump(problem: &Problem, criterion: RegressorCriterion) -> f64 {
    let (data, mut best) = (problem.regression(), f64::MAX);
    for (column, cells) in problem.x.column_iter().enumerate() {
        let is_number = problem.kinds.get(column) == ColumnKind::Number;
        for choice in 0..if is_number { cells.len() } else { 16 } {
            for missing_left in [false, true] {
                let goes_left = |&row: &usize| match cells[row] {
                    cell if cell.is_nan() => missing_left,
                    cell if is_number => cell <= cells[choice],
                    cell => choice >> cell as usize & 1 == 1,
                };
                let (left, right): (Vec<_>, Vec<_>) = (0..cells.len()).partition(goes_left);
                let risks = [left, right].map(|rows| least_risk(&data, criterion, &rows));
                best = best.min(risks[0] + risks[1]);
            }
        }
    }
    best
}

fn mostly_zero(problem: Problem) -> Problem {
    problem.map_numbers(|column, cell| if column > 0 && cell.abs() < 2.2 { 0.0 } else { cell })
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_stump_is_the_best_of_all_splits(problem in Problem::strategy(), sparse: bool) {
        let weights = (0..problem.x.nrows()).map(|row| 0.25 + (row % 7) as f64).collect();
        let numbers = problem.weighted(weights).with_missing();
        let numbers = if sparse { mostly_zero(numbers) } else { numbers };
        for (problem, criterion) in [
            (numbers.clone(), RegressorCriterion::AbsoluteError),
            (numbers.with_category(), RegressorCriterion::SquaredError),
        ] {
            let (data, stump) = (problem.regression(), DecisionTreeRegressor::new().max_depth(1));
            let model = stump.criterion(criterion).learn(&data, &Context::new())?;
            let found = risk(&data, criterion, &model.predict(&problem.x)?);
            assert_close(&[found], &[best_stump(&problem, criterion)], 1e-9);
        }
    }

    #[test]
    fn each_alpha_of_the_path_gives_its_impurity(problem in Problem::strategy()) {
        let (data, tree) = (problem.regression(), DecisionTreeRegressor::new().max_depth(4));
        let path = tree.cost_complexity_pruning_path(&data)?;
        prop_assert!(path.ccp_alphas.is_sorted());
        for (&alpha, &impurity) in path.ccp_alphas.iter().zip(&path.impurities) {
            let model = tree.clone().ccp_alpha(alpha).learn(&data, &Context::new())?;
            let found = risk(&data, tree.criterion, &model.predict(&problem.x)?);
            assert_close(&[found / data.total_weight()], &[impurity], 1e-9);
        }
    }

    #[test]
    fn small_fractions_weigh_as_ones(problem in Problem::strategy()) {
        let tree = DecisionTreeRegressor::new().min_samples_leaf(5);
        let predict = |problem: &Problem| {
            tree.learn(&problem.regression(), &Context::new())?.predict(&problem.x)
        };
        let light = problem.weighted(vec![1e-5; problem.x.nrows()]);
        assert_close(&predict(&light)?, &predict(&problem)?, 1e-12);
    }
}

/// Large enough for radix sorts, shared features, grafted subtrees and many blocks of rows.
#[test]
fn a_large_tree_fits_every_row_alike_in_any_form() -> Result<()> {
    let problem = mostly_zero(Problem::new(3, 9000, 9, 3)).with_category();
    let sparse = to_sparse(&problem.x);
    let fit = |threads, x: Features| {
        with_threads(threads, || {
            DecisionTreeClassifier::new().learn(&problem.samples(x)?, &Context::new())
        })
    };
    let model = fit(1, (&problem.x).into())?;
    assert_eq!(model, fit(3, (&sparse).into())?);
    let scores = model.decision_function(&problem.x)?;
    assert!(same_bits(scores.as_slice(), model.decision_function(&sparse)?.as_slice()));
    // Only rows that no feature tells apart may be wrong.
    let predicted = model.class_indices((&problem.x).into())?;
    for row in (0..9000).filter(|&row| predicted[row] != problem.classes[row]) {
        assert!((0..9000).any(|other| other != row && problem.x.row(other) == problem.x.row(row)));
    }
    Ok(())
}
