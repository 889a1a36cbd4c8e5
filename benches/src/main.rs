//! Times ml-rs and its peers in turn on the same arrays. `cargo xtask bench` sets it up and starts it.
//!
//! Each contender runs in a process of its own, reads the arrays from a folder, and leaves there its
//! times and its output. One function of the workload judges every output.
//!
//! To add a workload, put it in a file under `src/workloads/`, and its peers in one under `peers/`.
//! Once built, `target/release/ml-benches [WORKLOAD] --python target/peers/bin/python` runs it without
//! Cargo, as a profiler needs.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod chart;
mod contender;
mod page;
mod report;

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;
use ml_benches::arrays::Arrays;
use ml_benches::data::Source;
use ml_benches::stopwatch::Stopwatch;
use ml_benches::workloads::{self, Workload};

use contender::Contender;
use report::{Contest, Outcome};

/// A peer runs once if that takes so many times as long as the fastest peer before it, and at least
/// so many seconds, which is more than warming up could explain.
const HOPELESS: (f64, f64) = (3.0, 2.0);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times ml-rs and its peers on the same arrays, with the same threads.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Options {
    /// Workloads, or the start of their names [default: all]
    workloads: Vec<String>,
    /// Time only these peers (repeatable); ml_rs is our Python package
    #[arg(long, value_name = "NAME")]
    peer: Vec<String>,
    /// Time ml-rs alone
    #[arg(long)]
    no_peers: bool,
    /// Time linfa and smartcore too, which takes several times as long
    #[arg(long)]
    with_rust_peers: bool,
    /// Also time ml-rs on one thread, and on a tenth of the rows
    #[arg(long)]
    scaling: bool,
    /// Put the results, with those of --scaling, into docs/performance.md and its chart
    #[arg(long, conflicts_with = "no_peers")]
    write: bool,
    /// The most runs of each contender; none starts after 6 seconds
    #[arg(long, default_value_t = 3)]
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
    let setting = options.write.then(|| page::setting(&options)).transpose()?;
    let mut contests = Vec::new();
    for workload in chosen(&options.workloads)? {
        let contest = contest(workload, &options)?;
        println!("{}", report::details(&contest));
        contests.push(contest);
    }
    let results = report::results(&contests, options.threads);
    println!("{results}");
    if let Some(setting) = setting {
        page::write(&setting, &results, &chart::svg(&contests))?;
    }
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

fn contest(workload: Workload, options: &Options) -> Result<Contest> {
    let (ours, name) = (Contender::ours()?, workload.name);
    let prepare = |scale: f64| -> Result<_> {
        let arrays = (workload.data)(&mut Source::new(options.seed, scale));
        let folder = tempfile::tempdir()?;
        arrays.write(folder.path())?;
        Ok((arrays, folder))
    };
    let time_ours = |folder: &Path, threads: usize| {
        ours.run(name, folder, options, threads, f64::INFINITY).map(|run| report::median(&run.0))
    };
    let (arrays, folder) = prepare(options.scale)?;
    let outcome = |contender: &Contender, hopeless: f64| {
        eprintln!("{name}: {}", contender.name);
        let result = contender.run(name, folder.path(), options, options.threads, hopeless);
        let judged = result.map(|(timing, output)| (timing, (workload.judge)(&arrays, &output)));
        Outcome { contender: contender.name.clone(), result: judged.map_err(|e| e.to_string()) }
    };
    let outcomes = vec![outcome(&ours, f64::INFINITY)];
    let mut contest = Contest { workload, outcomes, on_one_thread: None, on_a_tenth: None };
    if options.scaling || options.write {
        contest.on_one_thread = time_ours(folder.path(), 1).ok();
        contest.on_a_tenth =
            time_ours(prepare(0.1 * options.scale)?.1.path(), options.threads).ok();
    }
    for peer in Contender::peers(name, options)? {
        let fastest = contest.fastest_peer().map_or(f64::INFINITY, |fastest| fastest.1);
        contest.outcomes.push(outcome(&peer, (HOPELESS.0 * fastest).max(HOPELESS.1)));
    }
    Ok(contest)
}

fn run_ours(name: &str, folder: &Path, runs: usize) -> Result<()> {
    let workload =
        workloads::all().into_iter().find(|w| w.name == name).ok_or("no such workload")?;
    let mut stopwatch = Stopwatch::new(runs);
    let output = (workload.run)(&Arrays::read(folder)?, &mut stopwatch)?;
    Ok(stopwatch.hand_in(&output, folder)?)
}
