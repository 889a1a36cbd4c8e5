//! The preprocessing that a learner gets, chosen by the abilities that it declares.

use ml_catalog::{Algorithm, IntoNode, Node};
use ml_core::settings::{Setting, Settings, Value};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Result, Samples, ScaleInvariance, Step,
    Target, Transformer, check, random,
};
use ml_data::{
    DatePart, DateParts, DropLevel, ImputeStrategy, Interactions, LinearSplines, MinMaxScaler,
    OneHotEncoder, OutputDistribution, QuantileTransformer, SimpleImputer, StandardScaler,
    TargetEncoder, ToSparse,
};
use ml_reduce::{Pca, RbfSampler, TruncatedSvd};

/// Beyond this, the rarest levels of a column share one indicator.
pub(crate) const MOST_INDICATORS: usize = 100;
/// Where a column has more levels than that, one with a smaller share of the rows is not worth an indicator.
const LEAST_SHARE_OF_A_LEVEL: f64 = 0.0005;
/// Dense indicators may take so many cells (512 MiB), or else so many columns.
const ROOM_FOR_INDICATORS: (usize, usize) = (1 << 26, 256);
/// A linear model is quicker on sparse rows beyond so many indicators for each column, and so many cells of them.
const INDICATORS_PER_SPARSE_CELL: usize = 5;
const FEWEST_SPARSE_INDICATORS: usize = 1 << 23;
/// Beyond so many columns, sparse rows get solvers that iterate. Each column may add an indicator of missing cells.
const WIDEST_EXACT_SPARSE: usize = 1000;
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
        /// Add at most this many differences, sums, products and ratios of two numbers.
        pairs: usize = 0,
        /// Add at most this many crosses of two or three categories.
        crosses: usize = 0,
        /// Keep at most this many principal components of the prepared columns.
        components: Option<usize> = None,
        /// Replace the prepared columns by this many random Fourier features, which approximate the RBF kernel.
        fourier: Option<usize> = None,
        /// Fit the logarithm of a target above 0.
        log_target: bool = false,
        /// Weigh the rows so that errors count as shares of the target, as the metric mape does.
        relative_errors: bool = false,
    }
}

impl Preprocessing {
    fn mixes(&self) -> bool {
        self.components.or(self.fourier).is_some()
    }

    /// Whether some step takes only complete, dense numbers.
    pub(super) fn needs_numbers(&self) -> bool {
        self.numbers == NumberCoding::Splines || self.mixes()
    }
}

/// The parameters that every supervised model has besides its own, at their defaults. They choose its
/// preprocessing.
pub fn preprocessing_parameters() -> Vec<Setting> {
    Preprocessing::new().settings()
}

/// The steps in the order in which they run. Scaling comes before one-hot encoding, so that indicators
/// stay 0 or 1.
#[derive(Debug, Clone, PartialEq, Default)]
pub(super) struct Recipe {
    dates: Option<DateParts>,
    interactions: Option<Interactions>,
    means: Option<TargetEncoder>,
    ranks: Option<QuantileTransformer>,
    scaler: Option<StandardScaler>,
    /// In place of the scaler, for sparse rows.
    sparse_scaler: Option<MinMaxScaler>,
    encoder: Option<OneHotEncoder>,
    imputer: Option<SimpleImputer>,
    /// Whether all that follows the encoder takes sparse rows.
    takes_sparse: bool,
    /// Whether its work then falls with the share of zeros.
    suits_sparse: bool,
    /// Whether sparse rows become dense components.
    densifies: bool,
    splines: Option<LinearSplines>,
    components: Option<usize>,
    fourier: Option<RbfSampler>,
}

