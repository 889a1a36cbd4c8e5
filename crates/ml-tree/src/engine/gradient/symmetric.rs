//! Growth in which all splits of a level ask the same question: oblivious trees (Kohavi and Li, 1995).
//!
//! The question is the one whose gains over all leaves add up to the most. A leaf that it would
//! split against the rules sits that level out. Categories keep the order that they have at the root.

use ml_core::Result;

use super::histogram::Sums;
use super::pick::{Pick, better, pick};
use super::split::{Candidate, left_of, line};
use super::{GradientGrower, Histogram, Job, Notes, vectorised};
use crate::engine::column::Cut;

/// Leaves with their histograms, as far as there was room to keep those.
type Level = Vec<(usize, Option<Histogram>)>;

impl GradientGrower<'_> {
    pub(super) fn split_by_levels(&mut self, notes: &mut [Notes]) -> Result<()> {
        let (mut jobs, mut root, mut asked): (Vec<Job>, _, _) = (vec![(0, None)], None, Vec::new());
        for depth in 0..self.rules.max_depth {
            let tried = self.draw_features(depth as u64, asked.iter().copied());
            let level = self.add_up_gains(jobs, tried.as_deref(), notes)?;
            let Some(best) = self.best_question(&level, depth, notes) else {
                self.unused.extend(level.into_iter().filter_map(|leaf| leaf.1));
                break;
            };
            asked.push(best.feature);
            let root = root.get_or_insert_with(|| level[0].1.clone().unwrap_or_default());
            let (group, member) = best.member;
            let slots = &root[group][self.groups()[group].members[member].slots.clone()];
            let column = &self.features.encoded.columns[best.feature];
            let cut = self.judge.cut(column, slots, best.place);
            jobs = Vec::with_capacity(level.len());
            for (leaf, histogram) in level {
                self.branches[leaf].best = self.candidate(leaf, histogram.as_ref(), best, &cut)?;
                if self.branches[leaf].best.is_some() {
                    self.branches[leaf].is_split = true;
                    let children = self.divide(leaf);
                    jobs.extend(self.jobs(children, histogram));
                } else {
                    jobs.push((leaf, None));
                    self.unused.extend(histogram);
                }
            }
        }
        Ok(())
    }

    /// Leaves the gains of a level in `notes`, and gives those of its leaves that may be split.
    fn add_up_gains(
        &mut self,
        mut jobs: Vec<Job>,
        tried: Option<&[bool]>,
        notes: &mut [Notes],
    ) -> Result<Level> {
        notes.iter_mut().for_each(|notes| notes.gains.fill(0.0));
        let mut level = Level::new();
        jobs.retain(|(leaf, sibling)| sibling.is_some() || self.may_split(*leaf));
        let upcoming: Vec<_> = jobs.iter().map(|job| job.0).collect();
        for (at, (leaf, sibling)) in jobs.into_iter().enumerate() {
            let leaves: Vec<usize> =
                [leaf].into_iter().chain(sibling.iter().map(|s| s.0)).collect();
            let blank = self.blank(&upcoming[at..])?;
            let histograms =
                self.survey((leaf, blank), sibling, notes, |group, side, sums, notes| {
                    vectorised(
                        #[inline(always)]
                        || self.add_gains(group, sums, leaves[side], tried, notes),
                    );
                });
            for (leaf, histogram) in leaves.into_iter().zip(histograms) {
                let mut histogram = Some(histogram);
                if self.may_split(leaf) {
                    level.push((leaf, histogram.take_if(|_| self.has_room(level.len()))));
                }
                self.unused.extend(histogram);
            }
        }
        Ok(level)
    }

    #[inline(always)]
    fn add_gains(
        &self,
        group: usize,
        histogram: &[Sums],
        leaf: usize,
        tried: Option<&[bool]>,
        notes: &mut Notes,
    ) {
        let (judge, group) = (self.judge, &self.groups()[group]);
        if leaf == 0 {
            notes.gains.resize(2 * group.n_slots, 0.0);
            notes.plans.clear();
            for member in &group.members {
                let slots = &histogram[member.slots.clone()];
                let order = judge.order(&self.features.encoded.columns[member.feature], slots);
                let n_places = judge.n_places(line(slots, order.as_deref(), &mut notes.line));
                notes.plans.push((n_places, order));
            }
        }
        for (member, (n_places, order)) in group.members.iter().zip(&notes.plans) {
            let (feature, slots) = (member.feature, &histogram[member.slots.clone()]);
            if tried.is_none_or(|tried| tried[feature]) && judge.has_spread(slots, member.implied) {
                judge.add_gains(
                    &self.branches[leaf].region,
                    line(slots, order.as_deref(), &mut notes.line),
                    self.rules.trends[feature],
                    &mut notes.gains[2 * member.slots.start..][..*n_places],
                );
            }
        }
    }

    fn best_question(&self, level: &Level, depth: usize, notes: &[Notes]) -> Option<Pick> {
        level.first()?;
        let unsplit = level.iter().map(|leaf| self.judge.unsplit(&self.branches[leaf.0].region));
        let unsplit = unsplit.sum();
        let (bar, noise) = ((unsplit, self.judge.least_gain(unsplit)), self.noise(depth as u64));
        vectorised(
            #[inline(always)]
            || {
                let mut best = None;
                for (index, (group, notes)) in self.groups().iter().zip(notes).enumerate() {
                    for (at, (member, plan)) in group.members.iter().zip(&notes.plans).enumerate() {
                        let gains = &notes.gains[2 * member.slots.start..][..plan.0];
                        best = better(best, pick(gains, bar, noise, (member.feature, (index, at))));
                    }
                }
                best
            },
        )
    }

    /// The split of `leaf` by the level's question, if the rules allow it.
    fn candidate(
        &mut self,
        leaf: usize,
        histogram: Option<&Histogram>,
        Pick { feature, member: (index, member), .. }: Pick,
        cut: &Cut,
    ) -> Result<Option<Candidate>> {
        let mut rebuilt = if histogram.is_none() { self.blank(&[leaf])? } else { Vec::new() };
        let (group, region) = (&self.groups()[index], &self.branches[leaf].region);
        let sums = histogram.map(|histogram| &histogram[index]).unwrap_or_else(|| {
            rebuilt.resize(index + 1, Vec::new());
            group.add_rows(
                &mut rebuilt[index],
                self.rows.training_rows(leaf),
                &self.rows.gradients,
                1,
            );
            group.accumulate(&mut rebuilt[index], region.total);
            &rebuilt[index]
        });
        let left = left_of(cut, &sums[group.members[member].slots.clone()]);
        let gain = (self.judge.after_split(region, left) - self.judge.unsplit(region)).max(0.0);
        let is_allowed = self.judge.allows(region, left, self.rules.trends[feature]);
        Ok(is_allowed.then(|| Candidate { gain, feature, cut: cut.clone(), left }))
    }
}
