//! A model's answers for a table.

use std::borrow::Cow;

use ml_catalog::Task;
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Result, Structure};
use ml_eval::CostMatrix;

use crate::conformal::Cover;
use crate::metric::{decide, no_and_yes};
use crate::oddities::Oddities;
use crate::target::TargetColumn;

/// The predictions for each row of a table.
///
/// With one target, ask for its [`labels`](Self::labels), [`probabilities`](Self::probabilities) or
/// [`numbers`](Self::numbers). With several, first pick one by [`target`](Self::target).
#[derive(Debug, Clone)]
pub struct Predictions<'m> {
    task: Task,
    targets: &'m [TargetColumn],
    #[doc(hidden)]
    pub outputs: DMatrix<f64>,
    has_probabilities: bool,
    /// For each target that has classes, the class of each row.
    decisions: Vec<Vec<usize>>,
    pub(crate) oddities: Oddities,
    /// For each target, if an interval was asked for.
    pub(crate) covers: Vec<Cover>,
}

impl<'m> Predictions<'m> {
    pub(crate) fn new(
        task: Task,
        targets: &'m [TargetColumn],
        costs: Option<&CostMatrix>,
        has_probabilities: bool,
        outputs: DMatrix<f64>,
        oddities: Oddities,
    ) -> Result<Self> {
        let undecided = Self {
            task,
            targets,
            outputs,
            has_probabilities,
            decisions: Vec::new(),
            oddities,
            covers: Vec::new(),
        };
        let of_classes = undecided.targets().filter(|target| target.classes().is_ok());
        let decisions = of_classes.map(|own| Ok(decide(&own.shares(), costs)?.0));
        Ok(Self { decisions: decisions.collect::<Result<_>>()?, ..undecided })
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.outputs.nrows()
    }

    /// The predicted class for each row; see [`TargetPredictions::labels`].
    pub fn labels(&self) -> Result<Vec<&'m str>> {
        self.only()?.labels()
    }

    /// Rows × the model's [classes](crate::Model::classes).
    pub fn probabilities(&self) -> Result<DMatrix<f64>> {
        self.only()?.probabilities()
    }

    /// The predicted number for each row.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        self.only()?.numbers()
    }

    /// The lower and upper end of each row's interval; see [`TargetPredictions::bounds`].
    pub fn bounds(&self) -> Result<Vec<(f64, f64)>> {
        self.only()?.bounds()
    }

    /// The classes that each row may have; see [`TargetPredictions::sets`].
    pub fn sets(&self) -> Result<Vec<Vec<&'m str>>> {
        self.only()?.sets()
    }

    /// The predictions for the target called `name`.
    pub fn target(&self, name: &str) -> Result<TargetPredictions<'_, 'm>> {
        self.targets().find(|target| target.column().name() == name).ok_or_else(|| {
            let names: Vec<_> = self.targets.iter().map(TargetColumn::name).collect();
            Error::unknown_name("target", name, &names)
        })
    }

    /// The predictions for each target, in the order of [`Model::targets`](crate::Model::targets).
    pub fn targets(&self) -> impl ExactSizeIterator<Item = TargetPredictions<'_, 'm>> {
        (0..self.targets.len()).map(|index| TargetPredictions { all: self, index })
    }

    /// The clusters, components or outlier scores, from a model that has no target.
    pub fn structure(&self) -> Result<Structure> {
        match self.task.has_target() {
            true => Err(lacks(self.task, "clusters, components or outlier scores")),
            false => Ok(structure(self.task, self.outputs.clone())),
        }
    }

    /// The columns that had categories unseen at training, and in how many cells. Those count as missing.
    pub fn unseen(&self) -> &[(String, usize)] {
        &self.oddities.unseen
    }

    /// The columns that had numbers or dates far outside their range at training, and in how many cells.
    pub fn far(&self) -> &[(String, usize)] {
        &self.oddities.far
    }

    /// What the user should know, one line each.
    pub fn warnings(&self) -> Vec<String> {
        self.oddities.warnings()
    }

    pub(crate) fn only(&self) -> Result<TargetPredictions<'_, 'm>> {
        match self.targets.len() {
            0 => Err(lacks(self.task, "predictions of a target")),
            1 => Ok(TargetPredictions { all: self, index: 0 }),
            _ => Err(Error::Unsupported("the model has several targets; pick one first".into())),
        }
    }
}