impl Recipe {
    /// For a table that may have any kind of column.
    pub(super) fn new(algorithm: &Algorithm, settings: &Preprocessing, scales: bool) -> Self {
        let (abilities, seed, numbers) =
            (algorithm.abilities(), algorithm.seed(), settings.numbers);
        let ignores_units = abilities.scale_invariance == ScaleInvariance::PerColumn;
        let splits = abilities.categories && ignores_units;
        let unit_free = !settings.mixes() && (ignores_units || abilities.unpenalised);
        // Without a penalty to share it out, a full set of indicators is collinear with the intercept.
        let drop = if unit_free { DropLevel::First } else { DropLevel::IfBinary };
        // Only a target can tell whether being missing matters.
        let imputer = SimpleImputer::new()
            .strategy(ImputeStrategy::Median)
            .add_indicator(algorithm.task().has_target());
        let keeps_origin = algorithm.get("fit_intercept") == Some(Value::Flag(false))
            || algorithm.entry().keeps_origin;
        let means =
            TargetEncoder::new().min_levels(if splits { 3 } else { FEWEST_LEVELS_FOR_MEANS });
        let ranks =
            |spread| QuantileTransformer::new().n_quantiles(200).output_distribution(spread);
        let dates = DateParts::new().cyclic(!splits);
        Self {
            dates: Some(if splits { dates.parts(DatePart::ALL[1..].to_vec()) } else { dates }),
            interactions: (settings.pairs > 0 || settings.crosses > 0).then(|| {
                Interactions::new().max_pairs(settings.pairs).max_crosses(settings.crosses)
            }),
            means: (settings.categories == CategoryCoding::Target).then(|| means.seed(seed)),
            ranks: match numbers {
                NumberCoding::Ranks => Some(ranks(OutputDistribution::Uniform)),
                NumberCoding::Normal => Some(ranks(OutputDistribution::Normal)),
                NumberCoding::Auto | NumberCoding::Splines => None,
            },
            scaler: (numbers == NumberCoding::Auto && scales && !unit_free)
                .then(|| StandardScaler::new().with_mean(!keeps_origin)),
            sparse_scaler: None,
            encoder: (!abilities.categories || settings.needs_numbers())
                .then(|| OneHotEncoder::new().drop(drop).max_categories(MOST_INDICATORS)),
            imputer: (!abilities.missing_values || settings.needs_numbers()).then_some(imputer),
            takes_sparse: abilities.sparse && !settings.needs_numbers(),
            suits_sparse: algorithm.entry().suits_terms,
            densifies: !abilities.sparse,
            splines: (numbers == NumberCoding::Splines).then(LinearSplines::new),
            components: settings.components,
            fourier: settings.fourier.map(|count| RbfSampler::new().n_components(count).seed(seed)),
        }
    }

    /// Only the steps that columns of these `kinds` need, if there are any.
    pub(super) fn for_columns(mut self, kinds: &ColumnKinds, is_sparse: bool) -> Option<Self> {
        let has_categories = kinds.first_category().is_some();
        self.dates.take_if(|_| kinds.iter().all(|kind| kind != ColumnKind::Date));
        self.means.take_if(|_| !has_categories);
        self.encoder.take_if(|_| !has_categories);
        // Centring would fill in the zeros, and a rare column's deviation would blow it up.
        self.sparse_scaler =
            self.scaler.take_if(|_| is_sparse).map(|_| MinMaxScaler::new().keep_zero(true));
        self.takes_sparse &= self.encoder.is_some();
        self.suits_sparse &= self.takes_sparse;
        self.densifies &= is_sparse;
        (self != Self::default()).then_some(self)
    }
}

impl Recipe {
    /// Scales the numbers and encodes the categories. Indicators are made sparse where that is quicker or they would
    /// not fit in memory. For a learner that takes no sparse rows, those that would not fit are made fewer.
    fn encode<T: Target>(&self, chain: &mut Chain<'_, '_, T>) -> Result<()> {
        let data = &chain.data;
        let levels: Vec<_> =
            data.kinds().iter().filter(|kind| kind.is_category()).map(levels_of).collect();
        let Some(encoder) = self.encoder.clone().filter(|_| !levels.is_empty()) else {
            return chain.add(&self.scaler);
        };
        let is_long = levels.iter().any(|&count| count > MOST_INDICATORS);
        let encoder = encoder
            .min_frequency(f64::from(is_long) * LEAST_SHARE_OF_A_LEVEL * data.total_weight());
        let room = (ROOM_FOR_INDICATORS.0 / data.nrows()).max(ROOM_FOR_INDICATORS.1);
        let fits = |most: &usize| levels.iter().map(|count| count.min(most)).sum::<usize>() <= room;
        let most = (3..=MOST_INDICATORS).rev().find(fits).unwrap_or(3);
        let width: usize = levels.iter().map(|&count| count.min(MOST_INDICATORS)).sum();
        let gains = self.suits_sparse
            && width > INDICATORS_PER_SPARSE_CELL * data.ncols()
            && width * data.nrows() > FEWEST_SPARSE_INDICATORS
            && width + 2 * data.ncols() <= WIDEST_EXACT_SPARSE;
        let stays = data.x().is_sparse() || most == MOST_INDICATORS && !gains;
        if stays || !self.takes_sparse {
            chain.add(&self.scaler)?;
            return chain.add(&Some(if stays { encoder } else { encoder.max_categories(most) }));
        }
        // A scaler leaves the categories as they are, so its output need not be made.
        let scaler = self.scaler.as_ref().map(|own| own.learn(data, chain.context)).transpose()?;
        let kinds = scaler.as_ref().map_or(data.kinds().clone(), Transformer::output_kinds);
        let data = data.clone().with_kinds(kinds)?;
        let model = encoder.learn(&data, chain.context)?;
        let x = match &scaler {
            Some(scaler) => model.scaled_to_sparse(scaler, data.x())?,
            None => model.transform_to_sparse(data.x())?,
        };
        let output = data.with_features(x, model.output_kinds())?;
        let to_sparse = ToSparse::new().learn(&data, chain.context)?;
        chain.steps.extend(scaler.map(IntoNode::into_node));
        chain.steps.extend([to_sparse.into_node(), model.into_node()]);
        chain.data = output;
        Ok(())
    }

