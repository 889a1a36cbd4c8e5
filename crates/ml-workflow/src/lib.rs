//! From a raw table to a tuned, saved model.
