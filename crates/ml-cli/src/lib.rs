//! The `ml` command. It parses arguments and prints results; `ml-workflow` does the work.
//!
//! It is a library so that the Python package can install the same command.

mod commands;
mod failure;
mod files;
mod memory;
mod options;
mod render;
mod rows;
mod terminal;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use ml_workflow::{Error, Explorer};

use commands::{
    ab, describe, drift, evaluate, explain, explore, export, forecast, import, inspect, models,
    predict, train,
};
use failure::Failure;

/// Classical machine learning, from a raw table to a saved model.
#[derive(Parser)]
#[command(name = "ml", bin_name = "ml", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Use this many threads; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Compare models on a table, estimate the error on new data, and save the best
    Train(Box<train::Train>),
    /// Write a CSV with the next steps of each time series, and their bounds
    Forecast(forecast::Forecast),
    /// Write a CSV with one prediction for each row of a table
    Predict(predict::Predict),
    /// Write a CSV with how much each column moved each row's result, or with the strongest reasons in words
    Explain(explain::Explain),
    /// Show which columns of new rows differ from those of training
    Drift(drift::Drift),
    /// Measure a model on labelled rows
    Evaluate(evaluate::Evaluate),
    /// Show a model's columns, settings, classes, and coefficients or importances
    Inspect(inspect::Inspect),
    /// Answer requests for predictions over HTTP
    #[cfg(feature = "serve")]
    Serve(commands::serve::Serve),
    /// Write a model, with its preprocessing, as an ONNX file
    Export(export::Export),
    /// Make a model file from LightGBM's text model or XGBoost's JSON
    Import(import::Import),
    /// Show each column's type, missing cells and summary, and what looks wrong
    Describe(describe::Describe),
    /// Write a CSV with each row's cluster; chooses the number of clusters unless it is set
    Cluster(explore::Explore),
    /// Write a CSV with a few components for each row
    Reduce(explore::Explore),
    /// Write a CSV with each row's outlier score, where higher is more unusual
    Outliers(explore::Outliers),
    /// Compare an outcome between two groups: the difference, its interval and the p-value
    Ab(ab::Ab),
    /// Write a CSV that puts each row into a group of an A/B test at random
    Assign(ab::Assign),
    /// List every model with its parameters and their defaults
    Models(models::Models),
}

/// The reader turns a panic of the crates that decode files into an error, which is all that users need.
fn hide_caught_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !["parquet-", "arrow-", "bytes-", "flatbuffers-", "calamine-", "cfb-"]
            .iter()
            .any(|name| file.contains(name))
        {
            report(panic);
        }
    }));
}

/// Runs the command and gives its exit status. The first of the `arguments` is the program's name.
///
/// Call it once, as a program's whole work: it sets up the process's threads and panic hook, and it
/// ends the process on `--help`, wrong arguments or a lack of memory.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    memory::exit_when_full();
    memory::reuse_freed_columns();
    hide_caught_panics();
    match run(Arguments::parse_from(arguments)) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::WrongCall(message)) => terminal::fail(&message, 2),
        Err(Failure::Other(message)) => terminal::fail(&message, 1),
    }
}

fn run(Arguments { command, json, threads }: Arguments) -> Result<(), Failure> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    pool.build_global().map_err(|error| Error::Unsupported(error.to_string()))?;
    match command {
        Command::Train(command) => command.run(json),
        Command::Forecast(command) => command.run(json),
        Command::Predict(command) => command.run(json),
        Command::Explain(command) => command.run(json),
        Command::Drift(command) => command.run(json),
        Command::Evaluate(command) => command.run(json),
        Command::Inspect(command) => command.run(json),
        #[cfg(feature = "serve")]
        Command::Serve(command) => command.run(json),
        Command::Export(command) => command.run(json),
        Command::Import(command) => command.run(json),
        Command::Describe(command) => command.run(json),
        Command::Cluster(command) => command.run(Explorer::cluster(), None, json),
        Command::Reduce(command) => command.run(Explorer::reduce(), None, json),
        Command::Outliers(command) => command.explore.run(Explorer::outliers(), command.top, json),
        Command::Ab(command) => command.run(json),
        Command::Assign(command) => command.run(json),
        Command::Models(command) => command.run(json),
    }
}
