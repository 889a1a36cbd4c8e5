//! Seeded synthetic data, row-major.

use std::fs::File;
use std::path::Path;

use flate2::read::GzDecoder;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::random::{self, Generator};
use ml_core::scores::argmax;
use ml_core::{Features, OwnedFeatures};
use ml_linalg::{View, dot, multiply};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Gumbel, Poisson, StandardNormal, Zipf};

use crate::arrays::Arrays;
use crate::jobs::{Words, number};
use crate::{Result, tables};

/// Makes the data of a job. Seed 0 gives the stated shape, and any other seed a shape near it.
pub struct Source {
    pub(crate) generator: Generator,
    row_factor: f64,
    column_factor: f64,
}

/// The training rows and then the test rows, before they are parted.
#[derive(Default)]
struct Rows {
    cells: Vec<f64>,
    /// Where each row starts and the column of each cell, if the rows are sparse.
    pattern: Option<(Vec<i32>, Vec<i32>)>,
    y: Vec<f64>,
    has_classes: bool,
}

impl Source {
    /// The source of this seed. `scale` is a factor on the row counts.
    pub fn new(seed: u64, scale: f64) -> Self {
        let mut shapes = random::stream(seed, 1);
        let mut factor =
            |most: f64| if seed == 0 { 1.0 } else { most.powf(shapes.random_range(-1.0..1.0)) };
        let (row_factor, column_factor) = (scale * factor(1.4), factor(1.25));
        Self { generator: random::stream(seed, 0), row_factor, column_factor }
    }

    /// The training rows, the test rows and the columns of this `data`.
    pub fn shape(&self, data: Words) -> (usize, usize, usize) {
        let shape = data.0.split_whitespace().find_map(|word| word.split_once('×'));
        let (rows, columns) = shape.expect("data has a shape");
        let scaled = |rows: f64| ((rows * self.row_factor) as usize).max(300);
        // A few columns are part of what the job is, as for points in a plane.
        let is_fixed = number(columns) < 16.0 || data.head() == "digits";
        let columns = number(columns) * if is_fixed { 1.0 } else { self.column_factor };
        (scaled(number(rows)), data.number("test").map_or(0, scaled), columns as usize)
    }

    /// Writes the `data` into `folder`, as the arrays `x`, `y`, `test_x` and `test_y` or as files.
    ///
    /// Each kind has a method below. With any kind, `test=` adds test rows, `f32` rounds the cells,
    /// `missing=` is the share of cells that are NaN, and `labelled=` that of the training rows whose
    /// class is not −1.
    pub fn make(&mut self, data: Words, folder: &Path) -> Result<Arrays> {
        let (train, test, columns) = self.shape(data);
        let arrays = match data.head() {
            "mixed" => tables::mixed(self, train, folder)?,
            "table" => tables::customers(self, data, folder)?,
            kind => {
                let rows = train + test;
                let made = match kind {
                    "normal" => Rows { cells: self.normal(rows, columns), ..Rows::default() },
                    "correlated" => {
                        Rows { cells: self.correlated(rows, columns), ..Rows::default() }
                    }
                    "factors" => self.factors(data, rows, columns),
                    "tangled" => self.tangled_parts(data, [train, test], columns),
                    "linear" => self.linear(data, rows, columns),
                    "blobs" => self.blobs(data, rows, columns),
                    "digits" => self.digits(rows, columns)?,
                    "text" => self.text(data, rows, columns),
                    _ => return Err(format!("there is no data of the kind {kind}").into()),
                };
                self.part(made, data)
            }
        };
        arrays.write(folder)?;
        Ok(arrays)
    }

