use ml_testkit::assert_close;
use ml_workflow::{
    Column, ColumnRole, Effort, MetricName, Result, Table, TableReader, Task, Trainer, Training,
};

use crate::{numbers, penguins};

fn estimate(training: Result<Training>) -> f64 {
    training.unwrap().estimate.unwrap().value
}

#[test]
fn every_candidate_of_the_portfolio_runs() -> Result<()> {
    let table = penguins().select(&(0..344).step_by(2).collect::<Vec<_>>())?;
    for target in ["species", "body_mass_g"] {
        let training = Trainer::new(target).effort(Effort::Thorough).folds(2).train(&table)?;
        assert!(training.candidates.iter().all(|candidate| candidate.score.is_some()));
        let (baseline, winner) = (&training.candidates[0], &training.candidates[training.chosen]);
        let expected = training.estimate.unwrap().value;
        assert!(winner.score.unwrap() <= expected && expected < 0.5 * baseline.score.unwrap());
    }
    Ok(())
}

#[test]
fn a_short_counting_column_is_learned_from() -> Result<()> {
    let table = numbers(16, ["x", "y"], |row, _| [row + 1.0, 2.0 * (row + 1.0)]);
    for trainer in [Trainer::new("y"), Trainer::new("y").model("boosting")] {
        let model = trainer.train(&table)?.model;
        assert_eq!(model.task(), Task::Regress);
        let metrics = model.evaluate(&table)?.metrics;
        assert!(
            metrics.iter().any(|&(name, value)| name == MetricName::R2 && value > 0.9),
            "{metrics:?}"
        );
    }
    Ok(())
}

#[test]
fn coefficients_are_in_the_columns_own_units() -> Result<()> {
    let table = numbers(50, ["pay", "rate", "y"], |_, [a, b, _]| {
        let (pay, rate) = (4e4 + 1e4 * a, b / 100.0);
        [pay, rate, 7.0 + 0.002 * pay - 300.0 * rate]
    });
    for trainer in
        [Trainer::new("y").model("linear"), Trainer::new("y").model("ridge").set("ALPHA", 1e-9)]
    {
        let equation = trainer.train(&table)?.model.equations().remove(0);
        let found =
            [equation.intercept.value, equation.terms[0].1.value * 1e3, equation.terms[1].1.value];
        assert_close(&found, &[7.0, 2.0, -300.0], 1e-6);
    }
    Ok(())
}

#[test]
fn a_weak_flag_outranks_a_random_number() -> Result<()> {
    let table = numbers(500, ["noise", "flag", "y"], |row, [noise, flip, _]| {
        [noise, if flip < 0.65 { row % 2.0 } else { 1.0 - row % 2.0 }, row % 2.0]
    });
    for name in ["forest", "boosting"] {
        let model = Trainer::new("y").model(name).without_cross_validation().train(&table)?.model;
        let [noise, flag] = model.importances().unwrap().values[..] else { panic!("two columns") };
        assert!(flag > 0.02 && noise.abs() < flag / 2.0, "{name}: {noise} and {flag}");
    }
    Ok(())
}

#[test]
fn groups_and_time_take_away_what_random_folds_leak() {
    let table = numbers(240, ["patient", "x", "y"], |row, [noise, ..]| {
        let patient = (row / 6.0).floor();
        [patient, patient + noise / 10.0, (patient * patient).sin()]
    });
    let nearest = || Trainer::new("y").model("knn").set("n_neighbors", 1);
    let unaware = nearest().drop("patient").train(&table).unwrap();
    assert!(unaware.estimates()[0].estimate < 0.1 && unaware.estimate.unwrap().value > 0.5);
    assert!(estimate(nearest().group("patient").train(&table)) > 0.5);
    assert!(estimate(nearest().time("patient").train(&table)) > 0.5);
}

#[test]
fn weights_and_costs_change_the_decision() -> Result<()> {
    let parse = |text| TableReader::new().parse(text);
    let table = parse("x,w,y\n1,1,good\n2,1,good\n3,1,good\n4,9,bad\n")?;
    let decision = |trainer: Trainer| -> Result<String> {
        let model = trainer.model("baseline").train(&table)?.model;
        Ok(model.predict(&table)?.labels().unwrap()[0].to_owned())
    };
    assert_eq!(decision(Trainer::new("y"))?, "good");
    assert_eq!(decision(Trainer::new("y").weight("w"))?, "bad");
    assert_eq!(decision(Trainer::new("y").costs(parse(",good,bad\ngood,0,1\nbad,5,0\n")?))?, "bad");
    assert_eq!(
        decision(Trainer::new("y").costs(parse(",good,bad\ngood,0,5\nbad,1,0\n")?))?,
        "good"
    );
    assert!(decision(Trainer::new("y").costs(parse(",good,ugly\ngood,0,5\nbad,1,0\n")?)).is_err());
    Ok(())
}

