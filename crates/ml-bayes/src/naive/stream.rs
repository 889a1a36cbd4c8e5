//! Naive Bayes on batches. A model needs only sums over the rows, and those add up.

use ml_core::nalgebra::DMatrix;
use ml_core::{
    ClassList, Classes, Error, Features, IntoTarget, Labelled, Labels, Learner, Result, Samples,
    check,
};
use serde::{Deserialize, Serialize};

use super::columns::ColumnSums;
use super::counts::Tally;

/// Any kind of naive Bayes, as the two halves of its fit.
pub trait NaiveBayes: Learner<Target = Classes> {
    /// All that a model needs of these rows, which may lack any of the classes.
    fn sums(&self, data: &Samples<'_, Classes>) -> Result<NaiveBayesSums>;

    /// The model of the rows that have these `sums`. If they all have one class, it is always predicted.
    fn model(&self, sums: &NaiveBayesSums) -> Result<Self::Model>;
}

/// All that naive Bayes needs of some rows. It can be saved, and those of several batches or machines add up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NaiveBayesSums {
    pub(super) totals: Vec<f64>,
    pub(super) cells: Cells,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Cells {
    Columns(Vec<ColumnSums>),
    /// All classes of one column, then of the next.
    Counts(Vec<Tally>),
}

impl NaiveBayesSums {
    /// The weight of each class.
    pub fn class_totals(&self) -> &[f64] {
        &self.totals
    }

    /// For counts and flags, their weighted sums, classes × features.
    pub fn feature_totals(&self) -> Option<DMatrix<f64>> {
        let Cells::Counts(tallies) = &self.cells else { return None };
        self.by_class(tallies.iter().map(|tally| tally.sum).collect())
    }

    /// The weight of each level, classes × levels, if `column` holds categories.
    pub fn level_totals(&self, column: usize) -> Option<DMatrix<f64>> {
        let Cells::Columns(columns) = &self.cells else { return None };
        let ColumnSums::Levels(table) = columns.get(column)? else { return None };
        self.by_class(table.clone())
    }

    /// The sums of the rows of both.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        self.check().and(other.check())?;
        check::count("classes", self.totals.len(), other.totals.len())?;
        check::count("columns", self.width(), other.width())?;
        let cells = match (&self.cells, &other.cells) {
            (Cells::Columns(a), Cells::Columns(b)) => {
                Cells::Columns(a.iter().zip(b).map(|(a, b)| a.plus(b)).collect::<Result<_>>()?)
            }
            (Cells::Counts(a), Cells::Counts(b)) => {
                let add = |(a, b): (&Tally, &Tally)| Tally {
                    sum: a.sum + b.sum,
                    observed: a.observed + b.observed,
                };
                Cells::Counts(a.iter().zip(b).map(add).collect())
            }
            _ => return Err(Self::mismatch()),
        };
        Ok(Self {
            totals: self.totals.iter().zip(&other.totals).map(|(a, b)| a + b).collect(),
            cells,
        })
    }

    fn by_class(&self, cells: Vec<f64>) -> Option<DMatrix<f64>> {
        let classes = self.totals.len();
        let is_whole = classes > 0 && cells.len().is_multiple_of(classes);
        is_whole.then(|| DMatrix::from_vec(classes, cells.len() / classes, cells))
    }

    fn width(&self) -> usize {
        match &self.cells {
            Cells::Columns(columns) => columns.len(),
            Cells::Counts(tallies) => tallies.len() / self.totals.len(),
        }
    }

    /// Fails unless sums that were loaded have a shape that rows could give.
    pub(super) fn check(&self) -> Result<()> {
        let classes = self.totals.len();
        let fits = match &self.cells {
            Cells::Columns(columns) => columns.iter().all(|column| column.fits(classes)),
            Cells::Counts(tallies) => tallies.len().is_multiple_of(classes),
        };
        check::saved(classes > 0 && fits, "the sums do not fit the classes")
    }

    pub(super) fn mismatch() -> Error {
        Error::Input(
            "the sums are those of another kind of naive Bayes, or of other kinds of column"
                .to_owned(),
        )
    }
}

/// Naive Bayes in progress. Its model is that of all batches together, in any order, but for rounding.
///
/// ```
/// use ml_bayes::{MultinomialNb, prelude::*};
///
/// let mut stream = MultinomialNb::new().stream(&["ham", "spam"])?;
/// stream.update(&dmatrix![5.0, 0.0], &["ham"])?;
/// stream.update(&dmatrix![1.0, 4.0], &["spam"])?;
/// assert_eq!(stream.model()?.predict(&dmatrix![0.0, 2.0])?, ["spam"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct NaiveBayesStream<N, L> {
    learner: N,
    sorted: Vec<L>,
    labels: ClassList<L>,
    sums: Option<NaiveBayesSums>,
}

impl<N: NaiveBayes, L: Ord + Clone> NaiveBayesStream<N, L> {
    pub(super) fn new(learner: N, classes: &[L]) -> Result<Self> {
        let mut sorted = classes.to_vec();
        sorted.sort();
        sorted.dedup();
        let (_, labels): (Classes, _) = classes.into_target()?;
        Ok(Self { learner, sorted, labels, sums: None })
    }

    /// Learns from the rows of `x` and their labels `y`. A batch that is refused changes nothing.
    pub fn update<'a>(&mut self, x: impl Into<Features<'a>>, y: &[L]) -> Result<()> {
        let index = |(row, label): (usize, &L)| {
            let unknown = |_| {
                Error::Input(format!(
                    "the label of row {row} is not among the classes of the stream"
                ))
            };
            self.sorted.binary_search(label).map_err(unknown)
        };
        let indices = y.iter().enumerate().map(index).collect::<Result<_>>()?;
        self.add(&self.learner.sums(&Samples::new(x, Classes::new(indices, self.sorted.len())?)?)?)
    }

    /// Takes in the [sums](NaiveBayes::sums) of other rows, such as weighted ones or those of a checkpoint.
    pub fn add(&mut self, sums: &NaiveBayesSums) -> Result<()> {
        check::count("classes", self.sorted.len(), sums.totals.len())?;
        self.sums =
            Some(self.sums.as_ref().map_or_else(|| Ok(sums.clone()), |own| own.plus(sums))?);
        Ok(())
    }

    /// What it has learned, unless it has had no batch.
    pub fn checkpoint(&self) -> Option<NaiveBayesSums> {
        self.sums.clone()
    }

    /// The model of the batches so far. Fails if there has been none.
    pub fn model(&self) -> Result<Labelled<N::Model, L>> {
        Ok(self.labels.attach(self.learner.model(self.sums.as_ref().ok_or(Error::Empty("rows"))?)?))
    }
}
