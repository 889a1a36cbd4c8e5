//! Kernel functions, evaluated a tile at a time.

use ml_core::settings::{IntoSetting, Parameter, Value};
use ml_core::statistics::Moments;
use ml_core::{Abilities, Features, Result, Rule, Samples, ScaleInvariance, Target, check};
use ml_linalg::{Kernel, PackedRows, dot, vectorised};
use serde::{Deserialize, Serialize};

use super::decay::decay;

/// What a machine with this kernel takes and ignores.
pub(super) fn abilities(kernel: Kernel, gamma: Gamma) -> Abilities {
    let unitless = kernel != Kernel::Linear && gamma == Gamma::Scale;
    let scale = if unitless { ScaleInvariance::Uniform } else { ScaleInvariance::None };
    let abilities =
        Abilities::new().shift_invariant(ignores_origin(kernel)).scale_invariance(scale);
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
}

impl Function {
    pub(super) fn new<T: Target>(
        kernel: Kernel,
        gamma: Gamma,
        degree: u32,
        coef0: f64,
        data: &Samples<'_, T>,
    ) -> Result<Self> {
        let columns = Moments::of_columns(data.x(), data.weights())?;
        let mut origin: Vec<f64> = columns.iter().map(|column| column.mean).collect();
        let width = origin.len() as f64;
        let mut spread: f64 = columns.iter().map(|column| column.deviation.powi(2)).sum();
        if !ignores_origin(kernel) {
            spread += width * Moments::of_slice(&origin, None).deviation.powi(2);
            origin.fill(0.0);
        }
        check::no_overflow([&spread])?;
        let gamma = match gamma {
            Gamma::Scale if spread >= f64::MIN_POSITIVE => spread.recip(),
            Gamma::Scale | Gamma::Auto => width.recip(),
            Gamma::Value(gamma) => gamma,
        };
        let function = Self { kernel, gamma, degree, coef0, origin };
        function.check().map(|()| function)
    }

    pub(super) fn check(&self) -> Result<()> {
        check::positive("gamma", self.gamma)?;
        check::between("degree", self.degree as usize, 1, 1000)?;
        check::finite("coef0", self.coef0)
    }

    /// Subtracts the origin from row-major cells.
    pub(super) fn shift(&self, cells: &mut [f64]) {
        for row in cells.chunks_exact_mut(self.origin.len()) {
            ml_linalg::add_scaled(row, -1.0, &self.origin);
        }
    }

    /// The given rows of `x` less the origin, row after row.
    pub(super) fn shifted_rows(&self, x: Features<'_>, rows: &[usize]) -> Vec<f64> {
        let mut cells = gather(x, rows);
        self.shift(&mut cells);
        cells
    }

    /// The mean size of the kernel's value between a row of `x` and itself, over a sample of rows.
    pub(super) fn typical_size(&self, x: Features<'_>) -> f64 {
        let rows: Vec<usize> = (0..x.nrows()).step_by(x.nrows() / 32 + 1).collect();
        let (cells, mut tile) = (self.shifted_rows(x, &rows), vec![0.0; rows.len() * rows.len()]);
        self.tile(&cells, &cells, &PackedRows::new(&cells, x.ncols()), &mut tile);
        tile.iter().step_by(rows.len() + 1).map(|own| own.abs()).sum::<f64>() / rows.len() as f64
    }

    /// Fills the row-major `out`, queries × points. `packed` holds the same rows as `points`.
    pub(super) fn tile(
        &self,
        queries: &[f64],
        points: &[f64],
        packed: &PackedRows<f64>,
        out: &mut [f64],
    ) {
        if out.is_empty() {
            return;
        }
        packed.dot_products(queries, out);
        match self.kernel {
            Kernel::Rbf => self.gaussians(queries, points, packed.offsets(), out),
            kernel => kernel.apply_to_products(self.gamma, self.degree, self.coef0, out),
        }
    }

    /// Turns dot products into RBF values. `offsets` holds −½ ‖p‖² for each point.
    fn gaussians(&self, queries: &[f64], points: &[f64], offsets: &[f64], out: &mut [f64]) {
        /// Beyond this γ ‖q‖², rounding in ‖q‖² + ‖p‖² − 2 q·p would reach the tenth digit.
        const FAR: f64 = 1e5;
        let (width, gamma) = (self.origin.len(), self.gamma);
        for (query, out) in queries.chunks_exact(width).zip(out.chunks_exact_mut(offsets.len())) {
            let half_norm = 0.5 * dot(query, query);
            if 2.0 * gamma * half_norm <= FAR {
                vectorised(
                    #[inline(always)]
                    || {
                        for (cell, offset) in out.iter_mut().zip(offsets) {
                            *cell = decay(2.0 * gamma * (*cell + offset - half_norm));
                        }
                    },
                );
            } else {
                for (cell, point) in out.iter_mut().zip(points.chunks_exact(width)) {
                    let squares = query.iter().zip(point).map(|(q, p)| (q - p) * (q - p));
                    *cell = decay(-gamma * squares.sum::<f64>());
                }
            }
        }
    }
}

/// The given rows of `x`, row after row.
pub(super) fn gather(x: Features<'_>, rows: &[usize]) -> Vec<f64> {
    let mut cells = vec![0.0; rows.len() * x.ncols()];
    for (&row, out) in rows.iter().zip(cells.chunks_exact_mut(x.ncols())) {
        x.for_each_stored(row, |column, value| out[column] = value);
    }
    cells
}
