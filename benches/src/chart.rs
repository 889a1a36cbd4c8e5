//! The ratios as bars on a logarithmic axis, which run left from 1 for a loss.

use ml_report::plot::{self, Axis, Plot};

use crate::report::Contest;

pub(crate) fn svg(contests: &[Contest]) -> String {
    let contests: Vec<_> =
        contests.iter().rev().filter(|own| own.fastest_peer().is_some()).collect();
    let doublings = contests.iter().filter_map(|contest| contest.ratio()).map(f64::log2);
    let low = doublings.clone().fold(0.0, f64::min).floor();
    let high = doublings.fold(1.0, f64::max).ceil();
    let title = "The fastest peer’s time over ours. The 16 main jobs are blue.";
    let ratios = Axis::new(title, [low, high], (low as i32..=high as i32).map(f64::from));
    let ratios = ratios.labelled(|tick| format!("{}×", tick.exp2()));
    let names = Axis::of_labels("", contests.iter().map(|own| own.job.name.to_owned()));
    let size = [760.0, 48.0 + 16.0 * contests.len() as f64];
    let mut plot = Plot::new(size, [170.0, 150.0, 10.0], ratios, names);
    plot.guide([(0.0, -0.5), (0.0, contests.len() as f64 - 0.5)]);
    for (contest, y) in contests.iter().zip((0..).map(f64::from)) {
        let Some((ratio, (peer, _))) = contest.ratio().zip(contest.fastest_peer()) else {
            plot.label((0.0, y), "no time of equal quality");
            continue;
        };
        let gain = if contest.job.is_main { "#2b6cb0" } else { "#a0aec0" };
        let colour = if ratio < 1.0 { "#c53030" } else { gain };
        plot.fill(colour, 1.0, [[(0.0, y - 0.36), (ratio.log2(), y + 0.36)]]);
        plot.label((ratio.log2().max(0.0), y), &format!("{ratio:.1}× {}", peer.library()));
    }
    plot::file(&[plot])
}
