//! Term frequency times inverse document frequency.

use std::ops::Range;

use ml_core::nalgebra::DVector;
use ml_core::parallel::reduce_chunks;
use ml_core::rowwise;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::{Norm, columnwise};

ml_core::settings! {
    /// Weighs each count by ln((1 + rows) / (1 + rows with the term)) + 1, and gives each text length 1.
    ///
    /// It works on the columns of kind [`Term`](ColumnKind::Term), each text by itself, and passes the
    /// others. If no column has that kind, all are counts of one text. Terms that the training rows lack
    /// are dropped, so the result is that of a vocabulary learned from those rows alone.
    ///
    /// ```
    /// use ml_data::{CountVectorizer, TfidfTransformer, prelude::*};
    ///
    /// let texts = ["red fish", "blue fish"];
    /// let counts = CountVectorizer::new().fit(&texts)?.transform(&texts)?;
    /// let weighted = TfidfTransformer::new().fit(&counts)?.transform(&counts)?.to_dense();
    /// assert!(weighted[(0, 2)] > weighted[(0, 1)]); // "red" says more than "fish"
    /// # Ok::<(), Error>(())
    /// ```
    pub struct TfidfTransformer {
        /// The norm in which each text's vector is scaled to 1, if any. Use none if the length of a
        /// text should count.
        norm: Option<Norm> = Some(Norm::L2),
        /// Whether rare terms weigh more than common ones. Turn it off for plain term frequencies.
        use_idf: bool = true,
        /// Whether a count above 1 becomes 1 + ln(count). Turn it on for long texts, in which a few
        /// words recur often.
        sublinear_tf: bool = false,
        /// Terms whose rows have less total weight than this are dropped. Raise it to 2 or more to
        /// drop typos and shrink the model.
        min_df: f64 = 0.0,
    }
}

impl Step for TfidfTransformer {
    type Model = TfidfModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<TfidfModel> {
        check::non_negative("min_df", self.min_df)?;
        data.check("TfidfTransformer", &columnwise::any_input())?;
        let count = |rows: Range<usize>| {
            let (x, mut sums) = (data.x(), vec![0.0; data.ncols()]);
            for row in rows {
                let weight = data.weight(row);
                x.for_each_stored(row, |j, count| sums[j] += weight * f64::from(count > 0.0));
            }
            DVector::from_vec(sums)
        };
        // Each task clears and merges a sum for every column.
        let chunk = (data.ncols() / 2).max(1 << 12);
        let frequencies = Vec::from(reduce_chunks(data.nrows(), chunk, count, |a, b| a + b).data);
        let (marked, rows) = (data.kinds().iter().any(ColumnKind::is_term), data.total_weight());
        let output = |(source, (kind, frequency)): (usize, (ColumnKind, f64))| {
            let kind =
                if marked || kind.is_category() { kind } else { ColumnKind::Term { text: 0 } };
            let idf =
                if self.use_idf { ((1.0 + rows) / (1.0 + frequency)).ln() + 1.0 } else { 1.0 };
            let kept = !kind.is_term() || frequency > 0.0 && frequency >= self.min_df;
            (kept, Output { source, kind, idf })
        };
        let all: Vec<_> = data.kinds().iter().zip(frequencies).enumerate().map(output).collect();
        let mut outputs: Vec<_> = all.iter().filter(|term| term.0).map(|term| term.1).collect();
        if outputs.is_empty() {
            // The next stage needs a column, and a fold without a common term is no fault of the user's.
            outputs.push(Output { idf: 0.0, ..all[0].1 });
        }
        let (width, norm, sublinear_tf) = (data.ncols(), self.norm, self.sublinear_tf);
        SavedTfidf { width, outputs, norm, sublinear_tf }.try_into()
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.shift_invariant(false).scale_invariance(ScaleInvariance::None)
    }
}

