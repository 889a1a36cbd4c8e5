//! Learners: settings that turn data into a separate, immutable model.

use crate::{
    Abilities, Batch, ClassSets, Classes, Context, Dataset, Features, IntoTarget, Labels, Model,
    MultiLabelClassifier, NoTarget, Numbers, PartialClasses, Result, Samples, Target,
    VectorRegressor, Vectors,
};

/// Settings that can be fitted to data. Implement [`learn`](Self::learn); users call
/// [`fit`](Fit::fit) or [`fit_dataset`](Self::fit_dataset).
///
/// ```
/// use ml_core::{Context, Features, Model, Numbers, Samples, prelude::*};
///
/// struct Mean;
/// struct Constant { value: f64, n_features: usize }
///
/// impl Learner for Mean {
///     type Target = Numbers;
///     type Model = Constant;
///
///     fn learn(&self, data: &Samples<Numbers>, _: &Context) -> Result<Constant> {
///         data.check("Mean", &self.abilities())?;
///         let rows = data.target().values().iter().enumerate();
///         let sum: f64 = rows.map(|(row, y)| data.weight(row) * y).sum();
///         Ok(Constant { value: sum / data.total_weight(), n_features: data.ncols() })
///     }
/// }
///
/// impl Model for Constant {
///     fn n_features(&self) -> usize { self.n_features }
/// }
///
/// impl Regressor for Constant {
///     fn values(&self, x: Features) -> Result<Vec<f64>> {
///         x.check_width(self.n_features)?;
///         Ok(vec![self.value; x.nrows()])
///     }
/// }
///
/// let model = Mean.fit(&dmatrix![0.0; 1.0], &[2.0, 4.0])?;
/// assert_eq!(model.predict(&dmatrix![7.0])?, [3.0]);
/// # Ok::<(), Error>(())
/// ```
pub trait Learner: Send + Sync {
    /// What is predicted for each row.
    type Target: Target;
    /// What a fit produces.
    type Model: Model;

    /// Fits a model to rows whose labels are already class indices. A learner that draws at random passes
    /// its seed through [`Context::seed`], so that the members of an ensemble differ.
    fn learn(&self, data: &Samples<'_, Self::Target>, context: &Context<'_>)
    -> Result<Self::Model>;

    /// The inputs that this learner takes and the invariances that it has, at its current settings.
    fn abilities(&self) -> Abilities {
        Abilities::new()
    }

    /// Fits several settings to the same rows, as a search does on each fold. By default each is
    /// fitted alone. A learner overrides this to share work, and must give what [`learn`](Self::learn)
    /// would, up to the tolerance of its solver.
    fn learn_batch(batch: Batch<'_, Self>)
    where
        Self: Sized,
    {
        batch.fit_alone();
    }

    /// Fits a model to a dataset, with its weights, groups and categories.
    fn fit_dataset<L: Labels>(
        &self,
        data: &Dataset<'_, Self::Target, L>,
    ) -> Result<L::Fitted<Self::Model>> {
        self.fit_with(data, &Context::new())
    }

    /// Fits a model to a dataset, with progress reports and cancellation.
    fn fit_with<L: Labels>(
        &self,
        data: &Dataset<'_, Self::Target, L>,
        context: &Context<'_>,
    ) -> Result<L::Fitted<Self::Model>> {
        Ok(data.labels().attach(self.learn(data, context)?))
    }
}

impl<L: Learner> Learner for &L {
    type Target = L::Target;
    type Model = L::Model;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<L::Model> {
        L::learn(self, data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, queries) = (batch.data(), batch.queries());
        batch.delegate(|learner| *learner, data, queries, |_, model| Ok(model));
    }

    fn abilities(&self) -> Abilities {
        L::abilities(self)
    }
}

/// The targets for which the user supplies a `y`.
pub trait Supervised: Target {}
impl Supervised for Numbers {}
impl Supervised for Vectors {}
impl Supervised for Classes {}
impl Supervised for ClassSets {}
impl Supervised for PartialClasses {}

/// `fit(&x, &y)`, for every learner that has a target.
pub trait Fit: Learner {
    /// Fits a model to the rows of `x` and their targets `y`. A classifier's model comes back as
    /// [`Labelled`](crate::Labelled), and predicts labels of the type that `y` has.
    fn fit<'a, Y: IntoTarget<Self::Target>>(
        &self,
        x: impl Into<Features<'a>>,
        y: Y,
    ) -> Result<<Y::Labels as Labels>::Fitted<Self::Model>> {
        self.fit_dataset(&Dataset::new(x, y)?)
    }
}

impl<L: Learner<Target: Supervised>> Fit for L {}

/// `fit(&x)`, for every learner that has no target.
pub trait FitUnsupervised: Learner<Target = NoTarget> {
    /// Fits a model to the rows of `x`.
    fn fit<'a>(&self, x: impl Into<Features<'a>>) -> Result<Self::Model> {
        self.learn(&Samples::new(x, NoTarget)?, &Context::new())
    }
}

impl<L: Learner<Target = NoTarget>> FitUnsupervised for L {}

/// A regressor whose mathematics extends to several outputs at once.
pub trait VectorLearner: Learner<Target = Numbers> + Sized {
    /// What a fit to several outputs produces.
    type VectorModel: VectorRegressor;

    /// Fits one model to all outputs.
    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel>;

    /// The same settings as a learner whose `y` is a matrix of rows × outputs.
    fn multi_output(self) -> MultiOutput<Self> {
        MultiOutput { learner: self }
    }
}

/// A classifier whose mathematics extends to a set of classes a row.
pub trait MultiLabelLearner: Learner<Target = Classes> + Sized {
    /// What a fit to sets of classes produces.
    type MultiLabelModel: MultiLabelClassifier;

    /// Fits one model to all classes.
    fn learn_class_sets(
        &self,
        data: &Samples<'_, ClassSets>,
        context: &Context<'_>,
    ) -> Result<Self::MultiLabelModel>;

    /// The same settings as a learner whose `y` has a set of labels for each row.
    fn multi_label(self) -> MultiLabel<Self> {
        MultiLabel { learner: self }
    }
}

/// A regressor applied to several outputs at once; see [`VectorLearner::multi_output`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MultiOutput<L> {
    /// The regressor's settings.
    pub learner: L,
}

/// A classifier applied to sets of classes; see [`MultiLabelLearner::multi_label`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MultiLabel<L> {
    /// The classifier's settings.
    pub learner: L,
}

impl<L: VectorLearner> Learner for MultiOutput<L> {
    type Target = Vectors;
    type Model = L::VectorModel;

    fn learn(&self, data: &Samples<'_, Vectors>, context: &Context<'_>) -> Result<Self::Model> {
        self.learner.learn_vectors(data, context)
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

impl<L: MultiLabelLearner> Learner for MultiLabel<L> {
    type Target = ClassSets;
    type Model = L::MultiLabelModel;

    fn learn(&self, data: &Samples<'_, ClassSets>, context: &Context<'_>) -> Result<Self::Model> {
        self.learner.learn_class_sets(data, context)
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}
