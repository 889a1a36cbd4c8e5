//! Fitting any learner of the catalog to arrays, and asking its model what the judge wants to know.

use ml_catalog::{AnyLearner, Form, Kind, Node, OutcomeKind};
use ml_cluster::{KMeans, KMeansModel, MixtureModel};
use ml_core::prelude::*;
use ml_core::settings::Settings;
use ml_core::split::Split;
use ml_core::{
    Classes, ColumnKind, Context, NoTarget, Numbers, OwnedFeatures, PartialClasses, Result,
    Samples, Structure,
};
use ml_data::StandardScaler;
use ml_eval::{Accuracy, GridSearch};
use ml_linear::{ElasticNetCvModel, LassoCv};
use ml_neighbors::{KNeighborsClassifier, NeighborIndex};
use ml_reduce::ProjectionModel;

use crate::arrays::Arrays;
use crate::data::Matrix;
use crate::jobs::Job;
use crate::judges::{Answer, NEIGHBORS};
use crate::stopwatch::Stopwatch;

/// Settings that give every contender the same start or the same folds, which no catalog value can.
const FIRST_ROWS: &str = "init=first";
const IN_TURN: &str = "cv=in-turn";

pub(crate) fn run(job: &Job, arrays: &Arrays, watch: &mut Stopwatch) -> crate::Result<Vec<f64>> {
    let (x, test) = (Matrix::new(arrays, "x"), Matrix::new(arrays, "test_x"));
    let (learner, takes_target) = learner(job, x.view())?;
    let fit = || fit(&learner, takes_target, x.view(), arrays);
    let ask = |model: &Node| answer(job.judge.asks, model, test.view());
    let output = match job.call {
        "fit" => ask(&watch.time(fit)?)?,
        "both" => watch.time(|| ask(&fit()?))?,
        "predict" => fit().and_then(|model| watch.time(|| ask(&model)))?,
        "rows" => {
            let model = fit()?;
            let rows: Vec<_> =
                (0..test.view().nrows()).map(|i| test.view().select_rows(&[i])).collect();
            let ask = |row: &OwnedFeatures| answer(job.judge.asks, &model, row.view());
            let outputs = watch.time(|| rows.iter().map(ask).collect::<Result<Vec<_>>>())?;
            return Ok(outputs.into_iter().flat_map(Output::into_cells).collect());
        }
        call => return Err(format!("there is no call {call}").into()),
    };
    Ok(output.into_cells())
}

/// The job's learner, and whether it may use a target.
fn learner(job: &Job, x: Features<'_>) -> crate::Result<(AnyLearner, bool)> {
    let mut algorithm = job.algorithm().ok_or("the learner is not in the catalog")?;
    for (name, value) in job.settings() {
        if ![FIRST_ROWS, IN_TURN].contains(&format!("{name}={value}").as_str()) {
            algorithm.set(name, &value)?;
        }
    }
    let learner = if job.learner.has(FIRST_ROWS) {
        let own: &KMeans = algorithm.downcast_ref().ok_or("only k-means has a start")?;
        let start = x.select_rows(&(0..own.n_clusters).collect::<Vec<_>>()).to_dense();
        AnyLearner::new(own.clone().init(start))
    } else if job.learner.has(IN_TURN) {
        let own: &LassoCv = algorithm.downcast_ref().ok_or("only the lasso has folds")?;
        AnyLearner::new(own.clone().splitter(folds_in_turn(x.nrows())))
    } else {
        algorithm.learners().swap_remove(0)
    };
    Ok((learner, algorithm.entry().task.is_none()))
}

fn fit(learner: &AnyLearner, takes_target: bool, x: Features<'_>, arrays: &Arrays) -> Result<Node> {
    if learner.form() == Form::PartialClasses {
        let y: Vec<_> = arrays.cells::<i32>("y").iter().map(|&y| (y >= 0).then_some(y)).collect();
        learn::<PartialClasses>(learner, &*Dataset::new(x, &y)?, arrays)
    } else if takes_target && arrays.has::<i32>("y") {
        learn::<Classes>(learner, &*Dataset::new(x, arrays.cells::<i32>("y"))?, arrays)
    } else if takes_target && arrays.has::<f64>("y") {
        learn::<Numbers>(learner, &*Dataset::new(x, arrays.cells::<f64>("y"))?, arrays)
    } else {
        learn(learner, &Samples::new(x, NoTarget)?, arrays)
    }
}

