//! The edge at which a user's labels become class indices, and indices become labels again.

use std::collections::BTreeSet;
use std::ops::Deref;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::{ClassSets, Classes, Dataset, Numbers, PartialClasses, Samples, Vectors};
use crate::{
    Classifier, Error, Features, Float, GenerativeClassifier, Model, MultiLabelClassifier, Result,
    check,
};

/// What a dataset remembers of the user's labels, to give back to a model that is fitted on it.
pub trait Labels {
    /// The model as the user gets it.
    type Fitted<M>;
    /// Joins the labels to a model of class indices.
    fn attach<M>(&self, model: M) -> Self::Fitted<M>;
}

/// Targets without labels: the model is returned as it is.
impl Labels for () {
    type Fitted<M> = M;
    fn attach<M>(&self, model: M) -> M {
        model
    }
}

/// The distinct labels of a dataset with one class a row, in sorted order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassList<L>(pub(super) Vec<L>);

/// The distinct labels of a dataset with a set of classes a row, in sorted order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassSetList<L>(pub(super) Vec<L>);

/// A classifier together with its labels. It dereferences to the model, which has the scores,
/// probabilities and whatever else was learned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedLabelled<M, L>")]
#[serde(bound(deserialize = "M: Classifier + Deserialize<'de>, L: Deserialize<'de>"))]
pub struct Labelled<M, L> {
    model: M,
    classes: Vec<L>,
}

/// A multi-label classifier together with its labels. It dereferences to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedLabelled<M, L>")]
#[serde(bound(deserialize = "M: MultiLabelClassifier + Deserialize<'de>, L: Deserialize<'de>"))]
pub struct MultiLabelled<M, L> {
    model: M,
    classes: Vec<L>,
}

#[derive(Deserialize)]
struct SavedLabelled<M, L> {
    model: M,
    classes: Vec<L>,
}

macro_rules! labelled {
    ($wrapper:ident, $list:ident, $model:ident) => {
        impl<L: Clone> Labels for $list<L> {
            type Fitted<M> = $wrapper<M, L>;
            fn attach<M>(&self, model: M) -> $wrapper<M, L> {
                $wrapper { model, classes: self.0.clone() }
            }
        }

        impl<M: Model, L> $wrapper<M, L> {
            /// The labels in sorted order, which is the order of the columns of scores and
            /// probabilities.
            pub fn classes(&self) -> &[L] {
                &self.classes
            }

            /// The model of class indices, without the labels.
            pub fn into_model(self) -> M {
                self.model
            }
        }

        impl<M, L> Deref for $wrapper<M, L> {
            type Target = M;
            fn deref(&self) -> &M {
                &self.model
            }
        }

        impl<M: $model, L> TryFrom<SavedLabelled<M, L>> for $wrapper<M, L> {
            type Error = Error;
            fn try_from(SavedLabelled { model, classes }: SavedLabelled<M, L>) -> Result<Self> {
                check::saved(model.n_classes() == classes.len(), "labels and classes differ")?;
                Ok(Self { model, classes })
            }
        }
    };
}

labelled!(Labelled, ClassList, Classifier);
labelled!(MultiLabelled, ClassSetList, MultiLabelClassifier);

impl<M: Classifier, L: Clone> Labelled<M, L> {
    /// The label with the highest score for each row. A tie goes to the first in sorted order.
    pub fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<L>> {
        let indices = self.model.class_indices(x.into())?;
        Ok(indices.into_iter().map(|class| self.classes[class].clone()).collect())
    }
}

impl<M, L: Ord> Labelled<M, L> {
    /// The rows of `data` with their classes numbered as the model's are, as metrics need them. The data may
    /// lack some classes, but one that the model does not know is an error.
    pub fn align<'a>(
        &self,
        data: &Dataset<'a, Classes, ClassList<L>>,
    ) -> Result<Samples<'a, Classes>> {
        let index = |(row, &class): (usize, &usize)| {
            self.classes.binary_search(&data.classes()[class]).map_err(|_| {
                Error::Input(format!("row {row} has a class that the model was not trained on"))
            })
        };
        let indices = data.target().indices().iter().enumerate().map(index);
        data.with_target(Classes::new(indices.collect::<Result<_>>()?, self.classes.len())?)
    }
}

impl<M: GenerativeClassifier, L: Clone> Labelled<M, L> {
    /// The same model for a population with other class shares, given in the order of
    /// [`classes`](Self::classes).
    pub fn with_priors(&self, priors: &[f64]) -> Result<Self> {
        Ok(Self { model: self.model.with_priors(priors)?, classes: self.classes.clone() })
    }

    /// Draws new rows and their labels.
    pub fn sample(&self, rows: usize, seed: u64) -> Result<(DMatrix<f64>, Vec<L>)> {
        let (x, indices) = self.model.sample(rows, seed)?;
        Ok((x, indices.into_iter().map(|class| self.classes[class].clone()).collect()))
    }
}

