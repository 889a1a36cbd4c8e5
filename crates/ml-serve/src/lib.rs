//! A model's predictions over HTTP.
