//! Contributions add up, for every kind of model, and say what they should.

use ml_workflow::{
    CalibrationMethod, Column, Effort, Explorer, Model, Result, Structure, Table, Task, Trainer,
    describe_clusters,
};

use crate::{numbers, penguins};

/// Checks that every row's contributions add up to its result, and do not depend on the other rows.
#[track_caller]
fn assert_adds_up(model: &Model, table: &Table) -> Result<()> {
    let table = &table.select(&Vec::from_iter((0..table.nrows()).step_by(table.nrows() / 12)))?;
    let (own, predictions) = (model.explain(table)?, model.predict(table)?);
    for (row, &output) in own.outputs.iter().enumerate() {
        let (sum, outputs) =
            (own.base[row] + own.contributions.row(row).sum(), &predictions.outputs);
        let (found, expected) = match (model.task(), model.targets()) {
            (Task::Cluster, _) => (sum, f64::from(outputs[(row, 0)] == output as f64)),
            (Task::Classify, [first, _, ..]) if first.first_is_positive => {
                (1.0 / (1.0 + sum.exp()), outputs[(row, output)])
            }
            (Task::Classify, _) => (1.0 / (1.0 + (-sum).exp()), outputs[(row, output)]),
            _ => (sum, outputs[(row, output)]),
        };
        assert!(
            (found - expected).abs() < 1e-7 * expected.abs().max(1.0),
            "{}: {found} for {expected}",
            model.name()
        );
    }
    assert_eq!(model.explain(&table.select(&[5])?)?.contributions.row(0), own.contributions.row(5));
    Ok(())
}

#[test]
fn contributions_add_up_for_every_named_model() -> Result<()> {
    let table = penguins().select(&Vec::from_iter((0..344).step_by(3)))?;
    for info in ml_workflow::models() {
        for &(task, _) in &info.tasks {
            let named = |target| {
                Trainer::new(target).model(info.name).without_cross_validation().train(&table)
            };
            let explored =
                |explorer: Explorer| explorer.model(info.name).explore(&table).map(|own| own.model);
            let models = match task {
                Task::Classify => vec![Some(named("species")?.model), Some(named("sex")?.model)],
                Task::Regress => vec![Some(named("body_mass_g")?.model)],
                Task::Rank => continue,
                Task::Cluster => vec![explored(Explorer::cluster())?],
                Task::Outliers => vec![explored(Explorer::outliers())?],
                _ => vec![explored(Explorer::reduce())?],
            };
            models.iter().flatten().try_for_each(|model| assert_adds_up(model, &table))?;
        }
    }
    Ok(())
}

#[test]
fn contributions_add_up_through_blends_and_wrappers() -> Result<()> {
    let table = penguins();
    let named = |target, model| Trainer::new(target).model(model);
    for trainer in [
        Trainer::new("species").effort(Effort::Quick),
        Trainer::new("sex").effort(Effort::Quick),
        Trainer::new("body_mass_g").effort(Effort::Quick),
        named("body_mass_g", "boosting").set("log_target", true).set("max_iter", 20),
        named("body_mass_g", "boosting").set("quantile", 0.8).set("max_iter", 20),
        named("body_mass_g", "boosting").set("loss", "poisson").set("max_iter", 20),
        named("body_mass_g", "ridge").target("bill_depth_mm"),
        named("body_mass_g", "ridge").set("components", 3),
        named("species", "logistic").average_folds(),
        named("species", "tree").calibrate(CalibrationMethod::ALL[1]),
    ] {
        assert_adds_up(&trainer.train(&table)?.model, &table)?;
    }
    let model = named("species", "logistic").train(&table)?.model;
    assert_adds_up(
        &model.with_priors(&[("Adelie", 0.1), ("Chinstrap", 0.8), ("Gentoo", 0.1)])?,
        &table,
    )?;
    let flags = numbers(200, ["a", "b", "high", "low"], |_, [a, b, c]| {
        [a, b, f64::from(a > c), f64::from(b < c)]
    });
    assert_adds_up(&named("high", "logistic").target("low").train(&flags)?.model, &flags)
}

#[test]
fn a_sum_over_columns_is_shared_out_as_it_was_made() -> Result<()> {
    let table =
        numbers(400, ["a", "b", "idle", "y"], |_, [a, b, c]| [1.7e9 + a, b, c, 10.0 * a - 4.0 * b]);
    // The second is estimated, its columns being mixed.
    let linear = Trainer::new("y").model("linear");
    for trainer in [linear.clone(), linear.set("components", 3)] {
        let own = trainer.train(&table)?.model.explain(&table)?;
        for (j, (name, factor)) in [("a", 10.0), ("b", -4.0), ("idle", 0.0)].into_iter().enumerate()
        {
            let cells = table.column(name)?.numbers()?;
            let mean = cells.iter().sum::<f64>() / 400.0;
            assert!((0..400).all(|row| {
                (own.contributions[(row, j)] - factor * (cells[row] - mean)).abs() < 0.05
            }));
        }
    }
    Ok(())
}

#[test]
fn a_linear_models_base_is_its_mean_also_with_rare_values() -> Result<()> {
    let table = numbers(500, ["rare", "skewed", "y"], |row, [a, b, _]| {
        let (rare, skewed) = (if row % 50.0 == 0.0 { 1.0 + a } else { 0.0 }, (6.0 * b).exp());
        [rare, skewed, 100.0 * rare + 0.1 * skewed]
    });
    let own = Trainer::new("y").model("linear").train(&table)?.model.explain(&table)?;
    assert!(own.contributions.row_mean().amax() < 1e-6, "{}", own.contributions.row_mean());
    Ok(())
}

