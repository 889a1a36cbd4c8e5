//! The tables of results, as Markdown.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use ml_benches::stopwatch::Timing;
use ml_benches::workloads::{SINGLE_ROWS, Workload};

/// The workloads whose geometric mean is the headline. Later ones are listed apart, so that adding
/// one that suits us cannot raise it.
const HEADLINE: [&str; 16] = [
    "boosting-fit",
    "boosting-predict",
    "forest-fit",
    "forest-predict",
    "tree",
    "logistic",
    "svm-linear",
    "ridge",
    "lasso",
    "svm-rbf",
    "knn-wide",
    "knn-narrow",
    "k-means",
    "dbscan",
    "mixture",
    "pca",
];

/// One contender's timing and quality, or why it has none.
pub(crate) struct Outcome {
    pub(crate) contender: String,
    pub(crate) result: Result<(Timing, f64), String>,
}

/// All that was measured on one workload.
pub(crate) struct Contest {
    pub(crate) workload: Workload,
    /// ml-rs comes first.
    pub(crate) outcomes: Vec<Outcome>,
    /// Our median seconds on one thread.
    pub(crate) on_one_thread: Option<f64>,
    /// Our median seconds on a tenth of the rows.
    pub(crate) on_a_tenth: Option<f64>,
}

impl Contest {
    pub(crate) fn is_headline(&self) -> bool {
        HEADLINE.contains(&self.workload.name)
    }

    /// The outcome's median time, if its quality is within the slack of the best.
    fn counted(&self, outcome: &Outcome) -> Option<f64> {
        let qualities = self.outcomes.iter().flat_map(|o| &o.result).map(|result| result.1);
        let best = qualities.fold(f64::INFINITY, f64::min);
        let (timing, quality) = outcome.result.as_ref().ok()?;
        (*quality <= best + self.workload.slack * best.abs()).then(|| median(timing))
    }

    /// The fastest peer whose time counts, and that time.
    pub(crate) fn fastest_peer(&self) -> Option<(&Outcome, f64)> {
        let peers = self.outcomes[1..].iter().filter_map(|peer| Some((peer, self.counted(peer)?)));
        peers.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The fastest peer's time over ours, if both count.
    pub(crate) fn ratio(&self) -> Option<f64> {
        Some(self.fastest_peer()?.1 / self.counted(&self.outcomes[0])?)
    }

    fn result(&self, contender: &str) -> Option<&(Timing, f64)> {
        self.outcomes.iter().find(|o| o.contender == contender)?.result.as_ref().ok()
    }

    /// The outcome's time and its ratio to ours, or why there is none.
    fn standing(&self, outcome: &Outcome) -> String {
        let seconds = match &outcome.result {
            Ok((timing, _)) => median(timing),
            Err(why) => return why.clone(),
        };
        let ours = self.result("ml-rs").filter(|_| outcome.contender != "ml-rs");
        let ratio = ours.map(|ours| format!(", {}", times(seconds / median(&ours.0))));
        let mark = if self.counted(outcome).is_some() { "" } else { " (worse quality)" };
        time(seconds) + &ratio.unwrap_or_default() + mark
    }
}

pub(crate) fn median(timing: &Timing) -> f64 {
    let mut seconds = timing.seconds.clone();
    seconds.sort_by(f64::total_cmp);
    seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
}

fn table(header: &[&str]) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(header);
    table
}

fn time(seconds: f64) -> String {
    if seconds < 1e-3 { format!("{:.2} µs", seconds * 1e6) } else { format!("{seconds:.3} s") }
}

fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 10.0 { 2 } else { 0 })
}

fn megabytes(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "–".to_owned(), |bytes| format!("{:.0}", bytes as f64 / 1e6))
}

/// Six significant digits.
fn quality(value: f64) -> String {
    let digits = if value.is_normal() { 5.0 - value.abs().log10().floor() } else { 0.0 };
    format!("{value:.*}", digits.max(0.0) as usize)
}

pub(crate) fn details(contest: &Contest) -> String {
    let Contest { workload, outcomes, .. } = contest;
    let mut table =
        table(&["Contender", "Median", "Runs", workload.quality, "MB added", "MB in all"]);
    for outcome in outcomes {
        let mut row = vec![outcome.contender.clone(), contest.standing(outcome)];
        if let Ok((timing, quality)) = &outcome.result {
            row.extend([timing.seconds.len().to_string(), format!("{quality:.9}")]);
            row.extend([timing.added_bytes, timing.process_bytes].map(megabytes));
        }
        table.add_row(row);
    }
    format!("{}: {}\n\n{table}\n", workload.name, workload.title)
}

