//! A part of the rows that carries out the steps of a fit.

use std::collections::BTreeMap;
use std::fmt;

use ml_core::{Error, Result};
use ml_tree::engine::{Buffer, TreeRows};

use crate::boosting::link::{Answer, Fold, Step};
use crate::boosting::objective::Objective;
use crate::boosting::part::{Part, Preparation};
use crate::boosting::run::Run;

/// Rows in bins, with their scores.
pub struct Held {
    pub(super) part: Part<'static>,
    runs: BTreeMap<Fold, (Run, Objective)>,
    tree: TreeRows,
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Held").field("first", &self.part.first).finish_non_exhaustive()
    }
}

/// Some buffers of a part, which go to disk and back together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Branches,
    Gradients,
    /// The codes by rows of all features, and of those of one tree.
    Groups,
    TreeGroups,
    Column(usize),
    Targets,
    Weights,
    Places,
    Scores(Fold, usize),
    LogTotals(Fold),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Reads,
    Changes,
    Replaces,
}

impl Held {
    pub(super) fn new(part: Part<'static>) -> Self {
        Self { part, runs: BTreeMap::new(), tree: TreeRows::default() }
    }

    /// Adds what the `step` gives to the `answer`. Without one, it only brings the rows up to date.
    pub(super) fn take(&mut self, step: &Step, answer: Option<&mut Answer>) -> Result<()> {
        let Self { part, runs, tree } = self;
        let missing =
            || Error::Input("a part was asked about a run that it has not begun".to_owned());
        let (mut own, mut branches) = (None, None);
        match *step {
            Step::Prepare(ref step) => own = Some(part.prepare(step)),
            Step::Begin(fold, ref objective) => {
                drop(runs.insert(fold, (Run::new(part, fold, objective), objective.clone())))
            }
            Step::End(fold) => drop(runs.remove(&fold)),
            Step::Derive { fold, class, draw, most_count } => {
                let (run, objective) = runs.get_mut(&fold).ok_or_else(missing)?;
                run.draw(part, draw);
                let sizes = run.round.derive(
                    tree,
                    (part, objective),
                    (class, &run.scores[class]),
                    (1.0, most_count),
                );
                run.round.rows = Default::default();
                own = Some(Answer { sizes, ..Answer::default() });
            }
            Step::Start(ref start) => {
                own = Some(Answer {
                    totals: tree.start(start, &part.features, &part.weights),
                    ..Answer::default()
                });
                branches = Some(&[0][..]);
            }
            Step::Split(ref split) => tree.split(split, &part.features),
            Step::Histograms(ref wanted) => branches = Some(wanted),
            Step::Finish { fold, class, ref values, weighs } => {
                tree.add_to(values, &mut runs.get_mut(&fold).ok_or_else(missing)?.0.scores[class]);
                let weights = values.iter().map(|own| tree.weight_of(own.0, &part.weights));
                own = weighs.then(|| Answer::of_sums(weights.collect()));
            }
            Step::Refresh(fold) => {
                runs.get_mut(&fold).ok_or_else(missing)?.0.refresh(part, None)?
            }
            Step::Measure { fold, with_training } => {
                let (run, objective) = runs.get(&fold).ok_or_else(missing)?;
                own = answer
                    .is_some()
                    .then(|| Answer::of_sums(run.measure(part, (objective, None), with_training)));
            }
        }
        if let Some(answer) = answer {
            if let Some(own) = own {
                *answer = std::mem::take(answer).plus(own);
            }
            branches.inspect(|branches| {
                tree.add_histograms(branches, &part.features, &mut answer.histograms)
            });
        }
        Ok(())
    }

    /// What a new part holds.
    pub(super) fn first_items(&self) -> impl Iterator<Item = Item> + use<> {
        (0..self.part.features.ncols()).map(Item::Column).chain([
            Item::Targets,
            Item::Weights,
            Item::Places,
        ])
    }

    /// What a `step` touches.
    pub(super) fn needs(&self, step: &Step) -> Vec<(Item, Use)> {
        use Item::*;
        use Use::*;
        let width = |fold| self.runs.get(&fold).map_or(0, |own| own.0.scores.len());
        let scores = |fold, width, how| (0..width).map(move |class| (Scores(fold, class), how));
        let rows = |how| [Targets, Weights, Places].map(|item| (item, how)).into_iter();
        match *step {
            Step::Prepare(Preparation::LayOut { features_per_tree, .. }) => {
                let ncols = self.part.features.ncols();
                let columns = (0..ncols).filter(|_| features_per_tree >= ncols);
                columns.map(|own| (Column(own), Reads)).chain([(Groups, Replaces)]).collect()
            }
            Step::Prepare(_) => rows(Changes).collect(),
            Step::Begin(fold, ref objective) => {
                scores(fold, objective.start.len(), Replaces).collect()
            }
            Step::End(_) => Vec::new(),
            Step::Derive { fold, class, .. } => {
                let own = [
                    (Scores(fold, class), Reads),
                    (LogTotals(fold), Reads),
                    (Branches, Replaces),
                    (Gradients, Replaces),
                ];
                rows(Reads).chain(own).collect()
            }
            Step::Start(ref start) => {
                let own = [
                    (Weights, Reads),
                    (Branches, Reads),
                    (Gradients, Changes),
                    (Groups, Reads),
                    (TreeGroups, Replaces),
                ];
                start
                    .features
                    .iter()
                    .flatten()
                    .map(|&own| (Column(own), Reads))
                    .chain(own)
                    .collect()
            }
            Step::Split(ref split) => vec![(Column(split.feature), Reads), (Branches, Changes)],
            Step::Histograms(_) => {
                [Branches, Gradients, Groups, TreeGroups].map(|item| (item, Reads)).into()
            }
            Step::Finish { fold, class, .. } => {
                vec![(Weights, Reads), (Branches, Reads), (Scores(fold, class), Changes)]
            }
            Step::Refresh(fold) if width(fold) == 1 => Vec::new(),
            Step::Refresh(fold) => {
                scores(fold, width(fold), Reads).chain([(LogTotals(fold), Replaces)]).collect()
            }
            Step::Measure { fold, .. } => scores(fold, width(fold), Reads)
                .chain(rows(Reads))
                .chain([(LogTotals(fold), Reads)])
                .collect(),
        }
    }

    pub(super) fn buffers(&mut self, item: Item) -> Vec<&mut dyn Buffer> {
        let Self { part, runs, tree } = self;
        match item {
            Item::Branches => tree.branch_buffers(),
            Item::Gradients => tree.gradient_buffers(),
            Item::Groups => part.features.group_buffers(),
            Item::TreeGroups => tree.group_buffers(),
            Item::Column(feature) => part.features.column_buffers(feature),
            Item::Targets => vec![&mut part.targets],
            Item::Weights => vec![&mut part.weights.weights, &mut part.weights.counts],
            Item::Places => vec![&mut part.places],
            Item::Scores(fold, class) => {
                Vec::from_iter(runs.get_mut(&fold).map(|own| &mut own.0.scores[class] as _))
            }
            Item::LogTotals(fold) => {
                Vec::from_iter(runs.get_mut(&fold).map(|own| &mut own.0.round.log_totals as _))
            }
        }
    }
}
