//! Small classifiers whose behaviour is known in advance.

use ml_core::{Classes, Model, Samples, Warning, scores};
use ml_eval::prelude::*;
use ml_eval::*;
use ml_testkit::Conformance;

/// Learns nothing: its margin is one column of the features. A negative column number fails.
#[derive(Clone)]
pub(crate) struct ColumnAsMargin(pub(crate) i32);

impl Learner for ColumnAsMargin {
    type Target = Classes;
    type Model = Self;

    fn learn(&self, data: &Samples<Classes>, _: &Context) -> Result<Self> {
        data.x().check_finite()?;
        ml_core::check::non_negative("the column", self.0.into())?;
        Ok(self.clone())
    }
}

impl Model for ColumnAsMargin {
    fn n_features(&self) -> usize {
        self.0 as usize + 1
    }

    fn warnings(&self) -> Vec<Warning> {
        vec![Warning::Note(format!("column {}", self.0))]
    }
}

impl Classifier for ColumnAsMargin {
    fn n_classes(&self) -> usize {
        2
    }

    fn scores(&self, x: Features) -> Result<DMatrix<f64>> {
        x.check_finite()?;
        Ok(scores::from_margins(x.to_dense().column(self.0 as usize).as_slice()))
    }
}

#[test]
fn no_constant_beats_the_dummy_for_its_metric() -> Result<()> {
    fn check(
        dummy: DummyRegressor,
        metric: impl Metric<Target = Numbers, Prediction = Values>,
    ) -> Result<()> {
        let y: Vec<f64> = (0..101).map(|row| (3.0 * f64::from(row * row).sin()).exp()).collect();
        let (x, weights) = (DMatrix::<f64>::zeros(101, 1), [1.0, 4.0, 2.0].repeat(34));
        let data = Dataset::regression(&x, &y)?.weights(&weights[..101])?;
        let loss = |said: f64| {
            metric.measure(data.target(), &Values(vec![said; 101]), Some(&weights[..101]))
        };
        let own = loss(dummy.fit_dataset(&data)?.predict(&x)?[0])?;
        for (a, b) in y.iter().flat_map(|a| y.iter().map(move |b| (a, b))) {
            assert!(own <= loss(a.midpoint(*b))? + 1e-12, "{dummy:?}");
        }
        Conformance::regressor(&dummy).assert();
        Ok(())
    }
    let of = |strategy| DummyRegressor::new().strategy(strategy);
    check(of(DummyStrategy::Mean), MeanSquaredError)?;
    check(of(DummyStrategy::Median), MeanAbsoluteError)?;
    check(of(DummyStrategy::Quantile).quantile(0.05), PinballLoss(0.05))?;
    check(of(DummyStrategy::RelativeMedian), MeanAbsolutePercentageError)?;
    check(of(DummyStrategy::ShortestHalf), MedianAbsoluteError)
}
