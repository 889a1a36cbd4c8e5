//! LightGBM's text model: a header and each tree as lines of `key=value`, and then its parameters.

use std::collections::HashMap;
use std::str::FromStr;

use ml_catalog::recoded::{NEAR_ZERO, Recoding};
use ml_core::{Error, Result, check};
use ml_tree::engine::{Described, Question, Tree};
use serde_json::Value;

use super::booster::{Booster, MOST_CLASSES, MOST_COLUMNS, Sum, at, damaged, one_of, unsupported};

/// The lines of the header or of one tree.
struct Block<'a>(HashMap<&'a str, &'a str>);

impl<'a> Block<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.lines().map(|line| line.split_once('=').unwrap_or((line, ""))).collect())
    }

    /// Empty if the `key` is not there.
    fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let words = self.0.get(key).unwrap_or(&"").split(' ').filter(|word| !word.is_empty());
        words
            .map(|word| {
                word.parse()
                    .map_err(|_| damaged(format!("{key} holds something that is no such number")))
            })
            .collect()
    }

    fn number(&self, key: &str) -> Result<usize> {
        self.list(key)?.pop().ok_or_else(|| damaged(format!("{key} is missing")))
    }
}

pub(super) fn read(text: &str) -> Result<Booster> {
    let (trees, rest) =
        text.split_once("\nend of trees").ok_or_else(|| damaged("it ends before its trees do"))?;
    let mut blocks = trees.split("\nTree=").map(Block::new);
    let (header, blocks) = (blocks.next().unwrap_or(Block::new("")), Vec::from_iter(blocks));
    let (names, outputs) =
        (header.list::<String>("feature_names")?, header.number("num_tree_per_iteration")?);
    check::limit("the number of columns", names.len(), MOST_COLUMNS)?;
    check::limit("the number of classes", outputs, MOST_CLASSES)?;
    check::saved(
        names.len().checked_sub(1) == Some(header.number("max_feature_idx")?),
        "the names do not match the columns",
    )?;
    let sizes = header.list::<usize>("tree_sizes")?;
    check::saved(
        outputs > 0 && (sizes.is_empty() || sizes.len() == blocks.len()),
        "a tree is missing",
    )?;
    let (sum, mut factor) = objective(header.0.get("objective").unwrap_or(&"custom"))?;
    if header.0.contains_key("average_output") {
        factor /= (blocks.len() / outputs).max(1) as f64;
    }
    let has_names = names[0] != "Column_0";
    let mut booster = Booster::new("lightgbm", names, has_names, sum, vec![0.0; outputs]);
    for block in &blocks {
        let mut tree = tree(block, &mut booster)?;
        tree.scale(factor);
        booster.trees.push(tree);
    }
    // The names of categories come last, and without them a table's numbers would be taken for codes.
    check::saved(rest.contains("\nend of parameters"), "it ends before its parameters do")?;
    if let Some((_, lists)) = rest.split_once("\npandas_categorical") {
        let lists = serde_json::from_str::<Option<Vec<Vec<Value>>>>(lists.trim_start_matches(':'));
        let lists = lists
            .map_err(|error| damaged(format!("in its categories, {error}")))?
            .unwrap_or_default();
        let places = places(&lists, &header.list::<String>("feature_infos")?, rest)?;
        for (place, list) in places.into_iter().zip(lists) {
            let name = |own: Value| own.as_str().map_or_else(|| own.to_string(), str::to_owned);
            let column = booster
                .columns
                .get_mut(place)
                .ok_or_else(|| damaged("the ranges do not match the columns"))?;
            column.levels = Some(list.into_iter().map(name).collect());
        }
    }
    Ok(booster)
}

/// What the trees add up to, once they are multiplied by the factor.
fn objective(line: &str) -> Result<(Sum, f64)> {
    let mut words = line.split(' ');
    let sum = match words.next().unwrap_or_default() {
        _ if line.contains("sqrt") => return Err(unsupported("objective", line)),
        "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" | "lambdarank"
        | "rank_xendcg" => Sum::Number,
        "poisson" | "gamma" | "tweedie" => Sum::Logarithm,
        "binary" | "cross_entropy" => Sum::LogOdds,
        "multiclass" => Sum::Scores,
        other => return Err(unsupported("objective", other)),
    };
    let steepness =
        words.find_map(|word| word.strip_prefix("sigmoid:")).map_or(Ok(1.0), str::parse);
    Ok((sum, steepness.map_err(|_| damaged("the sigmoid's steepness is no number"))?))
}

