//! Benchmarks of ml-rs against its peers.
