use std::io::Write;

use ml_table::prelude::*;
use ml_table::{DateOrder, DecimalMark, Schema, Table, TableReader};
use ml_testkit::{config, same_bits};
use proptest::prelude::*;

const CLEAN: &str = "town,rain,people\nMálaga,1.5,1200\nOslo,,300\nLima,0.25,45000\n";

fn read(name: &str, bytes: &[u8], reader: &TableReader) -> Result<Table> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    reader.read(folder.path().join(name))
}

#[track_caller]
fn assert_same_as_clean(table: Result<Table>) {
    let (table, clean) = (table.unwrap(), TableReader::new().parse(CLEAN).unwrap());
    let schema = Schema::infer(&clean).unwrap();
    let own = Schema::infer(&table).unwrap();
    assert_eq!((own.feature_names(), own.kinds()), (schema.feature_names(), schema.kinds()));
    assert_eq!(own.fields()[0], schema.fields()[0]);
    let cells = |table| Schema::infer(table).unwrap().encode(table).unwrap().x.to_dense();
    assert!(same_bits(cells(&table).as_slice(), cells(&clean).as_slice()), "{table:?}");
}

#[test]
fn usual_forms_give_the_clean_table() {
    for text in [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN
            .replace(',', ";")
            .replace('.', ",")
            .replace("1200", "1.200")
            .replace("45000", "45.000"),
        CLEAN.replace("1200", "\"1,200\""),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n \n"),
        format!("{CLEAN},,\n\n,,\n"),
        CLEAN.replace('á', "a\u{301}"),
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace("Oslo", " \"Oslo\""),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Rain by town\n\n{CLEAN}"),
        format!("Rain by town,,\nExported,2024-01-01,\n{CLEAN}"),
    ] {
        assert_same_as_clean(read("t.csv", text.as_bytes(), &TableReader::new()));
    }
}

#[test]
fn encodings_and_gzip_give_the_clean_table() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_same_as_clean(read("t.csv", &utf16, &TableReader::new()));
    let latin: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
    assert_same_as_clean(read("t.csv", &latin, &TableReader::new().encoding("latin1".to_owned())));
    let message = read("t.csv", &latin, &TableReader::new()).unwrap_err().to_string();
    assert!(message.contains("line 2") && message.contains("--encoding"), "{message}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    assert_same_as_clean(read("t.csv.gz", &gzip, &TableReader::new()));
    assert!(read("t.csv.gz", &gzip[..gzip.len() - 9], &TableReader::new()).is_err());
}