impl<M: MultiLabelClassifier, L: Clone> MultiLabelled<M, L> {
    /// The labels with a score above 0 for each row, in sorted order.
    pub fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<Vec<L>>> {
        let indicators = self.model.indicators(x.into())?;
        let labels_of = |row| {
            let present = (0..self.classes.len()).filter(|&class| indicators[(row, class)]);
            present.map(|class| self.classes[class].clone()).collect()
        };
        Ok((0..indicators.nrows()).map(labels_of).collect())
    }
}

/// A user's `y` that can become the target `T`.
///
/// | Target | `y` is a reference to a slice, array or `Vec` of | Or |
/// |---|---|---|
/// | [`Numbers`] | `f32` or `f64` | `&DVector` |
/// | [`Vectors`] | | `&DMatrix`, rows × outputs |
/// | [`Classes`] | any `Ord + Clone` label | |
/// | [`ClassSets`] | `Vec`s of labels | `&DMatrix<bool>`, whose labels are its column numbers |
/// | [`PartialClasses`] | `Option`s of labels | |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the target of this learner, which needs `{T}`",
    note = "regressors take `&[f64]` or `&[f32]`; classifiers take `&[L]` for any `L: Ord + Clone`"
)]
pub trait IntoTarget<T> {
    /// What must be kept to report predictions in the user's terms.
    type Labels: Labels;
    /// Checks and converts the values.
    fn into_target(self) -> Result<(T, Self::Labels)>;
}

fn sorted_distinct<'a, L: Ord + Clone + 'a>(mut labels: impl Iterator<Item = &'a L>) -> Vec<L> {
    let mut distinct = BTreeSet::from_iter(labels.by_ref().take(256));
    // Most later labels are among the first, where a search needs no branch.
    let known = Vec::from_iter(distinct.iter().copied());
    distinct.extend(labels.filter(|label| known.binary_search(label).is_err()));
    distinct.into_iter().cloned().collect()
}

fn index_of<L: Ord>(classes: &[L], label: &L) -> usize {
    classes.partition_point(|class| class < label)
}

impl<F: Float> IntoTarget<Numbers> for &[F] {
    type Labels = ();
    fn into_target(self) -> Result<(Numbers, ())> {
        Ok((Numbers::new(self.iter().map(|value| value.to_f64()).collect())?, ()))
    }
}

impl<F: Float> IntoTarget<Numbers> for &DVector<F> {
    type Labels = ();
    fn into_target(self) -> Result<(Numbers, ())> {
        self.as_slice().into_target()
    }
}

impl<F: Float> IntoTarget<Vectors> for &DMatrix<F> {
    type Labels = ();
    fn into_target(self) -> Result<(Vectors, ())> {
        Ok((Vectors::new(self.map(Float::to_f64))?, ()))
    }
}

impl<L: Ord + Clone> IntoTarget<Classes> for &[L] {
    type Labels = ClassList<L>;
    fn into_target(self) -> Result<(Classes, ClassList<L>)> {
        let classes = sorted_distinct(self.iter());
        let indices = self.iter().map(|label| index_of(&classes, label)).collect();
        Ok((Classes::new(indices, classes.len())?, ClassList(classes)))
    }
}

impl<L: Ord + Clone> IntoTarget<PartialClasses> for &[Option<L>] {
    type Labels = ClassList<L>;
    fn into_target(self) -> Result<(PartialClasses, ClassList<L>)> {
        let classes = sorted_distinct(self.iter().flatten());
        let indices = self.iter().map(|label| Some(index_of(&classes, label.as_ref()?))).collect();
        Ok((PartialClasses::new(indices, classes.len())?, ClassList(classes)))
    }
}

impl<L: Ord + Clone> IntoTarget<ClassSets> for &[Vec<L>] {
    type Labels = ClassSetList<L>;
    fn into_target(self) -> Result<(ClassSets, ClassSetList<L>)> {
        let classes = sorted_distinct(self.iter().flatten());
        let mut indicators = DMatrix::from_element(self.len(), classes.len(), false);
        for (row, labels) in self.iter().enumerate() {
            labels.iter().for_each(|label| indicators[(row, index_of(&classes, label))] = true);
        }
        Ok((ClassSets::new(indicators)?, ClassSetList(classes)))
    }
}

impl IntoTarget<ClassSets> for &DMatrix<bool> {
    type Labels = ClassSetList<usize>;
    fn into_target(self) -> Result<(ClassSets, ClassSetList<usize>)> {
        Ok((ClassSets::new(self.clone())?, ClassSetList((0..self.ncols()).collect())))
    }
}

macro_rules! as_slice {
    ($container:ty $(, $length:ident)?) => {
        impl<'a, T, E $(, const $length: usize)?> IntoTarget<T> for &'a $container
        where
            &'a [E]: IntoTarget<T>,
        {
            type Labels = <&'a [E] as IntoTarget<T>>::Labels;
            fn into_target(self) -> Result<(T, Self::Labels)> {
                self[..].into_target()
            }
        }
    };
}

as_slice!(Vec<E>);
as_slice!([E; N], N);
