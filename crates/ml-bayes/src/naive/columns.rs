//! Independent columns that are each normal or categorical.

use std::f64::consts::TAU;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::{matrix_by_blocks, try_map};
use ml_core::random::Generator;
use ml_core::statistics::Moments;
use ml_core::{Classes, ColumnKind, Features, Result, Samples, check, with_matrix};
use ml_linalg::spread_within;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::model::{Density, MOST_CELLS, generative_model};

generative_model! {
    /// The model of Gaussian, categorical and mixed naive Bayes.
    NaiveBayesModel(Columns)
}

impl NaiveBayesModel {
    /// The means, classes × features. Category columns and classes without rows have NaN.
    pub fn means(&self) -> DMatrix<f64> {
        self.normals(|(mean, _)| mean)
    }

    /// The smoothed variances, laid out as the [`means`](Self::means). A constant column has 0.
    pub fn variances(&self) -> DMatrix<f64> {
        self.normals(|(_, deviation)| deviation * deviation)
    }

    /// ln p(level | class), classes × levels, if `column` holds categories.
    pub fn level_log_probabilities(&self, column: usize) -> Option<DMatrix<f64>> {
        let Columns { n_classes, columns } = &self.0.density;
        let Distribution::Levels(table) = columns.get(column)? else { return None };
        Some(self.0.table(table.len() / n_classes, |class, level| table[level * n_classes + class]))
    }

