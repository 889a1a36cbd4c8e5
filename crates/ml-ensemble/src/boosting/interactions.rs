//! Limits on which features may act together.

use ml_core::settings::{Parameter, Value};
use ml_core::{Result, check};

/// Which features may meet on the way to one leaf of a boosted tree.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum InteractionConstraints {
    /// None, so the model is a sum of functions of one feature each.
    NoInteractions,
    /// Any two.
    Pairwise,
    /// Those within one of these sets of columns. The columns in no set form one more.
    Sets(Vec<Vec<usize>>),
}

impl InteractionConstraints {
    /// The most features on the way to a leaf, and any sets, in order, that they must keep within.
    pub(super) fn limits(&self, ncols: usize) -> Result<(usize, Vec<Vec<usize>>)> {
        let mut sets = match self {
            Self::NoInteractions => return Ok((1, Vec::new())),
            Self::Pairwise => return Ok((2, Vec::new())),
            Self::Sets(sets) => sets.clone(),
        };
        let mut is_listed = vec![false; ncols];
        for &column in sets.iter().flatten() {
            check::between("a column in interaction_cst", column, 0, ncols - 1)?;
            is_listed[column] = true;
        }
        sets.iter_mut().for_each(|set| set.sort_unstable());
        sets.push((0..ncols).filter(|&column| !is_listed[column]).collect());
        Ok((usize::MAX, sets))
    }
}

impl Parameter for InteractionConstraints {
    fn expected() -> String {
        "no_interactions, pairwise, or sets of columns such as 0 1; 2 3".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::Text(match self {
            Self::NoInteractions => "no_interactions".to_owned(),
            Self::Pairwise => "pairwise".to_owned(),
            Self::Sets(sets) => {
                Vec::from_iter(sets.iter().map(|set| set.to_value().to_string())).join("; ")
            }
        })
    }

    fn from_value(value: &Value) -> Option<Self> {
        let set = |text: &str| Vec::from_value(&Value::Text(text.to_owned()));
        let named = [Self::NoInteractions, Self::Pairwise];
        let named = named.into_iter().find(|own| value.is_word(&own.to_value().to_string()));
        named.or_else(|| {
            value.to_string().split(';').map(set).collect::<Option<_>>().map(Self::Sets)
        })
    }
}
