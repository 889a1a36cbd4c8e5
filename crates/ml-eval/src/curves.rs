//! Under- and overfitting: the metric on training and validation rows, against complexity and against data.

use ml_core::parallel::try_map;
use ml_core::split::Splitter;
use ml_core::{Context, Error, Learner, Result, Samples, check};

use crate::cross_validation::{corrected_std_error, if_defined, mean_of_folds};
use crate::subsample::subsample;
use crate::{Direction, Metric, Predicts};

/// A change of less than this share of the validation score is not worth acting on.
const NEGLIGIBLE: f64 = 0.01;

/// The mean of the metric over the folds, at one setting or one size.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The mean number of training rows.
    pub nrows: f64,
    /// On the rows that were trained on.
    pub training: f64,
    /// On the rows that were left out.
    pub validation: f64,
    /// The standard error of `validation`, if there were two folds.
    pub std_error: Option<f64>,
    folds: Vec<Option<f64>>,
}

/// Training and validation scores along increasing complexity or increasing data.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FitCurve {
    /// One for each learner or share, in the order given.
    pub points: Vec<CurvePoint>,
    direction: Direction,
}

ml_core::choice! {
    /// Where a setting lies on a [`complexity_curve`].
    pub enum ComplexityReading {
        /// A more complex setting validates clearly better.
        TooSimple = "too simple",
        /// No other setting validates clearly better.
        AboutRight = "about right",
        /// A simpler setting validates clearly better.
        TooComplex = "too complex",
    }
}

ml_core::choice! {
    /// What the end of a [`learning_curve`] says.
    pub enum DataReading {
        /// Validation was still clearly improving.
        WouldHelp = "more data would help",
        /// It was not.
        WouldNotHelp = "more data would not help much",
    }
}

impl FitCurve {
    /// Whether `a` validates better than `b` by over 1%, and by over one standard error of their gap.
    fn clearly_better(&self, a: &CurvePoint, b: &CurvePoint) -> bool {
        let gaps: Vec<_> = a.folds.iter().zip(&b.folds).map(|(a, b)| Some((*a)? - (*b)?)).collect();
        let noise =
            corrected_std_error(&gaps, 0.0).unwrap_or(0.0).max(NEGLIGIBLE * b.validation.abs());
        self.direction.prefers(a.validation, b.validation)
            && (a.validation - b.validation).abs() > noise
    }

    /// How the point with this index compares with the best one, or `None` if there is no such point.
    pub fn complexity_reading(&self, index: usize) -> Option<ComplexityReading> {
        let own = self.points.get(index)?;
        let is_better = |a: usize, b: usize| {
            self.direction.prefers(self.points[a].validation, self.points[b].validation)
        };
        let best = (0..self.points.len())
            .fold(index, |best, next| if is_better(next, best) { next } else { best });
        Some(match self.clearly_better(&self.points[best], own) {
            false => ComplexityReading::AboutRight,
            true if best > index => ComplexityReading::TooSimple,
            true => ComplexityReading::TooComplex,
        })
    }

    /// Whether the last step in size still paid, or `None` if there are not two points.
    pub fn data_reading(&self) -> Option<DataReading> {
        let [before, last] = self.points.last_chunk()?;
        Some(if self.clearly_better(last, before) {
            DataReading::WouldHelp
        } else {
            DataReading::WouldNotHelp
        })
    }
}

/// The curve over `learners`, which are listed from the simplest to the most complex.
pub fn complexity_curve<L, M>(
    learners: &[L],
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
) -> Result<FitCurve>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    complexity_curve_with(learners, data, splitter, metric, &Context::new())
}

/// [`complexity_curve`] with progress reports and cancellation.
pub fn complexity_curve_with<L, M>(
    learners: &[L],
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
    context: &Context<'_>,
) -> Result<FitCurve>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    let settings: Vec<_> = learners.iter().map(|learner| (learner, 1.0)).collect();
    curve(&settings, data, splitter, &metric, context)
}

/// The curve over increasing `shares` of each training set, such as 1/8, 1/4, 1/2 and 1. The validation
/// rows stay the same.
///
/// ```
/// use ml_eval::{DataReading, DummyRegressor, MeanSquaredError, learning_curve, prelude::*};
///
/// let x = DMatrix::<f64>::zeros(400, 1);
/// let data = Dataset::regression(&x, &[1.0, 3.0].repeat(200))?;
/// let shares = [0.25, 0.5, 1.0];
/// let curve = learning_curve(&DummyRegressor::new(), &data, KFold::new(4), MeanSquaredError, &shares)?;
/// assert_eq!(curve.data_reading(), Some(DataReading::WouldNotHelp));
/// # Ok::<(), Error>(())
/// ```
pub fn learning_curve<L, M>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
    shares: &[f64],
) -> Result<FitCurve>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    learning_curve_with(learner, data, splitter, metric, shares, &Context::new())
}

/// [`learning_curve`] with progress reports and cancellation.
pub fn learning_curve_with<L, M>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
    shares: &[f64],
    context: &Context<'_>,
) -> Result<FitCurve>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    if !shares.is_sorted() {
        return Err(Error::parameter("the shares", format!("{shares:?}"), "in increasing order"));
    }
    let settings: Vec<_> = shares.iter().map(|&share| (learner, share)).collect();
    curve(&settings, data, splitter, &metric, context)
}

fn curve<L, M>(
    settings: &[(&L, f64)],
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: &M,
    context: &Context<'_>,
) -> Result<FitCurve>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    let splits = splitter.split(data)?;
    check::at_least("the number of splits", splits.len(), 1)?;
    let point = |(done, &(learner, share)): (usize, &(&L, f64))| {
        context.report("curve points", done, settings.len())?;
        let folds = try_map(splits.len(), |fold| {
            let train = subsample(&data.select(&splits[fold].train)?, share, fold as u64)?;
            let (model, test) =
                (learner.learn(&train, &context.quiet())?, data.select(&splits[fold].test)?);
            let on = |rows| {
                Ok::<_, Error>((if_defined(metric.of_model(&model, rows))?, rows.total_weight()))
            };
            Ok((train.nrows() as f64, on(&train)?, on(&test)?))
        })?;
        let scores: Vec<_> = folds.iter().map(|fold| fold.2.0).collect();
        Ok(CurvePoint {
            nrows: folds.iter().map(|fold| fold.0).sum::<f64>() / folds.len() as f64,
            training: mean_of_folds(folds.iter().map(|fold| fold.1))?,
            validation: mean_of_folds(folds.iter().map(|fold| fold.2))?,
            std_error: corrected_std_error(
                &scores,
                splits[0].test.len() as f64 / splits[0].train.len() as f64,
            ),
            folds: scores,
        })
    };
    Ok(FitCurve {
        points: settings.iter().enumerate().map(point).collect::<Result<_>>()?,
        direction: metric.direction(),
    })
}
