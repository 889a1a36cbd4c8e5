use std::sync::atomic::AtomicBool;

use ml_core::random;
use ml_eval::prelude::*;
use ml_eval::*;
use ml_testkit::{Conformance, Problem, assert_close, config, with_threads};
use proptest::prelude::*;
use rand::RngExt;

use crate::learners::ColumnAsMargin;

#[test]
fn baselines_conform() {
    Conformance::regressor(&DummyRegressor::new()).assert();
    Conformance::probabilistic_classifier(&DummyClassifier::new()).assert();
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn cross_validation_equals_a_plain_loop(problem in Problem::strategy()) {
        let problem = problem.weighted((0..problem.x.nrows()).map(|row| (row % 4) as f64).collect());
        let (data, y) = (problem.regression(), &problem.numbers);
        let mean = |rows: &[usize], value: &dyn Fn(usize) -> f64| {
            rows.iter().map(|&i| data.weight(i) * value(i)).sum::<f64>() / rows.iter().map(|&i| data.weight(i)).sum::<f64>()
        };
        let (mut squares, mut folds) = (vec![0.0; y.len()], Vec::new());
        for split in KFold::new(4).split(&data)? {
            let guess = mean(&split.train, &|i| y[i]);
            split.test.iter().for_each(|&i| squares[i] = (y[i] - guess).powi(2));
            folds.push(mean(&split.test, &|i| squares[i]));
        }
        let run = || cross_validate(&DummyRegressor::new(), &data, KFold::new(4), MeanSquaredError).unwrap();
        let report = with_threads(3, run);
        prop_assert_eq!(&report, &with_threads(1, run));
        assert_close(&[report.score], &[mean(&report.fold_rows.concat(), &|i| squares[i])], 1e-12);
        let variance = DVector::from_vec(folds).variance() * 4.0 / 3.0;
        assert_close(&[report.std_error.unwrap()], &[(variance * (1.0 / 4.0 + 1.0 / 3.0)).sqrt()], 1e-12);
    }
}

#[test]
fn a_failed_candidate_is_listed_and_all_failing_is_an_error() -> Result<()> {
    let y: Vec<bool> = (0..10).map(|row| row % 2 == 0).collect();
    let right_in = |row: usize, rows| if y[row] == (row < rows) { 1.0 } else { -1.0 };
    let x = DMatrix::from_fn(10, 2, |row, column| right_in(row, [7, 9][column]));
    let search = |columns: Vec<i32>| {
        GridSearch::new(ColumnAsMargin(0), KFold::new(5), Accuracy)
            .over(columns, |l, column| l.0 = column)
    };
    let model = search(vec![0, -1, 1]).fit(&x, &y)?;
    let scores: Vec<_> = model.trials().iter().map(|trial| trial.score.clone().ok()).collect();
    assert_eq!((scores, model.model().0), (vec![Some(0.7), None, Some(0.9)], 1));
    let warnings: Vec<_> = model.warnings().iter().map(ToString::to_string).collect();
    assert!(warnings.contains(&"column 0".to_owned()) && warnings[2].contains("[-1] failed"));
    assert!(search(vec![-1, -2]).fit(&x, &y).is_err() && search(vec![]).fit(&x, &y).is_err());
    Ok(())
}

#[test]
fn a_grid_covers_every_combination_and_random_draws_cover_their_range() -> Result<()> {
    let (x, y) = (dmatrix![1.0; -1.0; 1.0; -1.0], [1, 0, 1, 0]);
    let grid = GridSearch::new(ColumnAsMargin(0), KFold::new(2), Accuracy).over([1, 2], |_, _| ());
    let model = grid.over([7, 8, 9], |_, _| ()).fit(&x, &y)?;
    let tried: Vec<_> = model.trials().iter().map(|trial| trial.values.concat()).collect();
    assert_eq!(tried, ["17", "18", "19", "27", "28", "29"]);
    let random = RandomSearch::new(ColumnAsMargin(0), KFold::new(2), Accuracy).n_iter(4);
    let model = random.clone().log_uniform(1.0..=1e4, |_, _| ()).fit(&x, &y)?;
    let mut decades: Vec<_> =
        model.trials().iter().map(|t| t.values[0].find('.').unwrap()).collect();
    decades.sort_unstable();
    assert_eq!(decades, [1, 2, 3, 4]);
    assert!(random.log_uniform(0.0..=1.0, |_, _| ()).fit(&x, &y).is_err());
    Ok(())
}

