//! What every kernel model predicts with: weighted sums of kernel values at shared support vectors.

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::{Convergence, Error, Features, OwnedFeatures, Result, check};
use ml_linalg::Kernel;
use serde::{Deserialize, Serialize};

use super::function::Function;
use super::points::{Packed, Points};

/// intercept + Σ coefficient × k(vector, x).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Machine {
    /// The index of each vector, with its coefficient.
    pub(super) terms: Vec<(usize, f64)>,
    pub(super) intercept: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SavedExpansion {
    function: Function,
    support_vectors: Points,
    /// The place of each among the training rows.
    support: Vec<usize>,
    machines: Vec<Machine>,
    convergence: Convergence,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedExpansion", into = "SavedExpansion")]
pub(super) struct Expansion {
    saved: SavedExpansion,
    /// The support vectors less the origin, plain and packed.
    shifted: Points,
    packed: Packed,
}

impl Expansion {
    /// Keeps those rows of `x` that the machines' terms point to.
    pub(super) fn new(
        function: Function,
        x: Features<'_>,
        mut machines: Vec<Machine>,
        convergence: Convergence,
    ) -> Result<Self> {
        let mut rows: Vec<usize> =
            machines.iter().flat_map(|m| &m.terms).map(|term| term.0).collect();
        rows.sort_unstable();
        rows.dedup();
        for (index, _) in machines.iter_mut().flat_map(|machine| &mut machine.terms) {
            *index = rows.partition_point(|row| row < index);
        }
        let (function, support_vectors) = (function.for_new_rows(), Points::gather(x, &rows));
        let saved =
            SavedExpansion { function, support_vectors, support: rows, machines, convergence };
        saved.try_into().map_err(|_| Error::overflow())
    }

    pub(super) fn function(&self) -> &Function {
        &self.saved.function
    }

    pub(super) fn convergence(&self) -> Convergence {
        self.saved.convergence
    }

    pub(super) fn machines(&self) -> &[Machine] {
        &self.saved.machines
    }

    /// The value of each machine, in a graph.
    pub(super) fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let intercepts = Vec::from_iter(self.machines().iter().map(|own| own.intercept));
        if self.n_vectors() == 0 {
            return x.each_row(intercepts);
        }
        self.function().export(x, &self.shifted).times(&self.dual_coefficients().transpose())
            + intercepts
    }

    fn n_vectors(&self) -> usize {
        self.saved.support.len()
    }

    pub(super) fn support_vectors(&self) -> OwnedFeatures {
        self.saved.support_vectors.to_features()
    }

    pub(super) fn support(&self) -> &[usize] {
        &self.saved.support
    }

    /// For kernel values of the rows as they are, without the shift to the origin.
    pub(super) fn intercepts(&self) -> Vec<f64> {
        let Function { kernel, origin, .. } = self.function();
        let moved = |&(vector, coefficient): &(usize, f64)| {
            let mut product = 0.0;
            self.shifted
                .view()
                .for_each_stored(vector, |column, cell| product += cell * origin[column]);
            coefficient * product
        };
        let intercept = |machine: &Machine| match kernel {
            Kernel::Linear => machine.intercept - machine.terms.iter().map(moved).sum::<f64>(),
            _ => machine.intercept,
        };
        self.machines().iter().map(intercept).collect()
    }

    pub(super) fn dual_coefficients(&self) -> DMatrix<f64> {
        let mut all = DMatrix::zeros(self.machines().len(), self.n_vectors());
        for (i, machine) in self.machines().iter().enumerate() {
            machine.terms.iter().for_each(|&(j, coefficient)| all[(i, j)] = coefficient);
        }
        all
    }

    /// Rows × `outputs`, each row being what `combine` makes of the values of all machines.
    pub(super) fn apply(
        &self,
        x: Features<'_>,
        outputs: usize,
        combine: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<DMatrix<f64>> {
        let (width, vectors) = (self.function().origin.len(), self.n_vectors());
        // Wide vectors are worth reading for more queries at once.
        let group_size = (width / 4).next_power_of_two().clamp(16, 64);
        x.check_width(width)?;
        x.check_finite()?;
        let result = matrix_by_blocks(x.nrows(), outputs, 128, |rows, out| {
            let mut tile = vec![0.0; rows.len().min(group_size) * vectors];
            let mut values = Vec::new();
            let queries = self.shifted.alike(x, rows).shifted(&self.function().origin);
            for (group, out) in out.chunks_mut(group_size * outputs).enumerate() {
                let rows = group * group_size..group * group_size + out.len() / outputs;
                let tile = &mut tile[..rows.len() * vectors];
                self.function().tile((&queries, rows), (&self.shifted, &self.packed), tile);
                for (i, out) in out.chunks_exact_mut(outputs).enumerate() {
                    values.clear();
                    values.extend(self.machines().iter().map(|m| m.value(&tile[i * vectors..])));
                    match check::no_overflow(&values) {
                        Ok(()) => combine(&values, out),
                        Err(_) => out.fill(f64::NAN),
                    }
                }
            }
        });
        check::no_overflow(result.as_slice()).map(|()| result)
    }
}

impl Machine {
    fn value(&self, kernel: &[f64]) -> f64 {
        let (groups, rest) = self.terms.as_chunks::<4>();
        let term = |&(vector, coefficient): &(usize, f64)| coefficient * kernel[vector];
        let add =
            |sums: [f64; 4], group: &[_; 4]| std::array::from_fn(|k| sums[k] + term(&group[k]));
        self.intercept + rest.iter().map(term).chain(groups.iter().fold([0.0; 4], add)).sum::<f64>()
    }
}

impl From<Expansion> for SavedExpansion {
    fn from(expansion: Expansion) -> Self {
        expansion.saved
    }
}

impl TryFrom<SavedExpansion> for Expansion {
    type Error = Error;
    fn try_from(saved: SavedExpansion) -> Result<Self> {
        let SavedExpansion { function, support_vectors, machines, .. } = &saved;
        let width = function.origin.len();
        check::saved(function.check().is_ok(), "the kernel's settings are out of range")?;
        let vectors = support_vectors.len();
        let whole = support_vectors.view().ncols() == width && saved.support.len() == vectors;
        check::saved(whole, "the support vectors have the wrong shape")?;
        // A fit shifts only columns that are full, so a small file cannot ask for much memory.
        let moved = function.origin.iter().filter(|&&value| value != 0.0).count();
        let are_full = moved.saturating_mul(vectors) <= support_vectors.cells().len();
        check::saved(are_full, "the origin does not suit the support vectors")?;
        let shifted = support_vectors.clone().shifted(&function.origin);
        let is_sound = |machine: &Machine| {
            let valid = |term: &(usize, f64)| term.0 < vectors && term.1.is_finite();
            machine.intercept.is_finite() && machine.terms.iter().all(valid)
        };
        check::saved(machines.iter().all(is_sound), "a dual coefficient is out of range")?;
        let finite = check::no_overflow(shifted.cells().iter().chain(&function.origin)).is_ok();
        check::saved(finite, "a support vector is not finite")?;
        Ok(Self { packed: Packed::all(&shifted), shifted, saved })
    }
}

/// An expansion of exactly one machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Expansion", into = "Expansion")]
pub(super) struct Single {
    pub(super) expansion: Expansion,
}

impl Single {
    pub(super) fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.expansion.apply(x, 1, |values, out| out.copy_from_slice(values))?.data.into())
    }
}

impl TryFrom<Expansion> for Single {
    type Error = Error;
    fn try_from(expansion: Expansion) -> Result<Self> {
        check::saved(expansion.machines().len() == 1, "there must be one machine")?;
        Ok(Self { expansion })
    }
}

impl From<Single> for Expansion {
    fn from(single: Single) -> Self {
        single.expansion
    }
}
