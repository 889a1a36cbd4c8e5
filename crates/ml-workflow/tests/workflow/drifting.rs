//! Drift is found where there is some, and only there.

use std::ops::Range;

use ml_core::random::task_seed;
use ml_workflow::{Column, Result, Table, Trainer};

/// `change` may alter the cell of a named column in a row.
fn customers(rows: Range<u64>, change: impl Fn(&str, u64, String) -> String) -> Result<Table> {
    let share = |stream: u64, row: u64| task_seed(stream, row) as f64 / u64::MAX as f64;
    let rank = |stream, row, count: f64| count.powf(share(stream, row)) as u64;
    let cell = |name: &str, row: u64| match name {
        "charge" => format!("{:.2}", 20.0 + 80.0 * share(1, row)),
        "calls" if share(2, row) < 0.2 => String::new(),
        "calls" => rank(3, row, 9.0).to_string(),
        "plan" => ["basic", "basic", "family", "plus"][(4.0 * share(4, row)) as usize].to_owned(),
        "town" => format!("town-{}", rank(5, row, 400.0)),
        "note" => (0..6 + rank(6, row, 6.0))
            .map(|at| "o".repeat(1 + rank(7 + at, row, 50.0) as usize) + " ")
            .collect(),
        _ => (share(1, row) + 0.3 * share(4, row) + 0.2 * share(5, row) > 0.3 + share(0, row))
            .to_string(),
    };
    let column =
        |name| Column::from_text(name, rows.clone().map(|row| change(name, row, cell(name, row))));
    Table::new(["charge", "calls", "plan", "town", "note", "left"].map(column).into())
}

fn same(_: &str, _: u64, cell: String) -> String {
    cell
}

#[test]
fn a_fresh_sample_of_any_size_raises_no_alarm() -> Result<()> {
    for trained in [60, 400, 3000] {
        let model = Trainer::new("left")
            .model("logistic")
            .without_cross_validation()
            .train(&customers(0..trained, same)?)?
            .model;
        for rows in [1, 2, 10, 100, 1000, 20_000] {
            let drift = model.drift(&customers(10_000 * rows..10_001 * rows, same)?)?;
            assert!(drift.columns.iter().all(|own| !own.drifted), "{trained}: {drift:?}");
        }
    }
    Ok(())
}

#[test]
fn each_change_is_found_in_its_own_column_and_put_in_words() -> Result<()> {
    let model = Trainer::new("left").model("logistic").train(&customers(0..1500, same)?)?.model;
    type Change = fn(u64, String) -> String;
    let changes: [(&str, Change, &str); 7] = [
        ("charge", |_, cell| cell.replace('.', ""), "times as large"),
        (
            "charge",
            |row, cell| if row % 20 == 0 { cell.replace('.', "") } else { cell },
            "5% are above",
        ),
        (
            "calls",
            |row, cell| if row % 2 == 0 { String::new() } else { cell },
            "59% are missing, against 19%",
        ),
        ("plan", |_, cell| cell.replace("family", "plus"), "% are"),
        (
            "plan",
            |_, cell| cell.replace("plus", "premium"),
            "categories that the model does not know",
        ),
        ("note", |_, cell| cell.repeat(3), "characters"),
        ("note", |_, cell| cell.replace('o', "e"), "100% have no word"),
    ];
    for (name, change, words) in changes {
        let changed = customers(
            5000..5600,
            |own, row, cell| if own == name { change(row, cell) } else { cell },
        )?;
        let columns = model.drift(&changed)?.columns;
        assert!(
            columns[0].name == name && columns[0].how.contains(words) && !columns[1].drifted,
            "{columns:?}"
        );
        assert!(
            columns.iter().any(|own| own.name == "charge" && own.importance > 0.25),
            "{columns:?}"
        );
    }
    Ok(())
}
