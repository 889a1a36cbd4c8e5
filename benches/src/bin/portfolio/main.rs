//! `cargo xtask portfolio`: the evidence on which the candidates of `ml train` are chosen.
//!
//! Each candidate is fitted once to each table, and its predictions and cost are kept. Any portfolio can then be
//! judged from those, without another fit.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod blend;
mod rank;
#[path = "../accuracy/tables.rs"]
mod tables;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use clap::Parser;
use cpu_time::ProcessTime;
use ml_workflow::{Effort, Record};
use serde::{Deserialize, Serialize};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask portfolio")]
enum Action {
    /// Fit the candidates that have no record yet, with the budgets of normal effort
    Record {
        /// The folder of the tables that docs/accuracy.md lists
        folder: PathBuf,
        /// The folder of the records
        records: PathBuf,
        /// Only these tables
        #[arg(long, value_delimiter = ',')]
        tables: Vec<String>,
        /// Only these candidates
        #[arg(long, value_delimiter = ',')]
        roles: Vec<String>,
        /// Change a parameter, and record the result as a further candidate (repeatable)
        #[arg(long, value_name = "NAME=VALUE", requires = "roles")]
        set: Vec<String>,
        /// The most rows to train on, and to test on
        #[arg(long, default_value_t = 5000)]
        rows: usize,
    },
    /// List the candidates in the order of their gain for their time, and judge that order on tables left out
    Rank {
        /// The folder of the records
        records: PathBuf,
    },
    /// Show what each change to the portfolio of normal effort gains and costs, on each table
    Compare {
        /// The folder of the records
        records: PathBuf,
        /// Such as `+random,-forest`. `+network/folds` is the mean of the fold models
        #[arg(allow_hyphen_values = true)]
        changes: Vec<String>,
    },
}

/// One candidate on one table. Matrices are stored column after column.
#[derive(Serialize, Deserialize)]
struct Entry {
    table: String,
    role: String,
    is_normal: bool,
    has_classes: bool,
    seconds: f64,
    width: usize,
    truths: [Vec<f32>; 2],
    outputs: [Vec<f32>; 3],
}

fn record(
    folder: &Path,
    records: &Path,
    only: [&[String]; 2],
    set: &[String],
    rows: usize,
) -> Result {
    let is_among =
        |names: &[String], name: &str| names.is_empty() || names.iter().any(|own| own == name);
    let suffix: String = set.iter().map(|pair| format!(":{pair}")).collect();
    std::fs::create_dir_all(records)?;
    for source in tables::SOURCES.iter().filter(|own| is_among(only[0], own.name)) {
        let [train, test] = source
            .split(folder, 4)?
            .map(|own| own.select(&Vec::from_iter(0..rows.min(own.nrows()))));
        let pairs = set.iter().filter_map(|pair| pair.split_once('='));
        let trainer =
            pairs.fold(source.trainer(), |trainer, (name, value)| trainer.set(name, value));
        let (path, start) = (
            |role: &str| records.join(format!("{} {role}{suffix}.json", source.name)),
            Cell::new(ProcessTime::now()),
        );
        let is_wanted = |role: &str| {
            start.set(ProcessTime::now());
            is_among(only[1], role) && !path(role).exists()
        };
        let keep = |Record { role, least, has_classes, truths, outputs }| {
            let narrow = |own: ml_workflow::nalgebra::DMatrix<f64>| {
                own.iter().map(|&cell| cell as f32).collect()
            };
            let entry = Entry {
                table: source.name.to_owned(),
                role: format!("{role}{suffix}"),
                is_normal: least != Effort::Thorough && set.is_empty(),
                has_classes,
                seconds: start.get().elapsed().as_secs_f64(),
                width: outputs[0].ncols(),
                truths: truths.map(narrow),
                outputs: outputs.map(narrow),
            };
            let json = serde_json::to_vec(&entry).expect("numbers and names are JSON");
            std::fs::write(path(role), json)
                .map_err(|error| ml_workflow::Error::io(records, &error))
        };
        trainer.record([&train?, &test?], is_wanted, keep)?;
    }
    Ok(())
}

fn main() -> Result {
    match Action::parse() {
        Action::Record { folder, records, tables, roles, set, rows } => {
            record(&folder, &records, [&tables, &roles], &set, rows)
        }
        Action::Rank { records } => blend::load(&records).map(|tables| rank::rank(&tables)),
        Action::Compare { records, changes } => {
            blend::load(&records).map(|tables| rank::compare(&tables, &changes))
        }
    }
}
