//! Multilayer perceptrons made for tables, after Holzmüller, Grinsztajn and Steinwart (2024).
//!
//! They minimise Σ wᵢ · loss(yᵢ, F(xᵢ)) by AdamW on small batches. Each number is scaled by its median and quartiles,
//! clipped smoothly and given a periodic embedding. Each category has a learned embedding.

use ml_core::loss::{Absolute, Loss, Quantile, Squared};
use ml_core::random::DEFAULT_SEED;
use ml_core::settings::Settings;
use ml_core::statistics::{Moments, quantile};
use ml_core::{Abilities, ClassWeight, Classes, Context, Learner, Numbers, Result, Samples, check};

use crate::model::{MlpClassifierModel, MlpRegressorModel};
use crate::objective::Objective;
use crate::plan::{Plan, abilities, with_tame_weights};

ml_core::choice! {
    /// What a network for numbers minimises.
    pub enum MlpLoss {
        /// For the mean.
        SquaredError = "squared_error",
        /// For the median.
        AbsoluteError = "absolute_error",
        /// For the given `quantile`.
        Quantile = "quantile",
    }
}

/// Declares a network's settings: those given, and then the common ones.
macro_rules! mlp {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// The number of hidden layers. Use fewer for a small table, or for speed.
                n_layers: usize = 3,
                /// The units in each hidden layer. Raise it for a large table with a complex
                /// pattern; multiples of 16 run fastest.
                layer_size: usize = 128,
                /// How many networks are averaged. Raise it for steadier predictions, and to use
                /// more cores: each trains on one thread, and is validated on other rows.
                n_networks: usize = 1,
                /// Whether numbers get periodic embeddings, which let the network bend sharply
                /// along one column. Turn it off for speed or a smoother fit; with over 128 columns
                /// of numbers it is off anyway.
                periodic: bool = true,
                /// The step size of the Adam optimizer. Lower it if the validation loss jumps
                /// about.
                ///
                /// For a layer's weights it is divided by the root of the number of inputs.
                learning_rate: f64 = 0.06,
                /// Each step shrinks the weights by this times the learning rate. Raise it for noisy targets.
                weight_decay: f64 = 0.02,
                /// The chance that a hidden unit is left out for a training row. Raise it for noisy targets.
                dropout: f64 = 0.1,
                /// The rows in each step; if none, from 16 on small tables to 256 on large ones.
                /// Raise it for quicker epochs, each of which then learns less.
                batch_size: Option<usize> = None,
                /// The most epochs. Raise it if the validation loss is still falling at the end.
                ///
                /// The learning rate falls to 0 over the last quarter of those that are run. An epoch draws as
                /// many rows as there are, or as their weights stand for, up to 2,048.
                max_iter: usize = 100,
                /// Whether validation rows choose the number of epochs; if none, they do from 50
                /// rows on. Turn it off to run exactly `max_iter` epochs.
                ///
                /// The rows are held out at random, in whole groups, or are the latest if the data has times.
                /// From the best epoch on, while the learning rate falls, they are trained on too.
                early_stopping: Option<bool> = None,
                /// The share of the rows that is held out for early stopping, rounded to a half, a
                /// third, a quarter and so on. Lower it on a large table.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                validation_fraction: f64 = 0.2,
                /// How many epochs without a better validation loss end the search, beyond half as
                /// many as led to the best. Raise it if training stops too soon.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                n_iter_no_change: usize = 6,
                /// The seed of the first weights, the batches and the dropout. Change it to see how
                /// much the result depends on chance.
                seed: u64 = DEFAULT_SEED,
            }
        }

        impl $name {
            fn plan(&self, context: &Context<'_>) -> Plan {
                Plan {
                    n_layers: self.n_layers,
                    layer_size: self.layer_size,
                    n_networks: self.n_networks,
                    periodic: self.periodic,
                    learning_rate: self.learning_rate,
                    weight_decay: self.weight_decay,
                    dropout: self.dropout,
                    batch_size: self.batch_size,
                    max_iter: self.max_iter,
                    early_stopping: self.early_stopping,
                    validation_fraction: self.validation_fraction,
                    n_iter_no_change: self.n_iter_no_change,
                    seed: context.seed(self.seed),
                }
            }
        }
    };
}

