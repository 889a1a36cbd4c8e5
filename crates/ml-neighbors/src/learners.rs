//! Prediction by a vote of the nearest rows, or of those within a radius (Fix and Hodges, 1951).

use ml_core::{
    Abilities, Batch, ClassSets, Classes, Context, IndicatorModel, Learner, MultiLabelLearner,
    Numbers, Result, Samples, ScaleInvariance, VectorLearner, Vectors, check,
};

use crate::model::{ClassVote, MeanVote};
use crate::shared::SharedIndex;
use crate::vote::{Electorate, Reach};
use crate::{
    DistanceMetric, NearestNeighbors, NeighborAlgorithm, NeighborWeights, NeighborsClassifierModel,
    NeighborsRegressorModel, NeighborsVectorModel,
};

/// Declares a learner from its own settings, with those of the vote and the search after them.
macro_rules! voting_learner {
    ($(#[$doc:meta])* $name:ident { $($settings:tt)* } $reach:path, $size:ident) => {
        ml_core::settings! {
            $(#[$doc])*
            pub struct $name {
                $($settings)*
                /// Whether all neighbours count alike (uniform), or nearer ones more (distance).
                /// Try distance with many neighbours, or where rows are spread unevenly.
                weights: NeighborWeights = NeighborWeights::Uniform,
                /// How far apart two rows are. Try cosine for text or embeddings, and manhattan if
                /// one large difference should count for less.
                metric: DistanceMetric = DistanceMetric::Minkowski,
                /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan. Lower it
                /// so that one large difference counts for less.
                #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
                p: f64 = 2.0,
                /// How neighbours are searched for, which changes only the speed. Set kd_tree or
                /// brute only if you have timed it to be faster than auto.
                algorithm: NeighborAlgorithm = NeighborAlgorithm::Auto,
            }
        }

        impl $name {
            fn rule(&self) -> Rule {
                let search = NearestNeighbors { metric: self.metric, p: self.p, algorithm: self.algorithm };
                Rule { name: stringify!($name), search, reach: $reach(self.$size), weights: self.weights, shared: None }
            }
        }
    };
}

voting_learner! {
    /// Predicts the commonest class among the k nearest training rows.
    ///
    /// A row of weight w above 1 counts as w copies, and so takes w of the k places, or those that are
    /// left. A lighter row takes one place and votes with its weight. Of equally near rows the earliest
    /// come first, and a tied vote goes to the first class. Weights that are not counts should come from
    /// [`relative_weights`](ml_core::Dataset::relative_weights).
    ///
    /// ```
    /// use ml_neighbors::{KNeighborsClassifier, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 8.0; 9.0];
    /// let model = KNeighborsClassifier::new().n_neighbors(3).fit(&x, &["a", "a", "a", "b", "b"])?;
    /// assert_eq!(model.predict_proba(&dmatrix![0.5])?, dmatrix![0.875, 0.125]);
    /// # Ok::<(), Error>(())
    /// ```
    KNeighborsClassifier {
        /// How many of the nearest rows vote. Raise it for noisy classes, and lower it to follow
        /// finer detail.
        n_neighbors: usize = 5,
        /// Imaginary neighbours that are shared evenly among the classes, so that no probability
        /// is 0. Set it to 0 for plain shares of the votes, as in scikit-learn.
        ///
        /// They change no predicted class, and play no part in multi-label fits.
        smoothing: f64 = 1.0,
    }
    Reach::Count, n_neighbors
}

voting_learner! {
    /// Predicts the mean target of the k nearest training rows.
    ///
    /// Row weights and ties are as in [`KNeighborsClassifier`].
    ///
    /// ```
    /// use ml_neighbors::{KNeighborsRegressor, prelude::*};
    ///
    /// let model = KNeighborsRegressor::new().n_neighbors(2).fit(&dmatrix![0.0; 1.0; 5.0], &[1.0, 2.0, 9.0])?;
    /// assert_eq!(model.predict(&dmatrix![0.2])?, [1.5]);
    /// # Ok::<(), Error>(())
    /// ```
    KNeighborsRegressor {
        /// How many of the nearest rows are averaged. Raise it for a noisy target, and lower it to
        /// follow finer detail.
        n_neighbors: usize = 5,
    }
    Reach::Count, n_neighbors
}

voting_learner! {
    /// Predicts the commonest class among the training rows within a radius.
    ///
    /// A row that has none gets the shares of the classes in all training rows, where scikit-learn fails.
    ///
    /// ```
    /// use ml_neighbors::{RadiusNeighborsClassifier, prelude::*};
    ///
    /// let model = RadiusNeighborsClassifier::new().fit(&dmatrix![0.0; 4.0; 5.0], &["a", "b", "b"])?;
    /// assert_eq!(model.predict(&dmatrix![0.5; -50.0])?, ["a", "b"]);
    /// # Ok::<(), Error>(())
    /// ```
    RadiusNeighborsClassifier {
        /// The largest distance at which a row votes. It is in the columns' units, so set it such
        /// that most rows have several neighbours.
        radius: f64 = 1.0,
        /// Imaginary neighbours that are shared evenly among the classes, so that no probability
        /// is 0. Set it to 0 for plain shares of the votes, as in scikit-learn.
        ///
        /// They change no predicted class, and play no part in multi-label fits.
        smoothing: f64 = 1.0,
    }
    Reach::Radius, radius
}

voting_learner! {
    /// Predicts the mean target of the training rows within a radius.
    ///
    /// A row that has none gets the mean of all training rows, where scikit-learn gives NaN.
    ///
    /// ```
    /// use ml_neighbors::{RadiusNeighborsRegressor, prelude::*};
    ///
    /// let model = RadiusNeighborsRegressor::new().fit(&dmatrix![0.0; 1.0; 5.0], &[1.0, 2.0, 9.0])?;
    /// assert_eq!(model.predict(&dmatrix![0.5; 50.0])?, [1.5, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    RadiusNeighborsRegressor {
        /// The largest distance at which a row is averaged. It is in the columns' units, so set it
        /// such that most rows have several neighbours.
        radius: f64 = 1.0,
    }
    Reach::Radius, radius
}

/// The settings that all four learners share.
struct Rule {
    name: &'static str,
    search: NearestNeighbors,
    reach: Reach,
    weights: NeighborWeights,
    /// The index of the training rows, if other learners have it too.
    shared: Option<SharedIndex>,
}

/// Indexes the rows once for each way of searching, and searches once for the largest k.
fn learn_sharing_index<L: Learner>(
    batch: Batch<'_, L>,
    rule: fn(&L) -> Rule,
    fit: impl Fn(&L, Rule) -> Result<L::Model> + Sync,
) {
    let index = |first: &L, group: &Batch<'_, L>| {
        let (first, data) = (rule(first), group.data());
        data.check(first.name, &first.abilities())?;
        let index = SharedIndex::from(first.search.index(data.without_weightless_rows()?.x())?);
        let counts = group.learners().filter_map(|learner| match rule(learner).reach {
            Reach::Count(k) => Some(k),
            Reach::Radius(_) => None,
        });
        Ok(match group.queries().zip(counts.max()) {
            Some((queries, k)) => index.expecting(queries, k),
            None => index,
        })
    };
    batch.share(
        |a, b| rule(a).search == rule(b).search,
        index,
        |group, index| {
            group.fit_each(|one| fit(one, Rule { shared: Some(index.clone()), ..rule(one) }));
        },
    );
}

