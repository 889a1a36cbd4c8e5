use std::io::Write;
use std::sync::Arc;

use ml_table::arrow_array::types::Int8Type;
use ml_table::arrow_array::*;
use ml_table::prelude::*;
use ml_table::{Schema, Table, TableReader};
use ml_testkit::same_bits;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

pub(crate) const CSV: &str = "big,flag,day,time,price,town,small,x
9007199254740993,true,1970-01-03,1970-01-01 14:00+02:00,12.500,Oslo,0.1,1.5
9007199254740995,false,1969-12-31,1970-01-02 02:00+02:00,-0.050,,7,
,,,,,Lima,,-2
";
pub(crate) const SVMLIGHT: &str =
    "# made by hand\n+1 qid:4 0:0.5 7:-1 # first\n\n-1 qid:4 7:2e1 3:1\r\n+1 qid:5\n";

pub(crate) fn batch() -> RecordBatch {
    let prices = Decimal128Array::from(vec![Some(12_500), Some(-50), None]);
    let towns: DictionaryArray<Int8Type> = [Some("Oslo"), None, Some("Lima")].into_iter().collect();
    let columns: [(&str, ArrayRef); 9] = [
        ("big", Arc::new(Int64Array::from(vec![Some((1 << 53) + 1), Some((1 << 53) + 3), None]))),
        ("flag", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))),
        ("day", Arc::new(Date32Array::from(vec![Some(2), Some(-1), None]))),
        (
            "time",
            Arc::new(
                TimestampMillisecondArray::from(vec![Some(43_200_000), Some(86_400_000), None])
                    .with_timezone("+02:00"),
            ),
        ),
        ("price", Arc::new(prices.with_precision_and_scale(9, 3).unwrap())),
        ("town", Arc::new(towns)),
        ("small", Arc::new(Float32Array::from(vec![Some(0.1), Some(7.0), None]))),
        ("x", Arc::new(Float64Array::from(vec![Some(1.5), None, Some(-2.0)]))),
        ("blob", Arc::new(BinaryArray::from(vec![&b"a"[..]; 3]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet(compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch().schema(), Some(properties)).unwrap();
    writer.write(&batch()).unwrap();
    writer.into_inner().unwrap()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn typed_columns_give_the_features_of_the_same_csv() -> Result<()> {
    let (reader, file) = (TableReader::new(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, parquet(Compression::SNAPPY)).unwrap();
    let csv = reader.parse(CSV)?;
    let schema = Schema::infer(&csv)?;
    for table in [
        Table::from_arrow(&[batch().slice(0, 1), batch().slice(1, 2)])?,
        reader.read(&file)?,
        reader.batches(&file)?.next().unwrap()?,
        reader.read_from(&parquet(Compression::ZSTD(Default::default()))[..])?,
    ] {
        assert_eq!(Schema::infer(&table)?, schema);
        let [own, expected] =
            [&table, &csv].map(|table| schema.encode(table).unwrap().x.to_dense());
        assert!(same_bits(own.as_slice(), expected.as_slice()), "{own} {expected}");
        assert!(table.notes()[0].contains("\"blob\" is left out"));
    }
    Ok(())
}

#[test]
fn svmlight_columns_are_found_by_their_index() -> Result<()> {
    let reader = TableReader::new();
    let table = reader.read_from(&gzip(SVMLIGHT.as_bytes())[..])?;
    assert_eq!(table.default_target(), Some("label"));
    assert_eq!(table.column("label")?.place(1), "line 4");
    let schema = Schema::infer(&table)?;
    assert_eq!(schema.feature_names(), ["label", "feature_0", "feature_3", "feature_7"]);
    let x = schema.encode(&table.select(&[1, 0, 1])?)?.x.to_dense();
    assert_eq!(x, dmatrix![-1.0, 0.0, 1.0, 20.0; 1.0, 0.5, 0.0, -1.0; -1.0, 0.0, 1.0, 20.0]);
    let later = reader.parse("0 3:5 4000000000:1\n")?;
    assert_eq!(schema.encode(&later)?.x.to_dense(), dmatrix![0.0, 0.0, 5.0, 0.0]);
    for (line, words) in [
        ("1 2:x", "line 2: \"2:x\""),
        ("1 2:1 2:3", "index 2 twice"),
        ("1,2 1:1", "several labels"),
    ] {
        let message = reader.parse(&format!("1 1:1\n{line}\n")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn svmlight_that_counts_from_another_base_is_refused() -> Result<()> {
    let file = |base: usize, rows: usize| {
        let line = |row: usize| format!("1 {}:{row}.5 {}:-{row}\n", base + row % 2, base + 2);
        TableReader::new().parse(&(0..rows).map(line).collect::<String>())
    };
    for base in [0, 1] {
        let schema = Schema::infer(&file(base, 30)?)?;
        assert!(schema.encode(&file(base, 30)?).is_ok() && schema.encode(&file(base, 1)?).is_ok());
        for rows in [2, 30] {
            let message = schema.encode(&file(1 - base, rows)?).unwrap_err().to_string();
            assert!(message.contains(&format!("they counted from {base}")), "{message}");
        }
    }
    Ok(())
}

#[test]
fn a_parquet_page_cannot_claim_gigabytes() {
    // The first page's header has its type and then its size, each after a byte that names the field.
    let mut file = parquet(Compression::SNAPPY);
    assert_eq!(file[4..7], [0x15, 4, 0x15]);
    file[7..12].copy_from_slice(b"\xfe\xff\xff\xff\x0f");
    let message = TableReader::new().read_from(&file[..]).unwrap_err().to_string();
    assert!(message.contains("a page claims more"), "{message}");
}

#[test]
fn delta_encoded_texts_are_read_but_cannot_claim_more_than_their_page() -> Result<()> {
    let texts = (0..3000).map(|row| (row % 7 > 0 && row < 2000).then(|| "x".repeat(row % 23 + 1)));
    let batch =
        RecordBatch::try_from_iter([("t", Arc::new(StringArray::from_iter(texts)) as _)]).unwrap();
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for (encoding, lists) in
            [(Encoding::DELTA_LENGTH_BYTE_ARRAY, 1), (Encoding::DELTA_BYTE_ARRAY, 2)]
        {
            let properties = WriterProperties::builder()
                .set_writer_version(version)
                .set_dictionary_enabled(false)
                .set_encoding(encoding)
                .set_max_row_group_row_count(Some(1000));
            let mut writer =
                ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
            writer.write(&batch).unwrap();
            let file = writer.into_inner().unwrap();
            assert_eq!(
                TableReader::new().read_from(&file[..])?,
                Table::from_arrow(std::slice::from_ref(&batch))?
            );
            // A list starts with its block size of 128, its 4 parts a block, and its length.
            let starts = (0..file.len()).filter(|&at| file[at..].starts_with(&[0x80, 1, 4]));
            for at in starts.take(lists) {
                let mut file = file.clone();
                file[at + 3..at + 9].copy_from_slice(b"\xff\xff\xff\xff\xff\x7f");
                let message = TableReader::new().read_from(&file[..]).unwrap_err().to_string();
                assert!(message.contains("a page claims more"), "{message}");
            }
        }
    }
    Ok(())
}
