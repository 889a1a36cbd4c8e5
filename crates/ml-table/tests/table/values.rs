//! What cells with letters, words, durations and dates mean, at training and later.

use ml_table::prelude::*;
use ml_table::{Column, ColumnType, Levels, Schema, Table};
use ml_testkit::{assert_close, saved_and_loaded};

const NAN: f64 = f64::NAN;

fn table(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Table {
    Table::new(vec![Column::from_text("x", cells)]).unwrap()
}

/// The saved schema of 60 cells, which spell numbers in no order.
fn schema(spell: impl Fn(usize) -> String) -> Schema {
    saved_and_loaded(&Schema::infer(&table((1..=60).map(|row| spell(row * 37 % 61)))).unwrap())
}

fn read(schema: &Schema, cells: &[&str]) -> Result<Vec<f64>> {
    Ok(schema.encode(&table(cells))?.x.to_dense().data.into())
}

#[test]
fn a_number_with_the_same_letters_throughout_is_one_feature() -> Result<()> {
    for (form, cell, value) in [
        ("USD _", "-USD 12", -12.0),
        ("Rs._", "Rs. 7.5", 7.5),
        ("₦_", "₦3", 3.0),
        ("_.5 m2", "20000 cm2", 2.0),
        ("_ CC", "1248cc", 1248.0),
        ("_ kg", "500 g", 0.5),
        ("_ kg", "70", 70.0),
        ("_,5 km", "1,25 km", 1.25),
        ("$_.7M", "$900K", 9e5),
        ("_,000,000+", "10,000+", 1e4),
        ("_.00-", "–2.5", -2.5),
        ("=\"_.5\"", "=\"3\"", 3.0),
        ("_:23:12", "1:00:05", 3605.0),
        ("_:09", "1:23.5", 83.5),
        ("_h 16m", "2 days 00:00:01", 172_801.0),
        ("PT_H1M", "-1 days +23:00:00", -3600.0),
    ] {
        let schema = schema(|number| form.replace('_', &number.to_string()));
        assert_eq!(schema.fields()[0].column_type(), ColumnType::Number, "{form}");
        assert_close(&read(&schema, &[cell])?, &[value], 1e-12);
    }
    let message = read(&schema(|n| format!("{n} kg")), &["5 lb"]).unwrap_err().to_string();
    assert!(message.contains("another unit"), "{message}");
    assert!(read(&schema(|n| format!("{n}% off")), &["refused"]).is_err());
    Ok(())
}

#[test]
fn varied_letters_and_words_are_a_second_feature() -> Result<()> {
    let schema = schema(|n| match n % 10 {
        0 => "refused".into(),
        1 => "<0.5 kg".into(),
        2 => format!("{n} g"),
        _ => format!("{n} kg"),
    });
    assert_eq!(
        (schema.fields().len(), schema.feature_names()),
        (1, vec!["x".into(), "x (word)".into()])
    );
    assert_eq!(schema.levels(1).unwrap().names(), ["#g", "#kg", "<#kg", "refused"]);
    let cells = ["250 g", "3 kg", "<0.5 kg", "Refused", "", "5 lb"];
    let expected = [0.25, 3.0, 0.5, NAN, NAN, NAN, 0.0, 1.0, 2.0, 3.0, NAN, NAN];
    assert_close(&read(&schema, &cells)?, &expected, 1e-12);
    assert_eq!(schema.encode(&table(cells))?.unseen, [("x".to_owned(), 1)]);
    Ok(())
}

#[test]
fn the_words_of_dates_stand_before_the_terms_of_texts() -> Result<()> {
    let day = |row: usize| if row < 5 { "pending".into() } else { format!("1970-01-{row:02}") };
    let note = |row: usize| format!("a note of many words on row {}", row / 2 * 2 + row % 2);
    let columns = [("note", note as fn(usize) -> String), ("day", day)];
    let table =
        Table::new(columns.map(|(name, cell)| Column::from_text(name, (0..30).map(cell))).into())?;
    let schema = Schema::new(
        vec![
            ml_table::Field::declare(&table.columns()[0], ColumnType::Text)?,
            ml_table::Field::infer(&table.columns()[1])?,
        ],
        &table,
    )?;
    assert_eq!(
        (schema.word_fields(), schema.ranges()),
        (vec![0], vec![0..1, 2..schema.n_features()])
    );
    let x = schema.encode(&table)?.x.to_dense();
    assert_close(&[x[(0, 0)], x[(0, 1)], x[(9, 0)], x[(9, 1)]], &[NAN, 1.0, 8.0, 0.0], 0.0);
    Ok(())
}

#[test]
fn codes_stay_categories_and_a_padded_amount_makes_none() {
    let of = |cell: &dyn Fn(usize) -> String| {
        ColumnType::of(&Column::from_text("x", (0..600).map(cell)))
    };
    assert_eq!(
        of(&|row| format!("{}{}", row % 31, ["A", "B", "C"][row % 3])),
        ColumnType::Category
    );
    assert_eq!(
        of(&|row| format!("{}{}.9", ["E", "I", "J"][row % 3], row % 31)),
        ColumnType::Category
    );
    assert_eq!(of(&|row| format!("Store {}", row % 45)), ColumnType::Category);
    let ticket = |row: usize| {
        format!(
            "{}{}",
            [&format!("A{} ", (65 + row / 4 % 20) as u8 as char), ""][(row % 4).min(1)],
            row * 7
        )
    };
    assert_eq!(of(&ticket), ColumnType::Id);
    assert_eq!(of(&|row| format!("USD{}", row * row)), ColumnType::Number);
    assert_eq!(of(&|row| format!("{:03}", row * 83 + 7)), ColumnType::Number);
}

#[test]
fn months_quarters_and_logged_times_are_dates_by_their_own_clock() -> Result<()> {
    let schema = schema(|n| format!("2001-01-{:02}", n % 28 + 1));
    for (plain, others) in [
        (
            "2013-04-01",
            &[
                "Apr-13",
                "2013, April",
                "04.2013",
                "4/2013",
                "2013M04",
                "2013-Q2",
                "Q2 2013",
                "2Q13",
                "2013-W14",
                "2013年4月1日",
            ][..],
        ),
        (
            "2013-04-01 18:30:05",
            &[
                "01APR2013:18:30:05",
                "[01/Apr/2013:18:30:05 -0700]",
                "20130401T183005Z",
                "Mon Apr  1 18:30:05 CET 2013",
                "2013-04-01T18:30:05+09:00",
                "01-APR-13 06.30.05 PM",
            ],
        ),
    ] {
        let expected = Column::from_text("x", [plain]).dates()?;
        for other in others {
            assert_eq!(read(&schema, &[other])?, expected, "{other}");
        }
    }
    let first = |spell: &dyn Fn(usize) -> String| {
        Column::from_text("x", (1..=31).map(spell)).dates().map(|days| days[1])
    };
    assert_eq!(first(&|day| format!("71-Jan-{day:02}"))?, 366.0);
    assert_eq!(first(&|day| format!("21-Jan-{day:02}"))?, 18_629.0);
    assert_eq!(first(&|day| format!("{day}-Jan"))?, 731.0);
    assert_eq!(ml_table::internal::date_text(2_932_896.0), "9999-12-31");
    Ok(())
}

#[test]
fn one_value_has_one_meaning() -> Result<()> {
    let of = |cells: [&'static str; 2]| schema(move |n| cells[n % 2].to_owned());
    for flags in [["False", "True"], ["0", "1"], ["no", "yes"]] {
        assert_eq!(read(&of(flags), &["1", "0", "Yes", "FALSE"])?, [1.0, 0.0, 1.0, 0.0]);
    }
    assert!(read(&schema(|n| n.to_string()), &["yes"]).is_err());
    assert_eq!(read(&of(["02134", "10001"]), &["2134", "2134.0"])?, [0.0, 0.0]);
    Ok(())
}

#[test]
fn different_values_stay_apart() -> Result<()> {
    for (cells, levels) in [
        (&["3.1", "3.10", "3.2"][..], 3),
        (&["Ca", "CA", "Texas", "texas"], 3),
        (&["NA", "EU", "APAC"], 3),
        (&["Na", "K", "Cl"], 3),
        (&["NA", "M", "F"], 2),
        (&["NA", "YES", "NO"], 2),
        (&["True", "1", "no", "0"], 2),
        (&["02134", "2134", "10001"], 2),
    ] {
        assert_eq!(Levels::of(&Column::from_text("x", cells))?.names().len(), levels, "{cells:?}");
    }
    Ok(())
}
