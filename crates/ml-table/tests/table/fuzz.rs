//! Valid files, damaged at random. `cargo xtask properties fuzz_` runs these for longer.

use std::ops::Range;

use ml_core::random::{self, Generator};
use ml_table::prelude::*;
use ml_table::{Describer, Format, Schema, Table, TableReader};
use ml_testkit::{config, with_threads};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use proptest::prelude::*;
use rand::RngExt;

use crate::containers::{EXCEL_SHEET, JSON, OPEN_SHEET, arrow_files, excel, open_document};
use crate::formats::{CSV, SVMLIGHT, batch, gzip};

/// No sample is above ten kilobytes.
const MOST_BYTES: u64 = 100 << 20;
const SEVERAL_BATCHES: usize = 3 << 20;

/// What is likely to mean something to a reader, between bars.
const TEXT_TOKENS: &str = ",|;|\t|\"|\"\"|\n|\r|\r\n|,,,\n| |\0|\x1b|\u{85}|\u{feff}|\u{2028}|é|e\u{301}|１|語|\
    sep=|NA|-|.|%|€|(|:|#|qid:|1e308|-1e308|1e-320|inf|NaN|-0|007|-999|99999|18446744073709551615|20240229|\
    0000-01-01|9999-12-31 23:59:60|31/12/99|1st|Feb|T25:00|12:00 PM|+99:00|Total|id|feature_3|label|\
    USD |kg|M|<|h |Q1|W|{|}|[|]|null|\\|yes";
/// Lengths, counts and field headers as Thrift and Parquet write them.
const BINARY_TOKENS: [&[u8]; 9] = [
    b"\0",
    b"\x15",
    b"\x19\xfc",
    b"PAR1",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff",
    b"\xfe\xff\xff\x7f",
    b"\xfe\xff\xff\xff\x0f",
    b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7f",
];

struct Samples {
    format: Format,
    files: Vec<Vec<u8>>,
    tokens: Vec<&'static [u8]>,
    /// Puts a file into an archive, whose checksum would otherwise stop every change.
    pack: fn(&[u8]) -> Vec<u8>,
}

impl Samples {
    fn of_text(format: Format, texts: &[&str]) -> Self {
        let utf16 =
            format!("\u{feff}{}", texts[0]).encode_utf16().flat_map(u16::to_le_bytes).collect();
        let files = texts.iter().map(|&text| text.into()).chain([utf16]).collect();
        let tokens = TEXT_TOKENS.split('|').map(str::as_bytes).collect();
        Self { format, files, tokens, pack: <[u8]>::to_vec }
    }

    fn csv() -> Self {
        let lettered = |n: usize| format!("{n}.5 {},{n}h 5m,{}-Q1\n", ["kg", "g"][n % 2], 2000 + n);
        let note = |row: usize| {
            format!(
                "{row},\"the note of row {}, in words\",202401{:02},{}\n",
                row % 30,
                row % 28 + 1,
                row % 3
            )
        };
        Self::of_text(
            Format::Csv,
            &[
                CSV,
                "sep=;\nTitle\n\"a\";b;c\r\n\"x\n\"\"é\";1.234,5 €;31 Dec 2024 6:30 PM\n;;\ny;(2,5);13/2/24\n",
                "zip\trate\tdepth\t\r02134\t5%\t-999\t\r00501\t7.5%\t12\t\r02134\t\t3\t\r",
                "x\n1\n\"\"\n\n2\n",
                &format!("mass,took,when\n{}", (1..15).map(lettered).collect::<String>()),
                &format!("id,note,day,y\n{}", (0..35).map(note).collect::<String>()),
            ],
        )
    }

    fn svmlight() -> Self {
        let row = |row: usize| format!("{} {}:1 {}:-2.5e-3\n", row % 3, 7 * row + 1, 7 * row + 3);
        Self::of_text(
            Format::Svmlight,
            &[SVMLIGHT, "1.5 1:1\r2\r 2:nan\r", &(0..110).map(row).collect::<String>()],
        )
    }

