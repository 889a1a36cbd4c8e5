//! Judging portfolios by the geometric mean of their losses, against that of normal effort.

use super::blend::{Evidence, Roles};

/// The tables are dealt into so many parts, and each is judged by the order that the others give.
const PARTS: usize = 4;
const MOST_MEMBERS: usize = 20;

fn normal(table: &Evidence) -> Roles {
    table.members.iter().filter(|own| own.2).map(|own| own.0.clone()).collect()
}

fn mean<'a>(tables: impl IntoIterator<Item = &'a Evidence>, of: impl Fn(&Evidence) -> f64) -> f64 {
    let values: Vec<_> = tables.into_iter().map(of).collect();
    values.iter().sum::<f64>() / values.len() as f64
}

/// Again and again, the candidate that lowers the validation loss most for the root of its time.
fn order(tables: &[&Evidence]) -> Vec<String> {
    let mut order = vec!["baseline".to_owned(), "linear".to_owned()];
    let all: Roles =
        tables.iter().flat_map(|table| table.members.iter().map(|own| own.0.clone())).collect();
    while order.len() < MOST_MEMBERS {
        let measure = |more: Option<&String>| {
            let roles = order.iter().chain(more).cloned().collect();
            [Evidence::validation_loss, Evidence::seconds]
                .map(|of| mean(tables.iter().copied(), |table| of(table, &roles)))
        };
        let (before, others) = (measure(None), all.iter().filter(|role| !order.contains(role)));
        let worth = |role| {
            let after = measure(Some(role));
            ((before[0] - after[0]) / (after[1] - before[1]).sqrt(), role)
        };
        let Some((_, best)) = others.map(worth).max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        order.push(best.clone());
    }
    order
}

pub(super) fn rank(tables: &[Evidence]) {
    let without = |part| {
        order(
            &tables
                .iter()
                .enumerate()
                .filter(|own| own.0 % PARTS != part)
                .map(|own| own.1)
                .collect::<Vec<_>>(),
        )
    };
    let (whole, parts) = (without(PARTS), Vec::from_iter((0..PARTS).map(without)));
    println!(
        "| Candidate | Validation loss | Test loss | On tables left out | Seconds |\n|---|--:|--:|--:|--:|"
    );
    for (last, role) in whole.iter().enumerate().skip(1) {
        let first = |order: &[String]| order.iter().take(last + 1).cloned().collect::<Roles>();
        let ratio = |of: fn(&Evidence, &Roles) -> f64, order: &dyn Fn(usize) -> Roles| {
            let logs = tables
                .iter()
                .enumerate()
                .map(|(at, table)| of(table, &order(at)) - of(table, &normal(table)));
            (logs.sum::<f64>() / tables.len() as f64).exp()
        };
        let [validation, test] = [Evidence::validation_loss, Evidence::test_loss]
            .map(|of| ratio(of, &|_| first(&whole)));
        let left_out = ratio(Evidence::test_loss, &|at| first(&parts[at % PARTS]));
        let seconds = mean(tables, |table| table.seconds(&first(&whole)));
        println!("| {role} | {validation:.4} | {test:.4} | {left_out:.4} | {seconds:.1} |");
    }
    println!(
        "\nNormal effort takes {:.1} s on all folds.",
        mean(tables, |table| table.seconds(&normal(table)))
    );
}

pub(super) fn compare(tables: &[Evidence], changes: &[String]) {
    println!(
        "| Change | Validation loss | Test loss | More seconds | Tables that move by 2% |\n|---|--:|--:|--:|---|"
    );
    for change in changes {
        let moved = |table: &Evidence, of: fn(&Evidence, &Roles) -> f64| {
            let mut roles = normal(table);
            for word in change.split(',') {
                match word.strip_prefix('-') {
                    Some(role) => roles.remove(role),
                    None => roles.insert(word.trim_start_matches('+').to_owned()),
                };
            }
            of(table, &roles) - of(table, &normal(table))
        };
        let [validation, test, seconds] =
            [Evidence::validation_loss, Evidence::test_loss, Evidence::seconds]
                .map(|of| mean(tables, |table| moved(table, of)));
        let ratios =
            tables.iter().map(|table| (&table.name, moved(table, Evidence::test_loss).exp()));
        let far: Vec<_> = ratios
            .filter(|own| (own.1 - 1.0).abs() > 0.02)
            .map(|(name, ratio)| format!("{name} {ratio:.2}"))
            .collect();
        println!(
            "| {change} | {:.4} | {:.4} | {seconds:.2} | {} |",
            validation.exp(),
            test.exp(),
            far.join(", ")
        );
    }
}