    fn normals(&self, pick: fn((f64, f64)) -> f64) -> DMatrix<f64> {
        let columns = &self.0.density.columns;
        self.0.table(columns.len(), |class, column| match &columns[column] {
            Distribution::Constant(value) => pick((*value, 0.0)),
            Distribution::Normal(normals) => pick(normals[class]),
            Distribution::Levels(_) => f64::NAN,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Columns {
    n_classes: usize,
    columns: Vec<Distribution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Distribution {
    /// The one value of a column that tells nothing.
    Constant(f64),
    /// The mean and standard deviation in each class.
    Normal(Vec<(f64, f64)>),
    /// The log probability of each level: all classes of one level, then of the next.
    Levels(Vec<f64>),
}

/// The (value, weight) pairs of one column in each class.
type ByClass = [Vec<(f64, f64)>];

impl Distribution {
    fn normal(classes: &ByClass, var_smoothing: f64) -> Self {
        let overall = Moments::of(classes.iter().flatten().copied());
        if overall.deviation == 0.0 {
            return Self::Constant(overall.mean);
        }
        let own: Vec<_> = classes.iter().map(|pairs| Moments::of(pairs.iter().copied())).collect();
        let present =
            own.iter().filter(|own| own.weight > 0.0).map(|own| (own.mean, own.deviation));
        let floor = spread_within(present, overall.deviation) * var_smoothing.sqrt();
        let of_class = |own: Moments| {
            let own = if own.weight > 0.0 { own } else { overall };
            (own.mean, own.deviation.hypot(floor))
        };
        Self::Normal(own.into_iter().map(of_class).collect())
    }

    fn levels(classes: &ByClass, kind: ColumnKind, alpha: f64, most_cells: usize) -> Result<Self> {
        let levels = match kind {
            ColumnKind::Category { levels } => levels as usize,
            _ => classes.iter().flatten().map(|pair| pair.0 as usize).max().unwrap_or(0) + 1,
        };
        check::limit(
            "the number of levels times classes in a column",
            levels * classes.len(),
            most_cells,
        )?;
        let mut table = vec![alpha; levels.max(1) * classes.len()];
        for (class, pairs) in classes.iter().enumerate() {
            pairs
                .iter()
                .for_each(|&(code, weight)| table[code as usize * classes.len() + class] += weight);
            let total: f64 = table[class..].iter().step_by(classes.len()).sum();
            table[class..]
                .iter_mut()
                .step_by(classes.len())
                .for_each(|cell| *cell = cell.ln() - total.ln());
        }
        Ok(Self::Levels(table))
    }
}

impl Columns {
    pub(super) fn fit(
        data: &Samples<'_, Classes>,
        var_smoothing: f64,
        alpha: f64,
        is_category: impl Fn(usize) -> bool + Sync,
    ) -> Result<Self> {
        check::positive("var_smoothing", var_smoothing)?;
        check::positive("alpha", alpha)?;
        let (y, n_classes) = (data.target().indices(), data.target().n_classes());
        let columns = try_map(data.ncols(), |column| {
            let mut classes = vec![Vec::new(); n_classes];
            let cells = dense_column(data.x(), column);
            for (row, cell) in cells.into_iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
                classes[y[row]].push((cell, data.weight(row)));
            }
            if is_category(column) {
                Distribution::levels(
                    &classes,
                    data.kinds().get(column),
                    alpha,
                    MOST_CELLS / data.ncols(),
                )
            } else {
                Ok(Distribution::normal(&classes, var_smoothing))
            }
        })?;
        Ok(Self { n_classes, columns })
    }
}

/// These learners refuse sparse features.
fn dense_column(x: Features<'_>, column: usize) -> Vec<f64> {
    let mut cells = vec![0.0; x.nrows()];
    with_matrix!(x, matrix => if let ml_core::Matrix::Dense(dense) = matrix {
        dense.copy_column(column, 0..x.nrows(), &mut cells);
    });
    cells
}

impl Density for Columns {
    fn n_features(&self) -> usize {
        self.columns.len()
    }

    fn n_classes(&self) -> usize {
        self.n_classes
    }

    fn check_saved(&self) -> Result<()> {
        let sound = |column: &Distribution| match column {
            Distribution::Constant(value) => value.is_finite(),
            Distribution::Normal(classes) => {
                let proper = |&(mean, deviation): &(f64, f64)| {
                    mean.is_finite() && deviation.ln().is_finite()
                };
                classes.len() == self.n_classes && classes.iter().all(proper)
            }
            Distribution::Levels(table) => {
                !table.is_empty()
                    && table.len().is_multiple_of(self.n_classes)
                    && table.iter().all(|p| p.is_finite())
            }
        };
        check::saved(
            !self.columns.is_empty() && self.columns.iter().all(sound),
            "a column's distribution is improper",
        )
    }

    fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        const BLOCK: usize = 256;
        let (width, classes) = (self.columns.len(), self.n_classes);
        Ok(matrix_by_blocks(x.nrows(), classes, BLOCK, |rows, sums| {
            let mut cells = vec![0.0_f64; rows.len() * width];
            x.copy_rows(rows, &mut cells);
            for (j, column) in self.columns.iter().enumerate() {
                let present =
                    cells.iter().skip(j).step_by(width).zip(sums.chunks_exact_mut(classes));
                let present = present.filter(|(cell, _)| !cell.is_nan());
                match column {
                    Distribution::Constant(_) => {}
                    Distribution::Normal(normals) => {
                        let peaks: Vec<_> =
                            normals.iter().map(|n| -n.1.ln() - 0.5 * TAU.ln()).collect();
                        for (cell, sums) in present {
                            for ((sum, (mean, deviation)), peak) in
                                sums.iter_mut().zip(normals).zip(&peaks)
                            {
                                *sum += peak - 0.5 * ((cell - mean) / deviation).powi(2);
                            }
                        }
                    }
                    Distribution::Levels(table) => {
                        for (&cell, sums) in
                            present.filter(|(cell, _)| f64::from(**cell as u32) == **cell)
                        {
                            let level =
                                table.chunks_exact(classes).nth(cell as usize).unwrap_or_default();
                            sums.iter_mut().zip(level).for_each(|(sum, log_p)| *sum += log_p);
                        }
                    }
                }
            }
        }))
    }

    fn draw(&self, class: usize, generator: &mut Generator) -> Vec<f64> {
        let draw = |column: &Distribution| match column {
            Distribution::Constant(value) => *value,
            Distribution::Normal(normals) => {
                normals[class].0 + normals[class].1 * generator.sample::<f64, _>(StandardNormal)
            }
            Distribution::Levels(table) => {
                let (mut left, mut levels) =
                    (generator.random::<f64>(), table.chunks_exact(self.n_classes));
                let last = levels.len() - 1;
                let is_drawn = |level: &[f64]| {
                    left -= level[class].exp();
                    left < 0.0
                };
                levels.position(is_drawn).unwrap_or(last) as f64
            }
        };
        self.columns.iter().map(draw).collect()
    }
}
