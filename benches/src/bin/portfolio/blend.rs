//! Blending any set of a table's recorded candidates in microseconds.
//!
//! The loss of the validation rows is taken as quadratic in the weights, around the blend of all candidates. That is
//! close to what `ml train` does, and exact for numbers. The loss of the test rows is not approximated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::scores::softmax;
use ml_linalg::{multiply, self_product};

use super::{Entry, Result};

/// The penalty on squared weights, in nats, which spreads them as training does.
const SPREADING: f64 = 10.0;

pub(super) type Roles = BTreeSet<String>;

/// Outputs with the rows one after another, for each candidate.
struct Part {
    truths: Vec<f32>,
    outputs: DMatrix<f64>,
    width: usize,
    has_classes: bool,
}

impl Part {
    /// The predictions of a blend, and the sum of their losses.
    fn blended(&self, weights: &DVector<f64>) -> (Vec<f64>, f64) {
        let (mut sums, mut loss) = (vec![0.0; self.outputs.nrows()], 0.0);
        for (own, &weight) in
            self.outputs.as_slice().chunks(sums.len()).zip(weights).filter(|own| *own.1 > 0.0)
        {
            ml_linalg::add_scaled(&mut sums, weight, own);
        }
        for (sums, truths) in sums.chunks_mut(self.width).zip(self.truths.chunks(self.width)) {
            if self.has_classes {
                softmax(sums);
            }
            let of_cell = |(&own, &truth): (&f64, &f32)| match self.has_classes {
                true if truth > 0.0 => -own.ln(),
                true => 0.0,
                false => (own - f64::from(truth)).powi(2),
            };
            loss += sums.iter().zip(truths).map(of_cell).sum::<f64>();
        }
        (sums, loss)
    }

    /// The loss, its gradient and its Hessian at these `weights`, for the given `members` alone.
    fn expansion(
        &self,
        weights: &DVector<f64>,
        members: std::ops::Range<usize>,
    ) -> (f64, DVector<f64>, DMatrix<f64>) {
        let (mut outputs, (sums, loss)) =
            (self.outputs.columns_range(members).into_owned(), self.blended(weights));
        let errors =
            DMatrix::from_fn(1, sums.len(), |_, cell| sums[cell] - f64::from(self.truths[cell]));
        let gradient = multiply(&errors, &outputs).row(0).transpose();
        if !self.has_classes {
            return (loss, 2.0 * gradient, 2.0 * self_product(&outputs));
        }
        for (scores, shares) in
            outputs.as_mut_slice().chunks_mut(self.width).zip(sums.chunks(self.width).cycle())
        {
            let mean = ml_linalg::dot(scores, shares);
            scores
                .iter_mut()
                .zip(shares)
                .for_each(|(score, share)| *score = (*score - mean) * share.sqrt());
        }
        (loss, gradient, self_product(&outputs))
    }
}

pub(super) struct Evidence {
    pub name: String,
    /// Each candidate's role, its seconds, and whether normal effort has it.
    pub members: Vec<(String, f64, bool)>,
    validation: Part,
    test: Part,
    /// The weights around which the loss is expanded, and that expansion.
    center: DVector<f64>,
    expansion: (f64, DVector<f64>, DMatrix<f64>),
}

/// The evidence of each table in the folder of `records`.
pub(super) fn load(records: &Path) -> Result<Vec<Evidence>> {
    let mut tables: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for file in std::fs::read_dir(records)? {
        let entry: Entry = serde_json::from_slice(&std::fs::read(file?.path())?)?;
        tables.entry(entry.table.clone()).or_default().push(entry);
    }
    Ok(tables.into_values().map(Evidence::new).collect())
}

