//! Weighted means, standard deviations and quantiles that stay right at any offset and scale.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::memory::on_huge_pages;
use crate::{Features, Float, Matrix, with_matrix};

/// The weighted mean and standard deviation (divisor: the total weight) of some values.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub struct Moments {
    /// The total weight of the values that are not missing.
    pub weight: f64,
    /// Their mean, or 0 if they have no weight. For equal values it is exactly that value.
    pub mean: f64,
    /// Their standard deviation. For equal values it is exactly 0.
    pub deviation: f64,
}

impl Moments {
    /// The moments of (value, weight) pairs, leaving out NaN values.
    pub fn of(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let pairs = pairs.filter(|&(value, weight)| weight > 0.0 && !value.is_nan());
        let Some((origin, _)) = pairs.clone().next() else { return Self::default() };
        let (weight, reach) = pairs.clone().fold((0.0, 0.0), |(total, reach), (value, weight)| {
            (total + weight, (value - origin).abs().max(reach))
        });
        if reach == 0.0 {
            return Self { weight, mean: origin, deviation: 0.0 };
        }
        // Measured from one of the values and in units of their range, squares cannot overflow.
        let unit = reach.max(f64::MIN_POSITIVE).log2().floor().exp2();
        let scale = unit.recip();
        let scaled = pairs.map(|(value, own)| ((value - origin) * scale, own));
        let center = scaled.clone().map(|(value, own)| own * value).sum::<f64>() / weight;
        let squares: f64 =
            scaled.map(|(value, own)| own * (value - center) * (value - center)).sum();
        Self { weight, mean: origin + center * unit, deviation: (squares / weight).sqrt() * unit }
    }

    /// The moments of `values` under optional `weights`.
    pub fn of_slice(values: &[f64], weights: Option<&[f64]>) -> Self {
        Self::of(values.iter().enumerate().map(|(row, &value)| (value, weight_of(weights, row))))
    }
}

fn weight_of(weights: Option<&[f64]>, row: usize) -> f64 {
    weights.map_or(1.0, |weights| weights[row])
}

/// Calls `summarise`, in parallel, with the index and the (value, weight) pairs of each column.
///
/// Rows without weight are left out, and a sparse column's omitted zeros come as one pair.
pub fn map_columns<T: Send>(
    x: Features<'_>,
    weights: Option<&[f64]>,
    summarise: impl Fn(usize, &mut [(f64, f64)]) -> T + Sync,
) -> Vec<T> {
    // A column of rows that lie one after another would take a cache line for each cell.
    const STRIP: usize = 16;
    let strip = |start: usize, rows: &[usize]| {
        with_matrix!(x, x => match x {
            Matrix::Dense(x) if x.column_slice(0).is_none() => {
                Some(Features::from(&x.view().columns_range(start..x.ncols().min(start + STRIP))).select_rows(rows))
            }
            _ => None,
        })
    };
    if x.nrows() < 1 << 14 || x.ncols() <= STRIP || strip(0, &[]).is_none() {
        return map_adjacent_columns(x, weights, &summarise);
    }
    let rows: Vec<usize> = (0..x.nrows()).collect();
    let strips =
        (0..x.ncols()).step_by(STRIP).filter_map(|start| Some((start, strip(start, &rows)?)));
    strips
        .flat_map(|(start, own)| {
            map_adjacent_columns(own.view(), weights, &|j, pairs| summarise(start + j, pairs))
        })
        .collect()
}

type Summary<'a, T> = &'a (dyn Fn(usize, &mut [(f64, f64)]) -> T + Sync);

