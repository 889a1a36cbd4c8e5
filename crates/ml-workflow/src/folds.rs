//! How the workflow divides rows for validation.

use ml_catalog::guard::column_of;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::split::{ForwardSplit, KFold, LeaveOneOut, Split, Splitter};
use ml_core::{Error, Features, Result, Samples, Target, TargetView, check};

const DEFAULT_FOLDS: usize = 5;
/// Every split lists all rows, so beyond a few of them there is a limit.
const FEW_SPLITS: usize = 100;
const MOST_LISTED_ROWS: usize = 100_000_000;

/// Forward in time if the rows have times, and else shuffled and stratified.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Folds {
    /// By default there are fewer where rows, groups or times are few.
    pub(crate) count: Option<usize>,
    pub(crate) leave_one_out: bool,
    pub(crate) repeats: Option<usize>,
    pub(crate) gap: Option<f64>,
    /// The feature to stratify by, in place of the target.
    pub(crate) column: Option<usize>,
    /// If the rows are forecasts, the feature of how far ahead each looks, unless all look one step.
    pub(crate) ahead: Option<Option<usize>>,
    pub(crate) seed: u64,
}

impl Splitter for Folds {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        let splits = self.count.unwrap_or(DEFAULT_FOLDS).saturating_mul(self.repeats.unwrap_or(1));
        if splits > FEW_SPLITS && self.count <= Some(data.nrows()) {
            let listed = splits.saturating_mul(data.nrows());
            check::limit("the number of folds times repeats times rows", listed, MOST_LISTED_ROWS)?;
        }
        match (data.times(), self.ahead) {
            (Some(times), Some(ahead)) => rolling(
                times,
                &ahead.map_or_else(|| vec![1.0; times.len()], |own| column_of(data.x(), own)),
            ),
            (Some(times), None) => self.forward(data, times),
            (None, _) => self.shuffled(data),
        }
    }
}

impl Folds {
    /// The same kind of folds in their default number, for the work that goes beyond choosing a model.
    pub(crate) fn plain(self) -> Self {
        Self { count: None, leave_one_out: false, repeats: None, ..self }
    }

    fn forward(&self, data: &Samples<'_, impl Target>, times: &[f64]) -> Result<Vec<Split>> {
        let mut distinct = times.to_vec();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let count = self.count.unwrap_or((distinct.len() - 1).clamp(1, DEFAULT_FOLDS));
        let advise = |error| match error {
            Error::Degenerate(why) if data.groups().is_some() => Error::Degenerate(format!(
                "{why}; validate by time alone to forecast for known groups, or by group alone for \
                 new ones"
            )),
            other => other,
        };
        ForwardSplit::new(count).gap(self.gap.unwrap_or(0.0)).split(data).map_err(advise)
    }

    fn shuffled(&self, data: &Samples<'_, impl Target>) -> Result<Vec<Split>> {
        let mut most = data.independent_rows();
        if most < 2 {
            let message = "cross-validation needs two rows or groups; to just fit, name a model (--model, --no-cv)";
            return Err(Error::Degenerate(message.to_owned()));
        }
        if self.leave_one_out {
            return LeaveOneOut.split(data);
        }
        if let TargetView::Classes(y) = data.target().view() {
            let mut counts = vec![0; y.n_classes()];
            y.indices().iter().for_each(|&class| counts[class] += 1);
            counts.sort_unstable();
            // Each fold should validate on two classes, but one rare class must not cost the others.
            most = most.min(counts[counts.len() - 2]);
        }
        let count = self.count.unwrap_or(most.clamp(2, DEFAULT_FOLDS));
        let folds = self
            .column
            .map_or(KFold::stratified(count), |column| KFold::stratified_by_column(count, column));
        folds.repeats(self.repeats.unwrap_or(1)).seed(self.seed).split(data)
    }
}

/// For each row of `data`, what is predicted for it after training on the others of its split, or NaN if it is in
/// none of the `splits`.
pub(crate) fn cross_predict<T: Target>(
    data: &Samples<'_, T>,
    splits: &[Split],
    width: usize,
    predict: impl Fn(&Samples<'_, T>, Features<'_>) -> Result<DMatrix<f64>> + Sync,
) -> Result<DMatrix<f64>> {
    // Each fold may copy its rows, and a large one keeps all threads busy by itself.
    const MOST_CELLS_ABREAST: usize = 1 << 21;
    let of_fold = |fold: usize| {
        let Split { train, test } = &splits[fold];
        let picked = || {
            let mut weights = vec![0.0; data.nrows()];
            train.iter().for_each(|&row| weights[row] += data.weight(row));
            data.clone().with_weights(weights)
        };
        // Weights pick the terms of many texts without a copy, which would be twice the size of those.
        let is_large = data.x().is_sparse() && data.x().n_stored() > MOST_CELLS_ABREAST;
        let train = if is_large { picked()? } else { data.select(train)? };
        predict(&train, data.x().select_rows(test).view())
    };
    let by_fold = match data.x().n_stored() <= MOST_CELLS_ABREAST {
        true => try_map(splits.len(), of_fold)?,
        false => (0..splits.len()).map(of_fold).collect::<Result<_>>()?,
    };
    let mut all = DMatrix::from_element(data.nrows(), width, f64::NAN);
    for (split, fold) in splits.iter().zip(by_fold) {
        split.test.iter().zip(fold.row_iter()).for_each(|(&row, own)| all.set_row(row, &own));
    }
    Ok(all)
}

/// Rolling origins, for forecasts of these `times` from so many steps `ahead`. Each fold validates on those that start in
/// one stretch of the latest origins, and trains on those whose targets were known when that stretch began.
fn rolling(times: &[f64], ahead: &[f64]) -> Result<Vec<Split>> {
    const FOLDS: usize = 3;
    const VALIDATED_SHARE: f64 = 0.36;
    let origins: Vec<_> = times.iter().zip(ahead).map(|(time, ahead)| time - ahead).collect();
    let mut sorted = origins.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let start = |fold: usize| {
        sorted[((1.0 - VALIDATED_SHARE * (FOLDS - fold) as f64 / FOLDS as f64)
            * sorted.len() as f64) as usize]
    };
    let starts: Vec<_> = (0..FOLDS).map(start).chain([f64::INFINITY]).collect();
    let rows =
        |is_in: &dyn Fn(usize) -> bool| Vec::from_iter((0..times.len()).filter(|&row| is_in(row)));
    let split = |ends: &[f64]| Split {
        train: rows(&|row| times[row] <= ends[0]),
        test: rows(&|row| (ends[0]..ends[1]).contains(&origins[row])),
    };
    let splits: Vec<_> = starts
        .windows(2)
        .map(split)
        .filter(|own| !own.train.is_empty() && !own.test.is_empty())
        .collect();
    Some(splits)
        .filter(|own| !own.is_empty())
        .ok_or(Error::Empty("origin with a known target before it"))
}
