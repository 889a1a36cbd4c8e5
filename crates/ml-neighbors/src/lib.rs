//! Neighbour search and the models built on it.