/// The sections that sum up a run.
pub(crate) fn results(contests: &[Contest], threads: usize) -> String {
    let (main, others): (Vec<_>, Vec<_>) = contests.iter().partition(|c| c.is_headline());
    let sections = [
        ("Headline", headline(&main, contests)),
        ("Main workloads", speeds(&main)),
        ("Other workloads", speeds(&others)),
        ("Memory", memory(contests)),
        ("Threads and rows", scaling(contests, threads)),
    ];
    let sections = sections.into_iter().filter(|(_, text)| !text.is_empty());
    sections.map(|(title, text)| format!("### {title}\n\n{text}\n")).collect::<Vec<_>>().join("\n")
}

fn headline(main: &[&Contest], all: &[Contest]) -> String {
    let logs: Vec<f64> = main.iter().filter_map(|contest| contest.ratio()).map(f64::ln).collect();
    let mut lines = Vec::new();
    if !logs.is_empty() {
        let mean = times((logs.iter().sum::<f64>() / logs.len() as f64).exp());
        let (count, of) = (logs.len(), HEADLINE.len());
        lines.push(format!(
            "- **{mean} the speed of the fastest peer**, in geometric mean over {count} of the {of} \
             main workloads."
        ));
        let losses = all.iter().filter(|c| c.fastest_peer().is_some() && c.ratio() <= Some(1.0));
        let names: Vec<_> = losses.map(|contest| format!("`{}`", contest.workload.name)).collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        lines.push(format!("- Losses, in time or quality: {names}."));
    }
    if let Some(contest) = all.iter().find(|contest| contest.workload.name == "boosting-row") {
        let latency = |outcome: &Outcome| {
            let seconds = median(&outcome.result.as_ref().ok()?.0) / SINGLE_ROWS as f64;
            Some(format!("{} {:.1} µs", outcome.contender, seconds * 1e6))
        };
        let each: Vec<_> = contest.outcomes.iter().filter_map(latency).collect();
        lines.push(format!("- One row through 100 boosted trees: {}.", each.join(", ")));
    }
    lines.join("\n")
}

fn speeds(contests: &[&Contest]) -> String {
    let mut table = table(&[
        "Workload",
        "Job",
        "ml-rs",
        "Fastest peer",
        "scikit-learn",
        "Quality, ours / fastest peer's",
    ]);
    for contest in contests {
        let (fastest, ours) = (contest.fastest_peer().map(|peer| peer.0), &contest.outcomes[0]);
        let plain = contest.outcomes.iter().find(|outcome| outcome.contender == "scikit-learn");
        let results = [ours].into_iter().chain(fastest).flat_map(|outcome| &outcome.result);
        let qualities: Vec<_> = results.map(|result| quality(result.1)).collect();
        table.add_row([
            format!("`{}`", contest.workload.name),
            contest.workload.title.to_owned(),
            contest.standing(ours),
            fastest.map(|o| format!("{} {}", o.contender, contest.standing(o))).unwrap_or_default(),
            plain.map(|outcome| contest.standing(outcome)).unwrap_or_default(),
            format!("{}: {}", contest.workload.quality, qualities.join(" / ")),
        ]);
    }
    if contests.is_empty() { String::new() } else { table.to_string() }
}

fn memory(contests: &[Contest]) -> String {
    let mut table = table(&[
        "Workload",
        "MB that the call adds, ours / scikit-learn's",
        "Peak MB of the process, ours / scikit-learn's",
    ]);
    for contest in contests {
        let both = |bytes: fn(&Timing) -> Option<u64>| {
            let of = |name| megabytes(contest.result(name).and_then(|result| bytes(&result.0)));
            format!("{} / {}", of("ml-rs"), of("scikit-learn"))
        };
        let name = format!("`{}`", contest.workload.name);
        table.add_row([name, both(|t| t.added_bytes), both(|t| t.process_bytes)]);
    }
    table.to_string()
}

fn scaling(contests: &[Contest], threads: usize) -> String {
    let speed_up = format!("Speed on {threads} threads against one");
    let mut table = table(&["Workload", &speed_up, "Time on all rows against a tenth"]);
    for contest in contests {
        let Some(ours) = contest.result("ml-rs").map(|result| median(&result.0)) else { continue };
        if let Some((one, tenth)) = contest.on_one_thread.zip(contest.on_a_tenth) {
            let name = format!("`{}`", contest.workload.name);
            table.add_row([name, times(one / ours), format!("{:.1}×", ours / tenth)]);
        }
    }
    if table.is_empty() { String::new() } else { table.to_string() }
}
