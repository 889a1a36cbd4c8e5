//! Ranking learns the order within groups, and is measured within them.

use ml_workflow::{Effort, MetricName, Model, Result, Table, Task, Trainer};

use crate::numbers;

/// `ease` raises all grades of a query, and so says nothing about their order.
fn queries(rows: usize, signal: f64) -> Table {
    numbers(rows, ["query", "ease", "match", "other", "grade"], |row, [own, other, e]| {
        let query = (row / 10.0).floor();
        let ease = (query * 0.618).fract();
        [query, ease, own, other, (2.0 * ease + 2.0 * (signal * own + (1.0 - signal) * e)).floor()]
    })
}

fn ranker() -> Trainer {
    Trainer::new("grade").task(Task::Rank).group("query").effort(Effort::Quick)
}

#[test]
fn the_estimate_is_what_new_groups_get() -> Result<()> {
    for signal in [0.0, 0.8] {
        let all = queries(6000, signal);
        let [old, new] =
            [0..2000, 2000..6000].map(|rows| all.select(&Vec::from_iter(rows)).unwrap());
        let training = ranker().train(&old)?;
        assert!(training.candidates.iter().any(|own| own.model == "ranking-boosting"));
        let model = Model::from_bytes(&training.model.to_bytes()?)?;
        assert_eq!(training.metric, MetricName::Ndcg(10));
        let value =
            model.evaluate(&new)?.metrics.iter().find(|own| own.0 == training.metric).unwrap().1;
        assert!(
            (value - training.estimate.unwrap().value).abs() < 0.025,
            "{value} {:?}",
            training.estimate
        );
        assert_eq!(value > 0.97, signal > 0.0, "{value}");
    }
    Ok(())
}

#[test]
fn the_metric_is_that_of_the_scores_within_each_group() -> Result<()> {
    let table = queries(600, 0.5);
    let model = ranker()
        .model("ranking-boosting")
        .metric(MetricName::parse("ndcg@3")?)
        .train(&table)?
        .model;
    let (grades, scores) = (table.column("grade")?.numbers()?, model.predict(&table)?.numbers()?);
    let groups: Vec<_> = (0..600).map(|row| row / 10).collect();
    let found =
        model.evaluate(&table)?.metrics.iter().find(|own| own.0 == MetricName::Ndcg(3)).unwrap().1;
    assert!((found - ml_eval::ndcg(&grades, &scores, &groups, 3)?).abs() < 1e-12);
    Ok(())
}

#[test]
fn ranking_needs_groups_and_grades() {
    let refusal = |trainer: Trainer, table: &Table| trainer.train(table).unwrap_err().to_string();
    assert!(
        refusal(Trainer::new("grade").task(Task::Rank), &queries(100, 1.0)).contains("--group")
    );
    assert!(
        refusal(Trainer::new("grade").model("ranking-boosting"), &queries(100, 1.0))
            .contains("rank")
    );
    let negative =
        numbers(100, ["query", "x", "grade"], |row, [x, ..]| [row % 10.0, x, row % 3.0 - 1.0]);
    assert!(refusal(ranker(), &negative).contains("\"grade\""));
}
