//! Merging a column's distinct values into bins of about equal count.

/// The index of the first value of each of at most `max_bins` bins, given each value's count.
///
/// A value that would fill a bin by itself gets one, and the others share the remaining bins evenly.
pub(super) fn bin_starts(counts: &[u64], max_bins: usize) -> Vec<usize> {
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
    use super::bin_starts;

    #[test]
    fn equal_counts_give_equal_bins() {
        assert_eq!(bin_starts(&[1; 12], 4), [0, 3, 6, 9]);
    }

    #[test]
    fn a_heavy_value_takes_one_bin_wherever_it_is() {
        assert_eq!(bin_starts(&[1, 1, 1, 1, 1, 1, 90], 4), [0, 2, 4, 6]);
        assert_eq!(bin_starts(&[90, 1, 1, 1, 1, 1, 1], 4), [0, 1, 3, 5]);
    }
}