#[test]
fn several_targets_work_natively_and_one_at_a_time() -> Result<()> {
    let table = numbers(200, ["a", "b", "sum", "gap", "high", "low"], |_, [a, b, _]| {
        [a, b, a + b, a - b, f64::from(a > 0.5), f64::from(b < 0.3)]
    });
    for name in ["forest", "boosting"] {
        let regress = Trainer::new("sum").target("gap").drop("high").drop("low");
        assert!(estimate(regress.model(name).metric(MetricName::R2).train(&table)) > 0.9);
        let model = Trainer::new("high").target("low").model(name).train(&table)?.model;
        let predictions = model.predict(&table)?;
        let truth = table.column("low")?;
        assert!(
            (0..200).all(|row| predictions.target("low").unwrap().labels().unwrap()[row]
                == truth.written(row))
        );
    }
    Ok(())
}

#[test]
fn awkward_columns_and_rows_are_reported() -> Result<()> {
    let label = |row: usize| ["a", "b", "a", "b", ""][row % 5];
    let table = Table::new(vec![
        Column::from_numbers("row_id", (0..60).map(f64::from)),
        Column::from_numbers("x", (0..60).map(|row| f64::from(row % 5))),
        Column::from_text("same", ["k"; 60]),
        Column::from_text("y", (0..60).map(|row| if row == 0 { "c" } else { label(row) })),
    ])?;
    let training = Trainer::new("y").effort(Effort::Quick).train(&table)?;
    let roles: Vec<_> = training.columns.iter().map(|column| column.role).collect();
    assert_eq!(
        roles,
        [ColumnRole::Unused, ColumnRole::Feature, ColumnRole::Constant, ColumnRole::Target]
    );
    assert_eq!((training.nrows, training.n_unlabelled, training.n_folds), (48, 12, Some(5)));
    assert_eq!(training.model.predict(&table)?.probabilities().unwrap().shape(), (60, 3));
    Ok(())
}

#[test]
fn a_failing_candidate_is_listed_beside_the_winner() -> Result<()> {
    let training =
        Trainer::new("species").model("knn").grid("n_neighbors", [0, 5]).train(&penguins())?;
    assert_eq!(training.chosen, 1);
    assert!(training.candidates[0].failure.is_some() && training.warnings[0].contains("failed"));
    let slow = Trainer::new("species").model("logistic").set("max_iter", 1).train(&penguins())?;
    assert!(slow.warnings.iter().any(|warning| warning.contains("did not converge")));
    Ok(())
}

#[test]
fn recall_is_about_the_rare_class_unless_another_is_named() -> Result<()> {
    let label = |row: usize| if row.is_multiple_of(10) { "fraud" } else { "ok" };
    let table = Table::new(vec![
        Column::from_numbers("x", (0..100).map(f64::from)),
        Column::from_text("y", (0..100).map(label)),
    ])?;
    let always_ok = Trainer::new("y").model("baseline").set("constant", 1);
    let recall = || always_ok.clone().metric(MetricName::Recall);
    assert_eq!(
        [estimate(recall().train(&table)), estimate(recall().positive("ok").train(&table))],
        [0.0, 1.0]
    );
    Ok(())
}

#[test]
fn rows_that_were_entered_thrice_do_not_leak_but_coarse_rows_may_repeat() -> Result<()> {
    let noise = numbers(100, ["a", "b", "y"], |_, [a, b, y]| [a, b, y.round()]);
    let thrice = noise.select(&(0..300).map(|row| row / 3).collect::<Vec<_>>())?;
    let nearest = Trainer::new("y").model("knn").set("n_neighbors", 1).metric(MetricName::Accuracy);
    assert!(estimate(nearest.train(&thrice)) < 0.65);
    let coarse = numbers(600, ["a", "b", "y"], |row, _| {
        [row % 5.0, row % 6.0, (row % 5.0 + row % 6.0) % 2.0]
    });
    assert_eq!(estimate(nearest.train(&coarse)), 1.0);
    Ok(())
}

#[test]
fn a_grid_scores_each_value_as_it_would_be_scored_alone() -> Result<()> {
    let table = penguins();
    for (model, name, values) in [
        ("knn", "n_neighbors", [1, 4, 9]),
        ("tree", "max_depth", [1, 2, 5]),
        ("logistic", "C", [1, 3, 9]),
    ] {
        let trainer = || Trainer::new("sex").model(model);
        let together = trainer().grid(name, values).train(&table)?.candidates;
        for (shared, value) in together.iter().zip(values) {
            let alone = trainer().set(name, value).train(&table)?.candidates.remove(0);
            assert_close(&[shared.score.unwrap()], &[alone.score.unwrap()], 1e-5);
        }
    }
    Ok(())
}

