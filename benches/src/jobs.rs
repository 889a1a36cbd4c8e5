//! The table of jobs in `jobs.txt`.

use std::path::Path;

use ml_catalog::Algorithm;
use ml_core::settings::Value;

use crate::arrays::Arrays;
use crate::judges::Judge;
use crate::stopwatch::Stopwatch;
use crate::{Result, command, learners, tables};

/// A cell of the table: a name, and then flags and `name=value` pairs.
#[derive(Debug, Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    /// The first word, if there is any.
    pub fn head(self) -> &'static str {
        self.0.split_whitespace().next().unwrap_or_default()
    }

    /// Every `name=value`.
    pub fn pairs(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.split_whitespace().filter_map(|word| word.split_once('='))
    }

    /// Whether `word` is there, whole.
    pub fn has(self, word: &str) -> bool {
        self.0.split_whitespace().any(|own| own == word)
    }

    /// The value of the pair called `name`.
    pub fn number(self, name: &str) -> Option<f64> {
        self.pairs().find(|pair| pair.0 == name).map(|pair| number(pair.1))
    }
}

/// Reads `0.5`, `20k` or `1M`.
pub(crate) fn number(text: &str) -> f64 {
    let plain = text.replace('k', "e3").replace('M', "e6");
    plain.parse().unwrap_or_else(|_| panic!("{text} in jobs.txt is no number"))
}

/// One job, given to every contender.
#[derive(Clone, Copy)]
pub struct Job {
    /// Its name on the command line.
    pub name: &'static str,
    /// Whether it is one of the 16 main jobs.
    pub is_main: bool,
    /// A type of the catalog, and its settings.
    pub learner: Words,
    /// The kind of data, its shape, and its options.
    pub data: Words,
    /// What is timed; see [`run`](Self::run).
    pub call: &'static str,
    /// The measure of every contender's output.
    pub judge: Judge,
    /// A time counts if its quality is within this share of the best contender's.
    pub slack: f64,
    peers: &'static str,
}

/// Every job, in the order of the table.
pub fn all() -> Vec<Job> {
    let lines = include_str!("../jobs.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Job::parse).collect()
}

impl Job {
    fn parse(line: &'static str) -> Self {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let [name, learner, data, call, judge, peers] = cells[..] else {
            panic!("this line of jobs.txt needs six cells: {line}");
        };
        let (judge, slack) = judge.split_once(' ').expect("a judge and its slack");
        Self {
            name: name.trim_start_matches('*'),
            is_main: name.starts_with('*'),
            learner: Words(learner),
            data: Words(data),
            call,
            judge: Judge::named(judge),
            slack: number(slack),
            peers,
        }
    }

    /// The Python peers, each a library and its own settings.
    pub fn peers(&self) -> impl Iterator<Item = &'static str> {
        self.peers.split(';').map(str::trim).filter(|peer| !peer.is_empty())
    }

    /// Whether it runs the `ml` command from file to file.
    pub fn is_whole(&self) -> bool {
        self.call.starts_with("ml-")
    }

    /// Its learner, at the defaults.
    pub fn algorithm(&self) -> Option<Algorithm> {
        Algorithm::all().find(|own| own.entry().short_name() == self.learner.head())
    }

    /// The settings of its learner.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, Value)> {
        self.learner.pairs().map(|(name, value)| (name, Value::parse(value)))
    }

    /// Runs ml-rs on the data in `folder`, times all that a user would wait for, and returns the output
    /// to be judged.
    ///
    /// | Call | Times |
    /// |---|---|
    /// | `fit`, `predict`, `both` | The fit, the answer that the judge asks for, or both |
    /// | `rows` | That answer, for one row at a time |
    /// | `search` | A grid search over 30 values of k, on scaled columns |
    /// | `read` | Reading a CSV file into a typed matrix |
    /// | `ml-describe`, `ml-train`, `ml-predict` | That command, from its start to its end |
    /// | `records` | One record at a time through the model that training chooses by default |
    pub fn run(&self, folder: &Path, watch: &mut Stopwatch) -> Result<Vec<f64>> {
        match self.call {
            "read" => tables::read(folder, watch),
            "records" => tables::predict_records(folder, watch),
            "search" => Ok(learners::search(&Arrays::read(folder)?, watch)?),
            _ if self.is_whole() => command::run(self, folder, watch),
            _ => learners::run(self, &Arrays::read(folder)?, watch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Source;

    #[test]
    fn every_job_of_a_learner_runs_and_is_judged_on_a_few_rows() {
        assert_eq!(all().iter().filter(|job| job.is_main).count(), 16);
        for job in all().iter().filter(|job| !job.is_whole() && job.call != "records") {
            let folder = tempfile::tempdir().unwrap();
            let arrays = Source::new(1, 1e-3).make(job.data, folder.path()).unwrap();
            let output = job.run(folder.path(), &mut Stopwatch::new(1));
            let output = output.unwrap_or_else(|error| panic!("{}: {error}", job.name));
            assert!(!(job.judge.measure)(job, &arrays, &output).is_nan(), "{}", job.name);
        }
    }
}
