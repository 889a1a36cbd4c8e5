//! Classification by the nearest class centre.

mod shortcut;

use std::ops::Range;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::settings::Settings;
use ml_core::statistics::{Moments, quantile};
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, PresentClasses,
    Result, Samples, check,
};
use serde::{Deserialize, Serialize};

use self::shortcut::Shortcut;
use crate::points::Points;
use crate::{DistanceMetric, NearestNeighbors, Neighbor, NeighborAlgorithm, NeighborIndex};

ml_core::settings! {
    /// Predicts the class whose centre is nearest.
    ///
    /// The centre is the weighted mean of the class's rows. For the Manhattan metric it is the median of
    /// each column, and for the cosine the mean of the rows scaled to length 1 (Rocchio's rule for text).
    ///
    /// ```
    /// use ml_neighbors::{NearestCentroid, prelude::*};
    ///
    /// let model = NearestCentroid::new().fit(&dmatrix![0.0; 2.0; 8.0; 10.0], &["a", "a", "b", "b"])?;
    /// assert_eq!(model.centroids(), &dmatrix![1.0; 9.0]);
    /// assert_eq!(model.predict(&dmatrix![4.0; 6.0])?, ["a", "b"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct NearestCentroid {
        /// How far apart two rows are: euclidean, manhattan or cosine. Use manhattan if there are
        /// outliers, and cosine for text.
        metric: DistanceMetric = DistanceMetric::Euclidean,
        /// How many standard errors each cell of a centre moves towards that of all rows. Set it
        /// where most columns are noise: one in which no class stands out by more then plays no
        /// part (Tibshirani, Hastie, Narasimhan and Chu, 2002).
        #[needs("metric=euclidean or manhattan", |s| s.metric != DistanceMetric::Cosine)]
        shrink_threshold: Option<f64> = None,
    }
}

impl Learner for NearestCentroid {
    type Target = Classes;
    type Model = NearestCentroidModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.check_used()?;
        data.check("NearestCentroid", &self.abilities())?;
        context.check()?;
        let (data, present) = data.with_present_classes()?;
        let mut centroids = match self.metric {
            DistanceMetric::Euclidean => means(data.x(), &data),
            DistanceMetric::Cosine => means(Points::directions(data.x()).view(), &data),
            DistanceMetric::Manhattan => medians(&data),
            other => {
                return Err(Error::parameter(
                    "metric",
                    other.name(),
                    "euclidean, manhattan or cosine",
                ));
            }
        };
        if let Some(threshold) = self.shrink_threshold {
            check::non_negative("shrink_threshold", threshold)?;
            shrink(&mut centroids, &data, threshold)?;
        }
        NearestCentroidModel::new(centroids, self.metric, present)
    }

    fn abilities(&self) -> Abilities {
        // Its classes ignore a common unit, but its scores are distances in that unit.
        Abilities::new().sparse(true).shift_invariant(self.metric != DistanceMetric::Cosine)
    }
}

fn shrink(centroids: &mut DMatrix<f64>, data: &Samples<'_, Classes>, threshold: f64) -> Result<()> {
    let (y, totals, total) = (data.target().indices(), data.class_totals(), data.total_weight());
    let (classes, width) = centroids.shape();
    let moments = Moments::of_columns_in_groups(data.x(), data.weights(), Some(y), classes)?;
    let of_column = |j: usize| moments[j..].iter().step_by(width).copied();
    let spread = |j: usize| {
        let squares = of_column(j).enumerate().map(|(class, own)| {
            own.weight * own.deviation.hypot(own.mean - centroids[(class, j)]).powi(2)
        });
        (squares.sum::<f64>() / (total - classes as f64).max(1.0)).sqrt()
    };
    let spreads: Vec<f64> = (0..width).map(spread).collect();
    // The usual spread keeps a column that barely varies from standing out by chance.
    let usual =
        quantile(&mut Vec::from_iter(spreads.iter().map(|&own| (own, 1.0))), 0.5).unwrap_or(0.0);
    for (j, mut column) in centroids.column_iter_mut().enumerate() {
        let overall = Moments::pooled(of_column(j)).mean;
        for (cell, own) in column.iter_mut().zip(&totals) {
            let error = (own.recip() - total.recip()).max(0.0).sqrt() * (spreads[j] + usual);
            let gap = *cell - overall;
            *cell = overall + (gap.abs() - threshold * error).max(0.0).copysign(gap);
        }
    }
    Ok(())
}

