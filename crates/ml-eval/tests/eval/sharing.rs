//! Candidates that share their work must get the results that each gets alone.

use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::{Abilities, ClassWeight, Samples, Step, Target};
use ml_data::StandardScaler;
use ml_ensemble::{
    HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier,
    RandomForestRegressor,
};
use ml_eval::prelude::*;
use ml_eval::{BrierScore, MeanSquaredError, Metric, Numeric, Predicts, compare, cross_validate};
use ml_linear::{ElasticNet, Lasso, LogisticRegression, Ridge};
use ml_neighbors::{
    KNeighborsClassifier, KNeighborsRegressor, NeighborWeights, RadiusNeighborsRegressor,
};
use ml_testkit::Problem;
use ml_tree::{DecisionTreeClassifier, DecisionTreeRegressor};

fn assert_as_alone<L, M>(learners: &[L], data: &Samples<'_, L::Target>, metric: M, tolerance: f64)
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target, Prediction: Numeric>,
{
    let shared = compare(learners, data, KFold::new(3), &metric).unwrap();
    assert!(shared.iter().flatten().count() > 1);
    for (learner, shared) in learners.iter().zip(shared) {
        match (shared, cross_validate(learner, data, KFold::new(3), &metric)) {
            (Ok(shared), Ok(alone)) => {
                assert_eq!(shared.warnings, alone.warnings);
                let [shared, alone] = [shared, alone].map(|cv| cv.predictions.into_matrix());
                let gap = (&shared - &alone).amax();
                assert!(gap <= tolerance * alone.amax(), "{gap}");
            }
            (shared, alone) => assert_eq!(shared.err(), alone.err()),
        }
    }
}

fn problems() -> [Problem; 3] {
    let weights = (0..90).map(|row| [1.0, 0.0, 2.5, 0.3][row % 4]).collect();
    let weighted = Problem::new(2, 90, 4, 2).weighted(weights);
    [Problem::new(1, 120, 5, 3), weighted, Problem::new(3, 45, 60, 2)]
}

fn grid<A: Clone, B: Clone, L>(a: &[A], b: &[B], make: impl Fn(A, B) -> L) -> Vec<L> {
    let pairs = a.iter().flat_map(|a| b.iter().map(|b| (a.clone(), b.clone())));
    pairs.map(|(a, b)| make(a, b)).collect()
}

#[test]
fn neighbours_are_exactly_as_alone() {
    for problem in problems() {
        let counts = [3_usize, 0, 1, 20, 1000];
        let votes = grid(&counts, &[(1.0, true), (2.0, true), (2.0, false)], |k, (p, scales)| {
            let learner = KNeighborsClassifier::new().n_neighbors(k).p(p);
            StandardScaler::new().with_std(scales).then(learner)
        });
        assert_as_alone(&votes, &problem.classification(), BrierScore, 0.0);
        let means = grid(&counts, NeighborWeights::ALL, |k, weights| {
            KNeighborsRegressor::new().n_neighbors(k).weights(weights)
        });
        assert_as_alone(&means, &problem.regression(), MeanSquaredError, 0.0);
        let balls = [0.5, 2.0, -1.0].map(|radius| RadiusNeighborsRegressor::new().radius(radius));
        assert_as_alone(&balls, &problem.regression(), MeanSquaredError, 0.0);
    }
}

#[test]
fn trees_are_exactly_as_alone() {
    let (depths, bins) = ([1_usize, 0, 3], [4_usize, 255, 1]);
    for problem in problems().map(Problem::with_missing) {
        let (classes, numbers) = (problem.classification(), problem.regression());
        let trees = grid(&depths, &[ClassWeight::Uniform, ClassWeight::Balanced], |depth, w| {
            DecisionTreeClassifier::new().max_depth(depth).class_weight(w)
        });
        assert_as_alone(&trees, &classes, BrierScore, 0.0);
        let trees = depths.map(|depth| DecisionTreeRegressor::new().max_depth(depth));
        assert_as_alone(&trees, &numbers, MeanSquaredError, 0.0);
        macro_rules! binned {
            ($learner:expr, $data:expr, $metric:expr) => {
                let all = grid(&depths, &bins, |d, bins| $learner.max_depth(d).max_bins(bins));
                assert_as_alone(&all, $data, $metric, 0.0);
            };
        }
        binned!(RandomForestClassifier::new().n_estimators(3), &classes, BrierScore);
        binned!(RandomForestRegressor::new().n_estimators(3), &numbers, MeanSquaredError);
        binned!(HistGradientBoostingClassifier::new().max_iter(3), &classes, BrierScore);
        binned!(HistGradientBoostingRegressor::new().max_iter(3), &numbers, MeanSquaredError);
    }
}

#[test]
fn penalty_paths_end_where_single_fits_do() {
    let penalties = [0.01, 3.0, -1.0, 0.3, 0.1];
    for problem in problems() {
        let numbers = problem.regression();
        let ridges = grid(&penalties, &[true, false], |alpha, intercept| {
            Ridge::new().alpha(alpha).fit_intercept(intercept)
        });
        assert_as_alone(&ridges, &numbers, MeanSquaredError, 0.0);
        let lassos = penalties.map(|alpha| Lasso::new().alpha(alpha).tol(1e-11));
        assert_as_alone(&lassos, &numbers, MeanSquaredError, 1e-6);
        let nets = grid(&penalties, &[0.0, 0.5], |alpha, ratio| {
            ElasticNet::new().alpha(alpha).l1_ratio(ratio).tol(1e-11)
        });
        assert_as_alone(&nets, &numbers, MeanSquaredError, 1e-6);
        let logistic = grid(&penalties, &[0.0, 0.5], |c, ratio| {
            LogisticRegression::new().c(c).l1_ratio(ratio).tol(1e-13)
        });
        assert_as_alone(&logistic, &problem.classification(), BrierScore, 1e-6);
    }
}

#[test]
fn equal_steps_are_fitted_once_a_fold() {
    static FITS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone, PartialEq)]
    struct Counted(StandardScaler);
    impl Step for Counted {
        type Model = <StandardScaler as Step>::Model;

        fn learn<T: Target>(
            &self,
            data: &Samples<'_, T>,
            context: &Context,
        ) -> Result<Self::Model> {
            FITS.fetch_add(1, Ordering::Relaxed);
            self.0.learn(data, context)
        }

        fn abilities(&self, next: Abilities) -> Abilities {
            self.0.abilities(next)
        }
    }
    let pipeline = Counted(StandardScaler::new()).then(Ridge::new());
    let search = ml_eval::GridSearch::new(pipeline, KFold::new(3), MeanSquaredError)
        .over([0.1, 1.0, 10.0], |pipeline, alpha| pipeline.learner.alpha = alpha)
        .over([true, false], |pipeline, scales| pipeline.step.0.with_std = scales);
    search.learn(&problems()[0].regression(), &Context::new()).unwrap();
    // Two steps on three folds, and the winner on all rows.
    assert_eq!(FITS.load(Ordering::Relaxed), 2 * 3 + 1);
}
