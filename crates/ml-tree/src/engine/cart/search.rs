//! The best split of a node on each feature. Categories and random cuts become new codes for a scan.

use ml_core::random::{self, Generator};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Splitting;
use super::criterion::{COUNT, Criterion};
use super::drawn::{self, Drawer, Drawn, Values};
use super::lanes::Counter;
use super::problem::Problem;
use super::scan::{Boundary, Scanner};
use crate::engine::column::{Column, Cut};
use crate::engine::sort::{entry, key, position};

/// Choosing among subsets of so many categories gains about as much from noise as choosing a threshold.
const HARMLESS_CATEGORIES: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub gain: f64,
    /// What features are compared by: the gain, less any handicap.
    pub merit: f64,
    pub feature: u32,
    pub division: Division,
}

/// How a candidate divides the rows, in the terms of the search that found it.
#[derive(Debug, Clone)]
pub(super) enum Division {
    Cut(Cut),
    Boundary(Boundary),
    Drawn(Drawn),
}

/// The features, and how they are searched.
#[derive(Clone, Copy)]
pub(super) struct Searched<'a> {
    pub columns: &'a [Column],
    pub splitting: Splitting,
    /// Present if cuts are random.
    pub values: Option<&'a Values>,
}

/// Room for searches. `tallies` is zero between them.
#[derive(Default)]
pub(super) struct Searcher {
    scanner: Scanner,
    counter: Counter,
    drawer: Drawer,
    /// The features that are searched in lanes, and what was found for them.
    in_lanes: Vec<u32>,
    boundaries: Vec<Option<Boundary>>,
    drawn: Vec<Option<Drawn>>,
    categories: Vec<u64>,
    /// For each category: its weight, and its weighted sum along the current direction.
    tallies: Vec<[f64; 2]>,
    order: Vec<u32>,
    places: Vec<u32>,
}

