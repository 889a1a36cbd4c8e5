//! Seeded simulations of the estimate that training reports.

use ml_core::parallel::try_map;
use ml_core::random;
use ml_workflow::{Column, Effort, MetricName, Result, Table, Trainer};
use rand::RngExt;

/// Five uniform columns, of which the first moves the log odds of `y` by `signal`.
fn table(seed: u64, rows: usize, signal: f64) -> Table {
    let mut generator = random::stream(seed, 0);
    let cells: Vec<[f64; 6]> = (0..rows).map(|_| generator.random()).collect();
    let label =
        |row: &[f64; 6]| f64::from(row[5] < ml_core::scores::sigmoid(signal * (row[0] - 0.5)));
    let features =
        (0..5).map(|j| Column::from_numbers(&format!("x{j}"), cells.iter().map(|row| row[j])));
    Table::new(features.chain([Column::from_numbers("y", cells.iter().map(label))]).collect())
        .unwrap()
}

fn trainer() -> Trainer {
    let models = Trainer::new("y").model("logistic").model("knn").model("naive-bayes");
    models.grid("C", [0.1, 10.0]).grid("n_neighbors", [1, 3, 7, 15, 31])
}

#[test]
fn on_pure_noise_the_estimate_is_at_chance() -> Result<()> {
    const RUNS: usize = 60;
    let runs = try_map(RUNS, |run| {
        let training =
            trainer().metric(MetricName::Accuracy).train(&table(run as u64, 100, 0.0))?;
        Ok([training.candidates[training.chosen].score.unwrap(), training.estimate.unwrap().value])
    })?;
    let [winner, estimate] =
        [0, 1].map(|j| runs.iter().map(|run| run[j]).sum::<f64>() / RUNS as f64);
    assert!(winner > 0.54 && (estimate - 0.5).abs() < 0.02, "{winner} and {estimate}");
    Ok(())
}

#[test]
fn the_interval_covers_the_true_error() -> Result<()> {
    const RUNS: usize = 100;
    let population = table(u64::MAX, 5000, 5.0);
    for trainer in [trainer(), Trainer::new("y").model("logistic")] {
        let covered = try_map(RUNS, |run| {
            let training = trainer.train(&table(run as u64, 150, 5.0))?;
            let (estimate, truth) =
                (training.estimate.unwrap(), training.model.evaluate(&population)?.metrics[0]);
            assert_eq!(truth.0, MetricName::LogLoss);
            Ok((estimate.value - truth.1).abs() <= 1.96 * estimate.std_error.unwrap())
        })?;
        let count = covered.iter().filter(|&&covered| covered).count();
        assert!(count >= 88, "{count} of {RUNS}");
    }
    Ok(())
}

#[test]
fn the_estimate_of_a_blend_is_not_flattered() -> Result<()> {
    const RUNS: usize = 24;
    for signal in [0.0, 5.0] {
        let population = table(u64::MAX, 3000, signal);
        let runs = try_map(RUNS, |run| {
            let training =
                Trainer::new("y").effort(Effort::Quick).train(&table(run as u64, 120, signal))?;
            let (own, estimate) =
                (training.candidates[training.chosen].score.unwrap(), training.estimate.unwrap());
            let truth = training.model.evaluate(&population)?.metrics[0].1;
            let covers = (estimate.value - truth).abs() <= 1.96 * estimate.std_error.unwrap();
            Ok([truth - own, truth - estimate.value, covers.into()])
        })?;
        let [own, estimate, covered] =
            [0, 1, 2].map(|j| runs.iter().map(|run| run[j]).sum::<f64>() / RUNS as f64);
        assert!(
            estimate < own && estimate.abs() < 0.015 && covered >= 0.8,
            "{own}, {estimate}, {covered}"
        );
    }
    Ok(())
}

#[test]
fn the_best_of_a_hundred_candidates_on_noise_is_estimated_near_chance() -> Result<()> {
    let (mut winner, mut estimate) = (0.0, 0.0);
    for seed in 0..8 {
        let trainer = Trainer::new("y").model("tree").set("max_features", 1).grid("seed", 0..100);
        let training = trainer.metric(MetricName::Accuracy).train(&table(seed, 100, 0.0))?;
        winner += training.candidates[training.chosen].score.unwrap() / 8.0;
        estimate += training.estimate.unwrap().value / 8.0;
    }
    assert!(winner > 0.58 && (estimate - 0.5).abs() < 0.04, "{winner}, {estimate}");
    Ok(())
}

#[test]
fn stated_counts_of_distinct_rows_stay_in_one_fold() -> Result<()> {
    let counts = Column::from_numbers("n", (0..200).map(|row| f64::from(3 + row % 7)));
    let table = Table::new([table(0, 200, 0.0).columns(), &[counts]].concat())?;
    let trainer = Trainer::new("y").weight("n").weight_kind(ml_workflow::WeightKind::Counts);
    let training = trainer.model("tree").metric(MetricName::Accuracy).train(&table)?;
    assert!(training.estimate.unwrap().value < 0.65);
    Ok(())
}

#[test]
fn the_interval_is_wide_where_a_class_is_rare_or_no_mistake_was_seen() -> Result<()> {
    let rare = crate::numbers(3000, ["x", "y"], |row, [x, ..]| [x, f64::from(row % 600.0 == 7.0)]);
    let training = Trainer::new("y").model("baseline").train(&rare)?;
    // The exact 95% interval for five events is 1.6 to 11.7, at 6.4 of log loss each.
    let (low, high) = training.interval().unwrap();
    let loss = |events: f64| (6.4 * events + 5.0) / 3000.0;
    assert!(low < loss(1.6) && loss(10.0) < high && high < loss(16.0), "{low} to {high}");

    let plain = crate::numbers(100, ["x", "y"], |row, [x, ..]| [x + 9.0 * (row % 2.0), row % 2.0]);
    let training = Trainer::new("y").model("lda").metric(MetricName::Accuracy).train(&plain)?;
    // For no mistake in 100 it is 0.964 to 1 (Clopper and Pearson, 1934).
    let (low, high) = training.interval().unwrap();
    assert!((0.94..0.975).contains(&low) && high == 1.0, "{low} to {high}");
    Ok(())
}
