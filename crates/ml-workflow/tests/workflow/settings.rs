//! What a user sets takes effect in the saved model, or is refused.

use ml_workflow::{
    Column, ColumnType, Effort, MetricName, Result, Table, Trainer, Training, Trend,
};

use crate::numbers;

fn quick(target: &str) -> Trainer {
    Trainer::new(target).effort(Effort::Quick).folds(3)
}

/// The target rises with `x` by a factor, and has a long tail.
fn skewed(rows: usize) -> Table {
    numbers(rows, ["x", "y"], |_, [x, a, b]| [x, 10.0 * (3.0 * x + 2.4 * (a + b - 1.0)).exp()])
}

fn score_of(training: &Training, model: &str) -> f64 {
    training.candidates.iter().find(|own| own.model == model).unwrap().score.unwrap()
}

fn refusal(trainer: Trainer) -> String {
    trainer.train(&skewed(100)).unwrap_err().to_string()
}

#[test]
fn a_quantile_brings_its_loss_and_its_metric() -> Result<()> {
    let table = skewed(1200);
    let y = table.column("y")?.numbers()?;
    for trainer in [
        quick("y"),
        quick("y").model("boosting"),
        quick("y").model("quantile").set("log_target", true),
    ] {
        let training = trainer.set("quantile", 0.9).train(&table)?;
        let said = training.model.predict(&table)?.numbers()?;
        let above = said.iter().zip(&y).filter(|(said, y)| said > y).count() as f64 / 1200.0;
        assert!(training.metric == MetricName::Pinball && (above - 0.9).abs() < 0.03, "{above}");
        let evaluation = training.model.evaluate(&table)?;
        assert_eq!(evaluation.assessment.metric, MetricName::Pinball);
    }
    Ok(())
}

#[test]
fn a_setting_without_an_effect_is_refused_with_its_need() -> Result<()> {
    assert!(refusal(quick("y").model("svm").set("degree", 2)).contains("needs kernel=poly"));
    assert!(
        refusal(quick("y").model("boosting").set("loss", "huber").set("quantile", 0.9))
            .contains("loss=quantile")
    );
    assert!(refusal(quick("y").metric(MetricName::Rmse).set("quantile", 0.9)).contains("pinball"));
    assert!(refusal(quick("y").set("monotonic_cst", "1")).contains("--monotone"));
    let grid = quick("y")
        .model("svm")
        .grid("kernel", ["rbf", "poly"])
        .grid("degree", [2, 3])
        .train(&skewed(100))?;
    assert!(grid.candidates.len() == 3 && grid.candidates.iter().all(|own| own.failure.is_none()));
    Ok(())
}

#[test]
fn percentage_errors_are_minimised() -> Result<()> {
    let training = quick("y").metric(MetricName::Mape).train(&skewed(1500))?;
    // The median has about 1.0, and the best possible is 0.66.
    assert!(training.estimate.unwrap().value < 0.7 && score_of(&training, "baseline") < 0.85);
    Ok(())
}

#[test]
fn always_saying_yes_is_the_baseline_of_f1_and_never_the_model() -> Result<()> {
    let table = numbers(400, ["x", "y"], |row, [x, ..]| [x, f64::from(row % 4.0 == 0.0)]);
    let training = quick("y").metric(MetricName::F1).train(&table)?;
    assert!((score_of(&training, "baseline") - 0.4).abs() < 1e-9);
    assert!(training.model.members().iter().all(|member| member.model != "baseline"));
    Ok(())
}

/// The least and the greatest change in the last output from one of the `values` of `x` to the next.
fn steps(training: &Training, table: &Table, values: &[&str]) -> Result<(f64, f64)> {
    let at = |value: &&str| {
        let others = table.columns().iter().filter(|column| column.name() != "x").cloned();
        let rows = Table::new(
            others.chain([Column::from_text("x", vec![value; table.nrows()])]).collect(),
        )?;
        let outputs = training.model.predict(&rows)?.outputs;
        Ok(outputs.column(outputs.ncols() - 1).into_owned())
    };
    let outputs = values.iter().map(at).collect::<Result<Vec<_>>>()?;
    let changes = outputs.windows(2).map(|pair| &pair[1] - &pair[0]);
    Ok(changes.fold((f64::MAX, f64::MIN), |(least, most), own| {
        (own.min().min(least), own.max().max(most))
    }))
}

