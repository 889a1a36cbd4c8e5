//! Models that go by the distances between rows.

use ml_catalog::Algorithm;
use ml_linear::{LogisticRegression, Ridge};
use ml_neighbors::{KNeighborsClassifier, KNeighborsRegressor, NeighborWeights};
use ml_svm::{Svc, Svr};

use super::List;
use crate::candidate::NumberCoding;
use crate::train::options::Effort::{Normal, Quick, Thorough};

impl List<'_> {
    /// Linear models of random Fourier features, which stand in for a kernel machine and keep no rows.
    pub(super) fn fourier(&mut self) {
        let shape = self.shape;
        if !(30..=12_000).contains(&shape.rows) || shape.outputs > 40 {
            return;
        }
        let (columns, most) = match shape.is_wide() {
            true => (shape.means(16).numbers(NumberCoding::Ranks).components(64), 2048),
            false => (shape.means(16), 512),
        };
        let (logistic, ridge) =
            (LogisticRegression::new().c(20.0).tol(1e-4), Ridge::new().alpha(0.2).tol(1e-5));
        let features = columns.fourier((shape.rows / 2).next_power_of_two().clamp(128, most));
        let least = if shape.is_small() || shape.is_wide() { Normal } else { Thorough };
        self.add(("fourier", least), [Algorithm::of(logistic), Algorithm::of(ridge)], &features);
    }

    /// These cost rows × rows, and seldom win on large tables.
    pub(super) fn by_distance(&mut self) {
        let (shape, scale) = (self.shape, if self.effort == Thorough { 2 } else { 1 });
        let means = shape.means(16);
        let ranks = means
            .clone()
            .numbers(NumberCoding::Ranks)
            .components((shape.columns > 64).then_some(64));
        for (role, least, k) in
            [("knn-many", Thorough, 40), ("knn", Quick, 10), ("knn-few", Thorough, 3)]
        {
            if (3 * k..=25_000 * scale).contains(&shape.rows) {
                let nearest =
                    both!(KNeighborsClassifier::new(), KNeighborsRegressor::new(), |own| {
                        own.n_neighbors(k).weights(NeighborWeights::Distance)
                    });
                self.add((role, least), nearest, &ranks);
            }
        }
        if (30..=6000 * scale).contains(&shape.rows) && shape.outputs <= 40 {
            let (usual, other) = if shape.is_wide() { (&ranks, &means) } else { (&means, &ranks) };
            // For numbers, the default C follows the target's spread.
            self.add(("svm", Normal), both!(Svc::new().c(3.0), Svr::new(), |own| own), usual);
            self.add(("svm-other", Thorough), both!(Svc::new(), Svr::new(), |own| own), other);
        }
    }
}
