//! Estimates for new groups and later dates, and models that serve them.

use ml_core::random;
use ml_workflow::{Column, Effort, Model, NewRows, Result, Table, Trainer, Training};
use rand::RngExt;

use crate::{numbers, rmse};

/// Ten visits each of 80 people from the `first` on, whose own level only their name or their `size` tells.
fn visits(first: usize, seed: u64, name: fn(usize) -> String) -> Table {
    let (mut noise, people) = (random::stream(seed, 0), (0..800).map(|row| first + row % 80));
    let trait_of =
        |person: usize, which: usize| random::stream(person as u64, 1).random::<[f64; 2]>()[which];
    let x: Vec<f64> = (0..800).map(|_| noise.random()).collect();
    let y = people
        .clone()
        .zip(&x)
        .map(|(person, x)| 3.0 * x + 3.0 * trait_of(person, 0) + 0.2 * noise.random::<f64>());
    Table::new(vec![
        Column::from_numbers("y", y),
        Column::from_text("who", people.clone().map(name)),
        Column::from_numbers("size", people.map(|person| trait_of(person, 1))),
        Column::from_numbers("x", x),
    ])
    .unwrap()
}

fn quick() -> Trainer {
    Trainer::new("y").effort(Effort::Quick)
}

fn kinds(training: &Training) -> Vec<(NewRows, Option<&str>)> {
    training.estimates().iter().map(|own| (own.rows, own.column.as_deref())).collect()
}

#[test]
fn one_model_serves_known_and_new_people_and_says_how_well() -> Result<()> {
    let names: [fn(usize) -> String; 2] =
        [|person| format!("p{person}@example.org"), |person| (person * 37 % 1009).to_string()];
    for name in names {
        let training = quick().train(&visits(0, 1, name))?;
        assert_eq!(kinds(&training), [(NewRows::Similar, None), (NewRows::NewGroups, Some("who"))]);
        let model = Model::from_bytes(&training.model.to_bytes()?)?;
        let [known, new] = [0, 80].map(|first| rmse(&model, &visits(first, 2, name)));
        // The people's own levels have a standard deviation of 0.87.
        assert!(known < 0.55 && new < 1.05, "{known} and {new}");
        let (low, high) = training.interval().unwrap();
        assert!(low < new && new < high, "{new} is not from {low} to {high}");
        assert_eq!(training.estimate.unwrap().value, training.estimates()[1].estimate);

        let (known, new) = (visits(0, 2, name), visits(80, 2, name));
        let column = |name| {
            let cell = |row: usize| {
                [&known, &new][row % 2].column(name).unwrap().written(row).into_owned()
            };
            Column::from_text(name, (0..20).map(cell))
        };
        let mixed =
            model.predict(&Table::new(["who", "size", "x"].map(column).into())?)?.numbers()?;
        let apart = [model.predict(&known)?.numbers()?, model.predict(&new)?.numbers()?];
        assert!((0..20).all(|row| (mixed[row] - apart[row % 2][row]).abs() < 1e-9));
    }
    Ok(())
}

#[test]
fn a_named_model_or_a_dropped_column_is_validated_on_new_groups_too() -> Result<()> {
    let table = visits(0, 1, |person| format!("p{person}"));
    for trainer in [
        Trainer::new("y").model("tree"),
        quick().drop("who"),
        quick().column_type("who", ml_workflow::ColumnType::Id),
    ] {
        let training = trainer.train(&table)?;
        let [similar, new] = training.estimates() else { panic!("{:?}", kinds(&training)) };
        assert!(new.estimate > 1.3 * similar.estimate && new.members.is_empty());
    }
    assert_eq!(kinds(&quick().group("who").train(&table)?), [(NewRows::NewGroups, Some("who"))]);
    Ok(())
}

#[test]
fn a_smooth_effect_of_a_whole_number_and_an_idle_date_are_no_groups() -> Result<()> {
    let table = numbers(1000, ["age", "shop", "y"], |_, [a, b, noise]| {
        [(70.0 * a).round(), (50.0 * b).round(), (9.0 * a).sin() + 0.3 * noise]
    });
    let dates = Column::from_text(
        "day",
        (0..1000).map(|row| ml_workflow::date_text(f64::from(19_000 + row))),
    );
    let training = quick().train(&Table::new([table.columns(), &[dates]].concat())?)?;
    assert_eq!(kinds(&training), [(NewRows::Similar, None)]);
    Ok(())
}

#[test]
fn a_trend_goes_on_whether_or_not_the_time_is_named() -> Result<()> {
    let table =
        numbers(720, ["day", "x", "y"], |row, [x, noise, _]| [row, x, 0.05 * row + x + noise]);
    let [past, future] =
        [0..600, 600..720].map(|rows| table.select(&Vec::from_iter(rows)).unwrap());
    for trainer in [quick().time("day"), quick()] {
        let training = trainer.train(&past)?;
        assert_eq!(kinds(&training).last(), Some(&(NewRows::LaterDates, Some("day"))));
        assert!(rmse(&training.model, &future) < 0.5);
    }
    Ok(())
}
