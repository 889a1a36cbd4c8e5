//! Seeded synthetic data, row-major.

use ml_core::random::{self, Generator};
use ml_core::split::Split;
use ml_core::{Features, Float};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::arrays::{Arrays, Cell};

/// A source of data whose row counts are scaled by one factor.
pub struct Source {
    /// The random stream.
    pub generator: Generator,
    scale: f64,
}

impl Source {
    /// The source of this seed. A `scale` of 1 gives each workload its stated size.
    pub fn new(seed: u64, scale: f64) -> Self {
        Self { generator: random::stream(seed, 0), scale }
    }

    /// The row count to use where the workload states `rows`.
    pub fn rows(&self, rows: usize) -> usize {
        ((rows as f64 * self.scale) as usize).max(100)
    }

    /// One standard normal value.
    pub fn noise(&mut self) -> f64 {
        self.generator.sample(StandardNormal)
    }

    /// Independent standard normal cells.
    pub fn normal<F: Float>(&mut self, rows: usize, columns: usize) -> Vec<F> {
        (0..rows * columns).map(|_| F::from_f64(self.noise())).collect()
    }

    /// Each column is 0.6 of the one before plus 0.8 of fresh noise.
    pub fn correlated(&mut self, rows: usize, columns: usize) -> Vec<f64> {
        let mut cells = self.normal::<f64>(rows, columns);
        for row in cells.chunks_exact_mut(columns) {
            (1..columns).for_each(|j| row[j] = 0.6 * row[j - 1] + 0.8 * row[j]);
        }
        cells
    }

    /// Standard normal columns, at least 12, and classes 0 and 1 by the sign of
    /// Σ over j ∈ {0, 3, 6, 9} of (sin 1.5xⱼ + 0.6 xⱼ₊₁ xⱼ₊₂), plus half a logistic noise.
    pub fn tangled<F: Float>(&mut self, rows: usize, columns: usize) -> (Vec<F>, Vec<i32>) {
        let cells = self.normal::<F>(rows, columns);
        let class = |row: &[F]| {
            let x = |j: usize| row[j].to_f64();
            let terms = [0, 3, 6, 9].map(|j| (1.5 * x(j)).sin() + 0.6 * x(j + 1) * x(j + 2));
            let uniform: f64 = self.generator.random();
            i32::from(terms.iter().sum::<f64>() + 0.5 * (uniform / (1.0 - uniform)).ln() > 0.0)
        };
        let classes = cells.chunks_exact(columns).map(class).collect();
        (cells, classes)
    }

    /// [`tangled`](Self::tangled) data of 28 columns as `x`, `y`, `test_x` and `test_y`. The row counts
    /// are scaled here.
    pub fn tangled_arrays<F: Float + Cell>(&mut self, rows: usize, test_rows: usize) -> Arrays {
        let (x, y) = self.tangled::<F>(self.rows(rows), 28);
        let (test_x, test_y) = self.tangled::<F>(self.rows(test_rows), 28);
        let training = Arrays::default().with("x", &x, 28).with("y", &y, 1);
        training.with("test_x", &test_x, 28).with("test_y", &test_y, 1)
    }
}

/// The array called `name` as features, without a copy.
pub fn features<'a, F: Float + Cell>(arrays: &'a Arrays, name: &str) -> Features<'a> {
    Features::row_major(arrays.cells::<F>(name), arrays.shape(name).1)
        .expect("arrays have whole rows")
}

/// Five folds that take the rows in turn, which any contender can reproduce.
pub fn folds_in_turn(rows: usize) -> Vec<Split> {
    let split = |fold| {
        let (test, train) = (0..rows).partition(|row| row % 5 == fold);
        Split { train, test }
    };
    (0..5).map(split).collect()
}
