//! Rows with everything that travels with them, as algorithms see them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::target::pick;
use super::{ColumnKind, ColumnKinds, NoTarget, Target};
use crate::parallel::reduce_chunks;
use crate::simd::all;
use crate::{Abilities, Error, Features, Matrix, OwnedFeatures, Result, check, with_matrix};

/// Rows of features with their target, weights, groups, times and column kinds. Clones are cheap.
///
/// This is what [`Learner::learn`](crate::Learner::learn) gets. Users build a
/// [`Dataset`](crate::Dataset), which dereferences to it. There is at least one column and one row
/// with weight, and all lengths agree. Feature values are not checked until [`check`](Self::check).
#[derive(Debug, Clone)]
pub struct Samples<'a, T> {
    x: Storage<'a>,
    target: Arc<T>,
    kinds: ColumnKinds,
    rows: RowFacts,
}

#[derive(Debug, Clone)]
enum Storage<'a> {
    Borrowed(Features<'a>),
    Owned(Arc<OwnedFeatures>),
}

#[derive(Debug, Clone, Default)]
struct RowFacts {
    weights: Option<Arc<[f64]>>,
    /// The weights as they were given, if they have been changed since.
    copies: Option<Arc<[f64]>>,
    groups: Option<Arc<[usize]>>,
    times: Option<Arc<[f64]>>,
}

impl<'a, T: Target> Samples<'a, T> {
    /// Borrows the features. Every row has weight 1 and every column holds numbers.
    pub fn new(x: impl Into<Features<'a>>, target: T) -> Result<Self> {
        let x = x.into();
        let kinds = ColumnKinds::numbers(x.ncols());
        Self { x: Storage::Borrowed(x), target: target.into(), kinds, rows: RowFacts::default() }
            .checked_shape()
    }

    /// Like [`new`](Self::new), but takes ownership of the features.
    pub fn owned(x: impl Into<OwnedFeatures>, target: T) -> Result<Self> {
        let x = Arc::new(x.into());
        let kinds = ColumnKinds::numbers(x.view().ncols());
        Self { x: Storage::Owned(x), target: target.into(), kinds, rows: RowFacts::default() }
            .checked_shape()
    }

    fn checked_shape(self) -> Result<Self> {
        let nrows = self.nrows();
        if nrows == 0 || self.ncols() == 0 {
            return Err(Error::Empty(if nrows == 0 { "rows" } else { "feature columns" }));
        }
        // Kernels index rows and columns with 32 bits.
        check::limit("the number of rows or columns", nrows.max(self.ncols()), i32::MAX as usize)?;
        check::count("targets, one for each row", nrows, self.target.nrows().unwrap_or(nrows))?;
        check::count("column kinds", self.ncols(), self.kinds.len())?;
        match self.weights() {
            Some(weights) if weights.iter().all(|&weight| weight == 0.0) => {
                Err(Error::Empty("rows with a weight above 0"))
            }
            _ => Ok(self),
        }
    }

