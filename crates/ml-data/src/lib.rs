//! Tables, file readers and preprocessing steps.
