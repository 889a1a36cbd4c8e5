//! Target encoding (Micci-Barreca, 2001): a level becomes the mean target of its rows, shrunk towards
//! the mean of all rows.

use ml_core::nalgebra::DMatrix;
use ml_core::split::inner_splits;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, Result,
    Samples, ScaleInvariance, Step, Target, Transformer, check, random,
};
use serde::{Deserialize, Serialize};

use super::{columnwise, rowwise};
use crate::select::target_columns;

/// Missing cells are a level of their own.
const MISSING: u32 = u32::MAX;

ml_core::settings! {
    /// Replaces each category column by the shrunken mean target of its level: one column for a number
    /// or two classes, and else one for each class or output. Unknown levels get the overall mean.
    ///
    /// In a pipeline, the next stage is trained on encodings from other folds, so that no row's own
    /// target, or that of its group or of a later row, reaches its features.
    ///
    /// ```
    /// use ml_data::{TargetEncoder, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.0; 1.0; 1.0];
    /// let data = Dataset::regression(&x, &[1.0, 3.0, 7.0, 9.0])?.categories(&[0])?;
    /// let model = TargetEncoder::new().smooth(2.0).learn(&data, &Context::new())?;
    /// assert_eq!(model.transform(&dmatrix![0.0; 1.0; 2.0])?.to_dense(), dmatrix![3.5; 6.5; 5.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct TargetEncoder {
        /// The weight of the overall mean in each level's. By default it is the variance within levels
        /// over that between them, from a one-way analysis of variance; scikit-learn's own estimate
        /// leaves a level of one row unshrunk.
        smooth: Option<f64> = None,
        /// Only columns with at least this many levels are encoded.
        min_levels: usize = 0,
        /// The number of folds for the training rows.
        cv: usize = 5,
        /// The seed of those folds.
        seed: u64 = random::DEFAULT_SEED,
    }
}

fn code(cell: f64) -> u32 {
    if cell.is_nan() { MISSING } else { cell as u32 }
}

/// The weight of the prior under a random-effects model, by the method of moments. `levels` holds each
/// level's weight and mean in units of the target's standard deviation, around its mean.
fn estimated_smoothing(levels: &[(u32, f64, f64)]) -> f64 {
    let (count, total) = (levels.len() as f64, levels.iter().map(|level| level.1).sum::<f64>());
    let between: f64 = levels.iter().map(|&(_, weight, mean)| weight * mean * mean).sum();
    let within = (total - between).max(0.0) / (total - count).max(1.0);
    let size = total - levels.iter().map(|level| level.1 * level.1).sum::<f64>() / total;
    let spread = (between - (count - 1.0) * within) / size;
    if total > count && spread > 0.0 { within / spread } else { f64::INFINITY }
}

impl TargetEncoder {
    /// `rows` holds the (code, row) of each row with weight, sorted.
    fn means<T: Target>(&self, rows: &[(u32, usize)], y: &[f64], data: &Samples<'_, T>) -> Means {
        let Moments { mean: overall, deviation, .. } = Moments::of_slice(y, data.weights());
        let unit = deviation.max(f64::MIN_POSITIVE);
        let level = |run: &[(u32, usize)]| {
            let cells = run.iter().map(|&(_, row)| ((y[row] - overall) / unit, data.weight(row)));
            let (sum, weight) = cells.fold((0.0, 0.0), |sums, (y, w)| (sums.0 + y * w, sums.1 + w));
            (run[0].0, weight, sum / weight)
        };
        let levels: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).map(level).collect();
        let smooth = self.smooth.unwrap_or_else(|| estimated_smoothing(&levels));
        let shrunk = |&(code, weight, mean): &(u32, f64, f64)| {
            (code, overall + unit * mean * (weight / (weight + smooth)))
        };
        Means { overall, levels: levels.iter().map(shrunk).collect() }
    }
}

impl Step for TargetEncoder {
    type Model = TargetEncoderModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<Self::Model> {
        check::non_negative("smooth", self.smooth.unwrap_or(0.0))?;
        check::at_least("cv", self.cv, 2)?;
        data.check("TargetEncoder", &columnwise::any_input())?;
        let targets: DMatrix<f64> = target_columns("TargetEncoder", data.target())?;
        let columns =
            columnwise::map_cells(data.x(), |column, cells| match data.kinds().get(column) {
                ColumnKind::Category { levels } if levels as usize >= self.min_levels => {
                    let mut rows: Vec<_> = (0..data.nrows()).map(|row| (0, row)).collect();
                    cells.iter().for_each(|&(row, cell)| rows[row].0 = code(cell));
                    rows.retain(|&(_, row)| data.weight(row) > 0.0);
                    rows.sort_unstable();
                    let targets = targets.as_slice().chunks(data.nrows());
                    Encoding::Means(targets.map(|y| self.means(&rows, y, data)).collect())
                }
                other => Encoding::Pass(other),
            });
        columns.try_into().map_err(|_| Error::overflow())
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        if next.scale_invariance == ScaleInvariance::Uniform {
            next.scale_invariance = ScaleInvariance::None;
        }
        next.categories |= self.min_levels <= 1;
        next.samples_rows(true)
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Samples<'a, T>)> {
        let model = self.learn(data, context)?;
        if model.columns.iter().all(|column| matches!(column, Encoding::Pass(_))) {
            return Ok((model, data.clone()));
        }
        // A later stage that validated on these same folds would meet only encodings that it had never
        // been trained on, so they get a stream of their own.
        let seed = random::task_seed(self.seed, u64::MAX);
        let splits = if data.independent_rows() < 2 {
            Vec::new()
        } else {
            inner_splits(data, self.cv, seed)?
        };
        // The earliest rows in time belong to no fold, and know nothing of their levels.
        let (mut models, mut fold_of) = (vec![model.without_levels()], vec![0; data.nrows()]);
        for split in splits {
            context.check()?;
            split.test.iter().for_each(|&row| fold_of[row] = models.len());
            models.push(self.learn(&data.select(&split.train)?, context)?);
        }
        let x = rowwise::apply_indexed(
            data.x(),
            data.ncols(),
            model.sources.len(),
            |row, cells, output| {
                models[fold_of[row]].encode_row(cells, output);
            },
        )?;
        let output = data.with_features(x, model.output_kinds())?;
        Ok((model, output))
    }
}

