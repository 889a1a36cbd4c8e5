//! What sets each cluster apart, in the columns' own units.

use std::collections::BTreeMap;

use ml_catalog::Outcome;
use ml_core::nalgebra::Vector3;
use ml_core::{Features, NoTarget, Result, check};
use ml_model::internal::{cell_among, percent};
use ml_table::{Schema, Table, is_hidden};

use crate::columns::ColumnOptions;

const MOST_TRAITS: usize = 3;
/// A cluster's mean must differ from that of the other rows by so many standard deviations.
const LEAST_DIFFERENCE: f64 = 0.3;
/// A level or term that fewer of a cluster's rows have does not describe it.
const LEAST_SHARE: f64 = 0.05;

/// One cluster of a table's rows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterSummary {
    /// Its number.
    pub cluster: usize,
    /// The number of its rows.
    pub nrows: usize,
    /// Up to three ways in which they differ most from the other rows, such as `age averages 61 (others 38)`.
    pub traits: Vec<String>,
}

/// What sets apart each of the `clusters`, which has one for each row of `table` that is not noise.
pub fn describe_clusters(table: &Table, clusters: &[Option<usize>]) -> Result<Vec<ClusterSummary>> {
    check::count("clusters, one for each row", table.nrows(), clusters.len())?;
    let input = ColumnOptions::default().read(table, Outcome::None(NoTarget))?;
    Ok(summaries(&input.schema, input.data.x(), clusters))
}

/// Over some rows: those where a number is missing, and the sums of a quantity and of its square.
type Sums = Vector3<f64>;

/// A feature, and for a category one of its codes.
type Quantity = (usize, Option<usize>);

pub(super) fn summaries(
    schema: &Schema,
    x: Features<'_>,
    clusters: &[Option<usize>],
) -> Vec<ClusterSummary> {
    let (singles, fields, names) = (schema.n_singles(), schema.fields(), schema.feature_names());
    let first_term = singles + schema.word_fields().len();
    // Sums are taken from a cell of the column, or squares would lose a small spread at a large offset.
    let (mut origins, mut cells) = (vec![None; singles], vec![0.0; singles]);
    let mut sums = BTreeMap::<Option<usize>, (f64, BTreeMap<Quantity, Sums>)>::new();
    for (row, cluster) in clusters.iter().enumerate() {
        let (rows, own) = sums.entry(*cluster).or_default();
        *rows += 1.0;
        let mut add = |quantity: Quantity, value: f64| {
            let one = if value.is_nan() { [1.0, 0.0, 0.0] } else { [0.0, value, value * value] };
            *own.entry(quantity).or_default() += Sums::from(one);
        };
        cells.fill(0.0);
        x.for_each_stored(row, |j, cell| match j {
            _ if j < singles => cells[j] = cell,
            _ if j >= first_term => add((j, None), 1.0),
            _ => {}
        });
        for (j, &cell) in cells.iter().enumerate() {
            match fields[j].levels() {
                Some(_) if cell.is_nan() => {}
                Some(_) => add((j, Some(cell as usize)), 1.0),
                None if cell.is_nan() => add((j, None), cell),
                None if x.is_sparse() && cell == 0.0 => {}
                None => add(
                    (j, None),
                    cell - *origins[j].get_or_insert(if x.is_sparse() { 0.0 } else { cell }),
                ),
            }
        }
    }
    let mut totals = BTreeMap::<Quantity, Sums>::new();
    for (quantity, own) in sums.values().flat_map(|own| &own.1) {
        *totals.entry(*quantity).or_default() += own;
    }
    let summary = |(cluster, (rows, own)): (&Option<usize>, &(f64, BTreeMap<Quantity, Sums>))| {
        let judge = |(&(j, code), all): (&Quantity, &Sums)| {
            let [missing, sum, _] = own.get(&(j, code)).copied().unwrap_or_default().into();
            let [all_missing, total, squares] = (*all).into();
            let (inside, everywhere) = (rows - missing, clusters.len() as f64 - all_missing);
            let (mean, others) = (sum / inside, (total - sum) / (everywhere - inside));
            let difference =
                (mean - others) / (squares / everywhere - (total / everywhere).powi(2)).sqrt();
            let is_number = j < singles && code.is_none();
            let level =
                code.map(|code| &fields[j].levels().map_or(&[][..], |own| own.names())[code]);
            let is_shown =
                is_number || mean >= LEAST_SHARE && !is_hidden(level.unwrap_or(&names[j]));
            let strength = if is_number { difference.abs() } else { difference };
            (is_shown && strength >= LEAST_DIFFERENCE && strength.is_finite()).then_some((
                strength,
                j,
                level,
                [mean, others],
            ))
        };
        let mut found: Vec<_> = totals.iter().filter_map(judge).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut named = std::collections::BTreeSet::new();
        found.retain(|own| named.insert(own.1));
        let in_words = |&(_, j, level, means): &(f64, usize, Option<&String>, [f64; 2])| {
            let [own, others] =
                means.map(|mean| match origins.get(j).filter(|_| level.is_none()) {
                    Some(origin) => cell_among(
                        &fields[j],
                        mean + origin.unwrap_or(0.0),
                        10.0 * (means[0] - means[1]).abs(),
                    ),
                    None => percent(mean),
                });
            match level {
                Some(level) => format!("{} is {level} in {own} (others {others})", names[j]),
                None if j < singles => format!("{} averages {own} (others {others})", names[j]),
                None => format!("{} in {own} (others {others})", names[j]),
            }
        };
        let traits = found.iter().take(MOST_TRAITS).map(in_words).collect();
        Some(ClusterSummary { cluster: (*cluster)?, nrows: *rows as usize, traits })
    };
    sums.iter().filter_map(summary).collect()
}