#[test]
fn faults_name_their_line() {
    for (text, words) in [
        ("", "empty"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cells, but the header has 2"),
        ("a,b\r\n1,2\r\n\r\n3,4,5\r\n6,7\r\n", "line 4 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("a,b\n1,\"x\n2,y\n3,z\n", "line 2 opens a quote"),
        ("a,a\n1,2\n", "two columns are named \"a\""),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4"),
        ("a,b\n\"x\ny\",1\nz,2\nz,3\nz,4\nz,n.d.\n", "line 7, column \"b\""),
        ("a\tb\n\"x\tp\ny\tq\n2\"\tp\n", "line 2 opens a quote that would swallow"),
        ("a,b\n1,w\n2,\"x\n3,y\n4,z\"\n", "line 3 opens a quote that would swallow"),
    ] {
        let error =
            TableReader::new().parse(text).and_then(|table| Schema::infer(&table)).unwrap_err();
        assert!(error.to_string().contains(words), "{text:?} gave {error}");
    }
}

#[test]
fn the_rarer_separator_or_the_extension_settles_a_doubt() -> Result<()> {
    for (name, text, names) in [
        ("t.csv", "mass, kg;height, m\n60,5;1,5\n70,5;1,8\n", &["mass, kg", "height, m"][..]),
        ("t.tsv", "text\ngood, very\nbad, very\nfine\n", &["text"]),
        ("t.tsv", "a,b\n1,2\n3,4\n5,6\n", &["a", "b"]),
        ("t.tsv", "#\ttime\n0\t8:10\n1\t9:11\n", &["#", "time"]),
        ("t.txt", "a\tb\nMazda\t1\t2\nFiat\t3\t4\n", &["unnamed_1", "a", "b"]),
        ("t.csv", "a,b\n1,\"so long\nand, thanks\"\n2,x;y\n", &["a", "b"]),
    ] {
        let table = read(name, text.as_bytes(), &TableReader::new())?;
        assert_eq!(table.columns().iter().map(|column| column.name()).collect::<Vec<_>>(), names);
    }
    Ok(())
}

#[test]
fn narrow_tables_keep_their_header() -> Result<()> {
    for (text, names) in [
        ("full name\nAl Bo\nCy Do\n", vec!["full name"]),
        (",x\n0,a\n1,b\n", vec!["unnamed_1", "x"]),
    ] {
        let table = TableReader::new().parse(text)?;
        assert_eq!(table.columns().iter().map(|column| column.name()).collect::<Vec<_>>(), names);
        assert_eq!(table.nrows(), 2);
    }
    Ok(())
}

fn features(reader: &TableReader, text: &str) -> Result<DMatrix<f64>> {
    let table = reader.parse(text)?;
    Ok(Schema::infer(&table)?.encode(&table)?.x.to_dense())
}

#[test]
fn doubtful_forms_name_the_option_that_gives_the_clean_table() -> Result<()> {
    let rows = "Oslo,1.5,12\nLima,2.5,30\nRome,4,7\nBern,3,9\n";
    let (header, plain) = ("town,rain,people\n", TableReader::new());
    let clean = features(&plain, &format!("{header}{rows}"))?;
    let skipping = |line| plain.clone().skip_lines(vec![line]);
    for (text, words, reader) in [
        (rows.to_owned(), "--no-header", plain.clone().header(false)),
        (format!("{header},mm,thousands\n{rows}"), "units: --skip-line 2", skipping(2)),
        (format!("{header}-,,-\n{rows}"), "--skip-line 2", skipping(2)),
        (format!("{header}{header}{rows}"), "header: --skip-line 2", skipping(2)),
        (
            format!("{header}{rows}Total,11,58\n"),
            "totals; leave it out (--skip-line 6",
            skipping(6),
        ),
        (format!("{header}{rows},11,58\n"), "totals; leave it out (--skip-line 6", skipping(6)),
        (format!("{header}{rows}Source: the census\n"), "--skip-line 6", skipping(6)),
        (format!("town,2.5,1\n{rows}"), "--header", plain.clone().header(true)),
    ] {
        let message = features(&plain, &text).unwrap_err().to_string();
        assert!(message.contains(words), "{text:?} gave {message}");
        assert_eq!(features(&reader, &text)?, clean);
    }
    assert_eq!(features(&plain, &format!("0,1,2\n{rows}"))?, clean);
    assert_eq!(features(&plain, &format!("{header}Kyiv,trace,8\n{rows}"))?.shape(), (5, 4));
    Ok(())
}

#[test]
fn quotes_keep_separators_and_line_ends() -> Result<()> {
    let table = TableReader::new().parse("a, b\n1, \"x, \"\"y\"\"\r\nz\"\n2, 5\" nail\n3, w\n")?;
    let b = table.column("b")?;
    assert_eq!([b.written(0), b.written(1)], ["x, \"y\"\r\nz", "5\" nail"]);
    assert_eq!(b.place(1), "line 4");
    let swallowing = TableReader::new().parse("a,b\n1,\"x\n2,\"y\"\n").unwrap_err();
    assert!(swallowing.to_string().contains("line 2 opens a quote"));
    Ok(())
}

#[test]
fn a_row_is_read_as_at_training_whatever_comes_with_it() -> Result<()> {
    let plain = TableReader::new();
    let schema = |text| Schema::infer(&plain.parse(text)?);
    let row = |schema: &Schema, reader: &TableReader, text: &str| {
        Ok::<_, Error>(schema.encode(&reader.parse(&format!("pay;day\n{text}\n"))?)?.x.to_dense())
    };
    let german = schema("pay;day\n1.000,5;31/01/1970\n2,25;01/01/1970\n")?;
    assert_eq!(row(&german, &plain, "1,234;01/02/1970")?, dmatrix![1.234, 31.0]);
    assert_eq!(row(&german, &plain, "1.234;1970-01-02")?, dmatrix![1234.0, 1.0]);
    let stated = plain.clone().decimal(DecimalMark::Point).date_order(DateOrder::MonthFirst);
    assert_eq!(row(&german, &stated, "1,234;01/02/1970")?, dmatrix![1234.0, 1.0]);
    let iso = schema("pay;day\n1.5;1970-01-31\n2;1970-01-01\n")?;
    for (schema, text, option) in [
        (&german, "1;01/31/1970", "--date-order"),
        (&german, "1.5;01/01/1970", "--decimal"),
        (&iso, "1;01/02/1970\n1;31/01/1970", "--date-order"),
        (&iso, "1,234;1970-01-01\n1,234.5;1970-01-01", "--decimal"),
    ] {
        let message = row(schema, &plain, text).unwrap_err().to_string();
        assert!(message.contains(option) && message.contains("line 2"), "{message}");
    }
    Ok(())
}

#[test]
fn a_long_file_is_the_same_whole_and_in_batches() -> Result<()> {
    const ROWS: usize = 150_000;
    let note = |row: usize| format!("a \"{}\",\r\nb and so on and on", row % 70_001);
    let line = |row: usize| format!("{row}.5,\"{}\"\r\n", note(row).replace('"', "\"\""));
    let text = format!("x,note\r\n{}", (0..ROWS).map(line).collect::<String>());
    let batches = TableReader::new().batches_from(text.as_bytes())?.collect::<Result<Vec<_>>>()?;
    assert!(batches.len() > 1);
    for tables in [batches, vec![TableReader::new().parse(&text)?]] {
        let mut row = 0;
        for table in &tables {
            let notes = table.column("note")?;
            for (own, x) in table.column("x")?.numbers()?.into_iter().enumerate() {
                assert_eq!((x, &*notes.written(own)), (row as f64 + 0.5, &*note(row)));
                assert_eq!(notes.place(own), format!("line {}", 2 + 2 * row));
                row += 1;
            }
        }
        assert_eq!(row, ROWS);
    }
    Ok(())
}

#[test]
fn limits_are_above_real_use_and_stop_an_endless_file() -> Result<()> {
    let row = |cell: &dyn Fn(usize) -> String| (0..25_000).map(cell).collect::<Vec<_>>().join(";");
    let wide = [row(&|j| format!("g{j}")), row(&|j| j.to_string()), row(&|_| "0.5".into())];
    assert_eq!(features(&TableReader::new(), &wide.join("\n"))?.shape(), (2, 25_000));
    for (text, words) in [
        (format!("{}\n", "a,".repeat(100_001)), "more columns than the limit"),
        (format!("a,b\n1,{}\n", "x".repeat(17 << 20)), "line 2 has a cell above the limit"),
    ] {
        assert!(TableReader::new().parse(&text).unwrap_err().to_string().contains(words));
    }
    let endless = TableReader::new().read_from(std::io::repeat(b'x')).unwrap_err();
    assert!(endless.to_string().contains("limit of 64 MiB"));
    Ok(())
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn numbers_keep_their_spelling_and_round_as_rust_does(
        cells in prop::collection::vec("-?[0-9]{1,10}(\\.0{0,9}[0-9]{1,12})?", 1..40),
    ) {
        let column = ml_table::Column::from_text("x", &cells);
        for (row, number) in column.numbers()?.into_iter().enumerate() {
            prop_assert_eq!(&*column.written(row), &cells[row]);
            prop_assert_eq!(number.to_bits(), cells[row].parse::<f64>()?.to_bits());
        }
    }

    #[test]
    fn any_text_gives_a_table_or_an_error(text in "(sep=)?[a1,;\t\"\r\n .%é€(−-]{0,40}") {
        if let Ok(table) = TableReader::new().parse(&text) && let Ok(schema) = Schema::infer(&table) {
            prop_assert_eq!(schema.encode(&table)?.x.view().nrows(), table.nrows());
        }
    }
}

#[test]
fn an_empty_cell_of_a_single_column_is_a_row() {
    let rows = |text| TableReader::new().parse(text).unwrap().nrows();
    assert_eq!(rows("note\nfirst\n\"\"\n\nlast\n"), 3);
    assert_eq!(rows("a,b\n1,2\n\"\"\n3,4\n"), 2);
}

#[test]
fn bare_separators_are_a_row_unless_no_data_follows_and_are_always_noted() -> Result<()> {
    let table = TableReader::new().parse("id,b,c\n1,2,3\n,,\n\n,\n4,5,6\n,,\n,,\n")?;
    assert!(same_bits(&table.column("b")?.numbers()?, &[2.0, f64::NAN, 5.0]));
    assert_eq!(Schema::infer(&table)?.feature_names(), ["b", "c"]);
    let ends = [
        "missing cells: 1 (the first is line 3)",
        "over: 1 (the first is line 5)",
        "end: 2 (the first is line 7)",
    ];
    assert_eq!(table.notes().len(), 3);
    assert!(table.notes().iter().zip(ends).all(|(note, end)| note.ends_with(end)), "{table:?}");
    let notes = |text| TableReader::new().parse(text).unwrap().notes().len();
    assert_eq!(
        [notes("a,b\n1,2\n\n3,4\n\n"), notes("a\n1\n2\n\n"), notes("a\n1\n\n2\n")],
        [0, 0, 1]
    );
    Ok(())
}

#[test]
fn blank_rows_keep_their_place_across_batches() -> Result<()> {
    const RUN: usize = 100_000;
    let blanks = format!("{:>30}\n", ",").repeat(RUN);
    let text = format!("a,b\n1,2\n{blanks}3,4\n{blanks}");
    let batches = TableReader::new().batches_from(text.as_bytes())?.collect::<Result<Vec<_>>>()?;
    assert!(batches.len() > 2);
    for tables in [batches, vec![TableReader::new().parse(&text)?]] {
        let a: Vec<_> = tables.iter().flat_map(|t| t.columns()[0].numbers().unwrap()).collect();
        assert_eq!((a.len(), a[0], a[RUN + 1]), (RUN + 2, 1.0, 3.0));
        assert_eq!(tables.iter().flat_map(Table::notes).count(), 2);
    }
    Ok(())
}

#[test]
fn the_example_table_is_the_one_in_the_repository() -> Result<()> {
    assert_eq!(ml_table::examples::penguins(), Table::read("../../data/penguins.csv")?);
    Ok(())
}
