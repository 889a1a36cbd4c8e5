//! The concrete `f32` and `f64` entry points behind the generic functions.

use faer::{Accum, MatMut, MatRef, Par};
use ml_core::Float;
use pulp::Simd;
use pulp::bytemuck::Pod;

/// `f32` or `f64`, with the kernels of this crate.
pub trait Real: Float + Kernels {}

impl Real for f32 {}
impl Real for f64 {}

/// Not exported, which keeps faer and pulp out of the public interface.
#[allow(unreachable_pub)]
pub trait Kernels: Pod {
    type Vector<S: Simd>: Pod;

    fn add_product(out: MatMut<'_, Self>, a: MatRef<'_, Self>, b: MatRef<'_, Self>);
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn multiply_add<S: Simd>(simd: S, terms: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn subtract<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn larger<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn largest<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
}

macro_rules! kernels {
    ($float:ty, $vector:ident, $splat:ident, $fma:ident, $sub:ident, $max:ident, $reduce:ident) => {
        impl Kernels for $float {
            type Vector<S: Simd> = S::$vector;

            // Inlining would compile faer again in each calling crate.
            #[inline(never)]
            fn add_product(out: MatMut<'_, Self>, a: MatRef<'_, Self>, b: MatRef<'_, Self>) {
                faer::linalg::matmul::matmul(out, Accum::Add, a, b, 1.0, Par::Seq);
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }
            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$fma(a, b, c)
            }
            #[inline(always)]
            fn subtract<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$sub(a, b)
            }
            #[inline(always)]
            fn larger<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$max(a, b)
            }
            #[inline(always)]
            fn largest<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$reduce(a)
            }
        }
    };
}

kernels!(f32, f32s, splat_f32s, mul_add_e_f32s, sub_f32s, max_f32s, reduce_max_f32s);
kernels!(f64, f64s, splat_f64s, mul_add_e_f64s, sub_f64s, max_f64s, reduce_max_f64s);
