//! Finding the contenders for a workload and running each in its own process.
//!
//! A peer program answers `list WORKLOAD` with one name a line, and obeys
//! `run WORKLOAD NAME FOLDER RUNS`. It may stop after a first run that takes longer than the variable
//! `HOPELESS_SECONDS` says.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use ml_benches::stopwatch::Timing;
use wait_timeout::ChildExt;

use crate::{Options, Result};

const THREAD_VARIABLES: [&str; 4] =
    ["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];
/// These would pin a peer to slower kernels than its users get.
const KERNEL_OVERRIDES: [&str; 2] = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"];

/// Our own Python package. It is no rival, and so runs only when `--peer` names it.
pub(crate) const FROM_PYTHON: &str = "ml_rs";

pub(crate) struct Contender {
    pub(crate) name: String,
    program: Vec<OsString>,
}

fn command(program: &[OsString]) -> Command {
    let mut command = Command::new(&program[0]);
    command.args(&program[1..]);
    command
}

fn python(options: &Options) -> Option<Vec<OsString>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers/run.py");
    options.python.as_ref().map(|python| vec![python.into(), script.into()])
}

fn ask(program: &[OsString], question: &[&str]) -> Result<String> {
    let answer = command(program).args(question).stderr(Stdio::inherit()).output()?;
    if !answer.status.success() {
        return Err(format!("{program:?} could not answer {question:?}").into());
    }
    Ok(String::from_utf8(answer.stdout)?.trim().to_owned())
}

/// The versions of the Python peers, if there are any.
pub(crate) fn versions(options: &Options) -> Result<Option<String>> {
    python(options).map(|program| ask(&program, &["versions"])).transpose()
}

impl Contender {
    pub(crate) fn ours() -> Result<Self> {
        Ok(Self { name: "ml-rs".into(), program: vec![std::env::current_exe()?.into()] })
    }

    /// The peers that have this workload.
    pub(crate) fn peers(workload: &str, options: &Options) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        let rust = options.rust_peers.as_ref().map(|program| vec![program.into()]);
        for program in [python(options), rust].into_iter().flatten().filter(|_| !options.no_peers) {
            let names = ask(&program, &["list", workload])?;
            let wanted = |name: &&str| match options.peer.is_empty() {
                true => *name != FROM_PYTHON,
                false => options.peer.iter().any(|peer| peer == name),
            };
            all.extend(
                names
                    .lines()
                    .filter(wanted)
                    .map(|name| Self { name: name.into(), program: program.clone() }),
            );
        }
        Ok(all)
    }

    /// The contender's timing and output.
    pub(crate) fn run(
        &self,
        workload: &str,
        folder: &Path,
        options: &Options,
        threads: usize,
        hopeless_seconds: f64,
    ) -> Result<(Timing, Vec<f64>)> {
        let mut command = command(&self.program);
        command.args(["run", workload, &self.name]).arg(folder).arg(options.runs.to_string());
        command.envs(THREAD_VARIABLES.map(|name| (name, threads.to_string())));
        command.env("HOPELESS_SECONDS", hopeless_seconds.to_string());
        for name in KERNEL_OVERRIDES {
            command.env_remove(name);
        }
        let mut child = command.stdout(Stdio::null()).spawn()?;
        match child.wait_timeout(Duration::from_secs(options.timeout))? {
            Some(status) if status.success() => {}
            Some(status) => return Err(format!("failed with {status}").into()),
            None => {
                child.kill()?;
                child.wait()?;
                return Err(format!("over {} s", options.timeout).into());
            }
        }
        let timing = serde_json::from_slice(&fs::read(folder.join("timing"))?)?;
        Ok((timing, bytemuck::pod_collect_to_vec(&fs::read(folder.join("output"))?)))
    }
}
