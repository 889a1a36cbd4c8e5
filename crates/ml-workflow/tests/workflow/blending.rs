//! Training without a named model: the race, the blend, and tables with text and dates.

use ml_testkit::{assert_close, same_bits, with_threads};
use ml_workflow::{
    Column, ColumnType, Effort, Explorer, MetricName, Model, Result, Table, Trainer, date_text,
};

use crate::{numbers, penguins};

/// A slope, which suits a line, beside a checkerboard, which suits trees.
fn slope_and_squares(rows: usize) -> Table {
    numbers(rows, ["a", "b", "c", "y"], |row, [a, b, c]| {
        [a, b, c, 6.0 * a + f64::from((b > 0.5) == (c > 0.5)) + 0.3 * (row * row).sin()]
    })
}

fn part(table: &Table, rows: std::ops::Range<usize>) -> Table {
    table.select(&rows.collect::<Vec<_>>()).unwrap()
}

#[test]
fn the_best_single_model_is_named_and_can_be_had_alone() -> Result<()> {
    let (trainer, table) = (Trainer::new("y"), slope_and_squares(150));
    let (blend, single) = (trainer.train(&table)?, trainer.without_blending().train(&table)?);
    let (own, best) = (&blend.candidates[blend.chosen], &blend.candidates[blend.best_single]);
    assert!(blend.model.name() == "blend" && own.score < best.score);
    assert_eq!(
        single.model.members().iter().map(ToString::to_string).collect::<Vec<_>>(),
        [best.to_string()]
    );
    assert_close(&[blend.model.members().iter().map(|member| member.weight).sum()], &[1.0], 1e-12);
    Ok(())
}

#[test]
fn a_listed_candidate_can_be_asked_for_by_name() -> Result<()> {
    let table = penguins();
    let model = Trainer::new("sex")
        .effort(Effort::Quick)
        .set("numbers", "ranks")
        .without_blending()
        .train(&table)?
        .model;
    let named = Trainer::new("sex").model(model.name()).without_cross_validation();
    let again =
        model.params().iter().fold(named, |trainer, (name, value)| trainer.set(name, value));
    assert_eq!(
        again.train(&table)?.model.predict(&table)?.probabilities(),
        model.predict(&table)?.probabilities()
    );
    Ok(())
}

#[test]
fn a_blend_has_the_same_bits_on_any_threads_and_after_loading() -> Result<()> {
    let table = part(&penguins(), 100..230);
    let train =
        |threads| with_threads(threads, || Trainer::new("sex").train(&table).unwrap().model);
    let (model, other) = (train(1), train(3));
    assert!(model.members().len() > 1 && model.to_bytes()? == other.to_bytes()?);
    let probabilities =
        |model: &Model, table: &Table| model.predict(table).unwrap().probabilities().unwrap();
    let (all, loaded) = (probabilities(&model, &table), Model::from_bytes(&model.to_bytes()?)?);
    assert!(same_bits(all.as_slice(), probabilities(&loaded, &table).as_slice()));
    assert!(same_bits(
        &[all[(7, 0)], all[(7, 1)]],
        probabilities(&loaded, &part(&table, 7..8)).as_slice()
    ));
    Ok(())
}

#[test]
fn losers_are_dropped_once_enough_rows_have_spoken() -> Result<()> {
    let training = Trainer::new("y").effort(Effort::Quick).train(&slope_and_squares(4000))?;
    let (dropped, kept): (Vec<_>, Vec<_>) =
        training.candidates.iter().partition(|c| c.dropped_after.is_some());
    assert!(
        dropped
            .iter()
            .any(|c| c.model == "ridge" && c.dropped_after == Some(2) && c.weight.is_none())
    );
    assert!(["baseline", "boosting"].iter().all(|model| kept.iter().any(|c| c.model == *model)));
    assert!(training.warnings.is_empty(), "{:?}", training.warnings);
    Ok(())
}

#[test]
fn a_large_table_is_searched_on_a_sample() -> Result<()> {
    let table = numbers(36_000, ["a", "y"], |_, [a, noise, _]| [a, a + noise]);
    let training = Trainer::new("y").effort(Effort::Quick).folds(2).train(&table)?;
    assert_eq!((training.nrows, training.n_compared), (36_000, 30_000));
    assert!((training.estimate.unwrap().value - 12_f64.sqrt().recip()).abs() < 0.005);
    Ok(())
}

