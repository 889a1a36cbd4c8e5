//! Fitted preprocessing, as the model file holds it.

use ml_core::{Features, OwnedFeatures, Result, Transformer, check};
use ml_data::internal::side_by_side;
use ml_data::{
    DatePartsModel, ImputerModel, OneHotModel, QuantileTransformerModel, ScalerModel, SplineModel,
    TargetEncoderModel,
};
use ml_reduce::{ProjectionModel, RbfSamplerModel};
use serde::{Deserialize, Serialize};

use super::text::TextModel;

/// Model files number the variants, so add new ones at the end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum FittedStep {
    Dates(DatePartsModel),
    Means(TargetEncoderModel),
    Ranks(QuantileTransformerModel),
    Scaler(ScalerModel),
    OneHot(OneHotModel),
    Imputer(ImputerModel),
    Splines(SplineModel),
    Components(ProjectionModel),
    Waves(RbfSamplerModel),
}

impl FittedStep {
    pub(super) fn transformer(&self) -> &dyn Transformer {
        match self {
            Self::Dates(step) => step,
            Self::Means(step) => step,
            Self::Ranks(step) => step,
            Self::Scaler(step) => step,
            Self::OneHot(step) => step,
            Self::Imputer(step) => step,
            Self::Splines(step) => step,
            Self::Components(step) => step,
            Self::Waves(step) => step,
        }
    }
}

/// The terms of texts are split off first. The steps get the dense rest, and sparse terms that were
/// not summarised follow their output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Preparation {
    pub(super) text: Option<TextModel>,
    pub(super) steps: Vec<FittedStep>,
}

impl Preparation {
    pub(super) fn new(text: Option<TextModel>, steps: Vec<FittedStep>) -> Self {
        Self { text, steps }
    }

    /// Whether its output is waves, whose coefficients would tell nothing.
    pub(crate) fn has_waves(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, FittedStep::Waves(_)))
    }

    /// The width of the input, given that of the output. Fails if the steps do not fit together.
    pub(crate) fn input_width(&self, output_width: usize) -> Result<usize> {
        const FAULT: &str = "a step does not fit the next";
        let terms = self.text.as_ref().map_or(0, TextModel::sparse_width);
        check::saved(terms <= output_width, FAULT)?;
        let width = self.steps.iter().rev().try_fold(output_width - terms, |width, step| {
            check::saved(step.transformer().output_kinds().len() == width, FAULT)?;
            Ok(step.transformer().n_features())
        })?;
        self.text.as_ref().map_or(Ok(width), |text| text.input_width(width))
    }

    pub(crate) fn with_output<R>(
        &self,
        x: Features<'_>,
        ask: impl FnOnce(Features<'_>) -> Result<R>,
    ) -> Result<R> {
        ask(self.output(x)?.as_ref().map_or(x, OwnedFeatures::view))
    }

    /// `None` if nothing is done to the rows.
    pub(crate) fn output(&self, x: Features<'_>) -> Result<Option<OwnedFeatures>> {
        let (mut table, terms) = match &self.text {
            Some(text) => text.apply(x)?,
            None => (None, None),
        };
        for step in &self.steps {
            table = Some(step.transformer().apply(table.as_ref().map_or(x, OwnedFeatures::view))?);
        }
        match (table, terms) {
            (Some(table), Some(terms)) => side_by_side(&[table.view(), terms.view()]).map(Some),
            (table, terms) => Ok(table.or(terms)),
        }
    }
}
