//! Where a step's output columns come from.

use std::ops::Range;

use crate::ColumnKinds;

/// What an output column is of its input, before any centring and scaling. The words name the result, as in
/// "rank of age".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Function {
    /// The cell itself, wherever it is not missing.
    Same,
    /// A function of the cell that never falls.
    Rising(&'static str),
    /// Whether the cell is the category with this code.
    Level(u32),
    /// Whether the cell is missing.
    Missing,
    /// A function that was drawn at random, and so means nothing by itself.
    Random,
    /// Anything else.
    Other(&'static str),
}

/// Where one output column of a step comes from: it is (`function` of `columns` − `center`) / `scale`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// It depends on no input column outside these, except that a term's weight depends on its whole text.
    pub columns: Range<usize>,
    /// If it is made of a few of those, which they are.
    pub few: Vec<usize>,
    /// What it is of them.
    pub function: Function,
    /// What is then subtracted.
    pub center: f64,
    /// What it is then divided by, which is above 0.
    pub scale: f64,
    /// What was done, in words and in order.
    pub treatments: Vec<&'static str>,
}

impl Source {
    /// The input `column` as it is.
    pub fn same(column: usize) -> Self {
        Self { treatments: Vec::new(), ..Self::of(column, Function::Same, "") }
    }

    /// A `function` of one input `column`.
    pub fn of(column: usize, function: Function, treatment: &'static str) -> Self {
        let (columns, treatments) = (column..column + 1, vec![treatment]);
        Self { columns, few: Vec::new(), function, center: 0.0, scale: 1.0, treatments }
    }

    /// A function of any of these input `columns`.
    pub fn mixed(columns: Range<usize>, treatment: &'static str) -> Self {
        Self { columns, ..Self::of(0, Function::Other("mix"), treatment) }
    }

    /// A function of just these `few` input columns.
    pub fn of_few(mut few: Vec<usize>, treatment: &'static str) -> Self {
        few.sort_unstable();
        few.dedup();
        let hull = few.first().zip(few.last()).map(|(&first, &last)| first..last + 1);
        Self { few, ..Self::mixed(hull.unwrap_or_default(), treatment) }
    }

    /// The input columns that it may depend on.
    pub fn inputs(&self) -> Vec<usize> {
        if self.few.is_empty() { self.columns.clone().collect() } else { self.few.clone() }
    }

    /// The sources of a step that applies a `function` to each column of quantities, and passes categories on.
    pub fn each_number(
        kinds: &ColumnKinds,
        function: Function,
        treatment: &'static str,
    ) -> Vec<Self> {
        let source = |column| match kinds.get(column).is_category() {
            true => Self::same(column),
            false => Self::of(column, function, treatment),
        };
        (0..kinds.len()).map(source).collect()
    }

    /// The same, less `center` and then divided by `scale`.
    #[must_use]
    pub fn scaled(self, center: f64, scale: f64) -> Self {
        Self { center: self.center + self.scale * center, scale: self.scale * scale, ..self }
    }

    /// This source in terms of what an earlier step took, given the sources of that step's `outputs`.
    #[must_use]
    pub fn through(self, outputs: &[Self]) -> Self {
        use Function::{Level, Missing, Other, Random, Rising, Same};
        let inputs = outputs.get(self.columns.clone()).unwrap_or_default();
        let [input] = inputs else {
            let named: Vec<_> = self.few.iter().filter_map(|&column| outputs.get(column)).collect();
            if !named.is_empty()
                && named.iter().all(|own| own.columns.len() == 1 || !own.few.is_empty())
            {
                let Self { columns, few, .. } =
                    Self::of_few(named.iter().flat_map(|own| own.inputs()).collect(), "");
                return Self { columns, few, ..self };
            }
            let ranges = inputs.iter().map(|input| input.columns.clone());
            let hull = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            return Self { columns: hull.unwrap_or_default(), few: Vec::new(), ..self };
        };
        let treatments = [&input.treatments[..], &self.treatments].concat();
        let function = match (input.function, self.function) {
            (_, Same) => {
                return Self { treatments, ..input.clone() }.scaled(self.center, self.scale);
            }
            (Random, _) | (_, Random) => Random,
            (Missing, _) | (_, Missing) => Missing,
            (Same, function) | (Rising(_), function @ Rising(_)) => function,
            (_, Rising(name) | Other(name)) => Other(name),
            (_, Level(_)) => Other("level"),
        };
        Self {
            columns: input.columns.clone(),
            few: input.few.clone(),
            function,
            treatments,
            ..self
        }
    }
}
