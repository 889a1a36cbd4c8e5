//! Sets of classes by one classifier for each class: side by side, or in a chain in which each also
//! sees the classes before it (Read, Pfahringer, Holmes and Frank, 2011).

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Parameter;
use ml_core::sparse::csr_matrix;
use ml_core::{
    Abilities, ClassSets, Classes, Classifier, ColumnKind, Context, Error, Features, Float,
    Learner, Matrix, Model, MultiLabelClassifier, OwnedFeatures, ProbabilisticClassifier,
    ProbabilisticMultiLabel, Result, Samples, ScaleInvariance, Warning, check, sparse_row,
    with_matrix,
};
use serde::{Deserialize, Serialize};

use crate::members::{fit_each, margins, warnings_of};

wrapper_settings! {
    /// Fits any classifier to each class of a multi-label target by itself.
    ///
    /// ```
    /// use ml_ensemble::{DecisionTreeClassifier, MultiOutputClassifier, prelude::*};
    ///
    /// let (x, y) = (dmatrix![1.0; 2.0; 3.0], [vec!["a"], vec!["a", "b"], vec!["b"]]);
    /// let stumps = MultiOutputClassifier::new(DecisionTreeClassifier::new().max_depth(1));
    /// assert_eq!(stumps.fit(&x, &y)?.predict(&x)?, y);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct MultiOutputClassifier<L> {}
}

wrapper_settings! {
    /// Fits any classifier to each class of a multi-label target, with the classes before it as further
    /// columns of 0 and 1: the true ones in training, and the predicted ones afterwards.
    ///
    /// ```
    /// use ml_ensemble::{ClassifierChain, DecisionTreeClassifier, prelude::*};
    ///
    /// let (x, y) = (dmatrix![1.0; 2.0; 3.0], [vec!["a"], vec!["a", "b"], vec!["b"]]);
    /// let chain = ClassifierChain::new(DecisionTreeClassifier::new()).order(vec![1, 0]);
    /// assert_eq!(chain.fit(&x, &y)?.predict(&x)?, y);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct ClassifierChain<L> {
        /// The class indices in the order of the chain, or none for their own order. Put first the
        /// classes that are easy to predict and tell about the others.
        order: Option<Vec<usize>> = None,
    }
}

