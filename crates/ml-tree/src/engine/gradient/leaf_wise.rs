//! Growth that always splits the leaf with the most to gain (Ke et al., 2017).
//!
//! Where rows are elsewhere, one exchange serves all leaves that may yet be split. Splits that turn out not to be
//! among the best are dropped, so the tree is the same, and takes about as many exchanges as it has levels.

use std::collections::BinaryHeap;

use ml_core::Result;
use ml_core::random::task_seed;

use super::histogram::Sums;
use super::pick::{Pick, better, pick};
use super::split::{Candidate, left_of, line};
use super::{Branch, GradientGrower, Histogram, Job, Notes, vectorised};
use crate::engine::sort::coarse;

/// The leaves that can be split, by gain and then by age.
#[derive(Clone, Default)]
struct Waiting {
    leaves: BinaryHeap<(u64, usize, usize)>,
    n_nodes: usize,
}

impl Waiting {
    fn add(&mut self, branches: &[Branch], new: impl IntoIterator<Item = usize>) {
        for branch in new {
            let best = branches[branch].best.as_ref();
            self.leaves.extend(best.map(|best| (coarse(best.gain), !self.n_nodes, branch)));
            self.n_nodes += 1;
        }
    }
}

impl GradientGrower<'_> {
    pub(super) fn split_best_first(&mut self, notes: &mut [Notes]) -> Result<()> {
        let (mut waiting, mut n_leaves) = (Waiting::default(), 1);
        if self.may_split(0) {
            self.examine_all(vec![(0, None)], notes, 0)?;
        }
        waiting.add(&self.branches, [0]);
        while n_leaves < self.rules.max_leaf_nodes
            && let Some((.., branch)) = waiting.leaves.pop()
        {
            n_leaves += 1;
            self.branches[branch].is_split = true;
            if self.branches[branch].children.is_none() {
                let mut jobs = Vec::new();
                for parent in [branch].into_iter().chain(self.likely_splits(&waiting, n_leaves)) {
                    let children = self.divide(parent);
                    if n_leaves < self.rules.max_leaf_nodes {
                        let histogram = self.branches[parent].histogram.take();
                        jobs.extend(self.jobs(children, histogram));
                    }
                }
                self.examine_all(jobs, notes, waiting.leaves.len())?;
            }
            waiting.add(&self.branches, self.children(branch));
        }
        self.unused.extend(self.branches.iter_mut().filter_map(|own| own.histogram.take()));
        Ok(())
    }

    fn children(&self, branch: usize) -> impl Iterator<Item = usize> + use<> {
        self.branches[branch].children.into_iter().flat_map(|left| [left, left + 1])
    }

    /// The branches that are worth dividing ahead: those whose children the tree would look at, if it found no
    /// better splits than are known.
    fn likely_splits(&self, waiting: &Waiting, n_leaves: usize) -> Vec<usize> {
        let mut likely = Vec::new();
        if self.elsewhere.is_some() {
            let mut waiting = waiting.clone();
            for _ in n_leaves + 1..self.rules.max_leaf_nodes {
                let Some((.., branch)) = waiting.leaves.pop() else { break };
                likely.extend(self.branches[branch].children.is_none().then_some(branch));
                waiting.add(&self.branches, self.children(branch));
            }
        }
        likely
    }

    fn examine_all(&mut self, jobs: Vec<Job>, notes: &mut [Notes], n_waiting: usize) -> Result<()> {
        let branches: Vec<_> = jobs.iter().map(|job| job.0).collect();
        for (at, job) in jobs.into_iter().enumerate() {
            let blank = self.blank(&branches[at..])?;
            self.examine(job, blank, notes, n_waiting + 2 * at);
        }
        Ok(())
    }

    /// Finds the best split of a branch, and of its sibling.
    fn examine(
        &mut self,
        (branch, sibling): Job,
        blank: Histogram,
        notes: &mut [Notes],
        n_waiting: usize,
    ) {
        let branches: Vec<usize> =
            [branch].into_iter().chain(sibling.iter().map(|s| s.0)).collect();
        let draw = |&branch: &usize| {
            self.draw_features(self.branches[branch].key, self.features_above(branch))
        };
        let tried: Vec<_> = branches.iter().map(draw).collect();
        let histograms =
            self.survey((branch, blank), sibling, notes, |group, side, sums, notes| {
                let tried = tried[side].as_deref();
                notes.picks[side] = vectorised(
                    #[inline(always)]
                    || self.best_in(group, sums, branches[side], tried, notes),
                );
            });
        for (side, (branch, histogram)) in branches.into_iter().zip(histograms).enumerate() {
            let best = notes.iter_mut().map(|notes| notes.picks[side].take()).fold(None, better);
            let Some(Pick { gain, feature, member: (group, member), place, .. }) = best else {
                self.unused.push(histogram);
                continue;
            };
            let slots = &histogram[group][self.groups()[group].members[member].slots.clone()];
            let cut = self.judge.cut(&self.features.encoded.columns[feature], slots, place);
            self.branches[branch].best =
                Some(Candidate { gain, feature, left: left_of(&cut, slots), cut });
            let mut histogram = Some(histogram);
            self.branches[branch].histogram =
                histogram.take_if(|_| self.has_room(n_waiting + side));
            self.unused.extend(histogram);
        }
    }

    #[inline(always)]
    fn best_in(
        &self,
        group: usize,
        histogram: &[Sums],
        branch: usize,
        tried: Option<&[bool]>,
        notes: &mut Notes,
    ) -> Option<Pick> {
        let (judge, Branch { region, key, .. }) = (self.judge, &self.branches[branch]);
        let (region, noise) = (*region, self.noise(*key));
        let unsplit = judge.unsplit(&region);
        let (bar, mut best) = ((unsplit, judge.least_gain(unsplit)), None);
        for (at, member) in self.groups()[group].members.iter().enumerate() {
            let (feature, slots) = (member.feature, &histogram[member.slots.clone()]);
            if tried.is_some_and(|tried| !tried[feature])
                || !judge.has_spread(slots, member.implied)
            {
                continue;
            }
            let order = judge.order(&self.features.encoded.columns[feature], slots);
            let line = line(slots, order.as_deref(), &mut notes.line);
            // Besides the drawn place, a line needs its last two for the missing values.
            let drawn = (self.rules.has_random_thresholds && line.len() > 3).then(|| {
                let place = judge.draw_place(line, task_seed(!noise.seed, feature as u64));
                [place, line.len() - 2, line.len() - 1]
            });
            let few = drawn.map(|places| places.map(|place| line[place]));
            let searched = few.as_ref().map_or(line, |few| few);
            notes.gains.clear();
            notes.gains.resize(judge.n_places(searched), 0.0);
            judge.add_gains(&region, searched, self.rules.trends[feature], &mut notes.gains);
            let mut own = pick(&notes.gains, bar, noise, (feature, (group, at)));
            if let (Some(Pick { place, .. }), Some(places)) = (&mut own, drawn) {
                *place = places[*place % 3] + *place / 3 * line.len();
            }
            best = better(best, own);
        }
        best
    }
}
