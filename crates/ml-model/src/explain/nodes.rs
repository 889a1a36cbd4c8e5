//! The shares of any node, from those of the nodes within it.

use std::sync::Arc;

use ml_catalog::guard::{BoundedModel, Limits, RoutedModel};
use ml_catalog::{BlendModel, Node, Parts};
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::statistics::Moments;
use ml_core::{
    Error, Features, LinearForm, OwnedFeatures, Result, Source, Transformer, VectorRegressor, check,
};
use ml_data::TransformedTargetModel;
use ml_eval::{CalibratedModel, FoldEnsembleModel};
use ml_tree::engine::{Link, TreeSum};

use super::sampling::sampled;
use super::shares::{ABSENT, Shares};

/// Gives the shares of each row of a node's input.
pub(super) type Method<'m> = Box<dyn Fn(Features<'_>) -> Result<Vec<Shares>> + Send + Sync + 'm>;

/// What is known of the features that a node takes.
#[derive(Clone)]
pub(super) struct Input {
    /// For each, the column of the table that it was made from.
    pub owners: Arc<Vec<usize>>,
    pub n_columns: usize,
    /// Made-up rows that are spread as the training rows were, if that is known.
    pub background: Option<Arc<OwnedFeatures>>,
}

impl Input {
    pub(super) fn background(&self) -> Result<Arc<OwnedFeatures>> {
        self.background
            .clone()
            .ok_or_else(|| crate::record::lacks("summary of its training columns"))
    }

    /// What a `step` makes of it, unless that mixes columns: there is no true way to divide a mixture's credit.
    fn after(&self, step: &Node) -> Result<Option<Self>> {
        let owners = |source: Source| {
            let mut own = source.inputs().into_iter().map(|input| self.owners[input]);
            own.next().filter(|&first| own.all(|other| other == first))
        };
        let Some(owners) = step.sources().into_iter().map(owners).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let background = self
            .background
            .as_ref()
            .map(|rows| step.apply(rows.view()).map(Arc::new))
            .transpose()?;
        Ok(Some(Self { owners: owners.into(), background, n_columns: self.n_columns }))
    }
}

pub(super) fn method<'m>(node: &'m Node, input: &Input) -> Result<Method<'m>> {
    if let Some(model) = node.as_trees() {
        let (sum, link) = model.tree_sum();
        return of_trees(sum, link, input.clone());
    }
    if let Some(blend) = node.downcast_ref::<BlendModel>() {
        return of_blend(blend, input);
    }
    if let Some(folds) = node.downcast_ref::<FoldEnsembleModel<Node>>() {
        let share = (folds.members().len() as f64).recip();
        return pooled(folds.members(), input, move |_, own| (share, own.into_outputs()));
    }
    if let Some(routed) = node.downcast_ref::<RoutedModel>() {
        return of_either(routed, input);
    }
    if let Some(bounded) = node.downcast_ref::<BoundedModel>() {
        let inner = method(bounded.model(), input)?;
        return Ok(Box::new(move |x| {
            let within = Limits::apply(bounded.limits(), x)?;
            let rows = inner(within.as_ref().map_or(x, OwnedFeatures::view))?.into_iter();
            Ok(rows.map(|own| own.map(|output, answer| bounded.bounded(output, answer))).collect())
        }));
    }
    if let Some(outer) = node.downcast_ref::<TransformedTargetModel<Node>>() {
        return Ok(then(method(outer.model(), input)?, |own| {
            own.map(|_, answer| outer.restored(answer))
        }));
    }
    match node.parts() {
        Parts::Pipeline(step, model) if let Some(prepared) = input.after(step)? => {
            let inner = method(model, &prepared)?;
            Ok(Box::new(move |x| inner(step.apply(x)?.view())))
        }
        Parts::Inner(inner) if node.as_probabilistic_multi_label().is_some() => {
            Ok(then(method(inner, input)?, |own| own.map(|_, share| share.clamp(0.0, 1.0))))
        }
        Parts::Inner(inner) if node.downcast_ref::<CalibratedModel<Node>>().is_none() => {
            method(inner, input)
        }
        Parts::PerTarget(members) if members.iter().all(Option::is_some) => {
            side_by_side(members, input)
        }
        _ if let Some(model) = node.as_linear() => {
            of_linear(node, model.linear_form(), input.clone())
        }
        _ => sampled(node, input),
    }
}

fn then<'m>(inner: Method<'m>, change: impl Fn(Shares) -> Shares + Send + Sync + 'm) -> Method<'m> {
    Box::new(move |x| Ok(inner(x)?.into_iter().map(&change).collect()))
}

fn of_trees<'m>(sum: &'m TreeSum, link: Link<'m>, input: Input) -> Result<Method<'m>> {
    let shapley = sum.shapley()?;
    let (mut base, places) = match link {
        Link::Scores(classes) => {
            let (mut base, present) =
                (DVector::from_element(classes.n_classes(), ABSENT), classes.indices());
            base[present[0]] = 0.0;
            (base, present[present.len() - sum.n_outputs()..].to_vec())
        }
        _ => (DVector::zeros(sum.n_outputs()), (0..sum.n_outputs()).collect()),
    };
    let factor = if let Link::Mean = link { (sum.trees().len() as f64).recip() } else { 1.0 };
    places.iter().zip(shapley.base()).for_each(|(&place, own)| base[place] = factor * own);
    let of_sums = Box::new(move |x: Features<'_>| {
        let blank = Shares::new(base.clone(), input.n_columns, matches!(link, Link::Scores(_)));
        let mut rows = vec![blank; x.nrows()];
        shapley.values(x, |row, feature, output, value| {
            rows[row].credit(places[output], input.owners[feature], factor * value);
        })?;
        Ok(rows)
    });
    Ok(if let Link::Exp = link {
        then(of_sums, |own| own.map(|_, sum| sum.exp().min(f64::MAX)))
    } else {
        of_sums
    })
}

