//! Which training rows have a say in a prediction, and how much.

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Features, Result, Samples, Target, check};
use serde::{Deserialize, Serialize};

use crate::shared::SharedIndex;
use crate::{NearestNeighbors, Neighbor};

ml_core::choice! {
    /// How a neighbour's distance affects its vote.
    pub enum NeighborWeights {
        /// Not at all.
        Uniform = "uniform",
        /// In inverse proportion. Rows at distance 0, if there are any, share the whole vote.
        Distance = "distance",
    }
}

/// Which rows are a query's neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reach {
    /// The nearest that fill this many places. A row takes as many places as its weight, but at least 1.
    Count(usize),
    Radius(f64),
}

/// Training rows of positive weight, and the rule by which they vote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Electorate {
    pub(crate) index: SharedIndex,
    row_weights: Option<Vec<f64>>,
    reach: Reach,
    by_distance: bool,
}

impl Electorate {
    /// `data` has finite cells and no row of weight 0. `shared` is its index, if there is one already.
    pub(crate) fn new<T: Target>(
        data: &Samples<'_, T>,
        (search, shared): (&NearestNeighbors, Option<&SharedIndex>),
        reach: Reach,
        weights: NeighborWeights,
    ) -> Result<Self> {
        let electorate = Self {
            index: match shared {
                Some(index) => index.clone(),
                None => search.index(data.x())?.into(),
            },
            row_weights: data.weights().map(<[f64]>::to_vec),
            reach,
            by_distance: weights == NeighborWeights::Distance,
        };
        electorate.check_reach().map(|()| electorate)
    }

    fn check_reach(&self) -> Result<()> {
        match self.reach {
            Reach::Count(k) => {
                let places: f64 =
                    (0..self.index.nrows()).map(|row| self.weight(row).max(1.0)).sum();
                if (1..=places as usize).contains(&k) {
                    return Ok(());
                }
                let expected = format!("from 1 to the number of training rows, {}", places.floor());
                Err(Error::parameter("n_neighbors", k, expected))
            }
            Reach::Radius(radius) => check::non_negative("radius", radius),
        }
    }

    /// Also checks that there are as many rows as `targets`.
    pub(crate) fn check_saved(&self, targets: usize) -> Result<()> {
        let weights_fit = self.row_weights.as_ref().is_none_or(|weights| {
            weights.len() == targets
                && weights.iter().all(|&weight| weight > 0.0)
                && weights.iter().sum::<f64>().is_finite()
        });
        check::saved(
            self.index.nrows() == targets && weights_fit,
            "rows, weights and targets differ",
        )?;
        check::saved(self.check_reach().is_ok(), "the neighbourhood is out of range")
    }

    fn weight(&self, row: usize) -> f64 {
        self.row_weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Rows of `x` × `columns`. For each voter, `add` gets its row, its vote and the sums. `finish`
    /// gets the places that were filled and the sums over the total vote. If a query has no neighbour, all rows
    /// vote by their weights alone.
    pub(crate) fn poll(
        &self,
        x: Features<'_>,
        columns: usize,
        add: impl Fn(usize, f64, &mut [f64]) + Sync,
        finish: impl Fn(f64, &mut [f64]) + Sync,
    ) -> Result<DMatrix<f64>> {
        let count = |neighbors: &[Neighbor]| {
            let (mut sums, mut total, mut places) = (vec![0.0; columns], 0.0, 0.0);
            self.for_each_vote(neighbors, |row, vote, taken| {
                add(row, vote, &mut sums);
                (total, places) = (total + vote, places + taken);
            });
            // One division at the end keeps an even vote an exact tie.
            sums.iter_mut().for_each(|sum| *sum /= total);
            finish(places, &mut sums);
            sums
        };
        let everyone = std::sync::LazyLock::new(|| {
            let rows = (0..self.index.nrows()).map(|index| Neighbor { index, distance: 0.0 });
            count(&rows.collect::<Vec<_>>())
        });
        let summarise =
            |_, near: &[Neighbor]| if near.is_empty() { everyone.clone() } else { count(near) };
        let rows = match self.reach {
            Reach::Count(k) => self.index.map_nearest(x, k.min(self.index.nrows()), summarise)?,
            Reach::Radius(radius) => self.index.map_radius_neighbors(x, radius, summarise)?,
        };
        Ok(DMatrix::from_fn(rows.len(), columns, |row, column| rows[row][column]))
    }

    /// As [`poll`](Self::poll) in a graph, where each row adds its vote times its row of `answers`. Also gives the
    /// places that were filled.
    pub(crate) fn export<'g>(
        &self,
        x: Tensor<'g>,
        answers: &DMatrix<f64>,
    ) -> Result<[Tensor<'g>; 2]> {
        let Reach::Count(places) = self.reach else {
            return Err(Error::Unsupported(
                "neighbours within a radius cannot be exported".to_owned(),
            ));
        };
        let count = places.min(self.index.nrows());
        let [distances, rows] = self.index.export(x).least(count);
        let weights =
            rows.pick(Vec::from_iter((0..self.index.nrows()).map(|row| self.weight(row))));
        let taken = (-weights.max(1.0).sums_before() + places as f64).clamp(0.0, weights.max(1.0));
        let (mut votes, nearest) = (taken * weights.min(1.0), distances.column(0));
        if self.by_distance {
            votes = votes * distances.above(nearest).choose(nearest / distances, 1.0);
        }
        let sums =
            votes.reshape(&[0, 1, count]).times(rows.pick(answers)).reshape(&[0, answers.ncols()]);
        Ok([sums / votes.sum(), taken.sum()])
    }

    /// Calls `visit` with each voter's row, its vote and the places that it takes.
    fn for_each_vote(&self, neighbors: &[Neighbor], mut visit: impl FnMut(usize, f64, f64)) {
        let mut free = if let Reach::Count(k) = self.reach { k as f64 } else { f64::INFINITY };
        let nearest = neighbors[0].distance;
        for &Neighbor { index, distance } in neighbors {
            let weight = self.weight(index);
            let taken = weight.max(1.0).min(free);
            free -= taken;
            // Relative to the nearest, so that no distance is too small to invert.
            let closeness =
                if self.by_distance && distance > nearest { nearest / distance } else { 1.0 };
            visit(index, closeness * taken * weight.min(1.0), taken);
        }
    }
}
