//! Filling missing cells with one value for each column.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::{Moments, map_columns, quantile};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check, scores,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};
use super::summaries::Extent;

ml_core::choice! {
    /// What fills the missing cells of a column of numbers.
    pub enum ImputeStrategy {
        /// The weighted mean.
        Mean = "mean",
        /// The weighted median.
        Median = "median",
        /// The value with the most weight; of several, the smallest.
        MostFrequent = "most_frequent",
        /// The imputer's `fill_value`.
        Constant = "constant",
    }
}

ml_core::settings! {
    /// Fills each NaN with a value learned from its column. Category columns get their commonest code.
    ///
    /// A column that has no value at training gets the `fill_value`. scikit-learn drops it, which shifts
    /// the later columns.
    ///
    /// ```
    /// use ml_data::{SimpleImputer, prelude::*};
    ///
    /// let x = dmatrix![1.0; f64::NAN; 5.0];
    /// let filled = SimpleImputer::new().add_indicator(true).fit(&x)?.transform(&x)?;
    /// assert_eq!(filled.to_dense(), dmatrix![1.0, 0.0; 3.0, 1.0; 5.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct SimpleImputer {
        /// What fills a column of numbers: mean, median, most_frequent or constant. Use median for
        /// skewed columns, and constant where a blank has a known meaning.
        strategy: ImputeStrategy = ImputeStrategy::Mean,
        /// The value of the constant strategy, and of a column of numbers that has none at
        /// training. Set it to what a blank stands for, if that is not 0.
        fill_value: f64 = 0.0,
        /// Whether to append a 0/1 column for each column that had missing cells at training. Turn
        /// it on if being missing may itself tell about the target.
        add_indicator: bool = false,
    }
}

impl SimpleImputer {
    /// What fills each column, if it holds numbers.
    fn fills<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<f64>> {
        let (x, weights) = (data.x(), data.weights());
        let fills = match self.strategy {
            ImputeStrategy::Mean => {
                let mean = |column: Moments| (column.weight > 0.0).then_some(column.mean);
                Moments::of_columns(x, weights)?.into_iter().map(mean).collect()
            }
            ImputeStrategy::Median => map_columns(x, weights, |_, pairs| quantile(pairs, 0.5)),
            ImputeStrategy::MostFrequent => map_columns(x, weights, |_, pairs| commonest(pairs)),
            ImputeStrategy::Constant => vec![None; x.ncols()],
        };
        Ok(fills.into_iter().map(|fill| fill.unwrap_or(self.fill_value)).collect())
    }
}

fn commonest(pairs: &mut [(f64, f64)]) -> Option<f64> {
    let values = value_weights(pairs);
    values.get(scores::argmax(values.iter().map(|value| value.1))).map(|value| value.0)
}

impl Step for SimpleImputer {
    type Model = ImputerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ImputerModel> {
        check::finite("fill_value", self.fill_value)?;
        data.check("SimpleImputer", &columnwise::any_input())?;
        let filling = |(kind, fill)| Filling { kind, fill, indicated: false };
        let mut columns: Vec<_> = data.kinds().iter().zip(self.fills(data)?).map(filling).collect();
        for (column, fill) in columnwise::map_categories(data, commonest)? {
            columns[column].fill = fill.unwrap_or(0.0);
        }
        if self.add_indicator {
            for (column, extent) in columns.iter_mut().zip(Extent::of_columns(data)) {
                column.indicated = extent.has_missing;
            }
        }
        check::no_overflow(columns.iter().map(|column| &column.fill))?;
        Ok(ImputerModel { columns })
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(ImputerModel, Samples<'a, T>)> {
        let model = self.learn(data, context)?;
        // Complete rows need no copy.
        let filled = match data.x().check_finite() {
            Ok(()) => data.clone(),
            Err(_) => data.with_features(model.apply(data.x())?, model.output_kinds())?,
        };
        Ok((model, filled))
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        next.shift_invariant &= self.strategy != ImputeStrategy::Constant;
        let unscaled_columns =
            self.add_indicator && next.scale_invariance == ScaleInvariance::Uniform;
        if unscaled_columns || self.strategy == ImputeStrategy::Constant {
            next.scale_invariance = ScaleInvariance::None;
        }
        next.missing_values(true)
    }
}

/// A fitted [`SimpleImputer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Filling>", into = "Vec<Filling>")]
pub struct ImputerModel {
    columns: Vec<Filling>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Filling {
    kind: ColumnKind,
    fill: f64,
    indicated: bool,
}

impl ImputerModel {
    /// The imputer that has, for each column of numbers, this fill and an indicator or none.
    pub fn new(columns: impl IntoIterator<Item = (f64, bool)>) -> Result<Self> {
        let column = |(fill, indicated)| Filling { kind: ColumnKind::Number, fill, indicated };
        Vec::from_iter(columns.into_iter().map(column)).try_into()
    }

    /// The value that fills each column.
    pub fn fills(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.fill).collect()
    }

    /// The input column of each appended indicator.
    pub fn indicated(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].indicated).collect()
    }
}

impl Model for ImputerModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for ImputerModel {
    fn output_kinds(&self) -> ColumnKinds {
        let indicators = self.indicated().into_iter().map(|_| ColumnKind::Number);
        self.columns.iter().map(|column| column.kind).chain(indicators).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let indicators = self.indicated().into_iter().map(|j| format!("{} is missing", input[j]));
        input.iter().cloned().chain(indicators).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let indicator =
            |j| Source::of(j, Function::Missing, "missing cells filled, with an indicator");
        let filled = (0..self.columns.len()).map(Source::same);
        filled.chain(self.indicated().into_iter().map(indicator)).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let sources: Vec<_> = (0..self.columns.len()).chain(self.indicated()).collect();
        columnwise::apply(x, self.columns.len(), &sources, |j, cell| match self.columns.get(j) {
            Some(column) if cell.is_nan() => column.fill,
            Some(_) => cell,
            None => cell.is_nan().into(),
        })
    }
}

impl TryFrom<Vec<Filling>> for ImputerModel {
    type Error = Error;
    fn try_from(columns: Vec<Filling>) -> Result<Self> {
        check::saved(columns.iter().all(|c| c.fill.is_finite()), "a fill value is not finite")?;
        Ok(Self { columns })
    }
}

impl From<ImputerModel> for Vec<Filling> {
    fn from(model: ImputerModel) -> Self {
        model.columns
    }
}

impl Export for ImputerModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let indicated = Some(self.indicated()).filter(|own| !own.is_empty());
        let indicators = indicated.map(|own| x.columns(own).is_nan().number());
        Ok(Tensor::beside([x.filled(self.fills())].into_iter().chain(indicators)).into())
    }
}
