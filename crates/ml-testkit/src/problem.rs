//! Seeded learning problems that have a target of every kind.

use std::fmt;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, ClassSets, Classes, ColumnKind, ColumnKinds, Features, NoTarget, Numbers,
    PartialClasses, Result, Samples, Target, Vectors, random,
};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

/// Cells are multiples of this, so that `f32` holds them and adding a timestamp to them is exact.
const GRID: f64 = 1.0 / 65_536.0;
const CATEGORY_LEVELS: u32 = 4;

/// Features with learnable, noisy targets. The fields are public, so that a test can vary them.
#[derive(Clone, PartialEq)]
pub struct Problem {
    /// Training rows of about unit scale. Outside the first column, a fifth of the cells are zero.
    pub x: DMatrix<f64>,
    /// Further rows like those of `x`.
    pub queries: DMatrix<f64>,
    /// A number between 1 and 19 for each row.
    pub numbers: Vec<f64>,
    /// A class for each row. The classes overlap and are about equally common.
    pub classes: Vec<usize>,
    /// The length of the class list.
    pub n_classes: usize,
    /// The weight of each row, if any.
    pub weights: Option<Vec<f64>>,
    /// The group of each row, if any.
    pub groups: Option<Vec<usize>>,
    /// What each column holds.
    pub kinds: ColumnKinds,
    /// Whether each row has its class in the semi-supervised target.
    pub labelled: Vec<bool>,
    /// The seed that the problem came from.
    pub seed: u64,
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, columns) = self.x.shape();
        write!(f, "Problem::new({}, {rows}, {columns}, {})", self.seed, self.n_classes)
    }
}

impl Problem {
    /// The problem of this seed and size.
    pub fn new(seed: u64, rows: usize, columns: usize, n_classes: usize) -> Self {
        let mut generator = random::stream(seed, 0);
        let mut normal = move || generator.sample::<f64, _>(StandardNormal);
        let on_grid = |value: f64| (value / GRID).round() * GRID;
        let centers = DMatrix::from_fn(n_classes, columns, |_, _| normal());
        let slopes: Vec<f64> = (0..columns).map(|_| normal() / (columns as f64).sqrt()).collect();
        let mut draw = |rows| {
            DMatrix::from_fn(rows, columns, |row, column| {
                let zero = column > 0 && normal() > 0.84;
                if zero { 0.0 } else { on_grid(centers[(row % n_classes, column)] + normal()) }
            })
        };
        let (x, queries) = (draw(rows), draw(37));
        let mut number = |row: usize| {
            let signal: f64 = x.row(row).iter().zip(&slopes).map(|(x, slope)| x * slope).sum();
            on_grid((10.0 + 1.5 * signal + x[(row, 0)].sin() + 0.5 * normal()).clamp(1.0, 19.0))
        };
        Self {
            numbers: (0..rows).map(&mut number).collect(),
            classes: (0..rows).map(|row| row % n_classes).collect(),
            labelled: (0..rows).map(|row| row / n_classes % 3 != 2).collect(),
            kinds: ColumnKinds::numbers(columns),
            weights: None,
            groups: None,
            x,
            queries,
            n_classes,
            seed,
        }
    }

    /// Problems of 40 to 120 rows, 2 to 6 columns and 2 to 4 classes.
    pub fn strategy() -> impl Strategy<Value = Self> {
        (any::<u32>().no_shrink(), 40..=120_usize, 2..=6_usize, 2..=4_usize).prop_map(
            |(seed, rows, columns, classes)| Self::new(seed.into(), rows, columns, classes),
        )
    }

