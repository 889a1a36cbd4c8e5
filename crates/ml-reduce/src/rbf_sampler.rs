//! Random Fourier features (Rahimi and Recht, 2007).
//!
//! For a normal vector w of variance 2γ in each direction, the mean of cos(w·(a − b)) is the RBF kernel
//! exp(−γ‖a − b‖²). That cosine is the product of (cos w·a, sin w·a) with the same pair for b. The
//! directions are drawn in orthogonal blocks, which lowers the error (Yu and others, 2016).

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, DEFAULT_SEED};
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, ColumnKinds, Context, Features, Model, OwnedFeatures, Result, Samples, Source, Step,
    Target, Transformer, check,
};
use ml_linalg::{LinearPredictor, Qr};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::projection::mixing_abilities;
use crate::waves::waves_of;

/// The most cells of the directions, or of one output.
const MOST_CELLS: usize = 1 << 30;

ml_core::settings! {
    /// Replaces the columns by waves whose products approximate the RBF kernel.
    ///
    /// A linear model behind it is close to a kernel machine, but its time is linear in the rows and it
    /// keeps none of them. Unlike scikit-learn's, it gives a cosine and a sine for each direction, and
    /// `gamma` follows the data by default.
    ///
    /// ```
    /// use ml_reduce::{RbfSampler, prelude::*};
    ///
    /// let x = dmatrix![0.0, 0.0; 0.6, 0.8];
    /// let waves = RbfSampler::new().gamma(1.0).n_components(4000).fit(&x)?.transform(&x)?.to_dense();
    /// assert!((waves.row(0).dot(&waves.row(1)) - (-1.0_f64).exp()).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct RbfSampler {
        /// The number of output columns, which must be even. Raise it to come closer to the exact
        /// kernel, at the cost of time and memory.
        n_components: usize = 100,
        /// The kernel's γ, or none for 1 over the sum of the columns' variances. Raise it for a fit
        /// that bends more sharply, and lower it if the model overfits.
        gamma: Option<f64> = None,
        /// The seed of the directions. Change it to see how much the result depends on chance.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Step for RbfSampler {
    type Model = RbfSamplerModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check("RbfSampler", &Abilities::new().sparse(true))?;
        if self.n_components == 0 || self.n_components % 2 == 1 {
            let expected = "an even number of at least 2";
            return Err(ml_core::Error::parameter("n_components", self.n_components, expected));
        }
        let count = self.n_components / 2;
        check::limit("the directions' cells", count.saturating_mul(data.ncols()), MOST_CELLS)?;
        let columns = Moments::of_columns(data.x(), data.weights())?;
        let spread = columns.iter().map(|column| column.deviation).fold(0.0, f64::hypot);
        let frequency = match self.gamma {
            Some(gamma) => check::positive("gamma", gamma).map(|()| (2.0 * gamma).sqrt())?,
            None if spread > 0.0 => std::f64::consts::SQRT_2 / spread,
            None => 0.0,
        };
        let directions =
            directions(count, data.ncols(), context.seed(self.seed), context)? * frequency;
        let means: Vec<f64> = columns.iter().map(|column| column.mean).collect();
        // A sparse column's mean would fill in its zeros, so only offsets are taken out.
        let offset = |column: &Moments| column.mean.abs() > 4.0 * column.deviation;
        let origin: Vec<f64> =
            columns.iter().map(|column| if offset(column) { column.mean } else { 0.0 }).collect();
        let shift = DMatrix::from_fn(data.ncols(), 1, |j, _| origin[j] - means[j]);
        let phases = (&directions * shift).data.into();
        Ok(RbfSamplerModel { phases: LinearPredictor::new(directions, &origin, phases)? })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        let next = next.scale_invariance(ml_core::ScaleInvariance::None);
        mixing_abilities(next, true, self.gamma.is_none())
    }
}

/// `count` × `width`. Each row is a standard normal vector, and those of a block are orthogonal.
fn directions(
    count: usize,
    width: usize,
    seed: u64,
    context: &Context<'_>,
) -> Result<DMatrix<f64>> {
    const LARGEST_BLOCK: usize = 64;
    let (mut all, mut generator) = (DMatrix::zeros(count, width), random::stream(seed, 0));
    let block = width.min(LARGEST_BLOCK);
    for first in (0..count).step_by(block) {
        context.check()?;
        let size = block.min(count - first);
        let drawn =
            DMatrix::from_fn(width, size, |_, _| generator.sample::<f64, _>(StandardNormal));
        let axes = Qr::new(drawn.clone())?.q();
        for (j, own) in drawn.column_iter().enumerate() {
            all.set_row(first + j, &(axes.column(j) * own.norm()).transpose());
        }
    }
    Ok(all)
}

/// A fitted [`RbfSampler`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RbfSamplerModel {
    phases: LinearPredictor,
}

impl Model for RbfSamplerModel {
    fn n_features(&self) -> usize {
        self.phases.coefficients().ncols()
    }
}

impl Transformer for RbfSamplerModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(2 * self.phases.coefficients().nrows())
    }

    fn sources(&self) -> Vec<Source> {
        let mut source = Source::mixed(0..self.n_features(), "mixed into random Fourier features");
        source.function = ml_core::Function::Random;
        vec![source; self.output_kinds().len()]
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        const PHASES_PER_TASK: usize = 1 << 14;
        let count = self.phases.coefficients().nrows();
        check::limit("the output's cells", x.nrows().saturating_mul(2 * count), MOST_CELLS)?;
        let (phases, height) = (self.phases.apply(x)?, (count as f64).sqrt().recip());
        let (rows, mut waves) = (x.nrows().max(1), on_huge_pages(vec![0.0; x.nrows() * 2 * count]));
        let pairs = waves.par_chunks_mut(2 * rows).zip(phases.as_slice().par_chunks(rows));
        pairs.with_min_len(PHASES_PER_TASK.div_ceil(rows)).for_each(|(out, phases)| {
            let (cosines, sines) = out.split_at_mut(rows);
            waves_of(phases, height, cosines, sines);
        });
        Ok(DMatrix::from_vec(x.nrows(), 2 * count, waves).into())
    }
}

impl Export for RbfSamplerModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let (phases, count) = (self.phases.export(x), self.phases.coefficients().nrows());
        let waves = Tensor::beside([phases.cos(), phases.sin()]) / (count as f64).sqrt();
        Ok(waves.columns((0..count).flat_map(|j| [j, count + j])).into())
    }
}
