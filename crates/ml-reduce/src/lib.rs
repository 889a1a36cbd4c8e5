//! Dimensionality reduction.
//!
//! | Type | Keeps | Places new rows |
//! |---|---|---|
//! | [`Pca`] | The directions of greatest variance | Yes |
//! | [`TruncatedSvd`] | The same without centring, as is usual for text | Yes |
//! | [`KernelPca`] | The same in the space of a kernel | Yes |
//! | [`RbfSampler`] | The RBF kernel, approximately, as columns for a linear model | Yes |
//! | [`Tsne`] | Each row's neighbours, for a picture | No |
//!
//! The first four are pipeline steps. All mix the units of the columns, so scale those first.
//!
//! ```
//! use ml_reduce::{Pca, prelude::*};
//!
//! let x = dmatrix![0.0, 0.0; 3.0, 4.0; 6.0, 8.0];
//! let scores = Pca::new().n_components(1).fit(&x)?.transform(&x)?.to_dense();
//! assert!((scores - dmatrix![-5.0; 0.0; 5.0]).amax() < 1e-12);
//! # Ok::<(), Error>(())
//! ```

mod axes;
mod kernel_pca;
mod lanczos;
mod pca;
mod probabilistic;
mod projection;
mod rbf_sampler;
mod truncated_svd;
mod tsne;
mod waves;

pub use axes::SvdSolver;
pub use kernel_pca::{KernelPca, KernelPcaModel};
pub use ml_core::{self, nalgebra, prelude};
pub use ml_linalg::Kernel;
pub use ml_neighbors::DistanceMetric;
pub use pca::{Components, Pca};
pub use projection::ProjectionModel;
pub use rbf_sampler::{RbfSampler, RbfSamplerModel};
pub use truncated_svd::TruncatedSvd;
pub use tsne::{Tsne, TsneInit, TsneModel};