impl Rule {
    fn abilities(&self) -> Abilities {
        let has_units =
            matches!(self.reach, Reach::Radius(_)) && self.search.metric != DistanceMetric::Cosine;
        let invariance = if has_units { ScaleInvariance::None } else { ScaleInvariance::Uniform };
        self.search.abilities().weights(true).scale_invariance(invariance)
    }

    fn classes(
        &self,
        data: &Samples<'_, Classes>,
        smoothing: f64,
        context: &Context<'_>,
    ) -> Result<NeighborsClassifierModel> {
        check::non_negative("smoothing", smoothing)?;
        data.check(self.name, &self.abilities())?;
        context.check()?;
        let (data, present) = data.with_present_classes()?;
        let electorate =
            Electorate::new(&data, (&self.search, self.shared.as_ref()), self.reach, self.weights)?;
        let classes = data.target().indices().to_vec();
        Ok(NeighborsClassifierModel(ClassVote { electorate, classes, present, smoothing }))
    }

    fn means(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<NeighborsVectorModel> {
        data.check(self.name, &self.abilities())?;
        context.check()?;
        let data = data.without_weightless_rows()?;
        let electorate =
            Electorate::new(&data, (&self.search, self.shared.as_ref()), self.reach, self.weights)?;
        let y = data.target().values();
        Ok(NeighborsVectorModel(MeanVote {
            electorate,
            outputs: y.ncols(),
            targets: y.transpose().data.into(),
        }))
    }
}

macro_rules! learners {
    ($classifier:ident, $regressor:ident) => {
        impl Learner for $classifier {
            type Target = Classes;
            type Model = NeighborsClassifierModel;

            fn learn(
                &self,
                data: &Samples<'_, Classes>,
                context: &Context<'_>,
            ) -> Result<Self::Model> {
                self.rule().classes(data, self.smoothing, context)
            }

            fn learn_batch(batch: Batch<'_, Self>) {
                let (data, context) = (batch.data(), batch.context());
                learn_sharing_index(batch, Self::rule, |learner, rule| {
                    rule.classes(data, learner.smoothing, context)
                });
            }

            fn abilities(&self) -> Abilities {
                self.rule().abilities()
            }
        }

        impl MultiLabelLearner for $classifier {
            type MultiLabelModel = IndicatorModel<NeighborsVectorModel>;

            fn learn_class_sets(
                &self,
                data: &Samples<'_, ClassSets>,
                context: &Context<'_>,
            ) -> Result<Self::MultiLabelModel> {
                let data = data.with_target(data.target().to_vectors())?;
                if self.smoothing != Self::new().smoothing {
                    let expected = "left as it is in a multi-label fit, which is not smoothed";
                    return Err(ml_core::Error::parameter("smoothing", self.smoothing, expected));
                }
                self.rule().means(&data, context).map(IndicatorModel::new)
            }
        }

        impl Learner for $regressor {
            type Target = Numbers;
            type Model = NeighborsRegressorModel;

            fn learn(
                &self,
                data: &Samples<'_, Numbers>,
                context: &Context<'_>,
            ) -> Result<Self::Model> {
                let data = data.with_target(data.target().into())?;
                self.rule().means(&data, context).map(NeighborsRegressorModel)
            }

            fn learn_batch(batch: Batch<'_, Self>) {
                let (data, context) = (batch.data(), batch.context());
                learn_sharing_index(batch, Self::rule, |_, rule| {
                    let data = data.with_target(data.target().into())?;
                    rule.means(&data, context).map(NeighborsRegressorModel)
                });
            }

            fn abilities(&self) -> Abilities {
                self.rule().abilities()
            }
        }

        impl VectorLearner for $regressor {
            type VectorModel = NeighborsVectorModel;

            fn learn_vectors(
                &self,
                data: &Samples<'_, Vectors>,
                context: &Context<'_>,
            ) -> Result<NeighborsVectorModel> {
                self.rule().means(data, context)
            }
        }
    };
}

learners!(KNeighborsClassifier, KNeighborsRegressor);
learners!(RadiusNeighborsClassifier, RadiusNeighborsRegressor);
