//! The paths, and the limits on what reaches them.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::answer::{self, Extras};
use crate::loaded::Loaded;
use crate::refusal::{Refusal, as_json};
use crate::{BODY_TIME, MOST_BYTES, MOST_WAITING};

/// A request this small is answered at once, because handing it to another thread would take longer.
const SMALL_BYTES: usize = 2048;

pub(crate) struct Shared {
    loaded: RwLock<Arc<Loaded>>,
    places: Arc<Semaphore>,
    /// The names that requests may use besides addresses, unless they may use any.
    hosts: Option<Vec<String>>,
}

impl Shared {
    pub(crate) fn new(loaded: Loaded, hosts: Option<Vec<String>>) -> Self {
        Self {
            loaded: RwLock::new(Arc::new(loaded)),
            places: Arc::new(Semaphore::new(MOST_WAITING)),
            hosts,
        }
    }

    /// Requests at work finish with the model that they started with.
    pub(crate) fn replace(&self, loaded: Loaded) {
        let earlier = std::mem::replace(
            &mut *self.loaded.write().unwrap_or_else(PoisonError::into_inner),
            Arc::new(loaded),
        );
        drop(earlier);
    }
}

/// The model, for a request that is addressed to this server. A web page can point a name of its own at the loopback
/// address, and would then be allowed to read the answers.
struct Addressed(Arc<Loaded>);

impl FromRequestParts<Arc<Shared>> for Addressed {
    type Rejection = Refusal;

    async fn from_request_parts(
        request: &mut Parts,
        shared: &Arc<Shared>,
    ) -> Result<Self, Refusal> {
        if let Some((names, host)) = shared.hosts.as_ref().zip(request.headers.get(header::HOST)) {
            let authority = Authority::try_from(host.as_bytes()).ok();
            let host = authority.as_ref().map_or("", Authority::host);
            let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
            if !is_address && !names.iter().any(|name| name.eq_ignore_ascii_case(host)) {
                let message = format!(
                    "the request is for the host {host:?}; behind a proxy, allow it with --allow-host"
                );
                return Err(Refusal::new(StatusCode::FORBIDDEN, message));
            }
        }
        Ok(Self(shared.loaded.read().unwrap_or_else(PoisonError::into_inner).clone()))
    }
}

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    const OFFER: &str = "this server has POST /predict, GET /schema and GET /health";
    Router::new()
        .route("/predict", post(predict))
        .route("/schema", get(async |Addressed(loaded)| as_json(&answer::schema(loaded.model()))))
        .route("/health", get(async || as_json(&json!({ "status": "ok" }))))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, OFFER))
        .method_not_allowed_fallback(async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, OFFER))
        .with_state(shared)
}

async fn predict(
    State(shared): State<Arc<Shared>>,
    Addressed(loaded): Addressed,
    extras: Result<Query<Extras>, QueryRejection>,
    body: Body,
) -> Result<Response, Refusal> {
    let place = shared.places.clone().try_acquire_owned().map_err(|_| {
        let message =
            format!("{MOST_WAITING} requests are waiting, which is the limit; try again shortly");
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, message)
    })?;
    let body = receive(body).await?;
    let Query(extras) =
        extras.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.body_text()))?;
    let is_small = body.len() <= SMALL_BYTES && extras.reasons.is_none();
    let work = move || {
        // The place stays taken even if the client leaves.
        let _place = place;
        answer::predictions(&loaded, &body, &extras).map(|answer| as_json(&answer))
    };
    if is_small {
        return work();
    }
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
}

/// A body that is too large is read on for a moment, because a client that is still sending would miss the refusal.
async fn receive(mut body: Body) -> Result<Vec<u8>, Refusal> {
    const MOMENT: Duration = Duration::from_secs(1);
    let (mut bytes, mut deadline, mut is_too_large) =
        (Vec::new(), Instant::now() + BODY_TIME, false);
    loop {
        if !is_too_large
            && body.size_hint().lower().saturating_add(bytes.len() as u64) > MOST_BYTES as u64
        {
            (bytes, deadline, is_too_large) = (Vec::new(), Instant::now() + MOMENT, true);
        }
        match timeout_at(deadline, poll_fn(|task| Pin::new(&mut body).poll_frame(task))).await {
            Ok(Some(Ok(_))) if is_too_large && Instant::now() < deadline => {}
            _ if is_too_large => {
                let message = format!("the body is above the limit of {} MiB", MOST_BYTES >> 20);
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            Ok(Some(Ok(frame))) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Ok(Some(Err(error))) => return Err(Refusal::new(StatusCode::BAD_REQUEST, error)),
            Ok(None) => return Ok(bytes),
            Err(_) => {
                let message =
                    format!("the body did not arrive within {} seconds", BODY_TIME.as_secs());
                return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message));
            }
        }
    }
}
