use std::io::Write;

use ml_data::prelude::*;
use ml_data::{CsvReader, Schema, Table};
use ml_testkit::{config, same_bits};
use proptest::prelude::*;

const CLEAN: &str = "town,rain,people\nMálaga,1.5,1200\nOslo,,300\nLima,0.25,45000\n";

fn read(name: &str, bytes: &[u8], reader: &CsvReader) -> Result<Table> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    reader.read(folder.path().join(name))
}

#[track_caller]
fn assert_same_as_clean(table: Result<Table>) {
    let (table, clean) = (table.unwrap(), CsvReader::new().parse(CLEAN).unwrap());
    let schema = Schema::infer(&clean).unwrap();
    assert_eq!(Schema::infer(&table).unwrap(), schema);
    let cells = |table| schema.encode(table).unwrap().x;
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
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace('á', "a\u{301}"),
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace("Oslo", " \"Oslo\""),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Rain by town\n\n{CLEAN}"),
        format!("Rain by town,,\nExported,2024-01-01,\n{CLEAN}"),
    ] {
        assert_same_as_clean(read("t.csv", text.as_bytes(), &CsvReader::new()));
    }
}

#[test]
fn encodings_and_gzip_give_the_clean_table() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_same_as_clean(read("t.csv", &utf16, &CsvReader::new()));
    let latin: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
    assert_same_as_clean(read("t.csv", &latin, &CsvReader::new().encoding("latin1".to_owned())));
    let message = read("t.csv", &latin, &CsvReader::new()).unwrap_err().to_string();
    assert!(message.contains("line 2") && message.contains("--encoding"), "{message}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    assert_same_as_clean(read("t.csv.gz", &gzip, &CsvReader::new()));
    assert!(read("t.csv.gz", &gzip[..gzip.len() - 9], &CsvReader::new()).is_err());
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
        ("a,b\n\"x\ny\",1\nz,2\nz,3\nz,about 7\n", "line 6, column \"b\""),
    ] {
        let error =
            CsvReader::new().parse(text).and_then(|table| Schema::infer(&table)).unwrap_err();
        assert!(error.to_string().contains(words), "{text:?} gave {error}");
    }
}

#[test]
fn narrow_tables_keep_their_header() -> Result<()> {
    for (text, names) in [
        ("full name\nAl Bo\nCy Do\n", vec!["full name"]),
        (",x\n0,a\n1,b\n", vec!["unnamed_1", "x"]),
    ] {
        let table = CsvReader::new().parse(text)?;
        assert_eq!(table.columns().iter().map(|column| column.name()).collect::<Vec<_>>(), names);
        assert_eq!(table.nrows(), 2);
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_text_gives_a_table_or_an_error(text in "(sep=)?[a1,;\t\"\r\n .%é€(−-]{0,40}") {
        if let Ok(table) = CsvReader::new().parse(&text) && let Ok(schema) = Schema::infer(&table) {
            prop_assert_eq!(schema.encode(&table)?.x.nrows(), table.nrows());
        }
    }
}
