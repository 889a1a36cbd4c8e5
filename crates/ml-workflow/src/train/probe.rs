//! Finding out whether the error depends on a row's group or period having been seen.
//!
//! Each step is dearer than the last and is run on what that left: the shape of a column, whether a line's
//! errors are alike within its groups, and whether a small forest does worse where they are held out whole.

use ml_catalog::guard::{column_of, with_columns};
use ml_catalog::{Algorithm, Outcome};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::random::task_seed;
use ml_core::split::{ForwardSplit, KFold, Split, Splitter};
use ml_core::statistics::{Moments, quantile};
use ml_core::{
    ColumnKind, Context, Learner, Numbers, Result, Samples, Target, Vectors, fingerprint,
};
use ml_ensemble::{MaxFeatures, RandomForestRegressor};
use ml_linear::Ridge;
use ml_model::internal::thinned;

use crate::candidate::{Candidate, CategoryCoding, Preprocessing};
use crate::contest::if_possible;
use crate::folds::cross_predict;

const FEWEST_ROWS: usize = 60;
const FEWEST_GROUPS: usize = 10;
/// So many values may be the days of a month, the states of a country or the like, which new rows will have too.
const MOST_KINDS: usize = 31;
const LARGEST_SHARE: f64 = 0.5;
/// The cells that the first two steps look at, unless a twentieth of the rows has more, and the fewest and most rows.
const SCREENED_CELLS: usize = 1 << 17;
const SCREENED_ROWS: (usize, usize) = (1000, 50_000);
const FITTED_CELLS: usize = 1 << 16;
const FITTED_ROWS: (usize, usize) = (600, 3000);
/// So many times the squared error make a difference.
const WORSE: f64 = 1.25;
/// But not where the two errors are within this share of the target's spread.
const LEAST_GAP: f64 = 0.03;
const MOST_OUTPUTS: usize = 8;

/// A column by which new rows may differ from those of training.
pub(super) struct SuspectColumn {
    pub(super) name: String,
    pub(super) kind: ColumnKind,
    /// Its index among the features, unless the user left it out.
    pub(super) feature: Option<usize>,
    /// Its cells if it is no feature.
    pub(super) cells: Vec<f64>,
}

impl SuspectColumn {
    pub(super) fn is_date(&self) -> bool {
        self.kind == ColumnKind::Date
    }

    pub(super) fn cells(&self, data: &Samples<'_, Outcome>) -> Vec<f64> {
        self.feature.map_or_else(|| self.cells.clone(), |column| column_of(data.x(), column))
    }

    /// `data`, in which it has these `cells`, with those as the groups or the times.
    pub(super) fn arrange<'a>(
        &self,
        data: Samples<'a, Outcome>,
        cells: &[f64],
    ) -> Result<Samples<'a, Outcome>> {
        if self.is_date() {
            // A row without a date is only trained on.
            let first = cells.iter().copied().fold(f64::MAX, f64::min);
            return data.with_times(cells.iter().map(|cell| cell.max(first)).collect());
        }
        let key = |(row, &cell): (usize, &f64)| match cell.is_nan() {
            true => fingerprint::of_cell(1, data.groups().map_or(row, |groups| groups[row])),
            false => fingerprint::of_number(0, cell),
        };
        let groups = fingerprint::firsts(&cells.iter().enumerate().map(key).collect::<Vec<_>>());
        data.with_groups(groups)
    }
}

/// Those of the `suspects` that matter: at most one of groups, and then one of dates.
pub(super) fn probe(
    data: &Samples<'_, Outcome>,
    suspects: Vec<SuspectColumn>,
    seed: u64,
    context: &Context<'_>,
) -> Result<Vec<SuspectColumn>> {
    const MOST_TRIED: usize = 2;
    if data.independent_rows() < FEWEST_ROWS || matches!(data.target(), Outcome::PartialClasses(_))
    {
        return Ok(Vec::new());
    }
    let probe = Probe { data, seed, context: context.quiet() };
    let (dates, others): (Vec<_>, Vec<_>) = suspects.into_iter().partition(SuspectColumn::is_date);
    let mut found = Vec::new();
    for suspects in [probe.screen(others)?, dates] {
        for suspect in suspects.into_iter().take(MOST_TRIED) {
            if if_possible(probe.confirms(&suspect))? == Some(true) {
                found.push(suspect);
                break;
            }
        }
    }
    Ok(found)
}