    /// Where no cell is missing, the medians serve only later rows, and those of a sample will do.
    fn impute<T: Target>(&self, chain: &mut Chain<'_, '_, T>) -> Result<()> {
        const ENOUGH_ROWS: usize = 20_000;
        let data = &chain.data;
        let is_large_and_complete = || {
            data.nrows() > 2 * ENOUGH_ROWS
                && data.weights().is_none()
                && data.x().check_finite().is_ok()
        };
        let Some(imputer) = self.imputer.as_ref().filter(|_| is_large_and_complete()) else {
            return chain.add(&self.imputer);
        };
        let rows = rand::seq::index::sample(&mut random::stream(0, 0), data.nrows(), ENOUGH_ROWS);
        let mut rows = rows.into_vec();
        rows.sort_unstable();
        chain.steps.push(imputer.learn(&data.select(&rows)?, chain.context)?.into_node());
        Ok(())
    }
}

impl Step for Recipe {
    type Model = Node;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Node> {
        Ok(self.learn_and_apply(data, context)?.0)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        fn behind(step: &Option<impl Step>, next: Abilities) -> Abilities {
            step.iter().fold(next, |next, step| step.abilities(next))
        }
        let next = behind(&self.fourier, next);
        let next = behind(&self.splines, behind(&self.components.map(|_| Pca::new()), next));
        let next = behind(&self.encoder, behind(&self.imputer, next));
        let next = behind(&self.means, behind(&self.ranks, behind(&self.scaler, next)));
        behind(&self.interactions, next)
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Node, Samples<'a, T>)> {
        check::at_least("components", self.components.unwrap_or(1), 1)?;
        let mut chain = Chain { steps: Vec::new(), data: data.clone(), context };
        chain.add(&self.dates)?;
        chain.add(&self.interactions)?;
        chain.add(&self.means)?;
        chain.add(&self.ranks)?;
        chain.add(&self.sparse_scaler)?;
        self.encode(&mut chain)?;
        self.impute(&mut chain)?;
        chain.add(&self.densifies.then(|| dense_components(&chain.data)))?;
        chain.add(&self.splines)?;
        let fewer = self
            .components
            .filter(|&count| count < chain.data.ncols().min(data.independent_rows()));
        chain.add(&fewer.map(|count| Pca::new().n_components(count)))?;
        chain.add(&self.fourier)?;
        // Nested to the left, each step's output is freed as soon as the next has been made.
        let mut steps = chain.steps.into_iter();
        let first = steps.next().ok_or(Error::Empty("steps"))?;
        Ok((steps.try_fold(first, Node::then)?, chain.data))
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

/// The steps that have been fitted so far, and their output.
struct Chain<'a, 'c, T> {
    steps: Vec<Node>,
    data: Samples<'a, T>,
    context: &'c Context<'c>,
}

impl<T: Target> Chain<'_, '_, T> {
    fn add(&mut self, step: &Option<impl Step<Model: IntoNode>>) -> Result<()> {
        if let Some(step) = step {
            let (model, output) = step.learn_and_apply(&self.data, self.context)?;
            self.steps.push(model.into_node());
            self.data = output;
        }
        Ok(())
    }
}