#[test]
fn survey_weights_have_no_unit_and_small_whole_ones_are_counts() -> Result<()> {
    let weighted = |unit: f64| {
        numbers(120, ["a", "b", "y", "w"], |row, [a, b, c]| [a, b, a + c, unit * (1.0 + row % 3.0)])
    };
    let slope = |trainer: Trainer, table: &Table| {
        let training = trainer.model("ridge").set("alpha", 100).train(table)?;
        Ok::<_, ml_workflow::Error>((
            training.model.equations()[0].terms[0].1.value,
            training.warnings,
        ))
    };
    let trainer = || Trainer::new("y").weight("w");
    let (survey, warnings) = slope(trainer(), &weighted(1e5))?;
    assert!(warnings[0].contains("relative"));
    assert!((survey - slope(trainer(), &weighted(1e-3))?.0).abs() < 1e-12);

    let copies: Vec<_> = (0..120).flat_map(|row| vec![row; 1 + row % 3]).collect();
    let copied = slope(Trainer::new("y").drop("w"), &weighted(1.0).select(&copies)?)?.0;
    assert!((slope(trainer(), &weighted(1.0))?.0 - copied).abs() < 1e-12);
    let stated = slope(trainer().weight_kind(ml_workflow::WeightKind::Counts), &weighted(1e5))?.0;
    assert!(survey < 0.9 * copied && copied < 0.9 * stated);
    Ok(())
}

#[test]
fn a_target_in_small_units_is_learned_beside_one_in_large_units() -> Result<()> {
    let table = numbers(300, ["a", "b", "price", "share"], |_, [a, b, c]| [a, b, 1e6 * (a + c), b]);
    for trainer in [Trainer::new("price"), Trainer::new("price").model("tree").set("max_depth", 4)]
    {
        let training = trainer.target("share").train(&table)?;
        assert_eq!(training.metric, MetricName::R2);
        assert!(training.model.importances().is_none_or(|own| own.values[1] > 0.5));
        let found = training.model.predict(&table)?.target("share")?.numbers()?;
        ml_testkit::assert_close(&found, &table.column("share")?.numbers()?, 0.1);
    }
    Ok(())
}

#[test]
fn an_option_that_would_have_no_effect_is_refused() {
    let message = |trainer: Trainer| trainer.train(&penguins()).unwrap_err().to_string();
    assert!(message(Trainer::new("sex").leave_one_out().time("year")).contains("leave-one-out"));
    assert!(message(Trainer::new("sex").gap(1.0)).contains("without a time column"));
}

#[test]
fn a_table_of_counts_trains_as_its_cases_would() -> Result<()> {
    let counted = numbers(8, ["a", "b", "y", "n"], |row, _| {
        let [a, b, y] = [1.0, 2.0, 4.0].map(|unit| (row / unit).floor() % 2.0);
        [a, b, y, if (a == b) == (y == 1.0) { 80.0 } else { 20.0 }]
    });
    let training = Trainer::new("y").weight("n").effort(Effort::Quick).train(&counted)?;
    let entropy = -(0.8 * 0.8_f64.ln() + 0.2 * 0.2_f64.ln());
    assert!((training.estimate.unwrap().value - entropy).abs() < 0.03 && training.nrows == 8);
    assert!(matches!(&training.warnings[..], [only] if only.contains("counts of rows")));
    Ok(())
}

#[test]
fn a_rare_outcome_in_a_table_of_counts_is_learned_and_is_the_positive_one() -> Result<()> {
    let table = Table::new(vec![
        ml_workflow::Column::from_text("group", ["p", "p", "q", "q"]),
        ml_workflow::Column::from_text("y", ["ok", "ill", "ok", "ill"]),
        ml_workflow::Column::from_numbers("n", [9e5, 10.0, 2e5, 40.0]),
    ])?;
    let trainer = Trainer::new("y").weight("n").model("baseline").model("naive-bayes");
    let training = trainer.diagnose().train(&table)?;
    assert_eq!((training.model.name(), training.n_folds), ("naive-bayes", Some(5)));
    assert_eq!(training.model.targets()[0].positive(), Some("ill"));
    assert_eq!(training.diagnostics.unwrap().assessment.suspects.len(), 2);
    Ok(())
}

#[test]
fn a_later_target_is_read_with_the_decimal_mark_of_training() -> Result<()> {
    let table = |x: &[f64], y: &[&str]| {
        Table::new(vec![Column::from_numbers("x", x.to_vec()), Column::from_text("y", y.to_vec())])
    };
    let training = table(&[0.5, 1.0, 1.5, 2.5], &["500,0", "1.000", "1.500", "2.500,0"])?;
    let trainer = Trainer::new("y").model("linear").without_cross_validation();
    let model = trainer.train(&training)?.model;
    let metrics = model.evaluate(&table(&[2.0, 3.0], &["2.000", "3.000"])?)?.metrics;
    assert!(metrics.iter().any(|&(name, value)| name == MetricName::Rmse && value < 1e-6));
    Ok(())
}

#[test]
fn a_few_numbers_and_a_word_are_classes() -> Result<()> {
    let grades = (0..100).map(|row| if row % 15 == 0 { "U" } else { ["1", "2", "3"][row % 3] });
    let table = Table::new(
        [numbers(100, ["x"], |_, [x, ..]| [x]).columns(), &[Column::from_text("y", grades)]]
            .concat(),
    )?;
    assert_eq!(
        Trainer::new("y").model("baseline").train(&table)?.model.classes().unwrap(),
        ["1", "2", "3", "U"]
    );
    Ok(())
}
