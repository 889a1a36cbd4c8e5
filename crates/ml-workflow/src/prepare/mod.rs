//! The preprocessing that a learner gets, chosen by the abilities that it declares.

mod fitted;
mod meaning;
mod text;

use ml_core::settings::{Setting, Settings};
use ml_core::{
    Abilities, ColumnKind, Context, Learner, Result, Samples, ScaleInvariance, Step, Target, check,
};
use ml_data::{
    DatePart, DateParts, DropLevel, ImputeStrategy, LinearSplines, MinMaxScaler, OneHotEncoder,
    OutputDistribution, QuantileTransformer, SimpleImputer, StandardScaler, TargetEncoder,
};
use ml_reduce::{Pca, RbfSampler, TruncatedSvd};

pub(crate) use fitted::Preparation;
pub(crate) use meaning::PreparedColumn;

use crate::Value;
use crate::candidate::Candidate;
use crate::outcome::Outcome;
use fitted::FittedStep;
use text::{Parts, TextModel, TextRecipe};

/// Beyond this, the rarest levels of a column share one indicator.
pub(crate) const MOST_INDICATORS: usize = 100;
/// Where a column has more levels than that, one with a smaller share of the rows is not worth an indicator.
const LEAST_SHARE_OF_A_LEVEL: f64 = 0.0005;
/// With fewer levels than this, indicators serve a model that has no splits better than means do.
const FEWEST_LEVELS_FOR_MEANS: usize = 16;

ml_core::choice! {
    /// How columns of numbers reach the learner.
    pub(crate) enum NumberCoding {
        /// Standardised, if the learner minds their units.
        Auto = "auto",
        /// As ranks from 0 to 1.
        Ranks = "ranks",
        /// As ranks spread over a normal distribution.
        Normal = "normal",
        /// As linear splines.
        Splines = "splines",
    }
}

ml_core::choice! {
    /// How categories reach the learner.
    pub(crate) enum CategoryCoding {
        /// As they are, if the learner takes them, and else one-hot.
        Auto = "auto",
        /// Those of many levels as cross-fitted means of the target.
        Target = "target",
    }
}

ml_core::choice! {
    /// How free text reaches the learner.
    pub(crate) enum TextCoding {
        /// As sparse TF-IDF for a linear model, and else as a summary.
        Auto = "auto",
        /// As a few dense columns.
        Summary = "summary",
    }
}

ml_core::settings! {
    /// The choices about preprocessing, which are set by name like a learner's own parameters.
    pub(crate) struct Preprocessing {
        /// How numbers are coded: auto, ranks, normal or splines.
        numbers: NumberCoding = NumberCoding::Auto,
        /// How categories are coded: auto, or target for cross-fitted means of the target.
        categories: CategoryCoding = CategoryCoding::Auto,
        /// How free text is coded: auto, or summary for a few dense columns.
        text: TextCoding = TextCoding::Auto,
        /// Keep at most this many principal components of the prepared columns.
        components: Option<usize> = None,
        /// Replace the prepared columns by this many random Fourier features, which approximate the RBF kernel.
        fourier: Option<usize> = None,
        /// Fit the logarithm of a target above 0.
        log_target: bool = false,
    }
}

/// The parameters that every supervised model has besides its own, at their defaults. They choose its
/// preprocessing.
pub fn preprocessing_parameters() -> Vec<Setting> {
    Preprocessing::new().settings()
}

/// The steps in the order in which they run. Scaling comes before one-hot encoding, so that indicators
/// stay 0 or 1.
#[derive(Debug, PartialEq)]
pub(crate) struct Recipe {
    text: TextRecipe,
    dates: DateParts,
    means: Option<TargetEncoder>,
    ranks: Option<QuantileTransformer>,
    scaler: Option<StandardScaler>,
    encoder: Option<OneHotEncoder>,
    imputer: Option<SimpleImputer>,
    splines: Option<LinearSplines>,
    components: Option<usize>,
    waves: Option<RbfSampler>,
    for_sparse: bool,
    takes_sparse: bool,
}

