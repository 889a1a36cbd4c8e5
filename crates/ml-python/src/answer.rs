//! What a model tells Python.

use ml_catalog::Node;
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Value;
use ml_core::{Convergence, OwnedFeatures, OwnedMatrix};
use ml_ensemble::OutOfBag;
use numpy::IntoPyArray;
use numpy::ndarray::{Array2, ShapeBuilder};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::learner::object;
use crate::model::PyModel;

/// A result that was computed off the GIL. Its vectors become numpy arrays without a copy.
pub(crate) enum Answer {
    Nothing,
    Number(f64),
    Count(usize),
    Text(String),
    Numbers(Vec<f64>),
    Indices(Vec<i64>),
    Matrix(DMatrix<f64>),
    Model(Node),
    Setting(Value),
    List(Vec<Answer>),
}

impl Answer {
    pub(crate) fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! conversions {
    ($($type:ty => |$value:pat_param| $answer:expr;)*) => {$(
        impl From<$type> for Answer {
            fn from($value: $type) -> Self {
                $answer
            }
        }
    )*};
}

conversions! {
    f64 => |number| Self::Number(number);
    usize => |count| Self::Count(count);
    String => |text| Self::Text(text);
    Vec<f64> => |numbers| Self::Numbers(numbers);
    &[f64] => |numbers| Self::Numbers(numbers.to_vec());
    Vec<usize> => |indices| Self::Indices(indices.into_iter().map(|index| index as i64).collect());
    &[usize] => |indices| indices.to_vec().into();
    DMatrix<f64> => |matrix| Self::Matrix(matrix);
    &DMatrix<f64> => |matrix| Self::Matrix(matrix.clone());
    // Sparse rows as SciPy takes them: values, columns and row starts.
    OwnedFeatures => |rows| match rows {
        OwnedFeatures::F64(OwnedMatrix::Sparse(rows)) => {
            let (starts, columns, values) = rows.disassemble();
            Self::List(vec![values.into(), columns.into(), starts.into()])
        }
        OwnedFeatures::F64(OwnedMatrix::Dense(rows)) => Self::Matrix(rows),
        rows => Self::Matrix(rows.to_dense()),
    };
    // Clusters, with −1 for noise.
    &[Option<usize>] => |labels| {
        Self::Indices(labels.iter().map(|label| label.map_or(-1, |at| at as i64)).collect())
    };
    // As `n_iter_`, which counts a start that was already the solution as one iteration.
    Convergence => |end| Self::Count(end.iterations.max(1));
    &Node => |model| Self::Model(model.clone());
    &OutOfBag => |own| Self::List(vec![own.score().into(), own.rows().into(), own.predictions().into()]);
}

impl<A: Into<Answer>, B: Into<Answer>> From<(A, B)> for Answer {
    fn from((first, second): (A, B)) -> Self {
        Self::List(vec![first.into(), second.into()])
    }
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nothing, Into::into)
    }
}

impl<'py> IntoPyObject<'py> for Answer {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self {
            Self::Nothing => Ok(py.None().into_bound(py)),
            Self::Number(number) => number.into_bound_py_any(py),
            Self::Count(count) => count.into_bound_py_any(py),
            Self::Text(text) => text.into_bound_py_any(py),
            Self::Numbers(numbers) => Ok(numbers.into_pyarray(py).into_any()),
            Self::Indices(indices) => Ok(indices.into_pyarray(py).into_any()),
            Self::Matrix(matrix) => Array2::from_shape_vec(matrix.shape().f(), matrix.data.into())
                .map(|array: Array2<f64>| array.into_pyarray(py).into_any())
                .map_err(|error| PyRuntimeError::new_err(error.to_string())),
            Self::Model(model) => PyModel(model).into_bound_py_any(py),
            Self::Setting(value) => Ok(object(py, &value)?.into_bound(py)),
            Self::List(items) => items.into_bound_py_any(py),
        }
    }
}
