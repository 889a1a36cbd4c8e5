//! Sparse rows as a model saves them.

use ml_core::nalgebra_sparse::CsrMatrix;
use serde::{Deserialize, Serialize};

/// The parts of a CSR matrix, which may be damaged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedSparse {
    width: usize,
    row_starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

impl From<CsrMatrix<f64>> for SavedSparse {
    fn from(x: CsrMatrix<f64>) -> Self {
        let (width, (row_starts, columns, values)) = (x.ncols(), x.disassemble());
        Self { width, row_starts, columns, values }
    }
}

impl SavedSparse {
    /// The matrix, if the parts make one of at least one column.
    pub fn into_matrix(self) -> Option<CsrMatrix<f64>> {
        let Self { width, row_starts, columns, values } = self;
        let rows = row_starts.len().checked_sub(1).filter(|_| width > 0)?;
        ml_core::sparse::csr_matrix((rows, width), row_starts, columns, values)
    }
}