impl Recipe {
    pub(crate) fn of(
        Candidate { algorithm, scales, for_sparse, preprocessing, .. }: &Candidate,
    ) -> Self {
        let Preprocessing { numbers, categories, text, components, fourier, log_target } =
            *preprocessing;
        let mixes = components.or(fourier).is_some();
        let needs_numbers = numbers == NumberCoding::Splines || mixes;
        let abilities = algorithm.abilities();
        let splits =
            abilities.categories && abilities.scale_invariance == ScaleInvariance::PerColumn;
        let unit_free = !mixes
            && (abilities.scale_invariance == ScaleInvariance::PerColumn
                || algorithm.is_unpenalised());
        // Without a penalty to share it out, a full set of indicators is collinear with the intercept.
        let drop = if unit_free { DropLevel::First } else { DropLevel::IfBinary };
        // Only a target can tell whether being missing matters.
        let imputer = SimpleImputer::new()
            .strategy(ImputeStrategy::Median)
            .add_indicator(algorithm.task().has_target());
        let keeps_origin = algorithm.get("fit_intercept") == Some(Value::Flag(false))
            || algorithm.name() == "truncated-svd";
        let seed = algorithm.seed();
        let means =
            TargetEncoder::new().min_levels(if splits { 3 } else { FEWEST_LEVELS_FOR_MEANS });
        let ranks =
            |spread| QuantileTransformer::new().n_quantiles(200).output_distribution(spread);
        let dates = DateParts::new().cyclic(!splits);
        Self {
            text: TextRecipe {
                summarises: text == TextCoding::Summary
                    || needs_numbers
                    || !algorithm.suits_terms(),
                log_target,
                seed,
            },
            dates: if splits { dates.parts(DatePart::ALL[1..].to_vec()) } else { dates },
            means: (categories == CategoryCoding::Target).then(|| means.seed(seed)),
            ranks: match numbers {
                NumberCoding::Ranks => Some(ranks(OutputDistribution::Uniform)),
                NumberCoding::Normal => Some(ranks(OutputDistribution::Normal)),
                NumberCoding::Auto | NumberCoding::Splines => None,
            },
            scaler: (numbers == NumberCoding::Auto && *scales && !unit_free)
                .then(|| StandardScaler::new().with_mean(!keeps_origin)),
            encoder: (!abilities.categories || needs_numbers)
                .then(|| OneHotEncoder::new().drop(drop).max_categories(MOST_INDICATORS)),
            imputer: (!abilities.missing_values || needs_numbers).then_some(imputer),
            splines: (numbers == NumberCoding::Splines).then(LinearSplines::new),
            components,
            waves: fourier.map(|count| RbfSampler::new().n_components(count).seed(seed)),
            for_sparse: *for_sparse,
            takes_sparse: abilities.sparse,
        }
    }

    pub(crate) fn abilities(&self, next: Abilities) -> Abilities {
        fn behind(step: &Option<impl Step>, next: Abilities) -> Abilities {
            step.iter().fold(next, |next, step| step.abilities(next))
        }
        let next = behind(&self.waves, next);
        let next = behind(&self.splines, behind(&self.components.map(|_| Pca::new()), next));
        let next = behind(&self.encoder, behind(&self.imputer, next));
        behind(&self.means, behind(&self.ranks, behind(&self.scaler, next)))
    }

    /// Whether the first stage is the same as that of `other`.
    pub(crate) fn reads_texts_as(&self, other: &Self) -> bool {
        self.text == other.text
    }

