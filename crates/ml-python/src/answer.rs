//! What a model tells Python.

use std::collections::BTreeMap;

use ml_core::nalgebra::DMatrix;
use ml_core::settings::Value;
use ml_core::{Convergence, OwnedFeatures, OwnedMatrix};
use ml_ensemble::OutOfBag;
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// A result that was computed off the GIL. Its vectors become numpy arrays without a copy.
pub(crate) struct Answer(Box<Conversion>);

type Conversion = dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send;

pub(crate) type Facts = BTreeMap<&'static str, Answer>;

impl Answer {
    /// Anything that PyO3 converts by itself, such as a tuple.
    pub(crate) fn of(value: impl for<'py> IntoPyObject<'py> + Send + 'static) -> Self {
        Self(Box::new(|py| value.into_py_any(py)))
    }

    pub(crate) fn nothing() -> Self {
        Self::of(None::<bool>)
    }

    pub(crate) fn array(cells: impl IntoIterator<Item: Element + 'static>) -> Self {
        let cells = Vec::from_iter(cells);
        Self(Box::new(|py| cells.into_pyarray(py).into_py_any(py)))
    }

    pub(crate) fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::of(items.into_iter().map(Into::into).collect::<Vec<Self>>())
    }
}

pub(crate) fn texts(texts: impl IntoIterator<Item: ToString>) -> Answer {
    Answer::of(Vec::from_iter(texts.into_iter().map(|text| text.to_string())))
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
    f64 => |number| Self::of(number);
    usize => |count| Self::of(count);
    String => |text| Self::of(text);
    &str => |text| Self::of(text.to_owned());
    Vec<f64> => |numbers| Self::array(numbers);
    &[f64] => |numbers| Self::array(numbers.to_vec());
    Vec<usize> => |indices| Self::array(indices.into_iter().map(|index| index as i64));
    &[usize] => |indices| indices.to_vec().into();
    DMatrix<f64> => |matrix| {
        let array = Array2::from_shape_vec(matrix.shape().f(), matrix.data.into());
        let array: Array2<f64> = array.expect("a matrix has a cell for each row and column");
        Self(Box::new(|py| array.into_pyarray(py).into_py_any(py)))
    };
    &DMatrix<f64> => |matrix| matrix.clone().into();
    // Sparse rows as SciPy takes them: values, columns and row starts.
    OwnedFeatures => |rows| match rows {
        OwnedFeatures::F64(OwnedMatrix::Sparse(rows)) => {
            let (starts, columns, values) = rows.disassemble();
            Self::list([Self::from(values), columns.into(), starts.into()])
        }
        OwnedFeatures::F64(OwnedMatrix::Dense(rows)) => rows.into(),
        rows => rows.to_dense().into(),
    };
    // Clusters, with −1 for noise.
    &[Option<usize>] => |labels| Self::array(labels.iter().map(|own| own.map_or(-1, |at| at as i64)));
    // As `n_iter_`, which counts a start that was already the solution as one iteration.
    Convergence => |end| end.iterations.max(1).into();
    &OutOfBag => |own| Self::list([Self::from(own.score()), own.rows().into(), own.predictions().into()]);
    &Value => |value| match *value {
        Value::None => Self::nothing(),
        Value::Flag(flag) => Self::of(flag),
        Value::Integer(integer) => Self::of(integer),
        Value::Number(number) => Self::of(number),
        _ => value.to_string().into(),
    };
}

impl<A: Into<Answer>, B: Into<Answer>> From<(A, B)> for Answer {
    fn from((first, second): (A, B)) -> Self {
        Self::list([first.into(), second.into()])
    }
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::nothing, Into::into)
    }
}

impl<'py> IntoPyObject<'py> for Answer {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0(py)?.into_bound(py))
    }
}