    fn part(&mut self, mut rows: Rows, data: Words) -> Arrays {
        let (train, test, columns) = self.shape(data);
        if let Some(share) = data.number("missing") {
            let cells = rows.cells.iter_mut().filter(|_| self.generator.random_bool(share));
            cells.for_each(|cell| *cell = f64::NAN);
        }
        if let Some(share) = data.number("labelled") {
            let labels = rows.y[..train].iter_mut().filter(|_| !self.generator.random_bool(share));
            labels.for_each(|label| *label = -1.0);
        }
        let (numbers, count) = (columns - categories(data, columns), data.number("levels"));
        let level = |j| count.filter(|_| j >= numbers).unwrap_or(0.0) as i32;
        let levels: Vec<i32> = (0..columns).map(level).collect();
        let mut arrays = Arrays::default().with("levels", &levels, 1);
        for (x, y, part) in [("x", "y", 0..train), ("test_x", "test_y", train..train + test)] {
            if part.is_empty() {
                continue;
            }
            arrays = if let Some((starts, indices)) = &rows.pattern {
                let stored = starts[part.start] as usize..starts[part.end] as usize;
                let starts = &starts[part.start..=part.end];
                let starts: Vec<i32> = starts.iter().map(|start| start - starts[0]).collect();
                (arrays.with(&format!("{x}_starts"), &starts, 1))
                    .with(&format!("{x}_columns"), &indices[stored.clone()], 1)
                    .with(&format!("{x}_values"), &rows.cells[stored], 1)
            } else {
                let cells = &rows.cells[part.start * columns..part.end * columns];
                match data.has("f32") {
                    true => arrays.with(x, &converted(cells, |cell| cell as f32), columns),
                    false => arrays.with(x, cells, columns),
                }
            };
            arrays = match rows.y.get(part) {
                Some(own) if rows.has_classes => arrays.with(y, &converted(own, |y| y as i32), 1),
                Some(own) => arrays.with(y, own, 1),
                None => arrays,
            };
        }
        arrays
    }

    /// One standard normal value.
    pub(crate) fn noise(&mut self) -> f64 {
        self.generator.sample(StandardNormal)
    }

    /// Independent standard normal cells.
    pub(crate) fn normal(&mut self, rows: usize, columns: usize) -> Vec<f64> {
        (0..rows * columns).map(|_| self.noise()).collect()
    }

    /// Each column is 0.6 of the one before plus 0.8 of fresh noise.
    fn correlated(&mut self, rows: usize, columns: usize) -> Vec<f64> {
        let mut cells = self.normal(rows, columns);
        for row in cells.chunks_exact_mut(columns) {
            (1..columns).for_each(|j| row[j] = 0.6 * row[j - 1] + 0.8 * row[j]);
        }
        cells
    }

    /// Noise plus `factors=` hidden causes, of which the kth has the variance 1 / k.
    fn factors(&mut self, data: Words, rows: usize, columns: usize) -> Rows {
        let count = data.number("factors").expect("a number of factors") as usize;
        let (mut scores, loadings) = (self.normal(rows, count), self.normal(count, columns));
        let numbered = scores.iter_mut().zip((1..=count).cycle());
        numbered.for_each(|(score, k)| *score /= (k as f64).sqrt());
        let loadings = View::column_major(&loadings, columns, count);
        let signal = multiply(loadings, View::column_major(&scores, count, rows));
        Rows { cells: signal.iter().map(|cell| cell + self.noise()).collect(), ..Rows::default() }
    }

    /// Standard normal columns, at least 12, and for each row Σ over j ∈ {0, 3, 6, 9} of
    /// (sin 1.5xⱼ + 0.6 xⱼ₊₁ xⱼ₊₂), plus half a logistic noise.
    pub fn tangled(&mut self, rows: usize, columns: usize) -> (Vec<f64>, Vec<f64>) {
        let cells = self.normal(rows, columns);
        let score = |x: &[f64]| {
            let terms = [0, 3, 6, 9].map(|j| (1.5 * x[j]).sin() + 0.6 * x[j + 1] * x[j + 2]);
            let uniform: f64 = self.generator.random();
            terms.iter().sum::<f64>() + 0.5 * (uniform / (1.0 - uniform)).ln()
        };
        let scores = cells.chunks_exact(columns).map(score).collect();
        (cells, scores)
    }

