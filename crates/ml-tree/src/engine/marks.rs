//! Counting the marks that lie below each of many values. A step compares one value with a vector of marks.

use ml_core::simd::{each, vectorised};

const WIDTH: usize = 16;

#[derive(Debug, Clone)]
#[repr(align(64))]
struct Node([f64; WIDTH]);

/// Numbers in order, as a search tree.
#[derive(Debug, Clone)]
pub(super) struct Marks {
    /// The first holds the marks and then infinities. Each other has the last mark of every node of the one before.
    levels: Vec<Vec<Node>>,
}

impl Marks {
    pub(super) fn new(sorted: impl IntoIterator<Item = f64>) -> Self {
        let mut marks: Vec<_> = sorted.into_iter().chain([f64::INFINITY]).collect();
        let mut levels = Vec::new();
        while marks.len() > 1 {
            let node = |own: &[f64]| Node(each(|at| own.get(at).copied().unwrap_or(f64::INFINITY)));
            let nodes: Vec<_> = marks.chunks(WIDTH).map(node).collect();
            marks = nodes.iter().map(|node| node.0[WIDTH - 1]).collect();
            levels.push(nodes);
        }
        Self { levels }
    }

    /// Sets `ranks` to the number of marks below each of the `values`, or to `missing` for NaN.
    pub(super) fn rank(&self, values: &[f64], missing: u32, ranks: &mut [u32]) {
        vectorised(
            #[inline(always)]
            move || {
                ranks.fill(0);
                for nodes in self.levels.iter().rev() {
                    let nodes = nodes.as_slice();
                    for (rank, &value) in ranks.iter_mut().zip(values) {
                        let mut below = 0;
                        for mark in nodes[*rank as usize].0 {
                            below += u32::from(mark < value);
                        }
                        *rank = *rank * WIDTH as u32 + below;
                    }
                }
                for (rank, value) in ranks.iter_mut().zip(values) {
                    *rank = if value.is_nan() { missing } else { *rank };
                }
            },
        );
    }

    /// The same for one value.
    pub(super) fn rank_of(&self, value: f64, missing: u32) -> u32 {
        let mut rank = [0];
        self.rank(&[value], missing, &mut rank);
        rank[0]
    }
}

#[cfg(test)]
mod tests {
    use super::Marks;

    #[test]
    fn a_rank_counts_the_marks_below() {
        for len in [0, 1, 14, 15, 16, 17, 255, 256, 257, 4095, 4096, 5000] {
            let marks = Marks::new((0..len).map(f64::from));
            for mark in 0..len {
                assert_eq!(marks.rank_of(mark.into(), 0), mark);
                assert_eq!(marks.rank_of(f64::from(mark).next_up(), 0), mark + 1);
            }
            let mut ranks = [7; 4];
            marks.rank(&[f64::NEG_INFINITY, f64::MAX, f64::INFINITY, f64::NAN], 9999, &mut ranks);
            assert_eq!(ranks, [0, len, len, 9999]);
        }
    }
}
