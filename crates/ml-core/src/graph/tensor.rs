//! Arithmetic on the values of a graph. Shapes broadcast as in NumPy.

use std::ops::{Add, Div, Mul, Neg, Sub};

use nalgebra::DMatrix;

use super::{Attribute, Cells, Element, Graph, Value};
use crate::PresentClasses;

/// A value of a graph. Most are rows × columns of numbers.
#[derive(Clone, Copy)]
pub struct Tensor<'g> {
    pub graph: &'g Graph,
    pub value: Value,
}

impl std::fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value.fmt(f)
    }
}

/// A tensor, or a constant. A list has one cell for each column.
pub trait Operand<'g> {
    fn within(self, graph: &'g Graph) -> Tensor<'g>;
}

macro_rules! operands {
    ($($type:ty => |$own:ident, $graph:ident| $tensor:expr;)+) => {$(
        impl<'g> Operand<'g> for $type {
            fn within(self, $graph: &'g Graph) -> Tensor<'g> {
                let $own = self;
                $tensor
            }
        }
    )+};
}
operands! {
    Tensor<'g> => |own, _graph| own;
    f64 => |own, graph| graph.constant(&[], Cells::Numbers(vec![own]));
    i64 => |own, graph| graph.constant(&[], Cells::Integers(vec![own]));
    Vec<f64> => |own, graph| graph.constant(&[own.len()], Cells::Numbers(own));
    Vec<i64> => |own, graph| graph.constant(&[own.len()], Cells::Integers(own));
    Vec<String> => |own, graph| graph.constant(&[own.len()], Cells::Texts(own));
    &[f64] => |own, graph| own.to_vec().within(graph);
    &DMatrix<f64> => |own, graph| graph.constant(&[own.nrows(), own.ncols()], Cells::Numbers(own.transpose().data.into()));
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident),+) => {$(
        impl<'g, O: Operand<'g>> $trait<O> for Tensor<'g> {
            type Output = Self;
            fn $method(self, other: O) -> Self {
                self.with(stringify!($trait), other, Vec::new())
            }
        }
    )+};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Tensor<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply("Neg", Vec::new())
    }
}

macro_rules! operators {
    ($($unary:ident $one:literal),+; $($binary:ident $two:literal),+) => {
        impl<'g> Tensor<'g> {
            $(#[must_use] pub fn $unary(self) -> Self {
                self.apply($one, Vec::new())
            })+
            $(#[must_use] pub fn $binary(self, other: impl Operand<'g>) -> Self {
                self.with($two, other, Vec::new())
            })+
        }
    };
}
operators! {
    abs "Abs", exp "Exp", ln "Log", sqrt "Sqrt", floor "Floor", round "Round", sin "Sin", tanh "Tanh",
    softmax "Softmax", is_nan "IsNaN";
    equals "Equal", below "Less", above "Greater", at_least "GreaterOrEqual", or "Or", min "Min", max "Max",
    pow "Pow", times "MatMul"
}

