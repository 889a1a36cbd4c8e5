use std::collections::BTreeMap;

use ml_eval::prelude::*;
use ml_eval::{RankingMetric, mean_average_precision, mean_reciprocal_rank, ndcg};
use ml_testkit::assert_close;

#[test]
fn ranking_metrics_with_ties_match_scikit_learn() -> Result<()> {
    let all: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(include_str!("../reference/ranking.json")).unwrap();
    let (y, scores) = (&all["truth"], &all["scores"]);
    let groups = &Vec::from_iter(all["groups"].iter().map(|&group| group as usize));
    let found = [
        ndcg(y, scores, groups, 1)?,
        ndcg(y, scores, groups, 3)?,
        ndcg(y, scores, groups, 10)?,
        mean_average_precision(y, scores, groups)?,
        mean_reciprocal_rank(y, scores, groups)?,
    ];
    assert_close(&found, &all["expected"], 1e-12);
    Ok(())
}

#[test]
fn the_true_order_is_perfect_for_grades_of_any_size() -> Result<()> {
    for unit in [1e-300, 1.0, 1e4, 1e300] {
        let y = [0.0, 3.0, 1.0, 0.0, 2.0].map(|grade| grade * unit);
        for metric in
            [RankingMetric::Ndcg(2), RankingMetric::AveragePrecision, RankingMetric::ReciprocalRank]
        {
            assert_eq!(metric.by_group(&y, &y, &[4, 4, 4, 9, 4])?, [(4, 1.0)]);
        }
    }
    assert!(
        ndcg(&[0.0], &[1.0], &[0], 1).is_err()
            && ndcg(&[1.0, -1.0], &[1.0; 2], &[0; 2], 1).is_err()
    );
    Ok(())
}
