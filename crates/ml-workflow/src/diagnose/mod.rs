//! Why a trained model is as good or bad as it is: the figures behind the report.

mod by_field;
mod complexity;
mod examples;
mod importance;

use ml_catalog::{AnyLearner, Node};
use ml_core::Result;
use ml_core::split::{Split, Splitter};
use ml_eval::internal::subsample;
use ml_eval::{
    BiasVariance, Difference, FitCurve, PartialDependence, VectorValues, bias_variance_with,
    learning_curve_with, paired_test, partial_dependence,
};
use ml_model::internal::Predicted;
use ml_model::{Assessment, ColumnImportances, Model};
use ml_table::Table;

pub use complexity::Complexity;
pub use examples::Example;

use crate::candidate::Candidate;
use crate::contest::{Contest, Validation, if_possible};
use crate::folds::Folds;

/// Each point of a curve costs this many fits.
const CURVE_FOLDS: usize = 3;
const BOOTSTRAP_FITS: usize = 8;
const DEPENDENCE_COLUMNS: usize = 4;
const DEPENDENCE_ROWS: f64 = 500.0;
const DEPENDENCE_POINTS: usize = 12;

/// A closer look at the winner of a training run. A part is `None` or empty where the rows are too few for it.
///
/// A blend has no one parameter of complexity, so it has neither that curve nor the parts of the error.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The out-of-fold predictions against the truth.
    pub assessment: Assessment,
    /// The winner's score less the baseline's, by the corrected paired test.
    pub against_baseline: Option<Difference>,
    /// The best candidate of another model, and the winner's score less its score.
    pub against_runner_up: Option<(usize, Difference)>,
    /// The metric against the number of training rows.
    pub learning_curve: Option<FitCurve>,
    /// The metric against the winner's main parameter of complexity.
    pub complexity: Option<Complexity>,
    /// The parts of the squared error of its numbers or probabilities.
    pub bias_variance: Option<BiasVariance>,
    /// The importance of each column, for a linear model too.
    pub importances: Option<ColumnImportances>,
    /// For the most important of the model's [columns](Model::fields), by index, how its outputs move.
    pub dependence: Vec<(usize, PartialDependence)>,
    /// The reasons of the saved model for a few training rows, from the lowest result to the highest.
    pub examples: Vec<Example>,
    /// The tenth, the median and the ninetieth percentile of the sizes of 90% intervals or sets on training rows.
    pub interval_sizes: Option<[f64; 3]>,
}

/// The winner, with the rows and rules by which it won.
pub(crate) struct Study<'a> {
    /// Its members, the heaviest first, and what fits them all.
    pub(crate) members: &'a [Candidate],
    pub(crate) learner: &'a AnyLearner,
    pub(crate) contest: Contest<'a>,
    /// The whole winner as fitted to some folds, each with the rows that it did not see. May be empty.
    pub(crate) fold_models: &'a [(Vec<usize>, Node)],
}

impl Study<'_> {
    /// `origin` gives the row of the `table` that a row of the contest is from.
    pub(crate) fn diagnose(
        &self,
        model: &Model,
        own: &Validation,
        runner_up: Option<(usize, &Validation)>,
        (table, origin): (&Table, &dyn Fn(usize) -> usize),
    ) -> Result<Diagnostics> {
        let Contest { data, folds, measure, .. } = self.contest;
        let baseline = Candidate::new(measure.baseline(data.target().form()));
        let baseline = self.contest.validate(&baseline)?;
        // Further repeats would show each row again.
        let repeats = folds.repeats.filter(|_| !folds.leave_one_out).unwrap_or(1);
        let once = own.fold_rows[..own.fold_rows.len() / repeats].concat();
        let outputs = VectorValues(own.predictions.0.rows(0, once.len()).into_owned());
        let (predicted, origin) = (Predicted::new(data, &once, outputs), |row| origin(once[row]));
        let assessment =
            Assessment::new(model, &predicted, measure.name, baseline.score, (table, &origin))?;

        let mut splits = folds.plain().split(data)?;
        splits.drain(..splits.len().saturating_sub(CURVE_FOLDS));
        let importances = model
            .importances()
            .cloned()
            .map_or_else(|| self.importances(model.schema()), |known| Ok(Some(known)))?;
        let only = self.members.first().filter(|_| self.members.len() == 1);
        Ok(Diagnostics {
            assessment,
            against_baseline: paired_test(&baseline, own).ok(),
            against_runner_up: runner_up
                .and_then(|(index, other)| Some((index, paired_test(other, own).ok()?))),
            learning_curve: self.learning_curve(&splits)?,
            complexity: only.map(|own| self.complexity(own, &splits)).transpose()?.flatten(),
            bias_variance: only
                .map(|_| if_possible(self.bias_variance(&splits[splits.len() - 1])))
                .transpose()?
                .flatten(),
            examples: if_possible(examples::of(model, table))?.unwrap_or_default(),
            interval_sizes: if_possible(examples::interval_sizes(model, table))?,
            dependence: if_possible(self.dependence(model, importances.as_ref()))?
                .unwrap_or_default(),
            importances,
        })
    }

    fn learning_curve(&self, splits: &Vec<Split>) -> Result<Option<FitCurve>> {
        const SHARES: [f64; 5] = [0.0625, 0.125, 0.25, 0.5, 1.0];
        const FEWEST_ROWS: f64 = 15.0;
        let Contest { data, measure, context, .. } = self.contest;
        let enough = |share: &f64| share * splits[0].train.len() as f64 >= FEWEST_ROWS;
        for first in SHARES.iter().position(enough).unwrap_or(SHARES.len())..SHARES.len() - 1 {
            let curve =
                learning_curve_with(self.learner, data, splits, measure, &SHARES[first..], context);
            if let Some(curve) = if_possible(curve)? {
                return Ok(Some(curve));
            }
        }
        Ok(None)
    }

    fn bias_variance(&self, split: &Split) -> Result<BiasVariance> {
        let Contest { data, folds: Folds { seed, .. }, context, .. } = self.contest;
        context.report("bias and variance", 0, 1)?;
        let (train, test) = (&data.select(&split.train)?, &data.select(&split.test)?);
        bias_variance_with::<VectorValues, _>(
            self.learner,
            train,
            test,
            BOOTSTRAP_FITS,
            seed,
            context,
        )
    }

    fn dependence(
        &self,
        model: &Model,
        importances: Option<&ColumnImportances>,
    ) -> Result<Vec<(usize, PartialDependence)>> {
        let values = importances.map(|importances| &importances.values[..]).unwrap_or_default();
        let mut columns: Vec<usize> = (0..values.len())
            .filter(|&column| values[column] > 0.0 && model.fields()[column].kind().is_some())
            .collect();
        columns.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let Contest { data, folds, .. } = self.contest;
        let rows = subsample(data, (DEPENDENCE_ROWS / data.nrows() as f64).min(1.0), folds.seed)?;
        let predictor = by_field::ByField::new(model.node(), model.schema(), &rows);
        let rows = predictor.rows()?;
        let of_column = |column| {
            Ok((
                column,
                partial_dependence::<VectorValues>(&predictor, &rows, column, DEPENDENCE_POINTS)?,
            ))
        };
        columns.into_iter().take(DEPENDENCE_COLUMNS).map(of_column).collect()
    }
}
