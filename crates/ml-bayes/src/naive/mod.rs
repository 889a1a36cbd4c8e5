//! Naive Bayes: within each class, the columns are independent. Each column's distribution is fitted by
//! weighted maximum likelihood on the cells that are not missing, with smoothing.

mod columns;
mod counts;
mod stream;

use ml_core::{
    Abilities, Classes, Context, Error, Learner, Result, Samples, ScaleInvariance, check,
};

pub use columns::NaiveBayesModel;
pub use counts::CountModel;
pub use stream::{NaiveBayes, NaiveBayesStream, NaiveBayesSums};

use crate::model::Joint;
use columns::Columns;
use counts::Counts;
use stream::Cells;

/// Declares a learner from its own settings, its abilities, the sums that it takes of rows, and the density that
/// it makes of those sums for some classes.
macro_rules! naive_bayes {
    (
        $(#[$meta:meta])* $learner:ident { $($settings:tt)* }
        abilities: $abilities:expr,
        sums: |$own:pat_param, $data:ident| $cells:block
        model: |$this:ident, $sums:ident, $classes:ident| -> $model:ident $density:block
    ) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $learner {
                $($settings)*
                /// The share of each class; if none, its share of the training rows. Set it if the
                /// classes will have other shares where the model is used.
                priors: Option<Vec<f64>> = None,
            }
        }

        impl $learner {
            /// Starts to learn batch by batch. `classes` lists every label that may come, in any order.
            pub fn stream<L: Ord + Clone>(&self, classes: &[L]) -> Result<NaiveBayesStream<Self, L>> {
                NaiveBayesStream::new(self.clone(), classes)
            }
        }

        impl NaiveBayes for $learner {
            fn sums(&self, $data: &Samples<'_, Classes>) -> Result<NaiveBayesSums> {
                $data.check(stringify!($learner), &self.abilities())?;
                let $own = self;
                Ok(NaiveBayesSums { totals: $data.class_totals(), cells: $cells })
            }

            fn model(&self, $sums: &NaiveBayesSums) -> Result<$model> {
                let $this = self;
                $sums.check()?;
                Joint::of_totals(&$sums.totals, self.priors.as_deref(), |$classes| $density).map($model)
            }
        }

        impl Learner for $learner {
            type Target = Classes;
            type Model = $model;

            fn learn(&self, data: &Samples<'_, Classes>, _: &Context<'_>) -> Result<$model> {
                let sums = self.sums(data)?;
                match sums.totals.iter().filter(|&&total| total > 0.0).count() {
                    ..2 => Err(Error::SingleClass),
                    _ => self.model(&sums),
                }
            }

            fn abilities(&self) -> Abilities {
                $abilities.missing_values(true)
            }
        }
    };
}

naive_bayes! {
    /// Naive Bayes with a normal distribution for each column and class. Constant columns are ignored.
    ///
    /// ```
    /// use ml_bayes::{GaussianNb, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; 3.0; 9.0];
    /// assert_eq!(GaussianNb::new().fit(&x, &['a', 'a', 'a', 'b'])?.predict(&x)?, ['a', 'a', 'a', 'b']);
    /// # Ok::<(), Error>(())
    /// ```
    GaussianNb {
        /// The share of a typical class's variance in a column that is added to each class's. Raise
        /// it if a column is nearly constant within one class.
        ///
        /// scikit-learn takes a share of the largest column's over all rows, which drowns columns
        /// in small units, and near classes beside a far one.
        var_smoothing: f64 = 1e-9,
    }
    abilities: Abilities::new().scale_invariance(ScaleInvariance::PerColumn),
    sums: |_, data| { Cells::Columns(columns::sums(data, 0, |_| false)?) }
    model: |settings, sums, classes| -> NaiveBayesModel {
        Columns::new(sums, classes, settings.var_smoothing, 1.0)
    }
}

naive_bayes! {
    /// Naive Bayes for columns that all hold category codes 0, 1, 2, …. A code above those seen or
    /// declared at training counts as missing.
    ///
    /// ```
    /// use ml_bayes::{CategoricalNb, prelude::*};
    ///
    /// let model = CategoricalNb::new().fit(&dmatrix![0.0; 2.0; 1.0; 1.0], &["even", "even", "odd", "odd"])?;
    /// assert_eq!(model.predict(&dmatrix![1.0; 2.0])?, ["odd", "even"]);
    /// # Ok::<(), Error>(())
    /// ```
    CategoricalNb {
        /// The weight that is added to every level in every class, so that none is impossible.
        /// Raise it if rare levels sway the predictions.
        alpha: f64 = 1.0,
        /// The fewest levels that a column has. Set it if later rows may have codes above those of
        /// the training rows.
        min_categories: Option<usize> = None,
    }
    abilities: Abilities::new().categories(true).non_negative(true).shift_invariant(false),
    sums: |settings, data| {
        let is_code = |cell: f64| cell.is_nan() || f64::from(cell as u32) == cell;
        data.x().check_cells("a category code: a whole number from 0, or NaN", is_code)?;
        Cells::Columns(columns::sums(data, settings.min_categories.unwrap_or(0), |_| true)?)
    }
    model: |settings, sums, classes| -> NaiveBayesModel { Columns::new(sums, classes, 1.0, settings.alpha) }
}