#[test]
fn a_difference_of_two_columns_credits_each_with_its_own_sign() -> Result<()> {
    let table = numbers(2000, ["a", "b", "y"], |_, [a, b, c]| [c + 0.3 * a, c + 0.3 * b, a - b]);
    let model = Trainer::new("y").model("boosting").set("pairs", 3).set("max_iter", 50);
    let table_of = |a, b| numbers(1, ["a", "b"], |_, _| [a, b]);
    let own = model.without_cross_validation().train(&table)?.model.explain(&table_of(1.1, 1.0))?;
    assert!(own.contributions[0] > 0.2 && own.contributions[1] < -0.1, "{own:?}");
    Ok(())
}

#[test]
fn reasons_name_the_cell_and_a_texts_strongest_words() -> Result<()> {
    let mood = |row: usize| ["dreadful", "lovely"][row % 2];
    let notes = (0..200).map(|row| {
        format!("the visit number{} on day{} was {} for us all", row % 23, row % 7, mood(row))
    });
    let table = Table::new(vec![
        Column::from_text("note", notes),
        Column::from_numbers("age", (0..200).map(|row| f64::from(20 + row % 37))),
        Column::from_text(
            "left",
            (0..200).map(|row| ["yes", "no"][(row + usize::from(row % 29 == 5)) % 2]),
        ),
    ])?;
    let model = Trainer::new("left").model("logistic").train(&table)?.model;
    assert_adds_up(&model, &table)?;
    let explainer = model.explainer(None)?;
    let reasons = explainer.reasons(&table, &explainer.explain(&table)?, 2)?;
    for (row, own) in reasons.iter().enumerate().take(4) {
        assert_eq!(
            (&*own[0].column, &*own[0].words[0], own[0].contribution > 0.0),
            ("note", mood(row), row % 2 == 0)
        );
        assert!(
            own[1].to_string().starts_with(&format!("age = {} (average 3", 20 + row)),
            "{}",
            own[1]
        );
    }
    // A text is compared with texts like those of training, and not with none.
    let bayes = Trainer::new("left").model("naive-bayes").train(&table)?.model;
    for own in [model.explain(&table)?, bayes.explain(&table)?] {
        let note = own.contributions.column(1);
        assert!(note.mean().abs() < 0.15 * note.abs().mean(), "{}", note.mean());
    }
    let sure = table
        .select(&[0])?
        .columns()
        .iter()
        .map(|own| match own.name() {
            "note" => Column::from_text("note", ["dreadful ".repeat(20) + "day"]),
            _ => own.clone(),
        })
        .collect();
    let (sure, of_bayes) = (Table::new(sure)?, bayes.explainer(None)?);
    assert!(bayes.predict(&sure)?.probabilities()?.min() < 1e-16);
    assert_eq!(of_bayes.reasons(&sure, &of_bayes.explain(&sure)?, 1)?[0][0].words[0], "dreadful");
    let other = model.explainer(Some("no"))?.explain(&table)?;
    assert!((other.contributions + explainer.explain(&table)?.contributions).amax() < 1e-9);
    assert!(model.explainer(Some("maybe")).is_err());
    Ok(())
}

#[test]
fn an_outlier_names_its_odd_cell_and_a_cluster_what_sets_it_apart() -> Result<()> {
    let table =
        numbers(300, ["a", "b", "c"], |row, [a, b, c]| [a, if row == 70.0 { 40.0 } else { b }, c]);
    let odd = Explorer::outliers().explore(&table)?.oddities(&table, 1, 1)?;
    assert_eq!(
        (odd[0].0, &*odd[0].1[0].column, odd[0].1[0].value.as_deref()),
        (70, "b", Some("40"))
    );

    let table =
        numbers(300, ["a", "b"], |row, [a, b, _]| [a, 1000.0 + 200.0 * (row % 2.0) + 0.1 * b]);
    let found = Explorer::cluster().set("n_clusters", 2).explore(&table)?;
    let Structure::Clusters(clusters) = &found.structure else { unreachable!() };
    let own = &found.clusters[clusters[1].unwrap()];
    assert_eq!(
        (own.nrows, &own.traits[..]),
        (150, &["b averages 1200 (others 1000)".to_owned()][..])
    );
    assert_eq!(describe_clusters(&table, clusters)?, found.clusters);
    let close = numbers(300, ["latitude"], |row, _| [37.7712 + 0.004 * (row % 2.0)]);
    let traits = &describe_clusters(&close, clusters)?[own.cluster].traits;
    assert_eq!(traits, &["latitude averages 37.775 (others 37.771)"]);
    Ok(())
}

#[test]
fn a_file_of_format_1_says_what_it_lacks() -> Result<()> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved");
    let table = Table::read(format!("{folder}/queries.csv"))?;
    let files = std::fs::read_dir(format!("{folder}/v1")).unwrap().map(|own| own.unwrap().path());
    let models: Vec<_> = files
        .filter_map(|path| Model::load(path).ok())
        .filter(|own| own.task().has_target())
        .collect();
    assert!(models.len() > 10);
    for model in models {
        let errors = [
            model.explain(&table).err(),
            model.drift(&table).err(),
            model.with_interval(0.9).err(),
        ];
        assert!(
            errors.iter().all(|own| own
                .as_ref()
                .is_some_and(|own| own.to_string().contains("train it again")))
        );
    }
    Ok(())
}
