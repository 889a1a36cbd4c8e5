//! The scale of a column within groups of rows.

/// The standard deviation of a typical group, which floors on variances are measured by. Unlike the
/// `overall` one, it does not grow with a group that is far away or very wide.
///
/// It is the lower median over the (mean, deviation) of each group. A constant group counts with its distance
/// to the nearest other mean, which is all that its floor must not blur.
pub fn spread_within(groups: impl Iterator<Item = (f64, f64)> + Clone, overall: f64) -> f64 {
    let mut means: Vec<f64> = groups.clone().map(|group| group.0).collect();
    means.sort_by(f64::total_cmp);
    // Values that are closer than this may differ only by rounding.
    let rounding = 1e-13 * overall;
    let spread = |(own, deviation): (f64, f64)| {
        if deviation > rounding {
            return deviation;
        }
        let below = means[..means.partition_point(|mean| own - mean > rounding)].last();
        let above = means.get(means.partition_point(|mean| mean - own <= rounding));
        let gaps = below.into_iter().chain(above).map(|mean| (mean - own).abs());
        gaps.fold(overall, f64::min)
    };
    let mut spreads: Vec<f64> = groups.map(spread).collect();
    spreads.sort_by(f64::total_cmp);
    spreads.get(spreads.len().saturating_sub(1) / 2).copied().unwrap_or(overall)
}
