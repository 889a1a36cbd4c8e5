//! Where the centres start.

use ml_core::random::Generator;
use ml_core::{Context, Error, Result, check};
use rand::RngExt;

use super::{Centers, KMeans, KMeansInit, Table};
use crate::partition::{draw, running_totals};

pub(super) fn start(
    settings: &KMeans,
    table: &Table<'_>,
    generator: &mut Generator,
    context: &Context<'_>,
) -> Result<Centers> {
    if let KMeansInit::Centers(centers) = &settings.init {
        return Ok(Centers::new(centers.transpose().data.into(), centers.ncols()));
    }
    let greedy = settings.init == KMeansInit::PlusPlus;
    let (mut chosen, mut nearest) = (Vec::new(), vec![f64::INFINITY; table.x.nrows()]);
    while chosen.len() < settings.n_clusters {
        context.check()?;
        let by_distance = greedy && !chosen.is_empty();
        let odds = |(row, &distance): (usize, &f64)| {
            table.weight(row) * if by_distance { distance } else { f64::from(distance > 0.0) }
        };
        let totals = running_totals(nearest.iter().enumerate().map(odds));
        check::no_overflow(totals.last())?;
        if totals.last() == Some(&0.0) {
            let fault = "the rows differ too little to compute with; scale them up";
            return Err(Error::Degenerate(fault.to_owned()));
        }
        let trials = if by_distance { 2 + (settings.n_clusters as f64).ln() as usize } else { 1 };
        let rows = draw(&totals, generator.random_iter().take(trials));
        let row = if by_distance { best_of(&rows, table, &nearest) } else { rows[0] };
        table.lower(&Centers::at_rows(table.x, &[row]), &mut nearest);
        chosen.push(row);
    }
    Ok(Centers::at_rows(table.x, &chosen))
}

/// The first of `rows` that leaves the least inertia, to within rounding.
fn best_of(rows: &[usize], table: &Table<'_>, nearest: &[f64]) -> usize {
    let inertias = table.inertia_with_each(&Centers::at_rows(table.x, rows), nearest);
    let least = inertias.iter().copied().fold(f64::INFINITY, f64::min);
    rows[inertias.iter().position(|&inertia| inertia <= (1.0 + 1e-5) * least).unwrap_or(0)]
}