#[test]
fn an_exact_line_is_not_blended_and_shows_its_coefficient() -> Result<()> {
    let model = Trainer::new("y").train(&numbers(80, ["x", "y"], |row, _| [row, 2.0 * row]))?.model;
    assert_close(&[model.equations()[0].terms[0].1.value], &[2.0], 1e-6);
    Ok(())
}

#[test]
fn a_class_without_weight_has_probability_0_in_a_blend() -> Result<()> {
    let table = numbers(150, ["a", "b", "w", "y"], |row, [a, b, noise]| {
        let class =
            if row % 10.0 == 0.0 { 1.0 } else { 2.0 * f64::from(a * b + 0.3 * noise > 0.35) };
        [a, b, f64::from(class != 1.0), class]
    });
    let model = Trainer::new("y").weight("w").train(&table)?.model;
    assert!(model.predict(&table)?.probabilities().unwrap().column(1).iter().all(|&p| p == 0.0));
    Ok(())
}

#[test]
fn a_logarithmic_target_still_predicts_the_mean() -> Result<()> {
    let table = numbers(3000, ["a", "y"], |_, [a, noise, _]| [a, (2.0 * a + 3.0 * noise).exp()]);
    let model = Trainer::new("y").model("linear").set("log_target", true).train(&table)?.model;
    let new = Table::new(vec![Column::from_numbers("a", [0.5])])?;
    let mean = 1_f64.exp() * 3_f64.exp_m1() / 3.0;
    assert!((model.predict(&new)?.numbers().unwrap()[0] / mean - 1.0).abs() < 0.05);
    assert_eq!(model.equations()[0].output, "the logarithm of y");
    Ok(())
}

/// A complaint decides on weekdays, and weekends are always bad.
fn reviews() -> Table {
    let rows = 0..210_usize;
    let (is_cross, is_weekend) = (|row: usize| row * row % 11 < 4, |row: usize| (row + 3) % 7 >= 5);
    let mood = |row| if is_cross(row) { "awful" } else { "lovely" };
    let note = |row| {
        format!(
            "the {} was {} and we stayed {row} minutes",
            ["soup", "room", "view"][row % 3],
            mood(row)
        )
    };
    Table::new(vec![
        Column::from_text("note", rows.clone().map(note)),
        Column::from_text("day", rows.clone().map(|row| date_text(row as f64))),
        Column::from_text("town", rows.clone().map(|row| format!("town{}", row % 19))),
        Column::from_text(
            "y",
            rows.map(|row| if is_cross(row) || is_weekend(row) { "bad" } else { "good" }),
        ),
    ])
    .unwrap()
}

#[test]
fn every_family_learns_from_text_and_dates() -> Result<()> {
    let table = reviews();
    let named = ["logistic", "boosting", "svm", "forest"].map(|name| Trainer::new("y").model(name));
    for trainer in named.into_iter().chain([Trainer::new("y")]) {
        let training = trainer.metric(MetricName::Accuracy).train(&table)?;
        let (model, accuracy) = (&training.model, training.estimate.unwrap().value);
        assert!(
            accuracy > 0.95 && training.candidates.iter().all(|c| c.failure.is_none()),
            "{}: {accuracy}",
            model.name()
        );
        let loaded = Model::from_bytes(&model.to_bytes()?)?;
        assert_eq!(loaded.predict(&table)?.probabilities(), model.predict(&table)?.probabilities());
        assert!(
            model.treatments()[0].contains("calendar parts")
                && model.treatments()[2].starts_with("TF-IDF")
        );
    }
    let terms =
        Trainer::new("y").model("logistic").train(&table)?.model.equations().remove(0).terms;
    let coefficient = |name: &str| terms.iter().find(|term| term.0 == name).unwrap().1.value;
    assert!(coefficient("note: awful") < 0.0 && coefficient("note: lovely") > 0.0);
    assert!(coefficient("day weekday sine") > 0.0 && coefficient("town=town3").is_finite());
    Ok(())
}

#[test]
fn the_search_aims_at_the_metric_that_was_asked_for() -> Result<()> {
    let table = numbers(900, ["a", "class", "amount"], |_, [a, noise, tail]| {
        [a, f64::from(noise < 0.2 * a * a), a + (-tail.ln()).powi(3)]
    });
    let estimate = |target, other, metric| -> Result<f64> {
        let trainer = Trainer::new(target).drop(other).effort(Effort::Quick).metric(metric);
        Ok(trainer.train(&table)?.estimate.unwrap().value)
    };
    // The rare class is nowhere the likelier one, and the mean is far above the median.
    assert!(estimate("class", "amount", MetricName::BalancedAccuracy)? > 0.6);
    assert!(estimate("amount", "class", MetricName::MedianError)? < 1.0);
    Ok(())
}

