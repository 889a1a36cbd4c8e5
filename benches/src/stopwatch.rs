//! Timing one contender inside its own process. `peers/harness.py` does the same for Python.

use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// No run starts after this many seconds of timing.
const BUDGET_SECONDS: f64 = 2.0;
/// Work that may be repeated is repeated for at least so long.
const LEAST_SECONDS: f64 = 0.1;

/// What a contender's process leaves in the file `timing`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timing {
    /// The time of each run.
    pub seconds: Vec<f64>,
    /// How far the first run raised the resident memory, where the system tells (Linux).
    pub added_bytes: Option<u64>,
    /// The most that the whole process had resident during the first run.
    pub process_bytes: Option<u64>,
}

/// Times the part of a job that the user waits for.
pub struct Stopwatch {
    most_runs: usize,
    timing: Timing,
}

impl Stopwatch {
    /// A stopwatch that runs its work `most_runs` times, or less if it is slow and more if it is very quick.
    pub fn new(most_runs: usize) -> Self {
        Self { most_runs, timing: Timing::default() }
    }

    /// Runs `work` repeatedly and returns its last result.
    pub fn time<T>(&mut self, mut work: impl FnMut() -> T) -> T {
        let before = fs::write("/proc/self/clear_refs", "5").ok().and_then(|()| peak_resident());
        loop {
            let start = Instant::now();
            let result = work();
            let seconds = &mut self.timing.seconds;
            seconds.push(start.elapsed().as_secs_f64());
            if seconds.len() == 1 {
                let peak = before.and(peak_resident());
                self.timing.added_bytes = peak.zip(before).map(|(a, b)| a.saturating_sub(b));
                self.timing.process_bytes = peak;
            }
            let total: f64 = seconds.iter().sum();
            let is_steady = self.most_runs == 1 || total > LEAST_SECONDS;
            if seconds.len() >= self.most_runs && is_steady || total > BUDGET_SECONDS {
                return result;
            }
        }
    }

    /// Drops the figures for memory, which miss the work of child processes.
    pub fn forget_memory(&mut self) {
        (self.timing.added_bytes, self.timing.process_bytes) = (None, None);
    }

    /// Leaves the timing, and the `output` by which quality is judged, in `folder`.
    pub fn hand_in(&self, output: &[f64], folder: &Path) -> io::Result<()> {
        fs::write(folder.join("output"), bytemuck::cast_slice(output))?;
        fs::write(folder.join("timing"), serde_json::to_vec(&self.timing)?)
    }
}

fn peak_resident() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
    Some(line.split_whitespace().nth(1)?.parse::<u64>().ok()? * 1024)
}
