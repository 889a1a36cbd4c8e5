//! Several classes by classifiers of two: each class against the rest, or each pair.

use ml_core::nalgebra::DMatrix;
use ml_core::scores::{argmax, softmax};
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, PresentClasses,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::members::{common_shape, fit_each, margins, present_classes, warnings_of};

wrapper_settings! {
    /// One classifier for each class, against all others. A class's score is its member's margin.
    ///
    /// ```
    /// use ml_ensemble::{DecisionTreeClassifier, OneVsRestClassifier, prelude::*};
    ///
    /// let (x, y) = (dmatrix![1.0; 2.0; 3.0], ["a", "b", "c"]);
    /// let model = OneVsRestClassifier::new(DecisionTreeClassifier::new()).fit(&x, &y)?;
    /// assert_eq!(model.predict(&x)?, y);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct OneVsRestClassifier<L> {}
}

wrapper_settings! {
    /// One classifier for each pair of classes, fitted to their rows alone.
    ///
    /// A class's score is the number of pairs that it wins, plus less than a third for the sum of its
    /// margins, which breaks ties.
    ///
    /// ```
    /// use ml_ensemble::{DecisionTreeClassifier, OneVsOneClassifier, prelude::*};
    ///
    /// let (x, y) = (dmatrix![1.0; 2.0; 3.0; 4.0], ["a", "b", "c", "d"]);
    /// let model = OneVsOneClassifier::new(DecisionTreeClassifier::new()).fit(&x, &y)?;
    /// assert_eq!((model.predict(&x)?, model.members().len()), (y.to_vec(), 6));
    /// # Ok::<(), Error>(())
    /// ```
    pub struct OneVsOneClassifier<L> {}
}

/// The pairs of `0..count`, in order.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
}

/// The same rows, with `class` as the second of two classes.
fn against_rest<'a>(data: &Samples<'a, Classes>, class: usize) -> Result<Samples<'a, Classes>> {
    let is_class = data.target().indices().iter().map(|&other| usize::from(other == class));
    data.with_target(Classes::new(is_class.collect(), 2)?)
}

impl<L: Learner<Target = Classes, Model: Classifier>> Learner for OneVsRestClassifier<L> {
    type Target = Classes;
    type Model = OneVsRestModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        let classes = present_classes(data)?;
        let members = fit_each("classes", classes.indices().len(), context, |at, context| {
            self.learner.learn(&against_rest(data, classes.indices()[at])?, context)
        })?;
        Ok(OneVsRestModel { members, classes })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

impl<L: Learner<Target = Classes, Model: Classifier>> Learner for OneVsOneClassifier<L> {
    type Target = Classes;
    type Model = OneVsOneModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        data.check("the learner of each pair", &self.abilities())?;
        let (classes, y) = (present_classes(data)?, data.target().indices());
        let present = classes.indices();
        check::limit("the number of classes to pair", present.len(), 2000)?;
        let pairs: Vec<_> = pairs(present.len()).map(|(a, b)| [present[a], present[b]]).collect();
        let members = fit_each("pairs", pairs.len(), context, |at, context| {
            let rows: Vec<usize> =
                (0..y.len()).filter(|&row| pairs[at].contains(&y[row])).collect();
            self.learner.learn(&against_rest(&data.select(&rows)?, pairs[at][1])?, context)
        })?;
        Ok(OneVsOneModel { members, classes })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

#[derive(Deserialize)]
struct SavedMembers<M> {
    members: Vec<M>,
    classes: PresentClasses,
}

macro_rules! reduction {
    ($(#[$doc:meta])* $learner:ident => $model:ident, $count:expr) => {
        impl<L> $learner<L> {
            /// Fits `learner` to each problem of two classes.
            pub fn new(learner: L) -> Self {
                Self::around(learner)
            }
        }

        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "SavedMembers<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
        pub struct $model<M> {
            members: Vec<M>,
            classes: PresentClasses,
        }

        impl<M: Classifier> TryFrom<SavedMembers<M>> for $model<M> {
            type Error = Error;
            fn try_from(SavedMembers { members, classes }: SavedMembers<M>) -> Result<Self> {
                let (_, n_classes) = common_shape(&members, |m| (m.n_features(), m.n_classes()))?;
                let fits = n_classes == 2 && members.len() == $count(classes.indices().len());
                check::saved(fits, "the members do not match the classes")?;
                Ok(Self { members, classes })
            }
        }

        impl<M> $model<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> $model<N> {
        $model { members: self.members.into_iter().map(change).collect(), classes: self.classes }
    }

            /// The members' models, in order of the classes that had training rows.
            pub fn members(&self) -> &[M] {
                &self.members
            }
        }

        impl<M: Model> Model for $model<M> {
            fn n_features(&self) -> usize {
                self.members[0].n_features()
            }

            fn warnings(&self) -> Vec<Warning> {
                warnings_of(&self.members)
            }
        }

        impl<M: Classifier> Classifier for $model<M> {
            fn n_classes(&self) -> usize {
                self.classes.n_classes()
            }

            fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                Ok(self.classes.expand(self.present_scores(x)?, f64::NEG_INFINITY))
            }
        }
    };
}

reduction!(
    /// A classifier for each class. If they give probabilities, it rescales those to sum to 1.
    OneVsRestClassifier => OneVsRestModel, std::convert::identity
);
reduction!(
    /// A classifier for each pair of classes.
    OneVsOneClassifier => OneVsOneModel, |classes: usize| classes * (classes - 1) / 2
);

impl<M: Classifier> OneVsRestModel<M> {
    fn present_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let columns: Vec<_> = self.members.iter().map(|m| margins(m, x)).collect::<Result<_>>()?;
        Ok(DMatrix::from_vec(x.nrows(), columns.len(), columns.concat()))
    }
}

impl<M: ProbabilisticClassifier> ProbabilisticClassifier for OneVsRestModel<M> {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let mut result = self.present_scores(x)?;
        let own: Vec<_> = self.members.iter().map(|m| m.probabilities(x)).collect::<Result<_>>()?;
        let mut logs = vec![0.0; own.len()];
        for (row, mut cells) in result.row_iter_mut().enumerate() {
            logs.iter_mut().zip(&own).for_each(|(log, own)| *log = own[(row, 1)].ln());
            // The class with the best margin stays first, even where probabilities have saturated.
            let best = argmax(cells.iter().copied());
            let highest = logs[best].max(f64::MIN_POSITIVE.ln());
            logs.iter_mut().for_each(|log| *log = log.max(f64::MIN_POSITIVE.ln()).min(highest));
            logs[..best].iter_mut().for_each(|log| *log = log.min(highest.next_down()));
            softmax(&mut logs);
            cells.iter_mut().zip(&logs).for_each(|(cell, &share)| *cell = share);
        }
        Ok(self.classes.expand(result, 0.0))
    }
}

impl<M: Classifier> OneVsOneModel<M> {
    fn present_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let mut wins = DMatrix::zeros(x.nrows(), self.classes.indices().len());
        let mut sums = wins.clone();
        for ((first, second), member) in pairs(wins.ncols()).zip(&self.members) {
            for (row, margin) in margins(member, x)?.into_iter().enumerate() {
                wins[(row, if margin > 0.0 { second } else { first })] += 1.0;
                // Such sums cannot overflow.
                let margin = margin.clamp(-1e100, 1e100);
                sums[(row, first)] -= margin;
                sums[(row, second)] += margin;
            }
        }
        Ok(wins + sums.map(|sum: f64| sum / (3.0 * (sum.abs() + 1.0))))
    }
}
