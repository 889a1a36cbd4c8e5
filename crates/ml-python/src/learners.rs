//! Every learner by name.

use std::ops::Range;

use ml_core::settings::Settings;
use ml_core::split::Split;
use ml_core::{
    Abilities, ClassSets, Classes, Context, Error, Learner, MultiLabelLearner, NoTarget, Numbers,
    Result, Samples, Step, Target, VectorLearner, Vectors,
};
use ml_ensemble::{ForestPart, GrowInParts};

use crate::answer::Answer;
use crate::arrays::Data;
use crate::members::{self, Members};
use crate::models::AnyModel;

/// A learner of any kind.
pub(crate) trait AnyLearner: Settings + Send + Sync {
    fn takes(&self) -> Abilities;

    fn fit(&self, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel>;

    /// The model, and the clusters of the training rows if the fit finds them but does not keep them.
    fn fit_labels(&self, data: &Data<'_>, context: &Context<'_>) -> Result<(AnyModel, Answer)> {
        Ok((self.fit(data, context)?, Answer::Nothing))
    }

    fn fit_on_splits(&self, _: &Data<'_>, _: Vec<Split>, _: &Context<'_>) -> Result<AnyModel> {
        Err(unable("take splits"))
    }

    fn grow(&self, _: &Data<'_>, _trees: Range<usize>, _: &Context<'_>) -> Result<ForestPart> {
        Err(unable("grow in parts"))
    }

    fn join(&self, _: &Data<'_>, _: &[&ForestPart]) -> Result<AnyModel> {
        Err(unable("grow in parts"))
    }
}

fn unable(deed: &str) -> Error {
    Error::Unsupported(format!("this estimator cannot {deed}"))
}

/// A kind of target that [`Data`] may have.
pub(crate) trait Kind: Target {
    fn within<'d, 'a>(data: &'d Data<'a>) -> Result<&'d Samples<'a, Self>>;
    fn wrap(samples: Samples<'_, Self>) -> Data<'_>;
}

macro_rules! kinds {
    ($($kind:ident),*) => {$(
        impl Kind for $kind {
            fn within<'d, 'a>(data: &'d Data<'a>) -> Result<&'d Samples<'a, Self>> {
                let Data::$kind(samples) = data else { return Err(unable("fit this kind of y")) };
                Ok(samples)
            }

            fn wrap(samples: Samples<'_, Self>) -> Data<'_> {
                Data::$kind(samples)
            }
        }
    )*};
}
kinds!(Numbers, Classes, Vectors, ClassSets, NoTarget);

pub(crate) fn plain<L>(learner: &L, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel>
where
    L: Learner<Target: Kind, Model: Into<AnyModel>>,
{
    Ok(learner.learn(Kind::within(data)?, context)?.into())
}

fn vectors<L>(learner: &L, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel>
where
    L: VectorLearner<Model: Into<AnyModel>, VectorModel: Into<AnyModel>>,
{
    match data {
        Data::Vectors(data) => Ok(learner.learn_vectors(data, context)?.into()),
        _ => plain(learner, data, context),
    }
}

fn class_sets<L>(learner: &L, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel>
where
    L: MultiLabelLearner<Model: Into<AnyModel>, MultiLabelModel: Into<AnyModel>>,
{
    match data {
        Data::ClassSets(data) => Ok(learner.learn_class_sets(data, context)?.into()),
        _ => plain(learner, data, context),
    }
}

fn step<S>(step: &S, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel>
where
    S: Step<Model: Into<AnyModel>>,
{
    match data {
        Data::Classes(data) => Ok(step.learn(data, context)?.into()),
        _ => Ok(step.learn(NoTarget::within(data)?, context)?.into()),
    }
}

/// The methods of [`AnyLearner`] for one trait of a learner.
macro_rules! methods {
    (step) => {
        methods!(@ step, |step| Step::abilities(step, Abilities::new().sparse(true)));
    };
    (splits) => {
        fn fit_on_splits(
            &self,
            data: &Data<'_>,
            splits: Vec<Split>,
            context: &Context<'_>,
        ) -> Result<AnyModel> {
            plain(&self.clone().splitter(splits), data, context)
        }
    };
    (parts) => {
        fn grow(
            &self,
            data: &Data<'_>,
            trees: Range<usize>,
            context: &Context<'_>,
        ) -> Result<ForestPart> {
            self.grow_part_with(Kind::within(data)?, trees, context)
        }

        fn join(&self, data: &Data<'_>, parts: &[&ForestPart]) -> Result<AnyModel> {
            Ok(self.join_parts(Kind::within(data)?, parts)?.into())
        }
    };
    (labels) => {
        fn fit_labels(&self, data: &Data<'_>, context: &Context<'_>) -> Result<(AnyModel, Answer)> {
            let (model, labels) = self.fit_predict_with(Kind::within(data)?, context)?;
            Ok((model.into(), labels.into()))
        }
    };
    ($fit:ident) => {
        methods!(@ $fit, Learner::abilities);
    };
    (@ $fit:ident, $abilities:expr) => {
        fn takes(&self) -> Abilities {
            let abilities: fn(&Self) -> Abilities = $abilities;
            abilities(self)
        }

        fn fit(&self, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel> {
            $fit(self, data, context)
        }
    };
}

macro_rules! learners {
    ($($family:ident { $($name:ident: $($trait:ident)+,)+ })+) => {
        $($(impl AnyLearner for $family::$name {
            $(methods!($trait);)+
        })+)+

        /// The name of every learner that has no members.
        pub(crate) const NAMES: &[&str] = &[$($(stringify!($name),)+)+];

        /// The learner whose Rust type is called `name`, with its default settings.
        pub(crate) fn by_name(name: &str, members: Members) -> Result<Box<dyn AnyLearner>> {
            match name {
                $($(stringify!($name) => Ok(Box::new($family::$name::new())),)+)+
                _ => members::ensemble(name, members),
            }
        }
    };
}

learners! {
    ml_bayes {
        BernoulliNb: plain,
        CategoricalNb: plain,
        GaussianNb: plain,
        LdaProjection: step,
        LinearDiscriminantAnalysis: plain,
        MixedNb: plain,
        MultinomialNb: plain,
        QuadraticDiscriminantAnalysis: plain,
    }
    ml_cluster {
        AgglomerativeClustering: plain,
        Dbscan: plain,
        GaussianMixture: plain,
        Hdbscan: plain,
        KMeans: plain labels,
    }
    ml_ensemble {
        ExtraTreesClassifier: class_sets parts,
        ExtraTreesRegressor: vectors parts,
        HistGradientBoostingClassifier: plain,
        HistGradientBoostingRegressor: plain,
        IsolationForest: plain,
        RandomForestClassifier: class_sets parts,
        RandomForestRegressor: vectors parts,
    }
    ml_linear {
        ElasticNet: plain,
        ElasticNetCv: plain splits,
        HuberRegressor: plain,
        Lasso: plain,
        LassoCv: plain splits,
        LinearRegression: vectors,
        LogisticRegression: plain,
        PoissonRegressor: plain,
        QuantileRegressor: plain,
        Ridge: vectors,
        RidgeCv: vectors,
        SgdClassifier: plain,
        SgdRegressor: plain,
    }
    ml_neighbors {
        KNeighborsClassifier: class_sets,
        KNeighborsRegressor: vectors,
        LocalOutlierFactor: plain,
        NearestCentroid: plain,
        NearestNeighbors: plain,
        RadiusNeighborsClassifier: class_sets,
        RadiusNeighborsRegressor: vectors,
    }
    ml_reduce {
        KernelPca: step,
        Pca: step,
        TruncatedSvd: step,
        Tsne: plain,
    }
    ml_svm {
        LinearSvc: plain,
        LinearSvr: plain,
        OneClassSvm: plain,
        Svc: plain,
        Svr: plain,
    }
    ml_tree {
        DecisionTreeClassifier: class_sets,
        DecisionTreeRegressor: vectors,
    }
}
