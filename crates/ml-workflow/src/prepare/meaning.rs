//! What prepared columns mean, in terms of the table.

use ml_data::internal::Indicator;
use ml_data::{Field, Schema};

use super::fitted::{FittedStep, Preparation};
use super::text::{TEXT_LENGTH, TextModel};

/// A column that the learner gets: (the named value − centre) / scale.
#[derive(Clone)]
pub(crate) struct PreparedColumn {
    pub(crate) name: String,
    pub(crate) centre: f64,
    pub(crate) scale: f64,
    /// The one-column field that it comes from, if there is just one.
    field: Option<usize>,
}

impl PreparedColumn {
    fn new(name: String, field: Option<usize>) -> Self {
        Self { name, centre: 0.0, scale: 1.0, field }
    }
}

impl TextModel {
    /// The dense columns and the sparse ones.
    fn columns(
        &self,
        mut input: Vec<PreparedColumn>,
    ) -> (Vec<PreparedColumn>, Vec<PreparedColumn>) {
        let terms = input.split_off(self.leading);
        let Some(summary) = &self.summary else {
            let term = |source: usize| PreparedColumn {
                scale: TEXT_LENGTH.recip(),
                ..terms[source].clone()
            };
            return (input, self.tfidf.sources().into_iter().map(term).collect());
        };
        let numbered = |what, count| (1..=count).map(move |number| format!("text {what} {number}"));
        let names =
            ["text length".to_owned()].into_iter().chain(numbered("topic", summary.n_topics()));
        input.extend(
            names
                .chain(numbered("score", summary.n_scores()))
                .map(|name| PreparedColumn::new(name, None)),
        );
        (input, Vec::new())
    }
}

impl FittedStep {
    /// The input column of each output column, where it has one.
    fn sources(&self) -> Vec<usize> {
        let each = 0..self.transformer().n_features();
        match self {
            Self::Dates(step) => step.sources(),
            Self::Means(step) => step.sources().to_vec(),
            Self::Ranks(_) | Self::Scaler(_) => each.collect(),
            Self::OneHot(step) => step.outputs().iter().map(|output| output.0).collect(),
            Self::Imputer(step) => each.chain(step.indicated()).collect(),
            Self::Splines(step) => step.sources(),
            Self::Components(_) | Self::Waves(_) => Vec::new(),
        }
    }

    fn columns(&self, input: &[PreparedColumn], fields: &[Field]) -> Vec<PreparedColumn> {
        let (step, sources) = (self.transformer(), self.sources());
        let names =
            step.output_names(&input.iter().map(|column| column.name.clone()).collect::<Vec<_>>());
        let column = |(j, name): (usize, String)| match sources.get(j).map(|&source| &input[source])
        {
            Some(source) if source.name == name => source.clone(),
            source => PreparedColumn::new(name, source.and_then(|source| source.field)),
        };
        let mut columns: Vec<_> = names.into_iter().enumerate().map(column).collect();
        match self {
            Self::Scaler(scaler) => {
                for (column, scaling) in
                    columns.iter_mut().zip(scaler.centers().into_iter().zip(scaler.scales()))
                {
                    (column.centre, column.scale) = scaling;
                }
            }
            Self::Ranks(_) => {
                let ranked = columns.iter_mut().zip(step.output_kinds().iter().collect::<Vec<_>>());
                ranked
                    .filter(|(_, kind)| !kind.is_category())
                    .for_each(|(column, _)| column.name.insert_str(0, "rank of "));
            }
            Self::OneHot(encoder) => {
                for (column, &(source, indicator)) in columns.iter_mut().zip(encoder.outputs()) {
                    let levels = column.field.and_then(|field| fields.get(field)?.levels());
                    if let Indicator::Level(code) = indicator
                        && let Some(level) =
                            levels.and_then(|levels| levels.names().get(code as usize))
                    {
                        column.name = format!("{}={level}", input[source].name);
                    }
                }
            }
            _ => {}
        }
        columns
    }

