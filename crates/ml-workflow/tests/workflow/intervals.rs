//! Intervals, sets of classes and quantiles hold new rows as often as they say.

use ml_workflow::{Column, Effort, Model, Result, Table, Trainer};

use crate::numbers;

/// The first `rows` rows, and the rest.
fn halves(table: &Table, rows: usize) -> Result<(Table, Table)> {
    Ok((
        table.select(&Vec::from_iter(0..rows))?,
        table.select(&Vec::from_iter(rows..table.nrows()))?,
    ))
}

fn covered(model: &Model, table: &Table, level: f64) -> Result<f64> {
    Ok(model.clone().with_interval(level)?.evaluate(table)?.coverage.unwrap().covered)
}

#[test]
fn intervals_are_wider_where_the_noise_is_and_cover_there_too() -> Result<()> {
    let noisy = |_, [x, noise, e]: [f64; 3]| {
        [x, noise, 5.0 * x + (0.1 + 2.0 * noise) * (e / (1.0 - e)).ln()]
    };
    let (old, new) = halves(&numbers(8000, ["x", "noise", "y"], noisy), 3000)?;
    let model =
        Model::from_bytes(&Trainer::new("y").model("ridge").train(&old)?.model.to_bytes()?)?;
    for level in [0.5, 0.8, 0.9, 0.97] {
        assert!((covered(&model, &new, level)? - level).abs() < 0.025);
    }
    let slices = model.clone().with_interval(0.9)?.evaluate_by(&new, "noise", None)?.slices;
    let coverages: Vec<_> = slices.iter().filter_map(|own| own.coverage).collect();
    assert!(
        coverages.len() == 5 && coverages.iter().all(|own| (own.covered - 0.9).abs() < 0.05),
        "{coverages:?}"
    );
    assert!(coverages[4].mean_size > 4.0 * coverages[0].mean_size);

    let [narrow, wide] = [0.6, 0.9].map(|level| model.clone().with_interval(level).unwrap());
    let (narrow, wide) = (narrow.predict(&new)?, wide.predict(&new)?);
    for ((own, narrow), wide) in
        narrow.numbers()?.into_iter().zip(narrow.bounds()?).zip(wide.bounds()?)
    {
        assert!([wide.0, narrow.0, own, narrow.1, wide.1].is_sorted());
    }
    Ok(())
}

#[test]
fn a_set_holds_the_predicted_class_and_the_true_one_often_enough() -> Result<()> {
    let table = numbers(5000, ["x", "y"], |_, [x, e, _]| [x, (3.0 * x + 3.0 * e).floor()]);
    let (old, new) = halves(&table, 2000)?;
    let model = Trainer::new("y").model("logistic").train(&old)?.model.with_interval(0.9)?;
    assert!((covered(&model, &new, 0.9)? - 0.9).abs() < 0.025);
    let predictions = model.predict(&new)?;
    assert!(predictions.sets()?.iter().map(|set| set[0]).eq(predictions.labels()?));
    Ok(())
}

#[test]
fn intervals_are_honest_for_new_groups() -> Result<()> {
    let effect = |row: f64| 10.0 * ((row / 10.0).floor() * 12.9898).sin();
    let table = numbers(3000, ["x", "y"], |row, [x, e, _]| [x, x + e + effect(row)]);
    let shop = Column::from_text("shop", (0..3000).map(|row| format!("shop-{}", row / 10)));
    let (old, new) = halves(&Table::new([table.columns(), &[shop]].concat())?, 1500)?;
    for trainer in [
        Trainer::new("y").effort(Effort::Quick),
        Trainer::new("y").model("boosting").set("max_iter", 40).set("min_samples_leaf", 4),
    ] {
        let model = trainer.train(&old)?.model.with_interval(0.9)?;
        let [known, unknown] =
            [&old, &new].map(|rows| model.evaluate(rows).unwrap().coverage.unwrap());
        assert!(
            unknown.covered > 0.83 && unknown.mean_size > 1.5 * known.mean_size,
            "{known:?} {unknown:?}"
        );
    }
    Ok(())
}

#[test]
fn a_flexible_model_of_a_quantile_is_above_that_share_of_new_rows() -> Result<()> {
    let (old, new) = halves(&numbers(7000, ["a", "b", "y"], |_, [a, b, e]| [a, b, a + e]), 2000)?;
    let trainer =
        Trainer::new("y").model("boosting").set("quantile", 0.9).set("early_stopping", false);
    let predictions =
        trainer.set("min_samples_leaf", 3).train(&old)?.model.predict(&new)?.numbers()?;
    let below = new
        .column("y")?
        .numbers()?
        .into_iter()
        .zip(predictions)
        .filter(|own| own.0 <= own.1)
        .count();
    assert!((below as f64 / 5000.0 - 0.9).abs() < 0.025, "{below}");
    Ok(())
}

#[test]
fn what_the_rows_cannot_tell_is_refused() -> Result<()> {
    let (table, trainer) =
        (numbers(30, ["x", "y"], |_, [x, e, _]| [x, x + e]), Trainer::new("y").model("ridge"));
    let refusal = |model: Model, level| model.with_interval(level).unwrap_err().to_string();
    assert!(refusal(trainer.train(&table)?.model, 0.99).contains("at most 0.967"));
    assert!(refusal(trainer.train(&table)?.model, 90.0).contains("the interval is 90"));
    let heavy = numbers(300, ["x", "y", "w"], |row, [x, e, _]| {
        [x, x + e, if row < 3.0 { 900.5 } else { 1.0 }]
    });
    assert!(refusal(trainer.clone().weight("w").train(&heavy)?.model, 0.9).contains("at most"));
    let sexes = Trainer::new("sex").model("logistic").train(&crate::penguins())?.model;
    let priors: Vec<_> = sexes.classes().unwrap().iter().cloned().zip([0.1, 0.9]).collect();
    assert!(sexes.clone().with_interval(0.9)?.with_priors(&priors).is_err());
    assert!(refusal(sexes.with_priors(&priors)?, 0.9).contains("class shares"));
    assert!(
        refusal(trainer.without_cross_validation().train(&table)?.model, 0.9).contains("--no-cv")
    );
    Ok(())
}

#[test]
fn the_bounds_of_a_high_quantile_lie_around_the_targets() -> Result<()> {
    let table = numbers(150, ["x", "y"], |_, [x, e, _]| [x, 50.0 + 10.0 * e]);
    let model = Trainer::new("y").model("quantile").unit_costs(19.0, 1.0).train(&table)?.model;
    let bounds = model.with_interval(0.9)?.predict(&table)?.bounds()?;
    assert!(
        bounds.iter().all(|own| (49.0..52.0).contains(&own.0) && own.1 < 61.5),
        "{:?}",
        bounds[0]
    );
    Ok(())
}
