//! Finding the contenders for a job and running each in its own process.
//!
//! The program of the Rust peers answers `list JOB` with one name a line. It and this program obey
//! `run JOB NAME FOLDER RUNS`. The Python peers share one server, which imports the common libraries once
//! and starts a process for each request.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ml_benches::Result;
use ml_benches::jobs::Job;
use ml_benches::stopwatch::Timing;
use wait_timeout::ChildExt;

use crate::Options;

const THREAD_VARIABLES: [&str; 7] = [
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "NUMBA_NUM_THREADS",
    "PARLAY_NUM_THREADS",
];
/// These would pin a peer to slower kernels than its users get.
const KERNEL_OVERRIDES: [&str; 2] = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"];

/// Our own Python package. It is no rival, and so runs only when `--peer` names it.
const FROM_PYTHON: &str = "ml_rs";

pub(crate) struct Contender {
    pub(crate) name: String,
    /// A Python peer has none.
    program: Option<PathBuf>,
}

fn command(program: &Path, threads: usize) -> Command {
    let mut command = Command::new(program);
    command.envs(THREAD_VARIABLES.map(|name| (name, threads.to_string())));
    for name in KERNEL_OVERRIDES {
        command.env_remove(name);
    }
    command
}

fn python(options: &Options, task: &str) -> Option<Command> {
    let mut python = command(options.python.as_ref()?, options.threads);
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers/run.py")).arg(task);
    Some(python)
}

fn ask(command: &mut Command) -> Result<String> {
    let answer = command.stderr(Stdio::inherit()).output()?;
    if !answer.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(String::from_utf8(answer.stdout)?.trim().to_owned())
}

/// The versions of the Python peers, if there are any.
pub(crate) fn versions(options: &Options) -> Result<Option<String>> {
    python(options, "versions").map(|mut python| ask(&mut python)).transpose()
}

/// Runs contenders.
pub(crate) struct Runner<'a> {
    options: &'a Options,
    /// It ends with its input.
    python: Option<Child>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(options: &'a Options) -> Result<Self> {
        let start = |mut own: Command| own.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let python = python(options, "serve").filter(|_| !options.no_peers).map(start);
        Ok(Self { options, python: python.transpose()? })
    }

    pub(crate) fn ours() -> Result<Contender> {
        Ok(Contender { name: "ml-rs".into(), program: Some(std::env::current_exe()?) })
    }

    /// The peers that have this job.
    pub(crate) fn peers(&self, job: &Job) -> Result<Vec<Contender>> {
        let Options { peer: named, rust_peers, no_peers, .. } = self.options;
        let mut all = Vec::new();
        if self.python.is_some() {
            let ours = (!named.is_empty() && !job.is_whole()).then_some(FROM_PYTHON);
            all.extend(
                job.peers().chain(ours).map(|own| Contender { name: own.into(), program: None }),
            );
        }
        if let Some(program) = rust_peers.as_ref().filter(|_| !no_peers) {
            let names = ask(Command::new(program).args(["list", job.name]))?;
            let peer = |name: &str| Contender { name: name.into(), program: Some(program.clone()) };
            all.extend(names.lines().map(peer));
        }
        let is_named = |own: &Contender| named.iter().any(|name| library(&own.name) == name);
        all.retain(|own| named.is_empty() || is_named(own));
        Ok(all)
    }

    /// The contender's timing and output. A Python peer stops after a first run of over `hopeless` seconds.
    pub(crate) fn run(
        &mut self,
        contender: &Contender,
        job: &Job,
        folder: &Path,
        threads: usize,
        hopeless: f64,
    ) -> Result<(Timing, Vec<f64>)> {
        let Options { runs, timeout, .. } = *self.options;
        if let Some(program) = &contender.program {
            let mut command = command(program, threads);
            command.args(["run", job.name, &contender.name]).arg(folder).arg(runs.to_string());
            let mut child = command.stdout(Stdio::null()).spawn()?;
            match child.wait_timeout(Duration::from_secs(timeout))? {
                Some(status) if status.success() => {}
                Some(status) => return Err(format!("failed with {status}").into()),
                None => {
                    child.kill()?;
                    child.wait()?;
                    return Err(format!("over {timeout} s").into());
                }
            }
        } else {
            let class = job.algorithm().map(|own| match own.entry().scikit_learn {
                "" => own.entry().short_name(),
                name => name,
            });
            self.request(&serde_json::json!({
                "peer": contender.name, "learner": job.learner.0, "class": class, "call": job.call,
                "asks": job.judge.asks, "folder": folder, "runs": runs, "timeout": timeout,
                "hopeless": hopeless.min(f64::MAX),
            }))?;
        }
        let timing = serde_json::from_slice(&fs::read(folder.join("timing"))?)?;
        Ok((timing, bytemuck::pod_collect_to_vec(&fs::read(folder.join("output"))?)))
    }

    /// The server answers each line with one: `done`, or what went wrong.
    fn request(&mut self, request: &serde_json::Value) -> Result<()> {
        let Some(Child { stdin: Some(input), stdout: Some(output), .. }) = &mut self.python else {
            return Err("there is no Python".into());
        };
        writeln!(input, "{request}")?;
        let answer = BufReader::new(output).lines().next().ok_or("Python has ended")??;
        if answer == "done" { Ok(()) } else { Err(answer.into()) }
    }
}

/// A contender's name without its settings.
pub(crate) fn library(name: &str) -> &str {
    name.split(' ').next().unwrap_or_default()
}
