//! One 0/1 column for each level of each category column.

use std::ops::Range;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::sparse::{SparseRows, sparse_by_blocks};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Dense, Error, Features, Float, Function, Matrix,
    Model, OwnedFeatures, Result, Samples, ScaleInvariance, Source, Step, Target, Transformer,
    check, rowwise, with_matrix,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ScalerModel;
use super::columnwise::{self, CELLS_PER_TASK, value_weights, with_zeros};

const MOST_COLUMNS: usize = 100_000;

ml_core::choice! {
    /// Which columns leave out their first level, which then is the row of zeros.
    pub enum DropLevel {
        /// None do.
        Never = "none",
        /// Those with exactly two levels.
        IfBinary = "if_binary",
        /// All do, as an unpenalised linear model needs.
        First = "first",
    }
}

ml_core::settings! {
    /// Replaces each [category column](ml_core::Dataset::categories), in place, by indicators of the
    /// levels that it has at training. Columns of numbers pass unchanged.
    ///
    /// If the column has missing cells at training, they get an indicator too. A level that was not seen
    /// counts as rare, if levels were pooled, and else as missing. Where a level is left out, a cell without an
    /// indicator gets the mean of each, so that it is not taken for that level. It may add up to 100,000 columns.
    ///
    /// ```
    /// use ml_data::{OneHotEncoder, prelude::*};
    ///
    /// let x = dmatrix![0.5, 2.0; 1.5, 0.0];
    /// let data = Dataset::unsupervised(&x)?.categories(&[1])?;
    /// let encoder = OneHotEncoder::new().learn(&data, &Context::new())?;
    /// assert_eq!(encoder.transform(&x)?.to_dense(), dmatrix![0.5, 0.0, 1.0; 1.5, 1.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct OneHotEncoder {
        /// Which columns leave out their first level: none, if_binary or first. Use first for a
        /// linear model without a penalty, whose columns would otherwise be collinear.
        drop: DropLevel = DropLevel::Never,
        /// Levels with less total weight than this share one indicator. Raise it if there are many
        /// levels with only a few rows.
        min_frequency: f64 = 0.0,
        /// The most indicators for a column's levels; the rarest share the last. Set it to cap the
        /// width of the output.
        max_categories: Option<usize> = None,
    }
}

impl OneHotEncoder {
    fn treatment(&self, pairs: &mut [(f64, f64)]) -> Treatment {
        let missing = pairs.iter().any(|pair| pair.0.is_nan());
        let mut levels = value_weights(pairs);
        let all = levels.clone();
        let (seen, most) = (levels.len(), self.max_categories.unwrap_or(usize::MAX));
        levels.retain(|level| level.1 >= self.min_frequency);
        if levels.len() + usize::from(levels.len() < seen) > most {
            levels.sort_by(|a, b| b.1.total_cmp(&a.1));
            levels.truncate(most - 1);
        }
        let mut common: Vec<u32> = levels.iter().map(|level| level.0 as u32).collect();
        common.sort_unstable();
        let droppable = match self.drop {
            DropLevel::Never => false,
            DropLevel::IfBinary => seen == 2,
            DropLevel::First => seen >= 2,
        };
        let drops_first = droppable && !common.is_empty();
        let encoding = Encoding { pools_rare: common.len() < seen, common, drops_first, missing };
        if !drops_first || missing {
            return Treatment::Encode(encoding);
        }
        let total: f64 = all.iter().map(|level| level.1).sum();
        let (own, rare): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|level| encoding.place(level.0).is_some());
        let rare = encoding.pools_rare.then(|| rare.iter().map(|level| level.1).sum());
        let weights = own.iter().skip(1).map(|level| level.1).chain(rare);
        Treatment::EncodeOrAverage(encoding, weights.map(|weight| weight / total).collect())
    }
}

impl Step for OneHotEncoder {
    type Model = OneHotModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<OneHotModel> {
        check::non_negative("min_frequency", self.min_frequency)?;
        check::at_least("max_categories", self.max_categories.unwrap_or(1), 1)?;
        data.check("OneHotEncoder", &columnwise::any_input())?;
        let mut columns = Vec::from_iter(data.kinds().iter().map(Treatment::Pass));
        for (column, own) in columnwise::map_categories(data, |pairs| self.treatment(pairs))? {
            columns[column] = own;
        }
        let model = OneHotModel::new(columns);
        let added = model.outputs.len().saturating_sub(data.ncols());
        check::limit("without max_categories, the number of added columns", added, MOST_COLUMNS)?;
        Ok(model)
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        // The indicators would not be scaled along with the numbers.
        if next.scale_invariance == ScaleInvariance::Uniform {
            next.scale_invariance = ScaleInvariance::None;
        }
        next.categories(true)
    }
}

