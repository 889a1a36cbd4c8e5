//! Property-test strategies and the conformance suite for ml-rs learners.
