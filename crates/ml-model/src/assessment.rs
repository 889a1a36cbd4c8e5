//! Predictions against the truth, reduced to what a picture can show.

use ml_core::nalgebra::DMatrix;
use ml_core::{Classes, Error, Result};
use ml_eval::{
    ConfusionMatrix, MarginKind, Margins, Probabilities, ReliabilityBin, Scores, ThresholdCurve,
    reliability_curve,
};

use crate::metric::{Predicted, decide, no_and_yes};
use crate::metric_name::MetricName;
use crate::model::Model;
use crate::words::open_cell;
use ml_catalog::Outcome;
use ml_table::{Field, Table};

const CURVE_POINTS: usize = 200;
const SCATTER_POINTS: usize = 1500;
const SUSPECTS: usize = 10;
const CELLS: usize = 6;

/// Makes a suspect of a row, its truth, its prediction and its miss.
type Place<'a> = &'a dyn Fn(usize, f64, f64, f64) -> Suspect;

/// How a model's predictions of its first target compare with the truth.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// The metric that the model is judged by.
    pub metric: MetricName,
    /// That metric for the baseline, which ignores the features.
    pub baseline: f64,
    /// For a target of classes.
    pub classes: Option<ClassFit>,
    /// For a target of numbers, the prediction and the truth less it, of up to 1,500 evenly spaced rows.
    pub residuals: Vec<(f64, f64)>,
    /// Up to ten rows that were predicted worst, worst first.
    pub suspects: Vec<Suspect>,
}

/// How predicted probabilities compare with true classes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ClassFit {
    /// The weight of each true (down) and predicted (across) class.
    pub confusion: DMatrix<f64>,
    /// The second of two classes, or else each class that has rows, against the rest.
    pub roc: Vec<RocCurve>,
    /// Stated against observed frequencies.
    pub reliability: Vec<ReliabilityBin>,
    /// The share of rows below, and the margin: the true class's probability less the best other.
    pub margins: Vec<(f64, f64)>,
    /// How many rows have each kind of margin.
    pub kinds: Vec<(MarginKind, usize)>,
}

/// The ROC curve of one class.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RocCurve {
    /// The index of the class.
    pub class: usize,
    /// False and true positive rates.
    pub points: Vec<(f64, f64)>,
    /// The area under the whole curve.
    pub area: f64,
}

/// A row that was predicted badly.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Suspect {
    /// Where it stands, such as `line 12`.
    pub place: String,
    /// Its number or class index.
    pub truth: f64,
    /// The predicted number, or the index of the most probable class.
    pub predicted: f64,
    /// Its residual or margin.
    pub miss: f64,
    /// Its cells in the most important columns, by name. Rare categories and words are left out, as in a model file.
    pub cells: Vec<(String, String)>,
}

impl Assessment {
    #[doc(hidden)]
    pub fn new(
        model: &Model,
        predicted: &Predicted,
        metric: MetricName,
        baseline: f64,
        (table, origin): (&Table, &dyn Fn(usize) -> usize),
    ) -> Result<Self> {
        let mut fields: Vec<_> = model.fields().iter().enumerate().collect();
        if let Some(own) = model.importances() {
            fields.sort_by(|a, b| own.values[b.0].total_cmp(&own.values[a.0]));
        }
        let place = &|row: usize, truth, predicted, miss| {
            let cell = |&(_, field): &(usize, &Field)| {
                Some((
                    field.name().to_owned(),
                    open_cell(field, table.column(field.name()).ok()?, origin(row)),
                ))
            };
            let cells = fields.iter().take(CELLS).filter_map(cell).collect();
            Suspect { place: table.columns()[0].place(origin(row)), truth, predicted, miss, cells }
        };
        let blank =
            Self { metric, baseline, classes: None, residuals: Vec::new(), suspects: Vec::new() };
        let outputs = &predicted.outputs.0;
        let (y, p) = match &predicted.truth {
            Outcome::Numbers(y) => return Ok(blank.of_numbers(y.values(), predicted, place)),
            Outcome::Vectors(y) => {
                return Ok(blank.of_numbers(y.output(0).values(), predicted, place));
            }
            Outcome::Classes(y) => (y.clone(), outputs.clone()),
            Outcome::ClassSets(y) => (y.binary(0), no_and_yes(outputs, 0)),
            Outcome::PartialClasses(y) => {
                let (rows, y) = y.labelled();
                let own = Predicted { truth: Outcome::Classes(y), ..predicted.select(&rows) };
                return Self::new(model, &own, metric, baseline, (table, &|row| origin(rows[row])));
            }
            // Scores only order rows, so they have no residuals.
            Outcome::Grades(_) => return Ok(blank),
            Outcome::None(_) => return Err(Error::Empty("target")),
        };
        blank.of_classes(model, &y, p, &predicted.weights, place)
    }

