//! How far two labellings of the same rows agree, whatever the labels are called.

use ml_core::{Error, Result, check};

use super::tally;

/// The sizes of the groups of each labelling, and of their intersections.
fn group_sizes<A: Ord, B: Ord>(a: &[A], b: &[B]) -> Result<[Vec<usize>; 3]> {
    check::count("labels in the second list", a.len(), b.len())?;
    if a.is_empty() {
        return Err(Error::Empty("rows"));
    }
    Ok([tally(a).1, tally(b).1, tally(&a.iter().zip(b).collect::<Vec<_>>()).1])
}

/// The share of pairs of rows that both labellings treat alike, corrected so that chance gives 0 and full
/// agreement gives 1 (Hubert and Arabie, 1985).
///
/// ```
/// assert_eq!(ml_eval::adjusted_rand_score(&[0, 0, 1], &["b", "b", "a"])?, 1.0);
/// # Ok::<(), ml_core::Error>(())
/// ```
pub fn adjusted_rand_score<A: Ord, B: Ord>(a: &[A], b: &[B]) -> Result<f64> {
    // Counts of pairs are multiplied, which would lose the difference in floats.
    let pairs = |size: &usize| *size as i128 * (*size as i128 - 1) / 2;
    let [in_a, in_b, in_both] =
        group_sizes(a, b)?.map(|sizes| sizes.iter().map(pairs).sum::<i128>());
    let all = pairs(&a.len());
    let (excess, most) = (2 * (all * in_both - in_a * in_b), all * (in_a + in_b) - 2 * in_a * in_b);
    Ok(if most == 0 { 1.0 } else { excess as f64 / most as f64 })
}

/// The mutual information of two labellings over the mean of their entropies, from 0 to 1.
///
/// ```
/// assert_eq!(ml_eval::normalized_mutual_info_score(&[0, 0, 1, 1], &[0, 1, 0, 1])?, 0.0);
/// # Ok::<(), ml_core::Error>(())
/// ```
pub fn normalized_mutual_info_score<A: Ord, B: Ord>(a: &[A], b: &[B]) -> Result<f64> {
    let surprise =
        |&size: &usize| size as f64 / a.len() as f64 * (a.len() as f64 / size as f64).ln();
    let [of_a, of_b, joint] =
        group_sizes(a, b)?.map(|sizes| sizes.iter().map(surprise).sum::<f64>());
    Ok(if joint == 0.0 {
        1.0
    } else {
        ((of_a + of_b - joint) / of_a.midpoint(of_b)).clamp(0.0, 1.0)
    })
}
