//! How the cells of a row become bounded numbers and places in a table of embeddings.

use ml_core::statistics::{map_columns, quantile};
use ml_core::{Error, Features, Result, Samples, Target, check};
use serde::{Deserialize, Serialize};

/// A scaled number comes smoothly to this limit, so that no far cell swamps the others.
pub(crate) const REACH: f64 = 3.0;
/// The length of a category's embedding. Up to so many levels start as indicators.
pub(crate) const EMBEDDING: usize = 8;
/// Beyond this, the rarest levels share the embedding of the unknown ones.
const MOST_LEVELS: usize = 1000;
/// With fewer rows, a level of a long column would only be memorised.
const LEAST_ROWS_OF_A_LEVEL: f64 = 3.0;
/// With more columns of numbers, their embeddings would take most of the time and the weights.
const MOST_PERIODIC: usize = 128;

/// What becomes of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    Constant,
    /// A missing cell counts as the centre, and is marked by one more number if it is `flagged`.
    Number {
        center: f64,
        scale: f64,
        periodic: bool,
        flagged: bool,
    },
    /// The codes that have an embedding of their own, in order.
    Category(Vec<u32>),
}

/// Missing cells are a level of their own.
pub(crate) fn code(cell: f64) -> u32 {
    if cell.is_nan() { u32::MAX } else { cell as u32 }
}

impl Input {
    fn of_numbers(pairs: &mut [(f64, f64)]) -> Self {
        let flagged = pairs.iter().any(|pair| pair.0.is_nan());
        let [Some(low), Some(center), Some(high)] = [0.25, 0.5, 0.75].map(|q| quantile(pairs, q))
        else {
            return Self::Constant;
        };
        let values = || pairs.iter().map(|pair| pair.0);
        let (least, most) = (values().fold(center, f64::min), values().fold(center, f64::max));
        let periodic = values().any(|value| least < value && value < most);
        match [high - low, most / 2.0 - least / 2.0].into_iter().find(|&scale| scale > 0.0) {
            None if !flagged => Self::Constant,
            scale => {
                let scale = scale.unwrap_or(f64::MAX).min(f64::MAX);
                Self::Number { center, scale, periodic, flagged }
            }
        }
    }

    fn of_categories(pairs: &mut [(f64, f64)]) -> Self {
        pairs.sort_by_key(|pair| code(pair.0));
        let runs: Vec<_> = pairs.chunk_by(|a, b| code(a.0) == code(b.0)).collect();
        let weight = |run: &[(f64, f64)]| run.iter().map(|pair| pair.1).sum::<f64>();
        let is_kept = |run: &[(f64, f64)]| {
            runs.len() <= EMBEDDING || weight(run).max(run.len() as f64) >= LEAST_ROWS_OF_A_LEVEL
        };
        let kept = runs.iter().filter(|run| is_kept(run));
        let mut levels: Vec<_> = kept.map(|run| (code(run[0].0), weight(run))).collect();
        levels.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut codes: Vec<_> = levels.iter().take(MOST_LEVELS).map(|level| level.0).collect();
        codes.sort_unstable();
        if runs.len() < 2 || codes.is_empty() { Self::Constant } else { Self::Category(codes) }
    }
}

/// The embeddings of one category column: the unknown level's, and then each known level's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Table {
    pub levels: usize,
    pub width: usize,
}

/// The treatment of every column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Input>", into = "Vec<Input>")]
pub(crate) struct Inputs {
    pub columns: Vec<Input>,
    /// The numbers that a row becomes. The periodic ones come first.
    pub n_numbers: usize,
    pub n_periodic: usize,
    pub tables: Vec<Table>,
}

/// Rows as a network takes them, one after another.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    pub len: usize,
    pub numbers: Vec<f32>,
    /// The place of each category cell in its table.
    pub places: Vec<u32>,
}

