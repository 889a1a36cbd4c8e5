//! Growth that always splits the leaf with the most to gain (Ke et al., 2017).

use std::collections::BTreeMap;

use ml_core::random::task_seed;

use super::histogram::Sums;
use super::pick::{Pick, better, pick};
use super::split::{Candidate, left_of, line};
use super::{GradientGrower, Histogram, Notes, vectorised};
use crate::engine::sort::coarse;

/// The leaves that can be split, by gain and then by age.
type Waiting = BTreeMap<(u64, usize), (Candidate, Option<Histogram>)>;

impl GradientGrower<'_> {
    pub(super) fn split_best_first(&mut self, notes: &mut [Notes]) {
        let mut waiting = Waiting::new();
        self.examine(0, None, notes, &mut waiting);
        while let Some(((_, age), (best, histogram))) = waiting.pop_last() {
            let [small, large] = self.split(!age, best);
            if self.branches.len().div_ceil(2) >= self.rules.max_leaf_nodes {
                self.unused.extend(histogram);
                break;
            }
            match histogram {
                Some(parent) if self.may_split(large) => {
                    self.examine(small, Some((large, parent)), notes, &mut waiting);
                }
                _ => {
                    self.unused.extend(histogram);
                    self.examine(small, None, notes, &mut waiting);
                    self.examine(large, None, notes, &mut waiting);
                }
            }
        }
        self.unused.extend(waiting.into_values().filter_map(|(_, histogram)| histogram));
    }

    /// Queues the best split of `branch`, and of its `sibling`, which comes with its parent's histogram.
    fn examine(
        &mut self,
        branch: usize,
        sibling: Option<(usize, Histogram)>,
        notes: &mut [Notes],
        waiting: &mut Waiting,
    ) {
        if sibling.is_none() && !self.may_split(branch) {
            return;
        }
        let branches: Vec<usize> =
            [branch].into_iter().chain(sibling.iter().map(|s| s.0)).collect();
        let tried: Vec<_> = branches.iter().map(|&branch| self.draw_features(branch)).collect();
        let blank = self.unused.pop().unwrap_or_default();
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
            let best = Candidate { gain, feature, left: left_of(&cut, slots), cut };
            let mut histogram = Some(histogram);
            let kept = histogram.take_if(|_| self.has_room(waiting.len()));
            waiting.insert((coarse(gain), !branch), (best, kept));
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
        let (judge, region, noise) = (self.judge, self.branches[branch].region, self.noise(branch));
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