    fn parquet() -> Self {
        let file = |compression, version, has_dictionary| {
            let properties = WriterProperties::builder()
                .set_compression(compression)
                .set_writer_version(version)
                .set_dictionary_enabled(has_dictionary);
            let mut writer =
                ArrowWriter::try_new(Vec::new(), batch().schema(), Some(properties.build()))
                    .unwrap();
            writer.write(&batch()).unwrap();
            writer.into_inner().unwrap()
        };
        let files = vec![
            file(Compression::UNCOMPRESSED, WriterVersion::PARQUET_1_0, true),
            file(Compression::UNCOMPRESSED, WriterVersion::PARQUET_2_0, false),
            file(Compression::SNAPPY, WriterVersion::PARQUET_1_0, true),
            file(Compression::ZSTD(Default::default()), WriterVersion::PARQUET_2_0, true),
        ];
        Self { format: Format::Parquet, files, tokens: BINARY_TOKENS.into(), pack: <[u8]>::to_vec }
    }

    fn workbook(sheet: &str, pack: fn(&[u8]) -> Vec<u8>) -> Self {
        Self { files: vec![sheet.into()], pack, ..Self::of_text(Format::Workbook, &[sheet]) }
    }

    fn mutate(&self, bytes: &mut Vec<u8>, generator: &mut Generator) {
        let other = &self.files[generator.random_range(0..self.files.len())];
        let (own, theirs) = (stretch(bytes.len(), generator), stretch(other.len(), generator));
        let token = self.tokens[generator.random_range(0..self.tokens.len())];
        let new = match generator.random_range(0..8) {
            0 => Vec::new(),
            1 => vec![generator.random()],
            2 => vec![bytes.get(own.start).unwrap_or(&0) ^ 1 << generator.random_range(0..8)],
            3 => other[theirs].to_vec(),
            4 => bytes[own.clone()].repeat(generator.random_range(2..20)),
            _ => token.to_vec(),
        };
        let end = match generator.random_range(0..20) {
            0 => bytes.len(),
            1..=3 => own.end,
            4..=9 => own.start + 1,
            10..=13 => own.start,
            _ => own.start + new.len(),
        };
        let before = bytes.len();
        bytes.splice(own.start..end.min(before), new);
        if self.format == Format::Parquet && generator.random_bool(0.9) {
            keep_offsets(bytes, own.start, before, generator);
        }
    }

    fn damaged(&self, generator: &mut Generator) -> Vec<u8> {
        let mut bytes = self.files[generator.random_range(0..self.files.len())].clone();
        (0..generator.random_range(1..5)).for_each(|_| self.mutate(&mut bytes, generator));
        bytes = (self.pack)(&bytes);
        if generator.random_bool(0.1) {
            bytes = gzip(&bytes);
            (0..generator.random_range(0..2)).for_each(|_| self.mutate(&mut bytes, generator));
        }
        bytes
    }

    fn check(&self, seed: u64) {
        let mut generator = random::stream(seed, 0);
        let bytes = self.damaged(&mut generator);
        let reader = TableReader::new()
            .format(generator.random_bool(0.5).then_some(self.format))
            .header([None, None, Some(true), Some(false)][generator.random_range(0..4)])
            .missing(Vec::from_iter(generator.random_bool(0.2).then(|| "1".to_owned())));
        let memory = allocation_counter::measure(|| {
            if let Err(error) = use_file(&reader, &bytes) {
                assert_one_line(&error.to_string());
            }
        });
        assert!(memory.bytes_max < MOST_BYTES, "{memory:?} for {}", bytes.escape_ascii());
        if [Format::Csv, Format::Svmlight].contains(&self.format) && generator.random_bool(0.002) {
            let long = bytes.repeat(SEVERAL_BATCHES / bytes.len().max(100));
            read_both_ways(&reader, &long)
                .map_or_else(|error| assert_one_line(&error.to_string()), drop);
        }
    }
}

