//! Each place in the portfolio tried by itself, for `cargo xtask portfolio`.

use ml_core::nalgebra::DMatrix;
use ml_core::split::Splitter;
use ml_core::{Context, Error, Learner, Result, Target};
use ml_eval::{Prediction, Race, VectorValues};
use ml_model::internal::read_targets;
use ml_table::Table;

use super::candidates::listed;
use super::options::{Effort, Trainer};
use super::problem::Problem;
use super::standings::settle_rounds;

/// What one candidate predicted.
#[derive(Debug)]
pub struct Record {
    /// Its place in the portfolio.
    pub role: &'static str,
    /// The least effort at which it is tried.
    pub least: Effort,
    /// Whether the outputs are probabilities of classes.
    pub has_classes: bool,
    /// The target as columns, of the validation rows and of the test rows.
    pub truths: [DMatrix<f64>; 2],
    /// Out of fold; for the test rows after a fit to all; and for those by the mean of the fold models.
    pub outputs: [DMatrix<f64>; 3],
}

impl Trainer {
    /// Gives `keep` the record of each place that `is_wanted`, right after its fits.
    #[doc(hidden)]
    pub fn record(
        &self,
        [table, test]: [&Table; 2],
        mut is_wanted: impl FnMut(&str) -> bool,
        mut keep: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let (context, mut places) = (Context::new(), Vec::new());
        let problem = Problem::new(self, table, &context)?;
        let (data, schema) = (&problem.input.data, &problem.input.schema);
        let (rows, truth) = read_targets(&problem.targets, test, false)?;
        let (x, splits) = (schema.encode(&test.select(&rows)?)?.x, problem.folds.split(data)?);
        let x = ml_catalog::guard::Limits::apply(&problem.limits, x.view())?.unwrap_or(x);
        let validated: Vec<_> = splits.iter().flat_map(|split| split.test.clone()).collect();
        let truths = [data.target().select(&validated), truth]
            .map(|own| own.view().to_columns().unwrap_or_default());
        listed(&Self { axes: Vec::new(), ..self.clone() }, &problem, |place| {
            places.push((place.role, place.least));
            false
        })?;
        for (role, least) in places.into_iter().filter(|place| is_wanted(place.0)) {
            let candidates = listed(self, &problem, |place| place.role == role)?;
            let mut race = Race::<_, VectorValues>::new(candidates, data, &splits, &context)
                .keep_models(splits.len());
            race.run_until(1)?;
            race.runners_mut().iter_mut().try_for_each(settle_rounds)?;
            let race = race.finished()?;
            let runner = race.runners().first().ok_or(Error::Empty("candidate"))?;
            let (unseen, model) = (
                VectorValues::concat(&runner.predictions()?).0,
                runner.learner.learn(data, &context)?,
            );
            let by_fold =
                runner.models().map(|model| Ok(model.outputs(x.view())? / splits.len() as f64));
            let outputs = [
                unseen,
                model.outputs(x.view())?,
                by_fold.collect::<Result<Vec<_>>>()?.iter().sum(),
            ];
            keep(Record {
                role,
                least,
                has_classes: model.has_probabilities(),
                truths: truths.clone(),
                outputs,
            })?;
        }
        Ok(())
    }
}