    /// [`tangled`](Self::tangled) scores as `numbers`, or cut into `classes=` at steps around 0. A share
    /// `categories=` of the columns are codes below `levels=`, each of which adds to the score.
    fn tangled_parts(&mut self, data: Words, parts: [usize; 2], columns: usize) -> Rows {
        let [(mut cells, mut y), test] = parts.map(|rows| self.tangled(rows, columns));
        cells.extend(test.0);
        y.extend(test.1);
        let levels = data.number("levels").unwrap_or(0.0) as usize;
        for column in columns - categories(data, columns)..columns {
            let effects = self.normal(1, levels);
            for (row, y) in cells.chunks_exact_mut(columns).zip(&mut y) {
                let level = self.generator.random_range(0..levels);
                row[column] = level as f64;
                *y += 0.5 * effects[level];
            }
        }
        let (classes, has_classes) = (data.number("classes").unwrap_or(2.0), !data.has("numbers"));
        if has_classes {
            let class = |y: f64| (classes * (0.5 + y / 6.0)).floor().clamp(0.0, classes - 1.0);
            y = converted(&y, class);
        }
        Rows { cells, y, has_classes, pattern: None }
    }

    /// Correlated columns, of which `true=` matter. The target is a line plus `noise=`, Poisson `counts`, or
    /// one of `classes=` drawn from the softmax of lines times `signal=`.
    fn linear(&mut self, data: Words, rows: usize, columns: usize) -> Rows {
        let (cells, classes) = (self.correlated(rows, columns), data.number("classes"));
        let mut truth = vec![0.0; columns * classes.unwrap_or(1.0) as usize];
        let step = data.number("true").map_or(1, |count| columns / count as usize);
        truth.iter_mut().step_by(step).for_each(|weight| *weight = self.noise());
        let (noise, signal) = (data.number("noise"), data.number("signal").unwrap_or(0.3));
        let gumbel = Gumbel::new(0.0, 1.0).expect("the scale is positive");
        let counts = data.has("counts");
        let target = |row: &[f64]| {
            if classes.is_some() {
                // The best of several scores with Gumbel noise is a draw from their softmax.
                let score = |weights| signal * dot(row, weights) + self.generator.sample(gumbel);
                argmax(truth.chunks_exact(columns).map(score)) as f64
            } else if counts {
                let mean = (0.7 * dot(row, &truth) / (columns as f64).sqrt()).exp();
                self.generator.sample(Poisson::new(mean).expect("the mean is positive"))
            } else {
                dot(row, &truth) + noise.unwrap_or(1.0) * self.noise()
            }
        };
        let y = cells.chunks_exact(columns).map(target).collect();
        Rows { cells, y, has_classes: classes.is_some(), pattern: None }
    }

    /// `blobs=` unit Gaussians whose centres have the deviation `spread=`, with the blob as the class. A
    /// share `noise=` of the rows is instead scattered like the centres, with the class −1.
    fn blobs(&mut self, data: Words, rows: usize, columns: usize) -> Rows {
        let [count, spread, noise] =
            ["blobs", "spread", "noise"].map(|name| data.number(name).unwrap_or(0.0));
        let centers = self.normal(count as usize, columns);
        let mut made = Rows { has_classes: true, ..Rows::default() };
        for _ in 0..rows {
            let blob = self.generator.random_range(0..count as usize);
            let stray = self.generator.random_bool(noise);
            for &center in &centers[blob * columns..][..columns] {
                let center = if stray { self.noise() } else { center };
                made.cells.push(spread * center + self.noise());
            }
            made.y.push(if stray { -1.0 } else { blob as f64 });
        }
        made
    }

    /// The shuffled images of `mnist_5k.csv.gz` in the folder `ML_RS_DATA`, or else blobs.
    fn digits(&mut self, rows: usize, pixels: usize) -> Result<Rows> {
        let Some(folder) = std::env::var_os("ML_RS_DATA") else {
            return Ok(self.blobs(Words("blobs=10 spread=0.12"), rows, pixels));
        };
        let file = GzDecoder::new(File::open(Path::new(&folder).join("mnist_5k.csv.gz"))?);
        let mut images: Vec<Vec<f64>> =
            csv::Reader::from_reader(file).deserialize().collect::<csv::Result<_>>()?;
        images.shuffle(&mut self.generator);
        let images = images.iter().cycle().take(rows);
        let cells = images.clone().flat_map(|image| &image[..pixels]).map(|cell| cell / 255.0);
        let y = images.map(|image| image[pixels]).collect();
        Ok(Rows { cells: cells.collect(), y, has_classes: true, pattern: None })
    }

