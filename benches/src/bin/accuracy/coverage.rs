//! How often the stated interval holds the saved model's loss, on simulated tables.

use ml_core::parallel::try_map;
use ml_core::random;
use ml_core::scores::sigmoid;
use ml_workflow::{Column, Effort, MetricName, Result, Table, Trainer};
use rand::RngExt;
use rand_distr::StandardNormal;

const NEW_ROWS: usize = 100_000;

/// The target, from a feature, normal noise and uniform noise.
type Target = fn(f64, f64, f64) -> f64;

fn table(target: Target, seed: u64, rows: usize) -> Result<Table> {
    let mut generator = random::stream(seed, 0);
    let mut row = || {
        let [x, noise] = [(); 2].map(|()| generator.sample(StandardNormal));
        (x, target(x, noise, generator.random()))
    };
    let (x, y): (Vec<_>, Vec<_>) = (0..rows).map(|_| row()).unzip();
    Table::new(vec![Column::from_numbers("x", x), Column::from_numbers("y", y)])
}

pub(super) fn run(runs: usize) -> Result<()> {
    use MetricName::{Accuracy, LogLoss, Mae, Rmse, RocAuc};
    let skewed: Target = |x, noise, _| (0.7 * x + 1.5 * noise).exp();
    let kinds: [(&str, Target, usize, MetricName); 8] = [
        ("A line with normal noise", |x, noise, _| x + noise, 200, Rmse),
        ("Log-normal, σ = 1.5", skewed, 1000, Rmse),
        ("Log-normal, σ = 1.5", skewed, 1000, Mae),
        ("Pareto noise, α = 2.5", |x, _, chance| x + (1.0 - chance).powf(-0.4), 500, Rmse),
        (
            "Claims in 5% of the rows",
            |x, noise, chance| f64::from(chance < 0.05) * (0.3 * x + noise).exp(),
            1000,
            Rmse,
        ),
        ("Two even classes", |x, _, chance| f64::from(chance < sigmoid(3.0 * x)), 100, Accuracy),
        ("A class of 0.4%", |x, _, chance| f64::from(chance < sigmoid(x - 6.0)), 2000, LogLoss),
        ("A class of 2%", |x, _, chance| f64::from(chance < sigmoid(x - 4.4)), 1000, RocAuc),
    ];
    println!(
        "| Target | Rows | Metric | Held by the interval | By ± 2 standard errors | Median interval ÷ estimate |"
    );
    println!("|---|--:|---|--:|--:|--:|");
    for (name, target, rows, metric) in kinds {
        let (new, trainer) = (
            table(target, u64::MAX, NEW_ROWS)?,
            Trainer::new("y").effort(Effort::Quick).metric(metric),
        );
        let outcomes = try_map(runs, |seed| {
            let training = trainer.train(&table(target, seed as u64, rows)?)?;
            let truth =
                training.model.evaluate(&new)?.metrics.into_iter().find(|own| own.0 == metric);
            Ok(training.estimate.zip(training.interval()).zip(truth).map(
                |((own, (low, high)), (_, truth))| {
                    let is_near = (truth - own.value).abs() <= 2.0 * own.std_error.unwrap_or(0.0);
                    ([(low..=high).contains(&truth), is_near], [low / own.value, high / own.value])
                },
            ))
        })?;
        let [held, near] =
            [0, 1].map(|j| 100 * outcomes.iter().flatten().filter(|own| own.0[j]).count() / runs);
        let [low, high] = [0, 1].map(|j| {
            let mut ends: Vec<_> = outcomes.iter().flatten().map(|own| (own.1[j], 1.0)).collect();
            ml_core::statistics::quantile(&mut ends, 0.5).unwrap_or(f64::NAN)
        });
        println!(
            "| {name} | {rows} | {} | {held}% | {near}% | {low:.2} to {high:.2} |",
            metric.name()
        );
    }
    Ok(())
}
