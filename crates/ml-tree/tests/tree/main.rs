//! Single trees against the conformance suite, naive versions and reference values.

mod conformance;
mod export;
mod hard_cases;
mod properties;
mod reference;
mod sums;
