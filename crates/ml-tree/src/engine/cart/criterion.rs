//! Measures of impurity, each as sums over rows, so that one split search serves them all.

use ml_core::simd::each;
use pulp::Simd;

use super::vector::Vector;

/// A training row within a node.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Row {
    pub index: u32,
    pub count: f32,
    pub weight: f64,
    /// Whatever the criterion wants at hand.
    pub target: f64,
}

/// Every list of sums starts with these two.
pub(super) const COUNT: usize = 0;
pub(super) const WEIGHT: usize = 1;
/// The most orders in which a node's categories are tried.
const MOST_DIRECTIONS: usize = 8;

/// What a criterion knows about all the rows of a node.
#[derive(Debug, Default)]
pub(super) struct Summary {
    pub total: Vec<f64>,
    /// The prediction.
    pub value: Vec<f64>,
    /// Unless it is empty, the classes that the sums and the prediction are of. Any other has no row here.
    pub classes: Vec<u32>,
    /// The impurity times the weight.
    pub risk: f64,
    /// The classes or outputs by whose means categories are ordered.
    pub directions: Vec<usize>,
    /// For the criterion's own use.
    pub notes: Vec<f64>,
}

impl Summary {
    pub(super) fn add_up(&mut self, criterion: &impl Criterion, rows: &[Row], width: usize) {
        let mut total = std::mem::take(&mut self.total);
        total.clear();
        total.resize(width, 0.0);
        rows.iter().for_each(|row| criterion.add(self, &mut total, row));
        self.total = total;
    }

    /// Chooses the directions with the most `spread`, given for each class or output.
    pub(super) fn direct(directions: &mut Vec<usize>, spread: &[f64]) {
        directions.clear();
        directions.extend((0..spread.len()).filter(|&direction| spread[direction] > 0.0));
        if directions.len() > MOST_DIRECTIONS {
            directions.sort_by(|&a, &b| spread[b].total_cmp(&spread[a]));
            directions.truncate(MOST_DIRECTIONS);
        }
    }
}

pub(super) trait Criterion: Sync {
    /// Whether there are always three sums, which then stay in registers.
    const NARROW: bool = false;

    /// The first content of [`Row::target`].
    fn target(&self, _row: usize) -> f64 {
        0.0
    }

    fn summarise(&self, rows: &mut [Row], node: &mut Summary);

    /// Gives `add` each term that a row brings to the sums after the count and weight, with its place among those.
    fn target_terms(&self, node: &Summary, row: &Row, add: impl FnMut(usize, f64));

    /// The fall in risk if the rows that sum to `left` are split from the others, for `N` splits side by side.
    fn gains<S: Simd, const N: usize>(
        &self,
        simd: S,
        node: &Summary,
        left: &[[f64; N]],
    ) -> [f64; N];

    /// Whether many gains cost as little as one.
    fn vectorises(&self) -> bool;

    /// The number by whose mean categories are ordered.
    fn along(&self, node: &Summary, direction: usize, row: &Row) -> f64;

    #[inline(always)]
    fn terms(&self, node: &Summary, row: &Row, mut add: impl FnMut(usize, f64)) {
        add(COUNT, row.count.into());
        add(WEIGHT, row.weight);
        self.target_terms(
            node,
            row,
            #[inline(always)]
            |at, term| add(2 + at, term),
        );
    }

    #[inline(always)]
    fn add(&self, node: &Summary, sums: &mut [f64], row: &Row) {
        self.terms(node, row, |at, term| sums[at] += term);
    }
}

/// The mean of `value` over the rows, exact if all are equal, and the squared error around it.
#[inline]
fn mean_and_risk(rows: &[Row], value: impl Fn(&Row) -> f64) -> (f64, f64) {
    let origin = value(&rows[0]);
    let (mut weight, mut sum) = (0.0, 0.0);
    for row in rows {
        weight += row.weight;
        sum += row.weight * (value(row) - origin);
    }
    let mean = origin + sum / weight;
    (mean, rows.iter().map(|row| row.weight * (value(row) - mean).powi(2)).sum())
}

/// Squared error of one number. For two classes as 0 and 1, twice that is the Gini impurity.
pub(super) struct Variance {
    pub targets: Vec<f64>,
    pub two_classes: bool,
}

impl Criterion for Variance {
    const NARROW: bool = true;

    fn target(&self, row: usize) -> f64 {
        self.targets[row]
    }

