//! The rows of an index, as they are kept and saved.

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::{Error, Features, Float, Matrix, Result, check};
use ml_linalg::SavedSparse;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// At least one column of finite cells. Dense rows are stored one after another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPoints", into = "SavedPoints")]
pub(crate) enum Points {
    Single(Vec<f32>, usize),
    Double(Vec<f64>, usize),
    Sparse(CsrMatrix<f64>),
}

impl Points {
    pub(crate) fn new(x: Features<'_>) -> Self {
        match x {
            Features::F32(Matrix::Dense(_)) => Self::Single(dense_rows(x), x.ncols()),
            Features::F64(Matrix::Dense(_)) => Self::Double(dense_rows(x), x.ncols()),
            Features::F32(Matrix::Sparse(x)) => Self::Sparse(widen(x)),
            Features::F64(Matrix::Sparse(x)) => Self::Sparse(x.clone()),
        }
    }

    /// The rows scaled to length 1, except that rows of zeros stay so.
    pub(crate) fn directions(x: Features<'_>) -> Self {
        if x.is_sparse()
            && let Self::Sparse(mut rows) = Self::new(x)
        {
            rows.row_iter_mut().for_each(|mut row| normalise(row.values_mut()));
            return Self::Sparse(rows);
        }
        let mut cells = dense_rows(x);
        cells.chunks_exact_mut(x.ncols()).for_each(normalise);
        Self::Double(cells, x.ncols())
    }

    pub(crate) fn view(&self) -> Features<'_> {
        let whole = "the cells fill whole rows";
        match self {
            Self::Single(cells, width) => Features::row_major(cells, *width).expect(whole),
            Self::Double(cells, width) => Features::row_major(cells, *width).expect(whole),
            Self::Sparse(x) => x.into(),
        }
    }
}

/// A row-major copy.
pub(crate) fn dense_rows<F: Float>(x: Features<'_>) -> Vec<F> {
    let (width, mut cells) = (x.ncols(), on_huge_pages(vec![F::ZERO; x.nrows() * x.ncols()]));
    let block = (1_usize << 16).div_ceil(width);
    cells.par_chunks_mut(block * width).enumerate().for_each(|(index, out)| {
        x.copy_rows(index * block..index * block + out.len() / width, out);
    });
    cells
}

fn widen(x: &CsrMatrix<f32>) -> CsrMatrix<f64> {
    let values = x.values().iter().map(|&value| value.into()).collect();
    CsrMatrix::try_from_pattern_and_values(x.pattern().clone(), values)
        .expect("as many values as before")
}

fn normalise(row: &mut [f64]) {
    // Dividing by the largest cell first keeps the squares in range.
    let largest = row.iter().fold(0.0, |largest, cell| cell.abs().max(largest));
    if largest > 0.0 {
        row.iter_mut().for_each(|cell| *cell /= largest);
        let length = row.iter().map(|cell| cell * cell).sum::<f64>().sqrt();
        row.iter_mut().for_each(|cell| *cell /= length);
    }
}

#[derive(Serialize, Deserialize)]
enum SavedPoints {
    Single { width: usize, cells: Vec<f32> },
    Double { width: usize, cells: Vec<f64> },
    Sparse(SavedSparse),
}

impl From<Points> for SavedPoints {
    fn from(points: Points) -> Self {
        match points {
            Points::Single(cells, width) => Self::Single { width, cells },
            Points::Double(cells, width) => Self::Double { width, cells },
            Points::Sparse(x) => Self::Sparse(x.into()),
        }
    }
}

impl TryFrom<SavedPoints> for Points {
    type Error = Error;
    fn try_from(saved: SavedPoints) -> Result<Self> {
        let whole = |cells: usize, width: usize| cells > 0 && cells.is_multiple_of(width);
        let points = match saved {
            SavedPoints::Single { width, cells } => {
                whole(cells.len(), width).then_some(Self::Single(cells, width))
            }
            SavedPoints::Double { width, cells } => {
                whole(cells.len(), width).then_some(Self::Double(cells, width))
            }
            SavedPoints::Sparse(x) => x.into_matrix().filter(|x| x.nrows() > 0).map(Self::Sparse),
        };
        let points =
            points.ok_or_else(|| Error::Damaged("the rows have the wrong shape".to_owned()))?;
        check::saved(points.view().check_finite().is_ok(), "a cell is not finite")?;
        Ok(points)
    }
}
