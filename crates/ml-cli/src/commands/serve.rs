//! `ml serve`

use std::path::PathBuf;

use clap::Args;
use ml_serve::Server;
use ml_workflow::Context;
use serde_json::json;

use crate::failure::Failure;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Serve {
    /// A model file. Replace it, and the new model answers
    model: PathBuf,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The address to listen on; with 0.0.0.0, anyone who can reach this machine can ask the model
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: String,
    /// At a loopback address, also answer requests for this host name, as a proxy may send (repeatable)
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

impl Serve {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let server = Server::bind(&self.model, &self.host, self.port)
            .map_err(Failure::in_file(&self.model))?;
        let server = server.allow_hosts(self.allow_host).stop_on_signals()?;
        let line = if json { json!({ "url": server.url() }).to_string() } else { server.url() };
        terminal::print(&format!("{line}\n"))?;
        Ok(server.run(&Context::new(), |message| terminal::note(&[message.to_owned()]))?)
    }
}
