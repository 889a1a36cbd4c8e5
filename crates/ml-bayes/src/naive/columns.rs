//! Independent columns that are each normal or categorical.

use std::f64::consts::TAU;
use std::ops::Range;

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::{matrix_by_blocks, try_map};
use ml_core::random::Generator;
use ml_core::statistics::Moments;
use ml_core::{
    Classes, ColumnKind, Features, Float, Matrix, Result, Samples, check, sparse_row, with_matrix,
};
use ml_linalg::{spread_within, vectorised};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::stream::{Cells, NaiveBayesSums};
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

impl Distribution {
    /// From the column's moments in each class.
    fn normal(classes: impl Iterator<Item = Moments> + Clone, var_smoothing: f64) -> Self {
        let overall = Moments::pooled(classes.clone());
        if overall.deviation == 0.0 {
            return Self::Constant(overall.mean);
        }
        let present =
            classes.clone().filter(|own| own.weight > 0.0).map(|own| (own.mean, own.deviation));
        let floor = spread_within(present, overall.deviation) * var_smoothing.sqrt();
        let of_class = |own: Moments| {
            let own = if own.weight > 0.0 { own } else { overall };
            (own.mean, own.deviation.hypot(floor))
        };
        Self::Normal(classes.map(of_class).collect())
    }

    /// From the weight of each level in each class.
    fn levels(mut table: Vec<f64>, classes: usize, alpha: f64) -> Self {
        table.iter_mut().for_each(|cell| *cell += alpha);
        for class in 0..classes {
            let total: f64 = table[class..].iter().step_by(classes).sum();
            table[class..]
                .iter_mut()
                .step_by(classes)
                .for_each(|cell| *cell = cell.ln() - total.ln());
        }
        Self::Levels(table)
    }
}

/// What the rows say of one column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum ColumnSums {
    /// The weight, mean and deviation in each class.
    Normal(Vec<[f64; 3]>),
    /// The weight of each level: all classes of one level, then of the next.
    Levels(Vec<f64>),
}

fn packed(own: Moments) -> [f64; 3] {
    [own.weight, own.mean, own.deviation]
}

fn unpacked(own: [f64; 3]) -> Moments {
    let mut moments = Moments::default();
    [moments.weight, moments.mean, moments.deviation] = own;
    moments
}

impl ColumnSums {
    fn levels(data: &Samples<'_, Classes>, column: usize, least: usize) -> Result<Self> {
        let (y, classes) = (data.target().indices(), data.target().n_classes());
        let codes = dense_column(data.x(), column, 0..y.len());
        let levels = match data.kinds().get(column) {
            ColumnKind::Category { levels } => levels as usize,
            _ => codes.iter().copied().fold(0.0, f64::max) as usize + 1,
        };
        let cells = levels.max(least).max(1).saturating_mul(classes);
        check::limit(
            "the number of levels times classes in a column",
            cells,
            MOST_CELLS / data.ncols(),
        )?;
        let mut table = vec![0.0; cells];
        for (row, &code) in codes.iter().enumerate().filter(|(_, code)| !code.is_nan()) {
            table[code as u32 as usize * classes + y[row]] += data.weight(row);
        }
        Ok(Self::Levels(table))
    }

    pub(super) fn fits(&self, classes: usize) -> bool {
        match self {
            Self::Normal(own) => own.len() == classes,
            Self::Levels(table) => !table.is_empty() && table.len().is_multiple_of(classes),
        }
    }

    pub(super) fn plus(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Self::Normal(a), Self::Normal(b)) => {
                let pool = |(&a, &b)| packed(Moments::pooled([a, b].into_iter().map(unpacked)));
                Ok(Self::Normal(a.iter().zip(b).map(pool).collect()))
            }
            (Self::Levels(a), Self::Levels(b)) => {
                let sum = |at: usize| a.get(at).unwrap_or(&0.0) + b.get(at).unwrap_or(&0.0);
                Ok(Self::Levels((0..a.len().max(b.len())).map(sum).collect()))
            }
            _ => Err(NaiveBayesSums::mismatch()),
        }
    }
}

/// A column of categories has at least `least_levels`.
pub(super) fn sums(
    data: &Samples<'_, Classes>,
    least_levels: usize,
    is_category: impl Fn(usize) -> bool + Sync,
) -> Result<Vec<ColumnSums>> {
    let data = &data.without_weightless_rows()?;
    let (y, n_classes, width) = (data.target().indices(), data.target().n_classes(), data.ncols());
    let moments = match (0..width).all(&is_category) {
        true => Vec::new(),
        false => Moments::of_columns_in_groups(data.x(), data.weights(), Some(y), n_classes)?,
    };
    try_map(width, |column| match is_category(column) {
        true => ColumnSums::levels(data, column, least_levels),
        false => Ok(ColumnSums::Normal(
            moments[column..].iter().step_by(width).copied().map(packed).collect(),
        )),
    })
}

