//! Neighbour search. Each contender builds its index, searches it, and hands in the rows that it found.

use ml_core::{FitUnsupervised, Float, Result};
use ml_neighbors::NearestNeighbors;

use super::Workload;
use crate::arrays::{Arrays, Cell};
use crate::data::{Source, features};
use crate::stopwatch::Stopwatch;

const K: usize = 10;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "knn-wide",
        title: "Exact 10-NN: 100k × 64 f32, 10k queries",
        data: |source| points::<f32>(source, 100_000, 10_000, 64),
        run: search::<f32>,
        quality: "Mean distance",
        judge: mean_distance::<f32>,
        slack: 1e-5,
    },
    Workload {
        name: "knn-narrow",
        title: "Exact 10-NN: 1M × 3, 200k queries",
        data: |source| points::<f64>(source, 1_000_000, 200_000, 3),
        run: search::<f64>,
        quality: "Mean distance",
        judge: mean_distance::<f64>,
        slack: 1e-5,
    },
];

fn points<F: Float + Cell>(
    source: &mut Source,
    rows: usize,
    queries: usize,
    columns: usize,
) -> Arrays {
    let [x, queries] = [rows, queries].map(|rows| source.normal::<F>(source.rows(rows), columns));
    Arrays::default().with("x", &x, columns).with("queries", &queries, columns)
}

fn search<F: Float + Cell>(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, queries) = (features::<F>(arrays, "x"), features::<F>(arrays, "queries"));
    let found = watch.time(|| NearestNeighbors::new().fit(x)?.kneighbors(queries, K))?;
    Ok(found.iter().flatten().map(|neighbor| neighbor.index as f64).collect())
}

/// The true distances of the rows found, whatever the contender made of them.
fn mean_distance<F: Float + Cell>(arrays: &Arrays, rows: &[f64]) -> f64 {
    let (x, (queries, columns)) = (arrays.cells::<F>("x"), arrays.shape("queries"));
    assert_eq!(rows.len(), queries * K, "K rows for each query");
    let distance = |(place, &row): (usize, &f64)| {
        let query = &arrays.cells::<F>("queries")[place / K * columns..][..columns];
        let pairs = query.iter().zip(&x[row as usize * columns..]);
        pairs.map(|(a, b)| (a.to_f64() - b.to_f64()).powi(2)).sum::<f64>().sqrt()
    };
    rows.iter().enumerate().map(distance).sum::<f64>() / rows.len() as f64
}
