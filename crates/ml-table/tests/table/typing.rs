use ml_table::prelude::*;
use ml_table::{Column, ColumnType, Field, Levels, Schema, Table};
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
fn what_is_really_ambiguous_is_an_error() {
    for (column, words) in [
        (Column::from_text("day", ["01/02/2024", "03/02/2024"]), "--date-order"),
        (Column::from_text("mass", ["1,234 kg", "2,500 kg", "3,100 kg"]), "--decimal"),
        (Column::from_text("day", ["21-Jan-01", "21-Jan-02"]), "--date-order"),
        (Column::from_text("rate", ["5%", "7"]), "percent"),
        (Column::from_text("pay", ["1,234", "2,500"]), "--decimal"),
        (Column::from_text("pay", ["850", "990", "1.234", "2.500"]), "--decimal"),
        (Column::from_text("pay", ["1.234 €", "2.500 €"]), "--decimal"),
        (Column::from_text("born", (0..100).map(|year| format!("31/12/{year:02}"))), "four digits"),
        (Column::from_text("due", (25..76).map(|year| format!("31 Dec {year}"))), "four digits"),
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
        ["１２３４．５", "－０．２５", "３"],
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
    assert_eq!(of("Serial No.", &|row| row.to_string()), ColumnType::Id);
    assert_eq!(of("votes_no", &|row| (7 * row).to_string()), ColumnType::Number);
    assert_eq!(of("shop_id", &|row| (row % 9).to_string()), ColumnType::Number);
    assert_eq!(of("key", &|row| format!("k{row}")), ColumnType::Id);
    assert_eq!(of("note", &|row| format!("see note {row}")), ColumnType::Text);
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
    assert_close(encoded.x.to_dense().as_slice(), &[1.0, 2.0, 3.0, 0.0, f64::NAN, f64::NAN], 0.0);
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
        assert_eq!(levels.names()[levels.positive(&column, None)], expected);
    }
    Ok(())
}

#[test]
fn dates_in_other_spellings_are_the_same_days() -> Result<()> {
    let expected = Column::from_text("t", ["2024-12-31", "2024-02-01 18:30"]).dates()?;
    for cells in [
        ["31/12/2024", "01/02/2024 18:30"],
        ["12/31/24", "2/1/24 6:30 PM"],
        ["31.12.2024", "1.2.2024 18:30:00"],
        ["31 Dec 2024", "1st February 2024, 18:30"],
        ["Dec 31, 2024", "Thu, Feb 1, 2024 6:30pm"],
        ["31-Dec-24", "01-FEB-24 19:30 +01:00"],
        ["2024/12/31", "2024/2/1 18:30 UTC"],
    ] {
        let column = Column::from_text("t", cells);
        assert_eq!(
            (ColumnType::of(&column), column.dates()?),
            (ColumnType::Date, expected.clone())
        );
    }
    for cells in [["24-12-31", "24-02-01"], ["31/12/2024", "12/31/2024"]] {
        let message = Column::from_text("t", cells).dates().unwrap_err().to_string();
        assert!(message.contains("--date-order"), "{message}");
    }
    Ok(())
}

#[test]
fn codes_names_and_sentences_are_told_apart() {
    let of = |cell: &dyn Fn(usize) -> String| {
        ColumnType::of(&Column::from_text("x", (0..600).map(cell)))
    };
    assert_eq!(of(&|row| format!("{:05}", row % 150 * 97)), ColumnType::Category);
    assert_eq!(of(&|row| format!("{:05}", row * 97)), ColumnType::Id);
    assert_eq!(of(&|row| format!("{:02}", row % 24)), ColumnType::Number);
    assert_eq!(of(&|row| (u64::MAX - row as u64).to_string()), ColumnType::Id);
    assert_eq!(of(&|row| format!("PC {}", row.min(560))), ColumnType::Id);
    assert_eq!(of(&|row| format!("sku-{}", row % 280)), ColumnType::Category);
    assert_eq!(of(&|row| format!("the parcel came {} days too late", row % 30)), ColumnType::Text);
    assert_eq!(of(&|row| format!("荷物が{row}日も遅れて届きました")), ColumnType::Text);
    assert_eq!(of(&|row| format!("1.{}.10", row % 5 + 1)), ColumnType::Category);
}

