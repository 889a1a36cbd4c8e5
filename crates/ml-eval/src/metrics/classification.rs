//! Metrics of predicted classes.

use ml_core::{Classes, Error, Result, check};

use super::confusion::for_each_pair;
use super::{Decisions, Rows, metric};

/// The share of rows whose class is right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Accuracy;

/// The mean recall of the classes that have rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct BalancedAccuracy;

/// How a measure of one class becomes one of all. A class's 0 / 0 counts as 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Average {
    /// The second of two classes, or else `Macro`.
    #[default]
    Auto,
    /// Only the class with this index.
    Class(usize),
    /// The plain mean over the classes that are true or predicted for some row.
    Macro,
    /// The mean weighted by each class's rows.
    Weighted,
    /// The measure of the summed counts.
    Micro,
}

/// The share of a class's predictions that are right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Precision(pub Average);

/// The share of a class's rows that are found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Recall(pub Average);

/// The harmonic mean of precision and recall.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct F1(pub Average);

/// The F-score in which recall matters this many times as much as precision.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FBeta(pub f64, pub Average);

/// The correlation of true and predicted classes, from −1 to 1. It is 0 if either is constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MatthewsCorrelation;

/// Cohen's kappa: the share of the agreement that chance leaves open which is attained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct CohenKappa;

#[derive(Clone, Copy, Default)]
struct Tally {
    right: f64,
    actual: f64,
    predicted: f64,
}

fn tallies(truth: &Classes, predicted: &Decisions, rows: Rows<'_>) -> Result<Vec<Tally>> {
    let mut tallies = vec![Tally::default(); truth.n_classes()];
    for_each_pair(truth, predicted, rows, |y, p, weight| {
        tallies[y].right += if y == p { weight } else { 0.0 };
        tallies[y].actual += weight;
        tallies[p].predicted += weight;
    })?;
    Ok(tallies)
}

impl Average {
    /// The average of each class's right predictions over its `base`.
    fn of(self, tallies: &[Tally], base: impl Fn(&Tally) -> f64 + Copy) -> Result<f64> {
        let share = |tally: &Tally| if base(tally) > 0.0 { tally.right / base(tally) } else { 0.0 };
        let mean = |weight: fn(&Tally) -> f64| {
            let sum: f64 = tallies.iter().map(|tally| weight(tally) * share(tally)).sum();
            sum / tallies.iter().map(weight).sum::<f64>()
        };
        Ok(match self {
            Self::Auto if tallies.len() == 2 => share(&tallies[1]),
            Self::Class(class) => share(tallies.get(class).ok_or_else(|| {
                Error::parameter("the class", class, format!("below {}", tallies.len()))
            })?),
            Self::Auto | Self::Macro => {
                mean(|tally| f64::from(tally.actual + tally.predicted > 0.0))
            }
            Self::Weighted => mean(|tally| tally.actual),
            Self::Micro => {
                tallies.iter().map(|tally| tally.right).sum::<f64>()
                    / tallies.iter().map(base).sum::<f64>()
            }
        })
    }
}

metric!(Accuracy: Classes, Decisions, Score; |_, y, p, rows| {
    Average::Micro.of(&tallies(y, p, rows)?, |tally| tally.actual)
});
metric!(BalancedAccuracy: Classes, Decisions, Score; |_, y, p, rows| {
    let mut tallies = tallies(y, p, rows)?;
    tallies.retain(|tally| tally.actual > 0.0);
    Average::Macro.of(&tallies, |tally| tally.actual)
});
metric!(Precision: Classes, Decisions, Score; |Precision(average), y, p, rows| {
    average.of(&tallies(y, p, rows)?, |tally| tally.predicted)
});
metric!(Recall: Classes, Decisions, Score; |Recall(average), y, p, rows| {
    average.of(&tallies(y, p, rows)?, |tally| tally.actual)
});
metric!(F1: Classes, Decisions, Score; |F1(average), y, p, rows| {
    average.of(&tallies(y, p, rows)?, |tally| tally.actual.midpoint(tally.predicted))
});
metric!(FBeta: Classes, Decisions, Score; |FBeta(beta, average), y, p, rows| {
    check::positive("beta", *beta)?;
    let of_precision = 1.0 / (1.0 + beta * beta);
    average.of(&tallies(y, p, rows)?, |t| of_precision * t.predicted + (1.0 - of_precision) * t.actual)
});

/// The share of rows that are right, and the chances that two rows agree in (true, predicted), (true, true)
/// and (predicted, predicted) class.
fn agreements(tallies: &[Tally]) -> [f64; 4] {
    let sum = |term: &dyn Fn(&Tally) -> f64| tallies.iter().map(term).sum::<f64>();
    let (actual, predicted) = (sum(&|t| t.actual), sum(&|t| t.predicted));
    [
        sum(&|t| t.right) / actual,
        sum(&|t| t.actual / actual * (t.predicted / predicted)),
        sum(&|t| (t.actual / actual).powi(2)),
        sum(&|t| (t.predicted / predicted).powi(2)),
    ]
}

metric!(MatthewsCorrelation: Classes, Decisions, Score; |_, y, p, rows| {
    let [right, chance, of_truth, of_predictions] = agreements(&tallies(y, p, rows)?);
    let spread = (1.0 - of_truth) * (1.0 - of_predictions);
    Ok(if spread > 0.0 { (right - chance) / spread.sqrt() } else { 0.0 })
});
metric!(CohenKappa: Classes, Decisions, Score; |_, y, p, rows| {
    let [right, chance, ..] = agreements(&tallies(y, p, rows)?);
    if chance == 1.0 {
        return Err(Error::Degenerate("kappa is undefined if only one class occurs".to_owned()));
    }
    Ok((right - chance) / (1.0 - chance))
});
