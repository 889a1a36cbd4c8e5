//! What a model file does not give away.

use ml_workflow::{Column, Model, Result, Table, Trainer};

/// Person 0 has 20 rows, 1 to 30 have four each, and 31 to 70 have one. Each is paid their number.
fn payroll() -> Table {
    let people: Vec<u32> =
        [vec![0; 20], (0..120).map(|row| 1 + row % 30).collect(), (31..=70).collect()].concat();
    let note = |&person: &u32| format!("the usual note about the visit of visitor{person}");
    Table::new(vec![
        Column::from_text(
            "email",
            people.iter().map(|person| format!("person{person}@example.org")),
        ),
        Column::from_text("note", people.iter().map(note)),
        Column::from_text("floor", (0..180).map(|row| ["ground", "attic"][row % 7 / 4])),
        Column::from_numbers("y", people.iter().map(|&person| f64::from(person) + 0.5)),
    ])
    .unwrap()
}

fn stores(model: &Model, text: &str) -> bool {
    model.to_bytes().unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

#[test]
fn rare_levels_are_hashes_and_single_ones_have_no_effect() -> Result<()> {
    let trainer = Trainer::new("y").model("ridge").set("alpha", 1e-6).drop("note").drop("floor");
    let model = Model::from_bytes(&trainer.train(&payroll())?.model.to_bytes()?)?;
    assert!(
        stores(&model, "person0@")
            && (1..=70).all(|person| !stores(&model, &format!("person{person}@")))
    );
    let asked = [
        "person17@example.org",
        "Person17@Example.org",
        "person33@example.org",
        "nobody@example.org",
    ];
    let answers =
        model.predict(&Table::new(vec![Column::from_text("email", asked)])?)?.numbers()?;
    assert!(
        (answers[0] - 17.5).abs() < 1e-3 && answers[1] == answers[0] && answers[2] == answers[3]
    );
    assert!(model.equations()[0].terms.iter().all(|term| !term.0.contains("hidden")));
    Ok(())
}

#[test]
fn rare_terms_are_hashes_and_still_count() -> Result<()> {
    let model = Trainer::new("y").model("ridge").drop("email").train(&payroll())?.model;
    assert!(stores(&model, "visitor0") && !stores(&model, "visitor17"));
    let answers = model.predict(&payroll())?.numbers()?;
    assert!((answers[20 + 16] - 17.5).abs() < 1.0 && (answers[20 + 28] - 29.5).abs() < 1.0);
    Ok(())
}

#[test]
fn a_column_that_is_not_used_stores_no_names() -> Result<()> {
    let baseline = Trainer::new("y").model("baseline").train(&payroll())?.model;
    assert!(["person0", "usual", "attic"].iter().all(|name| !stores(&baseline, name)));
    let baseline = Model::from_bytes(&baseline.to_bytes()?)?;
    assert!(baseline.predict(&payroll())?.warnings().is_empty());

    // One row in 400 tells that this column is used.
    let kind =
        Column::from_text("kind", (0..400).map(|row| if row == 201 { "odd" } else { "plain" }));
    let idle = Column::from_text("floor", (0..400).map(|row| ["ground", "attic"][row % 2]));
    let table = Table::new(vec![
        kind,
        idle,
        Column::from_numbers("y", (0..400).map(|row| f64::from(row == 201))),
    ])?;
    let tree =
        Trainer::new("y").model("tree").task(ml_workflow::Task::Regress).set("min_samples_leaf", 1);
    let tree = tree.without_cross_validation().train(&table)?.model;
    assert!(stores(&tree, "odd") && !stores(&tree, "attic"));
    assert_eq!(tree.predict(&table)?.numbers()?, table.column("y")?.numbers()?);
    Ok(())
}
