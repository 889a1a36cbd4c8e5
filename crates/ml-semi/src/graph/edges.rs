//! The symmetric neighbour graph.

use ml_neighbors::Neighbor;

/// Each choice of a neighbour is an edge of weight ½ in both directions, so a mutual one stands twice.
/// No solver depends on the common factor.
pub(super) struct Graph {
    /// Where each row's neighbours start, and at the end their total.
    starts: Vec<usize>,
    neighbors: Vec<u32>,
}

impl Graph {
    pub(super) fn new(nearest: &[Vec<Neighbor>]) -> Self {
        let choices = nearest
            .iter()
            .zip(0_u32..)
            .flat_map(|(near, row)| near.iter().map(move |n| (row, n.index as u32)));
        let mut edges: Vec<_> = choices.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        edges.sort_unstable();
        let starts = (0..=nearest.len())
            .map(|row| edges.partition_point(|edge| (edge.0 as usize) < row))
            .collect();
        Self { starts, neighbors: edges.into_iter().map(|edge| edge.1).collect() }
    }

    pub(super) fn nrows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(super) fn neighbors(&self, row: usize) -> impl ExactSizeIterator<Item = usize> {
        self.neighbors[self.starts[row]..self.starts[row + 1]].iter().map(|&other| other as usize)
    }

    #[inline]
    pub(super) fn degree(&self, row: usize) -> f64 {
        self.neighbors(row).len() as f64
    }

    /// The rows that a label reaches, nearest to one first.
    pub(super) fn outwards_from(&self, labels: &[Option<usize>]) -> Vec<usize> {
        let mut seen: Vec<bool> = labels.iter().map(Option::is_some).collect();
        let mut order: Vec<usize> = (0..labels.len()).filter(|&row| seen[row]).collect();
        let mut next = 0;
        while let Some(&row) = order.get(next) {
            order.extend(
                self.neighbors(row).filter(|&other| !std::mem::replace(&mut seen[other], true)),
            );
            next += 1;
        }
        order
    }
}