impl Inputs {
    pub(crate) fn new<T: Target>(data: &Samples<'_, T>, periodic: bool) -> Result<Self> {
        let mut columns = map_columns(data.x(), data.weights(), |column, pairs| {
            match data.kinds().get(column).is_category() {
                true => Input::of_categories(pairs),
                false => Input::of_numbers(pairs),
            }
        });
        let marks = columns.iter_mut().filter_map(|column| match column {
            Input::Number { periodic, .. } if *periodic => Some(periodic),
            _ => None,
        });
        let marks: Vec<_> = marks.collect();
        if !periodic || marks.len() > MOST_PERIODIC {
            marks.into_iter().for_each(|mark| *mark = false);
        }
        columns.try_into().map_err(|_| Error::overflow())
    }

    pub(crate) fn n_features(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn encode(&self, x: Features<'_>, rows: std::ops::Range<usize>) -> Rows {
        let (len, mut cells) = (rows.len(), vec![0.0; self.columns.len()]);
        let mut numbers = vec![0.0; len * self.n_numbers];
        let mut places = Vec::with_capacity(len * self.tables.len());
        for (at, row) in rows.enumerate() {
            x.copy_rows(row..row + 1, &mut cells);
            let mut next = [self.n_periodic, 0].map(|start| at * self.n_numbers + start);
            let mut push = |periodic: bool, value: f64| {
                numbers[next[usize::from(periodic)]] = value as f32;
                next[usize::from(periodic)] += 1;
            };
            for (input, &cell) in self.columns.iter().zip(&cells) {
                match *input {
                    Input::Constant => {}
                    Input::Number { center, scale, periodic, flagged } => {
                        let z: f64 = if f64::is_nan(cell) { 0.0 } else { (cell - center) / scale };
                        let z = z.clamp(-1e9, 1e9);
                        push(periodic, z / (1.0 + (z / REACH).powi(2)).sqrt());
                        if flagged {
                            push(false, f64::from(cell.is_nan()));
                        }
                    }
                    Input::Category(ref codes) => {
                        let is_code = cell.is_nan() || f64::from(code(cell)) == cell;
                        let place = codes.binary_search(&code(cell)).ok().filter(|_| is_code);
                        places.push(place.map_or(0, |place| place as u32 + 1));
                    }
                }
            }
        }
        Rows { len, numbers, places }
    }

    /// Replaces `batch` by the `chosen` of `all` rows.
    pub(crate) fn gather(&self, all: &Rows, chosen: &[u32], batch: &mut Rows) {
        fn copy<T: Copy>(from: &[T], width: usize, chosen: &[u32], to: &mut Vec<T>) {
            to.clear();
            chosen.iter().for_each(|&row| to.extend(&from[row as usize * width..][..width]));
        }
        batch.len = chosen.len();
        copy(&all.numbers, self.n_numbers, chosen, &mut batch.numbers);
        copy(&all.places, self.tables.len(), chosen, &mut batch.places);
    }
}

impl TryFrom<Vec<Input>> for Inputs {
    type Error = Error;
    fn try_from(columns: Vec<Input>) -> Result<Self> {
        let (mut n_numbers, mut n_periodic, mut tables) = (0, 0, Vec::new());
        for column in &columns {
            match *column {
                Input::Constant => {}
                Input::Number { center, scale, periodic, flagged } => {
                    let is_sound = center.is_finite() && scale.is_finite() && scale > 0.0;
                    check::saved(is_sound, "a column's centre or scale is out of range")?;
                    n_numbers += 1 + usize::from(flagged);
                    n_periodic += usize::from(periodic);
                }
                Input::Category(ref codes) => {
                    let is_sound = !codes.is_empty() && codes.is_sorted_by(|a, b| a < b);
                    check::saved(is_sound, "category codes are out of order")?;
                    let width = if codes.len() == 2 { 1 } else { codes.len().min(EMBEDDING) };
                    tables.push(Table { levels: 1 + codes.len(), width });
                }
            }
        }
        Ok(Self { columns, n_numbers, n_periodic, tables })
    }
}

impl From<Inputs> for Vec<Input> {
    fn from(inputs: Inputs) -> Self {
        inputs.columns
    }
}
