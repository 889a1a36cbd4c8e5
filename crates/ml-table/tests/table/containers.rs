//! The same table in JSON, workbooks, Arrow files and folders.

use std::io::{Cursor, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use ml_table::arrow_array::types::Int8Type;
use ml_table::arrow_array::*;
use ml_table::prelude::*;
use ml_table::{Table, TableReader};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use zip::write::SimpleFileOptions;

use crate::formats::batch;

pub(crate) const JSON: [&str; 6] = [
    "{\"a\": 1.5, \"b\": \"x}\\\"\"}\r\n\n{\"b\": \"NaN y\", \"a\": NaN}\n",
    "\u{feff}[{\"a\": 1.5, \"b\": \"x}\\\"\"}, {\"b\": \"NaN y\"}]",
    r#"{"count": 2, "data": [{"a": 1.5, "b": "x}\""}, {"a": null, "b": "NaN y"}]}"#,
    r#"{"a": [1.5, null], "b": ["x}\"", "NaN y"]}"#,
    r#"{"a": {"0": 1.5, "1": null}, "b": {"0": "x}\"", "1": "NaN y"}}"#,
    r#"{"columns": ["a", "b"], "index": [0, 1], "data": [[1.5, "x}\""], [null, "NaN y"]]}"#,
];

/// A title, a header, and two rows whose days have the style of a date.
pub(crate) const EXCEL_SHEET: &str = r#"<worksheet><sheetData>
<row r="1"><c r="B1" t="inlineStr"><is><t>Sales</t></is></c></row>
<row r="3"><c r="B3" t="inlineStr"><is><t>town</t></is></c><c r="C3" t="inlineStr"><is><t>price</t></is></c><c r="D3" t="inlineStr"><is><t>day</t></is></c></row>
<row r="4"><c r="B4" t="inlineStr"><is><t>Oslo</t></is></c><c r="C4"><v>1.234</v></c><c r="D4" s="1"><v>25570</v></c></row>
<row r="5"><c r="B5" t="e"><v>#N/A</v></c><c r="C5"><v>990</v></c><c r="D5" s="1"><v>25571.5</v></c></row>
</sheetData></worksheet>"#;

pub(crate) const OPEN_SHEET: &str = r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="Sales">
<table:table-row><table:table-cell office:value-type="string"><text:p>price</text:p></table:table-cell></table:table-row>
<table:table-row table:number-rows-repeated="2"><table:table-cell office:value-type="float" office:value="1.234"/></table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>"#;

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        let options =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name, options).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// It has an empty sheet, and then `sheet` under the names Sales and Copy.
pub(crate) fn excel(sheet: &[u8]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id, kind, target| {
        format!(r#"<Relationship Id="{id}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let links = |links: &[String]| format!("<Relationships>{}</Relationships>", links.concat());
    let book = format!(
        r#"<workbook xmlns:r="{KINDS}"><sheets><sheet name="Empty" r:id="a"/><sheet name="Sales" r:id="b"/><sheet name="Copy" r:id="b"/></sheets></workbook>"#
    );
    let sheets = links(&[
        link("a", "worksheet", "worksheets/a.xml"),
        link("b", "worksheet", "worksheets/b.xml"),
    ]);
    zipped(&[
        ("_rels/.rels", links(&[link("c", "officeDocument", "xl/workbook.xml")]).as_bytes()),
        ("xl/workbook.xml", book.as_bytes()),
        ("xl/_rels/workbook.xml.rels", sheets.as_bytes()),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/a.xml", b"<worksheet><sheetData></sheetData></worksheet>"),
        ("xl/worksheets/b.xml", sheet),
    ])
}

pub(crate) fn open_document(sheet: &[u8]) -> Vec<u8> {
    let kind = b"application/vnd.oasis.opendocument.spreadsheet";
    zipped(&[
        ("mimetype", kind),
        ("META-INF/manifest.xml", b"<manifest:manifest/>"),
        ("content.xml", sheet),
    ])
}

pub(crate) fn arrow_files() -> Vec<Vec<u8>> {
    let file = |codec| {
        let options = IpcWriteOptions::default().try_with_compression(codec).unwrap();
        let mut writer =
            FileWriter::try_new_with_options(Vec::new(), &batch().schema(), options).unwrap();
        writer.write(&batch()).unwrap();
        writer.into_inner().unwrap()
    };
    let mut stream = StreamWriter::try_new(Vec::new(), &batch().schema()).unwrap();
    stream.write(&batch()).unwrap();
    let files = [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)].map(file);
    files.into_iter().chain([stream.into_inner().unwrap()]).collect()
}

fn parquet(batches: &[RecordBatch], compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batches[0].schema(), Some(properties)).unwrap();
    for batch in batches {
        writer.write(batch).and_then(|()| writer.flush()).unwrap();
    }
    writer.into_inner().unwrap()
}

fn refusal(bytes: impl std::io::Read) -> String {
    TableReader::new().read_from(bytes).unwrap_err().to_string()
}

