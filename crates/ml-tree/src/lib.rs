//! Decision trees: binning, split search, growth and prediction.
