//! Users' own pipelines in the model file: fitted by hand, or given to the trainer.

use ml_catalog::guard::{Novelty, RoutedModel};
use ml_catalog::recoded::{Float32, RecodedModel, Recoding};
use ml_catalog::{Algorithm, AnyLearner, Form, Node, Outcome, OutcomeKind};
use ml_core::{ClassSets, Samples};
use ml_data::*;
use ml_ensemble::*;
use ml_eval::*;
use ml_linear::{LogisticRegression, Ridge};
use ml_svm::{LinearSvc, Svc};
use ml_workflow::prelude::*;
use ml_workflow::{IntoNode, MetricName, Model, Trainer};

use super::samples::{columns, queries};
use crate::penguins;

/// A model of every learner and step that has no name on the command line, and of every wrapper.
pub(super) fn models() -> Result<Vec<(String, Model)>> {
    let table = columns(&["amount", "good"], &[])?;
    let schema = Schema::of_columns(&table, &["x", "z"])?;
    let (numbers, classes) =
        (schema.regression(&table, "amount")?, schema.classification(&table, "good")?);
    let sets = ClassSets::new(DMatrix::from_fn(classes.nrows(), 2, |row, j| row % (j + 2) == 0))?;
    let rows = |form| -> Result<Samples<'static, Outcome>> {
        match form {
            Form::Numbers => Numbers::widen(&numbers),
            Form::Vectors => numbers.with_target(Outcome::Vectors(numbers.target().into())),
            Form::ClassSets => classes.with_target(Outcome::ClassSets(sets.clone())),
            _ => Classes::widen(&classes),
        }
    };
    let (tree, line, logistic) =
        (|| DecisionTreeClassifier::new().max_depth(2), Ridge::new, LogisticRegression::new);
    let costs = CostMatrix::new(dmatrix![0.0, 5.0; 1.0, 0.0])?;
    let by_column = ColumnTransformer::new([0], MinMaxScaler::new())
        .and([1], (RobustScaler::new(), Normalizer::new()));
    let wrappers = [
        AnyLearner::new((by_column, Rfe::new(line(), 1)).then(line())),
        AnyLearner::new(
            GridSearch::new(line(), KFold::new(2), R2)
                .over([0.1, 1.0], |own, alpha| own.alpha = alpha),
        ),
        AnyLearner::new(MinimumCost::new(tree(), costs)),
        AnyLearner::new(TunedThreshold::new(logistic(), F1::default())),
        AnyLearner::new(OneVsRestClassifier::new(logistic())),
        AnyLearner::new(OneVsOneClassifier::new(LinearSvc::new())),
        AnyLearner::new(ClassifierChain::new(logistic())),
        AnyLearner::new(MultiOutputClassifier::new(LinearSvc::new())),
        AnyLearner::new(MultiOutputRegressor::new(line())),
        AnyLearner::new(Voting::hard((tree(), logistic()))),
        AnyLearner::new(Voting::soft((tree(), logistic()))),
        AnyLearner::new(VotingRegressor::new(vec![line(), line()])),
        AnyLearner::new(Bagging::hard(tree()).n_estimators(2)),
        AnyLearner::new(BaggingClassifier::new(tree()).n_estimators(2)),
        AnyLearner::new(BaggingRegressor::new(line()).n_estimators(2).oob_score(true)),
        AnyLearner::new(StackingClassifier::new((tree(), logistic()), logistic())),
        AnyLearner::new(Stacking::on_scores(vec![logistic()], LinearSvc::new())),
        AnyLearner::new(StackingRegressor::new(vec![line()], line())),
    ];
    let unnamed =
        Algorithm::all().filter(|own| own.entry().name.is_none() && own.entry().places_new_rows);
    let unnamed = unnamed
        .flat_map(|own| own.learners().into_iter().map(move |learner| (own.name(), learner)));
    let fitted = |(number, (name, learner)): (usize, (&str, AnyLearner))| {
        // Every learner takes a few whole numbers of at least 0.
        let (data, steps) =
            (rows(learner.form())?, (SimpleImputer::new(), KBinsDiscretizer::new()));
        let pipeline = steps.then(learner).learn(&data, &Context::new());
        let pipeline = pipeline.unwrap_or_else(|error| panic!("{name} {number}: {error}"));
        Ok((format!("{name}-{number}"), Model::from_fitted(schema.clone(), pipeline)?))
    };
    let rounding = RecodedModel(vec![Float32(true), Float32(false)]);
    let recoding = RecodedModel(vec![Recoding::ZeroIsMissing, Recoding::Same]);
    let steps = Node::new(rounding).then(Node::new(recoding))?;
    let rounded = steps.then(tree().fit_dataset(&classes)?.into_node())?;
    let rounded = Model::from_fitted(schema.clone(), rounded).map(|own| ("float32".into(), own));
    let [familiar, novel] = [1.0, 99.0].map(|alpha| {
        SimpleImputer::new().then(line().alpha(alpha)).fit_dataset(&numbers).unwrap().into_node()
    });
    let routed = RoutedModel::new(familiar, novel, 0, Novelty::Above(0.0))?;
    let routed = Model::from_fitted(schema.clone(), routed).map(|own| ("routed".into(), own));
    let lookup = CellMap::Table { values: vec![(1.0, 2.0)], missing: 0.0, other: None };
    let maps = ColumnMapModel::new(2, vec![(1, CellMap::Bin(vec![0.0, 1.0])), (0, lookup)])?;
    let mapped = Node::new(maps).then(tree().fit_dataset(&classes)?.into_node())?;
    let mapped = Model::from_fitted(schema.clone(), mapped).map(|own| ("column-map".into(), own));
    let all = unnamed.chain(wrappers.map(|learner| ("wrapper", learner)));
    all.enumerate().map(fitted).chain([rounded, routed, mapped]).collect()
}