/// What an output column of a [`OneHotModel`] says about its input column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
enum Indicator {
    /// It is the input column, which holds numbers.
    Unchanged,
    /// The input has this code.
    Level(u32),
    /// The input has one of the pooled levels.
    Rare,
    /// The input is missing.
    Missing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Treatment {
    Pass(ColumnKind),
    Encode(Encoding),
    /// With the mean of each indicator.
    EncodeOrAverage(Encoding, Vec<f64>),
}

impl Treatment {
    fn encoding(&self) -> Option<&Encoding> {
        match self {
            Self::Pass(_) => None,
            Self::Encode(encoding) | Self::EncodeOrAverage(encoding, _) => Some(encoding),
        }
    }

    fn lone_indicators(&self) -> Vec<Option<u32>> {
        let common = self.encoding().map_or(&[][..], |own| &own.common);
        // The list grows with the levels, and not with their codes.
        let count = common.last().map_or(0, |&last| (2 * last as usize + 1).min(64 * common.len()));
        let indicator = |code: usize| {
            let mut lone = None;
            self.apply(code as f64, |at, _| lone = Some(at as u32));
            lone
        };
        let may_average = |code: usize| match self {
            Self::EncodeOrAverage(own, _) => !own.pools_rare && own.place(code as f64).is_none(),
            _ => false,
        };
        (0..count).map(|code| if may_average(code) { None } else { indicator(code) }).collect()
    }

