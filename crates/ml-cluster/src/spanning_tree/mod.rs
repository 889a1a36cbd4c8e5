//! The minimum spanning tree under the distance max(d(a, b), core(a), core(b)).

mod boruvka;
mod prim;

use ml_core::{Context, Features, Result};
use ml_neighbors::{NearestNeighbors, PointTree};

use crate::merges::Edge;

/// The edges between rows. With `min_samples` 1, the distance is the plain one.
pub(crate) fn spanning_tree(
    x: Features<'_>,
    measure: &NearestNeighbors,
    min_samples: usize,
    context: &Context<'_>,
) -> Result<Vec<Edge>> {
    let tree =
        measure.metric.ignores_shifts().then(|| PointTree::new(x, measure.metric, measure.p));
    match tree.transpose()?.filter(|tree| boruvka::prunes(tree, min_samples)) {
        Some(tree) => boruvka::edges(&tree, min_samples, context),
        // Within the pool, sharing out each step does not put the caller to sleep.
        None => rayon::scope(|_| prim::edges(x, measure, min_samples, context)),
    }
}

#[cfg(test)]
mod tests {
    use ml_core::nalgebra::DMatrix;
    use ml_neighbors::DistanceMetric;
    use ml_testkit::Problem;

    use super::*;

    #[test]
    fn both_algorithms_find_edges_of_the_same_lengths() -> Result<()> {
        let lengths = |edges: Vec<Edge>| {
            let mut lengths = Vec::from_iter(edges.iter().map(|edge| edge.length));
            lengths.sort_by(f64::total_cmp);
            lengths
        };
        let context = &Context::new();
        for (columns, p, min_samples) in [(2, 2.0, 1), (3, 1.0, 4), (150, 2.0, 7)] {
            let x = Problem::new(3, 600, columns, 3).x.map(|cell| (cell * 8.0).round());
            let (x, measure) = (Features::from(&x), NearestNeighbors::new().p(p));
            let by_tree =
                boruvka::edges(&PointTree::new(x, measure.metric, p)?, min_samples, context)?;
            assert_eq!(lengths(prim::edges(x, &measure, min_samples, context)?), lengths(by_tree));
        }
        let x = Problem::new(3, 50, 1, 3).x;
        let gaps = DMatrix::from_fn(50, 50, |a, b| if a == b { 9.0 } else { (x[a] - x[b]).abs() });
        let [given, measured] =
            [(&gaps, DistanceMetric::Precomputed), (&x, DistanceMetric::Manhattan)].map(
                |(x, metric)| {
                    prim::edges(x.into(), &NearestNeighbors::new().metric(metric), 4, context)
                },
            );
        assert_eq!(lengths(given?), lengths(measured?));
        Ok(())
    }
}
