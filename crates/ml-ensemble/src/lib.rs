//! Forests, boosting, and learners made of other learners.
