//! `ml train`

mod output;

use std::path::PathBuf;

use clap::Args;
use ml_workflow::output::{check_replaceable_by_model, write_atomically};
use ml_workflow::{
    CalibrationMethod, Effort, MetricName, Search, Task, Trainer, Trend, WeightKind, report,
};

use crate::failure::Failure;
use crate::files::{Data, Memory, check_output};
use crate::options::{Types, UnitCosts, assignment, one_of};
use crate::terminal::{self, inert};
use output::{as_json, columns, verdict};

#[derive(Args)]
pub(crate) struct Train {
    /// The column to predict; repeat it for several numbers, or several yes-or-no columns [default for svmlight: label]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// Save the model here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write an HTML report here; it takes up to 40 more fits of the winner
    #[arg(long, value_name = "FILE.html", conflicts_with = "no_cv")]
    report: Option<PathBuf>,
    /// Only this model, at its defaults; repeat it to compare several (see `ml models`)
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
    /// Fix a parameter
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Search a parameter
    #[arg(long, value_name = "NAME=A,B,C", value_parser = assignment)]
    grid: Vec<(String, String)>,
    /// Never let the prediction move the other way as this column rises (repeatable)
    #[arg(long, value_name = "COLUMN=up|down", value_parser = trend)]
    monotone: Vec<(String, Trend)>,
    /// Otherwise inferred from the model and the target
    #[arg(long, value_parser = one_of(&[Task::Classify, Task::Regress, Task::Rank], Task::name))]
    task: Option<Task>,
    /// What to choose by [default: log_loss for classes, rmse for numbers, cost with costs, ndcg@10 to rank]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Of two classes, the one that precision and recall are about [default: 1, yes or true, or else the rarer]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true)]
    positive: Option<String>,
    /// The number of folds [default: 5, or fewer where rows are few]
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// Validate on each row or group in turn
    #[arg(long, conflicts_with_all = ["folds", "repeats", "stratify", "time", "no_cv"])]
    leave_one_out: bool,
    /// How to search: every candidate, by successive halving, or by model-based draws from one model's grid
    #[arg(long, default_value = "exhaustive", value_parser = one_of(Search::ALL, Search::name))]
    search: Search,
    /// For two classes, move the decision threshold to where --metric is best
    #[arg(long, requires = "metric", conflicts_with = "no_cv")]
    tune_threshold: bool,
    /// Save the mean of the winner's fold models, and not one fit to all rows
    #[arg(long)]
    average_folds: bool,
    /// Deal the folds this many times
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// Stratify the folds by this feature, and not by the target
    #[arg(long, value_name = "COLUMN")]
    stratify: Option<String>,
    /// Keep the best single model, and not a blend of several
    #[arg(long)]
    no_blend: bool,
    /// Let the search use neighbours and kernel SVMs, whose model file holds training rows
    #[arg(long, conflicts_with = "model")]
    allow_stored_rows: bool,
    /// Take the earliest candidate within one standard error of the best; simpler ones are listed first
    #[arg(long)]
    one_se: bool,
    /// Recalibrate the probabilities on inner folds
    #[arg(long, value_name = "METHOD", value_parser = one_of(CalibrationMethod::ALL, CalibrationMethod::name))]
    calibrate: Option<CalibrationMethod>,
    /// Just fit the one named model
    #[arg(long, requires = "model", conflicts_with_all = ["folds", "repeats", "one_se"])]
    no_cv: bool,
    /// Keep rows with the same value in this column on one side of every split; with --task rank, order them [default for svmlight: qid]
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Validate on later rows, by this column of numbers or dates
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Train only on rows more than this long before those validated on, in days for dates
    #[arg(long, value_name = "LENGTH", requires = "time")]
    gap: Option<f64>,
    /// Weigh the rows by this column
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Whether weight k means k rows, or only the ratios matter [default: told from the table]
    #[arg(long, value_name = "KIND", requires = "weight", value_parser = one_of(WeightKind::ALL, WeightKind::name))]
    weight_kind: Option<WeightKind>,
    /// Ignore a column (repeatable)
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    /// Minimise the costs in this CSV: true classes down the first column, predicted across the header
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    #[command(flatten)]
    unit_costs: UnitCosts,
    /// How much to search
    #[arg(long, default_value = "normal", value_parser = one_of(Effort::ALL, Effort::name))]
    effort: Effort,
    /// List every candidate with its settings, and not only the leading ones
    #[arg(short, long)]
    verbose: bool,
    /// The seed of the folds and of every random learner
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    memory: Memory,
    #[command(flatten)]
    types: Types,
}

