//! numpy arrays as features and targets.

use ml_catalog::Outcome;
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::{DMatrix, DMatrixView};
use ml_core::sparse::csr_matrix;
use ml_core::{
    ClassSets, Classes, Context, Dataset, Error, Features, Float, Matrix, NoTarget, Numbers,
    OwnedFeatures, PartialClasses, Result, Samples, Vectors, WeightKind,
};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::answer::Answer;
use crate::run::{Threads, exception, run};

/// Rows in a contiguous array of either order, which is borrowed, or in a sparse matrix.
#[derive(FromPyObject)]
pub(crate) enum Rows<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    Sparse(Bound<'py, PySparse>),
}

impl Rows<'_> {
    pub(crate) fn features(&self) -> PyResult<Features<'_>> {
        match self {
            Self::F64(array) => dense(array),
            Self::F32(array) => dense(array),
            Self::Sparse(matrix) => Ok(matrix.get().0.view()),
        }
    }
}

fn dense<'a, F: Float + Element>(array: &'a PyReadonlyArray2<'_, F>) -> PyResult<Features<'a>> {
    let (cells, nrows, ncols) = (array.as_slice()?, array.shape()[0], array.shape()[1]);
    let (down, across) = if array.is_c_contiguous() { (ncols, 1) } else { (1, nrows) };
    let view = DMatrixView::from_slice_with_strides(cells, nrows, ncols, down, across);
    Ok(Matrix::Dense(ml_core::Dense::new(view)).into())
}

/// A copy of a CSR matrix, whose indices SciPy stores in other types than nalgebra.
#[pyclass(frozen, name = "Sparse", module = "ml_rs._native")]
pub(crate) struct PySparse(OwnedFeatures);

