//! Mutual information between binned columns and a binned target.

use std::collections::BTreeMap;

use ml_core::{Result, Samples, Target, TargetView};

use crate::steps::bins::quantile_edges;
use crate::steps::columnwise::map_cells;
use crate::steps::target_columns;

const MISSING: usize = usize::MAX;

/// The largest over the target's columns, for each column of `data`.
pub(super) fn of_columns<T: Target>(name: &str, data: &Samples<'_, T>) -> Result<Vec<f64>> {
    let total = data.total_weight();
    let bins = (total.cbrt().round() as usize).clamp(2, 16);
    let bin = |edges: &[f64], value: f64| edges.partition_point(|&edge| edge <= value);
    let binned = |y: &[f64]| {
        let pairs = y.iter().enumerate().map(|(row, &y)| (y, data.weight(row)));
        let edges =
            quantile_edges(&mut pairs.filter(|pair| pair.1 > 0.0).collect::<Vec<_>>(), bins);
        y.iter().map(|&y| bin(&edges, y)).collect()
    };
    let targets: Vec<Vec<usize>> = match data.target().view() {
        TargetView::Classes(y) => vec![y.indices().to_vec()],
        _ => target_columns(name, data.target())?
            .as_slice()
            .chunks(data.nrows())
            .map(binned)
            .collect(),
    };
    let totals_of =
        |y: &Vec<usize>| tally(y.iter().enumerate().map(|(row, &y)| (y, data.weight(row))));
    let totals: Vec<_> = targets.iter().map(totals_of).collect();
    Ok(map_cells(data.x(), |column, cells| {
        let mut pairs: Vec<_> = cells.iter().map(|&(row, cell)| (cell, data.weight(row))).collect();
        pairs.push((0.0, total - pairs.iter().map(|pair| pair.1).sum::<f64>()));
        pairs.retain(|pair| pair.1 > 1e-12 * total);
        let edges = quantile_edges(&mut pairs, bins);
        let code = |cell: f64| match cell {
            _ if cell.is_nan() => MISSING,
            _ if data.kinds().get(column).is_category() => cell as usize,
            _ => bin(&edges, cell),
        };
        let with_target = |(y, totals): (&Vec<usize>, &BTreeMap<usize, f64>)| {
            // Every row starts at the code of zero, and its stored cell moves it.
            let start = totals.iter().map(|(&y, &weight)| ((code(0.0), y), weight));
            let moves = cells.iter().flat_map(|&(row, cell)| {
                [((code(0.0), y[row]), -data.weight(row)), ((code(cell), y[row]), data.weight(row))]
            });
            let mut joint = tally(start.chain(moves));
            joint.retain(|_, weight| *weight > 1e-12 * total);
            information(&joint, total)
        };
        targets.iter().zip(&totals).map(with_target).fold(0.0, f64::max)
    }))
}

fn tally<K: Ord>(weights: impl Iterator<Item = (K, f64)>) -> BTreeMap<K, f64> {
    let mut totals = BTreeMap::new();
    weights.for_each(|(key, weight)| *totals.entry(key).or_default() += weight);
    totals
}

fn information(joint: &BTreeMap<(usize, usize), f64>, total: f64) -> f64 {
    let of_x = tally(joint.iter().map(|(key, &weight)| (key.0, weight)));
    let of_y = tally(joint.iter().map(|(key, &weight)| (key.1, weight)));
    let term = |(&(x, y), &weight): (&(usize, usize), &f64)| {
        weight / total * (weight / of_x[&x] * total / of_y[&y]).ln()
    };
    let freedom = (of_x.len().saturating_sub(1) * of_y.len().saturating_sub(1)) as f64;
    joint.iter().map(term).sum::<f64>() - freedom / (2.0 * total)
}
