//! The preprocessing that a learner needs, chosen by the abilities that it declares.

use ml_core::{
    Abilities, Context, Features, OwnedFeatures, Result, Samples, ScaleInvariance, Step, Target,
    Transformer, check,
};
use ml_data::{
    ColumnType, DropLevel, Field, ImputeStrategy, ImputerModel, Indicator, OneHotEncoder,
    OneHotModel, ScalerModel, SimpleImputer, StandardScaler,
};
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::candidate::Candidate;

/// Beyond this, the rarest levels of a column share one indicator.
const MOST_INDICATORS: usize = 100;

/// The steps in the order in which they run. Scaling comes first, so that indicators stay 0 or 1.
pub(crate) struct Recipe {
    scaler: Option<StandardScaler>,
    encoder: Option<OneHotEncoder>,
    imputer: Option<SimpleImputer>,
}

impl Recipe {
    pub(crate) fn of(Candidate { algorithm, scales, .. }: &Candidate) -> Self {
        let abilities = algorithm.abilities();
        let unit_free =
            abilities.scale_invariance == ScaleInvariance::PerColumn || algorithm.is_unpenalised();
        // Without a penalty to share it out, a full set of indicators is collinear with the intercept.
        let drop = if unit_free { DropLevel::First } else { DropLevel::IfBinary };
        // Only a target can tell whether being missing matters.
        let imputer = SimpleImputer::new()
            .strategy(ImputeStrategy::Median)
            .add_indicator(algorithm.task().has_target());
        let keeps_origin = algorithm.get("fit_intercept") == Some(Value::Flag(false))
            || algorithm.name() == "truncated-svd";
        Self {
            scaler: (*scales && !unit_free).then(|| StandardScaler::new().with_mean(!keeps_origin)),
            encoder: (!abilities.categories)
                .then(|| OneHotEncoder::new().drop(drop).max_categories(MOST_INDICATORS)),
            imputer: (!abilities.missing_values).then_some(imputer),
        }
    }

    pub(crate) fn abilities(&self, mut next: Abilities) -> Abilities {
        fn behind(step: &Option<impl Step>, next: Abilities) -> Abilities {
            step.iter().fold(next, |next, step| step.abilities(next))
        }
        next = behind(&self.imputer, next);
        behind(&self.scaler, behind(&self.encoder, next))
    }

    pub(crate) fn learn<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Preparation, Samples<'a, T>)> {
        fn run<S: Step, T: Target>(
            step: Option<&S>,
            data: &mut Samples<'_, T>,
            context: &Context<'_>,
        ) -> Result<Option<S::Model>> {
            let Some(step) = step else { return Ok(None) };
            let (model, output) = step.learn_and_apply(data, context)?;
            *data = output;
            Ok(Some(model))
        }
        let mut data = data.clone();
        let has_categories = data.kinds().first_category().is_some();
        let uncentred =
            self.scaler.clone().filter(|_| data.x().is_sparse()).map(|s| s.with_mean(false));
        let preparation = Preparation {
            scaler: run(uncentred.as_ref().or(self.scaler.as_ref()), &mut data, context)?,
            encoder: run(self.encoder.as_ref().filter(|_| has_categories), &mut data, context)?,
            imputer: run(self.imputer.as_ref(), &mut data, context)?,
        };
        Ok((preparation, data))
    }
}

/// The fitted steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Preparation {
    scaler: Option<ScalerModel>,
    encoder: Option<OneHotModel>,
    imputer: Option<ImputerModel>,
}

/// A column that the learner gets: (the named value − centre) / scale.
#[derive(Clone)]
pub(crate) struct PreparedColumn {
    pub(crate) name: String,
    pub(crate) centre: f64,
    pub(crate) scale: f64,
}

impl Preparation {
    fn steps(&self) -> impl Iterator<Item = &dyn Transformer> {
        let scaler = self.scaler.iter().map(|step| step as &dyn Transformer);
        scaler
            .chain(self.encoder.iter().map(|step| step as _))
            .chain(self.imputer.iter().map(|step| step as _))
    }

