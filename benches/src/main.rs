//! Times ml-rs and its peers in turn on the same arrays. `cargo xtask bench` sets it up and starts it.
//!
//! Each contender runs in a process of its own, reads the data from a folder, and leaves there its
//! times and its output. The job's judge measures every output.
//!
//! To add a job, add a line to `jobs.txt`. Once built,
//! `target/release/ml-benches [JOB] --python target/peers/bin/python` runs it without Cargo, as a
//! profiler needs.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod chart;
mod contender;
mod page;
mod report;

use std::path::{Path, PathBuf};

use clap::Parser;
use ml_benches::Result;
use ml_benches::data::Source;
use ml_benches::jobs::{self, Job};
use ml_benches::stopwatch::Stopwatch;

use contender::{Contender, Runner};
use report::{Contest, Outcome};

/// A peer runs once if that takes so many times as long as the fastest peer before it, and at least
/// so many seconds, which is more than warming up could explain.
const HOPELESS: (f64, f64) = (2.0, 1.0);

/// Times ml-rs and its peers on the same arrays, with the same threads.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Options {
    /// Jobs by name, or families such as `svm-` by the start of their names [default: all]
    jobs: Vec<String>,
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
    /// Put the results into docs/performance.md and its chart
    #[arg(long, conflicts_with = "no_peers")]
    write: bool,
    /// The runs of each contender; none starts after 2 seconds
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Give up on a contender after this many seconds
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    timeout: u64,
    /// A factor on the row counts
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The seed of the data; any but 0 also changes the shapes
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
    if let [_, "run", name, _, folder, runs] =
        std::env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..]
    {
        return run_ours(name, Path::new(folder), runs.parse()?);
    }
    let options = Options::parse();
    let setting = options.write.then(|| page::setting(&options)).transpose()?;
    let (mut runner, mut contests) = (Runner::new(&options)?, Vec::new());
    for job in chosen(&options.jobs)? {
        let contest = contest(job, &mut runner, &options)?;
        println!("{}", report::details(&contest));
        contests.push(contest);
    }
    contests.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
    let results = report::results(&contests, options.threads);
    println!("{results}");
    if let Some(setting) = setting {
        page::write(&setting, &results, &chart::svg(&contests))?;
    }
    Ok(())
}

fn chosen(words: &[String]) -> Result<Vec<Job>> {
    let mut all = jobs::all();
    let names: Vec<_> = all.iter().map(|job| job.name).collect();
    let means =
        |word: &str, name: &str| name == word || !names.contains(&word) && name.starts_with(word);
    if let Some(unknown) = words.iter().find(|word| !names.iter().any(|name| means(word, name))) {
        return Err(format!("no job starts with {unknown}; there are {}", names.join(", ")).into());
    }
    all.retain(|job| words.is_empty() || words.iter().any(|word| means(word, job.name)));
    Ok(all)
}

fn contest(job: Job, runner: &mut Runner<'_>, options: &Options) -> Result<Contest> {
    let (ours, folder) = (Runner::ours()?, tempfile::tempdir()?);
    let mut source = Source::new(options.seed, options.scale);
    let arrays = source.make(job.data, folder.path())?;
    let shape = source.shape(job.data);
    let mut contest = Contest { job, shape, outcomes: Vec::new(), scaling: None };
    let peers = runner.peers(&job)?;
    for contender in [&ours].into_iter().chain(&peers) {
        let Contender { name, .. } = contender;
        let fastest = contest.fastest_peer().map_or(f64::INFINITY, |fastest| fastest.1);
        let hopeless = (HOPELESS.0 * fastest).max(HOPELESS.1);
        let result = runner.run(contender, &job, folder.path(), options.threads, hopeless);
        let judged = result.map(|(timing, out)| (timing, (job.judge.measure)(&job, &arrays, &out)));
        let result = judged.map_err(|error| error.to_string());
        contest.outcomes.push(Outcome { contender: name.clone(), result });
    }
    if options.scaling {
        let tenth = tempfile::tempdir()?;
        Source::new(options.seed, 0.1 * options.scale).make(job.data, tenth.path())?;
        let mut time = |folder: &Path, threads| {
            let run = runner.run(&ours, &job, folder, threads, f64::INFINITY).ok()?;
            Some(report::median(&run.0))
        };
        contest.scaling = time(folder.path(), 1).zip(time(tenth.path(), options.threads));
    }
    Ok(contest)
}

fn run_ours(name: &str, folder: &Path, runs: usize) -> Result<()> {
    let job = jobs::all().into_iter().find(|job| job.name == name).ok_or("no such job")?;
    let mut stopwatch = Stopwatch::new(runs);
    let output = job.run(folder, &mut stopwatch)?;
    Ok(stopwatch.hand_in(&output, folder)?)
}