    /// What the step does to one input column, in words. `outputs` are the columns that come of it.
    fn treatment(
        &self,
        input: usize,
        outputs: &[usize],
        is_number: bool,
        is_sparse: bool,
    ) -> Option<String> {
        let words = |applies: bool, words: &str| applies.then(|| words.to_owned());
        match self {
            Self::Dates(_) => words(outputs.len() > 1, "calendar parts added"),
            Self::Means(step) => {
                words(step.encoded().contains(&input), "replaced by the level's mean target")
            }
            Self::Ranks(_) => words(is_number, "ranked"),
            Self::Scaler(_) => words(is_number, if is_sparse { "scaled" } else { "standardised" }),
            Self::OneHot(step) => {
                let is = |what| outputs.iter().any(|&output| step.outputs()[output].1 == what);
                let pooled = if is(Indicator::Rare) { ", rare levels pooled" } else { "" };
                words(
                    !is(Indicator::Unchanged),
                    &format!("one-hot encoded into {}{pooled}", outputs.len()),
                )
            }
            Self::Imputer(_) => {
                words(outputs.len() > 1, "missing cells get the median and an indicator")
            }
            Self::Splines(_) => words(outputs.len() > 1, "made a broken line"),
            Self::Components(_) => words(true, "reduced to principal components"),
            Self::Waves(_) => words(true, "mixed into random Fourier features"),
        }
    }
}

impl Preparation {
    /// What each output column is. `visit` sees each step with its input columns.
    fn trace(
        &self,
        schema: &Schema,
        mut visit: impl FnMut(&FittedStep, &[PreparedColumn]),
    ) -> Vec<PreparedColumn> {
        let leading = self.text.as_ref().map_or(usize::MAX, |text| text.leading);
        let names = schema.feature_names().into_iter().enumerate();
        let input =
            names.map(|(j, name)| PreparedColumn::new(name, (j < leading).then_some(j))).collect();
        let (mut columns, terms) = match &self.text {
            Some(text) => text.columns(input),
            None => (input, Vec::new()),
        };
        for step in &self.steps {
            visit(step, &columns);
            columns = step.columns(&columns, schema.fields());
        }
        columns.extend(terms);
        columns
    }

    pub(crate) fn columns(&self, schema: &Schema) -> Vec<PreparedColumn> {
        self.trace(schema, |_, _| {})
    }

    /// What is done to each field, in words.
    pub(crate) fn treatments(&self, schema: &Schema) -> Vec<String> {
        let mut done: Vec<Vec<String>> = vec![Vec::new(); schema.fields().len()];
        self.trace(schema, |step, input| {
            let (mut outputs, kinds) =
                (vec![Vec::new(); input.len()], step.transformer().output_kinds());
            step.sources()
                .into_iter()
                .enumerate()
                .for_each(|(output, source)| outputs[source].push(output));
            for (index, (column, outputs)) in input.iter().zip(outputs).enumerate() {
                let is_number = outputs.iter().all(|&output| !kinds.get(output).is_category());
                if let Some(done) = column.field.and_then(|field| done.get_mut(field)) {
                    done.extend(
                        step.treatment(
                            index,
                            &outputs,
                            is_number,
                            schema.is_sparse() && self.text.is_none(),
                        )
                        .filter(|words| !done.contains(words)),
                    );
                }
            }
        });
        let describe = |(field, done): (usize, Vec<String>)| match &self.text {
            Some(text) if field >= text.leading && text.summary.is_some() => {
                "TF-IDF of its terms, summarised in a few columns".to_owned()
            }
            Some(text) if field >= text.leading => "TF-IDF of its terms".to_owned(),
            _ if done.is_empty() => "used as it is".to_owned(),
            _ => done.join(", "),
        };
        done.into_iter().enumerate().map(describe).collect()
    }
}