    /// The width of the input, given that of the output. Fails if the steps do not fit together.
    pub(crate) fn input_width(&self, output_width: usize) -> Result<usize> {
        self.steps().collect::<Vec<_>>().iter().rev().try_fold(output_width, |width, step| {
            check::saved(step.output_kinds().len() == width, "a step does not fit the next")?;
            Ok(step.n_features())
        })
    }

    pub(crate) fn with_output<R>(
        &self,
        x: Features<'_>,
        ask: impl FnOnce(Features<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut output: Option<OwnedFeatures> = None;
        for step in self.steps() {
            output = Some(step.apply(output.as_ref().map_or(x, OwnedFeatures::view))?);
        }
        ask(output.as_ref().map_or(x, OwnedFeatures::view))
    }

    /// What is done to each input column, in words.
    pub(crate) fn treatments(&self, fields: &[Field]) -> Vec<String> {
        let mut outputs_of = vec![Vec::new(); fields.iter().map(Field::width).sum()];
        match &self.encoder {
            Some(encoder) => encoder
                .outputs()
                .iter()
                .enumerate()
                .for_each(|(j, &(source, what))| outputs_of[source].push((j, what))),
            None => outputs_of
                .iter_mut()
                .enumerate()
                .for_each(|(j, outputs)| outputs.push((j, Indicator::Unchanged))),
        }
        let indicated = self.imputer.as_ref().map(ImputerModel::indicated).unwrap_or_default();
        let describe = |(field, outputs): (&Field, Vec<(usize, Indicator)>)| {
            let [(output, Indicator::Unchanged)] = outputs[..] else {
                let pooled = outputs.iter().any(|output| output.1 == Indicator::Rare);
                return format!(
                    "one-hot encoded into {}{}",
                    outputs.len(),
                    if pooled { ", rare levels pooled" } else { "" }
                );
            };
            let steps = [
                (field.column_type() == ColumnType::Date, "days since 1970"),
                (self.scaler.is_some() && field.levels().is_none(), "standardised"),
                (
                    indicated.binary_search(&output).is_ok(),
                    "missing cells get the median and an indicator",
                ),
            ];
            let done: Vec<_> = steps.iter().filter(|step| step.0).map(|step| step.1).collect();
            if done.is_empty() { "used as it is".to_owned() } else { done.join(", ") }
        };
        fields.iter().zip(outputs_of).map(describe).collect()
    }

    /// What each output column is, in terms of the table.
    pub(crate) fn columns(&self, fields: &[Field]) -> Vec<PreparedColumn> {
        let plain = |name: String| PreparedColumn { name, centre: 0.0, scale: 1.0 };
        let mut columns: Vec<_> = fields.iter().flat_map(Field::feature_names).map(plain).collect();
        if let Some(scaler) = &self.scaler {
            for (column, scaling) in
                columns.iter_mut().zip(scaler.centres().into_iter().zip(scaler.scales()))
            {
                (column.centre, column.scale) = scaling;
            }
        }
        if let Some(encoder) = &self.encoder {
            let output = |&(source, indicator): &(usize, Indicator)| {
                let (name, levels) =
                    (&columns[source].name, fields.get(source).and_then(Field::levels));
                match indicator {
                    Indicator::Unchanged => columns[source].clone(),
                    Indicator::Level(code) => {
                        let level = levels.and_then(|levels| levels.names().get(code as usize));
                        plain(format!("{name}={}", level.map_or("?", String::as_str)))
                    }
                    Indicator::Rare => plain(format!("{name} is rare")),
                    Indicator::Missing => plain(format!("{name} is missing")),
                }
            };
            columns = encoder.outputs().iter().map(output).collect();
        }
        for source in self.imputer.iter().flat_map(ImputerModel::indicated) {
            columns.push(plain(format!("{} is missing", columns[source].name)));
        }
        columns
    }
}
