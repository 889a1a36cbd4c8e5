//! Independent columns that are mostly zero, whose likelihood costs only the cells that are not.

use std::borrow::Cow;
use std::ops::Range;

use ml_core::graph::Tensor;
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::{matrix_by_blocks, reduce_chunks};
use ml_core::random::Generator;
use ml_core::{Classes, Features, Result, Samples, check};
use ml_linalg::{Design, LinearPredictor, add_scaled};
use rand::RngExt;
use rand_distr::Poisson;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;

use super::stream::{Cells, NaiveBayesSums};
use crate::model::{Density, MOST_CELLS, generative_model};

generative_model! {
    /// The model of multinomial and Bernoulli naive Bayes.
    CountModel(Counts)
}

impl CountModel {
    /// The logarithm of each column's share of a class's counts, or of the probability that it is on.
    /// It is classes × features, with NaN for a class that had no rows.
    pub fn feature_log_probabilities(&self) -> DMatrix<f64> {
        let counts = &self.0.density;
        self.0.table(counts.n_features(), |class, column| {
            let Term { log_zero, log_step } = counts.terms[column * counts.n_classes() + class];
            match counts.threshold {
                Some(_) => log_zero + log_step,
                None => log_step - (-counts.log_empty[class]).ln(),
            }
        })
    }
}

/// ln p(cell) = `log_zero` + count × `log_step` − ln count!, where a flag counts 0 or 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    /// `Some` if cells are flags that are on above this.
    threshold: Option<f64>,
    /// All classes of one column, then of the next.
    terms: Vec<Term>,
    /// The log likelihood of a row of zeros in each class.
    log_empty: Vec<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Term {
    log_zero: f64,
    log_step: f64,
}

/// For one column and class: the weighted sum of the counts, and the weight of the rows that have a cell.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) sum: f64,
    pub(super) observed: f64,
}

/// The tallies of just these `classes`.
fn of_classes<'a>(sums: &'a NaiveBayesSums, classes: &[usize]) -> Result<Cow<'a, [Tally]>> {
    let Cells::Counts(all) = &sums.cells else { return Err(NaiveBayesSums::mismatch()) };
    if classes.len() == sums.totals.len() {
        return Ok(all.into());
    }
    let columns = all.chunks(sums.totals.len());
    Ok(columns.flat_map(|column| classes.iter().map(|&class| column[class])).collect())
}

fn count_of(cell: f64, threshold: Option<f64>) -> f64 {
    threshold.map_or(cell, |threshold| f64::from(cell > threshold))
}

fn check_counts(x: Features<'_>) -> Result<()> {
    x.check_cells("a count of at least 0, or NaN", |cell| cell >= 0.0 || cell.is_nan())
}

/// All classes of one column, then of the next.
pub(super) fn tallies(data: &Samples<'_, Classes>, threshold: Option<f64>) -> Result<Vec<Tally>> {
    let data = data.without_weightless_rows()?;
    let totals = data.class_totals();
    check::limit("the number of columns times classes", data.ncols() * totals.len(), MOST_CELLS)?;
    let (x, y, classes) = (data.x(), data.target().indices(), totals.len());
    // The sums of the counts and, once there are any, the weights of the missing cells.
    let part = |rows: Range<usize>| {
        let (mut sums, mut missing) = (vec![0.0; x.ncols() * classes], Vec::new());
        let mut is_valid = true;
        for row in rows {
            let (weight, start) = (data.weight(row), y[row] * x.ncols());
            let own = &mut sums[start..][..x.ncols()];
            x.for_each_stored(row, |column, cell| {
                if cell.is_nan() {
                    missing.resize(x.ncols() * classes, 0.0);
                    missing[start + column] += weight;
                } else {
                    is_valid &= cell >= 0.0;
                    own[column] += weight * count_of(cell, threshold);
                }
            });
        }
        ([sums, missing], is_valid)
    };
    let merge = |mut a: ([Vec<f64>; 2], bool), b: ([Vec<f64>; 2], bool)| {
        for (sums, terms) in a.0.iter_mut().zip(b.0) {
            sums.resize(sums.len().max(terms.len()), 0.0);
            add_scaled(sums, 1.0, &terms);
        }
        (a.0, a.1 && b.1)
    };
    let chunk = Design::shifted(x, vec![0.0; x.ncols()]).rows_per_task()
        * classes.next_power_of_two().div_ceil(2);
    let ([sums, missing], is_valid) = reduce_chunks(x.nrows(), chunk, part, merge);
    if !is_valid && threshold.is_none() {
        check_counts(x)?;
    }
    let mut tallies = on_huge_pages(Vec::with_capacity(sums.len()));
    for column in 0..x.ncols() {
        let places = (column..).step_by(x.ncols()).zip(&totals);
        tallies.extend(places.map(|(at, total)| Tally {
            sum: sums[at],
            observed: (total - missing.get(at).unwrap_or(&0.0)).max(0.0),
        }));
    }
    Ok(tallies)
}

impl Counts {
    pub(super) fn bernoulli(
        sums: &NaiveBayesSums,
        classes: &[usize],
        alpha: f64,
        threshold: f64,
    ) -> Result<Self> {
        check::positive("alpha", alpha)?;
        let term = |_, &Tally { sum, observed }: &Tally| {
            let (on, off) = (sum + alpha, (observed - sum).max(0.0) + alpha);
            Term { log_zero: off.ln() - (on + off).ln(), log_step: on.ln() - off.ln() }
        };
        Ok(Self::new(Some(threshold), &of_classes(sums, classes)?, classes.len(), term))
    }

