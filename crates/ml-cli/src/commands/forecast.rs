//! `ml forecast`

use std::path::PathBuf;

use clap::Args;
use ml_model::internal::thinned;
use ml_workflow::output::{check_replaceable_by_model, write_atomically};
use ml_workflow::report::{self, words};
use ml_workflow::{Effort, Forecaster, Forecasting, HorizonError, MetricName, Repeats};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::files::{Data, check_output};
use crate::options::{UnitCosts, one_of};
use crate::render::{json_candidate, json_members, number};
use crate::rows::RowOutput;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Forecast {
    /// The column of dates or numbers that says when
    #[arg(long, value_name = "COLUMN")]
    time: String,
    /// The column to forecast; rows in which it is empty may supply columns that are known ahead
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The number of steps to forecast
    #[arg(long, value_name = "N")]
    horizon: usize,
    /// A column that tells several series apart (repeatable)
    #[arg(long, value_name = "COLUMN")]
    series: Vec<String>,
    /// The share of steps that the bounds are to hold [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    interval: Option<f64>,
    /// mae aims at the median, and rmse at the mean [default: mae, unless many values are 0]
    #[arg(long, value_parser = one_of(&[MetricName::Mae, MetricName::Rmse], MetricName::name))]
    metric: Option<MetricName>,
    #[command(flatten)]
    unit_costs: UnitCosts,
    /// What several rows for one time stand for [default: a few are averaged, and many are an error]
    #[arg(long, value_parser = one_of(Repeats::ALL, Repeats::name))]
    repeats: Option<Repeats>,
    /// Take a step without a value for 0, as in a list of sales, and not for unknown
    #[arg(long)]
    zero_gaps: bool,
    /// Ignore a column, though later rows have it (repeatable)
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    /// How much to search
    #[arg(long, default_value = "normal", value_parser = one_of(Effort::ALL, Effort::name))]
    effort: Effort,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write here and not to standard output; as Parquet, JSON Lines or JSON if the extension says so
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save the model here, for `ml predict` on newer history
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write an HTML report with the history, the forecast and its band here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
}

impl Forecast {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        if self.output.as_ref().is_some_and(|own| own.extension().is_some_and(|own| own == "model"))
        {
            return Err(Failure::WrongCall(
                "-o is for the forecast's rows; save the model with --save".to_owned(),
            ));
        }
        let mut taken = vec![&self.data.path];
        for path in [&self.output, &self.save, &self.report].into_iter().flatten() {
            check_output(Some(path), taken.iter().copied())?;
            taken.push(path);
        }
        self.save.as_deref().map_or(Ok(()), check_replaceable_by_model)?;
        let (table, forecaster) = (self.data.read()?, self.forecaster());
        let found = terminal::with_progress(|context| forecaster.forecast_with(&table, context))?;
        if let Some(path) = &self.save {
            found.model.save(path)?;
        }
        if let Some(path) = &self.report {
            write_atomically(path, report::forecasting(&found, &self.data.name()).as_bytes())?;
        }
        let ahead = |own: HorizonError| {
            format!("{} at {} (naive {})", number(own.error), own.ahead, number(own.naive_error))
        };
        let by_horizon =
            Vec::from_iter(thinned(&found.by_horizon, 4).into_iter().map(ahead)).join(", ");
        terminal::note(&words::forecasting_in_words(&found));
        terminal::note(&[format!("by steps ahead, it is {by_horizon}")]);
        terminal::note(words::unit_costs_in_words(&found.model).as_slice());
        write(
            &found.forecast,
            &RowOutput { keep: Vec::new(), output: self.output },
            json.then(|| as_json(&found)),
        )
    }

    fn forecaster(&self) -> Forecaster {
        let mut own = Forecaster::new(&self.time, &self.target, self.horizon)
            .effort(self.effort)
            .seed(self.seed);
        own = self.series.iter().map(String::as_str).fold(own, Forecaster::series);
        own = self.drop.iter().map(String::as_str).fold(own, Forecaster::drop);
        own = self.interval.into_iter().fold(own, Forecaster::interval);
        own = self.metric.into_iter().fold(own, Forecaster::metric);
        own = self.repeats.into_iter().fold(own, Forecaster::repeats);
        own = self.unit_costs.apply(own, Forecaster::unit_costs);
        if self.zero_gaps { own.zero_gaps() } else { own }
    }
}

/// Writes the rows, into the `json` object if there is one.
pub(crate) fn write(
    forecast: &ml_workflow::Forecast,
    rows: &RowOutput,
    mut json: Option<Value>,
) -> Result<(), Failure> {
    terminal::note(&forecast.notes);
    terminal::warn(&forecast.warnings);
    if let Some(object) = &mut json {
        (object["notes"], object["warnings"]) = (json!(forecast.notes), json!(forecast.warnings));
    }
    let mut output = rows.open(json)?;
    output.write(forecast.columns())?;
    output.finish()
}

fn as_json(found: &Forecasting) -> Value {
    let ahead = |own: &HorizonError| json!({ "ahead": own.ahead, "count": own.count, "estimate": own.error, "naive": own.naive_error });
    json!({
        "step": found.step,
        "seasons": found.seasons,
        "known": found.known,
        "metric": found.metric.name(),
        "estimate": found.estimate.value,
        "std_error": found.estimate.std_error,
        "interval": found.model.trained().and_then(|own| own.interval),
        "naive": found.naive_error,
        "naive_season": found.naive_season,
        "by_horizon": Value::from_iter(found.by_horizon.iter().map(ahead)),
        "members": json_members(found.model.members()),
        "candidates": Value::from_iter(found.candidates.iter().map(json_candidate)),
    })
}
