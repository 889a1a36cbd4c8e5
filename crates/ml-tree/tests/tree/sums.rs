//! Each way of adding up trees, against a plain walk down made-up trees.

use ml_core::Features;
use ml_core::random::stream;
use ml_testkit::to_sparse;
use ml_tree::engine::{Described, Question, Tree, TreeSum};
use ml_tree::prelude::*;
use rand::prelude::*;

const WIDTH: usize = 4;
/// So many that a row's walks read few of them.
const WIDE: usize = 400;

/// Ties, both zeros, and values that single precision cannot hold.
fn number(random: &mut impl Rng) -> f64 {
    let special = [0.0, -0.0, 1.0, 2.0, 0.1, 5e-324, 1e30, -1e30];
    if random.random_bool(0.3) {
        *special.choose(random).unwrap()
    } else {
        random.random_range(-3.0..3.0)
    }
}

/// Node `n` has the children `2n` and `2n + 1`, and the last `n_leaves` nodes are leaves.
fn questions(n_leaves: usize, n_features: usize, random: &mut impl Rng) -> Vec<(usize, Question)> {
    let question = |_| match random.random_range(0..n_features) {
        3 => (3, Question::OneOf((0..3).filter(|_| random.random()).chain([7]).collect())),
        at => (at, Question::AtMost { threshold: number(random), missing_left: random.random() }),
    };
    (0..n_leaves).map(question).collect()
}

fn tree(questions: &[(usize, Question)]) -> Result<Tree> {
    Tree::described(1, WIDE, |node| {
        Ok(match questions.get(node as usize).cloned() {
            Some((feature, own)) => Described::Split(feature, own, [2 * node, 2 * node + 1]),
            None => Described::Leaf(node as f64, (node % 5) as f64),
        })
    })
}

fn walk(questions: &[(usize, Question)], x: &DMatrix<f64>, row: usize) -> f64 {
    let mut node = 1;
    while let Some((feature, question)) = questions.get(node) {
        let value = x[(row, *feature)];
        let goes_left = match question {
            Question::AtMost { missing_left, .. } if value.is_nan() => *missing_left,
            Question::AtMost { threshold, .. } => value <= *threshold,
            Question::OneOf(codes) => codes.iter().any(|&code| f64::from(code) == value),
        };
        node = 2 * node + usize::from(!goes_left);
    }
    node as f64
}

#[test]
fn sums_are_those_of_a_plain_walk() -> Result<()> {
    let random = &mut stream(0, 0);
    // Single leaves, trees that are swept whole, and some with more nodes or thresholds than 16 bits can number.
    for (n_trees, most_leaves, n_features) in [
        (9, 1, 4),
        (3, 40, 4),
        (30, 40, 4),
        (600, 9, 4),
        (9, 5000, 4),
        (8, 70_000, 4),
        (1200, 180, 1),
        (10, 200, WIDE),
    ] {
        let sizes = (0..n_trees).map(|at| if at % 8 == 1 { 1 } else { most_leaves });
        let all: Vec<_> = sizes.map(|size| questions(size, n_features, random)).collect();
        let trees = all.iter().map(|own| tree(own)).collect::<Result<_>>()?;
        let width = n_features.max(WIDTH);
        let sum = TreeSum::new(width, vec![0.0], trees)?;
        for nrows in [1, 47, 48, 257, 1025] {
            let cell = |_, _| if random.random_bool(0.1) { f64::NAN } else { number(random) };
            let double = DMatrix::from_fn(nrows, width, cell);
            let walked = |x: &DMatrix<f64>| -> Vec<f64> {
                (0..nrows).map(|row| all.iter().map(|own| walk(own, x, row)).sum()).collect()
            };
            let (expected, single) = (walked(&double), double.map(|cell| cell as f32));
            assert_eq!(sum.sums((&double).into())?, expected);
            let by_rows = double.transpose();
            assert_eq!(sum.sums(Features::row_major(by_rows.as_slice(), width)?)?, expected);
            assert_eq!(sum.sums((&to_sparse(&double)).into())?, expected);
            assert_eq!(sum.sums((&single).into())?, walked(&single.map(f64::from)));
        }
    }
    Ok(())
}

#[test]
fn some_trees_add_to_their_own_outputs_where_they_count() -> Result<()> {
    const OUTPUTS: usize = 3;
    let random = &mut stream(0, 1);
    let all: Vec<_> = (0..600).map(|at| questions(1 + at % 12, WIDTH, random)).collect();
    let trees = all.iter().map(|own| tree(own)).collect::<Result<_>>()?;
    let sum = TreeSum::new(WIDTH, vec![0.5; OUTPUTS], trees)?;
    let counts = |tree: usize, row: usize| !(tree + row).is_multiple_of(5);
    for (nrows, trees) in [(2, 4..7), (2, 4..590), (60, 4..590)] {
        let x = DMatrix::from_fn(nrows, WIDTH, |_, _| number(random));
        let mut sums = sum.start((&x).into())?;
        sum.add((&x).into(), trees.clone(), counts, &mut sums);
        let mut expected = vec![0.5; nrows * OUTPUTS];
        for (row, own) in expected.chunks_mut(OUTPUTS).enumerate() {
            for tree in trees.clone().filter(|&tree| counts(tree, row)) {
                own[tree % OUTPUTS] += walk(&all[tree], &x, row);
            }
        }
        assert_eq!(sums, expected);
    }
    Ok(())
}
