//! The line from a fit to the parts of its rows that are on disk or on other machines.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ml_core::Result;
use ml_tree::engine::{Elsewhere, ExactSum, Histograms, Sizes, Sketch, Split, Start, Totals};
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use super::part::{Census, Preparation};
use super::run::Draw;

/// What the parts are to do. Only the last step has an answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request(pub(super) Vec<Step>);

/// The fold that a run of boosting validates on, if any.
pub(super) type Fold = Option<u8>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Step {
    Prepare(Preparation),
    /// Begins a run.
    Begin(Fold, Objective),
    End(Fold),
    /// Begins a tree, and answers with the sizes of its derivatives.
    Derive {
        fold: Fold,
        class: usize,
        draw: Draw,
        most_count: u32,
    },
    /// Answers with the totals and the histogram of the root.
    Start(Start),
    Split(Split),
    Histograms(Vec<usize>),
    /// Adds each branch's value to the scores, and may answer with each one's weight.
    Finish {
        fold: Fold,
        class: usize,
        values: Vec<(usize, f64)>,
        weighs: bool,
    },
    /// Ends a round.
    Refresh(Fold),
    /// Answers with the losses and weights of the validation rows, and perhaps of the training rows.
    Measure {
        fold: Fold,
        with_training: bool,
    },
}

/// The sums of some parts for a [`Request`]. What was not asked for is empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub(super) census: Census,
    pub(super) sketch: Option<Sketch>,
    pub(super) sums: Vec<ExactSum>,
    pub(super) sizes: Sizes,
    pub(super) totals: Totals,
    pub(super) histograms: Histograms,
}

impl Answer {
    pub(super) fn of_sums(sums: Vec<ExactSum>) -> Self {
        Self { sums, ..Self::default() }
    }

    /// The answer of these parts and others together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        let sketches = self.sketch.into_iter().chain(other.sketch);
        Self {
            census: self.census.plus(other.census),
            sketch: sketches.reduce(|mut all, other| {
                all.merge(other);
                all
            }),
            sums: plus(self.sums, other.sums),
            sizes: self.sizes.plus(other.sizes),
            totals: self.totals.plus(other.totals),
            histograms: self.histograms.plus(other.histograms),
        }
    }

    pub(super) fn values(&self) -> Vec<f64> {
        self.sums.iter().map(ExactSum::value).collect()
    }
}

/// Adds two lists of sums, either of which may be empty.
pub(super) fn plus(mut sums: Vec<ExactSum>, other: Vec<ExactSum>) -> Vec<ExactSum> {
    if sums.is_empty() {
        return other;
    }
    sums.iter_mut().zip(&other).for_each(|(sum, other)| *sum += other);
    sums
}

/// All the parts of a table.
pub trait Parts: Sync {
    /// Has each carry out the `request`, and adds up their answers.
    fn exchange(&self, request: &Request) -> Result<Answer>;
}

/// Without parts, every answer is empty.
#[derive(Default)]
pub(super) struct Link<'a> {
    parts: Option<&'a dyn Parts>,
    /// The steps that go with the next question.
    pending: Mutex<Vec<Step>>,
    /// The histogram that came with the start of the tree.
    root: Mutex<Option<Histograms>>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Link<'a> {
    pub(super) fn to(parts: &'a dyn Parts) -> Self {
        Self { parts: Some(parts), ..Self::default() }
    }

    /// Parts keep the rows of one tree, so with any, trees grow one at a time.
    pub(super) fn has_parts(&self) -> bool {
        self.parts.is_some()
    }

    pub(super) fn tell(&self, step: impl FnOnce() -> Step) {
        if self.has_parts() {
            locked(&self.pending).push(step());
        }
    }

    pub(super) fn ask(&self, step: impl FnOnce() -> Step) -> Result<Answer> {
        let Some(parts) = self.parts else { return Ok(Answer::default()) };
        self.tell(step);
        let steps = std::mem::take(&mut *locked(&self.pending));
        parts.exchange(&Request(steps))
    }

    pub(super) fn start(&self, start: &Start) -> Result<Totals> {
        let Answer { totals, histograms, .. } = self.ask(|| Step::Start(start.clone()))?;
        *locked(&self.root) = Some(histograms);
        Ok(totals)
    }
}

impl Elsewhere for Link<'_> {
    fn split(&self, split: Split) {
        self.tell(|| Step::Split(split));
    }

    fn histograms(&self, branches: &[usize]) -> Result<Histograms> {
        let root = locked(&self.root).take().filter(|_| branches == [0]);
        root.map_or_else(|| Ok(self.ask(|| Step::Histograms(branches.to_vec()))?.histograms), Ok)
    }
}
