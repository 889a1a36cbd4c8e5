//! The means that a target encoder has learned.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    ColumnKind, ColumnKinds, Error, Features, Function, Model, OwnedFeatures, Result, Source,
    Transformer, check,
};
use serde::{Deserialize, Serialize};

use ml_core::rowwise;

/// Missing cells are a level of their own.
pub(super) fn code(cell: f64) -> u32 {
    if cell.is_nan() { u32::MAX } else { cell as u32 }
}

/// A fitted [`TargetEncoder`](super::TargetEncoder).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMeans", into = "SavedMeans")]
pub struct TargetEncoderModel {
    saved: SavedMeans,
    sources: Vec<usize>,
    /// The first output of each input column.
    starts: Vec<usize>,
    encoded: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedMeans {
    /// The classes or outputs that are averaged.
    targets: Vec<usize>,
    columns: Vec<Encoding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Encoding {
    Pass(ColumnKind),
    /// The levels that were seen, in order, and their means of each of the targets.
    Means {
        codes: Vec<u32>,
        means: Vec<Means>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Means {
    pub(super) overall: f64,
    pub(super) levels: Vec<f64>,
}

fn means_of<'a>(
    cell: f64,
    codes: &[u32],
    means: &'a [Means],
) -> impl Iterator<Item = f64> + use<'a> {
    let is_code = cell.is_nan() || f64::from(code(cell)) == cell;
    let level = codes.binary_search(&code(cell)).ok().filter(|_| is_code);
    means.iter().map(move |means| level.map_or(means.overall, |at| means.levels[at]))
}

impl TargetEncoderModel {
    pub(super) fn new(targets: Vec<usize>, columns: Vec<Encoding>) -> Result<Self> {
        SavedMeans { targets, columns }.try_into()
    }

    /// The indices of the classes or outputs whose means replace a column, in order.
    pub fn targets(&self) -> &[usize] {
        &self.saved.targets
    }

    /// The input columns that are replaced by means.
    pub(super) fn encoded(&self) -> &[usize] {
        &self.encoded
    }

    /// The model to which every level is unknown.
    pub(super) fn without_levels(&self) -> Result<Self> {
        let overall = |means: &Means| Means { overall: means.overall, levels: Vec::new() };
        let column = |column: &Encoding| match column {
            Encoding::Pass(kind) => Encoding::Pass(*kind),
            Encoding::Means { means, .. } => {
                Encoding::Means { codes: Vec::new(), means: means.iter().map(overall).collect() }
            }
        };
        Self::new(self.targets().to_vec(), self.saved.columns.iter().map(column).collect())
    }

    pub(super) fn encode_row(&self, cells: &[(usize, f64)], output: &mut rowwise::Cells) {
        let is_stored = |column: usize| cells.binary_search_by_key(&column, |cell| cell.0).is_ok();
        let omitted = self.encoded.iter().filter(|&&column| !is_stored(column)).map(|&j| (j, 0.0));
        for (column, cell) in cells.iter().copied().chain(omitted) {
            match &self.saved.columns[column] {
                Encoding::Pass(_) => output.push((self.starts[column], cell)),
                Encoding::Means { codes, means } => {
                    output.extend((self.starts[column]..).zip(means_of(cell, codes, means)));
                }
            }
        }
        output.sort_by_key(|cell| cell.0);
    }
}

impl Model for TargetEncoderModel {
    fn n_features(&self) -> usize {
        self.saved.columns.len()
    }
}

impl Transformer for TargetEncoderModel {
    fn output_kinds(&self) -> ColumnKinds {
        let kind = |&source: &usize| match self.saved.columns[source] {
            Encoding::Pass(kind) => kind,
            Encoding::Means { .. } => ColumnKind::Number,
        };
        self.sources.iter().map(kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |(output, &source): (usize, &usize)| match (
            &self.saved.columns[source],
            self.targets(),
        ) {
            (Encoding::Pass(_), _) => input[source].clone(),
            (_, [_]) => format!("mean target by {}", input[source]),
            (_, targets) => {
                let number = targets[output - self.starts[source]].saturating_add(1);
                format!("mean target {number} by {}", input[source])
            }
        };
        self.sources.iter().enumerate().map(name).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |&column: &usize| match self.saved.columns[column] {
            Encoding::Pass(_) => Source::same(column),
            _ => Source::of(column, Function::Other("mean"), "replaced by the level's mean target"),
        };
        self.sources.iter().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        rowwise::apply(x, self.n_features(), self.sources.len(), |cells, output| {
            self.encode_row(cells, output);
        })
    }
}

impl TryFrom<SavedMeans> for TargetEncoderModel {
    type Error = Error;
    fn try_from(saved: SavedMeans) -> Result<Self> {
        let (mut sources, mut starts, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
        for (column, encoding) in saved.columns.iter().enumerate() {
            starts.push(sources.len());
            let Encoding::Means { codes, means } = encoding else {
                sources.push(column);
                continue;
            };
            let sound = |Means { overall, levels }: &Means| {
                levels.len() == codes.len()
                    && levels.iter().chain([overall]).all(|mean| mean.is_finite())
            };
            let fits = codes.is_sorted() && means.len() == saved.targets.len();
            check::saved(fits && means.iter().all(sound), "a level's mean target is not a number")?;
            sources.extend(means.iter().map(|_| column));
            encoded.push(column);
        }
        Ok(Self { saved, sources, starts, encoded })
    }
}

impl From<TargetEncoderModel> for SavedMeans {
    fn from(model: TargetEncoderModel) -> Self {
        model.saved
    }
}

impl Export for TargetEncoderModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let of_column = |(j, encoding): (usize, &Encoding)| match encoding {
            Encoding::Pass(_) => x.column(j),
            Encoding::Means { codes, means } => {
                x.column(j).by_code(codes.clone(), |cell| means_of(cell, codes, means).collect())
            }
        };
        Ok(Tensor::beside(self.saved.columns.iter().enumerate().map(of_column)).into())
    }
}