fn tree(block: &Block<'_>, booster: &mut Booster) -> Result<Tree> {
    if block.list::<u8>("is_linear")?.contains(&1) {
        return Err(unsupported("option", "linear_tree"));
    }
    let (features, kinds) =
        (block.list::<usize>("split_feature")?, block.list::<u8>("decision_type")?);
    let [thresholds, values, counts, gains] =
        ["threshold", "leaf_value", "leaf_count", "split_gain"].map(|key| block.list::<f64>(key));
    let (thresholds, values, counts, gains) = (thresholds?, values?, counts?, gains?);
    let (lefts, rights) = (block.list::<i64>("left_child")?, block.list::<i64>("right_child")?);
    let (starts, words) =
        (block.list::<usize>("cat_boundaries")?, block.list::<u32>("cat_threshold")?);
    // Leaf k is node −k − 1.
    let root = if values.len() == 1 { -1 } else { 0 };
    let tree = Tree::described(root, booster.columns.len(), |node| {
        if node < 0 {
            return Ok(Described::Leaf(at(&values, !node)?, at(&counts, !node).unwrap_or(1.0)));
        }
        let (feature, kind, threshold) =
            (at(&features, node)?, at(&kinds, node)?, at(&thresholds, node)?);
        let (question, recoding) = match kind & 1 {
            0 => at_most(threshold, kind),
            _ => {
                let set = threshold as u32 as usize;
                let bits = words
                    .get(at(&starts, set)?..at(&starts, set + 1)?)
                    .ok_or_else(|| damaged("a set of categories is not there"))?;
                let codes =
                    (0..32 * bits.len()).filter(|code| bits[code / 32] >> (code % 32) & 1 == 1);
                (one_of(codes.map(|code| code as i64)), Recoding::Codes)
            }
        };
        booster.split(feature, recoding, at(&gains, node).unwrap_or(0.0))?;
        Ok(Described::Split(feature, question, [at(&lefts, node)?, at(&rights, node)?]))
    })?;
    check::saved(
        [tree.n_leaves(), values.len()] == [block.number("num_leaves")?; 2],
        "a tree lacks some of its leaves",
    )?;
    Ok(tree)
}

/// Bit 1 of the `kind` sends missing cells left. The two above it say what is missing: nothing, so that NaN counts as
/// 0; zeros and NaN; or NaN.
fn at_most(threshold: f64, kind: u8) -> (Question, Recoding) {
    let threshold = match threshold {
        own if (-NEAR_ZERO..0.0).contains(&own) => (-NEAR_ZERO).next_down(),
        own if (0.0..NEAR_ZERO).contains(&own) => NEAR_ZERO,
        own => own.clamp(f64::MIN, f64::MAX),
    };
    let missing = kind >> 2 & 3;
    let missing_left = if missing == 0 { threshold >= 0.0 } else { kind & 2 != 0 };
    (
        Question::AtMost { threshold, missing_left },
        if missing == 1 { Recoding::ZeroIsMissing } else { Recoding::Same },
    )
}

/// The column of each of pandas' `lists` of categories. The file gives just their order, and each column's `ranges`:
/// `[low:high]` if it was split as a number, as ordered categories are, its codes, or `none`.
fn places(lists: &[Vec<Value>], ranges: &[String], parameters: &str) -> Result<Vec<usize>> {
    let fits = |list: usize, column: usize| {
        let is_code = |word: &str| word.parse::<usize>().is_ok_and(|code| code < lists[list].len());
        let mut words = ranges[column].trim_matches(['[', ']']).split(':');
        ranges[column] == "none"
            || words.all(|word| is_code(word) || word == "-1" && !ranges[column].starts_with('['))
    };
    let declared =
        parameters.split_once("[categorical_feature: ").and_then(|own| own.1.split_once(']'));
    let declared: Vec<usize> =
        declared.map_or("", |own| own.0).split(',').filter_map(|own| own.parse().ok()).collect();
    let is_category =
        |column: &usize| declared.contains(column) || !ranges[*column].starts_with(['[', 'n']);
    let categories: Vec<_> = (0..ranges.len()).filter(is_category).collect();
    if categories.len() == lists.len()
        && categories.iter().enumerate().all(|(list, &column)| fits(list, column))
    {
        return Ok(categories);
    }
    // There is one way to place them if placing each as early as possible and as late as possible agree.
    let (mut rising, mut falling) = (0..ranges.len(), 0..ranges.len());
    let earliest: Option<Vec<_>> =
        (0..lists.len()).map(|list| rising.find(|&column| fits(list, column))).collect();
    let latest: Option<Vec<_>> =
        (0..lists.len()).rev().map(|list| falling.rfind(|&column| fits(list, column))).collect();
    earliest.filter(|own| latest.is_some_and(|latest| own.iter().eq(latest.iter().rev()))).ok_or_else(|| {
        Error::Unsupported(
            "the file does not tell which columns its lists of categories belong to; train with unordered pandas \
             categories for all columns of categories, or with numbers for all"
                .to_owned(),
        )
    })
}
