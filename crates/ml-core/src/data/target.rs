//! The kinds of target, in the form that algorithms see: numbers and class indices.

use std::fmt::Debug;

use nalgebra::DMatrix;

use crate::{Error, Result};

/// What is to be predicted for each row. A learner names one of the implementors.
pub trait Target: Debug + Clone + Send + Sync + 'static {
    /// The number of rows, unless there is no target.
    fn nrows(&self) -> Option<usize>;
    /// The targets of the given rows, in that order. The class list stays whole.
    #[must_use]
    fn select(&self, rows: &[usize]) -> Self;
    /// The target for code that works with every kind, such as splitters and steps.
    fn view(&self) -> TargetView<'_>;
}

/// A target whose kind is known at run time.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum TargetView<'a> {
    /// One number a row.
    Numbers(&'a Numbers),
    /// Several numbers a row.
    Vectors(&'a Vectors),
    /// One class a row.
    Classes(&'a Classes),
    /// Any number of classes a row.
    ClassSets(&'a ClassSets),
    /// One class for some rows.
    PartialClasses(&'a PartialClasses),
    /// No target.
    None,
}

impl TargetView<'_> {
    /// The target as columns of numbers, if every row has one. Two classes give one column of 0 and 1,
    /// and more give one each.
    pub fn to_columns(self) -> Option<DMatrix<f64>> {
        match self {
            Self::Numbers(y) => Some(Vectors::from(y).0),
            Self::Vectors(y) => Some(y.0.clone()),
            Self::ClassSets(y) => Some(y.to_vectors().0),
            Self::Classes(y) => {
                let first = usize::from(y.n_classes == 2);
                let has = |row: usize, column| f64::from(y.indices[row] == first + column);
                Some(DMatrix::from_fn(y.indices.len(), y.n_classes - first, has))
            }
            Self::PartialClasses(_) | Self::None => None,
        }
    }
}

/// One finite number a row: regression.
#[derive(Debug, Clone, PartialEq)]
pub struct Numbers(Vec<f64>);

/// Several finite numbers a row: vector regression.
#[derive(Debug, Clone, PartialEq)]
pub struct Vectors(DMatrix<f64>);

/// One class a row, as an index into the sorted class list: classification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Classes {
    indices: Vec<usize>,
    n_classes: usize,
}

/// Any number of classes a row: multi-label classification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassSets(DMatrix<bool>);

/// One class for some rows and none for the others: semi-supervised classification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartialClasses {
    indices: Vec<Option<usize>>,
    n_classes: usize,
}

/// No target: unsupervised learning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NoTarget;

fn check_finite(values: &[f64], nrows: usize) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        None => Ok(()),
        Some(at) => Err(Error::Row {
            what: "target",
            row: at % nrows,
            value: values[at],
            expected: "a finite number",
        }),
    }
}

fn check_indices(indices: impl Iterator<Item = Option<usize>>, n_classes: usize) -> Result<()> {
    if n_classes < 2 {
        return Err(if n_classes == 0 {
            Error::Empty("labelled rows")
        } else {
            Error::SingleClass
        });
    }
    for (row, index) in indices.enumerate() {
        if let Some(index) = index.filter(|&index| index >= n_classes) {
            let expected = "below the number of classes";
            return Err(Error::Row { what: "class index", row, value: index as f64, expected });
        }
    }
    Ok(())
}

pub(crate) fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

impl Numbers {
    /// Fails if a value is not finite.
    pub fn new(values: Vec<f64>) -> Result<Self> {
        check_finite(&values, values.len())?;
        Ok(Self(values))
    }

    /// One number for each row.
    pub fn values(&self) -> &[f64] {
        &self.0
    }
}

impl Vectors {
    /// Takes rows × outputs. Fails if a value is not finite or there is no output.
    pub fn new(values: DMatrix<f64>) -> Result<Self> {
        if values.ncols() == 0 {
            return Err(Error::Empty("target columns"));
        }
        check_finite(values.as_slice(), values.nrows())?;
        Ok(Self(values))
    }

