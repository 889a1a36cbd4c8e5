use ml_data::prelude::*;
use ml_data::{Column, ColumnType, Field, Levels, Schema, Table};
use ml_testkit::assert_close;

fn counting(name: &str, odd_row: usize, odd_cell: &str) -> Column {
    let cell = |row: usize| if row == odd_row { odd_cell.to_owned() } else { row.to_string() };
    Column::from_text(name, (0..300).map(cell))
}

#[test]
fn one_missing_cell_in_any_row_leaves_numbers() -> Result<()> {
    for (row, cell) in [(0, ""), (150, "#DIV/0!"), (299, "n/a"), (7, "-"), (8, "NULL")] {
        let column = counting("pay", row, cell);
        assert_eq!(Field::infer(&column)?.column_type(), ColumnType::Number);
        assert_eq!(column.numbers()?.iter().position(|number| number.is_nan()), Some(row));
    }
    Ok(())
}

#[test]
fn stray_words_among_numbers_are_errors() {
    let half_unknown =
        (0..100).map(|row| if row % 2 == 1 { "unknown".into() } else { row.to_string() });
    for (column, words) in [
        (counting("pay", 250, "about 7"), "row 250, column \"pay\": \"about 7\""),
        (counting("pay", 3, "inf"), "row 3"),
        (Column::from_text("pay", ["1", "2", "x"]), "row 2"),
        (Column::from_text("pay", half_unknown), "row 1"),
        (Column::from_text("day", ["01/02/2024", "03/02/2024"]), "year first"),
        (Column::from_text("mass", (0..30).map(|kg| format!("{kg}.5 kg"))), "a unit"),
        (Column::from_text("rate", ["5%", "7"]), "percent"),
        (Column::from_text("pay", ["1,234", "2,500"]), "--decimal"),
        (Column::from_text("grade", ["a", "A", "b"]), "--type"),
    ] {
        let message = Field::infer(&column).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn formatted_numbers_have_their_values() -> Result<()> {
    for cells in [
        ["1234.5", "-0.25", "3"],
        ["1,234.50", "−0.25", "+3"],
        ["1.234,5", "-0,25", "3,00"],
        ["1 234,5 €", "-2,5E-1", "3 €"],
        ["$1,234.50", "($0.25)", "$3"],
        ["123450%", "-25 %", "300%"],
    ] {
        assert_eq!(Column::from_text("x", cells).numbers()?, [1234.5, -0.25, 3.0], "{cells:?}");
    }
    Ok(())
}

#[test]
fn types_follow_the_whole_column() {
    let of = |name, cell: &dyn Fn(usize) -> String| {
        ColumnType::of(&Column::from_text(name, (1..=60).map(cell)))
    };
    assert_eq!(of("x", &|row| row.to_string()), ColumnType::Number);
    assert_eq!(of("paid", &|row| row.to_string()), ColumnType::Number);
    assert_eq!(of("PassengerId", &|row| row.to_string()), ColumnType::Id);
    assert_eq!(of("shop_id", &|row| (row % 9).to_string()), ColumnType::Number);
    assert_eq!(of("key", &|row| format!("k{row}")), ColumnType::Id);
    assert_eq!(of("note", &|row| format!("note {row}")), ColumnType::Text);
    assert_eq!(of("town", &|row| format!("t{}", row % 25)), ColumnType::Category);
    assert_eq!(of("day", &|row| format!("2024-01-{:02}", 1 + row % 28)), ColumnType::Date);
}

#[test]
fn dates_are_days_since_1970() -> Result<()> {
    let column =
        Column::from_text("t", ["1970-01-03", "1970-01-01 12:00", "1970-01-02T06:00+06:00", ""]);
    assert_close(&column.dates()?, &[2.0, 0.5, 1.0, f64::NAN], 0.0);
    Ok(())
}

#[test]
fn numeric_labels_sort_by_size_and_ignore_trailing_zeros() -> Result<()> {
    let levels = Levels::of(&Column::from_text("y", ["10", "9", "10.0", "10", "0.0", "0", "0"]))?;
    assert_eq!(levels.names(), ["0", "9", "10"]);
    Ok(())
}

#[test]
fn columns_are_found_by_name_and_read_as_at_training() -> Result<()> {
    let (age, code) = (Column::from_numbers("age", [30.0, 40.0, 50.0]), ["07", "b", "c"]);
    let schema = Schema::infer(&Table::new(vec![age.clone(), Column::from_text("code", code)])?)?;
    let later = [("extra", ["x", "1", ""]), ("CODE", ["07", "new", ""]), ("Age", ["1", "2", "3"])];
    let encoded = schema
        .encode(&Table::new(later.map(|(name, cells)| Column::from_text(name, cells)).into())?)?;
    assert_close(encoded.x.as_slice(), &[1.0, 2.0, 3.0, 0.0, f64::NAN, f64::NAN], 0.0);
    assert_eq!(encoded.unseen, [("code".to_owned(), 1)]);
    let message = schema.encode(&Table::new(vec![age])?).unwrap_err().to_string();
    assert!(message.contains("no column named \"code\""), "{message}");
    Ok(())
}

#[test]
fn the_positive_level_is_the_affirmative_or_else_the_rarer() -> Result<()> {
    for (cells, expected) in [
        (["ok", "fraud", "ok"], "fraud"),
        (["1", "0", "1"], "1"),
        (["1", "2", "1"], "2"),
        (["Yes", "Yes", "maybe"], "Yes"),
        (["converted", "converted", "not converted"], "converted"),
    ] {
        let column = Column::from_text("y", cells);
        let levels = Levels::of(&column)?;
        assert_eq!(levels.names()[levels.positive(&column)], expected);
    }
    Ok(())
}