    fn of_numbers(self, y: &[f64], predicted: &Predicted, place: Place<'_>) -> Self {
        let (outputs, weights) = (&predicted.outputs.0, &predicted.weights);
        let residual = |row: usize| y[row] - outputs[(row, 0)];
        let mut rows: Vec<_> = (0..y.len()).filter(|&row| weights[row] > 0.0).collect();
        let residuals = thinned(&rows, SCATTER_POINTS)
            .into_iter()
            .map(|row| (outputs[(row, 0)], residual(row)))
            .collect();
        rows.sort_by(|&a, &b| residual(b).abs().total_cmp(&residual(a).abs()));
        let suspect = |row: usize| place(row, y[row], outputs[(row, 0)], residual(row));
        Self { residuals, suspects: first_few(rows.into_iter().map(suspect)), ..self }
    }

    fn of_classes(
        self,
        model: &Model,
        y: &Classes,
        p: DMatrix<f64>,
        weights: &[f64],
        place: Place<'_>,
    ) -> Result<Self> {
        let weights = Some(weights);
        let margins = Margins::new(y, &Scores(p.clone()), weights)?;
        let roc = |class: usize| {
            let curve =
                ThresholdCurve::of_class(y, class, p.column(class).as_slice(), weights).ok()?;
            Some(RocCurve {
                class,
                points: thinned(&curve.roc(), CURVE_POINTS),
                area: curve.roc_area(),
            })
        };
        let last = (margins.sorted().len() - 1).max(1) as f64;
        let curve: Vec<_> = margins
            .sorted()
            .iter()
            .enumerate()
            .map(|(rank, row)| (rank as f64 / last, row.1))
            .collect();
        let likeliest = decide(&p, None)?.0;
        let suspect = |&(row, miss): &(usize, f64)| {
            place(row, y.indices()[row] as f64, likeliest[row] as f64, miss)
        };
        let suspects =
            first_few(margins.sorted().iter().take_while(|row| row.1 < 0.0).map(suspect));
        let classes = ClassFit {
            confusion: ConfusionMatrix::new(
                y,
                &decide(&p, model.contents.costs.as_ref())?,
                weights,
            )?
            .counts()
            .clone(),
            roc: (usize::from(y.n_classes() == 2)..y.n_classes()).filter_map(roc).collect(),
            margins: thinned(&curve, CURVE_POINTS),
            kinds: MarginKind::ALL.iter().map(|&kind| (kind, margins.rows(kind).len())).collect(),
            reliability: reliability_curve(y, &Probabilities(p), weights, 10)?,
        };
        Ok(Self { classes: Some(classes), suspects, ..self })
    }
}

/// Repeated folds and tables of counts predict one line several times.
fn first_few(suspects: impl Iterator<Item = Suspect>) -> Vec<Suspect> {
    let mut seen = std::collections::BTreeSet::new();
    suspects.filter(|suspect| seen.insert(suspect.place.clone())).take(SUSPECTS).collect()
}

/// At most `most` of the items, evenly spaced from the first to the last.
pub fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count).map(|index| items[index * (items.len() - 1) / (count - 1).max(1)]).collect()
}