naive_bayes! {
    /// Naive Bayes for a table of both kinds: [`CategoricalNb`] on the
    /// [category columns](ml_core::Dataset::categories), and [`GaussianNb`] on the others.
    ///
    /// ```
    /// use ml_bayes::{MixedNb, prelude::*};
    ///
    /// let x = dmatrix![1.5, 0.0; 2.5, 0.0; 2.0, 1.0; 3.0, 1.0];
    /// let data = Dataset::classification(&x, &["no", "no", "yes", "yes"])?.categories(&[1])?;
    /// assert_eq!(MixedNb::new().fit_dataset(&data)?.predict(&dmatrix![2.2, 1.0])?, ["yes"]);
    /// # Ok::<(), Error>(())
    /// ```
    MixedNb {
        /// The share of a typical class's variance in a number column that is added to each
        /// class's. Raise it if a column is nearly constant within one class.
        var_smoothing: f64 = 1e-9,
        /// The weight that is added to every level of a category column in every class. Raise it if
        /// rare levels sway the predictions.
        alpha: f64 = 1.0,
    }
    abilities: Abilities::new().categories(true).scale_invariance(ScaleInvariance::PerColumn),
    sums: |_, data| { Cells::Columns(columns::sums(data, 0, |j| data.kinds().get(j).is_category())?) }
    model: |settings, sums, classes| -> NaiveBayesModel {
        Columns::new(sums, classes, settings.var_smoothing, settings.alpha)
    }
}

naive_bayes! {
    /// Naive Bayes for counts, such as of words, dense or sparse.
    ///
    /// For sampling and ln p(x), a row's total is Poisson with one mean for all classes, which makes each
    /// count Poisson and changes no prediction.
    ///
    /// ```
    /// use ml_bayes::{MultinomialNb, prelude::*};
    ///
    /// let model = MultinomialNb::new().fit(&dmatrix![5.0, 0.0; 1.0, 4.0], &["ham", "spam"])?;
    /// assert_eq!(model.predict(&dmatrix![0.0, 2.0])?, ["spam"]);
    /// # Ok::<(), Error>(())
    /// ```
    MultinomialNb {
        /// The count that is added to every column in every class, so that none is impossible.
        /// Lower it for a large vocabulary or for TF-IDF, whose cells are small.
        alpha: f64 = 1.0,
    }
    abilities: Abilities::new().sparse(true).non_negative(true).shift_invariant(false),
    sums: |_, data| { Cells::Counts(counts::tallies(data, None)?) }
    model: |settings, sums, classes| -> CountModel { Counts::multinomial(sums, classes, settings.alpha) }
}

naive_bayes! {
    /// Naive Bayes for columns that are on or off, dense or sparse. A column that is off is evidence too.
    ///
    /// ```
    /// use ml_bayes::{BernoulliNb, prelude::*};
    ///
    /// let model = BernoulliNb::new().fit(&dmatrix![1.0, 0.0; 0.0, 1.0], &["ham", "spam"])?;
    /// assert_eq!(model.predict(&dmatrix![0.0, 3.0])?, ["spam"]);
    /// # Ok::<(), Error>(())
    /// ```
    BernoulliNb {
        /// The weight that is added to on and to off, in every column and class. Raise it if rare
        /// columns sway the predictions.
        alpha: f64 = 1.0,
        /// A cell is on if it is above this, which is at least 0. Raise it if small values should
        /// count as absent.
        binarize: f64 = 0.0,
    }
    abilities: Abilities::new().sparse(true).shift_invariant(false),
    sums: |settings, data| {
        check::non_negative("binarize", settings.binarize)?;
        Cells::Counts(counts::tallies(data, Some(settings.binarize))?)
    }
    model: |settings, sums, classes| -> CountModel {
        Counts::bernoulli(sums, classes, settings.alpha, settings.binarize)
    }
}
