//! Products of columns.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    Abilities, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, Result, Samples,
    ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;
use ml_core::rowwise;

const MOST_COLUMNS: usize = 1_000_000;
const HIGHEST_DEGREE: usize = 20;

ml_core::settings! {
    /// Gives the columns, then their products of two, and so on, in scikit-learn's order.
    ///
    /// There is no column of ones, because every model has its own intercept. Standardise first: powers
    /// of a column far from 0 are nearly collinear. It makes up to a million columns.
    ///
    /// ```
    /// use ml_data::{PolynomialFeatures, prelude::*};
    ///
    /// let x = dmatrix![2.0, 3.0];
    /// let model = PolynomialFeatures::new().fit(&x)?;
    /// assert_eq!(model.transform(&x)?.to_dense(), dmatrix![2.0, 3.0, 4.0, 6.0, 9.0]);
    /// assert_eq!(model.output_names(&["a".into(), "b".into()])[2..], ["a^2", "a b", "b^2"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct PolynomialFeatures {
        /// The most factors in a product. Raise it only with few columns, as the number of products
        /// grows fast.
        degree: usize = 2,
        /// Whether to leave out products in which a column occurs twice. Turn it on for 0/1
        /// columns, whose squares add nothing.
        interaction_only: bool = false,
    }
}

impl Step for PolynomialFeatures {
    type Model = PolynomialModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<PolynomialModel> {
        data.check("PolynomialFeatures", &columnwise::any_input().categories(false))?;
        let Self { degree, interaction_only } = *self;
        SavedPolynomial { width: data.ncols(), degree, interaction_only }.try_into()
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        if next.scale_invariance == ScaleInvariance::Uniform {
            next.scale_invariance = ScaleInvariance::None;
        }
        next.categories(false).shift_invariant(false)
    }
}

/// A fitted [`PolynomialFeatures`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPolynomial", into = "SavedPolynomial")]
pub struct PolynomialModel {
    saved: SavedPolynomial,
    products: Vec<Product>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct SavedPolynomial {
    width: usize,
    degree: usize,
    interaction_only: bool,
}

/// An earlier product, or nothing, times one column.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Product {
    earlier: Option<usize>,
    column: usize,
    /// Where this product times `column` stands or would stand; later columns follow it.
    extensions: usize,
}

impl Model for PolynomialModel {
    fn n_features(&self) -> usize {
        self.saved.width
    }
}

impl Transformer for PolynomialModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.products.len())
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |last: &Product| {
            let chain = std::iter::successors(Some(last), |p| p.earlier.map(|i| &self.products[i]));
            let columns: Vec<_> = chain.map(|product| product.column).collect();
            let power = |run: &[usize]| match run.len() {
                1 => input[run[0]].clone(),
                power => format!("{}^{power}", input[run[0]]),
            };
            columns.chunk_by(|a, b| a == b).rev().map(power).collect::<Vec<_>>().join(" ")
        };
        self.products.iter().map(name).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |last: &Product| {
            let chain = std::iter::successors(Some(last), |p| p.earlier.map(|i| &self.products[i]));
            match chain.skip(1).last() {
                Some(first) => Source::mixed(first.column..last.column + 1, "multiplied"),
                None => Source::same(last.column),
            }
        };
        self.products.iter().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let skip = usize::from(self.saved.interaction_only);
        rowwise::apply(x, self.saved.width, self.products.len(), |row, output| {
            // Zero times a missing cell is zero, whether or not the zero is stored.
            output.extend(row.iter().filter(|cell| cell.1 != 0.0));
            let (factors, mut last_degree) = (output.len(), 0..output.len());
            for _ in 1..self.saved.degree {
                let start = output.len();
                for earlier in last_degree {
                    let (index, value) = output[earlier];
                    let Product { column, extensions, .. } = self.products[index];
                    let first = output[..factors].partition_point(|cell| cell.0 < column + skip);
                    for factor in first..factors {
                        let (other, cell) = output[factor];
                        output.push((extensions + other - column, value * cell));
                    }
                }
                last_degree = start..output.len();
            }
        })
    }
}

impl TryFrom<SavedPolynomial> for PolynomialModel {
    type Error = Error;
    fn try_from(saved: SavedPolynomial) -> Result<Self> {
        const WHAT: &str = "the number of polynomial columns";
        let SavedPolynomial { width, degree, interaction_only } = saved;
        check::between("degree", degree, 1, HIGHEST_DEGREE)?;
        check::limit(WHAT, width, MOST_COLUMNS)?;
        let skip = usize::from(interaction_only);
        let single = |column| Product { earlier: None, column, extensions: 0 };
        let (mut products, mut last_degree): (Vec<_>, _) =
            ((0..width).map(single).collect(), 0..width);
        for _ in 1..degree {
            let start = products.len();
            let added: usize =
                products[last_degree.clone()].iter().map(|p| width - p.column - skip).sum();
            check::limit(WHAT, start + added, MOST_COLUMNS)?;
            for index in last_degree {
                products[index].extensions = products.len() - skip;
                let columns = products[index].column + skip..width;
                products.extend(
                    columns.map(|column| Product { earlier: Some(index), ..single(column) }),
                );
            }
            last_degree = start..products.len();
        }
        Ok(Self { saved, products })
    }
}

impl From<PolynomialModel> for SavedPolynomial {
    fn from(model: PolynomialModel) -> Self {
        model.saved
    }
}

impl Export for PolynomialModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let mut products: Vec<Tensor<'g>> = Vec::new();
        for &Product { earlier, column, .. } in &self.products {
            let cells = x.column(column);
            let times = |other: Tensor<'g>| {
                cells.equals(0.0).or(other.equals(0.0)).choose(0.0, other * cells)
            };
            products.push(earlier.map_or(cells, |earlier| times(products[earlier])));
        }
        Ok(Tensor::beside(products).into())
    }
}
