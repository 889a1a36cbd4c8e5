//! `ml export`

use std::path::PathBuf;

use clap::Args;
use ml_convert::{Onnx, Port};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::files::{check_output, load_model};
use crate::options::Priors;
use crate::terminal::{self, inert};

#[derive(Args)]
pub(crate) struct Export {
    /// A model file
    model: PathBuf,
    /// Where to write it; the name must end in .onnx
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    priors: Priors,
}

impl Export {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        // The extension also keeps a slip from replacing a table or a model.
        if self.output.extension().is_none_or(|own| !own.eq_ignore_ascii_case("onnx")) {
            return Err(Failure::WrongCall(format!("{:?} must be called .onnx", self.output)));
        }
        check_output(Some(&self.output), [&self.model])?;
        let onnx = Onnx::of(&self.priors.apply(load_model(&self.model)?)?)?;
        onnx.save(&self.output)?;
        if onnx.needs_onnx_runtime {
            let note = "the file needs ONNX Runtime, because the model knows rare values only by their hashes";
            terminal::note(&[note.to_owned()]);
        }
        if json {
            let port = |own: &Port| json!({ "name": own.name, "type": own.element, "width": own.width, "meaning": own.meaning });
            let [inputs, outputs] =
                [&onnx.inputs, &onnx.outputs].map(|ports| Value::from_iter(ports.iter().map(port)));
            let saved = self.output.to_string_lossy();
            return terminal::print_json(&json!({
                "saved": saved, "inputs": inputs, "outputs": outputs, "needs_onnx_runtime": onnx.needs_onnx_runtime,
            }));
        }
        let line = |own: &Port| {
            let width = own.width.map(|width| format!(", {width}")).unwrap_or_default();
            format!(
                "  {}: {} [rows{width}], {}\n",
                inert(&own.name),
                own.element,
                inert(&own.meaning)
            )
        };
        let [inputs, outputs] =
            [&onnx.inputs, &onnx.outputs].map(|ports| String::from_iter(ports.iter().map(line)));
        terminal::print(&format!("Inputs\n{inputs}\nOutputs\n{outputs}\nSaved {:?}\n", self.output))
    }
}