mlp! {
    /// A neural network for classes. It takes categories and missing cells, and columns in any units.
    ///
    /// Rows are drawn in proportion to their weights, but one that outweighs both a hundred usual rows and a tenth
    /// of the table counts as no more than that.
    ///
    /// ```
    /// use ml_neural::{MlpClassifier, prelude::*};
    ///
    /// let x = DMatrix::from_fn(400, 2, |row, column| [row % 20, row / 20][column] as f64 - 9.5);
    /// let y: Vec<bool> = x.row_iter().map(|row| row.norm() < 7.0).collect();
    /// let model = MlpClassifier::new().layer_size(32).fit(&x, &y)?;
    /// assert_eq!(model.predict(&dmatrix![1.0, -3.0; 8.0, 6.0])?, [true, false]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct MlpClassifier {
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

mlp! {
    /// A neural network for numbers, which takes its rows as [`MlpClassifier`] does.
    ///
    /// Its predictions level off beyond the range of the training rows.
    pub struct MlpRegressor {
        /// What is minimised: squared_error, absolute_error or quantile. Use absolute_error if the
        /// target has outliers, or quantile for an upper or lower bound.
        loss: MlpLoss = MlpLoss::SquaredError,
        /// The share of targets that should lie below the prediction. Use 0.9 for a value that nine
        /// in ten stay under, or 0.5 for the median.
        #[needs("loss=quantile", |s| s.loss == MlpLoss::Quantile)]
        quantile: f64 = 0.5,
    }
}

impl Learner for MlpClassifier {
    type Target = Classes;
    type Model = MlpClassifierModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.check_used()?;
        let data = with_tame_weights(&data.class_weighted(&self.class_weight)?)?;
        let (data, classes) = data.with_present_classes()?;
        let log_share = |total: &f64| total.ln() - data.total_weight().ln();
        let start: Vec<_> = data.class_totals().iter().map(log_share).collect();
        let objective = Objective::Classes(data.target().indices());
        MlpClassifierModel::new(self.plan(context).fit(&data, objective, &start, context)?, classes)
    }

    fn abilities(&self) -> Abilities {
        abilities()
    }
}

impl Learner for MlpRegressor {
    type Target = Numbers;
    type Model = MlpRegressorModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.check_used()?;
        let loss: &dyn Loss = match self.loss {
            MlpLoss::SquaredError => &Squared,
            MlpLoss::AbsoluteError => &Absolute,
            MlpLoss::Quantile => &Quantile { quantile: self.quantile },
        };
        loss.check()?;
        let data = with_tame_weights(data)?;
        let y = data.target().values();
        let pairs = || y.iter().enumerate().map(|(row, &y)| (y, data.weight(row)));
        let Moments { mean: mut center, deviation: mut unit, .. } = Moments::of(pairs());
        if let Some(share) = self.abilities().quantile {
            // A far target must no more set the unit than it moves the quantile.
            center = quantile(&mut pairs().collect::<Vec<_>>(), share).unwrap_or(center);
            let others = pairs().filter(|pair| pair.0 != center);
            let mut distances: Vec<_> = others.map(|(y, own)| ((y - center).abs(), own)).collect();
            unit = quantile(&mut distances, 0.7).unwrap_or(0.0);
        }
        check::no_overflow([&center, &unit])?;
        let standardised = y.iter().map(|y| (y - center) / unit.max(f64::MIN_POSITIVE)).collect();
        let objective = Objective::Numbers(standardised, loss);
        MlpRegressorModel::new(
            self.plan(context).fit(&data, objective, &[0.0], context)?,
            center,
            unit,
        )
    }

    fn abilities(&self) -> Abilities {
        abilities().quantile(match self.loss {
            MlpLoss::SquaredError => None,
            MlpLoss::AbsoluteError => Some(0.5),
            MlpLoss::Quantile => Some(self.quantile),
        })
    }
}
