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

/// The weights of positive and negative rows at or above each distinct score, from the highest.
struct Curve(Vec<(f64, f64)>);

impl Curve {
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
        Ok(Self(points))
    }

    fn of_margins(truth: &Classes, Scores(scores): &Scores, rows: Rows<'_>) -> Result<Self> {
        check::count("classes for this metric", 2, truth.n_classes())?;
        check::count("score columns", 2, scores.ncols())?;
        Self::new(truth, 1, rows, |row| scores[(row, 1)] - scores[(row, 0)])
    }

    fn roc_area(&self) -> f64 {
        let (positives, negatives) = self.0[self.0.len() - 1];
        let strip = |step: &[(f64, f64)]| {
            (step[1].1 - step[0].1) / negatives * (step[0].0.midpoint(step[1].0) / positives)
        };
        self.0.windows(2).map(strip).sum::<f64>().min(1.0)
    }

    fn average_precision(&self) -> f64 {
        let gain =
            |step: &[(f64, f64)]| (step[1].0 - step[0].0) * (step[1].0 / (step[1].0 + step[1].1));
        self.0.windows(2).map(gain).sum::<f64>() / self.0[self.0.len() - 1].0
    }
}

metric!(RocAuc: Classes, Scores, Score, ranks_rows = true; |_, y, scores, rows| {
    Ok(Curve::of_margins(y, scores, rows)?.roc_area())
});
metric!(AveragePrecision: Classes, Scores, Score, ranks_rows = true; |_, y, scores, rows| {
    Ok(Curve::of_margins(y, scores, rows)?.average_precision())
});
metric!(RocAucOneVsRest: Classes, Probabilities, Score, ranks_rows = true; |_, y, p, rows| {
    check::count("probability columns", y.n_classes(), p.0.ncols())?;
    let has_rows = |class: &usize| rows.iter().any(|(row, _)| y.indices()[row] == *class);
    let area = |class| Ok(Curve::new(y, class, rows, |row| p.0[(row, class)])?.roc_area());
    let areas = (0..y.n_classes()).filter(has_rows).map(area).collect::<Result<Vec<_>>>()?;
    Ok(areas.iter().sum::<f64>() / areas.len() as f64)
});
