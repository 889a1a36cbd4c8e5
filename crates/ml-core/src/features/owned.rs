//! Features that own their memory, as a step or a fold produces them.

use nalgebra::DMatrix;
use nalgebra_sparse::CsrMatrix;

use super::{Features, Float};

/// An owned matrix of one float type.
#[derive(Debug, Clone, PartialEq)]
pub enum OwnedMatrix<F: Float> {
    /// Every cell is stored.
    Dense(DMatrix<F>),
    /// Cells that are not stored are zero.
    Sparse(CsrMatrix<F>),
}

/// Owned features of either float type. A reference to them goes wherever [`Features`] do.
#[derive(Debug, Clone, PartialEq)]
pub enum OwnedFeatures {
    /// Single precision.
    F32(OwnedMatrix<f32>),
    /// Double precision.
    F64(OwnedMatrix<f64>),
}

impl<F: Float> OwnedMatrix<F> {
    fn view(&self) -> Features<'_> {
        match self {
            Self::Dense(x) => x.into(),
            Self::Sparse(x) => x.into(),
        }
    }
}

impl OwnedFeatures {
    /// Borrows the features.
    pub fn view(&self) -> Features<'_> {
        match self {
            Self::F32(x) => x.view(),
            Self::F64(x) => x.view(),
        }
    }

    /// A dense `f64` copy.
    pub fn to_dense(&self) -> DMatrix<f64> {
        self.view().to_dense()
    }
}

impl<'a> From<&'a OwnedFeatures> for Features<'a> {
    fn from(x: &'a OwnedFeatures) -> Self {
        x.view()
    }
}

impl<F: Float> From<OwnedMatrix<F>> for OwnedFeatures {
    fn from(x: OwnedMatrix<F>) -> Self {
        F::wrap_owned(x)
    }
}

impl<F: Float> From<DMatrix<F>> for OwnedFeatures {
    fn from(x: DMatrix<F>) -> Self {
        OwnedMatrix::Dense(x).into()
    }
}

impl<F: Float> From<CsrMatrix<F>> for OwnedFeatures {
    fn from(x: CsrMatrix<F>) -> Self {
        OwnedMatrix::Sparse(x).into()
    }
}
