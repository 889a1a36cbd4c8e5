//! The one list of learners and steps. It serves the command line, the model file, Python, the table in the
//! manual and the conformance suite.
//!
//! A line is a type of settings, then any types of model that no earlier line has, then calls on its [`Entry`].
//! Model files hold the name before each type of model, so never change one.

use crate::entry::Entry;
use crate::node::Loader;

macro_rules! catalog {
    ($($(#[$cfg:meta])? mod $family:ident {$(
        $learner:ty $(=> { $($kind:literal: $model:ty),+ })? $(, $call:ident($($argument:expr),*))*;
    )+})+) => {
        $($(#[$cfg])?
        #[allow(unused_imports)]
        mod $family {
            use ::$family::*;
            use ::ml_core::settings::Value;
            use ::ml_core::{Classes, Numbers, Vectors};

            use crate::entry::{Entry, Forms, NoForm as _, Task::*};
            use crate::node::Loader;

            $($($(crate::node!($model as $kind);)+)?)+

            pub(super) fn entries() -> Vec<Entry> {
                vec![$(Entry::new(Some(<$learner>::default()), |settings| {
                    let forms = |own: &$learner| {
                        [Forms(own).plain(), Forms(own).step(), Forms(own).vectors(), Forms(own).class_sets()]
                    };
                    settings.downcast_ref().into_iter().flat_map(forms).flatten().collect()
                })$(.$call($($argument),*))*),+]
            }

            pub(super) fn loaders() -> Vec<Loader> {
                vec![$($($(Loader::of::<$model>(),)+)?)+]
            }
        })+

        pub(crate) fn entries() -> Vec<Entry> {
            [$($(#[$cfg])? $family::entries()),+].into_iter().flatten().collect()
        }

        pub(crate) fn loaders() -> Vec<Loader> {
            [$($(#[$cfg])? $family::loaders()),+].concat()
        }
    };
}

catalog! {
    mod ml_eval {
        DummyClassifier => { "Prior": PriorModel }, like("DummyClassifier"), baseline(),
            named("baseline", "The best constant for the metric. Any real model has to beat it.");
        DummyRegressor => { "Constant": ConstantModel }, like("DummyRegressor"), baseline(), also("baseline");
    }

    #[cfg(feature = "linear")]
    mod ml_linear {
        LinearRegression => { "Linear": LinearModel, "LinearVectors": VectorLinearModel }, like("LinearRegression"),
            named("linear", "Least squares, with standard errors.");
        Ridge, like("Ridge"), terms(), named("ridge", "Least squares with a penalty on large coefficients.");
        Lasso, like("Lasso"), terms(), named("lasso", "Least squares with a penalty that sets coefficients to zero.");
        ElasticNet, like("ElasticNet"), terms(),
            named("elastic-net", "Least squares with a mix of the lasso and ridge penalties.");
        HuberRegressor, like("HuberRegressor"), named("huber", "A linear model that outliers in the target pull little.");
        QuantileRegressor, like("QuantileRegressor"), named("quantile", "A linear model of the median or another quantile.");
        PoissonRegressor => { "Poisson": PoissonModel }, like("PoissonRegressor"),
            named("poisson", "A linear model of the logarithm of a mean count.");
        SgdClassifier => { "SgdClassifier": SgdClassifierModel }, like("SGDClassifier"), terms(), calibrated(),
            named("sgd", "A linear model for a choice of losses, by stochastic gradient descent; for classes, calibrated.");
        SgdRegressor, like("SGDRegressor"), terms(), also("sgd");
        LogisticRegression => { "Logistic": LogisticModel }, like("LogisticRegression"), terms(),
            named("logistic", "Logistic regression. With C=inf it has no penalty, and has standard errors.");
        RidgeCv => { "RidgeCv": RidgeCvModel, "RidgeCvVectors": RidgeCvModel<VectorLinearModel> }, like("RidgeCV");
        LassoCv => { "ElasticNetCv": ElasticNetCvModel }, like("LassoCV");
        ElasticNetCv, like("ElasticNetCV");
    }

    #[cfg(feature = "ensemble")]
    mod ml_ensemble {
        DecisionTreeClassifier => { "TreeClassifier": DecisionTreeModel<Classes> }, like("DecisionTreeClassifier"),
            rough(), named("tree", "One decision tree.");
        DecisionTreeRegressor => { "TreeRegressor": DecisionTreeModel<Numbers>, "TreeVectors": DecisionTreeModel<Vectors> },
            like("DecisionTreeRegressor"), also("tree");
        RandomForestClassifier => { "ForestClassifier": ForestModel<Classes> }, like("RandomForestClassifier"),
            rough(), named("forest", "A random forest.");
        RandomForestRegressor => { "ForestRegressor": ForestModel<Numbers>, "ForestVectors": ForestModel<Vectors> },
            like("RandomForestRegressor"), also("forest");
        ExtraTreesClassifier, like("ExtraTreesClassifier"), rough(),
            named("extra-trees", "A forest of trees with random thresholds.");
        ExtraTreesRegressor, like("ExtraTreesRegressor"), also("extra-trees");
        AdaBoostClassifier, like("AdaBoostClassifier"), calibrated(),
            named("adaboost", "AdaBoost of shallow trees; for classes, calibrated.");
        AdaBoostRegressor, like("AdaBoostRegressor"), also("adaboost");
        HistGradientBoostingClassifier => { "BoostingClassifier": BoostingClassifierModel },
            like("HistGradientBoostingClassifier"), named("boosting", "Histogram gradient boosting.");
        HistGradientBoostingRegressor => { "BoostingRegressor": BoostingRegressorModel },
            like("HistGradientBoostingRegressor"), also("boosting");
        HistGradientBoostingRanker, does(Rank),
            named("ranking-boosting", "LambdaMART: boosting whose scores order the rows of each group.");
        FencedForest => { "FencedForest": FencedForestModel }, does(Outliers),
            named("fenced-forest", "An isolation forest that also finds one gross cell, or a broken relation between columns.");
        IsolationForest => { "IsolationForest": IsolationForestModel }, like("IsolationForest"), does(Outliers),
            named("isolation-forest", "The rows that random splits isolate soonest.");
    }

    #[cfg(feature = "neural")]
    mod ml_neural {
        MlpClassifier => { "MlpClassifier": MlpClassifierModel },
            named("mlp", "A neural network with embeddings of numbers and categories.");
        MlpRegressor => { "MlpRegressor": MlpRegressorModel }, also("mlp");
    }

    #[cfg(feature = "svm")]
    mod ml_svm {
        Svc => { "Svc": SvcModel }, like("SVC"), calibrated(),
            named("svm", "A kernel support vector machine; for classes, calibrated. The model file holds training rows.");
        Svr => { "Svr": SvrModel }, like("SVR"), also("svm");
        LinearSvc => { "LinearSvc": LinearSvcModel }, like("LinearSVC"), terms(), calibrated(),
            named("linear-svm", "A linear support vector machine; for classes, calibrated.");
        LinearSvr => { "LinearSvr": LinearSvrModel }, like("LinearSVR"), terms(), also("linear-svm");
        OneClassSvm => { "OneClassSvm": OneClassSvmModel }, like("OneClassSVM"), does(Outliers),
            named("one-class-svm", "The rows outside a kernel boundary around most of them. The model file holds training rows."),
            on_tables("nu", |_, _| Some(Value::Number(0.05)), "makes about one row in twenty an outlier");
    }

    #[cfg(feature = "neighbors")]
    mod ml_neighbors {
        KNeighborsClassifier => { "NeighborsClassifier": NeighborsClassifierModel }, like("KNeighborsClassifier"),
            rough(), named("knn", "The k nearest neighbours. The model file holds the training rows.");
        KNeighborsRegressor => { "NeighborsRegressor": NeighborsRegressorModel, "NeighborsVectors": NeighborsVectorModel },
            like("KNeighborsRegressor"), also("knn");
        NearestCentroid => { "Centroid": NearestCentroidModel }, like("NearestCentroid"), calibrated(),
            named("centroid", "The class with the nearest mean, calibrated.");
        LocalOutlierFactor => { "Lof": LocalOutlierModel }, like("LocalOutlierFactor"), does(Outliers),
            named("lof", "The rows whose neighbourhood is sparser than their neighbours'. The model file holds the training rows.");
        RadiusNeighborsClassifier, like("RadiusNeighborsClassifier"), rough();
        RadiusNeighborsRegressor, like("RadiusNeighborsRegressor");
        NearestNeighbors => { "NeighborIndex": NeighborIndex }, like("NearestNeighbors"), describes(Reduce);
    }

    #[cfg(feature = "bayes")]
    mod ml_bayes {
        MixedNb => { "NaiveBayes": NaiveBayesModel }, rough(),
            named("naive-bayes", "Naive Bayes, normal for numbers and counted for categories.");
        LinearDiscriminantAnalysis => { "Discriminant": DiscriminantModel }, like("LinearDiscriminantAnalysis"),
            named("lda", "Linear discriminant analysis.");
        QuadraticDiscriminantAnalysis, like("QuadraticDiscriminantAnalysis"), rough(),
            named("qda", "Quadratic discriminant analysis.");
        GaussianNb, like("GaussianNB"), rough();
        CategoricalNb, like("CategoricalNB"), rough();
        MultinomialNb => { "CountBayes": CountModel }, like("MultinomialNB"), rough();
        BernoulliNb, like("BernoulliNB"), rough();
        LdaProjection => { "LdaProjection": LdaProjectionModel };
    }

    #[cfg(feature = "semi")]
    mod ml_semi {
        SelfTraining<::ml_linear::LogisticRegression>, like("SelfTrainingClassifier"), terms(),
            named("self-training", "Logistic regression that also learns from rows whose target is empty.");
        LabelSpreading => { "LabelGraph": LabelGraphModel }, like("LabelSpreading"),
            named("label-spreading", "Spreads labels through rows whose target is empty. The model file holds the training rows.");
        LabelPropagation, like("LabelPropagation"),
            named("label-propagation", "Like label-spreading, but given labels are never outvoted. The model file holds the training rows.");
    }

    #[cfg(feature = "cluster")]
    mod ml_cluster {
        KMeans => { "KMeans": KMeansModel }, like("KMeans"), does(Cluster), named("kmeans", "Clusters around their means.");
        GaussianMixture => { "Mixture": MixtureModel }, like("GaussianMixture"), does(Cluster),
            named("mixture", "A mixture of normal distributions."),
            on_tables("reg_covar", |_, _| Some(Value::Number(0.01)), "keeps components from collapsing onto rounded values");
        Dbscan => { "Dbscan": DbscanModel }, like("DBSCAN"), describes(Cluster),
            named("dbscan", "Dense regions of any shape, and noise."),
            on_tables(
                "min_samples",
                |own, rows| (own.get("eps")? == Value::None).then(|| Value::Integer((2.0 * (rows as f64).ln() - 5.0).max(5.0) as u64)),
                "grows with the rows, to pass over chance clumps"
            );
        Hdbscan => { "Hdbscan": HdbscanModel }, like("HDBSCAN"), describes(Cluster),
            named("hdbscan", "Regions of any shape and of different densities, and noise.");
        AgglomerativeClustering => { "Agglomerative": AgglomerativeModel }, like("AgglomerativeClustering"),
            describes(Cluster), named("agglomerative", "Merges the nearest clusters, again and again.");
    }

    #[cfg(feature = "reduce")]
    mod ml_reduce {
        Pca => { "Projection": ProjectionModel }, like("PCA"), named("pca", "The directions of most variance.");
        TruncatedSvd, like("TruncatedSVD"), terms(), uncentred(), named("truncated-svd", "Like pca, but without centring.");
        KernelPca => { "KernelPca": KernelPcaModel }, like("KernelPCA"),
            named("kernel-pca", "Like pca, through a kernel. The model file holds the training rows.");
        Tsne => { "Tsne": TsneModel }, like("TSNE"), describes(Reduce), named("tsne", "A picture that keeps neighbours together.");
        RbfSampler => { "Fourier": RbfSamplerModel };
    }

    mod ml_data {
        SimpleImputer => { "Imputer": ImputerModel };
        KnnImputer => { "KnnImputer": KnnImputerModel };
        OutlierClipper => { "Clipper": ClipperModel };
        StandardScaler => { "Scaler": ScalerModel };
        MinMaxScaler;
        RobustScaler;
        QuantileTransformer => { "Ranks": QuantileTransformerModel };
        PowerTransformer => { "Power": PowerModel };
        Normalizer => { "Normalizer": NormalizerModel };
        OneHotEncoder => { "OneHot": OneHotModel };
        OrdinalEncoder => { "Ordinal": OrdinalModel };
        TargetEncoder => { "TargetMeans": TargetEncoderModel };
        KBinsDiscretizer => { "Bins": BinsModel };
        PolynomialFeatures => { "Polynomial": PolynomialModel };
        LinearSplines => { "Splines": SplineModel };
        DateParts => { "DateParts": DatePartsModel };
        TfidfTransformer => { "Tfidf": TfidfModel };
        VarianceThreshold => { "Selection": SelectionModel };
        CorrelationThreshold;
        SelectKBest;
        DropDuplicates;
        Interactions => { "Interactions": InteractionsModel };
        ToSparse => { "Sparse": SparseModel };
    }
}
