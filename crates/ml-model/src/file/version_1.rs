//! The migration from format 1, whose payload was one positional record.
//!
//! Each model in it has the bytes that version 1 of some kind of node has. So this reads nodes by the names of
//! their kinds, and writes out version 1 of each wrapper, and need not change when a kind does.

use ml_catalog::codec::{self, Reader};
use ml_catalog::{Node, Task};
use ml_core::{ColumnKind, Error, Model, Result, check};
use ml_table::Schema;
use serde::Serialize;

use crate::model::Contents;
use crate::record::Member;

/// What format 1 left to the code: the floor under a probability, and the norm of a text's TF-IDF.
const FLOOR: f64 = 2e-4;
const TEXT_NORM: f64 = 4.0;

/// The kinds of the steps, by their numbers.
const STEPS: [&str; 9] = [
    "DateParts",
    "TargetMeans",
    "Ranks",
    "Scaler",
    "OneHot",
    "Imputer",
    "Splines",
    "Projection",
    "Fourier",
];

pub(super) fn read(payload: &[u8]) -> Result<Contents> {
    Reader::new(payload).read_all(|saved| {
        let (task, schema, targets): (Task, Schema, _) = saved.read()?;
        let (costs, class_shares, prior_shift, importances) = saved.read()?;
        let members: Vec<Member> = saved.read()?;
        let by_member = list(saved, |saved| list(saved, |saved| predictor(saved, task, &schema)))?;
        let of_folds = |mut folds: Vec<Node>| match folds.len() {
            1 => Ok(folds.remove(0)),
            _ => node("FoldEnsemble", &folds),
        };
        let mut nodes = by_member.into_iter().map(of_folds).collect::<Result<Vec<_>>>()?;
        check::saved(nodes.len() == members.len(), "a member has no model")?;
        let weights: Vec<f64> = members.iter().map(|member| member.weight).collect();
        // The variants of the pooling have the bytes of an option.
        let node = match saved.read::<Option<(Vec<f64>, Vec<usize>)>>()? {
            None if nodes.len() == 1 => nodes.remove(0),
            pooling => node(
                "Blend",
                &(nodes, weights, pooling.map(|(sharpness, absent)| (sharpness, FLOOR, absent))),
            )?,
        };
        Ok(Contents {
            costs,
            class_shares,
            prior_shift,
            importances,
            members,
            ..Contents::new(task, schema, targets, node)
        })
    })
}

/// The node of this `kind` whose saved form is `fields`.
fn node(kind: &str, fields: &impl Serialize) -> Result<Node> {
    Reader::new(&codec::encode(fields)?).read_all(|saved| Node::read(kind, 1, saved))
}

fn list<T>(
    saved: &mut Reader<'_>,
    mut item: impl FnMut(&mut Reader<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..saved.read::<usize>()?).map(|_| item(saved)).collect()
}

