//! Loading a CSV file. We are timed up to the typed, encoded matrix, and a peer up to its data frame.

use std::io::Write;

use ml_core::Result;
use ml_data::{Schema, Table};

use super::Workload;
use crate::arrays::Arrays;
use crate::data::Source;
use crate::stopwatch::Stopwatch;

/// The columns whose sums are handed in.
const SUMMED: [&str; 5] = ["age", "income", "score", "ratio", "visits"];

const MILLION: Workload = Workload {
    name: "csv-million",
    title: "Load a mixed CSV: 1M × 10",
    data: |source| mixed(source, 1_000_000),
    run: load,
    quality: "1 + error of the sums",
    judge: error_of_sums,
    slack: 1e-9,
};

pub(super) const WORKLOADS: &[Workload] = &[
    MILLION,
    Workload {
        name: "csv-tenth",
        title: "Load a mixed CSV: 100k × 10",
        data: |source| mixed(source, 100_000),
        ..MILLION
    },
];

/// Row numbers, short and long numbers, missing cells, categories, quotes, dates and flags.
fn mixed(source: &mut Source, rows: usize) -> Arrays {
    const PLANS: [&str; 4] = ["basic", "family", "\"plus, yearly\"", "premium"];
    let mut text = "id,age,income,score,ratio,visits,plan,town,joined,active\n".to_owned();
    let mut sums = [0.0; SUMMED.len()];
    for row in 0..source.rows(rows) {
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
    // Arrays hold words, so the text is filled up with blank lines.
    text += &"\n".repeat(text.len().next_multiple_of(4) - text.len());
    let words: Vec<i32> = bytemuck::pod_collect_to_vec(text.as_bytes());
    Arrays::default().with("text", &words, 1).with("sums", &sums, 1)
}

fn load(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(bytemuck::cast_slice(arrays.cells::<i32>("text"))).expect("room for the file");
    let (schema, encoded) = watch.time(|| -> Result<_> {
        let table = Table::read(&file)?;
        let schema = Schema::infer(&table)?;
        let encoded = schema.encode(&table)?;
        Ok((schema, encoded))
    })?;
    let (names, x) = (schema.feature_names(), encoded.x.to_dense());
    let columns = x.column_iter().zip(&names).filter(|(_, name)| SUMMED.contains(&name.as_str()));
    Ok(columns.map(|(column, _)| column.iter().filter(|cell| !cell.is_nan()).sum()).collect())
}

fn error_of_sums(arrays: &Arrays, sums: &[f64]) -> f64 {
    assert_eq!(sums.len(), SUMMED.len(), "a sum for each column of numbers");
    let pairs = sums.iter().zip(arrays.cells::<f64>("sums"));
    1.0 + pairs.map(|(sum, truth)| (sum / truth - 1.0).abs()).sum::<f64>()
}
