//! Numbers and words that stand for a missing cell.

use ml_table::prelude::*;
use ml_table::{Column, ColumnType, Describer, Field, FindingKind, Schema, Table, TableReader};
use ml_testkit::{assert_close, config};
use proptest::prelude::*;
use rand::RngExt;

const NAN: f64 = f64::NAN;

/// A hundred numbers from `low` to `high`, and then `more`.
fn column(low: f64, high: f64, more: &[f64]) -> Column {
    let usual = (0..100).map(|row| (low + (high - low) * f64::from(row) / 99.0).round());
    Column::from_text("x", usual.chain(more.iter().copied()).map(|x| x.to_string()))
}

fn sentinels(column: &Column) -> Vec<f64> {
    Field::infer(column).unwrap().sentinels().to_vec()
}

#[test]
fn codes_far_from_the_other_numbers_are_missing() {
    for (low, high, more, expected) in [
        (-30.0, 45.0, &[-999.0][..], &[-999.0][..]),
        (0.0, 2e5, &[-99.0, -999.0, NAN], &[-999.0, -99.0]),
        (18.0, 90.0, &[999.0, 999.0], &[999.0]),
        (0.0, 99.0, &[999.0, 999.0], &[999.0]),
        (1.0, 5.0, &[99.0], &[99.0]),
        (0.0, 1.0, &[-9.0], &[-9.0]),
        (600.0, 2000.0, &[-200.0; 4], &[-200.0]),
        (18.0, 90.0, &[-1.0; 2], &[-1.0]),
        (0.0, 9000.0, &[65_535.0, 65_535.0, NAN], &[65_535.0]),
        (-30.0, 45.0, &[2_147_483_647.0], &[2_147_483_647.0]),
        (0.0, 40.0, &[-999.9, 9999.0, NAN], &[-999.9, 9999.0]),
    ] {
        assert_eq!(sentinels(&column(low, high, more)), expected);
    }
    assert_eq!(sentinels(&Column::from_text("x", ["1,5", "2,25", "-999,0"])), [-999.0]);
    assert_eq!(sentinels(&Column::from_numbers("x", [1.5, 2.25, -999.0])), [-999.0]);
}

