//! t-SNE (van der Maaten and Hinton, 2008): the points yᵢ that minimise KL(P ‖ Q), where P gives each row
//! a Gaussian over its neighbours and qᵢⱼ ∝ 1 / (1 + ‖yᵢ − yⱼ‖²).
//!
//! As in van der Maaten (2014), P is kept to the nearest neighbours, and far points repel in groups.

mod affinities;
mod descent;
mod repulsion;

use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, DEFAULT_SEED};
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Context, Error, Learner, Model, NoTarget, Result, Samples, ScaleInvariance, Step,
    Transformer, check,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::Pca;
use affinities::Affinities;

ml_core::choice! {
    /// Where the points of [`Tsne`] start.
    pub enum TsneInit {
        /// At the principal components, which keeps more of the overall layout.
        Pca = "pca",
        /// At random.
        Random = "random",
    }
}

ml_core::settings! {
    /// Draws the rows as points in a few dimensions, so that neighbours stay neighbours.
    ///
    /// The sizes of groups in the picture and the gaps between them mean little. It cannot place new rows.
    ///
    /// ```
    /// use ml_reduce::{Tsne, prelude::*};
    ///
    /// let x = DMatrix::from_fn(40, 5, |i, j| (i / 20 * 100 + (i * 7 + j * j * i) % 11) as f64);
    /// let model = Tsne::new().fit(&x)?;
    /// let gap = |a, b| (model.embedding().row(a) - model.embedding().row(b)).norm();
    /// assert!(gap(0, 1) < gap(0, 20));
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Tsne {
        /// The number of dimensions, from 1 to 3. Keep 2 for a flat picture.
        ///
        /// The kernel is the same in each, where scikit-learn's has lighter tails in three.
        n_components: usize = 2,
        /// About how many neighbours each row attends to; if none, 30, or a third of the other rows
        /// if that is fewer. Raise it to show broad structure, and lower it to show small groups.
        perplexity: Option<f64> = None,
        /// How much stronger attraction is at first, while groups form. Raise it if one group ends
        /// up in several pieces.
        early_exaggeration: f64 = 12.0,
        /// The size of steps, or none for rows / (4 × early_exaggeration), and at least 50 once the
        /// exaggeration ends. Lower it if the points form an even ball.
        ///
        /// scikit-learn takes 50 from the start, which scatters small data.
        learning_rate: Option<f64> = None,
        /// The number of steps, of which a quarter, or at most 250, are exaggerated. Raise it if
        /// the picture has not settled.
        max_iter: usize = 1000,
        /// A group repels as one point if its size is at most this share of its distance; 0 is
        /// exact. Raise it for speed on many rows.
        angle: f64 = 0.5,
        /// Where the points start: pca or random. Use random, with several seeds, to see which
        /// features of the picture are real.
        init: TsneInit = TsneInit::Pca,
        /// How far apart two rows are. Try cosine for text or embeddings, and manhattan if one
        /// large difference should count for less.
        metric: DistanceMetric = DistanceMetric::Euclidean,
        /// The seed of the start. Change it to see how much the result depends on chance.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Tsne {
    /// Checks the settings, and gives the perplexity to use.
    fn check(&self, rows: usize) -> Result<f64> {
        check::between("n_components", self.n_components, 1, 3)?;
        check::at_least("the number of rows", rows, 2)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::positive("early_exaggeration", self.early_exaggeration)?;
        check::positive("learning_rate", self.learning_rate.unwrap_or(1.0))?;
        check::unit_interval("angle", self.angle)?;
        let others = (rows - 1) as f64;
        let perplexity = self.perplexity.unwrap_or((others / 3.0).clamp(1.0, 30.0));
        if !(1.0..=others).contains(&perplexity) {
            let expected = format!("from 1 to the number of other rows, {others}");
            return Err(Error::parameter("perplexity", perplexity, expected));
        }
        Ok(perplexity)
    }

    /// A tiny cloud, so that attraction acts first.
    fn start(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<DMatrix<f64>> {
        const SIZE: f64 = 1e-4;
        // The descent magnifies any difference, so rounding in the components must not reach it.
        const GRID: f64 = 1.0 / 64.0;
        let mut generator = random::stream(self.seed, 0);
        let noise = |_, _| generator.sample::<f64, _>(StandardNormal);
        let mut points = DMatrix::from_fn(data.nrows(), self.n_components, noise);
        if self.init == TsneInit::Pca {
            let count = self.n_components.min(data.ncols()).min(data.nrows());
            let model = Pca::new().n_components(count).learn(data, &context.quiet())?;
            let scores = model.apply(data.x())?.to_dense();
            let unit = Moments::of_slice(scores.column(0).as_slice(), None).deviation;
            for (point, score) in points.iter_mut().zip(&scores).filter(|_| unit > 0.0) {
                *point = GRID * (0.25 * *point + (score / unit / GRID).round());
            }
        }
        Ok(points * SIZE)
    }
}

impl Learner for Tsne {
    type Target = NoTarget;
    type Model = TsneModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<TsneModel> {
        data.check("Tsne", &self.abilities())?;
        let perplexity = self.check(data.nrows())?;
        let index = NearestNeighbors::new().metric(self.metric).learn(data, context)?;
        let affinities = Affinities::new(&index, perplexity)?;
        drop(index);
        let descend = match self.n_components {
            1 => descent::descend::<1>,
            2 => descent::descend::<2>,
            _ => descent::descend::<3>,
        };
        let (embedding, kl_divergence) =
            descend(self, &affinities, &self.start(data, context)?, context)?;
        check::no_overflow(embedding.iter().chain([&kl_divergence]))?;
        Ok(TsneModel { n_features: data.ncols(), embedding, perplexity, kl_divergence })
    }

    fn abilities(&self) -> Abilities {
        Abilities::new()
            .weights(false)
            .sparse(true)
            .shift_invariant(self.metric.ignores_shifts())
            .scale_invariance(ScaleInvariance::Uniform)
    }
}

/// The picture that [`Tsne`] made of its rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedEmbedding", into = "SavedEmbedding")]
pub struct TsneModel {
    n_features: usize,
    embedding: DMatrix<f64>,
    perplexity: f64,
    kl_divergence: f64,
}

impl TsneModel {
    /// The point of each training row, rows × components.
    pub fn embedding(&self) -> &DMatrix<f64> {
        &self.embedding
    }

    /// The perplexity that was used.
    pub fn perplexity(&self) -> f64 {
        self.perplexity
    }

    /// The objective at the end. Lower is better, at one perplexity.
    pub fn kl_divergence(&self) -> f64 {
        self.kl_divergence
    }
}

impl Model for TsneModel {
    fn n_features(&self) -> usize {
        self.n_features
    }
}

#[derive(Serialize, Deserialize)]
struct SavedEmbedding {
    n_features: usize,
    n_components: usize,
    /// Component after component.
    cells: Vec<f64>,
    perplexity: f64,
    kl_divergence: f64,
}

impl From<TsneModel> for SavedEmbedding {
    fn from(TsneModel { n_features, embedding, perplexity, kl_divergence }: TsneModel) -> Self {
        let (n_components, cells) = (embedding.ncols(), embedding.data.into());
        Self { n_features, n_components, cells, perplexity, kl_divergence }
    }
}

impl TryFrom<SavedEmbedding> for TsneModel {
    type Error = Error;
    fn try_from(saved: SavedEmbedding) -> Result<Self> {
        let SavedEmbedding { n_features, n_components, cells, perplexity, kl_divergence } = saved;
        let whole = !cells.is_empty() && cells.len().is_multiple_of(n_components);
        let finite = check::no_overflow(cells.iter().chain([&perplexity, &kl_divergence])).is_ok();
        check::saved(whole && finite, "the points are not valid")?;
        let embedding = DMatrix::from_vec(cells.len() / n_components, n_components, cells);
        Ok(Self { n_features, embedding, perplexity, kl_divergence })
    }
}

impl ml_core::Transductive for TsneModel {
    fn training_structure(&self) -> ml_core::Structure {
        ml_core::Structure::Components(self.embedding().clone())
    }
}
