//! Robust regression with Huber's loss and a fitted scale.

use ml_core::statistics::{Moments, quantile};
use ml_core::{Abilities, Context, Error, Learner, Numbers, Regressor, Result, Samples, check};

use crate::LinearModel;
use crate::inference::Uncertainty;
use crate::reweighted::{Approximation, Criterion, Reweighted};

ml_core::settings! {
    /// Regression that outlying targets barely move: minimises Σ wᵢ σ (1 + H(rᵢ / σ)) + α ‖β‖² over the
    /// coefficients and the scale σ (Huber, 1981; Owen, 2007).
    ///
    /// rᵢ is the residual, and H(z) is z² up to |z| = ε and 2 ε |z| − ε² beyond.
    ///
    /// ```
    /// use ml_linear::{HuberRegressor, prelude::*};
    ///
    /// let x = DMatrix::from_fn(8, 1, |row, _| row as f64);
    /// let model = HuberRegressor::new().fit(&x, &[0.1, 0.9, 2.1, 2.9, 4.1, 500.0, 5.9, 7.1])?;
    /// assert!((model.coefficients()[0] - 1.0).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct HuberRegressor {
        /// The residual, in units of the fitted scale, beyond which a row counts as an outlier; at
        /// least 1. Lower it if outliers are many, and raise it to come closer to least squares.
        epsilon: f64 = 1.35,
        /// The strength of the penalty on squared coefficients. Raise it if columns are many or
        /// alike.
        ///
        /// By default it is 0.0001 over the target's standard deviation; scikit-learn's plain
        /// 0.0001 shrinks a target in large units.
        alpha: Option<f64> = None,
        /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0, or the
        /// columns already include a constant.
        fit_intercept: bool = true,
        /// The solver stops when the mean squared step in the predictions, in units of the scale,
        /// is below this. Raise it for a quicker, rougher fit.
        tol: f64 = 1e-12,
        /// The most iterations of the solver. Raise it if the fit warns that it did not converge.
        max_iter: usize = 1000,
    }
}

impl HuberRegressor {
    /// The scale σ that suits the residuals of `model` on `data`. A row is an outlier if its residual is above
    /// `epsilon` times that.
    pub fn scale(&self, model: &LinearModel, data: &Samples<'_, Numbers>) -> Result<f64> {
        let (targets, epsilon) = (data.target().values().to_vec(), self.epsilon);
        let weights = (0..data.nrows()).map(|row| data.weight(row)).collect();
        let profile = Profile { targets, weights, epsilon, spread: 0.0, floor: 0.0 };
        Ok(profile.scale(&model.values(data.x())?))
    }
}

impl Learner for HuberRegressor {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        let Self { epsilon, fit_intercept, tol, max_iter, .. } = *self;
        if !(1.0..f64::INFINITY).contains(&epsilon) {
            return Err(Error::parameter("epsilon", epsilon, "a finite number of at least 1"));
        }
        self.alpha.map_or(Ok(()), |alpha| check::non_negative("alpha", alpha))?;
        data.check("HuberRegressor", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        let y = data.target().values();
        let weights: Vec<f64> = (0..y.len()).map(|row| data.weight(row)).collect();
        let median = |values: &mut dyn Iterator<Item = f64>| {
            quantile(&mut values.zip(weights.iter().copied()).collect::<Vec<_>>(), 0.5)
                .unwrap_or(0.0)
        };
        let offset = if fit_intercept { median(&mut y.iter().copied()) } else { 0.0 };
        let targets: Vec<f64> = y.iter().map(|y| y - offset).collect();
        let deviation = Moments::of_slice(y, data.weights()).deviation;
        let positive = |sizes: [f64; 2]| sizes.into_iter().find(|&size| size > 0.0).unwrap_or(1.0);
        let spread = positive([median(&mut targets.iter().map(|y| y.abs())), deviation]);
        let penalty = 2.0 * self.alpha.unwrap_or(1e-4 / positive([deviation, spread]));

        let criterion = Profile { targets, weights, epsilon, spread, floor: Profile::FIRST_FLOOR };
        let solver = Reweighted { penalty, fit_intercept, tol, max_iter };
        let (predictor, end) = solver.fit(&data, criterion, (offset, None), context)?;
        Ok(LinearModel::iterated(predictor, end, Uncertainty::NotDerived))
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().sparse(true).shift_invariant(self.fit_intercept)
    }
}

/// The loss at the best scale for the given scores.
struct Profile {
    targets: Vec<f64>,
    weights: Vec<f64>,
    epsilon: f64,
    /// A robust size of the targets.
    spread: f64,
    /// The share of the spread below which the scale does not fall, as it would if most rows fit exactly.
    /// The loss then has corners, which a fit finds far sooner if they sharpen by degrees.
    floor: f64,
}

impl Profile {
    const FIRST_FLOOR: f64 = 1e-2;
    const LAST_FLOOR: f64 = 1e-9;

    /// The size of each residual, with its weight.
    fn rows<'a>(&'a self, scores: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + 'a {
        let sizes = self.targets.iter().zip(scores).map(|(y, score)| (y - score).abs());
        sizes.zip(self.weights.iter().copied())
    }

    /// Solves Σ wᵢ min(rᵢ², ε² σ²) = σ² Σ wᵢ by Newton's method from above, where it is monotone and exact
    /// once the outliers are known.
    fn scale(&self, scores: &[f64]) -> f64 {
        const MOST_STEPS: usize = 100;
        let mut scale = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let (mut squares, mut room) = (0.0, 0.0);
            for (size, weight) in self.rows(scores) {
                let inside = size <= self.epsilon * scale;
                squares += if inside { weight * size * size } else { 0.0 };
                room += if inside { weight } else { weight * (1.0 - self.epsilon * self.epsilon) };
            }
            match (squares / room).sqrt() {
                lower if lower < scale => scale = lower,
                _ => break,
            }
        }
        scale.max(self.floor * self.spread)
    }
}

impl Criterion for Profile {
    fn value(&self, scores: &[f64]) -> f64 {
        let scale = self.scale(scores);
        let loss = |(size, weight): (f64, f64)| {
            let inner = (size / scale).min(self.epsilon);
            weight * (scale + inner * (2.0 * size - inner * scale))
        };
        self.rows(scores).map(loss).sum()
    }

    fn approximate(&self, scores: &[f64]) -> Approximation {
        let scale = self.scale(scores);
        let weight = |(size, weight): (f64, f64)| 2.0 * weight / scale.max(size / self.epsilon);
        let bend = self.epsilon * scale;
        let outliers = self.rows(scores).enumerate().filter(|(_, (size, _))| *size > bend);
        // Steps cannot be resolved below the rounding of the targets, however small the scale.
        let resolution = scale.max(1e-5 * self.spread);
        Approximation {
            weights: self.rows(scores).map(weight).collect(),
            targets: self.targets.clone(),
            size: self.weights.iter().sum::<f64>() * resolution * (resolution / scale),
            straight: outliers.map(|(row, (size, _))| (row, 1.0 - bend / size)).collect(),
            is_smoothed: self.floor > Self::LAST_FLOOR && scale == self.floor * self.spread,
        }
    }

    fn sharpen(&mut self) {
        self.floor = (self.floor / 16.0).max(Self::LAST_FLOOR);
    }
}