    /// The first stage, which is the costly one where there is text.
    pub(crate) fn learn_texts<'a>(
        &self,
        data: Samples<'a, Outcome>,
        context: &Context<'_>,
    ) -> Result<Texts<'a>> {
        Ok(match self.text.learn(&data, context)? {
            Some((model, parts)) => Texts { model: Some(model), parts },
            None => Texts { model: None, parts: Parts { table: Some(data), terms: None } },
        })
    }

    pub(crate) fn learn<'a>(
        &self,
        Texts { model, parts }: Texts<'a>,
        context: &Context<'_>,
    ) -> Result<(Preparation, Samples<'a, Outcome>)> {
        let (steps, table) = match parts.table {
            Some(table) => self.learn_steps(table, context).map(|(steps, x)| (steps, Some(x)))?,
            None => (Vec::new(), None),
        };
        let output = Parts { table, terms: parts.terms }.joined()?;
        Ok((Preparation::new(model, steps), output))
    }

    fn learn_steps<'a, T: Target>(
        &self,
        data: Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Vec<FittedStep>, Samples<'a, T>)> {
        let mut chain = Chain { steps: Vec::new(), data, context };
        let has = |chain: &Chain<'_, '_, T>, test: fn(ColumnKind) -> bool| {
            chain.data.kinds().iter().any(test)
        };
        if has(&chain, |kind| kind == ColumnKind::Date) {
            chain.add(Some(&self.dates), FittedStep::Dates)?;
        }
        if has(&chain, ColumnKind::is_category) {
            chain.add(self.means.as_ref(), FittedStep::Means)?;
        }
        chain.add(self.ranks.as_ref(), FittedStep::Ranks)?;
        // Beside texts, the other columns are dense by now.
        let is_sparse = self.for_sparse && chain.data.x().is_sparse();
        if is_sparse {
            // Centring would fill in the zeros, and a rare column's deviation would blow it up.
            let scaler = self.scaler.as_ref().map(|_| MinMaxScaler::new().keep_zero(true));
            chain.add(scaler.as_ref(), FittedStep::Scaler)?;
        } else {
            chain.add(self.scaler.as_ref(), FittedStep::Scaler)?;
        }
        if has(&chain, ColumnKind::is_category) {
            let has_too_many = has(&chain, |kind| levels_of(kind) > MOST_INDICATORS);
            let least =
                f64::from(has_too_many) * LEAST_SHARE_OF_A_LEVEL * chain.data.total_weight();
            let encoder = self.encoder.clone().map(|encoder| encoder.min_frequency(least));
            chain.add(encoder.as_ref(), FittedStep::OneHot)?;
        }
        chain.add(self.imputer.as_ref(), FittedStep::Imputer)?;
        if is_sparse && !self.takes_sparse {
            chain.add(Some(&dense_components(&chain.data)), FittedStep::Components)?;
        }
        chain.add(self.splines.as_ref(), FittedStep::Splines)?;
        check::at_least("components", self.components.unwrap_or(1), 1)?;
        let fewer = self
            .components
            .filter(|&count| count < chain.data.ncols().min(chain.data.independent_rows()));
        chain.add(
            fewer.map(|count| Pca::new().n_components(count)).as_ref(),
            FittedStep::Components,
        )?;
        chain.add(self.waves.as_ref(), FittedStep::Waves)?;
        Ok((chain.steps, chain.data))
    }
}

/// 0 unless it is a category.
pub(crate) fn levels_of(kind: ColumnKind) -> usize {
    if let ColumnKind::Category { levels } = kind { levels as usize } else { 0 }
}

/// The step by which wide, sparse rows reach something that takes only dense ones.
pub(crate) fn dense_components(data: &Samples<'_, impl Target>) -> TruncatedSvd {
    const MOST: usize = 64;
    TruncatedSvd::new().n_components(MOST.min(data.ncols()).min(data.independent_rows()))
}

/// Training rows whose texts, if any, have been dealt with.
#[derive(Clone)]
pub(crate) struct Texts<'a> {
    model: Option<TextModel>,
    parts: Parts<'a, Outcome>,
}

/// The steps that have been fitted so far, and their output.
struct Chain<'a, 'c, T> {
    steps: Vec<FittedStep>,
    data: Samples<'a, T>,
    context: &'c Context<'c>,
}

impl<T: Target> Chain<'_, '_, T> {
    fn add<S: Step>(&mut self, step: Option<&S>, wrap: fn(S::Model) -> FittedStep) -> Result<()> {
        if let Some(step) = step {
            let (model, output) = step.learn_and_apply(&self.data, self.context)?;
            self.steps.push(wrap(model));
            self.data = output;
        }
        Ok(())
    }
}
