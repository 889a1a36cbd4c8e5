//! Different steps for different columns.

mod branches;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, Result,
    Samples, ScaleInvariance, Source, Step, Target, Transformer, Warning, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;
pub use branches::Branch;
use branches::{Branches, FittedBranches};
use ml_core::rowwise::side_by_side;

/// Some columns of the input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Columns {
    /// Those with these indices, in this order.
    At(Vec<usize>),
    /// Those that hold plain numbers.
    Numbers,
    /// Those that hold categories.
    Categories,
    /// Those that hold dates.
    Dates,
    /// Those that count the terms of texts.
    Terms,
}

impl<const N: usize> From<[usize; N]> for Columns {
    fn from(indices: [usize; N]) -> Self {
        Self::At(indices.into())
    }
}

impl From<Vec<usize>> for Columns {
    fn from(indices: Vec<usize>) -> Self {
        Self::At(indices)
    }
}

impl Columns {
    fn among(&self, kinds: &ColumnKinds) -> Result<Vec<usize>> {
        let test: fn(ColumnKind) -> bool = match self {
            Self::At(indices) => {
                indices
                    .iter()
                    .try_for_each(|&j| check::between("a column index", j, 0, kinds.len() - 1))?;
                return Ok(indices.clone());
            }
            Self::Numbers => |kind| kind == ColumnKind::Number,
            Self::Categories => ColumnKind::is_category,
            Self::Dates => |kind| kind == ColumnKind::Date,
            Self::Terms => ColumnKind::is_term,
        };
        Ok((0..kinds.len()).filter(|&column| test(kinds.get(column))).collect())
    }
}

/// Gives each step its own columns of the input, and puts their outputs side by side.
///
/// Columns that no step takes follow unchanged; scikit-learn drops them. A step whose columns do not
/// occur is skipped.
///
/// ```
/// use ml_data::{ColumnTransformer, Columns, MinMaxScaler, OneHotEncoder, prelude::*};
///
/// let x = dmatrix![10.0, 1.0, 7.0; 30.0, 0.0, 8.0];
/// let data = Dataset::unsupervised(&x)?.categories(&[1])?;
/// let step = ColumnTransformer::new([0], MinMaxScaler::new())
///     .and(Columns::Categories, OneHotEncoder::new());
/// let output = step.learn(&data, &Context::new())?.transform(&x)?;
/// assert_eq!(output.to_dense(), dmatrix![0.0, 0.0, 1.0, 7.0; 1.0, 1.0, 0.0, 8.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ColumnTransformer<B> {
    /// The steps and their columns.
    pub branches: B,
    /// Whether the columns that no step takes are dropped.
    pub drop_remainder: bool,
}

impl<S: Step> ColumnTransformer<Branch<(), Columns, S>> {
    /// Applies `step` to `columns`.
    pub fn new(columns: impl Into<Columns>, step: S) -> Self {
        ColumnTransformer { branches: (), drop_remainder: false }.and(columns, step)
    }
}

impl<B> ColumnTransformer<B> {
    /// Also applies `step` to `columns`, which are counted in the same input.
    pub fn and<S: Step>(
        self,
        columns: impl Into<Columns>,
        step: S,
    ) -> ColumnTransformer<Branch<B, Columns, S>> {
        let branches = Branch { earlier: self.branches, columns: columns.into(), step };
        ColumnTransformer { branches, drop_remainder: self.drop_remainder }
    }

    /// Sets [`drop_remainder`](#structfield.drop_remainder).
    #[must_use]
    pub fn drop_remainder(self, drop_remainder: bool) -> Self {
        Self { drop_remainder, ..self }
    }
}

impl<B: Branches> ColumnTransformer<B> {
    fn model(
        &self,
        branches: B::Fitted,
        kinds: &ColumnKinds,
    ) -> Result<ColumnTransformerModel<B::Fitted>> {
        let mut left = vec![!self.drop_remainder; kinds.len()];
        branches.list().iter().flat_map(|branch| branch.0).for_each(|&column| left[column] = false);
        let remainder: Vec<_> = kinds.iter().enumerate().filter(|column| left[column.0]).collect();
        if remainder.is_empty() && branches.list().is_empty() {
            return Err(Error::Empty("columns that the ColumnTransformer takes"));
        }
        Ok(ColumnTransformerModel { width: kinds.len(), branches, remainder })
    }
}

impl<B: Branches> Step for ColumnTransformer<B> {
    type Model = ColumnTransformerModel<B::Fitted>;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check("ColumnTransformer", &columnwise::any_input())?;
        self.model(self.branches.learn(data, context, None)?, data.kinds())
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        let all = self.branches.abilities(&next).unwrap_or_else(|| next.clone());
        let mut all = if self.drop_remainder { all } else { all.and(next) };
        // One branch may undo a change of units while another passes it on.
        if all.scale_invariance == ScaleInvariance::Uniform {
            all.scale_invariance = ScaleInvariance::None;
        }
        all
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Samples<'a, T>)> {
        data.check("ColumnTransformer", &columnwise::any_input())?;
        let mut outputs = Vec::new();
        let model =
            self.model(self.branches.learn(data, context, Some(&mut outputs))?, data.kinds())?;
        let remainder = model.remainder_of(data.x())?;
        let parts: Vec<_> = outputs
            .iter()
            .map(Samples::x)
            .chain(remainder.iter().map(OwnedFeatures::view))
            .collect();
        let output = data.with_features(side_by_side(&parts)?, model.output_kinds())?;
        Ok((model, output))
    }
}