/// Each feature's share is its coefficient times its distance from its mean.
fn of_linear(node: &Node, form: LinearForm, input: Input) -> Result<Method<'_>> {
    let background = input.background()?;
    let means = Moments::of_columns(background.view(), None)?;
    let means = DMatrix::from_iterator(1, means.len(), means.iter().map(|own| own.mean));
    let classifier = node.as_classifier();
    let base = classifier
        .map_or_else(|| node.outputs((&means).into()), |own| own.scores((&means).into()))?;
    let base = DVector::from_iterator(base.len(), base.iter().map(|own| own.max(ABSENT)));
    let Input { owners, n_columns, .. } = input;
    let credit = move |shares: &mut Shares, feature: usize, cell: f64| {
        for (&output, own) in form.outputs.iter().zip(form.coefficients.column(feature)) {
            shares.credit(output, owners[feature], own.value * cell);
        }
    };
    let blank = Shares::new(base, n_columns, classifier.is_some());
    let mut of_zeros = blank.clone();
    means.iter().enumerate().for_each(|(feature, mean)| credit(&mut of_zeros, feature, -mean));
    Ok(Box::new(move |x| {
        let answers = node.outputs(x)?;
        let of_row = |row: usize| {
            // Far from 0, a cell and its mean must meet before they are multiplied.
            let mut shares = if x.is_sparse() { of_zeros.clone() } else { blank.clone() };
            x.for_each_stored(row, |j, cell| {
                credit(&mut shares, j, if x.is_sparse() { cell } else { cell - means[j] })
            });
            // A prediction may rise with the linear function and not be it.
            for output in (0..answers.ncols()).filter(|_| classifier.is_none()) {
                shares.stretch(output, blank.base[output], answers[(row, output)], || 1.0);
            }
            shares
        };
        Ok((0..x.nrows()).map(of_row).collect())
    }))
}

/// The sum of what `weigh` makes of the shares of each member, by the weight that it gives.
fn pooled<'m>(
    members: &'m [Node],
    input: &Input,
    weigh: impl Fn(usize, Shares) -> (f64, Shares) + Send + Sync + 'm,
) -> Result<Method<'m>> {
    let methods = members.iter().map(|own| method(own, input)).collect::<Result<Vec<_>>>()?;
    let blank = Shares::new(DVector::zeros(members[0].n_outputs()), input.n_columns, false);
    Ok(Box::new(move |x| {
        let mut sums = vec![blank.clone(); x.nrows()];
        for (index, method) in methods.iter().enumerate() {
            for (sum, own) in sums.iter_mut().zip(method(x)?) {
                let (weight, own) = weigh(index, own);
                check::count("outputs", sum.base.len(), own.base.len())?;
                sum.base += weight * own.base;
                sum.parts += weight * own.parts;
                sum.are_scores = own.are_scores;
            }
        }
        Ok(sums)
    }))
}

fn of_blend<'m>(blend: &'m BlendModel, input: &Input) -> Result<Method<'m>> {
    let pooling = blend.pooling();
    let sums =
        pooled(blend.members(), input, |index, own| match pooling.logarithms(own.base.len()) {
            Some((sharpness, floor)) => {
                (pooling.weights()[index] * sharpness[index], own.into_logarithms(floor))
            }
            None => (pooling.weights()[index], own.into_outputs()),
        })?;
    Ok(then(sums, |mut own| {
        pooling.absent_classes().iter().for_each(|&class| own.base[class] = ABSENT);
        own
    }))
}

fn of_either<'m>(routed: &'m RoutedModel, input: &Input) -> Result<Method<'m>> {
    let methods = [method(routed.model(), input)?, method(routed.novel(), input)?];
    Ok(Box::new(move |x| {
        let mut all = Vec::new();
        for (method, rows) in methods.iter().zip(routed.divide(x)).filter(|own| !own.1.is_empty()) {
            all.extend(rows.iter().copied().zip(method(x.select_rows(&rows).view())?));
        }
        all.sort_by_key(|own| own.0);
        Ok(all.into_iter().map(|own| own.1).collect())
    }))
}

/// Each of the `members` gives one output: its number, or the probability of its second class.
fn side_by_side<'m>(members: Vec<Option<&'m Node>>, input: &Input) -> Result<Method<'m>> {
    let methods =
        members.iter().flatten().map(|own| method(own, input)).collect::<Result<Vec<_>>>()?;
    let blank = Shares::new(DVector::zeros(methods.len()), input.n_columns, false);
    Ok(Box::new(move |x| {
        let mut rows = vec![blank.clone(); x.nrows()];
        for (output, method) in methods.iter().enumerate() {
            for (all, own) in rows.iter_mut().zip(method(x)?) {
                let own = own.into_outputs();
                let last = own.base.len().checked_sub(1).ok_or(Error::Empty("outputs"))?;
                all.base[output] = own.base[last];
                all.parts.set_row(output, &own.parts.row(last));
            }
        }
        Ok(rows)
    }))
}
