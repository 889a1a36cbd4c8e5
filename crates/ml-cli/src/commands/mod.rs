//! One module for each command: its arguments, its call into the workflow, and its output.

pub(crate) mod ab;
pub(crate) mod describe;
pub(crate) mod drift;
pub(crate) mod evaluate;
pub(crate) mod explain;
pub(crate) mod explore;
pub(crate) mod export;
pub(crate) mod forecast;
pub(crate) mod import;
pub(crate) mod inspect;
pub(crate) mod models;
pub(crate) mod predict;
#[cfg(feature = "serve")]
pub(crate) mod serve;
pub(crate) mod train;