#[test]
fn a_monotone_column_binds_the_whole_model() -> Result<()> {
    let table = numbers(600, ["x", "z", "y", "yes"], |_, [x, z, noise]| {
        let y = x + 0.3 * (12.0 * x).sin() + (6.0 * z).sin() + noise;
        [if noise > 0.97 { f64::NAN } else { x }, z, y, f64::from(y > 1.0)]
    });
    let values = ["-1", "0.1", "0.2", "0.3", "0.4", "0.5", "0.7", "0.9", "3"];
    let (amount, class) = (Trainer::new("y").folds(3).drop("yes"), quick("yes").drop("y"));
    let splines = amount.clone().model("ridge").set("numbers", "splines");
    for trainer in
        [amount.clone(), splines.clone(), class.clone(), class.clone().model("linear-svm")]
    {
        let (least, most) =
            steps(&trainer.monotone("x", Trend::Up).train(&table)?, &table, &values)?;
        assert!(least >= -1e-12 && most > 0.01, "{least} {most}");
    }
    for trainer in
        [splines.monotone("x", Trend::Down), class.positive("0").monotone("x", Trend::Up)]
    {
        assert!(steps(&trainer.train(&table)?, &table, &values)?.1 <= 1e-12);
    }
    // With its only column against the trend, a line is flat.
    let flat = amount.clone().drop("z").model("ridge").monotone("x", Trend::Down).train(&table)?;
    assert!(steps(&flat, &table, &values)?.1 <= 1e-12);
    for trainer in [amount.clone().model("forest"), amount.model("ridge").set("fourier", 8)] {
        assert!(
            trainer
                .monotone("x", Trend::Up)
                .train(&table)
                .unwrap_err()
                .to_string()
                .contains("monotone")
        );
    }
    Ok(())
}

#[test]
fn a_monotone_date_loses_its_seasons_and_a_category_is_refused() -> Result<()> {
    let day = |row: usize| format!("{}-{:02}-15", 2000 + row / 12, 1 + row % 12);
    let y = (0..240).map(|row| f64::from(row) / 50.0 + f64::from(row % 12));
    let table =
        Table::new(vec![Column::from_text("x", (0..240).map(day)), Column::from_numbers("y", y)])?;
    let training = quick("y").monotone("x", Trend::Up).train(&table)?;
    assert!(
        steps(&training, &table, &["2005-11-15", "2005-12-15", "2006-01-15", "2016-01-15"])?.0
            >= -1e-12
    );
    let few = table.select(&Vec::from_iter(0..12))?;
    let refused =
        quick("y").column_type("x", ColumnType::Category).monotone("x", Trend::Up).train(&few);
    assert!(refused.unwrap_err().to_string().contains("ordered levels"));
    Ok(())
}

#[test]
fn a_named_model_aims_at_the_metric_or_the_quantile_too() -> Result<()> {
    let training =
        Trainer::new("y").model("boosting").metric(MetricName::Mape).train(&skewed(1500))?;
    assert!(training.estimate.unwrap().value < 0.9);
    let both = Trainer::new("y").model("ridge").model("boosting").set("quantile", 0.9);
    assert!(both.train(&skewed(100)).unwrap_err().to_string().contains("ridge"));
    Ok(())
}

#[test]
fn calibration_keeps_class_weights() -> Result<()> {
    let table = numbers(600, ["x", "y"], |_, [x, chance, _]| [x, f64::from(chance < 0.2 * x)]);
    for model in ["svm", "linear-svm", "logistic"] {
        let model = Trainer::new("y")
            .model(model)
            .set("class_weight", "balanced")
            .without_cross_validation()
            .train(&table)?
            .model;
        // With equal weight on the classes, yes is the likelier from x = 0.5 on.
        let said =
            model.predict(&table)?.labels()?.into_iter().filter(|label| *label == "1").count();
        assert!((180..420).contains(&said), "{}: {said}", model.name());
    }
    assert!(quick("y").set("class_weight", "balanced").train(&table).is_err());
    Ok(())
}

#[test]
fn the_default_trainer_needs_only_a_target() -> Result<()> {
    assert_eq!(refusal(Trainer::default()), "the data has no target");
    let file = |trainer: Trainer| trainer.model("ridge").train(&skewed(100))?.model.to_bytes();
    assert_eq!(file(Trainer::default().target("y"))?, file(Trainer::new("y"))?);
    Ok(())
}