/// A fitted [`TargetEncoder`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Encoding>", into = "Vec<Encoding>")]
pub struct TargetEncoderModel {
    columns: Vec<Encoding>,
    sources: Vec<usize>,
    /// The first output of each input column.
    starts: Vec<usize>,
    /// The input columns that are encoded.
    encoded: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Encoding {
    Pass(ColumnKind),
    /// One for each column of the target.
    Means(Vec<Means>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Means {
    overall: f64,
    levels: Vec<(u32, f64)>,
}

impl Means {
    fn of(&self, cell: f64) -> f64 {
        let found = self.levels.binary_search_by_key(&code(cell), |level| level.0).ok();
        let is_code = cell.is_nan() || f64::from(code(cell)) == cell;
        found.filter(|_| is_code).map_or(self.overall, |index| self.levels[index].1)
    }
}

impl TargetEncoderModel {
    /// The input column of each output column.
    #[doc(hidden)]
    pub fn sources(&self) -> &[usize] {
        &self.sources
    }

    /// The input columns that are replaced by means.
    #[doc(hidden)]
    pub fn encoded(&self) -> &[usize] {
        &self.encoded
    }

    fn without_levels(&self) -> Self {
        let mut model = self.clone();
        for column in &mut model.columns {
            if let Encoding::Means(means) = column {
                means.iter_mut().for_each(|means| means.levels.clear());
            }
        }
        model
    }

    fn encode_row(&self, cells: &[(usize, f64)], output: &mut rowwise::Cells) {
        let is_stored = |column: usize| cells.binary_search_by_key(&column, |cell| cell.0).is_ok();
        let omitted = self.encoded.iter().filter(|&&column| !is_stored(column)).map(|&j| (j, 0.0));
        for (column, cell) in cells.iter().copied().chain(omitted) {
            match &self.columns[column] {
                Encoding::Pass(_) => output.push((self.starts[column], cell)),
                Encoding::Means(means) => {
                    output.extend((self.starts[column]..).zip(means.iter().map(|m| m.of(cell))));
                }
            }
        }
        output.sort_by_key(|cell| cell.0);
    }
}

impl Model for TargetEncoderModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for TargetEncoderModel {
    fn output_kinds(&self) -> ColumnKinds {
        let kind = |&source: &usize| match self.columns[source] {
            Encoding::Pass(kind) => kind,
            Encoding::Means(_) => ColumnKind::Number,
        };
        self.sources.iter().map(kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |(output, &source): (usize, &usize)| match &self.columns[source] {
            Encoding::Pass(_) => input[source].clone(),
            Encoding::Means(means) if means.len() == 1 => {
                format!("mean target by {}", input[source])
            }
            Encoding::Means(_) => {
                format!("mean target {} by {}", output - self.starts[source] + 1, input[source])
            }
        };
        self.sources.iter().enumerate().map(name).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        rowwise::apply(x, self.columns.len(), self.sources.len(), |cells, output| {
            self.encode_row(cells, output);
        })
    }
}

impl TryFrom<Vec<Encoding>> for TargetEncoderModel {
    type Error = Error;
    fn try_from(columns: Vec<Encoding>) -> Result<Self> {
        let (mut sources, mut starts, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
        for (column, encoding) in columns.iter().enumerate() {
            starts.push(sources.len());
            let Encoding::Means(means) = encoding else {
                sources.push(column);
                continue;
            };
            let sound = |Means { overall, levels }: &Means| {
                overall.is_finite()
                    && levels.iter().all(|level| level.1.is_finite())
                    && levels.is_sorted_by_key(|level| level.0)
            };
            check::saved(means.iter().all(sound), "a level's mean target is not a number")?;
            sources.extend(means.iter().map(|_| column));
            encoded.push(column);
        }
        Ok(Self { columns, sources, starts, encoded })
    }
}

impl From<TargetEncoderModel> for Vec<Encoding> {
    fn from(model: TargetEncoderModel) -> Self {
        model.columns
    }
}
