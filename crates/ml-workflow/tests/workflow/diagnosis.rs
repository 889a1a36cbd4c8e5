//! The tools of `ml-eval` on real learners.

use ml_core::{Rule, random};
use ml_ensemble::{DecisionTreeRegressor, RandomForestClassifier};
use ml_eval::*;
use ml_linear::{LinearRegression, LogisticRegression, Ridge};
use ml_neighbors::{KNeighborsRegressor, NearestCentroid};
use ml_testkit::{Conformance, Problem, assert_close};
use ml_workflow::prelude::*;
use rand::RngExt;

fn wave(rows: usize) -> (DMatrix<f64>, Vec<f64>) {
    let mut generator = random::stream(0, 0);
    let x = DMatrix::from_fn(rows, 2, |_, _| generator.random_range(-3.0..3.0));
    let y = x
        .column(0)
        .iter()
        .map(|x: &f64| (2.0 * x).sin() + generator.random_range(-0.7..0.7))
        .collect();
    (x, y)
}

#[test]
fn wrappers_conform() {
    let logistic = LogisticRegression::new;
    Conformance::probabilistic_classifier(
        &Calibrated::new(NearestCentroid::new()).method(CalibrationMethod::Isotonic),
    )
    .assert();
    Conformance::probabilistic_classifier(&FoldEnsemble::new(logistic(), KFold::stratified(3)))
        .assert();
    Conformance::regressor(&FoldEnsemble::new(Ridge::new(), KFold::new(3))).assert();
    let grid = GridSearch::new(logistic(), KFold::stratified(3), LogLoss)
        .over([0.1, 0.3, 1.0], |l, c| l.c = c);
    Conformance::probabilistic_classifier(&grid.halving(2).one_standard_error()).assert();
    let parzen =
        RandomSearch::new(Ridge::new(), KFold::new(2), MeanSquaredError).n_iter(12).tree_parzen();
    Conformance::regressor(&parzen.log_uniform(0.1..=10.0, |l, a| l.alpha = a))
        .only(&[Rule::Deterministic, Rule::Saving])
        .assert();
}

#[test]
fn costs_and_a_tuned_threshold_find_the_same_cut() -> Result<()> {
    let problem = Problem::new(5, 6000, 2, 2);
    let (data, costs) = (problem.classification(), CostMatrix::new(dmatrix![0.0, 1.0; 5.0, 0.0])?);
    let (metric, logistic) = (ExpectedCost(costs.clone()), LogisticRegression::new());
    let plain = cross_validate(&logistic, &data, KFold::new(3), &metric)?.score;
    let by_costs = cross_validate(
        &MinimumCost::new(NearestCentroid::new(), costs.clone()),
        &data,
        KFold::new(3),
        &metric,
    )?
    .score;
    assert!(by_costs < 0.8 * plain, "{by_costs} against {plain}");
    let tuned = TunedThreshold::new(&logistic, &metric).learn(&data, &Context::new())?;
    assert_close(&[tuned.threshold()], &[-(5_f64.ln())], 0.25);
    let model = MinimumCost::trusting(&logistic, costs).learn(&data, &Context::new())?;
    let expected: Vec<_> = model
        .model()
        .predict_proba(&problem.x)?
        .column(1)
        .iter()
        .map(|&p| usize::from(p > 1.0 / 6.0))
        .collect();
    assert_eq!(ml_testkit::saved_and_loaded(&model).class_indices(data.x())?, expected);
    Ok(())
}

#[test]
fn the_lowest_out_of_fold_margins_find_flipped_labels() -> Result<()> {
    let mut generator = random::stream(0, 0);
    let side = |row: usize| [-1.5, 1.5][row % 2];
    let x = DMatrix::from_fn(600, 4, |row, j| {
        generator.random_range(-1.0..1.0) + if j == 0 { side(row) } else { 0.0 }
    });
    let is_flipped = |row: usize| row % 40 < 2;
    let data = Dataset::classification(
        &x,
        &(0..600).map(|row| (row % 2 == 1) != is_flipped(row)).collect::<Vec<_>>(),
    )?;
    let margins =
        Margins::out_of_fold(&RandomForestClassifier::new(), &data, KFold::stratified(5))?;
    assert!(margins.sorted()[..30].iter().filter(|row| is_flipped(row.0)).count() >= 27);
    assert!(margins.rows(MarginKind::LikelyMislabelled).len() >= 24);
    assert!(!margins.rows(MarginKind::Typical).into_iter().any(is_flipped));
    Ok(())
}

#[test]
fn curves_read_under_and_overfitting() -> Result<()> {
    let (x, y) = wave(600);
    let data = Dataset::regression(&x, &y)?;
    let trees = [1, 4, 30].map(|depth| DecisionTreeRegressor::new().max_depth(depth));
    let curve = complexity_curve(&trees, &data, KFold::new(5), MeanSquaredError)?;
    let readings = [0, 1, 2].map(|index| curve.complexity_reading(index).unwrap());
    assert_eq!(
        readings,
        [
            ComplexityReading::TooSimple,
            ComplexityReading::AboutRight,
            ComplexityReading::TooComplex
        ]
    );
    assert!(curve.points.is_sorted_by(|a, b| a.training > b.training));

    let (shares, folds) = ([0.25, 0.5, 1.0], KFold::new(5));
    let wide = learning_curve(
        &KNeighborsRegressor::new().n_neighbors(30),
        &data,
        folds,
        MeanSquaredError,
        &shares,
    )?;
    let straight =
        learning_curve(&LinearRegression::new(), &data, folds, MeanSquaredError, &shares)?;
    assert_eq!(
        [wide, straight].map(|curve| curve.data_reading().unwrap()),
        [DataReading::WouldHelp, DataReading::WouldNotHelp]
    );

    let (train, test) = (
        data.select(&(0..400).collect::<Vec<_>>())?,
        data.select(&(400..600).collect::<Vec<_>>())?,
    );
    let [stump, _, deep] =
        trees.map(|tree| bias_variance::<Values, _>(&tree, &train, &test, 30, 0).unwrap());
    assert!(
        stump.bias_and_noise > 1.5 * deep.bias_and_noise && deep.variance > 1.5 * stump.variance,
        "{stump:?} {deep:?}"
    );
    Ok(())
}

