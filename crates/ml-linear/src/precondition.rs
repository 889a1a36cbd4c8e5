//! Cheap stand-ins for the inverse of a Hessian.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::matrix_by_blocks;
use ml_core::{Error, Result, check, random};
use ml_linalg::{Cholesky, Design, add_scaled, dot};
use rand::seq::index;

use crate::passes::ColumnMoments;

/// The most cells in the factors of all outputs.
pub(crate) const MOST_CELLS: usize = 1 << 24;

/// The columns that most rows fill, if they are few among many, as a table's numbers are beside its terms and
/// indicators. They may be so nearly collinear that a solver which took them one by one would see nothing left to gain.
pub(crate) struct FullColumns {
    columns: Vec<usize>,
    cells: DMatrix<f64>,
}

impl FullColumns {
    /// Each of so many `outputs` will hold a factor of them.
    pub(crate) fn of(design: &Design<'_>, outputs: usize) -> Option<Self> {
        const SAMPLE: usize = 64;
        let most = (MOST_CELLS / outputs).isqrt().min(256);
        let (nrows, mut counts) = (design.nrows(), vec![0_usize; design.ncols()]);
        let sample = index::sample(&mut random::stream(0, 0), nrows, nrows.min(SAMPLE));
        for row in sample.iter() {
            design.for_each_stored(row, |j, cell| counts[j] += usize::from(cell != 0.0));
        }
        let columns = Vec::from_iter(design.features().filter(|&j| 2 * counts[j] > sample.len()));
        (2..=most).contains(&columns.len()).then_some(())?;
        let mut places = vec![None; design.ncols()];
        (0_u16..).zip(&columns).for_each(|(place, &j)| places[j] = Some(place));
        let cells = matrix_by_blocks(nrows, columns.len(), 1024, |rows, out| {
            for (row, out) in rows.zip(out.chunks_exact_mut(columns.len())) {
                design.for_each_stored(row, |j, cell| {
                    if let Some(place) = places[j] {
                        out[usize::from(place)] = cell;
                    }
                });
            }
        });
        Some(Self { columns, cells })
    }
}

/// Takes the centred columns as uncorrelated, but for the full ones among themselves.
pub(crate) struct Preconditioner {
    moments: ColumnMoments,
    /// What is added to the curvature of each feature.
    penalty: f64,
    block: Option<(Vec<usize>, Factor)>,
}

impl Preconditioner {
    /// The `moments` are those of the design under these `weights`.
    pub(crate) fn new(
        moments: ColumnMoments,
        weights: Option<&[f64]>,
        full: Option<&FullColumns>,
        penalty: f64,
    ) -> Result<Self> {
        let block = |FullColumns { columns, cells }: &FullColumns| {
            let means = columns.iter().map(|&j| moments.means[j]).collect();
            let mut gram = Design::shifted(cells.into(), means).gram(weights);
            // The lift keeps rounding, along columns that are exactly collinear, from passing for a gradient.
            gram.set_diagonal(&gram.diagonal().map(|square| square * (1.0 + 1e-7) + penalty));
            Ok::<_, Error>((columns.clone(), Factor::new(gram)?))
        };
        Ok(Self { block: full.map(block).transpose()?, moments, penalty })
    }

    /// Replaces a `gradient` by its Newton step.
    pub(crate) fn solve(&self, gradient: &mut [f64]) {
        let ColumnMoments { means, squares, ones } = &self.moments;
        let divide =
            |slope: f64, curvature: f64| if curvature > 0.0 { slope / curvature } else { 0.0 };
        let first = gradient[0];
        add_scaled(gradient, -first, means);
        let solved = self.block.as_ref().map(|(columns, factor)| {
            let mut own = Vec::from_iter(columns.iter().map(|&j| gradient[j]));
            factor.solve(&mut [&mut own]);
            columns.iter().zip(own)
        });
        for (slope, square) in gradient.iter_mut().zip(squares).skip(*ones) {
            *slope = divide(*slope, square + self.penalty);
        }
        solved.into_iter().flatten().for_each(|(&j, step)| gradient[j] = step);
        if *ones > 0 {
            gradient[0] = divide(first, squares[0]) - dot(&gradient[1..], &means[1..]);
        }
    }
}

/// The Cholesky factor of a matrix that was scaled to a unit diagonal.
pub(crate) struct Factor {
    pub(crate) cholesky: Cholesky,
    pub(crate) scales: DVector<f64>,
}

impl Factor {
    /// Collinear columns make the matrix singular, so its diagonal is raised just above rounding.
    pub(crate) fn new(matrix: DMatrix<f64>) -> Result<Self> {
        check::no_overflow(matrix.as_slice())?;
        let scale =
            |square: f64| if square >= f64::MIN_POSITIVE { square.sqrt().recip() } else { 1.0 };
        let scales = matrix.diagonal().map(scale);
        let factorise = |lift: f64| {
            let mut scaled = matrix.clone();
            for (j, column) in scaled.as_mut_slice().chunks_exact_mut(scales.len()).enumerate() {
                column
                    .iter_mut()
                    .zip(scales.as_slice())
                    .for_each(|(cell, s)| *cell *= s * scales[j]);
                column[j] += lift;
            }
            Cholesky::new(scaled)
        };
        let cholesky = [1e-12, 1e-9, 1e-6, 1e-3].into_iter().find_map(factorise);
        Ok(Self { cholesky: cholesky.ok_or_else(Error::overflow)?, scales })
    }

    /// Solves for each of `vectors`, in place. They share each read of the factor, which is what takes the time.
    pub(crate) fn solve(&self, vectors: &mut [&mut [f64]]) {
        let scale = |vectors: &mut [&mut [f64]]| {
            for own in vectors {
                own.iter_mut().zip(&self.scales).for_each(|(cell, scale)| *cell *= scale);
            }
        };
        let columns =
            || self.cholesky.lower().as_slice().chunks_exact(self.scales.len()).enumerate();
        scale(vectors);
        for (j, column) in columns() {
            for (done, rest) in vectors.iter_mut().map(|own| own.split_at_mut(j + 1)) {
                done[j] /= column[j];
                add_scaled(rest, -done[j], &column[j + 1..]);
            }
        }
        for (j, column) in columns().rev() {
            for own in vectors.iter_mut() {
                own[j] = (own[j] - dot(&column[j + 1..], &own[j + 1..])) / column[j];
            }
        }
        scale(vectors);
    }
}
