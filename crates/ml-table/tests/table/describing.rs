use ml_core::random;
use ml_table::prelude::*;
use ml_table::{Column, Describer, FindingKind, Table};
use rand::RngExt;

const ROWS: usize = 400;

fn column(name: &str, cell: impl Fn(usize) -> String) -> Column {
    Column::from_text(name, (0..ROWS).map(cell))
}

fn noise(seed: u64) -> Vec<f64> {
    let mut generator = random::stream(seed, 0);
    (0..ROWS).map(|_| generator.random()).collect()
}

#[test]
fn each_oddity_is_found_and_sound_columns_have_none() -> Result<()> {
    let (y, x) = (noise(1), noise(2));
    let or = |rare: bool, odd: &str, row: usize| {
        if rare { odd.to_owned() } else { (row % 80).to_string() }
    };
    let table = Table::new(vec![
        column("y", |row| (y[row] > 0.5).to_string()),
        column("sound", |row| (x[row] + y[row]).to_string()),
        column("many levels", |row| format!("c{}", row / 2)),
        column("percent", |row| (row % 100).to_string()),
        column("stray", |row| or(row == 9, "about 7", row)),
        column("mixed", |row| or(row == 9, "7%", row)),
        column("refund", |row| if y[row] > 0.5 { x[row].to_string() } else { "0".into() }),
        column("depth", |row| or(row % 50 == 0, "-999", row)),
        column("sex", |row| ["male", "female", "male", "Male"][row % 4].into()),
        column("rare", |row| or(row % 2 == 0, "", row)),
        column("zip", |row| format!("0{}", 1000 + row % 7)),
        column("key", |row| format!("k{row}")),
        column("same", |_| "1".into()),
        column("day", |row| format!("2024-01-{:02}", 1 + row % 28)),
        column("note", |row| format!("this is note number {row} of many")),
    ])?;
    let description = Describer::new().target("y").describe(&table)?;
    let found: Vec<_> = description
        .findings
        .iter()
        .map(|f| (f.kind.name(), f.column.as_deref().unwrap()))
        .collect();
    assert_eq!(
        found,
        [
            ("unreadable", "mixed"),
            ("giveaway", "refund"),
            ("sentinel", "depth"),
            ("spellings", "sex"),
            ("words", "stray"),
            ("missing", "rare"),
            ("codes", "zip"),
            ("identifier", "key"),
            ("constant", "same"),
            ("date", "day"),
            ("text", "note"),
        ]
    );
    let percent = description.columns[3].spread.unwrap();
    assert_eq!((percent.min, percent.max, description.columns[9].n_missing), (0.0, 99.0, 200));
    assert!((percent.mean - 49.5).abs() < 1e-12);
    Ok(())
}

#[test]
fn duplicate_rows_are_grouped_and_give_nothing_away() -> Result<()> {
    let repeated = |name, seed| {
        Column::from_numbers(name, noise(seed).into_iter().take(40).cycle().take(ROWS))
    };
    let doubled = Column::from_numbers("twice", repeated("", 1).numbers()?.iter().map(|y| 2.0 * y));
    let table = Table::new(vec![repeated("y", 1), repeated("a", 2), repeated("b", 3), doubled])?;
    let description = Describer::new().target("y").ignore("twice").describe(&table)?;
    let [only] = &description.findings[..] else { panic!("{:?}", description.findings) };
    assert!(
        only.kind == FindingKind::Duplicates && only.message.contains("360 (row 40 repeats row 0)")
    );
    assert_eq!(description.repeat_groups, Some((0..ROWS).map(|row| row % 40).collect()));
    assert_eq!(
        Describer::new().target("y").describe(&table)?.findings[0].kind,
        FindingKind::Giveaway
    );
    Ok(())
}

#[test]
fn rows_without_text_are_not_copies_of_each_other() {
    let groups = |copies: usize| {
        let note = |row: usize| {
            if row % 5 < 2 {
                String::new()
            } else {
                format!("this is the note of row {}", row / copies)
            }
        };
        let table = Table::new(vec![Column::from_text("note", (0..400).map(note))]).unwrap();
        let describer = Describer::new().column_type("note", ml_table::ColumnType::Text);
        describer.describe(&table).unwrap().repeat_groups
    };
    assert_eq!(groups(1), None);
    assert_eq!(groups(2).unwrap()[..6], [0, 1, 2, 2, 4, 5]);
}

