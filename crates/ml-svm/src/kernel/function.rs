//! Kernel functions, evaluated a tile at a time.

use std::ops::Range;
use std::sync::Arc;

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::settings::{IntoSetting, Parameter, Value};
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, ColumnKinds, Features, Result, Rule, Samples, ScaleInvariance, Target, check, random,
};
use ml_linalg::{Kernel, vectorised};
use rand::seq::index;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::decay::decay;
use super::points::{Packed, Points};
use crate::weights::with_capped_weights;

/// What a machine with this kernel takes and ignores.
pub(super) fn abilities(kernel: Kernel, gamma: Gamma) -> Abilities {
    let unitless = !matches!(kernel, Kernel::Linear | Kernel::Precomputed) && gamma == Gamma::Scale;
    let scale = if unitless { ScaleInvariance::Uniform } else { ScaleInvariance::None };
    let abilities = Abilities::new()
        .sparse(true)
        .shift_invariant(ignores_origin(kernel))
        .scale_invariance(scale);
    let reason = "the sigmoid kernel is indefinite, so a weighted row and its copies may lead \
                  to different local optima of the same objective";
    if kernel == Kernel::Sigmoid { abilities.exempt(Rule::Weights, reason) } else { abilities }
}

/// The intercept absorbs what a shift does to the linear kernel.
fn ignores_origin(kernel: Kernel) -> bool {
    matches!(kernel, Kernel::Linear | Kernel::Rbf)
}

/// The factor γ of a [`Kernel`]. A builder method takes a plain number too.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Gamma {
    /// 1 / (columns × variance).
    ///
    /// For the RBF kernel, the variance is the mean of those of the columns. scikit-learn takes that of
    /// all cells together, so that one column far from zero makes all rows look alike; the two agree on
    /// centred columns. Other kernels depend on the origin, and use scikit-learn's.
    Scale,
    /// 1 / columns.
    Auto,
    /// This number.
    Value(f64),
}

impl IntoSetting<Gamma> for f64 {
    fn into_setting(self) -> Gamma {
        Gamma::Value(self)
    }
}

impl Parameter for Gamma {
    fn expected() -> String {
        "scale, auto or a number".to_owned()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::Scale => Value::parse("scale"),
            Self::Auto => Value::parse("auto"),
            Self::Value(gamma) => gamma.to_value(),
        }
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            _ if value.is_word("scale") => Some(Self::Scale),
            _ if value.is_word("auto") => Some(Self::Auto),
            _ => f64::from_value(value).map(Self::Value),
        }
    }
}

/// A kernel with all its numbers, on rows less an origin.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Function {
    pub(super) kernel: Kernel,
    pub(super) gamma: f64,
    degree: u32,
    coef0: f64,
    pub(super) origin: Vec<f64>,
    /// During a fit to a precomputed kernel, its values.
    #[serde(skip)]
    given: Option<Arc<DMatrix<f64>>>,
}

impl Function {
    /// The kernel whose values are the features of `data`, and rows that stand for those of `data`.
    ///
    /// Row i becomes the i-th unit vector. Its dot product with a new row's values picks their i-th, so the
    /// fitted model is an ordinary linear one.
    pub(super) fn precomputed<T: Target>(
        data: &Samples<'_, T>,
    ) -> Result<(Self, Samples<'static, T>)> {
        let (rows, given) = (data.nrows(), data.x().to_dense());
        check::count("columns of a precomputed kernel, one for each row", rows, data.ncols())?;
        let (kernel, origin, given) = (Kernel::Linear, vec![0.0; rows], Some(Arc::new(given)));
        let units = CsrMatrix::<f64>::identity(rows).into();
        let data = data.with_features(units, ColumnKinds::numbers(rows))?;
        Ok((Self { kernel, gamma: 1.0, degree: 1, coef0: 0.0, origin, given }, data))
    }

    pub(super) fn for_new_rows(self) -> Self {
        Self { given: None, ..self }
    }

    pub(super) fn new<T: Target>(
        kernel: Kernel,
        gamma: Gamma,
        degree: u32,
        coef0: f64,
        data: &Samples<'_, T>,
    ) -> Result<Self> {
        let data = &with_capped_weights(data)?;
        let (mut origin, width) = (vec![0.0; data.ncols()], data.ncols() as f64);
        let spread = if ignores_origin(kernel) {
            let columns = Moments::of_columns(data.x(), data.weights())?;
            origin = columns.iter().map(|column| column.mean).collect();
            columns.iter().map(|column| column.deviation.powi(2)).sum()
        } else {
            width * variance_of_cells(data)
        };
        if data.x().is_sparse() {
            keep_zeros(&mut origin, data);
        }
        check::no_overflow([&spread])?;
        let gamma = match gamma {
            Gamma::Scale if spread >= f64::MIN_POSITIVE => spread.recip(),
            Gamma::Scale | Gamma::Auto => width.recip(),
            Gamma::Value(gamma) => gamma,
        };
        let function = Self { kernel, gamma, degree, coef0, origin, given: None };
        function.check().map(|()| function)
    }

