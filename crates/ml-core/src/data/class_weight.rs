//! Weights by class, and classes that have no weight at all.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{Classes, Samples};
use crate::settings::{Parameter, Value};
use crate::{Error, Result, check};

/// A factor on the weight of each row, by its class.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every factor is 1.
    #[default]
    Uniform,
    /// Every class that has rows ends with the same total weight, and the overall total is unchanged.
    Balanced,
    /// One factor for each class, in sorted order of the labels.
    Given(Vec<f64>),
}

impl ClassWeight {
    /// The factor for each class of `data`.
    pub fn factors(&self, data: &Samples<'_, Classes>) -> Result<Vec<f64>> {
        let n_classes = data.target().n_classes();
        match self {
            Self::Uniform => Ok(vec![1.0; n_classes]),
            Self::Balanced => {
                let totals = data.class_totals();
                let present = totals.iter().filter(|&&total| total > 0.0).count();
                let each = data.total_weight() / present as f64;
                Ok(totals.iter().map(|&sum| if sum > 0.0 { each / sum } else { 1.0 }).collect())
            }
            Self::Given(factors) => {
                check::count("class weights, one for each class", n_classes, factors.len())?;
                factors.iter().try_for_each(|&f| check::non_negative("a class weight", f))?;
                Ok(factors.clone())
            }
        }
    }
}

impl Parameter for ClassWeight {
    fn expected() -> String {
        "none, balanced, or one number for each class, separated by spaces".to_owned()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::Uniform => Value::None,
            Self::Balanced => Value::Text("balanced".to_owned()),
            Self::Given(factors) => factors.to_value(),
        }
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::None => Some(Self::Uniform),
            _ if value.is_word("balanced") => Some(Self::Balanced),
            _ => Vec::from_value(value).map(Self::Given),
        }
    }
}

impl Samples<'_, Classes> {
    /// The total weight of the rows of each class.
    pub fn class_totals(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.target().n_classes()];
        let classes = self.target().indices().iter().enumerate();
        classes.for_each(|(row, &class)| totals[class] += self.weight(row));
        totals
    }

    /// The same rows with each weight multiplied by its class's factor.
    pub fn class_weighted(&self, class_weight: &ClassWeight) -> Result<Self> {
        if *class_weight == ClassWeight::Uniform {
            return Ok(self.clone());
        }
        let factors = class_weight.factors(self)?;
        let classes = self.target().indices().iter().enumerate();
        self.reweighted(classes.map(|(row, &y)| self.weight(row) * factors[y]).collect())
    }

    /// The rows that have weight, renumbered to the classes that they have, and the way back.
    ///
    /// For solvers that need every class to have rows. Fails if only one class does.
    pub fn with_present_classes(&self) -> Result<(Self, PresentClasses)> {
        let totals = self.class_totals();
        let present: Vec<_> = (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        let data = self.without_weightless_rows()?;
        let renumber = |class: &usize| present.partition_point(|other| other < class);
        let target =
            Classes::new(data.target().indices().iter().map(renumber).collect(), present.len())?;
        Ok((data.with_target(target)?, PresentClasses { present, n_classes: totals.len() }))
    }
}

/// Which classes of the whole list had rows at training.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<bool>", into = "Vec<bool>")]
pub struct PresentClasses {
    present: Vec<usize>,
    n_classes: usize,
}

impl PresentClasses {
    /// The length of the whole class list.
    pub fn n_classes(&self) -> usize {
        self.n_classes
    }

    /// The classes that had rows, in order. There are at least two.
    pub fn indices(&self) -> &[usize] {
        &self.present
    }

    /// Widens a matrix with a column for each present class to one for each class. Pass −∞ as the
    /// `absent` value for scores, and 0 for probabilities.
    pub fn expand(&self, narrow: DMatrix<f64>, absent: f64) -> DMatrix<f64> {
        if self.present.len() == self.n_classes {
            return narrow;
        }
        let mut wide = DMatrix::from_element(narrow.nrows(), self.n_classes, absent);
        for (column, &class) in narrow.column_iter().zip(&self.present) {
            wide.set_column(class, &column);
        }
        wide
    }
}

impl From<PresentClasses> for Vec<bool> {
    fn from(classes: PresentClasses) -> Self {
        (0..classes.n_classes).map(|class| classes.present.binary_search(&class).is_ok()).collect()
    }
}

impl TryFrom<Vec<bool>> for PresentClasses {
    type Error = Error;
    fn try_from(flags: Vec<bool>) -> Result<Self> {
        let present: Vec<_> = (0..flags.len()).filter(|&class| flags[class]).collect();
        check::saved(present.len() >= 2, "fewer than two classes")?;
        Ok(Self { present, n_classes: flags.len() })
    }
}