struct Probe<'a> {
    data: &'a Samples<'a, Outcome>,
    seed: u64,
    context: Context<'a>,
}

/// Pairs of rows: each with the next of its own group, with one of the next group, and with one of any group.
struct Pairs([Vec<(usize, usize)>; 3]);

impl Pairs {
    /// `None` unless the `cells` are shaped like groups. Of rows that are `copies`, only one counts.
    fn of(cells: &[f64], copies: Option<&[usize]>, seed: u64) -> Option<(Self, usize)> {
        if cells.iter().any(|cell| cell.fract().abs() > 0.0) {
            return None;
        }
        let unit = |row: usize| copies.map_or(row, |own| own[row]);
        // Rows that are neighbours in the file are often alike for other reasons.
        let keyed = |row: usize| (cells[row] as i64, task_seed(seed, unit(row) as u64), row);
        let mut rows: Vec<_> =
            (0..cells.len()).filter(|&row| !cells[row].is_nan()).map(keyed).collect();
        rows.sort_unstable();
        rows.dedup_by_key(|row| (row.0, row.1));
        let groups: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
        let largest = groups.iter().map(|group| group.len()).max()?;
        let within =
            groups.iter().flat_map(|group| group.windows(2)).map(|pair| (pair[0].2, pair[1].2));
        let with = |other: &dyn Fn(usize) -> usize| {
            let of_group =
                |at: usize| groups[at - 1].iter().zip(groups[other(at)].iter().rev().cycle());
            (1..groups.len()).flat_map(of_group).map(|(a, b)| (a.2, b.2)).collect()
        };
        let any = |at: usize| task_seed(seed, at as u64) as usize % groups.len();
        let pairs = Self([within.collect(), with(&|at| at), with(&any)]);
        let is_shaped =
            groups.len() >= FEWEST_GROUPS && largest as f64 <= LARGEST_SHARE * cells.len() as f64;
        (is_shaped && pairs.0[0].len() >= FEWEST_ROWS / 2).then_some((pairs, groups.len()))
    }

    /// How many times as much the rows of `values` differ between neighbouring groups as within one, less what
    /// chance allows. It is 1 for a smooth function of a number, whose neighbours are far more alike than any two.
    fn contrast(&self, values: &DMatrix<f64>, columns: std::ops::Range<usize>) -> f64 {
        let [within, between, any] = self.0.each_ref().map(|pairs| {
            let distance = |&(a, b): &(usize, usize)| {
                columns.clone().map(|j| (values[(a, j)] - values[(b, j)]).powi(2)).sum::<f64>()
            };
            Moments::of(
                pairs.iter().map(distance).filter(|own| !own.is_nan()).map(|own| (own, 1.0)),
            )
        });
        if between.mean - within.mean < (any.mean - within.mean) / 4.0 {
            return 1.0;
        }
        let error = |own: &Moments| own.deviation / own.weight.sqrt();
        (between.mean - 2.0 * error(&within).hypot(error(&between))) / within.mean
    }
}