    fn summarise(&self, rows: &mut [Row], node: &mut Summary) {
        let origin = rows[0].target;
        let mut sums = [0.0; 3];
        for row in rows.iter() {
            sums[COUNT] += f64::from(row.count);
            sums[WEIGHT] += row.weight;
            sums[2] += row.weight * (row.target - origin);
        }
        let shift = sums[2] / sums[WEIGHT];
        let (mean, mut residual, mut risk) = (origin + shift, 0.0, 0.0);
        for row in rows.iter() {
            let weighted = row.weight * (row.target - mean);
            residual += weighted;
            risk += weighted * (row.target - mean);
        }
        let factor = if self.two_classes { 2.0 } else { 1.0 };
        node.risk = factor * risk;
        node.total.clear();
        node.total.extend([sums[COUNT], sums[WEIGHT], residual]);
        node.notes.clear();
        node.notes.extend([mean, residual / sums[WEIGHT], factor * sums[WEIGHT]]);
        node.directions.resize(1, 0);
        node.value.clear();
        if self.two_classes {
            let share = (origin * sums[WEIGHT] + sums[2]) / sums[WEIGHT];
            node.value.extend([1.0 - share, share].map(|share| share.clamp(0.0, 1.0)));
        } else {
            node.value.push(mean);
        }
    }

    #[inline(always)]
    fn target_terms(&self, node: &Summary, row: &Row, mut add: impl FnMut(usize, f64)) {
        add(0, row.weight * (row.target - node.notes[0]));
    }

    #[inline(always)]
    fn gains<S: Simd, const N: usize>(
        &self,
        simd: S,
        node: &Summary,
        left: &[[f64; N]],
    ) -> [f64; N] {
        // The mean was rounded, which matters if the targets are far from zero.
        let (rounding, scale, total) = (node.notes[1], node.notes[2], node.total[WEIGHT]);
        let weight = Vector(simd, left[WEIGHT]);
        let excess = Vector(simd, left[2]) - weight * rounding;
        (excess * excess / (weight * (Vector::all(simd, total) - weight)) * scale).1
    }

    fn vectorises(&self) -> bool {
        true
    }

    fn along(&self, node: &Summary, _: usize, row: &Row) -> f64 {
        row.target - node.notes[0]
    }
}

/// `part · log₂(whole / part)`: what a class of weight `part` adds to the entropy times the weight.
#[inline]
fn information(part: f64, whole: f64) -> f64 {
    if part > 0.0 { part * (whole / part).log2() } else { 0.0 }
}

/// Gini impurity or entropy of any number of classes.
///
/// A node numbers its own classes, in their order, so that those which it lacks cost nothing. The bits of a row's
/// target hold its class above that number.
pub(super) struct ClassMix<'a> {
    pub classes: &'a [usize],
    pub n_classes: usize,
    pub entropy: bool,
}

impl ClassMix<'_> {
    /// Lists and adds up the classes of the `rows`. The notes have a place for each class, and are zero between nodes.
    fn renumber(&self, rows: &mut [Row], Summary { total, classes, notes, .. }: &mut Summary) {
        let class_of = |row: &Row| (row.target.to_bits() >> 32) as usize;
        notes.resize(self.n_classes, 0.0);
        classes.resize(rows.len().min(self.n_classes) + 1, 0);
        let (mut sums, mut n_present) = ([0.0; 2], 0);
        for row in rows.iter() {
            classes[n_present] = class_of(row) as u32;
            // Weights are above 0, so this is the first row of its class.
            n_present += usize::from(notes[class_of(row)] == 0.0);
            notes[class_of(row)] += row.weight;
            sums[COUNT] += f64::from(row.count);
            sums[WEIGHT] += row.weight;
        }
        classes.truncate(n_present);
        classes.sort_unstable();
        total.clear();
        total.extend(sums);
        for (number, &class) in (0..).zip(&*classes) {
            let target = f64::from_bits(u64::from(class) << 32 | number);
            total.push(std::mem::replace(&mut notes[class as usize], target));
        }
        rows.iter_mut().for_each(|row| row.target = notes[class_of(row)]);
        classes.iter().for_each(|&class| notes[class as usize] = 0.0);
    }
}

