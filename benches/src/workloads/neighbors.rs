//! Neighbour search.

use super::Workload;

pub(super) const WORKLOADS: &[Workload] = &[];
