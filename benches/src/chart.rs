//! The ratios as bars on a logarithmic axis, which run left from 1 for a loss.

use crate::report::Contest;

const WIDTH: f64 = 760.0;
/// The room for names on the left, and for ratios on the right.
const MARGINS: [f64; 2] = [130.0, 160.0];
const TOP: f64 = 52.0;
const LINE: f64 = 22.0;

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{words}</text>\n")
}

pub(crate) fn svg(contests: &[Contest]) -> String {
    let mut contests: Vec<_> = contests.iter().collect();
    contests.sort_by_key(|contest| !contest.is_headline());
    let doublings = contests.iter().filter_map(|contest| contest.ratio()).map(f64::log2);
    let low = doublings.clone().fold(0.0, f64::min).floor();
    let high = doublings.fold(1.0, f64::max).ceil();
    let span = WIDTH - MARGINS[0] - MARGINS[1];
    let x = |doublings: f64| MARGINS[0] + span * (doublings - low) / (high - low);
    let height = TOP + LINE * contests.len() as f64 + 8.0;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    let title = "The fastest peer’s time over ours. Grey workloads are not in the geometric mean.";
    svg += &text(MARGINS[0], 18.0, "start", title);
    for tick in (low as i32..=high as i32).map(f64::from) {
        let colour = if tick == 0.0 { "#333" } else { "#ddd" };
        svg += &format!("<path d='M{:.1} {}V{height}' stroke='{colour}'/>\n", x(tick), TOP - 6.0);
        svg += &text(x(tick), TOP - 11.0, "middle", &format!("{}×", tick.exp2()));
    }
    for (line, contest) in contests.iter().enumerate() {
        let y = TOP + LINE * line as f64;
        svg += &text(MARGINS[0] - 8.0, y + 13.0, "end", contest.workload.name);
        let Some((ratio, (peer, _))) = contest.ratio().zip(contest.fastest_peer()) else {
            svg += &text(x(0.0) + 6.0, y + 13.0, "start", "no two times of equal quality");
            continue;
        };
        let (left, right) = (x(ratio.log2().min(0.0)), x(ratio.log2().max(0.0)));
        let gain = if contest.is_headline() { "#2b6cb0" } else { "#a0aec0" };
        let (colour, width) = (if ratio < 1.0 { "#c53030" } else { gain }, right - left);
        svg += &format!(
            "<rect x='{left:.1}' y='{y}' width='{width:.1}' height='16' fill='{colour}'/>\n"
        );
        svg += &text(right + 6.0, y + 13.0, "start", &format!("{ratio:.1}× {}", peer.contender));
    }
    svg + "</svg>\n"
}