/// Classes × columns, summed about a typical row so that large offsets lose nothing.
fn means(x: Features<'_>, data: &Samples<'_, Classes>) -> DMatrix<f64> {
    let (design, totals) = (ml_linalg::Design::centered(x, data.weights()), data.class_totals());
    let part = |rows: Range<usize>| {
        let mut sums = DMatrix::<f64>::zeros(design.ncols(), totals.len());
        for row in rows {
            let (weight, class) = (data.weight(row), data.target().indices()[row]);
            let own = &mut sums.as_mut_slice()[class * design.ncols()..][..design.ncols()];
            design.for_each_stored(row, |j, value| own[j] += weight * value);
        }
        sums
    };
    let means = reduce_chunks(x.nrows(), design.rows_per_task() * totals.len(), part, |a, b| a + b);
    let mean = |class: usize, j: usize| design.origin()[j] + means[(j + 1, class)] / totals[class];
    DMatrix::from_fn(totals.len(), x.ncols(), mean)
}

/// Classes × columns. Where half the weight lies on either side of a gap, the median is its middle.
fn medians(data: &Samples<'_, Classes>) -> DMatrix<f64> {
    let (classes, totals) = (data.target().indices(), data.class_totals());
    let mut medians = DMatrix::zeros(totals.len(), data.ncols());
    for (class, &total) in totals.iter().enumerate() {
        let mut columns = vec![Vec::new(); data.ncols()];
        let rows: Vec<usize> = (0..classes.len()).filter(|&row| classes[row] == class).collect();
        for &row in &rows {
            data.x().for_each_stored(row, |j, value| columns[j].push((value, data.weight(row))));
        }
        for (j, mut cells) in columns.into_iter().enumerate() {
            if cells.len() < rows.len() {
                cells.push((0.0, total - cells.iter().map(|cell| cell.1).sum::<f64>()));
            }
            medians[(class, j)] = quantile(&mut cells, 0.5).unwrap_or(0.0);
        }
    }
    medians
}

/// A centre for each class. The score of a class is the distance to its centre, negated.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedCentroids", into = "SavedCentroids")]
pub struct NearestCentroidModel {
    centroids: DMatrix<f64>,
    metric: DistanceMetric,
    present: PresentClasses,
    index: NeighborIndex,
    shortcut: Shortcut,
}

impl NearestCentroidModel {
    fn new(
        centroids: DMatrix<f64>,
        metric: DistanceMetric,
        present: PresentClasses,
    ) -> Result<Self> {
        check::no_overflow(&centroids)?;
        let search = NearestNeighbors::new().metric(metric).algorithm(NeighborAlgorithm::Brute);
        let (index, shortcut) =
            (search.index((&centroids).into())?, Shortcut::new(&centroids, metric)?);
        Ok(Self { index, shortcut, centroids, metric, present })
    }

    /// The centres of the [classes that had rows](Self::fitted_classes), classes × features.
    pub fn centroids(&self) -> &DMatrix<f64> {
        &self.centroids
    }

    /// The indices of the classes that had weight at training. The others are never predicted.
    pub fn fitted_classes(&self) -> &[usize] {
        self.present.indices()
    }
}

impl Model for NearestCentroidModel {
    fn n_features(&self) -> usize {
        self.centroids.ncols()
    }
}

impl Classifier for NearestCentroidModel {
    fn n_classes(&self) -> usize {
        self.present.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let (mut scores, doubtful) = self.shortcut.scores(x);
        let some = (doubtful.len() < x.nrows()).then(|| x.select_rows(&doubtful));
        let found = self.index.kneighbors(some.as_ref().map_or(x, Into::into), scores.ncols())?;
        for (row, centers) in doubtful.into_iter().zip(found) {
            for Neighbor { index, distance } in centers {
                scores[(row, index)] = -distance;
            }
        }
        Ok(self.present.expand(scores, f64::NEG_INFINITY))
    }
}

#[derive(Serialize, Deserialize)]
struct SavedCentroids {
    metric: String,
    present: PresentClasses,
    /// Class after class.
    centroids: Vec<f64>,
}

impl From<NearestCentroidModel> for SavedCentroids {
    fn from(NearestCentroidModel { centroids, metric, present, .. }: NearestCentroidModel) -> Self {
        Self {
            metric: metric.name().to_owned(),
            present,
            centroids: centroids.transpose().data.into(),
        }
    }
}

impl TryFrom<SavedCentroids> for NearestCentroidModel {
    type Error = Error;
    fn try_from(SavedCentroids { metric, present, centroids }: SavedCentroids) -> Result<Self> {
        let (cells, classes) = (centroids.len(), present.indices().len());
        check::saved(
            cells > 0 && cells.is_multiple_of(classes),
            "the centres have the wrong shape",
        )?;
        let centroids = DMatrix::from_row_slice(classes, cells / classes, &centroids);
        let metric = DistanceMetric::ALL.iter().find(|known| known.name() == metric);
        let metric = metric.filter(|&&own| own != DistanceMetric::Precomputed);
        let model = metric.and_then(|&metric| Self::new(centroids, metric, present).ok());
        model.ok_or_else(|| Error::Damaged("the centres or their metric are not valid".to_owned()))
    }
}

impl Export for NearestCentroidModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Answers::of_classes(-self.index.export(x), self.centroids.nrows(), &self.present))
    }
}