    /// Rows × outputs.
    pub fn values(&self) -> &DMatrix<f64> {
        &self.0
    }

    /// One output as a target of its own.
    pub fn output(&self, output: usize) -> Numbers {
        Numbers(self.0.column(output).iter().copied().collect())
    }
}

impl From<&Numbers> for Vectors {
    fn from(numbers: &Numbers) -> Self {
        Self(DMatrix::from_column_slice(numbers.0.len(), 1, &numbers.0))
    }
}

impl Classes {
    /// Takes indices below `n_classes`, which is at least 2. A class may have no row.
    pub fn new(indices: Vec<usize>, n_classes: usize) -> Result<Self> {
        check_indices(indices.iter().copied().map(Some), n_classes)?;
        Ok(Self { indices, n_classes })
    }

    /// The class of each row.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The length of the class list, including classes that no row here has.
    pub fn n_classes(&self) -> usize {
        self.n_classes
    }
}

impl ClassSets {
    /// Takes rows × classes, true where the row has the class. Fails if there is no class.
    pub fn new(indicators: DMatrix<bool>) -> Result<Self> {
        if indicators.ncols() == 0 { Err(Error::Empty("classes")) } else { Ok(Self(indicators)) }
    }

    /// Rows × classes, true where the row has the class.
    pub fn indicators(&self) -> &DMatrix<bool> {
        &self.0
    }

    /// Whether each row has one class, as a target in which 1 means that it does.
    pub fn binary(&self, class: usize) -> Classes {
        Classes {
            indices: self.0.column(class).iter().map(|&has| has.into()).collect(),
            n_classes: 2,
        }
    }

    /// The indicators as zeros and ones.
    pub fn to_vectors(&self) -> Vectors {
        Vectors(self.0.map(f64::from))
    }
}

impl PartialClasses {
    /// Takes indices below `n_classes`, which is at least 2, and `None` for unlabelled rows.
    pub fn new(indices: Vec<Option<usize>>, n_classes: usize) -> Result<Self> {
        check_indices(indices.iter().copied(), n_classes)?;
        Ok(Self { indices, n_classes })
    }

    /// The class of each row that has one.
    pub fn indices(&self) -> &[Option<usize>] {
        &self.indices
    }

    /// The length of the class list, including classes that no row here has.
    pub fn n_classes(&self) -> usize {
        self.n_classes
    }

    /// The rows that have a class, and their classes.
    pub fn labelled(&self) -> (Vec<usize>, Classes) {
        let labelled = self.indices.iter().enumerate().filter_map(|(row, y)| Some((row, (*y)?)));
        let (rows, indices) = labelled.unzip();
        (rows, Classes { indices, n_classes: self.n_classes })
    }
}

macro_rules! target {
    ($kind:ident, |$this:ident, $rows:ident| $nrows:expr, $select:expr) => {
        impl Target for $kind {
            fn nrows(&self) -> Option<usize> {
                let $this = self;
                Some($nrows)
            }
            fn select(&self, $rows: &[usize]) -> Self {
                let $this = self;
                $select
            }
            fn view(&self) -> TargetView<'_> {
                TargetView::$kind(self)
            }
        }
    };
}

target!(Numbers, |y, rows| y.0.len(), Self(pick(&y.0, rows)));
target!(Vectors, |y, rows| y.0.nrows(), Self(y.0.select_rows(rows)));
target!(ClassSets, |y, rows| y.0.nrows(), Self(y.0.select_rows(rows)));
target!(Classes, |y, rows| y.indices.len(), Self { indices: pick(&y.indices, rows), ..*y });
target!(PartialClasses, |y, rows| y.indices.len(), Self { indices: pick(&y.indices, rows), ..*y });

impl Target for NoTarget {
    fn nrows(&self) -> Option<usize> {
        None
    }
    fn select(&self, _rows: &[usize]) -> Self {
        Self
    }
    fn view(&self) -> TargetView<'_> {
        TargetView::None
    }
}