impl Criterion for ClassMix<'_> {
    fn target(&self, row: usize) -> f64 {
        f64::from_bits((self.classes[row] as u64) << 32)
    }

    fn summarise(&self, rows: &mut [Row], node: &mut Summary) {
        self.renumber(rows, node);
        let (weight, parts) = (node.total[WEIGHT], &node.total[2..]);
        node.value.clear();
        node.value.extend(parts.iter().map(|part| (part / weight).min(1.0)));
        let risk = |&part: &f64| match self.entropy {
            true => information(part, weight),
            false => part * (weight - part) / weight,
        };
        node.risk = parts.iter().map(risk).sum();
        Summary::direct(&mut node.directions, parts);
        if node.directions.len() == 2 {
            // One order is the reverse of the other.
            node.directions.pop();
        }
    }

    #[inline(always)]
    fn target_terms(&self, _: &Summary, row: &Row, mut add: impl FnMut(usize, f64)) {
        add(row.target.to_bits() as u32 as usize, row.weight);
    }

    #[inline(always)]
    fn gains<S: Simd, const N: usize>(
        &self,
        simd: S,
        node: &Summary,
        left: &[[f64; N]],
    ) -> [f64; N] {
        let (weight, total) = (left[WEIGHT], node.total[WEIGHT]);
        if self.entropy {
            return each(|i| {
                let risk = |(part, all): (&[f64; N], &f64)| {
                    information(part[i], weight[i]) + information(all - part[i], total - weight[i])
                };
                node.risk - left[2..].iter().zip(&node.total[2..]).map(risk).sum::<f64>()
            });
        }
        let (weight, mut squares) = (Vector(simd, weight), Vector::all(simd, 0.0));
        for (&part, &share) in left[2..].iter().zip(&node.value) {
            let excess = Vector(simd, part) - weight * share;
            squares = squares + excess * excess;
        }
        (squares / (weight * (Vector::all(simd, total) - weight)) * total).1
    }

    fn vectorises(&self) -> bool {
        !self.entropy
    }

    fn along(&self, _: &Summary, class: usize, row: &Row) -> f64 {
        f64::from(row.target.to_bits() as u32 as usize == class)
    }
}

/// The mean over several outputs of the squared error, or of the entropy of zeros and ones.
pub(super) struct Outputs {
    /// Row after row.
    pub targets: Vec<f64>,
    pub n_outputs: usize,
    pub entropy: bool,
}

impl Outputs {
    #[inline]
    pub(super) fn of(&self, row: &Row) -> &[f64] {
        &self.targets[row.index as usize * self.n_outputs..][..self.n_outputs]
    }
}

fn binary_information(ones: f64, weight: f64) -> f64 {
    information(ones, weight) + information(weight - ones, weight)
}

impl Criterion for Outputs {
    fn summarise(&self, rows: &mut [Row], node: &mut Summary) {
        node.value.clear();
        node.notes.clear();
        for output in 0..self.n_outputs {
            let (mean, risk) = mean_and_risk(rows, |row| self.of(row)[output]);
            node.value.push(mean);
            node.notes.push(risk);
        }
        node.add_up(self, rows, 2 + self.n_outputs);
        Summary::direct(&mut node.directions, &node.notes);
        let weight = node.total[WEIGHT];
        let risk: f64 = match self.entropy {
            true => node.value.iter().map(|mean| binary_information(mean * weight, weight)).sum(),
            false => node.notes.iter().sum(),
        };
        node.risk = risk / self.n_outputs as f64;
    }

    #[inline(always)]
    fn target_terms(&self, node: &Summary, row: &Row, mut add: impl FnMut(usize, f64)) {
        for (output, (target, mean)) in self.of(row).iter().zip(&node.value).enumerate() {
            add(output, row.weight * (target - mean));
        }
    }

    #[inline(always)]
    fn gains<S: Simd, const N: usize>(
        &self,
        simd: S,
        node: &Summary,
        left: &[[f64; N]],
    ) -> [f64; N] {
        let (weight, total, n_outputs) = (left[WEIGHT], node.total[WEIGHT], self.n_outputs as f64);
        let sums = || left[2..].iter().zip(&node.total[2..]);
        if self.entropy {
            return each(|i| {
                let (weight, right_weight) = (weight[i], total - weight[i]);
                let risk = |((sum, all), mean): ((&[f64; N], &f64), &f64)| {
                    binary_information(sum[i] + mean * weight, weight)
                        + binary_information(all - sum[i] + mean * right_weight, right_weight)
                };
                node.risk - sums().zip(&node.value).map(risk).sum::<f64>() / n_outputs
            });
        }
        let (weight, mut squares) = (Vector(simd, weight), Vector::all(simd, 0.0));
        let share = weight / total;
        for (&sum, &all) in sums() {
            let excess = Vector(simd, sum) - share * all;
            squares = squares + excess * excess;
        }
        (squares / (share * (Vector::all(simd, total) - weight) * n_outputs)).1
    }

    fn vectorises(&self) -> bool {
        !self.entropy
    }

    fn along(&self, node: &Summary, output: usize, row: &Row) -> f64 {
        self.of(row)[output] - node.value[output]
    }
}