/// A fitted [`TfidfTransformer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedTfidf", into = "SavedTfidf")]
pub struct TfidfModel {
    saved: SavedTfidf,
    /// For each run of 2^`shift` input columns, the first output that comes from it or a later one.
    starts: Vec<u32>,
    shift: u32,
    /// The factor of each output. They stay in the cache where the outputs would not.
    factors: Vec<f64>,
    /// Whether all outputs are terms of the same text.
    one_text: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedTfidf {
    width: usize,
    outputs: Vec<Output>,
    norm: Option<Norm>,
    sublinear_tf: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Output {
    source: usize,
    kind: ColumnKind,
    idf: f64,
}

impl TfidfModel {
    /// The output that comes from an input column, if it is kept.
    #[inline]
    fn place(&self, column: usize) -> Option<usize> {
        let run = column >> self.shift;
        let (start, end) = (self.starts[run] as usize, self.starts[run + 1] as usize);
        if self.shift == 0 {
            return (start < end).then_some(start);
        }
        let near = &self.saved.outputs[start..end];
        near.binary_search_by_key(&column, |output| output.source).ok().map(|at| start + at)
    }

    #[inline]
    fn weigh(&self, output: usize, count: f64) -> f64 {
        let is_damped =
            self.saved.sublinear_tf && count > 1.0 && self.saved.outputs[output].kind.is_term();
        self.factors[output] * if is_damped { 1.0 + count.ln() } else { count }
    }
}

impl Model for TfidfModel {
    fn n_features(&self) -> usize {
        self.saved.width
    }
}

impl Transformer for TfidfModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.saved.outputs.iter().map(|output| output.kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        self.saved.outputs.iter().map(|output| input[output.source].clone()).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |output: &Output| match output.kind.is_term() {
            true => Source::of(output.source, Function::Other("weight"), "TF-IDF of its terms"),
            false => Source::same(output.source),
        };
        self.saved.outputs.iter().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let outputs = &self.saved.outputs;
        rowwise::apply(x, self.saved.width, outputs.len(), |row, cells| {
            for &(column, count) in row {
                if let Some(j) = self.place(column) {
                    cells.push((j, self.weigh(j, count)));
                }
            }
            let Some(norm) = self.saved.norm else { return };
            if self.one_text {
                return norm.normalise(cells, |cell| &mut cell.1);
            }
            let text = |cell: &(usize, f64)| match outputs[cell.0].kind {
                ColumnKind::Term { text } => Some(text),
                _ => None,
            };
            cells.sort_by_key(text);
            let texts = cells.chunk_by_mut(|a, b| text(a) == text(b));
            texts
                .filter(|cells| text(&cells[0]).is_some())
                .for_each(|cells| norm.normalise(cells, |cell| &mut cell.1));
            cells.sort_by_key(|cell| cell.0);
        })
    }
}

impl TryFrom<SavedTfidf> for TfidfModel {
    type Error = Error;
    fn try_from(saved: SavedTfidf) -> Result<Self> {
        let sound = |output: &Output| output.source < saved.width && output.idf.is_finite();
        let sorted = saved.outputs.is_sorted_by(|a, b| a.source < b.source);
        check::saved(
            sorted && saved.outputs.iter().all(sound),
            "a term's column or weight is wrong",
        )?;
        // The index grows with the outputs, and not with the width, which hashing makes huge.
        let shift =
            (saved.width / (4 * saved.outputs.len() + 2)).checked_ilog2().map_or(0, |log| log + 1);
        let mut starts = vec![0; (saved.width >> shift) + 2];
        saved.outputs.iter().for_each(|output| starts[(output.source >> shift) + 1] += 1);
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        let one_text =
            saved.outputs.iter().all(|own| own.kind.is_term() && own.kind == saved.outputs[0].kind);
        let factor = |own: &Output| if own.kind.is_term() { own.idf } else { 1.0 };
        let factors = saved.outputs.iter().map(factor).collect();
        Ok(Self { saved, starts, shift, factors, one_text })
    }
}

impl From<TfidfModel> for SavedTfidf {
    fn from(model: TfidfModel) -> Self {
        model.saved
    }
}
