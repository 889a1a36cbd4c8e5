//! A summary of each training column, for the model file.

use ml_catalog::guard::column_of;
use ml_core::statistics::map_columns;
use ml_core::{ColumnKind, Features, Result, random};
use ml_model::internal::stored_within;
use ml_model::{ColumnProfile, Distribution};
use ml_table::{ColumnSummary, Schema, Table};
use rand::seq::index::sample;

/// A column of quantities is marked at its ends, near them, and in the middle of each of so many equal parts.
const PARTS: usize = 20;
const OTHER_MARKS: [f64; 3] = [0.01, 0.5, 0.99];
const MOST_LEVELS: usize = 64;
/// The cells that are sorted, and the fewest and most rows that they come from.
const CELLS: usize = 1 << 19;
const ROWS: (usize, usize) = (200, 10_000);
/// A level or term is known from two rows on. So without its own row, one that occurs this often would be unknown.
const BARELY_KNOWN: usize = 2;

/// One for each field of `schema`, whose features are `x` and whose columns are among the `summaries` of `table`.
pub(crate) fn profiles(
    schema: &Schema,
    (table, x): (&Table, Features<'_>),
    summaries: &[ColumnSummary],
) -> Result<Vec<ColumnProfile>> {
    let by_name: std::collections::BTreeMap<_, _> =
        summaries.iter().map(|own| (own.name.as_str(), own)).collect();
    let (fields, ranges) = (schema.fields(), schema.ranges());
    let count = (CELLS / fields.len()).clamp(ROWS.0, ROWS.1).min(x.nrows());
    // Evenly spaced rows could keep in step with hours or weekdays.
    let mut rows =
        sample(&mut random::stream(random::DEFAULT_SEED, 0), x.nrows(), count).into_vec();
    rows.sort_unstable();
    let drawn = x.select_rows(&rows);
    // Fields of one feature come first.
    let marks = map_columns(drawn.view(), None, |column, pairs| {
        let field = fields
            .get(column)
            .filter(|field| field.kind().is_some_and(|own| !own.is_category()))?;
        let (pairs, ends) =
            (sorted(pairs), by_name[field.name()].spread.map(|own| (own.min, own.max)));
        Some((marked(&pairs, ends), part_means(&pairs)))
    });
    let profile = |(index, quantities): (usize, Option<_>)| {
        let (field, mut profile) = (&fields[index], ColumnProfile::default());
        let marks: Vec<(f64, f32)>;
        (marks, profile.part_means) = quantities.unwrap_or_default();
        let present = (x.nrows() - by_name[field.name()].n_missing).max(1) as f64;
        (profile.rows, profile.missing) =
            (count, by_name[field.name()].n_missing as f64 / x.nrows() as f64);
        (profile.distribution, profile.unknown) = match field.kind() {
            Some(ColumnKind::Category { levels }) => {
                commonest(&column_of(x, index), levels as usize, present)
            }
            Some(_) => (Distribution::Quantities(marks), 0.0),
            None => {
                let column = table.column(field.name())?;
                let length = |(at, &row): (usize, &usize)| {
                    Some((at, column.text(row)?.chars().count() as f64))
                };
                let (places, lengths): (Vec<_>, Vec<_>) =
                    rows.iter().enumerate().filter_map(length).unzip();
                let is_short =
                    |at: &&usize| stored_within(drawn.view(), **at, &ranges[index]) <= BARELY_KNOWN;
                let unknown =
                    places.iter().filter(is_short).count() as f64 / places.len().max(1) as f64;
                let pairs: Vec<_> = lengths.into_iter().map(|own| (own, 1.0)).collect();
                (Distribution::Lengths(marked(&sorted(&pairs), None)), unknown)
            }
        };
        Ok(profile)
    };
    let mut profiles = marks
        .into_iter()
        .take(fields.len())
        .enumerate()
        .map(profile)
        .collect::<Result<Vec<_>>>()?;
    if schema.vocabularies().next().is_some() {
        let mut means = vec![0.0; x.ncols()];
        for row in 0..count {
            drawn.view().for_each_stored(row, |j, cell| means[j] += (cell / count as f64) as f32);
        }
        // Terms are the last features.
        for (index, terms) in Vec::from_iter(schema.vocabularies()).into_iter().rev() {
            profiles[index].term_means = means.split_off(means.len() - terms.len());
        }
    }
    Ok(profiles)
}

fn sorted(pairs: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut pairs: Vec<_> = pairs.iter().copied().filter(|pair| !pair.0.is_nan()).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    pairs
}

/// The means of equal parts of sorted, weighted `pairs`. A pair may be shared between parts.
fn part_means(pairs: &[(f64, f64)]) -> Vec<f64> {
    let size = pairs.iter().map(|pair| pair.1).sum::<f64>() / PARTS as f64;
    let (mut means, mut end) = (Vec::new(), 0.0);
    for &(value, weight) in pairs {
        let start = end;
        end += weight / size;
        for part in start as usize..PARTS.min(end.ceil() as usize) {
            // From the part's first value, so that equal values have just that mean.
            means.resize(part + 1, (value, 0.0));
            let share = end.min(part as f64 + 1.0) - start.max(part as f64);
            means[part].1 += share * value - share * means[part].0;
        }
    }
    means.into_iter().map(|(first, excess)| (first + excess).clamp(f64::MIN, f64::MAX)).collect()
}

/// The commonest of the `codes`, and the share of the cells that are `present` whose level is barely known or not at all.
fn commonest(codes: &[f64], levels: usize, present: f64) -> (Distribution, f64) {
    let mut counts: Vec<_> = (0..levels as u32).map(|code| (code, 0)).collect();
    codes.iter().filter(|code| !code.is_nan()).for_each(|&code| counts[code as usize].1 += 1);
    counts.sort_by_key(|level| std::cmp::Reverse(level.1));
    let known: usize =
        counts.iter().map(|level| level.1).filter(|&count| count > BARELY_KNOWN).sum();
    let shares = counts
        .iter()
        .take(MOST_LEVELS)
        .map(|&(code, count)| (code, (count as f64 / present) as f32));
    (Distribution::Levels(shares.collect()), 1.0 - known as f64 / present)
}

/// Some of the values of sorted, weighted `pairs`, with the shares at or below them. `ends` are the lowest and the highest
/// of all rows, if they are known.
fn marked(pairs: &[(f64, f64)], ends: Option<(f64, f64)>) -> Vec<(f64, f32)> {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let own_ends = pairs.first().zip(pairs.last()).map(|(low, high)| (low.0, high.0));
    let Some((low, high)) = own_ends.map(|own| ends.unwrap_or(own)) else { return Vec::new() };
    let wanted = (0..PARTS).map(|part| (part as f64 + 0.5) / PARTS as f64).chain(OTHER_MARKS);
    let (mut marks, mut total, all) = (vec![(low, 0.0)], 0.0, weight(pairs));
    for run in pairs.chunk_by(|a, b| a.0 == b.0) {
        let (value, before) = (run[0].0, total / all);
        total += weight(run);
        if value == low {
            marks[0].1 = (total / all) as f32;
        } else if value < high && wanted.clone().any(|mark| before < mark && mark <= total / all) {
            marks.push((value, (total / all) as f32));
        }
    }
    marks.extend((high > low).then_some((high, 1.0)));
    marks
}