/// Makes up for a change of length at `start`, which would otherwise lose the footer or all later pages.
fn keep_offsets(bytes: &mut Vec<u8>, start: usize, before: usize, generator: &mut Generator) {
    let (after, tail) = (bytes.len(), bytes.len().saturating_sub(8));
    let Some(length) = bytes[tail..].first_chunk_mut() else { return };
    let footer = u32::from_le_bytes(*length) as usize;
    if start + footer + 8 >= before {
        *length = ((footer + after).wrapping_sub(before) as u32).to_le_bytes();
    } else {
        let at = after.min(start + generator.random_range(20..60));
        let end = after.min(at + after.saturating_sub(before));
        bytes.splice(at..end, vec![0; before.saturating_sub(after)]);
    }
}

/// Mostly short, and anywhere in `len` bytes.
fn stretch(len: usize, generator: &mut Generator) -> Range<usize> {
    let (start, most) = (generator.random_range(0..=len), 1 << generator.random_range(0..7));
    start..len.min(start + generator.random_range(0..=most))
}

fn assert_one_line(message: &str) {
    assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
}

fn read_both_ways(reader: &TableReader, bytes: &[u8]) -> Result<Table> {
    let batches = reader.batches_from(bytes).and_then(Iterator::collect::<Result<Vec<_>>>);
    let table = reader.read_from(bytes);
    // Only a whole read can tell that a column without a name is empty, and leave it out.
    let has_unnamed = batches.as_ref().is_err_and(|error| error.to_string().contains("unnamed_"));
    assert!(batches.is_ok() == table.is_ok() || has_unnamed, "{batches:?} and {table:?}");
    let (table, batches) = (table?, batches?);
    assert_same_cells(&table, &batches);
    Ok(table)
}

fn use_file(reader: &TableReader, bytes: &[u8]) -> Result<()> {
    let table = read_both_ways(reader, bytes)?;
    table.notes().iter().for_each(|note| assert_one_line(note));
    let description =
        Describer::new().target(table.columns()[table.ncols() - 1].name()).describe(&table)?;
    description.findings.iter().for_each(|finding| assert_one_line(&finding.message));
    let schema = Schema::infer(&table)?;
    let x = schema.encode(&table).expect("a schema reads its own table").x;
    assert_eq!((x.view().nrows(), x.view().ncols()), (table.nrows(), schema.n_features()));
    x.view().check_finite_or_missing().expect("features are finite or missing");
    Ok(())
}

fn assert_same_cells(whole: &Table, batches: &[Table]) {
    for column in whole.columns().iter().take(12) {
        let mut rows = 0..column.len();
        for batch in batches {
            // A batch of svmlight has no column for an index that it does not use.
            let Ok(part) = batch.column(column.name()) else {
                assert!(
                    rows.by_ref()
                        .take(batch.nrows())
                        .all(|row| ["0", ""].contains(&&*column.written(row)))
                );
                continue;
            };
            for own in 0..part.len() {
                let row = rows.next().expect("batches have no more rows than the whole");
                assert_eq!(
                    (part.written(own), part.place(own)),
                    (column.written(row), column.place(row))
                );
            }
        }
        assert!(rows.is_empty());
    }
}

fn fuzz(samples: &Samples) {
    for file in &samples.files {
        use_file(&TableReader::new(), &(samples.pack)(file)).expect("the samples are valid");
    }
    // Allocations are counted on one thread.
    with_threads(
        1,
        || proptest!(config(1500), |(seed in any::<u64>().no_shrink())| samples.check(seed)),
    );
}

#[test]
fn fuzz_csv() {
    fuzz(&Samples::csv());
}

#[test]
fn fuzz_svmlight() {
    fuzz(&Samples::svmlight());
}

#[test]
fn fuzz_parquet() {
    fuzz(&Samples::parquet());
}

#[test]
fn fuzz_arrow() {
    fuzz(&Samples { format: Format::Arrow, files: arrow_files(), ..Samples::parquet() });
}

#[test]
fn fuzz_json() {
    fuzz(&Samples::of_text(Format::Json, &JSON));
}

#[test]
fn fuzz_workbooks() {
    fuzz(&Samples::workbook(EXCEL_SHEET, excel));
    fuzz(&Samples::workbook(OPEN_SHEET, open_document));
    let archives = vec![excel(EXCEL_SHEET.as_bytes()), open_document(OPEN_SHEET.as_bytes())];
    fuzz(&Samples { format: Format::Workbook, files: archives, ..Samples::parquet() });
}