    /// Its value for each row of `x` and each of the `shifted` points, in a graph.
    pub(super) fn export<'g>(&self, x: Tensor<'g>, shifted: &Points) -> Tensor<'g> {
        let points = shifted.view().to_dense();
        self.kernel.export(self.gamma, self.degree, self.coef0, x - &self.origin[..], &points)
    }

    pub(super) fn check(&self) -> Result<()> {
        check::positive("gamma", self.gamma)?;
        check::between("degree", self.degree as usize, 1, 1000)?;
        check::finite("coef0", self.coef0)
    }

    /// The given rows of `x` less the origin.
    pub(super) fn shifted_rows(&self, x: Features<'_>, rows: &[usize]) -> Points {
        Points::gather(x, rows).shifted(&self.origin)
    }

    /// The mean size of the kernel's value between a row of `x` and itself, over a sample of rows.
    pub(super) fn typical_size(&self, x: Features<'_>) -> f64 {
        let rows =
            index::sample(&mut random::stream(0, 0), x.nrows(), x.nrows().min(32)).into_vec();
        let (points, mut tile) = (self.shifted_rows(x, &rows), vec![0.0; rows.len() * rows.len()]);
        self.tile((&points, 0..rows.len()), (&points, &Packed::all(&points)), &mut tile);
        tile.iter().step_by(rows.len() + 1).map(|own| own.abs()).sum::<f64>() / rows.len() as f64
    }

    /// Fills the row-major `out`: some rows of the queries × those of the points that are packed.
    pub(super) fn tile(
        &self,
        (queries, rows): (&Points, Range<usize>),
        (points, packed): (&Points, &Packed),
        out: &mut [f64],
    ) {
        if out.is_empty() {
            return;
        }
        if let Some(given) = &self.given {
            for (query, out) in rows.zip(out.chunks_exact_mut(packed.rows.len())) {
                let values = given.column(queries.row(query).0[0]);
                let cells = out.iter_mut().zip(packed.rows.clone());
                cells.for_each(|(cell, point)| *cell = values[points.row(point).0[0]]);
            }
            return;
        }
        packed.dot_products(queries, rows.clone(), out);
        if self.kernel != Kernel::Rbf {
            return self.kernel.apply_to_products(self.gamma, self.degree, self.coef0, out);
        }
        for (query, out) in rows.zip(out.chunks_exact_mut(packed.rows.len())) {
            self.gaussians((queries, query), (points, packed), out);
        }
    }

    /// Turns one query's dot products into RBF values.
    fn gaussians(
        &self,
        (queries, query): (&Points, usize),
        (points, packed): (&Points, &Packed),
        out: &mut [f64],
    ) {
        /// Beyond this γ ‖q‖², rounding in ‖q‖² + ‖p‖² − 2 q·p would reach the tenth digit.
        const FAR: f64 = 1e5;
        let (gamma, half_norm) = (self.gamma, 0.5 * queries.squared_norm(query));
        if 2.0 * gamma * half_norm <= FAR {
            let offsets = packed.offsets();
            vectorised(
                #[inline(always)]
                || {
                    for (cell, offset) in out.iter_mut().zip(offsets) {
                        *cell = decay(2.0 * gamma * (*cell + offset - half_norm));
                    }
                },
            );
        } else {
            for (cell, point) in out.iter_mut().zip(packed.rows.clone()) {
                *cell = decay(-gamma * queries.squared_distance(query, points, point));
            }
        }
    }
}

/// The variance of all cells together. It has the same bits for dense and sparse rows, because under an
/// indefinite kernel the last bit can decide which optimum is reached.
fn variance_of_cells<T: Target>(data: &Samples<'_, T>) -> f64 {
    let of_row = |cells: &mut Vec<(f64, f64)>, row: usize| {
        cells.resize(data.ncols() + 1, (0.0, 1.0));
        let mut count = 0;
        data.x().for_each_stored(row, |_, cell| {
            cells[count] = (cell, 1.0);
            count += usize::from(cell != 0.0);
        });
        cells[count] = (0.0, (data.ncols() - count) as f64);
        (Moments::of(cells[..=count].iter().copied()), data.weight(row))
    };
    let rows =
        (0..data.nrows()).into_par_iter().with_min_len(256).filter(|&row| data.weight(row) > 0.0);
    let rows: Vec<_> = rows.map_init(Vec::new, of_row).collect();
    let within = Moments::of(rows.iter().map(|(own, weight)| (own.deviation.powi(2), *weight)));
    within.mean
        + Moments::of(rows.iter().map(|(own, weight)| (own.mean, *weight))).deviation.powi(2)
}

/// Leaves the origin at 0 in each column that has a zero, so that the shift fills no cell. Such a column is
/// not far from 0 for its range.
fn keep_zeros<T: Target>(origin: &mut [f64], data: &Samples<'_, T>) {
    let (mut filled, mut rows) = (vec![0; origin.len()], 0);
    for row in (0..data.nrows()).filter(|&row| data.weight(row) > 0.0) {
        data.x().for_each_stored(row, |column, cell| filled[column] += usize::from(cell != 0.0));
        rows += 1;
    }
    origin.iter_mut().zip(filled).filter(|(_, filled)| *filled < rows).for_each(|own| *own.0 = 0.0);
}