#[test]
fn numbers_that_could_be_real_stay() {
    for column in [
        // The capital gains of the Adult census table are capped like this.
        column(0.0, 41_310.0, &[99_999.0; 9]),
        column(0.0, 100.0, &[987.0]),
        column(0.0, 50.0, &[-1.0; 5]),
        column(-80.0, 80.0, &[-99.0; 2]),
        column(900.0, 1000.0, &[0.0; 9]),
        column(1.0, 6.0, &[50.0, 50.0, 100.0, 100.0]),
        column(0.0, 5.0, &[-10.0, -10.0, -20.0, -20.0]),
        column(0.0, 9.0, &[500.0, 500.0, NAN]),
        column(0.0, 7.0, &[44.0]),
        Column::from_numbers("dose", [0.0, 1.0, 10.0, 1000.0, 1000.0]),
        Column::from_numbers("flag", [0.0, 0.0, 999.0, 999.0]),
    ] {
        assert!(sentinels(&column).is_empty(), "{:?}", column.numbers());
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn skewed_columns_are_never_touched(seed: u64, median in 0.0..8.0, skew in 0.2..1.5, rows in 50..500) {
        let mut generator = ml_core::random::stream(seed, 0);
        let mut draw = || f64::exp(median + skew * generator.sample::<f64, _>(rand_distr::StandardNormal));
        prop_assert!(sentinels(&Column::from_numbers("x", (0..rows).map(|_| draw().round()))).is_empty());
    }
}

#[test]
fn a_sentinel_is_reported_saved_and_applied_unless_the_type_is_declared() -> Result<()> {
    let table = Table::new(vec![column(0.0, 50.0, &[-999.0; 3])])?;
    let description = Describer::new().describe(&table)?;
    let message = &description.findings[0].message;
    assert!(message.contains("-999 in 3") && message.contains("--type x=number"), "{message}");
    assert_eq!(
        (description.columns[0].n_missing, description.columns[0].spread.unwrap().min),
        (3, 0.0)
    );
    let saved = serde_json::to_string(&Schema::infer(&table)?).unwrap();
    let schema: Schema = serde_json::from_str(&saved).unwrap();
    let later = schema.encode(&TableReader::new().parse("x\n-999.0\n9999\n")?)?;
    assert_close(later.x.to_dense().as_slice(), &[NAN, 9999.0], 0.0);
    let declared = Describer::new().column_type("x", ColumnType::Number).describe(&table)?;
    assert_eq!(declared.columns[0].spread.unwrap().min, -999.0);
    assert!(declared.findings.iter().all(|finding| finding.kind != FindingKind::Sentinel));
    let counts = Describer::new().describe(&Table::new(vec![column(0.0, 50.0, &[-1.0; 3])])?)?;
    assert!(counts.findings[0].message.contains("=-1)") && counts.columns[0].n_missing == 0);
    Ok(())
}

#[test]
fn a_sentinel_in_a_target_is_an_error_until_it_is_named() -> Result<()> {
    let table = TableReader::new().parse("x,y\n1,2.5\n2,-999\n3,4\n4,3\n")?;
    let data = |table: &Table| Schema::of_columns(table, &["x"])?.regression(table, "y");
    let message = data(&table).unwrap_err().to_string();
    assert!(
        ["line 3", "--missing y=-999", "--type y=number"]
            .iter()
            .all(|words| message.contains(words))
    );
    assert_eq!(Describer::new().target("y").describe(&table)?.findings[0].message, message);
    assert!(Schema::infer(&table)?.regression(&table, "x").is_err());
    assert_eq!(data(&table.with_missing(["-999"])?)?.target().values(), [2.5, 4.0, 3.0]);
    Ok(())
}

#[test]
fn named_values_are_missing_in_every_type_and_remembered() -> Result<()> {
    let reader = TableReader::new().missing(vec!["Unknown".to_owned(), "-1".to_owned()]);
    let text =
        "n;town;day\n1,5;Oslo;1970-01-02\nunknown;-1;UNKNOWN\n-1,0;unknown;-1\n2;Lima;1970-01-03\n";
    let table = reader.parse(text)?;
    let n = table.select(&[1])?.column("n")?.clone();
    assert_eq!((&*n.written(0), n.text(0)), ("unknown", None));
    let saved = serde_json::to_string(&Schema::infer(&table)?).unwrap();
    let schema: Schema = serde_json::from_str(&saved).unwrap();
    for table in [table, TableReader::new().parse(text)?] {
        let encoded = schema.encode(&table)?;
        let expected = [1.5, NAN, NAN, 2.0, 1.0, NAN, NAN, 0.0, 1.0, NAN, NAN, 2.0];
        assert_close(encoded.x.to_dense().as_slice(), &expected, 0.0);
        assert!(encoded.unseen.is_empty());
    }
    let sparse = Table::new(vec![Column::from_sparse("x", 2, vec![(1, -1.0)])?])?;
    assert_close(&sparse.clone().with_missing(["-1"])?.columns()[0].numbers()?, &[0.0, NAN], 0.0);
    assert!(sparse.with_missing(["0"]).is_err());
    Ok(())
}

#[test]
fn a_value_named_for_one_column_stays_a_number_in_the_others() -> Result<()> {
    let column = |name| Column::from_text(name, ["31", "99", "40"]);
    let table = Table::new(vec![column("Age"), column("Score")])?;
    let schema = Schema::infer(&table.clone().with_missing(["Score=99"])?)?;
    assert_close(
        schema.encode(&table)?.x.to_dense().as_slice(),
        &[31.0, 99.0, 40.0, 31.0, NAN, 40.0],
        0.0,
    );
    assert!(table.with_missing(["Scor=99"]).unwrap_err().to_string().contains("\"Score\"?"));
    Ok(())
}

#[test]
fn a_placeholder_date_is_missing() -> Result<()> {
    for placeholder in ["0001-01-01", "1900-01-01", "1970-01-01", "9999-12-31"] {
        let days = (0..200).map(|row| ml_table::internal::date_text(f64::from(15_000 + 19 * row)));
        let table = Table::new(vec![Column::from_text(
            "on",
            days.chain([placeholder.into(), placeholder.into()]),
        )])?;
        let description = Describer::new().describe(&table)?;
        assert!(description.findings[0].message.contains(&format!("{placeholder} in 2")));
        assert_eq!(description.columns[0].n_missing, 2);
    }
    Ok(())
}
