//! Target encoding (Micci-Barreca, 2001): a level becomes the mean target of its rows, shrunk towards
//! the mean of all rows.

mod model;

use ml_core::nalgebra::DMatrix;
use ml_core::split::inner_splits;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Classes, ColumnKind, Context, Error, Result, Samples, ScaleInvariance, Step, Target,
    TargetView, Transformer, check, random,
};

use super::columnwise;
use crate::steps::target_columns;
use ml_core::rowwise;
pub use model::TargetEncoderModel;
use model::{Encoding, Means, code};

/// The most levels times target columns, over all columns that are encoded.
const MOST_MEANS: usize = 100_000_000;

ml_core::settings! {
    /// Replaces each category column by the shrunken mean target of its level: one column for a number
    /// or two classes, and else one for each class or output. Unknown levels get the overall mean.
    /// It learns up to a hundred million means.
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
        /// The weight, in rows, of the overall mean in each level's mean. Set it higher if rare
        /// levels overfit.
        ///
        /// By default it is the variance within levels over that between them, from a one-way
        /// analysis of variance; scikit-learn's own estimate leaves a level of one row unshrunk.
        smooth: Option<f64> = None,
        /// The fewest levels that a column needs to be encoded. Raise it to leave short columns to
        /// a one-hot encoder.
        min_levels: usize = 0,
        /// The most classes that get a column; the commonest do. Raise it if rarer classes matter
        /// too; scikit-learn gives one to each, however many.
        max_classes: usize = 32,
        /// The number of folds for the training rows. Raise it on a small table, so that each
        /// encoding rests on more rows.
        cv: usize = 5,
        /// The seed of those folds. Change it to see how much the result depends on chance.
        seed: u64 = random::DEFAULT_SEED,
    }
}

/// The columns of numbers that are averaged.
enum Targets<'a> {
    /// The indicators of some classes, made one at a time.
    Classes(&'a Classes),
    Numbers(DMatrix<f64>),
}

impl<'a> Targets<'a> {
    fn of(target: &'a impl Target) -> Result<Self> {
        Ok(match target.view() {
            TargetView::Classes(y) => Self::Classes(y),
            _ => Self::Numbers(target_columns("TargetEncoder", target)?),
        })
    }

    /// The values of one class or output.
    fn column(&self, index: usize) -> Vec<f64> {
        match self {
            Self::Classes(y) => {
                y.indices().iter().map(|&class| f64::from(class == index)).collect()
            }
            Self::Numbers(y) => y.column(index).iter().copied().collect(),
        }
    }
}

/// The weight of the prior under a random-effects model, by the method of moments. `levels` holds each
/// level's weight and mean in units of the target's standard deviation, around its mean.
fn estimated_smoothing(levels: &[(f64, f64)]) -> f64 {
    let (count, total) = (levels.len() as f64, levels.iter().map(|level| level.0).sum::<f64>());
    let between: f64 = levels.iter().map(|&(weight, mean)| weight * mean * mean).sum();
    let within = (total - between).max(0.0) / (total - count).max(1.0);
    let size = total - levels.iter().map(|level| level.0 * level.0).sum::<f64>() / total;
    let spread = (between - (count - 1.0) * within) / size;
    if total > count && spread > 0.0 { within / spread } else { f64::INFINITY }
}

impl TargetEncoder {
    /// The classes or outputs that get a column, in order.
    fn chosen<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<usize>> {
        Ok(match Targets::of(data.target())? {
            Targets::Numbers(y) => (0..y.ncols()).collect(),
            Targets::Classes(y) if y.n_classes() == 2 => vec![1],
            Targets::Classes(y) => {
                let totals = data.with_target(y.clone())?.class_totals();
                let mut classes: Vec<_> = (0..totals.len()).collect();
                classes.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
                classes.truncate(self.max_classes);
                classes.sort_unstable();
                classes
            }
        })
    }

    fn encodes(&self, kind: ColumnKind) -> bool {
        matches!(kind, ColumnKind::Category { levels } if levels as usize >= self.min_levels)
    }

    fn learn_for<T: Target>(
        &self,
        data: &Samples<'_, T>,
        chosen: &[usize],
    ) -> Result<TargetEncoderModel> {
        let targets = Targets::of(data.target())?;
        let columns = columnwise::map_cells(data.x(), |column, cells| {
            let kind = data.kinds().get(column);
            if !self.encodes(kind) {
                return Encoding::Pass(kind);
            }
            let mut rows: Vec<_> = (0..data.nrows()).map(|row| (0, row)).collect();
            cells.iter().for_each(|&(row, cell)| rows[row].0 = code(cell));
            rows.retain(|&(_, row)| data.weight(row) > 0.0);
            rows.sort_unstable();
            let levels: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
            let means = |&index: &usize| self.means(&levels, &targets.column(index), data);
            Encoding::Means {
                codes: levels.iter().map(|rows| rows[0].0).collect(),
                means: chosen.iter().map(means).collect(),
            }
        });
        TargetEncoderModel::new(chosen.to_vec(), columns).map_err(|_| Error::overflow())
    }

    /// `levels` holds the (code, row) of each level's rows.
    fn means<T: Target>(
        &self,
        levels: &[&[(u32, usize)]],
        y: &[f64],
        data: &Samples<'_, T>,
    ) -> Means {
        let Moments { mean: overall, deviation, .. } = Moments::of_slice(y, data.weights());
        let unit = deviation.max(f64::MIN_POSITIVE);
        let level = |rows: &&[(u32, usize)]| {
            let cells = rows.iter().map(|&(_, row)| ((y[row] - overall) / unit, data.weight(row)));
            let (sum, weight) = cells.fold((0.0, 0.0), |sums, (y, w)| (sums.0 + y * w, sums.1 + w));
            (weight, sum / weight)
        };
        let levels: Vec<_> = levels.iter().map(level).collect();
        let smooth = self.smooth.unwrap_or_else(|| estimated_smoothing(&levels));
        let shrunk =
            |&(weight, mean): &(f64, f64)| overall + unit * mean * (weight / (weight + smooth));
        Means { overall, levels: levels.iter().map(shrunk).collect() }
    }
}

impl Step for TargetEncoder {
    type Model = TargetEncoderModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<Self::Model> {
        check::non_negative("smooth", self.smooth.unwrap_or(0.0))?;
        check::at_least("max_classes", self.max_classes, 1)?;
        check::at_least("cv", self.cv, 2)?;
        data.check("TargetEncoder", &columnwise::any_input())?;
        let chosen = self.chosen(data)?;
        let levels =
            data.kinds().iter().filter(|&kind| self.encodes(kind)).map(|kind| match kind {
                ColumnKind::Category { levels } => data.nrows().min(levels as usize),
                _ => 0,
            });
        let means = levels.sum::<usize>().saturating_mul(chosen.len());
        check::limit("the number of levels times target columns", means, MOST_MEANS)?;
        self.learn_for(data, &chosen)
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
        if model.encoded().is_empty() {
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
        let (mut models, mut fold_of) = (vec![model.without_levels()?], vec![0; data.nrows()]);
        for split in splits {
            context.check()?;
            split.test.iter().for_each(|&row| fold_of[row] = models.len());
            models.push(self.learn_for(&data.select(&split.train)?, model.targets())?);
        }
        let x = rowwise::apply_indexed(
            data.x(),
            data.ncols(),
            model.output_kinds().len(),
            |row, cells, output| {
                models[fold_of[row]].encode_row(cells, output);
            },
        )?;
        let output = data.with_features(x, model.output_kinds())?;
        Ok((model, output))
    }
}
