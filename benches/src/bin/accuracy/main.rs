//! `cargo xtask accuracy FOLDER`: training without options, against AutoGluon and against the best of a Python user's tries.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod coverage;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use cpu_time::ProcessTime;
use ml_workflow::{Effort, Result, Table, Trainer};

use tables::{SOURCES, split};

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

/// AutoGluon's recorded test loss and CPU seconds on some of [`SOURCES`].
const AUTOGLUON: [(&str, f64, f64); 14] = [
    ("abalone", 2.0708, 45.0),
    ("anneal", 0.007_982_8, 123.0),
    ("coupon", 0.49199, 173.0),
    ("cpu_act", 2.1233, 157.0),
    ("electrical_grid", 0.075_772, 145.0),
    ("employee_salaries", 7202.9, 253.0),
    ("eucalyptus", 0.69316, 72.0),
    ("kr_vs_kp", 0.021_876, 71.0),
    ("marketing_campaign", 0.23876, 24.0),
    ("midwest_survey", 1.0176, 99.0),
    ("phoneme", 0.22424, 84.0),
    ("pima_diabetes", 0.51061, 11.0),
    ("soybean", 0.1437, 93.0),
    ("telco_churn", 0.38955, 60.0),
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
    /// Use only these of the listed tables, among which may be those that have no peer's figure
    #[arg(long, value_delimiter = ',', conflicts_with = "table")]
    only: Vec<String>,
    /// How much to search
    #[arg(long, default_value = "normal", value_parser = effort)]
    effort: Effort,
}

/// A peer's loss, and what is said beside it.
type Peer = Option<(f64, String)>;

impl Options {
    /// Prints a line of the table, and returns the ratio to the peer.
    fn measure(
        &self,
        name: &str,
        trainer: Trainer,
        [train, test]: [Table; 2],
        peer: Peer,
    ) -> Result<Option<f64>> {
        let start = ProcessTime::now();
        let training = trainer.effort(self.effort).train(&train)?;
        let (seconds, start) = (start.elapsed().as_secs_f64(), Instant::now());
        training.model.predict(&test)?;
        let per_row = start.elapsed().as_secs_f64() * 1e6 / test.nrows() as f64;
        let metrics = training.model.evaluate(&test)?.metrics;
        let loss =
            metrics.iter().find(|own| own.0 == training.metric).map_or(f64::NAN, |own| own.1);
        // The first is for rows like those of training, as the test rows are.
        let estimate = training
            .model
            .trained()
            .and_then(|own| own.estimates.first())
            .map_or(f64::NAN, |own| own.estimate);
        let peer = peer.filter(|_| self.held_out == 4);
        let against = peer
            .as_ref()
            .map(|(best, note)| format!("{} ({note}) | {:.3}", digits(*best), loss / best));
        println!(
            "| `{name}` | {} | {} | {} | {} | {seconds:.1} | {per_row:.1} |",
            training.metric.name(),
            [loss, estimate].map(digits).join(" | "),
            against.unwrap_or("|".to_owned()),
            training.model.members().len(),
        );
        Ok(peer.map(|(best, _)| loss / best))
    }

    fn run(&self) -> Result<()> {
        if let Some(runs) = self.coverage {
            return coverage::run(runs.get());
        }
        let (folder, held_out) = (self.folder.clone().unwrap_or_default(), self.held_out.into());
        let is_wanted = |name: &str, has_peer: bool| match self.only.is_empty() {
            true => has_peer && self.table.is_empty(),
            false => self.only.iter().any(|own| own == name),
        };
        let sources = SOURCES.iter().filter_map(|source| {
            let peer = AUTOGLUON
                .iter()
                .find(|own| own.0 == source.name)
                .map(|own| (own.1, format!("{} s", own.2)));
            let measure = |peer| {
                self.measure(source.name, source.trainer(), source.split(&folder, held_out)?, peer)
            };
            is_wanted(source.name, peer.is_some()).then(|| measure(peer))
        });
        print_table("AutoGluon", sources)?;
        let usual = TABLES.iter().filter(|own| is_wanted(own.0, true));
        let usual =
            usual.map(|&(file, target, loss, peer)| (file, target, Some((loss, peer.to_owned()))));
        let files =
            usual.chain(self.table.chunks(2).map(|pair| (&pair[0][..], &pair[1][..], None)));
        print_table(
            "Best peer",
            files.map(|(file, target, peer)| {
                let table = Table::read(folder.join(file))?;
                let parts = split(&table, &Vec::from_iter(0..table.nrows()), held_out)?;
                self.measure(file, Trainer::new(target), parts, peer)
            }),
        )
    }
}

/// Taking each of the `lines` prints it, and gives its ratio to the `peer`.
fn print_table(peer: &str, lines: impl Iterator<Item = Result<Option<f64>>>) -> Result<()> {
    println!(
        "| Table | Metric | ml-rs | Its estimate | {peer} | Ratio | Members | CPU seconds | µs a row |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut ratios: Vec<f64> = lines.filter_map(Result::transpose).collect::<Result<_>>()?;
    ratios.sort_by(f64::total_cmp);
    if let Some(worst) = ratios.last() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let median = ratios[ratios.len() / 2].midpoint(ratios[(ratios.len() - 1) / 2]);
        println!(
            "\nGeometric mean of the ratios: {mean:.3}. Their median: {median:.3}. The highest: {worst:.3}."
        );
    }
    println!();
    Ok(())
}

fn effort(name: &str) -> std::result::Result<Effort, &'static str> {
    Effort::ALL
        .iter()
        .copied()
        .find(|own| own.name() == name)
        .ok_or("not quick, normal or thorough")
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
