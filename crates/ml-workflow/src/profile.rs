//! A summary of each training column, for the model file.

use ml_core::statistics::map_columns;
use ml_core::{ColumnKind, Features};
use ml_model::internal::thinned;
use ml_model::{ColumnProfile, Distribution};
use ml_table::{ColumnSummary, Schema};

/// The shares of the cells at which a column of quantities is marked, between its lowest and its highest.
const MARKS: [f64; 11] = [0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99];
const MOST_LEVELS: usize = 64;
/// The cells that are sorted, and the fewest and most rows that they come from.
const CELLS: usize = 1 << 19;
const ROWS: (usize, usize) = (200, 10_000);

/// One for each field of `schema`, whose features are `x` and whose columns are among the `summaries`.
pub(crate) fn profiles(
    schema: &Schema,
    x: Features<'_>,
    summaries: &[ColumnSummary],
) -> Vec<ColumnProfile> {
    let by_name: std::collections::BTreeMap<_, _> =
        summaries.iter().map(|own| (own.name.as_str(), own)).collect();
    let fields = schema.fields();
    let rows = thinned(&Vec::from_iter(0..x.nrows()), (CELLS / fields.len()).clamp(ROWS.0, ROWS.1));
    // Fields of one feature come first.
    let mut distributions = map_columns(x.select_rows(&rows).view(), None, |column, pairs| {
        match fields.get(column).and_then(|field| Some((field, field.kind()?))) {
            Some((_, ColumnKind::Category { .. })) => commonest(shares(pairs)),
            Some((field, _)) => {
                marked(&shares(pairs), by_name[field.name()].spread.map(|own| (own.min, own.max)))
            }
            None => Distribution::Unknown,
        }
    });
    distributions.resize(fields.len(), Distribution::Unknown);
    let profile = |(field, distribution): (&ml_table::Field, _)| {
        let mut profile = ColumnProfile::default();
        profile.missing = by_name[field.name()].n_missing as f64 / x.nrows() as f64;
        (profile.rows, profile.distribution) = (rows.len(), distribution);
        profile
    };
    fields.iter().zip(distributions).map(profile).collect()
}

/// Each value that is not missing, in rising order, with its share of those.
fn shares(pairs: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut present: Vec<_> = pairs.iter().copied().filter(|pair| !pair.0.is_nan()).collect();
    present.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let total = weight(&present);
    present.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, weight(run) / total)).collect()
}

fn commonest(mut shares: Vec<(f64, f64)>) -> Distribution {
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    Distribution::Levels(
        shares.iter().take(MOST_LEVELS).map(|&(code, share)| (code as u32, share as f32)).collect(),
    )
}

/// `ends` are the lowest and the highest of all rows, if they are known.
fn marked(shares: &[(f64, f64)], ends: Option<(f64, f64)>) -> Distribution {
    let own_ends = shares.first().zip(shares.last()).map(|(low, high)| (low.0, high.0));
    let Some((low, high)) = ends.or(own_ends) else { return Distribution::Unknown };
    let (mut marks, mut total) = (vec![(low, 0.0)], 0.0);
    for &(value, share) in shares {
        let before = total;
        total += share;
        if value == low {
            marks[0].1 = total as f32;
        } else if value < high && MARKS.iter().any(|&mark| before < mark && mark <= total) {
            marks.push((value, total as f32));
        }
    }
    marks.extend((high > low).then_some((high, 1.0)));
    Distribution::Quantities(marks)
}
