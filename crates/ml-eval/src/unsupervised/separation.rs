//! How tight and how far apart the clusters of a labelling are. Leave out rows that are noise first.

use ml_core::simd::{each, vectorised};
use ml_core::{Error, Features, Result, check};

use super::distances::{LANES, Points, squared_distance};
use super::tally;

struct Clustering {
    points: Points,
    clusters: Vec<usize>,
    sizes: Vec<usize>,
}

impl Clustering {
    fn new<L: Ord>(x: Features<'_>, labels: &[L]) -> Result<Self> {
        check::count("labels, one for each row", x.nrows(), labels.len())?;
        let (clusters, sizes) = tally(labels);
        if sizes.len() < 2 || sizes.len() == labels.len() {
            let message = "this measure needs at least two clusters, and fewer clusters than rows";
            return Err(Error::Degenerate(message.to_owned()));
        }
        Ok(Self { points: Points::new(x)?, clusters, sizes })
    }

    fn centroids(&self) -> Vec<Vec<f64>> {
        let mut centroids = vec![vec![0.0; self.points.width]; self.sizes.len()];
        for (row, &cluster) in self.points.rows().zip(&self.clusters) {
            centroids[cluster].iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
        }
        for (centroid, &size) in centroids.iter_mut().zip(&self.sizes) {
            centroid.iter_mut().for_each(|sum| *sum /= size as f64);
        }
        centroids
    }

    /// Each cluster's sum of `term` of its rows' squared distances from its centroid.
    fn spreads(&self, centroids: &[Vec<f64>], term: fn(f64) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; centroids.len()];
        for (row, &cluster) in self.points.rows().zip(&self.clusters) {
            sums[cluster] += term(squared_distance(row, &centroids[cluster]));
        }
        sums
    }

    fn silhouettes(&self) -> Result<Vec<f64>> {
        self.points.map_blocks(|first| {
            let mut sums = vec![[0.0; LANES]; self.sizes.len()];
            for (squares, &cluster) in self.points.squares_from(first).zip(&self.clusters) {
                let own = &mut sums[cluster];
                vectorised(
                    #[inline(always)]
                    || *own = each(|lane| own[lane] + squares[lane].sqrt()),
                );
            }
            let silhouette = |(lane, &own): (usize, &usize)| {
                let within = sums[own][lane] / (self.sizes[own] - 1) as f64;
                let others = (0..sums.len()).filter(|&other| other != own);
                let nearest =
                    others.map(|k| sums[k][lane] / self.sizes[k] as f64).fold(f64::MAX, f64::min);
                if self.sizes[own] == 1 || nearest == within {
                    0.0
                } else {
                    (nearest - within) / nearest.max(within)
                }
            };
            self.clusters[first..].iter().take(LANES).enumerate().map(silhouette).collect()
        })
    }
}

/// For each row, from −1 to 1, how much nearer its own cluster is than the next, by mean distance
/// (Rousseeuw, 1987). A row that is alone in its cluster has 0. The time is quadratic in the rows.
pub fn silhouette_samples<'a, L: Ord>(
    x: impl Into<Features<'a>>,
    labels: &[L],
) -> Result<Vec<f64>> {
    Clustering::new(x.into(), labels)?.silhouettes()
}

/// The mean of the [`silhouette_samples`]. Higher is better.
///
/// ```
/// use ml_eval::{prelude::*, silhouette_score};
///
/// let x = dmatrix![0.0; 1.0; 100.0; 101.0];
/// assert!(silhouette_score(&x, &[0, 0, 1, 1])? > 0.98);
/// assert!(silhouette_score(&x, &[0, 1, 0, 1])? < 0.0);
/// # Ok::<(), Error>(())
/// ```
pub fn silhouette_score<'a, L: Ord>(x: impl Into<Features<'a>>, labels: &[L]) -> Result<f64> {
    Ok(silhouette_samples(x, labels)?.iter().sum::<f64>() / labels.len() as f64)
}

/// The mean, over clusters, of the worst ratio of two clusters' radii to the distance between their
/// centroids (Davies and Bouldin, 1979). Lower is better.
///
/// It is infinite if two centroids coincide. scikit-learn skips such a pair, and so rates it perfect.
pub fn davies_bouldin_score<'a, L: Ord>(x: impl Into<Features<'a>>, labels: &[L]) -> Result<f64> {
    let clustering = Clustering::new(x.into(), labels)?;
    let (centroids, count) = (clustering.centroids(), clustering.sizes.len());
    let sums = clustering.spreads(&centroids, f64::sqrt);
    let radius = |cluster: usize| sums[cluster] / clustering.sizes[cluster] as f64;
    let likeness = |a: usize, b: usize| match squared_distance(&centroids[a], &centroids[b]) {
        0.0 => f64::INFINITY,
        square => (radius(a) + radius(b)) / square.sqrt(),
    };
    let worst = |a| (0..count).filter(|&b| b != a).map(|b| likeness(a, b)).fold(0.0, f64::max);
    Ok((0..count).map(worst).sum::<f64>() / count as f64)
}

/// The variance between clusters over that within them, each by its degrees of freedom (Caliński and
/// Harabasz, 1974). Higher is better.
///
/// It is infinite if every row lies on its centroid and those differ, where scikit-learn gives 1.
pub fn calinski_harabasz_score<'a, L: Ord>(
    x: impl Into<Features<'a>>,
    labels: &[L],
) -> Result<f64> {
    let clustering = Clustering::new(x.into(), labels)?;
    let (centroids, rows) = (clustering.centroids(), labels.len() as f64);
    let sized = || centroids.iter().zip(clustering.sizes.iter().map(|&size| size as f64));
    let overall = |j: usize| sized().map(|(centroid, size)| size * centroid[j]).sum::<f64>() / rows;
    let overall: Vec<f64> = (0..clustering.points.width).map(overall).collect();
    let between: f64 =
        sized().map(|(centroid, size)| size * squared_distance(centroid, &overall)).sum();
    let within: f64 = clustering.spreads(&centroids, |square| square).iter().sum();
    let count = centroids.len() as f64;
    Ok(if between == 0.0 { 0.0 } else { between / (count - 1.0) / (within / (rows - count)) })
}
