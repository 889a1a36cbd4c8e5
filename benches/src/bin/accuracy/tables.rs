//! The tables on which the portfolio was chosen.

use std::path::Path;

use ml_workflow::{Result, Table, Task, Trainer};

pub(crate) struct Source {
    pub name: &'static str,
    target: &'static str,
    task: Task,
}

const fn classes(name: &'static str, target: &'static str) -> Source {
    Source { name, target, task: Task::Classify }
}

const fn numbers(name: &'static str, target: &'static str) -> Source {
    Source { name, target, task: Task::Regress }
}

pub(crate) const SOURCES: [Source; 24] = [
    numbers("abalone", "Class_Rings"),
    classes("amazon_access", "ACTION"),
    classes("anneal", "class"),
    classes("bank_marketing", "deposit"),
    classes("coupon", "Y"),
    numbers("cpu_act", "usr"),
    classes("credit_default", "default"),
    classes("electrical_grid", "stabf"),
    numbers("elevators", "Goal"),
    numbers("employee_salaries", "current_annual_salary"),
    classes("eucalyptus", "Utility"),
    numbers("house_8l", "price"),
    classes("hr_job_change", "target"),
    classes("kr_vs_kp", "class"),
    classes("letter", "class"),
    classes("marketing_campaign", "Response"),
    classes("midwest_survey", "Census_Region"),
    classes("open_payments", "status"),
    classes("phoneme", "class"),
    classes("pima_diabetes", "class"),
    numbers("pol", "foo"),
    numbers("protein", "RMSD"),
    classes("soybean", "class"),
    classes("telco_churn", "Churn"),
];

impl Source {
    pub(crate) fn trainer(&self) -> Trainer {
        Trainer::new(self.target).task(self.task)
    }

    pub(crate) fn split(&self, folder: &Path, held_out: usize) -> Result<[Table; 2]> {
        let table = Table::read(folder.join(format!("tables/{}.csv.gz", self.name)))?;
        split(&table, &shuffled(table.nrows()), held_out)
    }
}

/// The training rows and the test rows, which are number `held_out` of every four in this `order`.
pub(crate) fn split(table: &Table, order: &[usize], held_out: usize) -> Result<[Table; 2]> {
    let part = |is_test| {
        let rows = order.iter().enumerate().filter(|own| (own.0 % 4 + 1 == held_out) == is_test);
        table.select(&rows.map(|own| *own.1).collect::<Vec<_>>())
    };
    Ok([part(false)?, part(true)?])
}

/// The order of pandas' `sample(frac=1, random_state=5)`, on which the peer was measured: a Fisher–Yates shuffle that
/// draws from a Mersenne Twister by masking and rejecting.
fn shuffled(count: usize) -> Vec<usize> {
    let (mut generator, mut order) = (rand_mt::Mt::new(5), Vec::from_iter(0..count));
    for last in (1..count).rev() {
        let mask = (last + 1).next_power_of_two() - 1;
        let mut draws = std::iter::repeat_with(|| generator.next_u32() as usize & mask);
        order.swap(last, draws.find(|&own| own <= last).unwrap_or(last));
    }
    order
}

#[test]
fn the_shuffle_is_that_of_pandas() {
    assert_eq!(shuffled(10), [9, 5, 2, 4, 7, 1, 0, 8, 6, 3]);
}
