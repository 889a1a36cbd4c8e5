//! A list of steps of different types, each with its columns. Its traits cannot be named outside the crate.

use ml_core::{Abilities, Context, Result, Samples, Step, Target, Transformer};
use serde::{Deserialize, Serialize};

use super::Columns;
use crate::steps::columnwise;

/// One step of a [`ColumnTransformer`](super::ColumnTransformer), fitted or not, after the `earlier` ones or `()`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branch<E, C, S> {
    /// The branches before this one.
    pub earlier: E,
    /// The columns that the step takes.
    pub columns: C,
    /// The step.
    pub step: S,
}

pub trait Branches: Send + Sync {
    type Fitted: FittedBranches;

    /// Also appends each step's training rows to `outputs`, if they are wanted.
    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
        outputs: Option<&mut Vec<Samples<'static, T>>>,
    ) -> Result<Self::Fitted>;

    fn abilities(&self, next: &Abilities) -> Option<Abilities>;
}

pub trait FittedBranches: Send + Sync {
    fn list(&self) -> Vec<(&[usize], &dyn Transformer)>;
}

impl Branches for () {
    type Fitted = ();

    fn learn<T: Target>(
        &self,
        _: &Samples<'_, T>,
        _: &Context<'_>,
        _: Option<&mut Vec<Samples<'static, T>>>,
    ) -> Result<()> {
        Ok(())
    }

    fn abilities(&self, _: &Abilities) -> Option<Abilities> {
        None
    }
}

impl FittedBranches for () {
    fn list(&self) -> Vec<(&[usize], &dyn Transformer)> {
        Vec::new()
    }
}

impl<E: Branches, S: Step> Branches for Branch<E, Columns, S> {
    type Fitted = Branch<E::Fitted, Vec<usize>, Option<S::Model>>;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
        mut outputs: Option<&mut Vec<Samples<'static, T>>>,
    ) -> Result<Self::Fitted> {
        let earlier = self.earlier.learn(data, context, outputs.as_deref_mut())?;
        let columns = self.columns.among(data.kinds())?;
        let step = match outputs {
            _ if columns.is_empty() => None,
            None => Some(self.step.learn(&columnwise::restricted(data, &columns)?, context)?),
            Some(outputs) => {
                let (model, output) =
                    self.step.learn_and_apply(&columnwise::restricted(data, &columns)?, context)?;
                outputs.push(output);
                Some(model)
            }
        };
        Ok(Branch { earlier, columns, step })
    }

    fn abilities(&self, next: &Abilities) -> Option<Abilities> {
        let own = self.step.abilities(next.clone());
        Some(self.earlier.abilities(next).into_iter().fold(own, Abilities::and))
    }
}

impl<E: FittedBranches, M: Transformer> FittedBranches for Branch<E, Vec<usize>, Option<M>> {
    fn list(&self) -> Vec<(&[usize], &dyn Transformer)> {
        let mut list = self.earlier.list();
        list.extend(self.step.iter().map(|step| (&self.columns[..], step as &dyn Transformer)));
        list
    }
}

impl<M: Transformer> FittedBranches for Vec<(Vec<usize>, M)> {
    fn list(&self) -> Vec<(&[usize], &dyn Transformer)> {
        self.iter().map(|(columns, step)| (&columns[..], step as &dyn Transformer)).collect()
    }
}
