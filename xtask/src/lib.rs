//! Project tasks: cargo xtask bench.
