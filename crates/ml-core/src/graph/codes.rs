//! Looking cells up in tables, and hashing them.

use nalgebra::DMatrix;

use super::tensor::integers;
use super::{Attribute, Cells, Element, Operand, Tensor};
use crate::random;

impl<'g> Tensor<'g> {
    /// The cell of `list` at each of these indices.
    #[must_use]
    pub fn pick(self, list: impl Operand<'g>) -> Self {
        list.within(self.graph).gather(0, self)
    }

    /// The row of `table` at each of this column of indices.
    #[must_use]
    pub fn look_up(self, table: &DMatrix<f64>) -> Self {
        self.pick(table).reshape(&[0, table.ncols()])
    }

    /// The value that goes with each of these integers among the `keys`, or else `other`.
    #[must_use]
    pub fn translate(self, keys: Vec<i64>, values: Vec<i64>, other: i64) -> Self {
        // Runtimes refuse an empty list.
        let (keys, values) = if keys.is_empty() { (vec![0], vec![other]) } else { (keys, values) };
        self.encode(("keys_int64s", Attribute::Integers(keys)), values, other)
    }

    /// The same for any kind of `keys`.
    #[must_use]
    pub fn encode(self, keys: (&'static str, Attribute), values: Vec<i64>, other: i64) -> Self {
        let (values, other) = (Attribute::Integers(values), Attribute::Integer(other));
        self.apply(
            "ai.onnx.ml.LabelEncoder",
            vec![keys, ("values_int64s", values), ("default_int64", other)],
        )
    }

    /// Any function of a column of categories that has the same answer for all cells but NaN and these `codes`.
    #[must_use]
    pub fn by_code(
        self,
        codes: impl IntoIterator<Item = u32>,
        of: impl Fn(f64) -> Vec<f64>,
    ) -> Self {
        let codes = Vec::from_iter(codes.into_iter().filter(|&code| code != u32::MAX));
        let cells = codes.iter().map(|&code| code.into()).chain([f64::NAN, -1.0]);
        let rows: Vec<_> = cells.map(of).collect();
        let table = DMatrix::from_row_slice(rows.len(), rows[0].len(), &rows.concat());
        let missing = i64::from(u32::MAX);
        let keys = codes.iter().map(|&code| code.into()).chain([missing]).collect();
        let is_code = self.floor().clamp(0.0, missing as f64 - 1.0).equals(self);
        let cells = is_code.choose(self, self.is_nan().choose(missing as f64, -1.0));
        let places = integers(0..=codes.len());
        cells.cast(Element::Integer).translate(keys, places, codes.len() as i64 + 1).look_up(&table)
    }

    /// How many of the `edges` each cell of this column has reached.
    #[must_use]
    pub fn count_reached(self, edges: Vec<f64>) -> Self {
        // No cell reaches the last, which keeps the list from being empty.
        self.at_least([edges, vec![f64::NAN]].concat()).number().sum()
    }

    /// The broken line through `corners`, which are in order, and level beyond them. Without any it is 0.
    #[must_use]
    pub fn interpolate(self, corners: &[(f64, f64)]) -> Self {
        let corner =
            |at: usize| corners.get(at.min(corners.len().max(1) - 1)).copied().unwrap_or_default();
        let pieces = DMatrix::from_fn(corners.len() + 1, 4, |reached, part| {
            let (low, high) = (corner(reached.saturating_sub(1)), corner(reached));
            let run = if high.0 > low.0 { high.0 / 2.0 - low.0 / 2.0 } else { 1.0 };
            [low.0 / 2.0, run, low.1, high.1 - low.1][part]
        });
        let reached = self.count_reached(corners.iter().map(|own| own.0).collect());
        let piece = reached.cast(Element::Integer).look_up(&pieces);
        let share = ((self / 2.0 - piece.column(0)) / piece.column(1)).clamp(0.0, 1.0);
        piece.column(2) + piece.column(3) * share
    }

    /// The bits of [`fingerprint::saved`](crate::fingerprint::saved) of these texts or numbers. Only ONNX Runtime has the
    /// operator.
    #[must_use]
    pub fn saved_hash(self, domain: u32) -> Self {
        let half = |seed: u32| {
            let seed = ("seed", Attribute::Integer((2 * domain + seed).into()));
            let hash = self.apply(
                "com.microsoft.MurmurHash3",
                vec![seed, ("positive", Attribute::Integer(1))],
            );
            hash.cast(Element::Integer)
        };
        half(0) * (1_i64 << 32) + half(1)
    }

    /// As [`random::task_seed`], on the bits of integers.
    #[must_use]
    pub fn task_seed(self, task: Self) -> Self {
        let fold = |z: Self, bits: i64| {
            let bits =
                self.graph.constant(&[], Cells::Integers(vec![bits])).cast(Element::Unsigned);
            let high = z.cast(Element::Unsigned).with(
                "BitShift",
                bits,
                vec![("direction", Attribute::Text("RIGHT"))],
            );
            z.with("BitwiseXor", high.cast(Element::Integer), Vec::new())
        };
        let [step, first, second] = random::SPLIT_MIX.map(u64::cast_signed);
        let scramble = |z: Self| fold(fold(fold(z + step, 30) * first, 27) * second, 31);
        scramble(scramble(self) + task)
    }
}
