//! Fitting many settings of one learner to the same rows, so that they can share work.

use std::fmt;

use rayon::prelude::*;

use crate::{Context, Features, Learner, Result, Samples};

/// Receives the number of a learner and the outcome of its fit, on any thread and in any order.
type Receiver<'a, M> = &'a (dyn Fn(usize, Result<M>) + Sync);

/// Learners of one type that are all to be fitted to the same rows, as a search's candidates are on
/// each fold. [`Learner::learn_batch`] must use it up by one of the methods that take `self`.
///
/// ```
/// use ml_core::{Batch, Context, Model, Numbers, Samples, prelude::*};
///
/// struct Quantile { share: f64 }
/// struct Constant(f64);
/// # impl Model for Constant { fn n_features(&self) -> usize { 1 } }
///
/// fn sorted(data: &Samples<Numbers>) -> Vec<f64> {
///     let mut y = data.target().values().to_vec();
///     y.sort_by(f64::total_cmp);
///     y
/// }
///
/// impl Quantile {
///     fn of(&self, sorted: &[f64]) -> Result<Constant> {
///         Ok(Constant(sorted[(self.share * (sorted.len() - 1) as f64) as usize]))
///     }
/// }
///
/// impl Learner for Quantile {
///     type Target = Numbers;
///     type Model = Constant;
///
///     fn learn(&self, data: &Samples<Numbers>, _: &Context) -> Result<Constant> {
///         self.of(&sorted(data))
///     }
///
///     fn learn_batch(batch: Batch<Self>) {
///         let sorted = sorted(batch.data());
///         batch.fit_each(|learner| learner.of(&sorted));
///     }
/// }
/// ```
pub struct Batch<'a, L: Learner> {
    /// With their numbers.
    learners: Vec<(usize, &'a L)>,
    data: &'a Samples<'a, L::Target>,
    queries: Option<Features<'a>>,
    context: &'a Context<'a>,
    receive: Receiver<'a, L::Model>,
}

impl<L: Learner> fmt::Debug for Batch<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("n_learners", &self.learners.len()).finish_non_exhaustive()
    }
}

impl<'a, L: Learner> Batch<'a, L> {
    /// A batch that gives `receive` the place of each of `learners` and the outcome of its fit, on any
    /// thread and in any order.
    pub fn new(
        learners: impl IntoIterator<Item = &'a L>,
        data: &'a Samples<'a, L::Target>,
        context: &'a Context<'a>,
        receive: &'a (dyn Fn(usize, Result<L::Model>) + Sync),
    ) -> Self {
        let learners = learners.into_iter().enumerate().collect();
        Self { learners, data, queries: None, context, receive }
    }

    /// Announces the rows that every model will be asked about.
    #[must_use]
    pub fn with_queries(self, queries: Option<Features<'a>>) -> Self {
        Self { queries, ..self }
    }

    /// The learners.
    pub fn learners(&self) -> impl ExactSizeIterator<Item = &'a L> + '_ {
        self.learners.iter().map(|entry| entry.1)
    }

    /// The rows to fit to.
    pub fn data(&self) -> &'a Samples<'a, L::Target> {
        self.data
    }

    /// The rows that every model will be asked about, if they are known. They may speed up the
    /// answers, but must not change a model.
    pub fn queries(&self) -> Option<Features<'a>> {
        self.queries
    }

    /// The context for the fits.
    pub fn context(&self) -> &'a Context<'a> {
        self.context
    }

    /// Calls each learner's own [`learn`](Learner::learn), in parallel.
    pub fn fit_alone(self) {
        let (data, context) = (self.data, self.context);
        self.fit_each(|learner| learner.learn(data, context));
    }

    /// Fits each learner by `fit`, in parallel.
    pub fn fit_each(self, fit: impl Fn(&L) -> Result<L::Model> + Sync) {
        self.learners.par_iter().with_max_len(1).for_each(|&(number, learner)| {
            (self.receive)(number, self.context.check().and_then(|()| fit(learner)));
        });
    }

    /// Fits one learner after another in rising order of `key`, so that each can start from the last.
    pub fn fit_in_turn(
        mut self,
        key: impl Fn(&L) -> f64,
        mut fit: impl FnMut(&L) -> Result<L::Model>,
    ) {
        self.learners.sort_by(|a, b| key(a.1).total_cmp(&key(b.1)));
        for (number, learner) in self.learners {
            (self.receive)(number, self.context.check().and_then(|()| fit(learner)));
        }
    }

    /// Divides the learners into groups that are `alike`. For each group of several, `prepare` does
    /// the common work, given one member and the group, and `finish` fits the group with its result.
    /// Learners without a like, or whose common work fails, are fitted alone.
    pub fn share<P>(
        self,
        alike: impl Fn(&L, &L) -> bool,
        prepare: impl Fn(&L, &Self) -> Result<P> + Sync,
        finish: impl Fn(Self, P) + Sync,
    ) {
        /// Keeps the cost linear where no two are alike.
        const GROUPS_TRIED: usize = 256;
        let mut groups: Vec<Vec<(usize, &L)>> = Vec::new();
        for &entry in &self.learners {
            let mut latest = groups.iter_mut().rev().take(GROUPS_TRIED);
            match latest.find(|group| alike(group[0].1, entry.1)) {
                Some(group) => group.push(entry),
                None => groups.push(vec![entry]),
            }
        }
        groups.into_par_iter().with_max_len(1).for_each(|learners| {
            let group = Self { learners, ..self };
            let is_worthwhile = group.learners.len() > 1 && self.context.check().is_ok();
            match is_worthwhile.then(|| prepare(group.learners[0].1, &group)) {
                Some(Ok(common)) => finish(group, common),
                _ => group.fit_alone(),
            }
        });
    }

    /// Fits the `inner` learner of each as one batch on other rows, and `wrap`s the models.
    pub fn delegate<I: Learner>(
        self,
        inner: impl Fn(&L) -> &I,
        data: &Samples<'_, I::Target>,
        queries: Option<Features<'_>>,
        wrap: impl Fn(&L, I::Model) -> Result<L::Model> + Sync,
    ) {
        let inner: Vec<_> = self.learners().map(inner).collect();
        self.delegate_to(inner, data, queries, |learner, model| wrap(learner, model?));
    }

    /// Like [`delegate`](Self::delegate), for `inner` learners that are listed in the order of
    /// [`learners`](Self::learners). `finish` sees failures too, and may mend them.
    pub fn delegate_to<'i, I: Learner + 'i>(
        self,
        inner: impl IntoIterator<Item = &'i I>,
        data: &Samples<'_, I::Target>,
        queries: Option<Features<'_>>,
        finish: impl Fn(&L, Result<I::Model>) -> Result<L::Model> + Sync,
    ) {
        let receive = |place: usize, model: Result<I::Model>| {
            let (number, learner) = self.learners[place];
            (self.receive)(number, finish(learner, model));
        };
        let inner: Vec<&I> = inner.into_iter().collect();
        I::learn_batch(Batch::new(inner, data, self.context, &receive).with_queries(queries));
    }
}
