//! Free text inside a fold: TF-IDF, which stays sparse for linear models and is summarised for others.

use ml_catalog::text::{Output, Text, TextModel, counts, leading_columns, lengths, summarised};
use ml_catalog::{Algorithm, IntoNode, Node};
use ml_core::nalgebra::DMatrix;
use ml_core::random::task_seed;
use ml_core::split::inner_splits;
use ml_core::{
    Abilities, Context, OwnedFeatures, Result, Samples, Step, Target, Transformer, VectorLearner,
    VectorRegressor, Vectors,
};
use ml_data::TfidfTransformer;
use ml_linear::{Ridge, VectorLinearModel};
use ml_reduce::TruncatedSvd;

use super::recipe::{Preprocessing, Recipe, TextCoding};
use crate::folds::cross_predict;

/// The Euclidean norm of each text. One of 1 would feel a penalty far more than standardised columns do.
const NORM: f64 = 4.0;
const TOPICS: usize = 16;
const SCORE_FOLDS: usize = 4;

#[derive(Debug, PartialEq)]
pub(super) enum TextFeatures {
    /// Sparse terms, after the other columns as this recipe prepares them.
    Terms(Option<Box<Recipe>>),
    /// A few dense columns: the length of the text, and its scores or, without a target, its topics.
    Summary { seed: u64 },
}

impl Step for TextFeatures {
    type Model = Node;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Node> {
        Ok(self.learn_and_apply(data, context)?.0)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(true)
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Node, Samples<'a, T>)> {
        let leading: Vec<_> = data.kinds().iter().take_while(|kind| !kind.is_term()).collect();
        let (x, table) = (data.x(), leading_columns(data.x(), leading.len()));
        let kinds = data.kinds().iter().skip(leading.len()).collect();
        let counted = match leading.len() {
            0 => data.clone(),
            count => data.with_features(counts(x, count, 0..x.nrows()).into(), kinds)?,
        };
        let mean_weight = data.total_weight() / data.nrows() as f64;
        let tfidf = TfidfTransformer::new().sublinear_tf(true).min_df(1.5 * mean_weight.min(1.0));
        let tfidf = tfidf.learn(&counted, context)?.into_node();
        let mut text = Text { leading, tfidf, norm: NORM, output: Output::Terms(None) };
        drop(counted);
        let x: OwnedFeatures = match self {
            Self::Terms(Some(recipe)) if table.ncols() > 0 => {
                let table =
                    data.with_features(table.into(), text.leading.iter().copied().collect())?;
                let (step, table) = recipe.learn_and_apply(&table, context)?;
                text.output = Output::Terms(Some(step));
                text.weigh(x, Some(table.x()))?
            }
            Self::Terms(_) => text.weigh(x, Some((&table).into()))?,
            &Self::Summary { seed } => {
                let terms = data.with_features(text.weigh(x, None)?, text.tfidf.output_kinds())?;
                let (scores, held_out) = Self::scores(&terms, seed, context)?.unzip();
                let count = TOPICS.min(terms.ncols() / 4).min(terms.independent_rows() / 4);
                let topics = TruncatedSvd::new().n_components(count);
                let topics = (scores.is_none() && count > 0)
                    .then(|| topics.learn(&terms, context))
                    .transpose()?;
                let (topics, scores) =
                    (topics.map(IntoNode::into_node), scores.map(IntoNode::into_node));
                let projected =
                    topics.as_ref().map(|topics| topics.outputs(terms.x())).transpose()?;
                text.output = Output::Summary { topics, scores };
                summarised(
                    &table,
                    &lengths(x, text.leading.len()),
                    &Vec::from_iter(projected.into_iter().chain(held_out)),
                )?
            }
        };
        let model = Node::new(TextModel::try_from(text)?);
        let output = data.with_features(x, model.output_kinds())?;
        Ok((model, output))
    }
}

impl TextFeatures {
    /// For a learner whose other columns get the `recipe`.
    pub(super) fn new(
        algorithm: &Algorithm,
        settings: &Preprocessing,
        recipe: Option<Recipe>,
    ) -> Self {
        let abilities = algorithm.abilities();
        let suits_terms =
            algorithm.entry().suits_terms && abilities.sparse && !abilities.unpenalised;
        match suits_terms && settings.text == TextCoding::Auto && !settings.needs_numbers() {
            true => Self::Terms(recipe.map(Box::new)),
            false => Self::Summary { seed: algorithm.seed() },
        }
    }

    pub(super) fn summarises(&self) -> bool {
        matches!(self, Self::Summary { .. })
    }

    /// The regression on all rows and each row's score from other folds, if there is a target.
    fn scores<T: Target>(
        terms: &Samples<'_, T>,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<Option<(VectorLinearModel, DMatrix<f64>)>> {
        let Some(y) = terms.target().view().to_columns().filter(|_| terms.independent_rows() > 1)
        else {
            return Ok(None);
        };
        let splits = inner_splits(terms, SCORE_FOLDS, task_seed(seed, u64::MAX))?;
        let data = terms.with_target(Vectors::new(y)?)?;
        let ridge = Ridge::new().alpha(NORM * NORM).tol(1e-3);
        let model = ridge.learn_vectors(&data, &context.quiet())?;
        // The earliest rows in time are in no fold, and have no score.
        let scores = cross_predict(&data, &splits, model.n_outputs(), |train, x| {
            ridge.learn_vectors(train, &context.quiet())?.vectors(x)
        })?;
        Ok(Some((model, scores)))
    }
}
