//! softmax(a · scoreₖ + bₖ), with a and b fitted by maximum likelihood. For two classes this is Platt
//! scaling (Platt, 1999).

use ml_core::optimize::{Lbfgs, Optimizer};
use ml_core::scores::softmax;
use ml_core::statistics::Moments;
use ml_core::{Context, Result, check};

use super::map::{Evidence, Scored};

impl Evidence {
    /// The slope and the offsets.
    pub(super) fn platt(mut self) -> Result<(f64, Vec<f64>)> {
        let classes = self.totals.len();
        let unit = self.standardise();
        let total: f64 = self.rows.iter().map(|row| row.weight).sum();
        let priors: Vec<f64> = self.totals.iter().map(|weight| weight.ln()).collect();
        if unit == 0.0 || classes < 2 {
            return Ok((0.0, priors));
        }
        let cross_entropy = |point: &[f64], gradient: &mut [f64]| {
            let (mut value, mut shares) = (0.0, vec![0.0; classes]);
            gradient.fill(0.0);
            for Scored { scores, class, weight } in &self.rows {
                let logit = |k: usize| point[classes] * scores[k] + point[k];
                let possible = || (0..classes).filter(|&k| scores[k].is_finite());
                shares.fill(f64::NEG_INFINITY);
                possible().for_each(|k| shares[k] = logit(k));
                let (log_sum, share) = (softmax(&mut shares), weight / total);
                let doubt = 1.0 / (self.totals[*class] + 2.0);
                let others = (possible().count() - 1) as f64;
                for k in possible() {
                    let target = if k == *class { 1.0 - doubt } else { doubt / others };
                    value += share * target * (log_sum - logit(k));
                    gradient[k] += share * (shares[k] - target);
                    gradient[classes] += share * (shares[k] - target) * scores[k];
                }
            }
            value
        };
        let start = priors.iter().copied().chain([0.0]).collect();
        let solver = Lbfgs::new().tol(1e-10).gradient_scale(1.0);
        let mut offsets = solver.minimize(&cross_entropy, start, &Context::new())?.point;
        let slope = offsets.pop().unwrap_or(0.0) / unit;
        check::no_overflow([&slope])?;
        Ok(if slope > 0.0 { (slope, offsets) } else { (0.0, priors) })
    }

    /// Drops the rows that say nothing about the slope, measures scores from each row's best, and gives
    /// them unit spread. Returns the former spread, or 0 if rows do not differ.
    fn standardise(&mut self) -> f64 {
        let has_rival =
            |row: &Scored| row.scores.iter().filter(|score| score.is_finite()).count() > 1;
        self.rows
            .retain(|row| row.weight > 0.0 && row.scores[row.class].is_finite() && has_rival(row));
        for row in &mut self.rows {
            let best = row.scores.iter().copied().fold(f64::MIN, f64::max);
            row.scores.iter_mut().for_each(|score| *score -= best);
        }
        let spread = |class: usize| {
            let scores = self.rows.iter().map(|row| (row.scores[class], row.weight));
            Moments::of(scores.filter(|pair| pair.0.is_finite())).deviation
        };
        let unit = (0..self.totals.len()).map(spread).fold(0.0, f64::max);
        self.rows.iter_mut().flat_map(|row| &mut row.scores).for_each(|score| *score /= unit);
        unit
    }
}
