//! Losses that are worked out for all rows at once, before each round.

use ml_core::{Error, Result, check};

use super::part::Part;

/// Products and sums of greater derivatives could overflow.
const GREATEST_DERIVATIVE: f64 = 1e100;

/// What a loss of your own says about each of some rows.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Derivatives {
    pub(super) gradients: Vec<f64>,
    pub(super) hessians: Vec<f64>,
    pub(super) values: Vec<f64>,
}

impl Derivatives {
    /// The first and second derivatives by the score, without the rows' weights. A second derivative below 0 counts
    /// as 0. If all are 0, as those of a piecewise linear loss are, they count as 1.
    pub fn new(gradients: Vec<f64>, hessians: Vec<f64>) -> Self {
        Self { gradients, hessians, values: Vec::new() }
    }

    /// Adds the losses themselves. Without them, a fit records the change since its start, which it integrates from
    /// the gradients.
    pub fn values(self, values: Vec<f64>) -> Self {
        Self { values, ..self }
    }
}

pub(super) type LossFunction<'a> = dyn Fn(&[f64], &[f64]) -> Result<Derivatives> + Sync + 'a;

/// A loss at the current scores.
#[derive(Default)]
pub(super) struct Evaluation {
    pub by_row: Derivatives,
    scores: Vec<f64>,
}

pub(super) trait WholeLoss: Sync {
    /// Brings `state` to these scores.
    fn update(&self, part: &Part<'_>, scores: &[f64], state: &mut Evaluation) -> Result<()>;

    /// A factor on the weight that a row has in the mean loss.
    fn share(&self, _row: usize) -> f64 {
        1.0
    }
}

/// A user's loss, for a part whose first `n_training` rows are followed by any validation rows.
pub(super) struct Custom<'a> {
    pub function: &'a LossFunction<'a>,
    pub n_training: usize,
}

impl Custom<'_> {
    fn call(&self, targets: &[f64], scores: &[f64]) -> Result<Derivatives> {
        let found = (self.function)(targets, scores)?;
        check::count(
            "gradients from the loss, one for each row",
            targets.len(),
            found.gradients.len(),
        )?;
        check::count(
            "second derivatives from the loss, one for each row",
            targets.len(),
            found.hessians.len(),
        )?;
        if !found.values.is_empty() {
            check::count(
                "values from the loss, one for each row",
                targets.len(),
                found.values.len(),
            )?;
        }
        Ok(found)
    }

    /// The constant that is best on top of the `offsets`, by bisection; or 0 if there is none.
    pub(super) fn start(&self, part: &Part<'_>, offsets: Option<&[f64]>) -> Result<f64> {
        let slope = |constant: f64| -> Result<f64> {
            let scores = Vec::from_iter(
                (0..self.n_training).map(|row| constant + offsets.map_or(0.0, |own| own[row])),
            );
            let gradients = self.call(&part.targets[..self.n_training], &scores)?.gradients;
            let present =
                gradients.iter().enumerate().filter(|(row, _)| part.weights.count(*row) > 0);
            Ok(present.map(|(row, gradient)| part.weights.weight(row) * gradient).sum())
        };
        let first = slope(0.0)?;
        let (mut near, mut far) = (0.0, -first.signum());
        loop {
            match slope(far)? * first.signum() {
                further if first == 0.0 || !further.is_finite() || far.abs() > 1e18 => {
                    return Ok(0.0);
                }
                further if further > 0.0 => (near, far) = (far, 2.0 * far),
                _ => break,
            }
        }
        for _ in 0..40 {
            let middle = near.midpoint(far);
            *(if slope(middle)? * first.signum() > 0.0 { &mut near } else { &mut far }) = middle;
        }
        Ok(far)
    }
}

impl WholeLoss for Custom<'_> {
    fn update(&self, part: &Part<'_>, scores: &[f64], state: &mut Evaluation) -> Result<()> {
        let mut all = Derivatives::default();
        for rows in [0..self.n_training, self.n_training..scores.len()]
            .into_iter()
            .filter(|rows| !rows.is_empty())
        {
            let found = self.call(&part.targets[rows.clone()], &scores[rows])?;
            let lists = [
                ("gradient", &found.gradients),
                ("second derivative", &found.hessians),
                ("loss", &found.values),
            ];
            for (what, list) in lists {
                if let Some(row) =
                    list.iter().position(|own| own.is_nan() || own.abs() > GREATEST_DERIVATIVE)
                {
                    return Err(Error::Row {
                        what,
                        row,
                        value: list[row],
                        expected: "a finite number",
                    });
                }
            }
            all.gradients.extend(found.gradients);
            all.hessians.extend(found.hessians.iter().map(|hessian| hessian.max(0.0)));
            all.values.extend(found.values);
        }
        if all.hessians.iter().all(|&hessian| hessian == 0.0) {
            all.hessians.fill(1.0);
        }
        if all.values.len() != scores.len() {
            // The trapezoid rule, which is exact for a parabola.
            let (before, then) = (&state.by_row, &state.scores);
            let integral = |row: usize| {
                before.values[row]
                    + before.gradients[row].midpoint(all.gradients[row]) * (scores[row] - then[row])
            };
            all.values = (0..scores.len())
                .map(|row| if then.is_empty() { 0.0 } else { integral(row) })
                .collect();
        }
        *state = Evaluation { by_row: all, scores: scores.to_vec() };
        Ok(())
    }
}
