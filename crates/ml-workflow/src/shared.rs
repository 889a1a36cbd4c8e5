//! Fitting several candidates to the same rows, with the preprocessing that they have in common done once.

use ml_core::parallel::try_map;
use ml_core::{Context, Features, Result, Samples};

use crate::candidate::Candidate;
use crate::outcome::Outcome;
use crate::predictor::Predictor;
use crate::prepare::Recipe;

/// The `members` in groups that are `alike`.
fn grouped(members: &[usize], alike: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for &member in members {
        match groups.iter_mut().find(|group| alike(group[0], member)) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    groups
}

/// Fits each candidate to `data`, and gives what `finish` makes of its predictor and of the prepared
/// `queries`. One candidate's failure is its own.
pub(crate) fn fit_each<R: Send>(
    candidates: &[&Candidate],
    data: &Samples<'_, Outcome>,
    queries: Features<'_>,
    context: &Context<'_>,
    finish: impl Fn(Predictor, Features<'_>) -> Result<R> + Sync,
) -> Result<Vec<Result<R>>> {
    let recipes: Vec<_> = candidates.iter().map(|candidate| Recipe::of(candidate)).collect();
    let or_all_failed = |group: &[usize], fits: Result<Vec<(usize, Result<R>)>>| {
        fits.unwrap_or_else(|error| {
            group.iter().map(|&index| (index, Err(error.clone()))).collect()
        })
    };
    let fit_team = |team: &[usize], texts| {
        context.check()?;
        let prepared = candidates[team[0]].prepare(texts, context)?;
        prepared.preparation.with_output(queries, |x| {
            try_map(team.len(), |member| {
                context.check()?;
                let predictor = candidates[team[member]].learn_prepared(data, &prepared, context);
                Ok((team[member], predictor.and_then(|predictor| finish(predictor, x))))
            })
        })
    };
    let fit_readers = |readers: &[usize]| {
        let texts = candidates[readers[0]].read_texts(data, context)?;
        let teams = grouped(readers, |a, b| recipes[a] == recipes[b]);
        let fits = try_map(teams.len(), |team| {
            Ok(or_all_failed(&teams[team], fit_team(&teams[team], texts.clone())))
        });
        Ok(fits?.into_iter().flatten().collect())
    };
    let all: Vec<_> = (0..candidates.len()).collect();
    let groups = grouped(&all, |a, b| recipes[a].reads_texts_as(&recipes[b]));
    let fits = try_map(groups.len(), |group| {
        Ok(or_all_failed(&groups[group], fit_readers(&groups[group])))
    })?;
    context.check()?;
    let mut fits: Vec<_> = fits.into_iter().flatten().collect();
    fits.sort_by_key(|fit| fit.0);
    Ok(fits.into_iter().map(|fit| fit.1).collect())
}
