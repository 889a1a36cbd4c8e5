//! XGBoost's JSON model. Its counts are texts, and its other numbers `f32`.

use std::collections::HashMap;

use ml_catalog::recoded::Recoding;
use ml_core::{Error, Result, check};
use ml_tree::engine::{Described, Question, Tree};
use serde::Deserialize;
use serde_json::Value;

use super::booster::{Booster, MOST_CLASSES, MOST_COLUMNS, Sum, at, damaged, one_of, unsupported};

#[derive(Deserialize)]
struct File {
    learner: Learner,
}

#[derive(Deserialize)]
struct Learner {
    #[serde(default)]
    attributes: HashMap<String, String>,
    #[serde(default)]
    feature_names: Vec<String>,
    gradient_booster: Method,
    learner_model_param: HashMap<String, String>,
    objective: Objective,
}

#[derive(Deserialize)]
struct Objective {
    name: String,
}

/// `gbtree` has the model. `dart` has a `gbtree`, and a weight for each tree.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Method {
    name: String,
    model: Forest,
    gbtree: Option<Box<Method>>,
    weight_drop: Vec<f32>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Forest {
    cats: Categories,
    gbtree_model_param: HashMap<String, String>,
    /// The output of each tree.
    tree_info: Vec<usize>,
    trees: Vec<Nodes>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Categories {
    enc: Vec<Names>,
}

/// Bytes that the offsets cut into texts, or else numbers.
#[derive(Deserialize)]
struct Names {
    offsets: Option<Vec<usize>>,
    values: Vec<Value>,
}

#[derive(Deserialize)]
struct Nodes {
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<usize>,
    /// A split's threshold, or a leaf's value.
    split_conditions: Vec<Option<f32>>,
    /// Flags, which older releases write as booleans.
    default_left: Vec<Value>,
    sum_hessian: Vec<f64>,
    loss_changes: Vec<Option<f64>>,
    tree_param: HashMap<String, String>,
    #[serde(default)]
    categories: Vec<i64>,
    #[serde(default)]
    categories_nodes: Vec<i64>,
    #[serde(default)]
    categories_segments: Vec<usize>,
    #[serde(default)]
    categories_sizes: Vec<usize>,
    #[serde(default)]
    split_type: Vec<u8>,
}

fn count(parameters: &HashMap<String, String>, key: &str) -> Result<Option<usize>> {
    parameters
        .get(key)
        .map(|own| own.parse().map_err(|_| damaged(format!("{key} is no count"))))
        .transpose()
}

pub(super) fn read(text: &str) -> Result<Booster> {
    // Some releases write NaN, which JSON lacks, as the threshold of a split by categories.
    let text = text.replace("[NaN", "[null").replace(",NaN", ",null");
    let File { learner } = serde_json::from_str(&text)
        .map_err(|error| damaged(format!("as XGBoost's JSON, {error}")))?;
    let Learner {
        attributes,
        feature_names,
        gradient_booster: method,
        learner_model_param: shape,
        objective,
    } = learner;
    let forest = match (method.name.as_str(), method.gbtree) {
        ("gbtree", _) => method.model,
        ("dart", Some(inner)) => inner.model,
        (other, _) => return Err(unsupported("booster", other)),
    };
    let (sum, width) = (sum_of(&objective.name)?, count(&shape, "num_feature")?.unwrap_or(0));
    let outputs = count(&shape, "num_class")?.unwrap_or(0).max(1);
    check::limit("the number of columns", width, MOST_COLUMNS)?;
    check::limit("the number of classes", outputs, MOST_CLASSES)?;
    if count(&shape, "num_target")? > Some(1) {
        return Err(unsupported("option", "several targets"));
    }
    let has_names = !feature_names.is_empty();
    let names =
        if has_names { feature_names } else { (0..width).map(|j| format!("f{j}")).collect() };
    check::saved(names.len() == width, "the names do not match the columns")?;
    let mut booster =
        Booster::new("xgboost", names, has_names, sum, baseline(&shape, sum, outputs)?);
    for (column, names) in booster.columns.iter_mut().zip(&forest.cats.enc) {
        column.levels = names.levels(&column.name)?;
    }
    let n_trees = Some(forest.trees.len()).filter(|&own| own == forest.tree_info.len());
    check::saved(
        n_trees.is_some() && n_trees == count(&forest.gbtree_model_param, "num_trees")?,
        "a tree is missing",
    )?;
    let mut by_output = vec![Vec::new(); outputs];
    for (index, (nodes, &output)) in forest.trees.iter().zip(&forest.tree_info).enumerate() {
        let mut tree = nodes.tree(&mut booster)?;
        if !method.weight_drop.is_empty() {
            tree.scale(at(&method.weight_drop, index)?.into());
        }
        by_output.get_mut(output).ok_or_else(|| damaged("a tree's class is not there"))?.push(tree);
    }
    check::saved(by_output.is_sorted_by(|a, b| a.len() == b.len()), "a class lacks a tree")?;
    let mut kept = by_output[0].len();
    let per_round = count(&forest.gbtree_model_param, "num_parallel_tree")?.unwrap_or(1);
    let best = count(&attributes, "best_iteration")?
        .map(|last| last.saturating_add(1).saturating_mul(per_round));
    if let Some(best) = best.filter(|&best| best < kept) {
        // After early stopping, the scikit-learn classes predict with the best round, and `Booster` with all.
        booster.notes.push(match attributes.contains_key("scikit_learn") {
            true => format!(
                "the trees after the best round are left out, as in XGBoost's estimators: {}",
                outputs * (std::mem::replace(&mut kept, best) - best)
            ),
            false => "the trees after the best round are kept, as in XGBoost's Booster.predict"
                .to_owned(),
        });
    }
    booster.trees =
        (0..kept).flat_map(|turn| by_output.iter().map(move |own| own[turn].clone())).collect();
    Ok(booster)
}

fn sum_of(objective: &str) -> Result<Sum> {
    Ok(match objective.split_once(':').unwrap_or_default() {
        (
            "reg",
            "squarederror" | "linear" | "squaredlogerror" | "pseudohubererror" | "absoluteerror"
            | "quantileerror",
        )
        | ("rank", "ndcg" | "map" | "pairwise") => Sum::Number,
        ("count", "poisson") | ("reg", "gamma" | "tweedie") => Sum::Logarithm,
        ("binary" | "reg", "logistic") => Sum::LogOdds,
        ("multi", "softprob" | "softmax") => Sum::Scores,
        _ => return Err(unsupported("objective", objective)),
    })
}

/// `base_score` is a prediction, or a score for all classes or for each.
fn baseline(shape: &HashMap<String, String>, sum: Sum, outputs: usize) -> Result<Vec<f64>> {
    let start = |word: &str| {
        let own = f64::from(word.trim().parse::<f32>().ok()?);
        Some(match sum {
            Sum::Logarithm => own.ln(),
            Sum::LogOdds => (own / (1.0 - own)).ln(),
            Sum::Number | Sum::Scores => own,
        })
    };
    let starts = shape.get("base_score").and_then(|own| {
        own.trim_matches(['[', ']']).split(',').map(start).collect::<Option<Vec<_>>>()
    });
    let starts = starts
        .filter(|own| [1, outputs].contains(&own.len()))
        .ok_or_else(|| damaged("base_score does not fit the objective"))?;
    Ok(starts.into_iter().cycle().take(outputs).collect())
}

impl Names {
    fn levels(&self, column: &str) -> Result<Option<Vec<String>>> {
        let Some(offsets) = &self.offsets else {
            return Ok(Some(self.values.iter().map(Value::to_string).collect()));
        };
        // From pandas, the offsets count characters and the bytes are cut short, so such names cannot be trusted.
        let ascii = |own: &Value| {
            own.as_u64().filter(|&byte| byte < 128).map(|byte| char::from(byte as u8))
        };
        let text: String = self.values.iter().map(ascii).collect::<Option<_>>().ok_or_else(|| {
            Error::Unsupported(format!(
                "column {column:?} has categories outside ASCII, whose names XGBoost garbles; train with numbers or ASCII names for them"
            ))
        })?;
        let name = |ends: &[usize]| {
            text.get(ends[0]..ends[1])
                .map(str::to_owned)
                .ok_or_else(|| damaged("a category's name is not there"))
        };
        (offsets.len() > 1).then(|| offsets.windows(2).map(name).collect()).transpose()
    }
}

impl Nodes {
    fn tree(&self, booster: &mut Booster) -> Result<Tree> {
        if count(&self.tree_param, "size_leaf_vector")? > Some(1) {
            return Err(unsupported("option", "multi_output_tree"));
        }
        let sets: HashMap<_, _> = self.categories_nodes.iter().zip(0_usize..).collect();
        Tree::described(0, booster.columns.len(), |node| {
            let (left, right) = (at(&self.left_children, node)?, at(&self.right_children, node)?);
            let number = at(&self.split_conditions, node)?.unwrap_or(f32::NAN);
            if left == -1 {
                return Ok(Described::Leaf(number.into(), at(&self.sum_hessian, node)?));
            }
            let (feature, flag) = (at(&self.split_indices, node)?, at(&self.default_left, node)?);
            let (missing_left, gain) =
                (flag == 1 || flag == true, at(&self.loss_changes, node)?.unwrap_or(0.0));
            if at(&self.split_type, node).unwrap_or(0) == 0 {
                booster.split(feature, Recoding::Same, gain)?;
                return Ok(Described::Split(
                    feature,
                    Question::AtMost { threshold: last_below(number), missing_left },
                    [left, right],
                ));
            }
            let set = sets.get(&node).copied().unwrap_or(usize::MAX);
            let (start, len) =
                (at(&self.categories_segments, set)?, at(&self.categories_sizes, set)?);
            let codes = self
                .categories
                .get(start..)
                .and_then(|own| own.get(..len))
                .ok_or_else(|| damaged("a set of categories is not there"))?;
            booster.split(feature, Recoding::Codes, gain)?;
            // The listed categories go right.
            Ok(Described::Split(
                feature,
                one_of(codes.iter().copied().chain((!missing_left).then_some(-1))),
                [right, left],
            ))
        })
    }
}

/// The greatest `f64` that rounds to an `f32` below the `threshold`, as a cell must to go left.
fn last_below(threshold: f32) -> f64 {
    let middle = f64::from(threshold.next_down()).midpoint(threshold.into());
    (if (middle as f32) < threshold { middle } else { middle.next_down() })
        .clamp(f64::MIN, f64::MAX)
}