#[derive(FromPyObject)]
enum Either<'py, A: Element, B: Element> {
    Narrow(PyReadonlyArray1<'py, A>),
    Wide(PyReadonlyArray1<'py, B>),
}

fn widen(indices: &Either<'_, i32, i64>, py: Python<'_>, n: Threads) -> PyResult<Vec<usize>> {
    // A negative index becomes a huge one, which the matrix refuses.
    match indices {
        Either::Narrow(array) => copy(py, n, array.as_slice()?, |index| index as usize),
        Either::Wide(array) => copy(py, n, array.as_slice()?, |index| index as usize),
    }
}

fn copy<A: Copy + Sync, B: Send>(
    py: Python<'_>,
    threads: Threads,
    cells: &[A],
    convert: impl Fn(A) -> B + Send + Sync,
) -> PyResult<Vec<B>> {
    run(py, threads, |_| {
        let mut copied = on_huge_pages(Vec::with_capacity(cells.len()));
        copied.par_extend(cells.par_iter().with_min_len(1 << 16).map(|&a| convert(a)));
        Ok(copied)
    })
}

fn sparse<F: Float + Element>(
    shape: (usize, usize),
    [starts, columns]: [Vec<usize>; 2],
    values: &PyReadonlyArray1<'_, F>,
    threads: Threads,
) -> PyResult<PySparse> {
    let copied = copy(values.py(), threads, values.as_slice()?, |value| value)?;
    run(values.py(), threads, |_| {
        let fault = "the sparse matrix is not valid: its indices are out of range or out of order";
        let matrix = csr_matrix(shape, starts, columns, copied);
        Ok(PySparse(matrix.ok_or_else(|| Error::Input(fault.to_owned()))?.into()))
    })
}

#[pymethods]
impl PySparse {
    #[new]
    fn new(
        py: Python<'_>,
        shape: (usize, usize),
        starts: Either<'_, i32, i64>,
        columns: Either<'_, i32, i64>,
        values: Either<'_, f32, f64>,
        threads: Threads,
    ) -> PyResult<Self> {
        let (starts, columns) = (widen(&starts, py, threads)?, widen(&columns, py, threads)?);
        match values {
            Either::Narrow(values) => sparse(shape, [starts, columns], &values, threads),
            Either::Wide(values) => sparse(shape, [starts, columns], &values, threads),
        }
    }
}

/// The target, whose kind is told by the type and shape of its array.
#[derive(FromPyObject)]
enum Labels<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Classes(PyReadonlyArray1<'py, i64>),
    Vectors(PyReadonlyArray2<'py, f64>),
    ClassSets(PyReadonlyArray2<'py, bool>),
}

/// The fields of Python's `_base.Data`.
#[derive(FromPyObject)]
pub(crate) struct Arrays<'py> {
    rows: Rows<'py>,
    y: Option<Labels<'py>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    categories: Vec<usize>,
    /// The fewest classes that there are, since a batch may lack the last.
    n_classes: usize,
}

impl Arrays<'_> {
    /// The target. If it is `partial`, a class of −1 is unknown.
    pub(crate) fn target(&self, partial: bool) -> PyResult<Outcome> {
        let target = match &self.y {
            None => Ok(Outcome::None(NoTarget)),
            Some(Labels::Numbers(y)) => Numbers::new(y.as_array().to_vec()).map(Outcome::Numbers),
            Some(Labels::Vectors(y)) => Vectors::new(matrix(y)).map(Outcome::Vectors),
            Some(Labels::ClassSets(y)) => ClassSets::new(matrix(y)).map(Outcome::ClassSets),
            Some(Labels::Classes(y)) => {
                let y = y.as_array().to_vec();
                let count = y.iter().max().map_or(0, |&last| last.max(0) as usize + 1);
                let count = count.max(self.n_classes);
                if partial {
                    let known = y.iter().map(|&class| class.try_into().ok());
                    PartialClasses::new(known.collect(), count).map(Outcome::PartialClasses)
                } else {
                    let indices = y.into_iter().map(|class| class as usize);
                    Classes::new(indices.collect(), count).map(Outcome::Classes)
                }
            }
        };
        target.map_err(exception)
    }

    /// A function that checks the other arrays and joins them, and needs no GIL.
    pub(crate) fn rows<'a>(
        &'a self,
    ) -> PyResult<impl FnOnce() -> Result<Samples<'a, NoTarget>> + Send> {
        let (x, categories) = (self.rows.features()?, &self.categories);
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        Ok(move || {
            let mut rows = Dataset::unsupervised(x)?;
            if let Some(weights) = weights {
                rows = rows.weights(weights)?;
            }
            if !categories.is_empty() {
                rows = rows.categories(categories)?;
            }
            Ok(rows.samples().clone())
        })
    }

    /// Does `work` on the rows with their target, off the GIL.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python<'_>,
        threads: Threads,
        work: impl FnOnce(&Samples<'_, Outcome>, &Context<'_>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (rows, y) = (self.rows()?, self.target(false)?);
        run(py, threads, |context| work(&rows()?.with_target(y)?, context))
    }
}

/// The kind of weight that `word` states, or none for `auto`.
pub(crate) fn stated_kind(word: &str) -> Result<Option<WeightKind>> {
    let kind = WeightKind::ALL.iter().copied().find(|kind| kind.name() == word);
    if kind.is_none() && word != "auto" {
        return Err(Error::parameter("weight_kind", word, "counts, relative or auto"));
    }
    Ok(kind)
}

/// The kind of the weights of `data`, and those weights as counts, or none if all are then 1.
#[pyfunction]
pub(crate) fn as_counts(
    py: Python<'_>,
    data: Arrays<'_>,
    kind: &str,
) -> PyResult<(&'static str, Answer)> {
    data.run(py, Threads::MIN, |data, _| {
        let kind = stated_kind(kind)?.unwrap_or_else(|| WeightKind::of(data));
        Ok((kind.name(), kind.apply(data.clone())?.weights().into()))
    })
}

/// Whether the rows are a table of counts, whose cases a bootstrap draws singly.
#[pyfunction]
pub(crate) fn is_cross_tabulation(py: Python<'_>, data: Arrays<'_>) -> PyResult<bool> {
    data.run(py, Threads::MIN, |data, _| Ok(WeightKind::is_cross_tabulation(data)))
}

fn matrix<T: Element + ml_core::nalgebra::Scalar + Copy>(
    y: &PyReadonlyArray2<'_, T>,
) -> DMatrix<T> {
    let y = y.as_array();
    DMatrix::from_fn(y.nrows(), y.ncols(), |row, column| y[(row, column)])
}
