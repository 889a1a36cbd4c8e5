//! The tables of results, as Markdown.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use ml_benches::jobs::Job;
use ml_benches::stopwatch::Timing;

use crate::contender::library;

/// One contender's timing and quality, or why it has none.
pub(crate) struct Outcome {
    pub(crate) contender: String,
    pub(crate) result: Result<(Timing, f64), String>,
}

impl Outcome {
    pub(crate) fn library(&self) -> &str {
        library(&self.contender)
    }
}

/// All that was measured on one job.
pub(crate) struct Contest {
    pub(crate) job: Job,
    /// The training rows, the test rows and the columns.
    pub(crate) shape: (usize, usize, usize),
    /// ml-rs comes first.
    pub(crate) outcomes: Vec<Outcome>,
    /// Our median seconds on one thread, and on a tenth of the rows.
    pub(crate) scaling: Option<(f64, f64)>,
}

impl Contest {
    /// The outcome's median time, if its quality is within the slack of the best.
    fn counted(&self, outcome: &Outcome) -> Option<f64> {
        let qualities = self.outcomes.iter().flat_map(|o| &o.result).map(|result| result.1);
        let best = qualities.fold(f64::INFINITY, f64::min);
        let (timing, quality) = outcome.result.as_ref().ok()?;
        (*quality <= best + self.job.slack * best.abs()).then(|| median(timing))
    }

    /// The fastest peer whose time counts, and that time. If none counts, it is the best in quality, so
    /// that a job does not leave the mean because we do it better.
    pub(crate) fn fastest_peer(&self) -> Option<(&Outcome, f64)> {
        let peers = self.outcomes.iter().skip(1);
        let counted = peers.clone().filter_map(|peer| Some((peer, self.counted(peer)?)));
        counted.min_by(|a, b| a.1.total_cmp(&b.1)).or_else(|| {
            let judged = peers.filter_map(|peer| Some((peer, peer.result.as_ref().ok()?)));
            judged.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).map(|(peer, own)| (peer, median(&own.0)))
        })
    }

    /// The fastest peer's time over ours, if ours counts.
    pub(crate) fn ratio(&self) -> Option<f64> {
        Some(self.fastest_peer()?.1 / self.counted(&self.outcomes[0])?)
    }

    /// Puts failures and losses in quality first, then the ratios, and jobs without a peer last.
    pub(crate) fn rank(&self) -> f64 {
        self.counted(&self.outcomes[0]).map_or(0.0, |_| self.ratio().unwrap_or(f64::INFINITY))
    }

    fn result(&self, contender: &str) -> Option<&(Timing, f64)> {
        self.outcomes.iter().find(|o| o.contender == contender)?.result.as_ref().ok()
    }

    /// scikit-learn with the fewest settings of its own.
    fn scikit_learn(&self) -> Option<&Outcome> {
        self.outcomes
            .iter()
            .filter(|o| o.library() == "scikit-learn")
            .min_by_key(|o| o.contender.len())
    }

    fn title(&self) -> String {
        let (Job { learner, data, call, .. }, (rows, test, columns)) = (self.job, self.shape);
        let word = |word: &str| match word {
            _ if word.contains('×') => format!("{rows}×{columns}"),
            _ if word.starts_with("test=") => format!("test={test}"),
            _ => word.to_owned(),
        };
        let data: Vec<_> = data.0.split_whitespace().map(word).collect();
        format!("{}; {}", format!("{call} {}", learner.0).trim(), data.join(" "))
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
    let Contest { job, outcomes, .. } = contest;
    let mut table =
        table(&["Contender", "Median", "Runs", job.judge.title, "MB added", "MB in all"]);
    for outcome in outcomes {
        let mut row = vec![outcome.contender.clone(), contest.standing(outcome)];
        if let Ok((timing, quality)) = &outcome.result {
            row.extend([timing.seconds.len().to_string(), format!("{quality:.9}")]);
            row.extend([timing.added_bytes, timing.process_bytes].map(megabytes));
        }
        table.add_row(row);
    }
    format!("{}: {}\n\n{table}\n", job.name, contest.title())
}

/// The sections that sum up a run, whose `contests` come worst first.
pub(crate) fn results(contests: &[Contest], threads: usize) -> String {
    let those =
        |test: fn(&Job) -> bool| contests.iter().filter(|c| test(&c.job)).collect::<Vec<_>>();
    let (main, whole) = (those(|job| job.is_main), those(Job::is_whole));
    let sections = [
        ("Headline", headline(&those(|_| true), &main, &whole)),
        ("Whole jobs", speeds(&whole)),
        ("Main jobs", speeds(&main)),
        ("Other jobs", speeds(&those(|job| !job.is_main && !job.is_whole()))),
        ("Memory", memory(&main)),
        ("Threads and rows", scaling(contests, threads)),
    ];
    let sections = sections.into_iter().filter(|(_, text)| !text.is_empty());
    sections.map(|(title, text)| format!("### {title}\n\n{text}\n")).collect::<Vec<_>>().join("\n")
}