    /// The problem with its numbers as the target.
    pub fn regression(&self) -> Samples<'_, Numbers> {
        self.samples((&self.x).into()).expect("the problem's fields must agree")
    }

    /// The problem with its classes as the target.
    pub fn classification(&self) -> Samples<'_, Classes> {
        self.samples((&self.x).into()).expect("the problem's fields must agree")
    }

    /// The problem with any kind of target, and with `x`, some form of its features.
    pub fn samples<'a, T: ProblemTarget>(&self, x: Features<'a>) -> Result<Samples<'a, T>> {
        let mut samples = Samples::new(x, T::of(self)?)?.with_kinds(self.kinds.clone())?;
        if let Some(groups) = &self.groups {
            samples = samples.with_groups(groups.clone())?;
        }
        match &self.weights {
            Some(weights) => samples.with_weights(weights.clone()),
            None => Ok(samples),
        }
    }

    /// The given training rows, which may repeat.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        Self {
            x: self.x.select_rows(rows),
            numbers: pick(&self.numbers, rows),
            classes: pick(&self.classes, rows),
            labelled: pick(&self.labelled, rows),
            weights: self.weights.as_ref().map(|weights| pick(weights, rows)),
            groups: self.groups.as_ref().map(|groups| pick(groups, rows)),
            ..self.clone()
        }
    }

    /// The problem with these row weights.
    #[must_use]
    pub fn weighted(&self, weights: Vec<f64>) -> Self {
        Self { weights: Some(weights), ..self.clone() }
    }

    /// The unweighted problem in which each row stands as often as its whole weight says.
    #[must_use]
    pub fn as_copies(&self) -> Self {
        let copies =
            |row| self.weights.as_ref().map_or(1, |weights: &Vec<f64>| weights[row] as usize);
        let rows = (0..self.x.nrows()).flat_map(|row| std::iter::repeat_n(row, copies(row)));
        Self { weights: None, ..self.select(&rows.collect::<Vec<_>>()) }
    }

    /// Replaces each cell of the number columns, in `x` and `queries`, by `map(column, cell)`.
    #[must_use]
    pub fn map_numbers(&self, map: impl Fn(usize, f64) -> f64) -> Self {
        let cell = |_, column, value| match self.kinds.get(column) {
            ColumnKind::Number => map(column, value),
            _ => value,
        };
        Self {
            x: self.x.map_with_location(cell),
            queries: self.queries.map_with_location(cell),
            ..self.clone()
        }
    }

    /// Turns the last column into categories.
    #[must_use]
    pub fn with_category(mut self) -> Self {
        let last = self.x.ncols() - 1;
        for x in [&mut self.x, &mut self.queries] {
            let code = |cell: f64| cell.floor().rem_euclid(CATEGORY_LEVELS.into()).abs();
            x.column_mut(last).apply(|cell| *cell = code(*cell));
        }
        let category = ColumnKind::Category { levels: CATEGORY_LEVELS };
        self.kinds = self.kinds.iter().take(last).chain([category]).collect();
        self
    }

    /// Makes about one cell in thirteen missing.
    #[must_use]
    pub fn with_missing(mut self) -> Self {
        let mut generator = random::stream(self.seed, 1);
        for cell in self.x.iter_mut().chain(self.queries.iter_mut()) {
            if generator.random_ratio(1, 13) {
                *cell = f64::NAN;
            }
        }
        self
    }

    /// Uses categories and missing cells where `abilities` allow, in half of the problems.
    pub(crate) fn using(self, abilities: &Abilities) -> Self {
        let odd = self.seed % 2 == 1;
        let problem = if odd && abilities.categories { self.with_category() } else { self };
        if odd && abilities.missing_values { problem.with_missing() } else { problem }
    }
}

/// A target that a [`Problem`] can supply.
pub trait ProblemTarget: Target {
    /// The problem's target of this kind.
    fn of(problem: &Problem) -> Result<Self>;
}

impl ProblemTarget for Numbers {
    fn of(problem: &Problem) -> Result<Self> {
        Self::new(problem.numbers.clone())
    }
}

impl ProblemTarget for Vectors {
    fn of(problem: &Problem) -> Result<Self> {
        let output = |row: usize, output| match output {
            0 => problem.numbers[row],
            _ => problem.classes[row] as f64 + problem.numbers[row] / 4.0,
        };
        Self::new(DMatrix::from_fn(problem.numbers.len(), 2, output))
    }
}

impl ProblemTarget for Classes {
    fn of(problem: &Problem) -> Result<Self> {
        Self::new(problem.classes.clone(), problem.n_classes)
    }
}

impl ProblemTarget for ClassSets {
    fn of(problem: &Problem) -> Result<Self> {
        let has = |row: usize, class| match class {
            0 => problem.classes[row] == 0,
            1 => problem.classes[row] == 1,
            _ => problem.numbers[row] > 10.0,
        };
        Self::new(DMatrix::from_fn(problem.classes.len(), 3, has))
    }
}

impl ProblemTarget for PartialClasses {
    fn of(problem: &Problem) -> Result<Self> {
        let rows = problem.classes.iter().zip(&problem.labelled);
        Self::new(rows.map(|(&class, known)| known.then_some(class)).collect(), problem.n_classes)
    }
}

impl ProblemTarget for NoTarget {
    fn of(_problem: &Problem) -> Result<Self> {
        Ok(Self)
    }
}