#[test]
fn on_noise_the_winner_looks_good_but_both_estimates_are_at_chance() -> Result<()> {
    const SEEDS: u64 = 12;
    let (mut winner, mut corrected, mut nested) = (0.0, 0.0, 0.0);
    for seed in 0..SEEDS {
        let mut generator = random::stream(seed, 0);
        let x = DMatrix::from_fn(100, 100, |_, _| generator.random_range(-1.0..1.0));
        let y: Vec<bool> = (0..100).map(|_| generator.random()).collect();
        let data = Dataset::classification(&x, &y)?;
        let learners: Vec<_> = (0..100).map(ColumnAsMargin).collect();
        let results = compare(&learners, &data, KFold::new(5), Accuracy)?;
        winner += results[best_of(&results, Direction::Score)?].clone()?.score;
        corrected += estimate_after_selection(&results, &data, Accuracy, seed)?.value;
        let search = GridSearch::new(ColumnAsMargin(0), KFold::new(2), Accuracy)
            .over(0..100, |l, c| l.0 = c);
        nested += cross_validate(&search, &data, KFold::new(5), Accuracy)?.score;
    }
    let means = [winner, corrected, nested].map(|sum| sum / SEEDS as f64);
    assert!(
        means[0] > 0.6 && (means[1] - 0.5).abs() < 0.03 && (means[2] - 0.5).abs() < 0.05,
        "{means:?}"
    );
    Ok(())
}

#[test]
fn errors_name_rows_of_the_whole_dataset_and_cancelling_stops_all() -> Result<()> {
    let x = DMatrix::from_fn(20, 1, |row, _| if row == 17 { f64::NAN } else { 1.0 });
    let data = Dataset::classification(&x, &[0, 1].repeat(10))?;
    let error = cross_validate(&ColumnAsMargin(0), &data, KFold::new(4), Accuracy).unwrap_err();
    assert_eq!(error, Error::MissingValue { row: 17, column: 0 });
    let cancelled = AtomicBool::new(true);
    let context = Context::new().cancel_on(&cancelled);
    let outcome = compare_with(&[ColumnAsMargin(0)], &data, KFold::new(4), Accuracy, &context);
    assert_eq!(outcome.unwrap_err(), Error::Cancelled);
    Ok(())
}

#[test]
fn halving_copes_with_few_groups() -> Result<()> {
    let x = DMatrix::from_fn(
        900,
        9,
        |row, column| if column == 4 && row % 2 == 0 { -1.0 } else { 1.0 },
    );
    let groups: Vec<_> = (0..900).map(|row| row / 100).collect();
    let data = Dataset::classification(&x, &[0, 1].repeat(450))?.groups(&groups)?;
    let search =
        GridSearch::new(ColumnAsMargin(0), KFold::new(3), Accuracy).over(0..9, |l, c| l.0 = c);
    assert_eq!(search.halving(2).learn(&data, &Context::new())?.model().0, 4);
    Ok(())
}

#[test]
fn the_same_gap_on_two_tiny_folds_is_no_proof() -> Result<()> {
    let x = dmatrix![1.0, -1.0; 1.0, 1.0; 1.0, -1.0; 1.0, 1.0];
    let data = Dataset::classification(&x, &[0, 1, 0, 1])?;
    let run =
        |column| cross_validate(&ColumnAsMargin(column), &data, KFold::stratified(2), Accuracy);
    let test = paired_test(&run(0)?, &run(1)?)?;
    assert_eq!((test.difference, test.p_value), (0.5, 0.5));
    Ok(())
}
