//! Seeded problems with known answers, for examples and tests.
//!
//! Each gives a matrix and its targets. Classes take turns, so every stretch of rows has them all.
//!
//! ```
//! use ml_data::generate::Moons;
//!
//! let (x, y) = Moons::new().n_samples(6).noise(0.1).seed(3).sample()?;
//! assert_eq!((x.shape(), y), ((6, 2), vec![0, 1, 0, 1, 0, 1]));
//! # Ok::<(), ml_data::prelude::Error>(())
//! ```

use std::f64::consts::PI;

use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, DEFAULT_SEED, Generator};
use ml_core::{Result, check};
use rand::RngExt;
use rand_distr::StandardNormal;

use ml_core::rowwise::MOST_EXPANDED_CELLS;

fn normal(rows: usize, columns: usize, generator: &mut Generator) -> Result<DMatrix<f64>> {
    check::limit("the number of cells", rows.saturating_mul(columns), MOST_EXPANDED_CELLS)?;
    let cells = std::iter::repeat_with(|| generator.sample(StandardNormal));
    Ok(DMatrix::from_row_iterator(rows, columns, cells))
}

ml_core::settings! {
    /// Round normal clusters, whose centres are drawn evenly from −10 to 10 in each column.
    pub struct Blobs {
        /// The number of rows. Raise it to see how a learner does with more data.
        n_samples: usize = 100,
        /// The number of columns. Keep 2 to draw the clusters; more set them further apart.
        n_features: usize = 2,
        /// The number of clusters. Raise it for a more crowded problem.
        centers: usize = 3,
        /// The standard deviation within a cluster. Raise it to make the clusters overlap.
        cluster_std: f64 = 1.0,
        /// The seed of the rows. Change it for another problem of the same kind.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Blobs {
    /// The rows, and the cluster of each.
    pub fn sample(&self) -> Result<(DMatrix<f64>, Vec<usize>)> {
        check::between("centers", self.centers, 1, self.n_samples)?;
        check::non_negative("cluster_std", self.cluster_std)?;
        let noise = normal(self.n_samples, self.n_features, &mut random::stream(self.seed, 0))?;
        let mut generator = random::stream(self.seed, 1);
        let centers = DMatrix::from_fn(self.centers, self.n_features, |_, _| {
            generator.random_range(-10.0..10.0)
        });
        let x = noise
            .map_with_location(|row, j, z| centers[(row % self.centers, j)] + self.cluster_std * z);
        Ok((x, (0..self.n_samples).map(|row| row % self.centers).collect()))
    }
}

ml_core::settings! {
    /// Two interlocking half circles of radius 1, which no straight line separates.
    pub struct Moons {
        /// The number of rows. Raise it to see how a learner does with more data.
        n_samples: usize = 100,
        /// The standard deviation of the normal noise on each cell. Raise it to make the half
        /// circles overlap.
        noise: f64 = 0.0,
        /// The seed of the rows. Change it for another problem of the same kind.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Moons {
    /// The rows, and the half circle of each.
    pub fn sample(&self) -> Result<(DMatrix<f64>, Vec<usize>)> {
        check::non_negative("noise", self.noise)?;
        let mut x = normal(self.n_samples, 2, &mut random::stream(self.seed, 0))? * self.noise;
        let mut generator = random::stream(self.seed, 1);
        for (index, mut row) in x.row_iter_mut().enumerate() {
            let (sine, cosine) = generator.random_range(0.0..PI).sin_cos();
            let (across, up) =
                if index % 2 == 0 { (cosine, sine) } else { (1.0 - cosine, 0.5 - sine) };
            (row[0], row[1]) = (row[0] + across, row[1] + up);
        }
        Ok((x, (0..self.n_samples).map(|row| row % 2).collect()))
    }
}

ml_core::settings! {
    /// Normal classes of variance 1 on distinct corners of a cube. The informative columns come first,
    /// then mixtures of them, then noise.
    pub struct Classification {
        /// The number of rows. Raise it to see how a learner does with more data.
        n_samples: usize = 100,
        /// The number of columns. Raise it to add columns of noise.
        n_features: usize = 20,
        /// The columns in which the classes differ: at least log₂ of the number of classes. Raise
        /// it when you add classes.
        n_informative: usize = 2,
        /// The columns that are linear mixtures of the informative ones. Raise it to test a learner
        /// on collinear columns.
        n_redundant: usize = 0,
        /// The number of classes. Raise it, along with `n_informative`, for a multi-class problem.
        n_classes: usize = 2,
        /// Half the side of the cube on whose corners the classes lie. Lower it to make them
        /// overlap more.
        class_sep: f64 = 1.0,
        /// The share of rows whose class is then drawn at random. Raise it to test a learner on
        /// wrong labels.
        flip_y: f64 = 0.0,
        /// The seed of the rows. Change it for another problem of the same kind.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Classification {
    /// The rows, and the class of each.
    pub fn sample(&self) -> Result<(DMatrix<f64>, Vec<usize>)> {
        let Self { n_informative: informative, n_classes: classes, .. } = *self;
        check::between("n_classes", classes, 2, self.n_samples)?;
        let bits = (classes - 1).ilog2() as usize + 1;
        check::between("n_informative", informative, bits, self.n_features)?;
        check::between("n_redundant", self.n_redundant, 0, self.n_features - informative)?;
        check::non_negative("class_sep", self.class_sep)?;
        check::unit_interval("flip_y", self.flip_y)?;
        let mut x = normal(self.n_samples, self.n_features, &mut random::stream(self.seed, 0))?;
        for (row, column) in (0..informative).flat_map(|j| (0..self.n_samples).map(move |i| (i, j)))
        {
            let is_high = (row % classes) >> (column % bits) & 1 == 1;
            x[(row, column)] += if is_high { self.class_sep } else { -self.class_sep };
        }
        let mut generator = random::stream(self.seed, 1);
        let mixtures =
            x.columns(0, informative) * normal(informative, self.n_redundant, &mut generator)?;
        x.columns_mut(informative, self.n_redundant).copy_from(&mixtures);
        let class = |row| {
            if generator.random_bool(self.flip_y) {
                generator.random_range(0..classes)
            } else {
                row % classes
            }
        };
        Ok((x, (0..self.n_samples).map(class).collect()))
    }
}

ml_core::settings! {
    /// Standard normal columns, and a target that is linear in the first of them.
    pub struct Regression {
        /// The number of rows. Raise it to see how a learner does with more data.
        n_samples: usize = 100,
        /// The number of columns. Raise it to add columns of noise.
        n_features: usize = 10,
        /// The most columns that the target depends on. Lower it to test feature selection.
        n_informative: usize = 5,
        /// The standard deviation of the normal noise on the target. Raise it so that no model can
        /// fit exactly.
        noise: f64 = 0.0,
        /// The seed of the rows. Change it for another problem of the same kind.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Regression {
    /// The true coefficient of each column: from 1 to 2 in magnitude, or 0. There is no intercept.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut generator = random::stream(self.seed, 1);
        let mut draw =
            || generator.random_range(1.0..2.0) * if generator.random() { 1.0 } else { -1.0 };
        (0..self.n_features).map(|j| if j < self.n_informative { draw() } else { 0.0 }).collect()
    }

    /// The rows, and the target of each.
    pub fn sample(&self) -> Result<(DMatrix<f64>, Vec<f64>)> {
        check::non_negative("noise", self.noise)?;
        let x = normal(self.n_samples, self.n_features, &mut random::stream(self.seed, 0))?;
        let noise = normal(self.n_samples, 1, &mut random::stream(self.seed, 2))? * self.noise;
        let y = &x * DMatrix::from_vec(self.n_features, 1, self.coefficients()) + noise;
        Ok((x, y.data.into()))
    }
}