#[test]
fn a_date_that_orders_the_rows_still_tells_the_weekday() -> Result<()> {
    let trainer = Trainer::new("y").model("tree").time("day");
    let names = |trainer: Trainer| -> Result<Vec<String>> {
        Ok(trainer
            .train(&reviews())?
            .model
            .fields()
            .iter()
            .map(|field| field.name().to_owned())
            .collect())
    };
    assert_eq!(names(trainer.clone())?, ["day", "town", "note"]);
    assert_eq!(names(trainer.drop("day"))?, ["town", "note"]);
    Ok(())
}

#[test]
fn wide_sparse_rows_reach_learners_that_take_only_dense_ones() -> Result<()> {
    let column = |j: usize| {
        let rows = (0..60_usize).filter(|row| row % 2 == j % 2 && (row * j + j / 2) % 7 < 2);
        Column::from_sparse(&format!("feature_{j}"), 60, rows.map(|row| (row, 1.0)).collect())
    };
    let mut columns = (0..240).map(column).collect::<Result<Vec<_>>>()?;
    let unlabelled = Table::new(columns.clone())?;
    for explorer in [Explorer::cluster(), Explorer::outliers()] {
        assert!(explorer.explore(&unlabelled)?.model.is_some());
    }
    columns.push(Column::from_numbers("y", (0..60).map(|row| f64::from(row % 2))));
    let table = Table::new(columns)?;
    let automatic = Trainer::new("y").diagnose().train(&table)?;
    assert!(automatic.candidates.iter().all(|candidate| candidate.failure.is_none()));
    assert!(automatic.model.evaluate(&table)?.metrics[0].1 < 0.3);
    for (name, needs_dense) in [("lda", true), ("svm", false)] {
        let training = Trainer::new("y").model(name).metric(MetricName::Accuracy).train(&table)?;
        assert!(training.estimate.unwrap().value > 0.9, "{name}");
        assert_eq!(training.model.treatments()[0].contains("components"), needs_dense);
    }
    Ok(())
}

#[test]
fn a_line_learns_many_categories_and_missing_cells_of_a_long_table() -> Result<()> {
    let table = numbers(100_000, ["x", "shop", "y"], |_, [a, b, c]| {
        let shop = (90.0 * b).floor();
        if c < 0.1 { [f64::NAN, shop, shop.sin() - 2.0] } else { [a, shop, shop.sin() + a] }
    });
    let trainer = Trainer::new("y").column_type("shop", ColumnType::Category).model("ridge");
    let model = Model::from_bytes(&trainer.folds(2).train(&table)?.model.to_bytes()?)?;
    let found = model.predict(&table)?.numbers()?;
    assert_close(&found, &table.column("y")?.numbers()?, 2e-3);
    assert_eq!(model.predict(&table.select(&[7])?)?.numbers()?, [found[7]]);
    Ok(())
}

#[test]
fn a_line_keeps_its_standard_errors_beside_over_a_thousand_indicators() -> Result<()> {
    let noise = numbers(9000, ["y"], |_, [a, ..]| [a]);
    let code = |row: usize, j: usize| {
        format!("c{}", ml_core::random::task_seed(j as u64, row as u64) % 95)
    };
    let column = |j| Column::from_text(&format!("x{j}"), (0..9000).map(|row| code(row, j)));
    let table = Table::new((0..11).map(column).chain(noise.columns().to_vec()).collect())?;
    let model = Trainer::new("y")
        .model("ridge")
        .set("alpha", "0")
        .without_cross_validation()
        .train(&table)?
        .model;
    assert!(model.equations()[0].terms.iter().all(|term| term.1.significance.is_some()));
    Ok(())
}

#[test]
fn the_default_model_holds_no_training_row() -> Result<()> {
    let rings = numbers(400, ["a", "b", "c", "y"], |_, [a, b, c]| {
        [a, b, c, (9.0 * (a - 0.5).hypot(b - 0.5).hypot(c - 0.5)).sin()]
    });
    let stores_rows = |trainer: Trainer| {
        let candidates = trainer.train(&rings)?.candidates;
        Ok(candidates.iter().any(|candidate| ["knn", "svm"].contains(&candidate.model)))
    };
    assert_eq!(stores_rows(Trainer::new("y")), Ok::<_, ml_workflow::Error>(false));
    assert!(stores_rows(Trainer::new("y").effort(Effort::Quick).allow_stored_rows())?);
    Ok(())
}

