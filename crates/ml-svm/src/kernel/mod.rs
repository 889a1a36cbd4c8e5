//! Kernel machines: three learners that state a [`Dual`](crate::dual::Dual), and one solver.

mod cache;
mod decay;
mod expansion;
mod face;
mod function;
mod one_class;
mod points;
mod smo;
mod solver;
mod svc;
mod svr;

pub use function::Gamma;
use function::abilities;
pub use ml_linalg::Kernel;
pub use one_class::{OneClassSvm, OneClassSvmModel};
pub use svc::{Svc, SvcModel};
pub use svr::{Svr, SvrModel};

/// Declares a learner's own settings followed by those of the kernel and the solver.
macro_rules! kernel_settings {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// The measure of likeness between two rows. Keep rbf for a smooth curved fit, or
                /// try linear where there are more columns than rows.
                kernel: Kernel = Kernel::Rbf,
                /// The factor on distances or dot products in the kernel. Raise it for a fit that
                /// bends more sharply, and lower it if the model overfits.
                #[needs("kernel=rbf, poly or sigmoid", |s| !matches!(s.kernel, Kernel::Linear | Kernel::Precomputed))]
                gamma: Gamma = Gamma::Scale,
                /// The power of the polynomial kernel. Raise it to let more columns act together.
                #[needs("kernel=poly", |s| s.kernel == Kernel::Polynomial)]
                degree: u32 = 3,
                /// The constant in the polynomial and sigmoid kernels. Set it to 1 so that a
                /// polynomial also has its lower powers.
                #[needs("kernel=poly or sigmoid", |s| matches!(s.kernel, Kernel::Polynomial | Kernel::Sigmoid))]
                coef0: f64 = 0.0,
                /// How far from optimal the solver may stop, as a share of the margin or of the
                /// target's spread. Lower it if you need more digits; the solver already goes a
                /// hundred times further where that is cheap.
                tol: f64 = 1e-3,
                /// The most rounds of the solver, each on several hundred rows. Raise it if the fit
                /// warns that it did not converge.
                max_iter: usize = 10_000,
                /// The most megabytes of kernel values that are kept for reuse. Raise it to speed
                /// up a fit to many rows; it changes no result.
                cache_size: f64 = 200.0,
            }
        }

        impl $name {
            /// Checks the shared settings and `data`, and settles gamma on the rows that have weight. It also
            /// gives the rows that the solver is to compare.
            fn prepare<'a, T: ml_core::Target>(
                &self,
                data: &Samples<'a, T>,
            ) -> Result<(super::function::Function, super::solver::Solver, Samples<'a, T>)> {
                ml_core::settings::Settings::check_used(self)?;
                check::positive("tol", self.tol)?;
                check::at_least("max_iter", self.max_iter, 1)?;
                check::non_negative("cache_size", self.cache_size)?;
                data.check(stringify!($name), &self.abilities())?;
                let Self { kernel, gamma, degree, coef0, tol, max_iter, .. } = *self;
                let cache_bytes = (self.cache_size * f64::from(1 << 20)) as usize;
                let (function, data) = match kernel {
                    Kernel::Precomputed => super::function::Function::precomputed(data)?,
                    _ => (super::function::Function::new(kernel, gamma, degree, coef0, data)?, data.clone()),
                };
                Ok((function, super::solver::Solver { tol, max_iter, cache_bytes }, data))
            }
        }
    };
}
use kernel_settings;

/// The accessors that every kernel model has. `$expansion` is the path to its expansion.
macro_rules! kernel_model {
    ($model:ident, $solver:literal, $($expansion:tt).+) => {
        impl $model {
            /// The training rows that the model keeps, as support vectors × features. They are sparse
            /// if the training rows were.
            pub fn support_vectors(&self) -> ml_core::OwnedFeatures {
                self.$($expansion).+.support_vectors()
            }

            /// The signed weight of each support vector, as machines × support vectors.
            pub fn dual_coefficients(&self) -> ml_core::nalgebra::DMatrix<f64> {
                self.$($expansion).+.dual_coefficients()
            }

            /// The place of each support vector among the training rows that had weight.
            pub fn support(&self) -> &[usize] {
                self.$($expansion).+.support()
            }

            /// What each machine adds to its weighted sum of kernel values.
            pub fn intercepts(&self) -> Vec<f64> {
                self.$($expansion).+.intercepts()
            }

            /// The value of gamma that was used.
            pub fn gamma(&self) -> f64 {
                self.$($expansion).+.function().gamma
            }

            /// How the solver ended; with several machines, the one that fared worst.
            pub fn convergence(&self) -> ml_core::Convergence {
                self.$($expansion).+.convergence()
            }
        }

        impl ml_core::Model for $model {
            fn n_features(&self) -> usize {
                self.$($expansion).+.function().origin.len()
            }

            fn warnings(&self) -> Vec<ml_core::Warning> {
                self.convergence().warnings($solver)
            }
        }
    };
}
use kernel_model;