fn map_adjacent_columns<T: Send>(
    x: Features<'_>,
    weights: Option<&[f64]>,
    summarise: Summary<'_, T>,
) -> Vec<T> {
    const CELLS_PER_TASK: usize = 1 << 15;
    let rows = || (0..x.nrows()).filter(|&row| weight_of(weights, row) > 0.0);
    let columns =
        (0..x.ncols()).into_par_iter().with_min_len(CELLS_PER_TASK / x.nrows().max(1) + 1);
    let dense = |pairs: &mut Vec<(f64, f64)>, column: usize| {
        pairs.clear();
        with_matrix!(x, matrix => if let Matrix::Dense(x) = matrix {
            match x.column_slice(column).filter(|_| weights.is_none()) {
                Some(cells) => pairs.extend(cells.iter().map(|cell| (cell.to_f64(), 1.0))),
                None => pairs.extend(rows().map(|i| (x.get(i, column).to_f64(), weight_of(weights, i)))),
            }
        });
        summarise(column, pairs)
    };
    if !x.is_sparse() {
        return columns.map_init(|| on_huge_pages(Vec::with_capacity(x.nrows())), dense).collect();
    }
    let mut stored = vec![Vec::new(); x.ncols()];
    for row in rows() {
        x.for_each_stored(row, |column, value| {
            stored[column].push((value, weight_of(weights, row)))
        });
    }
    let (count, total) = (rows().count(), rows().map(|row| weight_of(weights, row)).sum::<f64>());
    let with_zeros = |(column, mut pairs): (usize, Vec<(f64, f64)>)| {
        if pairs.len() < count {
            let omitted = total - pairs.iter().map(|pair| pair.1).sum::<f64>();
            pairs.push((0.0, omitted.max(f64::MIN_POSITIVE)));
        }
        summarise(column, &mut pairs)
    };
    columns.zip(stored).map(with_zeros).collect()
}

/// The weighted quantile `q` of (value, weight) pairs, which it reorders. `None` if all are NaN or
/// weightless.
///
/// It is the value at which the running weight passes `q` of the total, or the midpoint of two values
/// where it meets that exactly. So weight k equals k copies, and `q` = 0.5 gives the usual median.
pub fn quantile(pairs: &mut [(f64, f64)], q: f64) -> Option<f64> {
    let between = |pairs: &mut [(f64, f64)], wanted: f64, rounding: f64| {
        let (low, spare) = first_reaching(pairs, wanted - rounding)?;
        let is_clear = spare > 4.0 * rounding;
        Some(if is_clear { low } else { low.midpoint(first_reaching(pairs, wanted + rounding)?.0) })
    };
    if let Some((mut near, below, total)) = near_quantile(pairs, q) {
        return between(&mut near, q * total - below, 1e-12 * total);
    }
    let (mut n_present, mut total) = (0, 0.0);
    for at in 0..pairs.len() {
        if is_present(&pairs[at]) {
            total += pairs[at].1;
            pairs.swap(n_present, at);
            n_present += 1;
        }
    }
    between(&mut pairs[..n_present], q * total, 1e-12 * total)
}

fn is_present(pair: &(f64, f64)) -> bool {
    (pair.1 > 0.0) & !pair.0.is_nan()
}

/// Of very many pairs, the few among which a sample puts the quantile, the weight below those and the total, unless
/// the sample misled (Floyd and Rivest, 1975).
#[allow(clippy::type_complexity)]
fn near_quantile(pairs: &[(f64, f64)], q: f64) -> Option<(Vec<(f64, f64)>, f64, f64)> {
    const SAMPLE: usize = 1 << 12;
    const MARGIN: f64 = 0.03;
    let step = Some(pairs.len() / SAMPLE).filter(|&step| step >= 16)?;
    let mut sample: Vec<_> = pairs.iter().step_by(step | 1).copied().collect();
    let (low, high) = (quantile(&mut sample, q - MARGIN)?, quantile(&mut sample, q + MARGIN)?);
    let (mut near, mut below, mut total) = (Vec::new(), 0.0, 0.0);
    for pair in pairs.iter().filter(|pair| is_present(pair)) {
        total += pair.1;
        below += pair.1 * f64::from(pair.0 < low);
        if (low <= pair.0) & (pair.0 <= high) {
            near.push(*pair);
        }
    }
    let (wanted, slack) = (q * total - below, 1e-9 * total);
    let within: f64 = near.iter().map(|pair| pair.1).sum();
    (slack < wanted && wanted < within - slack).then_some((near, below, total))
}

