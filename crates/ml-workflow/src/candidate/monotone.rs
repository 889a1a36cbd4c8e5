//! Binding a whole pipeline to move one way with some of its columns.

use ml_catalog::{Algorithm, AnyLearner, IntoNode, Node, Outcome};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::{Settings, Value};
use ml_core::{
    ColumnKinds, Context, Error, Function, Learner, Result, Samples, Source, Step, Transformer,
};
use ml_data::SelectionModel;

use super::recipe::Recipe;
use super::text::TextFeatures;

ml_core::choice! {
    /// The one way in which a prediction may move as a column rises.
    pub enum Trend {
        /// It never falls.
        Up = "up",
        /// It never rises.
        Down = "down",
    }
}

impl Trend {
    fn sign(self) -> i8 {
        if self == Self::Up { 1 } else { -1 }
    }
}

/// The setting by which a learner takes a sign for each column.
pub(crate) const CONSTRAINTS: &str = "monotonic_cst";

/// Follows the trends through the fitted steps. A learner that takes constraints is given them, and a linear
/// one is fitted again without the columns whose coefficients go the wrong way.
pub(super) struct Monotone {
    pub(super) text: Option<TextFeatures>,
    pub(super) recipe: Option<Recipe>,
    pub(super) algorithm: Algorithm,
    pub(super) trends: Vec<(usize, Trend)>,
    pub(super) learner: Box<dyn Fn(Algorithm) -> Result<AnyLearner> + Send + Sync>,
}

impl Monotone {
    /// The sign that a prepared column must have, or `None` if it has to be left out, as the month of a date has.
    fn sign(&self, source: &Source) -> Result<Option<i8>> {
        let bound = self.trends.iter().find(|trend| source.columns.contains(&trend.0));
        match (bound, source.function) {
            (None, _) | (_, Function::Missing) => Ok(Some(0)),
            (Some((_, trend)), Function::Same | Function::Rising(_)) => Ok(Some(trend.sign())),
            _ if source.columns.len() == 1 => Ok(None),
            _ => Err(Error::Unsupported(
                "a monotone column cannot be mixed into components".to_owned(),
            )),
        }
    }

    /// The model of the prepared columns that have these `signs`, and the places of those that break theirs.
    fn fit(
        &self,
        data: &Samples<'_, Outcome>,
        signs: &[i8],
        context: &Context<'_>,
    ) -> Result<(Node, Vec<usize>)> {
        let mut algorithm = self.algorithm.clone();
        let is_bound = algorithm.has(CONSTRAINTS);
        if is_bound {
            let words: Vec<_> = signs.iter().map(i8::to_string).collect();
            algorithm.set(CONSTRAINTS, &Value::Text(words.join(" ")))?;
        }
        let model = (self.learner)(algorithm)?.learn(data, context)?;
        // Where there was one class only, the model is a constant.
        let is_constant = model.downcast_ref::<ml_eval::PriorModel>().is_some();
        if is_bound || is_constant || self.algorithm.entry().is_baseline {
            return Ok((model, Vec::new()));
        }
        let form = match &model.leaves()[..] {
            [(steps, leaf)]
                if steps.is_empty()
                    && let Some(linear) = leaf.as_linear() =>
            {
                linear.linear_form()
            }
            _ => {
                let expected = "one that can be kept monotone, such as boosting, ridge or logistic";
                return Err(Error::parameter("the model", self.algorithm.name(), expected));
            }
        };
        let is_wrong = |&j: &usize| {
            form.coefficients.column(j).iter().any(|own| own.value * f64::from(signs[j]) < 0.0)
        };
        Ok((model, (0..signs.len()).filter(is_wrong).collect()))
    }
}

impl Learner for Monotone {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        let (mut steps, mut data) = (Vec::new(), data.clone());
        let mut sources: Vec<_> = (0..data.ncols()).map(Source::same).collect();
        let mut add = |(step, output): (Node, _), sources: &mut Vec<Source>| {
            *sources = step.sources().into_iter().map(|own| own.through(sources)).collect();
            steps.push(step);
            output
        };
        if let Some(text) = &self.text {
            data = add(text.learn_and_apply(&data, context)?, &mut sources);
        }
        if let Some(recipe) = &self.recipe {
            data = add(recipe.learn_and_apply(&data, context)?, &mut sources);
        }
        let mut signs =
            sources.iter().map(|source| self.sign(source)).collect::<Result<Vec<_>>>()?;
        let model = loop {
            let (kept, own): (Vec<usize>, Vec<i8>) =
                signs.iter().enumerate().filter_map(|(j, sign)| Some((j, (*sign)?))).unzip();
            if kept.is_empty() {
                // Columns of zeros leave a linear model its intercept.
                let zeros = DMatrix::<f64>::zeros(data.nrows(), data.ncols());
                let blank = data.with_features(zeros.into(), ColumnKinds::numbers(data.ncols()))?;
                let (model, wrong) = self.fit(&blank, &vec![1; data.ncols()], context)?;
                if wrong.is_empty() {
                    break model;
                }
                return Err(Error::Degenerate("every column goes against its trend".to_owned()));
            }
            let selection = SelectionModel::new(data.kinds(), kept.clone())?;
            let selected =
                data.with_features(selection.apply(data.x())?, selection.output_kinds())?;
            match self.fit(&selected, &own, context)? {
                (model, wrong) if wrong.is_empty() => break selection.into_node().then(model)?,
                (_, wrong) => wrong.into_iter().for_each(|place| signs[kept[place]] = None),
            }
        };
        steps.into_iter().try_rfold(model, |model, step| step.then(model))
    }
}
