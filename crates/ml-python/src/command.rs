//! The `ml` command, for the script that the wheel installs.

use std::ffi::OsString;
use std::panic::catch_unwind;

use pyo3::prelude::*;

/// What a Rust program exits with after a panic.
const PANICKED: u8 = 101;

/// Runs the command and gives its exit status.
#[pyfunction]
pub(crate) fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| catch_unwind(|| ml_cli::main(arguments)).unwrap_or(PANICKED))
}