impl Probe<'_> {
    /// The columns that are no terms.
    fn width(&self) -> usize {
        self.data.kinds().iter().take_while(|kind| !kind.is_term()).count()
    }

    /// These `rows` with those columns, and their targets as a few columns of numbers without far values.
    fn sample(&self, rows: &[usize]) -> Result<(Samples<'static, Outcome>, DMatrix<f64>)> {
        let (data, width) = (self.data.select(rows)?, self.width().max(1));
        let mut y = data.target().view().to_columns().unwrap_or_default();
        if matches!(data.target(), Outcome::Numbers(_) | Outcome::Vectors(_)) {
            for mut column in y.column_iter_mut() {
                let mut pairs: Vec<_> = column.iter().map(|&value| (value, 1.0)).collect();
                let ends = quantile(&mut pairs, 0.005).zip(quantile(&mut pairs, 0.995));
                ends.inspect(|&(low, high)| column.apply(|value| *value = value.clamp(low, high)));
                column /= Moments::of_slice(column.as_slice(), None)
                    .deviation
                    .max(f64::MIN_POSITIVE.sqrt());
            }
        }
        if y.ncols() > MOST_OUTPUTS {
            // Random signs keep distances about as they are.
            let sign =
                |i, j| (task_seed(self.seed, (i * MOST_OUTPUTS + j) as u64) % 2) as f64 - 0.5;
            let mixed =
                |row, j| y.row(row).iter().enumerate().map(|(i, value)| value * sign(i, j)).sum();
            y = DMatrix::from_fn(y.nrows(), MOST_OUTPUTS, mixed);
        }
        let target = match y.ncols() {
            1 => Outcome::Numbers(Numbers::new(y.as_slice().to_vec())?),
            _ => Outcome::Vectors(Vectors::new(y.clone())?),
        };
        let x = DMatrix::from_iterator(
            rows.len(),
            width,
            (0..width).flat_map(|j| column_of(data.x(), j)),
        );
        let kind = |kind: ColumnKind| if kind.is_term() { ColumnKind::Number } else { kind };
        let kinds = data.kinds().iter().take(width).map(kind).collect();
        Ok((data.with_features(x.into(), kinds)?.with_target(target)?, y))
    }

    /// The suspects whose groups share their errors, the plainest case first.
    fn screen(&self, suspects: Vec<SuspectColumn>) -> Result<Vec<SuspectColumn>> {
        const RUN: usize = 200;
        let (all, most) = (
            self.data.nrows(),
            (SCREENED_CELLS / self.width().max(1))
                .max(self.data.nrows() / 20)
                .clamp(SCREENED_ROWS.0, SCREENED_ROWS.1),
        );
        // Runs of rows keep together the groups of a sorted file.
        let starts = thinned(&Vec::from_iter((0..all).step_by(RUN)), most / RUN);
        let rows: Vec<_> =
            starts.into_iter().flat_map(|start| start..all.min(start + RUN)).collect();
        let (sample, y) = self.sample(&rows)?;
        let mut x = sample.x().to_dense();
        let shaped = try_map(suspects.len(), |index| {
            let SuspectColumn { feature, cells, kind, .. } = &suspects[index];
            let cell =
                |(at, &row): (usize, &usize)| feature.map_or_else(|| cells[row], |j| x[(at, j)]);
            let mut cells: Vec<_> = rows.iter().enumerate().map(cell).collect();
            // A model cannot place a new category between its neighbours, however alike those are.
            for code in cells.iter_mut().filter(|code| kind.is_category() && !code.is_nan()) {
                *code = (task_seed(self.seed, *code as u64) >> 16) as f64;
            }
            let Some((pairs, count)) = Pairs::of(&cells, sample.groups(), self.seed) else {
                return Ok(None);
            };
            let runs = cells.chunk_by(|a, b| a.total_cmp(b).is_eq()).count();
            let is_alike_in =
                |&j: &usize| Some(j) != *feature && pairs.contrast(&x, j..j + 1) > 2.0;
            let names_things = count > MOST_KINDS
                || runs <= 2 * count
                || (0..x.ncols().min(50)).filter(is_alike_in).count() >= 2;
            Ok(names_things.then_some(pairs))
        })?;
        let shaped: Vec<_> = suspects
            .into_iter()
            .zip(shaped)
            .filter_map(|(own, pairs)| Some((own, pairs?)))
            .collect();
        if shaped.is_empty() {
            return Ok(Vec::new());
        }
        // Indicators of the groups would take up the very errors that are looked for.
        let categories =
            shaped.iter().filter(|own| own.0.kind.is_category()).filter_map(|own| own.0.feature);
        categories.for_each(|j| x.column_mut(j).fill(f64::NAN));
        let sample = sample.with_features(x.into(), sample.kinds().clone())?;
        let line =
            Candidate::new(Algorithm::of(Ridge::new().alpha(sample.ncols() as f64).tol(1e-3)));
        let fitted = sample.select(&thinned(&Vec::from_iter(0..rows.len()), self.rows_to_fit()))?;
        let errors = line.learn(&fitted, &self.context).and_then(|line| line.outputs(sample.x()));
        let Some(errors) = if_possible(errors)?.map(|outputs| outputs - y) else {
            return Ok(Vec::new());
        };
        let mut ranked: Vec<_> = shaped
            .into_iter()
            .map(|(own, pairs)| (pairs.contrast(&errors, 0..errors.ncols()), own))
            .collect();
        ranked.retain(|own| own.0 > WORSE.sqrt());
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked.into_iter().map(|own| own.1).collect())
    }

    fn rows_to_fit(&self) -> usize {
        (FITTED_CELLS / self.width().max(1)).clamp(FITTED_ROWS.0, FITTED_ROWS.1)
    }

    /// Whether the same rows are predicted worse without their group or period than with it.
    fn confirms(&self, suspect: &SuspectColumn) -> Result<bool> {
        let (cells, most) = (suspect.cells(self.data), self.rows_to_fit());
        let mut rows: Vec<_> = (0..cells.len())
            .filter(|&row| !cells[row].is_nan() && self.data.weight(row) > 0.0)
            .collect();
        if suspect.is_date() {
            rows = thinned(&rows, most);
        } else if rows.len() > most {
            // Groups are drawn whole, or as much of each as leaves room for many.
            rows.sort_by_cached_key(|&row| task_seed(self.seed, cells[row].to_bits()));
            let groups: Vec<_> = rows.chunk_by(|&a, &b| cells[a] == cells[b]).collect();
            let each = most / groups.len().clamp(1, 60);
            rows = groups.iter().flat_map(|group| thinned(group, each)).take(most).collect();
        }
        if rows.len() < FEWEST_ROWS {
            return Ok(false);
        }
        let (mixed, y) = self.sample(&rows)?;
        let cells: Vec<_> = rows.iter().map(|&row| cells[row]).collect();
        let apart = suspect.arrange(mixed.clone(), &cells)?;
        let folds = KFold::new(3).seed(self.seed);
        let held_apart = match suspect.is_date() {
            true => ForwardSplit::new(2).split(&apart)?.split_off(1),
            false => folds.split(&apart)?,
        };
        let usual = self.errors(&mixed, &y, &folds.split(&mixed)?)?;
        if !is_worse(&usual, &self.errors(&apart, &y, &held_apart)?, &y) {
            return Ok(false);
        }
        // A forest also splits on a date that means nothing, and then does worse beyond it.
        let Some(column) = suspect.feature.filter(|_| suspect.is_date()) else { return Ok(true) };
        let blank = with_columns(apart.x(), &[(column, vec![0.0; rows.len()])])?;
        let undated = apart.with_features(blank, apart.kinds().clone())?;
        Ok(is_worse(&usual, &self.errors(&undated, &y, &held_apart)?, &y))
    }

    /// A small forest's squared error on each row, or NaN for one that is in none of the `splits`.
    fn errors(
        &self,
        data: &Samples<'_, Outcome>,
        y: &DMatrix<f64>,
        splits: &[Split],
    ) -> Result<Vec<f64>> {
        let forest = RandomForestRegressor::new().n_estimators(12).min_samples_leaf(2);
        let forest = Algorithm::of(forest.max_features(MaxFeatures::Share(0.5)).seed(self.seed));
        let preprocessing = Preprocessing::new().categories(CategoryCoding::Target);
        let forest = Candidate { preprocessing, ..Candidate::new(forest) };
        let outputs = cross_predict(data, splits, y.ncols(), |train, x| {
            forest.learn(train, &self.context)?.outputs(x)
        })?;
        Ok((outputs - y).row_iter().map(|row| row.norm_squared()).collect())
    }
}

/// Whether the `unseen` squared errors of predicting `y` are clearly above the `usual` ones, where there are both.
fn is_worse(usual: &[f64], unseen: &[f64], y: &DMatrix<f64>) -> bool {
    let pairs = usual.iter().zip(unseen).filter(|pair| !(pair.0 + pair.1).is_nan());
    let moments =
        |of: fn((&f64, &f64)) -> f64| Moments::of(pairs.clone().map(move |pair| (of(pair), 1.0)));
    let (usual, unseen, rise) =
        (moments(|own| *own.0).mean, moments(|own| *own.1).mean, moments(|own| own.1 - own.0));
    unseen > WORSE * usual
        && unseen.sqrt() - usual.sqrt() > LEAST_GAP * y.row_variance().sum().sqrt()
        && rise.mean > 2.5 * rise.deviation / rise.weight.sqrt()
}