#[test]
fn copies_are_told_from_chance_by_their_numbers() -> Result<()> {
    let groups = |rows: Vec<usize>, cell: fn(f64) -> f64| {
        let column = |(seed, name)| {
            let own = noise(seed);
            Column::from_numbers(name, rows.iter().map(|&row| cell(own[row])))
        };
        let table =
            Table::new([(1, "a"), (2, "b"), (3, "c"), (4, "d"), (5, "y")].map(column).into())?;
        Result::Ok(Describer::new().target("y").describe(&table)?.repeat_groups)
    };
    let coarse = |value: f64| (value * 1e6).round().rem_euclid(5.0);
    assert_eq!(groups((0..ROWS).collect(), coarse)?, None);
    assert!(groups((0..3 * ROWS).map(|row| row % ROWS).collect(), coarse)?.is_some());
    // Oversampling at random leaves no one number of copies.
    let oversampled = (0..8).flat_map(|row| vec![row; 25 + 3 * row]).chain(8..ROWS).collect();
    assert_eq!(groups(oversampled, |value| value)?.unwrap()[24], 0);
    Ok(())
}

#[test]
fn a_row_counter_is_found_by_its_cells() -> Result<()> {
    let type_of = |name: &str, cell: fn(usize) -> usize, others: usize| {
        let own = Column::from_numbers(name, (0..ROWS).map(|row| cell(row) as f64));
        let table = Table::new([own, Column::from_numbers("z", noise(1))][..=others].to_vec())?;
        Result::Ok(Describer::new().describe(&table)?.columns[0].column_type)
    };
    let counters: [fn(usize) -> usize; 4] =
        [|row| row + 1, |row| row.min(ROWS - 2), |row| row * 3 / 2, |row| 50_001 + row];
    for cell in counters {
        assert_eq!(type_of("Obs", cell, 1)?, ml_table::ColumnType::Id);
    }
    for kept in [
        type_of("Obs", |row| 1600 + row, 1),
        type_of("rank", |row| row * 173 % ROWS, 1),
        type_of("Day", |row| row, 1),
        type_of("x", |row| row, 0),
        type_of("x", |row| 5 * row, 1),
    ] {
        assert_eq!(kept?, ml_table::ColumnType::Number);
    }
    Ok(())
}

#[test]
fn a_sum_or_a_product_of_columns_gives_the_target_away() -> Result<()> {
    let [a, b, c] =
        [1, 2, 3].map(|seed| noise(seed).iter().map(|value| value.abs() + 0.1).collect::<Vec<_>>());
    let findings = |y: &dyn Fn(usize) -> f64| {
        // It is nearer to the sum than either part is, and so is tried first.
        let decoy =
            Column::from_numbers("decoy", (0..ROWS).map(|row| a[row] + b[row] + 0.5 * c[row]));
        let columns =
            [("a", &a), ("b", &b)].map(|(name, own)| Column::from_numbers(name, own.clone()));
        let table = Table::new(
            [&[decoy, Column::from_numbers("y", (0..ROWS).map(y))][..], &columns].concat(),
        )?;
        Result::Ok(Describer::new().target("y").describe(&table)?.findings)
    };
    for found in [findings(&|row| a[row] + b[row])?, findings(&|row| a[row] * b[row])?] {
        assert!(found[0].message.contains(r#"columns "a" and "b";"#), "{found:?}");
    }
    assert_eq!(findings(&|row| a[row] - b[row] + 0.01 * (row as f64).sin())?, []);
    Ok(())
}

#[test]
fn a_brief_description_has_the_same_ends_and_findings() {
    let draw = |row: u64| (ml_core::random::task_seed(2, row % 49_000) % 1_000_000) as f64;
    let amounts = (0..50_000).map(|row| if row % 7000 == 6999 { -1.0 } else { draw(row) });
    let columns = vec![
        Column::from_numbers("a", amounts),
        Column::from_numbers("b", (0..50_000).map(|row| draw(row) % 977.0)),
    ];
    let table = Table::new(columns).unwrap();
    let [full, brief] =
        [Describer::new(), Describer::new().briefly()].map(|own| own.describe(&table).unwrap());
    assert!(brief.columns[0].n_distinct < full.columns[0].n_distinct && full.findings.len() >= 2);
    assert_eq!((&brief.findings, &brief.repeat_groups), (&full.findings, &full.repeat_groups));
    let ends =
        |own: &ml_table::ColumnSummary| (own.n_missing, own.spread.map(|own| (own.min, own.max)));
    assert!(brief.columns.iter().map(ends).eq(full.columns.iter().map(ends)));
}
