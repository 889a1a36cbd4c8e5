//! The rows that a kernel compares, which stay sparse if the training rows were.

use std::ops::Range;

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::sparse::csr_matrix;
use ml_core::{Error, Features, OwnedFeatures, Result, sparse_row};
use ml_linalg::{
    Design, PackedRows, SavedSparse, add_scaled, aligned, dot, fuses_products, vectorised,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedPoints", into = "SavedPoints")]
pub(super) enum Points {
    /// Row after row.
    Dense {
        width: usize,
        cells: Vec<f64>,
    },
    Sparse(CsrMatrix<f64>),
}

impl Points {
    /// The given rows of `x`.
    pub(super) fn gather(x: Features<'_>, rows: &[usize]) -> Self {
        let width = x.ncols();
        if x.is_sparse() {
            return Self::sparse(width, rows.iter().copied(), |row, visit| {
                x.for_each_stored(row, visit);
            });
        }
        let mut cells = vec![0.0; rows.len() * width];
        for (&row, out) in rows.iter().zip(cells.chunks_exact_mut(width)) {
            x.copy_rows(row..row + 1, out);
        }
        Self::Dense { width, cells }
    }

    /// Adjacent rows of `x`, stored as these points are.
    pub(super) fn alike(&self, x: Features<'_>, rows: Range<usize>) -> Self {
        let width = x.ncols();
        if let Self::Sparse(_) = self {
            return Self::sparse(width, rows, |row, visit| x.for_each_stored(row, visit));
        }
        let mut cells = vec![0.0; rows.len() * width];
        x.copy_rows(rows, &mut cells);
        Self::Dense { width, cells }
    }

    fn sparse(
        width: usize,
        rows: impl Iterator<Item = usize>,
        for_each_cell: impl Fn(usize, &mut dyn FnMut(usize, f64)),
    ) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in rows {
            for_each_cell(row, &mut |column, value| {
                if value != 0.0 {
                    columns.push(column);
                    values.push(value);
                }
            });
            starts.push(values.len());
        }
        let matrix = csr_matrix((starts.len() - 1, width), starts, columns, values);
        Self::Sparse(matrix.expect("cells are visited from left to right"))
    }

    /// The same rows less `origin`.
    pub(super) fn shifted(mut self, origin: &[f64]) -> Self {
        match &mut self {
            Self::Dense { width, cells } => {
                cells.chunks_exact_mut(*width).for_each(|row| add_scaled(row, -1.0, origin));
                self
            }
            Self::Sparse(_) if origin.iter().all(|&value| value == 0.0) => self,
            Self::Sparse(matrix) => {
                let design = Design::shifted((&*matrix).into(), origin.to_vec());
                Self::sparse(origin.len(), 0..design.nrows(), |row, visit| {
                    design.for_each_stored(row, visit);
                })
            }
        }
    }

    pub(super) fn view(&self) -> Features<'_> {
        match self {
            Self::Dense { width, cells } => {
                Features::row_major(cells, *width).expect("the cells fill whole rows")
            }
            Self::Sparse(matrix) => matrix.into(),
        }
    }

    pub(super) fn to_features(&self) -> OwnedFeatures {
        match self {
            Self::Dense { .. } => self.view().to_dense().into(),
            Self::Sparse(matrix) => matrix.clone().into(),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Dense { width, cells } => cells.len() / width,
            Self::Sparse(matrix) => matrix.nrows(),
        }
    }

    /// The stored cells of all rows.
    pub(super) fn cells(&self) -> &[f64] {
        match self {
            Self::Dense { cells, .. } => cells,
            Self::Sparse(matrix) => matrix.values(),
        }
    }

    /// The columns, which a dense row leaves out, and the stored cells of one row.
    pub(super) fn row(&self, row: usize) -> (&[usize], &[f64]) {
        match self {
            Self::Dense { width, cells } => (&[], &cells[row * width..][..*width]),
            Self::Sparse(matrix) => sparse_row(matrix, row),
        }
    }

    pub(super) fn squared_norm(&self, row: usize) -> f64 {
        let cells = self.row(row).1;
        dot(cells, cells)
    }

    /// From the differences of the cells, and so without cancellation.
    pub(super) fn squared_distance(&self, row: usize, others: &Self, other: usize) -> f64 {
        let (a, b, square) = (self.row(row), others.row(other), |a: f64, b: f64| (a - b) * (a - b));
        match self {
            Self::Dense { .. } => a.1.iter().zip(b.1).map(|(&a, &b)| square(a, b)).sum(),
            Self::Sparse(_) => aligned(a, b).map(|(a, b)| square(a, b)).sum(),
        }
    }
}

