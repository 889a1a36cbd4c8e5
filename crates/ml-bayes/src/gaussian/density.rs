//! The normal density of each class.

use std::sync::OnceLock;

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::random::Generator;
use ml_core::{Error, Features, Result, check};
use ml_linalg::{PackedRows, add_scaled};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::whitening::{Units, Whitening};
use crate::model::{Density, generative_model};

/// The most rows in a block, and about the most cells.
const BLOCK: usize = 256;
const BLOCK_CELLS: usize = 1 << 15;

generative_model! {
    /// The model of linear and quadratic discriminant analysis.
    DiscriminantModel(Normals)
}

impl DiscriminantModel {
    /// The mean of each class, classes × features. A class that had no rows has NaN.
    pub fn means(&self) -> DMatrix<f64> {
        let Normals { units, means, .. } = &self.0.density;
        let cells = means.iter().flat_map(|mean| units.restore(mean));
        self.0
            .classes
            .expand(DMatrix::from_iterator(units.n_features(), means.len(), cells), f64::NAN)
            .transpose()
    }

    /// The covariance that all classes share, or that of each class that had rows.
    pub fn covariances(&self) -> Vec<DMatrix<f64>> {
        let Normals { units, whitenings, .. } = &self.0.density;
        let covariance = |whitening: &Whitening| {
            let root = whitening.colour(DMatrix::identity(units.width(), units.width()));
            units.restore_covariance(&ml_linalg::multiply(&root, &root.transpose()))
        };
        whitenings.iter().map(covariance).collect()
    }

    /// The same model with other [`covariances`](Self::covariances), such as those of a robust estimator.
    pub fn with_covariances(&self, covariances: &[DMatrix<f64>]) -> Result<Self> {
        let mut model = self.clone();
        let Normals { units, whitenings, layouts, .. } = &mut model.0.density;
        *layouts = Layouts::default();
        check::count("covariances", whitenings.len(), covariances.len())?;
        for (whitening, covariance) in whitenings.iter_mut().zip(covariances) {
            check::count("rows of a covariance", units.n_features(), covariance.nrows())?;
            check::count("columns of a covariance", units.n_features(), covariance.ncols())?;
            *whitening = Whitening::new(units.standard_covariance(covariance))
                .map_err(|_| Error::Input("a covariance is not positive definite".to_owned()))?;
        }
        model.0.checked().map(Self)
    }

    /// The coefficients, classes × features, and the intercepts that give the scores of complete rows,
    /// if the classes share a covariance. A class that had no rows has NaN.
    pub fn linear_scores(&self) -> Option<(DMatrix<f64>, Vec<f64>)> {
        let Normals { units, means, whitenings, .. } = &self.0.density;
        let [shared] = &whitenings[..] else { return None };
        let function = |(mean, prior): (&Vec<f64>, &f64)| {
            let white = shared.apply(mean);
            let (slopes, offset) = units.restore_slopes(&shared.apply_transposed(white.as_slice()));
            (slopes, offset - 0.5 * white.norm_squared() + prior.ln())
        };
        let functions: Vec<_> = means.iter().zip(&self.0.priors).map(function).collect();
        let coefficients = self.0.table(units.n_features(), |class, j| functions[class].0[j]);
        Some((coefficients, self.0.table(1, |class, _| functions[class].1).data.into()))
    }
}

/// Means and covariances in standard units.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Normals {
    pub(super) units: Units,
    pub(super) means: Vec<Vec<f64>>,
    /// One for all classes, or one for each.
    pub(super) whitenings: Vec<Whitening>,
    #[serde(skip)]
    layouts: Layouts,
}

/// What the first prediction works out, at a cost of the square of the columns, for all later ones.
#[derive(Debug, Clone, Default)]
struct Layouts {
    /// Each class's slopes and offset, where those give its score.
    lines: OnceLock<Option<(PackedRows<f64>, Vec<f64>)>>,
    /// Each whitening, and its log density at the mean.
    whitenings: OnceLock<Vec<(PackedRows<f64>, f64)>>,
}

/// They follow from the rest of a model.
impl PartialEq for Layouts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Normals {
    pub(super) fn new(units: Units, means: Vec<Vec<f64>>, whitenings: Vec<Whitening>) -> Self {
        Self { units, means, whitenings, layouts: Layouts::default() }
    }

