//! `ml ab` and `ml assign`

use clap::Args;
use ml_workflow::{AbResult, AbTest, Arm};
use serde_json::json;

use crate::failure::Failure;
use crate::files::{Data, check_output};
use crate::render::{count, number, table};
use crate::rows::{Cells, RowOutput, beside};
use crate::terminal::{self, inert};

#[derive(Args)]
pub(crate) struct Ab {
    /// The column that says which of two groups a row is in
    #[arg(long, value_name = "COLUMN")]
    group: String,
    /// The column to compare: numbers, or two values such as yes and no
    #[arg(long, value_name = "COLUMN")]
    outcome: String,
    /// The control group [default: the one called control, baseline or old, or else the first in sorted order]
    #[arg(long, value_name = "VALUE")]
    control: Option<String>,
    /// The outcome whose rate is compared [default: yes or true, or else the rarer of two]
    #[arg(long, value_name = "VALUE")]
    success: Option<String>,
    /// The column of what was randomised, if that has several rows, as a user has visits
    #[arg(long, value_name = "COLUMN")]
    unit: Option<String>,
    /// The column of how many times each row occurred
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Also give the size that a test needs to find a difference of this much
    #[arg(long, value_name = "DIFFERENCE", allow_negative_numbers = true)]
    detect: Option<f64>,
    #[command(flatten)]
    data: Data,
}

impl Ab {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let mut test = AbTest::new(&self.group, &self.outcome);
        type Setter = fn(AbTest, &str) -> AbTest;
        for (value, setter) in [
            (&self.control, AbTest::control as Setter),
            (&self.success, AbTest::success),
            (&self.unit, AbTest::unit),
            (&self.weight, AbTest::weight),
        ] {
            test = value.as_deref().into_iter().fold(test, setter);
        }
        let data = self.data.read()?;
        let result = test.run(&data)?;
        let needed = self.detect.map(|effect| result.rows_to_detect(effect)).transpose()?;
        let mut warnings = data.notes().to_vec();
        if result.n_incomplete > 0 {
            warnings.push(format!(
                "rows left out because the group or outcome is empty: {}",
                result.n_incomplete
            ));
        }
        terminal::warn(&warnings);
        if json {
            let arm = |(name, arm): &(String, Arm)| json!({ "name": name, "size": arm.size, "mean": arm.mean });
            return terminal::print_json(&json!({
                "difference": result.effect.difference,
                "interval": result.effect.interval,
                "p_value": result.effect.p_value,
                "control": arm(&result.arms[0]),
                "treatment": arm(&result.arms[1]),
                "success": result.success,
                "size_needed": needed,
                "warnings": warnings,
            }));
        }
        let plan = self.detect.zip(needed).map(|(effect, size)| {
            format!("To find a difference of {effect} four times in five at the 5% level, each group needs {size}\n")
        });
        terminal::print(&(self.as_text(&result) + &plan.unwrap_or_default()))
    }

    fn as_text(&self, AbResult { arms, success, effect, .. }: &AbResult) -> String {
        let measure = success
            .as_ref()
            .map_or(format!(">mean {}", self.outcome), |success| format!(">rate of {success}"));
        let rows =
            arms.iter().map(|(name, arm)| vec![name.clone(), count(arm.size), number(arm.mean)]);
        let (table, (low, high)) = (table(&["group", ">size", &measure], rows), effect.interval);
        format!(
            "{table}\nDifference, {} − {}: {} (95% interval {} to {})\np-value: {}\n",
            inert(&arms[1].0),
            inert(&arms[0].0),
            number(effect.difference),
            number(low),
            number(high),
            number(effect.p_value),
        )
    }
}

#[derive(Args)]
pub(crate) struct Assign {
    /// The column that names each unit; the same name and seed always give the same group
    #[arg(long, value_name = "COLUMN")]
    id: String,
    /// The groups, which get equal shares; name one twice to double its share
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "A,B")]
    groups: Vec<String>,
    /// Give each experiment its own
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    rows: RowOutput,
    #[command(flatten)]
    data: Data,
}

impl Assign {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        check_output(self.rows.output.as_deref(), [&self.data.path])?;
        let (batches, shares) = (self.data.batches()?, vec![1.0; self.groups.len()]);
        let (mut output, mut rows) = (self.rows.open(json.then(|| json!({})))?, 0);
        for table in batches {
            let table = table.map_err(Failure::in_file(&self.data.path))?;
            terminal::warn(table.notes());
            let ids = table.column(&self.id)?;
            let group = |row| match &*ids.written(row) {
                "" => Err(ids.fault(row, "is blank, but every row needs its id")),
                id => Ok(self.groups[ml_workflow::assign(id, self.seed, &shares)?].clone()),
            };
            let groups = Cells::Text((0..table.nrows()).map(group).collect::<Result<_, _>>()?);
            if table.nrows() > 0 {
                output.write(beside(self.rows.kept(&table)?, vec![("group".into(), groups)])?)?;
            }
            rows += table.nrows();
        }
        self.data.check_rows(rows)?;
        output.finish()
    }
}