    pub(super) fn multinomial(
        sums: &NaiveBayesSums,
        classes: &[usize],
        alpha: f64,
    ) -> Result<Self> {
        check::positive("alpha", alpha)?;
        let tallies = of_classes(sums, classes)?;
        let totals = Vec::from_iter(classes.iter().map(|&class| sums.totals[class]));
        // Rows that lack a cell are taken to be like those that have it.
        let whole = |(tally, total): (&Tally, &f64)| {
            if tally.observed > 0.0 { tally.sum * (total / tally.observed) + alpha } else { alpha }
        };
        let mut sums = vec![0.0; totals.len()];
        for column in tallies.chunks_exact(totals.len()) {
            let counts = column.iter().zip(&totals).map(whole);
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        let length = (tallies.iter().map(|tally| tally.sum).sum::<f64>() + alpha)
            / totals.iter().sum::<f64>();
        Ok(Self::new(None, &tallies, totals.len(), |class, tally| {
            let rate = whole((tally, &totals[class])) / sums[class] * length;
            Term { log_zero: -rate, log_step: rate.ln() }
        }))
    }

    /// `term` gets a class and one of its `tallies`.
    fn new(
        threshold: Option<f64>,
        tallies: &[Tally],
        classes: usize,
        term: impl Fn(usize, &Tally) -> Term + Sync,
    ) -> Self {
        let mut terms = on_huge_pages(Vec::with_capacity(tallies.len()));
        let tasks = tallies.par_iter().enumerate().with_min_len(1 << 13);
        terms.par_extend(tasks.map(|(at, tally)| term(at % classes, tally)));
        let mut log_empty = vec![0.0; classes];
        for column in terms.chunks_exact(classes) {
            log_empty.iter_mut().zip(column).for_each(|(sum, term)| *sum += term.log_zero);
        }
        Self { threshold, log_empty, terms }
    }

    /// The discriminants of complete counts. They have the bits of [`sums`](Self::sums), and vectorise.
    fn linear_scores(&self, x: Features<'_>) -> Option<DMatrix<f64>> {
        // Laying out the terms must cost less than it saves.
        (self.threshold.is_none() && x.n_stored() >= 32 * x.ncols()).then_some(())?;
        x.check_cells("a count", |cell| cell >= 0.0).ok()?;
        let (classes, width) = (self.n_classes(), self.n_features());
        let steps =
            DMatrix::from_iterator(classes, width, self.terms.iter().map(|own| own.log_step));
        LinearPredictor::new(steps, &vec![0.0; width], vec![0.0; classes]).ok()?.apply(x).ok()
    }

    /// The log likelihoods, where `common` gives a count's part that all classes share.
    fn sums(
        &self,
        x: Features<'_>,
        start: &[f64],
        common: impl Fn(f64) -> f64 + Sync,
    ) -> Result<DMatrix<f64>> {
        const BLOCK: usize = 512;
        if self.threshold.is_none() {
            check_counts(x)?;
        }
        let classes = self.n_classes();
        Ok(matrix_by_blocks(x.nrows(), classes, BLOCK, |rows, sums| {
            for (row, sums) in rows.zip(sums.chunks_exact_mut(classes)) {
                sums.copy_from_slice(start);
                x.for_each_stored(row, |column, cell| {
                    let terms = sums.iter_mut().zip(&self.terms[column * classes..]);
                    let count = count_of(cell, self.threshold);
                    if cell.is_nan() {
                        terms.for_each(|(sum, term)| *sum -= term.log_zero);
                    } else if count != 0.0 {
                        let shared = common(count);
                        terms.for_each(|(sum, term)| *sum += count * term.log_step + shared);
                    }
                });
            }
        }))
    }
}

impl Density for Counts {
    fn n_features(&self) -> usize {
        self.terms.len() / self.n_classes()
    }

    fn n_classes(&self) -> usize {
        self.log_empty.len()
    }

    fn check_saved(&self) -> Result<()> {
        let whole = !self.terms.is_empty() && self.terms.len().is_multiple_of(self.n_classes());
        let terms = self.terms.iter().flat_map(|term| [&term.log_zero, &term.log_step]);
        let finite =
            check::no_overflow(terms.chain(&self.log_empty).chain(&self.threshold)).is_ok();
        check::saved(whole && finite, "the table of counts is improper")
    }

    fn log_likelihoods(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.sums(
            x,
            &self.log_empty,
            |count| if count == 1.0 { 0.0 } else { -ln_gamma(count + 1.0) },
        )
    }

    fn discriminants(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        if let Some(scores) = self.linear_scores(x) {
            return Ok(scores);
        }
        // An empty row of counts is equally likely in all classes; leaving it out keeps ties exact.
        let zeros = vec![0.0; self.n_classes()];
        self.sums(x, if self.threshold.is_some() { &self.log_empty } else { &zeros }, |_| 0.0)
    }

    fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let table = |part: fn(&Term) -> f64| {
            DMatrix::from_row_iterator(
                self.n_features(),
                self.n_classes(),
                self.terms.iter().map(part),
            )
        };
        let counts = self.threshold.map_or(x.filled(0.0), |threshold| x.above(threshold).number());
        let unknown = x.is_nan().number().times(&table(|own| own.log_zero));
        counts.times(&table(|own| own.log_step)) - unknown + &self.log_empty[..]
    }

    fn draw(&self, class: usize, generator: &mut Generator) -> Vec<f64> {
        let draw = |term: &Term| match self.threshold {
            Some(threshold) if generator.random::<f64>() >= term.log_zero.exp() => {
                threshold.floor() + 1.0
            }
            Some(_) => 0.0,
            // A rate too large to draw from has no spread to speak of.
            None => Poisson::new(-term.log_zero)
                .map_or(-term.log_zero, |counts| generator.sample(counts)),
        };
        self.terms[class..].iter().step_by(self.n_classes()).map(draw).collect()
    }
}
