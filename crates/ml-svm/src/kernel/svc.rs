//! Support vector classification with a kernel.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{
    Abilities, ClassWeight, Classes, Classifier, Context, Error, Features, Learner, PresentClasses,
    Result, Samples, check,
};
use serde::{Deserialize, Serialize};

use super::expansion::Expansion;
use super::{Gamma, Kernel, abilities, kernel_model, kernel_settings};
use crate::dual::{Dual, worst};

kernel_settings! {
    /// A support vector classifier: minimises C Σ wᵢ max(0, 1 − yᵢ f(xᵢ)) + ½ ‖f‖² over the functions
    /// that the kernel spans, plus an intercept (Cortes and Vapnik, 1995).
    ///
    /// One machine is fitted for each pair of classes. A class's score is half its worst margin against
    /// any other (Abe and Inoue, 2002). So a class that wins all its pairs is predicted, as by
    /// scikit-learn's vote, but the scores are continuous and can be calibrated.
    ///
    /// ```
    /// use ml_svm::{Svc, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 4.0; 5.0; 8.0; 9.0];
    /// let model = Svc::new().c(10.0).gamma(0.2).fit(&x, &['a', 'a', 'b', 'b', 'a', 'a'])?;
    /// assert_eq!(model.predict(&dmatrix![0.5; 4.5; 8.5])?, ['a', 'b', 'a']);
    /// # Ok::<(), Error>(())
    /// ```
    Svc {
        /// The cost of errors on the training rows. Lower it for a smoother boundary, and raise it
        /// if the model underfits.
        c: f64 = 1.0,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

/// (0, 1), (0, 2), …, (1, 2), …
fn pairs(n_classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n_classes).flat_map(move |first| (first + 1..n_classes).map(move |second| (first, second)))
}

impl Learner for Svc {
    type Target = Classes;
    type Model = SvcModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<SvcModel> {
        const MOST_CLASSES: usize = 2000;
        check::positive("c", self.c)?;
        let (function, mut solver, data) = self.prepare(data)?;
        let (data, classes) = data.class_weighted(&self.class_weight)?.with_present_classes()?;
        let (y, n_classes) = (data.target().indices(), data.target().n_classes());
        check::limit("the number of classes to compare in pairs", n_classes, MOST_CLASSES)?;
        let mut members = vec![Vec::new(); n_classes];
        y.iter().enumerate().for_each(|(row, &class)| members[class].push(row));

        let pairs: Vec<_> = pairs(n_classes).collect();
        let at_once = pairs.len().min(2 * rayon::current_num_threads());
        solver.cache_bytes /= at_once;
        let inner = if pairs.len() == 1 { *context } else { context.quiet() };
        let fit = |(first, second): (usize, usize)| {
            let rows = [&members[first][..], &members[second]].concat();
            let sides = rows.iter().map(|&row| (y[row] == second, self.c * data.weight(row)));
            let (dual, start) = (Dual::classification(sides), vec![0.0; rows.len()]);
            solver.solve(&function, (data.x(), &rows), &dual, &start, &inner)
        };
        let mut fits = Vec::new();
        for batch in pairs.chunks(at_once) {
            fits.extend(try_map(batch.len(), |pair| fit(batch[pair]))?);
            context.report("pairs of classes", fits.len(), pairs.len())?;
        }
        let (machines, ends): (_, Vec<_>) = fits.into_iter().map(|fit| (fit.0, fit.1)).unzip();
        Ok(SvcModel {
            expansion: Expansion::new(function, data.x(), machines, worst(ends))?,
            classes,
        })
    }

    fn abilities(&self) -> Abilities {
        abilities(self.kernel, self.gamma)
    }
}

/// A machine for each pair of the [classes that had rows](Self::fitted_classes), in the order (0, 1),
/// (0, 2), …, (1, 2), …. Each is positive for the second of its pair.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedSvc")]
pub struct SvcModel {
    expansion: Expansion,
    classes: PresentClasses,
}

#[derive(Deserialize)]
struct SavedSvc {
    expansion: Expansion,
    classes: PresentClasses,
}

kernel_model!(SvcModel, "the support vector classifier", expansion);

impl SvcModel {
    /// The indices of the classes that had weight at training. The others are never predicted.
    pub fn fitted_classes(&self) -> &[usize] {
        self.classes.indices()
    }

    /// The class that wins the most pairs, for each row; of several, the first. The [scores](Classifier::scores)
    /// choose by the margins where no class wins all its pairs.
    pub fn most_voted<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<usize>> {
        let votes =
            self.expansion.apply(x.into(), self.fitted_classes().len(), |margins, votes| {
                votes.fill(0.0);
                for ((first, second), &margin) in pairs(votes.len()).zip(margins) {
                    votes[if margin > 0.0 { second } else { first }] += 1.0;
                }
            })?;
        Ok(ml_core::scores::argmax_rows(&self.classes.expand(votes, -1.0)))
    }

    /// The value of each machine, rows × pairs of classes.
    pub fn pairwise_margins<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let machines = self.expansion.machines().len();
        self.expansion.apply(x.into(), machines, |margins, out| out.copy_from_slice(margins))
    }
}

impl Classifier for SvcModel {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let scores = self.expansion.apply(x, self.fitted_classes().len(), |margins, scores| {
            scores.fill(f64::INFINITY);
            for ((first, second), margin) in pairs(scores.len()).zip(margins) {
                scores[first] = scores[first].min(-0.5 * margin);
                scores[second] = scores[second].min(0.5 * margin);
            }
        })?;
        Ok(self.classes.expand(scores, f64::NEG_INFINITY))
    }
}

impl TryFrom<SavedSvc> for SvcModel {
    type Error = Error;
    fn try_from(SavedSvc { expansion, classes }: SavedSvc) -> Result<Self> {
        let present = classes.indices().len();
        let matching = present.checked_mul(present - 1) == Some(2 * expansion.machines().len());
        check::saved(matching, "machines and pairs of classes differ")?;
        Ok(Self { expansion, classes })
    }
}

impl Export for SvcModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let (margins, count) = (self.expansion.export(x), self.fitted_classes().len());
        let score = |class: usize| {
            let own =
                pairs(count).enumerate().filter(|(_, pair)| pair.0 == class || pair.1 == class);
            let (places, signs): (Vec<_>, Vec<_>) =
                own.map(|(at, pair)| (at, if pair.0 == class { 0.5 } else { -0.5 })).unzip();
            -(margins.columns(places) * signs).highest()
        };
        Ok(Answers::of_classes(Tensor::beside((0..count).map(score)), count, &self.classes))
    }
}