/// The geometric mean of the ratios, their number, and the worst.
fn summary(contests: &[&Contest], which: &str) -> Option<String> {
    let ratios: Vec<_> = contests.iter().filter_map(|c| Some((c.ratio()?, c.job.name))).collect();
    let (&(lowest, worst), count) = (ratios.first()?, ratios.len());
    let mean = (ratios.iter().map(|own| own.0.ln()).sum::<f64>() / count as f64).exp();
    let twice = ratios.iter().filter(|own| own.0 >= 2.0).count();
    Some(format!(
        "- **{} the speed of the fastest peer**, in geometric mean over {count} {which}. {twice} reach 2×, \
         and the worst is `{worst}` at {}.",
        times(mean),
        times(lowest)
    ))
}

fn headline(all: &[&Contest], main: &[&Contest], whole: &[&Contest]) -> String {
    let groups =
        [(all, "jobs of all kinds"), (main, "main jobs"), (whole, "whole jobs through `ml`")];
    let mut lines: Vec<_> = groups.iter().filter_map(|(own, which)| summary(own, which)).collect();
    for (what, ranks) in [
        ("Slower than a peer", f64::MIN_POSITIVE..=1.0),
        ("Failed, or worse in quality", 0.0..=0.0),
    ] {
        let losses = all.iter().filter(|contest| ranks.contains(&contest.rank()));
        let names: Vec<_> = losses.map(|contest| format!("`{}`", contest.job.name)).collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        lines.push(format!("- {what}: {names}."));
    }
    for contest in all {
        let what = match contest.job.call {
            "rows" => "One row through 100 boosted trees",
            "records" => "One record through a default model, from Rust",
            _ => continue,
        };
        let latency = |outcome: &Outcome| {
            let seconds = median(&outcome.result.as_ref().ok()?.0) / contest.shape.1 as f64;
            Some(format!("{} {:.1} µs", outcome.contender, seconds * 1e6))
        };
        let each: Vec<_> = contest.outcomes.iter().filter_map(latency).collect();
        lines.push(format!("- {what}: {}.", each.join(", ")));
    }
    lines.join("\n")
}

fn speeds(contests: &[&Contest]) -> String {
    let quality_title = "Quality, ours / fastest peer's";
    let mut table = table(&["Job", "ml-rs", "Fastest peer", "scikit-learn", quality_title, "What"]);
    for contest in contests {
        let (fastest, ours) = (contest.fastest_peer().map(|peer| peer.0), &contest.outcomes[0]);
        let results = [ours].into_iter().chain(fastest).flat_map(|outcome| &outcome.result);
        let qualities: Vec<_> = results.map(|result| quality(result.1)).collect();
        table.add_row([
            format!("`{}`", contest.job.name),
            contest.standing(ours),
            fastest.map(|o| format!("{} {}", o.library(), contest.standing(o))).unwrap_or_default(),
            contest.scikit_learn().map(|outcome| contest.standing(outcome)).unwrap_or_default(),
            format!("{}: {}", contest.job.judge.title, qualities.join(" / ")),
            contest.title(),
        ]);
    }
    if table.is_empty() { String::new() } else { table.to_string() }
}

fn memory(contests: &[&Contest]) -> String {
    let mut table = table(&[
        "Job",
        "MB that the call adds, ours / scikit-learn's",
        "Peak MB of the process, ours / scikit-learn's",
    ]);
    for contest in contests {
        let both = |bytes: fn(&Timing) -> Option<u64>| {
            let of = |own: Option<&Outcome>| {
                megabytes(own.and_then(|o| bytes(&o.result.as_ref().ok()?.0)))
            };
            format!("{} / {}", of(contest.outcomes.first()), of(contest.scikit_learn()))
        };
        let name = format!("`{}`", contest.job.name);
        table.add_row([name, both(|t| t.added_bytes), both(|t| t.process_bytes)]);
    }
    if table.is_empty() { String::new() } else { table.to_string() }
}

fn scaling(contests: &[Contest], threads: usize) -> String {
    let speed_up = format!("Speed on {threads} threads against one");
    let mut table = table(&["Job", &speed_up, "Time on all rows against a tenth"]);
    for contest in contests {
        let Some(ours) = contest.result("ml-rs").map(|result| median(&result.0)) else { continue };
        if let Some((one, tenth)) = contest.scaling {
            let name = format!("`{}`", contest.job.name);
            table.add_row([name, times(one / ours), format!("{:.1}×", ours / tenth)]);
        }
    }
    if table.is_empty() { String::new() } else { table.to_string() }
}