    /// The features.
    pub fn x(&self) -> Features<'_> {
        match &self.x {
            Storage::Borrowed(x) => *x,
            Storage::Owned(x) => x.view(),
        }
    }

    /// The target.
    pub fn target(&self) -> &T {
        &self.target
    }

    /// The number of rows, whatever their weights.
    pub fn nrows(&self) -> usize {
        self.x().nrows()
    }

    /// The number of feature columns.
    pub fn ncols(&self) -> usize {
        self.x().ncols()
    }

    /// What each column holds.
    pub fn kinds(&self) -> &ColumnKinds {
        &self.kinds
    }

    /// The weight of each row, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.rows.weights.as_deref()
    }

    /// The weight of one row.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// How many rows this one stands for: its weight before any [reweighting](Self::reweighted).
    #[inline]
    pub fn copies(&self, row: usize) -> f64 {
        self.rows.copies.as_ref().map_or_else(|| self.weight(row), |copies| copies[row])
    }

    /// The sum of the weights, which is above 0.
    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.nrows() as f64, |weights| weights.iter().sum())
    }

    /// The group of each row, if rows are grouped.
    pub fn groups(&self) -> Option<&[usize]> {
        self.rows.groups.as_deref()
    }

    /// The number of groups that have weight, or of such rows if there are no groups: the most folds
    /// that a random split can make.
    pub fn independent_rows(&self) -> usize {
        let rows = (0..self.nrows()).filter(|&row| self.weight(row) > 0.0);
        match self.groups() {
            Some(groups) => rows.map(|row| groups[row]).collect::<BTreeSet<_>>().len(),
            None => rows.count(),
        }
    }

    /// The time of each row, if it was given.
    pub fn times(&self) -> Option<&[f64]> {
        self.rows.times.as_deref()
    }

    /// Replaces the weights. Weight k counts as k copies of the row.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self> {
        check::count("weights, one for each row", self.nrows(), weights.len())?;
        if let Some(row) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let expected = "a finite number of at least 0";
            return Err(Error::Row { what: "weight", row, value: weights[row], expected });
        }
        check::no_overflow([&weights.iter().sum()])?;
        self.rows.weights = weights.iter().any(|&weight| weight != 1.0).then(|| weights.into());
        self.rows.copies = None;
        self.checked_shape()
    }

    /// Changes how much each row matters, but not how many rows it [stands for](Self::copies), so that
    /// a leaf needs as many rows as before.
    pub fn reweighted(&self, weights: Vec<f64>) -> Result<Self> {
        let mut samples = self.clone().with_weights(weights)?;
        samples.rows.copies = Some((0..self.nrows()).map(|row| self.copies(row)).collect());
        Ok(samples)
    }

    /// Replaces the groups. Rows with the same number are kept on one side of a random split.
    pub fn with_groups(mut self, groups: Vec<usize>) -> Result<Self> {
        check::count("groups, one for each row", self.nrows(), groups.len())?;
        self.rows.groups = Some(groups.into());
        Ok(self)
    }

    /// Replaces the times, by which [`ForwardSplit`](crate::split::ForwardSplit) orders the rows.
    pub fn with_times(mut self, times: Vec<f64>) -> Result<Self> {
        check::count("times, one for each row", self.nrows(), times.len())?;
        if let Some(row) = times.iter().position(|time| !time.is_finite()) {
            let expected = "a finite number";
            return Err(Error::Row { what: "time", row, value: times[row], expected });
        }
        self.rows.times = Some(times.into());
        Ok(self)
    }

    /// Declares what each column holds. Category columns must hold their codes or NaN.
    pub fn with_kinds(mut self, kinds: ColumnKinds) -> Result<Self> {
        self.kinds = kinds;
        let samples = self.checked_shape()?;
        samples.check_codes()?;
        Ok(samples)
    }

    fn check_codes(&self) -> Result<()> {
        if self.kinds.first_category().is_none() {
            return Ok(());
        }
        let x = self.x();
        let is_code = |value: f64, levels: u32| {
            value.is_nan() | (value == value.trunc()) & (0.0 <= value) & (value < levels.into())
        };
        let are_codes = |rows: &Range<usize>| {
            let mut cells = vec![0.0; rows.len()];
            self.kinds.iter().enumerate().all(|(column, kind)| {
                let ColumnKind::Category { levels } = kind else { return true };
                with_matrix!(x, x => match x {
                    Matrix::Dense(x) => x.copy_column(column, rows.clone(), &mut cells),
                    Matrix::Sparse(_) => return false,
                });
                all(&cells, |value| is_code(value, levels))
            })
        };
        let check = |rows: Range<usize>| {
            let mut outcome = Ok(());
            if are_codes(&rows) {
                return outcome;
            }
            for row in rows {
                x.for_each_stored(row, |column, value| {
                    if let ColumnKind::Category { levels } = self.kinds.get(column)
                        && !is_code(value, levels)
                        && outcome.is_ok()
                    {
                        let expected =
                            format!("a category code: a whole number below {levels}, or NaN");
                        outcome = Err(Error::Feature { row, column, value, expected });
                    }
                });
            }
            outcome
        };
        reduce_chunks(self.nrows(), 1 << 11, check, Result::and)
    }

    /// The same rows with another target.
    pub fn with_target<U: Target>(&self, target: U) -> Result<Samples<'a, U>> {
        let (x, kinds, rows) = (self.x.clone(), self.kinds.clone(), self.rows.clone());
        Samples { x, target: target.into(), kinds, rows }.checked_shape()
    }

    /// The same rows without their target.
    pub fn without_target(&self) -> Samples<'a, NoTarget> {
        let (x, kinds, rows) = (self.x.clone(), self.kinds.clone(), self.rows.clone());
        Samples { x, target: NoTarget.into(), kinds, rows }
    }

    /// The same rows with other features, as a step produces them.
    pub fn with_features<'b>(
        &self,
        x: OwnedFeatures,
        kinds: ColumnKinds,
    ) -> Result<Samples<'b, T>> {
        check::count("rows of features", self.nrows(), x.view().nrows())?;
        let (target, rows) = (self.target.clone(), self.rows.clone());
        Samples { x: Storage::Owned(x.into()), target, kinds, rows }.checked_shape()
    }

    /// A copy of the given rows, in that order, with all that travels with them. Rows may repeat.
    pub fn select<'b>(&self, rows: &[usize]) -> Result<Samples<'b, T>> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.nrows()) {
            return Err(Error::parameter("a row index", row, format!("below {}", self.nrows())));
        }
        Samples {
            x: Storage::Owned(self.x().select_rows(rows).into()),
            target: self.target.select(rows).into(),
            kinds: self.kinds.clone(),
            rows: RowFacts {
                weights: self.weights().map(|weights| pick(weights, rows).into()),
                copies: self.rows.copies.as_ref().map(|copies| pick(copies, rows).into()),
                groups: self.groups().map(|groups| pick(groups, rows).into()),
                times: self.times().map(|times| pick(times, rows).into()),
            },
        }
        .checked_shape()
    }

    /// The rows whose weight is above 0. Copies only if some weight is 0.
    pub fn without_weightless_rows(&self) -> Result<Self> {
        match self.weights() {
            Some(weights) if weights.contains(&0.0) => {
                self.select(&(0..weights.len()).filter(|&i| weights[i] > 0.0).collect::<Vec<_>>())
            }
            _ => Ok(self.clone()),
        }
    }

    /// Fails if the data needs anything outside `abilities`, or holds an infinite value.
    /// `learner` names the refusing learner in the message.
    pub fn check(&self, learner: &str, abilities: &Abilities) -> Result<()> {
        self.check_form(learner, abilities)?;
        if abilities.missing_values {
            self.x().check_finite_or_missing()
        } else {
            self.x().check_finite()
        }
    }

    /// [`check`](Self::check) without the pass over the cells, for a learner whose own first pass
    /// reveals values that are not finite.
    pub fn check_form(&self, learner: &str, abilities: &Abilities) -> Result<()> {
        let refusal = if !abilities.sparse && self.x().is_sparse() {
            "sparse features; convert them to a dense matrix first".to_owned()
        } else if !abilities.weights && self.weights().is_some() {
            "row weights; fit it without them".to_owned()
        } else if let Some(column) = self.kinds.first_category().filter(|_| !abilities.categories) {
            format!("categories, as in column {column}; one-hot encode them first")
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(format!("{learner} does not take {refusal}")))
    }
}
