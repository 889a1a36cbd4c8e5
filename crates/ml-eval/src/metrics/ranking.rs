//! Metrics of how scores order the rows. Rows with equal scores are taken together.

use ml_core::{Classes, Error, Result, check};

use super::{Probabilities, Rows, Scores, metric};

/// For two classes, the chance that a row of the second outscores a row of the first; ties count half.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct RocAuc;

/// The mean, over the classes that have rows, of the [`RocAuc`] of each against the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct RocAucOneVsRest;

/// For two classes, the precision for the second, averaged over the thresholds at which its rows are
/// found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct AveragePrecision;

/// How one class is told from the rest at every threshold of a score.
///
/// ```
/// use ml_eval::{ThresholdCurve, prelude::*};
///
/// let truth = Classes::new(vec![0, 1, 0, 1], 2)?;
/// let curve = ThresholdCurve::of_class(&truth, 1, &[0.1, 0.4, 0.5, 0.9], None)?;
/// assert_eq!(curve.roc(), [(0.0, 0.0), (0.0, 0.5), (0.5, 0.5), (0.5, 1.0), (1.0, 1.0)]);
/// assert_eq!((curve.roc_area(), curve.thresholds()[0]), (0.75, 0.9));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ThresholdCurve {
    /// The weights of positive and negative rows above all scores, and then at or above each threshold.
    reached: Vec<(f64, f64)>,
    thresholds: Vec<f64>,
}

impl ThresholdCurve {
    /// The curve of `class`, for which a row's score speaks the more the higher it is.
    pub fn of_class(
        truth: &Classes,
        class: usize,
        scores: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let rows = Rows::new(truth, &super::Values(scores.to_vec()), weights)?;
        Self::new(truth, class, rows, |row| scores[row])
    }

    /// The distinct scores, from the highest.
    pub fn thresholds(&self) -> &[f64] {
        &self.thresholds
    }

    /// The false and true positive rates: (0, 0), and then one pair for each threshold.
    pub fn roc(&self) -> Vec<(f64, f64)> {
        let (positives, negatives) = self.reached[self.thresholds.len()];
        self.reached.iter().map(|point| (point.1 / negatives, point.0 / positives)).collect()
    }

    /// The recall and precision at each threshold.
    pub fn precision_recall(&self) -> Vec<(f64, f64)> {
        let positives = self.reached[self.thresholds.len()].0;
        self.reached[1..]
            .iter()
            .map(|point| (point.0 / positives, point.0 / (point.0 + point.1)))
            .collect()
    }

    fn new(
        truth: &Classes,
        class: usize,
        rows: Rows<'_>,
        score: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let scored =
            |(row, weight): (usize, f64)| (score(row), truth.indices()[row] == class, weight);
        let mut scored: Vec<_> = rows.iter().map(scored).collect();
        if scored.iter().any(|row| row.0.is_nan()) {
            return Err(Error::Degenerate("a score is NaN".to_owned()));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut reached, mut points) = ((0.0, 0.0), vec![(0.0, 0.0)]);
        for tied in scored.chunk_by(|a, b| a.0 == b.0) {
            for &(_, positive, weight) in tied {
                *(if positive { &mut reached.0 } else { &mut reached.1 }) += weight;
            }
            points.push(reached);
        }
        if reached.0 == 0.0 || reached.1 == 0.0 {
            return Err(Error::Degenerate("a ranking metric needs rows of two classes".to_owned()));
        }
        let thresholds = scored.chunk_by(|a, b| a.0 == b.0).map(|tied| tied[0].0).collect();
        Ok(Self { reached: points, thresholds })
    }

    fn of_margins(truth: &Classes, Scores(scores): &Scores, rows: Rows<'_>) -> Result<Self> {
        check::count("classes for this metric", 2, truth.n_classes())?;
        check::count("score columns", 2, scores.ncols())?;
        Self::new(truth, 1, rows, |row| scores[(row, 1)] - scores[(row, 0)])
    }

    /// The area under the ROC curve.
    pub fn roc_area(&self) -> f64 {
        let (positives, negatives) = self.reached[self.reached.len() - 1];
        let strip = |step: &[(f64, f64)]| {
            (step[1].1 - step[0].1) / negatives * (step[0].0.midpoint(step[1].0) / positives)
        };
        self.reached.windows(2).map(strip).sum::<f64>().min(1.0)
    }

    /// The precision averaged over the recall.
    pub fn average_precision(&self) -> f64 {
        let gain =
            |step: &[(f64, f64)]| (step[1].0 - step[0].0) * (step[1].0 / (step[1].0 + step[1].1));
        self.reached.windows(2).map(gain).sum::<f64>() / self.reached[self.reached.len() - 1].0
    }
}

metric!(RocAuc: Classes, Scores, Score, ranks_rows = true; |_, y, scores, rows| {
    Ok(ThresholdCurve::of_margins(y, scores, rows)?.roc_area())
});
metric!(AveragePrecision: Classes, Scores, Score, ranks_rows = true; |_, y, scores, rows| {
    Ok(ThresholdCurve::of_margins(y, scores, rows)?.average_precision())
});
metric!(RocAucOneVsRest: Classes, Probabilities, Score, ranks_rows = true; |_, y, p, rows| {
    check::count("probability columns", y.n_classes(), p.0.ncols())?;
    let has_rows = |class: &usize| rows.iter().any(|(row, _)| y.indices()[row] == *class);
    let area = |class| Ok(ThresholdCurve::new(y, class, rows, |row| p.0[(row, class)])?.roc_area());
    let areas = (0..y.n_classes()).filter(has_rows).map(area).collect::<Result<Vec<_>>>()?;
    Ok(areas.iter().sum::<f64>() / areas.len() as f64)
});
