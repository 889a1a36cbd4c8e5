//! Whole jobs through the `ml` command, which lies beside this program.

use std::env::consts::EXE_EXTENSION;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::jobs::Job;
use crate::judges::Answer;
use crate::stopwatch::Stopwatch;
use crate::{Result, tables};

pub(crate) fn run(job: &Job, folder: &Path, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let ml = |command: &str, data: &[&OsStr], options: &str| -> Result<()> {
        let program = std::env::current_exe()?.with_file_name("ml").with_extension(EXE_EXTENSION);
        let mut ml = Command::new(program);
        let done = ml.current_dir(folder).arg(command).args(data).args(options.split_whitespace());
        match done.output()? {
            done if done.status.success() => Ok(()),
            done => Err(String::from_utf8_lossy(&done.stderr).into()),
        }
    };
    let [train, test] = ["train", "test"].map(|part| tables::file(job.data, folder, part));
    let Some(algorithm) = job.algorithm() else {
        watch.time(|| ml("describe", &[train.as_ref()], ""))?;
        watch.forget_memory();
        return Ok(Vec::new());
    };
    let (task, proba) = match job.judge.asks {
        Answer::Probabilities => ("classify", "--proba"),
        _ => ("regress", ""),
    };
    let mut options = format!("--target y --task {task} --model {} --no-cv", algorithm.name());
    options.extend(job.learner.pairs().map(|(name, value)| format!(" --set {name}={value}")));
    let fit = || ml("train", &[train.as_ref()], &format!("{options} -o fitted"));
    let predict =
        || ml("predict", &["fitted".as_ref(), test.as_ref()], &format!("{proba} -o answers.csv"));
    if job.call == "ml-train" {
        watch.time(fit).and_then(|()| predict())?;
    } else {
        fit().and_then(|()| watch.time(predict))?;
    }
    watch.forget_memory();
    let last_cell = |row: csv::Result<Vec<f64>>| Ok(row?.pop().ok_or("an empty row")?);
    csv::Reader::from_path(folder.join("answers.csv"))?.deserialize().map(last_cell).collect()
}
