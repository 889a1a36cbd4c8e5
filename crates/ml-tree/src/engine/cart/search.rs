//! The best split of a node on one feature. Categories and random cuts become new codes for a scan.

use ml_core::random::{self, Generator};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::criterion::{COUNT, Criterion};
use super::scan::{Problem, Scanner};
use crate::engine::column::{Column, Cut};
use crate::engine::sort::{entry, key, position};

/// Choosing among subsets of so many categories gains about as much from noise as choosing a threshold.
const HARMLESS_CATEGORIES: usize = 8;
/// A look at so many rows costs less than the cache misses of a search among the values.
const MOST_ROWS_TO_LOOK_AT: usize = 128;

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub gain: f64,
    /// What features are compared by: the gain, less any handicap.
    pub merit: f64,
    pub feature: usize,
    pub cut: Cut,
}

/// Room for searches. `tallies` is zero between them.
#[derive(Default)]
pub(super) struct Searcher {
    scanner: Scanner,
    categories: Vec<u64>,
    /// For each category: its weight, and its weighted sum along the current direction.
    tallies: Vec<[f64; 2]>,
    order: Vec<u32>,
    places: Vec<u32>,
}

impl Searcher {
    /// The best cut of `column` and its gain; or, given a seed, one drawn at random.
    pub(super) fn search<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        column: &Column,
        seed: Option<u64>,
    ) -> Option<(f64, Cut)> {
        let entries = &mut self.scanner.entries;
        let implied = column.gather(problem.rows, |row| row.index, problem.positions, entries);
        let generator = seed.map(|seed| random::stream(seed, 0));
        if column.is_category {
            return self.group(problem, column, generator);
        }
        if let Some(generator) = generator {
            return self.cut_at_random(problem, column, implied, generator);
        }
        let best = self.scanner.scan(problem, column.missing(), implied)?;
        Some((best.gain, column.cut_between(best.last, best.next, best.missing_left)))
    }

    /// What the categories of the last search would gain if they were noise: one row's share of the
    /// risk for each, as in the analysis of variance. For an identifier that is nearly all the risk.
    pub(super) fn gain_by_chance<C>(&self, problem: &Problem<'_, C>) -> f64 {
        let excess = self.order.len().saturating_sub(HARMLESS_CATEGORIES);
        excess as f64 * problem.node.risk / problem.node.total[COUNT]
    }

    /// Cuts at a threshold drawn uniformly from the range of the node's values.
    fn cut_at_random<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        column: &Column,
        implied: Option<u32>,
        mut generator: Generator,
    ) -> Option<(f64, Cut)> {
        let (entries, missing) = (&mut self.scanner.entries, column.missing());
        let codes = || entries.iter().map(|&entry| key(entry));
        let ends = |(least, most): (u32, u32), code: u32| (code.min(least), code.max(most));
        let (mut least, mut most) = codes().fold((missing, 0), ends);
        let is_plain = most < missing && implied.is_none();
        if !is_plain {
            (least, most) =
                codes().chain(implied).filter(|&code| code != missing).fold((missing, 0), ends);
        }
        let (low, high) = (*column.lows.get(least as usize)?, column.lows[most as usize]);
        let share: f64 = generator.random();
        let threshold = part_way(low, high, share).min(high.next_down()).max(low);
        let near = column.codes_around(threshold);
        // Any of those codes divides the rows alike unless one has it, which in a small node is rare.
        let is_apart = is_plain
            && entries.len() <= MOST_ROWS_TO_LOOK_AT
            && !codes().fold(false, |any, code| any | near.contains(&code));
        let last = if is_apart {
            near.start
        } else {
            let lows = &column.lows[near.start as usize + 1..near.end as usize];
            near.start + lows.partition_point(|&value| value <= threshold) as u32
        };
        let best = if is_plain {
            (last < most).then(|| self.scanner.cut_after(problem, last))??
        } else {
            let side = |code: u32| u32::from(code > last) + u32::from(code == missing);
            entries.iter_mut().for_each(|old| *old = entry(side(key(*old)), position(*old)));
            self.scanner.scan(problem, 2, implied.map(side))?
        };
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

/// The point a `share` of the way from `low` to `high`, rounded down. Far from 0, rounding to the nearest
/// could lift it onto a row's value, and so send that row the other way.
fn part_way(low: f64, high: f64, share: f64) -> f64 {
    let way = share * (high - low);
    match low + way {
        point if !point.is_finite() => low * (1.0 - share) + high * share,
        point if point - low > way => point.next_down(),
        point => point,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_random_threshold_stays_below_a_row_at_any_offset() {
        for offset in [0.0, 1.7e9] {
            assert!(super::part_way(offset, offset + 1.0, 0.5 - 1e-9) < offset + 0.5);
        }
        assert_eq!(super::part_way(f64::MIN, f64::MAX, 0.5), 0.0);
    }
}