/// What the `outputs` of a model without a target stand for.
pub fn structure(task: Task, outputs: DMatrix<f64>) -> Structure {
    let column = |index| outputs.column(index).into_iter().copied();
    match task {
        Task::Cluster => {
            Structure::Clusters(column(0).map(|cluster| Some(cluster as usize)).collect())
        }
        Task::Outliers => Structure::Outliers {
            scores: column(0).collect(),
            flags: column(1).map(|flag| flag > 0.0).collect(),
        },
        _ => Structure::Components(outputs),
    }
}

fn lacks(task: Task, what: &str) -> Error {
    Error::Unsupported(format!("the model's task is {}, so it gives no {what}", task.name()))
}

/// The part of some [`Predictions`] that is about one target.
#[derive(Debug, Clone, Copy)]
pub struct TargetPredictions<'p, 'm> {
    all: &'p Predictions<'m>,
    index: usize,
}

impl<'m> TargetPredictions<'_, 'm> {
    /// The target.
    pub fn column(&self) -> &'m TargetColumn {
        &self.all.targets[self.index]
    }

    /// The predicted class for each row: the most probable, or with costs the cheapest. A tie goes to the
    /// first in sorted order.
    pub fn labels(&self) -> Result<Vec<&'m str>> {
        let classes = self.classes()?;
        Ok(self.class_indices()?.into_iter().map(|class| classes[class].as_str()).collect())
    }

    /// The [`labels`](Self::labels) as indices into the target's [classes](TargetColumn::classes).
    pub fn class_indices(&self) -> Result<Vec<usize>> {
        self.classes().map(|_| self.all.decisions[self.index].clone())
    }

    /// Rows × the target's [classes](TargetColumn::classes).
    pub fn probabilities(&self) -> Result<DMatrix<f64>> {
        self.classes()?;
        if !self.all.has_probabilities {
            let fault =
                "the model only names a class; for probabilities, calibrate it before it is saved";
            return Err(Error::Unsupported(fault.to_owned()));
        }
        Ok(self.shares().into_owned())
    }

    /// The predicted number for each row.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match self.column().classes() {
            Some(_) => Err(lacks(self.all.task, "numbers")),
            None => Ok(self.all.outputs.column(self.index).as_slice().to_vec()),
        }
    }

    /// The lower and upper end of each row's interval, from a model [with one](crate::Model::with_interval).
    pub fn bounds(&self) -> Result<Vec<(f64, f64)>> {
        match self.cover()? {
            Cover::Bounds(bounds) => Ok(bounds.clone()),
            Cover::Sets(_) => Err(lacks(self.all.task, "bounds, but sets")),
        }
    }

    /// The classes that each row may have, the likeliest first, from a model [with an
    /// interval](crate::Model::with_interval). No set is empty.
    pub fn sets(&self) -> Result<Vec<Vec<&'m str>>> {
        let Cover::Sets(sets) = self.cover()? else {
            return Err(lacks(self.all.task, "sets, but bounds"));
        };
        let classes = self.classes()?;
        Ok(sets.iter().map(|set| set.iter().map(|&class| &*classes[class]).collect()).collect())
    }

    fn cover(&self) -> Result<&Cover> {
        let unasked =
            || Error::Unsupported("no interval was asked for; see Model::with_interval".to_owned());
        self.all.covers.get(self.index).ok_or_else(unasked)
    }

    fn shares(&self) -> Cow<'_, DMatrix<f64>> {
        match self.all.targets.len() {
            1 => Cow::Borrowed(&self.all.outputs),
            _ => Cow::Owned(no_and_yes(&self.all.outputs, self.index)),
        }
    }

    fn classes(&self) -> Result<&'m [String]> {
        self.column().classes().ok_or_else(|| lacks(self.all.task, "classes"))
    }
}
