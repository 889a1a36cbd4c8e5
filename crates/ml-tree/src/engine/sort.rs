//! Entries: a 32-bit key and a 32-bit position in one word, so that sorting moves both.

#[inline(always)]
pub(super) fn entry(key: u32, position: usize) -> u64 {
    u64::from(key) << 32 | position as u64
}

#[inline(always)]
pub(super) fn key(entry: u64) -> u32 {
    (entry >> 32) as u32
}

#[inline(always)]
pub(super) fn position(entry: u64) -> usize {
    entry as u32 as usize
}

/// A key in the order of `value` in single precision.
#[inline(always)]
pub(super) fn rough_key(value: f64) -> u32 {
    let bits = (value as f32).to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}

/// The single-precision value that has this [`rough_key`].
#[inline(always)]
pub(super) fn rough_value(key: u32) -> f64 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31)).into()
}

/// Sorts entries that are in order of position and whose keys are at most `largest_key`.
pub(super) fn sort(entries: &mut Vec<u64>, largest_key: u32, spare: &mut Vec<u64>) {
    const MOST_DIGIT_BITS: u32 = 11;
    let bits = (largest_key | 1).ilog2() + 1;
    if entries.len() < 96 {
        return entries.sort_unstable();
    }
    // A pass costs a step for each entry and each bucket, so short lists take short digits.
    let passes = bits.div_ceil((entries.len().ilog2() + 1).min(MOST_DIGIT_BITS));
    let digit_bits = bits.div_ceil(passes);
    spare.resize(entries.len(), 0);
    let mut starts = [0_u32; 1 << MOST_DIGIT_BITS];
    let starts = &mut starts[..1 << digit_bits];
    for pass in 0..passes {
        let (shift, mask) = (32 + pass * digit_bits, starts.len() - 1);
        let digit = |entry: u64| (entry >> shift) as usize & mask;
        starts.fill(0);
        entries.iter().for_each(|&entry| starts[digit(entry)] += 1);
        let mut sum = 0;
        starts.iter_mut().for_each(|start| sum += std::mem::replace(start, sum));
        let sorted = spare.as_mut_slice();
        for &entry in entries.iter() {
            let start = &mut starts[digit(entry)];
            sorted[*start as usize] = entry;
            *start += 1;
        }
        std::mem::swap(entries, spare);
    }
}

/// A key in the order of `gain`, which is at least 0, that ignores differences due to rounding.
#[inline(always)]
pub(super) fn coarse(gain: f64) -> u64 {
    (gain.max(0.0).abs().to_bits() + (1 << 27)) >> 28
}

/// Where each row's list starts, with the end of the last, and the lists one after another.
/// `cells` visits each row and item, and is called twice. A list has its items in reverse.
pub(super) fn lists_by_row(
    nrows: usize,
    cells: impl Fn(&mut dyn FnMut(usize, u32)),
) -> (Vec<usize>, Vec<u32>) {
    let mut starts = vec![0; nrows + 1];
    cells(&mut |row, _| starts[row] += 1);
    (1..=nrows).for_each(|row| starts[row] += starts[row - 1]);
    let mut items = vec![0; starts[nrows]];
    // Each list is filled from its end, which leaves `starts` at the beginnings.
    cells(&mut |row, item| {
        starts[row] -= 1;
        items[starts[row]] = item;
    });
    (starts, items)
}
