//! Products, decompositions and distance tiles on nalgebra matrices.