#[test]
fn a_pipeline_fitted_by_hand_predicts_the_same_from_its_file() -> Result<()> {
    let table = penguins();
    let schema = Schema::of_columns(&table, &["island", "bill_length_mm", "body_mass_g"])?;
    let data = schema.classification(&table, "species")?;
    let steps = (
        OneHotEncoder::new(),
        SimpleImputer::new(),
        StandardScaler::new(),
        SelectKBest::new().k(3),
    );
    let search = GridSearch::new(steps.then(Svc::new()), KFold::stratified(3), Accuracy)
        .over([0.1, 10.0], |own, c| own.learner.c = c);
    let fitted = search.fit_dataset(&data)?;
    let expected = fitted.predict(data.x())?;
    let model = Model::from_bytes(
        &Model::from_fitted(schema, fitted)?.with_target_names(&["species"])?.to_bytes()?,
    )?;

    let predictions = model.predict(&table)?;
    assert_eq!(predictions.labels()?, expected);
    assert!(predictions.probabilities().unwrap_err().to_string().contains("calibrate"));
    let evaluation = model.evaluate(&table)?;
    assert!(evaluation.metrics.iter().all(|metric| metric.0 != MetricName::LogLoss));
    assert_eq!(evaluation.assessment.metric, MetricName::Accuracy);
    Ok(())
}

#[test]
fn labels_keep_the_order_of_the_fitted_model_and_a_wrong_schema_is_refused() -> Result<()> {
    let table = columns(&[], &[])?;
    let schema = Schema::of_columns(&table, &["x"])?;
    let fitted = DecisionTreeClassifier::new().fit(&dmatrix![-1e9; 1e9], &[10, 9])?;
    let model = Model::from_fitted(schema, fitted.clone())?;
    assert_eq!(model.classes().unwrap(), ["9", "10"]);
    let far = Table::new(vec![Column::from_numbers("x", [-1e9, 1e9])])?;
    assert_eq!(model.predict(&far)?.labels()?, ["10", "9"]);
    assert!(Model::from_fitted(Schema::of_columns(&table, &["x", "z"])?, fitted).is_err());
    Ok(())
}