fn optional<T>(
    saved: &mut Reader<'_>,
    item: impl FnOnce(&mut Reader<'_>) -> Result<T>,
) -> Result<Option<T>> {
    saved.read::<bool>()?.then(|| item(saved)).transpose()
}

fn predictor(saved: &mut Reader<'_>, task: Task, schema: &Schema) -> Result<Node> {
    let text = optional(saved, |saved| {
        let leading: Vec<ColumnKind> = schema.kinds().iter().take(saved.read()?).collect();
        let tfidf = Node::read("Tfidf", 1, saved)?;
        let summary = optional(saved, |saved| {
            let topics = optional(saved, |saved| Node::read("Projection", 1, saved))?;
            Ok((topics, optional(saved, |saved| Node::read("LinearVectors", 1, saved))?))
        })?;
        Ok((leading, tfidf, summary))
    })?;
    let steps = list(saved, |saved| {
        let kind = STEPS
            .get(saved.read::<usize>()?)
            .ok_or(Error::Damaged("a step is unknown".to_owned()))?;
        Node::read(kind, 1, saved)
    })?;
    check::saved(steps.len() <= STEPS.len() + 1, "there are too many steps")?;
    let mut steps = steps.into_iter();
    let steps = steps.next().map(|first| steps.try_fold(first, Node::then)).transpose()?;
    let mut models = list(saved, model)?;
    let mut model = match (saved.read::<bool>()?, models.first().map(Model::n_features)) {
        (false, _) if models.len() == 1 => models.remove(0),
        (true, Some(_)) if task == Task::Regress => node("PerOutput", &models)?,
        (true, Some(width)) => {
            let fitted: Vec<_> = models.into_iter().map(|member| (1_u32, member)).collect();
            node("PerLabel", &(width, fitted, None::<()>))?
        }
        _ => return Err(Error::Damaged("the wrong number of models".to_owned())),
    };
    if let Some(calibration) = saved.read::<Option<ml_eval::Calibration>>()? {
        let logarithms = node(
            "Blend",
            &(vec![model], vec![1.0], Some((vec![1.0], FLOOR, Vec::<usize>::new()))),
        )?;
        model = node("Calibrated", &(logarithms, calibration))?;
    }
    if let Some((ceiling, factor)) = saved.read::<Option<(f64, f64)>>()? {
        const LOGARITHM: u32 = 0;
        model = node("TransformedTarget", &(model, LOGARITHM, ceiling, factor))?;
    }
    let stages = match text {
        None => [None, steps],
        Some((leading, tfidf, None)) => {
            [Some(node("Text", &(leading, tfidf, TEXT_NORM, 0_u32, steps))?), None]
        }
        Some((leading, tfidf, Some(summary))) => {
            [Some(node("Text", &(leading, tfidf, TEXT_NORM, 1_u32, summary))?), steps]
        }
    };
    stages.into_iter().flatten().try_rfold(model, |model, step| step.then(model))
}

fn model(saved: &mut Reader<'_>) -> Result<Node> {
    let name: String = saved.read()?;
    let kind = match name.replace("ExtraTrees", "Forest").as_str() {
        "BaselineClassifier" => "Prior",
        "BaselineRegressor" => "Constant",
        "Ridge" | "Lasso" | "ElasticNet" | "Huber" | "Quantile" | "SgdRegressor" => "Linear",
        "RidgeVectors" => "LinearVectors",
        "TreeLabels" => "TreeVectors",
        "ForestLabels" => "ForestVectors",
        "AdaBoostClassifier" => "TreeClassifier",
        "AdaBoostRegressor" => "TreeRegressor",
        "SvmClassifier" => "Svc",
        "SvmRegressor" => "Svr",
        "LinearSvmClassifier" => "LinearSvc",
        "LinearSvmRegressor" => "LinearSvr",
        "KnnClassifier" => "NeighborsClassifier",
        "KnnRegressor" => "NeighborsRegressor",
        "KnnLabels" | "KnnVectors" => "NeighborsVectors",
        "Lda" | "Qda" => "Discriminant",
        "SelfTraining" => "Logistic",
        "LabelSpreading" | "LabelPropagation" => "LabelGraph",
        "Pca" | "TruncatedSvd" => "Projection",
        same => same,
    }
    .to_owned();
    let inner = |saved: &mut Reader<'_>| Node::read(&kind, 1, saved);
    let model = match name.as_str() {
        "AdaBoostClassifier" => {
            node(&name, &(list(saved, inner)?, saved.read::<(Vec<f64>, Vec<bool>)>()?))?
        }
        "AdaBoostRegressor" => node(&name, &(list(saved, inner)?, saved.read::<Vec<f64>>()?))?,
        "SelfTraining" => {
            node(&name, &(inner(saved)?, saved.read::<(Vec<Option<usize>>, usize)>()?))?
        }
        labels if labels.ends_with("Labels") => node("Indicators", &inner(saved)?)?,
        _ => inner(saved)?,
    };
    match name.as_str() {
        "SgdClassifier"
        | "AdaBoostClassifier"
        | "SvmClassifier"
        | "LinearSvmClassifier"
        | "Centroid" => node("Calibrated", &(model, saved.read::<ml_eval::Calibration>()?)),
        _ => Ok(model),
    }
}
