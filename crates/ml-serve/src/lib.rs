//! A model's predictions over HTTP.
//!
//! ```no_run
//! use ml_serve::{Server, ml_model::prelude::*};
//!
//! let server = Server::bind("churn.model", "127.0.0.1", 8000)?.stop_on_signals()?;
//! println!("{}", server.url());
//! server.run(&Context::new(), |message| eprintln!("{message}"))?;
//! # Ok::<(), Error>(())
//! ```
//!
//! | Request | Answer |
//! |---|---|
//! | `POST /predict`, with an object or a list of objects | `predictions`, an object for each, and `warnings` |
//! | `POST /predict?interval=0.9&reasons=3` | The same, with bounds or sets, and the strongest reasons |
//! | `GET /schema` | The columns, the targets and the limits |
//! | `GET /health` | `{"status": "ok"}` |

mod answer;
mod loaded;
mod records;
mod refusal;
mod routes;
mod server;

use std::time::Duration;

pub use ml_model;
pub use server::Server;

/// The most bytes in the body of a request.
pub const MOST_BYTES: usize = 8 << 20;
/// The most rows in a request.
pub const MOST_ROWS: usize = 10_000;
/// The most rows in a request for reasons.
pub const MOST_EXPLAINED_ROWS: usize = 1000;
/// The most requests that may be waiting or at work.
pub const MOST_WAITING: usize = 256;
/// The time within which a body must arrive.
pub const BODY_TIME: Duration = Duration::from_secs(10);
/// The time that requests get to finish once the server is to stop.
pub const STOP_TIME: Duration = Duration::from_secs(30);