    fn lines(&self) -> Option<(PackedRows<f64>, Vec<f64>)> {
        // With one covariance, the square of the row is the same for all classes.
        let [shared] = &self.whitenings[..] else { return None };
        let white_means: Vec<_> = self.means.iter().map(|mean| shared.apply(mean)).collect();
        let slopes: Vec<_> =
            white_means.iter().flat_map(|mean| shared.apply_transposed(mean.as_slice())).collect();
        let offsets: Vec<_> = white_means.iter().map(|mean| -0.5 * mean.norm_squared()).collect();
        // Beside a class this far away, the rounding of linear scores would blur the near ones.
        let is_blurred = offsets.iter().any(|&offset| offset < -1e12);
        (!is_blurred).then(|| (PackedRows::new(&slopes, shared.width()), offsets))
    }

    pub(super) fn whitening(&self, class: usize) -> &Whitening {
        &self.whitenings[class % self.whitenings.len()]
    }

    fn deviations(&self, rows: &[f64], class: usize) -> Vec<f64> {
        let (mut rows, mean) = (rows.to_vec(), &self.means[class]);
        rows.chunks_exact_mut(mean.len()).for_each(|row| add_scaled(row, -1.0, mean));
        rows
    }

    /// Scores blocks of rows in standard units by `score`, and then those with missing cells by their
    /// marginal densities.
    fn by_blocks(
        &self,
        x: Features<'_>,
        score: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> DMatrix<f64> {
        let (width, classes) = (self.units.width(), self.means.len());
        matrix_by_blocks(x.nrows(), classes, (BLOCK_CELLS / width).clamp(32, BLOCK), |rows, out| {
            let cells = self.units.standardise(x, rows);
            score(&cells, out);
            let rows = cells.chunks_exact(width).zip(out.chunks_exact_mut(classes));
            for (row, out) in
                rows.filter(|(row, _)| row.iter().fold(false, |any, cell| any | cell.is_nan()))
            {
                for (class, out) in out.iter_mut().enumerate() {
                    let completion = self.whitening(class).complete(&self.deviations(row, class));
                    *out =
                        completion.map_or(f64::NAN, |c| c.log_density - self.units.log_volume(row));
                }
            }
        })
    }
}

impl Density for Normals {
    fn n_features(&self) -> usize {
        self.units.n_features()
    }

    fn n_classes(&self) -> usize {
        self.means.len()
    }

    fn check_saved(&self) -> Result<()> {
        let width = self.units.width();
        let sound = self.units.is_sound()
            && self
                .means
                .iter()
                .all(|mean| mean.len() == width && check::no_overflow(mean).is_ok())
            && [1, self.means.len()].contains(&self.whitenings.len())
            && self.whitenings.iter().all(|whitening| whitening.is_sound(width));
        check::saved(sound, "the means and covariances do not fit together")
    }

    fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let (width, classes) = (self.units.width(), self.means.len());
        let log_volume = self.units.log_volume(&self.means[0]);
        let pack = |own: &Whitening| (PackedRows::new(&own.0, width), own.log_peak());
        let packed =
            self.layouts.whitenings.get_or_init(|| self.whitenings.iter().map(pack).collect());
        Ok(self.by_blocks(x, |cells, out| {
            let mut white = vec![0.0; cells.len()];
            for (class, (whitening, log_peak)) in packed.iter().cycle().take(classes).enumerate() {
                whitening.dot_products(&self.deviations(cells, class), &mut white);
                for (row, out) in white.chunks_exact(width).zip(out.chunks_exact_mut(classes)) {
                    out[class] =
                        log_peak - log_volume - 0.5 * row.iter().map(|z| z * z).sum::<f64>();
                }
            }
        }))
    }

    fn discriminants(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let Some((slopes, offsets)) = self.layouts.lines.get_or_init(|| self.lines()) else {
            return self.log_likelihoods(x);
        };
        Ok(self.by_blocks(x, |cells, out| {
            slopes.dot_products(cells, out);
            out.iter_mut().zip(offsets.iter().cycle()).for_each(|(score, offset)| *score += offset);
        }))
    }

    fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        super::export::discriminants(self, self.units.export(x))
    }

    fn draw(&self, class: usize, generator: &mut Generator) -> Vec<f64> {
        let mean = &self.means[class];
        let noise = DMatrix::from_fn(mean.len(), 1, |_, _| generator.sample(StandardNormal));
        let deviations = self.whitening(class).colour(noise);
        self.units
            .restore(&mean.iter().zip(&deviations).map(|(mean, d)| mean + d).collect::<Vec<_>>())
    }
}
