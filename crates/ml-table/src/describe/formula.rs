//! A few columns from which the target was computed, as a total is from its parts.

use ml_core::nalgebra::DVector;

const MOST_PARTS: usize = 6;
const FEWEST_ROWS: usize = 30;
/// The share of the target's variance that rounding may leave.
const ROUNDING: f64 = 1e-6;

/// The indices of two or more `columns` of which the `target` is a weighted sum, or a product of powers.
pub(super) fn parts(target: &[f64], columns: &[(usize, Vec<f64>)]) -> Option<Vec<usize>> {
    [|value| value, f64::ln].into_iter().find_map(|function: fn(f64) -> f64| {
        let is_usable = |&value: &f64| function(value).is_finite();
        let is_full = |own: &&(usize, Vec<f64>)| {
            20 * own.1.iter().filter(|value| !is_usable(value)).count() <= target.len()
        };
        let columns: Vec<_> = columns.iter().filter(is_full).collect();
        let is_complete = |&row: &usize| {
            is_usable(&target[row]) && columns.iter().all(|own| is_usable(&own.1[row]))
        };
        let rows: Vec<_> = (0..target.len()).filter(is_complete).collect();
        let unit = |values: &[f64]| {
            let values =
                DVector::from_iterator(rows.len(), rows.iter().map(|&row| function(values[row])));
            values.add_scalar(-values.mean()).try_normalize(0.0)
        };
        let target = (rows.len() >= FEWEST_ROWS).then(|| unit(target))??;
        pursue(target, columns.iter().filter_map(|own| Some((own.0, unit(&own.1)?))).collect())
    })
}

/// Forward selection: takes the column that explains most of what is `left`, and removes it from all others.
fn pursue(mut left: DVector<f64>, mut columns: Vec<(usize, DVector<f64>)>) -> Option<Vec<usize>> {
    let (target, all, mut taken) = (left.clone(), columns.clone(), Vec::new());
    while left.norm_squared() > ROUNDING {
        let gain = |own: &(usize, DVector<f64>)| own.1.dot(&left).powi(2) / own.1.norm_squared();
        let gains = columns.iter().map(gain).enumerate().filter(|_| taken.len() < MOST_PARTS);
        let (index, column) = columns.swap_remove(gains.max_by(|a, b| a.1.total_cmp(&b.1))?.0);
        let column = column.normalize();
        for other in columns.iter_mut().map(|own| &mut own.1).chain([&mut left]) {
            other.axpy(-other.dot(&column), &column, 1.0);
        }
        columns.retain(|own| own.1.norm_squared() > ROUNDING * ROUNDING);
        taken.push(index);
    }
    // A column that was taken early may be needless beside the later ones.
    let without = |index: &usize| {
        let others = all.iter().filter(|own| own.0 != *index && taken.contains(&own.0));
        pursue(target.clone(), others.cloned().collect())
    };
    let mut fewest = taken.iter().find_map(without).unwrap_or_else(|| taken.clone());
    fewest.sort_unstable();
    Some(fewest)
}