fn learn<T: OutcomeKind + Clone>(
    learner: &AnyLearner,
    data: &Samples<'_, T>,
    arrays: &Arrays,
) -> Result<Node> {
    let kind = |&levels: &i32| match levels {
        0 => ColumnKind::Number,
        _ => ColumnKind::Category { levels: levels as u32 },
    };
    let data = data.clone().with_kinds(arrays.cells("levels").iter().map(kind).collect())?;
    learner.clone().typed::<T>().learn(&data, &Context::new())
}

/// An answer as the library gives it, so that its conversion is not timed.
enum Output {
    Cells(Vec<f64>),
    Indices(Vec<usize>),
    Matrix(DMatrix<f64>),
    Transformed(OwnedFeatures),
}

impl Output {
    fn into_cells(self) -> Vec<f64> {
        match self {
            Self::Cells(cells) => cells,
            Self::Indices(indices) => indices.into_iter().map(|index| index as f64).collect(),
            Self::Matrix(matrix) => matrix.transpose().data.into(),
            Self::Transformed(x) => {
                let squares = |row| {
                    let mut sum = 0.0;
                    x.view().for_each_stored(row, |_, cell| sum += cell * cell);
                    sum
                };
                (0..x.view().nrows().min(10_000)).map(squares).collect()
            }
        }
    }
}

fn answer(asked: Answer, model: &Node, x: Features<'_>) -> Result<Output> {
    fn typed<K: Kind>(model: &Node) -> &K {
        model.downcast_ref().expect("the judge suits the learner")
    }
    let own_rows = || model.as_transductive().map(|model| model.training_structure());
    Ok(match asked {
        Answer::Classes => Output::Indices(model.class_indices(x)?),
        Answer::Probabilities => Output::Matrix(model.probabilities(x)?),
        Answer::Numbers => Output::Cells(model.values(x)?),
        Answer::Transformed => Output::Transformed(model.apply(x)?),
        Answer::Parameters => {
            let form = model.as_linear().expect("the judge suits the learner").linear_form();
            let by_rows = form.coefficients.transpose();
            Output::Cells(by_rows.iter().chain(&form.intercepts).map(|own| own.value).collect())
        }
        Answer::Clusters | Answer::Embedding | Answer::Unusualness => match own_rows() {
            Some(Structure::Clusters(labels)) => {
                Output::Cells(labels.iter().map(|own| own.map_or(-1.0, |own| own as f64)).collect())
            }
            Some(Structure::Components(points)) => Output::Matrix(points),
            Some(Structure::Outliers { scores, .. }) => Output::Cells(scores),
            _ => Output::Cells(model.unusualness(x)?),
        },
        Answer::Neighbors => {
            let found = typed::<NeighborIndex>(model).kneighbors(x, NEIGHBORS)?;
            Output::Indices(found.iter().flatten().map(|neighbor| neighbor.index).collect())
        }
        Answer::Centers => Output::Matrix(typed::<KMeansModel>(model).cluster_centers().clone()),
        Answer::Components => Output::Matrix(typed::<ProjectionModel>(model).components().clone()),
        Answer::Densities => Output::Cells(typed::<MixtureModel>(model).log_density(x)?),
        Answer::Errors => Output::Cells(typed::<ElasticNetCvModel>(model).mean_errors()),
        Answer::Own => Output::Cells(Vec::new()),
    })
}

/// Hands in the cross-validated accuracy of every candidate.
pub(crate) fn search(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (Matrix::new(arrays, "x"), arrays.cells::<i32>("y"));
    let pipeline = StandardScaler::new().then(KNeighborsClassifier::new());
    let search = GridSearch::new(pipeline, folds_in_turn(y.len()), Accuracy)
        .over(1..=30, |pipeline, k| pipeline.learner.n_neighbors = k);
    let model = watch.time(|| search.fit(x.view(), y))?;
    Ok(model.trials().iter().map(|trial| trial.score.clone().unwrap_or(0.0)).collect())
}

/// Five folds that take the rows in turn, which any contender can reproduce.
fn folds_in_turn(rows: usize) -> Vec<Split> {
    let split = |fold| {
        let (test, train) = (0..rows).partition(|row| row % 5 == fold);
        Split { train, test }
    };
    (0..5).map(split).collect()
}