impl<L> MultiOutputClassifier<L> {
    /// Fits `learner` to each class.
    pub fn new(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L> ClassifierChain<L> {
    /// Fits `learner` to each link.
    pub fn new(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L: Learner<Target = Classes>> Learner for MultiOutputClassifier<L> {
    type Target = ClassSets;
    type Model = PerLabelModel<L::Model>;

    fn learn(&self, data: &Samples<'_, ClassSets>, context: &Context<'_>) -> Result<Self::Model> {
        fit(&self.learner, data, None, context)
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

impl<L: Learner<Target = Classes>> Learner for ClassifierChain<L> {
    type Target = ClassSets;
    type Model = PerLabelModel<L::Model>;

    fn learn(&self, data: &Samples<'_, ClassSets>, context: &Context<'_>) -> Result<Self::Model> {
        let n_classes = data.target().indicators().ncols();
        let order = self.order.clone().unwrap_or_else(|| (0..n_classes).collect());
        if !is_permutation(&order, n_classes) {
            let expected = format!("each number below {n_classes} once");
            return Err(Error::parameter("order", order.to_value(), expected));
        }
        fit(&self.learner, data, Some(order), context)
    }

    fn abilities(&self) -> Abilities {
        match self.learner.abilities() {
            // A factor on the features is not one on the columns of classes beside them.
            own if own.scale_invariance == ScaleInvariance::Uniform => {
                own.scale_invariance(ScaleInvariance::None)
            }
            own => own,
        }
    }
}

fn is_permutation(order: &[usize], len: usize) -> bool {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..len)
}

fn fit<L: Learner<Target = Classes>>(
    learner: &L,
    data: &Samples<'_, ClassSets>,
    chain: Option<Vec<usize>>,
    context: &Context<'_>,
) -> Result<PerLabelModel<L::Model>> {
    data.check("the learner of each class", &learner.abilities())?;
    let y = data.target().indicators();
    let links = fit_each("classes", y.ncols(), context, |at, context| {
        let (class, earlier) = place(chain.as_deref(), at);
        let mut rows = data.with_target(data.target().binary(class))?;
        if let [no, yes] = rows.class_totals()[..]
            && no.min(yes) == 0.0
        {
            return Ok(Link::Constant(yes > 0.0));
        }
        if !earlier.is_empty() {
            let kinds = data.kinds().iter().chain(earlier.iter().map(|_| ColumnKind::Number));
            let x = with_matrix!(data.x(), x => widened(x, y, earlier));
            rows = rows.with_features(x, kinds.collect())?;
        }
        learner.learn(&rows, context).map(Link::Fitted)
    })?;
    Ok(PerLabelModel { n_features: data.ncols(), links, chain })
}

/// The class of link number `at`, and the classes that it sees.
fn place(chain: Option<&[usize]>, at: usize) -> (usize, &[usize]) {
    chain.map_or((at, &[]), |order| (order[at], &order[..at]))
}

/// `x` followed by the given columns of `has`, as dense or sparse as it was.
fn widened<F: Float>(x: Matrix<'_, F>, has: &DMatrix<bool>, classes: &[usize]) -> OwnedFeatures {
    let (nrows, ncols, one) = (x.nrows(), x.ncols(), F::from_f64(1.0));
    let x = match x {
        Matrix::Sparse(x) => x,
        Matrix::Dense(x) => {
            let cell = |row, column: usize| match column.checked_sub(ncols) {
                Some(extra) => F::from_f64(has[(row, classes[extra])].into()),
                None => x.get(row, column),
            };
            return DMatrix::from_fn(nrows, ncols + classes.len(), cell).into();
        }
    };
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..nrows {
        columns.extend_from_slice(sparse_row(x, row).0);
        values.extend_from_slice(sparse_row(x, row).1);
        columns
            .extend((0..classes.len()).filter(|&at| has[(row, classes[at])]).map(|at| ncols + at));
        values.resize(columns.len(), one);
        offsets.push(columns.len());
    }
    let wide = csr_matrix((nrows, ncols + classes.len()), offsets, columns, values);
    wide.expect("the new columns follow the old").into()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Link<M> {
    /// All training rows had the class, or none had.
    Constant(bool),
    Fitted(M),
}

/// A classifier for each class of a multi-label target. A class's score is its member's margin.
///
/// A class that all training rows had, or none, needs no member and scores ±`f64::MAX`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPerLabel<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct PerLabelModel<M> {
    n_features: usize,
    links: Vec<Link<M>>,
    /// The class of each link, if they form a chain.
    chain: Option<Vec<usize>>,
}

#[derive(Deserialize)]
struct SavedPerLabel<M> {
    n_features: usize,
    links: Vec<Link<M>>,
    chain: Option<Vec<usize>>,
}

impl<M: Classifier> TryFrom<SavedPerLabel<M>> for PerLabelModel<M> {
    type Error = Error;
    fn try_from(SavedPerLabel { n_features, links, chain }: SavedPerLabel<M>) -> Result<Self> {
        let is_ordered = chain.as_ref().is_none_or(|order| is_permutation(order, links.len()));
        check::saved(is_ordered && !links.is_empty(), "the members do not match the classes")?;
        for (at, link) in links.iter().enumerate() {
            let Link::Fitted(member) = link else { continue };
            let width = n_features.checked_add(place(chain.as_deref(), at).1.len());
            let fits = member.n_classes() == 2 && Some(member.n_features()) == width;
            check::saved(fits, "a member does not fit its place")?;
        }
        Ok(Self { n_features, links, chain })
    }
}

impl<M> PerLabelModel<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, mut change: impl FnMut(M) -> N) -> PerLabelModel<N> {
        let links = self.links.into_iter().map(|link| match link {
            Link::Constant(always) => Link::Constant(always),
            Link::Fitted(member) => Link::Fitted(change(member)),
        });
        PerLabelModel { n_features: self.n_features, links: links.collect(), chain: self.chain }
    }

    /// The model of one class, if it has one.
    pub fn member(&self, class: usize) -> Option<&M> {
        let at = (0..self.links.len()).find(|&at| place(self.chain.as_deref(), at).0 == class)?;
        if let Link::Fitted(member) = &self.links[at] { Some(member) } else { None }
    }
}

impl<M: Classifier> PerLabelModel<M> {
    /// Rows × classes of what `answer` makes of each member and its features. Classes without a member
    /// get one of the `constants`, and an answer above their middle means yes.
    fn answers(
        &self,
        x: Features<'_>,
        constants: [f64; 2],
        answer: impl Fn(&M, Features<'_>) -> Result<Vec<f64>>,
    ) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features)?;
        let mut answers = DMatrix::zeros(x.nrows(), self.links.len());
        let mut has = DMatrix::from_element(x.nrows(), self.links.len(), false);
        for (at, link) in self.links.iter().enumerate() {
            let (class, earlier) = place(self.chain.as_deref(), at);
            match link {
                Link::Constant(always) => {
                    has.column_mut(class).fill(*always);
                    answers.column_mut(class).fill(constants[usize::from(*always)]);
                }
                Link::Fitted(member) => {
                    let wide = (!earlier.is_empty())
                        .then(|| with_matrix!(x, x => widened(x, &has, earlier)));
                    let x = wide.as_ref().map_or(x, OwnedFeatures::view);
                    let (own, middle) = (answer(member, x)?, constants[0].midpoint(constants[1]));
                    own.iter().enumerate().for_each(|(row, &own)| has[(row, class)] = own > middle);
                    answers.column_mut(class).copy_from_slice(&own);
                }
            }
        }
        Ok(answers)
    }
}

impl<M: Model> Model for PerLabelModel<M> {
    fn n_features(&self) -> usize {
        self.n_features
    }

    fn warnings(&self) -> Vec<Warning> {
        warnings_of((0..self.links.len()).filter_map(|class| self.member(class)))
    }
}

impl<M: Classifier> MultiLabelClassifier for PerLabelModel<M> {
    fn n_classes(&self) -> usize {
        self.links.len()
    }

    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.answers(x, [f64::MIN, f64::MAX], |member, x| margins(member, x))
    }
}

impl<M: ProbabilisticClassifier> ProbabilisticMultiLabel for PerLabelModel<M> {
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.answers(x, [0.0, 1.0], |member, x| {
            // Rounding must not put a probability on the other side of one half from the decision.
            let sided = |(no, yes): (&f64, &f64)| {
                if yes > no { yes.max(0.5_f64.next_up()) } else { yes.min(0.5) }
            };
            let shares = member.probabilities(x)?;
            Ok(shares.column(0).iter().zip(&shares.column(1)).map(sided).collect())
        })
    }
}

impl<M: Export> Export for PerLabelModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        if self.chain.is_some() {
            return Err(Error::Unsupported("a chain of classifiers cannot be exported".to_owned()));
        }
        let columns = self.links.iter().map(|link| match link {
            Link::Constant(always) => Ok(x.each_row(vec![f64::from(*always)])),
            Link::Fitted(member) => Ok(member.export(x)?.outputs.column(1)),
        });
        Ok(Tensor::beside(columns.collect::<Result<Vec<_>>>()?).into())
    }
}
