//! Bayes' rule over any class-conditional density, written once.

use ml_core::graph::{Answers, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, Generator};
use ml_core::{Classes, Error, Features, PresentClasses, Result, Samples, check};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};

/// The most cells that one call may draw, or one model may hold in its tables.
pub(crate) const MOST_CELLS: usize = 500_000_000;

/// p(x | y) for each class that had training rows.
pub(crate) trait Density {
    fn n_features(&self) -> usize;
    fn n_classes(&self) -> usize;
    /// Fails unless a loaded density is one that a fit could have made.
    fn check_saved(&self) -> Result<()>;
    /// ln p(x | y), for rows that have the right width and no infinite cell.
    fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>>;
    /// The same up to a constant for each row, where that is cheaper.
    fn discriminants(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.log_likelihoods(x)
    }
    /// The [`discriminants`](Self::discriminants) in a graph.
    fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g>;
    fn draw(&self, class: usize, generator: &mut Generator) -> Vec<f64>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Joint<D> {
    pub(crate) classes: PresentClasses,
    /// For the present classes.
    pub(crate) priors: Vec<f64>,
    pub(crate) density: D,
}

impl<D: Density + Clone> Joint<D> {
    /// Fits the density to the classes that have weight. The priors default to their shares.
    pub(crate) fn fit(
        data: &Samples<'_, Classes>,
        priors: Option<&[f64]>,
        density: impl FnOnce(&Samples<'_, Classes>) -> Result<D>,
    ) -> Result<Self> {
        let (present, classes) = data.with_present_classes()?;
        let priors = shares(&classes, priors.unwrap_or(&data.class_totals()))?;
        let density = density(&present)?;
        density.check_saved().map_err(|_| Error::overflow())?;
        Ok(Self { classes, priors, density })
    }

    /// As [`fit`](Self::fit), from the weight of each class. `density` gets the classes that it is to have.
    pub(crate) fn of_totals(
        totals: &[f64],
        priors: Option<&[f64]>,
        density: impl FnOnce(&[usize]) -> Result<D>,
    ) -> Result<Self> {
        let mut priors = priors.unwrap_or(totals).to_vec();
        check::count("priors, one for each class", totals.len(), priors.len())?;
        let mut present = Vec::from_iter(totals.iter().map(|&total| total > 0.0));
        // A model needs two classes, so a stream that has seen one gets another of probability 0.
        if present.iter().filter(|&&is_present| is_present).count() == 1
            && let Some(other) = present.iter().position(|is_present| !is_present)
        {
            (present[other], priors[other]) = (true, 0.0);
        }
        let classes = PresentClasses::try_from(present).map_err(|_| Error::SingleClass)?;
        let (priors, density) = (shares(&classes, &priors)?, density(classes.indices())?);
        density.check_saved().map_err(|_| Error::overflow())?;
        Ok(Self { classes, priors, density })
    }

    pub(crate) fn checked(self) -> Result<Self> {
        self.density.check_saved()?;
        let present = self.classes.indices().len();
        check::saved(
            [self.priors.len(), self.density.n_classes()] == [present; 2],
            "the classes differ",
        )?;
        let sums_to_one = (self.priors.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        check::saved(
            sums_to_one && self.priors.iter().all(|&p| p >= 0.0),
            "the priors are not shares",
        )?;
        Ok(self)
    }

    fn evaluate(
        &self,
        x: Features<'_>,
        function: fn(&D, Features<'_>) -> Result<DMatrix<f64>>,
    ) -> Result<DMatrix<f64>> {
        x.check_width(self.density.n_features())?;
        x.check_finite_or_missing()?;
        let values = function(&self.density, x)?;
        check::no_overflow(&values)?;
        Ok(values)
    }

    pub(crate) fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.classes.expand(self.evaluate(x, D::log_likelihoods)?, f64::NEG_INFINITY))
    }

    pub(crate) fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let mut scores = self.evaluate(x, D::discriminants)?;
        scores
            .column_iter_mut()
            .zip(&self.priors)
            .for_each(|(mut column, p)| column.add_scalar_mut(p.ln()));
        Ok(self.classes.expand(scores, f64::NEG_INFINITY))
    }

