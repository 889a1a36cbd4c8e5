//! A single tree's rules, in terms of the table's columns.

use ml_core::Function;
use ml_tree::ExportOptions;

use crate::equations::named_sources;
use crate::model::Model;

impl Model {
    /// The model's rules down to a `depth`, if it is one decision tree.
    pub fn rules(&self, depth: Option<usize>) -> Option<String> {
        let [(steps, leaf)] = &self.node().leaves()[..] else { return None };
        let (trees, columns) = (leaf.as_trees()?, named_sources(self.schema(), steps));
        let mut options = ExportOptions::new().feature_names(columns.iter().map(|own| &own.0));
        for (index, (_, source)) in
            columns.iter().enumerate().filter(|own| own.1.1.function == Function::Same)
        {
            let Some(levels) = self.schema().levels(source.columns.start) else { continue };
            let names = levels
                .names()
                .iter()
                .map(|own| if ml_table::is_hidden(own) { "(rare)" } else { own });
            options = options.category_names(index, names);
        }
        let names = self.output_names();
        if names.len() > 1 {
            options = options.class_names(names);
        }
        trees.rules(&depth.into_iter().fold(options, ExportOptions::max_depth))
    }
}
