//! Models to ONNX, from other libraries, and over HTTP.

use std::path::PathBuf;

use ml_convert::{Importer, Onnx};
use ml_serve::Server;
use pyo3::prelude::*;

use crate::run::{Threads, run};
use crate::table_model::PyTableModel;

#[pyfunction]
pub(crate) fn export(py: Python<'_>, model: &PyTableModel, path: PathBuf) -> PyResult<()> {
    run(py, Threads::MIN, |_| Onnx::of(&model.0)?.save(path))
}

/// The model and the notes.
#[pyfunction]
pub(crate) fn import_model(
    py: Python<'_>,
    path: PathBuf,
    columns: Option<Vec<String>>,
    classes: Option<Vec<String>>,
    target: &str,
) -> PyResult<(PyTableModel, Vec<String>)> {
    let importer = columns.into_iter().fold(Importer::new().target(target), Importer::columns);
    let importer = classes.into_iter().fold(importer, Importer::classes);
    run(py, Threads::MIN, |_| importer.read(path).map(|own| (PyTableModel(own.model), own.notes)))
}

/// `tell` gets the URL, and then each message.
#[pyfunction]
pub(crate) fn serve(
    py: Python<'_>,
    path: PathBuf,
    address: (String, u16),
    hosts: Vec<String>,
    tell: Py<PyAny>,
    threads: Threads,
) -> PyResult<()> {
    // A message that cannot be shown is no reason to stop answering.
    let tell = |message: &str| drop(Python::try_attach(|py| tell.call1(py, (message,))));
    run(py, threads, |context| {
        let server = Server::bind(path, &address.0, address.1)?.allow_hosts(hosts);
        tell(&server.url());
        server.run(context, tell)
    })
}
