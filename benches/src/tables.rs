//! Tables in files, and the jobs that read them through the library.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray};
use ml_data::{Schema, Table};
use ml_workflow::Trainer;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rand::RngExt;
use rand_distr::Zipf;

use crate::Result;
use crate::arrays::Arrays;
use crate::data::Source;
use crate::jobs::Words;
use crate::stopwatch::Stopwatch;

/// The columns of a mixed table whose sums are handed in.
const SUMMED: [&str; 5] = ["age", "income", "score", "ratio", "visits"];

/// The file of the `train` or the `test` rows.
pub(crate) fn file(data: Words, folder: &Path, part: &str) -> PathBuf {
    folder.join(part).with_extension(if data.has("parquet") { "parquet" } else { "csv" })
}

/// Row numbers, short and long numbers, missing cells, categories, quotes, dates and flags.
pub(crate) fn mixed(source: &mut Source, rows: usize, folder: &Path) -> Result<Arrays> {
    const PLANS: [&str; 4] = ["basic", "family", "\"plus, yearly\"", "premium"];
    let mut text = "id,age,income,score,ratio,visits,plan,town,joined,active\n".to_owned();
    let mut sums = [0.0; SUMMED.len()];
    for row in 0..rows {
        let [a, b, c, d, e, f, g] = [(); 7].map(|()| source.noise());
        let pick = |noise: f64, count: usize| (noise.abs() * 1e6) as usize % count;
        let numbers = [
            (18 + pick(a, 70)).to_string(),
            format!("{:.2}", 40_000.0 * (0.5 * b).exp()),
            format!("{c:.4}"),
            d.to_string(),
            if pick(e, 10) == 0 { String::new() } else { pick(e, 300).to_string() },
        ];
        sums.iter_mut().zip(&numbers).for_each(|(sum, cell)| *sum += cell.parse().unwrap_or(0.0));
        text += &format!(
            "{row},{},{},town {},{}-{:02}-{:02},{}\n",
            numbers.join(","),
            PLANS[pick(f, PLANS.len())],
            pick(g, 500),
            2015 + pick(b, 10),
            1 + pick(c, 12),
            1 + pick(d, 28),
            a > 0.0
        );
    }
    fs::write(folder.join("train.csv"), text)?;
    Ok(Arrays::default().with("sums", &sums, 1))
}

/// Tangled numbers of four decimals, categories of 300 and of 5 levels, and a target `y` of 0 or 1.
pub(crate) fn customers(source: &mut Source, data: Words, folder: &Path) -> Result<Arrays> {
    const TOWNS: usize = 300;
    const PLANS: [&str; 5] = ["basic", "family", "plus", "premium", "trial"];
    let (train, test, columns) = source.shape(data);
    let (effects, zipf) = (source.normal(1, TOWNS), Zipf::new(TOWNS as f64, 1.0)?);
    let names: Vec<_> = (0..TOWNS).map(|town| format!("town {town}")).collect();
    let (width, mut arrays) = (columns - 2, Arrays::default());
    for (part, rows) in [("train", train), ("test", test)].into_iter().filter(|part| part.1 > 0) {
        let (mut cells, scores) = source.tangled(rows, width);
        cells.iter_mut().for_each(|cell| *cell = (*cell * 1e4).round() / 1e4);
        let (mut towns, mut plans, mut y) = (Vec::new(), Vec::new(), Vec::new());
        for score in scores {
            let town = source.generator.sample(zipf) as usize - 1;
            let plan = source.generator.random_range(0..PLANS.len());
            towns.push(names[town].as_str());
            plans.push(PLANS[plan]);
            y.push(i32::from(score + 0.5 * effects[town] + 0.3 * (plan as f64 - 2.0) > 0.0));
        }
        if part == "test" {
            arrays = arrays.with("test_y", &y, 1);
        }
        let mut out = BufWriter::new(File::create(file(data, folder, part))?);
        let numbers = (0..width).map(|j| format!("x{j}"));
        let header: Vec<_> = numbers.chain(["town", "plan", "y"].map(str::to_owned)).collect();
        if data.has("parquet") {
            let column = |j| cells.iter().copied().skip(j).step_by(width);
            let numbers =
                (0..width).map(|j| Arc::new(Float64Array::from_iter_values(column(j))) as _);
            let labels = [towns, plans].map(|labels| Arc::new(StringArray::from(labels)) as _);
            let columns = numbers.chain(labels).chain([Arc::new(Int32Array::from(y)) as ArrayRef]);
            let batch = RecordBatch::try_from_iter(header.iter().zip(columns))?;
            let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            let mut writer = ArrowWriter::try_new(&mut out, batch.schema(), Some(snappy))?;
            writer.write(&batch)?;
            writer.close()?;
        } else {
            writeln!(out, "{}", header.join(","))?;
            for (row, numbers) in cells.chunks_exact(width).enumerate() {
                numbers.iter().try_for_each(|cell| write!(out, "{cell},"))?;
                writeln!(out, "{},{},{}", towns[row], plans[row], y[row])?;
            }
        }
        out.flush()?;
    }
    Ok(arrays)
}

/// We are timed up to the typed, encoded matrix, and a peer up to its data frame.
pub(crate) fn read(folder: &Path, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (schema, encoded) = watch.time(|| -> Result<_> {
        let table = Table::read(folder.join("train.csv"))?;
        let schema = Schema::infer(&table)?;
        let encoded = schema.encode(&table)?;
        Ok((schema, encoded))
    })?;
    let (names, x) = (schema.feature_names(), encoded.x.to_dense());
    let columns = x.column_iter().zip(&names).filter(|(_, name)| SUMMED.contains(&name.as_str()));
    Ok(columns.map(|(column, _)| column.iter().filter(|cell| !cell.is_nan()).sum()).collect())
}

/// A record is a map from names to texts, as a service gets it.
pub(crate) fn predict_records(folder: &Path, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let model = Trainer::new("y").train(&Table::read(folder.join("train.csv"))?)?.model;
    let mut reader = csv::Reader::from_path(folder.join("test.csv"))?;
    let mut records: Vec<BTreeMap<String, String>> =
        reader.deserialize().collect::<csv::Result<_>>()?;
    records.iter_mut().for_each(|record| drop(record.remove("y")));
    let probability =
        |record| Ok(model.predict(&Table::from_records([record])?)?.probabilities()?[(0, 1)]);
    watch.time(|| records.iter().map(probability).collect())
}