    pub(crate) fn export<'g>(&self, x: Tensor<'g>) -> Answers<'g> {
        let scores = self.density.export(x) + Vec::from_iter(self.priors.iter().map(|p| p.ln()));
        Answers::of_classes(scores, self.priors.len(), &self.classes)
    }

    pub(crate) fn all_priors(&self) -> Vec<f64> {
        self.classes
            .expand(DMatrix::from_row_slice(1, self.priors.len(), &self.priors), 0.0)
            .data
            .into()
    }

    /// Classes × `width`, from the `cell` of each present class. The other classes have NaN.
    pub(crate) fn table(&self, width: usize, cell: impl Fn(usize, usize) -> f64) -> DMatrix<f64> {
        let present =
            DMatrix::from_fn(width, self.priors.len(), |column, class| cell(class, column));
        self.classes.expand(present, f64::NAN).transpose()
    }

    pub(crate) fn with_priors(&self, priors: &[f64]) -> Result<Self> {
        Ok(Self { priors: shares(&self.classes, priors)?, ..self.clone() })
    }

    pub(crate) fn sample(&self, rows: usize, seed: u64) -> Result<(DMatrix<f64>, Vec<usize>)> {
        let width = self.density.n_features();
        check::limit("the number of cells to draw", rows.saturating_mul(width), MOST_CELLS)?;
        let lottery =
            WeightedIndex::new(&self.priors).map_err(|e| Error::Degenerate(e.to_string()))?;
        let (mut generator, mut x) = (random::stream(seed, 0), DMatrix::zeros(rows, width));
        let draw = |row: usize| {
            let class = generator.sample(&lottery);
            x.row_mut(row).copy_from_slice(&self.density.draw(class, &mut generator));
            self.classes.indices()[class]
        };
        let classes = (0..rows).map(draw).collect();
        Ok((x, classes))
    }
}

/// The priors of the present classes, scaled to sum to 1.
fn shares(classes: &PresentClasses, priors: &[f64]) -> Result<Vec<f64>> {
    check::count("priors, one for each class", classes.n_classes(), priors.len())?;
    priors.iter().try_for_each(|&prior| check::non_negative("a prior", prior))?;
    let present = classes.indices().iter().map(|&class| priors[class]);
    let total = present.clone().sum();
    check::positive("the sum of the priors of the classes that have rows", total)?;
    Ok(present.map(|prior| prior / total).collect())
}

/// Declares a public model around a [`Joint`] of one density.
macro_rules! generative_model {
    ($(#[$doc:meta])* $model:ident($density:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        pub struct $model(pub(crate) $crate::model::Joint<$density>);

        impl<'de> serde::Deserialize<'de> for $model {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let joint = $crate::model::Joint::deserialize(deserializer)?;
                joint.checked().map(Self).map_err(serde::de::Error::custom)
            }
        }

        impl ml_core::Model for $model {
            fn n_features(&self) -> usize {
                self.0.density.n_features()
            }
        }

        impl ml_core::Classifier for $model {
            fn n_classes(&self) -> usize {
                self.0.classes.n_classes()
            }

            fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.0.scores(x)
            }
        }

        impl ml_core::ProbabilisticClassifier for $model {}

        impl ml_core::graph::Export for $model {
            fn export<'g>(&self, x: ml_core::graph::Tensor<'g>) -> Result<ml_core::graph::Answers<'g>> {
                Ok(self.0.export(x))
            }
        }

        impl ml_core::GenerativeClassifier for $model {
            fn priors(&self) -> Vec<f64> {
                self.0.all_priors()
            }

            fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.0.log_likelihoods(x)
            }

            fn with_priors(&self, priors: &[f64]) -> Result<Self> {
                self.0.with_priors(priors).map(Self)
            }

            fn sample(&self, rows: usize, seed: u64) -> Result<(DMatrix<f64>, Vec<usize>)> {
                self.0.sample(rows, seed)
            }
        }
    };
}
pub(crate) use generative_model;
