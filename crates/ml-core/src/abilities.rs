//! What a learner or step declares about itself.

/// One of the rules that every learner keeps. `ml-testkit` checks each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// 1. No input panics. Bad input is a typed error, and no prediction is NaN.
    NoPanic,
    /// 2. The same data and seed give the same bits on any number of threads.
    Deterministic,
    /// 3. Weight k equals k copies of the row, and weight 0 equals no row.
    Weights,
    /// 4. Dense and sparse forms give the same model, and no prediction depends on its batch.
    Representation,
    /// 5. Offsets and units change only what the mathematics says they should.
    Units,
    /// 6. Degenerate data gives a finite model or a typed error.
    Degenerate,
    /// 7. The whole sorted class list reaches the model, even where a class has no rows.
    ClassList,
    /// 8. The prediction is the first maximum of the scores and of the probabilities.
    OneAnswer,
    /// 9. Defaults converge on unscaled data, and a fit can be cancelled.
    Convergence,
    /// 10. Nothing of size rows × rows is allocated.
    Memory,
    /// 11. A saved model predicts the same bits, and a damaged one is an error.
    Saving,
}

/// How a fit responds to the units of its feature columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ScaleInvariance {
    /// Units matter, as they do to a penalty on coefficients.
    None,
    /// One factor on all columns changes nothing, as with distances.
    Uniform,
    /// Each column may have its own factor, as with trees.
    PerColumn,
}

/// The inputs that a learner or step takes and the invariances that it has.
///
/// [`Samples::check`](crate::Samples::check) refuses other inputs, the workflow chooses preprocessing
/// by it, and the conformance suite holds the learner to it.
///
/// ```
/// use ml_core::{Abilities, ScaleInvariance};
///
/// let tree = Abilities::new().missing_values(true).scale_invariance(ScaleInvariance::PerColumn);
/// assert!(tree.weights && !tree.sparse);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Abilities {
    /// NaN in a feature is taken as a missing value. Off by default.
    pub missing_values: bool,
    /// Category columns are taken as categories. Off by default.
    pub categories: bool,
    /// Sparse features are taken without being made dense. Off by default.
    pub sparse: bool,
    /// Row weights are honoured. On by default.
    pub weights: bool,
    /// Rows are drawn or ordered at random, so weights equal copies only in distribution.
    /// Off by default.
    pub samples_rows: bool,
    /// Features must be at least 0, as counts are. Off by default.
    pub non_negative: bool,
    /// Adding a constant to a column changes no prediction. On by default.
    pub shift_invariant: bool,
    /// Which changes of units change no prediction. None by default.
    pub scale_invariance: ScaleInvariance,
    /// It is a linear model without a penalty, whose standard errors need the columns in their own units and
    /// no full set of indicators. Off by default.
    pub unpenalised: bool,
    /// The quantile of the target that it aims at, if it aims at one and not at the mean.
    pub quantile: Option<f64>,
    /// Its scores stand for a rule of decision, which calibrating them would undo. Off by default.
    pub decides: bool,
    /// The rules that do not apply, each with the reason.
    pub exemptions: Vec<(Rule, &'static str)>,
}

impl Eq for Abilities {}

impl Default for Abilities {
    fn default() -> Self {
        Self {
            missing_values: false,
            categories: false,
            sparse: false,
            weights: true,
            samples_rows: false,
            non_negative: false,
            shift_invariant: true,
            scale_invariance: ScaleInvariance::None,
            unpenalised: false,
            quantile: None,
            decides: false,
            exemptions: Vec::new(),
        }
    }
}

macro_rules! setters {
    ($($name:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($name), "`](#structfield.", stringify!($name), ").")]
        #[must_use]
        pub fn $name(self, $name: $type) -> Self {
            Self { $name, ..self }
        }
    )*};
}

impl Abilities {
    /// Dense, complete, weighted numbers, whose origin does not matter but whose units do.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(
        missing_values: bool, categories: bool, sparse: bool, weights: bool, samples_rows: bool,
        non_negative: bool, shift_invariant: bool, scale_invariance: ScaleInvariance,
        unpenalised: bool, quantile: Option<f64>, decides: bool
    );

    /// Declares that `rule` does not apply, and why.
    #[must_use]
    pub fn exempt(mut self, rule: Rule, reason: &'static str) -> Self {
        self.exemptions.push((rule, reason));
        self
    }

    /// The abilities of two learners that both get the same rows.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.exemptions.extend(other.exemptions);
        Self {
            missing_values: self.missing_values && other.missing_values,
            categories: self.categories && other.categories,
            sparse: self.sparse && other.sparse,
            weights: self.weights && other.weights,
            samples_rows: self.samples_rows || other.samples_rows,
            non_negative: self.non_negative || other.non_negative,
            shift_invariant: self.shift_invariant && other.shift_invariant,
            scale_invariance: self.scale_invariance.min(other.scale_invariance),
            unpenalised: self.unpenalised && other.unpenalised,
            quantile: self.quantile.filter(|_| self.quantile == other.quantile),
            decides: self.decides || other.decides,
            exemptions: self.exemptions,
        }
    }
}