/// A column's name may hold `=` too.
fn trend(text: &str) -> Result<(String, Trend), String> {
    let (column, word) = text.rsplit_once('=').unwrap_or((text, ""));
    let trend = Trend::ALL.iter().find(|trend| trend.name().eq_ignore_ascii_case(word.trim()));
    trend
        .map(|&trend| (column.to_owned(), trend))
        .ok_or_else(|| "write COLUMN=up or COLUMN=down".to_owned())
}

impl Train {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let inputs = || self.costs.iter().chain([&self.data.path]);
        check_output(self.output.as_deref(), inputs())?;
        self.output.as_deref().map_or(Ok(()), check_replaceable_by_model)?;
        check_output(self.report.as_deref(), inputs().chain(&self.output))?;
        let unnamed =
            || Failure::WrongCall("name the column to predict (--target COLUMN)".to_owned());
        let target = self.target.first().map(String::as_str);
        let training = if let Some(file) = self.memory.large(&self.data)? {
            let trainer = self.trainer(target.ok_or_else(unnamed)?)?;
            terminal::with_progress(|context| file.train(&trainer, context))?
        } else {
            let table = self.data.read()?;
            let trainer = self.trainer(target.or(table.default_target()).ok_or_else(unnamed)?)?;
            terminal::with_progress(|context| trainer.train_with(&table, context))?
        };
        if let Some(path) = &self.output {
            training.model.save(path)?;
        }
        if let Some((path, page)) =
            self.report.as_ref().zip(report::training(&training, &self.data.name()))
        {
            write_atomically(path, page.as_bytes())?;
        }
        terminal::note(&training.notes);
        terminal::warn(&training.warnings);
        if json {
            return terminal::print_json(&as_json(&training));
        }
        let saved = match &self.output {
            Some(path) => format!("Saved to {}", inert(&path.to_string_lossy())),
            None => "Not saved; add -o FILE to keep the model".to_owned(),
        };
        terminal::print(&format!(
            "{}\n{}{saved}\n",
            columns(&training),
            verdict(&training, self.verbose)
        ))
    }

    fn trainer(&self, target: &str) -> Result<Trainer, Failure> {
        let mut trainer = Trainer::new(target).effort(self.effort).seed(self.seed);
        type Setter = fn(Trainer, &str) -> Trainer;
        for (names, setter) in [
            (self.target.get(1..).unwrap_or_default(), Trainer::target as Setter),
            (&self.model[..], Trainer::model),
            (self.group.as_slice(), Trainer::group),
            (self.time.as_slice(), Trainer::time),
            (self.weight.as_slice(), Trainer::weight),
            (&self.drop[..], Trainer::drop),
            (self.stratify.as_slice(), Trainer::stratify),
            (self.positive.as_slice(), Trainer::positive),
        ] {
            trainer = names.iter().map(String::as_str).fold(trainer, setter);
        }
        trainer = self.set.iter().fold(trainer, |t, (name, value)| t.set(name, value));
        trainer =
            self.grid.iter().fold(trainer, |t, (name, values)| t.grid(name, values.split(',')));
        trainer = self.types.apply(trainer, Trainer::column_type, Trainer::order);
        trainer =
            self.monotone.iter().fold(trainer, |t, (column, trend)| t.monotone(column, *trend));
        trainer = self.unit_costs.apply(trainer, Trainer::unit_costs);
        trainer = self.task.into_iter().fold(trainer, Trainer::task);
        trainer = self.folds.into_iter().fold(trainer, Trainer::folds);
        trainer = self.repeats.into_iter().fold(trainer, Trainer::repeats);
        trainer = self.weight_kind.into_iter().fold(trainer, Trainer::weight_kind);
        trainer = self.gap.into_iter().fold(trainer, Trainer::gap);
        trainer = self.calibrate.into_iter().fold(trainer, Trainer::calibrate);
        for (is_on, switch) in [
            (self.one_se, Trainer::one_standard_error as fn(Trainer) -> Trainer),
            (self.leave_one_out, Trainer::leave_one_out),
            (self.no_blend, Trainer::without_blending),
            (self.allow_stored_rows, Trainer::allow_stored_rows),
            (self.tune_threshold, Trainer::tune_threshold),
            (self.average_folds, Trainer::average_folds),
            (self.no_cv, Trainer::without_cross_validation),
            (self.report.is_some(), Trainer::diagnose),
        ] {
            if is_on {
                trainer = switch(trainer);
            }
        }
        if let Some(name) = &self.metric {
            trainer = trainer.metric(MetricName::parse(name)?);
        }
        if let Some(path) = &self.costs {
            trainer = trainer.costs(self.data.read_alike(path)?);
        }
        Ok(trainer.search(self.search))
    }
}