#[test]
fn partial_dependence_of_a_linear_model_has_its_slope() -> Result<()> {
    let problem = Problem::new(1, 200, 3, 2);
    let (data, model) =
        (problem.regression(), LinearRegression::new().fit(&problem.x, &problem.numbers)?);
    let curve = partial_dependence::<Values>(&model, &data, 1, 5)?;
    let slope = (curve.means[4] - curve.means[0]) / (curve.values[4] - curve.values[0]);
    assert_close(&[slope], &[model.coefficients()[1]], 1e-9);
    let importances = permutation_importance(&model, &data, MeanSquaredError, 50, 0)?;
    let expected =
        [0, 1, 2].map(|j| 2.0 * model.coefficients()[j].powi(2) * problem.x.column(j).variance());
    assert_close(&importances, &expected, 0.05);
    Ok(())
}

#[test]
fn halving_and_the_one_standard_error_rule_choose_as_they_should() -> Result<()> {
    let (x, y) = wave(1500);
    let grid = GridSearch::new(DecisionTreeRegressor::new(), KFold::new(5), MeanSquaredError)
        .over((1..=12).rev(), |tree, tens| tree.min_samples_leaf = 10 * tens);
    let (whole, halved) = (grid.fit(&x, &y)?, grid.clone().halving(3).fit(&x, &y)?);
    let work =
        |tuned: &SearchModel<_>| tuned.trials().iter().map(|trial| trial.nrows).sum::<usize>();
    assert!(halved.best().nrows == 1500 && 2 * work(&halved) < work(&whole));
    assert!(halved.best().score.clone().unwrap() < 1.05 * whole.best().score.clone().unwrap());
    assert!(grid.one_standard_error().fit(&x, &y)?.model().n_leaves() < whole.model().n_leaves());
    Ok(())
}

#[test]
fn the_parzen_search_gets_nearer_than_random_draws() -> Result<()> {
    let (x, y) = (DMatrix::from_element(4, 3, f64::NAN), [0.0; 4]);
    /// Predicts the distance of its two settings from (0.2, 0.7), so that the best settings have no error.
    #[derive(Clone)]
    struct Bowl([f64; 2]);
    impl Learner for Bowl {
        type Target = ml_core::Numbers;
        type Model = ConstantModel;
        fn learn(
            &self,
            data: &ml_core::Samples<Self::Target>,
            _: &Context,
        ) -> Result<ConstantModel> {
            DummyRegressor::new()
                .fit(data.x(), &vec![(self.0[0] - 0.2).hypot(self.0[1] - 0.7); data.nrows()])
        }
    }
    let mut totals = [0.0; 2];
    for seed in 0..20 {
        let search = RandomSearch::new(Bowl([0.0; 2]), KFold::new(2), MeanAbsoluteError)
            .n_iter(40)
            .seed(seed);
        let search =
            search.uniform(0.0..=1.0, |l, at| l.0[0] = at).uniform(0.0..=1.0, |l, at| l.0[1] = at);
        for (total, search) in totals.iter_mut().zip([search.clone(), search.tree_parzen()]) {
            *total += search.fit(&x, &y)?.best().score.clone().unwrap();
        }
    }
    assert!(totals[1] < 0.5 * totals[0], "{totals:?}");
    Ok(())
}

#[test]
fn the_paired_test_tells_a_real_gap_from_none() -> Result<()> {
    let (x, y) = wave(400);
    let data = Dataset::regression(&x, &y)?;
    let neighbours = [7, 8, 200].map(|k| KNeighborsRegressor::new().n_neighbors(k));
    let results = compare(&neighbours, &data, KFold::new(5).repeats(3), MeanSquaredError)?;
    let [first, alike, worse] = [0, 1, 2].map(|index| results[index].clone().unwrap());
    assert!(
        paired_test(&first, &alike)?.p_value > 0.05
            && paired_test(&first, &worse)?.interval.0 > 0.0
    );
    assert!(
        paired_test(
            &first,
            &cross_validate(&neighbours[0], &data, KFold::new(4), MeanSquaredError)?
        )
        .is_err()
    );
    Ok(())
}

#[test]
fn halving_names_the_cause_when_only_its_finalists_meet_it() {
    let grid = GridSearch::new(LogisticRegression::new(), KFold::stratified(3), LogLoss)
        .over([0.1, 0.3, 1.0], |l, c| l.c = c)
        .halving(2);
    let mut problem = ml_testkit::Problem::new(371_758_974, 120, 2, 3);
    problem.x[(5, 1)] = f64::NAN;
    let error = grid.fit(&problem.x, &problem.classes).unwrap_err();
    assert!(matches!(error, Error::MissingValue { column: 1, .. }), "{error}");
}
