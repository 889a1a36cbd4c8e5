//! Principal component analysis (Pearson, 1901): the orthonormal directions that leave the least sum of
//! squares when the centred rows are projected onto them.

use ml_core::settings::{IntoSetting, Parameter, Value};
use ml_core::{Abilities, Context, Result, Samples, Step, Target, check};
use ml_linalg::dot;

use crate::axes::{Axes, Columns, Problem, SvdSolver, fix_signs};
use crate::projection::{Projection, ProjectionModel, mixing_abilities};

ml_core::settings! {
    /// Replaces the columns by coordinates along the directions of greatest variance.
    ///
    /// It takes weights, and sparse rows, which it centres without filling them.
    ///
    /// ```
    /// use ml_reduce::{Pca, prelude::*};
    ///
    /// let x = dmatrix![0.0, 0.1; 1.0, 1.0; 2.0, 1.9; 3.0, 3.1];
    /// let model = Pca::new().n_components(0.99).fit(&x)?;
    /// assert_eq!(model.n_components(), 1);
    /// assert!((model.inverse_transform(&model.transform(&x)?)? - x).amax() < 0.1);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Pca {
        /// The number of components, or the share of the variance that they must reach. Use 2 for a
        /// picture, or a share such as 0.95 to shrink the table with little loss.
        n_components: Components = Components::All,
        /// Whether to scale each coordinate to variance 1; one that has no variance becomes 0. Turn
        /// it on if the next step should weigh all components alike.
        whiten: bool = false,
        /// How the components are computed: auto, full, covariance_eigh or lanczos. Use full if you
        /// need the most digits of the smallest components.
        svd_solver: SvdSolver = SvdSolver::Auto,
    }
}

/// How many components [`Pca`] keeps. The builder method takes a plain count or share too.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Components {
    /// As many as there are rows or columns, whichever are fewer.
    All,
    /// This many.
    Count(usize),
    /// The fewest that have at least this share of the variance.
    Share(f64),
}

impl IntoSetting<Components> for usize {
    fn into_setting(self) -> Components {
        Components::Count(self)
    }
}

impl IntoSetting<Components> for f64 {
    fn into_setting(self) -> Components {
        Components::Share(self)
    }
}

impl Parameter for Components {
    fn expected() -> String {
        "all, a count, or a share of the variance such as 0.95".to_owned()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::All => Value::parse("all"),
            Self::Count(count) => count.to_value(),
            Self::Share(share) => share.to_value(),
        }
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Integer(_) => usize::from_value(value).map(Self::Count),
            Value::Number(share) => Some(Self::Share(*share)),
            _ => (value.is_word("all") || *value == Value::None).then_some(Self::All),
        }
    }
}

impl Pca {
    /// The axes, of which the first so many are wanted.
    fn axes<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<(Axes, Columns, usize)> {
        let most = data.nrows().min(data.ncols());
        let solve = |count| {
            let problem = Problem { x: data.x(), weights: data.weights(), centered: true, count };
            problem.solve(self.svd_solver, context)
        };
        let (mut count, share) = match self.n_components {
            Components::All => (most, None),
            Components::Count(count) => (count, None),
            // With many columns, a few components are much cheaper to try than all.
            Components::Share(share) => (if most > 1000 { 32 } else { most }, Some(share)),
        };
        check::between("n_components", count, 1, most)?;
        check::share("n_components", share.unwrap_or(1.0))?;
        loop {
            let (axes, columns) = solve(count)?;
            let Some(share) = share else { return Ok((axes, columns, count)) };
            let mut lacking = (share - 1e-12) * dot(&columns.deviations, &columns.deviations);
            let last = axes.spreads.iter().position(|spread| {
                lacking -= spread * spread;
                lacking <= 0.0
            });
            if last.is_some() || count == most {
                return Ok((axes, columns, last.map_or(count, |last| last + 1)));
            }
            count = if 16 * count > most { most } else { 3 * count };
        }
    }
}

impl Step for Pca {
    type Model = ProjectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check_form("Pca", &Abilities::new().sparse(true))?;
        if data.weights().is_some() {
            data.x().check_finite()?;
        }
        let data = data.without_weightless_rows()?;
        let (mut axes, columns, count) = self.axes(&data, context)?;
        fix_signs(&mut axes.vectors);
        let (weight, spreads) = (data.total_weight(), &axes.spreads[..count]);
        let unbiased = if weight >= 2.0 { weight / (weight - 1.0) } else { 1.0 };
        Projection {
            origin: columns.origin(),
            components: axes.vectors.as_slice()[..count * data.ncols()].to_vec(),
            singular_values: spreads.iter().map(|spread| spread * weight.sqrt()).collect(),
            variances: spreads.iter().map(|spread| spread * spread * unbiased).collect(),
            total_variance: dot(&columns.deviations, &columns.deviations) * unbiased,
            center: columns.means,
            whiten: self.whiten,
            convergence: axes.convergence,
        }
        .into_model()
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        mixing_abilities(next, true, self.whiten)
    }
}
