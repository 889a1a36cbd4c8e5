//! Clustering and dimensionality reduction.

use std::fs::File;
use std::path::Path;

use flate2::read::GzDecoder;
use ml_cluster::{Dbscan, GaussianMixture, Hdbscan, KMeans};
use ml_core::prelude::*;
use ml_core::{Float, statistics::Moments};
use ml_reduce::{Pca, Tsne};
use rand::RngExt;

use super::Workload;
use crate::arrays::{Arrays, Cell};
use crate::data::{Source, features};
use crate::stopwatch::Stopwatch;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "k-means",
        title: "k-means: 500k × 32 f32, k = 64, 30 rounds from one start",
        // The blobs overlap, so that nobody converges before the last round.
        data: |source| blobs::<f32>(source, 500_000, 32, 64, 0.4, 0.0),
        run: k_means,
        quality: "Inertia a row",
        judge: inertia,
        slack: 0.005,
    },
    Workload {
        name: "dbscan",
        title: "DBSCAN: 100k × 3 in 20 unit blobs, eps 0.4, 10 points",
        data: |source| blobs::<f64>(source, 100_000, 3, 20, 10.0, 0.0),
        run: |arrays, watch| {
            let learner = Dbscan::new().eps(0.4).min_samples(10);
            Ok(as_numbers(watch.time(|| learner.fit(features::<f64>(arrays, "x")))?.labels()))
        },
        quality: "Rows wrongly noise or not",
        judge: wrong_noise,
        slack: 0.0,
    },
    Workload {
        name: "hdbscan",
        title: "HDBSCAN: 50k × 5 in 20 unit blobs and 5% noise, clusters of 25 or more",
        data: |source| blobs::<f64>(source, 50_000, 5, 20, 5.0, 0.05),
        run: |arrays, watch| {
            let learner = Hdbscan::new().min_cluster_size(25);
            Ok(as_numbers(watch.time(|| learner.fit(features::<f64>(arrays, "x")))?.labels()))
        },
        quality: "1 − adjusted Rand",
        judge: |arrays, labels| {
            let labels: Vec<i32> = labels.iter().map(|&label| label as i32).collect();
            1.0 - ml_eval::adjusted_rand_score(arrays.cells::<i32>("y"), &labels)
                .expect("a label a row")
        },
        slack: 0.05,
    },
    Workload {
        name: "mixture",
        title: "Gaussian mixture: 100k × 16, 16 full components, 20 rounds",
        data: |source| blobs::<f64>(source, 100_000, 16, 16, 1.0, 0.0),
        run: |arrays, watch| {
            let x = features::<f64>(arrays, "x");
            let learner = GaussianMixture::new().n_components(16).max_iter(20).tol(0.0);
            watch.time(|| learner.fit(x))?.log_density(x)
        },
        quality: "−Log likelihood a row",
        judge: |_, densities| -Moments::of_slice(densities, None).mean,
        slack: 0.01,
    },
    Workload {
        name: "pca",
        title: "PCA: correlated 200k × 300 to 20",
        data: |source| {
            Arrays::default().with("x", &source.correlated(source.rows(200_000), 300), 300)
        },
        run: |arrays, watch| {
            let model =
                watch.time(|| Pca::new().n_components(20).fit(features::<f64>(arrays, "x")))?;
            Ok(model.components().transpose().data.into())
        },
        quality: "Share of variance left",
        judge: variance_left,
        slack: 1e-6,
    },
    Workload {
        name: "t-sne",
        title: "t-SNE: 5k × 784 (mnist_5k if ML_RS_DATA is set, else blobs), 1,000 steps",
        data: images,
        run: |arrays, watch| {
            let model = watch.time(|| Tsne::new().fit(features::<f32>(arrays, "x")))?;
            Ok(model.embedding().transpose().data.into())
        },
        quality: "1 − trustworthiness",
        judge: |arrays, points| {
            let points = Features::row_major(points, 2).expect("two cells a row");
            1.0 - ml_eval::trustworthiness(features::<f32>(arrays, "x"), points, 10)
                .expect("a point a row")
        },
        slack: 0.05,
    },
];

