//! Numbers and names as the pages word them, for other displays that should agree with those.

use ml_model::internal::amount;
pub use ml_model::internal::{number, percent};
use ml_model::{Coverage, Drift, Evaluation, MetricName, Model, Slice, Task};

/// A total weight, which is mostly a whole number of rows.
pub fn count(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value) }
}

/// A [`number`], or nothing.
pub fn maybe_number(value: Option<f64>) -> String {
    value.map(number).unwrap_or_default()
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    const MOST_SHOWN: usize = 8;
    let more =
        names.len().checked_sub(MOST_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    names[..names.len().min(MOST_SHOWN)].join(", ") + &more.unwrap_or_default()
}

/// A metric's name as it stands in a sentence.
pub fn spoken(metric: &str) -> String {
    match metric {
        "rmse" | "mse" | "mae" | "mape" | "f1" | "roc_auc" | "map" | "mrr" => {
            metric.to_uppercase().replace('_', " ")
        }
        _ if metric.starts_with("ndcg") => metric.to_uppercase(),
        "brier" => "Brier score".to_owned(),
        "r2" => "R²".to_owned(),
        _ => metric.replace('_', " "),
    }
}

/// The class that a model predicts above or below its threshold, if it has one.
pub fn threshold_in_words(model: &Model) -> Option<String> {
    let (threshold, target) = (model.threshold()?, model.targets().first()?);
    let (positive, second) = (target.positive()?, target.classes()?.get(1)?);
    let threshold = if positive == second { threshold } else { 1.0 - threshold };
    Some(format!("{positive} where its probability is above {}", number(threshold)))
}

/// How often intervals or sets held the truth, as a sentence.
pub fn coverage_in_words(
    model: &Model,
    Coverage { level, covered, mean_size, .. }: Coverage,
) -> String {
    let (level, covered, size) =
        (amount(100.0 * level), amount(100.0 * covered), number(mean_size));
    match model.task() {
        Task::Classify => format!(
            "The {level}% sets hold the true class in {covered}% of the rows, with {size} classes on average."
        ),
        _ => format!(
            "The {level}% intervals hold the truth in {covered}% of the rows, and are {size} wide on average."
        ),
    }
}

/// What training expected of the model, beside its `result`.
pub fn expectation_in_words(model: &Model, result: &Evaluation) -> Option<String> {
    let (trained, metric) = (model.trained()?, result.assessment.metric);
    let estimate = trained.estimate.filter(|_| trained.metric.as_deref() == Some(metric.name()))?;
    let value = result.metrics.iter().find(|own| own.0 == metric)?.1;
    let range = trained
        .interval
        .map(|(low, high)| format!(" (95% interval: {} to {})", number(low), number(high)));
    let (metric, range) = (spoken(metric.name()), range.unwrap_or_default());
    Some(format!(
        "The {metric} here is {}, and training expected {}{range}.",
        number(value),
        number(estimate)
    ))
}

/// A slice's `metric` with its standard error.
pub fn slice_metric(slice: &Slice, metric: MetricName) -> String {
    let of = |all: &[(MetricName, f64)]| all.iter().find(|own| own.0 == metric).map(|own| own.1);
    let error = of(&slice.std_errors).map(|own| format!(" ± {}", amount(own)));
    of(&slice.metrics).map(|own| number(own) + &error.unwrap_or_default()).unwrap_or_default()
}

/// The few metrics to show for slices, the main one first.
pub fn slice_metrics(result: &Evaluation) -> Vec<MetricName> {
    let main = result.assessment.metric;
    let others = [MetricName::Accuracy, MetricName::RocAuc, MetricName::Mae, MetricName::R2];
    let applies =
        |name: &MetricName| *name != main && result.metrics.iter().any(|own| own.0 == *name);
    [main].into_iter().chain(others.into_iter().filter(applies)).collect()
}

/// How many columns have drifted, as a sentence.
pub fn drift_in_words(Drift { columns, nrows, .. }: &Drift) -> String {
    let drifted = || columns.iter().filter(|own| own.drifted);
    let share = percent(drifted().map(|own| own.importance).sum());
    let (count, all) = (drifted().count(), columns.len());
    let verbs = match count {
        0 => return format!("In these {nrows} rows, no column differs clearly from training."),
        1 => "differs from training. It has",
        _ => "differ from training. They have",
    };
    format!("{count} of {all} columns {verbs} {share} of the model's importance.")
}

/// What a model of numbers aims at, if its errors have costs.
pub fn unit_costs_in_words(model: &Model) -> Option<String> {
    let [shortage, surplus] = model.unit_costs()?;
    let share = percent(shortage / (shortage + surplus));
    Some(format!(
        "a unit too few costs {shortage} and a unit too many {surplus}, so it predicts enough in {share} of cases"
    ))
}
