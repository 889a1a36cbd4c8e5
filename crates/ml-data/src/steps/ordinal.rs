//! Categories as ranks.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};

ml_core::choice! {
    /// How the levels of a category are ranked.
    pub enum LevelOrder {
        /// By their codes.
        Code = "code",
        /// Commonest first, and equals by their codes.
        Frequency = "frequency",
    }
}

ml_core::settings! {
    /// Makes each category column a column of numbers: the rank, from 0, of its level among those seen
    /// at training. Columns of numbers and missing cells pass unchanged.
    ///
    /// A table's column whose levels have a natural order needs no step; declare that order in its
    /// [`Field`](crate::Field).
    ///
    /// ```
    /// use ml_data::{LevelOrder, OrdinalEncoder, prelude::*};
    ///
    /// let x = dmatrix![2.0; 5.0; 5.0];
    /// let data = Dataset::unsupervised(&x)?.categories(&[0])?;
    /// let model = OrdinalEncoder::new().order(LevelOrder::Frequency).learn(&data, &Context::new())?;
    /// assert_eq!(model.transform(&dmatrix![2.0; 5.0; 3.0])?.to_dense(), dmatrix![1.0; 0.0; -1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct OrdinalEncoder {
        /// How levels are ranked: by code or by frequency. Use frequency if the codes have no
        /// meaningful order.
        order: LevelOrder = LevelOrder::Code,
        /// What a level becomes that was not seen at training; if none, a missing cell. Use none if
        /// the next stage handles missing cells.
        unknown_value: Option<f64> = Some(-1.0),
    }
}

impl OrdinalEncoder {
    fn ranks(&self, pairs: &mut [(f64, f64)]) -> Vec<(u32, u32)> {
        let mut levels = value_weights(pairs);
        if self.order == LevelOrder::Frequency {
            levels.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let mut ranks: Vec<_> = levels.iter().map(|level| level.0 as u32).zip(0..).collect();
        ranks.sort_unstable();
        ranks
    }
}

impl Step for OrdinalEncoder {
    type Model = OrdinalModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<OrdinalModel> {
        check::finite("unknown_value", self.unknown_value.unwrap_or(0.0))?;
        data.check("OrdinalEncoder", &columnwise::any_input())?;
        let columns =
            map_columns(data.x(), data.weights(), |column, pairs| match data.kinds().get(column) {
                ColumnKind::Category { .. } => {
                    Ranking::Ranks(self.ranks(pairs), self.unknown_value)
                }
                other => Ranking::Pass(other),
            });
        Ok(OrdinalModel { columns })
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        if next.scale_invariance == ScaleInvariance::Uniform {
            next.scale_invariance = ScaleInvariance::None;
        }
        next.categories(true)
    }
}

/// A fitted [`OrdinalEncoder`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Ranking>", into = "Vec<Ranking>")]
pub struct OrdinalModel {
    columns: Vec<Ranking>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Ranking {
    Pass(ColumnKind),
    /// Each code with its rank, and the value for other codes.
    Ranks(Vec<(u32, u32)>, Option<f64>),
}

impl Model for OrdinalModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for OrdinalModel {
    fn output_kinds(&self) -> ColumnKinds {
        let kind = |column: &Ranking| {
            if let Ranking::Pass(kind) = column { *kind } else { ColumnKind::Number }
        };
        self.columns.iter().map(kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |(j, ranking): (usize, &Ranking)| match ranking {
            Ranking::Pass(_) => Source::same(j),
            Ranking::Ranks(..) => Source::of(j, Function::Other("rank"), "levels numbered"),
        };
        self.columns.iter().enumerate().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::apply_each(x, self.columns.len(), |j, cell| self.columns[j].of(cell))
    }
}

impl Ranking {
    fn of(&self, cell: f64) -> f64 {
        match self {
            Self::Ranks(ranks, unknown) if !cell.is_nan() => {
                let found =
                    ranks.binary_search_by(|level| f64::from(level.0).total_cmp(&(cell + 0.0)));
                found.map_or(unknown.unwrap_or(f64::NAN), |index| ranks[index].1.into())
            }
            _ => cell,
        }
    }
}

impl TryFrom<Vec<Ranking>> for OrdinalModel {
    type Error = Error;
    fn try_from(columns: Vec<Ranking>) -> Result<Self> {
        let sound = |column: &Ranking| match column {
            Ranking::Ranks(ranks, unknown) => {
                ranks.is_sorted() && unknown.is_none_or(f64::is_finite)
            }
            Ranking::Pass(_) => true,
        };
        check::saved(columns.iter().all(sound), "category codes are out of order")?;
        Ok(Self { columns })
    }
}

impl From<OrdinalModel> for Vec<Ranking> {
    fn from(model: OrdinalModel) -> Self {
        model.columns
    }
}

impl Export for OrdinalModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let ranked = |(j, own): (usize, &Ranking)| {
            let Ranking::Ranks(ranks, _) = own else { return None };
            Some((
                j,
                x.column(j).by_code(ranks.iter().map(|level| level.0), |cell| vec![own.of(cell)]),
            ))
        };
        Ok(x.replaced(self.columns.len(), self.columns.iter().enumerate().filter_map(ranked))
            .into())
    }
}