#[test]
fn an_ordinal_is_its_place_in_the_declared_order() -> Result<()> {
    let sizes = Column::from_text("size", ["large", "Small", "", "medium"]);
    let field = Field::ordinal(&sizes, &["small", "medium", "large"])?;
    assert_close(&field.values(&sizes)?, &[2.0, 0.0, f64::NAN, 1.0], 0.0);
    for refused in
        [Field::ordinal(&sizes, &["small", "large"]), Field::declare(&sizes, ColumnType::Ordinal)]
    {
        assert!(refused.unwrap_err().to_string().contains("--order"));
    }
    Ok(())
}

#[test]
fn text_gives_sparse_terms_after_the_other_features() -> Result<()> {
    let (notes, x) = (
        Column::from_text("note", ["go go", "go", ""]),
        Column::from_numbers("x", [0.0, f64::NAN, 3.0]),
    );
    let fields = vec![Field::declare(&notes, ColumnType::Text)?, Field::infer(&x)?];
    let table = Table::new(vec![notes, x])?;
    let schema = Schema::new(fields, &table)?;
    let (names, encoded) = (schema.feature_names(), schema.encode(&table)?.x);
    assert!(encoded.view().is_sparse());
    assert_eq!(schema.ranges(), [0..1, 1..names.len()]);
    let (go, dense) =
        (names.iter().position(|name| name == "note: go").unwrap(), encoded.to_dense());
    assert_close(dense.column(0).as_slice(), &[0.0, f64::NAN, 3.0], 0.0);
    assert_eq!(dense.column(go).as_slice(), [2.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn records_and_typed_columns_give_the_table_of_their_text() -> Result<()> {
    let rows =
        [vec![("n", "9007199254740993"), ("at.town", "Oslo"), ("ok", "true")], vec![("n", "-2")]];
    let expected = Table::from_rows(rows)?;
    let records = [
        serde_json::json!({ "n": 9_007_199_254_740_993_i64, "at": { "town": "Oslo" }, "ok": true }),
        serde_json::json!({ "ok": null, "n": -2 }),
    ];
    assert_eq!(Table::from_records(records)?, expected);
    let columns = vec![
        Column::from_integers("n", [Some(9_007_199_254_740_993_i64), Some(-2)]),
        Column::from_codes("at.town", &["Lima", "Oslo"], [Some(1), None])?,
        Column::from_booleans("ok", [Some(true), None]),
    ];
    assert_eq!(Table::new(columns)?, expected);
    assert_eq!(Column::from_timestamps("t", [Some(129_600_000_000_000_i64)])?.dates()?, [1.5]);
    assert!(
        Table::from_records([1, 2]).is_err()
            && Table::from_rows([[("a", "1"), ("a", "2")]]).is_err()
    );
    Ok(())
}

#[test]
fn months_and_times_of_day_are_dates() {
    let days = |cells: [&str; 2]| {
        let column = Column::from_text("when", cells);
        assert_eq!(ml_table::ColumnType::of(&column), ml_table::ColumnType::Date, "{cells:?}");
        column.dates().unwrap()
    };
    for cells in [["1970-01", "1970-02"], ["Jan 1970", "February 1970"], ["01/1970", "02/1970"]] {
        assert_eq!(days(cells), [0.0, 31.0]);
    }
    assert_eq!(days(["6:00", "6:00 PM"]), [0.25, 0.75]);
}

#[test]
fn eight_digits_are_dates_only_if_they_can_hardly_be_anything_else() -> Result<()> {
    let days = ["19700101", "19700201", "19701231", "", "19700102.0", "19710101"];
    let column = Column::from_text("sold", days);
    let field = Field::infer(&column)?;
    assert_close(&field.values(&column)?, &[0.0, 31.0, 364.0, f64::NAN, 1.0, 365.0], 0.0);
    assert_eq!(field.values(&Column::from_numbers("sold", [19_700_103.0]))?, [2.0]);
    assert_eq!(field.values(&Column::from_text("sold", ["1970-01-03"]))?, [2.0]);
    assert!(field.values(&Column::from_text("sold", ["19701301"])).is_err());
    let of = |name, cells: &[&str]| ColumnType::of(&Column::from_text(name, cells));
    assert_eq!(of("order_date", &days[..2]), ColumnType::Date);
    assert_eq!(of("sold", &days[..2]), ColumnType::Number);
    assert_eq!(of("student_id", &days), ColumnType::Id);
    for odd in ["19700230", "25000101", "1970010", "19700101.5"] {
        assert_eq!(of("sold", &[&days[..], &[odd]].concat()), ColumnType::Number);
    }
    Ok(())
}

#[test]
fn columns_in_another_order_give_the_same_features_and_an_absent_one_is_named() -> Result<()> {
    let [age, pay] =
        [("age", [30.0, 40.0]), ("pay", [1.0, 2.0])].map(|(n, x)| Column::from_numbers(n, x));
    let table = Table::new(vec![age.clone(), pay.clone()])?;
    let schema = Schema::infer(&table)?;
    assert_eq!(schema.encode(&Table::new(vec![pay, age.clone()])?)?, schema.encode(&table)?);
    assert!(schema.encode(&Table::new(vec![age])?).unwrap_err().to_string().contains("\"pay\""));
    Ok(())
}

/// The `later` cells as a schema reads them that was made from the `earlier` ones.
fn read_later(earlier: &[impl AsRef<str>], later: &[&str]) -> Result<Vec<f64>> {
    let schema = Schema::infer(&Table::new(vec![Column::from_text("x", earlier)])?)?;
    let later = Table::new(vec![Column::from_text("x", later)])?;
    Ok(ml_testkit::saved_and_loaded(&schema).encode(&later)?.x.to_dense().data.into())
}

#[test]
fn whole_numbers_at_training_settle_no_decimal_mark() -> Result<()> {
    let parse = |text: &str| ml_table::TableReader::new().parse(text);
    let schema = Schema::infer(&parse("area;rooms\n850;2\n12;3\n")?)?;
    let area = |text: &str| Ok::<_, Error>(schema.encode(&parse(text)?)?.x.to_dense()[0]);
    for (cell, value) in [("1.5", 1.5), ("2,5", 2.5), ("1.420.000", 1.42e6)] {
        assert_eq!(area(&format!("area;rooms\n{cell};2\n"))?, value);
    }
    for cell in ["1.250", "1,250"] {
        assert!(
            area(&format!("area;rooms\n{cell};2\n")).unwrap_err().to_string().contains("--decimal")
        );
    }
    assert_eq!(area("area,rooms\n1.250,2\n")?, 1.25);
    assert!(Schema::infer(&parse("area;rooms\n1.250;2\n2.100;3\n")?).is_err());
    assert_eq!(parse("area;rooms\n1.250;2.5\n")?.column("area")?.numbers()?, [1.25]);
    assert_eq!(parse("area;rate\n1.250;2.5%\n")?.column("area")?.numbers()?, [1.25]);
    assert_eq!(read_later(&["1.250", "3.125", "-999"], &["1.250"])?, [1.25]);
    assert_eq!(read_later(&["1.250 €", "1.420.000 €"], &["2.000"])?, [2000.0]);
    assert!(read_later(&["$1", "$2"], &["50¢"]).unwrap_err().to_string().contains("currency"));
    Ok(())
}

#[test]
fn a_run_of_short_years_stays_in_one_piece() -> Result<()> {
    for years in [1940..2000, 1931..2026, 1975..2027, 2015..2046, 2024..2025] {
        let cells =
            |modulus| Vec::from_iter(years.clone().map(|y| format!("31 Dec {:02}", y % modulus)));
        let (short, long) = (cells(100), cells(10_000));
        let later: Vec<&str> = short.iter().map(String::as_str).collect();
        assert_eq!(read_later(&short, &later)?, Column::from_text("x", long).dates()?, "{years:?}");
    }
    // 1970 is many programs' date for "unknown".
    assert_eq!(Column::from_text("x", ["1 Jan 70", "1 Jan 24"]).dates()?, [0.0, 19_723.0]);
    Ok(())
}