#[test]
fn threads_read_the_columns_of_one_parquet_file() -> Result<()> {
    let cell = |row: i64, j: i64| (row % 11 != j % 11).then_some((row - 700) * (j + 1).pow(6));
    let cells = |j: i64, rows: Range<i64>| rows.map(move |row| cell(row, j));
    let part = |rows: Range<i64>| {
        let column = |j| {
            (format!("c{j}"), Arc::new(Int64Array::from_iter(cells(j, rows.clone()))) as _, true)
        };
        RecordBatch::try_from_iter_with_nullable((0..70).map(column)).unwrap()
    };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&parquet(&[0..9, 9..16_000].map(part), Compression::SNAPPY)).unwrap();
    let spelled = |j| cells(j, 0..16_000).map(|cell| Some(cell?.to_string()));
    let column = |j| ml_table::Column::from_optional_text(&format!("c{j}"), spelled(j));
    let found = ml_testkit::with_threads(4, || Table::read(file.path()))?;
    assert!(found == Table::new((0..70).map(column).collect())?);
    Ok(())
}

#[test]
fn every_layout_of_json_gives_the_same_table() -> Result<()> {
    let reader = TableReader::new();
    let expected = reader.parse("a,b\n1.5,x}\"\n,NaN y\n")?;
    for text in JSON {
        assert_eq!(reader.parse(text)?, expected, "{text}");
    }
    assert_eq!(reader.parse(JSON[0])?.column("a")?.place(1), "line 3");
    assert_eq!(reader.parse(r#"{"a": 1, "b": {"c": 2}}"#)?, reader.parse("a,b.c\n1,2\n")?);
    assert!(refusal(&b"{\"a\": 1}\n{\"a\": x}"[..]).contains("line 2 is not JSON"));
    assert!(refusal(&b"[{\"a\": 1},"[..]).contains("never closed"));
    Ok(())
}

#[test]
fn a_long_json_file_keeps_its_rows_lines_and_late_columns() -> Result<()> {
    let (mut json, mut csv) = (String::new(), "n,note,late\n".to_owned());
    for row in 0..40_000 {
        let note = format!("{{{}\\", "x".repeat(row % 97));
        let late = if row % 7 == 0 && row > 30_000 { "yes" } else { "" };
        let more = if late.is_empty() { "" } else { ", \"late\": \"yes\"" };
        json += &format!("{{\"n\": {row},\n \"no\\u0074e\": {note:?}{more}}}\n");
        csv += &format!("{row},{note},{late}\n");
    }
    let table = TableReader::new().parse(&json)?;
    assert_eq!(table, TableReader::new().parse(&csv)?);
    assert_eq!(table.column("late")?.place(39_999), "line 79999");
    for (ending, fault) in [
        ("{\"n\": 1, \"n\": 2}", "line 80001 has two values for \"n\""),
        ("{\"n: 1}\n{\"n\": \"}\"} x", "line 80002 is not JSON"),
        ("{\"n\": 1}\nx", "line 80002 has something other"),
    ] {
        let message = refusal(format!("{json}{ending}").as_bytes());
        assert!(message.contains(fault), "{message}");
    }
    Ok(())
}

#[test]
fn no_form_of_json_loses_a_value() -> Result<()> {
    for json in [
        r#"[{"a": {"n": 1, "n": 2}}]"#,
        r#"[{"a": [{"n": 1, "n": 2}]}]"#,
        r#"{"rows": [{"n": 1, "n": 2}]}"#,
        r#"{"n": [1, 2], "n": [3, 4]}"#,
        r#"{"columns": ["n", "n"], "data": [[1, 2]]}"#,
    ] {
        let message = refusal(json.as_bytes());
        assert!(message.contains("has two values for \"n\""), "{message}");
    }
    let table = TableReader::new().parse(r#"{"a": {"1": 1, "10": 2}, "b": {"1": 3, "0": 4}}"#)?;
    assert_eq!(table, TableReader::new().parse("a,b\n,4\n1,3\n2,\n")?);
    let gaps = TableReader::new().parse(r#"{"a": {}, "b": {"0": 3}}"#)?;
    assert_eq!(gaps, TableReader::new().parse("a,b\n,3\n")?);
    let record = TableReader::new().parse(r#"{"a": {"2023": 1, "2024": 2}, "b": {"age": 3}}"#)?;
    assert_eq!(record.nrows(), 1);
    Ok(())
}

#[test]
fn json_and_workbooks_are_refused_past_their_limits() {
    let endless = std::io::Read::chain(&b"{\"a\": \""[..], std::io::repeat(b'x'));
    assert!(refusal(endless).contains("limit of 64 MiB"));
    let names: String = (0..30_000).map(|row| format!("{{\"k{row}\": 1}}\n")).collect();
    assert!(refusal(names.as_bytes()).contains("their records leave out"));
    let far = EXCEL_SHEET.replace("D5", "XFD1048576");
    assert!(refusal(&excel(far.as_bytes())[..]).contains("number of cells"));
}

#[test]
fn a_sheet_is_read_as_its_export_would_be() -> Result<()> {
    let (reader, file) = (TableReader::new(), excel(EXCEL_SHEET.as_bytes()));
    let table = reader.read_from(&file[..])?;
    assert_eq!(table.column("price")?.numbers()?, [1.234, 990.0]);
    assert_eq!(table.column("day")?.dates()?, [1.0, 2.5]);
    assert_eq!(
        (table.column("town")?.text(1), table.column("town")?.place(1)),
        (None, "line 5".into())
    );
    assert!(table.notes()[1].contains("\"Sales\" is read, and not [\"Empty\", \"Copy\"]"));
    let sheet = |name: &str| reader.clone().sheet(name.to_owned()).read_from(&file[..]);
    assert_eq!(sheet("copy")?, table);
    assert!(sheet("Sale").unwrap_err().to_string().contains("\"Sales\""));
    let open = reader.read_from(&open_document(OPEN_SHEET.as_bytes())[..])?;
    assert_eq!(open.column("price")?.numbers()?, [1.234; 2]);
    Ok(())
}

#[test]
fn arrow_files_and_every_codec_give_the_same_table() -> Result<()> {
    use Compression::{BROTLI, GZIP, LZ4, LZ4_RAW};
    let codecs = [GZIP(Default::default()), BROTLI(Default::default()), LZ4, LZ4_RAW];
    for file in arrow_files().into_iter().chain(codecs.map(|codec| parquet(&[batch()], codec))) {
        assert_eq!(TableReader::new().read_from(&file[..])?, Table::from_arrow(&[batch()])?);
    }
    Ok(())
}

#[test]
fn rarer_types_and_changing_dictionaries_are_read() -> Result<()> {
    let group = |group: usize| {
        let names: Vec<_> = (0..100).map(|row| format!("{group}_{row}")).collect();
        let names: DictionaryArray<Int8Type> = names.iter().map(String::as_str).collect();
        let summer =
            TimestampSecondArray::from(vec![1_719_835_200; 100]).with_timezone("Europe/Oslo");
        let columns: [(&str, ArrayRef); 6] = [
            ("name", Arc::new(names)),
            (
                "id",
                Arc::new(
                    FixedSizeBinaryArray::try_from_iter([[0xab; 16]; 100].into_iter()).unwrap(),
                ),
            ),
            ("end", Arc::new(Date32Array::from(vec![2_932_896; 100]))),
            ("took", Arc::new(DurationMillisecondArray::from(vec![1500; 100]))),
            ("at", Arc::new(summer)),
            ("huge", Arc::new(Float32Array::from(vec![5e22; 100]))),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    };
    let table =
        TableReader::new().read_from(&parquet(&[0, 1, 2].map(group), Compression::SNAPPY)[..])?;
    let last: Vec<_> = table.columns().iter().map(|column| column.written(299)).collect();
    let id = "abababab-abab-abab-abab-abababababab";
    assert_eq!(last[..5], ["2_99", id, "9999-12-31", "1.5", "2024-07-01T14:00:00+02:00"]);
    assert_eq!(ml_table::ColumnType::of(table.column("huge")?), ml_table::ColumnType::Number);
    Ok(())
}

#[test]
fn a_column_may_change_its_type_from_batch_to_batch() -> Result<()> {
    let arrays: [ArrayRef; 4] = [
        Arc::new(Float64Array::from(vec![Some(1.5), None, Some(1e-30)])),
        Arc::new(Int64Array::from(vec![7])),
        Arc::new(NullArray::new(1)),
        Arc::new(Float32Array::from(vec![0.25])),
    ];
    let mut batches = arrays.map(|own| RecordBatch::try_from_iter([("a", own)]).unwrap());
    let mut expected = vec![1.5, f64::NAN, 1e-30, 7.0, f64::NAN, 0.25];
    for moved in [3, 1, 1, 1] {
        let found = Table::from_arrow(&batches)?.column("a")?.numbers()?;
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
        batches.rotate_left(1);
        expected.rotate_left(moved);
    }
    Ok(())
}

#[test]
fn a_folder_is_its_parts_in_order_with_the_cells_that_folders_name() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let parts = [("a%2Fb", 10), ("a%2Fb", 2), ("__HIVE_DEFAULT_PARTITION__", 3)];
    for (town, x) in parts {
        let inner = folder.path().join(format!("town={town}"));
        let batch =
            RecordBatch::try_from_iter([("x", Arc::new(Int64Array::from(vec![x])) as _)]).unwrap();
        std::fs::create_dir_all(&inner).unwrap();
        std::fs::write(
            inner.join(format!("part.{x}.parquet")),
            parquet(&[batch], Compression::SNAPPY),
        )
        .unwrap();
    }
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    assert_eq!(Table::read(&folder)?, TableReader::new().parse("x,town\n2,a/b\n10,a/b\n3,\n")?);
    std::fs::write(folder.path().join("cut.parquet"), "PAR1").unwrap();
    assert!(Table::read(&folder).unwrap_err().to_string().contains("cut.parquet"));
    Ok(())
}