    /// Sparse rows of `words=` Zipf-drawn words, as `counts` or scaled to unit length. The target is a line
    /// plus `noise=` as `numbers`, or the highest of such lines for `classes=`, each less its mean.
    fn text(&mut self, data: Words, rows: usize, vocabulary: usize) -> Rows {
        let zipf = Zipf::new(vocabulary as f64, 1.0).expect("the vocabulary is not empty");
        let lines = data.number("classes").map_or(1, |classes| classes as usize);
        let (truth, counts) = (self.normal(lines, vocabulary), data.has("counts"));
        let (mut starts, mut columns, mut cells) = (vec![0], Vec::new(), Vec::new());
        let mut words = vec![0; data.number("words").expect("a number of words") as usize];
        let noise = data.number("noise").unwrap_or(0.3);
        let (mut scores, mut means) = (Vec::new(), vec![0.0; lines]);
        for _ in 0..rows {
            words.fill_with(|| self.generator.sample(zipf) as usize - 1);
            words.sort_unstable();
            let runs = words.chunk_by(usize::eq);
            let length = runs.clone().map(|run| run.len().pow(2) as f64).sum::<f64>().sqrt();
            columns.extend(runs.clone().map(|run| run[0] as i32));
            cells.extend(runs.map(|run| run.len() as f64 / if counts { 1.0 } else { length }));
            starts.push(columns.len() as i32);
            for (weights, mean) in truth.chunks_exact(vocabulary).zip(&mut means) {
                let line = words.iter().map(|&word| weights[word]).sum::<f64>() / length;
                scores.push(line + noise * self.noise());
                *mean += scores[scores.len() - 1] / rows as f64;
            }
        }
        let has_classes = !data.has("numbers");
        let target = |scores: &[f64]| match scores {
            [score] if has_classes => f64::from(*score > means[0]),
            [score] => *score,
            _ => argmax(scores.iter().zip(&means).map(|(score, mean)| score - mean)) as f64,
        };
        let y = scores.chunks_exact(lines).map(target).collect();
        Rows { cells, y, has_classes, pattern: Some((starts, columns)) }
    }
}

fn categories(data: Words, columns: usize) -> usize {
    (data.number("categories").unwrap_or(0.0) * columns as f64) as usize
}

fn converted<A: Copy, B>(cells: &[A], convert: impl Fn(A) -> B) -> Vec<B> {
    cells.iter().copied().map(convert).collect()
}

/// The matrix `x` or `test_x` of some arrays. Only a sparse one is copied.
pub(crate) enum Matrix<'a> {
    Dense(Features<'a>),
    Sparse(OwnedFeatures),
}

impl<'a> Matrix<'a> {
    /// Where there are no test rows, the training rows serve as `test_x` too.
    pub(crate) fn new(arrays: &'a Arrays, name: &str) -> Self {
        let (columns, part) = (arrays.shape("levels").0, |part| format!("{name}_{part}"));
        let dense = if arrays.has::<f32>(name) {
            Features::row_major(arrays.cells::<f32>(name), columns)
        } else if arrays.has::<f64>(name) {
            Features::row_major(arrays.cells::<f64>(name), columns)
        } else if arrays.has::<f64>(&part("values")) {
            let [starts, indices] = ["starts", "columns"]
                .map(|own| converted(arrays.cells::<i32>(&part(own)), |index| index as usize));
            let values = arrays.cells::<f64>(&part("values")).to_vec();
            let x =
                CsrMatrix::try_from_csr_data(starts.len() - 1, columns, starts, indices, values);
            return Self::Sparse(x.expect("each row's words are sorted").into());
        } else {
            assert_ne!(name, "x", "the job has no matrix");
            return Self::new(arrays, "x");
        };
        Self::Dense(dense.expect("arrays have whole rows"))
    }

    pub(crate) fn view(&self) -> Features<'_> {
        match self {
            Self::Dense(x) => *x,
            Self::Sparse(x) => x.view(),
        }
    }
}
