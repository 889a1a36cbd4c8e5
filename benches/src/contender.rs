//! Finding the contenders for a workload and running each in its own process.
//!
//! A peer program answers `list WORKLOAD` with one name a line, and obeys
//! `run WORKLOAD NAME FOLDER RUNS`.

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

pub(crate) struct Contender {
    pub(crate) name: String,
    program: Vec<OsString>,
}

fn command(program: &[OsString]) -> Command {
    let mut command = Command::new(&program[0]);
    command.args(&program[1..]);
    command
}

impl Contender {
    /// ml-rs first, then the peers that have this workload.
    pub(crate) fn all(workload: &str, options: &Options) -> Result<Vec<Self>> {
        let mut all =
            vec![Self { name: "ml-rs".into(), program: vec![std::env::current_exe()?.into()] }];
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers/run.py");
        let python = options.python.as_ref().map(|python| vec![python.into(), script.into()]);
        let rust = options.rust_peers.as_ref().map(|program| vec![program.into()]);
        for program in [python, rust].into_iter().flatten().filter(|_| !options.no_peers) {
            let listed =
                command(&program).args(["list", workload]).stderr(Stdio::inherit()).output()?;
            if !listed.status.success() {
                return Err(format!("{program:?} could not list its peers").into());
            }
            let names = String::from_utf8(listed.stdout)?;
            let wanted =
                |name: &&str| options.peer.is_empty() || options.peer.iter().any(|p| p == name);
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
    ) -> Result<(Timing, Vec<f64>)> {
        let mut command = command(&self.program);
        command.args(["run", workload, &self.name]).arg(folder).arg(options.runs.to_string());
        command.envs(THREAD_VARIABLES.map(|name| (name, options.threads.to_string())));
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
