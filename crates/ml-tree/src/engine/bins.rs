//! Merging a column's distinct values into bins.
//!
//! Bins of equal count alone would make one value of a whole long tail, or of a far group and its
//! neighbours. So they are three quarters of the bins, and the rest divide those that need it most.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::sort::coarse;

/// The index of the first value of each of at most `max_bins` bins, given the `values` in order and
/// the count of each.
pub(super) fn bin_starts(values: &[f64], counts: &[u64], max_bins: usize) -> Vec<usize> {
    let spare = max_bins / 8;
    let mut starts = equal_counts(counts, max_bins - 2 * spare);
    let mut running = [&[0], counts].concat();
    (1..running.len()).for_each(|at| running[at] += running[at - 1]);
    let count = |bin: &Range<usize>| (running[bin.end] - running[bin.start]) as f64;

    // Towards either end, a bin should be small beside the rows that lie beyond it.
    let coarseness = |bin: &Range<usize>| {
        let beyond = running[bin.start].min(running[values.len()] - running[bin.end]);
        count(bin) / (beyond as f64 + 1.0)
    };
    let middle_row = |bin: &Range<usize>| {
        let middle = running[bin.start].midpoint(running[bin.end]);
        running[bin.clone()].partition_point(|&before| before < middle)
    };
    divide(&mut starts, values.len(), max_bins - spare, coarseness, middle_row);

    // Then a bin should not be wide, which is how a gap or a long tail shows wherever it lies.
    let half_width = |bin: &Range<usize>| values[bin.end - 1] / 2.0 - values[bin.start] / 2.0;
    let whole = half_width(&(0..values.len())).max(f64::MIN_POSITIVE);
    let root_squared_error = |bin: &Range<usize>| half_width(bin) / whole * count(bin).sqrt();
    let middle_value = |bin: &Range<usize>| {
        // The slack keeps rounding from deciding about a value that lies exactly halfway.
        let (low, reach) = (values[bin.start], half_width(bin) * (1.0 + 1e-9));
        values[bin.clone()].partition_point(|&value| value - low <= reach)
    };
    divide(&mut starts, values.len(), max_bins, root_squared_error, middle_value);
    starts
}

/// Divides the bin with the greatest `need` until there are `wanted` bins. Its first part gets as many
/// of its values as `middle` says.
fn divide(
    starts: &mut Vec<usize>,
    n_values: usize,
    wanted: usize,
    need: impl Fn(&Range<usize>) -> f64,
    middle: impl Fn(&Range<usize>) -> usize,
) {
    let queued =
        |bin: Range<usize>| (bin.len() > 1).then(|| (coarse(need(&bin)), bin.start, bin.end));
    let ends = starts[1..].iter().chain([&n_values]);
    let mut queue: BinaryHeap<_> =
        starts.iter().zip(ends).filter_map(|(&start, &end)| queued(start..end)).collect();
    while starts.len() < wanted
        && let Some((_, start, end)) = queue.pop()
    {
        let cut = start + middle(&(start..end)).clamp(1, end - start - 1);
        starts.push(cut);
        queue.extend([start..cut, cut..end].into_iter().filter_map(queued));
    }
    starts.sort_unstable();
}

/// A value that would fill a bin by itself gets one, and the others share the remaining bins evenly.
fn equal_counts(counts: &[u64], max_bins: usize) -> Vec<usize> {
    let total: u64 = counts.iter().sum();
    let heavy_from = total / max_bins as u64 + 1;
    let heavy = || counts.iter().filter(|&&count| count >= heavy_from);
    let (mut heavy_left, mut light_left) = (heavy().count(), total - heavy().sum::<u64>());
    let mut starts = Vec::with_capacity(max_bins);
    let mut next = 0;
    while next < counts.len() && starts.len() < max_bins {
        let bins_left = max_bins - starts.len();
        starts.push(next);
        let mut held = counts[next];
        next += 1;
        if held >= heavy_from {
            heavy_left -= 1;
            continue;
        }
        let share = light_left / bins_left.saturating_sub(heavy_left).max(1) as u64;
        while counts.len() - next >= bins_left
            && counts[next] < heavy_from
            && held + counts[next] / 2 < share
        {
            held += counts[next];
            next += 1;
        }
        light_left -= held;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::{bin_starts, equal_counts};

    #[test]
    fn equal_counts_give_equal_bins() {
        assert_eq!(equal_counts(&[1; 12], 4), [0, 3, 6, 9]);
    }

    #[test]
    fn a_heavy_value_takes_one_bin_wherever_it_is() {
        assert_eq!(equal_counts(&[1, 1, 1, 1, 1, 1, 90], 4), [0, 2, 4, 6]);
        assert_eq!(equal_counts(&[90, 1, 1, 1, 1, 1, 1], 4), [0, 1, 3, 5]);
    }

    #[test]
    fn gaps_are_edges_and_the_ends_are_fine_in_any_unit() {
        let gaps = [7, 4321, 4330, 9950];
        let value = |at: usize| (at + 1_000_000 * gaps.partition_point(|&gap| gap <= at)) as f64;
        let in_unit = |unit: f64| {
            let values: Vec<_> = (0..10_000).map(|at| value(at) * unit).collect();
            bin_starts(&values, &[1; 10_000], 255)
        };
        let starts = in_unit(1.0);
        assert!(gaps.iter().all(|gap| starts.contains(gap)), "{starts:?}");
        assert_eq!((starts.len(), starts[1], starts[254]), (255, 1, 9999));
        assert!([0.1, 1e-12, 1e300].into_iter().all(|unit| in_unit(unit) == starts));
    }
}