/// Points laid out for products with many queries, which must be stored as the points are.
#[derive(Debug, Clone)]
pub(super) struct Packed {
    /// Which rows of the points these are.
    pub(super) rows: Range<usize>,
    layout: Layout,
}

#[derive(Debug, Clone)]
enum Layout {
    Panels(PackedRows<f64>),
    /// Column, place among the rows and value, in that order. A query then meets only the cells in its own
    /// columns.
    ByColumn {
        cells: Vec<(usize, usize, f64)>,
        offsets: Vec<f64>,
    },
}

impl Packed {
    pub(super) fn new(points: &Points, rows: Range<usize>) -> Self {
        let layout = match points {
            Points::Dense { width, cells } => Layout::Panels(PackedRows::new(
                &cells[rows.start * width..rows.end * width],
                *width,
            )),
            Points::Sparse(matrix) => {
                let mut cells = Vec::new();
                for (place, row) in rows.clone().enumerate() {
                    let (columns, values) = sparse_row(matrix, row);
                    cells.extend(columns.iter().zip(values).map(|(&j, &value)| (j, place, value)));
                }
                cells.sort_by_key(|cell| cell.0);
                let offsets = rows.clone().map(|row| -0.5 * points.squared_norm(row)).collect();
                Layout::ByColumn { cells, offsets }
            }
        };
        Self { rows, layout }
    }

    pub(super) fn all(points: &Points) -> Self {
        Self::new(points, 0..points.len())
    }

    /// −½ ‖p‖² for each point.
    pub(super) fn offsets(&self) -> &[f64] {
        match &self.layout {
            Layout::Panels(panels) => panels.offsets(),
            Layout::ByColumn { offsets, .. } => offsets,
        }
    }

    /// Fills the row-major `out`, the given `rows` of `queries` × points.
    pub(super) fn dot_products(&self, queries: &Points, rows: Range<usize>, out: &mut [f64]) {
        match (&self.layout, queries) {
            (Layout::Panels(panels), Points::Dense { width, cells }) => {
                panels.dot_products(&cells[rows.start * width..rows.end * width], out);
            }
            (Layout::ByColumn { cells, .. }, Points::Sparse(queries)) => {
                // Rounded as the panels' are, so that both forms of a matrix give the same bits.
                let is_fused = fuses_products();
                out.fill(0.0);
                vectorised(
                    #[inline(always)]
                    || {
                        for (row, out) in rows.zip(out.chunks_exact_mut(self.rows.len())) {
                            let ((columns, values), mut rest) =
                                (sparse_row(queries, row), &cells[..]);
                            for (&column, value) in columns.iter().zip(values) {
                                rest = &rest[rest.partition_point(|cell| cell.0 < column)..];
                                for &(_, place, other) in
                                    rest.iter().take_while(|cell| cell.0 == column)
                                {
                                    let sum = &mut out[place];
                                    *sum = if is_fused {
                                        value.mul_add(other, *sum)
                                    } else {
                                        value * other + *sum
                                    };
                                }
                            }
                        }
                    },
                );
            }
            _ => unreachable!("queries are stored as the points are"),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum SavedPoints {
    Dense { width: usize, cells: Vec<f64> },
    Sparse(SavedSparse),
}

impl From<Points> for SavedPoints {
    fn from(points: Points) -> Self {
        match points {
            Points::Dense { width, cells } => Self::Dense { width, cells },
            Points::Sparse(matrix) => Self::Sparse(matrix.into()),
        }
    }
}

impl TryFrom<SavedPoints> for Points {
    type Error = Error;
    fn try_from(saved: SavedPoints) -> Result<Self> {
        let points = match saved {
            SavedPoints::Dense { width, cells } => (width > 0 && cells.len().is_multiple_of(width))
                .then_some(Self::Dense { width, cells }),
            SavedPoints::Sparse(matrix) => matrix.into_matrix().map(Self::Sparse),
        };
        points.ok_or_else(|| Error::Damaged("the support vectors have the wrong shape".to_owned()))
    }
}
