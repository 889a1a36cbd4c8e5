//! Linear models.

use super::Workload;

pub(super) const WORKLOADS: &[Workload] = &[];