    /// Calls `set` with the place and value of each of the column's outputs that may not be 0 for this `cell`.
    #[inline]
    fn apply(&self, cell: f64, mut set: impl FnMut(usize, f64)) {
        let Some(encoding) = self.encoding() else { return set(0, cell) };
        let dropped = usize::from(encoding.drops_first);
        let levels = encoding.common.len().saturating_sub(dropped);
        match (encoding.place(cell), self) {
            (Some(place), _) if place >= dropped => set(place - dropped, 1.0),
            (Some(_), _) => {}
            _ if encoding.pools_rare && !cell.is_nan() => set(levels, 1.0),
            (_, Self::EncodeOrAverage(_, means)) => {
                means.iter().enumerate().for_each(|(place, &mean)| set(place, mean));
            }
            _ if encoding.missing => set(levels + usize::from(encoding.pools_rare), 1.0),
            _ => {}
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Encoding {
    /// The codes that are not pooled, in order.
    common: Vec<u32>,
    drops_first: bool,
    pools_rare: bool,
    missing: bool,
}

impl Encoding {
    fn indicators(&self) -> impl Iterator<Item = Indicator> {
        let levels =
            self.common.iter().skip(self.drops_first.into()).map(|&code| Indicator::Level(code));
        levels
            .chain(self.pools_rare.then_some(Indicator::Rare))
            .chain(self.missing.then_some(Indicator::Missing))
    }

    /// The place of the `cell` among the common codes.
    #[inline]
    fn place(&self, cell: f64) -> Option<usize> {
        let code = Some(cell as u32).filter(|&code| f64::from(code) == cell)?;
        self.common.binary_search(&code).ok()
    }
}

/// A fitted [`OneHotEncoder`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Treatment>", into = "Vec<Treatment>")]
pub struct OneHotModel {
    columns: Vec<Treatment>,
    outputs: Vec<(usize, Indicator)>,
    /// The first output of each column, and the end of the last.
    starts: Vec<usize>,
    /// For each column and each of its lower codes, the indicator that is 1, if all others are 0.
    indicators: Vec<Vec<Option<u32>>>,
}

impl OneHotModel {
    fn new(columns: Vec<Treatment>) -> Self {
        let (mut outputs, mut starts) = (Vec::new(), vec![0]);
        for (column, treatment) in columns.iter().enumerate() {
            match treatment.encoding() {
                Some(encoding) => outputs.extend(encoding.indicators().map(|what| (column, what))),
                None => outputs.push((column, Indicator::Unchanged)),
            }
            starts.push(outputs.len());
        }
        let indicators = columns.iter().map(Treatment::lone_indicators).collect();
        Self { columns, outputs, starts, indicators }
    }

    /// [`Treatment::apply`] for the column `j`, which mostly takes just one look.
    #[inline(always)]
    fn encode(&self, j: usize, cell: f64, mut set: impl FnMut(usize, f64)) {
        match self.indicators[j].get(cell as u32 as usize) {
            Some(&Some(place)) if f64::from(cell as u32) == cell => set(place as usize, 1.0),
            _ => self.columns[j].apply(cell, set),
        }
    }

    /// [`transform`](Transformer::transform) with a sparse result, also for dense rows. It gives what a
    /// [`ToSparse`](super::ToSparse) before the encoder would, in one pass.
    pub fn transform_to_sparse<'a>(&self, x: impl Into<Features<'a>>) -> Result<OwnedFeatures> {
        let (x, width) = (x.into(), self.columns.len());
        if !x.is_sparse() {
            return self.sparse_of_dense(x, |_, cell| cell);
        }
        let encoded: Vec<_> =
            (0..width).filter(|&j| self.columns[j].encoding().is_some()).collect();
        rowwise::apply(x, width, self.outputs.len(), |row, output| {
            with_zeros(row, &encoded, |j, cell| match self.columns[j] {
                Treatment::Pass(_) => output.push((self.starts[j], cell)),
                _ => self.encode(j, cell, |at, value| output.push((self.starts[j] + at, value))),
            });
        })
    }

    /// [`transform_to_sparse`](Self::transform_to_sparse) of the dense rows that a `scaler` was fitted to, as it
    /// would scale them. That spares a copy of the table.
    #[doc(hidden)]
    pub fn scaled_to_sparse(&self, scaler: &ScalerModel, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(scaler.n_features())?;
        let output = self.sparse_of_dense(x, |j, cell| scaler.scaled(j, cell))?;
        output.view().check_finite_or_missing().map_err(|_| Error::overflow())?;
        Ok(output)
    }

    /// Each cell first passes through `map`, given its column.
    fn sparse_of_dense(
        &self,
        x: Features<'_>,
        map: impl Fn(usize, f64) -> f64 + Sync,
    ) -> Result<OwnedFeatures> {
        x.check_width(self.columns.len())?;
        x.check_finite_or_missing()?;
        with_matrix!(x, x => match x {
            Matrix::Dense(x) => Ok(self.sparse(x, &map).into()),
            Matrix::Sparse(_) => Err(Error::Unsupported("these features must be dense".to_owned())),
        })
    }

    fn sparse<F: Float>(
        &self,
        x: Dense<'_, F>,
        map: &(impl Fn(usize, f64) -> f64 + Sync),
    ) -> CsrMatrix<F> {
        let width = self.columns.len();
        // A run of numbers is written at once.
        let is_number = |j: usize| self.columns[j].encoding().is_none();
        let all = Vec::from_iter(0..width);
        let runs = Vec::from_iter(all.chunk_by(|&a, &b| is_number(a) && is_number(b)));
        let append = |rows: Range<usize>, out: &mut SparseRows<F>| {
            let (mut column, mut cells) = (vec![0.0; rows.len()], vec![0.0; rows.len() * width]);
            for j in 0..width {
                x.copy_column(j, rows.clone(), &mut column);
                columnwise::map_in_place(&mut column, |cell| map(j, cell));
                cells.chunks_exact_mut(width).zip(&column).for_each(|(row, &cell)| row[j] = cell);
            }
            for row in (0..rows.len()).map(|row| &cells[row * width..][..width]) {
                for (j, len) in runs.iter().map(|run| (run[0], run.len())) {
                    let start = self.starts[j];
                    if len > 1 {
                        out.extend((start..start + len).zip(row[j..j + len].iter().copied()));
                    } else {
                        self.encode(j, row[j], |at, value| out.push(start + at, value));
                    }
                }
                out.end_row();
            }
        };
        sparse_by_blocks((x.nrows(), self.outputs.len()), x.nrows() * width, &append)
    }

    /// Writes only the cells that are not 0.
    fn dense<F: Float>(&self, x: Dense<'_, F>) -> DMatrix<F> {
        let (height, width) = (x.nrows(), self.outputs.len());
        let mut cells = on_huge_pages(vec![F::ZERO; height * width]);
        let mut rest = &mut cells[..];
        let part = |ends: &[usize]| rest.split_off_mut(..(ends[1] - ends[0]) * height);
        let parts: Vec<_> = self.starts.windows(2).filter_map(part).collect();
        let tasks = parts.into_par_iter().with_min_len(CELLS_PER_TASK.div_ceil(height.max(1)));
        tasks.zip(&self.columns).enumerate().for_each(|(j, (out, treatment))| match treatment {
            Treatment::Pass(_) => x.copy_column(j, 0..height, out),
            _ => (0..height).for_each(|row| {
                let set = |at: usize, value| out[at * height + row] = F::from_f64(value);
                self.encode(j, x.get(row, j).to_f64(), set);
            }),
        });
        DMatrix::from_vec(height, width, cells)
    }
}

impl Model for OneHotModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for OneHotModel {
    fn output_kinds(&self) -> ColumnKinds {
        let kind = |&(column, _): &(usize, Indicator)| match self.columns[column] {
            Treatment::Pass(kind) => kind,
            _ => ColumnKind::Number,
        };
        self.outputs.iter().map(kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |&(column, indicator): &(usize, Indicator)| match indicator {
            Indicator::Unchanged => input[column].clone(),
            Indicator::Level(code) => format!("{}={code}", input[column]),
            Indicator::Rare => format!("{} is rare", input[column]),
            Indicator::Missing => format!("{} is missing", input[column]),
        };
        self.outputs.iter().map(name).collect()
    }

    fn sources(&self) -> Vec<Source> {
        const ENCODED: &str = "one-hot encoded";
        let source = |&(column, indicator): &(usize, Indicator)| match indicator {
            Indicator::Unchanged => Source::same(column),
            Indicator::Level(code) => Source::of(column, Function::Level(code), ENCODED),
            Indicator::Rare => Source::of(column, Function::Other("rarity"), "rare levels pooled"),
            Indicator::Missing => Source::of(column, Function::Missing, ENCODED),
        };
        self.outputs.iter().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        with_matrix!(x, matrix => match matrix {
            Matrix::Sparse(_) => self.transform_to_sparse(x),
            Matrix::Dense(cells) => {
                x.check_width(self.columns.len())?;
                rowwise::check_dense_size(x.nrows(), self.outputs.len())?;
                x.check_finite_or_missing()?;
                Ok(self.dense(cells).into())
            }
        })
    }
}

impl TryFrom<Vec<Treatment>> for OneHotModel {
    type Error = Error;
    fn try_from(columns: Vec<Treatment>) -> Result<Self> {
        let mut encodings = columns.iter().filter_map(Treatment::encoding);
        let sorted = encodings.all(|encoding| encoding.common.is_sorted_by(|a, b| a < b));
        check::saved(sorted, "category codes are out of order")?;
        let have_means = columns.iter().all(|column| match column {
            Treatment::EncodeOrAverage(encoding, means) => {
                means.len() == encoding.indicators().count()
            }
            _ => true,
        });
        check::saved(have_means, "an indicator has no mean")?;
        Ok(Self::new(columns))
    }
}

impl From<OneHotModel> for Vec<Treatment> {
    fn from(model: OneHotModel) -> Self {
        model.columns
    }
}

impl Export for OneHotModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let of_column = |outputs: &[(usize, Indicator)]| {
            let (cells, treatment) = (x.column(outputs[0].0), &self.columns[outputs[0].0]);
            let Some(encoding) = treatment.encoding() else { return cells };
            let at = |cell| {
                let mut values = vec![0.0; outputs.len()];
                treatment.apply(cell, |at, value| values[at] = value);
                values
            };
            let code = |own: &(usize, Indicator)| {
                if let Indicator::Level(code) = own.1 { code.into() } else { f64::NAN }
            };
            let of_common = cells.equals(Vec::from_iter(outputs.iter().map(code))).number();
            let is_common = cells.by_code(encoding.common.clone(), |cell| {
                vec![encoding.place(cell).is_some().into()]
            });
            is_common.above(0.0).choose(of_common, cells.is_nan().choose(at(f64::NAN), at(-1.0)))
        };
        Ok(Tensor::beside(self.outputs.chunk_by(|a, b| a.0 == b.0).map(of_column)).into())
    }
}
