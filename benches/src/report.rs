//! The tables of results, as Markdown.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use ml_benches::stopwatch::Timing;
use ml_benches::workloads::Workload;

/// One contender's timing and quality, or why it has none. ml-rs comes first in each list.
pub(crate) struct Outcome {
    pub(crate) contender: String,
    pub(crate) result: Result<(Timing, f64), String>,
}

fn median(timing: &Timing) -> f64 {
    let mut seconds = timing.seconds.clone();
    seconds.sort_by(f64::total_cmp);
    seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
}

/// The outcome's median time, if its quality is within the slack of the best.
fn counted(workload: &Workload, outcomes: &[Outcome], outcome: &Outcome) -> Option<f64> {
    let best = outcomes.iter().flat_map(|o| &o.result).map(|r| r.1).fold(f64::INFINITY, f64::min);
    let (timing, quality) = outcome.result.as_ref().ok()?;
    (*quality <= best + workload.slack * best.abs()).then(|| median(timing))
}

fn table(header: &[&str]) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(header);
    table
}

fn time(seconds: f64) -> String {
    if seconds < 1e-3 { format!("{:.2} µs", seconds * 1e6) } else { format!("{seconds:.3} s") }
}

fn memory(timing: &Timing) -> String {
    timing.peak_bytes.map_or_else(String::new, |bytes| format!("{:.0} MB", bytes as f64 / 1e6))
}

pub(crate) fn details(workload: &Workload, outcomes: &[Outcome]) -> String {
    let mut table =
        table(&["Contender", "Median", "Runs", workload.quality, "Peak memory", "Note"]);
    for outcome in outcomes {
        let cells = match &outcome.result {
            Ok((timing, quality)) => {
                let counts = counted(workload, outcomes, outcome).is_some();
                let note = if counts { "" } else { "quality outside the slack" };
                let (runs, quality) = (timing.seconds.len().to_string(), format!("{quality:.9}"));
                [time(median(timing)), runs, quality, memory(timing), note.to_owned()]
            }
            Err(why) => [String::new(), String::new(), String::new(), String::new(), why.clone()],
        };
        table.add_row([outcome.contender.clone()].into_iter().chain(cells));
    }
    format!("{}: {}\n\n{table}\n", workload.name, workload.title)
}

pub(crate) fn summary(results: &[(Workload, Vec<Outcome>)], threads: usize) -> String {
    let header =
        ["Workload", "ml-rs", "Peak memory", "scikit-learn", "÷ ours", "Fastest peer", "÷ ours"];
    let (mut table, mut log_ratios) = (table(&header), Vec::new());
    for (workload, outcomes) in results {
        let counted = |outcome| counted(workload, outcomes, outcome);
        let Some((ours, (timing, _))) = counted(&outcomes[0]).zip(outcomes[0].result.as_ref().ok())
        else {
            table.add_row([workload.name, "does not count"]);
            continue;
        };
        let mut row = vec![workload.name.to_owned(), time(ours), memory(timing)];
        let plain = outcomes.iter().find(|outcome| outcome.contender == "scikit-learn");
        row.extend(match plain.map(|outcome| (&outcome.result, counted(outcome))) {
            Some((Ok((timing, _)), counts)) => {
                let mark = if counts.is_some() { "" } else { " (worse quality)" };
                [time(median(timing)) + mark, format!("{:.2}×", median(timing) / ours)]
            }
            Some((Err(why), _)) => [why.clone(), String::new()],
            None => Default::default(),
        });
        let peers = outcomes[1..].iter().filter_map(|peer| Some((counted(peer)?, &peer.contender)));
        if let Some((seconds, name)) = peers.min_by(|a, b| a.0.total_cmp(&b.0)) {
            row.extend([format!("{name} {}", time(seconds)), format!("{:.2}×", seconds / ours)]);
            log_ratios.push((seconds / ours).ln());
        }
        table.add_row(row);
    }
    let mut text = format!("Medians on {threads} threads\n\n{table}");
    if !log_ratios.is_empty() {
        let mean = (log_ratios.iter().sum::<f64>() / log_ratios.len() as f64).exp();
        text += &format!(
            "\n\nGeometric mean against the fastest peer, of {}: {mean:.2}×",
            log_ratios.len()
        );
    }
    text
}
