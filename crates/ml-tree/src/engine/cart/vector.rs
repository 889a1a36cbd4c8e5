//! Arithmetic on several numbers side by side. The compiler does not vectorise choices by itself.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

/// The features that are searched together.
pub(super) const LANES: usize = 8;
/// One number for each of them.
pub(super) type Lanes = [f64; LANES];

/// `N` numbers, which fill whole vectors of the instruction set `S`. Each lane gets the bits that a plain number would.
#[derive(Clone, Copy)]
pub(super) struct Vector<S, const N: usize>(pub S, pub [f64; N]);

/// A vector, or a number for all its lanes.
pub(super) trait Operand<const N: usize>: Copy {
    fn lanes(self) -> [f64; N];
}

impl<const N: usize> Operand<N> for f64 {
    #[inline(always)]
    fn lanes(self) -> [f64; N] {
        [self; N]
    }
}

impl<S: Simd, const N: usize> Operand<N> for Vector<S, N> {
    #[inline(always)]
    fn lanes(self) -> [f64; N] {
        self.1
    }
}

macro_rules! operation {
    ($trait:ident, $name:ident, $instruction:ident) => {
        impl<S: Simd, const N: usize, T: Operand<N>> $trait<T> for Vector<S, N> {
            type Output = Self;
            #[inline(always)]
            fn $name(mut self, other: T) -> Self {
                let (simd, other) = (self.0, other.lanes());
                for (own, &other) in cast_slice_mut(&mut self.1).iter_mut().zip(cast_slice(&other))
                {
                    *own = simd.$instruction(*own, other);
                }
                self
            }
        }
    };
}

operation!(Add, add, add_f64s);
operation!(Sub, sub, sub_f64s);
operation!(Mul, mul, mul_f64s);
operation!(Div, div, div_f64s);

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident, $comparison:ident) => {
        $(#[$doc])*
        #[inline(always)]
        pub(super) fn $name(
            mut self,
            bound: impl Operand<N>,
            then: impl Operand<N>,
            otherwise: impl Operand<N>,
        ) -> Self {
            let (simd, bound, then, otherwise) = (self.0, bound.lanes(), then.lanes(), otherwise.lanes());
            for (at, own) in cast_slice_mut(&mut self.1).iter_mut().enumerate() {
                let holds = simd.$comparison(*own, cast_slice(&bound)[at]);
                *own = simd.select_f64s(holds, cast_slice(&then)[at], cast_slice(&otherwise)[at]);
            }
            self
        }
    };
}

impl<S: Simd, const N: usize> Vector<S, N> {
    #[inline(always)]
    pub(super) fn all(simd: S, value: f64) -> Self {
        Self(simd, [value; N])
    }

    choice!(
        /// `then` where it is below the `bound`. Like the other choices, it takes NaN as failing.
        if_below, less_than_f64s
    );
    choice!(if_above, greater_than_f64s);
    choice!(if_at_most, less_than_or_equal_f64s);
    choice!(if_at_least, greater_than_or_equal_f64s);
}
