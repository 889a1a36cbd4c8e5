//! Taking out of a model the levels and terms of the columns that it does not use.

use ml_core::Result;
use ml_core::parallel::try_map;
use ml_model::Distribution;
use ml_model::internal::{Contents, thinned};
use ml_table::{Schema, Table};

/// Nearly every column that is used shows it in so many rows.
const ROWS_TO_TRY: usize = 32;

/// These `contents`, less the names that change none of their answers for the training `table`.
pub(crate) fn without_unused_names(mut contents: Contents, table: &Table) -> Result<Contents> {
    let Contents { schema, node, .. } = &contents;
    let outputs = |schema: &Schema, table: &Table| node.outputs(schema.encode(table)?.x.view());
    let mut unused: Vec<_> =
        (0..schema.fields().len()).filter(|&index| schema.fields()[index].has_names()).collect();
    let (mut telling, mut all) = (Vec::from_iter(0..table.nrows()), None);
    while !unused.is_empty() && !telling.is_empty() {
        let sample = table.select(&thinned(&telling, ROWS_TO_TRY))?;
        let expected = outputs(schema, &sample)?;
        let is_same = try_map(unused.len(), |at| {
            Ok(outputs(&schema.without_names(&unused[at..=at]), &sample)
                .is_ok_and(|own| own == expected))
        })?;
        let mut is_same = is_same.into_iter();
        let before = unused.len();
        unused.retain(|_| is_same.next() == Some(true));
        // Columns that matter only together all stay.
        if unused.is_empty() || all.is_some() && unused.len() == before {
            return Ok(contents);
        }
        let expected = match all.take() {
            Some(known) => known,
            None => outputs(schema, table)?,
        };
        let own = outputs(&schema.without_names(&unused), table)?;
        telling = (0..table.nrows()).filter(|&row| own.row(row) != expected.row(row)).collect();
        all = Some(expected);
    }
    if !unused.is_empty() {
        contents.schema = schema.without_names(&unused);
        let profiles = contents.profiles.iter_mut().flatten().enumerate();
        profiles
            .filter(|own| unused.contains(&own.0))
            .for_each(|own| own.1.distribution = Distribution::Unknown);
    }
    Ok(contents)
}