#[test]
fn many_classes_are_learned_and_predicted_in_parts_that_agree_with_the_whole() -> Result<()> {
    let grid = |rows| {
        numbers(rows, ["a", "b", "y"], |row, [a, b, _]| {
            [row % 15.0 + 0.5 * a, (row % 150.0 / 15.0).floor() + 0.5 * b, row % 150.0]
        })
    };
    let trainer = Trainer::new("y").task(ml_workflow::Task::Classify).set("n_estimators", 5);
    let (model, new) = (trainer.train(&grid(900))?.model, grid(30_000));
    let mut by_parts = Vec::new();
    model.predict_batches([Ok(new.clone())], |_, predictions| {
        by_parts.push(predictions.labels()?.join(" "));
        Ok::<_, ml_workflow::Error>(())
    })?;
    let labels = model.predict(&new)?.labels()?;
    assert!(by_parts.len() > 1 && by_parts.join(" ") == labels.join(" "));
    assert!((0..30_000).filter(|&row| labels[row] == (row % 150).to_string()).count() > 29_000);
    Ok(())
}

#[test]
fn two_columns_are_found_among_many_more_than_there_are_rows() -> Result<()> {
    let x = ml_core::nalgebra::DMatrix::<f64>::from_iterator(80, 300, {
        use rand::RngExt;
        ml_core::random::stream(0, 0).random_iter().take(80 * 300)
    });
    let column = |j: usize| Column::from_numbers(&format!("x{j}"), x.column(j).iter().copied());
    let y = Column::from_numbers("y", (0..80).map(|row| 1e3 * (x[(row, 7)] + x[(row, 299)])));
    let table = Table::new((0..300).map(column).chain([y]).collect())?;
    let training = Trainer::new("y").effort(Effort::Quick).metric(MetricName::R2).train(&table)?;
    assert!(training.model.members()[0].model == "lasso" && training.estimate.unwrap().value > 0.8);
    Ok(())
}

#[test]
fn a_member_that_fails_on_a_row_gives_an_error() -> Result<()> {
    let trainer = Trainer::new("y").model("ridge").folds(2).average_folds();
    let model = trainer.train(&slope_and_squares(20))?.model;
    assert!(model.predict(&numbers(1, ["a", "b", "c"], |_, _| [1e308; 3])).is_err());
    Ok(())
}

#[test]
fn the_words_of_a_category_place_its_new_values_only_where_they_tell_something() -> Result<()> {
    let (ranks, trades) = (["Junior", "Senior", "Chief"], ["Clerk", "Nurse"]);
    let title = |row: usize| format!("{} {} D{}", ranks[row % 3], trades[row % 2], row % 150);
    let train = |pay: fn(usize) -> f64| {
        let columns = vec![
            Column::from_text("title", (0..450).map(title)),
            Column::from_numbers("pay", (0..450).map(pay)),
        ];
        Model::from_bytes(&Trainer::new("pay").train(&Table::new(columns)?)?.model.to_bytes()?)
    };
    let model = train(|row| 10.0 * (row % 3) as f64 + (row as f64).sin())?;
    let new = Table::new(vec![Column::from_text("title", ["Junior Nurse Z1", "Chief Clerk Z2"])])?;
    let found = model.predict(&new)?.numbers()?.to_vec();
    assert!(found[0].abs() < 3.0 && (found[1] - 20.0).abs() < 3.0, "{found:?}");
    let record =
        Table::from_records([std::collections::BTreeMap::from([("title", "Chief Clerk Z2")])])?;
    assert_eq!(model.predict(&record)?.numbers()?, [found[1]]);
    assert!(train(|row| ((row % 150).pow(2) as f64).sin())?.fields()[0].spelling().is_none());
    Ok(())
}

#[test]
fn a_network_leads_on_a_smooth_function_of_several_numbers() -> Result<()> {
    let table = numbers(600, ["a", "b", "c", "y"], |_, [a, b, c]| {
        [a, b, c, (5.0 * a * b - 3.0 * c).sin() + (a - c).abs()]
    });
    let training = Trainer::new("y").train(&table)?;
    assert_eq!(training.candidates[training.best_single].model, "mlp");
    Ok(())
}

#[test]
fn a_loss_that_only_boosters_have_leaves_the_networks_out() -> Result<()> {
    let (table, trainer) = (slope_and_squares(100), Trainer::new("y").set("max_iter", 5));
    let training = trainer.clone().set("loss", "huber").train(&table)?;
    assert!(training.candidates.iter().all(|own| own.model != "mlp"));
    assert!(trainer.set("loss", "hubris").train(&table).is_err());
    Ok(())
}
