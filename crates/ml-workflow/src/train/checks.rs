//! Options that do not go together.

use ml_catalog::Task;
use ml_core::settings::Value;
use ml_core::{Result, check};
use ml_model::MetricName;
use ml_model::internal::leave_out;

use super::options::Trainer;

impl Trainer {
    /// Refuses the combinations in which an option would have no effect.
    pub(super) fn check_options(&self) -> Result<()> {
        let Self { columns, folds, .. } = self;
        if let Some([shortage, surplus]) = self.unit_costs {
            check::positive("the cost of a shortage", shortage)?;
            check::positive("the cost of a surplus", surplus)?;
            let quantiles =
                self.axes.iter().filter(|axis| Value::parse(&axis.0).is_word("quantile")).count();
            let has_other_aim = quantiles > 1
                || self.quantiles().is_none()
                || self.metric.is_some_and(|own| own != MetricName::Cost)
                || self.costs.is_some()
                || self.task.is_some_and(|own| own != Task::Regress);
            if has_other_aim {
                let others = "another task, metric, loss, quantile or table of costs";
                return leave_out(
                    others,
                    "with the costs of a shortage and a surplus, which settle them",
                );
            }
        }
        // The blend's calibration would undo them.
        if self.is_blended()
            && self
                .axis("class_weight")
                .is_some_and(|own| own.iter().any(|value| *value != Value::None))
        {
            let when = "unless a model is named; for the search, use --metric balanced_accuracy or --costs";
            return leave_out("class_weight", when);
        }
        let time = ("a time column", columns.time.is_some());
        let count = ("a number of folds", folds.count.is_some());
        let repeats = ("a number of repeats", folds.repeats.is_some());
        let stratify = ("a column to stratify by", self.stratify.is_some());
        let leave_one_out = ("leave-one-out", folds.leave_one_out);
        let threshold = ("tuning the threshold", self.tunes_threshold);
        let one_error = ("the one-standard-error rule", self.one_standard_error);
        let no_folds = ("a fit without cross-validation", self.skips_folds);
        let weight_kind = ("a kind of weight", columns.weight_kind.is_some());
        let needs = [
            (("a gap", folds.gap.is_some()), time),
            (threshold, ("a metric", self.metric.is_some())),
            (weight_kind, ("a weight column", columns.weight.is_some())),
        ];
        if let Some(((option, _), (needed, _))) = needs.iter().find(|(a, b)| a.1 && !b.1) {
            return leave_out(option, &format!("without {needed}"));
        }
        let clashes = [
            (leave_one_out, &[count, repeats, stratify, time][..]),
            (time, &[repeats, stratify]),
            (
                ("a named model", !self.is_automatic()),
                &[("allowing stored rows", self.may_store_rows)],
            ),
            (no_folds, &[count, repeats, leave_one_out, one_error, threshold]),
        ];
        for ((option, _), others) in clashes.iter().filter(|clash| clash.0.1) {
            if let Some((other, _)) = others.iter().find(|other| other.1) {
                return leave_out(other, &format!("with {option}"));
            }
        }
        Ok(())
    }
}