type Attributes = Vec<(&'static str, Attribute)>;

impl<'g> Tensor<'g> {
    /// The result of the operator called `name`.
    #[must_use]
    pub fn apply(self, name: &'static str, attributes: Attributes) -> Self {
        self.graph.add::<1>(name, &[self], attributes)[0]
    }

    /// The same for one that takes an `other` input.
    #[must_use]
    pub fn with(self, name: &'static str, other: impl Operand<'g>, attributes: Attributes) -> Self {
        self.graph.add::<1>(name, &[self, other.within(self.graph)], attributes)[0]
    }

    /// Where this condition holds `yes`, and elsewhere `no`.
    #[must_use]
    pub fn choose(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Self {
        self.graph.add::<1>(
            "Where",
            &[self, yes.within(self.graph), no.within(self.graph)],
            Vec::new(),
        )[0]
    }

    /// With `fill` in place of NaN.
    #[must_use]
    pub fn filled(self, fill: impl Operand<'g>) -> Self {
        self.is_nan().choose(fill, self)
    }

    /// NaN stays, which runtimes do not agree on for a minimum.
    #[must_use]
    pub fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Self {
        let (low, high) = (low.within(self.graph), high.within(self.graph));
        self.below(low).choose(low, self.above(high).choose(high, self))
    }

    /// What is left, from 0 up, of a multiple of `period`.
    #[must_use]
    pub fn modulo(self, period: f64) -> Self {
        self - (self / period).floor() * period
    }

    #[must_use]
    pub fn square(self) -> Self {
        self * self
    }

    /// Older runtimes have no cosine in `f64`.
    #[must_use]
    pub fn cos(self) -> Self {
        (self + std::f64::consts::FRAC_PI_2).sin()
    }

    #[must_use]
    pub fn cast(self, element: Element) -> Self {
        self.apply("Cast", vec![("to", Attribute::Integer(element as i64))])
    }

    /// A condition or an index as a number.
    #[must_use]
    pub fn number(self) -> Self {
        self.cast(Element::Number)
    }

    /// A size of 0 keeps that of the axis.
    #[must_use]
    pub fn reshape(self, sizes: &[usize]) -> Self {
        self.with("Reshape", integers(sizes.iter().copied()), Vec::new())
    }

    /// The parts at these `indices` of an `axis`.
    #[must_use]
    pub fn gather(self, axis: i64, indices: impl Operand<'g>) -> Self {
        self.with("Gather", indices, vec![("axis", Attribute::Integer(axis))])
    }

    #[must_use]
    pub fn columns(self, indices: impl IntoIterator<Item = usize>) -> Self {
        self.gather(1, integers(indices))
    }

    #[must_use]
    pub fn column(self, index: usize) -> Self {
        self.columns([index])
    }

    /// The columns of all `parts`, of which there is at least one.
    pub fn beside(parts: impl IntoIterator<Item = Self>) -> Self {
        match Vec::from_iter(parts)[..] {
            [only] => only,
            ref parts => {
                parts[0].graph.add::<1>("Concat", parts, vec![("axis", Attribute::Integer(1))])[0]
            }
        }
    }

    /// These `width` columns, with others in some places.
    #[must_use]
    pub fn replaced(self, width: usize, columns: impl IntoIterator<Item = (usize, Self)>) -> Self {
        let (mut order, mut parts) = (Vec::from_iter(0..width), vec![self]);
        for (place, column) in columns {
            order[place] = width + parts.len() - 1;
            parts.push(column);
        }
        if parts.len() == 1 { self } else { Self::beside(parts).columns(order) }
    }

    /// The same `cells` for each row.
    #[must_use]
    pub fn each_row(self, cells: Vec<f64>) -> Self {
        self.column(0).is_nan().number() * 0.0 + cells
    }

    /// As [`PresentClasses::expand`].
    #[must_use]
    pub fn expand(self, classes: &PresentClasses, absent: f64) -> Self {
        let present = classes.indices();
        if present.len() == classes.n_classes() {
            return self;
        }
        let place = |class| present.binary_search(&class).unwrap_or(present.len());
        Self::beside([self, self.each_row(vec![absent])])
            .columns((0..classes.n_classes()).map(place))
    }

    /// The sum of each row, as one column. So are the next two.
    #[must_use]
    pub fn sum(self) -> Self {
        self.with("ReduceSum", vec![-1_i64], Vec::new())
    }

    #[must_use]
    pub fn highest(self) -> Self {
        self.with("ReduceMax", vec![-1_i64], Vec::new())
    }

    /// The index of the first maximum.
    #[must_use]
    pub fn argmax(self) -> Self {
        self.apply("ArgMax", vec![("axis", Attribute::Integer(1))])
    }

    /// Of `width` columns, whether each holds the first maximum.
    #[must_use]
    pub fn is_argmax(self, width: usize) -> Self {
        self.argmax().equals(integers(0..width))
    }

    /// The `count` least cells of each row in order, and their columns. Of equal ones the first comes first.
    pub fn least(self, count: usize) -> [Self; 2] {
        let count = integers([count]).within(self.graph);
        self.graph.add("TopK", &[self, count], vec![("largest", Attribute::Integer(0))])
    }

    /// The sum of the cells to the left of each.
    #[must_use]
    pub fn sums_before(self) -> Self {
        self.with("CumSum", 1_i64, vec![("exclusive", Attribute::Integer(1))])
    }

    /// Rows × the rows of `points`.
    #[must_use]
    pub fn squared_distances(self, points: &DMatrix<f64>) -> Self {
        let lengths = Vec::from_iter(points.row_iter().map(|row| row.norm_squared()));
        (self.times(&(points.transpose() * -2.0)) + lengths + self.square().sum()).max(0.0)
    }
}

pub(super) fn integers(indices: impl IntoIterator<Item = usize>) -> Vec<i64> {
    indices.into_iter().map(|index| index as i64).collect()
}