/// Unit Gaussians whose centres have deviation `spread`, as `x`, and the blob of each row as `y`. A share
/// `noise` of the rows is instead scattered like the centres, with `y` −1.
fn blobs<F: Float + Cell>(
    source: &mut Source,
    rows: usize,
    columns: usize,
    count: usize,
    spread: f64,
    noise: f64,
) -> Arrays {
    let (centers, mut x, mut y) = (source.normal::<f64>(count, columns), Vec::new(), Vec::new());
    for _ in 0..source.rows(rows) {
        let (blob, stray) =
            (source.generator.random_range(0..count), source.generator.random_bool(noise));
        for &center in &centers[blob * columns..][..columns] {
            let center = if stray { source.noise() } else { center };
            x.push(F::from_f64(spread * center + source.noise()));
        }
        y.push(if stray { -1 } else { blob as i32 });
    }
    Arrays::default().with("x", &x, columns).with("y", &y, 1)
}

#[allow(clippy::print_stdout)]
fn images(source: &mut Source) -> Arrays {
    const PIXELS: usize = 784;
    let Some(folder) = std::env::var_os("ML_RS_DATA") else {
        println!("t-sne runs on synthetic blobs, since ML_RS_DATA is not set.\n");
        return blobs::<f32>(source, 5000, PIXELS, 10, 0.3, 0.0);
    };
    println!("t-sne runs on mnist_5k.csv.gz.\n");
    let file = File::open(Path::new(&folder).join("mnist_5k.csv.gz"));
    let mut table =
        csv::Reader::from_reader(GzDecoder::new(file.expect("mnist_5k.csv.gz in ML_RS_DATA")));
    let rows: Vec<Vec<f32>> =
        table.deserialize().map(|row| row.expect("rows of numbers")).collect();
    // Evenly spaced, because the file may be sorted by digit.
    let count = source.rows(rows.len()).min(rows.len());
    let cells: Vec<f32> =
        (0..count).flat_map(|i| rows[i * rows.len() / count][..PIXELS].to_vec()).collect();
    Arrays::default().with("x", &cells, PIXELS)
}

fn as_numbers(labels: &[Option<usize>]) -> Vec<f64> {
    labels.iter().map(|label| label.map_or(-1.0, |cluster| cluster as f64)).collect()
}

/// Every contender starts at the first rows, and hands in its centres.
fn k_means(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let x = features::<f32>(arrays, "x");
    let start = x.select_rows(&(0..64).collect::<Vec<_>>()).to_dense();
    let learner = KMeans::new().n_clusters(64).init(start).max_iter(30).tol(0.0);
    Ok(watch.time(|| learner.fit(x))?.cluster_centers().transpose().data.into())
}

fn inertia(arrays: &Arrays, centers: &[f64]) -> f64 {
    let (rows, columns) = arrays.shape("x");
    let nearest = |row: &[f32]| {
        let square =
            |center: &[f64]| row.iter().zip(center).map(|(&a, b)| (f64::from(a) - b).powi(2)).sum();
        centers.chunks(columns).map(square).fold(f64::INFINITY, f64::min)
    };
    arrays.cells::<f32>("x").chunks(columns).map(nearest).sum::<f64>() / rows as f64
}

/// By the definition, from plain radius queries.
fn wrong_noise(arrays: &Arrays, labels: &[f64]) -> f64 {
    let x = features::<f64>(arrays, "x");
    let count = || -> Result<usize> {
        let index = ml_neighbors::NearestNeighbors::new().fit(x)?;
        let core = index.map_radius_neighbors(x, 0.4, |_, near| near.len() >= 10)?;
        let wrong = index.map_radius_neighbors(x, 0.4, |row, near| {
            near.iter().any(|other| core[other.index]) == (labels[row] < 0.0)
        })?;
        Ok(wrong.into_iter().filter(|&wrong| wrong).count())
    };
    count().expect("finite rows") as f64
}

fn variance_left(arrays: &Arrays, components: &[f64]) -> f64 {
    let x = features::<f64>(arrays, "x");
    let covariance = ml_linalg::Covariance::new(x, None).expect("finite rows").matrix;
    let axes = DMatrix::from_column_slice(x.ncols(), components.len() / x.ncols(), components);
    1.0 - (axes.transpose() * &covariance * axes).trace() / covariance.trace()
}
