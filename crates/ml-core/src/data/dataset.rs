//! The user's handle on training data.

use std::ops::Deref;

use super::{
    ClassList, ClassSetList, ClassSets, Classes, ColumnKind, ColumnKinds, IntoTarget, NoTarget,
    Numbers, PartialClasses, Samples, Target, Vectors, WeightKind,
};
use crate::{Error, Features, Float, Result};

/// Training data: [`Samples`], to which it dereferences, and the labels behind their class indices.
///
/// ```
/// use ml_core::prelude::*;
///
/// let x = dmatrix![0.5, 1.0; 1.5, 0.0; 2.5, 1.0; 3.5, 2.0];
/// let data = Dataset::classification(&x, &["well", "ill", "well", "ill"])?
///     .weights(&[1.0, 2.0, 1.0, 1.0])?
///     .groups(&["patient 1", "patient 1", "patient 2", "patient 3"])?
///     .categories(&[1])?;
/// assert_eq!(data.classes(), ["ill", "well"]);
/// assert_eq!(data.target().indices(), [1, 0, 1, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Dataset<'a, T, L = ()> {
    samples: Samples<'a, T>,
    labels: L,
}

macro_rules! constructor {
    ($(#[$doc:meta])* $name:ident, $target:ident) => {
        impl<'a, L> Dataset<'a, $target, L> {
            $(#[$doc])*
            pub fn $name(
                x: impl Into<Features<'a>>,
                y: impl IntoTarget<$target, Labels = L>,
            ) -> Result<Self> {
                Self::new(x, y)
            }
        }
    };
}

constructor!(
    /// One number a row.
    regression, Numbers
);
constructor!(
    /// Several numbers a row, as a matrix of rows × outputs.
    vector_regression, Vectors
);
constructor!(
    /// One label a row. There must be two different labels.
    classification, Classes
);
constructor!(
    /// A set of labels a row.
    multi_label, ClassSets
);
constructor!(
    /// A label for some rows, and `None` for the others.
    semi_supervised, PartialClasses
);

impl<'a> Dataset<'a, NoTarget> {
    /// Rows without a target.
    pub fn unsupervised(x: impl Into<Features<'a>>) -> Result<Self> {
        Ok(Samples::new(x, NoTarget)?.into())
    }
}

impl<'a, T: Target, L> Dataset<'a, T, L> {
    /// A dataset of whichever kind the code around it needs.
    pub fn new(x: impl Into<Features<'a>>, y: impl IntoTarget<T, Labels = L>) -> Result<Self> {
        let (target, labels) = y.into_target()?;
        Ok(Self { samples: Samples::new(x, target)?, labels })
    }

    /// Says how often each row occurred: weight k counts as k copies of the row, and 0 as none. Weights
    /// of which only the ratios matter are [`relative_weights`](Self::relative_weights).
    pub fn weights<F: Float>(self, weights: &[F]) -> Result<Self> {
        let weights = weights.iter().map(|weight| weight.to_f64()).collect();
        Ok(Self { samples: self.samples.with_weights(weights)?, ..self })
    }

    /// Weighs the rows by survey weights, exposures or importances, whose unit means nothing. They are
    /// divided by their mean, so that the rows together are as much evidence as they were.
    pub fn relative_weights<F: Float>(self, weights: &[F]) -> Result<Self> {
        let Self { samples, labels } = self.weights(weights)?;
        Ok(Self { samples: WeightKind::Relative.apply(samples)?, labels })
    }

    /// Groups the rows. Every random split, however deeply nested, keeps each group on one side.
    pub fn groups<G: Ord>(self, groups: &[G]) -> Result<Self> {
        let mut distinct: Vec<&G> = groups.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let groups = groups.iter().map(|group| distinct.partition_point(|g| *g < group)).collect();
        Ok(Self { samples: self.samples.with_groups(groups)?, ..self })
    }

    /// Gives each row a time, by which [`ForwardSplit`](crate::split::ForwardSplit) orders them.
    pub fn times(self, times: &[f64]) -> Result<Self> {
        Ok(Self { samples: self.samples.with_times(times.to_vec())?, ..self })
    }

    /// Declares that these columns hold category codes 0, 1, 2, … (or NaN), which have no order.
    pub fn categories(self, columns: &[usize]) -> Result<Self> {
        let (x, mut kinds) = (self.x(), self.kinds().iter().collect::<Vec<_>>());
        for &column in columns {
            let expected = format!("below {}", x.ncols());
            *kinds.get_mut(column).ok_or(Error::parameter(
                "a category column",
                column,
                expected,
            ))? = ColumnKind::Category { levels: 1 };
        }
        for row in 0..x.nrows() {
            x.for_each_stored(row, |column, code| {
                if let ColumnKind::Category { levels } = &mut kinds[column] {
                    *levels = (*levels).max((code + 1.0) as u32);
                }
            });
        }
        Ok(Self { samples: self.samples.with_kinds(kinds.into_iter().collect())?, ..self })
    }

    /// Declares what every column holds, as a table's schema gives it.
    pub fn column_kinds(self, kinds: ColumnKinds) -> Result<Self> {
        Ok(Self { samples: self.samples.with_kinds(kinds)?, ..self })
    }

    /// A copy of the given rows, such as one side of a [`Split`](crate::split::Split).
    pub fn select(&self, rows: &[usize]) -> Result<Dataset<'static, T, L>>
    where
        L: Clone,
    {
        Ok(Dataset { samples: self.samples.select(rows)?, labels: self.labels.clone() })
    }

    /// The rows as algorithms see them, from which weights, groups and times can be read back.
    pub fn samples(&self) -> &Samples<'a, T> {
        &self.samples
    }

    pub(crate) fn labels(&self) -> &L {
        &self.labels
    }
}

impl<T, L> Dataset<'_, T, ClassList<L>> {
    /// The distinct labels in sorted order. Class indices point into this list.
    pub fn classes(&self) -> &[L] {
        &self.labels.0
    }
}

impl<L> Dataset<'_, ClassSets, ClassSetList<L>> {
    /// The distinct labels in sorted order, which is the order of the indicator columns.
    pub fn classes(&self) -> &[L] {
        &self.labels.0
    }
}

impl<'a, T, L> Deref for Dataset<'a, T, L> {
    type Target = Samples<'a, T>;
    fn deref(&self) -> &Samples<'a, T> {
        &self.samples
    }
}

impl<'a, T> From<Samples<'a, T>> for Dataset<'a, T> {
    fn from(samples: Samples<'a, T>) -> Self {
        Self { samples, labels: () }
    }
}