impl Evidence {
    fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.role.cmp(&b.role));
        let (&Entry { width, has_classes, .. }, count) = (&entries[0], entries.len());
        let part = |truth: usize, outputs: &[usize]| {
            let rows = entries[0].outputs[truth].len() / width;
            let (truths, place) =
                (&entries[0].truths[truth], |cell: usize| cell % width * rows + cell / width);
            // Two classes have one column, for the second.
            let truth = |cell: usize| match truths.len() < rows * width {
                true => f32::from(truths[cell / 2] == (cell % 2) as f32),
                false => truths[place(cell)],
            };
            let output = |cell, member: usize| {
                let own = f64::from(
                    entries[member % count].outputs[outputs[member / count]][place(cell)],
                );
                if has_classes { (own + 2e-4 / width as f64).ln() } else { own }
            };
            let outputs = DMatrix::from_fn(rows * width, outputs.len() * count, output);
            Part { truths: (0..rows * width).map(truth).collect(), outputs, width, has_classes }
        };
        let (mut validation, mut test) = (part(0, &[0]), part(1, &[1, 2]));
        for member in (0..count).filter(|_| has_classes) {
            let mut weights = DVector::zeros(count);
            weights[member] = 1.0;
            for _ in 0..3 {
                let (_, slope, curvature) = validation.expansion(&weights, member..member + 1);
                let step = (slope[0] + 10.0 * (weights[member] - 1.0)) / (curvature[0] + 10.0);
                weights[member] -= step.clamp(-0.3, 0.3);
            }
            validation.outputs.column_mut(member).scale_mut(weights[member]);
            [member, count + member]
                .into_iter()
                .for_each(|own| test.outputs.column_mut(own).scale_mut(weights[member]));
        }
        let members =
            entries.iter().map(|own| (own.role.clone(), own.seconds, own.is_normal)).collect();
        let center = DVector::from_element(count, 1.0 / count as f64);
        let (name, expansion) = (entries[0].table.clone(), validation.expansion(&center, 0..count));
        let mut evidence = Self { name, members, validation, test, center, expansion };
        for _ in 0..3 {
            evidence.center = evidence.weights(&Vec::from_iter(0..count));
            evidence.expansion = evidence.validation.expansion(&evidence.center, 0..count);
        }
        evidence
    }

    fn indices(&self, roles: &Roles) -> Vec<usize> {
        let is_in =
            |role: &String| roles.contains(role) || roles.contains(&format!("{role}/folds"));
        (0..self.members.len()).filter(|&member| is_in(&self.members[member].0)).collect()
    }

    /// Moves weight from the worst of the `members` to the best, until nothing is gained.
    fn weights(&self, members: &[usize]) -> DVector<f64> {
        let (loss, gradient, hessian) = &self.expansion;
        let nat = if self.test.has_classes {
            1.0
        } else {
            2.0 * loss / self.validation.truths.len() as f64
        };
        let mut weights = DVector::zeros(self.center.len());
        members.iter().for_each(|&member| weights[member] = 1.0 / members.len() as f64);
        let hessian = hessian
            + DMatrix::from_diagonal_element(weights.len(), weights.len(), 2.0 * SPREADING * nat);
        let mut slopes =
            gradient + &hessian * (&weights - &self.center) + 2.0 * SPREADING * nat * &self.center;
        for _ in 0..10 * members.len() {
            let by_slope = |a: &&usize, b: &&usize| slopes[**a].total_cmp(&slopes[**b]);
            let giver = members.iter().filter(|&&own| weights[own] > 0.0).max_by(by_slope);
            let Some((&from, &to)) =
                giver.zip(members.iter().min_by(by_slope)).filter(|own| own.0 != own.1)
            else {
                break;
            };
            let curvature = hessian[(from, from)] + hessian[(to, to)] - 2.0 * hessian[(from, to)];
            let step = ((slopes[from] - slopes[to]) / curvature).min(weights[from]);
            (weights[from], weights[to]) = (weights[from] - step, weights[to] + step);
            slopes += (hessian.column(to) - hessian.column(from)) * step;
        }
        weights
    }

    /// The logarithm of the log loss or the RMSE, but for a constant.
    fn logarithm(&self, loss: f64) -> f64 {
        loss.ln() / if self.test.has_classes { 1.0 } else { 2.0 }
    }

    /// That logarithm for the validation rows under the blend of these `roles`.
    pub(super) fn validation_loss(&self, roles: &Roles) -> f64 {
        let (step, (loss, gradient, hessian)) =
            (self.weights(&self.indices(roles)) - &self.center, &self.expansion);
        self.logarithm(loss + gradient.dot(&step) + 0.5 * step.dot(&(hessian * &step)))
    }

    /// The same for the test rows.
    pub(super) fn test_loss(&self, roles: &Roles) -> f64 {
        let (weights, count) = (self.weights(&self.indices(roles)), self.members.len());
        let is_used = |at: usize| {
            roles.contains(&format!("{}/folds", self.members[at % count].0)) == (at >= count)
        };
        let weights =
            DVector::from_fn(2 * count, |at, _| f64::from(is_used(at)) * weights[at % count]);
        self.logarithm(self.test.blended(&weights).1)
    }

    pub(super) fn seconds(&self, roles: &Roles) -> f64 {
        self.indices(roles).into_iter().map(|member| self.members[member].1).sum()
    }
}