impl Columns {
    pub(super) fn new(
        sums: &NaiveBayesSums,
        classes: &[usize],
        var_smoothing: f64,
        alpha: f64,
    ) -> Result<Self> {
        check::positive("var_smoothing", var_smoothing)?;
        check::positive("alpha", alpha)?;
        let Cells::Columns(columns) = &sums.cells else { return Err(NaiveBayesSums::mismatch()) };
        let distribution = |column: &ColumnSums| match column {
            ColumnSums::Normal(own) => Distribution::normal(
                classes.iter().map(|&class| unpacked(own[class])),
                var_smoothing,
            ),
            ColumnSums::Levels(table) => {
                let levels = table.chunks(sums.totals.len());
                let table = levels.flat_map(|level| classes.iter().map(|&class| level[class]));
                Distribution::levels(table.collect(), classes.len(), alpha)
            }
        };
        Ok(Self { n_classes: classes.len(), columns: columns.iter().map(distribution).collect() })
    }
}

fn dense_column(x: Features<'_>, column: usize, rows: Range<usize>) -> Vec<f64> {
    let mut cells = vec![0.0; rows.len()];
    with_matrix!(x, x => match x {
        Matrix::Dense(x) => x.copy_column(column, rows, &mut cells),
        Matrix::Sparse(x) => for (row, cell) in rows.zip(&mut cells) {
            let (columns, values) = sparse_row(x, row);
            *cell = columns.binary_search(&column).map_or(0.0, |at| values[at].to_f64());
        },
    });
    cells
}

/// Adds the log density of each cell that is not missing.
fn add_normal(sums: &mut [f64], cells: &[f64], (mean, deviation): (f64, f64)) {
    let peak = -deviation.ln() - 0.5 * TAU.ln();
    vectorised(
        #[inline(always)]
        move || {
            for (sum, cell) in sums.iter_mut().zip(cells) {
                let z = (cell - mean) / deviation;
                *sum += if cell.is_nan() { 0.0 } else { peak - 0.5 * (z * z) };
            }
        },
    );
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
        let classes = self.n_classes;
        Ok(matrix_by_blocks(x.nrows(), classes, BLOCK, |rows, out| {
            // Class after class, so that the rows lie side by side in vector lanes.
            let (height, mut sums) = (rows.len().max(1), vec![0.0; out.len()]);
            for (j, column) in self.columns.iter().enumerate() {
                let cells = dense_column(x, j, rows.clone());
                match column {
                    Distribution::Constant(_) => {}
                    Distribution::Normal(normals) => {
                        for (sums, &normal) in sums.chunks_exact_mut(height).zip(normals) {
                            add_normal(sums, &cells, normal);
                        }
                    }
                    Distribution::Levels(table) => {
                        for (i, &cell) in cells.iter().enumerate() {
                            let start = cell as u32 as usize * classes;
                            let level = table
                                .get(start..start + classes)
                                .filter(|_| f64::from(cell as u32) == cell);
                            for (class, log_p) in level.unwrap_or_default().iter().enumerate() {
                                sums[class * height + i] += log_p;
                            }
                        }
                    }
                }
            }
            for (i, out) in out.chunks_exact_mut(classes).enumerate() {
                (0..classes).for_each(|class| out[class] = sums[class * height + i]);
            }
        }))
    }

    fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let (classes, zeros) = (self.n_classes, vec![0.0; self.n_classes]);
        let add = |sum: Tensor<'g>, (j, column): (usize, &Distribution)| match column {
            Distribution::Constant(_) => sum,
            Distribution::Normal(normals) => {
                let (means, deviations): (Vec<_>, Vec<_>) = normals.iter().copied().unzip();
                let logs = Vec::from_iter(deviations.iter().map(|own| own.ln()));
                sum - (((x.column(j) - means) / deviations).square() * 0.5 + logs).filled(0.0)
            }
            Distribution::Levels(table) => {
                let of = |cell: f64| {
                    if cell >= 0.0 {
                        &table[cell as usize * classes..][..classes]
                    } else {
                        &zeros[..]
                    }
                };
                sum + x
                    .column(j)
                    .by_code(0..(table.len() / classes) as u32, |cell| of(cell).to_vec())
            }
        };
        self.columns.iter().enumerate().fold(x.each_row(zeros.clone()), add)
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
