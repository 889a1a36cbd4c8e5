//! The choice of kernel, which support vector machines and kernel PCA share.

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

ml_core::choice! {
    /// The measure of likeness between two rows u and v.
    #[derive(Serialize, Deserialize)]
    pub enum Kernel {
        /// u·v.
        Linear = "linear",
        /// (γ u·v + coef0) to the power of the degree.
        Polynomial = "poly",
        /// exp(−γ ‖u − v‖²).
        Rbf = "rbf",
        /// tanh(γ u·v + coef0). It is not positive definite, so a support vector machine may end at a
        /// local optimum, and kernel PCA refuses it.
        Sigmoid = "sigmoid",
        /// The features are the kernel's values, with a column for each training row.
        Precomputed = "precomputed",
    }
}

impl Kernel {
    /// Its value for each row of `x` and each of the `points`, in a graph.
    #[doc(hidden)]
    pub fn export<'g>(
        self,
        gamma: f64,
        degree: u32,
        coef0: f64,
        x: Tensor<'g>,
        points: &DMatrix<f64>,
    ) -> Tensor<'g> {
        let products = || x.times(&points.transpose());
        match self {
            Self::Linear => products(),
            Self::Precomputed => x,
            Self::Polynomial => (products() * gamma + coef0).pow(f64::from(degree)),
            Self::Sigmoid => (products() * gamma + coef0).tanh(),
            Self::Rbf => (x.squared_distances(points) * -gamma).exp(),
        }
    }

    /// Turns dot products into values of the kernel.
    ///
    /// # Panics
    ///
    /// For the RBF kernel, which needs the lengths of the rows too.
    #[doc(hidden)]
    pub fn apply_to_products(self, gamma: f64, degree: u32, coef0: f64, products: &mut [f64]) {
        let cells = products.iter_mut();
        match self {
            Self::Linear | Self::Precomputed => {}
            Self::Polynomial => {
                cells.for_each(|cell| *cell = (gamma * *cell + coef0).powi(degree as i32))
            }
            Self::Sigmoid => cells.for_each(|cell| *cell = (gamma * *cell + coef0).tanh()),
            Self::Rbf => panic!("the RBF kernel is no function of the dot product"),
        }
    }
}
