//! One 0/1 column for each level of each category column.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};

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
            all.into_iter().partition(|level| encoding.is_common(level.0));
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
        let model = OneHotModel::new(map_columns(data.x(), data.weights(), |column, pairs| {
            match data.kinds().get(column) {
                ColumnKind::Category { .. } => self.treatment(pairs),
                other => Treatment::Pass(other),
            }
        }));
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

    fn is_common(&self, cell: f64) -> bool {
        f64::from(cell as u32) == cell && self.common.binary_search(&(cell as u32)).is_ok()
    }
}

/// A fitted [`OneHotEncoder`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Treatment>", into = "Vec<Treatment>")]
pub struct OneHotModel {
    columns: Vec<Treatment>,
    outputs: Vec<(usize, Indicator)>,
}

impl OneHotModel {
    fn new(columns: Vec<Treatment>) -> Self {
        let mut outputs = Vec::new();
        for (column, treatment) in columns.iter().enumerate() {
            match treatment.encoding() {
                Some(encoding) => outputs.extend(encoding.indicators().map(|what| (column, what))),
                None => outputs.push((column, Indicator::Unchanged)),
            }
        }
        Self { columns, outputs }
    }

    /// The output `j`, given the `cell` of its column.
    #[inline]
    fn output(&self, j: usize, cell: f64) -> f64 {
        let (column, indicator) = self.outputs[j];
        let Some(encoding) = self.columns[column].encoding() else { return cell };
        let is_unknown = || cell.is_nan() || !encoding.pools_rare && !encoding.is_common(cell);
        if let Treatment::EncodeOrAverage(_, means) = &self.columns[column]
            && is_unknown()
        {
            return means[j - self.outputs.partition_point(|own| own.0 < column)];
        }
        f64::from(match indicator {
            Indicator::Level(code) => cell == f64::from(code),
            Indicator::Rare => !cell.is_nan() && !encoding.is_common(cell),
            _ => is_unknown(),
        })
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
        let sources: Vec<_> = self.outputs.iter().map(|output| output.0).collect();
        columnwise::apply(x, self.columns.len(), &sources, |j, cell| self.output(j, cell))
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
        let mut end = 0;
        let of_column = |outputs: &[(usize, Indicator)]| {
            end += outputs.len();
            let cells = x.column(outputs[0].0);
            let Some(encoding) = self.columns[outputs[0].0].encoding() else { return cells };
            let at =
                |cell| Vec::from_iter((end - outputs.len()..end).map(|j| self.output(j, cell)));
            let code = |own: &(usize, Indicator)| {
                if let Indicator::Level(code) = own.1 { code.into() } else { f64::NAN }
            };
            let of_common = cells.equals(Vec::from_iter(outputs.iter().map(code))).number();
            let is_common = cells
                .by_code(encoding.common.clone(), |cell| vec![encoding.is_common(cell).into()]);
            is_common.above(0.0).choose(of_common, cells.is_nan().choose(at(f64::NAN), at(-1.0)))
        };
        Ok(Tensor::beside(self.outputs.chunk_by(|a, b| a.0 == b.0).map(of_column)).into())
    }
}
