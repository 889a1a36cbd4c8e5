//! `cargo xtask accuracy FOLDER`: training without options, against the best of a Python user's tries.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod coverage;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use ml_workflow::{Result, Table, Trainer};

/// Each file and its target, and the least test loss of the peers that docs/accuracy.md lists, with
/// rows 4, 8, … held out.
const TABLES: [(&str, &str, f64, &str); 7] = [
    ("adult_train.csv.gz", "income", 0.2610, "FLAML"),
    ("california_housing.csv", "median_house_value", 46_147.0, "CatBoost"),
    ("titanic.csv", "Survived", 0.4081, "FLAML"),
    ("german_credit.csv", "class", 0.4796, "CatBoost"),
    ("sms_spam.csv", "label", 0.0516, "TF-IDF"),
    ("esl/saheart.csv", "chd", 0.5141, "linear"),
    ("mnist_5k.csv.gz", "label", 0.2148, "FLAML"),
];

/// Trains with no options on three rows in four, and measures the loss on the fourth
#[derive(Parser)]
#[command(bin_name = "cargo xtask accuracy")]
struct Options {
    /// The folder of the tables that docs/accuracy.md lists
    #[arg(required_unless_present = "coverage")]
    folder: Option<PathBuf>,
    /// In place of that, see how often the stated interval holds on so many simulated tables of each kind
    #[arg(long, value_name = "RUNS", conflicts_with = "folder")]
    coverage: Option<std::num::NonZeroUsize>,
    /// Which of every four rows is held out; the peers' figures are for the fourth
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=4))]
    held_out: u8,
    /// Use this file of the folder in place of those tables (repeatable)
    #[arg(long, num_args = 2, value_names = ["FILE", "TARGET"])]
    table: Vec<String>,
}

struct Outcome {
    metric: &'static str,
    loss: f64,
    estimate: f64,
    members: usize,
    seconds: f64,
}

impl Options {
    fn measure(&self, file: &str, target: &str) -> Result<Outcome> {
        let table = Table::read(self.folder.clone().unwrap_or_default().join(file))?;
        let (test, train): (Vec<_>, Vec<_>) =
            (0..table.nrows()).partition(|row| row % 4 + 1 == usize::from(self.held_out));
        let (train, start) = (table.select(&train)?, Instant::now());
        let training = Trainer::new(target).train(&train)?;
        let seconds = start.elapsed().as_secs_f64();
        let metrics = training.model.evaluate(&table.select(&test)?)?.metrics;
        Ok(Outcome {
            metric: training.metric.name(),
            loss: metrics.iter().find(|own| own.0 == training.metric).map_or(f64::NAN, |own| own.1),
            estimate: training.estimate.map_or(f64::NAN, |estimate| estimate.value),
            members: training.model.members().len(),
            seconds,
        })
    }

    fn run(&self) -> Result<()> {
        if let Some(runs) = self.coverage {
            return coverage::run(runs.get());
        }
        let usual = TABLES.map(|(file, target, loss, peer)| {
            (file, target, (self.held_out == 4).then_some((loss, peer)))
        });
        let given: Vec<_> =
            self.table.chunks(2).map(|pair| (&pair[0][..], &pair[1][..], None)).collect();
        println!(
            "| Table | Metric | ml-rs | Its estimate | Best peer | Ratio | Members | Seconds |"
        );
        println!("|---|---|--:|--:|--:|--:|--:|--:|");
        let mut ratios = Vec::new();
        for &(file, target, peer) in if given.is_empty() { &usual[..] } else { &given } {
            let Outcome { metric, loss, estimate, members, seconds } =
                self.measure(file, target)?;
            let against =
                peer.map(|(best, name)| format!("{} ({name}) | {:.3}", digits(best), loss / best));
            let (own, against) =
                ([loss, estimate].map(digits).join(" | "), against.unwrap_or("|".to_owned()));
            println!("| `{file}` | {metric} | {own} | {against} | {members} | {seconds:.1} |");
            ratios.extend(peer.map(|(best, _)| loss / best));
        }
        if let Some(worst) = ratios.iter().copied().reduce(f64::max) {
            let mean =
                (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!("\nGeometric mean of the ratios: {mean:.3}. The highest: {worst:.3}.");
        }
        Ok(())
    }
}

fn digits(value: f64) -> String {
    format!("{value:.*}", if value < 100.0 { 4 } else { 0 })
}

fn main() -> ExitCode {
    match Options::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
