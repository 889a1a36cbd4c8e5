//! Choosing the number of clusters.

use ml_catalog::{Algorithm, Form, Outcome, Task};
use ml_core::settings::{Settings, Value};
use ml_core::{
    Clusterer, Context, Error, Learner, OwnedFeatures, Result, Samples, Step, Transformer, random,
};
use ml_eval::{Direction, silhouette_score};
use rand::seq::SliceRandom;

use super::Explorer;
use crate::candidate::{Candidate, dense_components};

/// The silhouette takes time quadratic in the rows.
const SAMPLE_ROWS: usize = 3000;
const ALWAYS_TRIED: usize = 10;
/// Beyond those, the search ends this far past the best so far.
const PATIENCE: usize = 4;
const MOST_CLUSTERS: usize = 50;
/// The bound below which Kaufman and Rousseeuw (1990) call a structure weak and possibly artificial.
const WEAK_SILHOUETTE: f64 = 0.5;
/// A clustering that leaves more than this share in one cluster has only cut off outliers.
const MOST_IN_ONE_CLUSTER: f64 = 0.97;

impl Explorer {
    /// Sets the number of clusters, if the learner needs one and the user gave none. Gives the reason for that number,
    /// and a warning if the clusters are weak.
    pub(super) fn choose_cluster_count(
        &self,
        candidate: &mut Candidate,
        data: &Samples<'_, Outcome>,
        context: &Context<'_>,
    ) -> Result<Option<(String, Option<String>)>> {
        let count =
            ["n_clusters", "n_components"].into_iter().find(|name| candidate.algorithm.has(name));
        let Some(count) = count.filter(|&count| {
            self.task == Task::Cluster && !self.is_set(count) && !self.is_set("distance_threshold")
        }) else {
            return Ok(None);
        };
        let mut rows: Vec<usize> = (0..data.nrows()).collect();
        rows.shuffle(&mut random::stream(self.seed, 0));
        rows.truncate(SAMPLE_ROWS);
        rows.sort_unstable();
        let (criterion, direction, first) = match count {
            "n_components" => ("lowest BIC", Direction::Loss, 1),
            _ => ("highest mean silhouette", Direction::Score, 2),
        };
        candidate.algorithm.set(count, &Value::Integer(first as u64))?;
        let sample = PreparedRows::new(candidate, &data.select(&rows)?, &context.quiet())?;
        let mut scores: Vec<(usize, f64)> = Vec::new();
        let best_of = |scores: &[(usize, f64)]| {
            scores
                .iter()
                .copied()
                .reduce(|best, next| if direction.prefers(next.1, best.1) { next } else { best })
        };
        for clusters in first..=MOST_CLUSTERS {
            if clusters > ALWAYS_TRIED
                && best_of(&scores).is_some_and(|best| clusters > best.0 + PATIENCE)
            {
                break;
            }
            context.report("cluster counts", clusters - first, ALWAYS_TRIED.max(clusters))?;
            candidate.algorithm.set(count, &Value::Integer(clusters as u64))?;
            match sample.score(&candidate.algorithm, &context.quiet()) {
                Ok(score) => scores.push((clusters, score)),
                Err(error) if scores.is_empty() || error == Error::Cancelled => return Err(error),
                // The rows have run out.
                Err(_) => break,
            }
        }
        let (clusters, best) = best_of(&scores).ok_or(Error::Empty("rows"))?;
        candidate.algorithm.set(count, &Value::Integer(clusters as u64))?;
        let tried: Vec<_> =
            scores.iter().map(|(clusters, score)| format!("{clusters}: {score:.3}")).collect();
        let sampled = if rows.len() < data.nrows() {
            format!(" on {} random rows", rows.len())
        } else {
            String::new()
        };
        let reason =
            format!("{count}={clusters} has the {criterion}{sampled} ({})", tried.join(", "));
        let doubt = format!(
            "the best silhouette is below {WEAK_SILHOUETTE}, so the clusters overlap and may be artificial"
        );
        Ok(Some((
            reason,
            (direction == Direction::Score && best < WEAK_SILHOUETTE).then_some(doubt),
        )))
    }
}

/// Rows that are prepared once for all counts.
struct PreparedRows {
    /// As the learner gets them.
    rows: Samples<'static, Outcome>,
    /// As the silhouette takes them, if those are sparse.
    components: Option<OwnedFeatures>,
}

impl PreparedRows {
    fn new(
        candidate: &Candidate,
        data: &Samples<'static, Outcome>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let (node, mut rows) = (candidate.learn(data, context)?, data.clone());
        for step in node.leaves().into_iter().flat_map(|leaf| leaf.0) {
            rows = rows.with_features(step.apply(rows.x())?, step.output_kinds())?;
        }
        let dense = || dense_components(&rows).learn(&rows, context)?.apply(rows.x());
        Ok(Self { components: rows.x().is_sparse().then(dense).transpose()?, rows })
    }

    fn score(&self, algorithm: &Algorithm, context: &Context<'_>) -> Result<f64> {
        let learner = algorithm.learner(Form::None).ok_or(Error::Empty("learner"))?;
        let (model, x) = (learner.learn(&self.rows, context)?, self.rows.x());
        if let Some(density) = model.as_density() {
            return density.information_criterion(x);
        }
        let clusters = match model.as_transductive().map(|own| own.training_structure()) {
            Some(ml_core::Structure::Clusters(clusters)) => {
                clusters.into_iter().map(Option::unwrap_or_default).collect()
            }
            _ => model.clusters(x)?,
        };
        let mut sizes = vec![0.0; clusters.len()];
        clusters.iter().for_each(|&cluster| sizes[cluster] += 1.0 / clusters.len() as f64);
        if sizes.iter().any(|&share| share > MOST_IN_ONE_CLUSTER) {
            return Ok(0.0);
        }
        silhouette_score(self.components.as_ref().map_or(x, OwnedFeatures::view), &clusters)
    }
}
