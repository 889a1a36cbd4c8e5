//! Listening, watching the model's file, and stopping.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, thread};

use axum::serve::ListenerExt;
use ml_model::ml_core::Context;
use ml_model::{Error, Result};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use crate::STOP_TIME;
use crate::loaded::{Loaded, Watched};
use crate::routes::{Shared, router};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// A server that has its model and its port. It answers once it is [run](Self::run).
pub struct Server {
    file: Watched,
    loaded: Loaded,
    listener: TcpListener,
    address: SocketAddr,
    hosts: Vec<String>,
    is_stopping: watch::Sender<bool>,
    runtime: Runtime,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

fn failed(what: impl fmt::Display) -> impl Fn(io::Error) -> Error {
    move |error| Error::Unsupported(format!("the server cannot {what}: {error}"))
}

impl Server {
    /// Loads the model at `path`, and listens at `host` and `port`. Port 0 picks a free one.
    pub fn bind(path: impl AsRef<Path>, host: &str, port: u16) -> Result<Self> {
        let mut file = Watched::new(path.as_ref());
        let (loaded, threads) = (file.load()?, rayon::current_num_threads());
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(threads)
            .enable_all()
            .build();
        let runtime = runtime.map_err(failed("start"))?;
        let unbound = failed(format!("listen at {host}, port {port}"));
        let listener = runtime.block_on(TcpListener::bind((host, port))).map_err(&unbound)?;
        let (address, hosts) = (
            listener.local_addr().map_err(unbound)?,
            vec!["localhost".to_owned(), host.to_owned()],
        );
        Ok(Self {
            file,
            loaded,
            listener,
            address,
            hosts,
            is_stopping: watch::Sender::new(false),
            runtime,
        })
    }

    /// At a loopback address, requests must name the server by an address, `localhost` or one of these `names`, which
    /// keeps web pages out. Give the name that a proxy passes on.
    #[must_use]
    pub fn allow_hosts(mut self, names: impl IntoIterator<Item: ToString>) -> Self {
        self.hosts.extend(names.into_iter().map(|name| name.to_string()));
        self
    }

    /// Takes over the process's Ctrl-C and SIGTERM, which then stop the server.
    pub fn stop_on_signals(self) -> Result<Self> {
        let entered = self.runtime.enter();
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()];
        for signal in signals {
            let (mut signal, is_stopping) =
                (signal.map_err(failed("take signals"))?, self.is_stopping.clone());
            tokio::spawn(
                async move { signal.recv().await.map(|()| is_stopping.send_replace(true)) },
            );
        }
        drop(entered);
        Ok(self)
    }

    /// Where it listens, such as `http://127.0.0.1:8000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Answers until a signal or the `context` stops it, and then finishes its requests. When the model's file is
    /// replaced, it takes the new model or keeps the old one, and `tell` hears which.
    pub fn run(self, context: &Context<'_>, tell: impl Fn(&str)) -> Result<()> {
        let Self { mut file, loaded, listener, address, hosts, is_stopping, runtime } = self;
        let shared = Arc::new(Shared::new(loaded, address.ip().is_loopback().then_some(hosts)));
        let mut notice = is_stopping.subscribe();
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let stop = async move { drop(notice.wait_for(|&is_stopping| is_stopping).await) };
        let serving = runtime.spawn(
            axum::serve(listener, router(shared.clone()))
                .with_graceful_shutdown(stop)
                .into_future(),
        );
        while !*is_stopping.borrow() && context.check().is_ok() {
            if file.has_changed() {
                tell(&match file.load().map(|loaded| shared.replace(loaded)) {
                    Ok(()) => format!("{:?} has changed, and its new model now answers", file.path),
                    Err(error) => format!(
                        "{:?} has changed but is ignored, and the earlier model still answers: {error}",
                        file.path
                    ),
                });
            }
            thread::sleep(BETWEEN_LOOKS);
        }
        is_stopping.send_replace(true);
        let finished = runtime.block_on(async { tokio::time::timeout(STOP_TIME, serving).await });
        runtime.shutdown_background();
        finished.map(drop).map_err(|_| {
            Error::Unsupported(format!(
                "requests were still open {} seconds after the stop",
                STOP_TIME.as_secs()
            ))
        })
    }
}