/// A fitted [`ColumnTransformer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedBranches<B>", bound(deserialize = "B: FittedBranches + Deserialize<'de>"))]
pub struct ColumnTransformerModel<B> {
    width: usize,
    branches: B,
    remainder: Vec<(usize, ColumnKind)>,
}

#[derive(Deserialize)]
struct SavedBranches<B> {
    width: usize,
    branches: B,
    remainder: Vec<(usize, ColumnKind)>,
}

impl<B: FittedBranches> TryFrom<SavedBranches<B>> for ColumnTransformerModel<B> {
    type Error = Error;
    fn try_from(SavedBranches { width, branches, remainder }: SavedBranches<B>) -> Result<Self> {
        let fits = branches.list().iter().all(|(columns, step)| {
            columns.len() == step.n_features() && columns.iter().all(|&column| column < width)
        });
        check::saved(
            fits && remainder.iter().all(|column| column.0 < width),
            "a step's columns do not fit it",
        )?;
        Ok(Self { width, branches, remainder })
    }
}

impl<M: Transformer> ColumnTransformerModel<Vec<(Vec<usize>, M)>> {
    /// Puts fitted steps side by side, each with its columns of an input of this `width`. Others are dropped.
    pub fn new(width: usize, branches: Vec<(Vec<usize>, M)>) -> Result<Self> {
        check::at_least("the number of steps", branches.len(), 1)?;
        SavedBranches { width, branches, remainder: Vec::new() }.try_into()
    }
}

impl<B> ColumnTransformerModel<B> {
    /// The same with its branches in another type, such as a list of (columns, step).
    pub fn map<C>(self, change: impl FnOnce(B) -> C) -> ColumnTransformerModel<C> {
        ColumnTransformerModel {
            width: self.width,
            branches: change(self.branches),
            remainder: self.remainder,
        }
    }

    /// The fitted steps and their columns.
    pub fn branches(&self) -> &B {
        &self.branches
    }

    fn remainder_of(&self, x: Features<'_>) -> Result<Option<OwnedFeatures>> {
        let columns: Vec<_> = self.remainder.iter().map(|column| column.0).collect();
        (!columns.is_empty()).then(|| columnwise::pick(x, self.width, &columns)).transpose()
    }
}

impl<B: FittedBranches> Model for ColumnTransformerModel<B> {
    fn n_features(&self) -> usize {
        self.width
    }

    fn warnings(&self) -> Vec<Warning> {
        self.branches.list().iter().flat_map(|(_, step)| step.warnings()).collect()
    }
}

impl<B: FittedBranches> Transformer for ColumnTransformerModel<B> {
    fn output_kinds(&self) -> ColumnKinds {
        let kinds: Vec<_> =
            self.branches.list().iter().map(|(_, step)| step.output_kinds()).collect();
        kinds.iter().flat_map(ColumnKinds::iter).chain(self.remainder.iter().map(|c| c.1)).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let names = |(columns, step): (&[usize], &dyn Transformer)| {
            step.output_names(&columns.iter().map(|&j| input[j].clone()).collect::<Vec<_>>())
        };
        let remainder = self.remainder.iter().map(|column| input[column.0].clone());
        self.branches.list().into_iter().flat_map(names).chain(remainder).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let sources = |(columns, step): (&[usize], &dyn Transformer)| {
            let picked: Vec<_> = columns.iter().copied().map(Source::same).collect();
            step.sources().into_iter().map(move |source| source.through(&picked))
        };
        let remainder = self.remainder.iter().map(|column| Source::same(column.0));
        self.branches.list().into_iter().flat_map(sources).chain(remainder).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let output = |(columns, step): (&[usize], &dyn Transformer)| {
            step.apply(columnwise::pick(x, self.width, columns)?.view())
        };
        let mut outputs =
            self.branches.list().into_iter().map(output).collect::<Result<Vec<_>>>()?;
        outputs.extend(self.remainder_of(x)?);
        side_by_side(&outputs.iter().map(OwnedFeatures::view).collect::<Vec<_>>())
    }
}

impl<M: Export + Transformer> Export for ColumnTransformerModel<Vec<(Vec<usize>, M)>> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let branches = self
            .branches
            .iter()
            .map(|(columns, step)| Ok(step.export(x.columns(columns.clone()))?.scores));
        let mut parts = branches.collect::<Result<Vec<_>>>()?;
        parts.extend(
            (!self.remainder.is_empty()).then(|| x.columns(self.remainder.iter().map(|own| own.0))),
        );
        Ok(Tensor::beside(parts).into())
    }
}
