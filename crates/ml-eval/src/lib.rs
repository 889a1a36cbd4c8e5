//! Metrics, cross-validation and parameter search.
