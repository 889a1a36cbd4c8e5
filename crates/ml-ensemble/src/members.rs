//! Fitting and asking the members of an ensemble.

use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classes, Classifier, Context, Error, Features, Model, PresentClasses, Result, Samples, Warning,
    check, parallel,
};
use rayon::prelude::*;

/// More members than any use needs, so that a slip in a setting is an error and not an abort.
const MOST_MEMBERS: usize = 1_000_000;

pub(crate) fn check_n_estimators(n_estimators: usize) -> Result<()> {
    check::between("n_estimators", n_estimators, 1, MOST_MEMBERS)
}

/// Runs `fit` for each of `count` members in parallel, and reports each under `stage`.
pub(crate) fn fit_each<M: Send>(
    stage: &str,
    count: usize,
    context: &Context<'_>,
    fit: impl Fn(usize, &Context<'_>) -> Result<M> + Sync,
) -> Result<Vec<M>> {
    let done = AtomicUsize::new(0);
    parallel::try_map(count, |member| {
        context.check()?;
        let model = fit(member, &context.quiet())?;
        context.report(stage, done.fetch_add(1, Ordering::Relaxed) + 1, count)?;
        Ok(model)
    })
}

/// What the user should know about the fits of `members`, each thing once.
pub(crate) fn warnings_of<'a, M: Model + ?Sized + 'a>(
    members: impl IntoIterator<Item = &'a M>,
) -> Vec<Warning> {
    Warning::distinct(members.into_iter().flat_map(Model::warnings))
}

/// Fails unless there are saved members, all with the same `shape`, which is returned.
pub(crate) fn common_shape<M, S: PartialEq>(
    members: impl IntoIterator<Item = M>,
    shape: impl Fn(M) -> S,
) -> Result<S> {
    let mut shapes = members.into_iter().map(shape);
    let common = shapes.next().filter(|first| shapes.all(|other| other == *first));
    common.ok_or_else(|| Error::Damaged("an ensemble has no members, or they do not match".into()))
}

/// Rows × `width` answers, which `answer` gives for a block of rows. Many small members then find it in the cache.
pub(crate) fn by_blocks(
    x: Features<'_>,
    width: usize,
    answer: impl Fn(Features<'_>) -> Result<DMatrix<f64>> + Sync,
) -> Result<DMatrix<f64>> {
    let height = ((1 << 16) / (x.n_stored() / x.nrows().max(1)).max(1)).clamp(256, 4096);
    if x.nrows() <= height {
        return answer(x);
    }
    let mut all = DMatrix::zeros(x.nrows(), width);
    let blocks = parallel::row_blocks(all.as_mut_slice(), x.nrows(), height).enumerate();
    let filled = blocks.try_for_each(|(index, columns)| {
        let rows = Vec::from_iter((index * height..).take(columns[0].len()));
        let found = answer(x.select_rows(&rows).view()).ok()?;
        let pairs = columns.into_iter().zip(found.as_slice().chunks_exact(rows.len()));
        pairs.for_each(|(out, own)| out.copy_from_slice(own));
        Some(())
    });
    // An error must name its row among all.
    filled.map_or_else(|| answer(x), |()| Ok(all))
}

/// How far a model of two classes favours the second, for each row. Always finite.
pub(crate) fn margins(model: &impl Classifier, x: Features<'_>) -> Result<Vec<f64>> {
    let scores = model.scores(x)?;
    let margin = |(no, yes): (&f64, &f64)| {
        if no == yes { 0.0 } else { (yes - no).clamp(f64::MIN, f64::MAX) }
    };
    Ok(scores.column(0).iter().zip(&scores.column(1)).map(margin).collect())
}

/// The classes of `data` that have weight. Fails unless there are two.
pub(crate) fn present_classes(data: &Samples<'_, Classes>) -> Result<PresentClasses> {
    let flags: Vec<bool> = data.class_totals().iter().map(|&total| total > 0.0).collect();
    PresentClasses::try_from(flags).map_err(|_| Error::SingleClass)
}
