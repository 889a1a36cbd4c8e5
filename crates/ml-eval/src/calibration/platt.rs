//! softmax(a · scoreₖ + bₖ), with a and b fitted by maximum likelihood. For two classes this is Platt
//! scaling (Platt, 1999).

use ml_core::optimize::{Lbfgs, Optimizer};
use ml_core::scores::softmax;
use ml_core::statistics::{Moments, quantile};
use ml_core::{Result, check};

use super::map::{Evidence, Scored};

/// The log odds at which a probability rounds to 1.
const CERTAIN: f64 = 36.0;
const MOST_REFITS: usize = 16;

impl Evidence {
    /// The slope and the offsets.
    ///
    /// A row's loss grows with its score without bound, so one wild score would flatten the slope for all.
    /// Scores are therefore cut off, at a depth that is raised until it means certainty.
    pub(super) fn platt(mut self) -> Result<(f64, Vec<f64>)> {
        self.measure_from_best();
        let deepest = self.rows.iter().flat_map(depths).fold(0.0, f64::max);
        let lead = |row: &Scored| Some((depths(row).reduce(f64::min)?, row.weight));
        let mut leads: Vec<_> = self.rows.iter().filter_map(lead).collect();
        let mut depth = quantile(&mut leads, 0.5).map_or(deepest, |usual| 10.0 * usual);
        for _ in 0..MOST_REFITS {
            let (slope, offsets) = self.fit_down_to(depth)?;
            if depth >= deepest || slope * depth >= 0.9 * CERTAIN {
                return Ok((slope, offsets));
            }
            depth = CERTAIN / slope;
        }
        self.fit_down_to(deepest)
    }

    /// The fit in which no score lies more than `depth` below its row's best.
    fn fit_down_to(&self, depth: f64) -> Result<(f64, Vec<f64>)> {
        let classes = self.totals.len();
        let spread = |class: usize| {
            let rows = self.rows.iter().filter(|row| row.scores[class].is_finite());
            Moments::of(rows.map(|row| (row.scores[class].max(-depth), row.weight))).deviation
        };
        let unit = (0..classes).map(spread).fold(0.0, f64::max);
        let total: f64 = self.rows.iter().map(|row| row.weight).sum();
        let priors: Vec<f64> = self.totals.iter().map(|weight| weight.ln()).collect();
        if unit == 0.0 || classes < 2 {
            return Ok((0.0, priors));
        }
        let cross_entropy = |point: &[f64], gradient: &mut [f64]| {
            let (mut value, mut shares) = (0.0, vec![0.0; classes]);
            gradient.fill(0.0);
            for Scored { scores, class, weight } in &self.rows {
                let score = |k: usize| scores[k].max(-depth) / unit;
                let logit = |k: usize| point[classes] * score(k) + point[k];
                let possible = || (0..classes).filter(|&k| scores[k].is_finite());
                shares.fill(f64::NEG_INFINITY);
                possible().for_each(|k| shares[k] = logit(k));
                let (log_sum, share) = (softmax(&mut shares), weight / total);
                let doubt = 1.0 / (self.counts[*class] + 2.0);
                let others = (possible().count() - 1) as f64;
                for k in possible() {
                    let target = if k == *class { 1.0 - doubt } else { doubt / others };
                    value += share * target * (log_sum - logit(k));
                    gradient[k] += share * (shares[k] - target);
                    gradient[classes] += share * (shares[k] - target) * score(k);
                }
            }
            value
        };
        let start = priors.iter().copied().chain([0.0]).collect();
        let solver = Lbfgs::new().tol(1e-10).gradient_scale(1.0);
        let mut offsets = solver.minimize(&cross_entropy, start)?.point;
        let slope = offsets.pop().unwrap_or(0.0) / unit;
        check::no_overflow([&slope])?;
        Ok(if slope > 0.0 { (slope, offsets) } else { (0.0, priors) })
    }

    /// Drops the rows that say nothing about the slope, and measures scores from each row's best.
    fn measure_from_best(&mut self) {
        let has_rival =
            |row: &Scored| row.scores.iter().filter(|score| score.is_finite()).count() > 1;
        self.rows
            .retain(|row| row.weight > 0.0 && row.scores[row.class].is_finite() && has_rival(row));
        for row in &mut self.rows {
            let best = row.scores.iter().copied().fold(f64::MIN, f64::max);
            row.scores.iter_mut().for_each(|score| *score -= best);
        }
    }
}

/// How far each possible class that is not the best lies below it.
fn depths(row: &Scored) -> impl Iterator<Item = f64> {
    row.scores.iter().map(|score| -score).filter(|depth| depth.is_finite() && *depth > 0.0)
}