/// The least value at which the running weight reaches `wanted`, and by how much it passes that, by selection in
/// linear time.
fn first_reaching(mut pairs: &mut [(f64, f64)], mut wanted: f64) -> Option<(f64, f64)> {
    // The first cut is where equal weights would put it.
    let total: f64 = pairs.iter().map(|pair| pair.1).sum();
    let mut guess = Some((wanted / total * pairs.len() as f64) as usize);
    while !pairs.is_empty() {
        let cut = guess.take().map_or(pairs.len() / 2, |own| own.min(pairs.len() - 1));
        let (below, middle, above) = pairs.select_nth_unstable_by(cut, |a, b| a.0.total_cmp(&b.0));
        let weight_below: f64 = below.iter().map(|pair| pair.1).sum();
        if weight_below >= wanted && !below.is_empty() {
            pairs = below;
        } else if weight_below + middle.1 >= wanted || above.is_empty() {
            return Some((middle.0, weight_below + middle.1 - wanted));
        } else {
            wanted -= weight_below + middle.1;
            pairs = above;
        }
    }
    None
}

/// Each different one of the `values` that is not NaN, in order, with the number of times that it occurs.
#[doc(hidden)]
pub fn value_counts(values: impl ExactSizeIterator<Item = f64> + Clone) -> Vec<(f64, f64)> {
    // Integers in the order of the values sort faster. `flip` undoes itself, and adding 0 makes the zeros one.
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let value = |key: i64| f64::from_bits(flip(key) as u64);
    let len = values.len();
    let keys = values.filter(|own| !own.is_nan()).map(|own| flip((own + 0.0).to_bits() as i64));
    // Where values recur often, and their counts stay in the cache, it is quicker to sort each only once.
    let (most, mut counts) = ((len / 8).min(1 << 17), HashMap::<i64, usize>::default());
    let count = |(seen, key): (usize, i64)| {
        *counts.entry(key).or_default() += 1;
        counts.len() <= most && (seen != most / 8 || counts.len() < seen - seen / 32)
    };
    if len >= 1 << 14 && keys.clone().enumerate().all(count) {
        let mut runs = Vec::from_iter(counts);
        runs.sort_unstable_by_key(|run| run.0);
        return runs.into_iter().map(|(key, count)| (value(key), count as f64)).collect();
    }
    let mut sorted = Vec::with_capacity(len);
    sorted.extend(keys);
    sorted.sort_unstable();
    let runs = sorted.chunk_by(|a, b| a == b);
    let mut counted = Vec::with_capacity(runs.clone().count());
    counted.extend(runs.map(|run| (value(run[0]), run.len() as f64)));
    counted
}

/// The size of some weights, whatever a few huge ones among them.
#[derive(Debug, Clone, Copy)]
pub struct UsualWeight {
    /// The most that a usual row weighs.
    pub most: f64,
    /// The mean of the weights above 0, with none taken as more than that.
    pub mean: f64,
}

impl UsualWeight {
    /// A weight of over so many medians says nothing about the usual one.
    pub const MOST_MEDIANS: f64 = 100.0;

    /// Of `weights`, at least one of which is above 0.
    pub fn of(weights: impl Iterator<Item = f64>) -> Self {
        let mut pairs: Vec<_> = weights.filter(|&w| w > 0.0).map(|weight| (weight, 1.0)).collect();
        let most = Self::MOST_MEDIANS * quantile(&mut pairs, 0.5).unwrap_or(1.0);
        let total: f64 = pairs.iter().map(|pair| pair.0.min(most)).sum();
        Self { most, mean: total / pairs.len() as f64 }
    }
}
