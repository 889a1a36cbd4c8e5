//! Trees, forests and boosting.

use super::Workload;

pub(super) const WORKLOADS: &[Workload] = &[];
