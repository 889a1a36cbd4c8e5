//! Project tasks. `cargo xtask` lists them.
#![allow(clippy::print_stderr)]

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const USAGE: &str = "\
usage: cargo xtask TASK

  bench [JOB]          Time ml-rs and its peers; --help lists the options
  accuracy FOLDER      Measure `ml train` on public tables; --help lists the options
  portfolio ACTION     Record the candidates of `ml train`, or rank them from that record; --help lists the options
  pictures             Draw the pictures of docs/guide.md
  properties [FILTER]  Run the tests with 100 times the property cases, or ML_RS_CASES times
  stress [FILTER]      Give the ml command very long, wide and many-valued tables, under a memory cap
";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.split_first().map(|(task, options)| (task.as_str(), options)) {
        Some(("bench", options)) => bench(options),
        // It stays in the caller's folder, which the path of the tables may be relative to.
        Some((task @ ("accuracy" | "portfolio"), options)) => {
            run(cargo(&["run", "--release", "--package", "ml-benches", "--bin", task, "--"])
                .current_dir(".")
                .args(options))
        }
        Some(("pictures", [])) => {
            run(&mut cargo(&["run", "--package", "ml-benches", "--bin", "pictures"]))
        }
        Some(("properties", options)) => properties(options),
        // One at a time, because each fills the cores and reports its time.
        Some(("stress", options)) => run(optimised_tests()
            .arg("--test=stress")
            .args(options)
            .args(["--", "--test-threads=1", "--nocapture"])),
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// `options` go to `cargo test`.
fn properties(options: &[String]) -> Result<(), String> {
    let mut tests = optimised_tests();
    if std::env::var_os("ML_RS_CASES").is_none() {
        tests.env("ML_RS_CASES", "100");
    }
    run(tests.arg("--tests").args(options))
}

fn optimised_tests() -> Command {
    let mut tests = cargo(&["test", "--profile=stress", "--no-fail-fast", "--workspace"]);
    tests.args(["--exclude=ml-benches", "--exclude=ml-python"]);
    tests
}

fn bench(options: &[String]) -> Result<(), String> {
    let mut harness = cargo(&["run", "--release", "--package", "ml-benches", "--"]);
    harness.args(options);
    let has = |flag: &str| options.iter().any(|option| option == flag);
    if ["--help", "-h"].into_iter().any(has) {
        return run(&mut harness);
    }
    // The whole jobs run the `ml` command.
    run(&mut cargo(&["build", "--release", "--package", "ml-cli"]))?;
    if !has("--no-peers") {
        let from_python = has("ml_rs") || has("--peer=ml_rs");
        let rust = has("--with-rust-peers").then(|| ("--rust-peers", rust_peers()));
        for (flag, peers) in [("--python", python_peers(from_python))].into_iter().chain(rust) {
            match peers {
                Ok(program) => drop(harness.arg(flag).arg(program)),
                Err(error) => eprintln!("warning: some peers are left out, because {error}"),
            }
        }
    }
    run(&mut harness)
}

/// Installs the Python peers, and our own package if it is wanted, into a virtual environment, and gives
/// its interpreter.
fn python_peers(with_ours: bool) -> Result<PathBuf, String> {
    let environment = root().join("target/peers");
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        let system = if cfg!(windows) { "python" } else { "python3" };
        run(Command::new(system).args(["-m", "venv"]).arg(&environment))?;
    }
    let requirements = root().join("benches/peers/requirements.txt");
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(requirements))?;
    if with_ours {
        let package = root().join("crates/ml-python");
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).arg(package))?;
    }
    Ok(python)
}

/// Builds the package of linfa and smartcore, and gives its program.
fn rust_peers() -> Result<PathBuf, String> {
    let target = root().join("target/rust-peers");
    let manifest = "--manifest-path=benches/rust-peers/Cargo.toml";
    run(cargo(&["build", "--release", "--locked", manifest, "--target-dir"]).arg(&target))?;
    Ok(target.join("release/rust-peers"))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root()).args(arguments);
    command
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} ended with {status}")),
        Err(error) => Err(format!("{program} did not start: {error}")),
    }
}