impl Searcher {
    /// Gives `offer` the candidate of each of the `features` that has one, in order. `seed` is the node's.
    #[inline]
    pub(super) fn search_each<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        Searched { columns, splitting, values }: Searched<'_>,
        features: &[u32],
        seed: u64,
        mut offer: impl FnMut(Candidate),
    ) {
        let Self { counter, drawer, in_lanes, boundaries, drawn, .. } = self;
        in_lanes.clear();
        boundaries.clear();
        drawn.clear();
        if let Some(values) = values {
            in_lanes.extend(features.iter().filter(|&&own| values.place(own).is_some()));
        } else if Counter::suits(problem) {
            in_lanes.extend(features.iter().filter(|&&own| Counter::takes(&columns[own as usize])));
        }
        match values {
            _ if in_lanes.is_empty() => {}
            Some(values) => drawer.search(problem, (values, seed), in_lanes, drawn),
            None => counter.search(problem, columns, in_lanes, boundaries),
        }
        let mut done = 0;
        for &feature in features {
            let mut offer = |gain: f64, handicap: f64, division| {
                offer(Candidate { gain, merit: gain - handicap, feature, division });
            };
            if self.in_lanes.get(done) == Some(&feature) {
                if let Some(&Some(cut)) = self.boundaries.get(done) {
                    offer(cut.gain, 0.0, Division::Boundary(cut));
                } else if let Some(&Some(cut)) = self.drawn.get(done) {
                    offer(cut.gain, 0.0, Division::Drawn(cut));
                }
                done += 1;
                continue;
            }
            let column = &columns[feature as usize];
            let seed = (splitting == Splitting::Random).then(|| drawn::seed_of(seed, feature));
            if let Some((gain, cut)) = self.search(problem, column, seed) {
                let is_penalized = column.is_category && splitting == Splitting::Penalized;
                let handicap = if is_penalized { self.gain_by_chance(problem) } else { 0.0 };
                offer(gain, handicap, Division::Cut(cut));
            }
        }
    }

    /// The best cut of `column` and its gain; or, given a seed, one drawn at random.
    fn search<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        column: &Column,
        seed: Option<u64>,
    ) -> Option<(f64, Cut)> {
        let entries = &mut self.scanner.entries;
        let implied = column.gather(problem.rows, |row| row.index, problem.positions, entries);
        if column.is_category {
            return self.group(problem, column, seed.map(|seed| random::stream(seed, 0)));
        }
        if let Some(seed) = seed {
            return self.cut_at_random(problem, column, implied, seed);
        }
        let best = self.scanner.scan(problem, column.missing(), implied)?;
        Some((best.gain, column.cut_between(best.last, best.next, best.missing_left)))
    }

    /// What the categories of the last search would gain if they were noise: one row's share of the
    /// risk for each, as in the analysis of variance. For an identifier that is nearly all the risk.
    fn gain_by_chance<C>(&self, problem: &Problem<'_, C>) -> f64 {
        let excess = self.order.len().saturating_sub(HARMLESS_CATEGORIES);
        excess as f64 * problem.node.risk / problem.node.total[COUNT]
    }

    /// The cut at a random threshold of a column that is mostly zero.
    fn cut_at_random<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        column: &Column,
        implied: Option<u32>,
        seed: u64,
    ) -> Option<(f64, Cut)> {
        let (entries, missing) = (&mut self.scanner.entries, column.missing());
        let codes = entries.iter().map(|&entry| key(entry)).chain(implied);
        let ends = |(least, most): (u32, u32), code: u32| (code.min(least), code.max(most));
        let (least, most) = codes.filter(|&code| code != missing).fold((missing, 0), ends);
        let lows = column.lows.get(least as usize..=most as usize)?;
        let threshold = drawn::threshold(*lows.first()?, *lows.last()?, seed);
        let last = least + lows[1..].partition_point(|&value| value <= threshold) as u32;
        let side = |code: u32| if code == missing { 2 } else { u32::from(code > last) };
        entries.iter_mut().for_each(|old| *old = entry(side(key(*old)), position(*old)));
        let best = self.scanner.scan(problem, 2, implied.map(side))?;
        let cut = match best.next {
            2 => column.cut_between(most, missing, false),
            _ => Cut::UpTo { last, threshold, missing_left: best.missing_left },
        };
        Some((best.gain, cut))
    }

    /// Divides the categories, of which "missing" is one, by cutting them in the order of their mean
    /// targets. For one number or two classes that finds the best of all subsets (Fisher, 1958).
    fn group<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        column: &Column,
        mut generator: Option<Generator>,
    ) -> Option<(f64, Cut)> {
        let missing = column.missing();
        if self.tallies.len() <= missing as usize {
            self.tallies.resize(missing as usize + 1, [0.0; 2]);
            self.places.resize(missing as usize + 1, 0);
        }
        std::mem::swap(&mut self.categories, &mut self.scanner.entries);
        let tries = if generator.is_some() { 1 } else { usize::MAX };
        let mut best: Option<(f64, Cut)> = None;
        for &direction in problem.node.directions.iter().take(tries) {
            self.order_categories(problem, direction);
            if self.order.len() < 2 {
                break;
            }
            // A random division is an order with only two places.
            let drawn = generator.as_mut().map(|generator| {
                self.order.sort_unstable();
                self.order.shuffle(generator);
                generator.random_range(1..self.order.len() as u32)
            });
            for (place, &code) in (0..).zip(&self.order) {
                self.places[code as usize] = drawn.map_or(place, |size| (place >= size).into());
            }
            let placed = |&old: &u64| entry(self.places[key(old) as usize], position(old));
            self.scanner.entries.clear();
            self.scanner.entries.extend(self.categories.iter().map(placed));
            let Some(found) = self.scanner.scan(problem, self.order.len() as u32, None) else {
                continue;
            };
            if best.as_ref().is_none_or(|best| found.gain > best.0 + problem.tolerance()) {
                let (before, after) = self.order.split_at(drawn.unwrap_or(found.next) as usize);
                let missing_before =
                    before.contains(&missing) || found.missing_left && !after.contains(&missing);
                let mut listed = if missing_before { after } else { before }.to_vec();
                listed.sort_unstable();
                best = Some((found.gain, Cut::Among(listed)));
            }
        }
        best
    }

    fn order_categories<C: Criterion>(&mut self, problem: &Problem<'_, C>, direction: usize) {
        self.order.clear();
        for (&entry, row) in self.categories.iter().zip(problem.rows) {
            let [weight, sum] = &mut self.tallies[key(entry) as usize];
            if *weight == 0.0 {
                self.order.push(key(entry));
            }
            *weight += row.weight;
            *sum += row.weight * problem.criterion.along(problem.node, direction, row);
        }
        // Single precision lets means that differ only by rounding tie.
        let mean = |code: u32| {
            let [weight, sum] = self.tallies[code as usize];
            (sum / weight) as f32 + 0.0
        };
        self.order.sort_unstable_by(|&a, &b| mean(a).total_cmp(&mean(b)).then(a.cmp(&b)));
        self.order.iter().for_each(|&code| self.tallies[code as usize] = [0.0; 2]);
    }
}