#[test]
fn coefficients_and_treatments_are_traced_through_any_steps() -> Result<()> {
    let x = DMatrix::from_fn(50, 3, |row, j| {
        (100.0 * (j + 1) as f64) * ((row * (j + 2)) as f64).sin() + 7.0
    });
    let y: Vec<f64> = x.row_iter().map(|row| 3.0 * row[0] - 2.0 * row[2] + 5.0).collect();
    let columns = ["a", "b", "c"].iter().zip(x.column_iter());
    let table = Table::new(
        columns.map(|(name, cells)| Column::from_numbers(name, cells.iter().copied())).collect(),
    )?;
    let steps = (
        StandardScaler::new(),
        ColumnTransformer::new([2, 0], MinMaxScaler::new()).drop_remainder(true),
    );
    let model = Model::from_fitted(
        Schema::infer(&table)?,
        steps.then(ml_linear::LinearRegression::new()).fit(&x, &y)?,
    )?;
    let [equation] = &model.equations()[..] else { panic!() };
    assert_eq!((&*equation.terms[0].0, &*equation.terms[1].0), ("c", "a"));
    let found = [equation.terms[0].1.value, equation.terms[1].1.value, equation.intercept.value];
    ml_testkit::assert_close(&found, &[-2.0, 3.0, 5.0], 1e-8);
    assert_eq!(model.treatments(), ["standardised", "not used", "standardised"]);
    Ok(())
}

#[test]
fn the_trainer_estimates_and_saves_a_pipeline_of_ones_own() -> Result<()> {
    let steps = || (SimpleImputer::new(), StandardScaler::new(), SelectKBest::new().k(4));
    let training = Trainer::new("species")
        .learner(steps().then(Svc::new()))
        .model("baseline")
        .train(&penguins())?;
    assert!(training.model.name() == "custom" && training.estimate.unwrap().value < 0.3);
    let model = Model::from_bytes(&training.model.to_bytes()?)?;
    assert_eq!(
        model.predict(&penguins())?.probabilities()?,
        training.model.predict(&penguins())?.probabilities()?
    );
    assert_eq!(model.trained().unwrap().estimate, Some(training.estimate.unwrap().value));

    // One that takes the features as they are gets them so, and a rule of decision is kept.
    let (table, own) =
        (columns(&["good"], &[])?, (OneHotEncoder::new(), steps()).then(LogisticRegression::new()));
    let cautious = MinimumCost::trusting(own, CostMatrix::new(dmatrix![0.0, 1e9; 1.0, 0.0])?);
    let training = Trainer::new("good").learner(cautious.clone()).train(&table)?;
    let schema = Schema::of_columns(&table, &["x", "z", "town"])?;
    let by_hand = Model::from_fitted(
        schema.clone(),
        cautious.fit_dataset(&schema.classification(&table, "good")?)?,
    )?;
    assert_eq!(training.metric, MetricName::Accuracy);
    assert_eq!(training.model.node().kind(), by_hand.node().kind());
    assert_eq!(
        training.model.predict(&queries())?.labels()?,
        by_hand.predict(&queries())?.labels()?
    );
    Ok(())
}

#[derive(serde::Serialize, serde::Deserialize)]
struct LastTarget(f64, usize);
struct Last;

impl Learner for Last {
    type Target = Numbers;
    type Model = LastTarget;

    fn learn(&self, data: &Samples<'_, Numbers>, _: &Context<'_>) -> Result<LastTarget> {
        Ok(LastTarget(data.target().values()[data.nrows() - 1], data.ncols()))
    }
}

impl ml_core::Model for LastTarget {
    fn n_features(&self) -> usize {
        self.1
    }
}

impl Regressor for LastTarget {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(vec![self.0; x.nrows()])
    }
}

ml_workflow::node!(LastTarget as "test/Last");

#[test]
fn a_learner_of_ones_own_is_registered_saved_and_loaded() -> Result<()> {
    let bytes = Trainer::new("body_mass_g").learner(Last).train(&penguins())?.model.to_bytes()?;
    assert!(Model::from_bytes(&bytes).unwrap_err().to_string().contains("registered"));
    ml_workflow::register::<LastTarget>()?;
    assert_eq!(Model::from_bytes(&bytes)?.predict(&penguins())?.numbers()?[0], 3775.0);
    assert_eq!(LastTarget(0.0, 1).into_node().kind(), "test/Last");
    Ok(())
}
