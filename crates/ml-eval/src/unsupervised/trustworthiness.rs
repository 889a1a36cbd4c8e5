//! Whether an embedding invents neighbours.

use ml_core::{Features, Result, check};

use super::distances::{LANES, Points};

/// From 0 to 1, how far the `n_neighbors` nearest rows in `embedded` were also near in `x` (Venna and
/// Kaski, 2001). Of equally near rows the earlier counts as nearer. The time is quadratic in the rows.
///
/// ```
/// use ml_eval::{prelude::*, trustworthiness};
///
/// let x = dmatrix![0.0, 0.1; 1.0, 0.0; 3.0, 0.1; 7.0, 0.0; 15.0, 0.1];
/// assert_eq!(trustworthiness(&x, &x.column(0), 2)?, 1.0);
/// assert!(trustworthiness(&x, &x.column(1), 2)? < 0.8);
/// # Ok::<(), Error>(())
/// ```
pub fn trustworthiness<'a, 'b>(
    x: impl Into<Features<'a>>,
    embedded: impl Into<Features<'b>>,
    n_neighbors: usize,
) -> Result<f64> {
    of_points(&Points::new(x.into())?, &Points::new(embedded.into())?, n_neighbors)
}

fn of_points(original: &Points, embedded: &Points, k: usize) -> Result<f64> {
    let rows = original.rows().len();
    check::count("embedded rows", rows, embedded.rows().len())?;
    check::between("n_neighbors", k, 1, (rows - 1) / 2)?;
    let excesses = original.map_blocks(|first| {
        let [before, after] =
            [original, embedded].map(|points| points.squares_from(first).collect::<Vec<_>>());
        let excess_rank = |lane: usize| {
            // Squares are not negative, so their bits sort as they do.
            let keys = |squares: &[[f64; LANES]]| -> Vec<(u64, usize)> {
                let others = (0..rows).filter(|&row| row != first + lane);
                others.map(|row| (squares[row][lane].to_bits(), row)).collect()
            };
            let (far, mut near) = (keys(&before), keys(&after));
            near.select_nth_unstable(k - 1);
            let nearer = |row: usize| {
                far.iter().filter(|&&key| key < (before[row][lane].to_bits(), row)).count()
            };
            near[..k].iter().map(|&(_, row)| (nearer(row) + 1).saturating_sub(k)).sum::<usize>()
                as f64
        };
        (0..LANES.min(rows - first)).map(excess_rank).collect()
    })?;
    let (n, k) = (rows as f64, k as f64);
    Ok(1.0 - 2.0 * excesses.iter().sum::<f64>() / (n * k * (2.0 * n - 3.0 * k - 1.0)))
}
