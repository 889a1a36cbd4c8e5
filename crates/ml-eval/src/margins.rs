//! How firmly a classifier places each row in its true class.

use ml_core::nalgebra::DMatrix;
use ml_core::split::Splitter;
use ml_core::statistics::quantile;
use ml_core::{Classes, Classifier, Context, Learner, Result, Samples, check};

use crate::metrics::{Rows, metric};
use crate::{Scores, cross_validate_with};

/// The score of `class` less the best other score.
pub(crate) fn lead(scores: &DMatrix<f64>, row: usize, class: usize) -> f64 {
    let others = (0..scores.ncols()).filter(|&other| other != class);
    let (own, rival) = (
        scores[(row, class)],
        others.map(|other| scores[(row, other)]).fold(f64::NEG_INFINITY, f64::max),
    );
    if own == rival { 0.0 } else { own - rival }
}

/// The [`lead`] of every class in every row, in time linear in the classes.
pub(crate) fn leads(scores: &DMatrix<f64>) -> DMatrix<f64> {
    let mut tops = vec![[f64::NEG_INFINITY; 2]; scores.nrows()];
    for column in scores.column_iter() {
        for ([best, second], &score) in tops.iter_mut().zip(&column) {
            (*best, *second) = (best.max(score), second.max(best.min(score)));
        }
    }
    scores.map_with_location(|row, _, own| {
        let rival = tops[row][usize::from(own == tops[row][0])];
        if own == rival { 0.0 } else { own - rival }
    })
}

ml_core::choice! {
    /// What a row's margin says about it. The yardstick is the median of the positive margins.
    pub enum MarginKind {
        /// Another class leads by more than half the yardstick.
        LikelyMislabelled = "likely mislabelled",
        /// Another class leads by less.
        Misclassified = "misclassified",
        /// Its class leads by less than a quarter of the yardstick, or ties.
        Borderline = "borderline",
        /// None of the others.
        Ordinary = "ordinary",
        /// It is in the top tenth of the positive margins.
        Typical = "most typical",
    }
}

/// Each row's score for its true class less its best other score. Negative means misclassified.
///
/// ```
/// use ml_eval::{MarginKind, Margins, Scores, prelude::*};
///
/// let truth = Classes::new(vec![0, 1, 0], 2)?;
/// let margins = Margins::new(&truth, &Scores(dmatrix![3.0, 1.0; 0.0, 4.0; 0.0, 5.0]), None)?;
/// assert_eq!(margins.sorted(), [(2, -5.0), (0, 2.0), (1, 4.0)]);
/// assert_eq!(margins.kind(-5.0), MarginKind::LikelyMislabelled);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Margins {
    sorted: Vec<(usize, f64)>,
    yardstick: f64,
    top_tenth: f64,
}

impl Margins {
    /// The margins of the rows that have weight.
    pub fn new(truth: &Classes, scores: &Scores, weights: Option<&[f64]>) -> Result<Self> {
        let rows = Rows::new(truth, scores, weights)?;
        check::count("score columns", truth.n_classes(), scores.0.ncols())?;
        let margin = |row: usize| lead(&scores.0, row, truth.indices()[row]);
        let mut positive: Vec<_> =
            rows.iter().map(|(row, w)| (margin(row), w)).filter(|pair| pair.0 > 0.0).collect();
        let [yardstick, top_tenth] =
            [0.5, 0.9].map(|q| quantile(&mut positive, q).unwrap_or(f64::INFINITY));
        let mut sorted: Vec<_> = rows.iter().map(|(row, _)| (row, margin(row))).collect();
        sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(Self { sorted, yardstick, top_tenth })
    }

    /// The margins under models that never saw the row. Only these expose wrong labels, because a flexible
    /// model fits its own rows, right or wrong.
    pub fn out_of_fold(
        learner: &impl Learner<Target = Classes, Model: Classifier>,
        data: &Samples<'_, Classes>,
        splitter: impl Splitter,
    ) -> Result<Self> {
        Self::out_of_fold_with(learner, data, splitter, &Context::new())
    }

    /// [`out_of_fold`](Self::out_of_fold) with progress reports and cancellation.
    pub fn out_of_fold_with(
        learner: &impl Learner<Target = Classes, Model: Classifier>,
        data: &Samples<'_, Classes>,
        splitter: impl Splitter,
        context: &Context<'_>,
    ) -> Result<Self> {
        let report = cross_validate_with(learner, data, splitter, Misplaced, context)?;
        let rows = report.fold_rows.concat();
        let held_out = data.select(&rows)?;
        let mut margins = Self::new(held_out.target(), &report.predictions, held_out.weights())?;
        margins.sorted.iter_mut().for_each(|(row, _)| *row = rows[*row]);
        Ok(margins)
    }

    /// The margin curve: each row with its margin, lowest first.
    pub fn sorted(&self) -> &[(usize, f64)] {
        &self.sorted
    }

    /// What a margin says about its row.
    pub fn kind(&self, margin: f64) -> MarginKind {
        match margin {
            _ if margin < -0.5 * self.yardstick => MarginKind::LikelyMislabelled,
            _ if margin < 0.0 => MarginKind::Misclassified,
            _ if margin < 0.25 * self.yardstick => MarginKind::Borderline,
            _ if margin >= self.top_tenth => MarginKind::Typical,
            _ => MarginKind::Ordinary,
        }
    }

    /// The rows of one kind, lowest margin first.
    pub fn rows(&self, kind: MarginKind) -> Vec<usize> {
        self.sorted
            .iter()
            .filter(|(_, margin)| self.kind(*margin) == kind)
            .map(|&(row, _)| row)
            .collect()
    }
}

/// The share of negative margins.
struct Misplaced;

metric!(Misplaced: Classes, Scores, Loss; |_, y, scores, rows| {
    rows.mean(|row| f64::from(lead(&scores.0, row, y.indices()[row]) < 0.0))
});
