//! Times ml-rs and its peers in turn on the same arrays. `cargo xtask bench` sets it up and starts it.
//!
//! Each contender runs in a process of its own, reads the arrays from a folder, and leaves there its
//! times and its output. One function of the workload judges every output.
//!
//! To add a workload, put it in a file under `src/workloads/`, and its peers in one under `peers/`.
//! Once built, `target/release/ml-benches [WORKLOAD] --python target/peers/bin/python` runs it without
//! Cargo, as a profiler needs.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod contender;
mod report;

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;
use ml_benches::arrays::Arrays;
use ml_benches::data::Source;
use ml_benches::stopwatch::Stopwatch;
use ml_benches::workloads::{self, Workload};

use contender::Contender;
use report::Outcome;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times ml-rs and its peers on the same arrays, with the same threads.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Options {
    /// Workloads, or the start of their names [default: all]
    workloads: Vec<String>,
    /// Time only these peers (repeatable)
    #[arg(long, value_name = "NAME")]
    peer: Vec<String>,
    /// Time ml-rs alone
    #[arg(long)]
    no_peers: bool,
    /// The most runs of each contender; none starts after 10 seconds
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Give up on a contender after this many seconds
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    timeout: u64,
    /// A factor on the row counts
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The seed of the data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Threads for every contender
    #[arg(long, default_value_t = rayon::current_num_threads())]
    threads: usize,
    /// A Python that has the peers
    #[arg(long, hide = true)]
    python: Option<PathBuf>,
    /// The program that runs the Rust peers
    #[arg(long, hide = true)]
    rust_peers: Option<PathBuf>,
}

fn main() -> Result<()> {
    if let [_, "run", workload, _, folder, runs] =
        std::env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..]
    {
        return run_ours(workload, Path::new(folder), runs.parse()?);
    }
    let options = Options::parse();
    let mut results = Vec::new();
    for workload in chosen(&options.workloads)? {
        let outcomes = contest(&workload, &options)?;
        println!("{}", report::details(&workload, &outcomes));
        results.push((workload, outcomes));
    }
    println!("{}", report::summary(&results, options.threads));
    Ok(())
}

fn chosen(prefixes: &[String]) -> Result<Vec<Workload>> {
    let mut all = workloads::all();
    let names: Vec<_> = all.iter().map(|workload| workload.name).collect();
    if let Some(unknown) = prefixes.iter().find(|p| !names.iter().any(|name| name.starts_with(*p)))
    {
        return Err(
            format!("no workload starts with {unknown}; there are {}", names.join(", ")).into()
        );
    }
    all.retain(|w| prefixes.is_empty() || prefixes.iter().any(|prefix| w.name.starts_with(prefix)));
    Ok(all)
}

fn contest(workload: &Workload, options: &Options) -> Result<Vec<Outcome>> {
    let arrays = (workload.data)(&mut Source::new(options.seed, options.scale));
    let folder = tempfile::tempdir()?;
    arrays.write(folder.path())?;
    let run = |contender: Contender| {
        eprintln!("{}: {}", workload.name, contender.name);
        let result = contender.run(workload.name, folder.path(), options);
        let judged = result.map(|(timing, output)| (timing, (workload.judge)(&arrays, &output)));
        Outcome { contender: contender.name, result: judged.map_err(|error| error.to_string()) }
    };
    Ok(Contender::all(workload.name, options)?.into_iter().map(run).collect())
}

fn run_ours(name: &str, folder: &Path, runs: usize) -> Result<()> {
    let workload =
        workloads::all().into_iter().find(|w| w.name == name).ok_or("no such workload")?;
    let mut stopwatch = Stopwatch::new(runs);
    let output = (workload.run)(&Arrays::read(folder)?, &mut stopwatch)?;
    Ok(stopwatch.hand_in(&output, folder)?)
}
